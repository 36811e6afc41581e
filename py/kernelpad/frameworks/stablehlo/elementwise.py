"""The ops that work element by element, with StableHLO's answer wherever `arith` has none."""

import math
import operator
from functools import partial

from xdsl.dialects.builtin import FloatAttr, IntegerAttr, IntegerType

from kernelpad.frameworks import special
from kernelpad.frameworks.arrays import Array, apply, astype, from_scalar, full, generate
from kernelpad.frameworks.attributes import Attributes
from kernelpad.frameworks.conversions import bitcast, convert, precisely, unsigned
from kernelpad.frameworks.numbers import (
    Function,
    Kind,
    Number,
    bits_of,
    clamp,
    complex_of,
    compute,
    constant,
    function_named,
    here,
    maximum,
    minimum,
    select,
)
from kernelpad.frameworks.shapes import broadcast, broadcast_together
from kernelpad.frameworks.translator import Rule, Step
from kernelpad.ir.dialects.builtin import ComplexAttr
from kernelpad.ir.dialects.shaped import require

_RELATIONS = "EQ", "NE", "LT", "LE", "GT", "GE"
_ORDERS = "NOTYPE", "FLOAT", "TOTALORDER", "SIGNED", "UNSIGNED"
_MANTISSA_BITS = {"f16": 10, "bf16": 7, "f32": 23, "f64": 52}


def _is_whole(x: Number) -> bool:
    return x.kind in (Kind.SIGNED, Kind.UNSIGNED)


def _safe_divisor(b: Number) -> Number:
    return select(b.equals(0) | b.equals(-1) if b.kind is Kind.SIGNED else b.equals(0), 1, b)


def _divide(a: Number, b: Number) -> Number:
    """By zero, all bits are set. The least integer over -1 is itself."""
    if not _is_whole(a):
        return a / b
    quotient = select(b.equals(0), -1, a / _safe_divisor(b))
    return select(b.equals(-1), -a, quotient) if a.kind is Kind.SIGNED else quotient


def _remainder(a: Number, b: Number) -> Number:
    return select(b.equals(0), a, a % _safe_divisor(b)) if _is_whole(a) else a % b


def _power(a: Number, b: Number) -> Number:
    if a.kind is Kind.UNSIGNED:  # To `math.ipowi`, a large exponent would be negative.
        half = a.apply("power", b >> 1)
        return half * half * select((b & 1).equals(1), a, 1)
    if a.kind is Kind.SIGNED:
        power = a.apply("power", select(b < 0, b & 1, b))
        return select((b < 0) & abs(a).differs(1), 0, power)
    return a.apply("power", b)


def _shift(function: str, kind: Kind, a: Number, b: Number) -> Number:
    """A shift by the width or more moves every bit out."""
    require(_is_whole(a) and a.type == b.type, "it needs integers of one type")
    type = IntegerType(a.bits) if kind is Kind.SIGNED else unsigned(a.bits)
    count = bitcast(b, unsigned(a.bits))
    moved = bitcast(a, type).apply(function, bitcast(minimum(count, a.bits - 1), type))
    return bitcast(moved if kind is Kind.SIGNED else select(count < a.bits, moved, 0), a.type)


def _sign(x: Number) -> Number:
    if x.kind is Kind.COMPLEX:
        return compute("complex.sign", x.type, x)
    return select(x > 0, 1, select(x < 0, -1, x))


def _high_product(a: Number, b: Number) -> Number:
    require(_is_whole(a) and a.type == b.type, "it needs integers of one type")
    name = "arith.mulsi_extended" if a.kind is Kind.SIGNED else "arith.mului_extended"
    return Number(here().op(name, [a.value, b.value], [a.value.type] * 2).results[1], a.type)


def _logistic(x: Number) -> Number:
    return 1 / (1 + (-x).apply("exp"))


_AS_IN_MATH = {
    **{name: name for name in ("atan2", "ceil", "floor", "log", "rsqrt", "sqrt", "tan", "tanh")},
    **{"cosine": "cos", "sine": "sin", "exponential": "exp", "exponential_minus_one": "expm1"},
    **{"log_plus_one": "log1p", "round_nearest_afz": "round", "round_nearest_even": "roundeven"},
    **{"count_leading_zeros": "ctlz", "popcnt": "ctpop"},
    **{f"chlo.{name}": name for name in ("erf", "erfc", "tan")},
}
FUNCTIONS: dict[str, Function] = {
    **{op: function_named(name) for op, name in _AS_IN_MATH.items()},
    "abs": Number.__abs__,
    "add": operator.add,
    "and": operator.and_,
    "cbrt": precisely(function_named("cbrt"), lambda z: z.apply("power", 1 / 3)),
    "clamp": lambda low, x, high: clamp(x, low, high),
    "complex": complex_of,
    "divide": _divide,
    "imag": lambda x: x.imag,
    "is_finite": lambda x: abs(x) < math.inf,
    "logistic": precisely(_logistic, _logistic),
    "maximum": maximum,
    "minimum": minimum,
    "multiply": operator.mul,
    "negate": Number.__neg__,
    "not": Number.__invert__,
    "or": operator.or_,
    "power": _power,
    "real": lambda x: x.real,
    "remainder": _remainder,
    "select": select,
    "shift_left": partial(_shift, "shift_left", Kind.UNSIGNED),
    "shift_right_arithmetic": partial(_shift, "shift_right", Kind.SIGNED),
    "shift_right_logical": partial(_shift, "shift_right", Kind.UNSIGNED),
    "sign": _sign,
    "subtract": operator.sub,
    "xor": operator.xor,
    **{
        f"chlo.{name}": precisely(function_named(name), getattr(special, f"complex_{name}"))
        for name in ("acos", "acosh", "asin", "asinh", "atan", "atanh", "cosh", "sinh")
    },
    **{
        f"chlo.{name}": precisely(getattr(special, name))
        for name in ("bessel_i1e", "digamma", "erf_inv", "lgamma", "polygamma", "zeta")
    },
    "chlo.conj": Number.conjugate,
    "chlo.is_inf": lambda x: abs(x).equals(math.inf),
    "chlo.is_neg_inf": lambda x: x.equals(-math.inf),
    "chlo.is_pos_inf": lambda x: x.equals(math.inf),
    "chlo.mulhi": _high_product,
    "chlo.next_after": special.next_after,
    "chlo.square": lambda x: x * x,
}


