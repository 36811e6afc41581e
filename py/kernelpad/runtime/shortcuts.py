"""Decides when a serial loop or a recursion leaves the stepper for its compiled routine.

Entering a routine costs what some hundred steps do, and its arrays must be copied. So a loop is
stepped until the turns that are left seem to cost more than that. Costs are counted in ops and not
timed, so that a run can be repeated.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from kernelpad.executable.code import Executable, Function, Instruction
from kernelpad.runtime.buffers import Buffer, View
from kernelpad.runtime.machine import Machine
from kernelpad.runtime.serial import SerialCode
from kernelpad.runtime.steps import Env, Registers, Task

ENTRY_OPS = 400
_BYTES_IN_AN_OP = 2000  # Copied in and out.
_LOAD_OPS = 100_000  # To start the engine.
_LOAD_OPS_FOR_A_BYTE = 4  # To have it compile the module.
# Steps move an array themselves once they have touched a few of its elements. A loop that has not
# moved one after so many ops may be a probe, or it may have much else to do.
_PATIENCE_OPS = 20_000
_MOST_STEPPED_DEPTH = 32
_MOST_BYTES = (4 << 30) - (64 << 20)  # In a WebAssembly memory.


class Shortcut:
    """For an instruction that has a routine."""

    def __init__(
        self,
        machine: Machine,
        executable: Executable,
        code: SerialCode,
        function: Function,
        op: Instruction,
        state: Sequence[int],
        results: Sequence[int],
    ) -> None:
        """`state` has the registers that stand for its operands between two turns."""
        self._machine, self._code, self._number = machine, code, op.details["routine"]
        routine = self._routine = code.serial.routines[self._number]
        self._globals = {number: executable.globals[number] for number in routine.globals}
        self._arguments = Registers.getter([*state, *routine.captured])
        self._counter, self._results = state[0] if state else 0, results
        self._types = [
            [function.types[each] for each in registers]
            for registers in ((*op.operands, *routine.captured), op.results)
        ]

    async def run(self, env: Env) -> None:
        """Does all that is left."""
        arguments, globals = self._arguments(env), self._global_views()
        results = await self._code.run(self._number, arguments, globals, *self._types)
        for register, value in zip(self._results, results, strict=True):
            env[register] = value
        self._code.ops += 2 * self._price(self._buffers(env))  # So that the loop around it follows.

    def can_run(self, env: Env) -> bool:
        """The stepper says what is wrong with a freed array, if anything touches it."""
        buffers = self._buffers(env)
        size = self._code.serial.heap + sum(each.host_bytes for each in buffers)
        return size <= _MOST_BYTES and not any(each.is_freed for each in buffers)

    def called(self, env: Env, step: Task) -> Task:
        """For a recursive call. Each that is left in a stepped frame costs an entry of its own."""
        outer = self._code.recursion
        depth, verdicts = outer or (0, self.verdicts(env))
        is_long = not self._routine.is_innermost or depth >= _MOST_STEPPED_DEPTH or next(verdicts)
        if is_long and self.can_run(env):
            yield self.run(env)
        else:
            self._code.recursion = depth + 1, verdicts
            yield step
            self._code.recursion = outer

    def counted(
        self,
        env: Env,
        counts: Iterable[int],
        trips: int,
        step: Callable[[Iterable[int]], Task],
        inner_trips: int = 1,
    ) -> Task:
        """For a loop with a counter. `step` takes some of its turns."""
        ops = self._routine.ops * inner_trips
        if self._routine.is_innermost and trips * ops <= ENTRY_OPS:
            self._code.ops += trips * ops
            return step(counts)
        return self._step_then_run(env, counts, self.verdicts(env, trips, ops), step)

    def _step_then_run(
        self,
        env: Env,
        counts: Iterable[int],
        verdicts: Iterator[bool],
        step: Callable[[Iterable[int]], Task],
    ) -> Task:
        is_cut = False

        def stepped() -> Iterator[int]:
            nonlocal is_cut
            for env[self._counter] in counts:
                if is_cut := next(verdicts):
                    return
                yield env[self._counter]

        yield step(stepped())
        if is_cut:
            yield self.run(env)

    def verdicts(self, env: Env, trips: int | None = None, ops: int = 0) -> Iterator[bool]:
        """Before each turn, whether to run the rest. Without `trips`, as much again is expected."""
        code, ops = self._code, ops or self._routine.ops
        start, turns, next_look, is_time = code.ops, 0, 0, False
        while True:
            if not is_time and (spent := code.ops - start) >= next_look:
                next_look = 2 * spent + ops
                expected = (
                    spent if trips is None else (trips - turns) * max(ops, spent // (turns or 1))
                )
                is_time = expected > ENTRY_OPS and self._pays(env, spent, expected)
            yield is_time
            code.ops += ops
            turns += 1

    def _pays(self, env: Env, spent: int, expected: int) -> bool:
        code, buffers = self._code, self._buffers(env)
        price = self._price(buffers)
        if (
            not code.has_run and code.serial.is_exact
        ):  # Else a warm call might differ from the first.
            price += max(0, _LOAD_OPS + _LOAD_OPS_FOR_A_BYTE * len(code.serial.module) - code.ops)
        arguments = self._arguments(env)
        written = [arguments[at] for at in self._routine.written] + [*self._global_views().values()]
        would_move = any(each.only_on_device for each in buffers) or any(
            isinstance(each, View) and each.buffer.on_device and not each.buffer.is_constant
            for each in written
        )
        if would_move and spent < _PATIENCE_OPS + price:
            return False
        return expected > price and self.can_run(env)

    def _price(self, buffers: Iterable[Buffer]) -> int:
        return ENTRY_OPS + sum(each.host_bytes for each in buffers) // _BYTES_IN_AN_OP

    def _global_views(self) -> dict[int, View]:
        return {number: self._machine.global_view(each) for number, each in self._globals.items()}

    def _buffers(self, env: Env) -> set[Buffer]:
        values: list[Any] = [*self._arguments(env), *self._global_views().values()]
        return {value.buffer for value in values if isinstance(value, View)}
