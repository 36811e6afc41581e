"""What every structured op is: operands, an indexing map for each, and a body on their elements."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple, Self

from xdsl.dialects.builtin import (
    AffineMapAttr,
    ArrayAttr,
    DenseArrayBase,
    IndexType,
    IntegerAttr,
    MemRefType,
    StringAttr,
    TensorType,
    UnrankedMemRefType,
    UnrankedTensorType,
    UnregisteredAttr,
    i32,
    i64,
)
from xdsl.dialects.linalg import ops
from xdsl.dialects.linalg.attrs import IteratorType, IteratorTypeAttr
from xdsl.ir import Attribute, Operation, Region, SSAValue
from xdsl.ir.affine import AffineDimExpr, AffineMap
from xdsl.irdl import (
    AttrSizedOperandSegments,
    IRDLOperation,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
    var_region_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import IsTerminator, Pure, RecursiveMemoryEffect
from xdsl.utils.exceptions import VerifyException

from kernelpad.ir.dialects.extend import extends
from kernelpad.ir.dialects.shaped import extents_of, is_tensor, item_of, require
from kernelpad.ir.dialects.syntax import parse_result_types, parse_typed_operands, show
from kernelpad.ir.traits import Placed, Reads, Updates

COUNTERS = "kernelpad.counters"  # Names for a generic's dimensions.


def word_of(attribute: Attribute | None) -> str | None:
    """`add`, from `"add"` or from an enum such as `#linalg.binary_fn<add>`."""
    if isinstance(attribute, UnregisteredAttr):
        return attribute.value.data.strip()
    return attribute.data if isinstance(attribute, StringAttr | IteratorTypeAttr) else None


def projection(rank: int, dimensions: Sequence[int]) -> AffineMap:
    return AffineMap(rank, 0, tuple(map(AffineDimExpr, dimensions)))


def plain_dimensions(map: AffineMap) -> list[int | None]:
    """For each axis, the dimension that indexes it alone, if one does."""
    return [each.position if isinstance(each, AffineDimExpr) else None for each in map.results]


def parse_group(parser: Parser, keyword: str) -> list[SSAValue]:
    """`ins(%a, %b : type, type)`, or nothing."""
    if not parser.parse_optional_keyword(keyword):
        return []
    parser.parse_punctuation("(")
    if parser.parse_optional_punctuation(")"):
        return []
    values = parse_typed_operands(parser)
    parser.parse_punctuation(")")
    return values


def show_group(printer: Printer, keyword: str, values: Sequence[SSAValue]) -> None:
    if values:
        types = ", ".join(str(value.type) for value in values)
        show(printer, f" {keyword}(", values, f" : {types})")


class _Extent(NamedTuple):
    size: int
    axis: int
    type: Attribute

    def __str__(self) -> str:
        return f"axis {self.axis} of {self.type}"


class StructuredOp(IRDLOperation):
    """Its operands are its inputs, then its outputs. A named op's body may be left implicit."""

    finals = var_result_def(TensorType)
    bodies = var_region_def()
    traits = traits_def(Reads("ins"), Updates("outs"), RecursiveMemoryEffect())

    def input_count(self) -> int:
        raise NotImplementedError

    def maps(self) -> list[AffineMap]:
        raise NotImplementedError

    def counter_names(self) -> Sequence[str]:
        """As far as the dimensions have names."""
        return ()

    @property
    def ins(self) -> Sequence[SSAValue]:
        return self.operands[: self.input_count()]

    @property
    def outs(self) -> Sequence[SSAValue]:
        return self.operands[self.input_count() :]

    @property
    def indexing_maps(self) -> ArrayAttr[AffineMapAttr]:
        """This and the next two are xDSL's accessors."""
        return self.get_indexing_maps()

    def get_indexing_maps(self) -> ArrayAttr[AffineMapAttr]:
        return ArrayAttr(map(AffineMapAttr, self.maps()))

    def get_iterator_types(self) -> ArrayAttr[IteratorTypeAttr]:
        """Where the op does not say, a dimension that indexes no output is a reduction."""
        if isinstance(given := self.attributes.get("iterator_types"), ArrayAttr):
            words = list(map(word_of, given.data))
        else:
            maps = self.maps()
            kept = {d for each in maps[self.input_count() :] for d in plain_dimensions(each)}
            words = ["parallel" if d in kept else "reduction" for d in range(maps[0].num_dims)]
        return ArrayAttr(IteratorTypeAttr(IteratorType(word)) for word in words)

    def given_maps(self) -> list[AffineMap] | None:
        maps = self.attributes.get("indexing_maps")
        if maps is None:
            return None
        entries: Any = maps.data if isinstance(maps, ArrayAttr) else [None]
        is_list = all(isinstance(entry, AffineMapAttr) for entry in entries)
        require(is_list, "its indexing_maps must be a list of affine maps")
        return [entry.data for entry in entries]

    def show_operands(self, printer: Printer) -> None:
        show_group(printer, "ins", self.ins)
        show_group(printer, "outs", self.outs)

    def show_results(self, printer: Printer) -> None:
        if self.results:
            types = ", ".join(map(str, self.result_types))
            show(printer, f" -> {types}" if len(self.results) == 1 else f" -> ({types})")

    def verify_structure(self) -> None:
        for type in self.operand_types:
            if isinstance(type, UnrankedTensorType | UnrankedMemRefType):
                raise VerifyException(f"{type} has no rank. Cast it first")
        outs = self.outs
        require(
            all(isinstance(out.type, TensorType | MemRefType) for out in outs),
            "its outputs must be tensors or memrefs",
        )
        require(
            self.result_types == tuple(out.type for out in outs if is_tensor(out)),
            "it must have a result for each tensor in outs, of the same type",
        )
        require(len(self.regions) <= 1, "it has more than one region")
        self._verify_shapes(self.maps())
        if self.regions:
            self._verify_body()

    def _verify_body(self) -> None:
        block = self.regions[0].block
        items = tuple(map(item_of, self.operand_types))
        count = self.input_count()
        inputs, outputs = items[:count], items[count:]
        is_old_map = self.name == "linalg.map" and block.arg_types == inputs  # As before MLIR 22.
        if block.arg_types != items and not is_old_map:
            raise VerifyException(f"its body must take ({', '.join(map(str, items))})")
        if not isinstance(block.last_op, YieldOp) or block.last_op.operand_types != outputs:
            listed = ", ".join(map(str, outputs))
            raise VerifyException(f"its body must end in a linalg.yield of ({listed})")

    def _verify_shapes(self, maps: Sequence[AffineMap]) -> None:
        count = len(self.operands)
        require(maps and len(maps) == count, f"it has {count} operands and {len(maps)} maps")
        rank, types = maps[0].num_dims, self.operand_types
        extents: dict[int, _Extent | None] = {}
        for map, type in zip(maps, types, strict=True):
            require(
                (map.num_dims, map.num_symbols) == (rank, 0),
                f"each of its maps must take {rank} dimensions and no symbols",
            )
            shape = extents_of(type)
            if len(shape) != len(map.results):
                raise VerifyException(
                    f"{type} stands where an operand of rank {len(map.results)} is needed"
                )
            for axis, dimension in enumerate(plain_dimensions(map)):
                if dimension is None:
                    continue
                first, size = extents.get(dimension), shape[axis]
                here = None if size is None else _Extent(size, axis, type)
                if first and here and first.size != size:
                    raise VerifyException(
                        f"{first} and {here} must have the same size, not {first.size} and {size}"
                    )
                extents[dimension] = first or here
        for dimension in range(rank):
            require(dimension in extents, f"no operand gives the size of dimension {dimension}")
        sizes = [extent.size for d in range(rank) if (extent := extents[d])]
        if len(sizes) == rank and all(sizes):
            _verify_reach(maps, types, sizes)


