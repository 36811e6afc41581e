"""An `Executable`: shaders, buffers with their lifetimes, and the host code that launches them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, cast

from kernelpad.executable.serial import Routine
from kernelpad.executable.shaders import Shader
from kernelpad.ir.diagnostics import Diagnostic
from kernelpad.ir.types import HOST_SCALARS

MAX_PERIOD = 6  # Steps until the arrays of a time loop are back in their roles.
# How the host holds each type. The narrow floats are rounded before they are stored.
HOST_FORMATS = {
    **{
        "i1": "bool",
        "i8": "int8",
        "i16": "int16",
        "i32": "int32",
        "i64": "int64",
        "index": "int64",
    },
    **{"f16": "float32", "bf16": "float32", "f32": "float32", "f64": "float64"},
}


def bytes_counted(element: str, count: int = 1) -> int:
    """Against the memory limit."""
    return count * max(1, HOST_SCALARS[element] // 8)


@dataclass(frozen=True, eq=False)
class Instruction:
    """Named for the op that it does, if MLIR has one. Operands and results are registers."""

    name: str
    operands: tuple[int, ...] = ()
    results: tuple[int, ...] = ()
    details: Mapping[str, Any] = field(default_factory=dict)
    blocks: tuple["Block", ...] = ()
    line: int | None = None
    column: int | None = None

    @property
    def is_arithmetic(self) -> bool:
        return self.name.startswith(("arith.", "math."))

    def add(self, **details: Any) -> None:
        """While its executable is being made."""
        cast(dict[str, Any], self.details).update(details)

    def walk(self) -> Iterator["Instruction"]:
        yield self
        for block in self.blocks:
            for instruction in block.instructions:
                yield from instruction.walk()


@dataclass(frozen=True, eq=False)
class Block:
    arguments: tuple[int, ...]
    instructions: tuple[Instruction, ...]
    end: Instruction  # Its operands are what the block gives.


@dataclass(frozen=True)
class ArrayType:
    """None stands for what is dynamic, and for the shape of an unranked array."""

    element: str
    shape: tuple[int | None, ...] | None
    strides: tuple[int | None, ...]


@dataclass(frozen=True, eq=False)
class Function:
    name: str
    registers: tuple[Any, ...]  # As a call starts: the constants, and None for the rest.
    types: tuple[str | ArrayType, ...]  # Of the registers.
    body: Block
    parameter_types: tuple[str, ...]
    result_types: tuple[str, ...]
    result_elements: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Global:
    name: str
    line: int
    element: str
    shape: tuple[int, ...]
    is_constant: bool
    # Its first elements, as the host holds them: all, one for all, or none. None if it is extern.
    contents: bytes | None


@dataclass(frozen=True)
class Lifetime:
    """Of an array, in steps of the entry."""

    name: str
    bytes: int
    first: int
    last: int


@dataclass(frozen=True, eq=False)
class Slot:
    """One device buffer, for arrays that are never alive together."""

    bytes: int
    arrays: tuple[Lifetime, ...]


@dataclass(frozen=True, eq=False)
class Event:
    """What a record in a routine's log stands for. The record is this one's number, then values."""

    instruction: Instruction  # It prints or fails. Its operands count the values from 0.
    types: tuple[str, ...]  # Of the values. "array" is an array's number, and stands for its name.


@dataclass(frozen=True, eq=False)
class Serial:
    """The host code that is compiled. `serial.py` says how to run it."""

    module: bytes
    routines: tuple[Routine, ...]
    events: tuple[Event, ...]
    names: tuple[str, ...]  # Of its scratch arrays.
    log: int  # The address of the first record.
    heap: int  # The address from which the caller lays out its arrays.
    is_exact: bool  # False if the last bit of an f64 may differ from that of `ir/scalars.py`.


@dataclass(frozen=True, eq=False)
class Executable:
    functions: tuple[Function, ...]  # The entry first.
    globals: tuple[Global, ...] = ()
    shaders: tuple[Shader, ...] = ()
    slots: tuple[Slot, ...] = ()
    notes: tuple[Diagnostic, ...] = ()  # For each run to pass on.
    is_repeatable: bool = False  # Its host code reads no array that has axes, and prints nothing.
    serial: Serial | None = None
