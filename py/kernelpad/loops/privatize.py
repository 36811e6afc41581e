"""Gives each iteration its own copy of a scratch array that a loop fills before it reads."""

import math
from collections.abc import Sequence
from typing import cast

from xdsl.dialects import memref, scf
from xdsl.ir import Block, Operation, SSAValue

from kernelpad.analysis.aliases import is_allocation
from kernelpad.analysis.trips import Counted, counters_of, ranges_of
from kernelpad.ir.builder import Builder, constant_of, replace, terminator_of, walk
from kernelpad.ir.dialects.scf import UNSIGNED
from kernelpad.ir.origins import Origin, origin_of
from kernelpad.ir.types import shape_of
from kernelpad.ir.unit import Unit
from kernelpad.loops.candidates import Candidates
from kernelpad.loops.constraints import is_never_negative
from kernelpad.loops.edits import erase, functions_of, slice_for
from kernelpad.loops.effects import Touch
from kernelpad.loops.integers import LoopIntegers
from kernelpad.loops.proof import Prover
from kernelpad.loops.shapes import ancestors, outside_kernels

_MAX_ELEMENTS = 256  # Drivers are slow to compile a longer local array.


def privatize(unit: Unit) -> None:
    roots = Candidates(unit).unfinished()
    loops = {op for root in roots for op in walk(root) if isinstance(op, scf.ForOp)}
    for op in (op for function in functions_of(roots) for op in outside_kernels(function)):
        if not is_allocation(op) or op.operands:
            continue
        array = op.results[0]
        users = {use.operation for use in array.uses if not _is_in_fallback(use.operation)}
        users = {user for user in users if not isinstance(user, memref.DeallocOp)}
        touches = [user for user in users if isinstance(user, Touch)]
        is_small = math.prod(size or 1 for size in shape_of(array.type)) <= _MAX_ELEMENTS
        if not (is_small and 0 < len(touches) == len(users)):
            continue
        around = [
            loop
            for loop in ancestors(touches[0])
            if loop in loops and not loop.is_ancestor(op) and all(map(loop.is_ancestor, touches))
        ]
        for at, loop in enumerate(around):
            if _is_filled_first(cast(scf.ForOp, loop), touches):
                _sink(unit, op, cast(list[scf.ForOp], around[at:]))
                break


def _is_in_fallback(op: Operation) -> bool:
    return any(origin_of(each) is Origin.FALLBACK for each in ancestors(op))


def _sink(unit: Unit, allocation: Operation, loops: Sequence[scf.ForOp]) -> None:
    """Into the first of the loops, if that makes one of them parallel."""
    array, body = allocation.results[0], loops[0].body
    own = Builder.at_start(body.block, allocation).keep(allocation.clone())
    array.replace_uses_with_if(own.results[0], lambda use: loops[0].is_ancestor(use.operation))
    prover = Prover(unit)
    if all(prover.verdict(loop).obstacle for loop in loops):
        replace(own, [array])
        return
    users = [use.operation for use in array.uses]
    if all(isinstance(user, memref.DeallocOp) for user in users):
        for op in (*users, allocation):
            erase(op)
    if isinstance(allocation, memref.AllocOp):
        Builder.before(terminator_of(body)).op("memref.dealloc", own.results)


def _is_filled_first(loop: scf.ForOp, touches: Sequence[Touch]) -> bool:
    """True if each load finds what its own iteration stored, after a first store over a box."""
    fill, *others = (cast(Touch, op) for op in walk(loop) if op in touches)
    nest = [op for op in ancestors(fill) if loop.is_ancestor(op) and op is not loop]
    if not isinstance(fill, memref.StoreOp) or not all(
        isinstance(op, Counted) and UNSIGNED not in op.attributes for op in nest
    ):
        return False
    ranges: dict[SSAValue, Sequence[SSAValue]] = {
        counter: bounds
        for op in nest
        for counter, bounds in zip(counters_of(op), ranges_of(op), strict=True)
    }
    integers = LoopIntegers()
    written = [integers.read(index) for index in fill.indices]
    box = []
    for index, subscript in zip(fill.indices, written, strict=True):
        if (bounds := ranges.pop(index, None)) is None:
            if not subscript.is_constant:
                return False
            box.append((subscript, subscript + 1))
        elif constant_of(bounds[2]) != 1 or slice_for(bounds, nest[-1]) is None:
            return False
        else:
            box.append((integers.read(bounds[0]), integers.read(bounds[1])))
    if ranges:
        return False  # A loop that chooses no element may not run at all.

    def is_written(load: Touch) -> bool:
        read = [integers.read(index) for index in load.indices]
        if nest and nest[-1].is_ancestor(load):
            return nest[0].is_ancestor(load) and read == written
        return all(
            is_never_negative(integers, cast(Block, load.parent), margin)
            for subscript, (first, end) in zip(read, box, strict=True)
            for margin in (subscript - first, end - subscript - 1)
        )

    return all(is_written(op) for op in others if isinstance(op, memref.LoadOp))
