"""Finds room in a buffer for those of a kernel's own arrays that the device cannot hold.

Each block of a dispatch has a part of the buffer: its workgroup arrays, then each thread's.
"""

from collections.abc import Sequence
from typing import cast

from xdsl.ir import Operation, SSAValue

from kernelpad.ir.builder import Builder, Index, named, walk
from kernelpad.ir.diagnostics import error, format_bytes
from kernelpad.ir.traits import allocated_by
from kernelpad.ir.types import bytes_of
from kernelpad.legalize.geometry import block_number, room_in, rounds_of
from kernelpad.legalize.kernel import Kernel
from kernelpad.legalize.variant import Variant
from kernelpad.legalize.views import Memory
from kernelpad.lower.gpu import thread_count, thread_number

_MOST_IN_VARIABLES = 7 << 10  # Of the 8 KiB that WGSL promises a function, and Safari holds it to.
# Mesa's software driver takes seconds to compile a longer array that is indexed at run time, and
# minutes for one of a thousand elements.
_MOST_INDEXED = 64
_MOST_FOR_A_THREAD = 512 << 10  # As in CUDA.


def spill(kernel: Kernel, memories: Sequence[Memory]) -> dict[Memory, SSAValue]:
    """Chooses among a kernel's own arrays, and gives the element at which each then starts."""
    variant = kernel.variant
    shared = _largest([each for each in memories if not each.is_private], variant.workgroup_excess)
    private = _too_long([each for each in memories if each.is_private], variant)
    if not shared and not private:
        return {}
    for_block, for_thread = kernel.spilled_bytes = _bytes(shared), _bytes(private)
    if for_thread > _MOST_FOR_A_THREAD:
        raise error(
            cast(Operation, private[-1].root.owner),
            f"{format_bytes(for_thread)} is too large for a thread's own memory: the limit is "
            f"{format_bytes(_MOST_FOR_A_THREAD)}. Pass the kernel a buffer.",
        )
    builder = Builder.at_start(kernel.function.body.block, kernel.function)
    threads, thread = _threads(builder, variant)
    # In pairs of words, which suits either width of element and keeps the numbers small.
    part = builder.add(for_block // 8, builder.mul(threads, for_thread // 8) if private else 0)
    first = builder.mul(block_number(builder), part)
    own = builder.add(builder.add(first, for_block // 8), builder.mul(thread, for_thread // 8))
    starts = {}
    for group, at in ((shared, first), (private, own)):
        for memory in group:
            start = builder.value(builder.mul(at, 8 // bytes_of(memory.root)))
            starts[memory] = named(start, f"{memory.root.name_hint or 'array'}_start")
            at = builder.add(at, _bytes([memory]) // 8)
    return starts


def has_long_arrays(function: Operation) -> bool:
    made = (array for op in walk(function) for array in allocated_by(op))
    return any(Memory(array).is_private and Memory(array).count > _MOST_INDEXED for array in made)


def _bytes(memories: Sequence[Memory]) -> int:
    return sum(8 * -(-memory.count * bytes_of(memory.root) // 8) for memory in memories)


def _too_long(private: Sequence[Memory], variant: Variant) -> list[Memory]:
    slow = [memory for memory in private if variant.spill_indexed and _is_long_and_indexed(memory)]
    others = [memory for memory in private if memory not in slow]
    room = _MOST_IN_VARIABLES // rounds_of(variant)  # An invocation may hold several threads'.
    return slow + _largest(others, _bytes(others) - room)


def _is_long_and_indexed(memory: Memory) -> bool:
    is_indexed = any((at - at.constant).terms for _, at in memory.accesses)
    return is_indexed and memory.count > _MOST_INDEXED


def _largest(memories: Sequence[Memory], excess: int) -> list[Memory]:
    """The fewest that free so many bytes."""
    chosen: list[Memory] = []
    for memory in sorted(memories, key=lambda each: -_bytes([each])):
        if _bytes(chosen) < excess:
            chosen.append(memory)
    return chosen


def shared_out(variant: Variant) -> int:
    """The threads of a block that is padded or too large, counting the idle ones. Else 0."""
    if variant.invocations:
        return variant.invocations * rounds_of(variant)
    return room_in(variant) if variant.is_padded else 0


def _threads(builder: Builder, variant: Variant) -> tuple[Index, Index]:
    """How many a block has, and which this is."""
    if threads := shared_out(variant):
        return threads, builder.id("thread_id", 0)
    return thread_count(builder, variant.block), thread_number(builder, variant.block)
