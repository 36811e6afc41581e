"""Turns a launch into dispatches. A launch that was seen before costs one look-up."""

import math
from collections.abc import Awaitable, Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import Any

from kernelpad.compiler import Specialized
from kernelpad.ir.builder import find
from kernelpad.ir.diagnostics import Diagnostic, Fault, KernelpadError, line_of
from kernelpad.ir.dialects.vector import SubgroupReadOp
from kernelpad.legalize.effort import effort_of
from kernelpad.legalize.handover import handover_words
from kernelpad.legalize.kernel import HANDOVER, LOG, SPILL, Binding, Kernel, Message
from kernelpad.legalize.layout import Layout
from kernelpad.legalize.limits import blocks_at_once, dispatch_shape, next_box
from kernelpad.legalize.spill import bytes_for_a_block
from kernelpad.runtime.buffers import Buffer, View
from kernelpad.runtime.device import DeviceError
from kernelpad.runtime.memory import WORD, Memory, check_index
from kernelpad.runtime.pacing import Cost, Slicer
from kernelpad.runtime.packing import pack
from kernelpad.runtime.queue import UNIFORM_ALIGNMENT, Dispatch, Queue
from kernelpad.runtime.reports import Reports
from kernelpad.runtime.site import Launch, Site
from kernelpad.runtime.timeline import Label

__all__ = ["Launcher", "Site"]

_MAX_REMEMBERED = 4096


@dataclass(frozen=True, slots=True)
class _Prepared:
    dispatch: Dispatch
    buffers: list[Buffer]
    written: list[Buffer]
    packed: list[tuple[Buffer, Buffer, int]]  # A buffer, its pack, and its first byte there.
    messages: Sequence[Message]

    def note_writes(self) -> None:
        for buffer in self.written:
            buffer.on_host = False


