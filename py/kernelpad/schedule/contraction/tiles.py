"""Runs a contraction in tiles: of the factors in workgroup memory, and of the sums in registers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import takewhile

from xdsl.dialects import memref
from xdsl.dialects.builtin import MemRefType, ModuleOp
from xdsl.ir import Region, SSAValue

from kernelpad.ir.builder import Builder, Index, body_of, named, replace
from kernelpad.ir.diagnostics import Fault
from kernelpad.ir.dialects.gpu_launch import LaunchOp
from kernelpad.ir.types import INDEX, LANES, scalar_of, vector_of
from kernelpad.loops.edits import copy_ops
from kernelpad.schedule.accesses import Accesses, Motion
from kernelpad.schedule.contraction.recognise import (
    RING,
    Contraction,
    Factor,
    contraction_of,
)
from kernelpad.schedule.nests import unflatten
from kernelpad.schedule.profiles import Profile
from kernelpad.schedule.schedules import Schedule, Tiled
from kernelpad.schedule.situation import (
    Array,
    Axes,
    Capacity,
    Situation,
    count_of,
    counters_at,
    loops_in,
)

_SHAPES = [
    Tiled((16, 8), (8, 8), 16),
    Tiled((16, 16), (8, 8), 8),
    Tiled((16, 16), (8, 8), 16),
    Tiled((16, 8), (8, 8), 8),
    Tiled((8, 16), (8, 8), 16),
    Tiled((16, 8), (4, 8), 16),
    Tiled((16, 16), (4, 4), 16),
    Tiled((16, 8), (4, 4), 16),
    Tiled((8, 8), (4, 4), 16),
    Tiled((8, 8), (4, 4), 32),
]
_MAX_OUTPUTS, _MAX_DEPTH, _MAX_OPS = 128, 32, 8000
_MIN_PRODUCTS = 1 << 24  # Fewer are done sooner than the kernel is built.
_MIN_SIDE = 16
_THREADS_TO_HIDE_LATENCY = 128
_ADDRESS_REGISTERS = 24


def _tile(schedule: Tiled) -> tuple[int, int]:
    """Its columns and its rows."""
    return schedule.threads[0] * schedule.outputs[0], schedule.threads[1] * schedule.outputs[1]


def _bytes(schedule: Tiled) -> int:
    """Of workgroup memory."""
    width, height = _tile(schedule)
    return 4 * (height * (schedule.depth + LANES) + schedule.depth * width)


def registers(schedule: Tiled) -> int:
    """A thread's sums, the factors that it is multiplying, and its share of the next tiles."""
    across, down = schedule.outputs
    fetched = sum(_tile(schedule)) * schedule.depth // math.prod(schedule.threads)
    return across * down + LANES * down + across + fetched + _ADDRESS_REGISTERS


def _is_within(schedule: Tiled, gpu: Profile) -> bool:
    return (
        registers(schedule) <= gpu.registers_in_thread and _bytes(schedule) <= gpu.workgroup_bytes
    )


