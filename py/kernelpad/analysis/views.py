"""What each view op makes of its source, and the array that a chain of them starts from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import add, mul
from typing import Any, Generic, NamedTuple, TypeVar

from xdsl.dialects import memref
from xdsl.ir import Operation, SSAValue

from kernelpad.analysis.polynomial import Polynomial
from kernelpad.ir.builder import Index
from kernelpad.ir.dialects.memref import TransposeOp, groups_of, kept_axes, mixed, slice_of
from kernelpad.ir.traits import view_source

Number = TypeVar("Number", bound=Any)  # A polynomial, or anything else that adds and multiplies.
AnyView = TypeVar("AnyView", bound="View")


def base_of(array: SSAValue) -> SSAValue:
    """The value whose memory this one shares, and that shares no other's."""
    while (source := view_source(array)) is not None:
        array = source
    return array


class Window(NamedTuple, Generic[Number]):
    """Where a view's elements are in its source."""

    starts: Sequence[Number]  # The source's subscripts for the first element.
    # For each axis of the view: the axis of the source that it moves along, if any, and how far.
    moves: Sequence[tuple[int | None, Number]]


def sizes_of(
    op: Operation, source: Sequence[Number], read: Callable[[Index], Number]
) -> list[Number]:
    """The sizes of a view, given those of its source."""
    match op:
        case memref.SubviewOp():
            sizes = [*map(read, slice_of(op)[1])]
            return [sizes[axis] for axis in kept_axes(op)]
        case memref.ReinterpretCastOp():
            return [*map(read, slice_of(op)[1])]
        case TransposeOp():
            return [source[axis] for axis in op.axes]
        case memref.CollapseShapeOp():
            return [reduce(mul, (source[a] for a in axes), read(1)) for axes in groups_of(op)]
        case memref.ExpandShapeOp():
            return [*map(read, mixed(op.static_output_shape.get_values(), op.output_shape))]
    return [*source]


def window_of(
    op: Operation,
    source: Sequence[Number],
    sizes: Sequence[Number],
    read: Callable[[Index], Number],
) -> Window[Number]:
    """For any view but a `reinterpret_cast`, given its source's sizes and its own.

    A collapsed axis moves along the fastest of its parts, and on past that one's end.
    """
    starts, one = [read(0)] * len(source), read(1)
    moves: list[tuple[int | None, Number]]
    match op:
        case memref.SubviewOp():
            starts, _, steps = ([*map(read, part)] for part in slice_of(op))
            moves = [(axis, steps[axis]) for axis in kept_axes(op)]
        case TransposeOp():
            moves = [(axis, one) for axis in op.axes]
        case memref.CollapseShapeOp():
            parts = ([a for a in axes if source[a] != one] or axes for axes in groups_of(op))
            moves = [(axes[-1], one) for axes in parts]
        case memref.ExpandShapeOp():
            moves = [(None, one)] * len(sizes)
            for whole, axes in enumerate(groups_of(op)):
                step = one
                for axis in reversed(axes):
                    moves[axis], step = (whole, step), step * sizes[axis]
        case _:
            moves = [(axis, one) for axis in range(len(source))]
    return Window(starts, moves)


def place(
    op: Operation,
    offset: Number,
    source: Sequence[Number],
    strides: Sequence[Number],
    read: Callable[[Index], Number],
) -> tuple[Number, list[Number], list[Number]]:
    """The offset, sizes and strides of a view, given those of its source."""
    sizes = sizes_of(op, source, read)
    if isinstance(op, memref.ReinterpretCastOp):
        (start,), _, steps = slice_of(op)
        return read(start), sizes, [*map(read, steps)]
    starts, moves = window_of(op, source, sizes, read)
    offset = reduce(add, map(mul, starts, strides), offset)
    return offset, sizes, [step if axis is None else strides[axis] * step for axis, step in moves]


@dataclass(frozen=True)
class View:
    """Where an array's elements are in one flat memory."""

    offset: Polynomial
    sizes: list[Polynomial]
    strides: list[Polynomial]
    root: SSAValue  # The argument or the allocation that it is made from.

    def position(self, indices: Sequence[Polynomial]) -> Polynomial:
        terms = map(Polynomial.__mul__, indices, self.strides)
        return sum(terms, Polynomial.of(0)) + self.offset


def derive(op: Operation, source: AnyView, read: Callable[[Index], Polynomial]) -> AnyView:
    """The view that a view op makes of its source."""
    offset, sizes, strides = place(op, source.offset, source.sizes, source.strides, read)
    return replace(source, offset=offset, sizes=sizes, strides=strides)
