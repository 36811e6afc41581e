"""The ops of IREE's `util` that its programs and tests put around other dialects."""

from xdsl.dialects import func
from xdsl.ir import Operation
from xdsl.irdl import IRDLOperation, irdl_op_definition, traits_def, var_operand_def, var_result_def
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import Pure

from kernelpad.ir.dialects.arith import ConstantOp
from kernelpad.ir.dialects.shaped import require
from kernelpad.ir.dialects.syntax import parse_typed_operands, read_as, show


@irdl_op_definition
class BarrierOp(IRDLOperation):
    """Gives its operands."""

    name = "util.optimization_barrier"

    values = var_operand_def()
    copies = var_result_def()

    traits = traits_def(Pure())

    @classmethod
    def parse(cls, parser: Parser) -> "BarrierOp":
        attributes = parser.parse_optional_attr_dict()
        values = parse_typed_operands(parser)
        types = [value.type for value in values]
        return cls.create(operands=values, result_types=types, attributes=attributes)

    def print(self, printer: Printer) -> None:
        show(printer, " ", self.values, " : ", ", ".join(map(str, self.result_types)))

    def verify_(self) -> None:
        require(self.operand_types == self.result_types, "it must give what it takes")


OPS: list[type[Operation]] = [
    BarrierOp,
    read_as("util.unfoldable_constant", ConstantOp),
    read_as("util.func", func.FuncOp),
    read_as("util.call", func.CallOp),
    read_as("util.return", func.ReturnOp),
]
