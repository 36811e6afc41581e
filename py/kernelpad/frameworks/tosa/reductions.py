"""Reductions along one axis, which stays with a size of 1, and `argmax`."""

import math
import operator
from collections.abc import Callable

from xdsl.dialects.builtin import i1, i32
from xdsl.ir import Attribute

from kernelpad.frameworks.arrays import Array, apply, astype, full, iota
from kernelpad.frameworks.conversions import limits_of, widened
from kernelpad.frameworks.numbers import Kind, Number, constant, kind_of, minimum, select
from kernelpad.frameworks.products import reduce
from kernelpad.frameworks.shapes import broadcast, replaced, reshape
from kernelpad.frameworks.tosa.settings import Settings, require_integers
from kernelpad.frameworks.translator import Rule, Step
from kernelpad.ir.dialects.shaped import require

Combine = Callable[[Number, Number], Number]


def far_end(settings: Settings, end: str, type: Attribute) -> Array:
    """What the search for a "max" or a "min" starts from."""
    if kind_of(type) is not Kind.FLOAT:
        return full((), constant(limits_of(type)[end == "min"], type))
    farthest = math.inf if end == "min" else -math.inf
    return full((), constant(math.nan if settings.ignores_nan else farthest, type))


def _along(axis: int, array: Array, start: Array, combine: Combine) -> Array:
    return reshape(reduce([array], [axis], [start], combine)[0], replaced(array.shape, axis, 1))


def _folding(combine: Combine, start: int, needed: Attribute | None = None) -> Rule:
    def rule(step: Step, array: Array) -> Array:
        require(needed in (None, array.type), f"it needs {needed}, not {array.type}")
        wide = astype(array, widened(array.type))
        first = full((), constant(start, wide.type))
        return astype(_along(Settings(step).axis(array), wide, first, combine), array.type)

    return rule


def _extreme(step: Step, array: Array, end: str) -> Array:
    settings = Settings(step)
    start = far_end(settings, end, array.type)
    return _along(settings.axis(array), array, start, settings.extreme(end))


def _argmax(step: Step, array: Array) -> Array:
    """The first place of the maximum. That is two reductions, and each can be a tree."""
    require_integers(step.type)
    axis, nowhere = Settings(step).axis(array), limits_of(i32)[1]

    def candidate(x: Number, top: Number, place: Number) -> Number:
        is_top = x.equals(top)
        if x.kind is Kind.FLOAT:
            is_top |= x.differs(x) & top.differs(top)
        return select(is_top, place, nowhere)

    tops = broadcast(_extreme(step, array, "max"), array.shape)
    places = apply(candidate, array, tops, iota(array.shape, axis, i32))
    return astype(
        reduce([places], [axis], [full((), constant(nowhere, i32))], minimum)[0], step.type
    )


RULES: dict[str, Rule] = {
    "argmax": _argmax,
    "reduce_all": _folding(operator.and_, 1, i1),
    "reduce_any": _folding(operator.or_, 0, i1),
    "reduce_max": lambda step, array: _extreme(step, array, "max"),
    "reduce_min": lambda step, array: _extreme(step, array, "min"),
    "reduce_product": _folding(operator.mul, 1),
    "reduce_sum": _folding(operator.add, 0),
}
