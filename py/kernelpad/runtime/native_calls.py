"""What wgpu-py's wrappers take too long over or do not offer, done in its C library."""

from collections.abc import Iterable, Sequence
from time import perf_counter
from typing import Any

import wgpu
from wgpu.backends.wgpu_native import _api

_C: Any = _api
_SPIN_SECONDS = 0.004


def unclamped_module(device: Any, code: str) -> wgpu.GPUShaderModule:
    """Without naga's clamp on each subscript and its counter in each loop.

    In a tiled product the clamps cost 12%, for each address then takes a register of its own.
    """
    text = _C.ffi.new("char[]", encoded := code.encode())
    chain = {"sType": _C.lib.WGPUSType_ShaderSourceWGSL}
    source = _C.ffi.new("WGPUShaderSourceWGSL *", [chain, [text, len(encoded)]])
    descriptor = _C.ffi.new("WGPUShaderModuleDescriptor *", [_C.ffi.addressof(source, "chain")])
    handle = _C.libf.wgpuDeviceCreateShaderModuleTrusted(device._internal, descriptor, 0)
    return _C.GPUShaderModule("", handle, device)


class Launch:
    def __init__(
        self, pipeline: Any, group: Any, offsets: Sequence[int], counts: Sequence[int]
    ) -> None:
        self._owners = pipeline, group  # Their handles live only as long as they do.
        self.pipeline, self.counts = pipeline._internal, counts
        self.group = 0, group._internal, len(offsets), _C.ffi.new("uint32_t[]", offsets)


def dispatch_all(compute: Any, launches: Iterable[Launch]) -> None:
    """No error is lost, for wgpu reports those of a pass when its encoder finishes."""
    encoder, current, lib = compute._internal, None, _C.lib
    for launch in launches:
        if launch.pipeline is not current:
            lib.wgpuComputePassEncoderSetPipeline(encoder, current := launch.pipeline)
        lib.wgpuComputePassEncoderSetBindGroup(encoder, *launch.group)
        lib.wgpuComputePassEncoderDispatchWorkgroups(encoder, *launch.counts)


class Waiter:
    """Waits for all that was submitted. To be woken takes as long as a short kernel does."""

    def __init__(self, device: Any, *, may_spin: bool) -> None:
        self._device, self._patience = device, _SPIN_SECONDS * may_spin

    def news(self) -> wgpu.GPUPromise[None]:
        return self._device.queue.on_submitted_work_done_async()

    @property
    def is_idle(self) -> bool:
        # The library returns one byte where its header promises four, so the rest is garbage.
        return bool(_C.libf.wgpuDevicePoll(self._device._internal, False, _C.ffi.NULL) & 0xFF)

    def wait(self) -> None:
        deadline = perf_counter() + self._patience
        while not self.is_idle:
            if perf_counter() > deadline:
                return self.news().sync_wait()  # Unlike a poll that blocks, Ctrl-C ends this.


class Hatch:
    """A buffer that is kept for short reads, which then allocate nothing and wake no thread."""

    SIZE = 1 << 16

    def __init__(self, device: Any, waiter: Waiter) -> None:
        self.buffer = device.create_buffer(size=self.SIZE, usage="MAP_READ|COPY_DST")
        self._waiter, self._statuses = waiter, list[int]()
        self._mapped = _C.ffi.callback(
            "WGPUBufferMapCallback", lambda status, *_: self._statuses.append(status)
        )

    def empty(self, into: memoryview) -> None:
        """Once the copy to the buffer has been submitted."""
        self._waiter.wait()
        self._statuses.clear()
        handle, lib = self.buffer._internal, _C.lib
        news = {"mode": lib.WGPUCallbackMode_AllowProcessEvents, "callback": self._mapped}
        try:
            _C.libf.wgpuBufferMapAsync(handle, lib.WGPUMapMode_Read, 0, len(into), news)
            while not self._statuses:
                self._waiter.wait()
            if self._statuses != [lib.WGPUMapAsyncStatus_Success]:
                raise RuntimeError("the device was lost, so its memory cannot be read.")
            _C.ffi.memmove(into, lib.wgpuBufferGetConstMappedRange(handle, 0, len(into)), len(into))
        finally:
            if self._statuses in ([], [lib.WGPUMapAsyncStatus_Success]):
                _C.libf.wgpuBufferUnmap(handle)
