"""Gives temporary arrays their buffers."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from kernelpad.executable.code import Block, Function, Instruction, Lifetime, Slot

_OWNING = ("memref.alloc", "memref.dealloc")


def without_arrays(block: Block, arrays: Collection[int]) -> Block:
    """Less the instructions that make and free the arrays in these registers."""
    kept = []
    for each in block.instructions:
        if each.blocks:
            kept.append(replace(each, blocks=tuple(without_arrays(b, arrays) for b in each.blocks)))
        elif each.name not in _OWNING or (each.results or each.operands)[0] not in arrays:
            kept.append(each)
    return replace(block, instructions=tuple(kept))


def assign_slots(entry: Function, sizes: Mapping[Instruction, int]) -> tuple[Slot, ...]:
    """To each allocation of a known size that is freed in its own block, largest first."""
    top = [each for instruction in entry.body.instructions for each in instruction.walk()]
    times = {instruction: time for time, instruction in enumerate(top)}
    lives: dict[Instruction, Lifetime] = {}
    for block in (entry.body, *(block for each in top for block in each.blocks)):
        made = {each.results[0]: each for each in block.instructions if each in sizes}
        for free in (each for each in block.instructions if each.name == "memref.dealloc"):
            if op := made.pop(free.operands[0], None):
                lives[op] = Lifetime(op.details["name"], sizes[op], times[op], times[free])
    slots: list[list[Lifetime]] = []
    for op, life in sorted(lives.items(), key=lambda pair: -pair[1].bytes):
        free = (n for n, slot in enumerate(slots) if all(_are_apart(life, each) for each in slot))
        if (number := next(free, len(slots))) == len(slots):
            slots.append([])
        slots[number].append(life)
        op.add(slot=number)
    return tuple(Slot(slot[0].bytes, tuple(slot)) for slot in slots)


def _are_apart(a: Lifetime, b: Lifetime) -> bool:
    return a.last < b.first or b.last < a.first
