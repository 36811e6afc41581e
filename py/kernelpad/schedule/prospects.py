"""Tells `explain` which loops a call may give another schedule, as far as their types show."""

from contextlib import suppress

from xdsl.dialects import scf
from xdsl.ir import Operation

from kernelpad.analysis.trips import counters_of, static_count
from kernelpad.ir.builder import find
from kernelpad.ir.diagnostics import Fault
from kernelpad.ir.unit import Unit
from kernelpad.lower.eligibility import find_obstacle
from kernelpad.schedule.map.choose import LARGE_MAP, MIN_VECTOR_ROW
from kernelpad.schedule.nests import host_loops
from kernelpad.schedule.situation import axes_of, count_of

_MANY_PRODUCTS = 1 << 18
_TILED = "in order, unless a GPU's schedule takes it in tiles"
_JOINED = "a GPU's schedule may join it to its softmax and their product, and store no scores"
_TURNED = "a GPU's schedule may turn what it reads in tiles"
_FLAT = "a GPU's schedule may take its short rows as one"


def note_prospects(unit: Unit) -> set[Operation]:
    """Gives the inner loops that it has explained."""
    loops, tiled = host_loops(unit.module), set[Operation]()
    for at, loop in enumerate(loops):
        points, folds = static_count(loop) or 0, find(loop, scf.ForOp)
        if len(counters_of(loop)) < 2 or not points:
            continue
        if not folds:
            if points >= LARGE_MAP and (text := _of_map(loop)):
                unit.loops.note(loop, "parallel", text)
        elif unit.options.float == "relaxed":
            from kernelpad.schedule.attention.recognise import attending_of
            from kernelpad.schedule.contraction.recognise import contraction_of

            found = contraction_of(loop)
            if not found or points * count_of(found.terms) < _MANY_PRODUCTS or find_obstacle(loop):
                continue
            tiled.update(folds)
            for fold in folds:
                unit.loops.note(fold.body.block.args[0], "reduction", _TILED)
            with suppress(Fault):
                attending_of(loops[at : at + 4])
                unit.loops.note(loop, "parallel", _JOINED)
    return tiled


def _of_map(loop: scf.ParallelOp) -> str | None:
    from kernelpad.schedule.map.transposes import turn_of

    if turn_of(loop):
        return _TURNED
    runs = [len(run) for run in axes_of(loop).values() if len(run) > 1]
    return _FLAT if runs[1:] and runs[-1] < MIN_VECTOR_ROW else None
