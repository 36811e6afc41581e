"""`builtin.unrealized_conversion_cast`, between a stencil field and its memref."""

from xdsl.dialects import stencil
from xdsl.dialects.builtin import MemRefType, NoneAttr, UnrealizedConversionCastOp
from xdsl.ir import Attribute, Operation
from xdsl.utils.exceptions import VerifyException

from kernelpad.ir.traits import SharesMemory, declare
from kernelpad.ir.types import agree, element_of, shape_of, signless


def check_same_array(field: Attribute, memref: Attribute) -> None:
    if not isinstance(field, stencil.FieldType) or not isinstance(memref, MemRefType):
        raise VerifyException("it converts only between a stencil.field and a memref")
    if element_of(field) != element_of(memref) or not agree(shape_of(field), shape_of(memref)):
        raise VerifyException(f"{memref} cannot hold {field}: halos count towards the shape")
    if not isinstance(memref.layout, NoneAttr):
        raise VerifyException("a field's memref cannot have a layout")


class ConversionCastOp(UnrealizedConversionCastOp):
    """How xDSL's own passes, and Devito, go between a field and its memref."""

    def verify_(self) -> None:
        if len(self.operands) != 1 or len(self.results) != 1:
            raise VerifyException("it converts only one value to one")
        types = self.operands[0].type, self.results[0].type
        if signless(types[0]) == signless(types[1]):
            return
        check_same_array(*(types[::-1] if isinstance(types[0], MemRefType) else types))


OPS: list[type[Operation]] = [ConversionCastOp]
declare(OPS, SharesMemory())
