"""Refuses kernels that a GPU cannot run, and warns of parallel loops that it cannot."""

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from kernelpad.ir.builder import walk
from kernelpad.ir.diagnostics import Diagnostic, diagnose, error
from kernelpad.ir.source_loops import place_of
from kernelpad.ir.traits import is_arithmetic
from kernelpad.ir.types import scalar_of
from kernelpad.ir.unit import Unit
from kernelpad.lower.eligibility import find_obstacle
from kernelpad.lower.gpu import kernels_in
from kernelpad.schedule.nests import host_loops

_EMULATED = {"i64": "Use i32 where it will do.", "f64": "To compute it as f32, run with --f64 f32."}


def check_kernels(unit: Unit) -> None:
    kernels = kernels_in(unit.module)
    for kernel in kernels:
        if found := find_obstacle(kernel):
            raise error(found.op, f"this cannot run on the GPU: {found.cause}. {found.remedy}.")
    emulated: dict[str, Operation] = {}
    for root in (*kernels, *host_loops(unit.module)):
        if (ops := _emulated_ops(root, unit)) and find_obstacle(root) is None:
            emulated = ops | emulated
    for type, remedy in _EMULATED.items():
        if type in emulated and (type, unit.options.f64) != ("f64", "f32"):
            message = f"WebGPU has no {type}, so it is emulated: exact, but slow. {remedy}"
            unit.diagnostics.append(diagnose("note", emulated[type], message))


def _emulated_ops(root: Operation, unit: Unit) -> dict[str, Operation]:
    """The first that computes on each emulated type. A pass's own i64 is not the author's fault."""
    ops = [op for op in walk(root) if is_arithmetic(op) and len(op.operands) > 1]
    return {
        type: op
        for op in reversed(ops)
        if (type := scalar_of(op.operands[-1])) == "f64"
        or (type == "i64" and place_of(op) in unit.i64_places)
    }


def host_loop_warnings(module: ModuleOp) -> list[Diagnostic]:
    return [
        diagnose(
            "warning", loop, f"this loop runs slowly, on the CPU: {found.cause}. {found.remedy}."
        )
        for loop in host_loops(module)
        if (found := find_obstacle(loop)) and found.op.name != "gpu.launch"
    ]
