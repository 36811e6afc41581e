"""Times a loop's candidate schedules on the device, in the middle of a run, and checks each."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from kernelpad.calls.opening import ProgramSession
from kernelpad.compiler import Compiled
from kernelpad.executable.code import Executable, Instruction
from kernelpad.executable.target import Target
from kernelpad.ir.diagnostics import Fault, KernelpadError, line_of
from kernelpad.runtime import host
from kernelpad.runtime.buffers import Array, Buffer, View
from kernelpad.runtime.machine import Machine
from kernelpad.schedule.pins import Wishes
from kernelpad.schedule.schedules import Default, Fused, Schedule, as_text, from_text
from kernelpad.specialize.choices import Choice
from kernelpad.specialize.entry import Specialization, builds_of, signature_of
from kernelpad.tune.timing import seconds_per_step

_SECONDS = 0.1  # About what a timing lasts, if the loop is quick.
_SAMPLES, _SAMPLE = 4, 1 << 18  # Runs of elements that are compared, spread from end to end.
_TOLERANCE = 1e-3  # Of an array's largest value. Sums may be reordered.
_MIN_GAIN = 1.02  # Or it may be noise.


@dataclass
class Trial:
    schedule: str
    seconds: float | None = None  # For the loop once, or for a period of a time loop.
    failure: str | None = None


@dataclass
class Tuning:
    """Of one loop at one size."""

    line: int
    key: str
    shapes: list[list[int]]
    modelled: str
    total: int
    best: str = as_text(Default())
    trials: list[Trial] = field(default_factory=list)


@dataclass
class _Work:
    """A choice, with the values that it is about to run on."""

    machine: Machine
    choice: Choice
    values: Sequence[Any]
    run: Callable[[Schedule, int], Awaitable[None]]  # So many times.


class Tuner:
    def __init__(self, report: Callable[[Tuning], object], most: int = 16) -> None:
        """`report` hears of a tuning as it starts, and after each of its trials."""
        self.tunings: list[Tuning] = []
        self._report = report
        self._most = most
        self._winners: dict[str, str] = {}

    async def call(self, session: ProgramSession) -> None:
        """Calls the entry. Each choice is tuned when the run first reaches it."""
        program, usual, machine = session.program, session.specialize, session.machine
        assert isinstance(program, Compiled)
        number, choices = program.entries.index(session.entry), list[Choice]()
        if program.form_keys:
            program = program.replanned(Wishes(keeps_candidates=True))
        trials: dict[tuple[Choice, Schedule], Executable] = {}
        made: list[Specialization] = []

        def specialize(arguments: Sequence[Any], target: Target) -> Executable:
            signature = signature_of(program, number, arguments)
            made.append(Specialization(builds_of(program, number), signature, target))
            return made[0].executable(choices)

        async def callback(instruction: Instruction, operands: Sequence[Any]) -> Sequence[Any]:
            choice, (*values, times) = choices[instruction.details["choice"]], operands

            async def run(schedule: Schedule, times: int) -> None:
                if (choice, schedule) not in trials:
                    trials[choice, schedule] = made[0].trial(choice, schedule, self._winners)
                await host.call(machine, trials[choice, schedule], [*values, times])

            if (key := str(choice.key)) not in self._winners:
                self._winners[key] = as_text(
                    await self._tune(_Work(machine, choice, values, run), key)
                )
            if times:
                best = from_text(self._winners[key])
                await run(best if choice.allows(best) else Default(), times)
            return ()

        session.specialize, machine.callback = specialize, callback
        try:
            await session.call()
        finally:
            session.specialize, machine.callback = usual, None

    async def _tune(self, work: _Work, key: str) -> Schedule:
        modelled = work.choice.modelled()
        schedules = [*dict.fromkeys([Default(), modelled, *work.choice.candidates()])][: self._most]
        if len(schedules) == 1:
            return modelled
        views = [*dict.fromkeys(value for value in work.values if isinstance(value, View))]
        shapes = [list(view.sizes) for view in views]
        tuning = Tuning(line_of(work.choice.op), key, shapes, as_text(modelled), len(schedules))
        self.tunings.append(tuning)
        self._report(tuning)
        bench = _Bench(work, [*dict.fromkeys(view.buffer for view in views)], schedules)
        await bench.save()
        seconds: dict[Schedule, float] = {}
        for schedule in schedules:
            tuning.trials.append(trial := Trial(work.choice.spelled(schedule)))
            try:
                await bench.check(schedule)
                trial.seconds = await bench.time(schedule)
                seconds[schedule] = trial.seconds / (_MIN_GAIN if schedule == modelled else 1)
            except (Fault, KernelpadError) as failure:
                if not seconds:  # The program's own fault.
                    raise
                trial.failure = str(failure)
            tuning.best = work.choice.spelled(min(seconds, key=seconds.__getitem__))
            self._report(tuning)
        await bench.restore(and_free=True)
        return min(seconds, key=seconds.__getitem__)


class _Bench:
    """Runs schedules on the program's own arrays, and puts back what those held."""

    def __init__(
        self, work: _Work, buffers: Sequence[Buffer], schedules: Sequence[Schedule]
    ) -> None:
        self._work, self._machine, self._buffers = work, work.machine, buffers
        self._times = max(work.choice.granule(s) + isinstance(s, Fused) for s in schedules)
        self._backups: dict[View, View] = {}
        self._expected: list[Array] | None = None

    async def save(self) -> None:
        for buffer in self._buffers:
            await self._machine.memory.to_device(buffer)
            whole = View.whole(buffer, (buffer.layout.rows, buffer.layout.row))
            self._backups[whole] = self._machine.memory.allocate(
                buffer.element, whole.sizes, "a backup", None
            )
            await self._machine.memory.to_device(self._backups[whole].buffer)
            await self._machine.copy(whole, self._backups[whole])

    async def restore(self, *, and_free: bool = False) -> None:
        for whole, backup in self._backups.items():
            await self._machine.copy(backup, whole)
            if and_free:
                self._machine.memory.free(backup.buffer)

    async def check(self, schedule: Schedule) -> None:
        """Against the first schedule checked."""
        await self.restore()
        await self._work.run(schedule, self._times)
        unseen = [self._work.values[at].buffer for at in self._work.choice.temporaries]
        buffers = [buffer for buffer in self._buffers if buffer not in unseen]
        found = [await self._sample(buffer) for buffer in buffers]
        self._expected = self._expected or found
        for buffer, actual, expected in zip(buffers, found, self._expected, strict=True):
            scale = (
                np.abs(expected[np.isfinite(expected)]).max(initial=0)
                if expected.dtype.kind == "f"
                else 0
            )
            if not np.allclose(actual, expected, 0, _TOLERANCE * scale, equal_nan=True):
                raise Fault(f"it leaves other values in {buffer.name} than the default does.")

    async def _sample(self, buffer: Buffer) -> Array:
        layout, memory = buffer.layout, self._machine.memory
        await memory.to_device(buffer)
        length = min(layout.size, _SAMPLE)
        starts = np.unique(np.linspace(0, layout.size - length, _SAMPLES).astype(np.int64))
        words = np.concatenate([await memory.read_span(buffer, int(at), length) for at in starts])
        places = np.add.outer(starts, np.arange(length)).ravel() - layout.lead
        return words[(places >= 0) & (places % max(1, layout.pitch) < layout.row)]

    async def time(self, schedule: Schedule) -> float:
        async def run(times: int) -> None:
            await self._work.run(schedule, times + isinstance(schedule, Fused))
            await self._machine.finish()

        adapter = self._machine.queue.device.adapter
        return await seconds_per_step(run, self._work.choice.granule(schedule), _SECONDS, adapter)
