"""The passes that find parallel loops and fuse them. Each is loaded only if it may find work."""

from collections.abc import Iterator
from importlib import import_module

from xdsl.dialects import func, memref, scf
from xdsl.ir import Operation

from kernelpad.analysis.aliases import is_allocation
from kernelpad.ir.builder import walk
from kernelpad.ir.origins import KEEP, Origin, origin_of
from kernelpad.ir.passes import Pass
from kernelpad.ir.unit import Unit
from kernelpad.loops.candidates import Candidates
from kernelpad.loops.shapes import outside_kernels

# The function of each, and its sentence.
_PASSES = {
    "inline-in-loops": (
        "calls.inline_calls",
        "Copies called functions into the loops that call them, to see what they touch.",
    ),
    "promote-variables": (
        "cells.promote_variables",
        "Turns local variables that live in memory into values.",
    ),
    "count-loops": (
        "counted.count_loops",
        "Turns counting while loops into for loops, and computes what follows a counter.",
    ),
    "privatize": (
        "privatize.privatize",
        "Gives each iteration its own copy of a scratch array that it fills first.",
    ),
    "distribute": (
        "distribute.distribute",
        "Splits and interchanges partly parallel nests, to bring their parallel loops outside.",
    ),
    "promote-accumulators": (
        "cells.promote_accumulators",
        "Carries an element that a loop keeps updating as a value, and stores it once.",
    ),
    "sink-loops": (
        "pointwise.sink_loops",
        "Moves a loop over tensors into its kernel, if no point needs another's results.",
    ),
    "rank-searches": (
        "searches.rank_searches",
        "Turns an argmax or an argmin into the maximum of keys that hold a value and its position.",
    ),
    "widen-indices": (
        "widths.widen_indices",
        "Computes in i64 any index arithmetic that may outgrow the GPU's 32 bits.",
    ),
    "parallelize": (
        "parallelize.parallelize",
        "Makes a loop parallel where it proves that no iteration touches what another writes.",
    ),
    "fuse": (
        "fuse.fuse",
        "Joins parallel loops that can share a kernel, and drops the arrays between them.",
    ),
    "plan-trees": (
        "trees.plan_trees",
        "Makes parallel the reductions that are long and few, for many threads to share each.",
    ),
}


def _load(name: str) -> Pass[Unit]:
    place, summary = _PASSES[name]
    file, _, function = place.partition(".")
    return Pass(name, getattr(import_module(f"kernelpad.loops.{file}"), function), summary)


def every_pass() -> Iterator[Pass[Unit]]:
    yield from map(_load, _PASSES)
    yield from _keeping()


def _keeping() -> list[Pass[Unit]]:
    return import_module("kernelpad.lab.loops.keeping").PASSES


def passes_for(unit: Unit) -> Iterator[Pass[Unit]]:
    ops = outside_kernels(unit.module)
    nests = [walk(root) for root in Candidates(unit).unfinished()]
    inside = [op for nest in nests for op in nest]
    is_nested = any(isinstance(op, scf.ParallelOp) for nest in nests for op in nest[1:])
    has_serial_loops = any(isinstance(op, scf.ForOp | scf.WhileOp) for op in inside)
    has_reductions = any(isinstance(op, scf.ParallelOp) and op.results for op in ops)
    has_dispatches = any(op.regions and origin_of(op) is Origin.PLANNED for op in ops)
    if has_serial_loops:
        if any(isinstance(op, func.CallOp) for op in inside):
            yield _load("inline-in-loops")
        if any(isinstance(op, memref.AllocaOp) for op in outside_kernels(unit.module)):
            yield _load("promote-variables")
        yield _load("count-loops")
        if any(map(is_allocation, outside_kernels(unit.module))):
            yield _load("privatize")
    if KEEP in unit.uses:
        yield _load("widen-indices")
        yield from _keeping()
    if has_serial_loops:
        yield _load("distribute")
        yield _load("promote-accumulators")
    if has_dispatches and any(map(_is_step, outside_kernels(unit.module))):
        yield _load("sink-loops")
    if any(op.name == "arith.select" and _is_carried(op) for op in outside_kernels(unit.module)):
        yield _load("rank-searches")
    if has_serial_loops or has_dispatches or not unit.uses.isdisjoint(("affine", "linalg")):
        yield _load("widen-indices")
    has_neighbours = _has_neighbours(unit)
    has_work = has_serial_loops or has_reductions or has_dispatches
    if has_work or is_nested or has_neighbours:
        yield _load("parallelize")
    if has_work or has_neighbours:
        yield _load("fuse")
    if has_work:
        yield _load("plan-trees")


def _is_step(op: Operation) -> bool:
    is_dispatch = isinstance(op, scf.ParallelOp) and origin_of(op) is Origin.PLANNED
    return is_dispatch and isinstance(op.parent_op(), scf.ForOp)


def _is_carried(op: Operation) -> bool:
    return isinstance(loop := op.parent_op(), scf.ForOp) and len(loop.results) > 1


def _has_neighbours(unit: Unit) -> bool:
    blocks = [op.parent for op in outside_kernels(unit.module) if isinstance(op, scf.ParallelOp)]
    return len(set(blocks)) < len(blocks)
