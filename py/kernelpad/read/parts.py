"""Finds the program in a text that holds more: prose, Markdown fences, banners, other programs.

What is not wanted becomes spaces, so that every line and column stays the editor's.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from kernelpad.ir.diagnostics import error
from kernelpad.read.lexer import LINE_BREAK

Range = tuple[int, int]

_LINE = r"(?<![^\r\n])[ \t\u00a0\u200b\ufeff]*+"
_FENCE = re.compile(
    rf"{_LINE}(?:\}}[ }}]*)?"
    r"(?P<fence>(?:`{3,}+|~{3,}+)"
    # A language, then options such as title="a.mlir" or {1-3}, and no code.
    r'(?: *+\{?\.?(?P<tag>[\w+-]++)\}?(?: ++(?:[\w-]++(?:="[^"\r\n]*+"|=\S++)?|\{[\d, -]++\}))*+'
    r"[ \t]*+(?![^\r\n]))?)"
)
_MARKER = re.compile(
    rf"{_LINE}(?://[-/ ]*+)?(?:\*\*\* )?(?P<dump>IR Dump [^\r\n]*)|{_LINE}// -{{5}}[^\r\n]*"
    # A bundle for LLVM's split-file.
    r"|(?<![^\r\n])(?://|#|;)--- +(?P<file>[^\s-]\S*+)[ \t]*+(?![^\r\n])"
)
_CODE = re.compile(
    rf'{_LINE}(?:"?(?:(?:\w+\.)?func|(?:\w+\.)?module|memref\.global)\b"?\s*[@({{a-z"]|[#!]\S+ *=)'
)
_OP = re.compile(rf'{_LINE}(?:%[\w$.:, %-]++= *)?"?[a-z]\w*+\.\w')
_OTHER_FILE = re.compile(r"\.(?!mlir$)\w+$")
_FUNCTION = re.compile(
    rf'{_LINE}(?:(?:\w+\.)?func +(?:\w+ +)?@([\w$.]+)|"\w+\.func"[^\r\n]*?sym_name = "([\w$.]+)")'
)
_MAX_LISTED = 12


@dataclass(frozen=True)
class Part:
    number: int  # From 1.
    line: int
    title: str
    extent: Range
    functions: tuple[str, ...]
    is_dump: bool
    is_file: bool


class _Section(NamedTuple):
    extent: Range
    dump: str  # The banner above it.
    file: str  # Its name in a bundle.


@lru_cache(1)
def parts_of(text: str) -> list[Part]:
    """The programs of a text that has `// -----` or `//--- name` lines, banners or fences."""
    sections = list(_sections(text))
    if [section.extent for section in sections] == [(0, len(text))]:
        return []
    # Beside a whole program, loose ops are more likely a quotation from it.
    has_whole = any(_CODE.search(text[slice(*section.extent)]) for section in sections)
    parts: list[Part] = []
    line, counted = 1, 0
    for extent, dump, file in sections:
        body = text[extent[0] : extent[1]]
        if first := _CODE.search(body) or ((file or not has_whole) and _OP.search(body)):
            start = extent[0] + first.start()
            line, counted = line + len(LINE_BREAK.findall(text, counted, start)), start
            found = _FUNCTION.findall(body)
            functions = tuple(dict.fromkeys(custom or generic for custom, generic in found))
            names = ["@main"] if "main" in functions else [f"@{name}" for name in functions[:2]]
            title = (dump or file or " and ".join(names) or "no function")[:80]
            kinds = bool(dump), bool(file)
            parts.append(Part(len(parts) + 1, line, title, extent, functions, *kinds))
    return parts


def code_of(text: str, part: int | None) -> str:
    """One part, or with None all that may be code."""
    if part is None:
        return _keep(text, [section.extent for section in _sections(text)])
    parts = parts_of(text)
    if part == 1 and not parts:
        return text
    if not 1 <= part <= len(parts):
        choices = describe(parts) if len(parts) > 1 else "This text holds one program."
        raise error(None, f"there is no part {part}. {choices}")
    return _keep(text, [parts[part - 1].extent])


def describe(parts: Sequence[Part]) -> str:
    listed = [f"{part.number} ({part.title}, line {part.line})" for part in parts[:_MAX_LISTED]]
    more = f", and so on to {len(parts)}" * (len(parts) > _MAX_LISTED)
    return f"Choose a part, in the editor's menu or with --part N: {', '.join(listed)}{more}."


def _sections(text: str) -> Iterator[_Section]:
    """A bundle's files of other kinds are left out, and so is prose before its first."""
    for start, end in _blocks(text):
        has_markers = "IR Dump" in text or "--- " in text or "// -----" in text
        markers = list(_MARKER.finditer(text, start, end)) if has_markers else []
        dump = file = ""
        for marker in [*markers, None]:
            stop = marker.start() if marker else end
            is_preamble = marker and marker["file"] and not file
            if not _OTHER_FILE.search(file) and (not is_preamble or _CODE.search(text[start:stop])):
                yield _Section((start, stop), dump, file)
            if marker:
                start, dump = marker.end(), (marker["dump"] or "").rstrip("-/* \t")
                file = marker["file"] or file


def _blocks(text: str) -> list[Range]:
    """The fenced blocks that hold MLIR, or else the whole text."""
    fences = list(_FENCE.finditer(text)) if "```" in text or "~~~" in text else []
    ends = [(0, 0), *(fence.span("fence") for fence in fences), (len(text), len(text))]
    between = [(before[1], after[0]) for before, after in pairwise(ends)]
    tags = ["", *((fence["tag"] or "").lower() for fence in fences)]
    # A selection may have begun inside a block, so that the first fence closes it.
    for first in (1, 0):
        if blocks := [
            (start, end)
            for (start, end), tag in zip(between[first::2], tags[first::2], strict=True)
            if fences and (tag == "mlir" or _holds_code(text[start:end], tag))
        ]:
            return blocks
    return between[1:2] or between


def _holds_code(block: str, tag: str) -> bool:
    return tag not in ("py", "python", "sh", "bash", "wgsl") and _CODE.search(block) is not None


def _keep(text: str, extents: Sequence[Range]) -> str:
    pieces, done = [], 0
    for start, end in [*extents, (len(text), len(text))]:
        pieces += [re.sub(r"[^\r\n]+", lambda line: " " * len(line[0]), text[done:start])]
        pieces += [text[start:end]]
        done = end
    return "".join(pieces)
