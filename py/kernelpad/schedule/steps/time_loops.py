"""Finds the host loops whose steps all do the same, and among them those that may be fused."""

from collections.abc import Iterator

from xdsl.dialects import func, scf
from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import Operation

from kernelpad.ir.builder import children, find
from kernelpad.ir.diagnostics import line_of
from kernelpad.ir.symbols import callee_of
from kernelpad.ir.traits import is_pure, is_view
from kernelpad.ir.types import is_memref
from kernelpad.ir.unit import Unit
from kernelpad.schedule.choice import ChoiceOp
from kernelpad.schedule.map.choose import lane_types
from kernelpad.schedule.steps.stencils import stencil_of

FUSIBLE = "kernelpad.fusible"

# These touch no data on the host. If one of them moves any, the queue spoils the recording.
_QUIET = {
    *("gpu.launch_func", "gpu.launch", "gpu.wait", "kernelpad.snapshot", "scf.yield"),
    *("func.return", "memref.alloc", "memref.dealloc", "memref.get_global", ChoiceOp.name),
}
_MAX_CALL_DEPTH = 2


def host_ops(root: Operation, calls: int = _MAX_CALL_DEPTH) -> Iterator[Operation]:
    """Those that run within the op, short of the kernels' own, with calls followed."""
    for op in children(root):
        if isinstance(op, func.CallOp) and calls and callee_of(op).body.blocks:
            yield from host_ops(callee_of(op), calls - 1)
            continue
        yield op
        if op.name != "gpu.launch" and not _is_offloaded(op):
            yield from host_ops(op, calls)


def _is_offloaded(op: Operation) -> bool:
    return isinstance(op, scf.ParallelOp) and isinstance(op.parent_op(), ChoiceOp)


def is_quiet(op: Operation) -> bool:
    return is_pure(op) or is_view(op) or op.name in _QUIET or _is_offloaded(op)


def why_steps_differ(loop: scf.ForOp) -> str | None:
    """None if what a step does depends on nothing but the arrays that the loop carries."""
    counter, *carried = loop.body.block.args
    if counter.first_use:
        return f"line {line_of(counter.first_use.operation)} uses the step's number"
    if not all(map(is_memref, carried)):
        return "it carries a number from step to step"
    busy = next((op for op in host_ops(loop) if not is_quiet(op)), None)
    return busy and f"the host has work between them, on line {line_of(busy)}"


def mark_time_loops(unit: Unit) -> None:
    for loop in find(unit.module, scf.ForOp):
        ops = list(host_ops(loop))
        steps = [op for op in ops if isinstance(op, ChoiceOp) and op.recipe]
        nests = [
            nest for step in steps for nest in children(step) if isinstance(nest, scf.ParallelOp)
        ]
        stencils = [stencil_of(nest, lane_types(unit.options)) for nest in nests]
        reasons = [why for why in (why_steps_differ(loop), *stencils) if isinstance(why, str)]
        for op in ops:
            if op.name.startswith("gpu.launch") or (isinstance(op, ChoiceOp) and not op.recipe):
                reasons.append(f"the kernel on line {line_of(op)} is written by hand")
            elif op.name == "memref.alloc":
                reasons.append(f"each makes a new array, on line {line_of(op)}")
        if steps and not reasons:
            loop.attributes[FUSIBLE] = UnitAttr()
            unit.loops.note(loop, "serial", "on a large grid, several steps share a dispatch")
        elif steps and (
            any(map(is_memref, loop.results)) or not all(isinstance(s, str) for s in stencils)
        ):
            unit.loops.note(loop, "serial", f"its steps are not fused, because {reasons[0]}")
