"""JavaScript that hands a serial loop or a call to its routine in WebAssembly."""

from functools import cached_property
from typing import cast

from kernelpad.executable.code import (
    ArrayType,
    Block,
    Event,
    Executable,
    Function,
    Instruction,
    Serial,
)
from kernelpad.export.instructions import InstructionWriter
from kernelpad.export.javascript import Code, call, record
from kernelpad.export.parts import Parts
from kernelpad.export.statements import Statements, at_line
from kernelpad.ir.types import FLOAT_BITS


class Routines:
    """Those of one executable."""

    def __init__(self, executable: Executable, parts: Parts) -> None:
        self._executable, self._parts = executable, parts
        self._serial = cast(Serial, executable.serial)

    def is_innermost(self, op: Instruction) -> bool:
        return self._serial.routines[op.details["routine"]].is_innermost

    def run(self, op: Instruction, caller: Statements) -> str:
        """An expression for the list of its results."""
        number, declared = op.details["routine"], self._executable.globals
        routine = self._serial.routines[number]
        globals = {
            at: call("globalView", at_line(op), self._parts.global_(declared[at]))
            for at in routine.globals
        }
        arguments = caller.values([*op.operands, *routine.captured])
        results = [_crossing(caller.function.types[each]) for each in op.results]
        details = self._name, number, arguments, results, *[globals] * bool(globals)
        return f"await {call('runRoutine', at_line(op), *details)}"

    @cached_property
    def _name(self) -> Code:
        serial, name = self._serial, self._parts.declarations.name
        events = [*map(self._event, serial.events)]
        members = record(log=serial.log, heap=serial.heap, names=serial.names, events=events)
        return name("serial", {"code": name("wasm", serial.module), **members})

    def _event(self, event: Event) -> tuple[str, Code]:
        """The types of its values, and a function of them that prints or fails."""
        types = tuple("i64" if type == "array" else type for type in event.types)
        body = Block(tuple(range(len(types))), (), Instruction("yield"))
        function = Function("", (None,) * len(types), types, body, (), (), ())
        writer = InstructionWriter(self._executable, function, self._parts)
        if event.instruction.name != "over_budget":  # A module has no limit on memory.
            writer.write(event.instruction)
        parameters = ", ".join(["at", *writer.values(body.arguments)])
        happen = Code(f"({parameters}) => {{ {''.join(writer.finish())} }}")
        return "".join(str(_crossing(type)) for type in event.types), happen


def _crossing(type: str | ArrayType) -> str | int:
    """How a value crosses from WebAssembly."""
    if isinstance(type, ArrayType):
        return len(type.strides)
    return "f" if type in FLOAT_BITS else "a" if type == "array" else "i"
