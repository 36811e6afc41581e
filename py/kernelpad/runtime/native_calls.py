"""The two things that wgpu-py's wrappers take too long over, done in its C library."""

from collections.abc import Iterable, Sequence
from time import perf_counter
from typing import Any

import wgpu
from wgpu.backends.wgpu_native import _api

_C: Any = _api
_SPIN_SECONDS = 0.004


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
