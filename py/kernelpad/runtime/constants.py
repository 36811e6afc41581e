"""Stops a run that stores to a constant global, which MLIR leaves undefined."""

from typing import TYPE_CHECKING, Any

from xdsl.ir import Operation

from kernelpad.analysis.aliases import allocation_of
from kernelpad.analysis.views import base_of
from kernelpad.check.reference.findings import writes_constant
from kernelpad.ir.diagnostics import Fault, error
from kernelpad.ir.dialects.gpu_launch import LaunchFuncOp
from kernelpad.ir.symbols import kernel_of
from kernelpad.ir.types import is_memref
from kernelpad.loops.effects import accesses_in
from kernelpad.runtime.buffers import Buffer
from kernelpad.runtime.steps import Env, Slots, Step, Task

if TYPE_CHECKING:
    from kernelpad.runtime.machine import Machine

_WRITERS = ("memref.store", "memref.copy", "memref.atomic_rmw", "memref.generic_atomic_rmw")


def guarded(machine: "Machine", slots: Slots, op: Operation, step: Step) -> Step:
    if isinstance(op, LaunchFuncOp):
        return _guarded_launch(machine, slots, op, step)
    if op.name not in _WRITERS:
        return step
    target = [*filter(is_memref, op.operands)][-1]
    if allocation_of(base_of(target)):
        return step
    array, constants = slots[target], machine.constants

    def write(env: Env) -> Any:
        if constants and env[array].buffer in constants and env[array].length:
            raise Fault(writes_constant("this", env[array].buffer.name))
        return step(env)

    return write


def _guarded_launch(machine: "Machine", slots: Slots, op: LaunchFuncOp, step: Step) -> Step:
    """A kernel's store may never run, so it is a fault only if the constant comes back changed."""
    kernel, constants = kernel_of(op), machine.constants
    stores = {base_of(each.array): each.op for each in reversed(accesses_in(kernel)) if each.writes}
    is_plain = all(root in kernel.parameters or allocation_of(root) for root in stores)
    targets = [
        (slots[argument], stores.get(parameter, op))
        for argument, parameter in zip(op.arguments, kernel.parameters, strict=True)
        if is_memref(argument) and (parameter in stores or not is_plain)
        if not allocation_of(base_of(argument))
    ]

    async def compare(buffer: Buffer, store: Operation) -> None:
        before = buffer.host_array().astype(buffer.device_dtype)
        await machine.memory.to_host(buffer)
        if before.tobytes() != buffer.host_array().astype(buffer.device_dtype).tobytes():
            raise error(store, writes_constant("this", buffer.name))

    def launch_and_compare(env: Env) -> Task:
        yield step(env)
        for slot, store in targets:
            if (buffer := env[slot].buffer) in constants and buffer.only_on_device:
                yield compare(buffer, store)

    def launch(env: Env) -> Any:
        is_at_risk = constants and any(env[slot].buffer in constants for slot, _ in targets)
        return launch_and_compare(env) if is_at_risk else step(env)

    return launch if targets else step
