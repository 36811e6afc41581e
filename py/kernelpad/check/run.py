"""Runs a program on the reference, looking for faults; then on the GPU, looking for differences."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from typing import Any, Literal, cast

import numpy as np

from kernelpad.calls.cpu_machine import CpuMachine
from kernelpad.check.as_written import MOST_WORK, WrittenMachine, is_async, is_same, watched
from kernelpad.check.checked import CheckedMachine
from kernelpad.check.outcome import Call, Outcome
from kernelpad.check.reference.checker import Checker
from kernelpad.check.reference.counts import Counts
from kernelpad.check.reference.findings import Finding
from kernelpad.check.reference.latitude import Latitude
from kernelpad.check.reference.shake import Disturbance, Flush, Shake
from kernelpad.check.verdict import Sides, Verdict
from kernelpad.compiler import Lowered
from kernelpad.ir.diagnostics import Diagnostic, KernelpadError, OwnFault, diagnose, line_of
from kernelpad.ir.unit import Options
from kernelpad.read.entries import Entry
from kernelpad.runtime.buffers import Array, View
from kernelpad.runtime.cpu import Cpu
from kernelpad.runtime.device import Device
from kernelpad.runtime.formatting import exactly
from kernelpad.runtime.machine import Machine
from kernelpad.runtime.stated import any_part

Json = dict[str, Any]

_BIASES = (1, 0, -1, 0)  # For each shaken rerun, the way that its rounding leans.
_TINY = 2.0**-100  # A flush that changes nothing larger, beside larger numbers, is only a note.
_MOST_LINES = 8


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
    views: dict[str, Json] = field(default_factory=dict)  # The entry's.
    finals: dict[str, Array] = field(default_factory=dict)  # As `Session.everything` gives them.
    stored_to: list[str] = field(default_factory=list)
    compared: bool = False
    machine: Machine | None = None  # The last to run the program as it is.
    faults: list[Json] = field(default_factory=list)
    counts: dict[str, int] = field(default_factory=dict)
    launches: list[Json] = field(default_factory=list)
    tallies: Counts = field(default_factory=Counts)  # Those two, and which ops they come of.
    trace: Json | None = None

    @property
    def ok(self) -> bool:
        return all(diagnostic.severity != "error" for diagnostic in self.diagnostics)

    @property
    def dispatches(self) -> int:
        return self.machine.queue.dispatches if self.machine else 0

    def add(self, finding: Finding) -> None:
        self.diagnostics.append(finding.diagnostic)
        self.faults.append(finding.as_json())


async def check(
    program: Lowered,
    entry: Entry,
    given: Sequence[Any],
    device: Device,
    grid: Sequence[int] | None = None,
    block: Sequence[int] | None = None,
    trace: int | Literal["auto"] | None = None,
    memory: int | None = None,
    *,
    as_written: bool = True,
) -> Report:
    """With a `Cpu` for the device it only looks for faults. `given` is left as it is.

    Without `as_written`, or with a `trace`, it takes lowering on trust.
    """
    report, cpu = (
        Report(views=entry.views),
        device if isinstance(device, Cpu) else Cpu(device.pause),
    )
    call = Call(program, entry, given, grid, block, memory)
    try:
        checker = Checker(trace)
        expected = await call.run(cpu, partial(CheckedMachine, checker=checker))
        _describe(report, expected, checker)
        if trace == "auto" and (faulty := _faulty_launch(checker)) is not None:
            await call.run(cpu, partial(CheckedMachine, checker=(checker := Checker(faulty))))
        report.trace = checker.trace and checker.trace.as_json(checker.findings, exactly)
        if as_written and trace is None and report.ok:
            await _compare_as_written(report, call, expected, cpu)
        if device is not cpu and report.ok:
            _take_results(report, actual := await call.run(device))
            if actual.failure:
                report.diagnostics.append(actual.failure)
            else:
                await _compare_gpu(report, call, expected, actual, cpu)
    except KernelpadError as failure:
        report.diagnostics.append(failure.diagnostic)
    return report


def _describe(report: Report, outcome: Outcome, checker: Checker) -> None:
    session, found = outcome.session, [finding.diagnostic for finding in checker.findings]
    if outcome.failure and outcome.failure not in found:
        found.append(outcome.failure)
    report.diagnostics += [*session.take_notes(), *found]
    report.faults = [finding.as_json() for finding in checker.findings]
    report.counts, report.launches = checker.counts.totals, checker.counts.launches
    report.tallies = checker.counts
    report.expected_stdout = outcome.stdout
    names = session.entry.array_names()
    _take_results(report, outcome)
    for id in session.arrays:
        report.arrays[id] = Compared(names.get(id, id), session.stated(id), report.finals[id])


def _take_results(report: Report, outcome: Outcome) -> None:
    session = outcome.session
    report.stdout, report.machine = outcome.stdout, session.machine
    report.finals = session.as_stated(outcome.values)
    report.results = session.described_results(report.finals)
    report.stored_to = outcome.stored_to
    report.values = tuple(
        report.finals.get(f"result{number}") if isinstance(value, View) else session.number(number)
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


async def _compare_as_written(report: Report, call: Call, expected: Outcome, cpu: Cpu) -> None:
    """Judges the loop passes, and finds the faults that lowering hides."""
    lowered = expected.session.program
    if is_same(program := watched(lowered, rewrites_loops=False), lowered):
        return
    written = await (written_call := call.of(program)).run(cpu, WrittenMachine)
    is_too_large = cast(WrittenMachine, written.session.machine).is_too_large
    if is_too_large:
        message = (
            f"this run is too large to repeat as written, at over {MOST_WORK:,} ops, so the "
            "rewriting of its loops and its unused loads went unchecked. Check a smaller one too."
        )
        report.diagnostics.append(diagnose("note", call.entry.function, message))
        if not is_async(program):
            return
        written = await call.of(watched(lowered, rewrites_loops=True)).run(cpu, WrittenMachine)
    if race := cast(WrittenMachine, written.session.machine).races.found:
        report.add(race)
    elif written.failure:
        report.diagnostics.append(written.failure)
    elif not is_too_large:
        verdict = Verdict(expected, written, Sides("the source", "the rewritten program"))
        await _excuse_clock(verdict, call, expected, cpu)
        # The loop passes may regroup a sum, which is all that strict floats leave to shake.
        options = Options(float="strict")
        for seed, bias in enumerate(_BIASES):
            if verdict.is_in_doubt and bias:
                shake = Shake(seed, bias, options, Latitude(program.module, is_as_written=True))
                again = await written_call.run(cpu, partial(WrittenMachine, shake=shake))
                verdict.excuse(verdict.moves(written, again))
            elif verdict.is_in_doubt:
                shake = Shake(seed, bias, options, Latitude(lowered.module))
                verdict.excuse(verdict.moves(expected, await _rerun(call, expected, cpu, shake)))
        for op, cause in verdict.standing():
            report.diagnostics.append(OwnFault(cause, line_of(op) or None).diagnostic)


async def weigh(
    report: Report, call: Call, expected: Outcome, actual: Outcome, cpu: Cpu, sides: Sides
) -> Verdict:
    """Holds a device's outcome against the reference's, less what a GPU's rounding explains."""
    program = expected.session.program
    latitude, is_narrowed = Latitude(program.module), program.options.f64 == "f32"
    verdict = Verdict(
        expected,
        actual,
        sides,
        is_narrowed=is_narrowed,
        is_compensated=latitude.is_compensated,
    )
    await _excuse_clock(verdict, call, expected, cpu)
    has_flushed = any(each.vanished.any() for each in verdict.differences.values())
    if has_flushed:
        await _excuse_flushing(report, verdict, call, expected, cpu)
    for seed, bias in enumerate(_BIASES):
        if verdict.is_in_doubt:
            shake = Shake(seed, bias, program.options, latitude)
            verdict.excuse(verdict.moves(expected, await _rerun(call, expected, cpu, shake)))
    if verdict.is_in_doubt and not has_flushed:
        await _excuse_flushing(report, verdict, call, expected, cpu)
    if is_narrowed:
        verdict.insist_on_range()
    return verdict


