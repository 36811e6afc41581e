"""Makes a kernel report a loop that ended early.

Mesa's software driver silently ends a thread's loops after 65535 iterations in all.
"""

from xdsl.dialects import scf
from xdsl.dialects.builtin import i1
from xdsl.ir import Operation, SSAValue

from kernelpad.frontend.scf import UNSIGNED
from kernelpad.legalize.kernel import FaultKind, Kernel
from kernelpad.lower.builder import (
    Builder,
    children,
    constant_of,
    named,
    replace,
    terminator_of,
    walk,
)

LOOP_BUDGET = 65535


def may_loop_long(function: Operation) -> bool:
    return _iterations(function) > LOOP_BUDGET // 2


def _iterations(op: Operation) -> float:
    inner = sum(_iterations(each) for each in children(op) if each.regions)
    if isinstance(op, scf.ForOp):
        lower, upper, step = map(constant_of, op.operands[:3])
        if lower is not None and upper is not None and step and UNSIGNED not in op.attributes:
            return (max(0, (upper - lower) // step) + 2) * (1 + inner)
    return float("inf") if isinstance(op, scf.ForOp | scf.WhileOp) else inner


def watch_loops(kernel: Kernel) -> None:
    if not kernel.variant.watch_loops:
        return
    for loop in reversed(walk(kernel.function)):
        if isinstance(loop, scf.ForOp | scf.WhileOp):
            after = Builder.after(loop)
            kernel.report(after, named(_carry_condition(loop), "unfinished"), FaultKind.LOOP_CUT)


def _carry_condition(loop: scf.ForOp | scf.WhileOp) -> SSAValue:
    """Gives the loop one more result: whether it wanted to go on."""
    builder, end = Builder.before(loop), terminator_of(loop.regions[0])
    operands = list(loop.operands)
    if isinstance(loop, scf.ForOp):
        inner = Builder.before(end)
        following = inner.compute("arith.addi", loop.body.block.args[0], loop.step)
        more = inner.compare("ult" if UNSIGNED in loop.attributes else "slt", following, loop.ub)
        operands.append(builder.constant(0, i1))
    else:
        more = end.operands[0]
    end.operands = [*end.operands, more]
    receiver = loop.regions[-1].block
    receiver.insert_arg(i1, len(receiver.args))
    wider = builder.insert(
        type(loop).create(
            operands=operands,
            result_types=[*loop.result_types, i1],
            attributes=loop.attributes,
            regions=[loop.detach_region(region) for region in loop.regions],
        )
    )
    replace(loop, wider.results[:-1])
    return wider.results[-1]
