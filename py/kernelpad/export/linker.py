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
    r"^(?:export )?((?:const|let|class|(?:async )?function\*?) (\w+).*\n(?:(?:[ })\]`].*)?\n)*)",
    re.MULTILINE,
)
_COMMENT = re.compile(
    r"^ *(?:/\*\*(?:(?!\*/)[\s\S])*\*/|// .*)\n|/\*\*.*?\*/ |(?<=;) // .*", re.MULTILINE
)
# A name, or else something that only looks like one: a comment, a string or a property.
_WORD = re.compile(r'//.*|"(?:\\.|[^"\\\n])*"|(?<!\.)[.#]\w+|(\w+)')


class _Declaration(NamedTuple):
    name: str
    text: str
    file: Path


def link(files: Iterable[Path], user: str) -> str:
    """What the code `user` needs of these files, without comments, each file after its imports."""
    taken: dict[str, _Declaration] = {}
    parts: dict[Path, str] = {}
    seen: set[Path] = set()

    def take(scope: dict[str, _Declaration], text: str) -> None:
        for found in (scope[name] for name in _WORD.findall(text) if name in scope):
            if found.name not in taken:
                taken[found.name] = found
                take(_scope(found.file), found.text)
            other = taken[found.name].file
            assert other == found.file, f"{found.name} is in both {other} and {found.file}"

    def write(file: Path) -> None:
        if file in seen:
            return
        seen.add(file)
        for each in (scope := _scope(file).values()):
            write(each.file)
        own = (each.text for each in taken.values() if each.file == file)
        ordered = [
            each.text for each in scope if each.file == file and each is taken.get(each.name)
        ]
        parts[file] = "\n".join(ordered or own)

    roots = [file.resolve() for file in files]
    take({name: each for file in roots for name, each in _scope(file).items()}, user)
    for file in roots:
        write(file)
    return "\n".join(f"// {file.name}\n\n{text}" for file, text in parts.items() if text)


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
    for code, name in _DECLARATION.findall(_COMMENT.sub("", text)):
        scope[name] = _Declaration(name, code.rstrip() + "\n", file)
    return scope
