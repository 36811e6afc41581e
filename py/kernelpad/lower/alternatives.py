"""Settles the alternatives that no schedule can pick from, for they are inside a kernel."""

from xdsl.dialects import scf
from xdsl.dialects.builtin import ModuleOp

from kernelpad.ir.builder import find, splice
from kernelpad.ir.dialects.host_ops import AlternativesOp
from kernelpad.ir.passes import Pass
from kernelpad.ir.unit import on_module
from kernelpad.lower.gpu import kernels_in


def settle_alternatives(module: ModuleOp) -> None:
    threaded = [*kernels_in(module), *find(module, scf.ParallelOp)]
    inside = {op for each in threaded for op in find(each, AlternativesOp)}
    for op in reversed(find(module, AlternativesOp)):
        if op in inside:
            splice(op.bodies[0], op)


PASSES = [
    Pass(
        "settle-alternatives",
        on_module(settle_alternatives),
        "Keeps the first of any alternatives inside a kernel or a parallel loop.",
    )
]
