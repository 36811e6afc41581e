"""Runs a program on the reference, looking for faults; then on the GPU, looking for differences."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from typing import Any, Literal

import numpy as np
from xdsl.ir import Operation

from kernelpad.compiler import Lowered
from kernelpad.core.diagnostics import Diagnostic, KernelpadError, diagnose, line_of
from kernelpad.core.types import element_of, name_of
from kernelpad.frontend.entries import Entry
from kernelpad.reference.checker import Checker
from kernelpad.reference.shake import Shake
from kernelpad.reference.values import describe_element
from kernelpad.runtime.buffers import Array, View
from kernelpad.runtime.checked import CheckedMachine
from kernelpad.runtime.compare import Difference, Printed, close, is_beyond_f32
from kernelpad.runtime.cpu import Cpu
from kernelpad.runtime.cpu_machine import CpuMachine
from kernelpad.runtime.device import Device
from kernelpad.runtime.formatting import exactly
from kernelpad.runtime.machine import Machine
from kernelpad.runtime.session import Output, Session

Json = dict[str, Any]

_BIASES = (1, 0, -1, 0)  # For each shaken rerun, the way that its rounding leans.
_OUTPUT = "the output"


@dataclass
class Compared:
    """One array as the reference left it, and as the GPU did."""

    name: str
    element: str
    expected: Array
    actual: Array | None = None
    wrong: Array | None = None

    @property
    def final(self) -> Array:
        return self.expected if self.actual is None else self.actual


@dataclass
class Report:
    diagnostics: list[Diagnostic] = field(default_factory=list)
    stdout: str = ""
    expected_stdout: str = ""
    results: list[dict[str, str]] = field(default_factory=list)
    values: tuple[Any, ...] = ()
    arrays: dict[str, Compared] = field(default_factory=dict)
    finals: dict[str, Array] = field(default_factory=dict)  # As `Session.everything` gives them.
    compared: bool = False
    machine: Machine | None = None  # The last to run the program as it is.
    faults: list[Json] = field(default_factory=list)
    counts: dict[str, int] = field(default_factory=dict)
    launches: list[Json] = field(default_factory=list)
    trace: Json | None = None

    @property
    def ok(self) -> bool:
        return all(diagnostic.severity != "error" for diagnostic in self.diagnostics)

    @property
    def dispatches(self) -> int:
        return self.machine.queue.dispatches if self.machine else 0


@dataclass
class _Outcome:
    session: Session
    failure: Diagnostic | None = None
    stdout: str = ""
    printers: list[tuple[int, Operation]] = field(default_factory=list)  # After their places.
    values: dict[str, Array] = field(default_factory=dict)  # Arrays, and returned numbers.


async def check(
    program: Lowered,
    entry: Entry,
    given: Sequence[Any],
    device: Device,
    grid: Sequence[int] | None = None,
    block: Sequence[int] | None = None,
    trace: int | Literal["auto"] | None = None,
    memory: int | None = None,
) -> Report:
    """With a `Cpu` for the device it only looks for faults. `given` is left as it is."""
    report, cpu = Report(), device if isinstance(device, Cpu) else Cpu(device.pause)
    run = partial(_run, program, entry, given, grid, block, memory)
    try:
        checker = Checker(trace)
        expected = await run(cpu, partial(CheckedMachine, checker=checker))
        _describe(report, expected, checker)
        if trace == "auto" and (faulty := _faulty_launch(checker)) is not None:
            await run(cpu, partial(CheckedMachine, checker=(checker := Checker(faulty))))
        report.trace = checker.trace and checker.trace.as_json(checker.findings, exactly)
        if device is not cpu and report.ok:
            actual = await run(device, None)
            _take_results(report, actual)
            if actual.failure:
                report.diagnostics.append(actual.failure)
            else:
                await _Comparison(expected, actual, partial(run, cpu)).add_to(report)
    except KernelpadError as failure:
        report.diagnostics.append(failure.diagnostic)
    return report


async def _run(
    program: Lowered,
    entry: Entry,
    given: Sequence[Any],
    grid: Sequence[int] | None,
    block: Sequence[int] | None,
    memory: int | None,
    device: Device,
    make_machine: Callable[..., Machine] | None,
) -> _Outcome:
    output = Output()

    def write(text: str) -> None:
        last = outcome.printers[-1][1] if outcome.printers else None
        if isinstance(machine, CheckedMachine) and machine.current is not last:
            outcome.printers.append((output.length, machine.current))
        output.write(text)

    session = Session(
        program, entry, given, device, write, grid, block, make_machine, copy=True, memory=memory
    )
    outcome, machine = _Outcome(session), session.machine
    try:
        try:
            await session.call()
            await session.finish()
            if isinstance(machine, CheckedMachine):
                for name, view in session.arrays.items():
                    if name.startswith("arg"):
                        machine.check_left_behind(view)
        except KernelpadError as failure:
            outcome.failure = failure.diagnostic
        if outcome.failure is None or isinstance(machine, CheckedMachine):
            outcome.values = await session.everything()
    finally:
        with suppress(KernelpadError):
            await session.close()
    outcome.stdout = output.take()
    return outcome


def _describe(report: Report, outcome: _Outcome, checker: Checker) -> None:
    session, found = outcome.session, [finding.diagnostic for finding in checker.findings]
    if outcome.failure and outcome.failure not in found:
        found.append(outcome.failure)
    report.diagnostics += [*session.take_notes(), *found]
    report.faults = [finding.as_json() for finding in checker.findings]
    report.counts, report.launches = checker.counts.totals, checker.counts.launches
    report.expected_stdout = outcome.stdout
    names = {f"arg{at}": parameter.name for at, parameter in enumerate(session.entry.parameters)}
    for id, view in session.arrays.items():
        report.arrays[id] = Compared(names.get(id, id), view.buffer.element, outcome.values[id])
    _take_results(report, outcome)


def _take_results(report: Report, outcome: _Outcome) -> None:
    session = outcome.session
    report.stdout, report.machine = outcome.stdout, session.machine
    report.results, report.finals = session.described_results(), outcome.values
    report.values = tuple(
        outcome.values.get(f"result{number}") if isinstance(value, View) else value
        for number, value in enumerate(session.results)
    )


def _faulty_launch(checker: Checker) -> int | None:
    """That of the first error, if it can be traced and was not."""
    index = checker.findings[0].launch if checker.has_failed else None
    if index is None or (checker.trace and checker.trace.index == index):
        return None
    listed = checker.counts.launches
    is_last_small = checker.counts.current["traceable"]
    return index if (listed[index]["traceable"] if index < len(listed) else is_last_small) else None


class _Comparison:
    def __init__(self, expected: _Outcome, actual: _Outcome, rerun: Callable[..., Any]) -> None:
        self._expected, self._actual, self._rerun = expected, actual, rerun
        self._session, machine = expected.session, expected.session.machine
        assert isinstance(machine, CheckedMachine)
        self._machine = machine
        self._differences: dict[str, Difference] = {}
        self._misshapen: set[str] = set()  # Not to be compared number by number.
        for id, values in expected.values.items():
            if values.shape != actual.values[id].shape:
                self._misshapen.add(id)
            elif (suspects := self._suspects(id, values, actual.values[id])).any():
                self._differences[id] = Difference(values, actual.values[id], suspects)
        if expected.stdout != actual.stdout:
            self._ours, self._theirs = Printed(expected.stdout), Printed(actual.stdout)
            self._compare_output(self._ours, self._theirs)

    def _compare_output(self, ours: Printed, theirs: Printed) -> None:
        if ours.words != theirs.words:
            self._misshapen.add(_OUTPUT)
            return
        printers = [self._printer_at(start) for start in ours.starts]
        if (suspects := ours.suspects(theirs, printers)).any():
            lines = np.array([line_of(op) for op in printers])
            self._differences[_OUTPUT] = Difference(ours.numbers, theirs.numbers, suspects, lines)

    async def add_to(self, report: Report) -> None:
        # What a clock moves must be known first, or it would pass for the effect of shaking.
        reruns = [None, *_BIASES] if self._machine.has_read_clock else [*_BIASES, None]
        for seed, bias in enumerate(reruns):
            if self._misshapen or any(each.wrong.any() for each in self._differences.values()):
                await self._weigh(seed, bias)
        report.compared = True
        for id, array in report.arrays.items():
            array.actual = self._actual.values[id]
            if array.actual.shape == array.expected.shape:
                found = self._differences.get(id)
                array.wrong = found.wrong if found else np.zeros(array.actual.shape, np.bool_)
        for id in (_OUTPUT, *self._expected.values):
            name = f"%{report.arrays[id].name}" if id.startswith("arg") else id
            if id in self._misshapen or (
                id in self._differences and self._differences[id].wrong.any()
            ):
                explain = self._explain_output if id == _OUTPUT else self._explain_array
                report.diagnostics.append(explain(id, name))

    async def _weigh(self, seed: int, bias: int | None) -> None:
        """Runs the reference again: shaken, or without a bias only on another clock."""

        def make_machine(program: Lowered, *rest: Any) -> Machine:
            shake = None if bias is None else Shake(seed, bias, program.options.f64 == "f32")
            machine = CpuMachine(program, *rest, shake=shake)
            machine.most_turns = 4 * self._machine.turns + 1000
            if bias is None:
                machine.now = count(0.0, 12345.678).__next__
            return machine

        again: _Outcome = await self._rerun(make_machine)
        if again.failure:
            return
        values = {
            id: v for id, v in again.values.items() if v.shape == self._expected.values[id].shape
        }
        is_in_doubt = _OUTPUT in self._misshapen or _OUTPUT in self._differences
        if is_in_doubt and (printed := Printed(again.stdout)).words == self._ours.words:
            values[_OUTPUT] = printed.numbers
        self._misshapen &= values.keys()
        for id, difference in self._differences.items():
            if id not in values:
                difference.wrong[...] = False
            elif bias is None:
                difference.ignore_changes(values[id])
            else:
                difference.allow_for(values[id])

    @property
    def _advice(self) -> str:
        is_narrowed = self._session.program.options.f64 == "f32"
        return " As f32, sizes outside 1e-38 to 3e38 are lost. Try exact f64." * is_narrowed

    def _element(self, id: str) -> str:
        if view := self._session.arrays.get(id):
            return view.buffer.element
        return name_of(element_of(self._session.result_types[int(id.removeprefix("result"))]))

    def _suspects(self, id: str, expected: Array, actual: Array) -> Array:
        element, view = self._element(id), self._session.arrays.get(id)
        is_narrowed = element == "f64" and self._session.program.options.f64 == "f32"
        suspects = ~close(expected, actual, "f32" if is_narrowed else element)
        if is_narrowed:
            suspects |= is_beyond_f32(expected) & (actual == 0)
        marks = view and self._machine.memory.marks(view)
        return suspects if marks is None else suspects & (marks == 0)

    def _printer_at(self, place: int) -> Operation:
        printers = self._expected.printers or [(0, self._session.entry.function)]
        return printers[bisect_right(printers, place, key=lambda each: each[0]) - 1][1]

    def _explain_output(self, id: str, name: str) -> Diagnostic:
        ours, theirs = self._ours, self._theirs
        if id in self._misshapen:
            place, other = ours.parting(theirs)
            expected, actual = ours.line_at(place)[1], theirs.line_at(other)[1]
            how = f"the GPU prints {actual!r} and the reference {expected!r}"
        else:
            wrong = self._differences[id].wrong
            place = ours.starts[first := int(wrong.argmax())]
            how = f"the GPU prints {theirs.tokens[first]} and the reference {ours.tokens[first]}"
            how += f"; {wrong.sum()} of {wrong.size} numbers differ" * bool(wrong.sum() > 1)
        line = ours.line_at(place)[0]
        message = f"the GPU's output differs from the reference's: on its line {line}, {how}."
        message += self._advice
        return diagnose("error", self._printer_at(place), message)

    def _explain_array(self, id: str, name: str) -> Diagnostic:
        expected, actual = self._expected.values[id], self._actual.values[id]
        view, element = self._session.arrays.get(id), self._element(id)
        writer = view and self._machine.memory.storages[view.buffer].last_writer
        if id in self._misshapen:
            how = f": its shape is {list(actual.shape)}, not {list(expected.shape)}"
        else:
            wrong = self._differences[id].wrong
            first = np.unravel_index(wrong.argmax(), wrong.shape)
            got, wanted = (exactly(each[first].item(), element) for each in (actual, expected))
            how = f": the GPU gives {got} and the reference {wanted}"
            if wrong.ndim:
                where = describe_element(name, first)
                how = f" in {wrong.sum()} of its {wrong.size} elements. The first is {where}{how}"
        message = f"{name} differs from the reference{how}."
        message += self._advice
        return diagnose("error", writer or self._session.entry.function, message)
