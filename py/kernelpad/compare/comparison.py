"""Compares two programs, or the steps of one pipeline. The command line and the page both do so."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, cast

from kernelpad.calls.as_run import describe
from kernelpad.check.outcome import Call, Outcome
from kernelpad.compare.agreement import Agreement, Baseline
from kernelpad.compare.race import Timing, race
from kernelpad.compiler import Compiled, compile_text
from kernelpad.executable.signature import ArrayParameter
from kernelpad.ir.diagnostics import KernelpadError, error
from kernelpad.ir.unit import Options
from kernelpad.read.entries import Entry
from kernelpad.runtime.arguments import declared_number, preset_array
from kernelpad.runtime.cpu import Cpu
from kernelpad.runtime.device import Device


@dataclass(frozen=True)
class Step:
    """A program as it stands after one pass, or before the first."""

    name: str
    options: Options


@dataclass(frozen=True)
class Side:
    name: str
    text: str
    steps: Sequence[Step]  # The source, then each pass of its pipeline.

    @staticmethod
    def of(name: str, text: str, options: Options, passes: Sequence[Step]) -> "Side":
        return Side(name, text, [Step("the source", options), *passes])


@dataclass(frozen=True)
class Setup:
    """What every program is called with."""

    arguments: Callable[[Entry], Sequence[Any]]  # Of the first program's entry.
    entry: str | None = None
    grid: Sequence[int] | None = None
    block: Sequence[int] | None = None
    memory: int | None = None


@dataclass
class Row:
    """One of the programs. Each but the first is held against the first."""

    name: str
    wgsl: str  # As it ran, or on the CPU, the plain shader.
    agreement: Agreement | None = None
    timing: Timing | None = None  # None if it launched no kernel, failed, or ran on the CPU.
    whole: Timing | None = None  # With host code and uploads.
    speed: float | None = None  # Over the first's. None if they cannot be told apart.


@dataclass
class Comparison:
    rows: list[Row]
    adapter: str | None  # None on the CPU.
    has_timestamps: bool
    culprits: list[str] = field(default_factory=list)  # A sentence for each pipeline at fault.

    @property
    def agrees(self) -> bool:
        return all(row.agreement.holds for row in self.rows if row.agreement)


class SideError(KernelpadError):
    """A program that cannot be compared. Its diagnostic is on that side's text."""

    def __init__(self, side: Side, cause: KernelpadError) -> None:
        super().__init__(cause.diagnostic)
        self.side = side


@dataclass(frozen=True)
class _Run:
    name: str
    call: Call
    outcome: Outcome


