"""Follows memrefs through their views, down to a position in one flat memory."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from xdsl.dialects import memref
from xdsl.ir import Operation, SSAValue

from kernelpad.analysis.polynomial import Polynomial
from kernelpad.ir.builder import Index
from kernelpad.ir.diagnostics import error
from kernelpad.ir.dialects.memref import TransposeOp, groups_of, kept_axes, mixed, slice_of
from kernelpad.ir.types import (
    dense_strides,
    in_workgroup_space,
    layout_of,
    memref_type,
    shape_of,
)


@dataclass(eq=False)
class Memory:
    """A device buffer, or a kernel's own array."""

    root: SSAValue
    argument: int | None = None
    shared: int | None = None  # The size of an argument that is workgroup memory.
    accesses: list[tuple[Operation, Polynomial]] = field(default_factory=list)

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
class View:
    memory: Memory
    offset: Polynomial
    sizes: list[Polynomial]
    strides: list[Polynomial]
    root: SSAValue  # The argument or the kernel's own array that it is made from.

    def position(self, indices: list[Polynomial]) -> Polynomial:
        terms = map(Polynomial.__mul__, indices, self.strides)
        return sum(terms, Polynomial.of(0)) + self.offset


def view_of_local(op: Operation) -> View:
    array = op.results[0]
    sizes = [size or 0 for size in shape_of(array.type)]
    if layout_of(memref_type(array)) != (0, dense_strides(sizes)):
        raise error(op, "a kernel's own memory cannot have a layout. Take a subview of it.")
    sizes, strides = ([*map(Polynomial.of, each)] for each in (sizes, dense_strides(sizes)))
    return View(Memory(array), Polynomial.of(0), sizes, strides, array)


def derive(op: Operation, source: View, read: Callable[[Index], Polynomial]) -> View:
    """The view that a view op makes of its source."""
    match op:
        case memref.SubviewOp():
            starts, sizes, steps = ([*map(read, part)] for part in slice_of(op))
            axes = kept_axes(op)
            strides = [source.strides[axis] * steps[axis] for axis in axes]
            sizes, source = (
                [sizes[a] for a in axes],
                replace(source, offset=source.position(starts)),
            )
        case memref.ReinterpretCastOp():
            (offset,), sizes, strides = ([*map(read, part)] for part in slice_of(op))
            source = replace(source, offset=offset)
        case TransposeOp():
            sizes, strides = ([each[a] for a in op.axes] for each in (source.sizes, source.strides))
        case memref.CollapseShapeOp():
            sizes, strides = [], []
            for group in groups_of(op):
                sizes.append(math.prod((source.sizes[a] for a in group), start=Polynomial.of(1)))
                wide = [axis for axis in group if source.sizes[axis].terms != {(): 1}]
                strides.append(source.strides[(wide or group)[-1]])
        case memref.ExpandShapeOp():
            sizes = [*map(read, mixed(op.static_output_shape.get_values(), op.output_shape))]
            strides = [Polynomial.of(1)] * len(sizes)
            for stride, group in zip(source.strides, groups_of(op), strict=True):
                for axis in reversed(group):
                    strides[axis], stride = stride, stride * sizes[axis]
        case _:
            return source
    return replace(source, sizes=sizes, strides=strides)
