"""Builds sizes, views and `linalg.generic` ops, for tensors and memrefs alike."""

import math
from collections.abc import Callable, Hashable, Sequence
from itertools import accumulate, pairwise
from typing import Any, cast

from xdsl.dialects import memref
from xdsl.dialects.builtin import (
    AffineMapAttr,
    ArrayAttr,
    IntegerAttr,
    MemRefType,
    NoneAttr,
    StridedLayoutAttr,
    StringAttr,
    TensorType,
    UnrankedMemRefType,
    i64,
)
from xdsl.ir import Attribute, Block, Operation, OpResult, Region, SSAValue
from xdsl.ir.affine import (
    AffineBinaryOpExpr,
    AffineBinaryOpKind,
    AffineConstantExpr,
    AffineDimExpr,
    AffineExpr,
    AffineMap,
)

from kernelpad.ir.builder import Builder, Index, as_index, constant_of, kind_of, producer
from kernelpad.ir.dialects.linalg.structured import COUNTERS, GenericOp
from kernelpad.ir.dialects.memref import mixed
from kernelpad.ir.dialects.shaped import (
    dynamic_part,
    extents_of,
    integer_array,
    is_ranked,
    is_tensor,
    item_of,
    known,
    static_part,
    total,
)
from kernelpad.ir.dialects.tensor.slices import ExtractSliceOp, InsertSliceOp
from kernelpad.ir.origins import Origin, set_origin
from kernelpad.ir.types import INDEX, Extents, layout_of, memref_type, shape_of

Slice = Sequence[Sequence[Index]]  # Offsets, sizes and strides.
Body = Callable[[Builder, Sequence[SSAValue]], Sequence[SSAValue]]
Groups = Sequence[Sequence[int]]

# By name, so that a program without one need not load them.
ALGORITHMS = ("kernelpad.scan", "kernelpad.scatter", "kernelpad.sort", "kernelpad.fft")


def before(anchor: Operation, origin: Operation) -> Builder:
    """Adds ops before one op, on the line of another."""
    return Builder(cast(Block, anchor.parent), origin, anchor)


def folded(entries: Sequence[Index]) -> list[Index]:
    """With ints for constants. A negative size is left for the run to report, if it gets there."""
    numbers = [entry if isinstance(entry, int) else as_index(entry) for entry in entries]
    return [e if isinstance(n, int) and n < 0 else n for e, n in zip(entries, numbers, strict=True)]


def identity_of(index: Index, depth: int = 6) -> Hashable:
    """Equal for two indices that are computed in the same way."""
    if (number := constant_of(index)) is not None:
        return number
    if depth and isinstance(index, OpResult) and len(index.op.results) == 1:
        op = index.op
        if op.name.startswith("arith.") or op.name in ("memref.dim", "tensor.dim"):
            operands = (identity_of(operand, depth - 1) for operand in op.operands)
            return op.name, index.type, *op.properties.values(), *operands
    return index


def size_of(builder: Builder, array: SSAValue, axis: int) -> Index:
    if (size := shape_of(array.type)[axis]) is not None:
        return size
    if is_tensor(array):
        return builder.compute("tensor.dim", array, builder.constant(axis))
    if op := producer(array, "memref.alloc", "memref.alloca"):
        return folded(mixed(memref_type(array).get_shape(), op.operands))[axis]
    if (op := producer(array, "memref.cast")) and is_ranked(op.operands[0].type):
        return size_of(builder, op.operands[0], axis)
    if op := producer(array, "memref.subview"):
        return cast(memref.SubviewOp, op).sizes[shape_of(array.type)[:axis].count(None)]
    if op := producer(array, "memref.view"):
        return folded(mixed(memref_type(array).get_shape(), op.operands[2:]))[axis]
    return builder.compute("memref.dim", array, builder.constant(axis))


def sizes_of(builder: Builder, array: SSAValue) -> list[Index]:
    return [size_of(builder, array, axis) for axis in range(len(extents_of(array.type)))]


def declared_sizes(type: Attribute, dynamic: Sequence[SSAValue]) -> list[Index]:
    return folded(mixed(cast(TensorType, type).get_shape(), dynamic))


def product(builder: Builder, sizes: Sequence[Index]) -> Index:
    total: Index = 1
    for size in sizes:
        total = builder.mul(total, size)
    return total


def check(builder: Builder, condition: SSAValue, message: str) -> None:
    builder.op("cf.assert", [condition], msg=StringAttr(message))


def check_equal(builder: Builder, a: Index, b: Index, message: str) -> None:
    if identity_of(a) != identity_of(b):
        check(builder, builder.compare("eq", a, b), message)


def empty(builder: Builder, item: Attribute, sizes: Sequence[Index]) -> SSAValue:
    type = TensorType(item, static_part(sizes))
    return builder.op("tensor.empty", dynamic_part(sizes), [type]).results[0]


