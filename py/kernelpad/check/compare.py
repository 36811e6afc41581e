"""Compares what the GPU gave with what the reference gave.

No fixed tolerance suits every program: a sum that cancels, or a chaotic simulation, magnifies
rounding without limit. So the fixed one is tight, and whatever exceeds it is weighed against how
far the reference's own results move when it is shaken as a GPU might shake them.
"""

import re
from collections.abc import Sequence
from itertools import accumulate, takewhile
from typing import Any

import numpy as np
from xdsl.ir import Operation

from kernelpad.check.reference.floats import SMALLEST_NORMAL
from kernelpad.ir.types import FLOAT_BITS, scalar_of
from kernelpad.runtime.buffers import Array

_TOLERANCE = {"f16": 2.0**-10, "bf16": 2.0**-7, "f32": 2.0**-18, "f64": 2.0**-44}
_COMPENSATED_TOLERANCE = 2.0**-23
_MARGIN = 8  # Over how far shaking moves an element.
_PRINTED_TOLERANCE = 1.1e-5  # The last of six digits.
_NUMBER = re.compile(r"(-?(?:\d+\.?\d*(?:e[-+]?\d+)?|\binf\b|\bnan\b))", re.IGNORECASE)
_ADDRESS = re.compile(r"(?<=base@ = )0x[0-9a-f]+")


def distance(a: Array, b: Array) -> Array:
    """Infinite where only one is NaN. At least 1 between integers too large for a float to tell."""
    with np.errstate(all="ignore"):
        apart = np.abs(a.astype(np.float64) - b.astype(np.float64))
    apart = (
        np.where(np.isnan(apart), np.inf, apart) if a.dtype.kind == "f" else np.maximum(apart, 1)
    )
    return np.where((a == b) | ((a != a) & (b != b)), 0, apart)


