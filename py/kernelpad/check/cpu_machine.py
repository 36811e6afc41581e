"""A machine whose kernels and parallel loops run on the CPU reference."""

import time
from collections.abc import Awaitable, Callable, Sequence
from typing import Any
from weakref import WeakKeyDictionary, WeakSet

import numpy as np
from xdsl.dialects import scf
from xdsl.ir import Operation

from kernelpad.check.reference.checker import Checker
from kernelpad.check.reference.findings import writes_constant
from kernelpad.check.reference.frames import Task
from kernelpad.check.reference.kernel import Host, Kernel, can_run
from kernelpad.check.reference.shake import Disturbance
from kernelpad.check.reference.values import Ref, Storage
from kernelpad.compiler import Lowered
from kernelpad.ir.diagnostics import Fault, KernelpadError
from kernelpad.ir.dialects.gpu_launch import Launch, LaunchFuncOp
from kernelpad.ir.symbols import kernel_of
from kernelpad.ir.types import Extents
from kernelpad.legalize.layout import LayoutPlan
from kernelpad.runtime.buffers import Buffer, View
from kernelpad.runtime.device import Device
from kernelpad.runtime.machine import Machine
from kernelpad.runtime.memory import Memory
from kernelpad.runtime.queue import Queue
from kernelpad.runtime.steps import PAUSE_SECONDS, Env, Slots, Step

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

    def release(self) -> None:
        for storage in self._alive:
            storage.release()
        super().release()

    async def write(self, view: View, values: Any) -> None:
        view.buffer.check_alive()
        if self.storages[view.buffer].is_constant and view.length:
            raise Fault(writes_constant("this", view.buffer.name))
        await super().write(view, values)

    def ref(self, view: View) -> Ref:
        view.buffer.check_alive()
        storage = self.storages[view.buffer]
        storage.data, view.buffer.on_host = view.buffer.host_array(), True
        if storage.unwritten is not None and not storage.unwritten.any():
            storage.unwritten = None
        return Ref.of(storage, view.offset, view.sizes, view.strides)


class CpuMachine(Machine):
    can_replay = False
    memory: CpuMemory  # pyright: ignore[reportIncompatibleVariableOverride]

    def __init__(
        self,
        program: Lowered,
        device: Device,
        print: Callable[[str], object],
        checker: Checker | None = None,
        shake: Disturbance | None = None,
    ) -> None:
        super().__init__(program, device, print)
        self.turns = 0  # A measure of the work done.
        self.most_turns: int | None = None
        self._host = Host(self._find_global, self.print, checker, shake)
        self._kernels: dict[Operation, Kernel] = {}
        self._next_pause = 0.0

    def make_memory(self, program: Lowered) -> Memory:
        return CpuMemory(self.queue, LayoutPlan(program.module, ()))

    def global_view(self, declaration: Operation) -> View:
        view = super().global_view(declaration)
        if storage := self.memory.storages.get(view.buffer):
            storage.is_constant = view.buffer in self.constants
        return view

    def launch_step(self, program: Lowered, slots: Slots, op: Launch) -> Step:
        kernel = self._kernel(kernel_of(op) if isinstance(op, LaunchFuncOp) else op)
        get_sizes = slots.getter([*op.grid, *op.block])
        get = slots.getter(op.arguments if isinstance(op, LaunchFuncOp) else kernel.inputs)

        def launch(env: Env) -> Awaitable[Any]:
            sizes, inputs = tuple(map(int, get_sizes(env))), self._inputs(kernel, get(env))
            return self._drive(kernel.launch(op, sizes[:3], sizes[3:], inputs))

        return launch

    def parallel_step(self, slots: Slots, op: scf.ParallelOp) -> Step | None:
        if not can_run(op):
            return None
        kernel, results = self._kernel(op), [slots[result] for result in op.results]
        get_operands, get = slots.getter(op.operands), slots.getter(kernel.inputs)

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
        return self.memory.ref(self.global_view(declaration))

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
