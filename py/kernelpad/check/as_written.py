"""Runs a program before any loop is counted, parallelised or fused, if it is small enough.

It is lowered with marks that keep its unused loads, and the order of its async work.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from xdsl.ir import Operation

from kernelpad.calls.cpu_machine import CpuMachine, CpuMemory
from kernelpad.check.async_races import AsyncRaces
from kernelpad.check.reference.arithmetic import DTYPES, functions_of
from kernelpad.check.reference.findings import Kind
from kernelpad.check.reference.regions import LANES_IN_AN_OP
from kernelpad.check.reference.shake import Disturbance
from kernelpad.compiler import Lowered, lower_text
from kernelpad.executable.code import Global, Instruction
from kernelpad.executable.layout import LayoutPlan
from kernelpad.ir.builder import find, walk
from kernelpad.ir.diagnostics import Fault
from kernelpad.ir.dialects.host_ops import OrderOp
from kernelpad.ir.simplify import WRITTEN
from kernelpad.ir.traits import accesses_of, element_access, is_arithmetic
from kernelpad.ir.types import scalar_of
from kernelpad.read.entries import Entry
from kernelpad.runtime.accesses import Access, locator
from kernelpad.runtime.buffers import Array, Buffer, View
from kernelpad.runtime.device import Device
from kernelpad.runtime.memory import Memory
from kernelpad.runtime.queue import Queue
from kernelpad.runtime.steps import Env, Registers, Step

MOST_WORK = 1_000_000  # In ops of host code.


def watched(program: Lowered, *, rewrites_loops: bool) -> Lowered:
    options = replace(program.options, is_watched=True, rewrites_loops=rewrites_loops)
    return lower_text(program.text, options)


def is_async(program: Lowered) -> bool:
    return any(op.event.data == "start" for op in find(program.module, OrderOp))


def is_same(written: Lowered, lowered: Lowered) -> bool:
    """Whether there is nothing to learn from running it again."""
    marks = {
        op: op.attributes.pop(WRITTEN) for op in walk(written.module) if WRITTEN in op.attributes
    }
    try:
        return written.module.is_structurally_equivalent(lowered.module)
    finally:
        for op, mark in marks.items():
            op.attributes[WRITTEN] = mark


class _WatchedMemory(CpuMemory):
    def __init__(self, queue: Queue, plan: LayoutPlan, touch: Callable[[Kind, View], None]) -> None:
        super().__init__(queue, plan)
        self._touch = touch

    async def read(self, view: View) -> Array:
        values = await super().read(view)
        self._touch("read", view)
        return values

    async def write(self, view: View, values: Any) -> None:
        await super().write(view, values)
        self._touch("write", view)

    def free(self, buffer: Buffer) -> None:
        buffer.check_alive()
        self._touch("write", View.whole(buffer, [buffer.count]))
        super().free(buffer)


class WrittenMachine(CpuMachine):
    """Counts its work, looks for races between async work, and shakes host code too."""

    must_see_every_step = True

    def __init__(
        self,
        program: Lowered,
        entry: Entry,
        device: Device,
        shake: Disturbance | None = None,
    ) -> None:
        super().__init__(program, entry, device, shake=shake)
        self.races = AsyncRaces()
        self._work = 0
        self._most_work = float("inf") if program.options.rewrites_loops else MOST_WORK
        self._is_async = is_async(program)
        self._current: Operation = program.module
        self._host = replace(self._host, spend=self._spend, touch=self.races.touch)

    @property
    def is_too_large(self) -> bool:
        return self._work > self._most_work

    def make_memory(self, plan: LayoutPlan) -> Memory:
        return _WatchedMemory(self.queue, plan, self._touch)

    def watch_arguments(self, entry: Entry, arguments: Sequence[Any]) -> None:
        """Only memrefs can race. The arrays that hold tensors are reused in program order."""
        for parameter, value in zip(entry.parameters, arguments, strict=False):
            if isinstance(value, View) and parameter.type.startswith("memref"):
                self._watch(value)

    def global_view(self, declared: Global) -> View:
        self._watch(view := super().global_view(declared))
        return view

    def allocate(self, *description: Any) -> View:
        view = super().allocate(*description)
        self._spend(view.buffer.count // LANES_IN_AN_OP)
        if WRITTEN in self._current.attributes:
            self._watch(view)
        return view

    def watched_step(self, registers: Registers, op: Instruction, step: Step) -> Step:
        source = self._code.sources[op]
        if isinstance(source, OrderOp):
            step = self._order(source, op, op.results[0] if op.results else registers.spare())
        elif self._is_async and element_access(source):
            step = self._access(source, Access.of(op), step)
        elif self._host.shake and is_arithmetic(source):
            step = _disturbed(self._host.shake, source, op) or step

        def counted(env: Env) -> Any:
            self._current = source
            self._spend(1)
            return step(env)

        return counted

    def _spend(self, work: int) -> None:
        self._work += work
        if self._work > self._most_work:
            raise Fault("this is too much work.")

    def _watch(self, view: View) -> None:
        self.races.watch(self.memory.storages[view.buffer])

    def _order(self, op: OrderOp, instruction: Instruction, result: int) -> Step:
        happen, get = getattr(self.races, op.event.data), Registers.getter(instruction.operands)

        def order(env: Env) -> None:
            env[result] = happen(*get(env))

        return order

    def _access(self, op: Operation, made: Access, step: Step) -> Step:
        array, locate, (effect,) = made.array, locator(made), accesses_of(op)
        kind: Kind = "read" if not effect.writes else "atomic" if effect.reads else "write"

        def access(env: Env) -> Any:
            if storage := self.memory.storages.get((view := env[array]).buffer):
                self.races.touch(op, kind, storage, locate(env, view))
            return step(env)

        return access

    def _touch(self, kind: Kind, view: View) -> None:
        self._spend(view.length // LANES_IN_AN_OP)
        if not self.races.is_quiet and view.length:
            axes = np.ix_(
                *(np.arange(n) * s for n, s in zip(view.sizes, view.strides, strict=True))
            )
            positions = np.ravel(sum(axes, view.offset))
            self.races.touch(self._current, kind, self.memory.storages[view.buffer], positions)


def _disturbed(shake: Disturbance, op: Operation, instruction: Instruction) -> Step | None:
    plain = functions_of(op)[0]
    if (function := shake.disturb(op, plain)) is plain:
        return None
    get, result = Registers.getter(instruction.operands), instruction.results[0]
    types = [DTYPES[scalar_of(operand)] for operand in op.operands]

    def step(env: Env) -> None:
        with np.errstate(all="ignore"):
            env[result] = function(*(t(x) for t, x in zip(types, get(env), strict=True))).item()

    return step
