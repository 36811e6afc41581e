"""Runs a program before any loop is counted, parallelised or fused, if it is small enough.

It is lowered with marks that keep its unused loads, and the order of its async work.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from xdsl.ir import Operation

from kernelpad.check.async_races import AsyncRaces
from kernelpad.check.cpu_machine import CpuMachine, CpuMemory
from kernelpad.check.reference.arithmetic import DTYPES, functions_of
from kernelpad.check.reference.findings import Kind
from kernelpad.check.reference.regions import LANES_IN_AN_OP
from kernelpad.check.reference.shake import Disturbance
from kernelpad.compiler import Lowered, lower_text
from kernelpad.ir.builder import find, walk
from kernelpad.ir.diagnostics import Fault
from kernelpad.ir.dialects.host_ops import OrderOp
from kernelpad.ir.simplify import WRITTEN
from kernelpad.ir.symbols import Function
from kernelpad.ir.traits import is_arithmetic
from kernelpad.ir.types import scalar_of
from kernelpad.legalize.layout import LayoutPlan
from kernelpad.runtime.buffers import Array, Buffer, View
from kernelpad.runtime.device import Device
from kernelpad.runtime.host_memory import locator
from kernelpad.runtime.memory import Memory
from kernelpad.runtime.queue import Queue
from kernelpad.runtime.steps import Env, Slots, Step

MOST_WORK = 1_000_000  # In ops of host code.
_KINDS: dict[str, Kind] = {
    **{"memref.load": "read", "memref.store": "write"},
    **{"memref.atomic_rmw": "atomic", "memref.generic_atomic_rmw": "atomic"},
}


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

    def __init__(
        self,
        program: Lowered,
        device: Device,
        print: Callable[[str], object],
        shake: Disturbance | None = None,
    ) -> None:
        super().__init__(program, device, print, shake=shake)
        self.races = AsyncRaces()
        self._work = 0
        self._most_work = float("inf") if program.options.rewrites_loops else MOST_WORK
        self._is_async = is_async(program)
        self._current: Operation = program.module
        self._host = replace(self._host, spend=self._spend, touch=self.races.touch)

    @property
    def is_too_large(self) -> bool:
        return self._work > self._most_work

    def make_memory(self, program: Lowered) -> Memory:
        return _WatchedMemory(self.queue, LayoutPlan(program.module, ()), self._touch)

    async def call(
        self, program: Lowered, function: Function, arguments: Sequence[Any]
    ) -> list[Any]:
        """Only memrefs can race. The arrays that hold tensors are reused in program order."""
        entry = next(each for each in program.entries if program.host_function(each) is function)
        for parameter, value in zip(entry.parameters, arguments, strict=False):
            if isinstance(value, View) and parameter.type.startswith("memref"):
                self._watch(value)
        return await super().call(program, function, arguments)

    def global_view(self, declaration: Operation) -> View:
        self._watch(view := super().global_view(declaration))
        return view

    def allocate(self, *description: Any) -> View:
        view = super().allocate(*description)
        self._spend(view.buffer.count // LANES_IN_AN_OP)
        if WRITTEN in self._current.attributes:
            self._watch(view)
        return view

    def watched_step(self, slots: Slots, op: Operation, step: Step) -> Step:
        if isinstance(op, OrderOp):
            step = self._order(slots, op)
        elif self._is_async and op.name in _KINDS:
            step = self._access(slots, op, step)
        elif self._host.shake and is_arithmetic(op):
            step = _disturbed(self._host.shake, slots, op) or step

        def counted(env: Env) -> Any:
            self._current = op
            self._spend(1)
            return step(env)

        return counted

    def _spend(self, work: int) -> None:
        self._work += work
        if self._work > self._most_work:
            raise Fault("this is too much work.")

    def _watch(self, view: View) -> None:
        self.races.watch(self.memory.storages[view.buffer])

    def _order(self, slots: Slots, op: OrderOp) -> Step:
        happen, get = getattr(self.races, op.event.data), slots.getter(op.operands)
        result = slots[op.results[0]] if op.results else slots.spare()

        def order(env: Env) -> None:
            env[result] = happen(*get(env))

        return order

    def _access(self, slots: Slots, op: Any, step: Step) -> Step:
        array, locate, kind = slots[op.memref], locator(slots, op), _KINDS[op.name]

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


def _disturbed(shake: Disturbance, slots: Slots, op: Operation) -> Step | None:
    plain = functions_of(op)[0]
    if (function := shake.disturb(op, plain)) is plain:
        return None
    get, result = slots.getter(op.operands), slots[op.results[0]]
    types = [DTYPES[scalar_of(operand)] for operand in op.operands]

    def step(env: Env) -> None:
        with np.errstate(all="ignore"):
            env[result] = function(*(t(x) for t, x in zip(types, get(env), strict=True))).item()

    return step
