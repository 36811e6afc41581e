"""The lines of one JavaScript function, where each register has a generated name."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from kernelpad.executable.code import ArrayType, Function, Instruction
from kernelpad.export.javascript import Code, literal
from kernelpad.ir.types import FLOAT_BITS, INTEGER_BITS


class Statements:
    def __init__(self, function: Function) -> None:
        self.function = function
        self.aliases: dict[int, Code] = {}  # For registers that need no variable of their own.
        self.lines: list[str] = []
        self._indent = ""

    def emit(self, line: str) -> None:
        self.lines.append(self._indent + line)

    @contextmanager
    def braces(self, head: str) -> Iterator[None]:
        if head.startswith("else"):
            self.lines[-1] += f" {head} {{"
        else:
            self.emit(f"{head} {{")
        self._indent += "  "
        yield
        self._indent = self._indent[2:]
        self.emit("}")

    def _value(self, register: int) -> Code:
        constant, type = self.function.registers[register], self.function.types[register]
        if not isinstance(type, ArrayType) and type not in (*FLOAT_BITS, *INTEGER_BITS):
            return Code("null")  # A token.
        if constant is None:
            return self.aliases.get(register) or Code(f"v{register}")
        return literal(float(constant)) if type in FLOAT_BITS else Code(f"{int(constant)}n")

    def values(self, registers: Sequence[int]) -> list[Code]:
        return [*map(self._value, registers)]

    def numbers(self, registers: Sequence[int]) -> list[Code]:
        """Sizes and offsets are no bigints."""
        values = self.values(registers)
        return [Code(v[:-1] if v[-1] == "n" else f"Number({v})") for v in values]

    def define(self, registers: Sequence[int], value: str) -> None:
        names = [Code(f"v{register}") for register in registers]
        target = literal(names) if names[1:] else "".join(names)
        self.emit(f"const {target} = {value};" if names else f"{value};")

    def declare(self, registers: Sequence[int], values: Sequence[Code] = ()) -> None:
        pairs = zip(registers, values or [None] * len(registers), strict=True)
        if declared := [f"v{each}" + (f" = {value}" if value else "") for each, value in pairs]:
            self.emit(f"let {', '.join(declared)};")

    def assign(self, registers: Sequence[int], values: Sequence[Code]) -> None:
        pairs = [(Code(f"v{r}"), v) for r, v in zip(registers, values, strict=True) if v != f"v{r}"]
        if pairs:
            target, value = map(literal, zip(*pairs, strict=True)) if pairs[1:] else pairs[0]
            self.emit(f"{target} = {value};")


def at_line(op: Instruction) -> Code:
    """In a module, this notes the source line for a failure, and gives the machine."""
    return Code(f"at({op.line or 0})")
