"""Steps for loads, stores, copies and atomic updates."""

from collections.abc import Sequence
from typing import Any, NamedTuple, NoReturn

import numpy as np
from xdsl.dialects import memref
from xdsl.ir import Operation

from kernelpad.check.reference.findings import VERBS, Access, Finding, Kind
from kernelpad.check.reference.frames import CHUNK, Frame, Points, Step, Task
from kernelpad.check.reference.groups import Groups
from kernelpad.check.reference.regions import StepMaker, Translator, known
from kernelpad.check.reference.values import (
    Array,
    Lanes,
    Ref,
    Storage,
    Unwritten,
    at,
    describe_element,
    merge,
    spread,
    take,
)
from kernelpad.check.reference.views import outside_source
from kernelpad.ir.diagnostics import KernelpadError, error, writes_constant
from kernelpad.ir.types import scalar_of

_EVERY: Any = slice(None)
_IN_PLACE = {
    **{"arith.addi": np.add, "arith.addf": np.add},
    **{"arith.maxsi": np.maximum, "arith.minsi": np.minimum},
}


class _Part(NamedTuple):
    """The lanes of an access that touch one storage."""

    lanes: Array
    frame: Frame
    storage: Storage
    positions: Lanes


def _is_outside(index: Lanes, size: Lanes) -> bool:
    if size.ndim:
        return ((index < 0) | (index >= size)).any()
    if index.ndim:
        return int(index.view(np.uint64).max()) >= int(size)
    return not 0 <= index < size


def _locate(
    frame: Frame, op: Operation, kind: Kind, ref: Ref, indices: Sequence[Lanes]
) -> list[_Part]:
    fixed, varying = ref.offset, None
    for axis, (index, size, stride) in enumerate(zip(indices, ref.sizes, ref.strides, strict=True)):
        if _is_outside(index, size):
            lane = np.argmax((index < 0) | (index >= size))
            shape = [at(each, lane) for each in ref.sizes]
            why = f"its shape is {shape}" + f", and axis {axis} ends there" * (len(shape) > 1)
            _stray(frame, op, kind, ref, indices, lane, why if at(index, lane) >= 0 else None)
        term = index if not stride.ndim and stride == 1 else index * stride
        if not term.ndim:
            fixed = fixed + term
        else:
            varying = term if varying is None else varying + term
    offsets = fixed if varying is None else varying + fixed if fixed.ndim or fixed else varying
    if ref.may_stray:
        size = np.array([storage.size for storage in ref.storages], np.int64)[ref.which]
        if _is_outside(offsets, size):
            lane = np.argmax((offsets < 0) | (offsets >= size))
            why = f"this view puts it at {at(offsets, lane)} in an allocation of {at(size, lane)}"
            _stray(frame, op, kind, ref, indices, lane, why)
    if why := outside_source(ref, indices):
        _stray(frame, op, kind, ref, indices, *why)
    positions = offsets + ref.base if ref.base.ndim or ref.base else offsets
    parts = _split(frame, ref, positions)
    for _, inner, storage, places in parts:
        if storage.is_constant and kind != "read":
            raise error(op, writes_constant(inner.describe(0), storage.name))
        storage.is_stored_to |= kind != "read"
        if touch := frame.chunk.launch.touch:
            touch(op, kind, storage, np.atleast_1d(places))
    return parts


def _split(frame: Frame, ref: Ref, positions: Lanes) -> list[_Part]:
    if not ref.which.ndim:
        return [_Part(_EVERY, frame, ref.storages[int(ref.which)], positions)]
    groups = [np.flatnonzero(ref.which == number) for number in range(len(ref.storages))]
    return [
        _Part(lanes, frame.subset(lanes), storage, take(positions, lanes))
        for lanes, storage in zip(groups, ref.storages, strict=True)
        if len(lanes)
    ]


def _stray(
    frame: Frame,
    op: Operation,
    kind: Kind,
    ref: Ref,
    indices: Sequence[Lanes],
    lane: Any,
    why: str | None,
) -> NoReturn:
    storage, array = ref.storages[at(ref.which, lane)], getattr(op, "memref", None)
    name = f"%{array.name_hint}" if array is not None and array.name_hint else storage.name
    element = describe_element(name, [at(index, lane) for index in indices])
    who = frame.describe(lane).partition(" ")[0]
    finding = Finding(
        "bounds",
        op,
        f"{frame.describe(lane)} {VERBS[kind]} {element}, which is out of bounds: "
        f"{why or 'an index cannot be negative'}. Correct the index, or keep this {who} from it.",
        [Access(int(frame.threads[lane]), kind, op, storage, None)],
        interval=frame.chunk.interval_of(int(frame.threads[lane])),
    )
    if checker := frame.chunk.launch.checker:
        checker.report(finding)
    raise KernelpadError(finding.diagnostic)


def _read(frame: Frame, op: Operation, ref: Ref, indices: Sequence[Lanes]) -> Any:
    parts, checker = _locate(frame, op, "read", ref, indices), frame.chunk.launch.checker
    found = []
    for _, inner, storage, positions in parts:
        values = storage.data[positions]
        found.append(checker.read(inner, op, storage, positions, values) if checker else values)
    return merge(frame.count, [part.lanes for part in parts], found)


