"""Follows an element of a subview back to its sources, within whose axes it must lie too.

As a last tile often does, a subview may reach past its source, so long as no element out there is
touched. That cannot be followed through a branch, a loop or a reshape, so one that goes into any of
those must fit as a whole.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from xdsl.dialects import memref
from xdsl.ir import Operation, SSAValue

from kernelpad.ir.builder import Index
from kernelpad.ir.dialects.memref import RankOp, TransposeOp, kept_axes, slice_of
from kernelpad.ir.traits import accesses_of, is_view

Number = TypeVar("Number")

_RESHAPES = memref.CollapseShapeOp | memref.ExpandShapeOp
_FORGETS_AXES = memref.ReinterpretCastOp | memref.ExtractStridedMetaDataOp | memref.DimOp | RankOp


def _keeps_axes(op: Operation) -> bool:
    return is_view(op) and not isinstance(op, _RESHAPES | memref.ReinterpretCastOp)


def must_fit(op: Operation) -> bool:
    """True for a subview that must lie within its source, whichever elements are touched."""
    return isinstance(op, memref.SubviewOp) and _goes_out_of_sight(op.result)


def _goes_out_of_sight(array: SSAValue) -> bool:
    return any(
        _goes_out_of_sight(user.results[0])
        if _keeps_axes(user)
        else not (accesses_of(user) or isinstance(user, _FORGETS_AXES))
        for user in (use.operation for use in array.uses)
    )


def points_behind(
    array: SSAValue, point: Sequence[Number], place: Callable[[Index, Index, Number | None], Number]
) -> Iterator[tuple[SSAValue, Sequence[Number]]]:
    """The source of each subview behind the array, nearest first, and the element's place in it.

    `place` takes an offset, a stride and an index, which is None for an axis that is dropped.
    """
    while isinstance(op := array.owner, Operation) and _keeps_axes(op):
        array = op.operands[0]
        if isinstance(op, memref.SubviewOp):
            (starts, _, steps), at = slice_of(op), dict(zip(kept_axes(op), point, strict=True))
            point = [place(starts[axis], steps[axis], at.get(axis)) for axis in range(len(starts))]
            yield array, point
        elif isinstance(op, TransposeOp):
            point = [point[op.axes.index(axis)] for axis in range(len(point))]
