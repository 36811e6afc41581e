"""The state of a program on a device. It outlives a run, so that the next finds it warm."""

import math
import time
from collections.abc import Awaitable, Callable, Hashable, Sequence
from typing import Any

import numpy as np

from kernelpad.executable import faults
from kernelpad.executable.code import Executable, Global, Instruction
from kernelpad.executable.layout import LayoutPlan
from kernelpad.executable.shaders import Shader
from kernelpad.ir.diagnostics import Diagnostic, Fault
from kernelpad.ir.scalars import Scalar
from kernelpad.runtime.accesses import Access, load_step, store_step
from kernelpad.runtime.budget import Budget
from kernelpad.runtime.buffers import HOST_DTYPES, Buffer, View
from kernelpad.runtime.device import Device
from kernelpad.runtime.launcher import Launcher, Site
from kernelpad.runtime.memory import WORD, Memory
from kernelpad.runtime.queue import Queue
from kernelpad.runtime.steps import Env, Registers, Step
from kernelpad.runtime.utilities import (
    BULK,
    THREADS,
    bulk_copy_shader,
    copy_shader,
    disc_shader,
    grid_for,
)

Callback = Callable[[Instruction, Sequence[Any]], Awaitable[Sequence[Any]]]

_LARGE_COPY = 1 << 20  # Bytes. A kernel copies four times as fast as WebGPU's command, on an H100.


