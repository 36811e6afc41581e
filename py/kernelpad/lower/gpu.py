"""Reduces the gpu dialect to launches, ids and barriers.

The runtime moves data by itself and runs everything in program order, so device allocations are
plain memrefs and tokens order nothing that is not already ordered.
"""

import re
from collections.abc import Sequence
from functools import reduce

from xdsl.dialects import func, memref
from xdsl.dialects.builtin import MemRefType, ModuleOp, NoneAttr
from xdsl.ir import Operation, Region, SSAValue

from kernelpad.ir.builder import (
    Builder,
    Index,
    as_index,
    constant_of,
    find,
    named,
    replace,
    walk,
)
from kernelpad.ir.diagnostics import Diagnostic, diagnose
from kernelpad.ir.dialects import gpu, gpu_launch
from kernelpad.ir.dialects.memref import mixed
from kernelpad.ir.symbols import kernel_of, qualified_name
from kernelpad.ir.types import INDEX, memref_type
from kernelpad.ir.unit import Unit

_IGNORED = ("gpu.host_register", "gpu.host_unregister", "gpu.set_default_device")
_VULKAN_BLOCK = re.compile(r"workgroup_size = \[(\d+), *(\d+), *(\d+)\]")


def lower_gpu(unit: Unit) -> None:
    for op in walk(unit.module):
        if isinstance(op, gpu_launch.LaunchFuncOp):
            unit.diagnostics += _block_mismatch(op)
        if isinstance(op, gpu.BarrierOp):
            op.address_spaces = None  # The program's barriers order all memory.
        if isinstance(op, gpu_launch.KernelBody):
            _declare_memory(op)
            if isinstance(op, gpu_launch.LaunchOp):
                _use_id_ops(op)
            _fix_constant_sizes(op)
        if isinstance(op, gpu_launch.Launch):
            _drop_tokens(op)
        elif isinstance(op, gpu.AsyncOp | gpu.AllocOp) or op.name in _IGNORED:
            builder = Builder.before(op)
            replace(op, [*_lower_memory_op(builder, op), *_tokens(builder, op)])


def kernels_in(module: ModuleOp) -> list[gpu_launch.KernelBody]:
    bodies = find(module, gpu_launch.KernelBody)
    return [op for op in bodies if not isinstance(op, gpu_launch.FuncOp) or op.is_kernel]


def thread_number(builder: Builder, block: Sequence[int | None] = (None,) * 3) -> SSAValue:
    """The thread's place in its block, x fastest. `block` has those sizes that are known."""
    number: Index = 0
    for axis in (2, 1, 0):
        if number != 0:
            number = builder.mul(number, block[axis] or builder.id("block_dim", axis))
        if block[axis] != 1:
            number = builder.add(number, builder.id("thread_id", axis))
    return builder.value(number)


def thread_count(builder: Builder, block: Sequence[int | None] = (None,) * 3) -> Index:
    sizes = [size or builder.id("block_dim", axis) for axis, size in enumerate(block)]
    return reduce(builder.mul, sizes)


def own_array(builder: Builder, like: SSAValue, *, shared: bool) -> SSAValue:
    """A kernel's own memory, with the type of `like`, whatever memory space that names."""
    array = named(builder.local(memref_type(like), shared=shared), like.name_hint)
    if array.type == like.type:
        return array
    return named(builder.compute("memref.memory_space_cast", array, type=like.type), like.name_hint)


def launcher_name(kernel: Operation) -> str:
    return f"launch {qualified_name(kernel)}"


def add_launchers(module: ModuleOp) -> None:
    """Each takes the kernel's arguments, then the grid and the block."""
    launched = {kernel_of(launch) for launch in find(module, gpu_launch.LaunchFuncOp)}
    for kernel in find(module, gpu_launch.FuncOp):
        if kernel.is_kernel and kernel not in launched:
            outer = Builder(module.body.block, kernel)
            body = outer.inside(*kernel.function_type.inputs, *[INDEX] * 6)
            arguments, sizes = body.block.args[:-6], body.block.args[-6:]
            body.insert(gpu_launch.LaunchFuncOp.of(qualified_name(kernel), sizes, arguments))
            body.op("func.return")
            launcher = func.FuncOp(
                launcher_name(kernel), (body.block.arg_types, []), Region(body.block)
            )
            outer.insert(launcher)


