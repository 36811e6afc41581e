"""Disturbs a run as a GPU may, to learn which of its results depend on such things."""

from typing import Any

import numpy as np
from xdsl.ir import Operation

from kernelpad.check.reference.floats import BASIC, EPSILON, FUNCTIONS, ROUND, SMALLEST_NORMAL
from kernelpad.check.reference.latitude import SUMS, Latitude, combines, is_loose
from kernelpad.check.reference.values import Array
from kernelpad.ir.scalars import Function
from kernelpad.ir.traits import allows
from kernelpad.ir.types import FLOAT_BITS, scalar_of
from kernelpad.ir.unit import Options

_NOISE = 1 << 17
# Errors, in units of the last place.
_ROUNDING, _DIVISION = 1.5, 3
_FUNCTION_ULPS = {**dict.fromkeys(FUNCTIONS, 8), "fpowi": 32}
_EXACTLY = {**BASIC, "fma": lambda a, b, c: a * b + c}
_HARDWARE = ("addf", "subf", "mulf", "divf", "fma")  # Every other op keeps subnormals.


class Disturbance:
    """Changes nothing."""

    reorders = False

    def order(self, count: int) -> Array:
        """In which lanes update one element."""
        return np.arange(count)

    def disturb(self, op: Operation, function: Function) -> Function:
        return function


class Flush(Disturbance):
    """Takes subnormal f32 operands and results for zero, as many GPUs' own arithmetic does."""

    def __init__(self) -> None:
        self.changed: dict[Operation, float] = {}  # With the first number that each op lost.

    def disturb(self, op: Operation, function: Function) -> Function:
        mnemonic = op.name.partition(".")[2]
        if scalar_of(op.operands[0]) not in ("f32", "bf16") or mnemonic not in _HARDWARE:
            return function

        def flushing(*given: Any) -> Any:
            kept = function(*given)
            if not (tiny := [each for each in (*given, kept) if _is_subnormal(each).any()]):
                return kept
            result = _flushed(function(*map(_flushed, given)))
            if op not in self.changed and ((result != kept) & (kept == kept)).any():
                self.changed[op] = np.extract(_is_subnormal(tiny[0]), tiny[0])[0].item()
            return result

        return flushing


def _is_subnormal(value: Any) -> Any:
    return (np.abs(value) < SMALLEST_NORMAL["f32"]) & (value != 0)


def _flushed(value: Any) -> Any:
    return value * ~_is_subnormal(value)


class Shake(Disturbance):
    """Moves each result that has some latitude by that much, and shuffles atomic updates."""

    reorders = True

    def __init__(self, seed: int, bias: float, options: Options, latitude: Latitude) -> None:
        """With a `bias` of 1 or -1 errors all lean one way. With 0 they are random."""
        self._random = np.random.default_rng(seed)
        noise = self._random.uniform(-1, 1, _NOISE) * (1 - abs(bias) / 2) + bias
        self._noise = noise.astype(np.float32)
        self._options, self._latitude = options, latitude

    def order(self, count: int) -> Array:
        return self._random.permutation(count)

    def disturb(self, op: Operation, function: Function) -> Function:
        type, mnemonic = scalar_of(op.results[0]), op.name.partition(".")[2]
        if self._options.f64 == "f32" and mnemonic != "bitcast":
            function, type = _narrowing(op, function), "f32" if type == "f64" else type
        if type not in FLOAT_BITS or not (ulps := self._ulps(op, mnemonic, type)):
            return function
        size = EPSILON[type] * (1 if FLOAT_BITS[type] == 16 else ulps)
        is_loose_sum = op.name in SUMS and is_loose(op)
        only_rounds = ulps == _ROUNDING and not is_loose_sum
        if only_rounds and scalar_of(op.results[0]) == "f32" and mnemonic in BASIC:
            return self._round_otherwise(BASIC[mnemonic], np.float32(size))

        def disturbed(*operands: Any) -> Any:
            result = function(*operands)
            wide = result.astype(np.float64)
            error = size * (np.maximum(*map(abs, operands)) if is_loose_sum else wide)
            if only_rounds and type == "f64":  # What is exact here is exact anywhere.
                error = np.where(wide.view(np.int64) & 0xFF == 0, 0, error)
            elif only_rounds:
                error = np.where(_EXACTLY[mnemonic](*map(ROUND["f64"], operands)) == wide, 0, error)
            moved = np.where(
                np.isfinite(wide) & (error != 0), wide + error * self._draw(wide), wide
            )
            return ROUND[scalar_of(op.results[0])](moved)

        return disturbed

    def _ulps(self, op: Operation, mnemonic: str, type: str) -> float:
        """How far it may be off. Only relaxed f32 is left to the hardware and its driver."""
        is_relaxed = type == "f32" and self._options.float == "relaxed"
        match mnemonic:
            case "addf" | "subf":
                may_move = self._latitude.may_regroup(op, in_chains=is_relaxed)
                return _ROUNDING * (may_move or is_loose(op))
            case "mulf":
                may_move = combines(op) or (is_relaxed and self._latitude.may_fuse(op))
                return _ROUNDING * (may_move or is_loose(op) or allows(op, "contract"))
            case "fma":
                return _ROUNDING * (is_relaxed or self._latitude.may_regroup(op, in_chains=False))
            case "divf" | "sqrt":
                return _DIVISION * is_relaxed
        return _FUNCTION_ULPS.get(mnemonic, 0)

    def _round_otherwise(self, function: Function, size: np.float32) -> Function:
        """In few passes, for the f32 ops that most of a simulation consists of."""

        def disturbed(a: Any, b: Any) -> Any:
            exact = function(a, b, dtype=np.float64)
            result = exact.astype(np.float32)
            return result * (1 + self._draw(result) * size * (result != exact))

        return disturbed

    def _draw(self, like: Any) -> Any:
        first = int(self._random.integers(_NOISE // 2))
        if not like.ndim:
            return self._noise[first]
        noise = self._noise[first : first + len(like)]
        return noise if len(noise) == len(like) else np.resize(noise, len(like))


def _narrowing(op: Operation, function: Function) -> Function:
    """Its f64 numbers keep f32's digits. They keep their range: no overflow is to be excused."""

    def narrowed(value: Any) -> Any:
        if value.dtype != np.float64:
            return value
        fraction, exponent = np.frexp(value)
        return np.ldexp(ROUND["f64"](ROUND["f32"](fraction)), exponent)

    if all(scalar_of(value) != "f64" for value in (*op.operands, *op.results)):
        return function
    return lambda *operands: narrowed(function(*map(narrowed, operands)))
