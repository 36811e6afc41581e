"""torch-mlir's ops for what linalg cannot say. IREE's `iree_linalg_ext` has the same ones."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

from xdsl.dialects.builtin import (
    ArrayAttr,
    BoolAttr,
    ComplexType,
    DenseArrayBase,
    FloatAttr,
    IndexType,
    IntegerAttr,
    IntegerType,
    i1,
    i64,
)
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.irdl import (
    AttrSizedOperandSegments,
    IRDLOperation,
    opt_prop_def,
    prop_def,
    traits_def,
    var_operand_def,
    var_region_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import IsTerminator, Pure, RecursiveMemoryEffect

from kernelpad.ir.dialects.linalg.structured import parse_group, show_group
from kernelpad.ir.dialects.shaped import (
    is_ranked,
    is_tensor,
    item_of,
    require,
    require_region,
    require_same_array,
    require_same_items,
)
from kernelpad.ir.dialects.syntax import define_ops, show
from kernelpad.ir.traits import Reads, Updates
from kernelpad.ir.types import FLOAT_BITS, Extents, agree, name_of, shape_of

_CLAUSES = ("dimension", "inclusive", "unique_indices")  # Each is written as `name(value)`.


def _parse_value(parser: Parser) -> Attribute:
    value = parser.parse_attribute()
    if isinstance(value, ArrayAttr) and all(isinstance(each, IntegerAttr) for each in value):
        return DenseArrayBase.from_list(i64, [each.value.data for each in value])  # pyright: ignore
    return value


def _parse_setting(parser: Parser) -> tuple[str, Attribute]:
    name = parser.parse_identifier()
    parser.parse_punctuation("=")
    return name, _parse_value(parser)


def _parse_settings(parser: Parser) -> dict[str, Attribute]:
    """In any order, for releases differ in it, and in which of these forms each takes."""
    settings: dict[str, Attribute] = {}
    while True:
        if name := parser.parse_optional_keyword_in(_CLAUSES):
            with parser.in_parens():
                settings[name] = parser.parse_attribute()
        elif parser.parse_optional_keyword("dimension_map"):
            parser.parse_punctuation("=")
            settings["dimension_map"] = _parse_value(parser)
        elif parser.parse_optional_keyword("is_sorted"):
            pass  # The results always are.
        elif found := parser.parse_optional_attr_dict() or (
            parser.parse_optional_comma_separated_list(
                parser.Delimiter.ANGLE, lambda: _parse_setting(parser)
            )
        ):
            settings |= dict(found)
        else:
            return settings


def _require_sizes(array: SSAValue, sizes: Extents) -> None:
    wanted = ", ".join("?" if size is None else str(size) for size in sizes)
    require(agree(shape_of(array.type), sizes), f"it needs the shape [{wanted}], not {array.type}")


def _require_integers(array: SSAValue) -> None:
    is_integer = isinstance(item_of(array.type), IntegerType | IndexType)
    require(is_integer, f"its indices must be integers, not {array.type}")


class ExtensionOp(IRDLOperation):
    """On tensors it gives a changed copy of each of its `outs`. On memrefs it changes them."""

    ins = var_operand_def()
    outs = var_operand_def()
    finals = var_result_def()
    bodies = var_region_def("single_block")

    irdl_options = (AttrSizedOperandSegments(as_property=True),)
    traits = traits_def(Reads("ins"), Updates("outs"), RecursiveMemoryEffect())

    INPUTS: ClassVar[Sequence[int]]  # How many it may have.
    OUTPUTS: ClassVar[Sequence[int]]
    HAS_BODY: ClassVar[bool] = True

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        settings = _parse_settings(parser)
        operands = [parse_group(parser, "ins"), parse_group(parser, "outs")]
        regions = [parser.parse_region()] if cls.HAS_BODY else []
        types: Sequence[Attribute] = []
        if parser.parse_optional_punctuation("->"):
            types = parser.parse_optional_comma_separated_list(
                parser.Delimiter.PAREN, parser.parse_type
            ) or parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_type)
        return cls.build(
            operands=operands, result_types=[types], regions=[regions], attributes=settings
        )

    def print(self, printer: Printer) -> None:
        settings = {k: v for k, v in self.properties.items() if k != "operandSegmentSizes"}
        printer.print_op_attributes(settings | self.attributes)
        show_group(printer, "ins", self.ins)
        show_group(printer, "outs", self.outs)
        for region in self.regions:
            show(printer, " ")
            printer.print_region(region)
        if self.results:
            show(printer, " -> ", ", ".join(map(str, self.result_types)))

    def verify_(self) -> None:
        for name, values, counts in (
            ("ins", self.ins, self.INPUTS),
            ("outs", self.outs, self.OUTPUTS),
        ):
            wanted = " or ".join(map(str, counts)) if len(counts) < 3 else "some"
            require(len(values) in counts, f"it needs {wanted} {name}, not {len(values)}")
        for type in self.operand_types:
            require(is_ranked(type), f"it takes ranked tensors or memrefs, not {type}")
            is_complex = isinstance(item_of(type), ComplexType)
            require(not is_complex, f"{type} is complex. Give it the two parts, as real arrays")
        require(len({*map(is_tensor, self.outs)}) == 1, "its outs mix tensors and memrefs")
        tensors = tuple(each.type for each in self.outs if is_tensor(each))
        require(self.result_types == tensors, "it needs a result for each tensor in its outs")
        require(len(self.regions) == self.HAS_BODY, f"it takes {int(self.HAS_BODY)} regions")

    @property
    def items(self) -> list[Attribute]:
        return [item_of(each.type) for each in self.outs]


class _AlongAxis(ExtensionOp):
    dimension = opt_prop_def(IntegerAttr)

    @property
    def axis(self) -> int:
        return 0 if self.dimension is None else self.dimension.value.data

    def verify_(self) -> None:
        super().verify_()
        rank = len(shape_of(type := self.outs[0].type))
        require(self.dimension is not None or rank == 1, "it needs dimension(N)")
        require(self.axis in range(rank), f"{type} has no axis {self.axis}")


class ScanOp(_AlongAxis):
    """Its outs are the sums and an accumulator, with which an exclusive scan starts."""

    inclusive = prop_def(BoolAttr)

    INPUTS: ClassVar = (1,)
    OUTPUTS: ClassVar = (2,)

    def verify_(self) -> None:
        super().verify_()
        require_same_items(*self.operand_types)
        require_same_array(self.ins[0].type, self.outs[0].type)
        shape = shape_of(self.ins[0].type)
        _require_sizes(self.outs[1], (*shape[: self.axis], *shape[self.axis + 1 :]))
        require_region(self.regions[0], self.items, self.items[:1])


class SortOp(_AlongAxis):
    INPUTS: ClassVar = (0,)
    OUTPUTS: ClassVar = range(1, 1 << 16)

    def verify_(self) -> None:
        super().verify_()
        for array in self.outs:
            _require_sizes(array, shape_of(self.outs[0].type))
        require_region(self.regions[0], [item for item in self.items for _ in "ab"], [i1])


class TopkOp(_AlongAxis):
    """Its ins are values and perhaps their indices. Its outs are the best of each so far."""

    INPUTS: ClassVar = (1, 2)
    OUTPUTS: ClassVar = (1, 2)

    def verify_(self) -> None:
        super().verify_()
        require(len(self.ins) <= len(self.outs), "it needs indices among its outs too")
        for pair in zip(self.ins, self.outs, strict=False):
            require_same_items(*(each.type for each in pair))
        for values, *indices in (self.ins, self.outs):
            for each in indices:
                _require_sizes(each, shape_of(values.type))
                _require_integers(each)
        sizes = enumerate(shape_of(self.outs[0].type))
        _require_sizes(self.ins[0], tuple(None if at == self.axis else n for at, n in sizes))
        require_region(self.regions[0], self.items[:1] * 2, [i1])


class ScatterOp(ExtensionOp):
    """Its ins are slices, and where each starts. Its region takes the new element first."""

    dimension_map = opt_prop_def(DenseArrayBase)
    unique_indices = opt_prop_def(BoolAttr)

    INPUTS: ClassVar = (2,)
    OUTPUTS: ClassVar = (1,)

    @property
    def axes(self) -> Sequence[int]:
        """Those of the destination that the indices go along."""
        given: Any = self.dimension_map
        return range(shape_of(self.ins[1].type)[-1] or 0) if given is None else given.get_values()

    @property
    def batch_rank(self) -> int:
        """How many of the updates' axes count slices. A last axis of one index may be left out."""
        updates, indices, whole = map(shape_of, self.operand_types)
        is_left_out = len(self.axes) == 1 and (
            len(indices) == 1
            or indices[-1] != 1
            or (len(indices) > 2 and len(updates) == len(indices) + len(whole) - 1)
        )
        return len(indices) - (not is_left_out)

    def verify_(self) -> None:
        super().verify_()
        updates, indices, whole = map(shape_of, self.operand_types)
        require(indices, "its indices need an axis")
        _require_integers(self.ins[1])
        require_same_items(self.ins[0].type, self.outs[0].type)
        require(self.dimension_map is not None or indices[-1], "it needs a dimension_map")
        axes, batch = self.axes, self.batch_rank
        is_valid = len({*axes}) == len(axes) and {*axes} <= {*range(len(whole))}
        require(is_valid, f"its dimension_map must list different axes of {self.outs[0].type}")
        require(batch <= len(updates) <= batch + len(whole), "its updates have the wrong rank")
        _require_sizes(self.ins[1], (*updates[:batch], len(axes))[: len(indices)])
        first = len(whole) - len(updates[batch:])
        require({*axes} >= {*range(first)}, "its indices and slices must cover every axis")
        for size, room in zip(updates[batch:], whole[first:], strict=True):
            fits = size is None or room is None or size <= room
            require(fits, f"its slices do not fit in {self.outs[0].type}")
        require_region(self.regions[0], self.items * 2, self.items)


