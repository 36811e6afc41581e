"""An executable as text for people, and as JSON for other programs."""

import math
from base64 import b64decode, b64encode
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields, is_dataclass
from typing import Any

from kernelpad.executable.code import (
    ArrayType,
    Block,
    Event,
    Executable,
    Function,
    Global,
    Instruction,
    Lifetime,
    Serial,
    Slot,
)
from kernelpad.executable.effort import Effort, Loop
from kernelpad.executable.serial import Routine
from kernelpad.executable.shaders import Bound, Member, Message, Scratch, Shader, Stray
from kernelpad.ir.diagnostics import Diagnostic

_RECORDS = {
    kind.__name__: kind
    for kind in (
        *(Executable, Function, Block, Instruction, Global, Slot, Lifetime, Diagnostic),
        *(Shader, Bound, Member, Message, Scratch, Stray, Effort, Loop),
        *(ArrayType, Serial, Routine, Event),
    )
}
_SHOWN = ("shaders", "slot", "function", "routine", "global", "predicate", "name", "shape", "cases")


def as_json(value: Any) -> Any:
    """Each object says what it `is`. So does a float that JSON has no number for."""
    if is_dataclass(value):
        members = {each.name: as_json(getattr(value, each.name)) for each in fields(value)}
        return {"is": type(value).__name__, **members}
    if isinstance(value, Mapping):
        return {"is": "details", **{key: as_json(each) for key, each in value.items()}}
    if isinstance(value, bytes):
        return {"is": "bytes", "text": b64encode(value).decode()}
    if isinstance(value, float) and not math.isfinite(value):
        return {"is": "float", "text": str(value)}
    return [*map(as_json, value)] if isinstance(value, tuple | list) else value


def from_json(value: Any) -> Any:
    if not isinstance(value, dict):
        return tuple(map(from_json, value)) if isinstance(value, list) else value
    members = {key: from_json(each) for key, each in value.items() if key != "is"}
    if convert := {"bytes": b64decode, "float": float}.get(value["is"]):
        return convert(members["text"])
    return members if value["is"] == "details" else _RECORDS[value["is"]](**members)


def as_text(executable: Executable) -> str:
    """Without the code of its shaders. A register that holds a constant is shown as that."""
    lines = [
        f"shader {n}: {s.entry_point}, line {s.line}" for n, s in enumerate(executable.shaders)
    ]
    for number, slot in enumerate(executable.slots):
        lives = (f"{each.name} from {each.first} to {each.last}" for each in slot.arrays)
        lines.append(f"slot {number}: {slot.bytes} bytes for {', '.join(lives)}")
    for function in executable.functions:
        lines += [f"function {function.name}", *_lines(function.body, function.registers, "  ")]
    return "\n".join(lines) + "\n"


def _lines(block: Block, constants: Sequence[Any], indent: str) -> Iterator[str]:
    def names(registers: Sequence[int]) -> str:
        return ", ".join(f"r{n}" if constants[n] is None else str(constants[n]) for n in registers)

    if block.arguments:
        yield f"{indent}({names(block.arguments)}):"
    for op in (*block.instructions, block.end):
        details = (f"{key}={op.details[key]}" for key in _SHOWN if op.details.get(key, "") != "")
        words = [names(op.results), "=" * bool(op.results), op.name, names(op.operands), *details]
        yield indent + " ".join(filter(None, words))
        for inner in op.blocks:
            yield from _lines(inner, constants, indent + "  ")
