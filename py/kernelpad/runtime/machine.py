"""The state of a running program: its memory, its globals, its output and its device."""

import struct
import time
from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np
from xdsl.dialects import scf
from xdsl.dialects.builtin import DenseIntOrFPElementsAttr
from xdsl.ir import Operation

from kernelpad.compiler import Compiled, Lowered
from kernelpad.ir.diagnostics import Diagnostic, Fault, KernelpadError, line_of
from kernelpad.ir.dialects.builtin import SplatAttr
from kernelpad.ir.dialects.gpu_launch import Launch, LaunchFuncOp
from kernelpad.ir.dialects.memref import GlobalOp
from kernelpad.ir.scalars import value_of
from kernelpad.ir.symbols import Function
from kernelpad.ir.types import FLOAT_BITS, element_of, name_of
from kernelpad.runtime.budget import Budget
from kernelpad.runtime.buffers import HOST_DTYPES, Buffer, View
from kernelpad.runtime.choices import Chooser
from kernelpad.runtime.device import Device
from kernelpad.runtime.host import HostFunction
from kernelpad.runtime.host_memory import Access, load_step, store_step
from kernelpad.runtime.launcher import Launcher, Site
from kernelpad.runtime.memory import Memory
from kernelpad.runtime.queue import Queue
from kernelpad.runtime.steps import Slots, Step, drive
from kernelpad.runtime.utilities import copy_program


