"""The memref ops, with the syntax and the checks that xDSL lacks."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any, Self, TypeVar, cast

from xdsl.dialects import memref
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    AffineMapAttr,
    DenseIntOrFPElementsAttr,
    IndexType,
    IntegerAttr,
    MemRefType,
    StringAttr,
    TensorType,
    UnitAttr,
    UnrankedMemRefType,
    i64,
)
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    OpDef,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import NoMemoryEffect, Pure, SymbolOpInterface
from xdsl.utils.exceptions import VerifyException

from kernelpad.ir.dialects.builtin import SplatAttr
from kernelpad.ir.dialects.extend import extends
from kernelpad.ir.dialects.resources import parse_resource
from kernelpad.ir.dialects.syntax import parse_conversion, parse_names, parse_operands, show
from kernelpad.ir.traits import (
    Allocates,
    ElementAccess,
    Frees,
    OnDevice,
    Placed,
    Reads,
    SharesMemory,
    TakesAxis,
    View,
    Writes,
    declare,
)
from kernelpad.ir.types import INDEX, agree, element_of, layout_of, memref_type, shape_of

Dynamic = TypeVar("Dynamic")
_PUBLIC = StringAttr("public")


def mixed(static: Sequence[int], dynamic: Sequence[Dynamic]) -> list[int | Dynamic]:
    """One list from an op's static entries and the dynamic ones that fill its gaps."""
    rest = iter(dynamic)
    return [next(rest) if entry == DYNAMIC_INDEX else entry for entry in static]


def slice_of(
    op: memref.SubviewOp | memref.ReinterpretCastOp,
) -> tuple[list[int | SSAValue], list[int | SSAValue], list[int | SSAValue]]:
    """The offsets, sizes and strides."""
    return (
        mixed(op.static_offsets.get_values(), op.offsets),
        mixed(op.static_sizes.get_values(), op.sizes),
        mixed(op.static_strides.get_values(), op.strides),
    )


def groups_of(op: memref.CollapseShapeOp | memref.ExpandShapeOp) -> list[list[int]]:
    return [[axis.value.data for axis in group] for group in op.reassociation]


def kept_axes(op: memref.SubviewOp) -> list[int]:
    """The source's axes that the result keeps: a subview may drop axes of size 1."""
    sizes = [None if size == DYNAMIC_INDEX else size for size in op.static_sizes.get_values()]
    wanted, kept = shape_of(op.result.type), []
    for axis, size in enumerate(sizes):
        # Which of several unit axes is kept cannot matter: its index is always 0.
        if len(kept) < len(wanted) and size == wanted[len(kept)]:
            kept.append(axis)
        elif size != 1:
            break
    else:
        if len(kept) == len(wanted):
            return kept
    raise VerifyException(f"its sizes do not give the shape of {op.result.type}")


def check_compatible(a: Attribute, b: Attribute) -> None:
    """Raises unless two memref types could describe arrays of one shape and element type."""
    if element_of(a) != element_of(b):
        raise VerifyException(f"{a} and {b} have different element types")
    ranked = isinstance(a, MemRefType) and isinstance(b, MemRefType)
    if ranked and not agree(shape_of(a), shape_of(b)):
        raise VerifyException(f"{a} and {b} have different shapes")


class _Conversion(Operation):
    @classmethod
    def parse(cls, parser: Parser) -> Self:
        return parse_conversion(parser, cls)

    def print(self, printer: Printer) -> None:
        source = self.operands[0]
        show(printer, " ", source, " : ", source.type, " to ", self.results[0].type)

    def verify_(self) -> None:
        check_compatible(self.operands[0].type, self.results[0].type)


@extends(memref.CastOp)
class CastOp(_Conversion, IRDLOperation):
    name = "memref.cast"
    source = operand_def(MemRefType | UnrankedMemRefType)
    result = result_def(MemRefType | UnrankedMemRefType)
    traits = traits_def(NoMemoryEffect(), View())


@extends(memref.MemorySpaceCastOp)
class MemorySpaceCastOp(_Conversion, IRDLOperation):
    name = "memref.memory_space_cast"
    source = operand_def(MemRefType | UnrankedMemRefType)
    result = result_def(MemRefType | UnrankedMemRefType)
    traits = traits_def(NoMemoryEffect(), View())


@extends(memref.CopyOp)
class CopyOp(IRDLOperation):
    name = "memref.copy"
    source = operand_def(MemRefType | UnrankedMemRefType)
    target = operand_def(MemRefType | UnrankedMemRefType)
    traits = traits_def(Reads("source"), Writes("target"), OnDevice())
    assembly_format = "$source `,` $target attr-dict `:` type($source) `to` type($target)"

    def verify_(self) -> None:
        check_compatible(self.source.type, self.target.type)


@extends(memref.RankOp)
class RankOp(IRDLOperation):
    name = "memref.rank"
    source = operand_def(MemRefType | UnrankedMemRefType)
    result = result_def(IndexType)
    traits = traits_def(Pure(), OnDevice())
    assembly_format = "$source attr-dict `:` type($source)"