def _verify_reach(maps: Sequence[AffineMap], types: Sequence[Attribute], sizes: list[int]) -> None:
    """Checks indices such as a convolution's, at the first point and at the last."""
    for map, type in zip(maps, types, strict=True):
        if None not in plain_dimensions(map):
            continue  # These axes gave the sizes.
        for axis, (index, size) in enumerate(zip(map.results, extents_of(type), strict=True)):
            for point in ([0] * len(sizes), [size - 1 for size in sizes]):
                at = index.eval(point, [])
                if at < 0 or (size is not None and at >= size):
                    raise VerifyException(
                        f"it would reach index {at} along axis {axis} of {type}. "
                        "Check the shapes, and any strides and dilations"
                    )


@cache
def _segment_sizes(inputs: int, outputs: int) -> Attribute:
    return DenseArrayBase.from_list(i32, [inputs, outputs])


class SegmentedOp(StructuredOp):
    inputs = var_operand_def()
    outputs = var_operand_def()
    irdl_options = (AttrSizedOperandSegments(as_property=True),)

    @classmethod
    def of(
        cls,
        inputs: Sequence[SSAValue],
        outputs: Sequence[SSAValue],
        attributes: Mapping[str, Attribute],
        regions: Sequence[Region],
        result_types: Sequence[Attribute],
    ) -> Self:
        """As `build`, without its slow inspection of each argument."""
        sizes = _segment_sizes(len(inputs), len(outputs))
        return cls.create(
            operands=[*inputs, *outputs],
            result_types=result_types,
            properties={AttrSizedOperandSegments.attribute_name: sizes},
            attributes=attributes,
            regions=regions,
        )

    def input_count(self) -> int:
        return len(self.inputs)


