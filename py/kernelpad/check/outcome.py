"""Runs a program to its end on copies of its arguments, and keeps all that it gave."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from xdsl.ir import Operation

from kernelpad.calls.opening import ProgramSession, machine_for, open_session
from kernelpad.check.as_written import WrittenMachine
from kernelpad.check.checked import CheckedMachine
from kernelpad.compiler import Lowered
from kernelpad.ir.diagnostics import Diagnostic, KernelpadError
from kernelpad.read.entries import Entry
from kernelpad.runtime.buffers import Array
from kernelpad.runtime.device import Device
from kernelpad.runtime.machine import Machine
from kernelpad.runtime.session import Output

MakeMachine = Callable[..., Machine]


@dataclass
class Outcome:
    session: ProgramSession
    failure: Diagnostic | None = None
    stdout: str = ""
    printers: list[tuple[int, Operation]] = field(default_factory=list)  # After their places.
    values: dict[str, Array] = field(default_factory=dict)  # Arrays, and returned numbers.
    elements: dict[str, str] = field(default_factory=dict)  # Of those that are arrays.
    stored_to: list[str] = field(default_factory=list)
    unwritten: dict[str, Array] = field(default_factory=dict)  # Of those arrays that have any.
    writers: dict[str, Operation | None] = field(default_factory=dict)  # The last of each.

    def printer_at(self, place: int) -> Operation:
        printers = self.printers or [(0, self.session.entry.function)]
        return printers[bisect_right(printers, place, key=lambda each: each[0]) - 1][1]


@dataclass(frozen=True)
class Call:
    program: Lowered
    entry: Entry
    given: Sequence[Any]
    grid: Sequence[int] | None
    block: Sequence[int] | None
    memory: int | None

    def of(self, program: Lowered) -> "Call":
        """The same call of another lowering, whose arrays need not fit the same limit."""
        entry = program.entries[self.program.entries.index(self.entry)]
        return replace(self, program=program, entry=entry, memory=None)

    async def run(self, device: Device, make_machine: MakeMachine = machine_for) -> Outcome:
        output = Output()

        def write(text: str) -> None:
            last = outcome.printers[-1][1] if outcome.printers else None
            if isinstance(machine, CheckedMachine) and machine.current is not last:
                outcome.printers.append((output.length, machine.current))
            output.write(text)

        called = (self.program, self.entry, self.given, device, write, self.grid, self.block)
        session = open_session(*called, make_machine=make_machine, copy=True, memory=self.memory)
        outcome, machine = Outcome(session), session.machine
        if isinstance(machine, WrittenMachine):
            machine.watch_arguments(session.entry, session.arguments)
        try:
            try:
                await session.call()
                await session.finish()
                if isinstance(machine, CheckedMachine):
                    machine.check_returned(session.results)
                    for name, view in session.arrays.items():
                        if name.startswith("arg"):
                            machine.check_left_behind(view)
            except KernelpadError as failure:
                outcome.failure = failure.diagnostic
            if outcome.failure is None or isinstance(machine, CheckedMachine):
                outcome.values, outcome.stored_to = await session.contents(), session.stored_to
                outcome.elements = {id: view.buffer.element for id, view in session.arrays.items()}
            if isinstance(machine, CheckedMachine):
                for name, view in session.arrays.items():
                    outcome.writers[name] = machine.memory.storages[view.buffer].last_writer
                    if (marks := machine.memory.marks(view)) is not None and marks.any():
                        outcome.unwritten[name] = marks != 0
        finally:
            with suppress(KernelpadError):
                await session.close()
        outcome.stdout = output.take()
        return outcome