def _compare(step: Step, *arrays: Array) -> Array:
    attributes = Attributes(step)
    relation = attributes.word("comparison_direction", _RELATIONS).lower()
    order = attributes.word("compare_type", _ORDERS, "NOTYPE")

    def key(x: Number) -> Number:
        return special.ordered(x) if order == "TOTALORDER" and x.kind is Kind.FLOAT else x

    return apply(lambda a, b: key(a).compare(relation, key(b)), *arrays)


def _reduce_precision(step: Step, array: Array) -> Array:
    """Rounds to nearest even. What is then too large is infinite, and what is too small is zero."""
    exponent, mantissa = map(Attributes(step).integer, ("exponent_bits", "mantissa_bits"))
    require(array.type.name in _MANTISSA_BITS, f"it is not defined for {array.type}")
    require(exponent > 0 and mantissa >= 0, "it must keep some bits")
    own_mantissa = _MANTISSA_BITS[array.type.name]
    own_exponent = bits_of(array.type) - own_mantissa - 1

    def reduced(x: Number) -> Number:
        bits = bitcast(x, unsigned(x.bits))
        if (lost := own_mantissa - mantissa) > 0:
            bits = (bits + (bits >> lost & 1) + ((1 << lost - 1) - 1)) & -(1 << lost)
        if exponent < own_exponent:
            field, sign = (1 << own_exponent) - 1, bits & (1 << x.bits - 1)
            power, reach = bits >> own_mantissa & field, (1 << exponent - 1) - 1
            bits = select(power > field // 2 + reach, sign | field << own_mantissa, bits)
            bits = select(power <= field // 2 - reach, sign, bits)
        return select(x.differs(x), x if mantissa else math.inf, bitcast(bits, x.type))

    return apply(reduced, array)


def _bitcast(step: Step, array: Array) -> Array:
    """Between widths, the narrower type has one more axis, with the lowest bits first."""
    old, new = bits_of(array.type), bits_of(step.type)
    if old == new:
        return apply(lambda x: bitcast(x, step.type), array)
    require(max(old, new) % min(old, new) == 0, "one width must be a multiple of the other")

    def piece(*at: Number) -> Number:
        bits = bitcast(array.at(*at[:-1]), unsigned(old))
        bits >>= convert(at[-1], bits.type) * new
        return bitcast(convert(bits, unsigned(new)), step.type)

    def joined(*at: Number) -> Number:
        bits = constant(0, unsigned(new))
        for place in range(new // old):
            bits |= convert(bitcast(array.at(*at, place), unsigned(old)), bits.type) << place * old
        return bitcast(bits, step.type)

    if old > new:
        return generate([*array.shape, old // new], piece)
    require(array.shape[-1:] == (new // old,), f"its operand's last axis must have {new // old}")
    return generate(array.shape[:-1], joined)


def _map(step: Step, *arrays: Array) -> Array:
    return apply(step.on_numbers(step.op.regions[0]), *arrays)  # pyright: ignore


def _constant_like(step: Step, array: Array) -> Array:
    value = Attributes(step).get("value", IntegerAttr, FloatAttr, ComplexAttr, noun="a number")
    return full(array.shape, from_scalar(value, array.type))


def _pointwise(function: Function) -> Rule:
    return lambda _, *arrays: apply(function, *arrays)


def _broadcasting(rule: Rule) -> Rule:
    return lambda step, *arrays: rule(step, *broadcast_together(*_aligned(step, arrays)))


def _aligned(step: Step, arrays: tuple[Array, ...]) -> list[Array]:
    """The one of lower rank may say which axes of the other its own are."""
    attributes, rank = Attributes(step), max(each.rank for each in arrays)
    if "broadcast_dimensions" not in attributes:
        return list(arrays)
    axes = attributes.integers("broadcast_dimensions")

    def align(array: Array) -> Array:
        sizes = dict(zip(axes, array.shape, strict=True))
        return broadcast(array, [sizes.get(axis, 1) for axis in range(rank)], axes)

    return [align(each) if 0 < each.rank < rank else each for each in arrays]


RULES: dict[str, Rule] = {
    **{name: _pointwise(function) for name, function in FUNCTIONS.items()},
    "bitcast_convert": _bitcast,
    "chlo.constant_like": _constant_like,
    "compare": _compare,
    "convert": lambda step, array: astype(array, step.type),
    "map": _map,
    "reduce_precision": _reduce_precision,
}
RULES |= {
    f"chlo.broadcast_{name.removeprefix('chlo.')}": _broadcasting(rule)
    for name, rule in RULES.items()
}
