"""The types of pointers, and of what they point to. They are kept as opaque text."""

import re

from xdsl.dialects.builtin import FunctionType, MemRefType, UnregisteredAttr, f64
from xdsl.ir import Attribute, SSAValue
from xdsl.parser import Parser

from kernelpad.ir.types import HOST_SCALARS, name_of

POINTER = UnregisteredAttr.with_name_and_type("llvm.ptr", True)("llvm.ptr", True, False, "")
_ARRAYS = re.compile(r"(?:!llvm\.ptr<)?((?:(?:!llvm\.)?array<\d+ *x *)*)(\w+)>*")


def _is_opaque(type: Attribute, name: str) -> bool:
    return isinstance(type, UnregisteredAttr) and type.attr_name.data == name


def is_pointer(type: Attribute) -> bool:
    """Also true of `char **argv` and `FILE *` as Polygeist types them."""
    if not isinstance(type, MemRefType):
        return _is_opaque(type, "llvm.ptr")
    if isinstance(inner := type.element_type, MemRefType):
        return name_of(inner.element_type) == "i8" or is_pointer(inner)
    return _is_opaque(inner, "llvm.struct")


def passes_pointers(type: FunctionType) -> bool:
    return any(map(is_pointer, (*type.inputs, *type.outputs)))


def array_in(type: Attribute) -> tuple[list[int], str] | None:
    """The sizes and the scalar of a number, of arrays of numbers, or of an older pointer to one."""
    found = _ARRAYS.fullmatch(str(type))
    if not found or found[2] not in HOST_SCALARS:
        return None
    return [int(size) for size in re.findall(r"\d+", found[1])], found[2]


def pointee_in(parser: Parser, pointer: Attribute) -> Attribute:
    """The `T` of an older `!llvm.ptr<T>`."""
    if not isinstance(pointer, UnregisteredAttr) or not (text := pointer.value.data.strip()):
        parser.raise_error("expected the type of what this pointer points to")
    is_plain = text in HOST_SCALARS or text.startswith("!")
    return Parser(parser.ctx, text if is_plain else f"!llvm.{text}").parse_type()


def cell_type(pointer: SSAValue) -> MemRefType:
    """The memref that a pointer argument becomes: one number, as is Devito's timer."""
    for use in pointer.uses:
        if use.operation.name in ("llvm.load", "llvm.store"):
            type = (*use.operation.results, *use.operation.operands)[0].type
            if name_of(type) in HOST_SCALARS:
                return MemRefType(type, [])
    return MemRefType(f64, [])
