"""The ops that work element by element. An axis of size 1 stretches."""

import operator
from typing import Any

from xdsl.dialects.builtin import FloatAttr, IntegerAttr, IntegerType, i64

from kernelpad.frameworks.arrays import Array, apply, full
from kernelpad.frameworks.conversions import convert, limits_of, precisely, unsigned, widened
from kernelpad.frameworks.numbers import (
    Function,
    Kind,
    Number,
    constant,
    function_named,
    kind_of,
    select,
)
from kernelpad.frameworks.shapes import broadcast_together
from kernelpad.frameworks.tosa.scaling import saturate, shift_rounding
from kernelpad.frameworks.tosa.settings import (
    Settings,
    accumulator,
    is_zero,
    require_integers,
    single,
)
from kernelpad.frameworks.translator import Rule, Step
from kernelpad.ir.dialects.shaped import require


def _divide(a: Number, b: Number) -> Number:
    require_integers(a.type)
    return a / b


def _shift_in_zeros(a: Number, b: Number) -> Number:
    require_integers(a.type, b.type)
    return convert(convert(a, unsigned(a.bits)) >> convert(b, unsigned(b.bits)), a.type)


_FUNCTIONS: dict[str, Any] = {
    "abs": abs,
    "add": operator.add,
    "sub": operator.sub,
    "intdiv": _divide,
    "clz": function_named("ctlz"),
    "equal": Number.equals,
    "greater": operator.gt,
    "greater_equal": operator.ge,
    "logical_left_shift": operator.lshift,
    "logical_right_shift": _shift_in_zeros,
    "select": select,
    "pow": precisely(function_named("power")),
    "reciprocal": precisely(lambda x: 1 / x),
    "sigmoid": precisely(lambda x: 1 / (1 + (-x).apply("exp"))),
    **{
        name: precisely(function_named(name))
        for name in ("ceil", "cos", "erf", "exp", "floor", "log", "rsqrt", "sin", "tanh")
    },
    **{
        f"{family}_{name}": function
        for family in ("bitwise", "logical")
        for name, function in (
            *(("and", operator.and_), ("or", operator.or_)),
            *(("xor", operator.xor), ("not", operator.invert)),
        )
    },
}


def _map(function: Function, *arrays: Array) -> Array:
    return apply(function, *broadcast_together(*arrays))


def _pointwise(function: Function) -> Rule:
    return lambda _, *arrays: _map(function, *arrays)


def _extreme(end: str) -> Rule:
    return lambda step, *arrays: _map(Settings(step).extreme(end), *arrays)


def _shift_in_signs(step: Step, *arrays: Array) -> Array:
    rounds = Settings(step).flag("round")

    def shift(a: Number, b: Number) -> Number:
        require_integers(a.type, b.type)
        a, b = (convert(x, IntegerType(x.bits)) for x in (a, b))
        shifted = a >> b
        if rounds:  # By the last bit that leaves.
            shifted += select(b > 0, (a >> select(b > 0, b - 1, 0)) & 1, 0)
        return convert(shifted, step.type)

    return _map(shift, *arrays)


def _multiply(step: Step, a: Array, b: Array, shift: Array | None = None) -> Array:
    """Narrow integers give a wide product, which a shift scales down."""
    given = Settings(step).integer("shift", 0)
    shift = single(shift, "shift") if shift else full((), constant(given, i64))
    require(a.type == b.type, f"it cannot mix {a.type} and {b.type}")
    if kind_of(a.type) is Kind.FLOAT:
        require(not (shift.is_uniform and shift.at().known), "floats take no shift but 0")
        return _map(operator.mul, a, b)
    require_integers(a.type, step.type, shift.type)
    if is_zero(shift):
        return _map(lambda x, y: convert(x, step.type) * convert(y, step.type), a, b)

    def product(x: Number, y: Number, by: Number) -> Number:
        return convert(shift_rounding(convert(x, i64) * convert(y, i64), by), step.type)

    return apply(product, *broadcast_together(a, b), shift)


def _negate(
    step: Step, array: Array, before: Array | None = None, after: Array | None = None
) -> Array:
    if kind_of(array.type) is Kind.FLOAT:
        return apply(Number.__neg__, array)
    settings, wide = Settings(step), accumulator(array.type)
    before = settings.zero_point("input1_zp" if "input1_zp" in settings else "input_zp", before)

    def negate(x: Number, old: Number, new: Number) -> Number:
        x, old, new = (convert(each, wide) for each in (x, old, new))
        return saturate(old - x + new, array.type)

    return apply(negate, array, before, settings.zero_point("output_zp", after))


def _clamp(step: Step, array: Array) -> Array:
    settings, is_float = Settings(step), kind_of(array.type) is Kind.FLOAT
    suffix = "val" if "min_val" in settings else "fp" if is_float else "int"
    kind, noun = (FloatAttr, "a float") if is_float else (IntegerAttr, "an integer")
    ends = [settings.get(f"{end}_{suffix}", kind, noun=noun).value.data for end in ("min", "max")]
    require(ends[0] <= ends[1], "its least value must not be over its greatest")
    if not is_float:
        least, most = limits_of(array.type)
        ends = [min(max(end, least), most) for end in ends]
    raised, lowered = settings.extreme("max"), settings.extreme("min")
    return apply(lambda x: lowered(raised(x, x.like(ends[0])), x.like(ends[1])), array)


def _cast(step: Step, array: Array) -> Array:
    """A float goes to the nearest integer, and to the even one of two."""
    rounds = kind_of(array.type) is Kind.FLOAT and kind_of(step.type) in (
        Kind.SIGNED,
        Kind.UNSIGNED,
    )

    def cast(x: Number) -> Number:
        return convert(convert(x, widened(x.type)).apply("roundeven") if rounds else x, step.type)

    return array if array.type == step.type else apply(cast, array)


RULES: dict[str, Rule] = {
    **{name: _pointwise(function) for name, function in _FUNCTIONS.items()},
    "arithmetic_right_shift": _shift_in_signs,
    "cast": _cast,
    "clamp": _clamp,
    "maximum": _extreme("max"),
    "minimum": _extreme("min"),
    "mul": _multiply,
    "negate": _negate,
}
