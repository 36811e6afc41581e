"""Turns scf.forall into scf.parallel. Its shared tensors have become memrefs by now."""

from xdsl.dialects.builtin import ModuleOp

from kernelpad.ir.builder import Builder, find, replace, terminator_of
from kernelpad.ir.dialects.scf import ParallelOp
from kernelpad.ir.dialects.scf_forall import ForallOp
from kernelpad.ir.passes import Pass
from kernelpad.ir.unit import Unit, on_module


def lower_forall(module: ModuleOp) -> None:
    for op in find(module, ForallOp):
        builder, last = Builder.before(op), terminator_of(op.body)
        lower, upper, steps = map(builder.values, op.bounds)
        Builder.before(last).op("scf.reduce")
        replace(last)
        builder.insert(ParallelOp(lower, upper, steps, op.detach_region(0)))
        replace(op)


PASSES: list[Pass[Unit]] = [
    Pass("forall", on_module(lower_forall), "Rewrites each scf.forall as an scf.parallel.")
]
