"""What each arith and math op computes, for host code and for constant folding.

Integers are held signed, `i1` as 0 or 1, and floats as the Python float of the same value. This
is plain Python because compiling folds constants and must not import NumPy.
"""

import math
import operator
import struct
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, cast

from xdsl.dialects.arith import CMPF_COMPARISON_OPERATIONS, CMPI_COMPARISON_OPERATIONS
from xdsl.dialects.builtin import FloatAttr, IntegerAttr
from xdsl.ir import Attribute, Operation

from kernelpad.ir.diagnostics import Fault
from kernelpad.ir.types import FLOAT_BITS, HOST_SCALARS, INTEGER_BITS, name_of, scalar_of

Scalar = int | float
Function = Callable[..., Any]

DIVISION_BY_ZERO = "integer division by zero, which MLIR leaves undefined. Guard the divisor."
# Of `arith.truncf`, in the order of their numbers.
ROUNDING_MODES = ("to_nearest_even", "downward", "upward", "toward_zero", "to_nearest_away")
# A comparison holds its predicate as a position in these lists.
PREDICATES = {"arith.cmpi": CMPI_COMPARISON_OPERATIONS, "arith.cmpf": CMPF_COMPARISON_OPERATIONS}


def value_of(attribute: Attribute) -> Scalar:
    number = cast(IntegerAttr | FloatAttr, attribute)
    value = number.value.data
    return value if isinstance(value, float) else _fit_integer(name_of(number.type), value)


def _fit_integer(type: str, value: int) -> int:
    """A signed or an unsigned type has said what its number is."""
    return value if type[0] in "su" else fit(type)(value)


def predicate_of(op: Operation) -> str:
    return PREDICATES[op.name][cast(IntegerAttr, op.properties["predicate"]).value.data]


def fit(type: str) -> Function:
    """The function that wraps or rounds a Python number to the type."""
    if type in FLOAT_BITS:
        return _ROUND[type]
    if type == "i1":
        return lambda value: value & 1
    half, mask = 1 << (INTEGER_BITS[type] - 1), (1 << INTEGER_BITS[type]) - 1
    return lambda value: ((value + half) & mask) - half


def shortest(value: Scalar, type: str) -> Scalar:
    """The number of fewest digits that rounds to this finite value of the type."""
    if type not in FLOAT_BITS:
        return value
    round_to_type = _ROUND[type]
    candidates = (float(f"{value:.{digits}g}") for digits in range(1, 18))
    return next(each for each in candidates if round_to_type(each) == round_to_type(value))


class Arithmetic(NamedTuple):
    """All that the meaning of an arith or math op depends on."""

    mnemonic: str
    source: str  # The type of its first operand.
    targets: Sequence[str]
    predicate: str = ""

    @staticmethod
    def of(op: Operation) -> "Arithmetic":
        predicate = predicate_of(op) if op.name in PREDICATES else ""
        targets = tuple(map(scalar_of, op.results))
        return Arithmetic(op.name.partition(".")[2], scalar_of(op.operands[0]), targets, predicate)


def evaluators(op: Operation) -> list[Function]:
    return functions_for(Arithmetic.of(op), len(op.operands))


def functions_for(op: Arithmetic, arity: int) -> list[Function]:
    """A function of the operands for each result. Each raises `Fault` on undefined behaviour."""
    mnemonic, source, target = op.mnemonic, op.source, op.targets[0]
    if mnemonic == "select":
        return [lambda condition, a, b: a if condition else b]
    if mnemonic == "bitcast":
        return [lambda a: from_bits(to_bits(a, source), target)]
    if source in FLOAT_BITS:
        functions = [_float_function(op, mnemonic, source)]
    else:
        functions = _integer_functions(op, mnemonic, INTEGER_BITS[source])
        if source == "i1":
            functions = [_with_true_as_minus_one(function) for function in functions]
    return [
        _then(function, fit(type), arity)
        for function, type in zip(functions, op.targets, strict=True)
    ]


def to_bits(value: Scalar, type: str) -> int:
    if type == "bf16":
        return to_bits(value, "f32") >> 16
    if type in FLOAT_BITS:
        return int.from_bytes(struct.pack(_FORMATS[type], value), "little")
    return int(value) & ((1 << INTEGER_BITS[type]) - 1)


