"""Disturbs a run as much as a GPU may, to learn which of its results depend on such things.

A GPU may round a sum in another order, fuse a product into it, flush subnormals, miss a math
function by a few bits, and take atomic updates in any order.
"""

from typing import Any

import numpy as np
from xdsl.ir import Operation

from kernelpad.core.scalars import Function
from kernelpad.core.types import FLOAT_BITS, scalar_of
from kernelpad.reference.floats import BASIC, EPSILON, FUNCTIONS, ROUND, SMALLEST_NORMAL
from kernelpad.reference.values import Array

_NOISE = 1 << 17
# In units of the last place. Ops that are not here are exact, or round as addition does.
_ULPS = {
    **dict.fromkeys(FUNCTIONS, 16),
    **dict.fromkeys(("exp", "exp2", "powf", "fpowi"), 32),
    **{"divf": 3, "sqrt": 3, "remf": 3},
}
# WGSL bounds the absolute error of these, whatever the result's size.
_ABSOLUTE = {
    **dict.fromkeys(("sin", "cos", "tan", "asin", "acos", "atan", "atan2"), 2.0**-14),
    **dict.fromkeys(("log", "log2", "log10", "log1p", "expm1", "erf", "erfc"), 2.0**-22),
    **dict.fromkeys(("sinh", "tanh", "asinh", "acosh", "atanh"), 2.0**-22),
}
_F64_FUNCTION_ERROR = 2.0**-44


class Shake:
    def __init__(self, seed: int, bias: float, narrow_f64: bool) -> None:
        """With a `bias` of 1 or -1 errors all lean one way.

        With 0 they are random, and subnormals are flushed too, which takes longer.
        """
        self._random = np.random.default_rng(seed)
        noise = self._random.uniform(-1, 1, _NOISE) * (1 - abs(bias) / 2) + bias
        self._noise = noise.astype(np.float32)
        self._flushes = not bias
        self._narrow_f64 = narrow_f64

    def order(self, count: int) -> Array:
        return self._random.permutation(count)

    def disturb(self, op: Operation, function: Function) -> Function:
        sources = [self._narrowed(scalar_of(operand)) for operand in op.operands]
        type, mnemonic = scalar_of(op.results[0]), op.name.partition(".")[2]
        if mnemonic == "bitcast" or not FLOAT_BITS.keys() & {*sources, type}:
            return function
        narrowed, ulps = self._narrowed(type), _ULPS.get(mnemonic)
        if type == "f32" and mnemonic in ("addf", "subf", "mulf") and not self._flushes:
            return self._disturb_quickly(BASIC[mnemonic])
        exactly = {**BASIC, "fma": lambda a, b, c: a * b + c}.get(mnemonic)

        def disturbed(*given: Any) -> Any:
            operands = [*map(_as_on_device, given, sources)]
            result = _as_on_device(function(*operands), narrowed)
            if ulps is None and exactly is None:
                return result
            wide = result.astype(np.float64)
            error = wide * self._relative_error(narrowed, ulps)
            if narrowed != "f64":
                error = error + np.copysign(_ABSOLUTE.get(mnemonic, 0), wide)
            if ulps is None and exactly is not None:  # What is exact here is exact anywhere.
                is_exact = exactly(*map(ROUND["f64"], operands)) == wide
                if narrowed == "f64":
                    is_exact = wide.view(np.int64) & 0xFF == 0
                error = np.where(is_exact, 0, error)
            moved = np.where(
                np.isfinite(wide) & (error != 0), wide + error * self._draw(wide), wide
            )
            if result.dtype == np.float64:
                return _as_on_device(moved, narrowed)
            return ROUND[narrowed](moved)

        return disturbed

    def _disturb_quickly(self, function: Function) -> Function:
        """The same, in fewer passes, for the ops that most of a simulation consists of."""
        error = np.float32(self._relative_error("f32", None))

        def disturbed(a: Any, b: Any) -> Any:
            exact = function(a, b, dtype=np.float64)
            result = exact.astype(np.float32)
            return result * (1 + self._draw(result) * error * (result != exact))

        return disturbed

    def _narrowed(self, type: str) -> str:
        return "f32" if type == "f64" and self._narrow_f64 else type

    def _relative_error(self, type: str, ulps: int | None) -> float:
        if type == "f64" and ulps:
            return _F64_FUNCTION_ERROR
        return EPSILON[type] * (1 if FLOAT_BITS[type] == 16 else ulps or 1.5)

    def _draw(self, like: Any) -> Any:
        first = int(self._random.integers(_NOISE // 2))
        if not like.ndim:
            return self._noise[first]
        noise = self._noise[first : first + len(like)]
        return noise if len(noise) == len(like) else np.resize(noise, len(like))


def _as_on_device(value: Any, type: str) -> Any:
    if type not in ("f32", "bf16"):
        return value
    if value.dtype == np.float64:  # It loses f32's digits, but overflow is never to be excused.
        fraction, exponent = np.frexp(value)
        return np.ldexp(ROUND["f64"](ROUND["f32"](fraction)), exponent)
    single = ROUND["f32"](value)
    return (single * ~(np.abs(single) < SMALLEST_NORMAL[type])).astype(value.dtype, copy=False)
