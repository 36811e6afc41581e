"""The tensor ops that slice, pad and join."""

from collections.abc import Sequence
from typing import Any, Self

from xdsl.dialects import tensor
from xdsl.dialects.builtin import (
    DenseArrayBase,
    IndexType,
    IntegerAttr,
    IntegerType,
    TensorType,
    UnitAttr,
    i64,
)
from xdsl.dialects.utils import DynamicIndexList
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.irdl import (
    AttrSizedOperandSegments,
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    region_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import NoMemoryEffect, RecursiveMemoryEffect

from kernelpad.ir.dialects.extend import extends
from kernelpad.ir.dialects.shaped import (
    Entries,
    dynamic_part,
    entries_of,
    integer_array,
    known,
    parse_mixed_list,
    require,
    require_same_array,
    require_same_items,
    require_shape,
    show_entries,
    total,
)
from kernelpad.ir.dialects.syntax import show
from kernelpad.ir.dialects.tensor.elements import require_element_region
from kernelpad.ir.traits import Ordered
from kernelpad.ir.types import Extents, agree, shape_of

_STATIC = "static_offsets", "static_sizes", "static_strides"
_SLICE = " ".join(
    f"custom<DynamicIndexList>(${part}, $static_{part})" for part in ("offsets", "sizes", "strides")
)


def kept_axes(sizes: Extents, shape: Extents) -> list[int] | None:
    """The axes of a slice that remain in `shape`, which may drop those of size 1."""
    kept: list[int] = []
    for axis, size in enumerate(sizes):
        may_drop = size == 1 and len(sizes) - axis > len(shape) - len(kept)
        rest = shape[len(kept) :]
        if rest and (size == rest[0] or (not may_drop and None in (size, rest[0]))):
            kept.append(axis)
        elif not may_drop:
            return None
    return kept if len(kept) == len(shape) else None


class SliceOp(IRDLOperation):
    """Relates a tensor, the whole, to a part of it."""

    static_offsets = prop_def(DenseArrayBase)
    static_sizes = prop_def(DenseArrayBase)
    static_strides = prop_def(DenseArrayBase)
    irdl_options = (AttrSizedOperandSegments(as_property=True),)
    custom_directives = (DynamicIndexList,)

    @property
    def slice(self) -> tuple[Entries, Entries, Entries]:
        """The offsets, sizes and strides."""
        op: Any = self
        return (
            entries_of(self.static_offsets, op.offsets),
            entries_of(self.static_sizes, op.sizes),
            entries_of(self.static_strides, op.strides),
        )

    def verify_slice(self, whole: Attribute, part: Attribute) -> None:
        require_same_items(whole, part)
        shape, (offsets, sizes, strides) = shape_of(whole), map(known, self.slice)
        require(
            len(shape) == len(offsets) == len(sizes) == len(strides),
            "it needs an offset, a size and a stride for each axis",
        )
        require(
            kept_axes(sizes, shape_of(part)) is not None,
            f"its sizes do not give the shape of {part}",
        )
        for axis, (length, offset, size, stride) in enumerate(
            zip(shape, offsets, sizes, strides, strict=True)
        ):
            require((size or 0) >= 0 and (offset or 0) >= 0, "it has a negative offset or size")
            if length is not None and offset is not None and size and stride is not None:
                require(
                    offset < length and 0 <= offset + (size - 1) * stride < length,
                    f"the slice runs past the end of axis {axis} of {whole}",
                )


@extends(tensor.ExtractSliceOp)
class ExtractSliceOp(SliceOp):
    name = "tensor.extract_slice"
    source = operand_def(TensorType)
    offsets = var_operand_def(IndexType)
    sizes = var_operand_def(IndexType)
    strides = var_operand_def(IndexType)
    result = result_def(TensorType)
    traits = traits_def(NoMemoryEffect())
    assembly_format = f"$source `` {_SLICE} attr-dict `:` type($source) `to` type($result)"

    @classmethod
    def of(cls, source: SSAValue, slice: Sequence[Entries], type: Attribute) -> Self:
        return cls.build(
            operands=[source, *map(dynamic_part, slice)],
            properties=dict(zip(_STATIC, map(integer_array, slice), strict=True)),
            result_types=[type],
        )

    def verify_(self) -> None:
        self.verify_slice(self.source.type, self.result.type)


class AnyInsertSliceOp(SliceOp):
    source = operand_def(TensorType)
    dest = operand_def(TensorType)
    offsets = var_operand_def(IndexType)
    sizes = var_operand_def(IndexType)
    strides = var_operand_def(IndexType)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        source = parser.parse_unresolved_operand()
        parser.parse_keyword("into")
        dest = parser.parse_unresolved_operand()
        slice = [parse_mixed_list(parser) for _ in range(3)]
        parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        part = parser.resolve_operand(source, parser.parse_type())
        parser.parse_keyword("into")
        return cls.of(part, parser.resolve_operand(dest, parser.parse_type()), slice)

    @classmethod
    def of(cls, source: SSAValue, dest: SSAValue, slice: Sequence[Entries]) -> Self:
        return cls.build(
            operands=[source, dest, *map(dynamic_part, slice)],
            properties=dict(zip(_STATIC, map(integer_array, slice), strict=True)),
            result_types=[dest.type for _ in cls.get_irdl_definition().results],
        )

    def print(self, printer: Printer) -> None:
        show(printer, " ", self.source, " into ", self.dest)
        for entries in self.slice:
            show_entries(printer, entries)
        show(printer, " : ", self.source.type, " into ", self.dest.type)


@extends(tensor.InsertSliceOp)
class InsertSliceOp(AnyInsertSliceOp):
    name = "tensor.insert_slice"
    result = result_def(TensorType)
    traits = traits_def(NoMemoryEffect())

    def verify_(self) -> None:
        self.verify_slice(self.dest.type, self.source.type)
        require_same_array(self.dest.type, self.result.type)


@irdl_op_definition
class ParallelInsertSliceOp(AnyInsertSliceOp):
    name = "tensor.parallel_insert_slice"
    traits = traits_def(Ordered("fills part of a shared output"))

    def verify_(self) -> None:
        self.verify_slice(self.dest.type, self.source.type)
        parent = self.parent_op()
        require(
            parent and parent.name == "scf.forall.in_parallel",
            "it stands only in an scf.forall.in_parallel",
        )


@extends(tensor.PadOp)
class PadOp(IRDLOperation):
    name = "tensor.pad"
    source = operand_def(TensorType)
    low = var_operand_def(IndexType)
    high = var_operand_def(IndexType)
    static_low = prop_def(DenseArrayBase)
    static_high = prop_def(DenseArrayBase)
    nofold = opt_prop_def(UnitAttr)
    result = result_def(TensorType)
    body = region_def("single_block")
    irdl_options = (AttrSizedOperandSegments(as_property=True),)
    custom_directives = (DynamicIndexList,)
    traits = traits_def(RecursiveMemoryEffect())
    assembly_format = (
        "$source (`nofold` $nofold^)? `low` `` custom<DynamicIndexList>($low, $static_low) "
        "`high` `` custom<DynamicIndexList>($high, $static_high) $body attr-dict "
        "`:` type($source) `to` type($result)"
    )

    @property
    def margins(self) -> tuple[Entries, Entries]:
        return entries_of(self.static_low, self.low), entries_of(self.static_high, self.high)

    def verify_(self) -> None:
        require_same_items(self.source.type, self.result.type)
        shape, (low, high) = shape_of(self.source.type), map(known, self.margins)
        require(len(shape) == len(low) == len(high), "it needs a low and a high for each axis")
        require_shape(self.result.type, [total(p) for p in zip(low, shape, high, strict=True)])
        require_element_region(self.body, self.result.type)


@extends(tensor.ConcatOp)
class ConcatOp(IRDLOperation):
    name = "tensor.concat"
    inputs = var_operand_def(TensorType)
    dim = prop_def(IntegerAttr[IntegerType])
    result = result_def(TensorType)
    traits = traits_def(NoMemoryEffect())

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        parser.parse_keyword("dim")
        with parser.in_parens():
            axis = parser.parse_integer()
        names = parser.parse_comma_separated_list(
            parser.Delimiter.NONE, parser.parse_unresolved_operand
        )
        parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        type = parser.parse_function_type()
        return cls.create(
            operands=parser.resolve_operands(names, type.inputs.data, parser.pos),
            properties={"dim": IntegerAttr(axis, i64)},
            result_types=type.outputs.data,
        )

    def print(self, printer: Printer) -> None:
        show(printer, f" dim({self.dim.value.data}) ", self.inputs, " : ")
        printer.print_operation_type(self)

    def verify_(self) -> None:
        axis, shape = self.dim.value.data, list(shape_of(self.result.type))
        require(self.inputs, "it needs an input")
        require(0 <= axis < len(shape), f"{self.result.type} has no axis {axis}")
        require_same_items(self.result.type, *self.inputs.types)
        for type in self.inputs.types:
            fits = agree(shape_of(type), [*shape[:axis], None, *shape[axis + 1 :]])
            require(fits, f"{type} differs from {self.result.type} along another axis than {axis}")
        shape[axis] = total([shape_of(type)[axis] for type in self.inputs.types])
        require_shape(self.result.type, shape)


OPS: list[type[Operation]] = [ExtractSliceOp, InsertSliceOp, ParallelInsertSliceOp, PadOp, ConcatOp]
