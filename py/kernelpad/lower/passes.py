"""The lowering passes, in order."""

from xdsl.dialects.builtin import ModuleOp

from kernelpad.core.passes import Pass
from kernelpad.lower.arithmetic import lower_arithmetic
from kernelpad.lower.gpu import add_launchers, lower_gpu
from kernelpad.lower.inline import inline_device_calls
from kernelpad.lower.simplify import simplify
from kernelpad.lower.stencil import lower_stencils
from kernelpad.lower.structure import flatten

PASSES: list[Pass[ModuleOp]] = [
    Pass("flatten", flatten, "Dissolves inner modules and regions that only group their ops."),
    Pass(
        "lower-gpu",
        lower_gpu,
        "Makes device memory plain memrefs and drops tokens: the runtime moves data in order.",
    ),
    Pass(
        "lower-stencil",
        lower_stencils,
        "Finds the box that each stencil must compute, and makes it a parallel loop over memrefs.",
    ),
    Pass("lower-arithmetic", lower_arithmetic, "Rewrites index and affine ops as plain arith ops."),
    Pass("inline", inline_device_calls, "Copies called functions into kernels and parallel loops."),
    Pass(
        "add-launchers", add_launchers, "Gives each kernel that nothing launches a host function."
    ),
    Pass("simplify", simplify, "Folds constants, merges repeated ops and removes dead ones."),
]
