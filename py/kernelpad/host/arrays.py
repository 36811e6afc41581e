"""The memref ops of compiled code, with the checks that `runtime/host_memory.py` makes."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from kernelpad.executable import faults
from kernelpad.executable.code import Instruction, bytes_counted
from kernelpad.executable.serial import (
    COUNT,
    FREE,
    HEADER,
    IS_SHIFTED,
    NUMBER,
    PAGE,
    ROOM,
    STATE,
    State,
)
from kernelpad.host.log import Log
from kernelpad.host.views import ORIGIN, Held, View, dense_strides, index, mixed, product
from kernelpad.host.wasm.module import Function
from kernelpad.host.wasm.resumable import Resumable
from kernelpad.host.wasm.values import (
    F64,
    I32,
    I64,
    Value,
    any_of,
    constant,
    greatest,
    least,
    select,
)
from kernelpad.ir.diagnostics import writes_constant
from kernelpad.ir.types import MAX_ELEMENTS

_SHORT = 128  # Bytes. For more, it pays to have the engine clear or move them.
_MEMORY_END = (1 << 32) - PAGE


class ArrayOp:
    """Writes the code of one instruction."""

    def __init__(self, f: Resumable, op: Instruction, log: Log, has_loose_views: bool) -> None:
        self._f, self._op, self._log, self._has_loose_views = f, op, log, has_loose_views

    def _refuse(self, test: Value, words: Callable[..., str], *given: Any) -> None:
        self._log.refuse(self._f, self._op, test, words, *given)

    def locate(self, view: View, indices: Sequence[Value], *, to_store: bool) -> Value:
        strays = (at.op("ge_u", size) for at, size in zip(indices, view.sizes, strict=True))
        self._refuse(any_of(strays), faults.stray_index, indices, view.name, view.sizes)
        position = self._f.let(view.position(indices))
        if self._has_loose_views:
            self._refuse(position.op("ge_u", view.count), faults.stray_view, *_reach(view))
        if to_store:
            self._note_store(view)
        return self._f.let(view.address(position))

    def _note_store(self, view: View) -> None:
        if not view.is_scratch:
            with self._f.when(state := view.header.load(I32, STATE, 1)):
                self._refuse(state.eq(State.CONSTANT), writes_constant, "this", view.name)
                self._f.store(view.header, constant(I32, State.STORED_TO), STATE, 1)

    def allocate(self, dynamic: Sequence[Value], number: int) -> View:
        f, details = self._f, self._op.details
        sizes = mixed(details["shape"], iter(dynamic))
        self._refuse(any_of(size < 0 for size in sizes), faults.negative_size, sizes)
        count = f.let(product(sizes))
        self._refuse(_exceeds(sizes, MAX_ELEMENTS), faults.too_large, sizes)
        view = View(details["element"], ORIGIN, index(0), sizes, dense_strides(f, sizes), True)
        if details["is_counted"]:
            room = f.let(ORIGIN.load(I64, ROOM) - count * bytes_counted(view.element))
            with f.when(room < 0):
                failure = replace(self._op, name="over_budget", details={"name": details["name"]})
                self._log.fail(f, failure, [-room], ["i64"])
            f.store(ORIGIN, room, ROOM)
        header = self._take(size := f.let(count * view.width))
        f.store(header, index(~number << 8 * NUMBER))
        f.store(header, count, COUNT)
        if size.constant is not None and size.constant <= _SHORT:
            for offset in range(0, size.constant, 8):
                f.store(header, index(0), HEADER + offset)
        else:
            f.clear(header + HEADER, size.to(I32))
            f.spend((size >> 4).to(I32))
        return replace(view, header=header)

    def _take(self, size: Value) -> Value:
        header = self._f.use(_take, size)
        self._refuse(~header, lambda: faults.NO_MEMORY)
        return header

    def free(self, view: View) -> None:
        """Its addresses come back when its block ends."""
        room = ORIGIN.load(I64, ROOM) + view.count * bytes_counted(view.element)
        self._f.store(ORIGIN, room, ROOM)

    def copy(self, source: View, target: View) -> None:
        f, sizes = self._f, source.sizes
        differ = any_of(map(Value.ne, sizes, target.sizes))
        self._refuse(differ, faults.unequal_shapes, sizes, target.sizes)
        with f.when(~source.is_empty):
            for view in (source, target) * self._has_loose_views:
                first, last, _, count = reach = _reach(view)
                self._refuse((first < 0) | (last >= count), faults.stray_view, *reach)
            self._note_store(target)
            length = f.let(product(sizes))
            with f.when(source.header.eq(target.header)) as may_overlap:
                header, strides = self._take(length * source.width), dense_strides(f, sizes)
                spare = View(source.element, header, index(0), sizes, strides)
                _copy(f, source, spare)
                _copy(f, spare, target)
                f.store(ORIGIN, header, FREE)
                f.otherwise(may_overlap)
                _copy(f, source, target)
            f.spend(length.to(I32))

    def derive(self, source: View, *dynamic: Value) -> list[Held]:
        """For the instructions that move no data."""
        details, rank = self._op.details, len(source.sizes)
        match self._op.name:
            case "memref.rank":
                return [index(rank)]
            case "memref.dim":
                (axis,), size = dynamic, index(0)
                self._refuse(axis.op("ge_u", rank), faults.no_such_axis, rank, axis)
                for at, each in enumerate(source.sizes):
                    size = select(axis.eq(at), each, size)
                return [self._f.let(size)]
            case "memref.extract_strided_metadata":
                base = replace(source.along(()), offset=index(0))
                return [base, source.offset, *source.sizes, *source.strides]
            case "memref.reinterpret_cast":
                (offset,), sizes, strides = self._slice(dynamic)
                view = replace(source, offset=offset, sizes=sizes, strides=strides)
            case "memref.subview":
                view = self._window(source, *self._slice(dynamic)).along(details["axes"])
            case "memref.transpose":
                view = source.along(details["axes"])
            case "memref.collapse_shape":
                view = self._collapse(source, details["groups"])
            case "memref.expand_shape":
                view = self._expand(
                    source, details["groups"], mixed(details["sizes"], iter(dynamic))
                )
            case _:
                view = source
        return [self._as_its_type(view)]

    def _slice(self, dynamic: Sequence[Value]) -> list[list[Value]]:
        rest = iter(dynamic)
        return [mixed(part, rest) for part in self._op.details["slice"]]

    def _window(
        self, source: View, starts: Sequence[Value], sizes: Sequence[Value], steps: Sequence[Value]
    ) -> View:
        f = self._f
        is_filled = f.let(~any_of(size <= 0 for size in sizes))
        for axis, (start, size, step) in enumerate(zip(starts, sizes, steps, strict=True)):
            last, limit = f.let(start + (size - 1) * step), source.sizes[axis]
            strays = start.op("ge_u", limit) | last.op("ge_u", limit)
            if step.constant != 1:  # The product may have wrapped.
                strays |= _exceeds([size - 1, abs(step)], MAX_ELEMENTS)
            given = start, last, axis, source.name, source.sizes
            self._refuse(is_filled & strays, faults.stray_window, *given)
        strides = [f.let(stride * step) for stride, step in zip(source.strides, steps, strict=True)]
        return replace(source, offset=f.let(source.position(starts)), sizes=sizes, strides=strides)

    def _collapse(self, source: View, groups: Sequence[Sequence[int]]) -> View:
        f, sizes, strides = self._f, list[Value](), list[Value]()
        for group in groups:
            part = source.along(group)
            length, step, has_gap = index(1), part.strides[-1], constant(I32, 0)
            for size, stride in zip(reversed(part.sizes), reversed(part.strides), strict=True):
                step = f.let(select(length.eq(1) & size.ne(1), stride, step))
                has_gap |= size.ne(1) & stride.ne(step * length)
                length = f.let(length * size)
            self._refuse(has_gap & length.ne(0), lambda: faults.NOT_CONTIGUOUS)
            sizes.append(length)
            strides.append(step)
        return replace(source, sizes=sizes, strides=strides)

    def _expand(
        self, source: View, groups: Sequence[Sequence[int]], sizes: Sequence[Value]
    ) -> View:
        strides = [index(1)] * len(sizes)
        for size, stride, group in zip(source.sizes, source.strides, groups, strict=True):
            parts = [sizes[axis] for axis in group]
            is_wrong = product(parts).ne(size) | _exceeds(parts, 1 << 62)
            self._refuse(is_wrong, faults.wrong_expansion, size, parts)
            for axis, step in zip(group, dense_strides(self._f, parts), strict=True):
                strides[axis] = self._f.let(step * stride)
        return replace(source, sizes=sizes, strides=strides)

    def _as_its_type(self, view: View) -> View:
        type, shape, (offset, strides) = (
            self._op.details[key] for key in ("type", "shape", "layout")
        )
        axes = [*zip(view.sizes, shape, view.strides, strides, strict=True)]
        is_misshapen = any_of(size < 0 if n is None else size.ne(n) for size, n, _, _ in axes)
        is_astray = any_of(size.ne(1) & step.ne(n) for size, _, step, n in axes if n is not None)
        if offset is not None:
            is_astray |= view.offset.ne(offset) & ~view.header.load(I32, IS_SHIFTED, 1)
        given = view.sizes, view.strides, view.offset, type
        self._refuse(is_misshapen | (is_astray & ~view.is_empty), faults.wrong_type, *given)
        return replace(view, sizes=[size if n is None else index(n) for size, n, _, _ in axes])


def _exceeds(numbers: Sequence[Value], most: int) -> Value:
    """Whether their product does, however large it is."""
    if (known := product(numbers).constant) is not None:
        return constant(I32, known > most)
    total = constant(F64, 1.0)
    for number in numbers:
        total *= number.to(F64)
    return total > most


def _reach(view: View) -> tuple[Any, ...]:
    """What `stray_view` takes."""
    spans = [(size - 1) * stride for size, stride in zip(view.sizes, view.strides, strict=True)]
    first, last = (sum((end(span, 0) for span in spans), view.offset) for end in (least, greatest))
    return first, last, view.name, view.count


def _take(f: Function, size: Value) -> Value:
    """Room for a header and so many bytes, or 0."""
    start = f.let(ORIGIN.load(I32, FREE))
    end = f.let(start.to(I64, is_unsigned=True) + (size + (HEADER + 15) & -16))
    f.give_if(end.op("gt_u", _MEMORY_END), ORIGIN)
    missing = f.let(((end + (PAGE - 1)) >> 16).to(I32) - Value(I32, (b"\x3f\x00",)))
    with f.when(missing > 0):
        f.give_if(Value(I32, (*missing.code, b"\x40\x00")) < 0, ORIGIN)
    f.store(ORIGIN, end.to(I32), FREE)
    return start


def _copy(f: Function, source: View, target: View) -> None:
    """Of views that are not empty, and do not overlap."""
    starts = (view.address(view.offset) + HEADER for view in (source, target))
    axes = zip(source.sizes, source.strides, target.strides, strict=True)
    numbers = (n.to(I32) for size, a, b in axes for n in (size, a * source.width, b * source.width))
    f.use(_copier(len(source.sizes), source.width), *starts, *numbers)


@cache
def _copier(rank: int, width: int) -> Callable[..., None]:
    def copy_element(f: Function, source: Value, target: Value) -> None:
        f.store(target, source.load(I64 if width == 8 else I32, 0, width), 0, width)

    def copy_axes(f: Function, source: Value, target: Value, *numbers: Value) -> None:
        """Each axis has its size, and the bytes between its elements on each side."""
        size, a, b, *inner = numbers
        if not inner:
            with f.when(a.eq(width) & b.eq(width) & (size > _SHORT // width)):
                f.move(target, source, size * width)
                f.give()
        old, new, left = state = [*map(f.variable, (source, target, size))]
        with f.loop() as loop:
            if inner:
                f.use(_copier(rank - 1, width), old, new, *inner)
            else:
                copy_element(f, old, new)
            f.set_all(state, [old + a, new + b, left - 1])
            f.jump(loop, left)

    return copy_axes if rank else copy_element
