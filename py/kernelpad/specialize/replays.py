"""Finds the host code that only feeds the device, which the runtime need not follow in step."""

import re
from collections.abc import Sequence

from kernelpad.executable.code import Block, Function, Instruction
from kernelpad.executable.shaders import FAULTS, LOG, Shader

# These do the same to the device whenever their operands are the same, and read no data.
_REPEATABLE = re.compile(
    r"(arith|math)\..*|launch|fail|cf\.assert|scf\.(for|if|index_switch)"
    r"|memref\.(copy|dim|rank|subview|transpose|\w*cast|\w+_shape)"
)
_ONCE_A_CALL = ("memref.alloc", "memref.dealloc", "memref.get_global", "func.call")


def is_repeatable(functions: Sequence[Function]) -> bool:
    """It may load the arguments of no axes, for that is how a framework passes a number."""
    entry = functions[0]
    numbers = {(register,) for register in entry.body.arguments}
    return all(
        _REPEATABLE.fullmatch(op.name)
        or op.name in _ONCE_A_CALL
        or (op.name == "memref.load" and function is entry and op.operands in numbers)
        for function in functions
        for top in function.body.instructions
        for op in top.walk()
    )


def mark_replays(block: Block, shaders: Sequence[Shader]) -> None:
    """Tells each such loop what it depends on."""
    for loop in block.instructions:
        for inner in loop.blocks:
            mark_replays(inner, shaders)
        _, *ops = loop.walk()
        launched = [shaders[n] for op in ops if op.name == "launch" for n in op.details["shaders"]]
        if not launched or any(shader.messages for shader in launched):
            continue
        own = {op.results[0]: op.details["slot"] for op in ops if "slot" in op.details}
        others = [
            op
            for op in ops
            if not (_REPEATABLE.fullmatch(op.name) or "slot" in op.details)
            and not (op.name == "memref.dealloc" and op.operands[0] in own)
        ]
        if loop.name == "scf.for" and "unsigned_bits" not in loop.details and not others:
            loop.add(inputs=_inputs(loop), slots=tuple(sorted({*own.values()})))
        elif loop.name == "scf.while" and others and _may_run_ahead(loop, others, launched):
            written, loads = {*_written(ops, shaders)}, _following(loop, _loads(loop))
            changing = _following(loop, loads | _made_and_carried(loop))
            is_steady = _is_only_computed_with(loop, changing)
            loop.add(
                inputs=(inputs := _inputs(loop)),
                written=tuple(each for each in inputs if each in written),
                tested=tuple(sorted(changing if is_steady else loads)),
                is_steady=is_steady,
            )


def _inputs(loop: Instruction) -> tuple[int, ...]:
    _, *ops = loop.walk()
    blocks = [each for op in (loop, *ops) for each in op.blocks]
    made = {n for op in ops for n in op.results} | {n for b in blocks for n in b.arguments}
    used = {n for op in (*ops, *(b.end for b in blocks)) for n in op.operands}
    return tuple(sorted(used - made))


def _may_run_ahead(
    loop: Instruction, others: Sequence[Instruction], launched: Sequence[Shader]
) -> bool:
    """True if what it loads only tells it when to stop, and a turn too many can be undone."""
    tops = _tops(loop)
    reports = (each.arguments[0] in (FAULTS, LOG) for x in launched for each in x.bindings)
    return (
        all(op.name == "memref.load" and op in tops for op in others)
        and not any(reports)
        and not any(op.name in ("memref.dim", "memref.rank") for op in tops)
        and not any(op.blocks and op.results for op in tops)
        and _is_only_computed_with(loop, _following(loop, _loads(loop)))
    )


def _tops(loop: Instruction) -> list[Instruction]:
    return [op for block in loop.blocks for op in block.instructions]


def _flows(loop: Instruction) -> list[tuple[int, int]]:
    """From each register that a block of a while loop gives, to the argument that gets it."""
    before, after = loop.blocks
    return [
        *zip(before.end.operands[1:], after.arguments, strict=True),
        *zip(after.end.operands, before.arguments, strict=True),
    ]


def _loads(loop: Instruction) -> set[int]:
    return {op.results[0] for op in _tops(loop) if op.name == "memref.load"}


def _made_and_carried(loop: Instruction) -> set[int]:
    """Such as a counter, where an array only changes places."""
    made = {each for op in _tops(loop) for each in op.results}
    return {source for source, _ in _flows(loop) if source in made}


def _following(loop: Instruction, registers: set[int]) -> set[int]:
    """With those of the loop that depend on them."""
    found, count = {*registers}, -1
    while count < (count := len(found)):
        for op in _tops(loop):
            if not found.isdisjoint(op.operands):
                found.update(op.results)
        found.update([target for source, target in _flows(loop) if source in found])
    return found


def _is_only_computed_with(loop: Instruction, registers: set[int]) -> bool:
    """True if they come of loads and arithmetic, and nothing else that the loop does uses them."""
    tops = _tops(loop)
    others = [op for top in tops if not top.is_arithmetic for op in top.walk()]
    used = (op.operands for op in (*others, *(b.end for op in others for b in op.blocks)))
    made = (op.results for op in others if op.name != "memref.load")
    return all(map(registers.isdisjoint, (*used, *made)))


def _written(ops: Sequence[Instruction], shaders: Sequence[Shader]) -> set[int]:
    """The registers whose arrays they may write."""
    found = set[int]()
    for op in reversed(ops):
        if op.name == "launch":
            bindings = (each for n in op.details["shaders"] for each in shaders[n].bindings)
            stored = (at for x in bindings if x.stored_on is not None for at in x.arguments)
            found.update(op.operands[6 + at] for at in stored if at >= 0)
        elif op.name == "memref.copy":
            found.add(op.operands[1])
        elif op.blocks:
            found.update(op.operands, *(block.end.operands for block in op.blocks))
        elif not found.isdisjoint(op.results):
            found.update(op.operands)
    return found