async def _compare_gpu(
    report: Report, call: Call, expected: Outcome, actual: Outcome, cpu: Cpu
) -> None:
    verdict = await weigh(report, call, expected, actual, cpu, Sides("the GPU", "the reference"))
    is_narrowed = expected.session.program.options.f64 == "f32"
    advice = " As f32, sizes outside 1e-38 to 3e38 are lost. Try exact f64." * is_narrowed
    for op, message in verdict.standing():
        report.diagnostics.append(diagnose("error", op, f"{message}.{advice}"))
    for id, each in verdict.differences.items() if is_narrowed and report.ok else ():
        if (lost := each.suspects & (each.actual == 0)).any():
            op, message = verdict.describe(id, lost)
            message += ". As f32, it loses every digit. Try exact f64."
            report.add(Finding("rounding", op, message, severity="warning"))
    report.compared = True
    for id, array in report.arrays.items():
        array.actual = report.finals[id]
        if array.actual.shape == array.expected.shape:
            found = verdict.differences.get(id)
            array.wrong = (
                any_part(found.wrong, array.element)
                if found
                else np.zeros(array.actual.shape, np.bool_)
            )


async def _rerun(call: Call, first: Outcome, cpu: Cpu, shake: Disturbance | None) -> Outcome:
    """The reference again: disturbed, or else on another clock."""

    def make_machine(*description: Any) -> Machine:
        machine = CpuMachine(*description, shake=shake)
        machine.most_turns = 4 * cast(CpuMachine, first.session.machine).turns + 1000
        if shake is None:
            machine.now = count(0.0, 12345.678).__next__
        return machine

    return await call.run(cpu, make_machine)


