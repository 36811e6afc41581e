"""Gives a memref of vectors their axes: `memref<2xvector<4xf32>>` becomes `memref<2x4xf32>`."""

from typing import Any, cast

from xdsl.dialects.builtin import (
    ArrayAttr,
    BoolAttr,
    MemRefType,
    ModuleOp,
    UnrankedMemRefType,
    VectorType,
)
from xdsl.ir import Attribute, Operation, SSAValue

from kernelpad.ir.builder import Builder, named, replace, walk
from kernelpad.ir.dialects.vector_syntax import FORMS, Parts
from kernelpad.ir.dialects.vector_typing import Shape, lanes_of
from kernelpad.ir.retype import retype
from kernelpad.lower.axes import add_axes, extended, with_axes


def _holds_vectors(type: Attribute) -> bool:
    is_memref = isinstance(type, MemRefType | UnrankedMemRefType)
    return is_memref and isinstance(type.element_type, VectorType)


def _opened(type: Any) -> Attribute:
    return with_axes(type, lanes_of(type.element_type)) if _holds_vectors(type) else type


def open_arrays(module: ModuleOp) -> None:
    ops = walk(module)
    for op in ops:
        array = next((v for v in (*op.operands, *op.results) if _holds_vectors(v.type)), None)
        if array is not None:
            _add_axes(op, array, lanes_of(cast(MemRefType, array.type).element_type))
    retype(module, _opened)
    for op in ops:
        if op.name == "vector.type_cast":
            source, type = op.operands[0], op.results[0].type
            if source.type != type:
                source = Builder.before(op).compute("memref.cast", source, type=type)
            replace(op, [source])


def _add_axes(op: Operation, array: SSAValue, lanes: Shape) -> None:
    builder, (dialect, _, name) = Builder.before(op), op.name.partition(".")
    if op.name in ("memref.load", "memref.store"):
        new = builder.op(f"vector.{name}", [*op.operands, *[0] * len(lanes)], op.result_types)
        replace(op, [named(a, b.name_hint) for a, b in zip(new.results, op.results, strict=True)])
    elif dialect == "memref":
        add_axes(op, array.type, lanes)
    elif op.name in FORMS and name != "type_cast":
        p = Parts.of(op)
        end = op.operands.index(array) + 1 + len(p.indices)
        op.operands = [*op.operands[:end], *builder.values([0] * len(lanes)), *op.operands[end:]]
        if (map := p.get("permutation_map")) is not None:
            op.properties["permutation_map"] = extended(map, len(lanes))
        if (in_bounds := p.get("in_bounds")) is not None:
            flags = [*in_bounds, *[True] * len(lanes)]
            op.properties["in_bounds"] = ArrayAttr([BoolAttr.from_bool(bool(f)) for f in flags])
