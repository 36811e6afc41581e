"""Estimates how fast a fused schedule is, from what it moves, computes and keeps in registers."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import product
from typing import Protocol

from kernelpad.ir.types import LANES
from kernelpad.schedule.profiles import Profile
from kernelpad.schedule.schedules import Fused
from kernelpad.schedule.situation import Capacity
from kernelpad.schedule.steps.exchange import Exchange
from kernelpad.schedule.steps.march import Tiling
from kernelpad.schedule.steps.pipeline import Pipeline, Point, Stage

_THREADS_TO_HIDE_LATENCY = 192  # In one core, at which it runs at half its speed.
_MIN_POINTS = 1 << 18  # Below this, building the kernel takes longer than any run that it serves.
_MIN_GAIN = 1.05
_MIN_CHUNK, _MAX_UNROLL = 8, 9
_SHUFFLE, _SHARED_WORD, _STEP = 2, 2, 40  # In instructions.


class TimeLoop(Protocol):
    """What the estimates need to know of a loop whose steps can be fused."""

    stages: list[Stage]
    box: Point
    rank: int

    @property
    def elements(self) -> int: ...

    @property
    def pipeline(self) -> Callable[[int, int, int], Pipeline]:
        """For a first stage, a count of steps and a prefetch."""
        ...

    @property
    def round(self) -> Callable[[int], object]:
        """For a count of steps: None if so many cannot be fused."""
        ...


def ranked(loop: TimeLoop, capacity: Capacity) -> list[Fused]:
    costs = {each: seconds(loop, each, capacity.profile) for each in _shapes(loop, capacity)}
    return sorted((each for each in costs if costs[each] < math.inf), key=costs.__getitem__)


def worthwhile(loop: TimeLoop, capacity: Capacity) -> list[Fused]:
    if math.prod(loop.box) < _MIN_POINTS:
        return []
    arrays = sum(len({*s.writes}) + len({a for a, _ in s.reads.values()}) for s in loop.stages)
    moved = 4 * math.prod(loop.box) * arrays / len(loop.stages)
    taps = math.prod(loop.box) * sum(len(s.reads) for s in loop.stages) / len(loop.stages)
    gpu = capacity.profile
    computing = taps / gpu.cores / gpu.instructions_a_second
    unfused = gpu.dispatch_seconds + moved / _bandwidth(loop, gpu) + computing
    return [
        each for each in ranked(loop, capacity) if seconds(loop, each, gpu) * _MIN_GAIN < unfused
    ]


def _shapes(loop: TimeLoop, capacity: Capacity) -> Iterator[Fused]:
    lanes = min(32, capacity.subgroup_size)
    if loop.rank == 3:
        shapes = [((16, 16), rows, lanes >= 16) for rows in (1, 2, 3)]
    else:
        shapes = [((lanes, 128 // lanes), 1, True)] if lanes else []
        shapes.append(((128, 1), 1, False))
    for steps, (threads, rows, subgroups) in product((2, 3, 4, 5, 6, 8, 10, 12), shapes):
        if loop.round(steps):
            window = max(stream.window for stream in loop.pipeline(0, steps, 0).streams)
            # Unrolled by its length, a window turns with no moves.
            unroll = window if loop.rank == 2 and window <= _MAX_UNROLL else 3
            prefetch = 1 if loop.rank == 3 else 3 if window <= 3 else 2
            schedule = Fused(steps, threads, rows, loop.box[0], prefetch, max(3, unroll), subgroups)
            for chunk in _chunks(loop, schedule, capacity.profile):
                yield replace(schedule, chunk=chunk)


def _chunks(loop: TimeLoop, schedule: Fused, gpu: Profile) -> set[int]:
    """Those whose workgroups just fill the device, once or a few times."""
    pipeline = loop.pipeline(0, schedule.steps, schedule.prefetch)
    if (tiling := Tiling.of(pipeline, schedule, loop.box, loop.rank)) is None:
        return set()
    columns = math.prod(tiling.grid(schedule, loop.rank)[:2])
    resident = _resident(pipeline, schedule, gpu)
    counts = (gpu.cores * groups // columns for groups in (1, resident, 2 * resident, 3 * resident))
    return {max(_MIN_CHUNK, -(-loop.box[0] // max(1, count))) for count in counts}


def registers(pipeline: Pipeline, schedule: Fused) -> int:
    return 48 + LANES * schedule.rows * sum(stream.window for stream in pipeline.streams)


def _resident(pipeline: Pipeline, schedule: Fused, gpu: Profile) -> int:
    """The workgroups that one core runs at once. A window's newest plane replaces its oldest."""
    live = LANES * schedule.rows * sum(stream.window - 1 for stream in pipeline.streams)
    live += 40 if schedule.subgroups else 56
    return max(1, gpu.registers_in_core // (live * math.prod(schedule.threads)))


def _bandwidth(loop: TimeLoop, gpu: Profile) -> float:
    return gpu.cached_bytes_a_second if 4 * loop.elements <= gpu.cache_bytes else gpu.bytes_a_second


def seconds(loop: TimeLoop, schedule: Fused, gpu: Profile) -> float:
    """For one stage."""
    pipeline = loop.pipeline(0, schedule.steps, schedule.prefetch)
    tiling = Tiling.of(pipeline, schedule, loop.box, loop.rank)
    if tiling is None or registers(pipeline, schedule) > gpu.registers_in_thread:
        return math.inf
    exchange, group = Exchange(pipeline, schedule), math.prod(schedule.threads)
    if exchange.bytes > gpu.workgroup_bytes:
        return math.inf
    groups = math.prod(tiling.grid(schedule, loop.rank))
    arithmetic = LANES * schedule.rows * sum(len(level.taps) for level in pipeline.levels)
    trading = _SHUFFLE * exchange.shuffles + _SHARED_WORD * exchange.words_moved
    on_core = math.ceil(groups / gpu.cores)
    waves = math.ceil(on_core / _resident(pipeline, schedule, gpu))
    slots = on_core * group + _THREADS_TO_HIDE_LATENCY * waves
    computing = slots * tiling.steps * (arithmetic + trading + _STEP) / gpu.instructions_a_second
    computing += waves * exchange.bytes / 4 * gpu.zeroing_seconds
    read, points = sum(not stream.is_halo_only for stream in pipeline.loads), math.prod(loop.box)
    loaded = groups * group * tiling.steps * schedule.rows * LANES
    # Caches save about half of what the tiles' overlap would cost.
    moved = 4 * (read * (loaded + points) / 2 + len(pipeline.outputs) * points)
    moving = moved / _bandwidth(loop, gpu)
    starting = 2 * gpu.dispatch_seconds  # Its windows take as long to fill as it does to launch.
    return (starting + (computing**3 + moving**3) ** (1 / 3)) / schedule.steps
