"""Copies a loop's body so that one thread computes four neighbours in each of several rows."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import cast

from xdsl.dialects import memref, scf
from xdsl.ir import BlockArgument, Operation, Region, SSAValue

from kernelpad.analysis.trips import static_range
from kernelpad.ir.builder import (
    Builder,
    body_of,
    captured_by,
    constant_of,
    find,
    is_outside,
    named,
    producer,
    terminator_of,
    walk,
)
from kernelpad.ir.dialects.device_ops import mark_speculative
from kernelpad.ir.dialects.scf import UNSIGNED
from kernelpad.ir.scalars import predicate_of
from kernelpad.ir.traits import divisor_of, is_pure
from kernelpad.ir.types import INDEX, LANES, is_memref, scalar_of, vector_of
from kernelpad.loops.edits import copy_ops
from kernelpad.schedule.accesses import Accesses

_HAS_VECTOR_FORM = {
    *(f"arith.{name}" for name in ("addf", "subf", "mulf", "divf", "negf")),
    *("math.fma", "math.absf"),
}
_HAS_I32_VECTOR_FORM = {f"arith.{name}" for name in ("addi", "subi", "muli")}

_ON_SUBSCRIPTS = {
    f"arith.{name}"
    for name in ("constant", "addi", "subi", "muli", "cmpi", "andi", "ori", "select")
}
_MAX_SPECULATED = 32  # Ops in a branch whose arms are both run.


def has_lanes(op: Operation, accesses: Accesses, lanes: Collection[str]) -> bool:
    """Whether a `Widener` can take it, the ops in it aside. `lanes` are a vector's types."""
    loop = accesses.loop
    if isinstance(op, scf.ForOp):
        is_uniform = UNSIGNED not in op.attributes and all(
            accesses.dependents(counter).isdisjoint(op.operands[:3])
            for counter in loop.body.block.args
        )
        return is_uniform and all(not is_memref(r) and scalar_of(r) in lanes for r in op.results)
    if isinstance(op, memref.LoadOp | memref.StoreOp):
        return is_outside(op.memref, loop) and scalar_of(op.memref) in lanes
    if any(is_memref(result) or scalar_of(result) not in (*lanes, "i1") for result in op.results):
        return False
    if isinstance(op, scf.IfOp):
        return bool(op.results) and not find(op, scf.ForOp) and not find(op, memref.StoreOp)
    return op.name in ("scf.yield", "scf.reduce") or is_pure(op)


def _may_run_both_arms(branch: Operation) -> bool:
    """Its loads can be kept within their buffers, and nothing else in it can go wrong."""

    def is_harmless(op: Operation) -> bool:
        return op.name in _ON_SUBSCRIPTS or (
            divisor_of(op) is None and INDEX not in op.result_types
        )

    ops = walk(branch)
    return len(ops) <= _MAX_SPECULATED and all(map(is_harmless, ops))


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

    def give(self, original: SSAValue, vector: SSAValue) -> None:
        self.wide[original] = _Wide(vector)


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
        self._is_unguarded = False  # In an arm that runs whatever its branch's condition is.

    def emit(self, builder: Builder, region: Region, rows: Sequence[Row]) -> None:
        self.emit_ops(builder, body_of(region), rows)

    def evaluate(
        self, builder: Builder, ops: Sequence[Operation], value: SSAValue, row: Row
    ) -> SSAValue:
        """The vector of a value that the ops compute."""
        self.emit_ops(builder, ops, [row])
        return self._vector(builder, value, row)

    def emit_ops(self, builder: Builder, ops: Sequence[Operation], rows: Sequence[Row]) -> None:
        """Row after row; but the rows share each inner loop, and the stores wait for all loads."""
        ops = [*ops]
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
                    copy_ops(builder, [op], row.values)
                    self._speculate(cast(Operation, row.values[op.results[0]].owner), row, False)
                elif isinstance(op, scf.IfOp):
                    self._emit_branch(builder, op, row)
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
        inputs = [*op.operands, *(captured_by(op) if op.regions else ())]
        for lane in range(1 if is_offset else LANES):
            mapping = {each: self._lane(builder, each, row, lane) for each in inputs}
            copy = builder.keep(op.clone(mapping))
            self._speculate(copy, row, lane > 0)
            for result, value in zip(op.results, copy.results, strict=True):
                row.wide[result].lanes[lane] = value

    def _emit_branch(self, builder: Builder, op: scf.IfOp, row: Row) -> None:
        """A pad's load is made in any case, and a concatenation's where its vector lies."""
        has_vectors = all(scalar_of(result) not in ("i1", "index") for result in op.results)
        is_alike = self._is_alike(op.cond)
        is_either = all(any(find(each, memref.LoadOp) for each in arm.ops) for arm in op.regions)
        if has_vectors and not (is_alike and is_either) and _may_run_both_arms(op):
            was_unguarded, self._is_unguarded = self._is_unguarded, True
            arms = [self._emit_arm(builder, arm, row) for arm in op.regions]
            self._is_unguarded = was_unguarded
            vectors = [
                self._select(builder, op.cond, row, pair) for pair in zip(*arms, strict=True)
            ]
        elif has_vectors and is_alike:
            condition, blocks = self._lane(builder, op.cond, row, 0), []
            for arm in op.regions:
                inner = builder.inside()
                inner.op("scf.yield", self._emit_arm(inner, arm, row))
                blocks.append(inner.block)
            types = [vector_of(type) for type in op.result_types]
            vectors = builder.op("scf.if", [condition], types, blocks).results
        else:
            return self._emit_lanes(builder, op, row)
        for result, vector in zip(op.results, vectors, strict=True):
            self._define(row, result, vector)

    def _emit_arm(self, builder: Builder, arm: Region, row: Row) -> list[SSAValue]:
        self._emit_run(builder, body_of(arm), [row])
        return [self._vector(builder, value, row) for value in terminator_of(arm).operands]

    def _select(
        self, builder: Builder, condition: SSAValue, row: Row, pair: Sequence[SSAValue]
    ) -> SSAValue:
        is_alike, lanes = self._is_alike(condition), []
        for lane in range(LANES):
            holds = self._lane(builder, condition, row, 0 if is_alike else lane)
            arms = [builder.extract(vector, lane) for vector in pair]
            lanes.append(builder.compute("arith.select", holds, *arms))
        return builder.gather(lanes)

    def _is_alike(self, condition: SSAValue) -> bool:
        """In all four lanes, as is a test of the counter against the start of a vector."""
        if condition not in self._varying:
            return True
        if both := producer(condition, "arith.andi", "arith.ori"):
            return all(map(self._is_alike, both.operands))
        test, counts = (
            producer(condition, "arith.cmpi"),
            static_range(cast(BlockArgument, self._counter)),
        )
        if not test or not counts or predicate_of(test) not in ("slt", "sge"):
            return False
        offset = self._accesses.offset(test.operands[0], self._counter)
        bound = constant_of(test.operands[1])
        if bound is None or not offset.is_constant:
            return False
        return (counts.start + offset.constant - bound) % LANES == 0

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
                inner.store_vector(self._vector(inner, op.value, row), op.memref, indices)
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
        if may_stick_out or self._is_unguarded:
            for each in walk(op):
                if each.name.endswith(".load"):
                    mark_speculative(each)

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
        return builder.gather(lanes)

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
