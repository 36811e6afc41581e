"""Measures the most that a device can do, once: how fast it copies, and how fast it multiplies."""

from contextlib import suppress
from time import perf_counter
from weakref import WeakKeyDictionary

from kernelpad.executable.profile import Peaks, Profile
from kernelpad.runtime.device import Device, DeviceError
from kernelpad.runtime.queue import Queue
from kernelpad.runtime.timeline import Timeline, new_timer

_THREADS = 256
_ROW = 256  # Blocks along x.
_ROW_BYTES = _ROW * _THREADS * 16  # A MiB.
_CHAINS, _UNROLLED, _TURNS = 4, 8, 16
_THREAD_OPERATIONS = 2 * 4 * _CHAINS * _UNROLLED * _TURNS
_ENOUGH_MS = 4  # Of one timing. Chromium rounds a timestamp to 0.1 ms.
_ENOUGH_WALL_MS = 20  # A millisecond or two of it is the news on its way.
_MOST_REPEATS = 1024
_BUSY_REPEATS = 16  # About 3 ms of a large GPU's time, and 50 of a laptop's.

_HEAD = f"""
@group(0) @binding(0) var<storage, read> old: array<vec4f>;
@group(0) @binding(1) var<storage, read_write> young: array<vec4f>;

@compute @workgroup_size({_THREADS})
fn peak(@builtin(global_invocation_id) id: vec3u) {{
  let at = id.y * {_ROW * _THREADS}u + id.x;
"""
# A GPU may compress what repeats.
_FILL = _HEAD + "young[at] = vec4f((at * at + vec4u(1, 2, 3, 4)) * 2654435761u) / 8.6e9; }"
_COPY = _HEAD + "young[at] = old[at]; }"
_MULTIPLY = _HEAD + "\n".join(
    [
        "let factor = old[at];",
        *(f"var x{n} = factor + {n}.0;" for n in range(_CHAINS)),
        f"for (var turn = 0; turn < {_TURNS}; turn++) {{",
        *[f"x{n} = fma(x{n}, factor, factor);" for n in range(_CHAINS)] * _UNROLLED,
        f"}} young[at] = {' + '.join(f'x{n}' for n in range(_CHAINS))}; }}",
    ]
)

_peaks: WeakKeyDictionary[Device, Peaks] = WeakKeyDictionary()


async def profile_of(timeline: Timeline, device: Device) -> Profile:
    """Of a run that has finished. Its arrays may leave no room for measuring the peaks."""
    if device not in _peaks and timeline.has_launches:
        with suppress(DeviceError):
            _peaks[device] = await measure_peaks(device)
    return timeline.profile(device.has_timestamps, _peaks.get(device))


async def measure_peaks(device: Device) -> Peaks:
    """The arrays are several times the cache. A software adapter is held back by its cores."""
    adapter = device.adapter
    rows = 2 if adapter.is_software else 256 if adapter.is_large else 64
    rows = min(rows, adapter.limits.largest_buffer // _ROW_BYTES)
    x, y = (16, 1) if adapter.is_software else (_ROW, rows // 8)
    operations = x * y * _THREADS * _THREAD_OPERATIONS
    return Peaks(
        await copy_speed(device, rows * _ROW_BYTES),
        operations / await _seconds(device, _MULTIPLY, x, y),
    )


async def copy_speed(device: Device, size: int) -> float:
    """The bytes a second that a kernel reads and writes, between two arrays of whole MiB.

    WebGPU's own copy command can be several times slower than the memory.
    """
    return 2 * size / await _seconds(device, _COPY, _ROW, size // _ROW_BYTES)


class Load:
    """A kernel to time, or to keep a GPU busy with, for an idle one drops its clock."""

    def __init__(self, device: Device, code: str = _MULTIPLY, x: int = _ROW, y: int = 8) -> None:
        self._queue = queue = Queue(device)
        size = y * _ROW_BYTES
        arrays = [(queue.create("buffer", size), size) for _ in range(2)]

        def launch(code: str, arrays: list[tuple[int, int]]) -> int:
            pipeline = queue.create("pipeline", code, "peak", {}, ["read-only-storage", "storage"])
            group = queue.create("group", pipeline, arrays)
            return queue.create("launch", pipeline, group, [], x, y, 1)

        fill, self._launch = launch(_FILL, arrays[::-1]), launch(code, arrays)
        queue.add("run", [fill], None)

    async def milliseconds(self, repeats: int) -> float:
        self._queue.add("run", [self._launch] * repeats, timer := new_timer())
        return (await self._queue.finish()).get(timer, 0)

    async def sustain(self, seconds: float, repeats: int = _BUSY_REPEATS) -> None:
        end = perf_counter() + seconds
        while perf_counter() < end:
            await self.milliseconds(repeats)

    async def close(self) -> None:
        await self._queue.close()


async def _seconds(device: Device, code: str, x: int, y: int) -> float:
    """The best of a few timings, each of enough launches to hide the clock's grain."""
    load, enough = (
        Load(device, code, x, y),
        _ENOUGH_MS if device.has_timestamps else _ENOUGH_WALL_MS,
    )
    try:
        await load.milliseconds(repeats := 1)  # A driver may compile the shader only now.
        while (ms := await load.milliseconds(repeats)) < enough and repeats < _MOST_REPEATS:
            repeats *= 4
        await load.sustain(device.adapter.waking_seconds, repeats)
        timings = [ms, await load.milliseconds(repeats), await load.milliseconds(repeats)]
    finally:
        await load.close()
    if not any(timings):  # A GPU may reset its counter during one, which then counts as no time.
        raise DeviceError("the GPU's clock did not advance.")
    return min(filter(None, timings)) / 1e3 / repeats
