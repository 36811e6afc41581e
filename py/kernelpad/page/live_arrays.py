"""A session's arrays, for the page to draw, read a window at a time, paint into and save."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from kernelpad.calls.opening import ProgramSession
from kernelpad.ir.diagnostics import Fault
from kernelpad.ir.scalars import fit
from kernelpad.ir.types import COMPLEX_PARTS, FLOAT_BITS, counts_from_zero, signless_name
from kernelpad.page.values import GONE, npy_bytes, plane_bytes, texts_of
from kernelpad.runtime.buffers import Array, View
from kernelpad.runtime.memory import WORD
from kernelpad.runtime.stated import as_stated, stated_shape

Json = dict[str, Any]
_MAX_RADIUS = 16384


class LiveArrays:
    def __init__(self, session: ProgramSession) -> None:
        self._session, self._machine = session, session.machine

    async def place(self, array: str) -> Json | None:
        view, stated = self._view(array), self._session.stated(array)
        unsigned = stated if stated in ("ui8", "ui16") else None
        is_foreign = stated in COMPLEX_PARTS or (counts_from_zero(stated) and not unsigned)
        if is_foreign or not self._is_drawn_on_gpu(view):
            return None
        with self._session.reporting():
            buffer = await self._machine.memory.to_device(view.buffer)
            await self._machine.queue.flush()
        layout = view.buffer.layout
        return {
            "buffer": buffer,
            "element": "f32" if view.buffer.element in FLOAT_BITS else "i32",
            "packed": (unsigned or view.buffer.element) if view.buffer.width < WORD else None,
            "offset": layout.position(view.offset),
            "shape": view.sizes,
            "strides": [layout.distance(stride) for stride in view.strides],
        }

    def _is_drawn_on_gpu(self, view: View) -> bool:
        """The plots' shaders read at most a word an element."""
        buffer = view.buffer
        if buffer.element == "index" and not buffer.on_device:  # It may not fit a word.
            return False
        return buffer.width <= WORD and self._machine.memory.can_hold(buffer)

    async def plane(self, array: str, axes: Sequence[int], index: Sequence[int]) -> bytes:
        whole = self._view(array)
        starts = [0 if axis in axes else at for axis, at in enumerate(index)]
        sizes = [size if axis in axes else 1 for axis, size in enumerate(whole.sizes)]
        return plane_bytes(await self._values(array, _part(whole, starts, sizes).along(axes)))

    async def read(self, array: str, box: Mapping[str, Sequence[int]]) -> list[str]:
        view = _part(self._view(array), box["start"], box["size"])
        is_far = view.buffer.only_on_device and view.length
        values = await self._values(array, view, self._read_span if is_far else None)
        return texts_of(values, self._session.stated(array))

    async def _values(self, array: str, part: View, read: Any = None) -> Array:
        """Of a part of `_view(array)`, in the type that the program states."""
        if (stated := self._session.stated(array)) in COMPLEX_PARTS:
            part = part._replace(sizes=(*part.sizes, 2), strides=(*part.strides, 1))
        return as_stated(await (read or self._session.read)(part), stated)

    async def _read_span(self, view: View) -> Array:
        """Only the elements from the window's first to its last."""
        layout = view.buffer.layout
        steps = [
            np.arange(n) * layout.distance(s) for n, s in zip(view.sizes, view.strides, strict=True)
        ]
        positions = np.asarray(sum(np.ix_(*steps), layout.position(view.offset)))
        first, last = int(positions.min()), int(positions.max())
        with self._session.reporting():
            span = await self._machine.memory.read_span(view.buffer, first, last - first + 1)
        return np.asarray(span[positions - first])

    async def paint(
        self, array: str, at: Sequence[float], axes: Sequence[int], radius: float, value: float
    ) -> list[str]:
        whole, radius = self._view(array), min(abs(radius), _MAX_RADIUS)
        centre = [round(index) for index in at]
        reaches = [math.floor(radius) * (axis in axes) for axis in range(len(whole.sizes))]
        starts = [max(0, c - r) for c, r in zip(centre, reaches, strict=True)]
        ends = [min(n, c + r + 1) for n, c, r in zip(whole.sizes, centre, reaches, strict=True)]
        sizes = [max(0, end - start) for start, end in zip(starts, ends, strict=True)]
        if 0 in sizes:
            return []
        plane, pad = whole.slice(starts, sizes).along(axes), 2 - len(axes)
        plane = plane._replace(sizes=(1,) * pad + plane.sizes, strides=(0,) * pad + plane.strides)
        y, x = [0] * pad + [centre[axis] - starts[axis] for axis in axes]
        buffer, stated = whole.buffer, self._session.stated(array)
        if stated in COMPLEX_PARTS:
            await self._paint_disc(plane._replace(offset=plane.offset + 1), y, x, radius, 0.0)
        is_float = buffer.element in FLOAT_BITS
        number = (
            fit(buffer.element)(value) if is_float else fit(signless_name(stated))(round(value))
        )
        await self._paint_disc(plane, y, x, radius, number)
        return [id for id, view in self._session.arrays.items() if view.buffer is buffer]

    async def _paint_disc(self, plane: View, y: int, x: int, radius: float, number: float) -> None:
        memory = self._machine.memory
        with self._session.reporting():
            if self._is_drawn_on_gpu(plane):
                await self._machine.paint(plane, number, (y, x), int(radius**2))
                await self._machine.queue.flush()
            else:
                rows, columns = np.indices(plane.sizes)
                painted = (await memory.read(plane)).copy()
                painted[(rows - y) ** 2 + (columns - x) ** 2 <= radius**2] = number
                await memory.write(plane, painted)

    async def save(self, array: str) -> bytes:
        return npy_bytes(await self._values(array, self._view(array)))

    def _view(self, array: str) -> View:
        """For complex numbers, their real parts."""
        if (view := self._session.arrays.get(array)) is None:
            raise Fault(GONE)
        return view.along(range(len(stated_shape(view.sizes, self._session.stated(array)))))


def _part(whole: View, starts: Sequence[int], sizes: Sequence[int]) -> View:
    ends = list(map(int.__add__, starts, sizes))
    if (
        len(ends) != len(whole.sizes)
        or min((0, *starts, *sizes)) < 0
        or any(map(int.__gt__, ends, whole.sizes))
    ):
        raise Fault("That part lies outside the array.")
    return whole.slice(starts, sizes)
