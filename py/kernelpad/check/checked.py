"""A CPU machine that looks for faults, in host code as well as in kernels."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, cast

import numpy as np
from xdsl.dialects import func, memref, scf
from xdsl.ir import Operation, SSAValue

from kernelpad.analysis.faults import divisor_in
from kernelpad.calls.cpu_machine import CpuMachine, CpuMemory
from kernelpad.check.reference.checker import Checker
from kernelpad.check.reference.findings import Finding
from kernelpad.check.reference.unwritten import NEVER, finding_for, followed
from kernelpad.compiler import Lowered
from kernelpad.executable.code import Instruction
from kernelpad.executable.layout import LayoutPlan
from kernelpad.ir.builder import captured_by
from kernelpad.ir.diagnostics import line_of
from kernelpad.ir.dialects.gpu_launch import Launch
from kernelpad.ir.symbols import callee_of
from kernelpad.ir.traits import allocated_by, is_arithmetic, ordered_deed
from kernelpad.ir.types import holds_vector, is_memref
from kernelpad.read.entries import Entry
from kernelpad.runtime.accesses import Access, locator
from kernelpad.runtime.buffers import Array, View
from kernelpad.runtime.device import Device
from kernelpad.runtime.memory import Memory
from kernelpad.runtime.queue import Queue
from kernelpad.runtime.steps import Env, Registers, Step


class _Unwritten(NamedTuple):
    """What host code holds in place of a number that came from unwritten memory."""

    value: Any
    finding: Finding
    is_garbage: bool  # Computed, and not just copied.


class _MarkedMemory(CpuMemory):
    """Knows which elements nothing has written."""

    def __init__(self, queue: Queue, plan: LayoutPlan, on_use: Callable[[View, int], None]) -> None:
        super().__init__(queue, plan)
        self._on_use = on_use

    def marks(self, view: View, *, make: bool = False) -> Array | None:
        """Of the view's elements, to read or to change."""
        view.buffer.check_alive()
        view.check_inside()
        storage = self.storages[view.buffer]
        if make and storage.unwritten is None:
            storage.unwritten = np.zeros(storage.size, np.int32)
        if (marks := storage.unwritten) is None or not view.length:
            return None
        strides = [stride * marks.itemsize for stride in view.strides]
        return np.ndarray(view.sizes, marks.dtype, marks, view.offset * marks.itemsize, strides)

    async def read(self, view: View) -> Array:
        if (marks := self.marks(view)) is not None and marks.any():
            indices = np.unravel_index(np.argmax(marks != 0), view.sizes)
            self._on_use(view, int(view.offset + np.dot(indices, view.strides)))
        return await super().read(view)

    async def write(self, view: View, values: Any) -> None:
        await super().write(view, values)
        if (marks := self.marks(view)) is not None:
            marks[...] = 0


