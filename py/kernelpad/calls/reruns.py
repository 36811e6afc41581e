"""Makes a call on device arrays again by sending its commands, without running its host code.

That is sound if the host read nothing but numbers. Its commands then follow from those, and from
where the arrays lie.
"""

from collections.abc import Hashable, Sequence
from copy import copy
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np

from kernelpad.runtime.buffers import View
from kernelpad.runtime.device import Command
from kernelpad.runtime.launcher import identity_of
from kernelpad.runtime.machine import Machine
from kernelpad.runtime.pool import pool_of
from kernelpad.runtime.reports import FAULT_WORDS
from kernelpad.runtime.resident import Resident
from kernelpad.runtime.steps import complete

if TYPE_CHECKING:  # A run on the CPU needs no wgpu.
    from kernelpad.runtime.native import NativeDevice


def key_of(arguments: Sequence[Any]) -> Hashable:
    """None unless each is a number, or an array that is on the device."""
    parts: list[Hashable] = []
    for value in arguments:
        if type(value) in (int, float, bool):
            parts.append((type(value), identity_of(value)))
        elif type(value) is Resident and (place := value.place_on_device):
            buffer = value.buffer
            is_known = buffer and buffer.on_host and not value.shape
            parts.append((place, buffer.host_array().tobytes()) if buffer and is_known else place)
        elif type(value) is np.ndarray and not value.ndim:
            parts.append((value.dtype, value.tobytes()))
        else:
            return None
    return tuple(parts)


class _Made(NamedTuple):
    """An array among the results."""

    view: View  # Of a buffer that no run has, to take copies of.
    stated: str

    def again(self) -> Resident:
        return Resident(self.view._replace(buffer=copy(self.view.buffer)), self.stated)


class Sent(NamedTuple):
    """What a call gave the device, before it waited."""

    batches: Sequence[list[Command]]
    faults: int | None  # The buffer in which its kernels report them, if they can.


class Rerun:
    """What a call did, which has just ended. It keeps none of the arrays."""

    def __init__(
        self,
        machine: Machine,
        sent: Sent,
        arguments: Sequence[Any],
        written: Sequence[int],
        results: Sequence[Any],
    ) -> None:
        self.machine, queue = machine, machine.queue
        self._device, self._pool = cast("NativeDevice", queue.device), pool_of(queue.device)
        (self._first, *self._others), self._faults = sent
        self._encoded: Any = None
        self._recycles, self._tunings = queue.recycles, dict(self._device.tunings)
        self._leases, self._written = [*machine.memory.taken], written
        self.dispatches = queue.dispatches
        values = [*arguments]
        values += {id(each): each for each in results if not _is_among(each, arguments)}.values()
        self._places = [[each is result for each in values].index(True) for result in results]
        self._new = [*map(_template, values[len(arguments) :])]
        self._kept = [each.view.buffer.lease for each in self._new if type(each) is _Made]

    @property
    def is_ready(self) -> bool:
        """False if an array of the caller's now has one of its buffers, or they are gone."""
        return (
            self._pool.are_idle(self._leases)
            and self._recycles == self.machine.queue.recycles
            and self._tunings == self._device.tunings
        )

    def run(self, arguments: Sequence[Any]) -> list[Any]:
        """All that can be done while the device works is left until then."""
        device, encoded, self._encoded = self._device, self._encoded, None
        device.send(encoded or device.encode(self._first))
        for position in self._written:
            arguments[position].buffer.note_device_store()
        for batch in self._others:
            complete(device.submit(batch))
        for lease in self._kept:
            self._pool.withdraw(cast(Any, lease))
        values = [*arguments, *(x.again() if type(x) is _Made else x for x in self._new)]
        self._encoded = device.encode(self._first)
        if self._faults is None:
            complete(device.wait())
        else:
            words = np.empty(FAULT_WORDS, np.int32)
            complete(device.read(self._faults, 0, words.data.cast("B")))
            self.machine.launcher.reports.raise_any(words.tolist())
        return [values[place] for place in self._places]


def _is_among(value: Any, arguments: Sequence[Any]) -> bool:
    return any(value is each for each in arguments)


def _template(value: Any) -> Any:
    if not isinstance(value, Resident):
        return value
    view = cast(View, value.contents)
    return _Made(view._replace(buffer=copy(view.buffer)), value.stated)
