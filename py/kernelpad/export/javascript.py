"""Python's values as JavaScript. Every name and string of the user's passes through here.

The text is ASCII, and can stand in a comment or in an HTML script element.
"""

import json
import math
import re
from base64 import b64encode
from collections.abc import Iterable, Mapping
from typing import Any

WIDTH = 100
_ENDS_SOMETHING = re.compile(r"<(?=[/!]|script)|(?<=\*)/", re.IGNORECASE)
_SPECIAL_IN_TEMPLATE = re.compile(r"[\\`$]|[^\n -~]")
_MAX_SAFE_INTEGER = 2**53 - 1


class Code(str):
    """JavaScript that we wrote, and not a string to quote."""


def _escaped(match: re.Match[str]) -> str:
    return f"\\u{{{ord(match[0]):x}}}"


def literal(value: Any, indent: str | None = None) -> Code:
    """The keys of a mapping must be ours. With an `indent`, what is long takes several lines."""
    if isinstance(value, Code):
        return value
    if isinstance(value, bytes):
        return Code(f'"{b64encode(value).decode()}"')
    if isinstance(value, str):
        return Code(_ENDS_SOMETHING.sub(lambda m: f"\\u{ord(m[0]):04x}", json.dumps(value)))
    if isinstance(value, int) and abs(value) > _MAX_SAFE_INTEGER:
        return Code(f"{value}n")
    if isinstance(value, float) and math.isnan(value):
        return Code("-NaN" if math.copysign(1, value) < 0 else "NaN")
    if not isinstance(value, Mapping | list | tuple):
        return Code(json.dumps(value))
    inner = None if indent is None else indent + "  "
    if isinstance(value, Mapping):
        ends, items = "{}", [f"{key}: {literal(each, inner)}" for key, each in value.items()]
    else:
        ends, items = "[]", [literal(each, inner) for each in value]
    gap = " " * (ends == "{}" and bool(items))
    line = f"{ends[0]}{gap}{', '.join(items)}{gap}{ends[1]}"
    if inner is None or len(inner + line) <= WIDTH:
        return Code(line)
    return Code(ends[0] + "".join(f"\n{inner}{item}," for item in items) + f"\n{indent}{ends[1]}")


def template(text: str) -> Code:
    """A string that keeps its lines."""
    return Code(f"`{_ENDS_SOMETHING.sub(_escaped, _SPECIAL_IN_TEMPLATE.sub(_escaped, text))}`")


def call(function: str, *arguments: Any) -> Code:
    return Code(f"{function}({', '.join(map(literal, arguments))})")


def record(**members: Any) -> dict[str, Any]:
    """Without the members that are None."""
    return {name: value for name, value in members.items() if value is not None}


def indented(lines: Iterable[str]) -> list[str]:
    return [f"  {line}" for line in lines]


class Declarations:
    """The top level of a module. Equal values are declared once."""

    def __init__(self) -> None:
        self._names: dict[tuple[str, str], Code] = {}
        self._counts: dict[str, int] = {}

    def name(self, kind: str, value: Any) -> Code:
        if (key := (kind, literal(value, ""))) not in self._names:
            self._counts[kind] = number = self._counts.get(kind, -1) + 1
            self._names[key] = Code(f"{kind}{number}")
        return self._names[key]

    def text(self, *, but: str = "") -> str:
        named = self._names.items()
        return "".join(f"const {n} = {value};\n\n" for (kind, value), n in named if kind != but)
