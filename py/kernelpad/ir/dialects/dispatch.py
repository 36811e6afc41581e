"""Kernelpad's own ops for the work that host code hands to the device."""

from xdsl.dialects import scf
from xdsl.dialects.builtin import StringAttr, SymbolNameConstraint, SymbolRefAttr
from xdsl.ir import Operation
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    prop_def,
    region_def,
    traits_def,
    var_operand_def,
)
from xdsl.traits import IsolatedFromAbove, NoMemoryEffect, NoTerminator, SymbolOpInterface

from kernelpad.ir.dialects.memref import AllocOp
from kernelpad.ir.traits import LAUNCHES


@irdl_op_definition
class NestOp(IRDLOperation):
    """A parallel loop that has no schedule yet, between its constants and any riders."""

    name = "kernelpad.nest"
    sym_name: StringAttr = prop_def(SymbolNameConstraint())
    body = region_def("single_block")
    traits = traits_def(IsolatedFromAbove(), NoMemoryEffect(), NoTerminator(), SymbolOpInterface())
    assembly_format = "$sym_name attr-dict-with-keyword $body"

    @property
    def loop(self) -> scf.ParallelOp:
        return next(op for op in self.body.ops if isinstance(op, scf.ParallelOp))


@irdl_op_definition
class DispatchOp(IRDLOperation):
    """Runs a nest on the device, in as many launches as its schedule takes."""

    name = "kernelpad.dispatch"
    nest = prop_def(SymbolRefAttr)
    inputs = var_operand_def()
    traits = traits_def(LAUNCHES)
    assembly_format = "$nest `(` $inputs `)` attr-dict `:` `(` type($inputs) `)`"


class EmptyOp(AllocOp):
    """An array that is written before it is read, and so need not start as zeros."""

    name = "kernelpad.empty"


class ScratchOp(EmptyOp):
    """One that the compiler adds, which the limit on memory does not count."""

    name = "kernelpad.scratch"


OPS: list[type[Operation]] = [NestOp, DispatchOp, EmptyOp, ScratchOp]
