"""The ops that load and store vectors, one element at a time."""

from collections.abc import Callable, Sequence
from functools import partial

from xdsl.dialects.builtin import MemRefType, NoneAttr
from xdsl.ir import SSAValue

from kernelpad.ir.builder import Builder, Index, as_index, producer
from kernelpad.ir.dialects.vector_syntax import Parts
from kernelpad.ir.dialects.vector_typing import lanes_of, transfer_axes
from kernelpad.ir.types import memref_type
from kernelpad.lower.indices import flatten, unflatten
from kernelpad.lower.vectors.lanes import (
    At,
    Condition,
    Vector,
    all_of,
    choose,
    compare,
    each,
    fold,
    guarded,
    lane,
    new_array,
    of_array,
)
from kernelpad.lower.vectors.moves import as_position

LOADS = ("load", "maskedload", "gather", "transfer_read")
STORES = ("store", "maskedstore", "scatter", "transfer_write")

# Computes an element's indices. It runs under the lane's mask, for they may be anything outside.
Address = Callable[[Builder], Sequence[Index]]


def _sizes(builder: Builder, array: SSAValue) -> list[Index]:
    while cast := producer(array, "memref.cast"):
        source = cast.operands[0]
        if not isinstance(source.type, MemRefType) or not source.type.has_static_shape():
            break
        array = source
    return builder.sizes(array)


def _transferred(p: Parts, builder: Builder, at: At) -> tuple[Sequence[Index], Condition]:
    """Which element a transfer's lane is, and whether it is moved at all."""
    axes = transfer_axes(p, len(at))
    indices, checks = list(map(as_index, p.indices)), []
    for axis, index, is_inside in zip(axes, at, p.get("in_bounds", [False] * len(at)), strict=True):
        if axis is not None:
            indices[axis] = builder.add(indices[axis], index)
            if not is_inside:
                checks.append(compare(builder, "slt", indices[axis], _sizes(builder, p.base)[axis]))
    if p.mask:
        along = {axis: index for axis, index in zip(axes, at, strict=True) if axis is not None}
        place = [along[axis] for axis in sorted(along)] if p.mask.shape != (1,) else [0]
        checks.append(lane(builder, p.mask, place[: len(p.mask.shape)]))
    return indices, all_of(builder, checks)


def _element(
    p: Parts, builder: Builder, steps: Sequence[Index], reach: int | None
) -> Sequence[Index]:
    """The element so many steps from the op's indices, of which the last is under `reach`.

    Steps past the end of a row go on into the next, as they do once MLIR is lowered to LLVM.
    """
    starts = list(map(as_index, p.indices))
    steps = [*[0] * len(starts), *steps][len(steps) :]
    indices = list(map(builder.add, starts, steps))
    if len(starts) < 2 or not isinstance(memref_type(p.base).layout, NoneAttr):
        return indices
    sizes = _sizes(builder, p.base)
    first = starts[-1] if isinstance(starts[-1], int) else 0
    if reach is None or (isinstance(sizes[-1], int) and first + reach > sizes[-1]):
        return unflatten(builder, flatten(builder, indices, sizes), sizes)
    return indices


def _locate(p: Parts, builder: Builder, at: At, shape: Sequence[int]) -> tuple[Address, Condition]:
    if p.name.startswith("vector.transfer"):
        indices, is_on = _transferred(p, builder, at)
        return lambda _: indices, is_on
    is_on = p.get("mask") is None or lane(builder, p.mask, at)
    if p.name in ("vector.gather", "vector.scatter"):
        return lambda b: _element(p, b, [as_position(b, lane(b, p.offsets, at))], None), is_on
    return lambda b: _element(p, b, at, (1, *shape)[-1]), is_on


def _load(p: Parts, builder: Builder, at: At, address: Address, is_on: Condition) -> SSAValue:
    def fill(inner: Builder) -> SSAValue:
        filler = p.get("padding") or p.otherwise
        return lane(inner, filler, at[len(at) - len(lanes_of(filler.type)) :])

    return choose(builder, is_on, lambda b: b.load(p.base, address(b)), fill)


def _store(p: Parts, builder: Builder, at: At, address: Address, is_on: Condition) -> None:
    guarded(builder, is_on, lambda b: b.store(lane(b, p.value, at), p.base, address(b)))


def load(p: Parts, builder: Builder, at: At) -> SSAValue:
    return _load(p, builder, at, *_locate(p, builder, at, lanes_of(p.result)))


def store(p: Parts, builder: Builder) -> None:
    shape = p.value.shape
    each(builder, shape, p.unrolled, lambda b, at: _store(p, b, at, *_locate(p, b, at, shape)))


def _packed(
    p: Parts, builder: Builder, move: Callable[[Builder, At, Address, Condition], object]
) -> None:
    """Pairs the lanes that the mask has on with elements that lie side by side."""

    def step(inner: Builder, at: At, count: Sequence[SSAValue]) -> list[SSAValue]:
        is_on = lane(inner, p.mask, at)
        move(inner, at, lambda b: _element(p, b, count, (1, *p.mask.shape)[-1]), is_on)
        more = inner.value(inner.add(count[0], 1))
        return [inner.compute("arith.select", is_on, more, count[0])]

    fold(builder, p.mask.shape, p.unrolled, [builder.constant(0)], step)


def expand(p: Parts, builder: Builder) -> Vector:
    array = new_array(builder, p.result, "expanded")
    _packed(p, builder, lambda b, at, *source: b.store(_load(p, b, at, *source), array, at))
    return of_array(p.result, array)


def compress(p: Parts, builder: Builder) -> None:
    _packed(p, builder, partial(_store, p))
