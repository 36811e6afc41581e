"""Types and syntax that the tensor, bufferization and linalg ops share."""

from collections.abc import Iterable, Sequence
from typing import Any, cast

from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    DenseArrayBase,
    MemRefType,
    TensorType,
    UnrankedMemRefType,
    UnrankedTensorType,
    i64,
)
from xdsl.ir import Attribute, Region, SSAValue
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from kernelpad.ir.dialects.memref import mixed
from kernelpad.ir.dialects.syntax import show
from kernelpad.ir.types import INDEX, Extents, agree, shape_of

Entries = list[int | SSAValue]
AnyTensor = TensorType | UnrankedTensorType


def is_tensor(value: SSAValue) -> bool:
    return isinstance(value.type, AnyTensor)


def is_ranked(type: Attribute) -> bool:
    return isinstance(type, TensorType | MemRefType)


def item_of(type: Attribute) -> Attribute:
    """What a tensor or a memref holds, which may be a vector. Any other type stands for itself."""
    is_array = isinstance(type, AnyTensor | MemRefType | UnrankedMemRefType)
    return cast(Any, type).element_type if is_array else type


def extents_of(type: Attribute) -> Extents:
    """A scalar has none."""
    return shape_of(type) if is_ranked(type) else ()


def static_part(entries: Iterable[int | SSAValue | None]) -> list[int]:
    return [entry if isinstance(entry, int) else DYNAMIC_INDEX for entry in entries]


def dynamic_part(entries: Iterable[int | SSAValue]) -> list[SSAValue]:
    return [entry for entry in entries if not isinstance(entry, int)]


def known(entries: Iterable[int | SSAValue]) -> Extents:
    return tuple(entry if isinstance(entry, int) else None for entry in entries)


def integer_array(entries: Iterable[int | SSAValue]) -> DenseArrayBase:
    return DenseArrayBase.from_list(i64, static_part(entries))


def parse_mixed_list(parser: Parser) -> list[int | SSAValue]:
    """`[4, %n]`"""

    def entry() -> int | SSAValue:
        number = parser.parse_optional_integer(allow_boolean=False)
        return parser.parse_operand(INDEX) if number is None else number

    return parser.parse_comma_separated_list(parser.Delimiter.SQUARE, entry)


def entries_of(static: DenseArrayBase, dynamic: Sequence[SSAValue]) -> Entries:
    numbers = cast(Any, static).get_values()
    require(numbers.count(DYNAMIC_INDEX) == len(dynamic), "it lacks a dynamic operand")
    return mixed(numbers, dynamic)


def show_entries(printer: Printer, entries: Entries) -> None:
    with printer.in_square_brackets():
        printer.print_list(entries, lambda e: show(printer, str(e) if isinstance(e, int) else e))


def total(sizes: Sequence[Any], combine: Any = sum) -> int | None:
    return None if None in sizes else combine(sizes)


def require(condition: object, problem: str) -> None:
    if not condition:
        raise VerifyException(problem)


def require_shape(type: Attribute, shape: Sequence[int | None]) -> None:
    if not agree(shape_of(type), shape):
        sizes = ", ".join("?" if size is None else str(size) for size in shape)
        raise VerifyException(f"its operands give the shape [{sizes}], which is not that of {type}")


def require_same_items(*types: Attribute) -> None:
    first, *others = types
    for other in others:
        if item_of(other) != item_of(first):
            raise VerifyException(f"{first} and {other} have different element types")


def require_same_array(a: Attribute, b: Attribute) -> None:
    require_same_items(a, b)
    if is_ranked(a) and is_ranked(b) and not agree(shape_of(a), shape_of(b)):
        raise VerifyException(f"{a} and {b} have different shapes")


def require_region(region: Region, takes: Sequence[Attribute], gives: Sequence[Attribute]) -> None:
    last = region.block.last_op
    require(
        region.block.arg_types == (*takes,)
        and last
        and last.name.endswith(".yield")
        and last.operand_types == (*gives,),
        f"its region must take ({', '.join(map(str, takes))}) "
        f"and yield ({', '.join(map(str, gives))})",
    )


def require_dynamic_sizes(type: Attribute, sizes: Sequence[SSAValue]) -> None:
    if len(sizes) != (wanted := shape_of(type).count(None)):
        raise VerifyException(f"{type} needs {wanted} sizes, one for each ?, not {len(sizes)}")
