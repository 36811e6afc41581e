"""Picks a schedule for a parallel loop from its sizes and its accesses."""

import math
from collections.abc import Collection
from dataclasses import asdict, dataclass
from typing import cast

from xdsl.dialects import memref, scf
from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, IntegerAttr, ModuleOp, i64
from xdsl.ir import Attribute, SSAValue

from kernelpad.analysis.trips import static_trips
from kernelpad.executable.layout import PACKED_WIDTHS
from kernelpad.ir.builder import constant_of, find
from kernelpad.ir.types import LANES, memref_type, row_axis, scalar_of
from kernelpad.ir.unit import Options
from kernelpad.lower.eligibility import find_obstacle
from kernelpad.schedule.accesses import Accesses, Motion
from kernelpad.schedule.map.widen import has_lanes
from kernelpad.schedule.nests import host_loops

SCHEDULE = "kernelpad.schedule"

_LANE_TYPES = ("f32", "i32", "index", *PACKED_WIDTHS)
MIN_VECTOR_ROW = 16
LARGE_MAP = 1 << 16  # With fewer points, no schedule would gain much on this one.
_MIN_THREADS = 1 << 12  # Fewer would leave a GPU idle, so no thread takes more rows for it.
_MIN_GROUPS = 256
_LINE_BYTES = 128
_MAX_UNROLLED_OPS = 1200
_UNKNOWN_COUNT = 1 << 10
_SHARED_BY_ALL = 8  # The reach of a load in an inner loop that every row makes alike.
Triple = tuple[int, int, int]


@dataclass(frozen=True)
class Schedule:
    """How a nest is laid over threads. Each triple is in the order x, y, z."""

    axes: tuple[int, ...]  # The loop's axes, fastest first. From the third on they share z.
    workgroup: Triple
    tile: Triple  # The points that one thread computes. Along x that is 1, or a vector.

    def to_attribute(self) -> Attribute:
        entries = asdict(self).items()
        return DictionaryAttr({k: ArrayAttr(IntegerAttr(n, i64) for n in v) for k, v in entries})

    @staticmethod
    def from_attribute(attribute: Attribute) -> "Schedule":
        entries = cast(dict[str, ArrayAttr[IntegerAttr]], cast(DictionaryAttr, attribute).data)
        return Schedule(
            **{k: cast(Triple, tuple(n.value.data for n in v)) for k, v in entries.items()}
        )


def lane_types(options: Options) -> tuple[str, ...]:
    return (*_LANE_TYPES, "f64") if options.f64 == "f32" else _LANE_TYPES


def choose_schedules(module: ModuleOp, lanes: Collection[str]) -> None:
    for loop in host_loops(module):
        loop.attributes.pop(SCHEDULE, None)
        if find_obstacle(loop) is None:
            loop.attributes[SCHEDULE] = choose(loop, lanes).to_attribute()


