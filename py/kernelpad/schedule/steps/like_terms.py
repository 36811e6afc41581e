"""Rewrites a stencil's `w * a + w * b + v * c` as `w * (a + b) + v * c`.

Across fused steps a driver would otherwise see the same `w * a` again and keep it in a register.
Only a plain sum is regrouped: one of different elements, with nothing in it that could cancel.
"""

from collections.abc import Hashable, Iterable
from functools import reduce
from typing import NamedTuple

from xdsl.dialects import arith, memref, scf
from xdsl.ir import SSAValue

from kernelpad.ir.builder import Builder, constant_of, find, is_outside, named, producer
from kernelpad.ir.simplify import remove_dead_code


class _Term(NamedTuple):
    weight: SSAValue | None
    value: SSAValue
    element: tuple[SSAValue | None, ...]  # The array and the indices.


def gather_like_terms(loop: scf.ParallelOp) -> None:
    sums: dict[SSAValue, list[_Term]] = {}  # The largest plain ones.
    for op in find(loop, arith.AddfOp):
        left, right = ((x.has_one_use() and sums.get(x)) or _as_terms(x, loop) for x in op.operands)
        if left and right and {t.element for t in left}.isdisjoint(t.element for t in right):
            sums.pop(op.lhs, None)
            sums.pop(op.rhs, None)
            sums[op.result] = left + right
    for result, terms in sums.items():
        if len(terms) > 2:  # 0.5 * a + 0.5 * b is written so that a + b cannot overflow.
            _gather(result, terms)
    remove_dead_code(loop)


def _as_terms(x: SSAValue, loop: scf.ParallelOp) -> list[_Term]:
    """Empty unless it is an element, a weighted one, or the zero that a sum starts from."""
    if constant_of(x) == 0:
        return [_Term(None, x, (None,))]
    weight, value = _weighted(x, loop)
    load = value.owner
    return [_Term(weight, value, (*load.operands,))] if isinstance(load, memref.LoadOp) else []


def _weighted(term: SSAValue, loop: scf.ParallelOp) -> tuple[SSAValue | None, SSAValue]:
    if (product := producer(term, "arith.mulf")) and term.has_one_use():
        for weight, value in (product.operands, product.operands[::-1]):
            number = constant_of(weight)
            if is_outside(weight, loop) if number is None else 0 < abs(number) < float("inf"):
                return weight, value
    return None, term


def _gather(result: SSAValue, terms: Iterable[_Term]) -> None:
    groups: dict[Hashable, tuple[SSAValue | None, list[SSAValue]]] = {}
    for weight, value, (array, *_) in terms:
        key = weight and (constant_of(weight) or weight), array
        groups.setdefault(key, (weight, []))[1].append(value)
    if any(weight and len(values) > 1 for weight, values in groups.values()):
        assert isinstance(result.owner, arith.AddfOp)
        builder = Builder.before(result.owner)
        sums = ((weight, _sum(builder, values)) for weight, values in groups.values())
        parts = [builder.compute("arith.mulf", w, total) if w else total for w, total in sums]
        result.replace_all_uses_with(named(_sum(builder, parts), result.name_hint))


def _sum(builder: Builder, values: Iterable[SSAValue]) -> SSAValue:
    return reduce(lambda a, b: builder.compute("arith.addf", a, b), values)
