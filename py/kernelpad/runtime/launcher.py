"""Turns a launch into dispatches. A launch that was seen before costs one look-up."""

import math
from collections.abc import Awaitable, Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import product
from typing import Any

from kernelpad.executable.layout import Layout
from kernelpad.executable.shaders import HANDOVER, POOL_WORDS, SPILL, Shader, check_index
from kernelpad.ir.diagnostics import Diagnostic, Fault, KernelpadError, writes_constant
from kernelpad.runtime.buffers import Buffer, View
from kernelpad.runtime.device import DeviceError
from kernelpad.runtime.grids import dispatch_shape, next_box
from kernelpad.runtime.memory import WORD, Memory
from kernelpad.runtime.pacing import Cost, Slicer
from kernelpad.runtime.queue import UNIFORM_ALIGNMENT, Queue
from kernelpad.runtime.recording import MAX_RECORDED, Dispatch, Label
from kernelpad.runtime.reports import Reports
from kernelpad.runtime.uniforms import Launch

_MOST_PIPELINES = 64  # That outlast the launches which use them.
Entries = list[tuple[int, int]]  # The device buffers of a bind group, each with its bound bytes.


def identity_of(value: Any) -> Hashable:
    """Equal for values that give the device the same commands, in this call or another."""
    if type(value) is View:
        return value.buffer.device_id, value.buffer.layout, *value[1:]
    return value.hex() if type(value) is float else value  # As keys, 0.0 would equal -0.0.


@dataclass(eq=False)
class Site:
    """One launch instruction. The first of its shaders that suits the values runs."""

    line: int
    shaders: Sequence[Shader]
    prepared: dict[Hashable, Dispatch] = field(default_factory=dict)

    def __post_init__(self) -> None:
        first, *others = self.shaders
        bindings = first.bindings
        self.is_plain = not others and all(
            len(each.arguments) == 1 and each.arguments[0] >= 0 for each in bindings
        )
        self.arrays = [6 + each.arguments[0] for each in bindings]
        self.written = [6 + each.arguments[0] for each in bindings if each.stored_on is not None]