class CheckedMachine(CpuMachine):
    memory: _MarkedMemory  # pyright: ignore[reportIncompatibleVariableOverride]
    must_see_every_step = True

    def __init__(self, program: Lowered, entry: Entry, device: Device, checker: Checker) -> None:
        super().__init__(program, entry, device, checker)
        self.checker = checker
        self.has_read_clock = False
        self.current: Operation = program.module  # The last op that could print or read an array.
        self._has_loaded_unwritten = False

    def make_memory(self, plan: LayoutPlan) -> Memory:
        return _MarkedMemory(
            self.queue,
            plan,
            lambda view, position: self._use(self.current, view, position),
        )

    async def clock(self) -> float:
        self.has_read_clock = True
        return await super().clock()

    def allocate(self, *description: Any) -> View:
        view = super().allocate(*description)
        self.memory.storages[view.buffer].unwritten = np.full(view.buffer.count, NEVER, np.int32)
        return view

    async def copy(self, source: View, target: View) -> None:
        self.check_copy(source, target)
        marks = self.memory.marks(source)
        marks = None if marks is None or not marks.any() else marks.copy()
        await self.memory.write(target, source.numpy())
        if marks is not None and (copied := self.memory.marks(target, make=True)) is not None:
            copied[...] = marks

    def _noted(self, op: Operation, step: Step) -> Step:
        def noted(env: Env) -> Any:
            self.current = op
            return step(env)

        return noted

    def check_returned(self, results: Sequence[Any]) -> None:
        for result in results:
            if type(result) is _Unwritten:
                self._fail(followed(result.finding, "returned"))

    def watched_step(self, registers: Registers, op: Instruction, step: Step) -> Step:
        source = self._code.sources[op]
        if ordered_deed(source) and op.name not in ("func.call", "cf.assert"):
            step = self._noted(source, step)
        return self._watched(source, step)

    def _watched(self, op: Operation, step: Step) -> Step:
        if any(map(holds_vector, allocated_by(op))):
            return self._vector_allocation(self.registers_of(op.results)[0], step)
        used = self.registers_of(value for value in _used_by(op) if not is_memref(value))
        if is_arithmetic(op):
            step = self._arithmetic(op, step)

        def checked(env: Env) -> Any:
            for slot in used if self._has_loaded_unwritten else ():
                if type(value := env[slot]) is _Unwritten:
                    is_near = (line := line_of(op)) == line_of(value.finding.op)
                    self._fail(
                        value.finding
                        if is_near
                        else followed(value.finding, f"used on line {line}")
                    )
            return step(env)

        return checked if used else step

    def _vector_allocation(self, result: int, step: Step) -> Step:
        def allocate(env: Env) -> None:
            step(env)
            self.memory.storages[env[result].buffer].holds_vector = True

        return allocate

    def _arithmetic(self, op: Operation, step: Step) -> Step:
        """A select passes on whichever it picks, as it is."""
        operands = op.operands[:1] if op.name == "arith.select" else op.operands
        inputs, everything = map(self.registers_of, (operands, op.operands))
        results, is_copy = self.registers_of(op.results), op.name == "arith.bitcast"

        def compute(env: Env) -> None:
            if not self._has_loaded_unwritten or _Unwritten not in (type(env[s]) for s in inputs):
                step(env)
                return
            first = next(env[slot] for slot in inputs if type(env[slot]) is _Unwritten)
            bare = {s: env[s].value if type(env[s]) is _Unwritten else env[s] for s in everything}
            step(cast(Env, bare))
            for slot in results:
                env[slot] = _Unwritten(bare[slot], first.finding, first.is_garbage or not is_copy)

        return compute

    def loader(self, registers: Registers, access: Access, result: int) -> Step:
        load, storages = super().loader(registers, access, result), self.memory.storages
        array, locate, op = access.array, locator(access), self._code.sources[access.instruction]

        def checked(env: Env) -> Any:
            storage = storages.get((view := env[array]).buffer)
            if not storage or storage.unwritten is None:
                return load(env)
            if not (code := storage.unwritten.item(position := locate(env, view))):
                return load(env)
            if not isinstance(op, memref.LoadOp):
                self._use(op, view, position)
            if code == NEVER:
                origin = finding_for(op, "the host", storage, position), False
            else:
                origin = self.checker.origins.postponed(code)
            env[result] = _Unwritten(view.buffer.host_array().item(position), *origin)
            self._has_loaded_unwritten = True
            return None

        return checked

    def storer(self, registers: Registers, access: Access, value: int) -> Step:
        store, storages = (
            super().storer(registers, access, bare := registers.spare()),
            self.memory.storages,
        )
        array, locate = access.array, locator(access)

        def checked(env: Env) -> Any:
            view, stored, code = env[array], env[value], 0
            if type(stored) is _Unwritten:
                self.memory.marks(view, make=True)
                stored, finding, is_garbage = stored
                if is_garbage and not storages[view.buffer].holds_vector:
                    self._fail(finding)
                code = self.checker.origins.postpone(finding, is_garbage)
            if (storage := storages.get(view.buffer)) and storage.unwritten is not None:
                storage.unwritten[locate(env, view)] = code
            env[bare] = stored
            return store(env)

        return checked

    def check_left_behind(self, view: View) -> None:
        """An argument is the caller's data, so a kernel must not leave garbage in it."""
        origins, marks = self.checker.origins, self.memory.marks(view)
        for code in [] if marks is None else np.unique(marks).tolist():
            if origins.is_from_kernel(code):
                origins.use_copy(code, f"left in {view.buffer.name}")
        self.stop_at_fault()

    def _use(self, op: Operation, view: View, position: int) -> None:
        storage = self.memory.storages[view.buffer]
        assert storage.unwritten is not None
        if (code := int(storage.unwritten[position])) == NEVER:
            self.checker.report(finding_for(op, "the host", storage, position))
        else:
            self.checker.origins.use_copy(code, f"used on line {line_of(op)}")
        self.stop_at_fault()

    def _fail(self, finding: Finding) -> None:
        self.checker.report(finding)
        self.stop_at_fault()


def _used_by(op: Operation) -> Sequence[SSAValue]:
    """What host code depends on here. The op only computes with the rest, or moves them."""
    operands = list(op.operands)
    if is_arithmetic(op):
        decides_array = op.name == "arith.select" and is_memref(operands[1])
        return operands[-1:] if divisor_in(op) is not None else operands[:decides_array]
    match op:
        case memref.StoreOp():
            return operands[1:]
        case scf.ForOp():
            return operands[:3]
        case scf.ConditionOp():
            return operands[:1]
        case scf.WhileOp() | scf.YieldOp() | func.ReturnOp():
            return []
        case func.CallOp() if callee_of(op).body.blocks:
            return []
        case scf.ParallelOp() | Launch():
            return [*operands, *captured_by(op)]
    return operands
