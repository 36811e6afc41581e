"""The pass that expands the four ops. Each one's file is loaded only if a program has the op.

An op's form is its pin, or else its tuning, or else the default for its sizes. Only that form is
written, for the passes that follow must see its launches and arrays. The tuner alone gets them all.
"""

from functools import partial
from importlib import import_module
from typing import cast

from xdsl.dialects.builtin import ArrayAttr, StringAttr
from xdsl.ir import Block, Region

from kernelpad.analysis.aliases import Aliases
from kernelpad.ir.builder import Builder, body_of, constant_of, find, move_before, replace, walk
from kernelpad.ir.diagnostics import Fault, diagnose, line_of
from kernelpad.ir.dialects.algorithms import AlgorithmOp, LinewiseOp, ScatterOp
from kernelpad.ir.dialects.host_ops import FormsOp
from kernelpad.ir.passes import Pass
from kernelpad.ir.simplify import simplify
from kernelpad.ir.source_loops import SourceLoop, place_of
from kernelpad.ir.types import shape_of
from kernelpad.ir.unit import Options, Unit
from kernelpad.lower.eligibility import find_obstacle
from kernelpad.schedule.algorithms.code import Account, Picker, Setting
from kernelpad.schedule.algorithms.neighbours import Ends, FusedEnds, drop_if_unused, spare_clearing
from kernelpad.schedule.pins import Wishes, why_passed_over
from kernelpad.schedule.schedules import Default, Form, Schedule, as_text, from_text
from kernelpad.schedule.situation import fingerprint


def _expand(unit: Unit, wishes: Wishes | None) -> None:
    given, lines = set(find(unit.module, AlgorithmOp)), set[int]()
    while ops := find(unit.module, AlgorithmOp):  # A scatter may leave a sort.
        for op in reversed(ops):
            lines.add(line_of(op))
            if _is_empty(op):
                replace(op)
            else:
                has_workgroups = wishes is not None and find_obstacle(op) is None
                setting = Setting(has_workgroups, unit.options.float == "strict")
                _expand_one(unit, op, setting, wishes if wishes and op in given else Wishes())
    if wishes:
        pins = wishes.pins.items()
        wishes.pins = {n: pin for n, pin in pins if not (n in lines and isinstance(pin, Form))}
    simplify(unit.module)


def _expand_one(unit: Unit, op: AlgorithmOp, setting: Setting, wishes: Wishes) -> None:
    ends: list[Ends] = []
    if isinstance(op, LinewiseOp):
        for output in op.outputs if setting.has_workgroups else ():
            spare_clearing(output)
        fuses = setting.has_workgroups and unit.options.rewrites_loops
        ends.append(FusedEnds(op, Aliases(unit)) if fuses else Ends(op.inputs, op.outputs))
    file = import_module(f"{__package__}.{op.name.partition('.')[2]}")

    def write(picker: Picker) -> tuple[Account, Region]:
        host = Builder(Block(), op)
        account = file.expand(host, op, setting, picker, *ends)
        host.op("scf.yield")
        for each in ends:
            each.is_settled = True
        return account, Region(host.block)

    pin = wishes.pins.get(line_of(op))
    key = _key(op, unit.options) if setting.has_workgroups and pin != Default() else None
    (kind, text), region = write(picker := Picker(pin, _tuning(wishes, key)))
    if isinstance(pin, Form) and pin != picker.picked:
        warning = diagnose("warning", op, why_passed_over(pin))
        unit.diagnostics += [warning] * (warning not in unit.diagnostics)
    others = picker.candidates if key and pin != picker.picked else []
    wishes.keys.update([key] if key and others else [])
    if key and others and wishes.keeps_candidates:
        regions = [region, *(write(Picker(each))[1] for each in others)]
        texts = ArrayAttr(StringAttr(as_text(each)) for each in (Default(), *others))
        attributes = {"key": StringAttr(key), "schedules": texts}
        Builder.before(op).insert(FormsOp.create(regions=regions, attributes=attributes))
    else:
        move_before(op, body_of(region))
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


def _key(op: AlgorithmOp, options: Options) -> str | None:
    """That its tuning is stored under. None unless its sizes are static."""
    shape = shape_of(op.inputs[0].type)
    sizes = [*shape, *map(constant_of, op.sizes if isinstance(op, ScatterOp) else ())]
    if None in sizes:
        return None
    settings = [str(op.properties.get(name, "")) for name in ("axis", "wanted")]
    what = [op.name, *map(str, op.items), *settings]
    return fingerprint((), cast(list[int], sizes), walk(op), what, options)


def _tuning(wishes: Wishes, key: str | None) -> Schedule | None:
    try:
        return from_text(wishes.tunings.get(key or "", ""))
    except Fault:  # None is stored, or a newer release stored it.
        return None


def for_gpu(wishes: Wishes) -> Pass[Unit]:
    return Pass(
        "expand-algorithms",
        partial(_expand, wishes=wishes),
        "Writes each scan, scatter, sort and FFT as parallel loops and launches.",
    )


FOR_REFERENCE: Pass[Unit] = Pass(
    "expand-algorithms-plainly",
    partial(_expand, wishes=None),
    "Writes each scan, scatter, sort and FFT as parallel loops alone, for the CPU reference.",
)
