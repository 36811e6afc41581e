"""Whether one run gave the answer of another, by the rules of `--check`."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from time import monotonic
from typing import NamedTuple

import numpy as np

from kernelpad.check.checked import CheckedMachine
from kernelpad.check.compare import Printed, distance
from kernelpad.check.outcome import Call, Outcome
from kernelpad.check.reference.checker import Checker
from kernelpad.check.reference.latitude import Latitude
from kernelpad.check.run import Report, weigh
from kernelpad.check.verdict import Sides, Verdict
from kernelpad.compiler import compile_text
from kernelpad.executable.signature import ArrayParameter
from kernelpad.ir.diagnostics import KernelpadError
from kernelpad.runtime.binding import is_by_reference
from kernelpad.runtime.buffers import Array
from kernelpad.runtime.cpu import Cpu
from kernelpad.runtime.device import Device
from kernelpad.runtime.stated import any_part, as_stated

_REFERENCE_SECONDS = 30  # To weigh a difference.
_UNWEIGHED = (
    "The arrays are too large for the CPU reference to tell whether rounding explains that. "
    "If it may, compare at smaller sizes."
)


class _OutOfTime(BaseException):
    """Like Stop, it is no failure of the program's."""


class DifferingArray(NamedTuple):
    name: str
    actual: Array
    expected: Array
    wrong: Array


@dataclass
class Agreement:
    differences: list[str] = field(default_factory=list)  # A sentence each.
    arrays: list[DifferingArray] = field(default_factory=list)
    is_exact: bool = False
    largest: float = 0  # Of the differences between elements that rounding explains.

    @property
    def holds(self) -> bool:
        return not self.differences


class Baseline:
    """A run that others are held against.

    Only its own rounding excuses a difference: a rewrite that loses digits has changed the answer.
    """

    def __init__(self, name: str, call: Call, outcome: Outcome, device: Device) -> None:
        self._name, self._call, self._outcome, self._device = name, call, outcome, device
        self._cpu = device if isinstance(device, Cpu) else Cpu(self._pause)
        self._reference: Outcome | None = None
        self._strict: Outcome | None = None
        self._patience, self._deadline = _REFERENCE_SECONDS, 0.0

    async def judge(self, name: str, other: Outcome) -> Agreement:
        own, sides = self._outcome, Sides(name, self._name)
        if other.failure:
            place = f" on line {other.failure.line}" * bool(other.failure.line)
            return Agreement([f"{name} fails{place}: {other.failure.message}"])
        if (counts := [len(each.session.results) for each in (other, own)])[0] != counts[1]:
            returned = f"{counts[0]} value{'s' * (counts[0] != 1)}"
            return Agreement([f"{name} returns {returned}, and {self._name} returns {counts[1]}."])

        other = replace(other, values={id: other.values[id] for id in _comparable(own, other)})
        pairs = [(own.values[id], values) for id, values in other.values.items()]
        prints_alike = Printed(own.stdout).text == Printed(other.stdout).text
        if prints_alike and all(np.array_equal(a, b, equal_nan=True) for a, b in pairs):
            return Agreement(is_exact=True)

        call = self._call
        lowered = call.program.again(call.entry, (), for_gpu=False)
        verdict = Verdict(
            own,
            other,
            sides,
            is_narrowed=lowered.options.f64 == "f32",
            is_compensated=Latitude(lowered.module).is_compensated,
        )
        if verdict.is_in_doubt and prints_alike:
            verdict.excuse(verdict.moves(own, await self._strictly()))
            verdict.insist_on_range()
        weighed, remarks = None, list[str]()
        if verdict.is_in_doubt or not prints_alike:
            try:
                verdict = (weighed := await self._weigh(other, sides)) or verdict
            except _OutOfTime:
                remarks.append(_UNWEIGHED)
        differences = [f"{message}." for _, message in verdict.standing()]
        if not (differences or prints_alike or weighed):  # Only the reference knows its floats.
            differences.append(f"{name}'s output differs from {self._name}'s.")
        if differences:
            return Agreement(differences + remarks, _differing(verdict, own, other))
        gaps = (distance(a, b) for a, b in pairs if a.shape == b.shape)
        return Agreement(largest=max((float(gap.max(initial=0)) for gap in gaps), default=0))

    async def _strictly(self) -> Outcome:
        """The device itself shows what regrouping a sum does, and at any size."""
        if self._strict is None:
            self._strict, program = self._outcome, self._call.program
            if program.options.float != "strict" and self._cpu is not self._device:
                with suppress(KernelpadError):
                    strict = compile_text(program.text, replace(program.options, float="strict"))
                    self._strict = await self._call.of(strict).run(self._device)
        return self._strict

    async def _weigh(self, other: Outcome, sides: Sides) -> Verdict | None:
        """By the CPU reference, which is slow. None if that finds a fault in the baseline."""
        self._deadline = monotonic() + self._patience
        if self._reference is None:
            machine = partial(CheckedMachine, checker=Checker(None))
            self._reference = await self._call.run(self._cpu, machine)
        if self._reference.failure:
            return None
        verdict = await weigh(Report(), self._call, self._reference, other, self._cpu, sides)
        verdict.insist_on_range()
        return verdict

    async def _pause(self) -> None:
        await self._device.pause()
        if monotonic() > self._deadline:
            self._patience = 0
            raise _OutOfTime


def _comparable(*outcomes: Outcome) -> list[str]:
    """A tensor argument is a value, whose memory a program may use as it likes."""
    scratch = {
        f"arg{position}"
        for outcome in outcomes
        for position, parameter in enumerate(outcome.session.entry.parameters)
        if isinstance(parameter, ArrayParameter) and not is_by_reference(parameter)
    }
    first, second = outcomes
    return [id for id in first.values if id in second.values and id not in scratch]


def _differing(verdict: Verdict, own: Outcome, other: Outcome) -> list[DifferingArray]:
    session, found = own.session, []
    for id in own.elements:
        if (difference := verdict.differences.get(id)) and difference.wrong.any():
            stated = session.stated(id)
            actual, expected = (as_stated(each.values[id], stated) for each in (other, own))
            name = session.entry.array_names().get(id, id)
            found.append(DifferingArray(name, actual, expected, any_part(difference.wrong, stated)))
    return found
