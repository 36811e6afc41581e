"""Loops that WGSL's `for` cannot count, and what the passes on loops share."""

from collections.abc import Sequence

from xdsl.dialects import scf
from xdsl.ir import Attribute, Operation, SSAValue

from kernelpad.analysis.trips import is_unsigned, static_count
from kernelpad.ir.builder import Builder, children, constant_of, find, replace, terminator_of
from kernelpad.ir.types import INTEGER_BITS, scalar_of
from kernelpad.legalize.kernel import Kernel

_TYPICAL_TRIPS = 32


def expand_odd_loops(kernel: Kernel) -> None:
    for loop in find(kernel.function, scf.ForOp):
        if scalar_of(loop.lb) not in ("i32", "index"):
            as_while(loop)


def as_while(loop: scf.ForOp) -> None:
    builder, types = Builder.before(loop), loop.body.block.arg_types
    test = builder.inside(*types)
    more = test.compare("ult" if is_unsigned(loop) else "slt", test.block.args[0], loop.ub)
    test.op("scf.condition", [more, *test.block.args])
    end = terminator_of(loop.body)
    end.operands = [next_count(Builder.before(end), loop), *end.operands]
    blocks = [test.block, loop.body.detach_block(0)]
    replace(loop, builder.op("scf.while", [loop.lb, *loop.iter_args], types, blocks).results[1:])


def may_step_too_far(loop: scf.ForOp) -> bool:
    """True if the last step may take the counter past the largest signed number of its type.

    For an index, the launch proves that it does not, or the kernel checks.
    """
    type = scalar_of(loop.lb)
    if type == "index":
        return False
    largest = 2 ** (INTEGER_BITS[type] - 1) - 1
    upper, step = constant_of(loop.ub), constant_of(loop.step)
    if is_unsigned(loop) and (upper is None or upper < 0):
        return True
    if upper is None or step is None:
        return step != 1
    return step < 0 or upper - 1 + step > largest


def next_count(builder: Builder, loop: scf.ForOp) -> SSAValue:
    counter, step = loop.body.block.args[0], loop.step
    if may_step_too_far(loop):
        step = builder.compute("arith.minui", step, builder.compute("arith.subi", loop.ub, counter))
    return builder.compute("arith.addi", counter, step)


def carry_one_more(
    loop: scf.ForOp | scf.WhileOp, initial: Sequence[SSAValue], type: Attribute
) -> SSAValue:
    """Replaces a loop whose regions pass on one more value, and gives that value at the end."""
    wider = Builder.before(loop).insert(
        loop.create(
            operands=[*loop.operands, *initial],
            result_types=[*loop.result_types, type],
            attributes=loop.attributes,
            regions=[loop.detach_region(region) for region in loop.regions],
        )
    )
    replace(loop, wider.results[:-1])
    return wider.results[-1]


def ops_in_a_turn(op: Operation) -> int:
    """Roughly how many ops one thread runs in going once through the op's regions."""
    return sum(1 + _trips(each) * ops_in_a_turn(each) for each in children(op))


def _trips(op: Operation) -> int:
    if (count := static_count(op)) is not None:
        return count
    return _TYPICAL_TRIPS if isinstance(op, scf.ForOp | scf.WhileOp) else 1
