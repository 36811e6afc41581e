"""Steps that make memrefs or ask about them, and move no data."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from xdsl.dialects import memref
from xdsl.dialects.builtin import DYNAMIC_INDEX
from xdsl.ir import Operation

from kernelpad.analysis.slices import must_fit
from kernelpad.check.reference.arithmetic import DTYPES
from kernelpad.check.reference.frames import Frame, Step
from kernelpad.check.reference.regions import StepMaker, Translator
from kernelpad.check.reference.values import ONE, ZERO, Lanes, Overhang, Ref, Storage, at, take
from kernelpad.ir.diagnostics import Fault, line_of
from kernelpad.ir.dialects.memref import TransposeOp, groups_of, kept_axes, slice_of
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


def _along(ref: Ref, axes: Sequence[int]) -> Ref:
    sizes, strides = (tuple(part[axis] for axis in axes) for part in (ref.sizes, ref.strides))
    over = ref.overhang and ref.overhang._replace(axes=[ref.overhang.axes[axis] for axis in axes])
    return ref._replace(sizes=sizes, strides=strides, overhang=over)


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


def _fits(source: Ref, *part: Sequence[Lanes]) -> Lanes:
    """In each lane, whether the offsets, sizes and strides name only elements of the source."""
    is_empty, is_inside = np.False_, np.True_
    for whole, first, size, step in zip(source.sizes, *part, strict=True):
        is_empty = is_empty | (size <= 0)
        for end in (first, first + (size - 1) * step):
            is_inside = is_inside & (end >= 0) & (end < whole)
    return is_empty | is_inside


def _view(op: Operation) -> Callable[..., list[Ref]]:
    match op:
        case memref.SubviewOp() | memref.ReinterpretCastOp():
            return _slicer(op)
        case TransposeOp():
            return lambda ref: [_along(ref, op.axes)]
        case memref.CollapseShapeOp():
            return lambda ref: [_collapse(ref, groups_of(op))]
        case memref.ExpandShapeOp():
            shape = op.static_output_shape.get_values()
            return lambda ref, *sizes: [_expand(ref, groups_of(op), _mixed(shape, sizes))]
    return lambda ref: [ref]


def _slicer(op: memref.SubviewOp | memref.ReinterpretCastOp) -> Callable[..., list[Ref]]:
    parts = slice_of(op)
    static = [n if isinstance(n, int) else DYNAMIC_INDEX for part in parts for n in part]
    a, b = len(parts[0]), len(parts[0]) + len(parts[1])
    axes = kept_axes(op) if isinstance(op, memref.SubviewOp) else None

    is_whole = must_fit(op)

    def sliced(source: Ref, *dynamic: Lanes) -> list[Ref]:
        numbers = _mixed(static, dynamic)
        starts, sizes, steps = numbers[:a], numbers[a:b], numbers[b:]
        sizes = tuple(np.maximum(size, 0) for size in sizes)
        ref = source._replace(sizes=sizes, may_stray=True, overhang=None)
        if axes is None:
            return [ref._replace(offset=starts[0], strides=steps)]
        if source.overhang or not _fits(source, starts, sizes, steps).all():
            if is_whole:
                raise Fault(
                    "this subview is out of bounds for its source. Check its offsets and sizes."
                )
            ref = ref._replace(overhang=Overhang(source, starts, steps, range(len(sizes))))
        offset = sum(map(np.multiply, starts, ref.strides), ref.offset)
        strides = tuple(map(np.multiply, steps, ref.strides))
        return [_along(ref._replace(offset=offset, strides=strides), axes)]

    return sliced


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


def _expand(ref: Ref, groups: Sequence[Sequence[int]], sizes: tuple[Lanes, ...]) -> Ref:
    strides = [ONE] * len(sizes)
    for whole, stride, group in zip(ref.sizes, ref.strides, groups, strict=True):
        if np.any(math.prod(sizes[axis] for axis in group) != whole):
            raise Fault("an axis cannot expand to these sizes. Their product must be its size.")
        for axis in reversed(group):
            strides[axis], stride = stride, stride * sizes[axis]
    return ref._replace(sizes=sizes, strides=tuple(strides))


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