class _AttentionOp(ExtensionOp):
    """Its ins are queries, keys, values and perhaps a mask, which is of i1 or is added."""

    scale = opt_prop_def(FloatAttr)
    is_causal = opt_prop_def(BoolAttr)

    INPUTS: ClassVar = (3, 4)
    OUTPUTS: ClassVar = (1,)
    HAS_BODY: ClassVar = False

    def verify_(self) -> None:
        super().verify_()
        queries, keys, values, *masks = self.ins
        for array in (*self.ins, *self.outs):
            name = name_of(item_of(array.type))
            is_flags = name == "i1" and array not in (queries, keys, values, *self.outs)
            require(name in FLOAT_BITS or is_flags, f"it works on floats, not {array.type}")
        require(len(shape_of(queries.type)) >= 2, "its queries need two axes or more")
        *batch, rows, depth = shape_of(queries.type)
        _require_sizes(keys, (*batch, None, depth))
        _require_sizes(values, (*batch, columns := shape_of(keys.type)[-2], None))
        _require_sizes(self.outs[0], (*batch, rows, shape_of(values.type)[-1]))
        for mask in masks:
            own = shape_of(mask.type)
            wanted = (*batch, rows, columns)[-len(own) :] if own else ()
            pairs = zip(own, wanted, strict=False)
            _require_sizes(mask, tuple(1 if size == 1 else n for size, n in pairs))


class _YieldOp(IRDLOperation):
    values = var_operand_def()

    traits = traits_def(IsTerminator(), Pure())

    assembly_format = "attr-dict ($values^ `:` type($values))?"

    def verify_(self) -> None:
        dialect = self.dialect_name()
        require(isinstance(self.parent_op(), ExtensionOp), f"it ends only a {dialect} op's region")


def ops_shared_with(dialect: str) -> list[type[Operation]]:
    kinds = {
        "scan": ScanOp,
        "sort": SortOp,
        "topk": TopkOp,
        "scatter": ScatterOp,
        "yield": _YieldOp,
    }
    return [op for name, kind in kinds.items() for op in define_ops(kind, dialect, name)]


OPS = [*ops_shared_with("tm_tensor"), *define_ops(_AttentionOp, "tm_tensor", "attention")]
