"""Gives temporary arrays their buffers, and finds the loops that can be replayed."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, cast

from kernelpad.executable.code import Block, Function, Instruction, Lifetime, Slot
from kernelpad.executable.shaders import Shader

# These do the same to the device whenever their operands are the same, and read no data.
_REPEATABLE = re.compile(
    r"(arith|math)\..*|launch|fail|cf\.assert|scf\.(for|if|index_switch)"
    r"|memref\.(copy|dim|rank|subview|transpose|\w*cast|\w+_shape)"
)
_ONCE_A_CALL = ("memref.alloc", "memref.dealloc", "memref.get_global", "func.call")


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
        _add(op, slot=number)
    return tuple(Slot(slot[0].bytes, tuple(slot)) for slot in slots)


def _are_apart(a: Lifetime, b: Lifetime) -> bool:
    return a.last < b.first or b.last < a.first


def _add(instruction: Instruction, **details: Any) -> None:
    cast(dict[str, Any], instruction.details).update(details)


def is_repeatable(functions: Sequence[Function]) -> bool:
    ops = (op for each in functions for top in each.body.instructions for op in top.walk())
    return all(_REPEATABLE.fullmatch(op.name) or op.name in _ONCE_A_CALL for op in ops)


def mark_replays(block: Block, shaders: Sequence[Shader]) -> None:
    """Tells each loop that only feeds the device what it depends on."""
    for loop in block.instructions:
        for inner in loop.blocks:
            mark_replays(inner, shaders)
        if loop.name != "scf.for" or "unsigned_bits" in loop.details:
            continue
        _, *ops = loop.walk()
        own = {op.results[0]: op.details["slot"] for op in ops if "slot" in op.details}
        launched = [shaders[n] for op in ops if op.name == "launch" for n in op.details["shaders"]]
        is_repeatable = all(
            _REPEATABLE.fullmatch(op.name)
            or "slot" in op.details
            or (op.name == "memref.dealloc" and op.operands[0] in own)
            for op in ops
        )
        if is_repeatable and launched and not any(shader.messages for shader in launched):
            blocks = [each for op in (loop, *ops) for each in op.blocks]
            made = {n for op in ops for n in op.results} | {n for b in blocks for n in b.arguments}
            used = {n for op in (*ops, *(b.end for b in blocks)) for n in op.operands}
            _add(loop, inputs=tuple(sorted(used - made)), slots=tuple(sorted({*own.values()})))
