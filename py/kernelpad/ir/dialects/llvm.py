"""The little of the llvm dialect that portable programs use: to print text, and to keep timings.

Its types stay opaque text, so pointers of every release read alike.
"""

from typing import Any, Self

from xdsl.dialects.builtin import (
    DenseArrayBase,
    FlatSymbolRefAttrConstr,
    StringAttr,
    SymbolRefAttr,
    i32,
)
from xdsl.ir import Attribute, Operation, Region, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    region_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.traits import MemoryReadEffect, MemoryWriteEffect, NoMemoryEffect, Pure, SymbolOpInterface
from xdsl.utils.exceptions import VerifyException

from kernelpad.ir.dialects.pointers import pointee_in
from kernelpad.ir.dialects.syntax import define_ops
from kernelpad.ir.traits import CALLS, Placed

_DYNAMIC = -(2**31)
_NO_BODY = "only a declaration is read. Paste the IR from before it was lowered to llvm"


def _skip_keywords(parser: Parser) -> None:
    """Linkage, visibility and the like, which mean nothing within one file."""
    while parser.parse_optional_identifier() or parser.parse_optional_punctuation("|"):
        pass


@irdl_op_definition
class GlobalOp(IRDLOperation):
    name = "llvm.mlir.global"
    sym_name = prop_def(StringAttr)
    value = opt_prop_def(Attribute)
    initializer = region_def()
    traits = traits_def(SymbolOpInterface(), NoMemoryEffect())

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        _skip_keywords(parser)
        properties: dict[str, Attribute] = {"sym_name": parser.parse_symbol_name()}
        with parser.in_parens():
            if (value := parser.parse_optional_attribute()) is not None:
                properties["value"] = value
        parser.parse_optional_attr_dict()
        if parser.parse_optional_punctuation(":"):
            parser.parse_type()
        return cls.create(properties=properties, regions=[Region()])


@irdl_op_definition
class FuncOp(IRDLOperation):
    name = "llvm.func"
    sym_name = prop_def(StringAttr)
    body = region_def()
    traits = traits_def(SymbolOpInterface(), NoMemoryEffect())

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        def parse_parameter() -> None:
            if not (parser.parse_optional_punctuation("...") or parser.parse_optional_argument()):
                parser.parse_type()
            parser.parse_optional_attr_dict()

        start = parser.pos
        _skip_keywords(parser)
        name = parser.parse_symbol_name()
        parser.parse_comma_separated_list(parser.Delimiter.PAREN, parse_parameter)
        if parser.parse_optional_punctuation("->") and not parser.parse_optional_type():
            parser.parse_comma_separated_list(parser.Delimiter.PAREN, parse_parameter)
        parser.parse_optional_attr_dict_with_keyword()
        if parser.parse_optional_punctuation("{"):
            parser.raise_error(f"llvm.func has a body, and {_NO_BODY}", start)
        return cls.create(properties={"sym_name": name}, regions=[Region()])

    def verify_(self) -> None:
        if self.body.blocks:
            raise VerifyException(_NO_BODY)


@irdl_op_definition
class CallOp(IRDLOperation):
    name = "llvm.call"
    arguments = var_operand_def()
    callee = prop_def(FlatSymbolRefAttrConstr)
    returned = var_result_def()
    traits = traits_def(CALLS)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        _skip_keywords(parser)
        callee, names = SymbolRefAttr(parser.parse_symbol_name()), parser.parse_op_args_list()
        if parser.parse_optional_keyword("vararg"):
            with parser.in_parens():
                parser.parse_type()
        return _finish(parser, cls, names, callee=callee)


@irdl_op_definition
class AddressOfOp(IRDLOperation):
    name = "llvm.mlir.addressof"
    global_name = prop_def(FlatSymbolRefAttrConstr)
    result = result_def()
    traits = traits_def(Pure(), Placed())
    assembly_format = "$global_name attr-dict `:` type($result)"


