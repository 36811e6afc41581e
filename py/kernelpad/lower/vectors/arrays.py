"""Gives a memref of vectors their axes: `memref<2xvector<4xf32>>` becomes `memref<2x4xf32>`."""

import math
from typing import Any, cast

from xdsl.dialects.builtin import (
    AffineMapAttr,
    ArrayAttr,
    BoolAttr,
    DenseArrayBase,
    FunctionType,
    MemRefType,
    ModuleOp,
    StridedLayoutAttr,
    UnrankedMemRefType,
    VectorType,
    i64,
)
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.ir.affine import AffineDimExpr, AffineMap
from xdsl.rewriter import Rewriter

from kernelpad.ir.builder import Builder, named, replace, walk
from kernelpad.ir.diagnostics import error
from kernelpad.ir.dialects.vector_syntax import FORMS, Parts
from kernelpad.ir.dialects.vector_typing import Shape, lanes_of
from kernelpad.ir.retype import defined_by
from kernelpad.ir.types import dense_strides, element_of, layout_of

_TAKEN = (
    "load store alloc alloca dealloc copy cast memory_space_cast dim subview view get_global "
    "extract_aligned_pointer_as_index"
)


def _holds_vectors(type: Attribute) -> bool:
    is_memref = isinstance(type, MemRefType | UnrankedMemRefType)
    return is_memref and isinstance(type.element_type, VectorType)


def _opened(type: Any) -> Attribute:
    if isinstance(type, FunctionType):
        return type.from_lists([*map(_opened, type.inputs)], [*map(_opened, type.outputs)])
    if not _holds_vectors(type):
        return type
    if isinstance(type, UnrankedMemRefType):
        return UnrankedMemRefType.from_type(element_of(type), type.memory_space)
    lanes, layout = lanes_of(type.element_type), type.layout
    if isinstance(layout, StridedLayoutAttr):
        offset, strides = layout_of(type)
        offset, *strides = (n and n * math.prod(lanes) for n in (offset, *strides))
        layout = StridedLayoutAttr([*strides, *dense_strides(lanes)], offset)
    else:
        layout = MemRefType(element_of(type), []).layout
    return MemRefType(element_of(type), [*type.get_shape(), *lanes], layout, type.memory_space)


def open_arrays(module: ModuleOp) -> None:
    ops = walk(module)
    for op in ops:
        array = next((v for v in (*op.operands, *op.results) if _holds_vectors(v.type)), None)
        if array is not None:
            _add_axes(op, array, lanes_of(cast(MemRefType, array.type).element_type))
    for op in walk(module):
        for value in defined_by(op):
            if _holds_vectors(value.type):
                Rewriter.replace_value_with_new_type(value, _opened(value.type))
        for key in ("type", "function_type"):
            if key in op.properties:
                op.properties[key] = _opened(op.properties[key])
    for op in ops:
        if op.name == "vector.type_cast":
            source, type = op.operands[0], op.results[0].type
            if source.type != type:
                source = Builder.before(op).compute("memref.cast", source, type=type)
            replace(op, [source])


def _add_axes(op: Operation, array: SSAValue, lanes: Shape) -> None:
    builder, (dialect, _, name) = Builder.before(op), op.name.partition(".")
    if dialect == "memref" and name not in _TAKEN.split():
        raise error(
            op,
            f"{op.name} cannot take a memref of vectors. Give it the vectors' axes instead, as in "
            f"{_opened(array.type)}, and use vector.load and vector.store.",
        )
    if op.name in ("memref.load", "memref.store"):
        new = builder.op(f"vector.{name}", [*op.operands, *[0] * len(lanes)], op.result_types)
        replace(op, [named(a, b.name_hint) for a, b in zip(new.results, op.results, strict=True)])
    elif op.name == "memref.subview":
        for key, more in (("offsets", 0), ("sizes", None), ("strides", 1)):
            numbers = cast(Any, op.properties[f"static_{key}"]).get_values()
            added = lanes if more is None else [more] * len(lanes)
            op.properties[f"static_{key}"] = DenseArrayBase.from_list(i64, [*numbers, *added])
    elif op.name in FORMS and name != "type_cast":
        p = Parts.of(op)
        end = op.operands.index(array) + 1 + len(p.indices)
        op.operands = [*op.operands[:end], *builder.values([0] * len(lanes)), *op.operands[end:]]
        if (map := p.get("permutation_map")) is not None:
            axes = range(map.num_dims, map.num_dims + len(lanes))
            results = (*map.results, *(AffineDimExpr(axis) for axis in axes))
            op.properties["permutation_map"] = AffineMapAttr(AffineMap(axes.stop, 0, results))
        if (in_bounds := p.get("in_bounds")) is not None:
            flags = [*in_bounds, *[True] * len(lanes)]
            op.properties["in_bounds"] = ArrayAttr([BoolAttr.from_bool(bool(f)) for f in flags])
