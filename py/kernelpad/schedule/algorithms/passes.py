"""The pass that expands the four ops. Each one's file is loaded only if a program has the op."""

from functools import partial
from importlib import import_module

from kernelpad.analysis.aliases import Aliases
from kernelpad.ir.builder import Builder, constant_of, find, replace
from kernelpad.ir.dialects.algorithms import AlgorithmOp, LinewiseOp, ScatterOp
from kernelpad.ir.passes import Pass
from kernelpad.ir.simplify import simplify
from kernelpad.ir.source_loops import SourceLoop, place_of
from kernelpad.ir.types import shape_of
from kernelpad.ir.unit import Unit
from kernelpad.lower.eligibility import find_obstacle
from kernelpad.schedule.algorithms.code import Setting
from kernelpad.schedule.algorithms.neighbours import Ends, FusedEnds, drop_if_unused, spare_clearing


def _expand(unit: Unit, *, for_gpu: bool) -> None:
    while ops := find(unit.module, AlgorithmOp):  # A scatter may leave a sort.
        for op in reversed(ops):
            if _is_empty(op):
                replace(op)
            else:
                has_workgroups = for_gpu and find_obstacle(op) is None
                _expand_one(unit, op, Setting(has_workgroups, unit.options.float == "strict"))
    simplify(unit.module)


def _expand_one(unit: Unit, op: AlgorithmOp, setting: Setting) -> None:
    ends: list[Ends] = []
    if isinstance(op, LinewiseOp):
        for output in op.outputs if setting.has_workgroups else ():
            spare_clearing(output)
        fuses = setting.has_workgroups and unit.options.rewrites_loops
        ends.append(FusedEnds(op, Aliases(unit)) if fuses else Ends(op.inputs, op.outputs))
    file = import_module(f"{__package__}.{op.name.partition('.')[2]}")
    kind, text = file.expand(Builder.before(op), op, setting, *ends)
    unit.loops.setdefault(place_of(op), SourceLoop(op.name))
    unit.loops.note(op, kind, text)
    for loop in (loop for each in ends for loop in each.maps):
        if place_of(loop) != place_of(op):
            unit.loops.note(loop, "parallel", f"fused into the op on line {place_of(op)[0]}")
        replace(loop)
    arrays = [*dict.fromkeys(op.values)]
    replace(op)
    for array in arrays if ends else ():
        drop_if_unused(array)


def _is_empty(op: AlgorithmOp) -> bool:
    points = map(constant_of, op.sizes) if isinstance(op, ScatterOp) else ()
    return 0 in (*shape_of(op.inputs[0].type), *points)


FOR_GPU: Pass[Unit] = Pass(
    "expand-algorithms",
    partial(_expand, for_gpu=True),
    "Writes each scan, scatter, sort and FFT as parallel loops and launches.",
)
FOR_REFERENCE: Pass[Unit] = Pass(
    "expand-algorithms-plainly",
    partial(_expand, for_gpu=False),
    "Writes each scan, scatter, sort and FFT as parallel loops alone, for the CPU reference.",
)
