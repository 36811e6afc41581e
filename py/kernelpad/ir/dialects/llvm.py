"""The little of the llvm dialect that portable programs use: functions and pointers.

Its types stay opaque text, so pointers of every release read alike.
"""

from typing import Any, Self, cast

from xdsl.dialects import func
from xdsl.dialects.builtin import (
    DenseArrayBase,
    FlatSymbolRefAttrConstr,
    StringAttr,
    SymbolRefAttr,
    UnitAttr,
    i32,
)
from xdsl.dialects.utils import parse_func_op_like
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

from kernelpad.ir.dialects.pointers import pointee_in
from kernelpad.ir.dialects.syntax import define_ops
from kernelpad.ir.traits import CALLS, Allocates, Placed

_DYNAMIC = -(2**31)


def _skip_keywords(parser: Parser) -> list[str]:
    """Linkage, visibility and the like, most of which mean nothing within one file."""
    words = []
    while word := parser.parse_optional_identifier() or parser.parse_optional_punctuation("|"):
        words.append(word)
    return words


@irdl_op_definition
class GlobalOp(IRDLOperation):
    name = "llvm.mlir.global"
    sym_name = prop_def(StringAttr)
    value = opt_prop_def(Attribute)
    global_type = opt_prop_def(Attribute)
    constant = opt_prop_def(UnitAttr)
    initializer = region_def()
    traits = traits_def(SymbolOpInterface(), NoMemoryEffect())

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        properties: dict[str, Attribute] = {}
        if "constant" in _skip_keywords(parser):
            properties["constant"] = UnitAttr()
        properties["sym_name"] = parser.parse_symbol_name()
        with parser.in_parens():
            if (value := parser.parse_optional_attribute()) is not None:
                properties["value"] = value
        parser.parse_optional_attr_dict()
        if parser.parse_optional_punctuation(":"):
            properties["global_type"] = parser.parse_type()
        return cls.create(properties=properties, regions=[Region()])


@irdl_op_definition
class FuncOp(IRDLOperation):
    """A declaration. One with a body is read as a `func.func`."""

    name = "llvm.func"
    sym_name = prop_def(StringAttr)
    body = region_def()
    traits = traits_def(SymbolOpInterface(), NoMemoryEffect())

    @classmethod
    def create(cls, **parts: Any) -> Any:  # pyright: ignore[reportIncompatibleMethodOverride]
        op = super().create(**parts)
        if len(op.regions) != 1 or not op.body.blocks or "sym_name" not in op.properties:
            return op
        ends = (block.last_op for block in op.body.blocks)
        outputs = next((end.operand_types for end in ends if isinstance(end, func.ReturnOp)), ())
        type, body = (op.body.blocks[0].arg_types, outputs), op.detach_region(0)
        declared = (op.properties | op.attributes).get("arg_attrs")
        return func.FuncOp(op.sym_name.data, type, body, arg_attrs=cast(Any, declared))

    @classmethod
    def parse(cls, parser: Parser) -> Any:
        _skip_keywords(parser)
        name, inputs, outputs, body, _, declared, *_ = parse_func_op_like(
            parser, reserved_attr_names=(), allow_variadic=True
        )
        if not body.blocks:
            return cls.create(properties={"sym_name": StringAttr(name)}, regions=[body])
        outputs = [type for type in outputs if str(type) != "!llvm.void"]
        return func.FuncOp(name, (inputs, outputs), body, arg_attrs=declared)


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
    elem_type = opt_prop_def(Attribute)
    result = result_def()
    traits = traits_def(Pure(), Placed())

    @property
    def steps(self) -> list[int | SSAValue]:
        given = iter(self.indices)
        numbers = self.constants.get_values() if self.constants else ()
        return [*(next(given, 0) if n == _DYNAMIC else int(n) for n in numbers), *given]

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
            op.properties["elem_type"] = parser.parse_type()
        return op


@irdl_op_definition
class AllocaOp(IRDLOperation):
    name = "llvm.alloca"
    count = operand_def()
    elem_type = opt_prop_def(Attribute)
    result = result_def()
    traits = traits_def(Allocates("result"))

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        _skip_keywords(parser)
        count = parser.parse_unresolved_operand()
        parser.parse_keyword("x")
        return _finish(parser, cls, [count], elem_type=parser.parse_type())


@irdl_op_definition
class BitcastOp(IRDLOperation):
    name = "llvm.bitcast"
    source = operand_def()
    result = result_def()
    traits = traits_def(Pure())
    assembly_format = "$source attr-dict `:` type($source) `to` type($result)"


def _finish(
    parser: Parser, kind: Any, names: list[UnresolvedOperand], **properties: Attribute
) -> Any:
    """`attr-dict : (types) -> types`"""
    if element := parser.parse_optional_attr_dict().get("elem_type"):
        properties["elem_type"] = element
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
    *(AddressOfOp, AllocaOp, BitcastOp, CallOp, CastOp, ConstantOp, ElementPointerOp),
    *(FuncOp, GlobalOp, LoadOp, StoreOp),
    *define_ops(_Placeholder, "llvm", "mlir.undef", "mlir.poison", "mlir.zero"),
]
