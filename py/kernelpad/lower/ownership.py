"""Lowers `bufferization.dealloc`, which frees what it owns and does not retain."""

from collections.abc import Sequence
from typing import NamedTuple

from xdsl.dialects.builtin import ModuleOp, i1
from xdsl.ir import SSAValue

from kernelpad.analysis.aliases import Root, allocation_of, root_of
from kernelpad.ir.builder import Builder, constant_of, find, replace
from kernelpad.ir.dialects.bufferization import DeallocOp
from kernelpad.ir.passes import Pass
from kernelpad.ir.types import INDEX
from kernelpad.ir.unit import on_module


class _Claim(NamedTuple):
    """An array, and whether its holder has a say in freeing it."""

    array: SSAValue
    address: SSAValue
    allocation: Root | None  # Where that is plain to see.
    holds: SSAValue


def lower_ownership(module: ModuleOp) -> None:
    for op in find(module, DeallocOp):
        builder = Builder.before(op)
        pairs = zip(op.arrays, op.conditions, strict=True)
        owned = [_claim(builder, array, holds) for array, holds in pairs if constant_of(holds) != 0]
        retained = [_claim(builder, array, builder.constant(1, i1)) for array in op.retained]
        for at, claim in enumerate(owned):
            is_left = _is_claimed(builder, claim, [*owned[:at], *retained])
            is_ours = builder.compute("arith.xori", is_left, 1)
            frees = builder.compute("arith.andi", claim.holds, is_ours)
            builder.when(frees).op("memref.dealloc", [claim.array])
        replace(op, [_is_claimed(builder, claim, owned) for claim in retained])


def _claim(builder: Builder, array: SSAValue, holds: SSAValue) -> _Claim:
    address = builder.compute("memref.extract_aligned_pointer_as_index", array, type=INDEX)
    return _Claim(array, address, root if allocation_of(root := root_of(array)) else None, holds)


def _is_claimed(builder: Builder, claim: _Claim, others: Sequence[_Claim]) -> SSAValue:
    found = builder.constant(0, i1)
    for other in others:
        if None in (claim.allocation, other.allocation) or claim.allocation is other.allocation:
            is_same = builder.compare("eq", claim.address, other.address)
            holds = builder.compute("arith.andi", is_same, other.holds)
            found = builder.compute("arith.ori", found, holds)
    return found


PASSES = [
    Pass(
        "lower-ownership",
        on_module(lower_ownership),
        "Frees each owned array, under a test that nothing retained shares its memory.",
    )
]