def choose(loop: scf.ParallelOp, lanes: Collection[str]) -> Schedule:
    """`lanes` are the scalar types that a vector may hold."""
    accesses = Accesses(loop)
    counters = loop.body.block.args
    counts = [_static_count(loop, axis) for axis in range(len(counters))]

    def contiguity(axis: int) -> tuple[bool, int, int]:
        moves = [a for a in accesses.all if accesses.motion(a, counters[axis]) is Motion.CONTIGUOUS]
        return counts[axis] > 1, sum(1 + isinstance(a, memref.StoreOp) for a in moves), axis

    axes = sorted(range(len(counters)), key=contiguity, reverse=True)
    sizes = [counts[axis] for axis in axes[:2]] + [1] * (2 - len(axes))
    sizes.append(math.prod(counts[axis] for axis in axes[2:]))
    tile: Triple = (1, 1, 1)
    if sizes[0] >= MIN_VECTOR_ROW and _can_vectorize(accesses, axes[0], lanes):
        reaches = [_reach(accesses, counters[axis]) for axis in axes[1:3]]
        tile = _tile(sizes, reaches if len(axes) <= 3 else reaches[:1], len(accesses.ops))
    threads = [-(-size // points) for size, points in zip(sizes, tile, strict=True)]
    return Schedule(tuple(axes), _workgroup(threads, tile, bool(find(loop, scf.ForOp))), tile)


def _static_count(loop: scf.ParallelOp, axis: int) -> int:
    trips = static_trips(loop.body.block.args[axis])
    return _UNKNOWN_COUNT if trips is None else max(1, trips)


def _can_vectorize(accesses: Accesses, axis: int, lanes: Collection[str]) -> bool:
    """True for plain arithmetic, choices of values and loops that all points run alike, in rows."""
    loop = accesses.loop
    counter = loop.body.block.args[axis]
    if constant_of(loop.lowerBound[axis]) is None or constant_of(loop.step[axis]) != 1:
        return False
    if not all(has_lanes(op, accesses, lanes) for op in accesses.ops):
        return False
    rows = [access for access in accesses.all if accesses.is_row_access(access, counter)]
    stores = [access for access in accesses.all if isinstance(access, memref.StoreOp)]
    gathers = [a for a in accesses.all if accesses.motion(a, counter) is not Motion.STILL]
    offsets = (
        accesses.offset(row.indices[row_axis(memref_type(row.memref))], counter) for row in rows
    )
    # Gathers are the lesser evil there, for a store of less than a word takes atomics.
    is_packed = any(scalar_of(store.memref) in PACKED_WIDTHS for store in stores)
    return (
        bool(stores)
        and set(stores) <= set(rows)
        and (is_packed or 2 * len(rows) > len(gathers))
        and all((offset - offset.constant).divided_by(LANES) for offset in offsets)
    )


def _reach(accesses: Accesses, counter: SSAValue) -> int:
    """How many more rows along this counter a point reads than its own, so shares with others."""
    offsets: dict[SSAValue, list[int]] = {}
    for load in (access for access in accesses.all if isinstance(access, memref.LoadOp)):
        if load.parent_op() is not accesses.loop and accesses.motion(load, counter) is Motion.STILL:
            return _SHARED_BY_ALL
        for index in load.indices:
            if (offset := accesses.offset(index, counter)).is_constant:
                offsets.setdefault(load.memref, []).append(offset.constant)
    return max((max(found) - min(found) for found in offsets.values()), default=0)


def _tile(sizes: list[int], reaches: list[int], ops: int) -> Triple:
    """Rows that share loads pay for the registers that they take, up to four in all."""
    match reaches:
        case [y]:
            rows = [4 if y > 4 else 2 if y else 1, 1]
        case [y, z]:
            rows = [2 if y else 1, 2 if z else 1]
        case _:
            rows = [1, 1]
    rows = [
        min(count, 1 << size.bit_length() - 1) for count, size in zip(rows, sizes[1:], strict=True)
    ]
    while (points := math.prod(rows)) > 1 and (
        math.prod(sizes) < _MIN_THREADS * LANES * points or ops * points > _MAX_UNROLLED_OPS
    ):
        rows[rows.index(max(rows))] //= 2
    return LANES, rows[0], rows[1]


def _idles(count: int, width: int) -> bool:
    return 8 * (-count % width) > count


def _workgroup(threads: list[int], tile: Triple, has_loops: bool) -> Triple:
    """A brick, so that threads share cache lines. What a short axis leaves, the others take."""
    budget = 256 if tile[0] == 1 else 128
    if has_loops:  # Few threads with much to do had better be spread over all the cores.
        budget = min(budget, max(32, 1 << (math.prod(threads) // _MIN_GROUPS).bit_length() >> 1))
    most = [1 << (count - 1).bit_length() for count in threads]
    # A row that would leave many threads idle is cut finer, down to a cache line.
    while (
        4 * tile[0] * min(most[0], 32) > _LINE_BYTES
        and threads[1] > 1
        and _idles(threads[0], min(most[0], 32))
    ):
        most[0] = min(most[0], 32) // 2
    shape = list(map(min, most, (16, budget // 32, 2) if tile[2] > 1 else (32, budget // 32, 1)))
    for axis, limit in ((1, budget), (2, 64), (0, budget)):
        shape[axis] = min(most[axis], limit, shape[axis] * budget // math.prod(shape))
    return shape[0], shape[1], shape[2]
