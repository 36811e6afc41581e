"""Finds the arguments that an entry may store to. Only their aliasing matters."""

from collections.abc import Iterable

from kernelpad.executable.code import ArrayType, Executable, Instruction


def written_arguments(executable: Executable) -> set[int]:
    """By position. What a callee or a runner's helper is given counts as written."""
    entry = executable.functions[0]
    ops = [op for top in entry.body.instructions for op in top.walk()]
    written = {register for op in ops for register in _stored(op, executable)}
    count = -1
    while count < (count := len(written)):
        for op in reversed(ops):
            made = [*op.results, *(each for block in op.blocks for each in block.arguments)]
            if any(isinstance(entry.types[each], ArrayType) for each in written.intersection(made)):
                written.update(op.operands, *(block.end.operands for block in op.blocks))
    return {at for at, register in enumerate(entry.body.arguments) if register in written}


def _stored(op: Instruction, executable: Executable) -> Iterable[int]:
    match op.name:
        case "launch":
            bindings = (b for n in op.details["shaders"] for b in executable.shaders[n].bindings)
            return [
                op.operands[6 + at]
                for each in bindings
                for at in each.arguments
                if each.stored_on is not None and at >= 0 and at not in each.only_read
            ]
        case "memref.copy":
            return op.operands[1:]
        case "memref.store" | "memref.atomic_rmw" | "memref.dealloc" | "func.call" | "external":
            return op.operands
    return ()