def _sizes(expected: Array) -> Array:
    """What each element's error is measured against: itself, and a typical element."""
    sizes = np.abs(expected.astype(np.float64))
    sizes = np.where(np.isfinite(sizes), sizes, 0)
    sample = np.sort(sizes.reshape(-1)[:: max(1, sizes.size // 4093)])
    return sizes / 2 + (sample[len(sample) // 2] / 2 if len(sample) else 0)


def close(expected: Array, actual: Array, element: str, is_compensated: bool = False) -> Array:
    """Where two arrays agree: exactly for integers, and to the last few bits for floats.

    A program that compensates for its rounding is after those very bits, so fewer may differ.
    """
    if element not in FLOAT_BITS:
        return np.asarray(expected == actual)
    floor = SMALLEST_NORMAL["f64" if element == "f64" else "f32"]
    is_tight = is_compensated and element == "f32"
    tolerance = _COMPENSATED_TOLERANCE if is_tight else _TOLERANCE[element]
    return np.asarray(distance(expected, actual) <= 2 * tolerance * _sizes(expected) + floor)


def is_beyond_f32(values: Array) -> Array:
    """Where a number is too large or too small to be a normal f32."""
    sizes, single = np.abs(values), np.finfo(np.float32)
    return ((sizes > single.max) & (sizes < np.inf)) | ((sizes > 0) & (sizes < single.tiny))


class Difference:
    """The elements of one array that are not close, less those that reruns have excused."""

    def __init__(
        self, expected: Array, actual: Array, suspects: Array, families: Array | None = None
    ) -> None:
        """Elements can vouch for each other only within one of the `families`."""
        self.expected, self.actual = expected, actual
        self.suspects, self.wrong = np.array(suspects), np.array(suspects)
        self._families = np.zeros(expected.shape, np.int8) if families is None else families
        self._moved: Any = 0.0
        self._is_steady: Any = True

    @property
    def vanished(self) -> Array:
        """Where an f32 has become zero. It may be close, and yet tell of a flushed subnormal."""
        is_single = self.expected.dtype == np.float32
        return np.asarray(is_single & (self.expected != 0) & (self.actual == 0))

    def ignore(self, moved: Array) -> None:
        """Whatever differs between two plain runs comes from a clock."""
        self._is_steady = moved == 0
        self.wrong &= self._is_steady
        self.suspects &= self._is_steady

    def allow_for(self, moved: Array) -> None:
        self._moved = moved = np.where(self._is_steady, np.maximum(self._moved, moved), 0)
        apart = distance(self.expected, self.actual)
        self.wrong &= apart / _MARGIN > moved
        # Rounding may tip a comparison in other elements than it did here, but not in far more.
        sizes = np.maximum(_sizes(self.expected), SMALLEST_NORMAL["f32"])
        with np.errstate(over="ignore"):
            errors, moves = np.asarray(apart / sizes), np.asarray(moved / sizes)
        for family in set(self._families[self.wrong].tolist()):
            members = self._families == family
            worst, widest = np.sort(errors[self.wrong & members]), np.sort(moves[members])
            share = 8 if 8 * len(worst) <= len(widest) else 2  # Chance matters only to the few.
            if (worst[::-1] / _MARGIN <= widest[::-1][np.arange(len(worst)) // share]).all():
                self.wrong &= ~members


class Printed:
    """Output as numbers, and the words between them."""

    def __init__(self, text: str) -> None:
        self.text = _ADDRESS.sub(lambda match: "?" * len(match[0]), text)
        pieces = _NUMBER.split(self.text)
        self.tokens = pieces[1::2]
        self.words = [" ".join(piece.replace("?", "").split()) for piece in pieces[::2]]
        self.numbers = np.array([float(token) for token in self.tokens], np.float64)
        self.starts = list(accumulate(map(len, pieces)))[:-1:2]  # Of the numbers.

    def line_at(self, start: int) -> tuple[int, str]:
        """Its number, and the part of it near that place."""
        first = max(self.text.rfind("\n", 0, start) + 1, start - 30)
        return self.text.count("\n", 0, start) + 1, self.text[first : start + 40].split("\n")[0]

    def parting(self, other: "Printed") -> tuple[int, int]:
        """Where in each text their words first differ."""
        pairs = enumerate(zip(self.words, other.words, strict=False))
        last = min(len(self.words), len(other.words)) - 1
        word = next((at for at, (ours, theirs) in pairs if ours != theirs), last)
        a, b = (
            each.starts[word - 1] + len(each.tokens[word - 1]) if word else 0
            for each in (self, other)
        )
        shared = sum(takewhile(bool, map(str.__eq__, self.text[a:], other.text[b:])))
        return a + shared, b + shared

    def suspects(self, actual: "Printed", printers: Sequence[Operation]) -> Array:
        """`printers` has the op that printed each number."""
        found, apart = np.zeros(len(self.tokens), np.bool_), distance(self.numbers, actual.numbers)
        for at, (ours, theirs) in enumerate(zip(self.tokens, actual.tokens, strict=True)):
            if ours != theirs:
                op, size, allowed = printers[at], abs(self.numbers[at]), -1.0
                is_formatted = op.name.startswith("gpu.")
                is_float = all(scalar_of(operand) in FLOAT_BITS for operand in op.operands)
                if (is_float and not is_formatted) or not (ours + theirs).replace(
                    "-", ""
                ).isdecimal():
                    allowed = _PRINTED_TOLERANCE * (size if size < np.inf else 0)
                    allowed += SMALLEST_NORMAL["f32"] * bool(size and actual.numbers[at])
                if is_formatted and "." in ours:
                    allowed = max(allowed, 1.01 * _last_place(ours))
                found[at] = apart[at] > allowed
        return found


def _last_place(token: str) -> float:
    digits, _, exponent = token.lower().partition("e")
    return float(f"1e{int(exponent or 0) - len(digits.partition('.')[2])}")
