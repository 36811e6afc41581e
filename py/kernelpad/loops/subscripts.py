"""Follows an access through views, to its subscripts in each array that it is part of."""

from collections.abc import Hashable, Sequence

from xdsl.dialects import memref
from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Operation, SSAValue

from kernelpad.analysis.aliases import root_of
from kernelpad.analysis.polynomial import Polynomial
from kernelpad.ir.builder import producer
from kernelpad.ir.dialects.memref import TransposeOp, groups_of, kept_axes, slice_of
from kernelpad.ir.types import layout_of, memref_type, shape_of
from kernelpad.loops.effects import ALL_VIEWS, Access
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
        view = producer(array, *ALL_VIEWS)
        if view is None:
            levels[root_of(array)] = subscripts
            flat = _flattened(integers, array, subscripts)
        elif isinstance(view, memref.ReinterpretCastOp):
            (offset,), _, strides = slice_of(view)
            flat = _sum(integers.read(offset), subscripts, list(map(integers.read, strides)))
            if _has_byte_view(view.source):
                return levels
        elif (inner := _in_source(integers, view, subscripts)) is not None:
            array, subscripts = view.operands[0], inner
            continue
        else:
            return levels
        if flat is not None:
            levels[FLAT] = [flat]
        return levels


def _has_byte_view(array: SSAValue) -> bool:
    while (view := producer(array, *ALL_VIEWS)) and view.name != "memref.view":
        array = view.operands[0]
    return view is not None


def _sum(start: Polynomial, subscripts: Subscripts, strides: Subscripts) -> Polynomial:
    return sum(map(Polynomial.__mul__, subscripts, strides), start)


def _dense(integers: LoopIntegers, array: SSAValue, axes: Sequence[int]) -> list[Polynomial]:
    strides = [Polynomial.of(1)]
    for axis in reversed(axes[1:]):
        strides.insert(0, strides[0] * integers.size(array, axis))
    return strides


def _flattened(
    integers: LoopIntegers, array: SSAValue, subscripts: Subscripts
) -> Polynomial | None:
    type = memref_type(array)
    if type.layout.name != "strided":
        return _sum(Polynomial.of(0), subscripts, _dense(integers, array, range(len(subscripts))))
    offset, strides = layout_of(type)
    if offset is None or None in strides:
        return None
    return _sum(Polynomial.of(offset), subscripts, [Polynomial.of(s or 0) for s in strides])


def _in_source(
    integers: LoopIntegers, view: Operation, subscripts: Subscripts
) -> Subscripts | None:
    source = view.operands[0]
    if not isinstance(source.type, MemRefType):
        return None
    match view:
        case memref.SubviewOp():
            offsets, _, steps = slice_of(view)
            inner = list(map(integers.read, offsets))
            for subscript, axis in zip(subscripts, kept_axes(view), strict=True):
                inner[axis] += subscript * integers.read(steps[axis])
            return inner
        case TransposeOp():
            return [subscripts[view.axes.index(axis)] for axis in range(len(subscripts))]
        case memref.ExpandShapeOp():
            return [
                _sum(
                    Polynomial.of(0),
                    [subscripts[axis] for axis in group],
                    _dense(integers, view.results[0], group),
                )
                for group in groups_of(view)
            ]
        case memref.CollapseShapeOp():
            return _expanded(integers, view, subscripts)
    return subscripts if view.name.endswith("cast") else None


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
