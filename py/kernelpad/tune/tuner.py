"""Times a loop's candidate schedules on the device, in the middle of a run, and checks each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from kernelpad.ir.diagnostics import Fault, KernelpadError, line_of
from kernelpad.runtime.buffers import Array, Buffer, View
from kernelpad.runtime.work import Work
from kernelpad.schedule.choice import ChoiceOp
from kernelpad.schedule.schedules import Default, Fused, Schedule, as_text
from kernelpad.schedule.steps.time_loops import host_ops, is_quiet
from kernelpad.tune.timing import seconds_per_step

_SECONDS = 0.1  # About what a timing lasts, if the loop is quick.
_MAX_TIMES = 1 << 16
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


class Tuner:
    def __init__(self, report: Callable[[Tuning], object], most: int = 16) -> None:
        """`report` hears of a tuning as it starts, and after each of its trials."""
        self.tunings: list[Tuning] = []
        self._report = report
        self._most = most
        self._winners: dict[str, Schedule] = {}
        self._is_busy = False

    async def __call__(self, work: Work, key: str) -> Schedule:
        may_repeat = (
            not isinstance(work.op, ChoiceOp)
            or work.op.recipe
            or all(map(is_quiet, host_ops(work.op)))
        )
        if key not in self._winners and may_repeat and not self._is_busy:
            self._is_busy = True
            try:
                self._winners[key] = await self._tune(work, key)
            finally:
                self._is_busy = False
        return self._winners.get(key) or work.modelled(1)

    async def _tune(self, work: Work, key: str) -> Schedule:
        modelled = work.modelled(_MAX_TIMES)
        schedules = [*dict.fromkeys([Default(), modelled, *work.candidates()])][: self._most]
        if len(schedules) == 1:
            return modelled
        views = [value for value in work.arguments if isinstance(value, View)]
        shapes = [list(view.sizes) for view in views]
        tuning = Tuning(line_of(work.op), key, shapes, as_text(modelled), len(schedules))
        self.tunings.append(tuning)
        self._report(tuning)
        bench = _Bench(work, [*dict.fromkeys(view.buffer for view in views)], schedules)
        await bench.save()
        seconds: dict[Schedule, float] = {}
        for schedule in schedules:
            tuning.trials.append(trial := Trial(as_text(schedule)))
            try:
                await bench.check(schedule)
                trial.seconds = await bench.time(schedule)
                seconds[schedule] = trial.seconds / (_MIN_GAIN if schedule == modelled else 1)
            except (Fault, KernelpadError) as failure:
                if not seconds:  # The program's own fault.
                    raise
                trial.failure = str(failure)
            tuning.best = as_text(min(seconds, key=seconds.__getitem__))
            self._report(tuning)
        await bench.restore(and_free=True)
        return min(seconds, key=seconds.__getitem__)


class _Bench:
    """Runs schedules on the program's own arrays, and puts back what those held."""

    def __init__(
        self, work: Work, buffers: Sequence[Buffer], schedules: Sequence[Schedule]
    ) -> None:
        self._work, self._machine, self._buffers = work, work.machine, buffers
        self._times = max(work.granule(s) + isinstance(s, Fused) for s in schedules)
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
        found = [await self._sample(buffer) for buffer in self._buffers]
        self._expected = self._expected or found
        for buffer, actual, expected in zip(self._buffers, found, self._expected, strict=True):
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
        words = np.concatenate([await memory.read_words(buffer, int(at), length) for at in starts])
        places = np.add.outer(starts, np.arange(length)).ravel() - layout.lead
        return words[(places >= 0) & (places % max(1, layout.pitch) < layout.row)]

    async def time(self, schedule: Schedule) -> float:
        async def run(times: int) -> None:
            await self._work.run(schedule, times + isinstance(schedule, Fused))
            await self._machine.finish()

        return await seconds_per_step(run, self._work.granule(schedule), _SECONDS)
