"""The passes that find parallel loops and fuse them. Each is loaded only if it may find work."""

from collections.abc import Iterator
from importlib import import_module

from xdsl.dialects import scf

from kernelpad.ir.builder import walk
from kernelpad.ir.origins import Origin, origin_of
from kernelpad.ir.passes import Pass
from kernelpad.ir.unit import Unit
from kernelpad.loops.candidates import Candidates
from kernelpad.loops.effects import ALLOCATIONS
from kernelpad.loops.shapes import outside_kernels


def _load(function: str, name: str, summary: str) -> Pass[Unit]:
    file, _, function = function.partition(".")
    return Pass(name, getattr(import_module(f"kernelpad.loops.{file}"), function), summary)


def passes_for(unit: Unit) -> Iterator[Pass[Unit]]:
    roots = Candidates(unit).unfinished()
    names = {op.name for root in roots for op in walk(root)}
    is_nested = any(op.name == "scf.parallel" for root in roots for op in walk(root)[1:])
    has_serial_loops = not names.isdisjoint(("scf.for", "scf.while"))
    has_reductions = "scf.reduce.return" in names
    has_dispatches = any(origin_of(op) is Origin.PLANNED for op in outside_kernels(unit.module))
    if has_serial_loops:
        if "func.call" in names:
            yield _load(
                "calls.inline_calls",
                "inline-in-loops",
                "Copies called functions into the loops that call them, to see what they touch.",
            )
        if any(op.name == "memref.alloca" for op in outside_kernels(unit.module)):
            yield _load(
                "cells.promote_variables",
                "promote-variables",
                "Turns local variables that live in memory into values.",
            )
        yield _load(
            "counted.count_loops",
            "count-loops",
            "Turns counting while loops into for loops, and computes what follows a counter.",
        )
        if any(op.name in ALLOCATIONS for op in outside_kernels(unit.module)):
            yield _load(
                "privatize.privatize",
                "privatize",
                "Gives each iteration its own copy of a scratch array that it fills first.",
            )
        yield _load(
            "distribute.distribute",
            "distribute",
            "Splits and interchanges partly parallel nests, to bring their parallel loops outside.",
        )
        yield _load(
            "cells.promote_accumulators",
            "promote-accumulators",
            "Carries an element that a loop keeps updating as a value, and stores it once.",
        )
    if has_serial_loops or has_dispatches or not unit.uses.isdisjoint(("affine", "linalg")):
        yield _load(
            "widths.widen_indices",
            "widen-indices",
            "Computes in i64 any index arithmetic that may outgrow the GPU's 32 bits.",
        )
    has_neighbours = _has_neighbours(unit)
    has_work = has_serial_loops or has_reductions or has_dispatches
    if has_work or is_nested or has_neighbours:
        yield _load(
            "parallelize.parallelize",
            "parallelize",
            "Makes a loop parallel where it proves that no iteration touches what another writes.",
        )
    if has_work or has_neighbours:
        yield _load(
            "fuse.fuse",
            "fuse",
            "Joins parallel loops that can share a kernel, and drops the arrays between them.",
        )
    if has_work:
        yield _load(
            "trees.plan_trees",
            "plan-trees",
            "Marks the reductions that are long and few, for many threads to share each.",
        )


def _has_neighbours(unit: Unit) -> bool:
    blocks = [op.parent for op in outside_kernels(unit.module) if isinstance(op, scf.ParallelOp)]
    return len(set(blocks)) < len(blocks)
