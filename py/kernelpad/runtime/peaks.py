"""Measures the most that a device can do, once: how fast it copies, and how fast it multiplies."""

from contextlib import suppress
from weakref import WeakKeyDictionary

from kernelpad.executable.profile import Peaks, Profile
from kernelpad.runtime.device import Device, DeviceError
from kernelpad.runtime.queue import Queue
from kernelpad.runtime.timeline import Timeline, new_timer

_THREADS = 256
_BLOCK_BYTES = 16 * _THREADS
_ROW = 256  # Blocks along x. A row of them takes a MiB.
_MOST_ROWS = 256  # Twice that is several times the largest cache.
_CHAINS, _UNROLLED, _TURNS = 4, 8, 16
_THREAD_OPERATIONS = 2 * 4 * _CHAINS * _UNROLLED * _TURNS
_ENOUGH_MS = 4  # Of one timing. Chromium rounds a timestamp to 0.1 ms.
_MOST_REPEATS = 256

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
    """A software adapter is held back by its cores and not by memory, so small arrays will do."""
    adapter, queue = device.adapter, Queue(device)
    rows = 2 if adapter.is_software else _MOST_ROWS if adapter.is_large else _MOST_ROWS // 2
    rows = min(rows, adapter.limits.largest_buffer // (_ROW * _BLOCK_BYTES))
    size = rows * _ROW * _BLOCK_BYTES
    first, second = ((queue.create("buffer", size), size) for _ in range(2))

    def launch(code: str, arrays: list[tuple[int, int]], x: int, y: int) -> int:
        pipeline = queue.create("pipeline", code, "peak", {}, ["read-only-storage", "storage"])
        return queue.create(
            "launch", pipeline, queue.create("group", pipeline, arrays), [], x, y, 1
        )

    try:
        queue.add("run", [launch(_FILL, [second, first], _ROW, rows)], None)
        copy = await _seconds(queue, launch(_COPY, [first, second], _ROW, rows))
        x, y = (16, 1) if adapter.is_software else (_ROW, rows // 8)
        multiply = await _seconds(queue, launch(_MULTIPLY, [first, second], x, y))
        return Peaks(2 * size / copy, x * y * _THREADS * _THREAD_OPERATIONS / multiply)
    finally:
        await queue.close()


async def _seconds(queue: Queue, launch: int) -> float:
    """The best of a few timings, each of enough launches to hide the clock's grain."""

    async def milliseconds(repeats: int) -> float:
        queue.add("run", [launch] * repeats, timer := new_timer())
        return (await queue.finish())[timer]

    await milliseconds(repeats := 1)  # A driver may compile the shader only now.
    while (ms := await milliseconds(repeats)) < _ENOUGH_MS and repeats < _MOST_REPEATS:
        repeats *= 4
    timings = [ms, await milliseconds(repeats), await milliseconds(repeats)]
    # A GPU may reset its counter during one, which then counts as no time.
    return min(filter(None, timings), default=_ENOUGH_MS) / 1e3 / repeats
