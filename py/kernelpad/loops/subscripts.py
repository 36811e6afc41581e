"""Follows an access through views, to its subscripts in each array that it is part of."""

from collections.abc import Hashable, Sequence

from xdsl.dialects import memref
from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Operation, SSAValue

from kernelpad.analysis.aliases import root_of
from kernelpad.analysis.polynomial import Polynomial
from kernelpad.analysis.reader import maker_of
from kernelpad.analysis.views import window_of
from kernelpad.ir.dialects.memref import groups_of, slice_of
from kernelpad.ir.traits import Access, is_view, view_source
from kernelpad.ir.types import layout_of, memref_type, shape_of
from kernelpad.loops.integers import LoopIntegers

Subscripts = Sequence[Polynomial]
FLAT = "flat"  # The last level: one subscript, counted from the start of the root's memory.


def levels_of(integers: LoopIntegers, access: Access) -> dict[Hashable, Subscripts]:
    """By array, from the one that is accessed towards its root, for as far as they are known."""
    array, levels = access.array, dict[Hashable, Subscripts]()
    if not isinstance(array.type, MemRefType):
        return levels
    if access.indices is None:
        rank = array.type.get_num_dims()
        subscripts = [integers.any_below(integers.size(array, axis)) for axis in range(rank)]
    else:
        subscripts = list(map(integers.read, access.indices))
    while True:
        levels[array] = subscripts
        view = maker_of(array)
        if view_source(array) is None:
            levels[root_of(array)] = subscripts
            flat = _flattened(integers, array, subscripts)
        elif isinstance(view, memref.ReinterpretCastOp):
            (offset,), _, strides = slice_of(view)
            flat = _sum(integers.read(offset), subscripts, list(map(integers.read, strides)))
            if _may_be_shifted(view.source):
                return levels
        elif (inner := _in_source(integers, view, subscripts)) is not None:
            array, subscripts = view.operands[0], inner
            continue
        else:
            return levels
        if flat is not None:
            levels[FLAT] = [flat]
        return levels


def _may_be_shifted(array: SSAValue) -> bool:
    """True unless its offset counts its root's elements, from the start of that one's memory."""
    while (source := view_source(array)) is not None:
        if not (is_view(op := maker_of(array)) or isinstance(op, memref.ExtractStridedMetaDataOp)):
            return True
        array = source
    return False


def _sizes(integers: LoopIntegers, array: SSAValue) -> list[Polynomial]:
    return [integers.size(array, axis) for axis in range(len(shape_of(array.type)))]


def _sum(start: Polynomial, subscripts: Subscripts, strides: Subscripts) -> Polynomial:
    return sum(map(Polynomial.__mul__, subscripts, strides), start)


def _flattened(
    integers: LoopIntegers, array: SSAValue, subscripts: Subscripts
) -> Polynomial | None:
    type = memref_type(array)
    if type.layout.name != "strided":
        flat = Polynomial.of(0)
        for subscript, size in zip(subscripts, _sizes(integers, array), strict=True):
            flat = flat * size + subscript
        return flat
    offset, strides = layout_of(type)
    if offset is None or None in strides:
        return None
    return _sum(Polynomial.of(offset), subscripts, [Polynomial.of(s or 0) for s in strides])


def _in_source(
    integers: LoopIntegers, view: Operation, subscripts: Subscripts
) -> Subscripts | None:
    if not is_view(view) or not isinstance((source := view.operands[0]).type, MemRefType):
        return None
    if isinstance(view, memref.CollapseShapeOp):
        return _expanded(integers, view, subscripts)
    sizes = _sizes(integers, source), _sizes(integers, view.results[0])
    starts, moves = window_of(view, *sizes, integers.read)
    inner = [*starts]
    for subscript, (axis, step) in zip(subscripts, moves, strict=True):
        if axis is not None:
            inner[axis] += subscript * step
    return inner


def _expanded(
    integers: LoopIntegers, view: memref.CollapseShapeOp, subscripts: Subscripts
) -> Subscripts | None:
    shape = shape_of(view.operands[0].type)
    inner = [Polynomial.of(0)] * len(shape)
    for rest, group in zip(subscripts, groups_of(view), strict=True):
        first, *faster = [axis for axis in group if shape[axis] != 1] or group[:1]
        for axis in reversed(faster):
            if not (size := shape[axis]):
                return None
            slower = integers.quotient(rest, size)
            inner[axis], rest = rest - slower * size, slower
        inner[first] = rest
    return inner
