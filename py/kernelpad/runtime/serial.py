"""Runs the routines of an executable's WebAssembly module: arrays in, records out, arrays back."""

import struct
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from time import monotonic
from typing import Any, Protocol

import numpy as np

from kernelpad.executable import faults
from kernelpad.executable.code import ArrayType, Instruction, Serial
from kernelpad.executable.serial import (
    EXCHANGE,
    FREE,
    GLOBALS,
    HEADER,
    LOG_END,
    RESUME,
    WORD,
    State,
    Status,
)
from kernelpad.ir.diagnostics import Fault, error
from kernelpad.ir.types import FLOAT_BITS
from kernelpad.runtime.buffers import Buffer, View
from kernelpad.runtime.machine import Machine
from kernelpad.runtime.steps import PAUSE_SECONDS, Step

_MOST_IDLE_BYTES = 32 << 20  # An instance that has grown past this goes when its call ends.
_HEADER = struct.Struct("<BBxxiq")


class Instance(Protocol):
    @property
    def size(self) -> int: ...

    def reserve(self, end: int) -> None:
        """Grows its memory, or raises `MemoryError`."""

    def write(self, address: int, data: memoryview) -> None: ...

    def read(self, address: int, into: memoryview) -> None: ...

    def run(self, routine: int) -> int: ...


def _instantiate(module: bytes) -> Instance:
    if sys.platform == "emscripten":
        from kernelpad.runtime.wasm_browser import BrowserInstance

        return BrowserInstance(module)
    from kernelpad.runtime.wasm_native import NativeInstance

    return NativeInstance(module)


class SerialCode:
    """The module of one executable, on one machine."""

    def __init__(
        self, machine: Machine, serial: Serial, step_of: Callable[[Instruction], Step]
    ) -> None:
        self._machine, self.serial, self._step_of = machine, serial, step_of
        self._instance: Instance | None = None
        self._steps: dict[int, Step] = {}  # Of the events that have happened.
        self.has_run = False
        self.ops = 0  # That its loops have cost so far, roughly.
        # While a recursion is stepped: its depth, and for each call whether to run that compiled.
        self.recursion: tuple[int, Iterator[bool]] | None = None

    def rest(self) -> None:
        self.recursion = None
        if self._instance and self._instance.size > _MOST_IDLE_BYTES:
            self._instance = None

    async def run(
        self,
        routine: int,
        arguments: Sequence[Any],
        globals: Mapping[int, View],
        types: Sequence[str | ArrayType],
        results: Sequence[str | ArrayType],
    ) -> list[Any]:
        """`types` are those of the arguments, and `results` those of what it gives."""
        views = (each for each in (*arguments, *globals.values()) if isinstance(each, View))
        buffers = [*dict.fromkeys(view.buffer for view in views)]
        instance = self._instance = self._instance or _instantiate(self.serial.module)
        self.has_run = True
        places, end = await self._put_arrays(instance, buffers)
        words = [end, self._machine.budget.room, *_words(arguments, places)]
        instance.write(FREE, _packed("qq" + _format(types), *words))
        for number, view in globals.items():
            instance.write(GLOBALS + WORD * number, _packed("q", places[view.buffer]))
        try:
            await self._drive(instance, routine, buffers)
        finally:
            _take_arrays(instance, places)
        return _results(instance, results, {at: buffer for buffer, at in places.items()})

    async def _put_arrays(
        self, instance: Instance, buffers: Sequence[Buffer]
    ) -> tuple[dict[Buffer, int], int]:
        """Gives the address of each, and where they end."""
        machine, places, end = self._machine, dict[Buffer, int](), self.serial.heap
        for buffer in buffers:
            places[buffer], size = end, buffer.host_bytes
            end += HEADER + size + -size % HEADER
        used = instance.size if buffers else 0  # The rest is still zeros.
        instance.reserve(end)
        for number, (buffer, address) in enumerate(places.items()):
            size, is_zeros = buffer.host_bytes, buffer.array is None and not buffer.on_device
            await machine.memory.to_host(buffer)
            state = State.CONSTANT if buffer.is_constant else State.UNCHANGED
            header = _HEADER.pack(state, buffer in machine.shifted, number, buffer.count)
            instance.write(address, memoryview(header))
            if (size := min(size, used - address) if is_zeros else size) > 0:
                instance.write(address + HEADER, _bytes_of(buffer)[:size])
        return places, end

    async def _drive(self, instance: Instance, routine: int, buffers: Sequence[Buffer]) -> None:
        deadline = monotonic() + PAUSE_SECONDS
        while True:
            status, routine = instance.run(routine), RESUME
            if size := _read(instance, LOG_END, WORD).cast("q")[0] - self.serial.log:
                await self._play(_read(instance, self.serial.log, size), buffers)
            if status != Status.PAUSED:
                return
            if monotonic() > deadline:
                await self._machine.queue.device.pause()
                deadline = monotonic() + PAUSE_SECONDS

    async def _play(self, log: memoryview, buffers: Sequence[Buffer]) -> None:
        """Takes the step of each record's event, as if the stepper had come to it."""
        integers, floats, at = log.cast("q").tolist(), log.cast("d"), 0
        while at < len(integers):
            event = self.serial.events[number := integers[at]]
            values: list[Any] = []
            for type in event.types:
                value = floats[at := at + 1] if type in FLOAT_BITS else integers[at := at + 1]
                values.append(self._name(int(value), buffers) if type == "array" else value)
            at += 1
            if (step := self._steps.get(number)) is None:
                step = self._steps[number] = self._step_of(event.instruction)
            try:
                if rest := step(values):
                    await rest  # pyright: ignore[reportGeneralTypeIssues]
            except Fault as fault:
                raise error(event.instruction, str(fault)) from None
            except MemoryError:
                raise error(event.instruction, faults.NO_MEMORY) from None

    def _name(self, number: int, buffers: Sequence[Buffer]) -> str:
        return self.serial.names[~number] if number < 0 else buffers[number].name


