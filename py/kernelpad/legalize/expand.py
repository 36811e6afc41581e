"""Spells out with simpler ops what a kernel does to whole arrays."""

from typing import cast

from kernelpad.frontend.memref import CopyOp
from kernelpad.frontend.scf import ParallelOp
from kernelpad.legalize.kernel import Kernel
from kernelpad.lower.builder import Builder, replace, walk
from kernelpad.schedule.nests import serialize


def expand_copies(kernel: Kernel) -> None:
    for op in walk(kernel.function):
        if isinstance(op, CopyOp):
            inner, indices = Builder.before(op).every_element(op.source)
            inner.store(inner.load(op.source, indices), op.target, indices)
            serialize(cast(ParallelOp, op.prev_op))
            replace(op)
        elif op.name == "memref.dealloc":
            replace(op)
