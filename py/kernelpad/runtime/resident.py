"""Arrays that stay on this machine's device from one run to the next."""

import weakref
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from kernelpad.executable.layout import LayoutPlan
from kernelpad.executable.signature import ArrayParameter
from kernelpad.ir.diagnostics import Fault
from kernelpad.ir.types import agree, counts_from_zero, dense_strides, signless_name
from kernelpad.runtime.arguments import as_held, check_array, gives_bits
from kernelpad.runtime.binding import Placed, hold, is_by_reference
from kernelpad.runtime.buffers import Array, Buffer, View
from kernelpad.runtime.launcher import identity_of
from kernelpad.runtime.local_device import local_device
from kernelpad.runtime.machine import Machine
from kernelpad.runtime.memory import Memory
from kernelpad.runtime.pool import Pool, pool_of
from kernelpad.runtime.queue import Queue
from kernelpad.runtime.stated import (
    as_stated,
    dtype_of,
    given_parts,
    in_parts,
    is_bfloat16,
    stated_shape,
)
from kernelpad.runtime.steps import complete


def _abandon(buffer: Buffer, pool: Pool) -> None:
    buffer.drop_host_copy()
    if buffer.lease and not buffer.is_freed:
        pool.abandoned.append(buffer.lease)


class Resident(Placed):
    """It goes to the device with the first program that takes it, in that program's layout."""

    def __init__(self, contents: Array | View, stated: str = "") -> None:
        """`stated` is the element that a view stands for."""
        self.stated = stated
        self._let_go: weakref.finalize[..., Resident] | None = None
        self._hold(contents)
        # What it held before a program's format rounded it: still true until a run stores to it.
        self._unrounded: Array | None = None
        is_view = isinstance(contents, View)
        self.shape: tuple[int, ...] = (
            stated_shape(contents.sizes, stated) if is_view else contents.shape
        )
        self.dtype = dtype_of(stated) if is_view else contents.dtype
        self._machine: Machine | None = None  # Whose memory holds it, during a run.
        self._may_change = False  # In that run.

    @property
    def buffer(self) -> Buffer | None:
        return self.contents.buffer if isinstance(self.contents, View) else None

    @property
    def place_on_device(self) -> Hashable:
        """All that a run asks of it but its contents. None unless it is there."""
        if not isinstance(view := self.contents, View) or not view.buffer.on_device:
            return None
        return self.dtype, self.stated, _format(view.buffer), identity_of(view)

    def read(self) -> Array:
        if not isinstance(view := self.contents, View):
            return self.contents.copy()
        view.buffer.check_alive()
        if self._unrounded is not None and not view.buffer.stores:
            return self._unrounded.copy()
        if view.buffer.only_on_device:
            memory = Memory(Queue(local_device("gpu")), LayoutPlan())
            complete(memory.to_host(view.buffer))
        return as_stated(view.numpy(), self.stated).astype(self.dtype)

    def write(self, array: Array) -> None:
        self._hold(array)
        self._unrounded = None

    def check(self, parameter: ArrayParameter) -> None:
        name, wanted = f"%{parameter.name}", dtype_of(parameter.stated)
        is_own = parameter.stated == "bf16" and is_bfloat16(self.dtype)
        if is_own or gives_bits(self.dtype, parameter.stated):
            wanted = self.dtype
        if self.dtype != wanted:
            raise Fault(
                f"{name} holds {parameter.stated}, and the device array given holds {self.dtype}. "
                f"Convert it to {wanted} before to_device."
            )
        if parameter.shape is not None and not agree(self.shape, parameter.shape):
            raise Fault(f"{name} is a {parameter.type}, so it cannot take {list(self.shape)}.")

    def place(self, machine: Machine, parameter: ArrayParameter, line: int) -> View:
        self.check(parameter)
        memory, name = machine.memory, f"%{parameter.name}"
        if self._machine and self._may_change != is_by_reference(parameter):
            raise Fault(f"one device array cannot be a tensor and a memref. Copy it for {name}.")
        self._may_change = is_by_reference(parameter)
        held = in_parts(parameter)
        sizes = self.shape if held is parameter else (*self.shape, 2)
        wanted = memory.allocate(held.element, sizes, name, line, held.layout)
        view, is_alike = (
            self.contents,
            signless_name(self.stated) == signless_name(parameter.stated),
        )
        if not (
            isinstance(view, View) and is_alike and _format(view.buffer) == _format(wanted.buffer)
        ):
            if self._machine:
                raise Fault(f"{name} is an earlier argument too, with another type. Pass a copy.")
            start = self.read() if isinstance(view, View) else view
            view = hold(machine, parameter, array := check_array(parameter, start), line)
            self._hold(view)
            self.stated = parameter.stated
            is_rounded = _is_rounded(given_parts(parameter, start), array, view.buffer)
            self._unrounded = start.copy() if is_rounded else None
        elif not self._machine:
            view.buffer.check_alive()
            memory.adopt(view.buffer)
        is_placed, self._machine = self._machine is not None, machine
        if not _suits(view, wanted):
            if is_placed:
                raise Fault(f"{name} is an earlier argument too, with another layout. Pass a copy.")
            _copy(machine, view, wanted)
            wanted.buffer.stores = view.buffer.stores  # That copy is none of the program's.
            memory.free(view.buffer)
            self._hold(view := wanted)
        view.buffer.name, view.buffer.line = name, line
        if memory.can_hold(view.buffer):  # So that it exists even if the run then fails.
            complete(memory.to_device(view.buffer))
            complete(machine.queue.flush())
        return view

    def release(self) -> None:
        """Takes it back from the run's memory, before that is freed."""
        if self._machine and self.buffer:
            self._machine.memory.disown(self.buffer)
        self._machine = None

    def _hold(self, contents: Array | View) -> None:
        if self._let_go:
            self._let_go()
        self.contents = contents
        if isinstance(contents, View):
            contents.buffer.outlives_run, pool = True, pool_of(local_device("gpu"))
            self._let_go = weakref.finalize(self, _abandon, contents.buffer, pool)
            self._let_go.atexit = False


