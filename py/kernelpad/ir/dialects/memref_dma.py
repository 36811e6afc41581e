"""What `--lower-affine` makes of the affine DMA ops. They are lowered as those are."""

from collections.abc import Sequence
from typing import ClassVar, Self

from xdsl.dialects import memref
from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Operation, SSAValue
from xdsl.ir.affine import AffineMap
from xdsl.irdl import irdl_op_definition
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.utils.exceptions import VerifyException

from kernelpad.ir.dialects.affine.dma import Address, DmaOp
from kernelpad.ir.dialects.extend import extends
from kernelpad.ir.types import INDEX


class _PlainDmaOp(DmaOp):
    """Each memref is followed by its indices, and the counts stand among them."""

    ADDRESSES: ClassVar[int]

    def split(self) -> tuple[list[Address], Sequence[SSAValue]]:
        addresses, counts, rest = [], [], list(self.operands)
        while rest:
            if isinstance(type := (first := rest.pop(0)).type, MemRefType):
                rank = type.get_num_dims()
                addresses.append(Address(first, AffineMap.identity(rank), rest[:rank]))
                del rest[:rank]
            else:
                counts.append(first)
        if len(addresses) != self.ADDRESSES:
            raise VerifyException(f"it takes {self.ADDRESSES} memrefs, each with its indices")
        return addresses, counts

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        def parse_one() -> tuple[UnresolvedOperand, list[SSAValue] | None]:
            return parser.parse_unresolved_operand(), parser.parse_optional_comma_separated_list(
                parser.Delimiter.SQUARE, lambda: parser.parse_operand(INDEX)
            )

        start = parser.pos
        listed = parser.parse_comma_separated_list(parser.Delimiter.NONE, parse_one)
        parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        types = parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_type)
        names = [name for name, indices in listed if indices is not None]
        arrays = iter(parser.resolve_operands(names, types, start))
        operands: list[SSAValue] = []
        for name, indices in listed:
            if indices is None:
                operands.append(parser.resolve_operand(name, INDEX))
            else:
                operands += [next(arrays), *indices]
        return cls.create(operands=operands)


@irdl_op_definition
class StartOp(_PlainDmaOp):
    name = "memref.dma_start"
    ADDRESSES: ClassVar[int] = 3
    COUNTS: ClassVar[Sequence[int]] = (1, 3)


@extends(memref.DmaWaitOp)
class WaitOp(_PlainDmaOp):
    name = "memref.dma_wait"
    ADDRESSES: ClassVar[int] = 1
    COUNTS: ClassVar[Sequence[int]] = (1,)


OPS: list[type[Operation]] = [StartOp, WaitOp]