def _bytes_of(buffer: Buffer) -> memoryview:
    return buffer.host_array().view(np.uint8).data


def _read(instance: Instance, address: int, size: int) -> memoryview:
    instance.read(address, into := memoryview(bytearray(size)))
    return into


def _words(values: Sequence[Any], places: Mapping[Buffer, int]) -> Iterator[int | float]:
    for value in values:
        if isinstance(value, View):
            yield from (places[value.buffer], value.offset, *value.sizes, *value.strides)
        else:
            yield value


def _format(types: Sequence[str | ArrayType]) -> str:
    """A letter for each word."""
    return "".join(
        "qq" * (1 + len(type.strides)) if isinstance(type, ArrayType) else "qd"[type in FLOAT_BITS]
        for type in types
    )


def _packed(format: str, *words: int | float) -> memoryview:
    return memoryview(struct.pack(f"<{format}", *words))


def _take_arrays(instance: Instance, places: Mapping[Buffer, int]) -> None:
    for buffer, address in places.items():
        if _read(instance, address, 1)[0] == State.STORED_TO:
            instance.read(address + HEADER, _bytes_of(buffer))
            buffer.on_device = False
            buffer.stores += 1


def _results(
    instance: Instance, types: Sequence[str | ArrayType], buffers: Mapping[int, Buffer]
) -> list[Any]:
    format = _format(types)
    words = iter(struct.unpack(f"<{format}", _read(instance, EXCHANGE, WORD * len(format))))

    def view(type: ArrayType) -> View:
        buffer, offset = buffers[next(words)], next(words)
        return View(buffer, offset, *(tuple(next(words) for _ in type.strides) for _ in range(2)))

    return [view(type) if isinstance(type, ArrayType) else next(words) for type in types]
