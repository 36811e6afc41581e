"""The part of the parser that reads a type or a dictionary once, however often it is written."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from xdsl.ir import Attribute, TypeAttribute

from kernelpad.ir.limits import MAX_ALIAS_ELEMENTS, MAX_NESTING
from kernelpad.read.types import TypeParser

Parsed = TypeVar("Parsed")

# Guesses at where each ends, short and without comments. A text is kept only if the guess held.
_TYPE = re.compile(
    r"(?:index|[fi]\d++)(?![\w$.])|\w{6}<[^<>/]{1,80}+(?:<[^<>/]{1,80}+>[^<>/]{0,80}+)?>"
)
_DICTIONARY = re.compile(r"\{[^{}/]{1,400}+\}")


class _Reading(NamedTuple):
    """What a text stood for, and how much of each limit it took."""

    value: Any
    depth: int
    expanded: int


class RepeatParser(TypeParser):
    _readings: dict[str, _Reading]

    def parse_optional_type(self) -> TypeAttribute | None:
        return self._once(_TYPE, super().parse_optional_type)

    def parse_optional_dictionary_attr_dict(self) -> dict[str, Attribute]:
        return dict(self._once(_DICTIONARY, super().parse_optional_dictionary_attr_dict))

    def _once(self, pattern: re.Pattern[str], parse: Callable[[], Parsed]) -> Parsed:
        text = self.lexer.input.content
        if not (found := pattern.match(text, self.pos)):
            return parse()
        if (known := self._readings.get(found[0])) and self._has_room_for(known):
            self._reach(self._depth + known.depth)
            self._expanded += known.expanded
            self._resume_from(found.end())
            return known.value
        deepest, expanded, self._deepest = self._deepest, self._expanded, self._depth
        value = parse()
        is_whole = self.pos >= found.end() and not text[found.end() : self.pos].strip()
        if is_whole:
            costs = self._deepest - self._depth, self._expanded - expanded
            self._readings[found[0]] = _Reading(value, *costs)
        self._deepest = max(self._deepest, deepest)
        return value

    def _has_room_for(self, reading: _Reading) -> bool:
        """If not, the text is read again, to be refused at the very token."""
        return (
            self._depth + reading.depth <= MAX_NESTING
            and self._expanded + reading.expanded <= MAX_ALIAS_ELEMENTS
        )
