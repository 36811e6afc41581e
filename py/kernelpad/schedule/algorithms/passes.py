"""The pass that expands the four ops. Each one's file is loaded only if a program has the op."""

from functools import partial
from importlib import import_module

from kernelpad.ir.builder import Builder, constant_of, find, named, producer, replace
from kernelpad.ir.dialects.algorithms import AlgorithmOp, LinewiseOp, ScatterOp
from kernelpad.ir.dialects.dispatch import EmptyOp
from kernelpad.ir.passes import Pass
from kernelpad.ir.simplify import simplify
from kernelpad.ir.source_loops import SourceLoop, place_of
from kernelpad.ir.types import memref_type, shape_of
from kernelpad.ir.unit import Unit
from kernelpad.lower.eligibility import find_obstacle
from kernelpad.schedule.algorithms.code import Setting


def _expand(unit: Unit, *, for_gpu: bool) -> None:
    while ops := find(unit.module, AlgorithmOp):  # A scatter may leave a sort.
        for op in reversed(ops):
            if not _is_empty(op):
                if for_gpu and isinstance(op, LinewiseOp):
                    _spare_clearing(op)
                setting = Setting(
                    has_workgroups=for_gpu and find_obstacle(op) is None,
                    is_strict=unit.options.float == "strict",
                )
                file = import_module(f"{__package__}.{op.name.partition('.')[2]}")
                kind, text = file.expand(Builder.before(op), op, setting)
                unit.loops.setdefault(place_of(op), SourceLoop(op.name))
                unit.loops.note(op, kind, text)
            replace(op)
    simplify(unit.module)


def _spare_clearing(op: LinewiseOp) -> None:
    """Its outputs are new arrays, of which it writes all that anything reads."""
    for output in op.outputs:
        if made := producer(output, "memref.alloc"):
            empty = EmptyOp(made.operands, [], memref_type(output))
            replace(made, [named(Builder.before(made).insert(empty).memref, output.name_hint)])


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
