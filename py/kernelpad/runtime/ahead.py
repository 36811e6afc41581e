"""Lets a while loop that tests the device's numbers run ahead, and not wait on every turn.

It takes several turns as if the test held, while the device logs what it would have loaded. Then
the host goes through the loop's arithmetic with that log. If the loop should have ended, the arrays
are put back as they were, and just the turns that count are taken again.

If its launches depend on no counter, a turn is recorded once for each arrangement of its arrays.
"""

from collections import deque
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from kernelpad.executable.code import Block, Instruction
from kernelpad.executable.layout import Layout
from kernelpad.ir.diagnostics import KernelpadError
from kernelpad.runtime.accesses import Access, locator
from kernelpad.runtime.buffers import Buffer, View
from kernelpad.runtime.launcher import identity_of
from kernelpad.runtime.machine import Machine
from kernelpad.runtime.recording import Recording
from kernelpad.runtime.steps import Body, Env, Registers, Step, Task, drive
from kernelpad.runtime.utilities import append_shader

FIRST_TURNS = 3  # A loop waits on each of these, for it may be short.
_MOST_TURNS = 64  # Between two waits.
_MOST_GROWTH = 4  # Of the work between two waits, over all that came before. Turns may grow.
_MOST_BYTES = 64 << 20  # To set aside. With more, a turn takes longer than a wait does.
_MOST_SECONDS = 0.005  # For a turn, at the rate of a weak GPU.

# Makes a block's steps, but for some that it is given. What the block gives goes to the registers.
Loader = Callable[[Block, Sequence[int], Mapping[Instruction, Step]], Body]


class _Turn(NamedTuple):
    recording: Recording
    logged: Sequence[Buffer]
    following: Sequence[Any]  # What it leaves in the registers that arrange its arrays.


