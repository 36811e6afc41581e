"""Computes a carried value that grows evenly from the loop's counter, so that it is not carried."""

from xdsl.dialects import scf
from xdsl.dialects.builtin import i1
from xdsl.ir import Attribute, SSAValue

from kernelpad.analysis.algebra import Algebra
from kernelpad.analysis.polynomial import Polynomial
from kernelpad.ir.builder import (
    Builder,
    constant_of,
    is_outside,
)
from kernelpad.ir.dialects.scf import UNSIGNED
from kernelpad.ir.scalars import fit
from kernelpad.ir.types import INTEGER_BITS, name_of
from kernelpad.loops.edits import copy_ops, slice_for
from kernelpad.loops.shapes import carried_by


def solve_inductions(loop: scf.ForOp) -> bool:
    """True if there was one."""
    solved = False
    for result, (now, first, following) in zip(loop.results, list(carried_by(loop)), strict=True):
        if name_of(now.type) not in INTEGER_BITS or now.type == i1:
            continue
        algebra = Algebra(lambda value: not is_outside(value, loop))
        growth = algebra.read(following) - algebra.read(now)
        ops = slice_for([algebra.unknowns[number] for number in growth.unknowns], loop)
        if ops is None or (constant_of(loop.step) or 0) <= 0:
            continue
        builder, mapping = Builder.before(loop), {}
        copy_ops(builder, ops, mapping)
        algebra.unknowns = [mapping.get(value, value) for value in algebra.unknowns]
        wrap = fit(name_of(now.type))
        amount = algebra.write(builder, Polynomial({m: wrap(c) for m, c in growth.terms.items()}))
        if isinstance(amount, int):
            amount = builder.constant(wrap(amount), now.type)
        inner = Builder.at_start(loop.body.block, loop)
        for value, at, counter in ((result, builder, None), (now, inner, loop.body.block.args[0])):
            if value.first_use is not None:
                steps = _steps_to(at, loop, counter, now.type)
                grown = at.compute("arith.muli", steps, amount)
                value.replace_all_uses_with(at.compute("arith.addi", first, grown))
        solved = True
    return solved


def _steps_to(
    builder: Builder, loop: scf.ForOp, counter: SSAValue | None, wanted: Attribute
) -> SSAValue:
    """How many iterations come before the counter's; with no counter, how many there are."""
    is_unsigned = UNSIGNED in loop.attributes
    end = counter or builder.compute(f"arith.max{'u' if is_unsigned else 's'}i", loop.ub, loop.lb)
    lower, is_unit = loop.lb, constant_of(loop.step) == 1
    if is_unit and not is_unsigned:  # In this form the prover can read it.
        end, lower = (builder.resize(value, wanted) for value in (end, lower))
    steps = builder.compute("arith.subi", end, lower)
    if not is_unit:
        steps = builder.compute("arith.divui" if counter else "arith.ceildivui", steps, loop.step)
    return builder.resize(steps, wanted, is_unsigned=True)
