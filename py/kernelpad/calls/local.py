"""Runs on this machine's own device or on its CPU, behind calls that block."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, Self
from weakref import ref

import numpy as np

from kernelpad.calls.opening import machine_for, open_session
from kernelpad.compiler import Lowered
from kernelpad.executable.profile import Profile
from kernelpad.ir.limits import DEFAULT_MEMORY
from kernelpad.read.entries import Entry
from kernelpad.runtime.binding import is_by_reference
from kernelpad.runtime.buffers import Array, View
from kernelpad.runtime.device import Device, DeviceError
from kernelpad.runtime.local_device import Where, local_device
from kernelpad.runtime.machine import Machine
from kernelpad.runtime.peaks import profile_of
from kernelpad.runtime.resident import Resident, keep
from kernelpad.runtime.session import Output
from kernelpad.runtime.stated import as_stated
from kernelpad.runtime.steps import complete
from kernelpad.runtime.timeline import Timeline
from kernelpad.runtime.write_back import needs_copies, write_back

_PROFILE_TIMERS = 8192
_MOST_WARM = 8
# Machines between runs, the longest idle first. They hold no reference to their programs.
_warm: list[tuple[ref[Lowered], Machine]] = []
_interrupted: list[Machine] = []  # The next run on the GPU frees what these hold.


def _warm_machine(program: Lowered, entry: Entry, device: Device) -> Machine:
    """The one that last ran the program, if it is still there."""
    found = next(
        (each for each in _warm if each[0]() is program and each[1].queue.device is device), None
    )
    if found:
        _warm.remove(found)
    stale = [each for at, each in enumerate(_warm[::-1]) if each[0]() is None or at >= _MOST_WARM]
    for each in stale:
        _warm.remove(each)
        _interrupted.append(each[1])
    while _interrupted:
        with suppress(DeviceError):  # A lost device has nothing left to free.
            complete(_interrupted.pop().close())
    return found[1] if found else machine_for(program, entry, device)


class LocalRun:
    def __init__(
        self,
        program: Lowered,
        entry: Entry,
        arguments: Sequence[Any],
        grid: Sequence[int] | None = None,
        block: Sequence[int] | None = None,
        print: Callable[[str], Any] | None = None,
        where: Where = "gpu",
        memory: int = DEFAULT_MEMORY,
    ) -> None:
        self.output = Output()
        self._given = arguments
        self._residents = [value for value in arguments if isinstance(value, Resident)]
        device, write = local_device(where), print or self.output.write
        self._narrow_f64 = where == "gpu" and program.options.f64 == "f32"
        copy = needs_copies(entry, arguments)
        self._is_on_gpu, made = where == "gpu", list[Machine]()

        def make_machine(*description: Any) -> Machine:
            made.append((_warm_machine if self._is_on_gpu else machine_for)(*description))
            return made[0]

        called = program, entry, arguments, device, write, grid, block
        try:
            self.session = open_session(
                *called, make_machine=make_machine, copy=copy, memory=memory
            )
        except BaseException:
            self._release()
            _interrupted.extend(made * self._is_on_gpu)
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        self._release()
        session = self.session
        if kind is KeyboardInterrupt and self._is_on_gpu:
            _interrupted.append(session.machine)  # Closing waits for the device, which may hang.
        elif kind is None and session.is_sound and self._is_on_gpu:
            with session.reporting():
                complete(session.machine.rest())
            _warm.append((ref(session.program), session.machine))
        else:
            complete(session.close())

    @property
    def dispatches(self) -> int:
        return self.session.machine.queue.dispatches

    def call(self) -> None:
        complete(self.session.call())
        complete(self.session.finish())

    def call_profiled(self) -> Profile:
        queue = self.session.machine.queue
        queue.timeline = timeline = Timeline(_PROFILE_TIMERS)
        try:
            self.call()
        finally:
            queue.timeline = None
        return complete(profile_of(timeline, queue.device))

    def read(self, name: str, view: View) -> Array:
        return as_stated(complete(self.session.read(view)), self.session.stated(name))

    def results(self) -> tuple[Any, ...]:
        """What outlives the run is copied: a device array may change, and a constant must not."""
        return tuple(
            np.array(self.read(f"result{at}", value), copy=value.buffer.outlives_run or None)
            if isinstance(value, View)
            else self.session.number(at)
            for at, value in enumerate(self.session.results)
        )

    def kept_results(self) -> list[Any]:
        session = self.session
        with session.reporting():
            results = [
                (
                    value if isinstance(value, View) else session.number(at),
                    session.stated(f"result{at}"),
                )
                for at, value in enumerate(session.results)
            ]
            return keep(session.machine, results, session.arguments, self._residents)

    def everything(self) -> dict[str, Array]:
        return complete(self.session.everything())

    def update(self) -> None:
        """Device arrays are up to date already, where they are."""
        arrays, parameters = self.session.arrays, self.session.entry.parameters
        stored_to = self.session.stored_to
        finals = {
            name: self.read(name, arrays[name])
            for at, given in enumerate(self._given)
            if (name := f"arg{at}") in stored_to
            and isinstance(given, np.ndarray)
            and is_by_reference(parameters[at])
        }
        with self.session.reporting():
            write_back(self.session.entry, self._given, finals, self._narrow_f64)

    def _release(self) -> None:
        for resident in self._residents:
            resident.release()
