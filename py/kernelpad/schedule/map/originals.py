"""Keeps, in a kernel that computes more points than its loop has, what the program itself does.

A row's last vector, a tile's spare rows and a halo all read past an edge on purpose. So such a
kernel is not searched for faults: its original is.
"""

from typing import cast

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Data, Operation, Region, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    irdl_attr_definition,
    irdl_op_definition,
    opt_prop_def,
    var_operand_def,
)
from xdsl.parser import AttrParser
from xdsl.printer import Printer

from kernelpad.ir.builder import Builder, captured_by, find, named, terminator_of, walk
from kernelpad.ir.dialects.gpu_launch import FuncOp, LaunchOp
from kernelpad.ir.dialects.syntax import show


@irdl_attr_definition
class _Code(Data[Block]):
    """Ops that no pass sees or copies."""

    name = "kernelpad.code"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> Block:
        parser.raise_error("only the compiler makes this attribute")

    def print_parameter(self, printer: Printer) -> None:
        pass


@irdl_op_definition
class OriginalOp(IRDLOperation):
    """Ends a kernel. `code` runs one point a thread, and takes `inputs` as its arguments.

    Without it, the loop was proved to have no fault before the kernel was built.
    """

    name = "kernelpad.original"
    inputs = var_operand_def()
    code = opt_prop_def(_Code)

    def print(self, printer: Printer) -> None:
        show(printer, "(", self.inputs, ")")


def keep_original(kernel: Builder, body: Builder) -> None:
    body.op("gpu.return")
    holder, block = FuncOp.create(regions=[Region(body.block)]), body.block
    inputs = captured_by(holder)
    arguments = {value: block.insert_arg(value.type, len(block.args)) for value in inputs}
    for op in walk(holder):
        op.operands = [arguments.get(operand, operand) for operand in op.operands]
    kernel.insert(OriginalOp.create(operands=inputs, properties={"code": _Code(block)}))


def vouch_for(module: ModuleOp) -> None:
    """Marks each launch as made from loops that have no fault."""
    for launch in find(module, LaunchOp):
        Builder.before(terminator_of(launch.body)).insert(OriginalOp.create())


def original_of(kernel: FuncOp) -> FuncOp | None:
    """The kernel that makes just the program's own accesses: often this one. None if it is safe."""
    if not isinstance(op := terminator_of(kernel.body).prev_op, OriginalOp):
        return kernel
    if op.code is None:
        return None
    builder = Builder(Block(arg_types=kernel.body.block.arg_types), kernel)
    mapping: dict[SSAValue, SSAValue] = {
        old: named(new, old.name_hint)
        for old, new in zip(kernel.parameters, builder.block.args, strict=True)
    }
    for argument, value in zip(op.code.data.args, op.inputs, strict=True):
        if value not in mapping:  # A constant.
            builder.keep(cast(Operation, value.owner).clone(mapping))
        mapping[argument] = mapping[value]
    for each in op.code.data.ops:
        builder.keep(each.clone(mapping))
    original = kernel.clone_without_regions()
    original.body.add_block(builder.block)
    return original
