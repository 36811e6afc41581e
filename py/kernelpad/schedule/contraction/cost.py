"""Estimates how long a contraction takes, in tiles and in the default schedule.

Its constants come from counting instructions, and are not fitted to timings.
"""

import math
from dataclasses import dataclass

from kernelpad.ir.types import LANES
from kernelpad.schedule.contraction.layout import Layout
from kernelpad.schedule.profiles import Profile

_WARP, _PIPES = 32, 4  # A core issues an instruction of so many threads in each of so many pipes.
_GROUPS_IN_CORE, _THREADS_IN_CORE = 32, 2048
# In cycles of a pipe.
_READ, _FETCH, _ROUND = 3.5, 14, 30  # A vector from a tile, one into it, and the barriers.
_UNTILED, _GATHERED = 5, 16  # A product without tiles, and one whose columns lie apart.
_ALONE = 1.3  # For each instruction of a warp that has its pipe to itself.
_MEMORY, _CROWDED = 500, 1500  # A trip there, and one past the cache while all make theirs.


@dataclass(frozen=True)
class Work:
    """Pairs are for the columns, then the rows."""

    outputs: tuple[int, int]
    terms: int
    batch: int
    factor_ops: tuple[int, int]  # For an element, besides loading it.
    along_terms: tuple[bool, ...]  # How each factor is best read.
    tail_ops: int
    is_tree: bool  # Whether many threads share each sum in any case.


def _cycle(gpu: Profile) -> float:
    return _WARP * _PIPES / gpu.instructions_a_second


def _moving(count: float, gpu: Profile) -> float:
    """The seconds for so many elements to come or go once."""
    is_cached = 4 * count < gpu.cache_bytes
    return 4 * count / (gpu.cached_bytes_a_second if is_cached else gpu.bytes_a_second)


def _slower(a: float, b: float) -> float:
    """Of two things that overlap, though not perfectly."""
    return (a**4 + b**4) ** 0.25


def _least_seconds(work: Work, gpu: Profile) -> float:
    return _moving(work.batch * (sum(work.outputs) * work.terms + math.prod(work.outputs)), gpu)


def untiled_seconds(work: Work, gpu: Profile) -> float:
    """Each thread waits for every four terms, and each product costs loads of its own."""
    products = math.prod(work.outputs) * work.terms * work.batch
    each = (_GATHERED if work.along_terms[0] else _UNTILED) + sum(work.factor_ops) / 2
    issuing = products * each / gpu.instructions_a_second / gpu.cores
    if work.is_tree:
        return gpu.dispatch_seconds + _slower(4 * issuing, _least_seconds(work, gpu))
    waiting = work.terms / LANES * _MEMORY * _cycle(gpu)
    return _slower(max(waiting, issuing), _least_seconds(work, gpu))


def tiled_seconds(work: Work, layout: Layout, gpu: Profile) -> float:
    """Of the busiest core, which runs its workgroups in waves."""
    schedule, sides = layout.schedule, layout.sides
    grid = [-(-count // side.span) for count, side in zip(work.outputs, sides, strict=True)]
    groups = math.prod(grid) * work.batch * schedule.groups
    rounds = -(-work.terms // (schedule.depth * schedule.groups))
    outputs, warps = math.prod(schedule.outputs), -(-layout.threads // _WARP)
    term = outputs + _READ * sum(schedule.outputs) / LANES
    fetching = sum(
        layout.shares(side) * (_FETCH + LANES * ops)
        for side, ops in zip(sides, work.factor_ops, strict=True)
    )
    turn = term * schedule.depth / schedule.slices + fetching + _ROUND
    turn *= 1 + layout.threads / _THREADS_IN_CORE  # A large workgroup waits longer at barriers.
    ending = outputs * (work.tail_ops / (layout.handed or 1) + 4 * bool(layout.handed)) + 100
    room = min(
        gpu.registers_in_core // (layout.registers * warps * _WARP),
        gpu.workgroup_bytes_in_core // layout.bytes,
        _THREADS_IN_CORE // (warps * _WARP),
        _GROUPS_IN_CORE,
    )

    is_streamed = 4 * work.batch * work.terms * max(work.outputs) > gpu.cache_bytes
    trip = _CROWDED if is_streamed and min(work.outputs) <= _WARP else _MEMORY

    def wave(count: int) -> float:
        sharing = -(-count * warps // _PIPES)

        def cycles(instructions: float, waiting: float) -> float:
            return math.hypot(sharing * instructions, max(_ALONE * instructions, waiting))

        return rounds * cycles(turn, trip) + cycles(ending, 2 * _MEMORY) if count else 0

    waves, rest = divmod(-(-groups // gpu.cores), max(1, room))
    seconds = (waves * wave(max(1, room)) + wave(rest)) * _cycle(gpu)
    seconds += (waves + bool(rest)) * layout.bytes / 4 * gpu.zeroing_seconds
    fetched = groups * rounds * schedule.depth * sum(side.span for side in sides)
    memory = max(4 * fetched / gpu.cached_bytes_a_second, _least_seconds(work, gpu))
    seconds = _slower(seconds, memory)
    if schedule.groups > 1:
        partials = groups * math.prod(side.span for side in sides)
        seconds += gpu.dispatch_seconds + _moving(2 * partials, gpu)
        seconds += schedule.groups / 8 * _MEMORY * _cycle(gpu)
    return seconds
