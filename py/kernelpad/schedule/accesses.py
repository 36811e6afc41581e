"""How a parallel loop's loads and stores move through memory as one counter advances."""

import math
from collections.abc import Sequence
from enum import Enum, auto

from xdsl.dialects import memref, scf
from xdsl.ir import Operation, SSAValue

from kernelpad.analysis.algebra import Algebra
from kernelpad.analysis.polynomial import Polynomial
from kernelpad.ir.builder import captured_by, walk
from kernelpad.ir.traits import is_pure
from kernelpad.ir.types import layout_of, memref_type, row_axis

Access = memref.LoadOp | memref.StoreOp


class Motion(Enum):
    STILL = auto()
    CONTIGUOUS = auto()
    SCATTERED = auto()


class Accesses:
    def __init__(self, loop: scf.ParallelOp) -> None:
        self.loop = loop
        self.ops = walk(loop)[1:]
        self.all: Sequence[Access] = [op for op in self.ops if isinstance(op, Access)]
        self.algebra = Algebra()
        self._dependents: dict[SSAValue, set[SSAValue]] = {}

    def dependents(self, counter: SSAValue) -> set[SSAValue]:
        """The values that may change with the counter. What a loop carries is taken to."""
        if counter not in self._dependents:
            found = self._dependents[counter] = {counter}
            for op in self.ops:
                if isinstance(op, scf.ParallelOp) and found.isdisjoint(_bounds(op)):
                    found.update(op.results)
                elif isinstance(op, scf.IfOp) and only_loads(op):
                    if not found.isdisjoint((op.cond, *captured_by(op))):
                        found.update(op.results)
                elif op.regions:
                    found.update(op.results, _carried(op))
                elif not found.isdisjoint(op.operands):
                    found.update(op.results)
        return self._dependents[counter]

    def motion(self, access: Access, counter: SSAValue) -> Motion:
        moving = self.dependents(counter)
        axes = [axis for axis, index in enumerate(access.indices) if index in moving]
        if not axes:
            return Motion.STILL
        strides = layout_of(memref_type(access.memref))[1]
        # Of unknown strides, the last is the likeliest to be 1.
        is_unit = strides[axes[0]] == 1 or (strides[-1] is None and axes[0] == len(strides) - 1)
        if len(axes) == 1 and is_unit:
            rest = self.offset(access.indices[axes[0]], counter)
            if not any(self.algebra.unknowns[u] in moving for term in rest.terms for u in term):
                return Motion.CONTIGUOUS
        return Motion.SCATTERED

    def offset(self, index: SSAValue, counter: SSAValue) -> Polynomial:
        return self.algebra.read(index) - self.algebra.read(counter)

    def is_row_access(self, access: Access, counter: SSAValue) -> bool:
        """True if four steps of the counter touch four neighbours along a row."""
        if self.motion(access, counter) is not Motion.CONTIGUOUS:
            return False
        type = memref_type(access.memref)
        axis = row_axis(type)
        return access.indices[axis] in self.dependents(counter) and layout_of(type)[1][axis] == 1

    def stride(self, access: Access, counter: SSAValue) -> float:
        """The elements that one step of the counter moves it by: infinity if that is not fixed."""
        moving, total = self.dependents(counter), 0
        (own,) = self.algebra.read(counter).unknowns
        strides = layout_of(memref_type(access.memref))[1]
        for index, stride in zip(access.indices, strides, strict=True):
            if index in moving:
                terms = self.algebra.read(index).terms
                others = (unknown for term in terms if term != (own,) for unknown in term)
                if stride is None or any(self.algebra.unknowns[n] in moving for n in others):
                    return math.inf
                total += terms.get((own,), 0) * stride
        return abs(total)


def only_loads(op: Operation) -> bool:
    """True for arithmetic and loads, and for a choice between such."""
    return all(
        is_pure(each) or each.name in ("memref.load", "scf.if", "scf.yield") for each in walk(op)
    )


def _carried(op: Operation) -> Sequence[SSAValue]:
    arguments = [a for region in op.regions for block in region.blocks for a in block.args]
    return arguments[1:] if isinstance(op, scf.ForOp) else arguments


def _bounds(loop: scf.ParallelOp) -> list[SSAValue]:
    return [*loop.lowerBound, *loop.upperBound, *loop.step]