def _write(frame: Frame, op: Operation, ref: Ref, indices: Sequence[Lanes], value: Any) -> None:
    checker = frame.chunk.launch.checker
    for lanes, inner, storage, positions in _locate(frame, op, "write", ref, indices):
        values = value if lanes is _EVERY else take(value, lanes)
        if checker:
            checker.write(inner, op, storage, positions, values)
            values = values.values if isinstance(values, Unwritten) else values
        storage.data[positions] = values[-1] if values.ndim > positions.ndim else values


def _load(translator: Translator, op: memref.LoadOp) -> Step:
    get, result = translator.getter(op.operands, op), translator.slot(op.res)

    def load(frame: Frame) -> None:
        ref, *indices = get(frame)
        frame.values[result] = _read(frame, op, ref, indices)

    return load


def _store(translator: Translator, op: memref.StoreOp) -> Step:
    get, value = translator.getter(op.operands[1:], op), translator.slot(op.value)

    def store(frame: Frame) -> None:
        ref, *indices = get(frame)
        _write(frame, op, ref, indices, frame.values[value])

    return store


def _copy(translator: Translator, op: Operation) -> Step:
    get = translator.getter(op.operands)

    def copy(frame: Frame) -> Task:
        source, target = get(frame)
        points = Points(frame.count, source.sizes)

        def read(numbers: Array) -> tuple[Array, list[Lanes], Any]:
            lanes, indices = points.locate(numbers)
            return lanes, indices, _read(frame.subset(lanes), op, take(source, lanes), indices)

        pieces = map(read, points.pieces(CHUNK))
        may_overlap = not set(source.storages).isdisjoint(target.storages)
        for lanes, indices, values in list(pieces) if may_overlap else pieces:
            _write(frame.subset(lanes), op, take(target, lanes), indices, values)
            yield

    return copy


class _Atomic:
    """Lanes that update one element take turns, lowest first."""

    def __init__(self, translator: Translator, op: Any) -> None:
        self._op, self._shake = op, translator.shake
        self._get = translator.getter([op.memref, *op.indices], op)
        self._result = translator.slot(op.result)
        self._body = translator.body(op.body) if op.regions else None
        name = None if op.regions else op.combiner
        self._get_operand = translator.getter([] if op.regions else [op.value], op)
        self._combine = translator.binary(name, op.value.type) if name else lambda old, new: new
        # So few digits make the order of rounding matter too much for a tree.
        self._goes_in_turn = bool(op.regions) or (
            scalar_of(op.result) in ("f16", "bf16") and name in ("arith.addf", "arith.mulf")
        )
        is_plain = not self._goes_in_turn and not self._shake and scalar_of(op.result) != "i1"
        self._in_place = _IN_PLACE.get(name or "") if is_plain else None

    def __call__(self, frame: Frame) -> Task:
        op, (ref, *indices), checker = self._op, self._get(frame), frame.chunk.launch.checker
        operands = [spread(value, frame.count) for value in self._get_operand(frame)]
        parts, olds = _locate(frame, op, "atomic", ref, indices), []
        for lanes, inner, storage, positions in parts:
            positions, data = spread(positions, inner.count), storage.data
            if checker:
                checker.atomic(inner, op, storage, positions)
            mine = [operand[lanes] for operand in operands]
            if self._in_place and op.result.first_use is None and not (checker and checker.tracing):
                self._in_place.at(data, positions.astype(np.intp), *mine)
                olds.append(None)
                continue
            groups = Groups(positions, self._shake and self._shake.order(inner.count))
            if self._goes_in_turn:
                own = np.arange(frame.count)[lanes]
                olds.append((yield from self._in_turn(frame, own, data, groups, mine)))
            else:
                olds.append(self._by_scan(data, groups, mine[0]))
            if checker and checker.tracing:
                checker.tracing.accessed(inner, op, "atomic", storage, positions, olds[-1])
        frame.values[self._result] = merge(frame.count, [part.lanes for part in parts], olds)

    def _by_scan(self, data: Array, groups: Groups, operand: Array) -> Array:
        news, firsts = operand[groups.lanes], groups.firsts
        initial = data[groups.keys[firsts]]
        news[firsts] = self._combine(initial, news[firsts])
        groups.scan(self._combine, news)
        data[groups.keys[firsts]] = news[groups.lasts]
        olds = np.roll(news, 1)
        olds[firsts] = initial
        return groups.unsort(olds)

    def _in_turn(
        self, frame: Frame, own: Array, data: Array, groups: Groups, operands: Sequence[Array]
    ) -> Task:
        olds, turn = np.empty(len(own), data.dtype), groups.firsts
        while len(turn):
            lanes, positions = groups.lanes[turn], groups.keys[turn]
            olds[lanes] = old = data[positions]
            if self._body:
                inner = frame.subset(own[lanes], self._body.captured)
                (new,) = yield from self._body.run(inner, [old])
                data[positions] = known(inner, new, self._op)
            else:
                data[positions] = self._combine(old, operands[0][lanes])
            turn = turn[turn < groups.lasts[groups.group[turn]]] + 1
            yield
        return olds


STEPS: dict[str, StepMaker] = {
    "memref.load": _load,
    "memref.store": _store,
    "memref.copy": _copy,
    "memref.atomic_rmw": _Atomic,
    "memref.generic_atomic_rmw": _Atomic,
}
