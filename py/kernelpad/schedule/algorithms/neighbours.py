"""Takes into an op's kernels the maps that make its inputs, and the one that uses its outputs."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import product
from typing import cast

from xdsl.dialects import memref, scf
from xdsl.ir import Block, BlockArgument, Operation, SSAValue
from xdsl.rewriter import Rewriter

from kernelpad.analysis.aliases import Aliases, root_of
from kernelpad.analysis.trips import counters_of, static_range
from kernelpad.ir.builder import (
    Builder,
    Index,
    body_of,
    captured_by,
    constant_of,
    move_before,
    named,
    producer,
    replace,
    walk,
)
from kernelpad.ir.dialects.algorithms import LinewiseOp
from kernelpad.ir.dialects.dispatch import EmptyOp
from kernelpad.ir.origins import Origin, origin_of
from kernelpad.ir.traits import has_no_effect, is_pure, is_structure
from kernelpad.ir.types import (
    LANES,
    is_memref,
    layout_of,
    memref_type,
    scalar_of,
    shape_of,
)
from kernelpad.loops.effects import Touch
from kernelpad.lower.eligibility import find_obstacle
from kernelpad.schedule.algorithms.code import Values

_MOST_OPS = 48  # Of a map, for it is copied for each element that a thread holds.
_MOST_ARRAYS = 6  # Of the op and its maps together. Two bindings are left for tables.
_REACH = 48  # How many ops away a map may stand.


class Ends:
    """Reads an op's inputs and writes its outputs. Here they are arrays, and no more."""

    def __init__(self, inputs: Values, outputs: Values) -> None:
        self.inputs, self.outputs = inputs, outputs
        self._makers: dict[SSAValue, memref.StoreOp] = {}
        self._user: Operation | None = None
        self._places: Values = ()  # Where the user reads the outputs.
        self._kept = outputs
        self.is_settled = False  # Then it takes no more maps.

    @property
    def maps(self) -> list[Operation]:
        loops = (*(store.parent_op() for store in self._makers.values()), self._user)
        return [*dict.fromkeys(filter(None, loops))]

    def read(self, b: Builder, number: int, at: Sequence[Index]) -> SSAValue:
        return self._read(b, self.inputs[number], at, 1)[0]

    def read_all(self, b: Builder, at: Sequence[Index]) -> Values:
        return self.read_row(b, at, 1)[0]

    def write_all(self, b: Builder, at: Sequence[Index], values: Values) -> None:
        self.write_row(b, at, [values])

    def read_row(self, b: Builder, at: Sequence[Index], count: int) -> list[Values]:
        """So many elements along the last axis. Four are a vector, where they can be."""
        return [*zip(*(self._read(b, array, at, count) for array in self.inputs), strict=True)]

    def write_row(self, b: Builder, at: Sequence[Index], elements: Sequence[Values]) -> None:
        results = dict[SSAValue, Values](
            zip(self.outputs, zip(*elements, strict=True), strict=True)
        )
        for array in self._kept:
            _store_row(b, results[array], array, at)
        if self._user is None:
            return
        for index, place, size in zip(
            at, self._places, shape_of(self.outputs[0].type), strict=True
        ):
            if (stop := cast(range, _values_of(place)).stop) != size:
                b = b.when(b.compare("slt", index, stop))
        copies = _copies(b, self._user, self._places, at, len(elements), results)
        # A thread that stores a vector must own all the vectors that it stores to.
        are_rows = all(_runs_along(store, self._places[-1]) for store in _stores(self._user))
        for store in _stores(self._user):
            values = [copy.get(store.value, store.value) for copy in copies]
            origin, b.origin = b.origin, store
            if are_rows:
                _store_row(b, values, store.memref, _indices(store, copies[0]))
            else:
                for value, copy in zip(values, copies, strict=True):
                    b.store(value, store.memref, _indices(store, copy))
            b.origin = origin

    def _read(self, b: Builder, array: SSAValue, at: Sequence[Index], count: int) -> Values:
        if (store := self._makers.get(array)) is None:
            return _load_row(b, array, at, count)
        copies = _copies(b, cast(Operation, store.parent_op()), store.indices, at, count, {})
        return [copy.get(store.value, store.value) for copy in copies]

    def take_makers(self) -> None:
        """From now on it computes, as it reads them, the inputs that a map makes for it alone."""

    def take_user(self, *, of_part: bool = False) -> None:
        """From now on it runs the map that follows, as it writes each element just once.

        A map `of_part` of the outputs will do only if the elements are written one at a time.
        """


