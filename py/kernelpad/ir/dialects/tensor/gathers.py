"""The tensor ops that reach slices through a tensor of coordinates."""

from collections.abc import Sequence
from typing import ClassVar, Self

from xdsl.dialects.builtin import DenseArrayBase, IndexType, IntegerType, TensorType, UnitAttr
from xdsl.ir import Attribute, Operation
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
)
from xdsl.parser import Parser
from xdsl.traits import NoMemoryEffect

from kernelpad.ir.dialects.shaped import (
    integer_array,
    item_of,
    require,
    require_same_array,
    require_same_items,
    require_shape,
)
from kernelpad.ir.types import shape_of


class IndirectOp(IRDLOperation):
    """The last axis of `indices` holds a coordinate for each of `axes`. The others list slices."""

    AXES: ClassVar[str]
    unique = opt_prop_def(UnitAttr)
    result = result_def(TensorType)
    traits = traits_def(NoMemoryEffect())

    @property
    def axes(self) -> Sequence[int]:
        axes = self.properties[self.AXES]
        assert isinstance(axes, DenseArrayBase)
        return [int(axis) for axis in axes.get_values()]

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        names = [parser.parse_unresolved_operand()]
        if cls is ScatterOp:
            parser.parse_keyword("into")
            names.append(parser.parse_unresolved_operand())
        with parser.in_square_brackets():
            names.append(parser.parse_unresolved_operand())
        parser.parse_keyword(cls.AXES)
        with parser.in_parens():
            axes = parser.parse_comma_separated_list(parser.Delimiter.SQUARE, parser.parse_integer)
        properties: dict[str, Attribute] = {cls.AXES: integer_array(axes)}
        if parser.parse_optional_keyword("unique"):
            properties["unique"] = UnitAttr()
        parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        type = parser.parse_function_type()
        return cls.create(
            operands=parser.resolve_operands(names, type.inputs.data, parser.pos),
            properties=properties,
            result_types=type.outputs.data,
        )

    def verify_slices(self, slices: Attribute, whole: Attribute) -> None:
        indices, axes, shape = self.operands[-1].type, self.axes, shape_of(whole)
        require_same_items(slices, whole)
        require(
            axes and axes == [axis for axis in range(len(shape)) if axis in axes],
            f"its {self.AXES} must be axes of {whole}, in rising order",
        )
        require(
            isinstance(item_of(indices), IntegerType | IndexType)
            and shape_of(indices)[-1:] == (len(axes),),
            f"its indices must be integers, with a last axis of size {len(axes)}",
        )
        listed = shape_of(indices)[:-1]
        is_reduced = len(shape_of(slices)) < len(listed) + len(shape)
        kept = [axis for axis in range(len(shape)) if not (is_reduced and axis in axes)]
        require_shape(slices, [*listed, *(1 if axis in axes else shape[axis] for axis in kept)])


@irdl_op_definition
class GatherOp(IndirectOp):
    name = "tensor.gather"
    AXES: ClassVar[str] = "gather_dims"
    source = operand_def(TensorType)
    indices = operand_def(TensorType)
    gather_dims = prop_def(DenseArrayBase)

    def verify_(self) -> None:
        self.verify_slices(self.result.type, self.source.type)


@irdl_op_definition
class ScatterOp(IndirectOp):
    name = "tensor.scatter"
    AXES: ClassVar[str] = "scatter_dims"
    source = operand_def(TensorType)
    dest = operand_def(TensorType)
    indices = operand_def(TensorType)
    scatter_dims = prop_def(DenseArrayBase)

    def verify_(self) -> None:
        self.verify_slices(self.source.type, self.dest.type)
        require_same_array(self.dest.type, self.result.type)
        require(self.unique, "it needs the word unique, which promises that no coordinates repeat")


OPS: list[type[Operation]] = [GatherOp, ScatterOp]
