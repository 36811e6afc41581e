"""Times compute passes in wgpu-py, as `web/src/worker/timers.ts` does in the page."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import perf_counter
from typing import Any, cast

import wgpu
from wgpu.backends.wgpu_native._ffi import lib

_PASSES_IN_A_SET = 2048
_BYTES_OF_A_PASS = 16


class TimestampTimers:
    def __init__(self, device: wgpu.GPUDevice) -> None:
        self._device = device
        self._sets: list[tuple[wgpu.GPUQuerySet, list[int]]] = []  # Each with its passes' timers.

    @contextmanager
    def timing(self, timer: int) -> Iterator[Any]:
        """Around the encoding of one pass. Gives its `timestamp_writes`."""
        if not self._sets or len(self._sets[-1][1]) == _PASSES_IN_A_SET:
            queries = self._device.create_query_set(type="timestamp", count=2 * _PASSES_IN_A_SET)
            self._sets.append((queries, []))
        queries, timers = self._sets[-1]
        yield {
            "query_set": queries,
            "beginning_of_pass_write_index": 2 * len(timers),
            "end_of_pass_write_index": 2 * len(timers) + 1,
        }
        timers.append(timer)

    def collect(self) -> dict[int, float]:
        """The milliseconds of each timer since the last call. Its passes must be submitted."""
        device, sets, self._sets = self._device, self._sets, []
        totals: defaultdict[int, float] = defaultdict(float)
        for queries, timers in sets:
            size = _BYTES_OF_A_PASS * len(timers)
            resolved = device.create_buffer(size=size, usage="QUERY_RESOLVE|COPY_SRC")
            encoder = device.create_command_encoder()
            encoder.resolve_query_set(queries, 0, 2 * len(timers), resolved, 0)
            device.queue.submit([encoder.finish()])
            ticks = cast(memoryview, device.queue.read_buffer(resolved)).cast("q")
            resolved.destroy()
            # Unlike a browser, wgpu counts in the GPU's own ticks, and wgpu-py does not say which.
            period = cast(Any, lib).wgpuQueueGetTimestampPeriod(cast(Any, device.queue)._internal)
            for timer, start, end in zip(timers, ticks[::2], ticks[1::2], strict=True):
                totals[timer] += max(0, end - start) * period / 1e6  # A GPU may reset its counter.
        return dict(totals)

    def forget(self) -> None:
        """After a failure, for to resolve a pass that never ran would wait for ever."""
        self._sets = []


class WallTimers:
    def __init__(self, device: wgpu.GPUDevice, send: Callable[[], None]) -> None:
        self._device, self._send = device, send
        self._totals: defaultdict[int, float] = defaultdict(float)

    @contextmanager
    def timing(self, timer: int) -> Iterator[Any]:
        self._drain()
        yield None
        started = perf_counter()
        self._drain()
        self._totals[timer] += 1e3 * (perf_counter() - started)

    def collect(self) -> dict[int, float]:
        totals = dict(self._totals)
        self.forget()
        return totals

    def forget(self) -> None:
        self._totals.clear()

    def _drain(self) -> None:
        self._send()
        self._device.queue.on_submitted_work_done_sync()
