"""Keeps branches within WGSL's limit on nesting, which a long chain of else-ifs would pass."""

from xdsl.dialects import scf
from xdsl.dialects.builtin import i1
from xdsl.ir import Operation, SSAValue

from kernelpad.ir.builder import Builder, body_of, children, replace, terminator_of, walk
from kernelpad.legalize.kernel import Kernel
from kernelpad.legalize.uniformity import choose, guard_ops, needs_guard

_TALLEST = 24  # Leaves room for the loops around a branch, and for what later passes add.


def limit_nesting(kernel: Kernel) -> None:
    """Both arms of a branch that is too tall run in turn, and a flag says whose work counts."""
    ops, heights = walk(kernel.function), dict[Operation, int]()
    for op in reversed(ops):
        if op.regions:
            levels = 2 if isinstance(op, scf.IndexSwitchOp) else 1
            heights[op] = levels + max((heights.get(each, 0) for each in children(op)), default=0)
    tall = dict.fromkeys(op for op in ops if isinstance(op, scf.IfOp) and heights[op] > _TALLEST)
    # For each tall branch that was directly inside another, whether a thread would have got there.
    reached: dict[Operation, SSAValue] = {}
    for op in tall:
        builder, yielded = Builder.before(op), []
        conditions = [op.cond, builder.compute("arith.xori", op.cond, builder.constant(1, i1))]
        for region, active in zip(op.regions, conditions, strict=True):
            if not region.blocks:
                continue
            if op in reached:
                active = builder.compute("arith.andi", reached[op], active)
            for inner in body_of(region):
                inner.detach()
                builder.keep(inner)
                if inner in tall:
                    reached[inner] = active
                elif needs_guard(inner):
                    guard_ops([inner], active)
            yielded.append(list(terminator_of(region).operands))
        replace(op, choose(builder, op.cond, *yielded) if op.results else [])
