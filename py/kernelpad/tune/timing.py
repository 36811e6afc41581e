"""Times work on a device by the wall clock, on a machine that may be busy with other things."""

import math
from collections.abc import Awaitable, Callable
from time import perf_counter

from kernelpad.executable.target import Adapter

LEAST_FACTOR = 3  # Between the short run and the long one.
_MAX_STEPS = 1 << 22  # For steps that turn out to do nothing.


async def seconds_per_step(
    run: Callable[[int], Awaitable[object]], least: int, seconds: float, adapter: Adapter
) -> float:
    """A long run less a short one, so that launches count while starting and waiting do not.

    Each is the better of two, for the first may have had to compile a shader.
    """

    async def once(steps: int) -> float:
        started = perf_counter()
        await run(steps)
        return perf_counter() - started

    steps, enough = least, seconds / 20
    while (short := await once(steps)) < enough or (
        short := min(short, await once(steps))
    ) < enough:
        if steps > _MAX_STEPS:
            return short / steps
        steps *= min(8, math.ceil(1.2 * enough / max(short, 1e-4)))
    factor = max(LEAST_FACTOR, round(0.4 * seconds / short))
    if adapter.waking_seconds:
        await once(steps * factor)
        awake = perf_counter() + adapter.waking_seconds
        while perf_counter() < awake:
            await run(steps * factor)
        short = min(short, await once(steps))
    while (long := min([await once(steps * factor) for _ in range(2)])) < 2 * short:
        if steps * factor > _MAX_STEPS:
            return long / (steps * factor)
        factor *= 3  # The short run was mostly waiting, so the difference would be mostly noise.
    return (long - short) / (steps * (factor - 1))
