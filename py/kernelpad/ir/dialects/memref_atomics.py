"""Atomic updates of one element. Each gives the value that the element had before."""

from typing import Self, cast

from xdsl.dialects import memref
from xdsl.dialects.builtin import IndexType, IntegerAttr, MemRefType, i64
from xdsl.ir import Operation, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    prop_def,
    region_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.printer import Printer
from xdsl.traits import IsTerminator, NoMemoryEffect
from xdsl.utils.exceptions import VerifyException

from kernelpad.ir.dialects.extend import extends
from kernelpad.ir.dialects.syntax import show
from kernelpad.ir.traits import ElementAccess, OnDevice, Updates
from kernelpad.ir.types import FLOAT_BITS, INDEX, element_of, memref_type, scalar_of

# In the order of MLIR 22's numbers for them.
_KINDS = (
    *("addf", "addi", "andi", "assign", "maximumf", "maxnumf", "maxs", "maxu"),
    *("minimumf", "minnumf", "mins", "minu", "mulf", "muli", "ori", "xori"),
)
_OLD_KINDS = {"maxf": "maximumf", "minf": "minimumf"}


class AtomicOp(IRDLOperation):
    """Subclasses define `memref`, `indices` and `result`."""

    traits = traits_def(Updates("memref"), ElementAccess(), OnDevice())

    def verify_(self) -> None:
        op = cast("UpdateOp | GenericUpdateOp", self)
        type = memref_type(op.memref)
        if len(op.indices) != type.get_num_dims():
            raise VerifyException(f"{type} needs {type.get_num_dims()} indices")
        if op.result.type != type.element_type:
            raise VerifyException(f"an element of {type} is not an {op.result.type}")


def _parse_element(parser: Parser) -> tuple[UnresolvedOperand, list[SSAValue]]:
    """`%memref[%i, %j]`"""
    array = parser.parse_unresolved_operand()
    return array, parser.parse_comma_separated_list(
        parser.Delimiter.SQUARE, lambda: parser.parse_operand(INDEX)
    )


@extends(memref.AtomicRMWOp)
class UpdateOp(AtomicOp):
    name = "memref.atomic_rmw"
    value = operand_def()
    memref = operand_def(MemRefType)
    indices = var_operand_def(IndexType)
    number = prop_def(IntegerAttr, prop_name="kind")
    result = result_def()

    @property
    def kind(self) -> str:
        return _KINDS[self.number.value.data]

    @property
    def combiner(self) -> str | None:
        """The arith op that makes the new value of the old and the operand; None to assign."""
        if self.kind == "assign":
            return None
        return f"arith.{self.kind}{'i' if self.kind[-1] in 'su' else ''}"

    @staticmethod
    def number_of(kind: str) -> IntegerAttr:
        return IntegerAttr(_KINDS.index(kind), i64)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        kind = parser.parse_optional_str_literal() or parser.parse_identifier()
        if (kind := _OLD_KINDS.get(kind, kind)) not in _KINDS:
            parser.raise_error(f"{kind} is not a kind of atomic. Use one of {', '.join(_KINDS)}")
        value = parser.parse_unresolved_operand()
        parser.parse_punctuation(",")
        array, indices = _parse_element(parser)
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        type = parser.parse_function_type()
        return cls.create(
            operands=[
                *parser.resolve_operands([value, array], type.inputs.data, parser.pos),
                *indices,
            ],
            result_types=type.outputs.data,
            properties={"kind": cls.number_of(kind)},
            attributes=attributes,
        )

    def print(self, printer: Printer) -> None:
        show(printer, f" {self.kind} ", self.value, ", ", self.memref, "[", self.indices, "] : (")
        show(printer, self.value.type, ", ", self.memref.type, ") -> ", self.result.type)

    def verify_(self) -> None:
        super().verify_()
        if self.number.value.data not in range(len(_KINDS)):
            raise VerifyException(f"there is no kind {self.number.value.data}")
        is_float = scalar_of(self.value) in FLOAT_BITS
        if self.value.type != self.result.type or (
            self.combiner and self.kind.endswith("f") != is_float
        ):
            raise VerifyException(
                f"{self.kind} of {self.value.type} cannot update {self.memref.type}"
            )


@irdl_op_definition
class GenericUpdateOp(AtomicOp):
    """Its region makes the new value of the old, and has no other effect."""

    name = "memref.generic_atomic_rmw"
    memref = operand_def(MemRefType)
    indices = var_operand_def(IndexType)
    body = region_def("single_block")
    result = result_def()

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        array, indices = _parse_element(parser)
        parser.parse_punctuation(":")
        type = parser.parse_type()
        return cls.create(
            operands=[parser.resolve_operand(array, type), *indices],
            result_types=[element_of(type)],
            regions=[parser.parse_region()],
            attributes=parser.parse_optional_attr_dict(),
        )

    def print(self, printer: Printer) -> None:
        show(printer, " ", self.memref, "[", self.indices, "] : ", self.memref.type, " ")
        printer.print_region(self.body)

    def verify_(self) -> None:
        super().verify_()
        block, types = self.body.block, (self.result.type,)
        if (
            block.arg_types != types
            or not isinstance(block.last_op, YieldOp)
            or block.last_op.operand_types != types
        ):
            raise VerifyException(f"its region must take one {types[0]} and yield one")
        for op in self.body.walk():
            if (
                not op.name.startswith(("arith.", "math.", "index.", "scf."))
                and op is not block.last_op
            ):
                raise VerifyException(f"its region may only compute, so it cannot hold {op.name}")


@irdl_op_definition
class YieldOp(IRDLOperation):
    name = "memref.atomic_yield"
    value = operand_def()
    traits = traits_def(IsTerminator(), NoMemoryEffect(), OnDevice())
    assembly_format = "$value attr-dict `:` type($value)"


OPS: list[type[Operation]] = [UpdateOp, GenericUpdateOp, YieldOp]
