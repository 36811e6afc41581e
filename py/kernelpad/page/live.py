"""A session as the page uses it: opened from the form, and called again and again."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from time import perf_counter
from typing import TYPE_CHECKING, Any

from kernelpad.calls.motion import Motion
from kernelpad.calls.opening import open_session
from kernelpad.compiler import Compiled
from kernelpad.executable.signature import ScalarParameter
from kernelpad.ir.diagnostics import Diagnostic, KernelpadError
from kernelpad.page.live_arrays import LiveArrays
from kernelpad.page.printed import ToldOutput
from kernelpad.page.setup import binds_of, geometry_of, inputs_of
from kernelpad.read.entries import Entry
from kernelpad.runtime.arguments import (
    check_array,
    held_scalar,
    parse_scalar,
)
from kernelpad.runtime.binding import check_range
from kernelpad.runtime.cpu import Cpu
from kernelpad.runtime.device import Device
from kernelpad.runtime.foreign import parse_number
from kernelpad.runtime.peaks import profile_of
from kernelpad.runtime.timeline import Timeline

if TYPE_CHECKING:
    from kernelpad.tune.tuner import Tuner

Json = dict[str, Any]


class LiveSession(LiveArrays):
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
        super().__init__(
            open_session(compiled, entry, given, device, self._output.write, *geometry)
        )
        self._motion = Motion(self._session, binds_of(entry, setup))
        # As they were last set, by position.
        self._numbers = {
            str(at): wish.get("value") for at, wish in enumerate(setup.get("inputs", ())) if wish
        }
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

    async def paint(
        self, array: str, at: Sequence[float], axes: Sequence[int], radius: float, value: float
    ) -> list[str]:
        painted: list[str] = []
        for each in self._motion.alike(array):
            painted += await super().paint(each, at, axes, radius, value)
        return painted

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


def _tuner(device: Any) -> "Tuner":
    from kernelpad.tune.tuner import Tuner

    return Tuner(lambda tuning: device.tell("tuning", asdict(tuning)))
