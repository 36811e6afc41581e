"""Copies a loop's body so that one thread computes four neighbours in each of several rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import cast

from xdsl.dialects import memref, scf
from xdsl.ir import Operation, Region, SSAValue

from kernelpad.ir.builder import Builder, body_of, named, terminator_of
from kernelpad.ir.dialects.device_ops import mark_speculative
from kernelpad.ir.types import LANES, scalar_of, vector_of
from kernelpad.schedule.accesses import Accesses

_HAS_VECTOR_FORM = {
    *(f"arith.{name}" for name in ("addf", "subf", "mulf", "divf", "negf")),
    *("math.fma", "math.absf"),
}
_HAS_I32_VECTOR_FORM = {f"arith.{name}" for name in ("addi", "subi", "muli")}


@dataclass
class _Wide:
    """A value at four neighbouring points: as a vector, as four scalars, or both."""

    vector: SSAValue | None = None
    lanes: list[SSAValue | None] = field(default_factory=lambda: [None] * LANES)


@dataclass
class Row:
    """Four neighbouring points of a thread's tile."""

    values: dict[SSAValue, SSAValue]  # What is the same at all four, the counters among them.
    guard: SSAValue | None  # True if the row is within the loop's bounds; None if it always is.
    wide: dict[SSAValue, _Wide] = field(default_factory=dict)


@dataclass(frozen=True)
class Tail:
    """The last vector of a row may stick out."""

    remaining: SSAValue  # Points from the vector's first to the row's end.
    lanes: int | None  # How many of a short vector's lanes count, if that is known.


