"""Checks and times a problem on a device, and times what it is compared with."""

from dataclasses import dataclass
from time import perf_counter

import numpy as np

from kernelpad.benchmark.noise import Noise
from kernelpad.benchmark.problems import Problem, Stencil
from kernelpad.calls.opening import open_session
from kernelpad.compiler import compile_text
from kernelpad.executable.target import Adapter
from kernelpad.runtime.device import Device
from kernelpad.tune.timing import LEAST_FACTOR, seconds_per_step

TOLERANCE = 1e-4  # Of the largest value. A long f32 sum needs this much.
_FUSED_STEPS = 48  # Whole rounds, however many steps are fused.


class WrongAnswer(Exception):
    pass


@dataclass(frozen=True)
class Measurement:
    rate: float  # In the problem's unit.
    error: float  # Against float64, over the largest value.


class Trial:
    """A problem with its arrays on a device. Its answer is checked on those that are then timed."""

    def __init__(self, problem: Problem, device: Device) -> None:
        self._problem, self._least = problem, _shortest_run(problem, device.adapter)
        self._adapter = device.adapter
        self._arrays = [Noise(seed) for seed in range(len(problem.shapes))]
        program, steps = compile_text(problem.text), [0] if problem.checked_steps else []
        self._session = open_session(
            program, program.entry(None), [*self._arrays, *steps], device, print
        )

    async def check(self) -> float:
        """Gives the error against float64, over the largest value."""
        with self._session.reporting():
            for array in self._arrays:
                await array.fill()
            await self._run(self._problem.checked_steps or 1)
            found, expected = await self._problem.answers(self._arrays, self._session)
        error = float(np.abs(found - expected).max() / np.abs(expected).max())
        if not error < TOLERANCE:
            raise WrongAnswer(f"the answer is off by {error:.1e} of its largest value.")
        return error

    async def seconds_per_step(self, seconds: float) -> float:
        """Takes about `seconds` to find out."""
        with self._session.reporting():
            return await seconds_per_step(self._run, self._least, seconds, self._adapter)

    async def close(self) -> None:
        await self._session.close()

    async def _run(self, steps: int) -> None:
        session = self._session
        if self._problem.checked_steps:
            session.arguments[-1] = steps
            await session.call()
        else:
            await self._repeat_calls(steps)
        await session.finish()

    async def _repeat_calls(self, times: int) -> None:
        """A call is replayed as a loop's step would be, so that Python is not what is timed."""
        queue = self._session.machine.queue
        for left in reversed(range(times)):
            self._session.drop_results()  # To free them would spoil the recording.
            with queue.record() as recording:
                await self._session.call()
            if recording.is_whole:
                return await queue.replay(recording, left)


async def measure(problem: Problem, device: Device, seconds: float) -> Measurement:
    trial = Trial(problem, device)
    try:
        error = await trial.check()
        return Measurement(problem.work / await trial.seconds_per_step(seconds), error)
    finally:
        await trial.close()


def fewest_steps(problem: Problem, adapter: Adapter) -> int:
    """What `measure` runs, however slow a step is."""
    return problem.checked_steps + 2 * (1 + LEAST_FACTOR) * _shortest_run(problem, adapter)


def numpy_rate(problem: Problem, seconds: float) -> float:
    step = problem.in_numpy()
    step()
    steps, started = 0, perf_counter()
    while (elapsed := perf_counter() - started) < seconds or not steps:
        step()
        steps += 1
    return problem.work * steps / elapsed


def _shortest_run(problem: Problem, adapter: Adapter) -> int:
    return _FUSED_STEPS if isinstance(problem, Stencil) and not adapter.is_software else 2
