"""Builds scans, scatters, sorts and FFTs of tensors, and bufferizes them."""

from collections.abc import Sequence

from xdsl.dialects.builtin import BoolAttr, IntegerAttr, i64
from xdsl.ir import Attribute, Operation, Region, SSAValue

from kernelpad.ir.builder import Builder, Index
from kernelpad.ir.dialects.algorithms import (
    AlgorithmOp,
    FftOp,
    ScanOp,
    ScatterOp,
    SortOp,
    YieldOp,
)
from kernelpad.ir.dialects.shaped import item_of
from kernelpad.ir.types import INDEX
from kernelpad.tensors.arrays import Body, check_equal
from kernelpad.tensors.storage import Buffer, Heap

Values = Sequence[SSAValue]


def add_scan(
    builder: Builder,
    inputs: Values,
    axis: int,
    combine: Body,
    *,
    reverse: bool,
    is_associative: bool,
) -> Values:
    """Inclusive. `combine` takes all the sums so far, then all the elements, and need not commute.

    Unless it `is_associative`, one thread goes along each line.
    """
    region = _region(builder, _items(inputs) * 2, combine)
    return _add(
        builder,
        ScanOp,
        inputs,
        (),
        [region],
        axis=axis,
        reverse=reverse,
        is_associative=is_associative,
    )


def add_scatter(
    builder: Builder,
    destinations: Values,
    sizes: Sequence[Index],
    update: Body,
    combine: Body | None,
    *,
    is_unique: bool,
) -> Values:
    """Updates the destinations once for each point of `sizes`, as if in row-major order.

    `update` takes the point, and gives whether it counts, a place, and a value for each array.
    `combine` takes all the old elements, then all the values; None overwrites.
    """
    count = len(destinations)
    regions = [
        _region(builder, [INDEX] * len(sizes), update),
        _region(builder, _items(destinations) * 2, combine or (lambda _, both: both[count:])),
    ]
    return _add(builder, ScatterOp, destinations, sizes, regions, is_unique=is_unique)


def add_sort(builder: Builder, inputs: Values, axis: int, is_before: Body) -> Values:
    """Stable. `is_before` takes a0, b0, a1, b1 and so on, and may be strict or not.

    If it is no order at all, the result is some permutation.
    """
    region = _region(builder, [item for item in _items(inputs) for _ in "ab"], is_before)
    return _add(builder, SortOp, inputs, (), [region], axis=axis)


def add_fft(
    builder: Builder, real: SSAValue, imaginary: SSAValue, axis: int, *, inverse: bool
) -> Values:
    """The inverse divides by the length, which must be static."""
    return _add(builder, FftOp, [real, imaginary], (), [], axis=axis, inverse=inverse)


def _items(arrays: Values) -> list[Attribute]:
    return [item_of(array.type) for array in arrays]


def _region(builder: Builder, types: Sequence[Attribute], body: Body) -> Region:
    inner = builder.inside(*types)
    inner.insert(YieldOp.create(operands=body(inner, inner.block.args)))
    return Region(inner.block)


def _add(
    builder: Builder,
    kind: type[Operation],
    arrays: Values,
    sizes: Sequence[Index],
    regions: Sequence[Region],
    **settings: int,
) -> Values:
    op = kind.create(
        operands=[*arrays, *builder.values(sizes)],
        result_types=[array.type for array in arrays],
        properties={
            name: IntegerAttr(value, i64) if name == "axis" else BoolAttr.from_bool(bool(value))
            for name, value in settings.items()
        },
        regions=regions,
    )
    return builder.insert(op).results


def bufferize_algorithm(heap: Heap, builder: Builder, op: AlgorithmOp) -> Sequence[Buffer]:
    """A scatter works in place where it may. The others write new arrays."""
    if isinstance(op, ScatterOp):
        settled: set[int] = set()
        inputs = outputs = [heap.writable(op, at, settled) for at in range(len(op.inputs))]
        operands = [*(each.memref for each in outputs), *op.sizes]
    else:
        inputs = [heap.read(op, tensor) for tensor in op.inputs]
        outputs = [heap.blank(op, tensor) for tensor in op.inputs]
        operands = [each.memref for each in (*inputs, *outputs)]
    for buffer in inputs[1:]:
        for axis, pair in enumerate(zip(inputs[0].sizes, buffer.sizes, strict=True)):
            check_equal(builder, *pair, f"this op's arrays differ in size along axis {axis}")
    heap.visit_bodies(op)
    regions = [op.detach_region(region) for region in op.regions]
    builder.insert(type(op).create(operands=operands, properties=op.properties, regions=regions))
    return outputs
