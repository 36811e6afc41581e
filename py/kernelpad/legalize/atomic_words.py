"""The atomics that WGSL has, all on 32-bit words, and the loop that tries them again."""

from collections.abc import Callable, Sequence

from xdsl.dialects.builtin import i1, i32
from xdsl.ir import SSAValue

from kernelpad.ir.builder import Builder, Index
from kernelpad.ir.dialects.device_ops import CompareExchangeOp
from kernelpad.ir.dialects.memref_atomics import AtomicOp, UpdateOp

NATIVE = {
    **{"addi": "atomicAdd", "andi": "atomicAnd", "ori": "atomicOr", "xori": "atomicXor"},
    **{"maxs": "atomicMax", "mins": "atomicMin", "assign": "atomicExchange"},
}


ATOMICS = (AtomicOp, CompareExchangeOp)


def is_atomic(array: SSAValue) -> bool:
    """WGSL then allows only atomic accesses to the whole array."""
    return any(isinstance(use.operation, ATOMICS) for use in array.uses)


def update(builder: Builder, kind: str, word: SSAValue, array: SSAValue, at: Index) -> SSAValue:
    op = builder.op(UpdateOp.name, [word, array, at], [i32], kind=UpdateOp.number_of(kind))
    return op.results[0]


def compare_exchange(
    builder: Builder, expected: SSAValue, word: SSAValue, array: SSAValue, at: Index
) -> CompareExchangeOp:
    operands = [expected, word, array, builder.value(at)]
    return builder.insert(CompareExchangeOp.create(operands=operands, result_types=[i32, i1]))


def repeat(
    builder: Builder,
    initial: Sequence[SSAValue],
    attempt: Callable[[Builder, Sequence[SSAValue]], Sequence[SSAValue]],
) -> Sequence[SSAValue]:
    """A do-while. `attempt` gives whether to go on, and then the values for the next round.

    Mesa's software driver also runs it for the unused lanes of a subgroup, whose atomics all give
    0. So that must end it.
    """
    types = [value.type for value in initial]
    before, after = builder.inside(*types), builder.inside(*types)
    before.op("scf.condition", attempt(before, before.block.args))
    after.op("scf.yield", after.block.args)
    return builder.op("scf.while", initial, types, [before.block, after.block]).results
