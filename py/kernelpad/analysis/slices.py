"""Follows an element of a subview back to its sources, within whose axes it must lie too.

As a last tile often does, a subview may reach past its source, so long as no element out there is
touched. That cannot be followed through a branch, a loop or a reshape, so one that goes into any of
those must fit as a whole.
"""

import operator
from collections.abc import Callable, Iterator, Sequence

from xdsl.dialects import memref
from xdsl.ir import Operation, SSAValue

from kernelpad.analysis.views import Number, Window, window_of
from kernelpad.ir.builder import Index
from kernelpad.ir.dialects.memref import RankOp
from kernelpad.ir.traits import accesses_of, is_view

Binary = Callable[[Number, Number], Number]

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


def point_in(
    window: Window[Number], indices: Sequence[Number], add: Binary[Number], mul: Binary[Number]
) -> list[Number]:
    """Where an element of a view is in its source."""
    point = [*window.starts]
    for (axis, step), index in zip(window.moves, indices, strict=True):
        if axis is not None:
            point[axis] = add(point[axis], mul(index, step))
    return point


def points_behind(
    array: SSAValue,
    point: Sequence[Number],
    read: Callable[[Index], Number],
    add: Binary[Number] = operator.add,
    mul: Binary[Number] = operator.mul,
) -> Iterator[tuple[SSAValue, Sequence[Number]]]:
    """The source of each subview behind the array, nearest first, and the element's place in it."""
    while isinstance(op := array.owner, Operation) and _keeps_axes(op):
        array = op.operands[0]
        # Only a reshape needs sizes, so the point stands in for them.
        point = point_in(window_of(op, point, point, read), point, add, mul)
        if isinstance(op, memref.SubviewOp):
            yield array, point
