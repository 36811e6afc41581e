"""What `loc(...)` says: the names of arguments, and the line of Python that an op came from.

This reads the text and not the IR. A refused op needs its Python line most, and by then the parser
has not reached the aliases at the end. Only what is asked for is resolved, each alias once.
"""

import re
from bisect import bisect_right
from collections.abc import Generator, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from kernelpad.ir.diagnostics import Diagnostic
from kernelpad.read.parts import parts_of

_LONGEST = 200  # Characters of a name or a path.
_STRING = r'"(?:[^"\\\n\r]++|\\.)*+"'
_ALIAS = r"#[\w$.-]++"
_SYMBOL = r"@[\w$.]++"
_ANY = re.compile(r"loc\((?<!\wloc\()")  # And not `alloc(`.
_LANDMARK = re.compile(
    rf"{_STRING}|\"[^\n\r]*+|//[^\n\r]*+|(?P<open>\{{)|(?P<close>\}})"
    # StableHLO goes on to a new line before these regions.
    r"|(?P<line>(?:\r\n?|\n)(?P<more>[ \t]*+(?:cond|reducer)\b)?)"
    rf"|(?:(?P<alias>{_ALIAS})[ \t]*+=[ \t]*+)?\b(?P<location>loc\()|{_ALIAS}"
    rf"|\bfunc (?:private |public )?(?P<function>{_SYMBOL})|\bcall (?P<call>{_SYMBOL})"
)
_PIECE = re.compile(
    rf"(?P<string>{_STRING})(?:\s*+:\s*+(?P<line>\d{{1,9}})|\s*+(?P<wraps>\())?|(?P<alias>{_ALIAS})"
    r'|(?P<open>[(<])|->|(?P<close>[)>])|(?P<end>\bloc\(|")'
)
_AFTER_ARGUMENT = re.compile(
    rf'{_STRING}|//[^\n\r]*+|->|[<>]=|(?P<location>\bloc\()|(?P<open>[(<[{{])|(?P<close>[)>\]}}])|[,%"]'
)
_ESCAPE = re.compile(rb"\\(?:([0-9a-fA-F]{2})|(.))")
_FUNCTION_NAME = re.compile(r"[\w.<>]+")  # And not the path of an op, such as jit(f)/add.
_LIBRARY = re.compile(r"[/\\](?:site|dist)-packages[/\\]")


@dataclass(frozen=True)
class Frame:
    file: str
    line: int
    function: str | None = None

    @property
    def rank(self) -> int:
        """2 for the user's Python, 1 for a library's, and 0 for any other file."""
        is_typed_in = self.file.startswith("<") and self.function  # As <stdin> is.
        if not (self.file.endswith((".py", ".ipynb")) or is_typed_in):
            return 0
        return 1 if _LIBRARY.search(self.file) else 2

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" + (f", in {self.function}" if self.function else "")


@dataclass(frozen=True)
class _Location:
    name: str | None = None
    frame: Frame | None = None  # The innermost of the highest rank.
    is_bare: bool = False  # It is only a file and a line, so a name around it is its function's.


def _unquoted(string: str) -> str:
    """MLIR prints text outside ASCII as escaped UTF-8."""

    def unescape(escape: re.Match[bytes]) -> bytes:
        return bytes.fromhex(escape[1].decode()) if escape[1] else escape[2]

    text = _ESCAPE.sub(unescape, string[1:-1].encode(errors="replace")).decode(errors="replace")
    text = text if len(text) <= _LONGEST else f"...{text[-_LONGEST:]}"
    return "".join(each if each.isprintable() else "?" for each in text)