def extract(builder: Builder, tensor: SSAValue, indices: Sequence[Index]) -> SSAValue:
    return builder.op("tensor.extract", [tensor, *indices], [item_of(tensor.type)]).results[0]


def load(builder: Builder, array: SSAValue, indices: Sequence[Index]) -> SSAValue:
    """As `Builder.load`, for memrefs of vectors too."""
    return builder.op("memref.load", [array, *indices], [item_of(array.type)]).results[0]


def position(builder: Builder, dimension: int) -> SSAValue:
    return builder.op("linalg.index", (), [INDEX], dim=IntegerAttr(dimension, i64)).results[0]


def memref_for(type: Attribute) -> Attribute:
    """What stands for a tensor between functions and between a loop's steps."""
    if isinstance(type, TensorType):
        return MemRefType(type.element_type, type.get_shape())
    return UnrankedMemRefType.from_type(item_of(type))


def is_plain(array: SSAValue) -> bool:
    """True if it has no layout and no memory space."""
    type: Any = array.type
    parts = getattr(type, "layout", NoneAttr()), type.memory_space
    return all(isinstance(part, NoneAttr) for part in parts)


def cast_to(builder: Builder, array: SSAValue, type: Attribute) -> SSAValue:
    return array if array.type == type else builder.compute("memref.cast", array, type=type)


def view_type(
    source: SSAValue, shape: Sequence[Index | None], layout: tuple[int | None, Extents] | None
) -> MemRefType:
    type = memref_type(source)
    strided = NoneAttr() if layout is None else StridedLayoutAttr(layout[1], layout[0])
    return MemRefType(type.element_type, static_part(shape), strided, type.memory_space)


def _times(a: int | None, b: int | None) -> int | None:
    return 0 if 0 in (a, b) else None if a is None or b is None else a * b


def subview(builder: Builder, source: SSAValue, slice: Slice, axes: Sequence[int]) -> SSAValue:
    starts, sizes, steps = map(known, slice)
    offset, strides = layout_of(memref_type(source))
    for skipped in map(_times, starts, strides):
        offset = None if offset is None or skipped is None else offset + skipped
    layout = offset, tuple(_times(strides[axis], steps[axis]) for axis in axes)
    names = ("static_offsets", "static_sizes", "static_strides")
    op = kind_of("memref.subview").build(
        operands=[source, *map(dynamic_part, slice)],
        properties=dict(zip(names, map(integer_array, slice), strict=True)),
        result_types=[view_type(source, [sizes[axis] for axis in axes], layout)],
    )
    return builder.insert(op).results[0]


def reassociation(groups: Groups) -> Attribute:
    return ArrayAttr(ArrayAttr(IntegerAttr(axis, i64) for axis in group) for group in groups)


def collapsed(builder: Builder, tensor: SSAValue, lengths: Sequence[int]) -> SSAValue:
    """Makes one axis of each run of so many."""
    ends, shape = [0, *accumulate(lengths)], shape_of(tensor.type)
    groups = [range(*pair) for pair in pairwise(ends)]
    sizes = [total([shape[axis] for axis in group], math.prod) for group in groups]
    type = TensorType(item_of(tensor.type), static_part(sizes))
    return builder.compute(
        "tensor.collapse_shape", tensor, type=type, reassociation=reassociation(groups)
    )


def reshaped(builder: Builder, tensor: SSAValue, sizes: Sequence[Index]) -> SSAValue:
    """Through one axis."""

    def regroup(kind: str, source: SSAValue, rank: int, sizes: Sequence[Any]) -> SSAValue:
        properties = {"reassociation": reassociation([range(rank)] if rank else [])}
        operands = [source]
        if kind == "expand":
            properties["static_output_shape"] = integer_array(sizes)
            operands += dynamic_part(sizes)
        type = TensorType(item_of(source.type), static_part(sizes))
        return builder.op(f"tensor.{kind}_shape", operands, [type], **properties).results[0]

    if len(old := shape_of(tensor.type)) != 1:
        count = total(old, math.prod)
        tensor = regroup("collapse" if old else "expand", tensor, len(old), [count])
    if known(sizes) == shape_of(tensor.type) != (None,):
        return tensor
    return regroup("expand" if sizes else "collapse", tensor, len(sizes), sizes)


def slice_of_destination(builder: Builder, insert: InsertSliceOp) -> SSAValue:
    """The part that the op will replace."""
    op = ExtractSliceOp.of(insert.dest, insert.slice, insert.source.type)
    return builder.insert(op).result


def _layout(source: SSAValue, strides: Sequence[int | None]) -> tuple[int | None, Extents] | None:
    type = memref_type(source)
    return None if isinstance(type.layout, NoneAttr) else (layout_of(type)[0], tuple(strides))