def _tokens(builder: Builder, op: Operation) -> list[SSAValue]:
    """A stand-in for the op's token, which is dead unless a loop or a call carries it."""
    types = [type for type in op.result_types if isinstance(type, gpu.TokenType)]
    return list(builder.op("gpu.wait", (), types).results) if types else []


def _lower_memory_op(builder: Builder, op: Operation) -> list[SSAValue]:
    match op:
        case gpu.AllocOp():
            return [builder.allocate("memref.alloc", memref_type(op.memref), op.dynamic_sizes)]
        case gpu.DeallocOp():
            builder.op("memref.dealloc", [op.memref])
        case gpu.MemcpyOp():
            builder.op("memref.copy", [op.source, op.target])
        case gpu.MemsetOp():
            inner, indices = builder.every_element(op.target)
            inner.store(op.value, op.target, indices)
    return []


def _block_mismatch(launch: gpu_launch.LaunchFuncOp) -> list[Diagnostic]:
    """Vulkan takes the block from the kernel, and every other back end from the launch."""
    found = _VULKAN_BLOCK.search(str(kernel_of(launch).attributes.get("spirv.entry_point_abi")))
    block = [constant_of(size) for size in launch.block]
    if found is None or None in block or block == [*map(int, found.groups())]:
        return []
    message = (
        f"this launch runs blocks of {block} threads, but Vulkan would take the kernel's "
        f"{found[0]}. Make the two agree."
    )
    return [diagnose("warning", launch, message)]


def _drop_tokens(launch: gpu_launch.Launch) -> None:
    if not launch.dependencies and not launch.token:
        return
    builder, sizes = Builder.before(launch), [*launch.grid, *launch.block]
    if isinstance(launch, gpu_launch.LaunchFuncOp):
        plain = launch.with_arguments(launch.arguments)
    else:
        plain = gpu_launch.LaunchOp.of(sizes, launch.detach_region(0), (), (), launch.shared_bytes)
    builder.insert(plain).attributes = launch.attributes
    replace(launch, _tokens(builder, launch))


def _declare_memory(op: gpu_launch.KernelBody) -> None:
    builder = Builder.at_start(op.body.block, op)
    shared = op.workgroup
    for argument in (*shared, *op.private):
        argument.replace_all_uses_with(own_array(builder, argument, shared=argument in shared))
        op.body.block.erase_arg(argument)
    op.attributes.pop(gpu_launch.WORKGROUP_COUNT, None)


def _fix_constant_sizes(kernel: gpu_launch.KernelBody) -> None:
    """A kernel's own memory needs a static type."""
    for op in walk(kernel):
        if isinstance(op, memref.AllocOp | memref.AllocaOp) and op.dynamic_sizes:
            type, sizes = memref_type(op.memref), [*map(constant_of, op.dynamic_sizes)]
            if None not in sizes and min(sizes) >= 0 and isinstance(type.layout, NoneAttr):
                builder, shape = Builder.before(op), mixed(type.get_shape(), sizes)
                fixed = MemRefType(type.element_type, shape, memory_space=type.memory_space)
                array = named(builder.allocate(op.name, fixed), op.memref.name_hint)
                replace(op, [builder.compute("memref.cast", array, type=type)])


def _use_id_ops(launch: gpu_launch.LaunchOp) -> None:
    builder = Builder.at_start(launch.body.block, launch)
    sizes = [None] * 6 + [as_index(size) for size in (*launch.grid, *launch.block)]
    for position, (argument, size) in enumerate(zip(launch.parameters, sizes, strict=True)):
        if argument.first_use is None:
            continue
        name = ("block_id", "thread_id", "grid_dim", "block_dim")[position // 3]
        value = builder.constant(size) if isinstance(size, int) else builder.id(name, position % 3)
        argument.replace_all_uses_with(value)
