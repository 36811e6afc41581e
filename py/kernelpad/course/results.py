"""Sets what an answer computed beside what the solution did."""

from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

import numpy as np

from kernelpad.check.compare import Printed
from kernelpad.check.run import Report
from kernelpad.course.cases import Case
from kernelpad.course.goals import Goal
from kernelpad.executable.signature import ArrayParameter
from kernelpad.ir.types import COMPLEX_PARTS, FLOAT_BITS, element_of, name_of
from kernelpad.read.entries import Entry
from kernelpad.runtime.buffers import Array

# An answer may add in another order than the solution does.
_TOLERANCE = {"f16": 1e-2, "bf16": 5e-2, "f32": 1e-4, "f64": 1e-9}
# How much of a large array is shown.
_LONGEST_LIST, _MOST_ROWS, _MOST_COLUMNS = 48, 12, 12


@dataclass(frozen=True)
class Value:
    """An argument or a result. A scalar is an array of rank 0."""

    name: str
    element: str
    given: Array | None  # None for a result, and for an array that starts as zeros.
    expected: Array
    actual: Array | None  # None if the answer did not run to its end.
    cancelled: float = 0  # The size of the inputs that may have cancelled in a sum.

    @property
    def wrong(self) -> Array:
        if self.actual is None or self.actual.shape != self.expected.shape:
            return np.zeros(self.expected.shape, bool)
        if (real := COMPLEX_PARTS.get(self.element, self.element)) not in FLOAT_BITS:
            return np.asarray(self.expected != self.actual)
        sizes = np.abs(self.expected[np.isfinite(self.expected)]).astype(np.float64)
        typical = max(float(np.median(sizes)) if sizes.size else 0, self.cancelled)
        tolerance = _TOLERANCE[real]
        agree = np.isclose(self.actual, self.expected, tolerance, tolerance * typical, True)
        return np.asarray(~agree)

    @property
    def is_input(self) -> bool:
        return self.given is not None and np.array_equal(self.given, self.expected)


def pair_up(entry: Entry, case: Case, got: Report) -> list[Value]:
    """`entry` is the exercise's own."""
    arguments, wanted = case.arguments, case.wanted

    def final(run: Report, key: str) -> Array | None:
        return run.arrays[key].expected if run.ok and key in run.arrays else None

    cancelled = -min((float(np.min(np.real(given), initial=0)) for given in arguments), default=0)
    values = []
    for position, (parameter, given) in enumerate(zip(entry.parameters, arguments, strict=True)):
        name, key = f"%{parameter.name}", f"arg{position}"
        if not isinstance(parameter, ArrayParameter):
            values.append(Value(name, parameter.type, np.array(given), np.array(given), None))
        elif (expected := final(wanted, key)) is not None:
            before = None if position in case.zeroed else given
            actual = final(got, key)
            values.append(Value(name, parameter.stated, before, expected, actual, cancelled))
    for number, type in enumerate(entry.function.function_type.outputs):
        if wanted.values[number] is not None:
            name, expected = f"result{number}", np.asarray(wanted.values[number])
            actual = np.asarray(got.values[number]) if got.ok else None
            values.append(Value(name, name_of(element_of(type)), None, expected, actual, cancelled))
    return values


def judge_results(values: list[Value], wanted_output: str, output: str) -> Goal:
    for value in sorted(values, key=lambda value: value.is_input):
        if advice := _difference(value):
            return Goal("The results differ", False, advice)
    lines = zip_longest(wanted_output.splitlines(), output.splitlines(), fillvalue="")
    for number, (wanted, got) in enumerate(lines, 1):
        if not _say_the_same(Printed(wanted), Printed(got)):
            advice = f"Line {number} of the output should be “{wanted[:200]}”, not “{got[:200]}”."
            return Goal("The output differs", False, advice)
    return Goal("The results are right", True)


def _say_the_same(wanted: Printed, got: Printed) -> bool:
    """Whole numbers must be equal, and others close."""
    if wanted.words != got.words:
        return False
    pairs = zip(wanted.tokens, got.tokens, strict=True)
    tolerances = [_TOLERANCE["f32"] * ("." in ours + theirs) for ours, theirs in pairs]
    return bool(np.allclose(got.numbers, wanted.numbers, np.array(tolerances), 0, True))


def _difference(value: Value) -> str | None:
    if value.actual is None:
        return None
    if value.actual.shape != value.expected.shape:
        shapes = f"{list(value.expected.shape)}, not {list(value.actual.shape)}"
        return f"{value.name} should have the shape {shapes}."
    if not (wrong := value.wrong).any():
        return None
    at = _first(wrong)
    place = f"{value.name}{list(at) if at else ''}"
    sentence = (
        f"{place} should be {_text(value.expected[at], 7)}, not {_text(value.actual[at], 7)}."
    )
    if value.is_input:
        return f"{sentence} {value.name} is an input: leave it as it is."
    if wrong.size == 1:
        return sentence
    count = int(wrong.sum())
    tally = f"{count} of {wrong.size} elements {'differs' if count == 1 else 'differ'}"
    before = 0 if value.given is None else value.given
    if value.name.startswith("%") and (value.actual == before)[wrong].all():
        sentence += " It has not changed. Does a thread write there?"
    return f"{tally}: {sentence}"


def describe(value: Value) -> dict[str, Any]:
    """For the page: a window on the last two axes, around the first difference."""
    shape, wrong = value.expected.shape, value.wrong
    focus = _first(wrong) if wrong.any() else (0,) * len(shape)
    room = [_LONGEST_LIST] if len(shape) == 1 else [1] * len(shape) + [_MOST_ROWS, _MOST_COLUMNS]
    room = room[len(room) - len(shape) :]
    start = [
        max(0, min(at - n // 2, size - n)) for at, n, size in zip(focus, room, shape, strict=True)
    ]
    window = tuple(slice(first, first + n) for first, n in zip(start, room, strict=True))

    def rows(array: Array | None, show: Any = _text) -> list[list[Any]] | None:
        if array is None or array.shape != shape:
            return None
        part = np.atleast_1d(array[window])
        table = part.reshape(-1, part.shape[-1]) if part.size else []
        return [[show(item) for item in row] for row in table]

    is_output = not value.is_input or bool(wrong.any())
    return {
        "name": value.name,
        "shape": shape,
        "start": start,
        "given": rows(value.given),
        "expected": rows(value.expected) if is_output else None,
        "actual": rows(value.actual) if is_output else None,
        "wrong": rows(wrong, bool),
    }


def _first(mask: Array) -> tuple[int, ...]:
    return tuple(map(int, np.unravel_index(int(mask.argmax()), mask.shape)))


def _text(number: Any, digits: int = 5) -> str:
    if isinstance(number, np.complexfloating):
        return f"{complex(number):.{digits}g}"
    if isinstance(number, np.floating):
        return f"{float(number) + 0.0:.{digits}g}"
    return str(int(number))