class Tiles:
    """Raises `Fault` if the loop is no contraction."""

    def __init__(self, situation: Situation) -> None:
        self._situation = situation
        if not situation.is_safe:
            raise Fault("an access may be out of bounds")
        _, found = self._instantiate()
        self._sizes = [
            *map(count_of, (found.columns.axes, found.rows.axes, found.terms, found.batch))
        ]
        self._tail = len(body_of(found.loop.body))

    def _instantiate(self) -> tuple[ModuleOp, Contraction]:
        module, block = self._situation.instantiate()
        found = next(map(contraction_of, loops_in(block)), None)
        if found is None:
            raise Fault("it is not a sum of products of rows and columns")
        if self._situation.options.float == "strict" and scalar_of(found.sum.results[0]) == "f32":
            raise Fault("tiles would reorder its sums")
        arrays = zip(block.args, self._situation.arguments, strict=True)
        homes: dict[SSAValue, int] = {
            value: array.allocation for value, array in arrays if isinstance(array, Array)
        }
        written = {
            homes.get(op.memref)
            for op in body_of(found.loop.body)
            if isinstance(op, memref.StoreOp)
        }
        if any(homes.get(array) in written for array in found.read):
            raise Fault("it writes an array that its products read")
        return module, found

    def candidates(self, capacity: Capacity) -> list[Schedule]:
        gpu = capacity.profile
        found = (each for each in _SHAPES if self.fits(each, capacity) and _is_within(each, gpu))
        return [*sorted(found, key=partial(self._cost, gpu=gpu))]

    def _cost(self, schedule: Tiled, gpu: Profile) -> float:
        """The instructions of the busiest core, more for each that it must wait out."""
        (columns, rows, terms, batch), (across, down) = self._sizes, schedule.outputs
        width, height = _tile(schedule)
        tiles = math.ceil(columns / width) * math.ceil(rows / height) * batch
        groups, threads = math.ceil(tiles / gpu.cores), math.prod(schedule.threads)
        staging = 2 * (width + height) / threads + 16 / schedule.depth
        work = (terms + -terms % schedule.depth) * (across * down + across + down + staging)
        waiting = 1 + threads / 2048  # At barriers, which cost a large workgroup more.
        waves = math.ceil(groups * threads * registers(schedule) / gpu.registers_in_core)
        zeroing = waves * _bytes(schedule) / 4 * gpu.zeroing_seconds * gpu.instructions_a_second
        return (groups * threads + _THREADS_TO_HIDE_LATENCY) * work * waiting + zeroing

    def worthwhile(self, capacity: Capacity) -> list[Schedule]:
        is_large = math.prod(self._sizes) >= _MIN_PRODUCTS and min(self._sizes[:3]) >= _MIN_SIDE
        return self.candidates(capacity) if is_large else []

    def fits(self, schedule: Schedule, capacity: Capacity) -> bool:
        if not isinstance(schedule, Tiled):
            return False
        (width, height), threads, depth = (
            _tile(schedule),
            math.prod(schedule.threads),
            schedule.depth,
        )
        outputs = math.prod(schedule.outputs)
        return (
            0 < threads <= capacity.threads
            and 0 < outputs <= min(_MAX_OUTPUTS, _MAX_OPS // self._tail)
            and 0 < depth <= _MAX_DEPTH
            and schedule.outputs[0] % LANES == depth % LANES == 0
            and all(side * depth % (threads * LANES) == 0 for side in (width, height))
            and _bytes(schedule) <= capacity.workgroup_bytes
        )

    def build(self, schedule: Schedule) -> ModuleOp:
        assert isinstance(schedule, Tiled)
        module, found = self._instantiate()
        host, (width, height) = Builder.before(found.loop), _tile(schedule)
        kernel = host.inside(*[INDEX] * 12)
        _Kernel(kernel, found, schedule).write()
        kernel.op("gpu.terminator")
        columns, rows, _, batch = self._sizes
        sizes = [-(-columns // width), -(-rows // height), batch, *schedule.threads, 1]
        host.insert(LaunchOp.of(host.values(sizes), Region(kernel.block)))
        replace(found.loop)
        return module


@dataclass(frozen=True)
class _Share:
    """Four neighbours in a row of a tile, which one thread fetches."""

    factor: Factor
    tile: SSAValue
    row: SSAValue
    vector: SSAValue


class _Kernel:
    """The left tile holds rows by terms, and the right one terms by columns."""

    def __init__(self, builder: Builder, found: Contraction, schedule: Tiled) -> None:
        self._builder, self._found, self._schedule = builder, found, schedule
        self._accesses = Accesses(found.loop)
        self._element = found.sum.results[0].type
        self._add, self._multiply = RING[scalar_of(found.sum.results[0])]
        self._x, self._y = (named(builder.id("thread_id", n), "xy"[n]) for n in range(2))
        width, height = _tile(schedule)
        self._column = named(
            builder.value(builder.mul(builder.id("block_id", 0), width // LANES)), "first_vector"
        )
        self._row = named(
            builder.value(builder.mul(builder.id("block_id", 1), height)), "first_row"
        )
        self._batch = counters_at(builder, found.batch, builder.id("block_id", 2))
        # The padding keeps threads that read down a column off each other's banks.
        self._left = self._declare("left", height, schedule.depth + LANES)
        self._right = self._declare("right", schedule.depth, width)
        self._shares = [
            *self._share_out(found.rows, self._left, height, schedule.depth, found.terms),
            *self._share_out(found.columns, self._right, schedule.depth, width, found.columns.axes),
        ]

    def _declare(self, name: str, *shape: int) -> SSAValue:
        return named(self._builder.local(MemRefType(self._element, shape), shared=True), name)

    def _share_out(
        self, factor: Factor, tile: SSAValue, rows: int, columns: int, along: Axes
    ) -> list[_Share]:
        """Neighbouring threads take what is neighbouring in memory."""
        builder, threads = self._builder, math.prod(self._schedule.threads)
        thread = builder.add(builder.mul(self._y, self._schedule.threads[0]), self._x)
        motions = (
            self._accesses.motion(op, [*along][-1])
            for op in factor.ops
            if isinstance(op, memref.LoadOp)
        )
        order = -1 if Motion.SCATTERED in motions else 1
        shares = []
        for first in range(0, rows * columns // LANES, threads):
            number = builder.value(builder.add(thread, first))
            row, vector = unflatten(builder, number, [rows, columns // LANES][::order])[::order]
            shares.append(_Share(factor, tile, row, vector))
        return shares

    def write(self) -> None:
        builder, (across, down) = self._builder, self._schedule.outputs
        rounds, count = -(-count_of(self._found.terms) // self._schedule.depth), len(self._shares)

        def body(inner: Builder, number: SSAValue, carried: Sequence[SSAValue]) -> list[SSAValue]:
            for share, vector in zip(self._shares, carried, strict=False):
                place = [share.row, inner.mul(share.vector, LANES)]
                inner.op("vector.store", [named(vector, "fetched"), share.tile, *place])
            inner.wait()
            following = inner.compute(
                "arith.minsi", inner.add(named(number, "round"), 1), rounds - 1
            )
            fetched = [self._fetch(inner, share, following) for share in self._shares]
            sums = self._accumulate(inner, [named(each, "sum") for each in carried[count:]])
            inner.wait()
            return [*fetched, *sums]

        zeros = self._splat(builder, builder.constant(self._identity, self._element))
        initial = [self._fetch(builder, share, 0) for share in self._shares]
        results = builder.loop(0, rounds, 1, [*initial, *[zeros] * (down * across // LANES)], body)
        self._finish(results[count:])

    @property
    def _identity(self) -> float:
        return -0.0 if self._add == "arith.addf" else 0

    def _splat(self, builder: Builder, scalar: SSAValue) -> SSAValue:
        return builder.compute("vector.broadcast", scalar, type=vector_of(self._element))

    def _fetch(self, builder: Builder, share: _Share, number: Index) -> SSAValue:
        """Past the last row or column anything will do; past the last term, the product is zero."""
        factor, terms, depth = share.factor, self._found.terms, self._schedule.depth
        is_left = share.tile is self._left
        if is_left:
            across, row = factor.axes, builder.add(self._row, share.row)
            along, vector = terms, builder.add(builder.mul(number, depth // LANES), share.vector)
        else:
            across, row = terms, builder.add(builder.mul(number, depth), share.row)
            along, vector = factor.axes, builder.add(self._column, share.vector)
        fixed = self._batch | counters_at(
            builder, across, builder.compute("arith.minsi", row, count_of(across) - 1)
        )
        first, (last, run) = builder.mul(vector, LANES), [*along.items()][-1]
        load = factor.ops[-1] if factor.ops else None
        if (
            isinstance(load, memref.LoadOp)
            and len(run) % LANES == 0
            and self._accesses.is_row_access(load, last)
        ):
            inside = builder.compute("arith.minsi", vector, count_of(along) // LANES - 1)
            mapping = fixed | counters_at(builder, along, inside, LANES)
            copy_ops(builder, factor.ops[:-1], mapping)
            operands = [mapping.get(value, value) for value in load.operands]
            whole = builder.op("vector.load", operands, [vector_of(self._element)]).results[0]
            if count_of(terms) % depth == 0:
                return whole
            lanes = [builder.extract(whole, lane) for lane in range(LANES)]
        else:
            lanes = []
            for lane in range(LANES):
                inside = builder.compute(
                    "arith.minsi", builder.add(first, lane), count_of(along) - 1
                )
                mapping = fixed | counters_at(builder, along, inside)
                copy_ops(builder, factor.ops, mapping)
                lanes.append(mapping.get(factor.value, factor.value))
        if count_of(terms) % depth:
            zero = builder.constant(self._identity if is_left else 0, self._element)
            for lane, value in enumerate(lanes):
                is_term = builder.compare(
                    "slt", builder.add(first, lane) if is_left else row, count_of(terms)
                )
                lanes[lane] = builder.compute("arith.select", is_term, value, zero)
        return builder.compute("vector.from_elements", *lanes, type=vector_of(self._element))

    def _places(self, builder: Builder) -> tuple[list[Index], list[Index]]:
        """A thread's rows and its vectors' first columns, interleaved with its neighbours'."""
        (across, down), (columns, rows) = self._schedule.threads, self._schedule.outputs
        return (
            [builder.add(self._y, n * down) for n in range(rows)],
            [builder.mul(builder.add(self._x, n * across), LANES) for n in range(columns // LANES)],
        )

    def _accumulate(self, builder: Builder, sums: list[SSAValue]) -> list[SSAValue]:
        rows, columns = self._places(builder)

        def load(tile: SSAValue, *place: Index) -> SSAValue:
            op = builder.op("vector.load", [tile, *place], [vector_of(self._element)])
            return named(op.results[0], "a" if tile is self._left else "b")

        for first in range(0, self._schedule.depth, LANES):
            lefts = [load(self._left, row, first) for row in rows]
            for lane in range(LANES):
                rights = [load(self._right, first + lane, column) for column in columns]
                scalars = [self._splat(builder, builder.extract(left, lane)) for left in lefts]
                products = [builder.compute(self._multiply, a, b) for a in scalars for b in rights]
                sums = [
                    builder.compute(self._add, *pair) for pair in zip(sums, products, strict=True)
                ]
        return sums

    def _finish(self, sums: Sequence[SSAValue]) -> None:
        """The loop's own body, once for each output, with the finished sum in place of its nest."""
        builder, found, (width, height) = self._builder, self._found, _tile(self._schedule)
        rows, columns = self._places(builder)
        ops, remaining, count = body_of(found.loop.body), iter(sums), count_of(found.columns.axes)
        before, after = ops[: ops.index(found.sum)], ops[ops.index(found.sum) + 1 :]
        # A row's first loads go together, for a driver cannot move them past the stores.
        early = [*takewhile(lambda op: not isinstance(op, memref.StoreOp), before)]

        def within(outer: Builder, position: Index, size: int, span: int) -> Builder:
            return outer.when(outer.compare("slt", position, size)) if size % span else outer

        for row in (builder.add(self._row, row) for row in rows):
            line = within(builder, row, count_of(found.rows.axes), height)
            fixed, outputs = self._batch | counters_at(line, found.rows.axes, row), []
            for column in columns:
                vector, first = next(remaining), line.add(line.mul(self._column, LANES), column)
                for lane in range(LANES):
                    inside = position = line.add(first, lane)
                    if count % width:
                        inside = line.compute("arith.minsi", position, count - 1)
                    mapping = fixed | counters_at(line, found.columns.axes, inside)
                    copy_ops(line, early, mapping)
                    outputs.append((position, line.extract(vector, lane), mapping))
            for position, total, mapping in outputs:
                inner = within(line, position, count, width)
                copy_ops(inner, before[len(early) :], mapping)
                start = mapping.get(found.sum.iter_args[0], found.sum.iter_args[0])
                mapping[found.sum.results[0]] = inner.compute(self._add, start, total)
                copy_ops(inner, after, mapping)
