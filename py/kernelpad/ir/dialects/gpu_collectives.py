"""The gpu ops that threads run together, `gpu.printf` and `gpu.dynamic_shared_memory`.

Threads are numbered within their block with x fastest, and a subgroup is a run of those numbers.
"""

from typing import Any, ClassVar, Self

from xdsl.dialects import gpu
from xdsl.dialects.builtin import IndexType, IntegerAttr, MemRefType, StringAttr, UnitAttr, i1, i32
from xdsl.ir import Attribute, Data, Operation, Region, SpacedOpaqueSyntaxAttribute
from xdsl.irdl import (
    IRDLOperation,
    irdl_attr_definition,
    irdl_op_definition,
    operand_def,
    opt_operand_def,
    opt_prop_def,
    prop_def,
    region_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.parser import AttrParser, Parser
from xdsl.printer import Printer
from xdsl.traits import IsTerminator, NoMemoryEffect, Pure
from xdsl.utils.exceptions import VerifyException

from kernelpad.ir.diagnostics import Fault
from kernelpad.ir.dialects.extend import extends, join_all
from kernelpad.ir.dialects.syntax import define_ops, parse_names, show
from kernelpad.ir.printf import check_format
from kernelpad.ir.traits import EXCHANGES, PRINTS, InKernel, MeetsThreads, OnDevice, Placed
from kernelpad.ir.types import FLOAT_BITS, INDEX, is_memref, is_vector, scalar_of

# Each reduction's arith op for integers, and for floats.
_COMBINERS: dict[str, tuple[str | None, str | None]] = {
    **{name: (f"{name}i", f"{name}f") for name in ("add", "mul")},
    **{name: (f"{name}i", None) for name in ("and", "or", "xor")},
    **{name: (name, None) for name in ("minui", "minsi", "maxui", "maxsi")},
    **{name: (None, name) for name in ("minnumf", "maxnumf", "minimumf", "maximumf")},
    # As older releases spelt them.
    **{name: (f"{name}si", f"{name}numf") for name in ("min", "max")},
    **{f"{name}f": (None, f"{name}numf") for name in ("min", "max")},
}


class Keyword(Data[str], SpacedOpaqueSyntaxAttribute):
    words: ClassVar[tuple[str, ...]]

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> str:
        return parser.parse_keyword_in(cls.words)

    @classmethod
    def parse_optional(cls, parser: Parser) -> Self | None:
        word = parser.parse_optional_keyword_in(cls.words)
        return None if word is None else cls(word)

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(self.data)


@irdl_attr_definition
class ShuffleMode(Keyword):
    name = "gpu.shuffle_mode"
    words = ("xor", "up", "down", "idx")


@irdl_attr_definition
class Reduction(Keyword):
    name = "gpu.all_reduce_op"
    words = tuple(_COMBINERS)


@irdl_attr_definition
class BroadcastKind(Keyword):
    name = "gpu.broadcast"
    words = ("first_active_lane", "specific_lane", "any_lane")


class Collective(IRDLOperation):
    """Its first result has the type of its first operand."""

    traits = traits_def(EXCHANGES, MeetsThreads())

    @classmethod
    def create(cls, **parts: Any) -> Self:  # pyright: ignore[reportIncompatibleMethodOverride]
        """Older releases wrote the keyword as a string."""
        op = super().create(**parts)
        for key, kind in (("op", Reduction), ("mode", ShuffleMode)):
            for entries in (op.attributes, op.properties):
                word = entries.get(key)
                if isinstance(word, StringAttr) and word.data in kind.words:
                    entries[key] = kind(word.data)
        return op

    def verify_(self) -> None:
        if self.operands[0].type != self.results[0].type or is_memref(self.operands[0]):
            raise VerifyException("it takes a number or a vector, and gives one of the same type")


@irdl_op_definition
class ShuffleOp(Collective):
    """Reads the value of lane `lane ^ offset`, `lane - offset`, `lane + offset` or `offset`.

    Lanes count within groups of the smallest power of two that holds `width`. `valid` says that
    the source lane is in `range(width)`. If not, or if the block ends before it, a thread gets its
    own value.
    """

    name = "gpu.shuffle"
    value = operand_def()
    offset = operand_def(i32)
    width = operand_def(i32)
    mode = prop_def(ShuffleMode)
    result = result_def()
    valid = result_def(i1)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        mode, names = ShuffleMode.parse_optional(parser), parse_names(parser)
        mode = mode or ShuffleMode(ShuffleMode.parse_parameter(parser))  # It once came last.
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        type = parser.parse_type()
        return cls.create(
            operands=parser.resolve_operands(names, [type, i32, i32], parser.pos),
            result_types=[type, i1],
            properties={"mode": mode},
            attributes=attributes,
        )

    def print(self, printer: Printer) -> None:
        show(printer, f" {self.mode.data} ", self.operands, " : ", self.value.type)


@irdl_op_definition
class RotateOp(Collective):
    name = "gpu.rotate"
    value = operand_def()
    offset = prop_def(IntegerAttr[i32])
    width = prop_def(IntegerAttr[i32])
    result = result_def()
    valid = result_def(i1)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        name, properties = parser.parse_unresolved_operand(), dict[str, Attribute]()
        for key in ("offset", "width"):
            parser.parse_punctuation(",")
            properties[key] = IntegerAttr(parser.parse_integer(), i32)
        parser.parse_punctuation(":")
        value = parser.resolve_operand(name, parser.parse_type())
        return cls.create(operands=[value], result_types=[value.type, i1], properties=properties)

    def print(self, printer: Printer) -> None:
        numbers = f", {self.offset.value.data}, {self.width.value.data} : "
        show(printer, " ", self.value, numbers, self.value.type)

    def verify_(self) -> None:
        super().verify_()
        _check_power_of_two("width", self.width)


@irdl_op_definition
class BroadcastOp(Collective):
    name = "gpu.subgroup_broadcast"
    value = operand_def()
    lane = opt_operand_def(i32)
    broadcast_type = prop_def(BroadcastKind)
    result = result_def()

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        name = parser.parse_unresolved_operand()
        parser.parse_punctuation(",")
        kind = BroadcastKind(BroadcastKind.parse_parameter(parser))
        lane = [parser.parse_operand(i32)] if kind.data == "specific_lane" else []
        parser.parse_punctuation(":")
        value = parser.resolve_operand(name, parser.parse_type())
        return cls.create(
            operands=[value, *lane], result_types=[value.type], properties={"broadcast_type": kind}
        )

    def print(self, printer: Printer) -> None:
        show(printer, " ", self.value, f", {self.broadcast_type.data} ", self.operands[1:])
        show(printer, " : ", self.value.type)


class Reduce(Collective):
    """Every thread that takes part gets the result. The order of combining is open."""

    value = operand_def()
    op = opt_prop_def(Reduction)
    uniform = opt_prop_def(UnitAttr)
    result = result_def()

    @property
    def combiner(self) -> str | None:
        """The name of an arith op, or None if a region combines the values."""
        found = self.op and _COMBINERS[self.op.data][scalar_of(self.value) in FLOAT_BITS]
        return f"arith.{found}" if found else None

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        properties: dict[str, Attribute] = {}
        if reduction := Reduction.parse_optional(parser):
            properties["op"] = reduction
        name = parser.parse_unresolved_operand()
        if parser.parse_optional_keyword("uniform"):
            properties["uniform"] = UnitAttr()

        def parse_cluster_field() -> None:
            key = parser.parse_keyword_in(("size", "stride"))
            parser.parse_punctuation("=")
            properties[f"cluster_{key}"] = IntegerAttr(parser.parse_integer(), i32)

        if parser.parse_optional_keyword("cluster"):
            parser.parse_comma_separated_list(parser.Delimiter.PAREN, parse_cluster_field)
        regions = [parser.parse_region()] if cls is AllReduceOp else []
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        type = parser.parse_function_type()
        return cls.create(
            operands=parser.resolve_operands([name], type.inputs.data, parser.pos),
            result_types=type.outputs.data,
            properties=properties,
            attributes=attributes,
            regions=[
                Region() if not any(b.ops for b in region.blocks) else region for region in regions
            ],
        )

    def print(self, printer: Printer) -> None:
        show(printer, f" {self.op.data} " if self.op else " ", self.value)
        show(printer, " uniform" if self.uniform else "")
        if isinstance(self, AllReduceOp):
            show(printer, " ")
            printer.print_region(self.body)
        elif isinstance(self, SubgroupReduceOp) and self.cluster_size:
            show(printer, f" cluster(size = {self.size}, stride = {self.stride})")
        show(printer, " : (", self.value.type, ") -> ", self.value.type)

    def verify_(self) -> None:
        super().verify_()
        if self.op and not self.combiner:
            raise VerifyException(f"{self.op.data} cannot reduce {self.value.type}")
        if bool(self.op) == any(region.blocks for region in self.regions):
            raise VerifyException("it needs either a reduction, such as add, or a region")


@extends(gpu.AllReduceOp)
class AllReduceOp(Reduce):
    """Over all the threads of a block, all of which must reach it."""

    name = "gpu.all_reduce"
    body = region_def()

    def verify_(self) -> None:
        super().verify_()
        type = self.value.type
        if is_vector(self.value):
            raise VerifyException("it takes a scalar")
        for block in self.body.blocks:
            if (
                block.arg_types != (type, type)
                or not isinstance(block.last_op, YieldOp)
                or block.last_op.operand_types != (type,)
            ):
                raise VerifyException(f"its region must take two {type} and gpu.yield one")


@irdl_op_definition
class SubgroupReduceOp(Reduce):
    """Over those threads of a cluster that reach it.

    Thread t's cluster is `first + k * stride` for k in `range(size)`, where `first` is
    `t - t % (size * stride) + t % stride`. Lowering gives every such op a size.
    """

    name = "gpu.subgroup_reduce"
    cluster_size = opt_prop_def(IntegerAttr[i32])
    cluster_stride = opt_prop_def(IntegerAttr[i32])

    @property
    def size(self) -> int:
        return self.cluster_size.value.data if self.cluster_size else 0

    @property
    def stride(self) -> int:
        return self.cluster_stride.value.data if self.cluster_stride else 1

    def verify_(self) -> None:
        super().verify_()
        _check_power_of_two("cluster size", self.cluster_size)
        _check_power_of_two("cluster stride", self.cluster_stride)
        if self.stride > 1 and not self.size:
            raise VerifyException("a cluster stride needs a cluster size")


def _check_power_of_two(what: str, number: IntegerAttr | None) -> None:
    if number is not None and (number.value.data < 1 or number.value.data.bit_count() > 1):
        raise VerifyException(f"its {what} must be a power of two")


@extends(gpu.YieldOp)
class YieldOp(IRDLOperation):
    name = "gpu.yield"
    values = var_operand_def()
    traits = traits_def(IsTerminator(), NoMemoryEffect(), InKernel())
    assembly_format = "attr-dict ($values^ `:` type($values))?"


class SubgroupIdOp(IRDLOperation):
    result = result_def(IndexType)
    traits = traits_def(Pure(), InKernel())

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        if parser.parse_optional_keyword("upper_bound"):
            parser.parse_integer()
        attributes = parser.parse_optional_attr_dict()
        type = parser.parse_type() if parser.parse_optional_punctuation(":") else INDEX
        return cls.create(result_types=[type], attributes=attributes)

    def print(self, printer: Printer) -> None:
        show(printer, "" if self.name == "gpu.lane_id" else " : index")


@irdl_op_definition
class PrintfOp(IRDLOperation):
    name = "gpu.printf"
    values = var_operand_def()
    format = prop_def(StringAttr)
    traits = traits_def(PRINTS, OnDevice())

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        format = StringAttr(parser.parse_str_literal())
        attributes = parser.parse_optional_attr_dict()
        # Older releases have no comma, so only the colon tells an operand from the next result.
        start, operands = parser.pos, []
        has_comma = parser.parse_optional_punctuation(",")
        names = parser.parse_optional_undelimited_comma_separated_list(
            parser.parse_optional_unresolved_operand, parser.parse_unresolved_operand
        )
        if (
            names
            and parser.parse_optional_punctuation(":")
            and (first := parser.parse_optional_type())
        ):
            types = [first]
            while parser.parse_optional_punctuation(","):
                types.append(parser.parse_type())
            operands = parser.resolve_operands(names, types, parser.pos)
        elif has_comma:
            parser.raise_error("expected values, a colon and their types")
        else:
            parser._resume_from(start)
        return cls.create(operands=operands, properties={"format": format}, attributes=attributes)

    def print(self, printer: Printer) -> None:
        show(printer, " ", self.format)
        if self.values:
            show(printer, ", ", self.values, " : ", ", ".join(map(str, self.values.types)))

    def verify_(self) -> None:
        if any(map(is_memref, self.values)):
            raise VerifyException("it prints numbers. Load them first")
        if not any(map(is_vector, self.values)):
            try:
                check_format(self.format.data, [scalar_of(value) for value in self.values])
            except Fault as fault:
                raise VerifyException(str(fault)) from None


@irdl_op_definition
class DynamicSharedMemoryOp(IRDLOperation):
    name = "gpu.dynamic_shared_memory"
    result = result_def(MemRefType)
    traits = traits_def(Pure(), Placed(), InKernel())
    assembly_format = "attr-dict `:` type($result)"


_IDS = "lane_id", "subgroup_id", "subgroup_size", "num_subgroups"
ATTRIBUTES = [ShuffleMode, Reduction, BroadcastKind]
OPS: list[type[Operation]] = [
    *join_all(define_ops(SubgroupIdOp, "gpu", *_IDS), gpu.GPU),
    AllReduceOp,
    BroadcastOp,
    DynamicSharedMemoryOp,
    PrintfOp,
    RotateOp,
    ShuffleOp,
    SubgroupReduceOp,
    YieldOp,
]
