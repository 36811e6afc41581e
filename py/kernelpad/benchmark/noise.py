"""Arrays of random numbers that may be larger than the host's memory.

The device fills an array with copies of one tile, so the host can tell what any element started as.
"""

from functools import cache

import numpy as np

from kernelpad.executable.signature import ArrayParameter
from kernelpad.runtime.binding import Placed
from kernelpad.runtime.buffers import Array, View
from kernelpad.runtime.machine import Machine

_TILE = 1_000_003  # A prime, so that no two rows or planes nearby are alike.

Window = tuple[slice, ...]


@cache
def _tile(seed: int) -> Array:
    return np.random.default_rng(seed).random(_TILE, np.float32)


class Noise(Placed):
    """An f32 argument. Give it to a `Session`, then `fill` it."""

    def __init__(self, seed: int) -> None:
        self._tile = _tile(seed)

    def place(self, machine: Machine, parameter: ArrayParameter, line: int) -> View:
        sizes = [size for size in parameter.shape or () if size is not None]
        self._machine = machine
        self._view = machine.memory.allocate("f32", sizes, f"%{parameter.name}", line)
        return self._view

    async def fill(self) -> None:
        queue, buffer = self._machine.queue, self._view.buffer
        target = await self._machine.memory.to_device(buffer)
        tile = self._tile[: buffer.layout.size]
        source = queue.create("buffer", tile.nbytes)
        queue.add("write", source, 0, tile.data.cast("B"))
        for start in range(0, buffer.device_bytes, tile.nbytes):
            size = min(tile.nbytes, buffer.device_bytes - start)
            queue.add("copy", source, 0, target, start, size)
        queue.destroy(source)
        await queue.flush()

    def initial(self, window: Window) -> Array:
        return self._tile[_positions(self._view, window) % _TILE].astype(np.float64)

    def initial_sum(self) -> float:
        """Of an array of one row."""
        layout = self._view.buffer.layout
        tiles, rest = divmod(layout.row, _TILE)
        tile = np.roll(self._tile, -layout.lead)
        return float(tiles * tile.sum(dtype=np.float64) + tile[:rest].sum(dtype=np.float64))

    async def current(self, window: Window) -> Array:
        return await read_window(self._machine, self._view, window)


async def read_window(machine: Machine, view: View, window: Window) -> Array:
    """Downloads it a plane at a time."""
    await machine.memory.to_device(view.buffer)
    positions, planes = _positions(view, window), []
    for plane in positions if positions.ndim > 2 else [positions]:
        first, count = int(plane.min()), int(np.ptp(plane)) + 1
        words = await machine.memory.read_span(view.buffer, first, count)
        planes.append(words[plane - first])
    return np.reshape(planes, positions.shape)


def _positions(view: View, window: Window) -> Array:
    layout = view.buffer.layout
    axes = np.ix_(*(range(size)[part] for size, part in zip(view.sizes, window, strict=True)))
    steps = (at * step for at, step in zip(axes, view.strides, strict=True))
    rows, columns = np.divmod(sum(steps, np.array(view.offset)), layout.row)
    return np.asarray(layout.lead + rows * layout.pitch + columns)
