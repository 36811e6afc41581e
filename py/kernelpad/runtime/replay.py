"""Loops that only feed the device are recorded, then replayed in bulk.

Interpreting a step costs more than dispatching it. A loop whose steps are all alike is recorded
until its arrays are back in their roles. Any other is recorded whole, for the next call.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any

from kernelpad.executable.code import MAX_PERIOD, Instruction, Slot
from kernelpad.runtime.buffers import Buffer, View
from kernelpad.runtime.launcher import identity_of
from kernelpad.runtime.machine import Machine
from kernelpad.runtime.recording import MAX_RECORDED, Recording
from kernelpad.runtime.steps import Body, Env, Registers, Task, trips_of

_MAX_MEMOS = 8  # For one loop.


@dataclass
class _Memo:
    recording: Recording
    written: list[int]  # Positions among the inputs.
    own: list[tuple[Buffer, int | None, bool]]  # The runtime's: where each lay, and if unread.
    finals: list[tuple[int | None, Any]]  # What it carries in the end: in which input, and what.


class ReplayedLoop:
    def __init__(
        self,
        machine: Machine,
        registers: Registers,
        loop: Instruction,
        body: Body,
        slots: Sequence[Slot],
    ) -> None:
        self._machine, self._body, self._slots = machine, body, slots
        self._counter, *self._carried = loop.blocks[0].arguments
        self._state: Callable[[Env], Sequence[Any]] = registers.getter(self._carried)
        self._inputs = registers.getter([*self._carried, *loop.details["inputs"]])
        self._is_periodic: bool = loop.details["is_periodic"]
        self._memos: dict[Hashable, _Memo] = {}

    def run(self, env: Env, counts: range) -> Task:
        memory, inputs = self._machine.memory, self._inputs(env)
        buffers = [value.buffer for value in inputs if isinstance(value, View)]
        steps = trips_of(counts)
        if steps < 2 or not all(not b.is_freed and memory.can_hold(b) for b in buffers):
            yield self._body.run(env, self._counter, counts)
            return
        for buffer in buffers:
            if not memory.place(buffer):
                yield memory.to_device(buffer)
        if self._is_periodic:
            yield self._repeat(env, steps)
        elif steps > MAX_RECORDED:
            yield self._body.run(env, self._counter, counts)
        else:
            yield self._recall(env, counts, inputs)

    def _repeat(self, env: Env, steps: int) -> Task:
        queue = self._machine.queue
        for _ in range(2):  # The first period may also make the runtime's own buffers.
            start, period = self._state(env), 0
            with queue.record() as recording:
                while period < min(steps, MAX_PERIOD) and not (
                    period and self._state(env) == start
                ):
                    yield self._body.run(env)
                    period += 1
            steps -= period
            if recording.is_whole and period and self._state(env) == start:
                times, steps = divmod(steps, period)
                yield queue.replay(recording, times)
                break
        yield self._body.run(env, None, range(steps))

    def _recall(self, env: Env, counts: range, inputs: Sequence[Any]) -> Task:
        machine, memory = self._machine, self._machine.memory
        key = (
            machine.queue.recycles,
            counts,
            *map(identity_of, inputs),
            *map(memory.hold, self._slots),
        )
        memo = self._memos.get(key)
        if memo is None or not all(memory.place(b) and b.device_id == id for b, id, _ in memo.own):
            stores = {v.buffer: v.buffer.stores for v in inputs if isinstance(v, View)}
            with machine.queue.record() as recording:
                yield self._body.run(env, self._counter, counts)
            if recording.is_whole:
                self._remember(key, recording, inputs, stores, self._state(env))
            return
        for position in memo.written:
            inputs[position].buffer.note_device_store()
        for buffer, _, is_unread in memo.own:
            buffer.on_host &= not is_unread
        for register, (position, value) in zip(self._carried, memo.finals, strict=True):
            env[register] = value if position is None else View(inputs[position].buffer, *value)
        yield machine.queue.replay(memo.recording, 1)

    def _remember(
        self,
        key: Hashable,
        recording: Recording,
        inputs: Sequence[Any],
        stores_before: dict[Buffer, int],
        state: Sequence[Any],
    ) -> None:
        positions = {v.buffer: at for at, v in enumerate(inputs) if isinstance(v, View)}
        if any(isinstance(value, View) and value.buffer not in positions for value in state):
            return
        if any(buffer.is_constant and not buffer.on_host for buffer in positions):
            return
        if len(self._memos) == _MAX_MEMOS:
            del self._memos[next(iter(self._memos))]
        own = self._machine.launcher.own_buffers
        self._memos[key] = _Memo(
            recording,
            [at for buffer, at in positions.items() if buffer.stores > stores_before[buffer]],
            [(b, b.device_id, not b.on_host) for b in own if b.on_device],
            [(positions[v.buffer], v[1:]) if isinstance(v, View) else (None, v) for v in state],
        )