async def _excuse_clock(verdict: Verdict, call: Call, expected: Outcome, cpu: Cpu) -> None:
    """What a clock moves must be known first, or it would pass for the effect of shaking."""
    if verdict.is_in_doubt and cast(CheckedMachine, expected.session.machine).has_read_clock:
        again = await _rerun(call, expected, cpu, None)
        verdict.excuse(verdict.moves(expected, again), by_clock=True)


async def _excuse_flushing(
    report: Report, verdict: Verdict, call: Call, expected: Outcome, cpu: Cpu
) -> None:
    """WebGPU allows it, so it is no error, but the user is told."""
    again = await _rerun(call, expected, cpu, flush := Flush())
    if not flush.changed:
        return
    moves, effects = verdict.moves(expected, again), []
    for id, moved in moves.items():
        each = verdict.differences.get(id)
        if each is None or moved is None:
            effects += [(True, verdict.describe(id, each and each.wrong))] * (moved is None)
        elif (where := (each.wrong | each.vanished) & (moved > 0)).any():
            matters = moved[where].max() > _TINY or not (abs(each.expected) > _TINY).any()
            effects.append((bool(matters), verdict.describe(id, where)))
    if not effects:
        return
    verdict.excuse(moves)
    matters, (_, effect) = max(effects, key=lambda effect: effect[0])
    (op, number), *_ = flush.changed.items()
    others = sorted({line_of(each) for each in flush.changed} - {line_of(op)})[:_MOST_LINES]
    also = f" (and others on line{'s' * (len(others) > 1)} {', '.join(map(str, others))})"
    message = (
        f"this GPU flushes the subnormal {exactly(number, 'f32')} to zero here"
        f"{also * bool(others)}, so {effect}. Scale the numbers up, or use f64."
    )
    if matters:
        report.add(Finding("rounding", op, message, severity="warning"))
    else:
        report.diagnostics.append(diagnose("note", op, message))
