"""What Kernelpad adds to the builtin dialect."""

from xdsl.dialects.builtin import FloatAttr, IntegerAttr, ModuleOp
from xdsl.ir import Attribute, BuiltinAttribute, Operation, ParametrizedAttribute
from xdsl.irdl import irdl_attr_definition
from xdsl.printer import Printer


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


OPS: list[type[Operation]] = [ModuleOp]