class Widener:
    def __init__(self, accesses: Accesses, counter: SSAValue, tail: Tail | None) -> None:
        self._accesses = accesses
        self._counter = counter
        self._varying = accesses.dependents(counter)
        self._tail = tail

    def emit(self, builder: Builder, region: Region, rows: Sequence[Row]) -> None:
        """Row after row; but the rows share each inner loop, and the stores wait for all loads."""
        ops = body_of(region)
        stores: list[memref.StoreOp] = []
        while ops and isinstance(last := ops[-1], memref.StoreOp):
            stores.insert(0, last)
            ops.pop()
        run: list[Operation] = []
        for op in ops:
            if isinstance(op, scf.ForOp):
                self._emit_run(builder, run, rows)
                self._emit_loop(builder, op, rows)
                run = []
            else:
                run.append(op)
        self._emit_run(builder, run, rows)
        self._store(builder, stores, rows)

    def _emit_run(self, builder: Builder, ops: Sequence[Operation], rows: Sequence[Row]) -> None:
        for row in rows:
            for op in ops:
                builder.origin = op
                if row is not rows[0] and not op.operands:
                    row.values[op.results[0]] = rows[0].values[op.results[0]]
                elif isinstance(op, memref.StoreOp):
                    self._store(builder, [op], [row])
                elif op.results[0] not in self._varying:
                    self._speculate(builder.keep(op.clone_without_regions(row.values)), row, False)
                elif isinstance(op, memref.LoadOp) and self._accesses.is_row_access(
                    op, self._counter
                ):
                    self._load(builder, op, row)
                elif op.name in _HAS_VECTOR_FORM or (
                    op.name in _HAS_I32_VECTOR_FORM and scalar_of(op.results[0]) == "i32"
                ):
                    vectors = [self._vector(builder, operand, row) for operand in op.operands]
                    wide = builder.op(op.name, vectors, [vectors[0].type], **op.properties)
                    self._define(row, op.results[0], wide.results[0])
                else:
                    self._emit_lanes(builder, op, row)

    def _emit_lanes(self, builder: Builder, op: Operation, row: Row) -> None:
        """An offset from the counter gets its first lane alone: the others are seldom needed."""
        for result in op.results:
            row.wide[result] = _Wide()
        is_offset = op.name == "arith.addi" and self._varying & {*op.operands} == {self._counter}
        for lane in range(1 if is_offset else LANES):
            mapping = {operand: self._lane(builder, operand, row, lane) for operand in op.operands}
            copy = builder.keep(op.clone_without_regions(mapping))
            self._speculate(copy, row, lane > 0)
            for result, value in zip(op.results, copy.results, strict=True):
                row.wide[result].lanes[lane] = value

    def _emit_loop(self, builder: Builder, loop: scf.ForOp, rows: Sequence[Row]) -> None:
        builder.origin = loop
        counter, *carried = loop.body.block.args

        def define_all(originals: Sequence[SSAValue], vectors: Sequence[SSAValue]) -> None:
            pairs = ((row, original) for row in rows for original in originals)
            for (row, original), vector in zip(pairs, vectors, strict=True):
                self._define(row, original, vector)

        def body(inner: Builder, at: SSAValue, vectors: Sequence[SSAValue]) -> list[SSAValue]:
            for row in rows:
                row.values[counter] = named(at, counter.name_hint)
            define_all(carried, vectors)
            self.emit(inner, loop.body, rows)
            ends = terminator_of(loop.body).operands
            return [self._vector(inner, value, row) for row in rows for value in ends]

        lower, upper, step = (rows[0].values.get(bound, bound) for bound in loop.operands[:3])
        initial = [self._vector(builder, value, row) for row in rows for value in loop.iter_args]
        define_all(loop.results, builder.loop(lower, upper, step, initial, body))

    def _load(self, builder: Builder, op: memref.LoadOp, row: Row) -> None:
        indices = [self._lane(builder, index, row, 0) for index in op.indices]
        load = builder.op("vector.load", [op.memref, *indices], [vector_of(op.res.type)])
        self._speculate(load, row, False)
        self._define(row, op.res, load.results[0])

    def _store(self, builder: Builder, ops: Sequence[memref.StoreOp], rows: Sequence[Row]) -> None:
        whole, short, tail = builder, None, self._tail
        if ops and tail:
            whole, short = builder.either(builder.compare("sge", tail.remaining, LANES))
        for row in rows if ops else ():
            inner = whole if row.guard is None else whole.when(row.guard)
            for op in ops:
                inner.origin = op
                indices = [self._lane(inner, index, row, 0) for index in op.indices]
                inner.op("vector.store", [self._vector(inner, op.value, row), op.memref, *indices])
        if short and tail:
            for lane in range(tail.lanes or LANES - 1):
                if lane and tail.lanes is None:
                    short = short.when(short.compare("sgt", tail.remaining, lane))
                self._store_lane(short, ops, rows, lane)

    def _store_lane(
        self, builder: Builder, ops: Sequence[memref.StoreOp], rows: Sequence[Row], lane: int
    ) -> None:
        for row in rows:
            inner = builder if row.guard is None else builder.when(row.guard)
            for op in ops:
                inner.origin = op
                indices = [self._lane(inner, index, row, lane) for index in op.indices]
                inner.store(self._lane(inner, op.value, row, lane), op.memref, indices)

    def _speculate(self, op: Operation, row: Row, past_first_lane: bool) -> None:
        """A row's last vector needs no mark: it sticks out by less than every buffer's slack."""
        may_stick_out = row.guard is not None or (past_first_lane and self._tail is not None)
        if may_stick_out and op.name.endswith(".load"):
            mark_speculative(op)

    def _define(self, row: Row, original: SSAValue, vector: SSAValue) -> None:
        row.wide[original] = _Wide(named(vector, original.name_hint))

    # These two make what is missing where it is asked for, and keep none of it: it might not
    # dominate the next use. Repeats are merged later.

    def _vector(self, builder: Builder, value: SSAValue, row: Row) -> SSAValue:
        type = vector_of(value.type)
        if value not in self._varying:
            return builder.compute("vector.broadcast", row.values.get(value, value), type=type)
        if value in row.wide and (vector := row.wide[value].vector):
            return vector
        lanes = [self._lane(builder, value, row, lane) for lane in range(LANES)]
        return builder.compute("vector.from_elements", *lanes, type=type)

    def _lane(self, builder: Builder, value: SSAValue, row: Row, lane: int) -> SSAValue:
        if value is self._counter:
            return builder.value(builder.add(row.values[value], lane))
        if value not in self._varying:
            return row.values.get(value, value)
        wide = row.wide[value]
        if wide.vector is not None:
            return builder.extract(wide.vector, lane)
        if (scalar := wide.lanes[lane]) is not None:
            return scalar
        op = cast(Operation, value.owner)
        return builder.compute(op.name, *(self._lane(builder, o, row, lane) for o in op.operands))