@irdl_op_definition
class TransposeOp(IRDLOperation):
    name = "memref.transpose"
    source = operand_def(MemRefType)
    permutation = prop_def(AffineMapAttr)
    result = result_def(MemRefType)
    traits = traits_def(NoMemoryEffect(), View())

    @property
    def axes(self) -> list[int]:
        return [getattr(axis, "position", -1) for axis in self.permutation.data.results]

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        name = parser.parse_unresolved_operand()
        permutation = AffineMapAttr(parser.parse_affine_map())
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        source = parser.resolve_operand(name, parser.parse_type())
        parser.parse_keyword("to")
        return cls.create(
            operands=[source],
            properties={"permutation": permutation},
            attributes=attributes,
            result_types=[parser.parse_type()],
        )

    def print(self, printer: Printer) -> None:
        show(printer, " ", self.source, f" {self.permutation.data} : ", self.source.type)
        show(printer, " to ", self.result.type)

    def verify_(self) -> None:
        shape = shape_of(self.source.type)
        if sorted(self.axes) != list(range(len(shape))):
            raise VerifyException("its map must be a permutation of the source's axes")
        if not agree([shape[axis] for axis in self.axes], shape_of(self.result.type)):
            raise VerifyException(f"its map does not give the shape of {self.result.type}")


@extends(memref.GlobalOp, sym_visibility=lambda op: op.properties.get("sym_visibility", _PUBLIC))
class GlobalOp(IRDLOperation):
    name = "memref.global"
    sym_name = prop_def(StringAttr)
    sym_visibility = opt_prop_def(StringAttr)
    type = prop_def(MemRefType)
    initial_value = opt_prop_def(UnitAttr | DenseIntOrFPElementsAttr | SplatAttr)
    constant = opt_prop_def(UnitAttr)
    traits = traits_def(SymbolOpInterface(), NoMemoryEffect())

    @classmethod
    def create(cls, **parts: Any) -> Self:  # pyright: ignore[reportIncompatibleMethodOverride]
        """Nothing outside can define a private one, so LLVM takes it as uninitialized."""
        op = super().create(**parts)
        if op.properties.get("sym_visibility") == StringAttr("private"):
            op.properties.setdefault("initial_value", UnitAttr())
        return op

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        properties: dict[str, Attribute] = {}
        if visibility := parser.parse_optional_str_literal():
            properties["sym_visibility"] = StringAttr(visibility)
        if parser.parse_optional_keyword("constant"):
            properties["constant"] = UnitAttr()
        properties["sym_name"] = parser.parse_symbol_name()
        parser.parse_punctuation(":")
        type = properties["type"] = parser.parse_type()
        if not isinstance(type, MemRefType) or not type.has_static_shape():
            parser.raise_error("a global must be a memref of static shape")
        if parser.parse_optional_punctuation("="):
            contents = TensorType(type.element_type, type.get_shape())
            if parser.parse_optional_keyword("dense_resource"):
                properties["initial_value"] = parse_resource(parser, contents)
            elif parser.parse_optional_keyword("uninitialized"):
                properties["initial_value"] = UnitAttr()
            else:
                parser.parse_keyword("dense", ": only dense<...> can give a global its value")
                properties["initial_value"] = parser.parse_dense_int_or_fp_elements_attr(contents)
        return cls.create(properties=properties, attributes=parser.parse_optional_attr_dict())

    def print(self, printer: Printer) -> None:
        if visibility := self.properties.get("sym_visibility"):
            show(printer, " ", visibility)
        show(printer, " constant " if self.constant else " ")
        printer.print_symbol_name(self.sym_name.data)
        show(printer, " : ", self.type)
        if isinstance(self.initial_value, UnitAttr):
            show(printer, " = uninitialized")
        elif self.initial_value is not None:
            show(printer, " = ")
            self.initial_value.print_without_type(printer)

    def verify_(self) -> None:
        contents = getattr(self.initial_value, "type", self.type)
        if (shape_of(contents), element_of(contents)) != (
            shape_of(self.type),
            element_of(self.type),
        ):
            raise VerifyException(f"its value is a {contents}, which does not fill {self.type}")


@irdl_op_definition
class DistinctObjectsOp(IRDLOperation):
    name = "memref.distinct_objects"
    arrays = var_operand_def(MemRefType)
    same = var_result_def(MemRefType)
    traits = traits_def(NoMemoryEffect(), SharesMemory(None))

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        names, attributes = parse_names(parser), parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        types = parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_type)
        operands = parser.resolve_operands(names, types, parser.pos)
        return cls.create(operands=operands, result_types=types, attributes=attributes)

    def print(self, printer: Printer) -> None:
        show(printer, " ", self.arrays, " : ", ", ".join(map(str, self.result_types)))

    def verify_(self) -> None:
        if self.operand_types != self.result_types:
            raise VerifyException("its results must have the types of its operands")


