"""Makes a kernel report a loop that ended early.

Mesa's software driver silently ends a thread's loops after 65535 iterations in all.
"""

from xdsl.dialects import scf
from xdsl.dialects.builtin import i1, i32
from xdsl.ir import Operation, SSAValue

from kernelpad.analysis.trips import is_unsigned, static_count
from kernelpad.executable.layout import PACKED_WIDTHS
from kernelpad.executable.shaders import LOOP_BUDGET, FaultKind
from kernelpad.ir.builder import (
    Builder,
    children,
    named,
    terminator_of,
    walk,
)
from kernelpad.ir.dialects.gpu_collectives import Collective
from kernelpad.ir.dialects.memref_atomics import AtomicOp
from kernelpad.ir.types import bytes_of, scalar_of
from kernelpad.legalize.kernel import Field, Kernel
from kernelpad.legalize.loops import carry_one_more, next_count

_HIDDEN_ITERATIONS = 256  # At most, in what stands for one op.
_CONTESTED_TRIES = 32  # Of a store to part of a word.


def may_loop_long(function: Operation) -> bool:
    return _iterations(function) > LOOP_BUDGET // 2


def _iterations(op: Operation) -> float:
    if isinstance(op, AtomicOp):  # It may have to try again and again.
        return float("inf")
    if isinstance(op, Collective) or _calls_a_loop(op):
        return _HIDDEN_ITERATIONS
    if op.name in ("memref.store", "vector.store") and scalar_of(op.operands[0]) in PACKED_WIDTHS:
        return _CONTESTED_TRIES
    inner = sum(map(_iterations, children(op)))
    if isinstance(op, scf.ForOp) and (count := static_count(op)) is not None:
        return (count + 2) * (1 + inner)
    return float("inf") if isinstance(op, scf.ForOp | scf.WhileOp) else inner


def _calls_a_loop(op: Operation) -> bool:
    return op.name == "arith.remf" or (
        op.name.startswith("math.") and (op.name.endswith("powi") or bytes_of(op.operands[0]) == 8)
    )


def watch_loops(kernel: Kernel) -> None:
    if not kernel.variant.watch_loops:
        return
    if any(map(_calls_a_loop, walk(kernel.function))):
        # Loops in helper functions go unwatched, but once one is cut, so is this last one.
        builder = Builder.before(terminator_of(kernel.function.body))
        builder.origin = kernel.function
        zero = kernel.argument_for(Field("zero"), i32, "zero")
        builder.loop(zero, builder.constant(2, i32), builder.constant(1, i32), [], lambda *_: [])
    for loop in reversed(walk(kernel.function)):
        if isinstance(loop, scf.ForOp | scf.WhileOp):
            after = Builder.after(loop)
            kernel.report(after, named(_carry_condition(loop), "unfinished"), FaultKind.LOOP_CUT)


def _carry_condition(loop: scf.ForOp | scf.WhileOp) -> SSAValue:
    """Gives the loop one more result: whether it wanted to go on."""
    builder, end = Builder.before(loop), terminator_of(loop.regions[0])
    initial: list[SSAValue] = []
    if isinstance(loop, scf.ForOp):
        inner = Builder.before(end)
        following = next_count(inner, loop)
        more = inner.compare("ult" if is_unsigned(loop) else "slt", following, loop.ub)
        initial.append(builder.constant(0, i1))
    else:
        more = end.operands[0]
    end.operands = [*end.operands, more]
    receiver = loop.regions[-1].block
    receiver.insert_arg(i1, len(receiver.args))
    return carry_one_more(loop, initial, i1)
