"""Lets a while loop that tests the device's numbers run ahead, and not wait on every turn.

It takes several turns as if the test held, while the device logs what it would have loaded. Then
the host goes through the loop's arithmetic with that log. If the loop should have ended, the arrays
are put back as they were, and just the turns that count are taken again.
"""

from collections import deque
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from kernelpad.executable.code import Block, Instruction
from kernelpad.executable.layout import Layout
from kernelpad.ir.diagnostics import KernelpadError
from kernelpad.runtime.accesses import Access, locator
from kernelpad.runtime.buffers import Buffer, View
from kernelpad.runtime.machine import Machine
from kernelpad.runtime.memory import WORD
from kernelpad.runtime.steps import Body, Env, Registers, Step, Task, drive

FIRST_TURNS = 6  # A loop waits on each of these, for it may be short.
_MOST_TURNS = 64  # Between two waits.
_MOST_BYTES = 64 << 20  # To set aside. With more, a turn takes longer than a wait does.
_MOST_SECONDS = 0.005  # For a turn, at the rate of a weak GPU.
_ENTRY = 2 * WORD

# Makes a block's steps, but for some that it is given. What the block gives goes to the registers.
Loader = Callable[[Block, Sequence[int], Mapping[Instruction, Step]], Body]


class RunAhead:
    def __init__(
        self, machine: Machine, registers: Registers, loop: Instruction, load: Loader
    ) -> None:
        self._machine = machine
        before, after = loop.blocks
        self._condition, self._tested = registers.spare(), {*loop.details["tested"]}
        self._inputs = registers.getter([*before.arguments, *loop.details["inputs"]])
        self._written = registers.getter([*before.arguments, *loop.details["written"]])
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
        self._blind = turn(sure, {})
        self._logging = turn(sure, {op: self._logger(op) for op in self._loads})
        self._judging = turn(
            {op for op in ops if op.is_arithmetic}, {op: self._reader(op) for op in self._loads}
        )
        self._log = Buffer("i32", Layout.flat(0), "the log of a loop", loop.line)
        self._logged: list[Buffer | Any] = []  # Whose element each entry is, or the host's number.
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
        words = Layout.flat(_MOST_TURNS * len(self._loads) * _ENTRY // WORD)
        self._log = Buffer("i32", words, self._log.name, self._log.line, purpose=self._log.name)
        spares = {
            each: Buffer(each.element, each.layout, each.name, each.line, each.width, "set aside")
            for each in _buffers(self._written(env))
        }
        for buffer in (self._log, *spares.values()):
            await memory.to_device(buffer, overwritten=True)
        done = FIRST_TURNS
        while await self._round(env, spares, count := min(_MOST_TURNS, 4 + done // 2)):
            done += count
        for buffer in (self._log, *spares.values()):
            memory.free(buffer)

    async def _round(self, env: Env, spares: Mapping[Buffer, Buffer], count: int) -> bool:
        """False if the loop ends within so many turns."""
        queue, start, taken = self._machine.queue, env.copy(), 0
        dispatches, self._logged = queue.dispatches, []
        for buffer, spare in spares.items():
            await self._machine.memory.to_device(buffer)
            self._copy(buffer, spare)
        with suppress(KernelpadError):  # If that turn counts, it fails again.
            while taken < count:
                await self._drive(self._turns(env, self._logging, 1))
                taken += 1
        await self._read_log()
        judged, good = start.copy(), 0
        with suppress(KernelpadError):
            while good < taken and await self._holds(following := judged.copy()):
                judged, good = following, good + 1
        if good < count:
            env[:], queue.dispatches = start, dispatches
            for buffer, spare in spares.items():
                self._copy(spare, buffer)
            await self._drive(self._turns(env, self._blind, good))
        for register in self._tested:
            env[register] = judged[register]
        return good == count

    async def _holds(self, env: Env) -> bool:
        """Goes through the arithmetic of one turn."""
        before, after = self._judging
        await self._drive(before.run(env))
        if holds := bool(env[self._condition]):
            await self._drive(after.run(env))
        return holds

    def _turns(self, env: Env, bodies: Sequence[Body], count: int) -> Task:
        for body in [*bodies] * count:
            yield body.run(env)

    async def _drive(self, task: Task) -> None:
        await drive(task, self._machine.queue.device.pause)

    def _copy(self, source: Buffer, target: Buffer) -> None:
        target.on_host, target.on_device = False, True
        self._machine.queue.add(
            "copy", source.device_id, 0, target.device_id, 0, source.device_bytes
        )

    def _logger(self, op: Instruction) -> Step:
        access, queue = Access.of(op), self._machine.queue
        locate = locator(access)

        async def log(env: Env) -> None:
            buffer, offset = (view := env[access.array]).buffer, locate(env, view)
            if not buffer.only_on_device or buffer.width < WORD:
                return self._logged.append(await self._machine.memory.load(buffer, offset))
            start, entry = buffer.layout.position(offset) * buffer.width, len(self._logged) * _ENTRY
            queue.add("copy", buffer.device_id, start, self._log.device_id, entry, buffer.width)
            self._logged.append(buffer)

        return log

    def _reader(self, op: Instruction) -> Step:
        return lambda env: env.__setitem__(op.results[0], self._values.popleft())

    async def _read_log(self) -> None:
        words = await self._machine.memory.read_span(self._log, 0, self._log.count)
        entries = np.split(words, len(words) * WORD // _ENTRY)
        self._values = deque(
            each.decoded(entry.view(each.device_dtype))[0].item()
            if isinstance(each, Buffer)
            else each
            for each, entry in zip(self._logged, entries, strict=False)
        )


def _buffers(values: Sequence[Any]) -> set[Buffer]:
    return {value.buffer for value in values if isinstance(value, View)}
