"""The async dialect. Its functions are read as plain ones that return finished work."""

from collections.abc import Sequence
from typing import Self

from xdsl.dialects import func
from xdsl.dialects.builtin import DenseArrayBase, IndexType, i32
from xdsl.ir import Attribute, Block, Operation, ParametrizedAttribute, Region, TypeAttribute
from xdsl.irdl import (
    AttrSizedOperandSegments,
    IRDLOperation,
    irdl_attr_definition,
    irdl_op_definition,
    operand_def,
    opt_operand_def,
    opt_result_def,
    region_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.printer import Printer
from xdsl.traits import HasParent, IsTerminator, NoMemoryEffect
from xdsl.utils.exceptions import VerifyException

from kernelpad.ir.dialects.syntax import parse_result_types, read_as, show, terminate
from kernelpad.ir.traits import WAITS
from kernelpad.ir.types import INDEX


@irdl_attr_definition
class TokenType(ParametrizedAttribute, TypeAttribute):
    name = "async.token"


@irdl_attr_definition
class GroupType(ParametrizedAttribute, TypeAttribute):
    name = "async.group"


@irdl_attr_definition
class ValueType(ParametrizedAttribute, TypeAttribute):
    name = "async.value"
    payload: Attribute


def _payloads(types: Sequence[Attribute]) -> tuple[Attribute, ...]:
    return tuple(type.payload for type in types if isinstance(type, ValueType))


@irdl_op_definition
class ExecuteOp(IRDLOperation):
    name = "async.execute"
    dependencies = var_operand_def(TokenType)
    inputs = var_operand_def(ValueType | TokenType)
    token = result_def(TokenType)
    outputs = var_result_def(ValueType)
    body = region_def("single_block")
    irdl_options = (AttrSizedOperandSegments(as_property=True),)
    traits = traits_def(WAITS)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        def parse_input() -> tuple[UnresolvedOperand, Parser.UnresolvedArgument, ValueType]:
            value = parser.parse_unresolved_operand()
            parser.parse_keyword("as")
            name = parser.parse_argument(expect_type=False)
            parser.parse_punctuation(":")
            if not isinstance(type := parser.parse_type(), ValueType):
                parser.raise_error("expected !async.value<...>")
            return value, name, type

        dependencies = parser.parse_optional_comma_separated_list(
            parser.Delimiter.SQUARE, lambda: parser.parse_operand(TokenType())
        )
        inputs = parser.parse_optional_comma_separated_list(parser.Delimiter.PAREN, parse_input)
        values = [parser.resolve_operand(value, type) for value, _, type in inputs or ()]
        types = parse_result_types(parser)
        parser.parse_optional_attr_dict_with_keyword()
        body = parser.parse_region([name.resolve(type.payload) for _, name, type in inputs or ()])
        return cls.build(
            operands=[dependencies or [], values],
            result_types=[TokenType(), types],
            regions=[terminate(body, YieldOp)],
        )

    def print(self, printer: Printer) -> None:
        if self.dependencies:
            show(printer, " [", self.dependencies, "]")
        if self.inputs:
            show(printer, " (")
            pairs = zip(self.inputs, self.body.block.args, strict=False)
            printer.print_list(pairs, lambda p: show(printer, p[0], " as ", p[1], ": ", p[0].type))
            show(printer, ")")
        if self.outputs:
            show(printer, f" -> ({', '.join(map(str, self.outputs.types))})")
        show(printer, " ")
        printer.print_region(self.body, print_entry_block_args=False)

    def verify_(self) -> None:
        block = self.body.block
        if block.arg_types != _payloads(self.inputs.types) or len(block.args) < len(self.inputs):
            raise VerifyException("its region must take what its async values hold")
        end = block.last_op
        if not isinstance(end, YieldOp) or end.operand_types != _payloads(self.result_types):
            raise VerifyException("its region must end in an async.yield of what its results hold")


@irdl_op_definition
class YieldOp(IRDLOperation):
    name = "async.yield"
    values = var_operand_def()
    traits = traits_def(IsTerminator(), HasParent(ExecuteOp), NoMemoryEffect())
    assembly_format = "($values^ `:` type($values))? attr-dict"


@irdl_op_definition
class AwaitOp(IRDLOperation):
    name = "async.await"
    operand = operand_def(TokenType | ValueType)
    result = opt_result_def()
    traits = traits_def(WAITS)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        name = parser.parse_unresolved_operand()
        parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        operand = parser.resolve_operand(name, parser.parse_type())
        parser.parse_optional_attr_dict()
        return cls.create(operands=[operand], result_types=_payloads([operand.type]))

    def print(self, printer: Printer) -> None:
        show(printer, " ", self.operand, " : ", self.operand.type)

    def verify_(self) -> None:
        if self.result_types != _payloads(self.operand_types):
            raise VerifyException("its result must be what its operand holds")


@irdl_op_definition
class CreateGroupOp(IRDLOperation):
    name = "async.create_group"
    size = opt_operand_def(IndexType)
    result = result_def(GroupType)
    traits = traits_def(WAITS)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        # It once had no size, so only the colon tells an operand from the next op's result.
        start, size = parser.pos, parser.parse_optional_unresolved_operand()
        if size and parser.parse_optional_punctuation(":") and parser.parse_optional_type():
            parser.parse_optional_attr_dict()
            operands = [parser.resolve_operand(size, INDEX)]
            return cls.create(operands=operands, result_types=[GroupType()])
        parser._resume_from(start)
        return cls.create(result_types=[GroupType()])

    def print(self, printer: Printer) -> None:
        if self.size:
            show(printer, " ", self.size, " : ", self.result.type)


@irdl_op_definition
class AddToGroupOp(IRDLOperation):
    name = "async.add_to_group"
    operand = operand_def(TokenType | ValueType)
    group = operand_def(GroupType)
    rank = result_def(IndexType)
    traits = traits_def(WAITS)
    assembly_format = "$operand `,` $group `:` type($operand) attr-dict"


@irdl_op_definition
class AwaitAllOp(IRDLOperation):
    name = "async.await_all"
    group = operand_def(GroupType)
    traits = traits_def(WAITS)
    assembly_format = "$group attr-dict"


def _finish_returns(function: Operation) -> None:
    """`async.return` takes the plain values, and the function gives them as async ones."""
    assert isinstance(function, func.FuncOp)
    types = function.function_type.outputs.data
    for block in function.body.blocks:
        if isinstance(end := block.last_op, func.ReturnOp):
            done = ExecuteOp.create(
                result_types=[TokenType(), *(ValueType(type) for type in end.operand_types)],
                properties={"operandSegmentSizes": DenseArrayBase.from_list(i32, [0, 0])},
                regions=[Region(Block([given := YieldOp.create(operands=end.operands)]))],
            )
            done.location = given.location = end.location
            block.insert_op_before(done, end)
            end.operands = done.results if TokenType() in types else done.results[1:]


ATTRIBUTES = [TokenType, GroupType, ValueType]
OPS: list[type[Operation]] = [
    *(ExecuteOp, YieldOp, AwaitOp, CreateGroupOp, AddToGroupOp, AwaitAllOp),
    read_as("async.func", func.FuncOp, _finish_returns),
    read_as("async.call", func.CallOp),
    read_as("async.return", func.ReturnOp),
]
