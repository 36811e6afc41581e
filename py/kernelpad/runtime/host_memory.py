"""Steps for the memref ops of host code."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, cast

import numpy as np
from numpy.lib.stride_tricks import as_strided

from kernelpad.executable import faults
from kernelpad.executable.code import Executable, Instruction
from kernelpad.ir.diagnostics import Fault
from kernelpad.ir.types import agree, dense_strides
from kernelpad.runtime.accesses import Access
from kernelpad.runtime.buffers import View
from kernelpad.runtime.machine import Machine
from kernelpad.runtime.steps import Env, Registers, Step

_OVERLAP_EFFORT = 1000  # Past it, NumPy says that they may.


def memory_step(
    machine: Machine, registers: Registers, op: Instruction, executable: Executable
) -> Step:
    get, results = registers.getter(op.operands), op.results
    match op.name:
        case "memref.load":
            return machine.loader(registers, Access.of(op), results[0])
        case "memref.store":
            return machine.storer(registers, Access.of(op), op.operands[0])
        case "memref.alloc":
            return _allocation(machine, get, op, executable)
        case "memref.copy":
            return lambda env: _copy(machine, *get(env))
        case "memref.dealloc":
            return lambda env: _free(machine, get(env)[0])
    compute = _computation(machine, op, executable)

    def step(env: Env) -> None:
        values = compute(*get(env))
        for register, value in zip(results, values if results[1:] else [values], strict=True):
            env[register] = value

    return step


def _free(machine: Machine, view: View) -> None:
    view.check_writable()
    machine.memory.free(view.buffer)


def _allocation(
    machine: Machine, get: Callable[[Env], Sequence[int]], op: Instruction, executable: Executable
) -> Step:
    details, (result,) = op.details, op.results
    element, shape, name, layout = (details[key] for key in ("element", "shape", "name", "layout"))
    slot = executable.slots[details["slot"]] if "slot" in details else None

    def allocate(env: Env) -> None:
        sizes = _mixed(shape, get(env)) if op.operands else shape
        view = env[result] = machine.allocate(element, sizes, name, op.line, layout)
        view.buffer.slot, view.buffer.is_zeroed = slot, details["is_zeroed"]
        if details["is_counted"]:
            machine.budget.charge(view.buffer)

    return allocate


def _mixed(static: Sequence[int | None], dynamic: Sequence[int]) -> list[int]:
    rest = iter(dynamic)
    return [next(rest) if number is None else number for number in static]


async def _copy(machine: Machine, source: View, target: View) -> None:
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


def _computation(machine: Machine, op: Instruction, executable: Executable) -> Callable[..., Any]:
    """A function of the operands, for the instructions that move no data."""
    match op.name:
        case "memref.get_global":
            return lambda: machine.global_view(executable.globals[op.details["global"]])
        case "memref.dim":
            return _size
        case "memref.extract_strided_metadata":
            return lambda v: (View(v.buffer, 0, (), ()), v.offset, *v.sizes, *v.strides)
        case "memref.extract_aligned_pointer_as_index":
            return lambda view: machine.memory.address_of(view.buffer)
        case "memref.rank":
            return lambda view: len(view.sizes)
    derive = _deriver(op)
    if "type" not in op.details:
        return derive
    type, shape, (offset, strides) = (op.details[key] for key in ("type", "shape", "layout"))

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
        raise Fault(faults.wrong_type(view.sizes, view.strides, view.offset, type))

    return checked


def _size(view: View, axis: int) -> int:
    if axis not in range(len(view.sizes)):
        raise Fault(faults.no_such_axis(len(view.sizes), axis))
    return view.sizes[axis]


def _deriver(op: Instruction) -> Callable[..., View]:
    details = op.details
    match op.name:
        case "memref.subview" | "memref.reinterpret_cast":
            parts, axes = details["slice"], details.get("axes")
            static = [number for part in parts for number in part]
            a, b = len(parts[0]), len(parts[0]) + len(parts[1])

            def sliced(source: View, *dynamic: int) -> View:
                numbers = _mixed(static, dynamic)
                starts, sizes, steps = numbers[:a], tuple(numbers[a:b]), tuple(numbers[b:])
                if axes is None:
                    return View(source.buffer, starts[0], sizes, steps)
                _check_window(source, starts, sizes, steps)
                strides = tuple(map(int.__mul__, source.strides, steps))
                return source.slice(starts, sizes)._replace(strides=strides).along(axes)

            return sliced
        case "memref.transpose":
            return lambda source: source.along(details["axes"])
        case "memref.collapse_shape":
            return lambda source: _collapse(source, details["groups"])
        case "memref.expand_shape":
            groups, shape = details["groups"], details["sizes"]
            return lambda source, *sizes: _expand(source, groups, _mixed(shape, sizes))
    return lambda source: source


def _check_window(
    source: View, starts: Sequence[int], sizes: Sequence[int], steps: Sequence[int]
) -> None:
    """Past the end of an inner axis lies the next row, so no later check would see it."""
    for axis, (start, size, step) in enumerate(zip(starts, sizes, steps, strict=True)):
        ends = start, start + (size - 1) * step
        if min(sizes) > 0 and not 0 <= min(ends) <= max(ends) < source.sizes[axis]:
            raise Fault(faults.stray_window(*ends, axis, source.buffer.name, source.sizes))


def _collapse(source: View, groups: Sequence[Sequence[int]]) -> View:
    sizes, strides = [], []
    for group in groups:
        part = source.along([axis for axis in group if source.sizes[axis] != 1] or group[-1:])
        if part.length and part.strides != tuple(
            s * part.strides[-1] for s in dense_strides(part.sizes)
        ):
            raise Fault(faults.NOT_CONTIGUOUS)
        sizes.append(part.length)
        strides.append(part.strides[-1])
    return View(source.buffer, source.offset, tuple(sizes), tuple(strides))


def _expand(source: View, groups: Sequence[Sequence[int]], sizes: Sequence[int]) -> View:
    strides = [1] * len(sizes)
    for size, stride, group in zip(source.sizes, source.strides, groups, strict=True):
        parts = [sizes[axis] for axis in group]
        if math.prod(parts) != size:
            raise Fault(faults.wrong_expansion(size, parts))
        for axis, step in zip(group, dense_strides(parts), strict=True):
            strides[axis] = step * stride
    return View(source.buffer, source.offset, tuple(sizes), tuple(strides))
