"""Steps for the memref ops of host code."""

import math
from collections.abc import Awaitable, Callable, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.lib.stride_tricks import as_strided
from xdsl.dialects import memref
from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType
from xdsl.ir import Operation

from kernelpad.ir.diagnostics import Fault, error, line_of
from kernelpad.ir.dialects.host_ops import SnapshotOp
from kernelpad.ir.dialects.memref import TransposeOp, agree, groups_of, kept_axes, mixed, slice_of
from kernelpad.ir.symbols import resolve
from kernelpad.ir.types import dense_strides, layout_of, memref_type, scalar_of, shape_of
from kernelpad.runtime.buffers import View
from kernelpad.runtime.steps import Env, Slots, Step

if TYPE_CHECKING:
    from kernelpad.runtime.machine import Machine

Access = Any  # A load, a store or an atomic update: an op with a `memref` and `indices`.
_OVERLAP_EFFORT = 1000  # Past it, NumPy says that they may.


def memory_step(machine: "Machine", slots: Slots, op: Operation) -> Step:
    get = slots.getter(op.operands)
    if isinstance(op, memref.LoadOp):
        return machine.loader(slots, op, slots[op.res])
    if isinstance(op, memref.StoreOp):
        return machine.storer(slots, op, slots[op.value])
    if isinstance(op, SnapshotOp):
        return _snapshot(machine, slots, op)
    if op.name == "memref.copy":
        return lambda env: _copy(machine, *get(env))
    if op.name == "memref.dealloc":
        return lambda env: machine.memory.free(get(env)[0].buffer)
    compute, results = _computation(machine, op), [slots[result] for result in op.results]

    def step(env: Env) -> None:
        values = compute(*get(env))
        for slot, value in zip(results, values if len(results) > 1 else [values], strict=True):
            env[slot] = value

    return step


def locator(slots: Slots, op: Access) -> Callable[[Env, View], int]:
    numbers = [slots[index] for index in op.indices]

    def locate(env: Env, view: View) -> int:
        buffer, offset, sizes, strides = view
        for number, size, stride in zip(numbers, sizes, strides, strict=False):
            index = env[number]
            if not 0 <= index < size:
                break
            offset += index * stride
        else:
            if 0 <= offset < buffer.count:
                return offset
            view.check_inside()
        raise Fault(
            f"the index {[env[number] for number in numbers]} is out of bounds for {buffer.name}, "
            f"whose shape is {list(sizes)} here. Check the loop's bounds."
        )

    return locate


def load_step(machine: "Machine", slots: Slots, op: Access, result: int) -> Step:
    array, locate = slots[op.memref], locator(slots, op)

    async def fetch(env: Env, view: View, offset: int) -> None:
        env[result] = await machine.memory.load(view.buffer, offset)

    def load(env: Env) -> Awaitable[None] | None:
        view = env[array]
        offset, buffer = locate(env, view), view.buffer
        if not buffer.on_host:
            return fetch(env, view, offset)
        env[result] = buffer.items[offset]
        return None

    return load


def store_step(machine: "Machine", slots: Slots, op: Access, value: int) -> Step:
    array, locate = slots[op.memref], locator(slots, op)

    def store(env: Env) -> Awaitable[None] | None:
        view = env[array]
        offset, buffer = locate(env, view), view.buffer
        if buffer.on_device or not buffer.on_host:
            return machine.memory.store(buffer, offset, env[value])
        buffer.items[offset] = env[value]
        return None

    return store


async def _copy(machine: "Machine", source: View, target: View) -> None:
    """The target gets the source as it was, which a kernel's threads would not see to."""
    buffer = source.buffer
    if buffer is target.buffer and buffer.on_device and source != target:
        machine.check_copy(source, target)
        if _may_overlap(source[1:], target[1:]):
            spare = machine.memory.allocate(buffer.element, source.sizes, buffer.name, buffer.line)
            await machine.copy(source, spare)
            await machine.copy(spare, target)
            machine.memory.free(spare.buffer)
            return
    await machine.copy(source, target)


@lru_cache
def _may_overlap(*places: tuple[int, tuple[int, ...], tuple[int, ...]]) -> bool:
    """For two offsets, sizes and strides. NumPy only looks at the addresses of these arrays."""
    start = np.empty(1, np.int8)
    a, b = (
        as_strided(as_strided(start, [2], [offset])[1:], sizes, strides)
        for offset, sizes, strides in places
    )
    return bool(np.may_share_memory(a, b, max_work=cast(Any, _OVERLAP_EFFORT)))


def _snapshot(machine: "Machine", slots: Slots, op: SnapshotOp) -> Step:
    source, spare, result = slots[op.source], slots[op.spare], slots[op.result]
    writes = [slots[array] for array in op.writes]

    def snapshot(env: Env) -> Awaitable[None] | None:
        view = env[result] = env[source]
        for slot in writes:
            if env[slot].buffer is view.buffer:
                env[result] = env[spare]
                return machine.copy(view, env[spare])
        return None

    return snapshot