def _is_rounded(start: Array, held: Array, buffer: Buffer) -> bool:
    is_narrow = buffer.element == "bf16" or _format(buffer) == ("f64", np.float32)
    return is_narrow and not np.array_equal(start, as_held(held, "f32"))


def _copy(machine: Machine, source: View, fresh: View) -> None:
    """On the device if the source is there, even if the host has it too."""
    if source.buffer.on_device:
        complete(machine.memory.to_device(fresh.buffer))
    complete(machine.copy(source, fresh))


def _format(buffer: Buffer) -> tuple[str, Any]:
    return buffer.element, buffer.device_dtype


def _suits(view: View, wanted: View) -> bool:
    """Any program can take rows that are not padded, though it may be faster with its own."""
    layout = view.buffer.layout
    is_plain = layout.pitch == layout.row
    return view[1:] == wanted[1:] and (is_plain or layout == wanted.buffer.layout)


def keep(
    machine: Machine,
    results: Sequence[tuple[Any, str]],
    arguments: Sequence[Any],
    given: Iterable[Resident],
) -> list[Any]:
    """Makes each array among a run's results a `Resident`. Each comes with its stated element."""
    kept: dict[tuple[View, str], Resident] = {}
    made: list[Buffer] = []
    owners = {resident.buffer: resident for resident in given}
    taken = {value.buffer for value in arguments if isinstance(value, View)}
    for view, stated in dict.fromkeys(each for each in results if isinstance(each[0], View)):
        is_whole = view.is_whole and view.strides == dense_strides(view.sizes)
        owner = owners.get(view.buffer)
        is_alike = owner and owner.shape == stated_shape(view.sizes, stated)
        if (
            owner
            and is_alike
            and is_whole
            and (owner.dtype.kind == "u") == counts_from_zero(stated)
        ):
            kept[view, stated] = owner
            continue
        own, buffer = view, view.buffer
        layout = buffer.layout
        is_regular = layout.pitch == layout.row or layout.row == (view.sizes or [1])[-1]
        if buffer in taken or buffer.is_constant or not is_whole or not is_regular:
            own = machine.memory.allocate(buffer.element, view.sizes, buffer.name, buffer.line)
            _copy(machine, view, own)
        taken.add(own.buffer)
        complete(machine.queue.flush())
        kept[view, stated] = Resident(own, stated)
        made.append(own.buffer)
    for buffer in made:
        machine.memory.disown(buffer)
    return [kept[each] if isinstance(each[0], View) else each[0] for each in results]
