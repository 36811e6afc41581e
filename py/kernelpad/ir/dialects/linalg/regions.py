"""linalg.map, reduce, transpose and broadcast, whose maps follow from their operands' ranks."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self, cast

from xdsl.dialects.builtin import DenseArrayBase, FileLineColLoc, IntAttr, StringAttr
from xdsl.dialects.linalg import ops
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.ir.affine import AffineMap
from xdsl.irdl import IRDLOperation, irdl_op_definition, var_operand_def
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from kernelpad.ir.dialects.extend import extends
from kernelpad.ir.dialects.linalg.structured import StructuredOp, YieldOp, parse_group, projection
from kernelpad.ir.dialects.shaped import (
    extents_of,
    integer_array,
    is_tensor,
    item_of,
    require,
    require_same_items,
)
from kernelpad.ir.dialects.syntax import show


class _Payload:
    """The short form of a body of one op: `{ arith.addf }`."""

    def __init__(self, parser: Any) -> None:
        line, column = parser.place(parser.pos)
        self._location = FileLineColLoc(StringAttr("source"), IntAttr(line), IntAttr(column))
        self._kind: type[IRDLOperation] = parser._get_op_by_name(parser.parse_identifier())
        self._attributes: dict[str, Attribute] = parser.parse_optional_attr_dict()
        parser.parse_punctuation("}")

    def body(self, items: Sequence[Attribute], is_reduction: bool) -> Region:
        block = Block(arg_types=items)
        *inputs, output = block.args
        defined = self._kind.get_irdl_definition().properties
        op = self._kind.create(
            operands=[output, *inputs] if is_reduction else inputs,
            result_types=[output.type],
            properties={k: v for k, v in self._attributes.items() if k in defined},
            location=self._location,
        )
        block.add_ops([op, YieldOp.create(operands=op.results)])
        return Region(block)


class _RankedOp(StructuredOp):
    arrays = var_operand_def()
    LIST: ClassVar[str | None] = None  # The name of its list of axes.
    HAS_BODY: ClassVar[bool] = False

    def input_count(self) -> int:
        return len(self.operands) - 1

    def ranks(self) -> list[int]:
        return [len(extents_of(type)) for type in self.operand_types]

    def axes(self, rank: int) -> list[int]:
        listed = self.attributes.get(str(self.LIST))
        if not isinstance(listed, DenseArrayBase):
            raise VerifyException(f"it needs {self.LIST} = [...]")
        axes = cast(list[int], list(listed.get_values()))
        is_valid = len(set(axes)) == len(axes) and set(axes) <= set(range(rank))
        require(is_valid, f"its {self.LIST} must be distinct axes, each below {rank}")
        return axes

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        payload = None
        if cls.HAS_BODY and parser.parse_optional_punctuation("{"):
            payload = _Payload(parser)
        inputs, outputs = parse_group(parser, "ins"), parse_group(parser, "outs")
        if not outputs:
            parser.raise_error("expected outs(...)")
        attributes: dict[str, Attribute] = {}
        if cls.LIST:
            parser.parse_keyword(cls.LIST)
            parser.parse_punctuation("=")
            axes = parser.parse_comma_separated_list(parser.Delimiter.SQUARE, parser.parse_integer)
            attributes[cls.LIST] = integer_array(axes)
        parser.parse_optional_attr_dict()
        regions = []
        if payload:
            items = [item_of(value.type) for value in (*inputs, *outputs)]
            regions = [payload.body(items, cls is ReduceOp)]
        elif cls.HAS_BODY:
            arguments = parser.parse_comma_separated_list(
                parser.Delimiter.PAREN, parser.parse_argument
            )
            regions = [parser.parse_region(arguments)]
        return cls.create(
            operands=[*inputs, *outputs],
            attributes=attributes,
            regions=regions,
            result_types=[output.type for output in outputs if is_tensor(output)],
        )

    def print(self, printer: Printer) -> None:
        self.show_operands(printer)
        if self.LIST:
            show(printer, f" {self.LIST} = {self.axes(max(self.ranks()))}")
        if self.HAS_BODY:
            show(printer, " (")
            printer.print_list(self.regions[0].block.args, printer.print_block_argument)
            show(printer, ") ")
            printer.print_region(self.regions[0], print_entry_block_args=False)

    def verify_structure(self) -> None:
        require(self.operands, "it needs an output")
        if self.HAS_BODY:
            require(self.regions, "it needs a body")
        else:
            require_same_items(*self.operand_types)
        super().verify_structure()


def _input(op: _RankedOp) -> SSAValue:
    return op.ins[0]


def _output(op: _RankedOp) -> SSAValue:
    return op.outs[0]


def _axes(op: _RankedOp) -> Attribute:
    return op.attributes[str(op.LIST)]


@irdl_op_definition
class MapOp(_RankedOp):
    name = "linalg.map"
    HAS_BODY: ClassVar[bool] = True

    def maps(self) -> list[AffineMap]:
        return [AffineMap.identity(self.ranks()[-1])] * len(self.operands)

    def verify_(self) -> None:
        self.verify_structure()


@extends(ops.ReduceOp, input=_input, init=_output, dimensions=_axes)
class ReduceOp(_RankedOp):
    name = "linalg.reduce"
    LIST: ClassVar[str | None] = "dimensions"
    HAS_BODY: ClassVar[bool] = True

    def input_count(self) -> int:
        return len(self.operands) // 2

    def maps(self) -> list[AffineMap]:
        rank, count = self.ranks()[0], self.input_count()
        reduced = self.axes(rank)
        kept = projection(rank, [axis for axis in range(rank) if axis not in reduced])
        return [AffineMap.identity(rank)] * count + [kept] * count

    def verify_(self) -> None:
        self.verify_structure()


@extends(ops.TransposeOp, inputs="ins", outputs="outs", permutation=_axes)
class TransposeOp(_RankedOp):
    name = "linalg.transpose"
    LIST: ClassVar[str | None] = "permutation"

    def maps(self) -> list[AffineMap]:
        rank = self.ranks()[-1]
        axes = self.axes(rank)
        require(len(axes) == rank, f"its permutation must list {rank} axes")
        return [projection(rank, [*map(axes.index, range(rank))]), AffineMap.identity(rank)]

    def verify_(self) -> None:
        self.verify_structure()


@extends(ops.BroadcastOp, dimensions=_axes)
class BroadcastOp(_RankedOp):
    name = "linalg.broadcast"
    LIST: ClassVar[str | None] = "dimensions"

    def maps(self) -> list[AffineMap]:
        rank = self.ranks()[-1]
        added = self.axes(rank)
        kept = [axis for axis in range(rank) if axis not in added]
        return [projection(rank, kept), AffineMap.identity(rank)]

    def verify_(self) -> None:
        self.verify_structure()


OPS: list[type[Operation]] = [MapOp, ReduceOp, TransposeOp, BroadcastOp]
