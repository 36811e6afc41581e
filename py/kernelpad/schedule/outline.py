"""Moves each `gpu.launch` into a `gpu.func` that gets all its arrays as arguments."""

import re
from typing import cast

from xdsl.dialects import func, memref
from xdsl.dialects.builtin import FunctionType, ModuleOp, StringAttr, SymbolRefAttr, UnitAttr
from xdsl.ir import Block, Operation, SSAValue

from kernelpad.ir.builder import (
    Builder,
    captured_by,
    find,
    move_before,
    named,
    producer,
    replace,
)
from kernelpad.ir.dialects import gpu_launch
from kernelpad.ir.launches import launches_in, set_arguments
from kernelpad.ir.symbols import fresh_symbol, kernel_of, qualified_name, resolve
from kernelpad.ir.types import in_workgroup_space, is_memref, memref_type
from kernelpad.schedule.scratch import move_vectors_to_buffers


def outline_kernels(module: ModuleOp) -> None:
    if launches := find(module, gpu_launch.LaunchOp):
        builder = Builder.at_start(module.body.block, launches[0])
        name = StringAttr(fresh_symbol(module, "kernels"))
        container = builder.op("gpu.module", (), (), [Block()], sym_name=name)
        module.attributes["gpu.container_module"] = UnitAttr()
        for launch in launches:
            _outline(launch, container)
    for kernel in find(module, gpu_launch.FuncOp):
        if kernel.is_kernel:
            _pass_globals(module, kernel)
    for kernel, sites in launches_in(module).items():
        move_vectors_to_buffers(kernel, sites)


def _outline(launch: gpu_launch.LaunchOp, container: Operation) -> None:
    body = Builder(Block(), launch)
    arguments: list[SSAValue] = []
    for outer in sorted(captured_by(launch), key=lambda value: not is_memref(value)):
        if constant := producer(outer, "arith.constant"):
            inner = body.keep(constant.clone_without_regions()).results[0]
        else:
            inner = named(body.block.insert_arg(outer.type, len(arguments)), name_of_view(outer))
            arguments.append(outer)
        for use in [use for use in outer.uses if use.operation is not launch]:
            if launch.is_ancestor(use.operation):
                use.operation.operands[use.index] = inner
    move_before(body.op("gpu.return"), list(launch.body.ops)[:-1])
    function = launch
    while not isinstance(function, func.FuncOp | gpu_launch.FuncOp):
        function = cast(Operation, function.parent_op())
    kernel = Builder(container.regions[0].block, launch).op(
        "gpu.func",
        (),
        (),
        [body.block],
        sym_name=StringAttr(fresh_symbol(container, _kernel_name(function.sym_name.data))),
        function_type=FunctionType.from_lists(body.block.arg_types, []),
    )
    kernel.attributes[gpu_launch.KERNEL] = UnitAttr()
    sizes = [*launch.grid, *launch.block]
    Builder.before(launch).insert(
        gpu_launch.LaunchFuncOp.of(qualified_name(kernel), sizes, arguments)
    )
    replace(launch)


def _kernel_name(function: str) -> str:
    """A function that is made from a nest has the nest's name."""
    return function if re.search(r"_kernel(_\d+)?$", function) else f"{function}_kernel"


def name_of_view(value: SSAValue) -> str | None:
    if value.name_hint is None and (source := producer(value, "memref.cast", "memref.subview")):
        return name_of_view(source.operands[0])
    return value.name_hint


def _pass_globals(module: ModuleOp, kernel: gpu_launch.FuncOp) -> None:
    users: dict[Operation, list[memref.GetGlobalOp]] = {}
    for op in find(kernel, memref.GetGlobalOp):
        users.setdefault(resolve(op, op.name_), []).append(op)
    for declaration, ops in users.items():
        type, name = memref_type(ops[0].memref), ops[0].name_.root_reference.data
        if in_workgroup_space(type):
            array = Builder.at_start(kernel.body.block, ops[0]).local(type, shared=True)
        else:
            array = kernel.body.block.insert_arg(type, len(kernel.body.block.args))
            kernel.update_type()
            is_outer = declaration.parent is module.body.block
            _add_argument(
                module, kernel, SymbolRefAttr(name) if is_outer else qualified_name(declaration)
            )
        for op in ops:
            replace(op, [named(array, name if SSAValue.is_valid_name(name) else None)])


def _add_argument(module: ModuleOp, kernel: gpu_launch.FuncOp, name: SymbolRefAttr) -> None:
    for launch in find(module, gpu_launch.LaunchFuncOp):
        if kernel_of(launch) is kernel:
            builder = Builder.before(launch)
            array = builder.compute("memref.get_global", type=kernel.parameters[-1].type, name=name)
            set_arguments(launch, [*launch.arguments, array])
