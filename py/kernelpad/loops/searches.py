"""Turns a search for where the largest or the least term is into one maximum, for a tree to take.

Each term becomes an i64 key: its value's rank above, and its position below. An argmax is spelt in
many ways, which differ in ties and NaNs. So the loop's step is not matched against patterns, but
run on every order that a few terms can be in.
"""

import math
from collections.abc import Callable, Sequence
from functools import cache
from itertools import permutations, product
from typing import NamedTuple

from xdsl.dialects import scf
from xdsl.dialects.builtin import f32, i1, i32, i64
from xdsl.ir import Attribute, Operation, OpResult, SSAValue

from kernelpad.analysis.algebra import Algebra
from kernelpad.analysis.trips import is_unsigned, static_range
from kernelpad.ir.builder import Builder, body_of, constant_of, producer, terminator_of
from kernelpad.ir.scalars import Arithmetic, Scalar, functions_for
from kernelpad.ir.types import FLOAT_BITS, HOST_SCALARS, MAX_ELEMENTS, name_of, scalar_of
from kernelpad.ir.unit import Unit
from kernelpad.loops.edits import copy_ops, functions_of, rebuild, tidy
from kernelpad.loops.shapes import carried_by, outside_kernels
from kernelpad.loops.sizes import UNKNOWN_COUNT, most

_LEAST_TERMS = 64
_LOGIC = {"arith.andi", "arith.ori", "arith.xori"}
_ORDERING = {
    *("arith.cmpf", "arith.cmpi", "arith.select", "math.isnan"),
    *(f"arith.{m}{k}" for m in ("max", "min") for k in ("imumf", "numf", "si", "ui")),
}
_NO_TERM, _TOP = -(2**63), 2**31 - 1

# The ops of a step. Each names its operands by their places, of which the first six hold the best
# value and its position so far, the term and its position, false and true.
Program = tuple[tuple[Arithmetic, tuple[int, ...]], ...]
Term = tuple[Scalar, int]


class _Order(NamedTuple):
    """Which of two terms wins."""

    is_least: bool
    is_last: bool  # Of equals.
    is_unsigned: bool
    nan_wins: bool

    def winner(self, first: Term, second: Term) -> Term:
        def rank(x: Scalar) -> float:
            if math.isnan(x):
                return math.inf if self.nan_wins else -math.inf
            return (x % 256 if self.is_unsigned else x) * (-1 if self.is_least else 1)

        a, b = rank(first[0]), rank(second[0])
        return second if b > a or (b == a and self.is_last) else first


@cache
def _order_of(
    program: Program, ends: tuple[int, int], is_float: bool, is_shown: bool
) -> _Order | None:
    """That in which two steps do what one does with their winner. Then so do any number."""
    ops = [(functions_for(op, len(places))[0], places) for op, places in program]

    @cache
    def step(state: Term, term: Term, _signs: object) -> Term:
        values = [*state, *term, 0, 1]
        for function, places in ops:
            values.append(function(*(values[at] for at in places)))
        return values[ends[0]], int(values[ends[1]])

    def run(state: Term, *terms: Term) -> tuple[object, int]:
        for term in terms:
            state = step(state, term, repr((state, term)))
        return repr(state[0] if is_shown else state[0] + 0), state[1]  # -0.0 + 0 is 0.0.

    numbers = (-1.0, -0.0, 0.0, 1.0, math.nan) if is_float else (-3, -2, -1, 0, 1, 2)
    cases = [
        ((best, place), (x, 2), (y, 4))
        for best, x, y, place in product(numbers, numbers, numbers, (-1, 1, 2, 3, 4, 5))
    ]
    for is_least, is_last, other in product((False, True), repeat=3):
        order = _Order(is_least, is_last, other and not is_float, other)
        if all(run(start, a, b) == run(start, order.winner(a, b)) for start, a, b in cases):
            return order
    return None


class _Search(NamedTuple):
    places: Sequence[int]  # Of the best value and of its position, among what the loop carries.
    inputs: Sequence[SSAValue]  # Those two, the term, and its position.
    ops: Sequence[Operation]
    order: _Order


