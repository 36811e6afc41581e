"""Joins JavaScript files into one script, which holds only the declarations that it uses.

It reads files as the formatter leaves them, where a declaration starts in the first column. They
may import names from each other, and the text of a `.wgsl` file.
"""

import json
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

_IMPORT = re.compile(r'^import (?:\{([^}]*)\}|(\w+)) from "(.+)";\n', re.MULTILINE)
_DECLARATION = re.compile(
    r"^((?:/\*\*(?:(?!\*/).)*\*/\n)?)(?:export )?"
    r"((?:const|let|class|(?:async )?function\*?) (\w+)[^\n]*\n(?:(?:[ })\]`][^\n]*)?\n)*)",
    re.MULTILINE | re.DOTALL,
)
_DOC_COMMENT = re.compile(r"( *)/\*\*(.*?)\*/(\n| )", re.DOTALL)
# A name, or else something that only looks like one: a comment, a string or a property.
_WORD = re.compile(r'//.*|/\*[\s\S]*?\*/|"(?:\\.|[^"\\\n])*"|(?<!\.)[.#]\w+|(\w+)')


class _Declaration(NamedTuple):
    name: str
    text: str
    file: Path


def link(files: Iterable[Path], user: str) -> str:
    """What the code `user` needs of these files, each declaration after those that it uses."""
    taken: dict[str, _Declaration] = {}
    parts: list[str] = []

    def take(scope: dict[str, _Declaration], text: str) -> None:
        for found in (scope[name] for name in _WORD.findall(text) if name in scope):
            if found.name not in taken:
                taken[found.name] = found
                take(_scope(found.file), found.text)
                parts.append(found.text)
            other = taken[found.name].file
            assert other == found.file, f"{found.name} is in both {other} and {found.file}"

    take({name: each for file in files for name, each in _scope(file.resolve()).items()}, user)
    return "\n".join(parts)


@cache
def _scope(file: Path) -> dict[str, _Declaration]:
    """The names that a file declares or imports."""
    scope: dict[str, _Declaration] = {}
    text = file.read_text(encoding="utf-8") if file.suffix == ".js" else ""
    for names, default, place in _IMPORT.findall(text):
        source = (file.parent / place).resolve()
        if default:
            contents = json.dumps(source.read_text(encoding="utf-8"))
            scope[default] = _Declaration(default, f"const {default} = {contents};\n", source)
        scope |= {name: _scope(source)[name] for name in re.findall(r"\w+", names)}
    for comment, code, name in _DECLARATION.findall(text):
        untyped = _DOC_COMMENT.sub(_without_types, comment + code)
        scope[name] = _Declaration(name, untyped.rstrip() + "\n", file)
    return scope


def _without_types(comment: re.Match[str]) -> str:
    indent, text, end = comment.groups()
    lines = (line.strip(" *") for line in text.partition(" @")[0].splitlines())
    prose = "".join(f"{indent}// {line}\n" for line in lines if line)
    return prose if end == "\n" else indent
