"""A session as the page uses it: stepped, drawn, painted into and read a window at a time."""

import io
import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from time import perf_counter
from typing import TYPE_CHECKING, Any

import numpy as np

from kernelpad.calls.motion import Motion
from kernelpad.calls.opening import open_session
from kernelpad.compiler import Compiled
from kernelpad.executable.binds import LIVE, Binds, takes_live
from kernelpad.executable.signature import ArrayParameter, Parameter, ScalarParameter
from kernelpad.ir.diagnostics import Diagnostic, Fault, KernelpadError, error
from kernelpad.ir.scalars import fit
from kernelpad.ir.types import COMPLEX_PARTS, FLOAT_BITS, counts_from_zero, signless_name
from kernelpad.page.printed import ToldOutput
from kernelpad.read.entries import Entry
from kernelpad.runtime.arguments import (
    check_array,
    held_scalar,
    load_npy,
    parse_scalar,
    preset_array,
)
from kernelpad.runtime.binding import check_range
from kernelpad.runtime.buffers import Array, View
from kernelpad.runtime.cpu import Cpu
from kernelpad.runtime.device import Device
from kernelpad.runtime.foreign import parse_number
from kernelpad.runtime.formatting import exactly
from kernelpad.runtime.memory import WORD
from kernelpad.runtime.peaks import profile_of
from kernelpad.runtime.stated import as_stated, stated_shape
from kernelpad.runtime.timeline import Timeline

if TYPE_CHECKING:
    from kernelpad.tune.tuner import Tuner

Json = dict[str, Any]
GONE = "That array is gone. Run the program again."
_MAX_RADIUS = 16384


class LiveSession:
    def __init__(
        self,
        compiled: Compiled,
        entry: Entry,
        setup: Json,
        blobs: Sequence[bytes],
        device: Device,
        tell: Callable[[str], object],
    ) -> None:
        given, geometry = inputs_of(entry, setup, blobs), geometry_of(entry, setup)
        self._is_on_cpu = isinstance(device, Cpu)
        self._output = ToldOutput(tell)
        self._session = open_session(compiled, entry, given, device, self._output.write, *geometry)
        self._motion = Motion(self._session, binds_of(entry, setup))
        # As they were last set, by position.
        self._numbers = {
            str(at): wish.get("value") for at, wish in enumerate(setup.get("inputs", ())) if wish
        }
        self._machine = self._session.machine
        self._machine.notes.clear()  # The form shows the defaults.
        self._failure: Diagnostic | None = None

    async def close(self) -> None:
        with suppress(KernelpadError):  # A lost device has nothing left to free.
            await self._session.close()

    def describe_arrays(self) -> list[Json]:
        names, views = self._session.entry.array_names(), self._session.entry.views
        fed_back = {f"result{at}" for at in self._motion.feedback.values()}
        return [
            {
                "id": id,
                "name": names.get(id, id),
                "shape": self._view(id).sizes,
                "element": self._session.stated(id),
                **({"view": views[id]} if id in views else {}),
                "isFedBack": id in fed_back,
            }
            for id in self._session.arrays
        ]

    async def call(
        self,
        scalars: Mapping[str, str],
        timeline: bool,
        tune: bool = False,
        live: Mapping[str, float] = {},
    ) -> Json:
        session, queue = self._session, self._machine.queue
        started, dispatches, submits = perf_counter(), queue.dispatches, queue.submits
        queue.timeline = recording = Timeline() if timeline else None
        self._output.take()
        failure, numbers = self._failure, {}
        try:
            if failure is None:
                await self._set(scalars)
                await self._call(live, tune and not self._is_on_cpu)
                numbers = await session.lone_numbers()
        except KernelpadError as raised:
            failure = raised.diagnostic
        finally:
            queue.timeline = None
            self._output.flush()
        ms = (perf_counter() - started) * 1000
        results, names = session.described_results(numbers), session.entry.array_names()
        fed_back = self._motion.feedback.values()
        profile = await profile_of(recording, queue.device) if recording else None
        return {
            "ok": failure is None,
            "diagnostics": [asdict(d) for d in (*session.take_notes(), failure) if d],
            "stdout": self._output.take(),
            "results": results,
            "numbers": [
                {"name": names.get(id, id), "text": result["text"], "isFedBack": at in fed_back}
                for at, (result, value) in enumerate(zip(results, session.results, strict=False))
                if (id := f"result{at}") in numbers or isinstance(value, int | float)
            ],
            "refusedInputs": failure is not None and self._failure is None,
            "arrays": self.describe_arrays(),
            "onCpu": self._is_on_cpu,
            "dispatches": queue.dispatches - dispatches,
            "submits": queue.submits - submits,
            "ms": ms,
            "timeline": recording.events(profile.peaks) if recording and profile else [],
            "profile": profile and asdict(profile),
        }

    async def _call(self, live: Mapping[str, float], tunes: bool) -> None:
        """After a failure the session's state is unknown, so it takes no more calls."""
        try:
            tuner = _tuner(self._machine.queue.device) if tunes else None
            await self._motion.call(live, tuner and partial(tuner.call, self._session))
        except KernelpadError as raised:
            self._failure = raised.diagnostic
            raise

    async def _set(self, scalars: Mapping[str, str]) -> None:
        session = self._session
        for at, parameter in enumerate(session.entry.parameters):
            text = scalars.get(str(at))
            if text is None or at in self._motion.binds or text == self._numbers.get(str(at)):
                continue
            with session.reporting():
                if isinstance(parameter, ScalarParameter):
                    value = held_scalar(parameter, parse_scalar(parameter, text))
                    check_range(self._machine, parameter, value)
                    session.arguments[at] = value
                elif parameter.number:
                    array = check_array(parameter, parse_number(parameter, text))
                    check_range(self._machine, parameter, array)
                    await self._machine.memory.write(session.arguments[at], array)
            self._numbers[str(at)] = text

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