@irdl_op_definition
class ElementPointerOp(IRDLOperation):
    name = "llvm.getelementptr"
    base = operand_def()
    indices = var_operand_def()
    constants = opt_prop_def(DenseArrayBase.constr(i32), prop_name="rawConstantIndices")
    result = result_def()
    traits = traits_def(Pure(), Placed())

    @property
    def static_indices(self) -> list[int]:
        values = self.constants.get_values() if self.constants else ()
        return [int(value) for value in values if value != _DYNAMIC]

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        _skip_keywords(parser)
        base = parser.parse_unresolved_operand()
        indices = parser.parse_comma_separated_list(
            parser.Delimiter.SQUARE,
            lambda: parser.parse_optional_unresolved_operand() or parser.parse_integer(),
        )
        numbers = DenseArrayBase.from_list(
            i32, [n if isinstance(n, int) else _DYNAMIC for n in indices]
        )
        names = [index for index in indices if not isinstance(index, int)]
        op = _finish(parser, cls, [base, *names], rawConstantIndices=numbers)
        if parser.parse_optional_punctuation(","):
            parser.parse_type()
        return op


def _finish(
    parser: Parser, kind: Any, names: list[UnresolvedOperand], **properties: Attribute
) -> Any:
    """`attr-dict : (types) -> types`"""
    parser.parse_optional_attr_dict()
    parser.parse_punctuation(":")
    type = parser.parse_function_type()
    operands = parser.resolve_operands(names, type.inputs.data, parser.pos)
    return kind.create(operands=operands, result_types=type.outputs.data, properties=properties)


def _parse_pointer(parser: Parser, name: UnresolvedOperand) -> SSAValue:
    return parser.resolve_operand(name, parser.parse_type())


@irdl_op_definition
class LoadOp(IRDLOperation):
    name = "llvm.load"
    pointer = operand_def()
    result = result_def()
    traits = traits_def(MemoryReadEffect())

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        _skip_keywords(parser)
        name = parser.parse_unresolved_operand()
        parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        pointer = _parse_pointer(parser, name)
        is_opaque = parser.parse_optional_punctuation("->")
        type = parser.parse_type() if is_opaque else pointee_in(parser, pointer.type)
        return cls.create(operands=[pointer], result_types=[type])


@irdl_op_definition
class StoreOp(IRDLOperation):
    name = "llvm.store"
    value = operand_def()
    pointer = operand_def()
    traits = traits_def(MemoryWriteEffect())

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        _skip_keywords(parser)
        value = parser.parse_unresolved_operand()
        parser.parse_punctuation(",")
        name = parser.parse_unresolved_operand()
        parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        type = parser.parse_type()
        if parser.parse_optional_punctuation(","):
            pointer = _parse_pointer(parser, name)
        else:
            pointer, type = parser.resolve_operand(name, type), pointee_in(parser, type)
        return cls.create(operands=[parser.resolve_operand(value, type), pointer])


@irdl_op_definition
class ConstantOp(IRDLOperation):
    name = "llvm.mlir.constant"
    value = prop_def(Attribute)
    result = result_def()
    traits = traits_def(Pure())
    assembly_format = "`(` $value `)` attr-dict `:` type($result)"


@irdl_op_definition
class CastOp(IRDLOperation):
    """From when llvm had scalar types of its own, which are read as the builtin ones."""

    name = "llvm.mlir.cast"
    source = operand_def()
    result = result_def()
    traits = traits_def(Pure())
    assembly_format = "$source attr-dict `:` type($source) `to` type($result)"


class _Placeholder(IRDLOperation):
    result = result_def()
    traits = traits_def(Pure())
    assembly_format = "attr-dict `:` type($result)"


OPS: list[type[Operation]] = [
    *(AddressOfOp, CallOp, CastOp, ConstantOp, ElementPointerOp),
    *(FuncOp, GlobalOp, LoadOp, StoreOp),
    *define_ops(_Placeholder, "llvm", "mlir.undef", "mlir.poison", "mlir.zero"),
]
