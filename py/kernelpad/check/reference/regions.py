"""Turns each region, once, into a list of steps over frames."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from xdsl.ir import Attribute, Operation, Region, SSAValue

from kernelpad.analysis.faults import divisor_in
from kernelpad.check.reference.arithmetic import DTYPES, binary_op, functions_of
from kernelpad.check.reference.frames import Frame, Step, Task
from kernelpad.check.reference.groups import Combine
from kernelpad.check.reference.shake import Disturbance
from kernelpad.check.reference.unwritten import computed
from kernelpad.check.reference.values import Array, Lanes, Ref, Unwritten, merge, take
from kernelpad.ir.builder import constant_of, terminator_of
from kernelpad.ir.diagnostics import Fault, error
from kernelpad.ir.scalars import Function
from kernelpad.ir.traits import is_arithmetic
from kernelpad.ir.types import scalar_of

Getter = Callable[[Frame], list[Any]]
StepMaker = Callable[["Translator", Any], Step]

# What NumPy takes, with an op of host code as the unit.
LANES_IN_AN_OP, _START_OF_AN_OP = 256, 6


def known(frame: Frame, value: Any, user: Operation) -> Any:
    """The value, which `user` is about to depend on."""
    if type(value) is not Unwritten:
        return value
    assert frame.chunk.launch.checker is not None
    if value.marks.any():
        frame.chunk.launch.checker.used(frame, value.marks, user)
    return value.values


def _bare(value: Any) -> Any:
    return value.values if type(value) is Unwritten else value


class Body:
    """One region's steps. Each forgets the values that it was the last to need."""

    def __init__(self, translator: "Translator", region: Region) -> None:
        self._spend = translator.spend
        self._arguments = region.block.args
        self._parameters = translator.slots(self._arguments)
        self._results = translator.slots(terminator_of(region).operands)
        self._steps: list[tuple[Step, Operation, list[int], list[int]]] = []
        needed = set(self._results)
        ops = [op for op in region.block.ops if op.name not in ("arith.constant", "gpu.wait")][:-1]
        steps = [(op, translator.step(op)) for op in ops]
        own = {*self._parameters, *translator.slots(r for op in ops for r in op.results)}
        needed |= translator.captured_by(terminator_of(region))
        for op, step in reversed(steps):
            results = translator.slots(op.results)
            used = {*translator.slots(op.operands), *translator.captured_by(op), *results}
            self._steps.append((step, op, results, [*(used & own) - needed]))
            needed |= used
        self._steps.reverse()
        self.captured = {slot for slot in needed - own if translator.initial[slot] is None}

    def run(self, frame: Frame, arguments: Sequence[Any] = ()) -> Task:
        """Ends with the terminator's operands."""
        values, checker = frame.values, frame.chunk.launch.checker
        trace = checker.tracing if checker else None
        if self._spend:
            self._spend((1 + len(self._steps)) * (_START_OF_AN_OP + frame.count // LANES_IN_AN_OP))
        for slot, value in zip(self._parameters, arguments, strict=False):
            values[slot] = value
        if trace and self._arguments:
            trace.defined(frame, self._arguments[: len(arguments)], arguments)
        for step, op, results, finished in self._steps:
            try:
                if (rest := step(frame)) is not None:
                    yield from rest
            except Fault as fault:
                raise error(op, str(fault)) from None
            if trace:
                trace.defined(frame, op.results, [values[slot] for slot in results])
            for slot in finished:
                values[slot] = None
        return [values[slot] for slot in self._results]


class Translator:
    """Gives each value of one kernel, and of the functions that it calls, a slot in a frame."""

    def __init__(
        self,
        maker_of: Callable[[Operation], StepMaker | None],
        shake: Disturbance | None,
        spend: Callable[[int], None] | None,
        is_kernel: bool,
    ) -> None:
        self.initial: list[Any] = []  # The constants.
        self.shake = shake
        self.spend = spend
        self.is_kernel = is_kernel
        self.callees: dict[Operation, Body | None] = {}
        self._maker_of = maker_of
        self._slots: dict[SSAValue, int] = {}
        self._bodies: dict[Region, Body] = {}

    def slot(self, value: SSAValue) -> int:
        if value not in self._slots:
            self._slots[value], number = len(self.initial), constant_of(value)
            self.initial.append(None if number is None else DTYPES[scalar_of(value)](number))
        return self._slots[value]

    def slots(self, values: Iterable[SSAValue]) -> list[int]:
        return [self.slot(value) for value in values]

    def body(self, region: Region) -> Body:
        if region not in self._bodies:
            self._bodies[region] = Body(self, region)
        return self._bodies[region]

    def captured_by(self, op: Operation) -> set[int]:
        bodies = (self.body(region) for region in op.regions if region.blocks)
        return {slot for body in bodies for slot in body.captured}

    def getter(self, values: Iterable[SSAValue], user: Operation | None = None) -> Getter:
        """With a `user`, the values are used. Without one they are only moved."""
        slots = self.slots(values)
        if user is None:
            return lambda frame: [frame.values[slot] for slot in slots]
        return lambda frame: [known(frame, frame.values[slot], user) for slot in slots]

    def setter(self, op: Operation) -> Callable[[Frame, Iterable[Any]], None]:
        slots = self.slots(op.results)

        def put(frame: Frame, results: Iterable[Any]) -> None:
            for slot, value in zip(slots, results, strict=True):
                frame.values[slot] = value

        return put

    def functions(self, op: Operation) -> list[Function]:
        functions = functions_of(op)
        return [self.shake.disturb(op, each) for each in functions] if self.shake else functions

    def binary(self, name: str, type: Attribute) -> Function:
        return self.functions(binary_op(name, type))[0]

    def combiner(self, region: Region, user: Operation) -> Callable[[Frame], Combine]:
        """For a region that makes one value of two."""
        body = self.body(region)

        def within(frame: Frame) -> Combine:
            def combine(lanes: Array, a: Lanes, b: Lanes) -> Task:
                part = frame.subset(lanes, body.captured)
                (result,) = yield from body.run(part, (a, b))
                return known(part, result, user)

            return combine

        return within

    def step(self, op: Operation) -> Step:
        if op.name == "arith.select":
            return self._select(op)
        if is_arithmetic(op):
            return self._arithmetic(op)
        if (make := self._maker_of(op)) is None:
            raise error(op, f"{op.name} runs only on the host. Move it out of the kernel.")
        return make(self, op)

    def _arithmetic(self, op: Operation) -> Step:
        functions, results = self.functions(op), self.slots(op.results)
        get, may_fault = self.getter(op.operands), divisor_in(op) is not None

        def general(frame: Frame) -> None:
            operands = get(frame)
            if may_fault:  # By a zero that nothing wrote.
                known(frame, operands[-1], op)
            marked = [operand for operand in operands if type(operand) is Unwritten]
            for slot, function in zip(results, functions, strict=True):
                value = function(*map(_bare, operands))
                if marked and op.name == "arith.bitcast":  # Only a copy.
                    value = Unwritten(value, marked[0].marks)
                elif marked:
                    value = computed(value, marked)
                frame.values[slot] = value

        if len(op.operands) != 2 or len(results) != 1:
            return general
        (function,), (result,), (left, right) = functions, results, self.slots(op.operands)

        def binary(frame: Frame) -> None:
            values = frame.values
            a, b = values[left], values[right]
            if type(a) is Unwritten or type(b) is Unwritten:
                general(frame)
            else:
                values[result] = function(a, b)

        return binary

    def _select(self, op: Operation) -> Step:
        get, result = self.getter(op.operands), self.slot(op.results[0])

        def select(frame: Frame) -> None:
            condition, *arms = get(frame)
            if type(condition) is Unwritten and not isinstance(arms[0], Ref):
                chosen = choose(frame, condition.values, arms)
                frame.values[result] = computed(_bare(chosen), [condition, chosen])
            else:
                frame.values[result] = choose(frame, known(frame, condition, op), arms)

        def choose(frame: Frame, condition: Lanes, arms: Sequence[Any]) -> Any:
            if not condition.ndim:
                return arms[0 if condition else 1]
            if all(isinstance(arm, np.ndarray | np.generic) for arm in arms):
                return np.where(condition, *arms)
            groups = [np.flatnonzero(condition), np.flatnonzero(~condition)]
            return merge(frame.count, groups, [*map(take, arms, groups)])

        return select
