"""Recognises a parallel loop as a stencil: every access a fixed distance from the point."""

from collections.abc import Collection
from dataclasses import dataclass

from xdsl.dialects import memref, scf
from xdsl.ir import SSAValue

from kernelpad.executable.layout import PACKED_WIDTHS
from kernelpad.ir.builder import constant_of, is_outside
from kernelpad.ir.diagnostics import line_of
from kernelpad.ir.traits import is_pure
from kernelpad.ir.types import is_memref, scalar_of
from kernelpad.schedule.accesses import Access, Accesses


@dataclass(frozen=True)
class Stencil:
    accesses: Accesses
    axes: tuple[int, ...]  # The loop's axis behind each axis of the arrays.
    offsets: dict[Access, tuple[int, ...]]  # Each index less its counter.
    constants: set[SSAValue]  # Arrays of which every point loads the same elements.


def stencil_of(loop: scf.ParallelOp, lanes: Collection[str]) -> Stencil | str:
    """Or why it is none. `lanes` are the types that a vector may hold."""
    accesses, counters = Accesses(loop), loop.body.block.args
    lanes = {*lanes} - {*PACKED_WIDTHS}  # Fused steps are planned for elements of a word.
    if len(counters) not in (2, 3) or any(constant_of(step) != 1 for step in loop.step):
        return f"line {line_of(loop)} does not cover a 2D or 3D grid"
    varying = set[SSAValue]().union(*map(accesses.dependents, counters))
    axes, offsets, constants, stored = None, {}, set[SSAValue](), set[SSAValue]()
    for op in accesses.ops[:-1]:
        where = f"line {line_of(op)}"
        if not isinstance(op, Access):
            if not is_pure(op) or any(map(is_memref, op.operands)):
                return f"{where} has {op.name}, which is not arithmetic"
            if odd := {*map(scalar_of, op.results)} - {*lanes, "i1"}:
                return f"{where} computes in {min(odd)}"
        elif isinstance(op, memref.LoadOp) and varying.isdisjoint(op.indices):
            constants.add(op.memref)
        elif scalar_of(op.memref) not in lanes or scalar_of(op.memref) == "index":
            return f"{where} has an array of {scalar_of(op.memref)}"
        else:
            found = [_counter_in(accesses, index) for index in op.indices]
            axes = axes or tuple(axis for axis, _ in found)
            if [axis for axis, _ in found] != [*axes] or sorted(axes) != [*range(len(counters))]:
                return f"{where} is not a fixed distance from the point"
            if op.memref in stored or not is_outside(op.memref, loop):
                return f"{where} comes back to an array that the point has written"
            if isinstance(op, memref.StoreOp):
                stored.add(op.memref)
            offsets[op] = tuple(offset for _, offset in found)
    if not stored or axes is None:
        return f"line {line_of(loop)} writes nothing"
    return Stencil(accesses, axes, offsets, constants)


def _counter_in(accesses: Accesses, index: SSAValue) -> tuple[int, int]:
    """The axis whose counter the index follows, or -1, and at what distance."""
    for axis, counter in enumerate(accesses.loop.body.block.args):
        if (offset := accesses.offset(index, counter)).is_constant:
            return axis, offset.constant
    return -1, 0
