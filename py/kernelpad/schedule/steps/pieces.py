"""Reads an integer that depends on one counter as linear pieces, without trying each value."""

import operator
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

from xdsl.dialects.arith import CMPI_COMPARISON_OPERATIONS
from xdsl.dialects.builtin import i1
from xdsl.ir import OpResult, SSAValue

from kernelpad.ir.builder import constant_of
from kernelpad.ir.types import INDEX

_MOST_PIECES = 32
_TESTS = {
    **{"eq": operator.eq, "ne": operator.ne, "slt": operator.lt},
    **{"sle": operator.le, "sgt": operator.gt, "sge": operator.ge},
}
_LOGIC = {"arith.andi": operator.and_, "arith.ori": operator.or_, "arith.xori": operator.xor}


class NotLinear(Exception):
    pass


class Piece(NamedTuple):
    """Where the counter is in `run`, the value is `slope * counter + start`."""

    run: range
    slope: int
    start: int

    def at(self, counter: int) -> int:
        return self.slope * counter + self.start


def pieces_of(value: SSAValue, counter: SSAValue, run: range) -> list[Piece]:
    """Raises `NotLinear`. A condition is 0 or 1."""

    @cache
    def read(value: SSAValue, run: range) -> list[Piece]:
        if value is counter:
            return [Piece(run, 1, 0)]
        if value.type not in (INDEX, i1):
            raise NotLinear
        if (number := constant_of(value)) is not None:
            return [Piece(run, 0, abs(number) if value.type == i1 else number)]
        if not isinstance(value, OpResult) or not value.op.operands:
            raise NotLinear
        first, *others = value.op.operands
        if value.op.name == "arith.select":
            found = [p for test in read(first, run) for p in read(others[1 - test.start], test.run)]
        else:
            pairs = ((a, b) for a in read(first, run) for b in read(value.op.operands[-1], a.run))
            found = [p for a, b in pairs for p in _combined(value.op, a._replace(run=b.run), b)]
        if len(found) > _MOST_PIECES:
            raise NotLinear
        return found

    return read(value, run)


def _combined(op: Any, a: Piece, b: Piece) -> Sequence[Piece]:
    run, difference = a.run, Piece(a.run, a.slope - b.slope, a.start - b.start)
    match op.name:
        case "arith.addi" if op.result.type == INDEX:
            return [Piece(run, a.slope + b.slope, a.start + b.start)]
        case "arith.subi" if op.result.type == INDEX:
            return [difference]
        case "arith.muli" if not (a.slope and b.slope):
            return [Piece(run, a.slope * b.start + b.slope * a.start, a.start * b.start)]
        case "arith.minsi" | "arith.maxsi" if op.result.type == INDEX:
            is_first = operator.lt if op.name == "arith.minsi" else operator.gt
            parts = _by_sign(difference)
            return [(a if is_first(sign, 0) else b)._replace(run=part) for part, sign in parts]
        case "arith.cmpi" if test := _test_of(op, a, b):
            return [Piece(part, 0, int(test(sign, 0))) for part, sign in _by_sign(difference)]
        case "arith.remsi" | "arith.remui" if not b.slope and b.start > 0:
            return [*_remainders(a, b.start, is_signed=op.name == "arith.remsi")]
        case name if name in _LOGIC and op.result.type == i1:
            return [Piece(run, 0, _LOGIC[name](a.start, b.start))]
    raise NotLinear


def _test_of(op: Any, *operands: Piece) -> Callable[[int, int], bool] | None:
    name = CMPI_COMPARISON_OPERATIONS[op.predicate.value.data]
    if op.lhs.type == i1:
        return _TESTS[name] if name in ("eq", "ne") else None
    is_natural = all(min(x.at(x.run[0]), x.at(x.run[-1])) >= 0 for x in operands)
    return _TESTS.get(name.replace("u", "s") if is_natural else name)


def _runs_of(piece: Piece, level: Callable[[int], int]) -> Iterator[tuple[range, int]]:
    """The runs on which a function that never falls has one value at the piece."""
    run, sign = piece.run, -1 if piece.slope < 0 else 1
    while run:
        found = level(piece.at(run[0]))
        count = bisect_left(run, sign * found + 1, key=lambda n: sign * level(piece.at(n)))
        yield run[:count], found
        run = run[count:]


def _by_sign(piece: Piece) -> Iterator[tuple[range, int]]:
    return _runs_of(piece, lambda n: (n > 0) - (n < 0))


def _remainders(piece: Piece, size: int, *, is_signed: bool) -> Iterator[Piece]:
    ends = piece.at(piece.run[0]), piece.at(piece.run[-1])
    if max(map(abs, ends)) > _MOST_PIECES * size or (min(ends) < 0 and not is_signed):
        raise NotLinear
    for run, quotient in _runs_of(piece, lambda n: n // size if n >= 0 else -(-n // size)):
        yield Piece(run, piece.slope, piece.start - quotient * size)
