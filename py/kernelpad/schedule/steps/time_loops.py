"""Finds the host loops whose steps all do the same, and brings out their periods.

A period is the steps that a loop takes until its arrays are back in their first roles.
"""

from collections.abc import Iterator
from typing import Any

from xdsl.dialects import func, memref, scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue

from kernelpad.analysis.trips import is_unsigned
from kernelpad.executable.code import MAX_PERIOD
from kernelpad.ir.builder import Builder, body_of, children, constant_of, replace, terminator_of
from kernelpad.ir.diagnostics import line_of
from kernelpad.ir.dialects.dispatch import DispatchOp
from kernelpad.ir.dialects.gpu_launch import Launch
from kernelpad.ir.dialects.host_ops import AlternativesOp, RowsOp
from kernelpad.ir.symbols import callee_of
from kernelpad.ir.traits import has_no_effect
from kernelpad.ir.types import INDEX, is_memref
from kernelpad.ir.unit import Unit
from kernelpad.schedule.map.choose import SCHEDULE, lane_types
from kernelpad.schedule.steps.stencils import Stencil, stencil_of

_MAX_CALL_DEPTH = 2


def host_ops(root: Operation, calls: int = _MAX_CALL_DEPTH) -> Iterator[Operation]:
    """Those that run within the op, short of the kernels' own, with calls followed."""
    for op in children(root):
        if isinstance(op, func.CallOp) and calls and callee_of(op).body.blocks:
            yield from host_ops(callee_of(op), calls - 1)
            continue
        yield op
        if not isinstance(op, Launch) and not _is_offloaded(op):
            yield from host_ops(op, calls)


def _is_offloaded(op: Operation) -> bool:
    return isinstance(op, DispatchOp) or SCHEDULE in op.attributes


def is_quiet(op: Operation) -> bool:
    """True if it touches no data on the host."""
    is_command = isinstance(op, Launch | AlternativesOp | memref.AllocOp | memref.DeallocOp)
    return is_command or has_no_effect(op) or _is_offloaded(op) or op.name == "gpu.wait"


def _why_steps_differ(loop: scf.ForOp) -> str | None:
    """None if what a step does depends on nothing but the arrays that the loop carries."""
    counter, *carried = loop.body.block.args
    if counter.first_use:
        return f"line {line_of(counter.first_use.operation)} uses the step's number"
    if not all(map(is_memref, carried)):
        return "it carries a number from step to step"
    busy = next((op for op in host_ops(loop) if not is_quiet(op)), None)
    return busy and f"the host has work between them, on line {line_of(busy)}"


def note_time_loops(unit: Unit) -> None:
    """A dispatch that is left has a twin among the loops, which answers for it."""
    for loop in _host_fors(unit.module):
        ops = list(host_ops(loop))
        steps = [op for op in ops if isinstance(op, scf.ParallelOp) and _is_offloaded(op)]
        stencils = [_as_stencil(nest, unit) for nest in steps]
        reasons = [why for why in (_why_steps_differ(loop), *stencils) if isinstance(why, str)]
        for op in ops:
            if isinstance(op, Launch | AlternativesOp):
                reasons.append(f"the kernel on line {line_of(op)} is written by hand")
            elif isinstance(op, memref.AllocOp):
                reasons.append(f"each makes a new array, on line {line_of(op)}")
        if steps and not reasons:
            unit.loops.note(loop, "serial", "on a large grid, several steps share a dispatch")
        elif steps and (
            any(map(is_memref, loop.results)) or not all(isinstance(s, str) for s in stencils)
        ):
            unit.loops.note(loop, "serial", f"its steps are not fused, because {reasons[0]}")


def _as_stencil(nest: scf.ParallelOp, unit: Unit) -> Stencil | str:
    lanes = lane_types(unit.options)
    if isinstance(found := stencil_of(nest, lanes), str) and not nest.results:
        from kernelpad.schedule.steps.borders import straighten

        straighten(copy := Builder.before(nest).keep(nest.clone()))
        found = stencil_of(copy, lanes)
        replace(copy)
    return found


def _host_fors(module: ModuleOp) -> list[scf.ForOp]:
    functions = (op for op in module.ops if isinstance(op, func.FuncOp))
    return [op for each in functions for op in host_ops(each, 0) if isinstance(op, scf.ForOp)]


def is_period_loop(op: Operation) -> bool:
    """True if it runs the same dispatches on the same values, as often as its bound says."""
    return (
        isinstance(op, scf.ForOp)
        and (constant_of(op.lb), constant_of(op.step), len(op.results)) == (0, 1, 0)
        and {DispatchOp if isinstance(x, RowsOp) else type(x) for x in body_of(op.body)}
        == {DispatchOp}
        and not op.body.block.args[0].first_use
        and not is_unsigned(op)
    )


def expose_periods(module: ModuleOp) -> None:
    for loop in _host_fors(module):
        if period := _period_of(loop):
            _expose(loop, period)


def _period_of(loop: scf.ForOp) -> int | None:
    (counter, *carried), ops = loop.body.block.args, body_of(loop.body)
    following = dict(zip(carried, terminator_of(loop.body).operands, strict=True))
    if (
        counter.first_use
        or is_unsigned(loop)
        or (constant_of(loop.step) or 0) <= 0
        or {type(op) for op in ops if not has_no_effect(op)} != {DispatchOp}
        or set(following.values()) != set(carried)
    ):
        return None
    state: list[Any] = carried
    for period in range(1, MAX_PERIOD + 1):
        if (state := [following[value] for value in state]) == carried:
            return period
    return None


def _expose(loop: scf.ForOp, period: int) -> None:
    """Whole periods run in a loop that holds only their dispatches. The old loop runs the rest."""
    builder, carried = Builder.before(loop), loop.body.block.args[1:]
    type = loop.lb.type  # A narrow one may not hold the count of its steps.
    lower, upper = (builder.resize(bound, INDEX) for bound in (loop.lb, loop.ub))
    span = builder.compute("arith.subi", builder.compute("arith.maxsi", upper, lower), lower)
    steps = builder.compute("arith.ceildivui", span, constant_of(loop.step))
    periods = builder.compute("arith.divui", steps, period)
    outer = builder.when(builder.compare("ne", periods, 0))

    def body(inner: Builder, *_: object) -> list[SSAValue]:
        state = loop.iter_args
        for _step in range(period):
            mapping = dict[SSAValue, SSAValue](zip(carried, state, strict=True))
            for op in body_of(loop.body):
                (inner if isinstance(op, DispatchOp) else outer).keep(op.clone(mapping))
            state = [mapping[value] for value in terminator_of(loop.body).operands]
        return []

    outer.loop(0, periods, 1, [], body)
    if period == 1:
        replace(loop, loop.iter_args)
    else:
        rest = builder.resize(builder.compute("arith.remui", steps, period), type)
        loop.operands = [
            builder.constant(0, type),
            rest,
            builder.constant(1, type),
            *loop.iter_args,
        ]
