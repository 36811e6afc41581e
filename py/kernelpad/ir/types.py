"""Questions about MLIR types, with `None` for whatever is dynamic."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import cast

from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    AffineMapAttr,
    ComplexType,
    IndexType,
    IntegerAttr,
    IntegerType,
    MemRefType,
    Signedness,
    StridedLayoutAttr,
    StringAttr,
    TupleType,
    UnrankedMemRefType,
    UnregisteredAttr,
    VectorType,
)
from xdsl.ir import Attribute, SSAValue

from kernelpad.ir.retype import converted, without_sign

INDEX = IndexType()
LANES = 4
WORKGROUP = UnregisteredAttr.with_name_and_type("gpu.address_space", False)(
    "gpu.address_space", False, False, "workgroup"
)
LANE_SPACE = StringAttr("lanes")  # Of an array that stands for a long vector.

INTEGER_BITS = {f"i{bits}": bits for bits in range(1, 65)} | {"index": 64}
FLOAT_BITS = {"f16": 16, "bf16": 16, "f32": 32, "f64": 64}
SCALAR_BITS = INTEGER_BITS | FLOAT_BITS
# Those of the core. Integers of other widths, and complex numbers, are lowered to these.
HOST_SCALARS = {"i1": 1, "i8": 8, "i16": 16, "i32": 32, "i64": 64, "index": 64} | FLOAT_BITS
COMPLEX_PARTS = {"complex<f32>": "f32", "complex<f64>": "f64"}
WIDE_SCALARS = ("i64", "f64")  # Two words each on the device.
DEVICE_INTEGERS = range(-(2**31), 2**31)
MAX_ELEMENTS = DEVICE_INTEGERS[-1]
MAX_FUSED_ARRAYS = 8  # Of one kernel: what every device can bind.
_SIGNS = {Signedness.SIGNED: "s", Signedness.UNSIGNED: "u"}

Extents = tuple[int | None, ...]


def name_of(type: Attribute) -> str:
    """A scalar type as MLIR spells it, and any other type's bare name."""
    if type.name != IntegerType.name:  # A failing `isinstance` is slow, for xDSL's are ABCs.
        return str(type) if type.name == ComplexType.name else type.name
    integer = cast(IntegerType, type)
    return f"{_SIGNS.get(integer.signedness.data, '')}i{integer.width.data}"


def element_of(type: Attribute) -> Attribute:
    """The scalar type inside any memrefs, fields and vectors. A complex number is a scalar."""
    inner = getattr(type, "element_type", None)
    return type if inner is None or type.name == ComplexType.name else element_of(inner)


def is_complex(type: Attribute) -> bool:
    """Of a scalar type, or of an array's elements."""
    return element_of(type).name == ComplexType.name


def is_unsigned(type: Attribute) -> bool:
    """Of a scalar type, or of an array's elements."""
    return name_of(element_of(type)).startswith("ui")


def signless(type: Attribute) -> Attribute:
    """With `i8` for each `ui8` or `si8` in it, and so on. It takes a constant too."""
    return converted(type, without_sign)


def signless_name(name: str) -> str:
    return name[1:] if name[:2] in ("ui", "si") else name


def counts_from_zero(name: str) -> bool:
    """True for the unsigned types, but for `ui1`, which is a boolean like `i1`."""
    return name.startswith("ui") and name != "ui1"


def integer_range(name: str) -> tuple[int, int]:
    """The least and the greatest number of an integer type."""
    half = 1 << INTEGER_BITS[signless_name(name)] - 1
    return (0, 2 * half - 1) if counts_from_zero(name) else (-half, max(1, half - 1))


def held_as(element: str) -> str | None:
    """The core's type for an element, or for its parts. None if it is not supported."""
    if element in HOST_SCALARS or element in COMPLEX_PARTS:
        return COMPLEX_PARTS.get(element, element)
    if (bits := INTEGER_BITS.get(signless_name(element))) is None:
        return None
    return f"i{next(size for size in (1, 8, 16, 32, 64) if size >= bits)}"


def leaves_of(types: Iterable[Attribute]) -> list[Attribute]:
    """With each tuple's members in its place."""
    parts = (leaves_of(each.types) if isinstance(each, TupleType) else [each] for each in types)
    return [leaf for part in parts for leaf in part]


def scalar_of(value: SSAValue) -> str:
    return name_of(element_of(value.type))


def bytes_of(value: SSAValue) -> int:
    """Of the value, or of each of its elements, on the device."""
    return 8 if scalar_of(value) in WIDE_SCALARS else 4


def is_memref(value: SSAValue) -> bool:
    return isinstance(value.type, MemRefType | UnrankedMemRefType)


def is_vector(value: SSAValue) -> bool:
    return isinstance(value.type, VectorType)


@cache
def vector_of(element: Attribute) -> VectorType:
    return VectorType(element, [LANES])


def memref_type(value: SSAValue) -> MemRefType:
    return cast(MemRefType, value.type)


def shape_of(type: Attribute) -> Extents:
    shape = cast(MemRefType, type).get_shape()
    return tuple(None if size == DYNAMIC_INDEX else size for size in shape)


def dense_strides(sizes: Sequence[int]) -> tuple[int, ...]:
    strides, stride = [], 1
    for size in reversed(sizes):
        strides.append(stride)
        stride *= size
    return tuple(reversed(strides))


def has_strided_layout(type: MemRefType) -> bool:
    if isinstance(type.layout, AffineMapAttr):
        layout = type.layout.data
        return layout == layout.identity(type.get_num_dims())
    return True


def layout_of(type: MemRefType) -> tuple[int | None, Extents]:
    """The offset and the strides."""
    if isinstance(type.layout, StridedLayoutAttr):
        return type.layout.get_offset(), tuple(type.layout.get_strides())
    strides: list[int | None] = []
    stride: int | None = 1
    for size in reversed(shape_of(type)):
        strides.append(stride)
        stride = None if stride is None or size is None else stride * size
    return 0, tuple(reversed(strides))


def row_axis(type: MemRefType) -> int:
    """The last axis, short of any of one element that only follow a row, as `keepdims` leaves."""
    shape, strides = shape_of(type), layout_of(type)[1]
    axis = len(shape) - 1
    while axis > 0 and shape[axis] == 1 and strides[axis - 1] == 1:
        axis -= 1
    return axis


def in_space(type: MemRefType, space: Attribute) -> MemRefType:
    return MemRefType(type.element_type, type.shape, type.layout, space)


def holds_vector(value: SSAValue) -> bool:
    return isinstance(value.type, MemRefType) and value.type.memory_space == LANE_SPACE


def in_workgroup_space(type: Attribute | None) -> bool:
    """True for `#gpu.address_space<workgroup>` and for its NVVM and SPIR-V spellings."""
    space = type.memory_space if isinstance(type, MemRefType) else None
    if isinstance(space, IntegerAttr):
        return space.value.data == 3
    return isinstance(space, UnregisteredAttr) and space.value.data.strip().lower() in (
        "workgroup",
        "shared",
    )


def agree(a: Sequence[int | None], b: Sequence[int | None]) -> bool:
    return len(a) == len(b) and all(x == y or None in (x, y) for x, y in zip(a, b, strict=True))
