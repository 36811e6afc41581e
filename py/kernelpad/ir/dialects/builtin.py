"""What Kernelpad adds to the builtin dialect."""

import math
from typing import Any, cast

from xdsl.dialects.builtin import (
    BytesAttr,
    ComplexType,
    DenseIntOrFPElementsAttr,
    FloatAttr,
    IntegerAttr,
    ModuleOp,
    TensorType,
    VectorType,
    i1,
)
from xdsl.ir import Attribute, Block, BuiltinAttribute, Operation, ParametrizedAttribute
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer
from xdsl.traits import NoMemoryEffect
from xdsl.utils.exceptions import VerifyException

from kernelpad.ir.retype import has_odd_width, wrapped_dense
from kernelpad.ir.traits import declare
from kernelpad.ir.types import element_of


@irdl_attr_definition
class ComplexAttr(ParametrizedAttribute):
    """`#complex.number<:f32 1.0, 2.0> : complex<f32>`. An `arith.constant` may hold one too."""

    name = "complex.number"
    real: FloatAttr
    imag: FloatAttr

    @property
    def type(self) -> ComplexType:
        return ComplexType(self.real.type)

    @classmethod
    def parse_parameters(cls, parser: AttrParser) -> list[Attribute]:
        with parser.in_angle_brackets():
            parser.parse_punctuation(":")
            type: Any = parser.parse_type()
            elements = parser.parse_comma_separated_list(
                parser.Delimiter.NONE, parser._parse_tensor_literal_element
            )
        if parser.parse_optional_punctuation(":"):
            parser.parse_type()
        return [FloatAttr(cast(float, each.to_type(parser, type)), type) for each in elements]

    def print_parameters(self, printer: Printer) -> None:
        printer.print_string(f"<:{self.real.type} ")
        printer.print_list((self.real, self.imag), lambda part: part.print_without_type(printer))
        printer.print_string(f"> : {self.type}")

    def print_without_type(self, printer: Printer) -> None:
        printer.print_complex((self.real.value.data, self.imag.value.data), self.type)


def scalar_attribute(value: Any, type: Any) -> IntegerAttr | FloatAttr | ComplexAttr:
    if type.name == ComplexType.name:
        return ComplexAttr(*(FloatAttr(n, type.element_type) for n in (value.real, value.imag)))
    return (IntegerAttr if type.name in ("integer_type", "index") else FloatAttr)(value, type)


def dense_from_bytes(type: Any, data: bytes) -> DenseIntOrFPElementsAttr | None:
    """From the bytes that MLIR stores, where an `i24` takes three. None if they do not fit."""
    element, count = type.element_type, math.prod(type.get_shape())
    if not has_odd_width(element):
        fits = len(data) == count * element.compile_time_size
        return DenseIntOrFPElementsAttr(type, BytesAttr(data)) if fits else None
    size = len(data) // max(count, 1)
    if len(data) != count * size or size not in (
        -(-element.bitwidth // 8),
        element.compile_time_size,
    ):
        return None
    numbers = (int.from_bytes(data[at : at + size], "little") for at in range(0, len(data), size))
    return wrapped_dense(type, numbers)


@irdl_attr_definition
class SplatAttr(ParametrizedAttribute, BuiltinAttribute):
    """`dense<1.0>` kept as one value: xDSL would write out every element."""

    name = "splat"
    value: IntegerAttr | FloatAttr | ComplexAttr
    type: Attribute

    @property
    def integer(self) -> int:
        if not isinstance(self.value, IntegerAttr):
            raise VerifyException(f"{self} must hold integers")
        return self.value.value.data

    def print_without_type(self, printer: Printer) -> None:
        printer.print_string("dense")
        with printer.in_angle_brackets():
            self.value.print_without_type(printer)

    def print_builtin(self, printer: Printer) -> None:
        self.print_without_type(printer)
        printer.print_string(" : ")
        printer.print_attribute(self.type)


def booleans_like(type: Attribute) -> Attribute:
    """What comparing two values of this type gives."""
    if isinstance(type, VectorType):
        return VectorType(i1, type.shape)
    return TensorType(i1, type.shape) if isinstance(type, TensorType) else i1


def elementwise(kind: type[Operation], **members: Any) -> type[Operation]:
    """Extends an op on scalars to vectors and tensors: it is valid if it is for one element."""

    def verify_(op: Operation) -> None:
        shapes = {booleans_like(type) for type in (*op.operand_types, *op.result_types)}
        if len(shapes) > 1:
            raise VerifyException("its operands and results must have one shape")
        if shapes != {i1}:
            op = kind.create(
                operands=Block(arg_types=map(element_of, op.operand_types)).args,
                result_types=[element_of(type) for type in op.result_types],
                properties=op.properties,
            )
        kind.verify_(op)

    return type(kind.__name__, (kind,), {"verify_": verify_, **members})


OPS: list[type[Operation]] = [ModuleOp]
declare(OPS, NoMemoryEffect())
