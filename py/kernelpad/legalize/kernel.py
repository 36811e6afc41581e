"""A kernel on its way to WGSL, with what the runtime must pass to it."""

from dataclasses import dataclass, field

from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType, i32
from xdsl.ir import Attribute, SSAValue

from kernelpad.executable.shaders import CLAIM, FAULTS, FaultKind, FieldKind, Message, Stray
from kernelpad.ir.builder import Builder, named
from kernelpad.ir.diagnostics import line_of
from kernelpad.ir.dialects.gpu_launch import FuncOp
from kernelpad.ir.types import bytes_of
from kernelpad.ir.unit import Options
from kernelpad.legalize.variant import Variant


@dataclass(frozen=True)
class Binding:
    argument: int
    writable: bool
    stored: frozenset[int] = frozenset()  # Of the arguments that share it, those written to.


@dataclass(frozen=True)
class Field:
    """A member of the kernel's uniform struct."""

    kind: FieldKind
    argument: int = 0
    axis: int = 0


@dataclass
class Kernel:
    function: FuncOp
    variant: Variant
    options: Options
    # What each new argument of the function stands for.
    roles: dict[SSAValue, Binding | Field] = field(default_factory=dict)
    messages: list[Message] = field(default_factory=list)
    strays: dict[int, Stray] = field(default_factory=dict)  # By the key in their records.
    handed_over: list[SSAValue] = field(default_factory=list)  # Arrays with 64-bit atomics.
    spilled_bytes: tuple[int, int] = (0, 0)  # For each block, and for each of its threads.
    # The element type of each argument whose buffer has several to a word, by position.
    packed: dict[int, Attribute] = field(default_factory=dict)
    converts_f16: bool = False  # Whether the device's own conversions may load and store f16.

    def add_argument(self, type: Attribute, name: str | None, role: Binding | Field) -> SSAValue:
        block = self.function.body.block
        argument = named(block.insert_arg(type, len(block.args)), name)
        self.roles[argument] = role
        self.function.update_type()
        return argument

    def argument_for(self, role: Binding | Field, type: Attribute, name: str) -> SSAValue:
        """Adds it, unless the kernel has it already."""
        found = next((value for value, each in self.roles.items() if each == role), None)
        return found or self.add_argument(type, name, role)

    def runtime_buffer(self, which: int, name: str) -> SSAValue:
        return self.argument_for(Binding(which, True), MemRefType(i32, [DYNAMIC_INDEX]), name)

    def binds(self, which: int) -> bool:
        return Binding(which, True) in self.roles.values()

    def claim(self, builder: Builder) -> None:
        """Keeps any stray access that follows from a failure from being reported in its place."""
        builder.store(builder.constant(1, i32), self.runtime_buffer(FAULTS, "faults"), [CLAIM])

    def report(self, builder: Builder, condition: SSAValue, kind: FaultKind) -> None:
        faults = self.runtime_buffer(FAULTS, "faults")
        failed = builder.when(condition)
        self.claim(failed)
        # The first fault causes the others, so it stays.
        first = failed.when(failed.compare("eq", failed.load(faults, [int(kind)]), 0))
        first.store(first.constant(max(1, line_of(builder.origin)), i32), faults, [int(kind)])

    @property
    def bindings(self) -> dict[SSAValue, Binding]:
        """In the order of their numbers. The uniform struct, if there is one, comes after them."""
        return {value: role for value, role in self.roles.items() if isinstance(role, Binding)}

    @property
    def fields(self) -> dict[SSAValue, Field]:
        """The widest first, so that none needs padding."""
        found = [(value, role) for value, role in self.roles.items() if isinstance(role, Field)]
        return dict(sorted(found, key=lambda pair: -bytes_of(pair[0])))