class FusedEnds(Ends):
    def __init__(self, op: LinewiseOp, aliases: Aliases) -> None:
        super().__init__(op.inputs, op.outputs)
        self._op, self._aliases, self._arrays = op, aliases, {*op.values}

    def take_makers(self) -> None:
        op, frees, written = self._op, list[Operation](), set[SSAValue]()
        for each in self._beside("prev_op"):
            if isinstance(each, memref.DeallocOp):
                frees.append(each)
            elif _is_map(each):
                stores = _stores(each)
                targets, sources = {s.memref for s in stores}, _loaded(each)
                if (
                    len(targets) == len(stores)
                    and all(s.memref in op.inputs and _covers(each, s) for s in stores)
                    and all(_is_only_for(array, each, op) for array in targets)
                    and self._are_apart(sources, targets | written)
                    and self._has_room(each, targets)
                ):
                    self._makers |= {store.memref: store for store in stores}
                    move_before(cast(Operation, op.next_op), frees)
                    frees = []
                else:
                    written |= targets
            elif not _is_aside(each):
                return

    def take_user(self, *, of_part: bool = False) -> None:
        op, between = self._op, list[Operation]()
        for loop in self._beside("next_op"):
            if _is_aside(loop):
                between.append(loop)
            elif not isinstance(loop, memref.DeallocOp):
                break
        else:
            return
        if not _is_map(loop):
            return
        loads = [e for e in walk(loop) if isinstance(e, memref.LoadOp) and e.memref in op.outputs]
        stores = _stores(loop)
        targets = {store.memref for store in stores}
        of_part = of_part and targets.isdisjoint(op.outputs)
        if not (
            len({tuple(load.indices) for load in loads}) == 1
            and all(load.parent_op() is loop and _covers(loop, load, of_part) for load in loads)
            and all([*s.indices] == [*loads[0].indices] for s in stores if s.memref in op.outputs)
            and self._are_apart(targets, {*op.inputs}.union(*map(_loaded, self.maps)))
            and self._are_apart((targets | _loaded(loop)) - {*op.outputs}, op.outputs)
        ):
            return
        kept = [a for a in op.outputs if a not in targets and not _is_only_for(a, op, loop)]
        if self._has_room(loop, {*op.outputs} - {*kept} - targets):
            self._user, self._places, self._kept = loop, loads[0].indices, kept
            move_before(op, between)
            for store in stores:
                if _is_filled_by(loop, store):
                    spare_clearing(store.memref)

    def _are_apart(self, these: Iterable[SSAValue], those: Iterable[SSAValue]) -> bool:
        pairs = product(map(root_of, these), map(root_of, those))
        return not any(self._aliases.may_share(*pair) for pair in pairs)

    def _beside(self, direction: str) -> Iterator[Operation]:
        op = self._op
        for _ in range(0 if self.is_settled else _REACH):
            if (op := getattr(op, direction)) is None:
                return
            yield op

    def _has_room(self, loop: Operation, gone: Iterable[SSAValue]) -> bool:
        arrays = (self._arrays | {*filter(is_memref, captured_by(loop))}) - {*gone}
        if len(arrays) <= _MOST_ARRAYS:
            self._arrays = arrays
        return self._arrays is arrays


def spare_clearing(array: SSAValue) -> None:
    """For a new array of which all is written that anything reads."""
    if made := producer(array, "memref.alloc"):
        empty = EmptyOp(made.operands, [], memref_type(array))
        replace(made, [named(Builder.before(made).insert(empty).memref, array.name_hint)])


def drop_if_unused(array: SSAValue) -> None:
    if isinstance(made := array.owner, memref.AllocOp) and not _users(array):
        for op in [*(use.operation for use in array.uses), made]:
            Rewriter.erase_op(op)


def _copies(
    b: Builder,
    loop: Operation,
    counters: Values,
    at: Sequence[Index],
    count: int,
    rows: Mapping[SSAValue, Values],
) -> list[dict[SSAValue, SSAValue]]:
    """Computes a map, short of its stores, at a row of points. It has the `rows` of some arrays."""
    copies = [
        {
            c: b.value(index)
            for c, index in zip(counters, point, strict=True)
            if c in counters_of(loop)
        }
        for point in _row(b, at, count)
    ]
    for op in body_of(loop.regions[0]):
        if isinstance(op, memref.LoadOp) and (op.memref in rows or _runs_along(op, counters[-1])):
            origin, b.origin = b.origin, op  # A fault is reported on its line.
            values = rows.get(op.memref) or _load_row(b, op.memref, _indices(op, copies[0]), count)
            b.origin = origin
            for copy, value in zip(copies, values, strict=True):
                copy[op.res] = value
        elif not isinstance(op, memref.StoreOp):
            for copy in copies:
                b.keep(op.clone(copy))
    return copies


