"""Makes the arguments that an answer and the solution both get, at random or as a teacher asks."""

from collections.abc import Iterator, Sequence
from itertools import chain, repeat
from typing import Any, NamedTuple, cast

import numpy as np

from kernelpad.executable.signature import ArrayParameter, Parameter, ScalarParameter
from kernelpad.ir.diagnostics import Fault
from kernelpad.ir.scalars import Scalar
from kernelpad.ir.types import FLOAT_BITS
from kernelpad.read.entries import Entry
from kernelpad.runtime.arguments import check_array, check_scalar, parse_scalar, preset_array

# `Wish` of web/src/course/protocol.ts. What does not suit its argument's kind is passed over.
Wish = dict[str, Any]
Inputs = Sequence[Wish | None]


class Floats(NamedTuple):
    low: float
    high: float
    decimals: int


# The first trial is the one that a student reads, so its sums can be done in the head. The others
# catch what is right only for whole numbers, or only for positive ones.
TRIALS = [Floats(1, 9, 0), Floats(0.01, 0.99, 2), Floats(-9, 9, 1)]


def trial_count(entry: Entry, inputs: Inputs) -> int:
    """Integers that vary get a second round, which ends on the ends of their ranges."""
    varies = any("range" in wish for _, wish in integers_of(entry, inputs).values())
    return len(TRIALS) * (2 if varies else 1)


def make_arguments(entry: Entry, seed: int, trial: int, inputs: Inputs = ()) -> list[Any]:
    random, floats = np.random.default_rng([seed, trial]), TRIALS[trial % len(TRIALS)]
    # These come first, for a shape may name one.
    integers = {
        number.name: _integer(number, wish, trial, np.random.default_rng([seed, trial, position]))
        for position, (number, wish) in integers_of(entry, inputs).items()
    }
    arguments = []
    for parameter, wish in _with_wishes(entry, inputs):
        if (number := _number_of(parameter, wish)) is None:
            parameter = cast(ArrayParameter, parameter)
            arguments.append(_array(parameter, wish, integers, floats, random))
            continue
        is_float = number.type in FLOAT_BITS
        value = _float(number, wish, trial, floats, random) if is_float else integers[number.name]
        arguments.append(value if number is parameter else np.array(value))
    return arguments


def integers_of(entry: Entry, inputs: Inputs) -> dict[int, tuple[ScalarParameter, Wish]]:
    """By position."""
    return {
        position: (number, wish)
        for position, (parameter, wish) in enumerate(_with_wishes(entry, inputs))
        if (number := _number_of(parameter, wish)) and number.type not in FLOAT_BITS
    }


def zeroed(entry: Entry, inputs: Inputs) -> set[int]:
    """The positions of the arrays that start as zeros."""
    return {
        position
        for position, (parameter, wish) in enumerate(_with_wishes(entry, inputs))
        if isinstance(parameter, ArrayParameter)
        and not _number_of(parameter, wish)
        and _preset(parameter, wish) == "zeros"
    }


def _with_wishes(entry: Entry, inputs: Inputs) -> Iterator[tuple[Parameter, Wish]]:
    wishes = chain(inputs, repeat(None))
    return ((each, wish or {}) for each, wish in zip(entry.parameters, wishes, strict=False))


def _number_of(parameter: Parameter, wish: Wish) -> ScalarParameter | None:
    """A tensor of no axes is a number where the teacher or the text has given it one."""
    if isinstance(parameter, ScalarParameter):
        return parameter
    is_declared = parameter.number and parameter.number.declared and "preset" not in wish
    return parameter.number if is_declared or "value" in wish or "range" in wish else None


def _preset(parameter: ArrayParameter, wish: Wish) -> str:
    """The playground gives noise to whatever declares nothing, so for %out that is no choice."""
    preset = wish.get("preset") or ("zeros" if parameter.default == "zeros" else "noise")
    is_output = parameter.name == "out" and not parameter.declared
    return "zeros" if is_output and preset == "noise" else preset


def _shape(parameter: ArrayParameter, wish: Wish, integers: dict[str, int]) -> list[int] | None:
    if "shape" not in wish or (parameter.shape is not None and None not in parameter.shape):
        return None
    for size in wish["shape"]:
        if isinstance(size, str) and size not in integers:
            raise Fault(
                f"The shape of %{parameter.name} names %{size}, which is no integer argument."
            )
    return [integers[size] if isinstance(size, str) else size for size in wish["shape"]]


def _array(
    parameter: ArrayParameter,
    wish: Wish,
    integers: dict[str, int],
    floats: Floats,
    random: np.random.Generator,
) -> Any:
    shape = _shape(parameter, wish, integers)
    if (preset := _preset(parameter, wish)) != "noise":
        return preset_array(parameter, preset, 0, shape)
    noise = preset_array(parameter, "noise", int(random.integers(1 << 31)), shape)
    if parameter.stated not in FLOAT_BITS:
        return noise
    spread = floats.low + (floats.high - floats.low) * noise.astype(np.float64)
    return check_array(parameter, np.asarray(spread.round(floats.decimals)))


def _integer(number: ScalarParameter, wish: Wish, trial: int, random: np.random.Generator) -> Any:
    """It is often a size or a count that the arrays must suit, so it varies only on request."""
    if "value" in wish and (trial == 0 or "range" not in wish):
        return parse_scalar(number, wish["value"])
    if "range" not in wish:
        return number.default
    low, high = (cast(int, check_scalar(number, end)) for end in _range(number, wish))
    last = 2 * len(TRIALS) - 1
    fixed = {0: min(max(number.default, low), high), last - 1: low, last: high}
    return fixed.get(trial, int(random.integers(low, high, endpoint=True)))


def _float(
    number: ScalarParameter, wish: Wish, trial: int, floats: Floats, random: np.random.Generator
) -> Any:
    if "value" in wish and trial == 0:
        return parse_scalar(number, wish["value"])
    if "range" in wish or number.declared or number.range != (0, 1):
        low, high = _range(number, wish)
        return float(min(max(float(f"{random.uniform(low, high):.3g}"), low), high))
    # Not 1, which would hide a forgotten factor.
    return round(random.uniform(2 if floats.low == 1 else floats.low, floats.high), floats.decimals)


def _range(number: ScalarParameter, wish: Wish) -> tuple[Scalar, Scalar]:
    low, high = wish.get("range", number.range)
    if low > high:
        raise Fault(f"%{number.name} cannot go from {low} to {high}. Give the lower end first.")
    return low, high
