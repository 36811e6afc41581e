"""The gpu dialect's ids, barrier, memory ops and tokens, in MLIR 22's syntax."""

from collections.abc import Sequence
from typing import Self

from xdsl.dialects import gpu
from xdsl.dialects.builtin import ArrayAttr, IndexType, IntegerAttr, MemRefType, UnitAttr, i32
from xdsl.ir import (
    Attribute,
    Operation,
    SSAValue,
)
from xdsl.irdl import (
    AttrSizedOperandSegments,
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    opt_result_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import Pure
from xdsl.utils.exceptions import VerifyException

from kernelpad.ir.dialects.extend import extends, join_all
from kernelpad.ir.dialects.memref import check_compatible
from kernelpad.ir.dialects.syntax import define_ops, parse_names, parse_operands, show
from kernelpad.ir.traits import (
    WAITS,
    Allocates,
    Frees,
    InKernel,
    MeetsThreads,
    Ordered,
    Reads,
    Updates,
    Writes,
)
from kernelpad.ir.types import INDEX, WORKGROUP, element_of, shape_of

AXES = ("x", "y", "z")
WORKGROUP_FENCE = ArrayAttr([WORKGROUP])
TokenType, DimensionAttr = gpu.AsyncTokenType, gpu.DimensionAttr


def dimension_of(axis: str) -> gpu.DimensionAttr:
    return DimensionAttr(gpu.DimensionEnum(axis))


def parse_async(parser: Parser) -> tuple[list[SSAValue], list[Attribute]]:
    """`async [%token]`: the dependencies, and the token's type if there is one."""
    token: list[Attribute] = [TokenType()] if parser.parse_optional_keyword("async") else []
    dependencies = parser.parse_optional_comma_separated_list(
        parser.Delimiter.SQUARE, lambda: parser.parse_operand(TokenType())
    )
    return [*(dependencies or ())], token


def show_async(printer: Printer, dependencies: Sequence[SSAValue], token: SSAValue | None) -> None:
    if token:
        show(printer, " async")
    if dependencies:
        show(printer, " [", dependencies, "]")


class IdOp(IRDLOperation):
    """A thread's position, or the launch's size, along one axis."""

    dimension = prop_def(DimensionAttr)
    result = result_def(IndexType)
    traits = traits_def(Pure(), InKernel())

    @property
    def axis(self) -> int:
        return AXES.index(self.dimension.data)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        properties = {"dimension": dimension_of(parser.parse_keyword_in(AXES))}
        attributes: dict[str, Attribute] = {}
        if parser.parse_optional_keyword("upper_bound"):
            attributes["upper_bound"] = IntegerAttr(parser.parse_integer(), INDEX)
        attributes |= parser.parse_optional_attr_dict()
        return cls.create(properties=properties, attributes=attributes, result_types=[INDEX])

    def print(self, printer: Printer) -> None:
        show(printer, f" {self.dimension.data}")


@extends(gpu.BarrierOp)
class BarrierOp(IRDLOperation):
    name = "gpu.barrier"
    address_spaces = opt_prop_def(ArrayAttr)  # The memory that it orders, if not all.
    traits = traits_def(WAITS, MeetsThreads())

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        op = cls.create()
        if parser.parse_optional_keyword("memfence"):
            op.address_spaces = ArrayAttr(
                parser.parse_comma_separated_list(parser.Delimiter.SQUARE, parser.parse_attribute)
            )
        op.attributes = parser.parse_optional_attr_dict()
        return op

    def print(self, printer: Printer) -> None:
        if self.address_spaces is not None:
            show(printer, " memfence ", self.address_spaces)
        printer.print_op_attributes(self.attributes)


class AsyncOp(IRDLOperation):
    """`async [%token] %a, %b : type, type`"""

    token = opt_result_def(TokenType)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        dependencies, token = parse_async(parser)
        names = parse_names(parser) if len(cls.get_irdl_definition().operands) > 1 else []
        attributes = parser.parse_optional_attr_dict()
        types = []
        if names:
            parser.parse_punctuation(":")
            types = parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_type)
        operands = [*dependencies, *parser.resolve_operands(names, types, parser.pos)]
        return cls.create(operands=operands, result_types=token, attributes=attributes)

    def print(self, printer: Printer) -> None:
        dependencies = [value for value in self.operands if isinstance(value.type, TokenType)]
        show_async(printer, dependencies, self.token)
        if rest := self.operands[len(dependencies) :]:
            show(printer, " ", rest, " : ", ", ".join(str(value.type) for value in rest))


