"""A machine whose kernels and parallel loops run on the CPU reference."""

import time
from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import Any
from weakref import WeakKeyDictionary, WeakSet

import numpy as np
from xdsl.dialects import scf
from xdsl.ir import Operation, SSAValue

from kernelpad.calls.cpu_code import cpu_code
from kernelpad.check.reference.checker import Checker
from kernelpad.check.reference.frames import Task
from kernelpad.check.reference.kernel import Host, Kernel
from kernelpad.check.reference.shake import Disturbance
from kernelpad.check.reference.values import Ref, Storage
from kernelpad.compiler import Lowered
from kernelpad.executable.code import Global, Instruction
from kernelpad.executable.layout import LayoutPlan
from kernelpad.ir.diagnostics import Fault, KernelpadError
from kernelpad.ir.dialects.gpu_launch import Launch, LaunchFuncOp
from kernelpad.ir.symbols import kernel_of
from kernelpad.ir.types import Extents
from kernelpad.read.entries import Entry
from kernelpad.runtime.buffers import Buffer, View
from kernelpad.runtime.device import Device
from kernelpad.runtime.machine import Machine
from kernelpad.runtime.memory import Memory
from kernelpad.runtime.queue import Queue
from kernelpad.runtime.steps import PAUSE_SECONDS, Env, Registers, Step

# After a fault a launch goes on a little, to find others, but its garbage may never end a loop.
_TURNS_AFTER_FAULT = 2000


class CpuMemory(Memory):
    """Keeps each buffer's storage, which is how the reference sees it."""

    def __init__(self, queue: Queue, plan: LayoutPlan) -> None:
        super().__init__(queue, plan)
        self.storages: WeakKeyDictionary[Buffer, Storage] = WeakKeyDictionary()
        self._alive: WeakSet[Storage] = WeakSet()  # A checker's may outlive their buffers.

    def allocate(
        self,
        element: str,
        sizes: Sequence[int],
        name: str,
        line: int | None,
        layout: tuple[int | None, Extents] | None = None,
    ) -> View:
        view = super().allocate(element, sizes, name, line, layout)
        shape = view.sizes if view.is_whole else (view.buffer.count,)
        self.storages[view.buffer] = Storage(np.empty(0), name, element, shape)
        self._alive.add(self.storages[view.buffer])
        return view

    def free(self, buffer: Buffer) -> None:
        super().free(buffer)
        self.storages.pop(buffer).release()

    def close(self, constants: Iterable[Buffer]) -> None:
        for storage in self._alive:
            storage.release()
        super().close(constants)

    def is_stored_to(self, buffer: Buffer) -> bool:
        return super().is_stored_to(buffer) or self.storages[buffer].is_stored_to

    def ref(self, view: View) -> Ref:
        view.buffer.check_alive()
        storage = self.storages[view.buffer]
        storage.data, view.buffer.on_host = view.buffer.host_array(), True
        if storage.unwritten is not None and not storage.unwritten.any():
            storage.unwritten = None
        return Ref.of(storage, view.offset, view.sizes, view.strides)


class CpuMachine(Machine):
    memory: CpuMemory  # pyright: ignore[reportIncompatibleVariableOverride]

    def __init__(
        self,
        program: Lowered,
        entry: Entry,
        device: Device,
        checker: Checker | None = None,
        shake: Disturbance | None = None,
    ) -> None:
        super().__init__(device, LayoutPlan())
        self._code = cpu_code(program, entry)[0]
        self.turns = 0  # A measure of the work done.
        self.most_turns: int | None = None
        self._host = Host(self._find_global, self.print, checker, shake)
        self._kernels: dict[Operation, Kernel] = {}
        self._next_pause = 0.0

    def make_memory(self, plan: LayoutPlan) -> Memory:
        return CpuMemory(self.queue, plan)

    def registers_of(self, values: Iterable[SSAValue]) -> list[int]:
        return [self._code.registers[value] for value in values]

    def _getter(self, values: Iterable[SSAValue]) -> Callable[[Env], Sequence[Any]]:
        return Registers.getter(self.registers_of(values))

    def global_view(self, declared: Global) -> View:
        view = super().global_view(declared)
        if storage := self.memory.storages.get(view.buffer):
            storage.is_constant = view.buffer.is_constant
        return view

    def callback_step(self, registers: Registers, op: Instruction) -> Step:
        source = self._code.sources[op]
        if isinstance(source, scf.ParallelOp):
            return self._parallel_step(source)
        return self._launch_step(source) if isinstance(source, Launch) else lambda env: None

    def _launch_step(self, op: Launch) -> Step:
        kernel = self._kernel(kernel_of(op) if isinstance(op, LaunchFuncOp) else op)
        get_sizes = self._getter([*op.grid, *op.block])
        get = self._getter(op.arguments if isinstance(op, LaunchFuncOp) else kernel.inputs)

        def launch(env: Env) -> Awaitable[Any]:
            sizes, inputs = tuple(map(int, get_sizes(env))), self._inputs(kernel, get(env))
            return self._drive(kernel.launch(op, sizes[:3], sizes[3:], inputs))

        return launch

    def _parallel_step(self, op: scf.ParallelOp) -> Step:
        kernel, results = self._kernel(op), self.registers_of(op.results)
        get_operands, get = self._getter(op.operands), self._getter(kernel.inputs)

        async def loop(env: Env) -> None:
            task = kernel.loop(get_operands(env), self._inputs(kernel, get(env)))
            for slot, value in zip(results, await self._drive(task), strict=True):
                env[slot] = value

        return loop

    def _kernel(self, op: Operation) -> Kernel:
        if op not in self._kernels:
            self._kernels[op] = Kernel(op, self._host)
        return self._kernels[op]

    def _inputs(self, kernel: Kernel, given: Sequence[Any]) -> list[Any]:
        """An array that the kernel never uses may have been freed."""
        return [
            (self.memory.ref(value) if name.first_use else None)
            if isinstance(value, View)
            else value
            for name, value in zip(kernel.inputs, given, strict=True)
        ]

    def _find_global(self, declaration: Operation) -> Ref:
        return self.memory.ref(self.global_view(self._code.global_of(declaration)))

    async def _drive(self, task: Task) -> Any:
        checker, patience, result = self._host.checker, _TURNS_AFTER_FAULT, None
        try:
            with np.errstate(all="ignore"):
                while patience:
                    next(task)
                    self.turns += 1
                    patience -= bool(checker and checker.has_failed)
                    if self.most_turns is not None and self.turns > self.most_turns:
                        raise Fault("this run takes far longer than the first.")
                    if time.monotonic() > self._next_pause:
                        await self.queue.device.pause()
                        self._next_pause = time.monotonic() + PAUSE_SECONDS
        except StopIteration as done:
            result = done.value
        finally:
            task.close()
        self.stop_at_fault()
        return result

    def stop_at_fault(self) -> None:
        if (checker := self._host.checker) and checker.has_failed:
            raise KernelpadError(checker.findings[0].diagnostic)
