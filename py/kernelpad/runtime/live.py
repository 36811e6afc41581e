"""A session as the page uses it: stepped, drawn, painted into and read a window at a time."""

import io
import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from time import perf_counter
from typing import Any

import numpy as np

from kernelpad.compiler import Compiled
from kernelpad.core.diagnostics import Diagnostic, Fault, KernelpadError, error
from kernelpad.core.scalars import fit, to_bits
from kernelpad.frontend.entries import ArrayParameter, Entry, Parameter, ScalarParameter
from kernelpad.runtime.arguments import load_npy, parse_scalar, preset_array
from kernelpad.runtime.buffers import HOST_DTYPES, Array, View
from kernelpad.runtime.device import Device
from kernelpad.runtime.formatting import exactly
from kernelpad.runtime.session import Output, Session
from kernelpad.runtime.timeline import Timeline
from kernelpad.runtime.utilities import disc_program

Json = dict[str, Any]
_MAX_RADIUS = 16384


class LiveSession:
    def __init__(
        self, compiled: Compiled, entry: Entry, setup: Json, blobs: Sequence[bytes], device: Device
    ) -> None:
        try:
            pairs = enumerate(zip(entry.parameters, setup.get("inputs", ()), strict=False))
            given = [_make(parameter, wish, at, blobs) for at, (parameter, wish) in pairs]
        except Fault as fault:
            raise error(entry.function, str(fault)) from None
        except MemoryError:
            raise error(entry.function, "there is not enough memory. Use smaller arrays.") from None
        geometry = (setup.get("grid"), setup.get("block")) if entry.is_kernel else ()
        self._output = Output()
        self._session = Session(compiled, entry, given, device, self._output.write, *geometry)
        self._machine = self._session.machine
        self._machine.notes.clear()  # The form shows the defaults.
        self._failure: Diagnostic | None = None

    async def close(self) -> None:
        with suppress(KernelpadError):  # A lost device has nothing left to free.
            await self._session.close()

    def describe_arrays(self) -> list[Json]:
        names = {f"arg{at}": p.name for at, p in enumerate(self._session.entry.parameters)}
        return [
            {
                "id": id,
                "name": names.get(id, id),
                "shape": view.sizes,
                "element": view.buffer.element,
                "drawable": self._machine.memory.can_hold(view.buffer),
            }
            for id, view in self._session.arrays.items()
        ]

    async def call(self, scalars: Mapping[str, str], timeline: bool) -> Json:
        session, queue = self._session, self._machine.queue
        started, dispatches, submits = perf_counter(), queue.dispatches, queue.submits
        queue.timeline = recording = Timeline() if timeline else None
        self._machine.timings.clear()
        self._output.take()
        failure = self._failure
        try:
            if failure is None:
                self._set(scalars)
                await self._call()
        except KernelpadError as raised:
            failure = raised.diagnostic
        finally:
            queue.timeline = None
        return {
            "ok": failure is None,
            "diagnostics": [asdict(d) for d in (*session.take_notes(), failure) if d],
            "stdout": self._output.take(),
            "results": session.described_results(),
            "arrays": self.describe_arrays(),
            "dispatches": queue.dispatches - dispatches,
            "submits": queue.submits - submits,
            "ms": (perf_counter() - started) * 1000,
            "timeline": recording.events(self._machine.timings) if recording else [],
        }

    async def _call(self) -> None:
        """After a failure the session's state is unknown, so it takes no more calls."""
        try:
            await self._session.call()
            await self._session.finish()
        except KernelpadError as raised:
            self._failure = raised.diagnostic
            raise

    def _set(self, scalars: Mapping[str, str]) -> None:
        for position, parameter in enumerate(self._session.entry.parameters):
            if isinstance(parameter, ScalarParameter) and str(position) in scalars:
                with self._session.reporting():
                    self._session.arguments[position] = parse_scalar(
                        parameter, scalars[str(position)]
                    )

    async def place(self, array: str) -> Json:
        view = self._view(array)
        with self._session.reporting():
            buffer = await self._machine.memory.to_device(view.buffer)
            await self._machine.queue.flush()
        layout = view.buffer.layout
        return {
            "buffer": buffer,
            "element": "f32" if view.buffer.element == "f32" else "i32",
            "offset": layout.position(view.offset),
            "shape": view.sizes,
            "strides": [layout.distance(stride) for stride in view.strides],
        }

    async def read(self, array: str, box: Mapping[str, Sequence[int]]) -> list[str]:
        whole = self._view(array)
        ends = list(map(int.__add__, box["start"], box["size"]))
        if (
            len(ends) != len(whole.sizes)
            or min((0, *box["start"], *box["size"])) < 0
            or any(map(int.__gt__, ends, whole.sizes))
        ):
            raise Fault("That part lies outside the array.")
        view = whole.slice(box["start"], box["size"])
        is_far = view.buffer.only_on_device and view.length
        values = await (self._read_span(view) if is_far else self._session.read(view))
        return [exactly(value, view.buffer.element) for value in values.reshape(-1).tolist()]

    async def _read_span(self, view: View) -> Array:
        """Only the words from the window's first element to its last."""
        layout = view.buffer.layout
        steps = [
            np.arange(n) * layout.distance(s) for n, s in zip(view.sizes, view.strides, strict=True)
        ]
        positions = np.asarray(sum(np.ix_(*steps), layout.position(view.offset)))
        first, last = int(positions.min()), int(positions.max())
        with self._session.reporting():
            words = await self._machine.memory.read_words(view.buffer, first, last - first + 1)
        return np.asarray(words[positions - first], HOST_DTYPES[view.buffer.element])

    async def paint(
        self, array: str, at: Sequence[float], axes: Sequence[int], radius: float, value: float
    ) -> None:
        whole, radius = self._view(array), min(abs(radius), _MAX_RADIUS)
        centre = [round(index) for index in at]
        reaches = [math.floor(radius) * (axis in axes) for axis in range(len(whole.sizes))]
        starts = [max(0, c - r) for c, r in zip(centre, reaches, strict=True)]
        ends = [min(n, c + r + 1) for n, c, r in zip(whole.sizes, centre, reaches, strict=True)]
        sizes = [max(0, end - start) for start, end in zip(starts, ends, strict=True)]
        if 0 in sizes:
            return
        plane, pad = whole.slice(starts, sizes).along(axes), 2 - len(axes)
        plane = plane._replace(sizes=(1,) * pad + plane.sizes, strides=(0,) * pad + plane.strides)
        y, x = [0] * pad + [centre[axis] - starts[axis] for axis in axes]
        element = whole.buffer.element
        number = fit(element)(value if element == "f32" else round(value))
        word = fit("i32")(to_bits(number, element))
        with self._session.reporting():
            await self._machine.call_utility(disc_program(), plane, y, x, int(radius**2), word)
            await self._machine.queue.flush()

    async def save(self, array: str) -> bytes:
        file = io.BytesIO()
        np.save(file, await self._session.read(self._view(array)))
        return file.getvalue()

    def _view(self, array: str) -> View:
        if (view := self._session.arrays.get(array)) is None:
            raise Fault("That array is gone. Run the program again.")
        return view


def _make(parameter: Parameter, wish: Json | None, position: int, blobs: Sequence[bytes]) -> Any:
    if wish is None:
        return None
    if isinstance(parameter, ScalarParameter) and "value" in wish:
        return parse_scalar(parameter, str(wish["value"]))
    if isinstance(parameter, ArrayParameter) and "npy" in wish:
        return load_npy(bytes(blobs[wish["npy"]]), f"the file for %{parameter.name}")
    if isinstance(parameter, ArrayParameter) and "preset" in wish:
        return preset_array(
            parameter, wish["preset"], wish.get("seed", position), wish.get("shape")
        )
    raise Fault(f"the input for %{parameter.name} does not fit its type, {parameter.type}.")
