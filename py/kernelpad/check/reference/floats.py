"""Float ops on NumPy arrays. f16 and bf16 are held as the float32 of the same value."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from kernelpad.ir.scalars import Function

SMALLEST_NORMAL = {"f16": 2.0**-14, "bf16": 2.0**-126, "f32": 2.0**-126, "f64": 2.0**-1022}
EPSILON = {"f16": 2.0**-10, "bf16": 2.0**-7, "f32": 2.0**-23, "f64": 2.0**-52}


def to_odd(nearest: Any, lost: Any) -> Any:
    """Rounds `nearest + lost` to the neighbour whose last bit is set, if it is not exact.

    Rounding that again to a narrower type gives what one rounding would have.
    """
    is_even = nearest.view(f"i{nearest.itemsize}") & 1 == 0
    towards = np.copysign(np.inf, lost).astype(nearest.dtype)
    is_inexact = np.isfinite(nearest) & (np.abs(lost) > 0)
    return np.where(is_inexact & is_even, np.nextafter(nearest, towards), nearest)


def _to_bf16(x: Any) -> Any:
    single = x.astype(np.float32)
    if x.dtype != np.float32:
        single = to_odd(single, x - single)
    bits = single.view(np.uint32)
    rounded = (bits + np.uint32(0x7FFF) + (bits >> 16 & 1)) >> 16 << 16
    return np.where(np.isnan(single), single, rounded.view(np.float32))


ROUND: dict[str, Function] = {
    "f16": lambda x: x.astype(np.float16).astype(np.float32),
    "bf16": _to_bf16,
    "f32": lambda x: x.astype(np.float32, copy=False),
    "f64": lambda x: x.astype(np.float64, copy=False),
}


def _exact_sum(a: Any, b: Any) -> tuple[Any, Any]:
    total = a + b
    part = total - a
    return total, (a - (total - part)) + (b - part)


def _halves(a: Any) -> tuple[Any, Any]:
    scaled = a * (2.0**27 + 1)
    high = scaled - (scaled - a)
    return high, a - high


def narrow_fma(a: Any, b: Any, c: Any) -> Any:
    """The product of two f32 is exact in f64."""
    return to_odd(*_exact_sum(a.astype(np.float64) * b, c.astype(np.float64)))


def wide_fma(slowly: Function) -> Function:
    """Sums the exact parts of the product. Lanes where those could leave f64 go slowly."""

    def fma(*operands: Any) -> Any:
        a, b, c = (np.atleast_1d(x) for x in np.broadcast_arrays(*operands))
        product, (a1, a0), (b1, b0) = a * b, _halves(a), _halves(b)
        lost = ((a1 * b1 - product) + a1 * b0 + a0 * b1) + a0 * b0
        high, low = _exact_sum(c, product)
        result = np.where(lost == 0, high, high + to_odd(*_exact_sum(low, lost)))
        is_usual = [(x == 0) | ((abs(x) > 1e-120) & (abs(x) < 1e120)) for x in (a, b, c)]
        rare = ~(is_usual[0] & is_usual[1] & is_usual[2])
        result[rare] = slowly(a[rare], b[rare], c[rare])
        return result.reshape(np.broadcast(*operands).shape)

    return fma


def _extreme(pick: Function, *, likes_minus: bool) -> Function:
    """NumPy does not order the two zeros."""
    return lambda a, b: np.where(a == b, np.where(np.signbit(a) == likes_minus, a, b), pick(a, b))


def _number(pick: Function) -> Function:
    return lambda a, b: np.where(a != a, b, np.where(b != b, a, pick(a, b)))


def _round_away(x: Any) -> Any:
    whole = np.trunc(x)
    return np.where(np.abs(x - whole) >= 0.5, whole + np.sign(x), whole)


def _each(function: Callable[[float], float]) -> Function:
    return np.vectorize(function, otypes=[np.float64])


_MAXIMUM, _MINIMUM = _extreme(np.maximum, likes_minus=False), _extreme(np.minimum, likes_minus=True)

# Their results need no rounding.
EXACT: dict[str, Function] = {
    **{name: getattr(np, name) for name in ("ceil", "floor", "trunc", "copysign")},
    **{name: getattr(np, name) for name in ("isnan", "isinf", "isfinite")},
    "negf": np.negative,
    "absf": np.abs,
    "remf": np.fmod,
    "round": _round_away,
    "roundeven": np.rint,
    "maximumf": _MAXIMUM,
    "minimumf": _MINIMUM,
    "maxnumf": _number(_MAXIMUM),
    "minnumf": _number(_MINIMUM),
    "clampf": lambda x, low, high: _MAXIMUM(_MINIMUM(x, high), low),
}

# Computed in f32 and rounded again, these are still right for f16 and bf16.
BASIC: dict[str, Function] = {
    "addf": np.add,
    "subf": np.subtract,
    "mulf": np.multiply,
    "divf": np.divide,
    "sqrt": np.sqrt,
}

_SAME_NAME = "cbrt cos cosh exp exp2 expm1 log log10 log1p log2 sin sinh tan tanh"
_INVERSES = "cos cosh sin sinh tan tan2 tanh"

# Computed in f64, then rounded.
FUNCTIONS: dict[str, Function] = {
    **{name: getattr(np, name) for name in _SAME_NAME.split()},
    **{f"a{name}": getattr(np, f"arc{name}") for name in _INVERSES.split()},
    "erf": _each(math.erf),
    "erfc": _each(math.erfc),
    "rsqrt": lambda x: 1 / np.sqrt(x),
    # With one exponent for all lanes, NumPy would take 0.5 for a root, which differs at -inf.
    "powf": np.float_power,
    "fpowi": lambda x, n: np.copysign(np.float_power(abs(x), n), np.where(n & 1, x, 1)),
}

ORDER: dict[str, Function] = {
    "eq": np.equal,
    "ne": np.not_equal,
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
}


def comparison(predicate: str) -> Function:
    if predicate in ("true", "false"):
        return lambda a, b: np.bool_(predicate == "true")
    if predicate == "ord":
        return lambda a, b: (a == a) & (b == b)
    if predicate == "one":
        return lambda a, b: (a < b) | (a > b)
    if predicate[0] == "o":
        return ORDER[predicate[1:]]
    opposites = {"uno": "ord", "ueq": "one", "une": "oeq"}
    opposites |= {"ult": "oge", "ule": "ogt", "ugt": "ole", "uge": "olt"}
    opposite = comparison(opposites[predicate])
    return lambda a, b: ~opposite(a, b)