class Launcher:
    def __init__(self, queue: Queue, memory: Memory, print: Callable[[str], object]) -> None:
        self._queue = queue
        self._memory = memory
        self._adapter = queue.device.adapter
        self._pipelines: dict[Hashable, int] = {}
        self._shaders: dict[int, Shader] = {}
        self._groups: dict[Hashable, int] = {}
        self._scratch: dict[Hashable, Buffer] = {}
        self._remembered: list[tuple[Site, Hashable]] = []
        self.reports = Reports(memory, print)
        self.check_faults = self.reports.check_faults
        queue.on_recycle.append(self._forget)
        memory.on_read.append(self.check_faults)

    @property
    def own_buffers(self) -> list[Buffer]:
        return [*self.reports.buffers.values(), *self._scratch.values()]

    def launch(self, site: Site, values: Sequence[Any]) -> Awaitable[None] | None:
        """`values` are the grid, the block and the arguments."""
        if not site.is_plain or min(values[:6]) <= 0:
            return self._launch_slowly(site, values)
        for position in site.arrays:
            buffer = values[position].buffer
            if not buffer.on_device and not self._memory.place(buffer):
                return self._launch_slowly(site, values)
        dispatch = site.prepared.get((*map(identity_of, values),))
        if dispatch is None or dispatch.is_long:
            return self._launch_slowly(site, values)
        for position in site.written:
            if (buffer := values[position].buffer).is_constant:
                return self._launch_slowly(site, values)
            buffer.note_device_store()
        self._queue.dispatch(dispatch)
        return self._queue.flush() if self._queue.load >= 1 else None

    def explain(self, failure: DeviceError) -> KernelpadError:
        """Puts an error in a shader on the source line that the WGSL came from."""
        line = None
        if shader := self._shaders.get(failure.pipeline or 0):
            origins = shader.origins[(failure.line or 0) - 1 : failure.line or 0]
            line = max(origins[0] if origins else [], default=shader.line)
        return KernelpadError(Diagnostic("error", line, line and 1, f"WebGPU failed: {failure}"))

    async def _launch_slowly(self, site: Site, values: Sequence[Any]) -> None:
        grid, block, queue = tuple(values[:3]), tuple(values[3:6]), self._queue
        if min(*grid, *block) < 0:
            raise Fault(
                f"a grid of {grid} and a block of {block} cannot run. Sizes must not be negative."
            )
        if 0 in grid or 0 in block:
            return
        for blocks, threads in zip(grid, block, strict=True):
            check_index(blocks * threads, "the launch's count of threads along one axis")
        check_index(math.prod(block), "the count of threads in a block")
        launch = Launch(self._choose(site, block, values[6:]), grid, block, values[6:])
        shader, bound = launch.shader, self._bound(launch)
        for buffer in (*launch.packed, *bound):
            await self._memory.to_device(buffer)
        entries = [(buffer.device_id or 0, buffer.device_bytes) for buffer in bound]
        key = (*map(identity_of, values), *(() if site.is_plain else entries))
        if key not in site.prepared:
            site.prepared[key] = await self._prepare(site, launch, entries)
            self._remembered.append((site, key))
        written = {
            launch.arguments[at].buffer if at >= 0 else whole: binding.stored_on
            for binding, whole in zip(shader.bindings, bound, strict=True)
            if binding.stored_on is not None
            for at in binding.arguments
            if at not in binding.only_read
        }
        for buffer, (home, at) in launch.packed.items():
            queue.add(
                "copy", buffer.device_id, 0, home.device_id, at * home.width, buffer.device_bytes
            )
        for buffer in written:
            buffer.note_device_store()
        await queue.dispatch_any(site.prepared[key])
        for buffer, (home, at) in launch.packed.items():
            if buffer in written:
                start = at * home.width
                queue.add("copy", home.device_id, start, buffer.device_id, 0, buffer.device_bytes)
        for buffer, line in written.items():
            if buffer.is_constant:
                await self._require_unchanged(buffer, line)
        if shader.messages:
            await self.reports.drain(shader.messages)
        if queue.load >= 1:
            await queue.flush()

    async def _require_unchanged(self, constant: Buffer, line: int | None) -> None:
        """A kernel's store may never run, so it is a fault only if it shows."""
        before = constant.encoded(constant.host_array()).tobytes()
        await self._memory.to_host(constant)
        if before != constant.encoded(constant.host_array()).tobytes():
            raise KernelpadError(
                Diagnostic("error", line, 1, writes_constant("this", constant.name))
            )

    def _choose(self, site: Site, block: Sequence[int], arguments: Sequence[Any]) -> Shader:
        for shader in site.shaders:
            if self._takes_block(shader, block) and _keeps_apart(shader, arguments):
                return shader
        most = max(shader.most_threads or 0 for shader in site.shaders)
        raise Fault(
            f"a block of {math.prod(block)} threads that wait for each other is over this device's "
            f"limit of {most}. Use a smaller block."
        )

    def _takes_block(self, shader: Shader, block: Sequence[int]) -> bool:
        if shader.overrides:
            return self._adapter.limits.fit(block)
        return shader.most_threads is None or math.prod(block) <= shader.most_threads

    def _bound(self, launch: Launch) -> list[Buffer]:
        """The buffer of each binding."""
        shader, bound = launch.shader, dict[int, Buffer]()
        for number, binding in enumerate(shader.bindings):
            if binding.arguments[0] >= 0:
                buffers = [*dict.fromkeys(launch.arguments[at].buffer for at in binding.arguments)]
                bound[number] = self._pack(launch, number, buffers) if buffers[1:] else buffers[0]
        blocks = shader.scratch.blocks_at_once(math.prod(launch.grid), launch.block)
        for number, binding in enumerate(shader.bindings):
            if (role := binding.arguments[0]) == SPILL:
                words = blocks * shader.scratch.spilled_bytes(launch.block) // WORD
                bound[number] = self._scratch_of(words, "the memory of one block's threads")
            elif role == HANDOVER:
                handed = (bound[n] for n, each in enumerate(shader.bindings) if each.is_handed_over)
                heads = (
                    sum(each.device_bytes // 8 for each in handed) + blocks * shader.scratch.heads
                )
                bound[number] = self._scratch_of(
                    POOL_WORDS + heads, "the memory for 64-bit atomics"
                )
            elif role < 0:
                bound[number] = self.reports.buffers[role]
        return [bound[number] for number in range(len(bound))]

    def _scratch_of(self, words: int, name: str) -> Buffer:
        """Sizes are powers of two, so that few are made."""
        count = max(words, min(1 << (words - 1).bit_length(), self._memory.largest // WORD))
        return self._own((name, count), "i32", count, name)

    def _pack(self, launch: Launch, number: int, buffers: Sequence[Buffer]) -> Buffer:
        width, count = buffers[0].width, sum(buffer.layout.size for buffer in buffers)
        name = f"the arrays that share a binding, {' and '.join(each.name for each in buffers)},"
        home, at = self._own((number, width, count), f"i{8 * width}", count, name), 0
        for buffer in buffers:
            launch.packed[buffer] = home, at
            at += buffer.layout.size
        return home

    def _own(self, key: Hashable, element: str, count: int, name: str) -> Buffer:
        if key not in self._scratch:
            self._scratch[key] = Buffer(element, Layout.flat(count), name, None, purpose=key)
        return self._scratch[key]

    async def _prepare(self, site: Site, launch: Launch, entries: Entries) -> Dispatch:
        queue, shader, grid, block = self._queue, launch.shader, launch.grid, launch.block
        self.reports.expect(shader)
        sizes = [each.sizes if isinstance(each, View) else each for each in launch.arguments]
        ops, is_guessed = shader.effort.of_a_thread(grid, block, sizes)
        speed = queue.pacer.speed_of((hash(shader.code), block), is_guessed)
        cost = Cost(speed, ops * math.prod(grid) * math.prod(block))
        launches = await self._dispatches(launch, entries)
        widths = [each.buffer.width if isinstance(each, View) else 0 for each in launch.arguments]
        label = Label(shader, site.line, grid, block, sizes, widths, cost.ops)
        if not shader.is_split or math.prod(grid) <= self._adapter.fewest_blocks(math.prod(block)):
            return Dispatch(launches, label, cost)
        # It outlives this call, and must not keep the arrays.
        placed = partial(_uniforms_at, launch.uniforms((0, 0, 0)), shader)
        bare = replace(launch, arguments=(), packed={})
        slices = partial(self._run_in_slices, bare, placed, entries, label, cost)
        return Dispatch(launches, label, cost, slices)

    def _largest_dispatch(self, launch: Launch) -> list[int]:
        at_once = launch.shader.scratch.blocks_at_once(math.prod(launch.grid), launch.block)
        return dispatch_shape(launch.grid, at_once, self._adapter.limits)

    async def _dispatches(self, launch: Launch, entries: Entries) -> list[int]:
        queue, grid, shape = self._queue, launch.grid, self._largest_dispatch(launch)
        bases = product(*(range(0, size, most) for size, most in zip(grid, shape, strict=True)))
        parts = [(base, launch.uniforms(base)) for base in bases]
        uniform_bytes = len(parts[0][1])
        needed = len(parts) * (uniform_bytes + UNIFORM_ALIGNMENT)
        if len(self._remembered) >= MAX_RECORDED or not queue.has_room(needed):
            await queue.recycle()
        pipeline = self._pipeline(launch)
        if uniform_bytes:
            entries = [*entries, (queue.arena, uniform_bytes)]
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

    async def _run_in_slices(
        self,
        launch: Launch,
        uniforms_at: Callable[[Sequence[int]], bytes],
        entries: Entries,
        label: Label,
        cost: Cost,
    ) -> None:
        """Each is a batch of its own, and its time sizes the next."""
        queue, blocks, done = self._queue, math.prod(launch.grid), 0
        pipeline, largest = self._pipeline(launch), self._largest_dispatch(launch)
        # Not in the arena, for to recycle that would end the launches of a recording.
        size = len(uniforms_at((0, 0, 0)))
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
                queue.add("write", uniforms, 0, memoryview(uniforms_at(base)))
            queue.dispatch(Dispatch([part], label, Cost(cost.speed, cost.ops * count / blocks)))
            queue.destroy(part)
            with slicer.timing(count):
                await queue.wait()
            done += count
        queue.destroy(group)
        queue.destroy(uniforms)

    def _pipeline(self, launch: Launch) -> int:
        shader = launch.shader
        constants = {name: launch.block[axis] for axis, name in shader.overrides}
        if (key := (shader.code, *constants.values())) not in self._pipelines:
            kinds = [
                "read-only-storage" if each.stored_on is None else "storage"
                for each in shader.bindings
            ]
            kinds += ["uniform"] * bool(shader.members)
            source = shader.code, shader.entry_point, constants, kinds
            proof = [True] * shader.is_in_bounds
            self._pipelines[key] = self._queue.create("pipeline", *source, *proof)
            self._shaders[self._pipelines[key]] = shader
        return self._pipelines[key]

    def _forget(self) -> None:
        for site, key in self._remembered:
            for launch in site.prepared.pop(key).launches:
                self._queue.destroy(launch)
        for group in self._groups.values():
            self._queue.destroy(group)
        self._remembered, self._groups = [], {}
        while len(self._pipelines) > _MOST_PIPELINES:
            self._queue.destroy(oldest := self._pipelines.pop(next(iter(self._pipelines))))
            del self._shaders[oldest]


def _keeps_apart(shader: Shader, arguments: Sequence[Any]) -> bool:
    """WebGPU lets two bindings hold one buffer only if neither writes it."""
    holders: dict[Buffer, Any] = {}
    for binding in shader.bindings:
        for buffer in (arguments[at].buffer for at in binding.arguments if at >= 0):
            other = holders.setdefault(buffer, binding)
            if other is not binding and (other.stored_on, binding.stored_on) != (None, None):
                return False
    return True


def _uniforms_at(first: bytes, shader: Shader, base: Sequence[int]) -> bytes:
    """The struct of a grid's first dispatch, changed for the one that starts at block `base`."""
    words, at = bytearray(first), 0
    for member in shader.members:
        if member.kind == "base":
            words[at : at + WORD] = base[member.axis].to_bytes(WORD, "little")
        at += 8 if member.type in ("i64", "f64") else WORD
    return bytes(words)
