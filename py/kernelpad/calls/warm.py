"""What this process keeps on its GPU between calls: machines, and the calls to rerun on them."""

from collections import deque
from collections.abc import Hashable, Sequence
from contextlib import suppress
from typing import Any
from weakref import ref

from kernelpad.calls.opening import machine_for
from kernelpad.calls.reruns import Rerun
from kernelpad.compiler import Lowered
from kernelpad.read.entries import Entry
from kernelpad.runtime.device import Device, DeviceError
from kernelpad.runtime.local_device import local_device
from kernelpad.runtime.machine import Machine
from kernelpad.runtime.session import explained
from kernelpad.runtime.steps import complete

_MOST_WARM, _MOST_RERUNS = 8, 32

# Machines between runs, the longest idle first. They hold no reference to their programs.
_idle: dict[Machine, ref[Lowered]] = {}
_reruns = deque[tuple[Hashable, Rerun]](maxlen=_MOST_RERUNS)  # The newest first.
interrupted: list[Machine] = []  # The next run on the GPU frees what these hold.


def machine_of(program: Lowered, entry: Entry, device: Device) -> Machine:
    """The one that last ran the program, if it is still there."""
    own = (each for each, owner in _idle.items() if owner() is program)
    if found := next((each for each in own if each.queue.device is device), None):
        del _idle[found]
    for age, machine in enumerate([*_idle][::-1]):
        if _idle[machine]() is None or age >= _MOST_WARM:
            del _idle[machine]
            interrupted.append(machine)
    for stale in [each for each in _reruns if each[1].machine not in (found, *_idle)]:
        _reruns.remove(stale)
    while interrupted:
        with suppress(DeviceError):  # A lost device has nothing left to free.
            complete(interrupted.pop().close())
    return found or machine_for(program, entry, device)


def keep(program: Lowered, machine: Machine) -> None:
    _idle[machine] = ref(program)


def remember(key: Hashable, rerun: Rerun) -> None:
    _reruns.appendleft((key, rerun))


def rerun(key: Hashable, entry: Entry, arguments: Sequence[Any]) -> tuple[list[Any], int] | None:
    """Its results and its count of dispatches. None if it has to be run."""
    for other, found in _reruns:
        if other == key and (machine := found.machine) in _idle:
            if machine.queue.device is not local_device("gpu") or not found.is_ready:
                continue
            program = _idle.pop(machine)
            try:
                results = found.run(arguments)
            except BaseException as failure:
                interrupted.append(machine)
                if isinstance(failure, DeviceError):
                    raise explained(machine, entry, failure) from None
                raise
            _idle[machine] = program
            return results, found.dispatches
    return None
