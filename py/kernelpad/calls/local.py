"""Runs on this machine's own device or on its CPU, behind calls that block."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np

from kernelpad.compiler import Lowered
from kernelpad.ir.limits import DEFAULT_MEMORY
from kernelpad.read.entries import Entry
from kernelpad.runtime.binding import is_by_reference
from kernelpad.runtime.buffers import Array, View
from kernelpad.runtime.local_device import Where, local_device
from kernelpad.runtime.resident import Resident, destroy_abandoned, keep
from kernelpad.runtime.session import Output, Session
from kernelpad.runtime.steps import complete
from kernelpad.runtime.write_back import needs_copies, write_back

_interrupted: list[Session] = []  # The next run on the GPU frees what these hold.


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
        copy = needs_copies(entry, arguments, self._narrow_f64)
        try:
            self.session = Session(
                program, entry, arguments, device, write, grid, block, copy=copy, memory=memory
            )
        except BaseException:
            self._release()
            raise
        if where == "gpu":
            while _interrupted:
                complete(_interrupted.pop().close())
            destroy_abandoned(self.session.machine.queue)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        self._release()
        if kind is KeyboardInterrupt:  # Closing waits for the device, which may never finish.
            _interrupted.append(self.session)
        else:
            complete(self.session.close())

    @property
    def dispatches(self) -> int:
        return self.session.machine.queue.dispatches

    def call(self) -> None:
        complete(self.session.call())
        complete(self.session.finish())

    def read(self, view: View) -> Array:
        return complete(self.session.read(view))

    def results(self) -> tuple[Any, ...]:
        """An array that lies in a device array is copied, for that may change later."""
        lent = {resident.buffer for resident in self._residents}
        return tuple(
            np.array(self.read(v), copy=v.buffer in lent or None) if isinstance(v, View) else v
            for v in self.session.results
        )

    def kept_results(self) -> list[Any]:
        session = self.session
        with session.reporting():
            return keep(session.machine, session.results, session.arguments, self._residents)

    def everything(self) -> dict[str, Array]:
        return complete(self.session.everything())

    def update(self) -> None:
        """Device arrays are up to date already, where they are."""
        arrays, parameters = self.session.arrays, self.session.entry.parameters
        finals = {
            name: self.read(arrays[name])
            for at, given in enumerate(self._given)
            if (name := f"arg{at}") in arrays
            and isinstance(given, np.ndarray)
            and is_by_reference(parameters[at])
        }
        with self.session.reporting():
            write_back(self.session.entry, self._given, finals, self._narrow_f64)

    def _release(self) -> None:
        for resident in self._residents:
            resident.release()