def from_bits(bits: int, type: str) -> Scalar:
    if type == "bf16":
        return from_bits(bits << 16, "f32")
    if type in FLOAT_BITS:
        return struct.unpack(_FORMATS[type], bits.to_bytes(HOST_SCALARS[type] // 8, "little"))[0]
    return fit(type)(bits)


def _then(first: Function, second: Function, arity: int) -> Function:
    if arity == 2:
        return lambda a, b: second(first(a, b))
    return lambda *operands: second(first(*operands))


def _with_true_as_minus_one(function: Function) -> Function:
    return lambda *operands: function(*(-operand for operand in operands))


_FORMATS = {"f16": "<e", "f32": "<f", "f64": "<d"}


def _rounder(type: str) -> Function:
    codec = struct.Struct(_FORMATS[type])
    pack, unpack = codec.pack, codec.unpack

    def round_to_type(value: float) -> float:
        try:
            return unpack(pack(value))[0]
        except OverflowError:
            return math.copysign(math.inf, value)

    return round_to_type


def _round_to_bf16(value: float) -> float:
    if not math.isfinite(value):
        return value
    unit = 2.0 ** max(math.frexp(value)[1] - 8, -133)
    size = round(abs(value) / unit) * unit
    return math.copysign(size if size < 2.0**128 else math.inf, value)


_ROUND = {"f16": _rounder("f16"), "bf16": _round_to_bf16, "f32": _rounder("f32"), "f64": float}

_ORDER = {
    "eq": operator.eq,
    "ne": operator.ne,
    "lt": operator.lt,
    "le": operator.le,
    "gt": operator.gt,
    "ge": operator.ge,
}


def _divisor(b: int) -> int:
    if b == 0:
        raise Fault(DIVISION_BY_ZERO)
    return b


def _truncated_quotient(a: int, b: int) -> int:
    quotient = abs(a) // abs(_divisor(b))
    return quotient if (a < 0) == (b < 0) else -quotient


def _integer_power(base: int, exponent: int, bits: int) -> int:
    if exponent >= 0:
        return pow(base, exponent, 1 << bits)
    return base ** (exponent & 1) if abs(_divisor(base)) == 1 else 0


def _nearest_float(value: int, target: str) -> float:
    """Rounds to odd on the way to a narrow float, so that rounding twice does no harm."""
    excess = 0 if target == "f64" else max(0, abs(value).bit_length() - 53)
    kept = abs(value) >> excess | (abs(value) % (1 << excess) != 0)
    return math.copysign(kept << excess, value)


def _integer_functions(op: Arithmetic, mnemonic: str, bits: int) -> list[Function]:
    mask = (1 << bits) - 1
    target = op.targets[0]
    match mnemonic:
        case "cmpi":
            predicate = op.predicate
            holds = _ORDER[predicate[-2:]]
            return [(lambda a, b: holds(a & mask, b & mask)) if predicate[0] == "u" else holds]
        case "addui_extended":
            return [operator.add, lambda a, b: (a & mask) + (b & mask) >> bits]
        case "mulsi_extended":
            return [operator.mul, lambda a, b: a * b >> bits]
        case "mului_extended":
            return [operator.mul, lambda a, b: (a & mask) * (b & mask) >> bits]
    # A shift by the width or more is poison, so any value will do.
    table: dict[str, Function] = {
        "addi": operator.add,
        "subi": operator.sub,
        "muli": operator.mul,
        "andi": operator.and_,
        "ori": operator.or_,
        "xori": operator.xor,
        "divsi": _truncated_quotient,
        "remsi": lambda a, b: a - b * _truncated_quotient(a, b),
        "floordivsi": lambda a, b: a // _divisor(b),
        "ceildivsi": lambda a, b: -(-a // _divisor(b)),
        "divui": lambda a, b: (a & mask) // _divisor(b & mask),
        "remui": lambda a, b: (a & mask) % _divisor(b & mask),
        "ceildivui": lambda a, b: -(-(a & mask) // _divisor(b & mask)),
        "shli": lambda a, b: a << b % bits,
        "shrsi": lambda a, b: a >> b % bits,
        "shrui": lambda a, b: (a & mask) >> b % bits,
        "minsi": min,
        "maxsi": max,
        "minui": lambda a, b: min(a & mask, b & mask),
        "maxui": lambda a, b: max(a & mask, b & mask),
        "absi": abs,
        "ctlz": lambda a: bits - (a & mask).bit_length(),
        "cttz": lambda a: (a & -a).bit_length() - 1 if a else bits,
        "ctpop": lambda a: (a & mask).bit_count(),
        "ipowi": lambda a, b: _integer_power(a, b, bits),
        "extsi": int,
        "trunci": int,
        "index_cast": int,
        "extui": lambda a: a & mask,
        "index_castui": lambda a: a & mask,
        "sitofp": lambda a: _nearest_float(a, target),
        "uitofp": lambda a: _nearest_float(a & mask, target),
    }
    return [table[mnemonic]]


def _ieee(function: Function, *, odd: bool = False) -> Function:
    """Gives NaN and infinity where Python's `math` raises."""

    def total(x: float, *more: float) -> float:
        try:
            return function(x, *more)
        except OverflowError:
            return math.copysign(math.inf, x) if odd else math.inf
        except ValueError:
            return math.nan

    return total


def _logarithm(function: Function, pole: float = 0) -> Function:
    return _ieee(lambda x: -math.inf if x == pole else function(x))


def _to_whole(function: Function) -> Function:
    return lambda x: math.copysign(function(x), x) if math.isfinite(x) else x


def _divide(a: float, b: float) -> float:
    return a / b if b else a * math.copysign(math.inf, b)


def _power(base: float, exponent: float) -> float:
    try:
        return math.pow(base, exponent)
    except (OverflowError, ValueError):
        if base < 0 and exponent % 1:
            return math.nan
        return math.copysign(math.inf, base) if exponent % 2 == 1 else math.inf


def _whole_power(base: float, exponent: int) -> float:
    """As a float, a huge exponent would be even."""
    return math.copysign(_power(abs(base), exponent), base if exponent % 2 else 1)


def _extreme(pick: Function, *, keeps_nan: bool) -> Function:
    def choose(a: float, b: float) -> float:
        if a != a or b != b:
            return a if (a != a) == keeps_nan else b
        return pick(a, b, key=lambda x: (x, math.copysign(1, x)))

    return choose


def _fused_multiply_add(a: float, b: float, c: float) -> float:
    if not all(map(math.isfinite, (a, b, c))):
        return c if math.isfinite(a) and math.isfinite(b) else a * b + c
    (an, ad), (bn, bd), (cn, cd) = (x.as_integer_ratio() for x in (a, b, c))
    numerator = an * bn * cd + cn * ad * bd
    try:
        return numerator / (ad * bd * cd) if numerator else a * b + c
    except OverflowError:
        return math.inf if numerator > 0 else -math.inf


def _narrow_multiply_add(a: float, b: float, c: float) -> float:
    """The product is exact in f64, and the sum rounds to odd so that rounding twice is harmless."""
    total = a * b + c
    lost = math.fsum((a * b, c, -total)) if math.isfinite(total) else 0
    is_even = to_bits(total, "f64") % 2 == 0
    return math.nextafter(total, lost * math.inf) if lost and is_even else total


def _float_comparison(predicate: str) -> Function:
    if predicate in ("true", "false"):
        return lambda a, b: predicate == "true"
    unordered = predicate[0] == "u"
    holds = _ORDER.get(predicate[1:], lambda a, b: predicate == "ord")
    return lambda a, b: unordered if a != a or b != b else holds(a, b)


_MAXIMUM, _MINIMUM = _extreme(max, keeps_nan=True), _extreme(min, keeps_nan=True)
SMALLEST_NORMAL = {"f16": 2.0**-14, "bf16": 2.0**-126, "f32": 2.0**-126, "f64": 2.0**-1022}
_AS_IN_PYTHON = "acos acosh asin asinh atan atan2 cbrt copysign cos cosh erf erfc exp exp2 expm1"
_FLOAT: dict[str, Function] = {
    **{name: _ieee(getattr(math, name)) for name in f"{_AS_IN_PYTHON} sin sqrt tan tanh".split()},
    **{name: _logarithm(getattr(math, name)) for name in ("log", "log2", "log10")},
    **{name: _to_whole(getattr(math, name)) for name in ("ceil", "floor", "trunc")},
    **{name: getattr(math, name) for name in ("isnan", "isinf", "isfinite")},
    "addf": operator.add,
    "subf": operator.sub,
    "mulf": operator.mul,
    "divf": _divide,
    "remf": _ieee(math.fmod),
    "negf": operator.neg,
    "absf": abs,
    "maximumf": _MAXIMUM,
    "minimumf": _MINIMUM,
    "maxnumf": _extreme(max, keeps_nan=False),
    "minnumf": _extreme(min, keeps_nan=False),
    "clampf": lambda x, low, high: _MAXIMUM(_MINIMUM(x, high), low),
    "fma": _fused_multiply_add,
    "powf": _power,
    "fpowi": _whole_power,
    "rsqrt": _ieee(lambda x: _divide(1.0, math.sqrt(x))),
    "log1p": _logarithm(math.log1p, pole=-1),
    "sinh": _ieee(math.sinh, odd=True),
    "atanh": _ieee(lambda x: x * math.inf if abs(x) == 1 else math.atanh(x)),
    "round": _to_whole(lambda x: math.floor(abs(x)) + (abs(x) % 1 >= 0.5)),
    "roundeven": _to_whole(round),
    "extf": float,
    "truncf": float,
    # Out of range is poison, so any value will do.
    "fptosi": lambda x: int(x) if math.isfinite(x) else 0,
    "fptoui": lambda x: int(x) if math.isfinite(x) else 0,
}


def _float_function(op: Arithmetic, mnemonic: str, type: str) -> Function:
    if mnemonic == "cmpf":
        return _float_comparison(op.predicate)
    if mnemonic == "fma" and type != "f64":
        return _narrow_multiply_add
    if mnemonic == "isnormal":
        return lambda x: SMALLEST_NORMAL[type] <= abs(x) < math.inf
    return _FLOAT[mnemonic]