class _Bench:
    """Runs any step of any side on the same arguments, once."""

    def __init__(self, setup: Setup, device: Device) -> None:
        self._setup, self._device = setup, device
        self._given: list[Any] | None = None
        self._runs: dict[tuple[str, Options], tuple[Call, Outcome]] = {}
        self._baselines: dict[tuple[str, int], Baseline] = {}
        self._agreements: dict[tuple[int, int], Agreement] = {}

    async def run(self, name: str, side: Side, step: Step) -> _Run:
        if (key := (side.text, step.options)) not in self._runs:
            try:
                call = self._call(compile_text(*key))
                self._runs[key] = call, await call.run(self._device)
            except KernelpadError as failure:
                raise SideError(side, failure) from None
        return _Run(name, *self._runs[key])

    def _call(self, program: Compiled) -> Call:
        setup, entry = self._setup, program.entry(self._setup.entry)
        if self._given is None:
            self._given = _with_defaults(entry, setup.arguments(entry))
        if len(entry.parameters) != len(self._given):
            raise error(
                entry,
                f"the programs need the same arguments, but this @{entry.name} takes "
                f"{len(entry.parameters)} and the other {len(self._given)}.",
            )
        return Call(program, entry, self._given, setup.grid, setup.block, setup.memory)

    async def judge(self, first: _Run, other: _Run) -> Agreement:
        if (known := (first.name, id(first.outcome))) not in self._baselines:
            self._baselines[known] = Baseline(first.name, first.call, first.outcome, self._device)
        agreement = await self._baselines[known].judge(other.name, other.outcome)
        self._agreements[id(first.outcome), id(other.outcome)] = agreement
        return agreement

    async def runnable_steps(self, side: Side, *, until_wrong: bool = False) -> list[_Run]:
        """A step that still has a plugin's ops cannot run, so it counts with the next that can."""
        runs, passes = list[_Run](), list[str]()
        for step in side.steps:
            passes.append(step.name)
            with suppress(*[SideError] * (step is not side.steps[-1])):
                name = ",".join(passes[not runs :]) or step.name
                runs.append(await self.run(name, side, step))
                passes.clear()
                if until_wrong and (runs[0].outcome.failure or not await self.holds(runs)):
                    break
        return runs

    async def holds(self, runs: Sequence[_Run]) -> bool:
        """Whether the last of them gives the answer of the first."""
        first, last = runs[0], runs[-1]
        known = self._agreements.get((id(first.outcome), id(last.outcome)))
        return first is last or (known or await self.judge(first, last)).holds

    async def compare(self, side: Side, runs: Sequence[_Run]) -> Comparison:
        """`side` is that of the first run."""
        device, first = self._device, runs[0]
        if first.outcome.failure:
            raise SideError(side, KernelpadError(first.outcome.failure))
        rows = [Row(run.name, await self._wgsl(run)) for run in runs]
        for row, run in zip(rows[1:], runs[1:], strict=True):
            row.agreement = await self.judge(first, run)
        if isinstance(device, Cpu):
            return Comparison(rows, None, False)
        timed = [
            (row, run.call)
            for row, run in zip(rows, runs, strict=True)
            if run.outcome.session.machine.queue.dispatches and not run.outcome.failure
        ]
        timings = await race([call for _, call in timed], device) if timed else []
        for (row, _), times in zip(timed, timings, strict=True):
            row.timing, row.whole = times
            row.speed = rows[0].timing and row.timing.speed_over(rows[0].timing)
        return Comparison(rows, device.adapter.name, device.has_timestamps)

    async def _wgsl(self, run: _Run) -> str:
        call, program = run.call, cast(Compiled, run.call.program)
        if isinstance(self._device, Cpu) or run.outcome.failure:
            return program.wgsl.text
        described = describe(program, call.entry, call.given, self._device, call.grid, call.block)
        return (await described)[0].text


def _with_defaults(entry: Entry, given: Sequence[Any]) -> list[Any]:
    """The second program may declare other defaults, and must not get them."""
    values = [*given, *[None] * (len(entry.parameters) - len(given))]
    for at, parameter in enumerate(entry.parameters):
        if values[at] is None and not isinstance(parameter, ArrayParameter):
            values[at] = parameter.default
        elif values[at] is None and isinstance(parameter, ArrayParameter):
            number = declared_number(parameter)
            values[at] = (
                preset_array(parameter, parameter.default, at) if number is None else number
            )
    return values


def _blame(pipeline: str, run: _Run) -> str:
    return f"The first pass of {pipeline} that changes the answer is {run.name}."


async def compare(a: Side, b: Side, setup: Setup, device: Device) -> Comparison:
    """Raises `SideError` if either is refused, or if `a` fails as it runs."""
    bench = _Bench(setup, device)
    runs = [await bench.run(side.name, side, side.steps[-1]) for side in (a, b)]
    comparison = await bench.compare(a, runs)
    for side in () if comparison.agrees else (a, b):
        steps = await bench.runnable_steps(side, until_wrong=True)
        if not await bench.holds(steps):
            comparison.culprits.append(_blame(f"{side.name}'s pipeline", steps[-1]))
    return comparison


async def compare_steps(side: Side, setup: Setup, device: Device) -> Comparison:
    """A row for the source, and one for each pass."""
    bench = _Bench(setup, device)
    comparison = await bench.compare(side, runs := await bench.runnable_steps(side))
    for row, run in zip(comparison.rows, runs, strict=True):
        if row.agreement and not row.agreement.holds:
            comparison.culprits.append(_blame("the pipeline", run))
            break
    return comparison