class Machine:
    """Runs kernels on a GPU. Subclasses run them on the CPU."""

    can_replay = True

    def __init__(self, program: Lowered, device: Device, print: Callable[[str], object]) -> None:
        self.queue = Queue(device)
        self.memory = self.make_memory(program)
        self.budget = Budget()
        self.launcher = Launcher(self.queue, self.memory, self.print)
        self.chooser = Chooser(self)
        self._print = print
        self.notes: list[Diagnostic] = []
        self.timings: dict[int, float] = {}
        self.now: Callable[[], float] = time.time
        # Buffers in which an argument starts elsewhere than its type says, for it overlaps another.
        self.shifted: set[Buffer] = set()
        self.constants: set[Buffer] = set()  # Of the globals that are declared constant.
        self._globals: dict[Operation, View] = {}
        self._functions: dict[Function, HostFunction] = {}
        self._untranslated: list[HostFunction] = []

    def make_memory(self, program: Lowered) -> Memory:
        return Memory(self.queue, cast(Compiled, program).plan)

    def print(self, text: str) -> None:
        self._print(text)

    def function(self, program: Lowered, function: Function) -> HostFunction:
        if function not in self._functions:
            self._functions[function] = HostFunction(self, program, function)
            self._untranslated.append(self._functions[function])
        return self._functions[function]

    async def call(
        self, program: Lowered, function: Function, arguments: Sequence[Any]
    ) -> list[Any]:
        """Refuses, before anything runs, whatever the function could reach and not do."""
        host = self.function(program, function)
        while self._untranslated:
            self._untranslated[0].translate()
            del self._untranslated[0]
        results: list[Any] = [None] * len(function.function_type.outputs)
        await drive(host.call(arguments, results, range(len(results))), self.queue.device.pause)
        return results

    async def call_utility(self, program: Compiled, *arguments: Any) -> None:
        try:
            await self.call(program, program.entries[0].function, arguments)
        except KernelpadError as failure:  # Its lines are not the user's.
            raise Fault(failure.diagnostic.message) from None

    def launch_step(self, program: Lowered, slots: Slots, op: Launch) -> Step:
        assert isinstance(program, Compiled) and isinstance(op, LaunchFuncOp)
        site, launch = Site(program, op), self.launcher.launch
        get = slots.getter([*op.grid, *op.block, *op.arguments])
        floats = [value for value in op.arguments if value.type.name in FLOAT_BITS]
        if not floats:
            return lambda env: launch(site, values := get(env), values)
        # As keys, 0.0 would equal -0.0.
        get_floats, pack = slots.getter(floats), struct.Struct(f"{len(floats)}d").pack
        return lambda env: launch(site, (values := get(env), pack(*get_floats(env))), values)

    def parallel_step(self, slots: Slots, op: scf.ParallelOp) -> Step | None:
        """None leaves the loop to the host."""
        return None

    def outward_step(self, op: Operation, step: Step) -> Step:
        """For a step that may print, or hand an array to a helper."""
        return step

    def watched_step(self, slots: Slots, op: Operation, step: Step) -> Step:
        """For every step of host code."""
        return step

    def loader(self, slots: Slots, op: Access, result: int) -> Step:
        return load_step(self, slots, op, result)

    def storer(self, slots: Slots, op: Access, value: int) -> Step:
        return store_step(self, slots, op, value)

    def allocate(self, *description: Any) -> View:
        """For the program's own allocations, which start unwritten. See `Memory.allocate`."""
        return self.memory.allocate(*description)

    async def finish(self) -> None:
        self.timings |= await self.queue.finish()
        await self.launcher.check_faults()

    async def clock(self) -> float:
        """Seconds since 1970. It waits for the device, or it would time the queueing."""
        await self.finish()
        return self.now()

    def release(self) -> None:
        """Its closures hold it in cycles, and arrays are too large to wait for the collector."""
        self.memory.release()
        self._globals.clear()
        self.constants.clear()
        self._functions.clear()
        self._untranslated.clear()
        self._print = lambda text: None

    def free_all_but(self, kept: Sequence[Buffer]) -> None:
        """Programs often leak, and the page calls them over and over."""
        globals = (view.buffer for view in self._globals.values())
        self.memory.free_all_but([*kept, *globals, *self.launcher.own_buffers])

    def global_view(self, declaration: Operation) -> View:
        if declaration not in self._globals:
            self._globals[declaration] = self._make_global(cast(GlobalOp, declaration))
        return self._globals[declaration]

    def _make_global(self, op: GlobalOp) -> View:
        name, element, value = (
            f"@{op.sym_name.data}",
            name_of(element_of(op.type)),
            op.initial_value,
        )
        if value is None:
            raise Fault(f"{name} is declared but not defined. Give it a value, or = uninitialized.")
        view = self.memory.allocate(element, op.type.get_shape(), name, line_of(op))
        self.budget.charge(view.buffer)
        if op.constant:
            self.constants.add(view.buffer)
        if isinstance(value, SplatAttr):
            view.buffer.host_array()[:] = value_of(value.value)
        elif isinstance(value, DenseIntOrFPElementsAttr):
            view.buffer.adopt(np.array(value.get_values(), HOST_DTYPES[element]))
        view.buffer.on_host = view.buffer.array is not None
        return view

    def check_copy(self, source: View, target: View) -> None:
        if source.sizes != target.sizes:
            raise Fault(
                f"an array of shape {list(source.sizes)} cannot be copied to one of shape "
                f"{list(target.sizes)}. Take a subview of the larger."
            )
        for view in (source, target):
            view.buffer.check_alive()
            view.check_inside()

    async def copy(self, source: View, target: View) -> None:
        """On the side where that moves the least."""
        self.check_copy(source, target)
        origin, destination = source.buffer, target.buffer
        if source == target or not source.length:
            return
        needs_download = origin.only_on_device
        needs_download |= destination.only_on_device and not target.is_whole
        prefers_device = needs_download or (origin.on_device and destination.on_device)
        if prefers_device and self.memory.can_hold(origin) and self.memory.can_hold(destination):
            await self._copy_on_device(source, target)
        else:
            await self.memory.write(target, await self.memory.read(source))

    async def _copy_on_device(self, source: View, target: View) -> None:
        origin, destination = source.buffer, target.buffer
        source_id = await self.memory.to_device(origin)
        target_id = await self.memory.to_device(destination, overwritten=target.is_whole)
        destination.on_host = False
        self.queue.note("copy", destination.name, destination.line, source.length * origin.width)
        ends = [
            view.buffer.layout.position(view.offset) * origin.width for view in (source, target)
        ]
        if source.is_whole and target.is_whole and origin.layout == destination.layout:
            size = origin.layout.rows * origin.layout.pitch
        elif all(
            v.is_dense and v.buffer.layout.pitch == v.buffer.layout.row for v in (source, target)
        ):
            size = source.length
        else:
            size = None
        if size and origin is not destination:
            self.queue.add("copy", source_id, ends[0], target_id, ends[1], size * origin.width)
        else:
            source, target = (
                v if v.sizes else v._replace(sizes=(1,), strides=(1,)) for v in (source, target)
            )
            await self.call_utility(copy_program(len(source.sizes), origin.width), source, target)
        if self.queue.load >= 1:
            await self.queue.flush()
