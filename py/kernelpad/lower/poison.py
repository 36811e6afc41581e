"""Gives undefined values a harmless one. Any value will do, so it is the cheapest."""

from typing import cast

from xdsl.dialects.builtin import (
    MemRefType,
    ModuleOp,
    NoneAttr,
    TensorType,
    UnrankedMemRefType,
    VectorType,
)
from xdsl.ir import Attribute, SSAValue

from kernelpad.ir.builder import Builder, replace, walk
from kernelpad.ir.dialects.builtin import SplatAttr, scalar_attribute
from kernelpad.ir.dialects.gpu import TokenType
from kernelpad.ir.dialects.memref import ReinterpretCastOp
from kernelpad.ir.passes import Pass
from kernelpad.ir.types import held_as, layout_of, name_of, shape_of
from kernelpad.ir.unit import Unit, on_module


def lower_poison(module: ModuleOp) -> None:
    for op in walk(module):
        if op.name == "ub.poison" and (value := _any(Builder.before(op), op.results[0].type)):
            replace(op, [value])


def _any(builder: Builder, type: Attribute) -> SSAValue | None:
    """None for a type that a later pass turns into another, such as the async dialect's."""
    if held_as(name_of(type)):
        return builder.constant(0, type)
    if isinstance(type, VectorType):
        zeros = SplatAttr(scalar_attribute(0, type.element_type), type)
        return builder.compute("arith.constant", type=type, value=zeros)
    if isinstance(type, TensorType):
        return builder.compute("tensor.empty", *[1] * shape_of(type).count(None), type=type)
    if isinstance(type, MemRefType | UnrankedMemRefType):
        return _array(builder, cast(MemRefType, type))
    if isinstance(type, TokenType):
        return builder.compute("gpu.wait", type=type)
    return None


def _array(builder: Builder, type: MemRefType | UnrankedMemRefType) -> SSAValue:
    """The smallest array of the type. Nothing reads it."""

    def allocate(*shape: int) -> SSAValue:
        plain = MemRefType(type.element_type, shape, NoneAttr(), type.memory_space)
        return builder.allocate("memref.alloca", plain)

    sizes = [1 if n is None else n for n in shape_of(type)] if isinstance(type, MemRefType) else []
    if isinstance(type, UnrankedMemRefType) or isinstance(type.layout, NoneAttr):
        return builder.compute("memref.cast", allocate(*sizes), type=type)
    offset, strides = layout_of(type)
    last = sum((size - 1) * abs(stride or 1) for size, stride in zip(sizes, strides, strict=True))
    flat, one = allocate(max(last, 0) + (offset or 0) + 2), builder.constant(1)
    offsets, sizes, strides = (
        [one if n is None else n for n in part] for part in ([offset], shape_of(type), strides)
    )
    return builder.insert(
        ReinterpretCastOp.from_dynamic(flat, offsets, sizes, strides, type)
    ).result


PASSES: list[Pass[Unit]] = [
    Pass("lower-poison", on_module(lower_poison), "Puts zeros or a spare array in poison's place.")
]
