"""Pointer arguments. Each stands for one number, as does the pointer to Devito's timer."""

from xdsl.dialects.builtin import MemRefType, UnregisteredAttr, f64
from xdsl.ir import Attribute, SSAValue
from xdsl.parser import Parser

from kernelpad.ir.types import HOST_SCALARS, name_of


def is_pointer(type: Attribute) -> bool:
    """Also true of `char **argv` as Polygeist types it, which a program need only ignore."""
    if isinstance(type, MemRefType) and isinstance(inner := type.element_type, MemRefType):
        return name_of(inner.element_type) == "i8"
    return isinstance(type, UnregisteredAttr) and type.attr_name.data == "llvm.ptr"


def pointee_in(parser: Parser, pointer: Attribute) -> Attribute:
    """The `T` of an older `!llvm.ptr<T>`."""
    if not isinstance(pointer, UnregisteredAttr) or not (text := pointer.value.data.strip()):
        parser.raise_error("expected the type of what this pointer points to")
    is_plain = text in HOST_SCALARS or text.startswith("!")
    return Parser(parser.ctx, text if is_plain else f"!llvm.{text}").parse_type()


def cell_type(pointer: SSAValue) -> MemRefType:
    """The memref that a pointer argument becomes."""
    for use in pointer.uses:
        if use.operation.name in ("llvm.load", "llvm.store"):
            type = (*use.operation.results, *use.operation.operands)[0].type
            if name_of(type) in HOST_SCALARS:
                return MemRefType(type, [])
    return MemRefType(f64, [])
