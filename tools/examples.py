"""Reads the comments that open each file in static/examples. docs/teaching.md has the format."""

import re
import sys
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from textwrap import dedent

from tools.paths import STATIC

_FIELD = re.compile(r"(group|picture|passes): *(.*)")
_PICTURE = re.compile(r"(%[\w$.-]+)? *(?:after ([1-9]\d*) calls?)? *(with .*)?")
_INPUT = re.compile(r"with %([\w$.-]+) = (-?\d+(\.\d+)?)")


@dataclass(frozen=True)
class Example:
    path: Path
    source: str
    title: str
    description: str
    notice: str
    group: str
    shown: str | None
    """The argument to draw, such as `%u`. None leaves the choice to the picture."""
    calls: int
    inputs: dict[str, float]
    """The numbers that the picture has in place of their defaults."""
    python: str
    """The script that printed it, if any."""
    passes: str
    """The pipeline that it opens with, if any."""

    @property
    def id(self) -> str:
        return re.sub(r"^\d+-", "", self.path.stem)

    @property
    def is_demo(self) -> bool:
        return self.group == "Demos"


def read_examples() -> list[Example]:
    examples: dict[str, Example] = {}
    for example in map(read_example, sorted(STATIC.glob("examples/*.mlir"))):
        if (first := examples.setdefault(example.id, example)) is not example:
            sys.exit(f"{example.path} and {first.path.name} would share an address. Rename one.")
    return list(examples.values())


def read_example(path: Path) -> Example:
    source = path.read_text(encoding="utf-8")
    comments = takewhile(lambda line: line.startswith("//"), source.splitlines())
    head, _, python = "\n".join(comment[2:] for comment in comments).partition("\n python:\n")
    lines = [line.strip() for line in head.splitlines()]
    fields = {field[1]: field[2] for line in lines if (field := _FIELD.fullmatch(line))}
    prose = [line for line in lines if line and not _FIELD.fullmatch(line)]
    if len(prose) < 2:
        sys.exit(f"{path} must start with a `// Title` line and a `// description` line.")
    picture = _PICTURE.fullmatch(fields.get("picture", ""))
    if not picture or _INPUT.sub("", picture[3] or "").strip():
        sys.exit(
            f"{path}: write `// picture: %name after 10 calls with %n = 2`, or a part of that."
        )
    title, description, *notice = prose
    return Example(
        path,
        source,
        title,
        description,
        " ".join(notice),
        fields.get("group", ""),
        shown=picture[1],
        calls=int(picture[2] or 1),
        inputs={
            name: float(number) if fraction else int(number)
            for name, number, fraction in _INPUT.findall(picture[3] or "")
        },
        python=dedent(python),
        passes=",".join(
            f[2].rstrip(",") for f in map(_FIELD.fullmatch, lines) if f and f[1] == "passes"
        ),
    )
