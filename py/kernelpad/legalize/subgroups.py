"""Has a kernel that uses the device's own subgroups check that they are as it assumes."""

from xdsl.dialects.builtin import IntegerAttr, i64

from kernelpad.executable.shaders import FaultKind
from kernelpad.ir.builder import Builder, find
from kernelpad.ir.dialects.vector import SubgroupReadOp
from kernelpad.legalize.kernel import Kernel


def check_subgroups(kernel: Kernel) -> None:
    """A probe has found them so, but a driver may choose anew for each shader."""
    if reads := find(kernel.function, SubgroupReadOp):
        builder, span = Builder.at_start(kernel.function.body.block, reads[0]), reads[0].span
        thread = builder.id("thread_id", 0)
        following = builder.compute("arith.addi", thread, 1)
        found = builder.compute(
            SubgroupReadOp.name, thread, distance=IntegerAttr(1, i64), span=span
        )
        has_next = builder.compare(
            "ne", builder.compute("arith.remui", following, span.value.data), 0
        )
        is_wrong = builder.compute("arith.andi", has_next, builder.compare("ne", found, following))
        kernel.report(builder, is_wrong, FaultKind.SUBGROUPS)