def plotted(values: Array) -> Array:
    """A complex number is drawn as its magnitude."""
    return np.abs(values.astype(np.complex128)) if values.dtype.kind == "c" else values


def plane_bytes(values: Array) -> bytes:
    """Neighbouring integers past 2**53 are one f64, so those are counted from an origin."""
    origin, values = 0, plotted(values)
    if values.dtype in (np.int64, np.uint64) and values.size:
        low, high = int(values.min()), int(values.max())
        if high - low < 2**52 and max(-low, high) > 2**53:
            origin = low >> 11 << 11  # An f64 holds this exactly.
            values = values - origin
    head = [values.shape[-1], origin]
    return np.concatenate([head, values.reshape(-1)], dtype=np.float64).tobytes()


def texts_of(values: Array, element: str) -> list[str]:
    return [exactly(value, element) for value in values.reshape(-1).tolist()]


def npy_bytes(values: Array) -> bytes:
    np.save(file := io.BytesIO(), values)
    return file.getvalue()


def _part(whole: View, starts: Sequence[int], sizes: Sequence[int]) -> View:
    ends = list(map(int.__add__, starts, sizes))
    if (
        len(ends) != len(whole.sizes)
        or min((0, *starts, *sizes)) < 0
        or any(map(int.__gt__, ends, whole.sizes))
    ):
        raise Fault("That part lies outside the array.")
    return whole.slice(starts, sizes)


def geometry_of(entry: Entry, setup: Json) -> tuple[Any, Any]:
    return (setup.get("grid"), setup.get("block")) if entry.is_kernel else (None, None)


def binds_of(entry: Entry, setup: Json) -> Binds:
    chosen = setup.get("binds")
    return entry.binds if chosen is None else {int(at): each for at, each in chosen.items()}


def inputs_of(entry: Entry, setup: Json, blobs: Sequence[bytes]) -> list[Any]:
    """An argument that is bound to the clock or the pointer is as at the first call."""
    wishes = dict(enumerate(setup.get("inputs", ())[: len(entry.parameters)]))
    for at, source in binds_of(entry, setup).items():
        if source in LIVE and takes_live(entry.parameters[at], source):
            wishes[at] = {"value": LIVE[source]}
    try:
        return [_make(each, wishes.get(at), at, blobs) for at, each in enumerate(entry.parameters)]
    except Fault as fault:
        raise error(entry.function, str(fault)) from None
    except MemoryError:
        raise error(entry.function, "there is not enough memory. Use smaller arrays.") from None


def _make(parameter: Parameter, wish: Json | None, position: int, blobs: Sequence[bytes]) -> Any:
    if wish is None or wish.keys() == {"bind"}:
        return None
    if isinstance(parameter, ScalarParameter) and "value" in wish:
        return parse_scalar(parameter, str(wish["value"]))
    if isinstance(parameter, ArrayParameter) and "value" in wish and parameter.number:
        return parse_number(parameter, str(wish["value"]))
    if isinstance(parameter, ArrayParameter) and "npy" in wish:
        return load_npy(bytes(blobs[wish["npy"]]), f"the file for %{parameter.name}")
    if isinstance(parameter, ArrayParameter) and "pixels" in wish:
        from kernelpad.runtime.pictures import as_picture, picture_size

        size = picture_size(parameter, wish["shape"])
        rgba = np.frombuffer(bytes(blobs[wish["pixels"]]), np.uint8).reshape(*size, 4)
        return as_picture(parameter, rgba, wish["shape"])
    if "lost" in wish:
        raise Fault(
            f"this browser no longer has {wish['lost']}, the file for %{parameter.name}. "
            "Upload it again, or choose a preset."
        )
    if isinstance(parameter, ArrayParameter) and "preset" in wish:
        return preset_array(
            parameter, wish["preset"], wish.get("seed", position), wish.get("shape")
        )
    raise Fault(f"the input for %{parameter.name} does not fit its type, {parameter.type}.")


def _tuner(device: Any) -> "Tuner":
    from kernelpad.tune.tuner import Tuner

    return Tuner(lambda tuning: device.tell("tuning", asdict(tuning)))