class Machine:
    """Runs kernels on a GPU. Subclasses run them on the CPU."""

    must_see_every_step = False  # If so, no host code runs compiled.

    def __init__(self, device: Device, plan: LayoutPlan) -> None:
        self.queue = Queue(device)
        self.plan, self.memory = plan, self.make_memory(plan)
        self.launcher = Launcher(self.queue, self.memory, self.print)
        self.memory.poke = self.paint
        self.loaded: dict[Executable, Any] = {}  # As steps, the least recently used first.
        self._sites: dict[Shader, Site] = {}
        self._globals: dict[Hashable, View] = {}
        self.now: Callable[[], float] = time.time
        self.begin(_ignore)

    def begin(self, print: Callable[[str], object], memory: int | None = None) -> None:
        """Starts a run. `memory` limits the bytes of its own arrays."""
        self._print = print
        self.budget = Budget(memory)
        self.callback: Callback | None = None
        self.notes: list[Diagnostic] = []
        self.random: np.random.Generator | None = None
        # Buffers in which an argument starts elsewhere than its type says, for it overlaps another.
        self.shifted: set[Buffer] = set()
        self.queue.dispatches = self.queue.submits = 0
        self.memory.peak_bytes, self.memory.taken = self.memory.held_bytes, set()
        self.queue.batches = []

    def make_memory(self, plan: LayoutPlan) -> Memory:
        return Memory(self.queue, plan)

    def print(self, text: str) -> None:
        self._print(text)

    def callback_step(self, registers: Registers, op: Instruction) -> Step:
        """For what an executable leaves to whoever runs it."""
        get = registers.getter(op.operands)

        async def step(env: Env) -> None:
            assert self.callback
            for register, value in zip(op.results, await self.callback(op, get(env)), strict=True):
                env[register] = value

        return step

    def watched_step(self, registers: Registers, op: Instruction, step: Step) -> Step:
        """For every step of host code."""
        return step

    def loader(self, registers: Registers, access: Access, result: int) -> Step:
        return load_step(self.memory, access, result)

    def storer(self, registers: Registers, access: Access, value: int) -> Step:
        return store_step(self.memory, access, value)

    def allocate(self, *description: Any) -> View:
        """For the program's own allocations, which start unwritten. See `Memory.allocate`."""
        return self.memory.allocate(*description)

    async def finish(self) -> None:
        await self.queue.finish()
        await self.launcher.check_faults()

    async def clock(self) -> float:
        """Seconds since 1970. It waits for the device, or it would time the queueing."""
        await self.finish()
        return self.now()

    @property
    def global_buffers(self) -> list[Buffer]:
        return [view.buffer for view in self._globals.values()]

    def free_all_but(self, kept: Sequence[Buffer]) -> None:
        """Programs often leak, and the page calls them over and over."""
        self.memory.free_all_but([*kept, *self.global_buffers, *self.launcher.own_buffers])

    async def rest(self) -> None:
        """Ends a run that went well. Its constants stay, and its buffers go to the pool."""
        self._globals = {key: v for key, v in self._globals.items() if v.buffer.is_constant}
        self.memory.rest(self.global_buffers, self.launcher.own_buffers)
        self._print, self.callback = _ignore, None
        await self.queue.flush()

    async def close(self) -> None:
        """Its steps hold it in cycles, and arrays cannot wait for the collector."""
        self.memory.close(self.global_buffers)
        self._globals.clear()
        self.loaded.clear()
        self._print, self.callback = _ignore, None
        await self.queue.close()

    def global_view(self, declared: Global) -> View:
        if (key := (declared.name, declared.line)) not in self._globals:
            self._globals[key] = self._make_global(declared)
        self.budget.charge(self._globals[key].buffer)
        return self._globals[key]

    def _make_global(self, declared: Global) -> View:
        name = f"@{declared.name}"
        if declared.contents is None:
            raise Fault(f"{name} is declared but not defined. Give it a value, or = uninitialized.")
        view = self.memory.allocate(declared.element, declared.shape, name, declared.line)
        self.budget.charge(buffer := view.buffer)
        if declared.contents and math.prod(declared.shape):
            buffer.host_array()[:] = np.frombuffer(declared.contents, HOST_DTYPES[declared.element])
            buffer.on_host = True
        buffer.is_constant = buffer.outlives_run = declared.is_constant
        return view

    async def run_shader(self, shader: Shader, count: int, *arguments: Any) -> None:
        """One of the runtime's own, with a thread for each of so many elements."""
        site = self._sites.setdefault(shader, Site(0, [shader]))
        if rest := self.launcher.launch(site, [*grid_for(count), THREADS, 1, 1, *arguments]):
            await rest

    async def paint(
        self, plane: View, value: Scalar, centre: Sequence[int] = (0, 0), radius2: int = 0
    ) -> None:
        """Sets a disc on the device, where an element takes at most a word."""
        buffer = plane.buffer
        bits = int.from_bytes(buffer.encoded(value).tobytes(), "little")
        await self.run_shader(
            disc_shader(buffer.width), plane.length, plane, *centre, radius2, bits
        )

    def check_copy(self, source: View, target: View) -> None:
        if source.sizes != target.sizes:
            raise Fault(faults.unequal_shapes(source.sizes, target.sizes))
        for view in (source, target):
            view.buffer.check_alive()
            view.check_inside()
        target.check_writable()

    async def copy(self, source: View, target: View) -> None:
        """On the side where that moves the least."""
        self.check_copy(source, target)
        origin, destination = source.buffer, target.buffer
        if source == target or not source.length:
            return
        needs_download = origin.only_on_device
        needs_download |= destination.only_on_device and not target.is_whole
        is_near = origin.on_device and (destination.on_device or not destination.on_host)
        if (needs_download or is_near) and all(map(self.memory.can_hold, (origin, destination))):
            await self._copy_on_device(source, target)
        else:
            self.queue.spoil()
            await self.memory.write(target, await self.memory.read(source))

    async def _copy_on_device(self, source: View, target: View) -> None:
        origin, destination = source.buffer, target.buffer
        source_id = await self.memory.to_device(origin)
        target_id = await self.memory.to_device(destination, overwritten=target.is_whole)
        destination.note_device_store()
        self.queue.note("copy", destination.name, destination.line, source.length * origin.width)
        old, young, size = _byte_range(source, target)
        is_run = origin is not destination and not any(n % WORD for n in (old, young, size))
        is_bulk = size >= _LARGE_COPY and not (old or young or size % BULK)
        if is_run and is_bulk and not self.queue.device.adapter.is_software:
            await self.run_shader(bulk_copy_shader(), size // BULK, source, target, size // BULK)
        elif is_run and size:
            self.queue.add("copy", source_id, old, target_id, young, size)
        else:
            shader = copy_shader(len(source.sizes), origin.width, is_within=origin is destination)
            await self.run_shader(shader, source.length, source, target)
        if self.queue.load >= 1:
            await self.queue.flush()


def _byte_range(source: View, target: View) -> tuple[int, int, int]:
    """Where each view starts, and the size of a copy that is one run of bytes; else that is 0."""
    origin, views = source.buffer, (source, target)
    if source.is_whole and target.is_whole and origin.layout == target.buffer.layout:
        return 0, 0, origin.device_bytes
    is_run = all(v.is_dense and v.buffer.layout.pitch == v.buffer.layout.row for v in views)
    old, young = (view.buffer.layout.position(view.offset) * origin.width for view in views)
    return old, young, is_run * source.length * origin.width


def _ignore(text: str) -> None:
    pass
