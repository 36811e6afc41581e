"""Steps for the loads and stores of host code."""

from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple

from kernelpad.executable import faults
from kernelpad.executable.code import Instruction
from kernelpad.ir.diagnostics import Fault
from kernelpad.runtime.buffers import View
from kernelpad.runtime.memory import Memory
from kernelpad.runtime.steps import Env, Step


class Access(NamedTuple):
    """A load, a store or an atomic update."""

    instruction: Instruction
    array: int
    indices: Sequence[int]

    @staticmethod
    def of(instruction: Instruction) -> "Access":
        array, *indices = instruction.operands[instruction.details["array"] :]
        return Access(instruction, array, indices)


def locator(access: Access) -> Callable[[Env, View], int]:
    numbers = access.indices

    def locate(env: Env, view: View) -> int:
        buffer, offset, sizes, strides = view
        for number, size, stride in zip(numbers, sizes, strides, strict=False):
            index = env[number]
            if not 0 <= index < size:
                break
            offset += index * stride
        else:
            if 0 <= offset < buffer.count:
                return offset
            view.check_inside()
        raise Fault(faults.stray_index([env[number] for number in numbers], buffer.name, sizes))

    return locate


def load_step(memory: Memory, access: Access, result: int) -> Step:
    array, locate = access.array, locator(access)

    async def fetch(env: Env, view: View, offset: int) -> None:
        env[result] = await memory.load(view.buffer, offset)

    def load(env: Env) -> Awaitable[None] | None:
        view = env[array]
        offset, buffer = locate(env, view), view.buffer
        if not buffer.on_host:
            return fetch(env, view, offset)
        env[result] = buffer.items[offset]
        return None

    return load


def store_step(memory: Memory, access: Access, value: int) -> Step:
    array, locate = access.array, locator(access)

    def store(env: Env) -> Awaitable[None] | None:
        view = env[array]
        offset, buffer = locate(env, view), view.buffer
        if buffer.on_device or not buffer.on_host or buffer.is_constant:
            view.check_writable()
            return memory.store(buffer, offset, env[value])
        buffer.items[offset] = env[value]
        buffer.stores += 1
        return None

    return store
