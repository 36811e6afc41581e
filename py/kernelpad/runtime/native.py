"""The `Device` for a command line: wgpu-py on Metal, Vulkan or D3D12."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import fields
from functools import cache, lru_cache
from typing import Any, cast

import wgpu
from wgpu.backends.wgpu_native.extras import set_instance_extras

from kernelpad.executable.target import Adapter, Limits
from kernelpad.runtime import tunings
from kernelpad.runtime.device import Command, DeviceError, for_metal, vendor_in
from kernelpad.runtime.native_calls import Hatch, Launch, Waiter, dispatch_all, unclamped_module
from kernelpad.runtime.native_timers import TimestampTimers, WallTimers

_PREFERENCE = ("DiscreteGPU", "IntegratedGPU", "VirtualGPU", "Unknown", "CPU")
_SUBGROUPS = {"subgroup", "subgroups"}
_FEATURES = {*_SUBGROUPS, "shader-f16", "timestamp-query"}
_INTEL = 0x8086
_USAGE = "STORAGE|UNIFORM|COPY_SRC|COPY_DST"
_SHADER_LINE = re.compile(r"wgsl:(\d+):")


@cache
def native_device(limits: Limits | None = None) -> "NativeDevice":
    """With the limits given and no features, or else the best that the adapter has."""
    # Without this, Mesa would look for a desktop and complain that there is none.
    if "XDG_RUNTIME_DIR" not in os.environ:
        os.environ.setdefault("NODEVICE_SELECT", "1")
    # Hides AVX-512 alone from Mesa's software driver, whose LLVM gets masked bit operations wrong.
    os.environ.setdefault("GALLIUM_OVERRIDE_CPU_CAPS", "avx")
    with _reporting():
        # Spares a probe of OpenGL, unless the process has started wgpu already.
        with suppress(RuntimeError):
            set_instance_extras(backends=["Metal", "Vulkan", "DX12"])
        found = wgpu.gpu.enumerate_adapters_sync()
        adapters = [each for each in found if "GL" not in each.info["backend_type"]]
        if not adapters:
            raise DeviceError(
                "there is no adapter. Install your GPU's driver, or a software one: on Debian or "
                "Ubuntu, sudo apt-get install mesa-vulkan-drivers."
            )
        best = min(adapters, key=lambda each: _PREFERENCE.index(each.info["adapter_type"]))
        return NativeDevice(best, limits)


@contextmanager
def _reporting(pipeline: int | None = None) -> Iterator[None]:
    try:
        yield
    except (wgpu.GPUError, RuntimeError) as failure:
        line = _SHADER_LINE.search(text := str(failure).strip())
        raise DeviceError(text, pipeline, int(line[1]) if line else None) from None


class NativeDevice:
    """Every call is complete when it returns: none of these coroutines ever suspends."""

    def __init__(self, adapter: wgpu.GPUAdapter, limits: Limits | None) -> None:
        names = {field.name: field.name.replace("_", "-") for field in fields(Limits)}
        features: list[Any] = [] if limits else [*adapter.features & _FEATURES]
        limits = limits or Limits(**{ours: adapter.limits[name] for ours, name in names.items()})
        # Intel's drivers pick a size from 8 up for each shader, and wgpu does not say so.
        lanes = (
            (8 if adapter.info["vendor_id"] == _INTEL else 32) if _SUBGROUPS & {*features} else 0
        )
        kind, vendor = adapter.info["adapter_type"], vendor_in(adapter.summary)
        self.adapter = Adapter(
            adapter.summary,
            for_metal(limits) if adapter.info["backend_type"] == "Metal" else limits,
            kind == "CPU",
            lanes,
            vendor=vendor,
            is_large=kind == "DiscreteGPU" or vendor == "nvidia",
            has_f16="shader-f16" in features,
            # Only Vulkan promises that the hardware guards buffers.
            may_drop_clamps=adapter.info["backend_type"] == "Vulkan" and kind != "CPU",
        )
        self.tunings = tunings.load(adapter.summary)
        required = {name: getattr(limits, ours) for ours, name in names.items()}
        self._device = adapter.request_device_sync(
            required_features=features, required_limits=required
        )
        self.has_timestamps = "timestamp-query" in features
        self._timers = (
            TimestampTimers(self._device)
            if self.has_timestamps
            else WallTimers(self._device, self._send)
        )
        self._resources: dict[int, Any] = {}
        self._encoder: wgpu.GPUCommandEncoder | None = None
        self._waiter = Waiter(self._device, may_spin=kind != "CPU")
        self._hatch = Hatch(self._device, self._waiter)
        self._is_running = False
        self._pipeline = lru_cache(64)(self._make_pipeline)
        self._module = lru_cache(16)(self._make_module)

    @property
    def running(self) -> int:
        return int(self._is_running)

    async def submit(self, commands: list[Command]) -> None:
        doomed = [command[1] for command in commands if command[0] == "destroy"]
        try:
            with _reporting():
                previous = self._waiter.news() if self._is_running else None
                self._do(commands)
                self._send()
                self._is_running = len(doomed) < len(commands)
                if previous is not None:
                    previous.sync_wait()
        except BaseException:
            self._timers.forget()
            raise
        finally:
            self._encoder = None
            for resource in doomed:
                if isinstance(found := self._resources.pop(resource, None), wgpu.GPUBuffer):
                    found.destroy()

    def encode(self, commands: list[Command]) -> wgpu.GPUCommandBuffer:
        """Runs, copies and clears, for `send` to start later without delay."""
        try:
            with _reporting():
                self._do(commands)
                return self._encode().finish()
        finally:
            self._encoder = None

    def send(self, encoded: wgpu.GPUCommandBuffer) -> None:
        with _reporting():
            self._device.queue.submit([encoded])
        self._is_running = True

    async def read(self, buffer: int, offset: int, into: memoryview) -> None:
        source, size = self._resources[buffer], len(into)
        with _reporting():
            if size > Hatch.SIZE:
                into[:] = cast(memoryview, self._device.queue.read_buffer(source, offset, size))
            elif size:
                encoder = self._device.create_command_encoder()
                encoder.copy_buffer_to_buffer(source, offset, self._hatch.buffer, 0, size)
                self._device.queue.submit([encoder.finish()])
                self._hatch.empty(into)
        await self.wait()

    async def wait(self) -> None:
        was_running, self._is_running = self._is_running, False
        if was_running:
            with _reporting():
                self._waiter.wait()

    async def finish(self) -> dict[int, float]:
        await self.wait()
        with _reporting():
            return self._timers.collect()

    async def pause(self) -> None:
        pass

    def _do(self, commands: list[Command]) -> None:
        for kind, *details in commands:
            if kind != "destroy":
                getattr(self, f"_do_{kind}")(*details)

    def _encode(self) -> wgpu.GPUCommandEncoder:
        if self._encoder is None:
            self._encoder = self._device.create_command_encoder()
        return self._encoder

    def _send(self) -> None:
        self._device.queue.submit([self._encode().finish()])
        self._encoder = None

    def _do_buffer(self, id: int, size: int) -> None:
        self._resources[id] = self._device.create_buffer(size=size, usage=_USAGE)

    def _do_write(self, buffer: int, offset: int, data: memoryview) -> None:
        if self._encoder is not None:  # A write lands before whatever is not yet submitted.
            self._send()
        self._device.queue.write_buffer(self._resources[buffer], offset, data)

    def _do_clear(self, buffer: int) -> None:
        self._encode().clear_buffer(self._resources[buffer])

    def _do_copy(self, source: int, start: int, target: int, offset: int, size: int) -> None:
        buffers = self._resources
        self._encode().copy_buffer_to_buffer(buffers[source], start, buffers[target], offset, size)

    def _do_pipeline(
        self,
        id: int,
        code: str,
        entry_point: str,
        constants: dict[str, int],
        kinds: Sequence[str],
        is_in_bounds: bool = False,
    ) -> None:
        with _reporting(id):
            self._resources[id] = self._pipeline(
                code, is_in_bounds, entry_point, (*constants.items(),), (*kinds,)
            )

    def _make_module(self, code: str, is_in_bounds: bool) -> wgpu.GPUShaderModule:
        if is_in_bounds:
            return unclamped_module(self._device, code)
        return self._device.create_shader_module(code=code)

    def _make_pipeline(
        self,
        code: str,
        is_in_bounds: bool,
        entry_point: str,
        constants: tuple[tuple[str, int], ...],
        kinds: tuple[str, ...],
    ) -> tuple[Any, Any]:
        entries = [
            {
                "binding": number,
                "visibility": wgpu.ShaderStage.COMPUTE,
                "buffer": {"type": kind, "has_dynamic_offset": kind == "uniform"},
            }
            for number, kind in enumerate(kinds)
        ]
        layout = self._device.create_bind_group_layout(entries=entries)
        pipeline = self._device.create_compute_pipeline(
            layout=self._device.create_pipeline_layout(bind_group_layouts=[layout]),
            compute={
                "module": self._module(code, is_in_bounds),
                "entry_point": entry_point,
                "constants": dict(constants),
            },
        )
        return pipeline, layout

    def _do_group(self, id: int, pipeline: int, buffers: Sequence[tuple[int, int]]) -> None:
        entries = [
            {
                "binding": number,
                "resource": {"buffer": self._resources[buffer], "offset": 0, "size": size},
            }
            for number, (buffer, size) in enumerate(buffers)
        ]
        self._resources[id] = self._device.create_bind_group(
            layout=self._resources[pipeline][1], entries=entries
        )

    def _do_launch(
        self, id: int, pipeline: int, group: int, offsets: list[int], *counts: int
    ) -> None:
        self._resources[id] = Launch(
            self._resources[pipeline][0], self._resources[group], offsets, counts
        )

    def _do_run(self, launches: Sequence[int], timer: int | None) -> None:
        if timer is None:
            return self._dispatch(launches, None)
        with self._timers.timing(timer) as writes:
            self._dispatch(launches, writes)

    def _dispatch(self, launches: Sequence[int], writes: Any) -> None:
        compute = self._encode().begin_compute_pass(timestamp_writes=writes)
        dispatch_all(compute, map(self._resources.__getitem__, launches))
        compute.end()
