"""The tensor ops that reshape."""

import math
from typing import Any

from xdsl.dialects import tensor
from xdsl.dialects.builtin import (
    AffineMapAttr,
    ArrayAttr,
    DenseArrayBase,
    IndexType,
    IntegerAttr,
    IntegerType,
    TensorType,
    i64,
)
from xdsl.ir import Attribute, Operation
from xdsl.irdl import (
    IRDLOperation,
    operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import NoMemoryEffect

from kernelpad.ir.dialects.extend import extends
from kernelpad.ir.dialects.shaped import (
    Entries,
    dynamic_part,
    entries_of,
    integer_array,
    item_of,
    known,
    parse_mixed_list,
    require,
    require_same_items,
    require_shape,
    show_entries,
    total,
)
from kernelpad.ir.dialects.syntax import show
from kernelpad.ir.types import agree, shape_of


class RegroupOp(IRDLOperation):
    """Each axis on the side of lower rank is a group of axes on the other."""

    reassociation = prop_def(ArrayAttr[ArrayAttr[IntegerAttr]])
    result = result_def(TensorType)
    traits = traits_def(NoMemoryEffect())

    @property
    def groups(self) -> list[list[int]]:
        return [[axis.value.data for axis in group] for group in self.reassociation]

    @classmethod
    def parse(cls, parser: Parser) -> Any:
        name, groups = parser.parse_unresolved_operand(), parser.parse_attribute()
        if isinstance(groups, ArrayAttr):
            groups = ArrayAttr(map(_as_group, groups.data))
        sizes = parse_mixed_list(parser) if parser.parse_optional_keyword("output_shape") else None
        parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        source = parser.resolve_operand(name, parser.parse_type())
        parser.parse_keyword("into")
        type = parser.parse_type()
        properties: dict[str, Attribute] = {"reassociation": groups}
        if sizes is not None:
            properties["static_output_shape"] = integer_array(sizes)
        # `linalg.tensor_reshape` went either way.
        grows = len(shape_of(type)) > len(shape_of(source.type))
        return (ExpandShapeOp if grows else cls).create(
            operands=[source, *dynamic_part(sizes or ())],
            properties=properties,
            result_types=[type],
        )

    def print(self, printer: Printer) -> None:
        show(printer, " ", self.operands[0], f" {self.groups}")
        if isinstance(self, ExpandShapeOp) and (sizes := self.output_shape) is not None:
            show(printer, " output_shape ")
            show_entries(printer, sizes)
        show(printer, " : ", self.operands[0].type, " into ", self.result.type)

    def verify_groups(self, short: Attribute, long: Attribute) -> None:
        require_same_items(short, long)
        shape, groups = shape_of(long), self.groups
        if not groups and not shape_of(short):
            require(set(shape) <= {1}, f"{long} must have only axes of size 1")
            return
        require(
            all(groups) and [a for group in groups for a in group] == list(range(len(shape))),
            f"its groups must list each axis of {long} once, in order",
        )
        require_shape(short, [total([shape[a] for a in group], math.prod) for group in groups])


def _as_group(group: Attribute) -> Attribute:
    """A group was once the results of an affine map."""
    if not isinstance(group, AffineMapAttr):
        return group
    return ArrayAttr(IntegerAttr(getattr(axis, "position", -1), i64) for axis in group.data.results)


@extends(tensor.CollapseShapeOp)
class CollapseShapeOp(RegroupOp):
    name = "tensor.collapse_shape"
    source = operand_def(TensorType)

    def verify_(self) -> None:
        self.verify_groups(self.result.type, self.source.type)


@extends(tensor.ExpandShapeOp)
class ExpandShapeOp(RegroupOp):
    name = "tensor.expand_shape"
    source = operand_def(TensorType)
    sizes = var_operand_def(IndexType)
    static_output_shape = opt_prop_def(DenseArrayBase)

    @property
    def output_shape(self) -> Entries | None:
        """MLIR has given it since release 19."""
        static = self.static_output_shape
        return None if static is None else entries_of(static, self.sizes)

    def verify_(self) -> None:
        self.verify_groups(self.source.type, self.result.type)
        if (sizes := self.output_shape) is not None:
            require_shape(self.result.type, known(sizes))
            return
        shape = shape_of(self.result.type)
        for group in self.groups:
            is_certain = [shape[axis] for axis in group].count(None) <= 1
            require(is_certain, "a group has several dynamic sizes, so it needs an output_shape")


@extends(tensor.ReshapeOp)
class ReshapeOp(IRDLOperation):
    name = "tensor.reshape"
    source = operand_def(TensorType)
    shape = operand_def(TensorType)
    result = result_def(TensorType)
    traits = traits_def(NoMemoryEffect())
    assembly_format = "$source `(` $shape `)` attr-dict `:` functional-type(operands, results)"

    def verify_(self) -> None:
        source, result = self.source.type, self.result.type
        require_same_items(source, result)
        require(
            shape_of(self.shape.type) == (len(shape_of(result)),)
            and isinstance(item_of(self.shape.type), IntegerType | IndexType),
            f"its shape must hold an integer for each axis of {result}",
        )
        counts = [[total(shape_of(type), math.prod)] for type in (source, result)]
        require(agree(*counts), f"{source} and {result} differ in their number of elements")


OPS: list[type[Operation]] = [CollapseShapeOp, ExpandShapeOp, ReshapeOp]