def _inputs(loop: scf.ForOp, places: Sequence[int]) -> list[SSAValue] | None:
    best, where = (loop.body.block.args[1 + at] for at in places)
    tests = (use.operation for use in best.uses if use.operation.name.startswith("arith.cmp"))
    terms = {each for op in tests for each in op.operands} - {best}
    choice = producer(terminator_of(loop.body).operands[places[1]], "arith.select")
    positions = {*choice.operands[1:]} - {where} if choice else set()
    inputs = [best, where, *terms, *positions]
    return inputs if len(terms) == len(positions) == 1 and len({*inputs}) == 4 else None


def _search_in(nest: Sequence[scf.ForOp], places: Sequence[int]) -> _Search | None:
    loop, end = nest[-1], terminator_of(nest[-1].body)
    if not (inputs := _inputs(loop, places)) or not _counts_up(nest, inputs[3]):
        return None
    if not 1 < HOST_SCALARS.get(scalar_of(inputs[0]), 64) <= 32:
        return None
    slots = {value: at for at, value in enumerate(inputs)}
    sorts = dict(zip(inputs, "vivi", strict=True))  # Values and positions never meet.
    ops: list[Operation] = []

    def take(value: SSAValue) -> bool:
        if value in slots:
            return True
        if value.type == i1 and (flag := constant_of(value)) is not None:
            slots[value] = 4 + flag
            return True
        op = value.op if isinstance(value, OpResult) and value.op.parent is end.parent else None
        is_known = op and (op.name in _ORDERING or (op.name in _LOGIC and value.type == i1))
        if not op or not is_known or len(slots) > _LEAST_TERMS or not all(map(take, op.operands)):
            return False
        met = {sorts[each] for each in op.operands if each in sorts}
        if value.type != i1:
            sorts[value] = min(met)
        slots[value] = 6 + len(ops)
        ops.append(op)
        return len(met) <= 1

    ends = [end.operands[at] for at in places]
    if len(body_of(loop.body)) > 10 * _LEAST_TERMS or not all(map(take, ends)):
        return None
    fixed = {*inputs[2:]}
    for op in ops:
        fixed.update(op.results if fixed.issuperset(op.operands) else ())
    own = [*inputs[:2], *(op.results[0] for op in ops if op.results[0] not in fixed)]
    for use in (use for value in own for use in value.uses):
        if use.operation not in ops and not (use.operation is end and use.index in places):
            return None
    program = tuple((Arithmetic.of(op), tuple(slots[v] for v in op.operands)) for op in ops)
    is_float, is_shown = scalar_of(inputs[0]) in FLOAT_BITS, nest[0].results[places[0]].first_use
    order = _order_of(program, (slots[ends[0]], slots[ends[1]]), is_float, bool(is_shown))
    return order and _Search(places, inputs, ops, order)


def _counts_up(nest: Sequence[scf.ForOp], position: SSAValue) -> bool:
    """True if it grows with every step, from 0 or more, and fits its type and 31 bits."""
    room = min(MAX_ELEMENTS, 2 ** (HOST_SCALARS[scalar_of(position)] - 1))
    while cast := producer(position, "arith.index_cast"):
        position, room = (
            cast.operands[0],
            min(room, 2 ** (HOST_SCALARS[scalar_of(cast.operands[0])] - 1)),
        )
    algebra, reach = Algebra(), 0
    rest = algebra.read(position)
    for loop in reversed(nest):
        counter = algebra.read(loop.body.block.args[0])
        weight, run = (
            rest.terms.get(next(iter(counter.terms)), 0),
            static_range(loop.body.block.args[0]),
        )
        if run is None:  # A size, which is below 2³¹.
            is_plain = rest == counter and (constant_of(loop.lb), constant_of(loop.step)) == (0, 1)
            return is_plain and len(nest) == 1 and room == MAX_ELEMENTS and not is_unsigned(loop)
        if weight <= reach or not run or run.start < 0:
            return False
        rest, reach = rest - counter * weight, reach + weight * run[-1]
    return rest.is_constant and 0 <= rest.constant < room - reach


def _arithmetic(builder: Builder) -> Callable[..., SSAValue]:
    return lambda name, *operands: builder.compute(f"arith.{name}", *operands)


