"""The flat memories of a kernel, and its memrefs as views of them."""

from dataclasses import dataclass, field

from xdsl.ir import Operation, SSAValue

from kernelpad.analysis.polynomial import Polynomial
from kernelpad.analysis.views import View
from kernelpad.ir.diagnostics import error
from kernelpad.ir.types import dense_strides, in_workgroup_space, layout_of, memref_type, shape_of


@dataclass(eq=False)
class Memory:
    """A device buffer, or a kernel's own array."""

    root: SSAValue
    argument: int | None = None
    shared: int | None = None  # The size of an argument that is workgroup memory.
    accesses: list[tuple[Operation, Polynomial]] = field(default_factory=list)
    written: set[SSAValue] = field(default_factory=set)  # The roots of the views stored through.

    @property
    def is_local(self) -> bool:
        return self.argument is None or self.shared is not None

    @property
    def count(self) -> int:
        """The elements of a local array."""
        return memref_type(self.root).element_count() if self.shared is None else self.shared

    @property
    def is_private(self) -> bool:
        return self.argument is None and not in_workgroup_space(self.root.type)


@dataclass(frozen=True)
class MemoryView(View):
    memory: Memory


def view_of_local(op: Operation) -> MemoryView:
    array = op.results[0]
    sizes = [size or 0 for size in shape_of(array.type)]
    if layout_of(memref_type(array)) != (0, dense_strides(sizes)):
        raise error(op, "a kernel's own memory cannot have a layout. Take a subview of it.")
    sizes, strides = ([*map(Polynomial.of, each)] for each in (sizes, dense_strides(sizes)))
    return MemoryView(Polynomial.of(0), sizes, strides, array, Memory(array))