class _Allocation(Operation):
    @classmethod
    def parse(cls, parser: Parser) -> Self:
        """Releases after 22 write the alignment as a keyword."""
        sizes = parse_operands(parser, INDEX)
        symbols = parser.parse_optional_comma_separated_list(
            parser.Delimiter.SQUARE, lambda: parser.parse_operand(INDEX)
        )
        attributes: dict[str, Attribute] = {}
        if parser.parse_optional_keyword("alignment"):
            parser.parse_punctuation("=")
            attributes["alignment"] = IntegerAttr(parser.parse_integer(), i64)
        attributes |= parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        return cast(Any, cls).build(
            operands=[sizes, symbols or []],
            result_types=[parser.parse_type()],
            attributes=attributes,
        )


class AllocOp(_Allocation, memref.AllocOp):
    pass


class AllocaOp(_Allocation, memref.AllocaOp):
    pass


class SubviewOp(memref.SubviewOp):
    def verify_(self) -> None:
        super().verify_()
        source = memref_type(self.source)
        if any(len(part) != source.get_num_dims() for part in slice_of(self)):
            raise VerifyException("it needs an offset, a size and a stride for each axis")
        if element_of(source) != element_of(self.result.type):
            raise VerifyException("it cannot change the element type")
        # A wrong layout in the type would be believed by every kernel that takes the view.
        (offset, strides), (starts, sizes, steps) = layout_of(source), slice_of(self)
        for start, stride in zip(starts, strides, strict=True):
            if offset is not None and stride is not None and isinstance(start, int):
                offset += start * stride
            elif start != 0:
                offset = None
        found_offset, found_strides = layout_of(memref_type(self.result))
        matches = agree([offset], [found_offset])
        for axis, found in zip(kept_axes(self), found_strides, strict=True):
            stride, step = strides[axis], steps[axis]
            if stride is not None and isinstance(step, int) and sizes[axis] != 1:
                matches &= agree([stride * step], [found])
        if not matches:
            raise VerifyException(f"the layout of {self.result.type} is not that of this slice")


class ReinterpretCastOp(memref.ReinterpretCastOp):
    """Unlike xDSL's, it takes an unranked source, and its type may know less than it does."""

    @classmethod
    @cache
    def get_irdl_definition(cls) -> OpDef:  # pyright: ignore[reportIncompatibleMethodOverride]
        inherited = memref.ReinterpretCastOp.get_irdl_definition()
        source = dict(CastOp.get_irdl_definition().operands)["source"]
        return replace(inherited, operands=[("source", source), *inherited.operands[1:]])

    def verify_(self) -> None:
        self.get_irdl_definition().verify(self)
        lists = (self.static_offsets, self.static_sizes, self.static_strides)
        counts = [each.get_values().count(DYNAMIC_INDEX) for each in lists]
        if counts != [len(self.offsets), len(self.sizes), len(self.strides)]:
            raise VerifyException("it needs an operand for each dynamic offset, size and stride")
        offsets, sizes, strides = (
            [n if isinstance(n, int) else None for n in part] for part in slice_of(self)
        )
        if len(offsets) != 1 or len(sizes) != len(strides):
            raise VerifyException("it needs one offset, and a stride for each size")
        type = memref_type(self.result)
        shape, (offset, steps) = shape_of(type), layout_of(type)
        if len(shape) != len(sizes) or any(
            n not in (None, m) for n, m in zip(shape, sizes, strict=True)
        ):
            raise VerifyException(f"its sizes do not give the shape of {type}")
        wide = [axis for axis, size in enumerate(shape) if size not in (0, 1)]
        if not agree([offset, *(steps[a] for a in wide)], [*offsets, *(strides[a] for a in wide)]):
            raise VerifyException(f"its offset and strides are not those of {type}")
        if element_of(self.source.type) != element_of(self.result.type):
            raise VerifyException("it cannot change the element type")


OPS: list[type[Operation]] = [
    memref.AllocaScopeOp,
    memref.AllocaScopeReturnOp,
    memref.AssumeAlignmentOp,
    memref.CollapseShapeOp,
    memref.DeallocOp,
    memref.ExtractStridedMetaDataOp,
    memref.GetGlobalOp,
    memref.LoadOp,
    memref.StoreOp,
    AllocOp,
    AllocaOp,
    CastOp,
    CopyOp,
    DistinctObjectsOp,
    GlobalOp,
    MemorySpaceCastOp,
    RankOp,
    ReinterpretCastOp,
    SubviewOp,
    TransposeOp,
]
declare([memref.LoadOp], Reads("memref"), ElementAccess(), OnDevice())
declare([memref.StoreOp], Writes("memref"), ElementAccess(), OnDevice())
declare([memref.AllocOp, memref.AllocaOp], Allocates("memref"), OnDevice())
declare([memref.DeallocOp], Frees("memref"), OnDevice())
declare([memref.SubviewOp, memref.ReinterpretCastOp], View())
declare([memref.CollapseShapeOp, memref.ExpandShapeOp], View())
declare([memref.AssumeAlignmentOp], SharesMemory())
declare([memref.ExtractStridedMetaDataOp], SharesMemory(), OnDevice())
declare([memref.DimOp], TakesAxis(), OnDevice())
declare([memref.GetGlobalOp], Pure(), Placed(), OnDevice())
declare([memref.AllocaScopeReturnOp], NoMemoryEffect())