def expand(builder: Builder, source: SSAValue, groups: Groups, sizes: Sequence[Index]) -> SSAValue:
    strides: list[int | None] = [1] * len(sizes)
    for stride, group in zip(layout_of(memref_type(source))[1], groups, strict=True):
        for axis in reversed(group):
            strides[axis], stride = stride, _times(stride, known(sizes)[axis])
    return builder.op(
        "memref.expand_shape",
        [source, *dynamic_part(sizes)],
        [view_type(source, sizes, _layout(source, strides))],
        reassociation=reassociation(groups),
        static_output_shape=integer_array(sizes),
    ).results[0]


def collapse(
    builder: Builder, source: SSAValue, groups: Groups, sizes: Sequence[Index]
) -> SSAValue | None:
    """None unless the type shows that each group of axes is contiguous."""
    type, merged = memref_type(source), []
    shape, strides = shape_of(type), layout_of(type)[1]
    for group in groups:
        wide = [axis for axis in group if shape[axis] != 1] or group[-1:]
        for outer, inner in pairwise(wide):
            span = _times(strides[inner], shape[inner])
            if not isinstance(type.layout, NoneAttr) and (span is None or span != strides[outer]):
                return None
        merged.append(strides[wide[-1]])
    result = view_type(source, sizes, _layout(source, merged))
    op = builder.op(
        "memref.collapse_shape", [source], [result], reassociation=reassociation(groups)
    )
    return op.results[0]


def _sole_dimension(index: AffineExpr) -> int | None:
    """The `d` of `d * step + start`, which gives another element for each of its values."""
    while isinstance(index, AffineBinaryOpExpr) and isinstance(index.rhs, AffineConstantExpr):
        is_scaled = index.kind == AffineBinaryOpKind.Mul and index.rhs.value != 0
        if not is_scaled and index.kind != AffineBinaryOpKind.Add:
            break
        index = index.lhs
    return index.position if isinstance(index, AffineDimExpr) else None


def independent_dimensions(output_maps: Sequence[AffineMap]) -> list[int]:
    """Those along which no two points write the same element, as the first output lies."""
    first, *others = [[*map(_sole_dimension, each.results)] for each in output_maps] or [[]]
    shared = (d for d in first if d is not None and all(d in other for other in others))
    return list(dict.fromkeys(shared))


def add_generic(
    builder: Builder,
    inputs: Sequence[SSAValue],
    outputs: Sequence[SSAValue],
    maps: Sequence[AffineMap],
    body: Block | Body,
    counters: Sequence[str] = (),
) -> GenericOp:
    if not isinstance(body, Block):
        inner = builder.inside(*(item_of(value.type) for value in (*inputs, *outputs)))
        inner.op("linalg.yield", body(inner, inner.block.args))
        body = inner.block
    parallel = independent_dimensions(maps[len(inputs) :])
    kinds = ("parallel" if d in parallel else "reduction" for d in range(maps[0].num_dims))
    attributes: dict[str, Attribute] = {
        "indexing_maps": ArrayAttr(map(AffineMapAttr, maps)),
        "iterator_types": ArrayAttr(map(StringAttr, kinds)),
    }
    if counters:
        attributes[COUNTERS] = StringAttr(" ".join(counters))
    types = [output.type for output in outputs if is_tensor(output)]
    return builder.insert(GenericOp.of(inputs, outputs, attributes, [Region(body)], types))


def add_map(
    builder: Builder, inputs: Sequence[SSAValue], outputs: Sequence[SSAValue], body: Block | Body
) -> GenericOp:
    """A generic whose operands are scalars, or arrays of one shape."""
    rank = len(shape_of(outputs[0].type))
    whole, none = AffineMap.identity(rank), AffineMap(rank, 0, ())
    maps = [whole if extents_of(value.type) else none for value in (*inputs, *outputs)]
    return add_generic(builder, inputs, outputs, maps, body)


def tabulate(
    builder: Builder, output: SSAValue, element: Callable[[Builder, Sequence[SSAValue]], SSAValue]
) -> SSAValue:
    """A tensor like `output`, each element of which is computed from its indices."""

    def body(inner: Builder, _: Sequence[SSAValue]) -> Sequence[SSAValue]:
        return [element(inner, [position(inner, d) for d in range(len(shape_of(output.type)))])]

    return add_map(builder, [], [output], body).results[0]


def if_else(
    builder: Builder, condition: SSAValue, *arms: Callable[[Builder], SSAValue]
) -> SSAValue:
    blocks = [builder.inside(), builder.inside()]
    ends = [inner.op("scf.yield", [arm(inner)]) for inner, arm in zip(blocks, arms, strict=True)]
    op = builder.op("scf.if", [condition], ends[0].operand_types, [each.block for each in blocks])
    return op.results[0]


def add_assignment(builder: Builder, source: SSAValue, target: SSAValue) -> GenericOp:
    """Copies an array, or fills with a scalar. The two must not overlap."""
    op = add_map(builder, [source], [target], lambda _, elements: elements[:1])
    if not is_tensor(target):
        set_origin(op, Origin.PLANNED)
    return op