def _row(b: Builder, at: Sequence[Index], count: int) -> list[list[Index]]:
    return [[*at[:-1], b.add(at[-1], n)] for n in range(count)]


def _indices(access: Touch, copy: Mapping[SSAValue, SSAValue]) -> Values:
    return [copy.get(index, index) for index in access.indices]


def _runs_along(access: Touch, counter: SSAValue) -> bool:
    """True if the counter is its last index and no other, and it stays within its array."""
    if [*access.indices[-1:]] != [counter] or counter in access.indices[:-1]:
        return False
    pairs = zip(map(_values_of, access.indices), shape_of(access.memref.type), strict=True)
    return all(values and size and values[0] >= 0 and values[-1] < size for values, size in pairs)


def _values_of(index: SSAValue) -> range | None:
    if (number := constant_of(index)) is not None:
        return range(number, number + 1)
    return static_range(index) if isinstance(index, BlockArgument) else None


def _is_vector(array: SSAValue, count: int) -> bool:
    is_dense = layout_of(memref_type(array))[1][-1] == 1
    return count == LANES and is_dense and scalar_of(array) in ("f32", "i32")


def _load_row(b: Builder, array: SSAValue, at: Sequence[Index], count: int) -> Values:
    if not _is_vector(array, count):
        return [b.load(array, point) for point in _row(b, at, count)]
    vector = b.load_vector(array, at)
    return [b.extract(vector, lane) for lane in range(count)]


def _store_row(b: Builder, values: Values, array: SSAValue, at: Sequence[Index]) -> None:
    if _is_vector(array, len(values)):
        b.store_vector(b.gather(values), array, at)
    else:
        for value, point in zip(values, _row(b, at, len(values)), strict=True):
            b.store(value, array, point)


def _is_aside(op: Operation) -> bool:
    return isinstance(op, memref.AllocOp) or (
        has_no_effect(op) and not op.regions and not is_structure(op)
    )


def _is_map(op: Operation) -> bool:
    if (
        not isinstance(op, scf.ParallelOp)
        or op.results
        or origin_of(op) not in (Origin.PLANNED, Origin.PROVED)
    ):
        return False
    ops = [each for each in walk(op)[1:] if not is_structure(each) and each.operands]
    stores = _stores(op)
    return (
        len(ops) <= _MOST_OPS
        and all(is_pure(each) or isinstance(each, Touch | scf.IfOp) for each in ops)
        and body_of(op.body)[-len(stores) :] == stores
        and find_obstacle(op) is None
    )


def _stores(loop: Operation) -> list[memref.StoreOp]:
    return [op for op in walk(loop) if isinstance(op, memref.StoreOp)]


def _loaded(loop: Operation) -> set[SSAValue]:
    return {op.memref for op in walk(loop) if isinstance(op, memref.LoadOp)}


def _covers(loop: Operation, access: Touch, or_part: bool = False) -> bool:
    """True if the loop's points pair off with the array's elements, or with its first ones."""
    counters = [index for index in access.indices if constant_of(index) is None]
    pairs = zip(map(_values_of, access.indices), shape_of(access.memref.type), strict=True)
    is_each_once = len(counters) == len(counters_of(loop)) and {*counters} == {*counters_of(loop)}
    return is_each_once and all(
        size and values and values == range(min(size, values.stop) if or_part else size)
        for values, size in pairs
    )


def _users(array: SSAValue) -> set[Operation]:
    """The ops of its own block that hold its uses, but for those that free it."""
    ops = (use.operation for use in array.uses if not isinstance(use.operation, memref.DeallocOp))
    block = cast(Block, cast(Operation, array.owner).parent)
    return {cast(Operation, block.find_ancestor_op_in_block(op)) for op in ops}


def _is_only_for(array: SSAValue, *ops: Operation) -> bool:
    return isinstance(array.owner, memref.AllocOp) and _users(array) <= {*ops}


def _is_filled_by(loop: Operation, store: memref.StoreOp) -> bool:
    """True if it stores to all of a new array, before anything reads that."""
    array = store.memref
    return (
        isinstance(array.owner, memref.AllocOp)
        and array.owner.parent is loop.parent
        and array not in _loaded(loop)
        and _covers(loop, store)
        and not any(each.is_before_in_block(loop) for each in _users(array))
    )
