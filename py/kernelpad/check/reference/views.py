"""Steps that make memrefs or ask about them, and move no data."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from xdsl.dialects import memref
from xdsl.dialects.builtin import DYNAMIC_INDEX
from xdsl.ir import Operation

from kernelpad.analysis.slices import must_fit
from kernelpad.analysis.views import place, window_of
from kernelpad.check.reference.arithmetic import DTYPES
from kernelpad.check.reference.frames import Frame, Step
from kernelpad.check.reference.regions import StepMaker, Translator
from kernelpad.check.reference.values import ONE, ZERO, Lanes, Overhang, Ref, Storage, at, take
from kernelpad.ir.builder import Index
from kernelpad.ir.diagnostics import Fault, line_of
from kernelpad.ir.dialects.memref import groups_of
from kernelpad.ir.symbols import resolve
from kernelpad.ir.types import MAX_ELEMENTS, in_workgroup_space, layout_of, memref_type, scalar_of


def name_of_allocation(op: Operation) -> str:
    hint = op.results[0].name_hint
    return f"%{hint}" if hint else f"the array of line {line_of(op)}"


def _mixed(static: Sequence[int], dynamic: Sequence[Lanes]) -> tuple[Lanes, ...]:
    rest = iter(dynamic)
    return tuple(next(rest) if entry == DYNAMIC_INDEX else np.int64(entry) for entry in static)


def _fresh(frame: Frame, name: str, element: str, shape: Sequence[int], is_shared: bool) -> Ref:
    """Unwritten memory for each block of the chunk, or for each lane. It has no axes yet."""
    chunk, size = frame.chunk, math.prod(shape)
    owners = chunk.block_of(chunk.threads) if is_shared else np.arange(frame.count)
    count = size * (int(owners[-1]) + 1)
    if count > MAX_ELEMENTS:
        raise MemoryError
    storage = Storage(
        np.zeros(count, DTYPES[element]),
        name,
        element,
        tuple(shape),
        "workgroup" if is_shared else "private",
        np.ones(count, np.int32) if chunk.launch.checker else None,
        0 if is_shared else len(frame.nested) + 1,
    )
    base = owners.astype(np.int64) * size if owners[-1] else ZERO
    return Ref((storage,), ZERO, base, ZERO, (), ())


def _shared(frame: Frame, key: Any, name: str, element: str, shape: Sequence[int]) -> Ref:
    chunk = frame.chunk
    if key not in chunk.shared:
        chunk.shared[key] = _fresh(frame, name, element, shape, is_shared=True)
        chunk.shared[key].storages[0].declaration = key
    return take(chunk.shared[key], frame.threads - chunk.first)


def for_each_block(frame: Frame, outer: Ref) -> Ref:
    """What a kernel sees of workgroup memory that was made outside it: only the shape."""
    (storage,) = outer.storages
    own = _shared(frame, storage, storage.name, storage.element, storage.shape)
    return outer._replace(storages=own.storages, base=own.base)


def _allocate(translator: Translator, op: memref.AllocOp | memref.AllocaOp) -> Step:
    type, element, name = memref_type(op.memref), scalar_of(op.memref), name_of_allocation(op)
    is_shared = translator.is_kernel and in_workgroup_space(type)
    get, result = translator.getter(op.dynamic_sizes, op), translator.slot(op.memref)
    offset, wanted = layout_of(type)

    def allocate(frame: Frame) -> None:
        sizes = _mixed(type.get_shape(), get(frame))
        if any((size < 0).any() for size in sizes):
            raise Fault("an array cannot have a negative size. Check how it is computed.")
        strides, dense = [], ONE
        for size, stride in zip(reversed(sizes), reversed(wanted), strict=True):
            strides.insert(0, dense if stride is None else np.int64(stride))
            dense = abs(strides[0]) * size
        shape = [int(size.max()) for size in sizes]
        reach = sum((n - 1) * int(s.max()) for n, s in zip(shape, strides, strict=True))
        if (needed := (offset or 0) + reach + 1) > math.prod(shape) > 0:
            shape = [needed]
        if is_shared:
            ref = _shared(frame, (op, *shape), name, element, shape)
        else:
            ref = _fresh(frame, name, element, shape, is_shared=False)
        frame.values[result] = ref._replace(
            offset=np.int64(offset or 0), sizes=sizes, strides=tuple(strides)
        )

    return allocate


def _get_global(translator: Translator, op: memref.GetGlobalOp) -> Step:
    declaration, result = resolve(op, op.name_), translator.slot(op.memref)
    is_shared = translator.is_kernel and in_workgroup_space(memref_type(op.memref))

    def get(frame: Frame) -> None:
        ref = frame.chunk.launch.find_global(declaration)
        frame.values[result] = for_each_block(frame, ref) if is_shared else ref

    return get


def _computed(make: Callable[[Any], Callable[..., Sequence[Any]]]) -> StepMaker:
    """For an op whose results are a function of its operands."""

    def maker(translator: Translator, op: Operation) -> Step:
        compute, get, put = make(op), translator.getter(op.operands, op), translator.setter(op)
        return lambda frame: put(frame, compute(*get(frame)))

    return maker


def _size(ref: Ref, axis: Lanes) -> list[Lanes]:
    if ((axis < 0) | (axis >= len(ref.sizes))).any():
        raise Fault(f"an array of rank {len(ref.sizes)} has no such axis. Axes count from 0.")
    return [np.choose(axis.astype(np.intp), ref.sizes) if axis.ndim else ref.sizes[int(axis)]]


def _metadata(ref: Ref) -> list[Any]:
    whole = ref._replace(offset=ZERO, sizes=(), strides=(), may_stray=True, overhang=None)
    return [whole, ref.offset, *ref.sizes, *ref.strides]


def outside_source(ref: Ref, indices: Sequence[Lanes]) -> tuple[Any, str] | None:
    """A lane whose element a subview puts outside its source, and how."""
    while over := ref.overhang:
        ref, indices = over.source, over.place(indices)
        for index, size in zip(indices, ref.sizes, strict=True):
            if (is_outside := (index < 0) | (index >= size)).any():
                lane = np.argmax(is_outside)
                point, shape = ([at(n, lane) for n in each] for each in (indices, ref.sizes))
                return lane, f"a subview puts it at {point} in an array whose shape is {shape}"
    return None


def _fits(over: Overhang, sizes: Sequence[Lanes]) -> bool:
    """Whether a view of these sizes has only elements of its source, in every lane."""
    is_empty, is_inside = np.False_, np.True_
    for size in sizes:
        is_empty = is_empty | (size == 0)
    for corner in (over.window.starts, over.place([size - 1 for size in sizes])):
        for index, size in zip(corner, over.source.sizes, strict=True):
            is_inside = is_inside & (index >= 0) & (index < size)
    return bool((is_empty | is_inside).all())


def _view(op: Operation) -> Callable[..., list[Ref]]:
    if isinstance(op, memref.CollapseShapeOp):
        return lambda ref: [_collapse(ref, groups_of(op))]
    is_slice, is_whole = isinstance(op, memref.SubviewOp), must_fit(op)
    is_placed = is_slice or isinstance(op, memref.ReinterpretCastOp)

    def view(source: Ref, *numbers: Lanes) -> list[Ref]:
        given = dict(zip(op.operands[1:], numbers, strict=True))

        def read(number: Index) -> Lanes:
            return np.int64(number) if isinstance(number, int) else given[number]

        offset, sizes, strides = place(op, source.offset, source.sizes, source.strides, read)
        if isinstance(op, memref.ExpandShapeOp):
            _check_expansion(source, groups_of(op), sizes)
        sizes, over = [np.maximum(size, 0) for size in sizes], None
        if is_slice or (source.overhang and not is_placed):
            over = Overhang(source, window_of(op, source.sizes, sizes, read))
            if not source.overhang and _fits(over, sizes):
                over = None
            elif is_whole:
                raise Fault("this subview is out of bounds. Check its offsets and sizes.")
        may_stray = source.may_stray or is_placed
        return [Ref(*source[:3], offset, tuple(sizes), tuple(strides), may_stray, over)]

    return view


def _collapse(ref: Ref, groups: Sequence[Sequence[int]]) -> Ref:
    sizes, strides = [], []
    for group in groups:
        size, stride = ONE, ref.strides[group[-1]]
        for axis in reversed(group):
            stride = np.where(size == 1, ref.strides[axis], stride)
            if ((ref.sizes[axis] > 1) & (size > 1) & (ref.strides[axis] != stride * size)).any():
                raise Fault("these axes are not contiguous, so they cannot collapse. Copy first.")
            size = size * ref.sizes[axis]
        sizes.append(size)
        strides.append(stride)
    return ref._replace(sizes=tuple(sizes), strides=tuple(strides))


def _check_expansion(ref: Ref, groups: Sequence[Sequence[int]], sizes: Sequence[Lanes]) -> None:
    for whole, group in zip(ref.sizes, groups, strict=True):
        if np.any(math.prod(sizes[axis] for axis in group) != whole):
            raise Fault("an axis cannot expand to these sizes. Their product must be its size.")


view_step = _computed(_view)
STEPS: dict[str, StepMaker] = {
    "memref.alloc": _allocate,
    "memref.alloca": _allocate,
    "memref.dealloc": _computed(lambda op: lambda ref: []),
    "memref.get_global": _get_global,
    "memref.dim": _computed(lambda op: _size),
    "memref.rank": _computed(lambda op: lambda ref: [np.int64(len(ref.sizes))]),
    "memref.extract_strided_metadata": _computed(lambda op: _metadata),
}