class Locations:
    """Those of one text. A location is known by the position just after its `loc(`."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._aliases: dict[tuple[int | None, str], int] = {}  # By part, and regardless of it.
        self._of_line: dict[int, int] = {}
        self._functions: dict[int, tuple[int, str]] = {}  # By line, the one that it lies in.
        self._first_calls: dict[tuple[int, str], int] = {}
        self._resolved: dict[int, _Location] = {}
        self._frames: dict[int, Frame | None] = {}
        if _ANY.search(text):
            self._index()

    def __bool__(self) -> bool:
        return bool(self._of_line)

    @cached_property
    def _part_starts(self) -> list[int]:
        return [part.extent[0] for part in parts_of(self._text)]

    def _part(self, position: int) -> int:
        return bisect_right(self._part_starts, position)

    def _index(self) -> None:
        """An op with regions has its location after the last of them."""
        line = start = 1
        outer: list[int] = []
        function = 0, ""
        for found in _LANDMARK.finditer(self._text):
            match found.lastgroup:
                case "line":
                    line += 1
                    start = start if found["more"] else line
                case "open":
                    outer.append(start)
                case "close":
                    start = outer.pop() if outer else start
                case "location" if found["alias"]:
                    for part in self._part(found.end()), None:
                        self._aliases.setdefault((part, found["alias"]), found.end())
                case "location":
                    self._of_line[start], self._functions[start] = found.end(), function
                case "function":
                    function = self._part(found.end()), found["function"]
                case "call":
                    self._first_calls.setdefault((self._part(found.end()), found["call"]), start)

    def name_after(self, position: int) -> str | None:
        """Of the argument whose `%name` ends at `position`."""
        depth = 0
        for found in _AFTER_ARGUMENT.finditer(self._text, position):
            if found["location"] and not depth:
                return self._resolve(found.end()).name
            depth += bool(found["open"] or found["location"]) - bool(found["close"])
            if depth < 0 or found[0] in '%"' or (found[0] == "," and not depth):
                break
        return None

    def frame_of(self, line: int | None) -> Frame | None:
        """JAX leaves its own functions without frames, so an op in one has that of the call."""
        asked, frame = [], None
        while line in self._of_line and line not in self._frames:
            self._frames[line] = None  # A function may call itself.
            asked.append(line)
            frame = self._resolve(self._of_line[line]).frame
            if frame and frame.rank:
                break
            line = self._first_calls.get(self._functions[line])
        else:
            frame = self._frames.get(line or 0)
        self._frames |= dict.fromkeys(asked, frame)
        return frame

    def frames(self) -> Iterator[tuple[int, Frame]]:
        return ((line, frame) for line in self._of_line if (frame := self.frame_of(line)))

    def _resolve(self, position: int) -> _Location:
        """Without recursion, for aliases may be chained to any depth."""
        waiting: list[tuple[int, Generator[int, None, _Location]]] = []
        wanted = position
        while True:
            if wanted not in self._resolved:
                self._resolved[wanted] = _Location()  # What it is to an alias that leads back here.
                waiting.append((wanted, self._read(wanted)))
            if not waiting:
                return self._resolved[position]
            try:
                wanted = next(waiting[-1][1])
            except StopIteration as done:
                self._resolved[waiting.pop()[0]] = done.value

    def _read(self, position: int) -> Generator[int, None, _Location]:
        """Yields each location that it needs. In the text, a callee precedes its caller."""
        name: str | None = None
        around: str | None = None  # The name that the next piece is the child of.
        best: Frame | None = None
        depth, part, aliases = 1, self._part(position), self._aliases
        for count, piece in enumerate(_PIECE.finditer(self._text, position)):
            found = _Location()
            if piece["line"]:
                found = _Location(None, Frame(_unquoted(piece["string"]), int(piece["line"])), True)
            elif piece["string"]:
                found = _Location(_unquoted(piece["string"]))
            elif at := aliases.get((part, piece["alias"])) or aliases.get((None, piece["alias"])):
                yield at
                found = self._resolved[at]
            if count == 0 and not self._text[position : piece.start()].strip():
                if not piece["wraps"]:
                    return found
                name = found.name
            if frame := found.frame:
                if found.is_bare and around and _FUNCTION_NAME.fullmatch(around):
                    frame = replace(frame, function=around)
                best = frame if best is None or frame.rank > best.rank else best
            around = found.name if piece["wraps"] else None
            depth += bool(piece["open"] or piece["wraps"]) - bool(piece["close"])
            if not depth or piece["end"]:
                break
        return _Location(name, best)


@lru_cache(1)
def locations_of(text: str) -> Locations:
    return Locations(text)


def with_python_line(words: str, line: int | None, text: str) -> str:
    frame = locations_of(text).frame_of(line)
    return f"{words} (from {frame})" if frame else words


def traced(diagnostic: Diagnostic, text: str) -> Diagnostic:
    message = with_python_line(diagnostic.message, diagnostic.line, text)
    return replace(diagnostic, message=message)
