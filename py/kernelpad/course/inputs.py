"""Makes the random arguments that an answer and the solution both get."""

from typing import Any, NamedTuple

import numpy as np

from kernelpad.executable.signature import ArrayParameter, ScalarParameter
from kernelpad.ir.types import FLOAT_BITS
from kernelpad.read.entries import Entry
from kernelpad.runtime.arguments import check_array, preset_array


class Floats(NamedTuple):
    low: float
    high: float
    decimals: int


# The first trial is the one that a student reads, so its sums can be done in the head. The others
# catch what is right only for whole numbers, or only for positive ones.
TRIALS = [Floats(1, 9, 0), Floats(0.01, 0.99, 2), Floats(-9, 9, 1)]


def make_arguments(entry: Entry, seed: int, trial: int) -> list[Any]:
    random = np.random.default_rng([seed, trial])
    return [
        _array(parameter, TRIALS[trial], random)
        if isinstance(parameter, ArrayParameter)
        else _scalar(parameter, TRIALS[trial], random)
        for parameter in entry.parameters
    ]


def starts_as_zeros(parameter: ArrayParameter) -> bool:
    return parameter.default == "zeros" or (parameter.name == "out" and not parameter.declared)


def _array(parameter: ArrayParameter, floats: Floats, random: np.random.Generator) -> Any:
    if starts_as_zeros(parameter):
        return preset_array(parameter, "zeros", 0)
    noise = preset_array(parameter, "noise", int(random.integers(1 << 31)))
    if parameter.stated not in FLOAT_BITS:
        return noise
    spread = floats.low + (floats.high - floats.low) * noise.astype(np.float64)
    return check_array(parameter, np.asarray(spread.round(floats.decimals)))


def _scalar(parameter: ScalarParameter, floats: Floats, random: np.random.Generator) -> Any:
    """An integer is often a size or a count that the arrays must suit, so it keeps its default."""
    if parameter.type not in FLOAT_BITS:
        return parameter.default
    if parameter.declared or parameter.range != (0, 1):
        return float(f"{random.uniform(*parameter.range):.3g}")
    # Not 1, which would hide a forgotten factor.
    return round(random.uniform(2 if floats.low == 1 else floats.low, floats.high), floats.decimals)
