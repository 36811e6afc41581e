"""What Kernelpad adds to the builtin dialect."""

from typing import Any

from xdsl.dialects.builtin import FloatAttr, IntegerAttr, ModuleOp, TensorType, VectorType, i1
from xdsl.ir import Attribute, Block, BuiltinAttribute, Operation, ParametrizedAttribute
from xdsl.irdl import irdl_attr_definition
from xdsl.printer import Printer
from xdsl.traits import NoMemoryEffect
from xdsl.utils.exceptions import VerifyException

from kernelpad.ir.traits import declare
from kernelpad.ir.types import element_of


@irdl_attr_definition
class SplatAttr(ParametrizedAttribute, BuiltinAttribute):
    """`dense<1.0>` kept as one value: xDSL would write out every element."""

    name = "splat"
    value: IntegerAttr | FloatAttr
    type: Attribute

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
