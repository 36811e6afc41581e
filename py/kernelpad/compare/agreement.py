"""Whether one run gave the answer of another, by the rules of `--check`."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from kernelpad.check.checked import CheckedMachine
from kernelpad.check.compare import Printed, distance
from kernelpad.check.outcome import Call, Outcome
from kernelpad.check.reference.checker import Checker
from kernelpad.check.reference.latitude import Latitude
from kernelpad.check.run import Report, weigh
from kernelpad.check.verdict import Sides, Verdict
from kernelpad.executable.signature import ArrayParameter
from kernelpad.runtime.binding import is_by_reference
from kernelpad.runtime.buffers import Array
from kernelpad.runtime.cpu import Cpu
from kernelpad.runtime.device import Device
from kernelpad.runtime.stated import any_part, as_stated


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
        self._name, self._call, self._outcome = name, call, outcome
        self._cpu = device if isinstance(device, Cpu) else Cpu(device.pause)
        self._reference: Outcome | None = None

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
        is_weighed = False
        if (verdict.is_in_doubt or not prints_alike) and not (await self._referred()).failure:
            verdict = await weigh(Report(), call, await self._referred(), other, self._cpu, sides)
            verdict.insist_on_range()
            is_weighed = True
        differences = [f"{message}." for _, message in verdict.standing()]
        if not (differences or prints_alike or is_weighed):  # Only the reference knows its floats.
            differences.append(f"{name}'s output differs from {self._name}'s.")
        if differences:
            return Agreement(differences, _differing(verdict, own, other))
        gaps = (distance(a, b) for a, b in pairs if a.shape == b.shape)
        return Agreement(largest=max((float(gap.max(initial=0)) for gap in gaps), default=0))

    async def _referred(self) -> Outcome:
        """The CPU reference is slow, so it runs only once there is a difference to explain."""
        if self._reference is None:
            machine = partial(CheckedMachine, checker=Checker(None))
            self._reference = await self._call.run(self._cpu, machine)
        return self._reference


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