class Launcher:
    def __init__(
        self, queue: Queue, memory: Memory, print: Callable[[str], object] = print
    ) -> None:
        self._queue = queue
        self._memory = memory
        self._adapter = queue.device.adapter
        self._pipelines: dict[Hashable, int] = {}
        self._shaders: dict[int, Specialized] = {}
        self._groups: dict[Hashable, int] = {}
        self._labels: dict[Label, Label] = {}
        self._packs: dict[Hashable, Buffer] = {}
        self._scratch: dict[tuple[str, int], Buffer] = {}  # By name and count of words.
        self._remembered: list[tuple[Site, Hashable]] = []
        self._reports = Reports(memory, print)
        self.check_faults = self._reports.check_faults
        queue.on_recycle.append(self._forget)
        memory.on_read.append(self.check_faults)

    @property
    def own_buffers(self) -> list[Buffer]:
        return [*self._reports.buffers.values(), *self._packs.values(), *self._scratch.values()]

    def launch(self, site: Site, key: Hashable, values: Sequence[Any]) -> Awaitable[None] | None:
        """`values` are the grid, the block and the arguments. `key` tells them from any others."""
        prepared = site.prepared.get(key)
        if prepared is None or prepared.packed or prepared.messages or prepared.dispatch.is_long:
            return self._launch_slowly(site, key, values)
        for buffer in prepared.buffers:
            if not buffer.on_device:
                return self._launch_slowly(site, key, values)
        prepared.note_writes()
        self._queue.dispatch(prepared.dispatch)
        return self._queue.flush() if self._queue.load >= 1 else None

    def explain(self, failure: DeviceError) -> KernelpadError:
        """Puts an error in a shader on the source line that the WGSL came from."""
        line = None
        if shader := self._shaders.get(failure.pipeline or 0):
            origins = shader.listing.origins[(failure.line or 0) - 1 : failure.line or 0]
            line = max(origins[0] if origins else [], default=line_of(shader.kernel.function))
        return KernelpadError(Diagnostic("error", line, line and 1, f"WebGPU failed: {failure}"))

    async def _launch_slowly(self, site: Site, key: Hashable, values: Sequence[Any]) -> None:
        grid, block, queue = tuple(values[:3]), tuple(values[3:6]), self._queue
        if min(*grid, *block) < 0:
            raise Fault(
                f"a grid of {grid} and a block of {block} cannot run. Sizes must not be negative."
            )
        if 0 in grid or 0 in block:
            return
        if (prepared := site.prepared.get(key)) is None:
            prepared = site.prepared[key] = await self._prepare(
                site, Launch(grid, block, values[6:])
            )
            self._remembered.append((site, key))
        for buffer in prepared.buffers:
            await self._memory.to_device(buffer)
        for buffer, home, at in prepared.packed:
            queue.add("copy", buffer.device_id, 0, home.device_id, at, buffer.device_bytes)
        prepared.note_writes()
        await queue.dispatch_any(prepared.dispatch)
        for buffer, home, at in prepared.packed:
            if buffer in prepared.written:
                queue.add("copy", home.device_id, at, buffer.device_id, 0, buffer.device_bytes)
        if prepared.messages:
            queue.recording = None
            await self._reports.drain(prepared.messages)
        if queue.load >= 1:
            await queue.flush()

    async def _prepare(self, site: Site, launch: Launch) -> _Prepared:
        for blocks, threads in zip(launch.grid, launch.block, strict=True):
            check_index(blocks * threads, "the launch's count of threads along one axis")
        check_index(math.prod(launch.block), "the count of threads in a block")
        pacer, (ops, is_guessed) = self._queue.pacer, _ops_of(site, launch)
        fewest = pacer.fewest_blocks(math.prod(launch.block))
        launch.is_sliced = math.prod(launch.grid) > fewest and pacer.may_slice(ops, is_guessed)
        shader = site.shader_for(launch, self._adapter)
        used = self._bound(shader.kernel, launch)
        if packed := self._pack(list(used), launch):
            shader = site.shader_for(launch, self._adapter)
        self._reports.expect(shader.kernel)
        label = Label(site.function.sym_name.data, site.line, launch.grid, launch.block)
        launches, label = (
            await self._dispatches(shader, launch),
            self._labels.setdefault(label, label),
        )
        code = hash(shader.listing.text), shader.entry_point.name, launch.block
        cost = Cost(pacer.speed_of(code, is_guessed), ops)
        in_slices = partial(self._run_in_slices, site, launch, label, cost)
        return _Prepared(
            Dispatch(launches, label, cost, in_slices if math.prod(launch.grid) > fewest else None),
            list(used),
            [buffer for buffer, is_writable in used.items() if is_writable],
            packed,
            shader.kernel.messages if shader.kernel.binds(LOG) else (),  # All may have folded away.
        )

    def _bound(self, kernel: Kernel, launch: Launch) -> dict[Buffer, bool]:
        """The buffer of each binding, and whether the kernel writes it."""
        own, blocks = dict(self._reports.buffers), blocks_at_once(kernel, launch.grid, launch.block)

        def buffer_of(binding: Binding) -> Buffer:
            buffer = own.get(binding.argument) or launch.arguments[binding.argument].buffer
            return launch.home_of(buffer)[0]

        if kernel.binds(SPILL):
            words = blocks * bytes_for_a_block(kernel, launch.block) // WORD
            own[SPILL] = self._scratch_of(words, "the memory of one block's threads")
        if kernel.binds(HANDOVER):
            arrays = (each for each in kernel.bindings.items() if each[0] in kernel.handed_over)
            sizes = {array: buffer_of(binding).device_bytes for array, binding in arrays}
            words = handover_words(kernel, sizes, blocks)
            own[HANDOVER] = self._scratch_of(words, "the memory for 64-bit atomics")
        return {buffer_of(binding): binding.writable for binding in kernel.bindings.values()}

    def _scratch_of(self, words: int, name: str) -> Buffer:
        """Sizes are powers of two, so that few are made."""
        count = max(words, min(1 << (words - 1).bit_length(), self._memory.largest // WORD))
        return self._scratch.setdefault(
            (name, count), Buffer("i32", Layout.flat(count), name, None)
        )

    def _pack(self, used: Sequence[Buffer], launch: Launch) -> list[tuple[Buffer, Buffer, int]]:
        spare = self._adapter.limits.max_storage_buffers_per_shader_stage - len(used)
        arrays = [buffer for buffer in used if buffer not in self.own_buffers]
        packed = []
        for number, group in enumerate(pack(arrays, len(arrays) + spare, self._memory.largest)):
            width, count = group[0].width, sum(buffer.layout.size for buffer in group)
            new = Buffer(f"i{8 * width}", Layout.flat(count), "packed arrays", None)
            home, at = self._packs.setdefault((number, width, count), new), 0
            for buffer in group:
                launch.moved[buffer] = home, replace(buffer.layout, lead=buffer.layout.lead + at)
                packed.append((buffer, home, at * width))
                at += buffer.layout.size
        return packed

    def _largest_dispatch(self, shader: Specialized, launch: Launch) -> list[int]:
        at_once = blocks_at_once(shader.kernel, launch.grid, launch.block)
        return dispatch_shape(launch.grid, at_once, self._adapter.limits)

    async def _entries(self, kernel: Kernel, launch: Launch) -> list[tuple[int, int]]:
        bound = self._bound(kernel, launch)
        return [(await self._memory.to_device(b), b.device_bytes) for b in bound]

    async def _dispatches(self, shader: Specialized, launch: Launch) -> list[int]:
        queue, kernel, grid = self._queue, shader.kernel, launch.grid
        shape = self._largest_dispatch(shader, launch)
        pipeline = self._pipeline(shader, launch.block)
        entries = await self._entries(kernel, launch)
        bases = product(*(range(0, size, most) for size, most in zip(grid, shape, strict=True)))
        parts = [(base, launch.uniforms(kernel, base)) for base in bases]
        uniform_bytes = len(parts[0][1])
        needed = len(parts) * (uniform_bytes + UNIFORM_ALIGNMENT)
        if len(self._remembered) >= _MAX_REMEMBERED or not queue.has_room(needed):
            await queue.recycle()
        if uniform_bytes:
            entries.append((queue.arena, uniform_bytes))
        if (group_key := (pipeline, *entries)) not in self._groups:
            self._groups[group_key] = queue.create("group", pipeline, entries)
        launches = []
        for base, uniforms in parts:
            offsets = [queue.stage(uniforms, UNIFORM_ALIGNMENT)] if uniforms else []
            counts = map(min, map(int.__sub__, grid, base), shape)
            launches.append(
                queue.create("launch", pipeline, self._groups[group_key], offsets, *counts)
            )
        return launches

    async def _run_in_slices(self, site: Site, launch: Launch, label: Label, cost: Cost) -> None:
        """Each is a batch of its own, and its time sizes the next."""
        queue, blocks, done = self._queue, math.prod(launch.grid), 0
        shader = site.shader_for(replace(launch, is_sliced=True), self._adapter)
        kernel, largest = shader.kernel, self._largest_dispatch(shader, launch)
        self._reports.expect(kernel)
        pipeline, entries = (
            self._pipeline(shader, launch.block),
            await self._entries(kernel, launch),
        )
        # Not in the arena, for to recycle that would end the launches of a recording.
        size = len(launch.uniforms(kernel, (0, 0, 0)))
        uniforms, offsets = queue.create("buffer", size or WORD), [0] * bool(size)
        group = queue.create("group", pipeline, entries + [(uniforms, size)] * bool(size))
        await queue.wait()
        slicer = Slicer(queue.pacer, cost, blocks, math.prod(launch.block))
        while done < blocks:
            base, counts = next_box(launch.grid, done, slicer.wanted, largest)
            part, count = (
                queue.create("launch", pipeline, group, offsets, *counts),
                math.prod(counts),
            )
            if size:
                queue.add("write", uniforms, 0, memoryview(launch.uniforms(kernel, base)))
            queue.dispatch(Dispatch([part], label, Cost(cost.speed, cost.ops * count / blocks)))
            queue.destroy(part)
            with slicer.timing(count):
                await queue.wait()
            done += count
        queue.destroy(group)
        queue.destroy(uniforms)

    def _pipeline(self, shader: Specialized, block: Sequence[int]) -> int:
        kernel, entry_point = shader.kernel, shader.entry_point
        constants = {name: block[axis] for axis, name in entry_point.overrides.items()}
        if (key := (shader, *constants.values())) not in self._pipelines:
            kinds = [
                "storage" if b.writable else "read-only-storage" for b in kernel.bindings.values()
            ]
            kinds += ["uniform"] * bool(kernel.fields)
            code = shader.listing.text
            if "subgroupShuffle" in code and find(kernel.function, SubgroupReadOp):
                code = self._adapter.enable_subgroups + code
            self._pipelines[key] = self._queue.create(
                "pipeline", code, entry_point.name, constants, kinds
            )
            self._shaders[self._pipelines[key]] = shader
        return self._pipelines[key]

    def _forget(self) -> None:
        for site, key in self._remembered:
            for launch in site.prepared.pop(key).dispatch.launches:
                self._queue.destroy(launch)
        for group in self._groups.values():
            self._queue.destroy(group)
        self._remembered, self._groups, self._labels = [], {}, {}


def _ops_of(site: Site, launch: Launch) -> tuple[int, bool]:
    """Of all its threads, and whether that is a guess."""
    built, key = site.compiled.built, (site.function, "effort")
    if key not in built:
        built[key] = effort_of(site.function, site.compiled.options)
    arguments = [each.sizes if isinstance(each, View) else each for each in launch.arguments]
    ops, is_guessed = built[key].of_a_thread(launch.grid, launch.block, arguments)
    return ops * math.prod(launch.grid) * math.prod(launch.block), is_guessed