@extends(
    ops.GenericOp,
    iterator_types=lambda op: op.get_iterator_types(),
    doc=lambda op: op.attributes.get("doc"),
    library_call=lambda op: op.attributes.get("library_call"),
)
class GenericOp(SegmentedOp):
    name = "linalg.generic"

    def maps(self) -> list[AffineMap]:
        return self.given_maps() or []

    def counter_names(self) -> Sequence[str]:
        names = self.attributes.get(COUNTERS)
        return names.data.split() if isinstance(names, StringAttr) else ()

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        traits = parser.parse_attribute()  # Often an alias.
        if not isinstance(attributes := getattr(traits, "data", None), Mapping):
            parser.raise_error("expected {indexing_maps = [...], iterator_types = [...]}")
        inputs, outputs = parse_group(parser, "ins"), parse_group(parser, "outs")
        if parser.parse_optional_keyword("attrs"):
            parser.parse_punctuation("=")
            parser.parse_optional_attr_dict()
        body = parser.parse_region()
        return cls.of(inputs, outputs, attributes, [body], parse_result_types(parser))

    def print(self, printer: Printer) -> None:
        printer.print_op_attributes(self.attributes)
        self.show_operands(printer)
        show(printer, " ")
        printer.print_region(self.regions[0])
        self.show_results(printer)

    def verify_(self) -> None:
        require(self.regions, "it needs a body")
        self.verify_structure()
        iterators = self.attributes.get("iterator_types")
        words = list(map(word_of, iterators.data)) if isinstance(iterators, ArrayAttr) else [None]
        rank = self.maps()[0].num_dims
        require(
            len(words) == rank and set(words) <= {"parallel", "reduction", "window"},
            f'its iterator_types must say "parallel" or "reduction" for each of {rank} dimensions',
        )


@extends(ops.YieldOp)
class YieldOp(IRDLOperation):
    name = "linalg.yield"
    values = var_operand_def()
    traits = traits_def(IsTerminator(), Pure())
    assembly_format = "attr-dict ($values^ `:` type($values))?"

    def verify_(self) -> None:
        parent = self.parent_op()
        is_pad = parent and parent.name == "tensor.pad"  # It was once `linalg.pad_tensor`.
        require(is_pad or isinstance(parent, StructuredOp), "it ends only a linalg op's body")


@extends(ops.IndexOp)
class IndexOp(IRDLOperation):
    name = "linalg.index"
    dim = prop_def(IntegerAttr.constr(i64))
    result = result_def(IndexType)
    traits = traits_def(Pure(), Placed())

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        dimension = IntegerAttr(parser.parse_integer(), i64)
        parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        return cls.create(properties={"dim": dimension}, result_types=[parser.parse_type()])

    def print(self, printer: Printer) -> None:
        show(printer, f" {self.dim.value.data} : index")

    def structured_op(self) -> StructuredOp | None:
        parent = self.parent_op()
        while parent is not None and not isinstance(parent, StructuredOp):
            parent = parent.parent_op()
        return parent

    def verify_(self) -> None:
        if (parent := self.structured_op()) is None:
            raise VerifyException("it stands only in the body of a linalg op")
        for map in parent.maps()[:1]:
            number, rank = self.dim.value.data, map.num_dims
            require(0 <= number < rank, f"its op has {rank} dimensions, so none is number {number}")


OPS: list[type[Operation]] = [GenericOp, YieldOp, IndexOp]
