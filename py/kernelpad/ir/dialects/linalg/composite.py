"""linalg.softmax, pack and unpack, which no one set of indexing maps describes."""

from typing import Any, Self

from xdsl.dialects.builtin import (
    DenseArrayBase,
    IndexType,
    IntegerAttr,
    MemRefType,
    TensorType,
    i64,
)
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.irdl import (
    AttrSizedOperandSegments,
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    opt_operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import NoMemoryEffect

from kernelpad.ir.dialects.linalg.structured import parse_group, show_group
from kernelpad.ir.dialects.shaped import (
    Entries,
    dynamic_part,
    entries_of,
    integer_array,
    is_tensor,
    item_of,
    known,
    parse_mixed_list,
    require,
    require_same_array,
    require_same_items,
    require_shape,
    show_entries,
)
from kernelpad.ir.dialects.syntax import parse_result_types, show
from kernelpad.ir.traits import Reads, Writes
from kernelpad.ir.types import FLOAT_BITS, name_of, shape_of


@irdl_op_definition
class SoftmaxOp(IRDLOperation):
    name = "linalg.softmax"
    input = operand_def(TensorType | MemRefType)
    output = operand_def(TensorType | MemRefType)
    dimension = prop_def(IntegerAttr.constr(i64))
    finals = var_result_def(TensorType)
    traits = traits_def(Reads("input"), Writes("output"))

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        parser.parse_optional_attr_dict()
        parser.parse_keyword("dimension")
        with parser.in_parens():
            axis = parser.parse_integer()
        return cls.create(
            operands=[*parse_group(parser, "ins"), *parse_group(parser, "outs")],
            properties={"dimension": IntegerAttr(axis, i64)},
            result_types=parse_result_types(parser),
        )

    def print(self, printer: Printer) -> None:
        show(printer, f" dimension({self.dimension.value.data})")
        show_group(printer, "ins", [self.input])
        show_group(printer, "outs", [self.output])
        show(printer, *(f" -> {type}" for type in self.result_types))

    def verify_(self) -> None:
        type, axis = self.output.type, self.dimension.value.data
        require_same_array(self.input.type, type)
        require(name_of(item_of(type)) in FLOAT_BITS, "it works on floats")
        require(0 <= axis < len(shape_of(type)), f"{type} has no axis {axis}")
        wanted = (type,) if is_tensor(self.output) else ()
        require(self.result_types == wanted, "its result must be its output, if a tensor")


class RelayoutOp(IRDLOperation):
    """Between a plain tensor and one whose first axes count tiles and whose last run inside one."""

    outer_dims_perm = opt_prop_def(DenseArrayBase)
    inner_dims_pos = prop_def(DenseArrayBase)
    static_inner_tiles = prop_def(DenseArrayBase)
    result = result_def(TensorType)
    traits = traits_def(NoMemoryEffect())

    @property
    def tiles(self) -> dict[int, int | SSAValue]:
        """Each tiled axis of the plain tensor and its tile's size, as the last axes lie."""
        op: Any = self
        sizes = entries_of(self.static_inner_tiles, op.sizes)
        require(len(sizes) == len(self.inner_dims_pos), "it needs a tile for each tiled axis")
        return dict(zip(op.inner_dims_pos.get_values(), sizes, strict=True))

    def outer_axes(self, rank: int) -> list[int]:
        """The plain tensor's axis for each of the first axes."""
        order: Any = self.outer_dims_perm
        return list(order.get_values() if order is not None and len(order) else range(rank))

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        source = parser.parse_unresolved_operand()
        padding = parse_group(parser, "padding_value") if cls is PackOp else []
        properties: dict[str, Attribute] = {}
        tiles: Entries = []
        while key := parser.parse_optional_keyword_in(
            ("outer_dims_perm", "inner_dims_pos", "inner_tiles")
        ):
            parser.parse_punctuation("=")
            entries = parse_mixed_list(parser)
            if key == "inner_tiles":
                key, tiles = "static_inner_tiles", entries
            properties[key] = integer_array(entries)
        parser.parse_keyword("into")
        dest = parser.parse_unresolved_operand()
        parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        types = [parser.parse_type(), *parse_result_types(parser)]
        operands = parser.resolve_operands([source, dest], types, parser.pos)
        return cls.build(
            operands=[*operands, *[padding] * (cls is PackOp), dynamic_part(tiles)],
            properties=properties,
            result_types=types[1:],
        )

    def print(self, printer: Printer) -> None:
        source, dest = self.operands[:2]
        show(printer, " ", source)
        if isinstance(self, PackOp) and self.padding:
            show_group(printer, "padding_value", [self.padding])
        if order := self.outer_axes(0):
            show(printer, f" outer_dims_perm = {order}")
        show(printer, f" inner_dims_pos = {list(self.tiles)} inner_tiles = ")
        show_entries(printer, list(self.tiles.values()))
        show(printer, " into ", dest, " : ", source.type, " -> ", dest.type)

    def verify_tiles(self, plain: Attribute, packed: Attribute) -> None:
        require_same_items(plain, packed)
        require(self.result.type == self.operands[1].type, "its result must be its destination")
        shape, tiles = shape_of(plain), self.tiles
        axes, order = list(range(len(shape))), self.outer_axes(len(shape))
        require(sorted(order) == axes, f"outer_dims_perm must list each axis of {plain} once")
        require(
            len(tiles) == len(self.inner_dims_pos) and tiles.keys() <= set(axes),
            f"inner_dims_pos must be distinct axes of {plain}",
        )
        sizes = known(tiles.values())
        require(all(size is None or size > 0 for size in sizes), "its tiles must be positive")
        require_shape(packed, [*(None if a in tiles else shape[a] for a in order), *sizes])
        is_exact = isinstance(self, PackOp) and not self.padding
        for axis, count in zip(order, shape_of(packed), strict=False):
            size, tile = shape[axis], tiles.get(axis)
            if size is not None and count is not None and isinstance(tile, int):
                require(count * tile >= size, f"{packed} has too few tiles for {plain}")
                require(not is_exact or count * tile == size, "it needs a padding_value")


@irdl_op_definition
class PackOp(RelayoutOp):
    name = "linalg.pack"
    source = operand_def(TensorType)
    dest = operand_def(TensorType)
    padding = opt_operand_def()
    sizes = var_operand_def(IndexType)
    irdl_options = (AttrSizedOperandSegments(as_property=True),)

    def verify_(self) -> None:
        self.verify_tiles(self.source.type, self.dest.type)
        if self.padding:
            require(self.padding.type == item_of(self.source.type), "it must pad with an element")


@irdl_op_definition
class UnpackOp(RelayoutOp):
    name = "linalg.unpack"
    source = operand_def(TensorType)
    dest = operand_def(TensorType)
    sizes = var_operand_def(IndexType)

    def verify_(self) -> None:
        self.verify_tiles(self.dest.type, self.source.type)


OPS: list[type[Operation]] = [SoftmaxOp, PackOp, UnpackOp]