@extends(gpu.WaitOp)
class WaitOp(AsyncOp):
    name = "gpu.wait"
    dependencies = var_operand_def(TokenType)
    traits = traits_def(WAITS)


@extends(gpu.DeallocOp, asyncDependencies="dependencies", buffer="memref")
class DeallocOp(AsyncOp):
    name = "gpu.dealloc"
    dependencies = var_operand_def(TokenType)
    memref = operand_def(MemRefType)
    traits = traits_def(Frees("memref"))


@extends(gpu.MemcpyOp, asyncDependencies="dependencies", dst="target", src="source")
class MemcpyOp(AsyncOp):
    name = "gpu.memcpy"
    dependencies = var_operand_def(TokenType)
    target = operand_def(MemRefType)
    source = operand_def(MemRefType)
    traits = traits_def(Reads("source"), Writes("target"))

    def verify_(self) -> None:
        check_compatible(self.source.type, self.target.type)


@irdl_op_definition
class MemsetOp(AsyncOp):
    name = "gpu.memset"
    dependencies = var_operand_def(TokenType)
    target = operand_def(MemRefType)
    value = operand_def()
    traits = traits_def(Writes("target"))

    def verify_(self) -> None:
        if element_of(self.target.type) != self.value.type:
            raise VerifyException(f"it cannot fill {self.target.type} with an {self.value.type}")


@extends(gpu.AllocOp)
class AllocOp(IRDLOperation):
    name = "gpu.alloc"
    dependencies = var_operand_def(TokenType)
    dynamic_sizes = var_operand_def(IndexType)
    symbols = var_operand_def(IndexType)
    host_shared = opt_prop_def(UnitAttr, prop_name="hostShared")
    memref = result_def(MemRefType)
    token = opt_result_def(TokenType)
    irdl_options = (AttrSizedOperandSegments(as_property=True),)
    traits = traits_def(Allocates("memref"))

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        dependencies, token = parse_async(parser)
        shared = UnitAttr() if parser.parse_optional_keyword("host_shared") else None
        sizes = parse_operands(parser, INDEX)
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        return cls.build(
            operands=[dependencies, sizes, []],
            properties={"hostShared": shared},
            attributes=attributes,
            result_types=[parser.parse_type(), token],
        )

    def print(self, printer: Printer) -> None:
        show_async(printer, self.dependencies, self.token)
        show(printer, " host_shared (" if self.host_shared else " (", self.dynamic_sizes, ") : ")
        show(printer, self.memref.type)

    def verify_(self) -> None:
        if shape_of(self.memref.type).count(None) != len(self.dynamic_sizes):
            raise VerifyException("it needs one size for each ? in its type")


class _Registration(IRDLOperation):
    memref = operand_def()
    traits = traits_def(Updates("memref"))
    assembly_format = "$memref attr-dict `:` type($memref)"


@extends(gpu.SetDefaultDeviceOp)
class SetDefaultDeviceOp(IRDLOperation):
    name = "gpu.set_default_device"
    device = operand_def(i32)
    traits = traits_def(Ordered("chooses a device"))
    assembly_format = "attr-dict $device"


_IDS = "thread_id", "block_id", "global_id", "block_dim", "grid_dim"
ID_OPS = join_all(define_ops(IdOp, "gpu", *_IDS), gpu.GPU)
ATTRIBUTES = [TokenType, DimensionAttr]
OPS: list[type[Operation]] = [
    *ID_OPS,
    *join_all(define_ops(_Registration, "gpu", "host_register", "host_unregister"), gpu.GPU),
    AllocOp,
    BarrierOp,
    DeallocOp,
    MemcpyOp,
    MemsetOp,
    SetDefaultDeviceOp,
    WaitOp,
]