def _key(builder: Builder, order: _Order, term: SSAValue, position: SSAValue) -> SSAValue:
    """Its lowest bit is a zero's sign, which does not count in the rank."""
    do, position = _arithmetic(builder), builder.resize(position, i32)
    low = do("shli", do("addi", position, 1) if order.is_last else do("subi", _TOP, position), 1)
    if scalar_of(term) in FLOAT_BITS:
        bits = builder.compute("arith.bitcast", builder.resize(term, f32), type=i32)
        size, low = do("andi", bits, _TOP), do("ori", low, do("shrui", bits, 31))
        rank = do("select", builder.compare("slt", bits, 0), do("subi", 0, size), size)
        nan = _TOP if order.nan_wins != order.is_least else -_TOP
        rank = do("select", builder.compare("sgt", size, 0x7F800000), nan, rank)
    else:
        rank = builder.resize(term, i32, is_unsigned=order.is_unsigned)
        rank = do("xori", rank, ~_TOP) if order.is_unsigned else rank
    rank = do("xori", rank, -1) if order.is_least else rank
    rank, low = (builder.resize(each, i64, is_unsigned=True) for each in (rank, low))
    return do("ori", do("shli", rank, 32), low)


def _term(
    builder: Builder, order: _Order, key: SSAValue, types: Sequence[Attribute]
) -> list[SSAValue]:
    """The inverse of `_key`."""
    do = _arithmetic(builder)
    rank, low = (builder.resize(each, i32) for each in (do("shrui", key, 32), key))
    rank, place = do("xori", rank, -1) if order.is_least else rank, do("shrui", low, 1)
    if name_of(types[0]) in FLOAT_BITS:
        bits = do("ori", builder.compute("math.absi", rank), do("shli", low, 31))
        term = builder.compute("arith.bitcast", bits, type=f32)
    else:
        term = do("xori", rank, ~_TOP) if order.is_unsigned else rank
    position = do("subi", place, 1) if order.is_last else do("subi", _TOP, place)
    return [builder.resize(*pair) for pair in zip((term, position), types, strict=True)]


def _rank(nest: list[scf.ForOp], search: _Search) -> None:
    """The nest carries the key too. What it carried before is then unused."""
    key = start = Builder.before(nest[0]).constant(_NO_TERM, i64)
    for at, loop in enumerate(nest):
        loop.operands = [*loop.operands, key]
        key = loop.body.block.insert_arg(i64, len(loop.body.block.args))
        nest[at] = rebuild(loop, loop.results, [i64])
    inner = Builder.before(terminator_of(nest[-1].body))
    key = inner.compute("arith.maxsi", key, _key(inner, search.order, *search.inputs[2:]))
    for loop in reversed(nest):
        end = terminator_of(loop.body)
        end.operands, key = [*end.operands, key], loop.results[-1]
    after, (best, where, *_) = Builder.after(nest[0]), search.inputs
    starts = [nest[0].iter_args[at] for at in search.places]
    winner = _term(after, search.order, key, [best.type, where.type])
    mapping = dict(zip(search.inputs, [*starts, *winner], strict=True))
    sources = (producer(each, "arith.constant") for op in search.ops for each in op.operands)
    flags = dict.fromkeys(filter(None, sources))
    copy_ops(after, [*flags, *search.ops], mapping)
    is_empty = after.compare("eq", key, start)
    for at, first in zip(search.places, starts, strict=True):
        last = mapping[terminator_of(nest[-1].body).operands[at]]
        nest[0].results[at].replace_all_uses_with(
            after.compute("arith.select", is_empty, first, last)
        )


def _nest_from(loop: scf.ForOp) -> list[scf.ForOp]:
    """With the loops that it hands all its values to."""
    carried, _, ends = map(tuple, zip(*carried_by(loop), strict=True))
    inner = ends[0].owner
    is_whole = isinstance(inner, scf.ForOp) and (tuple(inner.iter_args), inner.results) == (
        carried,
        ends,
    )
    is_whole = is_whole and all(each.has_one_use() for each in (*carried, *ends))
    return [loop, *(_nest_from(inner) if is_whole else ())]  # pyright: ignore


def rank_searches(unit: Unit) -> None:
    changed, seen = [], set[Operation]()
    for op in outside_kernels(unit.module):
        if not isinstance(op, scf.ForOp) or not 2 <= len(op.results) <= 8 or op in seen:
            continue
        seen.update(nest := _nest_from(op))
        if most(*nest, unknown=UNKNOWN_COUNT) >= _LEAST_TERMS:
            for places in permutations(range(len(op.results)), 2):
                if search := _search_in(nest, places):
                    _rank(nest, search)
                    changed.append(nest[0])
    for function in functions_of(changed):
        tidy(function)