def _computation(machine: "Machine", op: Operation) -> Callable[..., Any]:
    """A function of the operands, for the ops that move no data."""
    match op:
        case memref.GetGlobalOp():
            declaration = resolve(op, op.name_)
            return lambda: machine.global_view(declaration)
        case memref.DimOp():
            return _size
        case memref.ExtractStridedMetaDataOp():
            return lambda v: (View(v.buffer, 0, (), ()), v.offset, *v.sizes, *v.strides)
    if op.name == "memref.extract_aligned_pointer_as_index":
        return lambda view: machine.memory.address_of(view.buffer)
    if op.name == "memref.rank":
        return lambda view: len(view.sizes)
    derive, type = _deriver(op), op.results[0].type
    if not isinstance(type, MemRefType):
        return derive
    shape, (offset, strides) = shape_of(type), layout_of(type)

    def checked(*operands: Any) -> View:
        """Kernels build in what the type says, so it must be true."""
        view = derive(*operands)
        if agree(view.sizes, shape) and min(view.sizes, default=0) >= 0:
            pairs = zip(view.sizes, view.strides, strides, strict=True)
            if not view.length or (
                (offset in (None, view.offset) or view.buffer in machine.shifted)
                and all(n == 1 or s in (None, t) for n, t, s in pairs)
            ):
                return view
        raise Fault(
            f"an array of shape {list(view.sizes)}, strides {list(view.strides)} and offset "
            f"{view.offset} is not a {type}. Change the type, or copy the array."
        )

    return checked


def allocation_step(
    machine: "Machine", slots: Slots, op: memref.AllocOp | memref.AllocaOp, is_counted: bool
) -> Step:
    type, element = memref_type(op.memref), scalar_of(op.memref)
    name = f"%{op.memref.name_hint}" if op.memref.name_hint else f"the array of line {line_of(op)}"
    offset, strides = layout_of(type)
    if op.symbol_operands:
        raise error(
            op, "an allocation cannot have a dynamic layout. Take a subview of a plain one."
        )

    get, result = slots.getter(op.operands), slots[op.memref]

    def allocate(env: Env) -> None:
        sizes = mixed(type.get_shape(), get(env))
        env[result] = machine.allocate(element, sizes, name, line_of(op), (offset, strides))
        if is_counted:
            machine.budget.charge(env[result].buffer)

    return allocate


def _size(view: View, axis: int) -> int:
    if axis not in range(len(view.sizes)):
        raise Fault(f"an array of rank {len(view.sizes)} has no axis {axis}. Axes count from 0.")
    return view.sizes[axis]


def _deriver(op: Operation) -> Callable[..., View]:
    match op:
        case memref.SubviewOp() | memref.ReinterpretCastOp():
            parts = slice_of(op)
            static = [n if isinstance(n, int) else DYNAMIC_INDEX for part in parts for n in part]
            a, b = len(parts[0]), len(parts[0]) + len(parts[1])
            axes = kept_axes(op) if isinstance(op, memref.SubviewOp) else None

            def sliced(source: View, *dynamic: int) -> View:
                numbers = mixed(static, dynamic)
                starts, sizes, steps = numbers[:a], tuple(numbers[a:b]), tuple(numbers[b:])
                if axes is None:
                    return View(source.buffer, starts[0], sizes, steps)
                strides = tuple(map(int.__mul__, source.strides, steps))
                return source.slice(starts, sizes)._replace(strides=strides).along(axes)

            return sliced
        case TransposeOp():
            return lambda source: source.along(op.axes)
        case memref.CollapseShapeOp():
            return lambda source: _collapse(source, groups_of(op))
        case memref.ExpandShapeOp():
            shape = op.static_output_shape.get_values()
            return lambda source, *sizes: _expand(source, groups_of(op), mixed(shape, sizes))
    return lambda source: source


def _collapse(source: View, groups: Sequence[Sequence[int]]) -> View:
    sizes, strides = [], []
    for group in groups:
        part = source.along([axis for axis in group if source.sizes[axis] != 1] or group[-1:])
        if part.length and part.strides != tuple(
            s * part.strides[-1] for s in dense_strides(part.sizes)
        ):
            raise Fault(
                "these axes are not contiguous, so they cannot collapse. Copy the array first."
            )
        sizes.append(part.length)
        strides.append(part.strides[-1])
    return View(source.buffer, source.offset, tuple(sizes), tuple(strides))


def _expand(source: View, groups: Sequence[Sequence[int]], sizes: Sequence[int]) -> View:
    strides = [1] * len(sizes)
    for size, stride, group in zip(source.sizes, source.strides, groups, strict=True):
        parts = [sizes[axis] for axis in group]
        if math.prod(parts) != size:
            raise Fault(
                f"an axis of {size} cannot expand to {parts}. Their product must be {size}."
            )
        for axis, step in zip(group, dense_strides(parts), strict=True):
            strides[axis] = step * stride
    return View(source.buffer, source.offset, tuple(sizes), tuple(strides))
