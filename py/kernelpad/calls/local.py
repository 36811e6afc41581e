"""Runs on this machine's own device or on its CPU, behind calls that block."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self
from weakref import ref

import numpy as np

from kernelpad.calls import warm
from kernelpad.calls.opening import machine_for, open_session
from kernelpad.calls.reruns import Rerun, Sent, key_of
from kernelpad.compiler import Lowered
from kernelpad.executable.profile import Profile
from kernelpad.ir.diagnostics import Diagnostic
from kernelpad.ir.limits import DEFAULT_MEMORY
from kernelpad.read.entries import Entry
from kernelpad.runtime.binding import is_by_reference
from kernelpad.runtime.buffers import Array, View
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


def _stores_to(value: Any) -> int:
    return value.buffer.stores if isinstance(value, Resident) and value.buffer else 0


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
        self._sent: Sent | None = None
        self._residents = [value for value in arguments if isinstance(value, Resident)]
        self._stores = [*map(_stores_to, arguments)]
        device, write = local_device(where), print or self.output.write
        self._narrow_f64 = where == "gpu" and program.options.f64 == "f32"
        copy = needs_copies(entry, arguments)
        self._is_on_gpu, made = where == "gpu", list[Machine]()

        def make_machine(*description: Any) -> Machine:
            made.append((warm.machine_of if self._is_on_gpu else machine_for)(*description))
            return made[0]

        called = program, entry, arguments, device, write, grid, block
        try:
            self.session = open_session(
                *called, make_machine=make_machine, copy=copy, memory=memory
            )
        except BaseException:
            self._release()
            warm.interrupted.extend(made * self._is_on_gpu)
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        self._release()
        session = self.session
        if kind is KeyboardInterrupt and self._is_on_gpu:
            # Closing waits for the device, which may hang.
            warm.interrupted.append(session.machine)
        elif kind is None and session.is_sound and self._is_on_gpu:
            with session.reporting():
                complete(session.machine.rest())
            warm.keep(session.program, session.machine)
        else:
            complete(session.close())

    @property
    def dispatches(self) -> int:
        return self.session.machine.queue.dispatches

    def call(self) -> None:
        complete(self.session.call())
        if self._is_on_gpu and self.session.is_repeatable:
            machine = self.session.machine
            batches = list(machine.queue.batches or ())
            self._sent = Sent(batches, machine.launcher.reports.unread_faults)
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

    def rerun(self, results: Sequence[Any]) -> Rerun | None:
        """Of a call on numbers and device arrays, if it can have one."""
        given = self._given
        arrays = (each for each in results if isinstance(each, Resident | np.ndarray))
        numbers = {f"arg{at}" for at, each in enumerate(given) if isinstance(each, np.ndarray)}
        if not numbers.isdisjoint(self.session.stored_to):
            return None
        if not self._sent or not all(
            isinstance(x, Resident)
            and (any(x is y for y in given) or (x.buffer and x.buffer.only_on_device))
            for x in arrays
        ):
            return None
        written = [at for at, each in enumerate(given) if _stores_to(each) > self._stores[at]]
        return Rerun(self.session.machine, self._sent, given, written, results)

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


class Outcome(NamedTuple):
    stdout: str
    results: Sequence[Any]
    dispatches: int
    notes: Sequence[Diagnostic] = ()
    profile: Profile | None = None


def run_on_gpu(
    program: Lowered,
    entry: Entry,
    arguments: Sequence[Any],
    grid: Sequence[int] | None,
    block: Sequence[int] | None,
    keep: bool,
    memory: int,
    profile: bool,
) -> Outcome:
    is_plain = grid is None and block is None and not profile
    places = key_of(arguments) if is_plain else None
    key = ref(program), id(entry), keep, memory, places
    if places is not None and (again := warm.rerun(key, entry, arguments)):
        return Outcome("", *again)
    with LocalRun(program, entry, arguments, grid, block, memory=memory) as run:
        times = run.call_profiled() if profile else run.call()
        run.update()
        results = run.kept_results() if keep else run.results()
        notes = run.session.take_notes()
        # The run may have moved its arguments.
        is_steady = places is not None and places == key_of(arguments) and not notes
        if is_steady and (rerun := run.rerun(results)):
            warm.remember(key, rerun)
        return Outcome(run.output.take(), results, run.dispatches, notes, times)
