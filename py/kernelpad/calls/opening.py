"""Joins a program to a device: a `Session` whose executables the compiler makes."""

from collections.abc import Callable, Sequence
from typing import Any

from kernelpad.compiler import Compiled, Lowered
from kernelpad.read.entries import Entry
from kernelpad.runtime.binding import overlapping
from kernelpad.runtime.cpu import Cpu
from kernelpad.runtime.device import Device
from kernelpad.runtime.machine import Machine
from kernelpad.runtime.session import Session, Specializer
from kernelpad.specialize.entry import builds_of, signature_of, specialize


def program_for(
    program: Lowered, entry: Entry, given: Sequence[Any], device: Device
) -> tuple[Lowered, Entry]:
    """It is compiled again if the device, or arrays that overlap, call for it."""
    suited = program.again(entry, overlapping(entry, given), not isinstance(device, Cpu))
    return suited, entry if suited is program else suited.entries[program.entries.index(entry)]


def machine_for(program: Lowered, entry: Entry, device: Device) -> Machine:
    if isinstance(program, Compiled):
        return Machine(device, program.plan)
    from kernelpad.calls.cpu_machine import CpuMachine  # A GPU run need not load it.

    return CpuMachine(program, entry, device)


def _number_of(program: Lowered, entry: Entry) -> int:
    return next(at for at, each in enumerate(program.entries) if each is entry)


def specializer(program: Lowered, entry: Entry) -> Specializer:
    if isinstance(program, Compiled):
        number = _number_of(program, entry)
        return lambda given, target: specialize(
            program.tuned(target.tunings), signature_of(program, number, given), target
        )
    from kernelpad.calls.cpu_code import cpu_code

    return lambda *_: cpu_code(program, entry)[1]


def open_session(
    program: Lowered,
    entry: Entry,
    given: Sequence[Any],
    device: Device,
    print: Callable[[str], object],
    grid: Sequence[int] | None = None,
    block: Sequence[int] | None = None,
    *,
    make_machine: Callable[[Lowered, Entry, Device], Machine] = machine_for,
    copy: bool = False,
    memory: int | None = None,
) -> "ProgramSession":
    """`given` has an array, a number or None for each argument, as far as it goes.

    `memory` limits the bytes of the program's own arrays. The caller closes the session's machine.
    """
    program, entry = program_for(program, entry, given, device)
    machine = make_machine(program, entry, device)
    machine.begin(print, memory)
    session = ProgramSession(
        machine, entry, specializer(program, entry), given, grid, block, copy=copy
    )
    session.program, session.entry = program, entry
    if isinstance(program, Compiled):  # A probe takes a launch. Only fused steps shuffle.
        builds = builds_of(program, _number_of(program, entry))
        session.may_use_subgroups, session.may_use_f16 = builds.has_time_loops, builds.has_f16
    return session


class ProgramSession(Session):
    program: Lowered
    entry: Entry  # pyright: ignore[reportIncompatibleVariableOverride]

    async def close(self) -> None:
        with self.reporting():
            await self.machine.close()
