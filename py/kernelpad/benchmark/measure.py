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
from kernelpad.runtime.queue import Queue
from kernelpad.tune.timing import LEAST_FACTOR, seconds_per_step

TOLERANCE = 1e-4  # Of the largest value. A long f32 sum needs this much.
_FUSED_STEPS = 48  # Whole rounds, however many steps are fused.
_TILE_BYTES = 1 << 22


class WrongAnswer(Exception):
    pass


@dataclass(frozen=True)
class Measurement:
    rate: float  # In the problem's unit.
    error: float  # Against float64, over the largest value.


async def measure(problem: Problem, device: Device, seconds: float) -> Measurement:
    """The answer is checked first, on the very arrays that are then timed for about `seconds`."""
    program, arrays = compile_text(problem.text), [Noise(n) for n in range(len(problem.shapes))]
    session = open_session(program, program.entry(None), [*arrays, 0], device, print)

    async def run(steps: int) -> None:
        session.arguments[-1] = steps
        await session.call()
        await session.finish()

    try:
        with session.reporting():
            for array in arrays:
                await array.fill()
            await run(problem.checked_steps)
            found, expected = await problem.answers(arrays)
        if (
            not (error := float(np.abs(found - expected).max() / np.abs(expected).max()))
            < TOLERANCE
        ):
            raise WrongAnswer(f"the answer is off by {error:.1e} of its largest value.")
        step = await seconds_per_step(run, _shortest_run(problem, device.adapter), seconds)
        return Measurement(problem.work / step, error)
    finally:
        await session.close()


def fewest_steps(problem: Problem, adapter: Adapter) -> int:
    """What `measure` runs, however slow a step is."""
    return problem.checked_steps + 2 * (1 + LEAST_FACTOR) * _shortest_run(problem, adapter)


async def copy_rate(size: int, device: Device, seconds: float) -> float:
    """Of copies between two buffers of `size` bytes, in GB/s. A byte counts as read and written."""
    queue = Queue(device)
    source, target, tile = (queue.create("buffer", n) for n in (size, size, min(size, _TILE_BYTES)))
    noise = np.random.default_rng(0).bytes(min(size, _TILE_BYTES))  # A GPU may compress zeros.

    async def run(steps: int) -> None:
        for step in range(steps):
            a, b = (target, source) if step % 2 else (source, target)
            queue.add("copy", a, 0, b, 0, size)
            if queue.load >= 1:
                await queue.flush()
        await queue.finish()

    try:
        queue.add("write", tile, 0, memoryview(noise))
        for start in range(0, size, len(noise)):
            queue.add("copy", tile, 0, source, start, min(len(noise), size - start))
        return 2 * size / 1e9 / await seconds_per_step(run, 2, seconds)
    finally:
        await queue.close()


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
