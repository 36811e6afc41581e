"""Counts a thread's arithmetic, and the elements of each argument that it reads and writes."""

import math

from xdsl.dialects import memref, scf
from xdsl.ir import Operation, SSAValue

from kernelpad.analysis.views import base_of
from kernelpad.executable.effort import Tally
from kernelpad.ir.builder import walk
from kernelpad.ir.dialects.gpu_launch import FuncOp
from kernelpad.ir.traits import accesses_of
from kernelpad.ir.types import LANES, is_vector, scalar_of, shape_of

_NO_ARITHMETIC = ("constant", "select", "bitcast", "index_cast", "ext", "trunc")


def tallies_of(function: FuncOp) -> dict[Operation, Tally]:
    """For the kernel and for a turn of each of its loops, without the loops inside them.

    Of the branches of an op, only the longest counts.
    """
    places: dict[SSAValue, int] = {each: 1 + 2 * each.index for each in function.parameters}
    nothing = (0,) * (1 + 2 * len(places))
    tallies = {op: [*nothing] for op in (function, *walk(function)) if _repeats(op)}
    pending: list[tuple[Operation, list[int]]] = [(function, [])]
    while pending:
        op, tally = pending.pop()
        tally, regions = tallies.get(op, tally), op.regions
        if len(regions) > 1 and not _repeats(op):
            regions = [max(regions, key=lambda region: sum(1 for _ in region.walk()))]
        pending += ((inner, tally) for each in regions for b in each.blocks for inner in b.ops)
        tally[0] += _operations(op)
        for access in accesses_of(op):
            if place := places.get(base_of(access.array)):
                tally[place] += access.reads * _elements(op)
                tally[place + 1] += access.writes * _elements(op)
    return {op: tuple(tally) for op, tally in tallies.items()}


def _repeats(op: Operation) -> bool:
    return isinstance(op, FuncOp | scf.ForOp | scf.WhileOp)


def _elements(op: Operation) -> int:
    if isinstance(op, memref.CopyOp):
        return math.prod(size or 1 for size in shape_of(op.source.type))
    return LANES if any(map(is_vector, (*op.operands, *op.results))) else 1


def _operations(op: Operation) -> int:
    dialect, _, name = op.name.partition(".")
    if dialect not in ("arith", "math") or name.startswith(_NO_ARITHMETIC):
        return 0
    if scalar_of(op.operands[0]) in ("index", "i1"):
        return 0
    return _elements(op) * (2 if name == "fma" else 1)