class RunAhead:
    def __init__(
        self, machine: Machine, registers: Registers, loop: Instruction, load: Loader
    ) -> None:
        self._machine = machine
        before, after = loop.blocks
        self._condition, self._tested = registers.spare(), {*loop.details["tested"]}
        self._inputs = registers.getter([*before.arguments, *loop.details["inputs"]])
        self._written = registers.getter([*before.arguments, *loop.details["written"]])
        self._is_steady: bool = loop.details["is_steady"]
        self._arranging = [each for each in before.arguments if each not in self._tested]
        self._turns: dict[Hashable, _Turn] = {}
        ops = [*before.instructions, *after.instructions]
        self._loads = [op for op in ops if op.name == "memref.load"]

        def turn(ops: Collection[Instruction], loads: Mapping[Instruction, Step]) -> list[Body]:
            kept = (
                replace(x, instructions=[op for op in x.instructions if op in ops or op in loads])
                for x in loop.blocks
            )
            targets = [self._condition, *after.arguments], before.arguments
            return [load(*pair, loads) for pair in zip(kept, targets, strict=True)]

        sure = {op for op in ops if self._tested.isdisjoint(op.results)}
        self._logging = turn(sure, {op: self._logger(op) for op in self._loads})
        self._judging = turn(
            {op for op in ops if op.is_arithmetic}, {op: self._reader(op) for op in self._loads}
        )
        self._log = Buffer("i32", Layout.flat(0), "the log of a loop", loop.line)
        self._logged: list[Buffer] = []  # Whose element each entry is.
        self._values = deque[Any]()

    async def run(self, env: Env, ops_in_a_turn: float) -> None:
        """Takes turns whose test holds, up to the last or nearly."""
        memory, queue = self._machine.memory, self._machine.queue
        buffers = _buffers(self._inputs(env))
        if (
            queue.timeline
            or ops_in_a_turn > _MOST_SECONDS * queue.device.adapter.assumed_rate
            or sum(each.device_bytes for each in _buffers(self._written(env))) > _MOST_BYTES
            or any(each.is_freed or not memory.can_hold(each) for each in buffers)
            or any(each.is_constant for each in _buffers(self._written(env)))
        ):
            return
        entries = Layout.flat(1 + _MOST_TURNS * len(self._loads))
        self._log = Buffer("i64", entries, self._log.name, self._log.line, 8, self._log.name)
        spares = {
            each: Buffer(each.element, each.layout, each.name, each.line, each.width, "set aside")
            for each in _buffers(self._written(env))
        }
        for buffer in (self._log, *spares.values()):
            await memory.to_device(buffer, overwritten=True)
        done, ops_before = FIRST_TURNS, queue.ops - FIRST_TURNS * ops_in_a_turn
        try:
            while count := await self._round(
                env, spares, min(_MOST_TURNS, 8 + done // 2), queue.ops - ops_before
            ):
                done += count
        finally:
            self._turns.clear()
        for buffer in (self._log, *spares.values()):
            memory.free(buffer)

    async def _round(
        self, env: Env, spares: Mapping[Buffer, Buffer], count: int, ops_so_far: float
    ) -> int:
        """Takes up to so many turns and counts them. Gives 0 if the loop ends within them."""
        queue, start = self._machine.queue, env.copy()
        dispatches = queue.dispatches
        for buffer, spare in spares.items():
            await self._machine.memory.to_device(buffer)
            self._copy(buffer, spare)
        taken, most_ops = 0, queue.ops + _MOST_GROWTH * ops_so_far
        self._clear_log()
        with suppress(KernelpadError):  # If that turn counts, it fails again.
            while taken < count:
                await self._take_turn(env)
                taken += 1
                count = count if queue.ops <= most_ops else taken
        await self._read_log()
        judged, good = start.copy(), 0
        with suppress(KernelpadError):
            while good < taken and await self._holds(following := judged.copy()):
                judged, good = following, good + 1
        if good < count:
            env[:], queue.dispatches = start, dispatches
            for buffer, spare in spares.items():
                self._copy(spare, buffer)
            self._clear_log()
            for _ in range(good):
                await self._take_turn(env)
        queue.dispatches -= len(self._logged)
        for register in self._tested:
            env[register] = judged[register]
        return count if good == count else 0

    async def _take_turn(self, env: Env) -> None:
        queue, first = self._machine.queue, len(self._logged)
        key = queue.recycles, *(identity_of(env[each]) for each in self._arranging)
        if turn := self._turns.get(key):
            for register, value in zip(self._arranging, turn.following, strict=True):
                env[register] = value
            self._logged += turn.logged
            return await queue.replay(turn.recording, 1)
        with queue.record() as recording:
            for body in self._logging:
                await self._drive(body.run(env))
        if self._is_steady and recording.is_whole:
            following = [env[each] for each in self._arranging]
            self._turns[key] = _Turn(recording, self._logged[first:], following)

    async def _holds(self, env: Env) -> bool:
        """Goes through the arithmetic of one turn."""
        before, after = self._judging
        await self._drive(before.run(env))
        if holds := bool(env[self._condition]):
            await self._drive(after.run(env))
        return holds

    async def _drive(self, task: Task) -> None:
        await drive(task, self._machine.queue.device.pause)

    def _copy(self, source: Buffer, target: Buffer) -> None:
        target.on_host, target.on_device = False, True
        self._machine.queue.add(
            "copy", source.device_id, 0, target.device_id, 0, source.device_bytes
        )

    def _logger(self, op: Instruction) -> Step:
        """By a shader, for a copy would end the compute pass."""
        access = Access.of(op)
        locate = locator(access)

        async def log(env: Env) -> None:
            buffer, offset = (view := env[access.array]).buffer, locate(env, view)
            element, log = View(buffer, offset, (), ()), View(self._log, 0, (), ())
            await self._machine.run_shader(append_shader(buffer.width), 1, element, log)
            self._logged.append(buffer)

        return log

    def _reader(self, op: Instruction) -> Step:
        return lambda env: env.__setitem__(op.results[0], self._values.popleft())

    def _clear_log(self) -> None:
        self._logged = []
        self._machine.queue.add("clear", self._log.device_id)

    async def _read_log(self) -> None:
        entries = await self._machine.memory.read_span(self._log, 0, 1 + len(self._logged))
        self._values = deque(
            each.decoded(entries[at : at + 1].view(each.device_dtype))[0].item()
            for at, each in enumerate(self._logged, start=1)
        )


def _buffers(values: Sequence[Any]) -> set[Buffer]:
    return {value.buffer for value in values if isinstance(value, View)}
