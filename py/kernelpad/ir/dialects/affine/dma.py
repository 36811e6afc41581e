"""The affine ops that copy between memory spaces."""

from collections.abc import Sequence
from typing import ClassVar, NamedTuple, Self, cast

from xdsl.dialects.builtin import AffineMapAttr, MemRefType
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.ir.affine import AffineMap
from xdsl.irdl import IRDLOperation, irdl_op_definition, prop_def, traits_def, var_operand_def
from xdsl.parser import Parser
from xdsl.utils.exceptions import VerifyException

from kernelpad.ir.dialects.affine.indices import arity, check_inputs
from kernelpad.ir.dialects.affine_maps import Subscripts
from kernelpad.ir.dialects.syntax import parse_names
from kernelpad.ir.traits import Updates
from kernelpad.ir.types import INDEX, element_of


class Address(NamedTuple):
    array: SSAValue
    map: AffineMap
    inputs: Sequence[SSAValue]


class DmaOp(IRDLOperation):
    """Takes an element's address for each of its maps, and then counts."""

    MAPS: ClassVar[Sequence[str]]
    COUNTS: ClassVar[Sequence[int]]
    arguments = var_operand_def()
    traits = traits_def(Updates("arguments"))

    def split(self) -> tuple[list[Address], Sequence[SSAValue]]:
        addresses, rest = [], list(self.operands)
        for name in self.MAPS:
            map = cast(AffineMapAttr, self.properties[name]).data
            if len(rest) <= arity(map):
                raise VerifyException(f"its {name} lacks operands")
            addresses.append(Address(rest[0], map, rest[1 : 1 + arity(map)]))
            rest = rest[1 + arity(map) :]
        return addresses, rest

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        names, places = [], [Subscripts(parser) for _ in cls.MAPS]
        for subscripts in places:
            names.append(parser.parse_unresolved_operand())
            parser.parse_comma_separated_list(parser.Delimiter.SQUARE, subscripts.parse_one)
            parser.parse_punctuation(",")
        counts = [parser.resolve_operand(name, INDEX) for name in parse_names(parser)]
        parser.parse_punctuation(":")
        types = parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_type)
        operands: list[SSAValue] = []
        maps: dict[str, Attribute] = {}
        arrays = parser.resolve_operands(names, types, parser.pos)
        for name, array, subscripts in zip(cls.MAPS, arrays, places, strict=True):
            operands += [array, *subscripts.operands]
            maps[name] = AffineMapAttr(subscripts.map)
        return cls.create(operands=[*operands, *counts], properties=maps)

    def verify_(self) -> None:
        addresses, counts = self.split()
        for array, map, inputs in addresses:
            check_inputs(map, inputs)
            type = array.type
            if not isinstance(type, MemRefType) or type.get_num_dims() != len(map.results):
                raise VerifyException(f"{type} is not a memref of {len(map.results)} axes")
        if len({element_of(each.array.type) for each in addresses[:-1]}) > 1:
            raise VerifyException("it cannot change the element type")
        if len(counts) not in self.COUNTS or any(count.type != INDEX for count in counts):
            allowed = " or ".join(str(count) for count in self.COUNTS)
            raise VerifyException(f"it must end in {allowed} index values")


@irdl_op_definition
class StartOp(DmaOp):
    name = "affine.dma_start"
    MAPS: ClassVar[Sequence[str]] = ("src_map", "dst_map", "tag_map")
    COUNTS: ClassVar[Sequence[int]] = (1, 3)
    src_map = prop_def(AffineMapAttr)
    dst_map = prop_def(AffineMapAttr)
    tag_map = prop_def(AffineMapAttr)


@irdl_op_definition
class WaitOp(DmaOp):
    name = "affine.dma_wait"
    MAPS: ClassVar[Sequence[str]] = ("tag_map",)
    COUNTS: ClassVar[Sequence[int]] = (1,)
    tag_map = prop_def(AffineMapAttr)


OPS: list[type[Operation]] = [StartOp, WaitOp]
