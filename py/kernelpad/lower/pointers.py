"""Follows each pointer to the array that it points into, and reaches that as a memref.

A pointer starts at a memref, a global or an allocation, and moves by `llvm.getelementptr`. One
that cannot be followed is left as it is, for the caller to refuse.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, cast

from xdsl.dialects import func
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    BytesAttr,
    DenseIntOrFPElementsAttr,
    FloatAttr,
    IntegerAttr,
    MemRefType,
    NoneAttr,
    StringAttr,
    SymbolRefAttr,
    TensorType,
    UnitAttr,
    i8,
)
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.rewriter import Rewriter

from kernelpad.ir.builder import Builder, Index, as_index, named, producer, replace, walk
from kernelpad.ir.diagnostics import error
from kernelpad.ir.dialects import llvm
from kernelpad.ir.dialects.builtin import SplatAttr
from kernelpad.ir.dialects.pointers import array_in, is_pointer
from kernelpad.ir.symbols import fresh_symbol, resolve, symbol_name
from kernelpad.ir.types import HOST_SCALARS, INDEX, is_memref, memref_type, name_of, shape_of
from kernelpad.ir.unit import Unit
from kernelpad.lower.c_strings import READ_AS_TEXT
from kernelpad.lower.resizing import dense_view

# The product of each one's arguments is a count of bytes. A new array here holds zeros.
_ALLOCATORS = {"malloc": 1, "calloc": 2, "polybench_alloc_data": 2}
_FREES = ("free", "polybench_free_data")
_ORIGIN = "kernelpad.global"  # On a memref.global: the llvm global that it stands for.


@dataclass
class _Memory:
    """Bytes get their type, and become an array, at their first use as numbers."""

    make: Callable[[MemRefType], SSAValue]
    array: SSAValue | None = None
    frees: list[Operation] = field(default_factory=list)


@dataclass(frozen=True)
class _Place:
    memory: _Memory
    steps: tuple[tuple[Index, int], ...] = ()  # Each is a count, and its stride in bytes.


def lower_pointers(unit: Unit, function: func.FuncOp) -> None:
    _Follower(unit).lower(function)


class _Follower:
    def __init__(self, unit: Unit) -> None:
        self._unit = unit
        self._places: dict[SSAValue, _Place] = {}
        self._sources: list[Operation] = []  # The ops whose results have places.

    def lower(self, function: func.FuncOp) -> None:
        for op in walk(function):
            if place := self._place_from(op):
                self._places[op.results[0]] = place
                self._sources.append(op)
            elif op.name == "polygeist.pointer2memref" and op.operands[0] in self._places:
                self._lower_view(op, self._places[op.operands[0]])
            elif isinstance(op, llvm.LoadOp | llvm.StoreOp) and op.pointer in self._places:
                _lower_access(op, self._places[op.pointer])
            elif _is_free(op) and op.operands[0] in self._places:
                self._places[op.operands[0]].memory.frees.append(op)
        for memory in (place.memory for place in self._places.values()):
            while memory.frees:
                free = memory.frees.pop()
                if memory.array is not None:
                    Builder.before(free).op("memref.dealloc", [memory.array])
                replace(free)
        for op in reversed(self._sources):
            if op.results[0].first_use is None:
                Rewriter.erase_op(op)

    def _place_from(self, op: Operation) -> _Place | None:
        if len(op.results) != 1:
            return None
        known = self._places.get(op.operands[0]) if op.operands else None
        result = op.results[0]
        match op.name:
            case "polygeist.memref2pointer":
                return known or _start_of(op.operands[0])
            case "polygeist.pointer2memref":
                return known if _is_void(result) else None
            case "llvm.bitcast":
                return known
            case "llvm.getelementptr" if known:
                return _moved(cast(llvm.ElementPointerOp, op), known)
            case "llvm.mlir.addressof":
                return _Place(_Memory(lambda type: _global(cast(llvm.AddressOfOp, op), type)))
            case "llvm.alloca" if array := array_in(op.properties.get("elem_type", result.type)):
                size = math.prod(array[0]) * _bytes(array[1])
                return _allocation(op, "memref.alloca", [*op.operands, size])
            case "memref.alloc" | "memref.alloca" if _is_void(result):
                return _allocation(op, op.name, op.operands or [*memref_type(result).get_shape()])
            case "func.call" | "llvm.call" if _ALLOCATORS.get(_external(op)) == len(op.operands):
                if is_pointer(result.type) or _is_void(result):
                    return _allocation(op, "memref.alloc", op.operands)
        return None

    def _lower_view(self, op: Operation, place: _Place) -> None:
        builder, type = Builder.before(op), memref_type(op.results[0])
        if is_pointer(type):
            return
        if None in shape_of(type)[1:] or not isinstance(type.layout, NoneAttr):
            raise error(
                op, f"a pointer gives no strides for {type}. Leave only its first size open."
            )
        array, offset = _element(op, place, type)
        view = _shaped(builder, array, type)
        if offset != 0:
            if type.get_num_dims() != 1:
                raise error(op, "this pointer is not at its array's start. Use memref.subview.")
            view = _shaped(builder, array, _flat(type.element_type))
            view = builder.compute("polygeist.subindex", view, builder.value(offset), type=type)
            self._unit.uses.add("polygeist")
        replace(op, [named(view, op.results[0].name_hint)])


def _external(call: Any) -> str:
    callee = resolve(call, call.callee)
    return "" if callee.regions[0].blocks else call.callee.root_reference.data


def _is_free(op: Operation) -> bool:
    is_call = op.name in ("func.call", "llvm.call") and len(op.operands) == 1 and not op.results
    return op.name == "memref.dealloc" or (is_call and _external(op) in _FREES)


def _is_void(value: SSAValue) -> bool:
    """Whether it is a `void *` as Polygeist types it: bytes that are only cast and freed."""
    if not isinstance(type := value.type, MemRefType) or type.element_type != i8:
        return False
    users = (use.operation for use in value.uses)
    is_passed_on = all(op.name == "polygeist.memref2pointer" or _is_free(op) for op in users)
    return type.get_num_dims() == 1 and is_passed_on


def _bytes(scalar: str) -> int:
    return -(-HOST_SCALARS[scalar] // 8)


def _flat(element: Attribute) -> MemRefType:
    return MemRefType(element, [DYNAMIC_INDEX])


def _index(builder: Builder, number: Index) -> Index:
    if isinstance(number, int) or isinstance(number := as_index(number), int):
        return number
    is_index = number.type == INDEX
    return number if is_index else builder.compute("arith.index_cast", number, type=INDEX)


def _product(builder: Builder, factors: Sequence[Index]) -> Index:
    product: Index = 1
    for factor in factors:
        product = builder.mul(product, _index(builder, factor))
    return product


def _start_of(array: SSAValue) -> _Place | None:
    while (cast := producer(array, "memref.cast")) and is_memref(cast.operands[0]):
        if not _is_dense(cast.operands[0]):
            break
        array = cast.operands[0]
    return _Place(_Memory(lambda _: array)) if _is_dense(array) else None


def _is_dense(array: SSAValue) -> bool:
    if not isinstance(type := array.type, MemRefType):
        return False
    return isinstance(type.layout, NoneAttr) and name_of(type.element_type) in HOST_SCALARS


def _allocation(op: Operation, name: str, factors: Sequence[Index]) -> _Place:
    def allocate(like: MemRefType) -> SSAValue:
        builder, row = Builder.before(op), [*like.get_shape()[1:]]
        row_bytes = max(1, math.prod(row)) * _bytes(name_of(like.element_type))
        count = builder.ceil_div(_product(builder, factors), row_bytes)
        is_known = isinstance(count, int) and count >= 0
        type = MemRefType(
            like.element_type, [cast(int, count) if is_known else DYNAMIC_INDEX, *row]
        )
        array = builder.allocate(name, type, [] if is_known else [builder.value(count)])
        return named(array, op.results[0].name_hint)

    return _Place(_Memory(allocate))


def _global(address: llvm.AddressOfOp, like: MemRefType) -> SSAValue:
    source = resolve(address, address.global_name)
    module, origin = cast(Operation, source.parent_op()), StringAttr(str(symbol_name(source)))
    if READ_AS_TEXT in source.attributes and "constant" not in source.properties:
        raise error(address, f"only a constant string can be printed. Make @{origin.data} one.")
    made = source.prev_op
    if made is None or made.attributes.get(_ORIGIN) != origin:
        type, value = _contents(address, source, like.element_type)
        properties = {"type": type, "initial_value": value}
        properties |= {"constant": UnitAttr()} if "constant" in source.properties else {}
        name = StringAttr(fresh_symbol(module, f"{origin.data}_array"))
        made = Builder.before(source).op("memref.global", sym_name=name, **properties)
        made.attributes[_ORIGIN] = origin
    name = SymbolRefAttr(str(symbol_name(made)))
    return Builder.before(address).compute(
        "memref.get_global", type=made.properties["type"], name=name
    )


def _contents(
    user: Operation, source: Operation, element: Attribute
) -> tuple[Attribute, Attribute]:
    value, declared = source.properties.get("value"), source.properties.get("global_type")
    if isinstance(value, StringAttr):
        data = value.data.encode()
        text = DenseIntOrFPElementsAttr(TensorType(i8, [len(data)]), BytesAttr(data))
        return MemRefType(i8, [len(data)]), text
    if isinstance(value, IntegerAttr | FloatAttr):
        return MemRefType(value.type, [1]), SplatAttr(value, TensorType(value.type, [1]))
    if isinstance(value, DenseIntOrFPElementsAttr | SplatAttr) and value.type.name == "tensor":
        type = cast(TensorType, value.type)
        return MemRefType(type.element_type, type.get_shape()), value
    array = array_in(declared) if declared and value is None else None
    if array and array[1] == name_of(element) and not source.regions[0].blocks:
        return MemRefType(element, array[0] or [1]), UnitAttr()
    raise error(user, f"@{symbol_name(source)} holds no array of {element}. Use a memref.global.")


def _moved(op: llvm.ElementPointerOp, place: _Place) -> _Place | None:
    array = array_in(op.elem_type or op.base.type)
    if array is None or len(op.steps) > len(array[0]) + 1:
        return None
    sizes, scalar = array
    strides = [math.prod(sizes[axis:]) * _bytes(scalar) for axis in range(len(op.steps))]
    return _Place(place.memory, (*place.steps, *zip(op.steps, strides, strict=True)))


def _element(op: Operation, place: _Place, like: MemRefType) -> tuple[SSAValue, Index]:
    """The array, and the place's position in it."""
    memory, builder, size = place.memory, Builder.before(op), _bytes(name_of(like.element_type))
    if memory.array is None:
        memory.array = memory.make(like)
    if (held := memref_type(memory.array).element_type) != like.element_type:
        raise error(
            op,
            f"this takes memory that holds {held} as {like.element_type}. Use arith.bitcast on "
            "each element, or memref.view on an array of bytes.",
        )
    offset: Index = 0
    for count, stride in place.steps:
        if isinstance(count := _index(builder, count), int):
            count, stride = 1, count * stride
        if stride % size:
            raise error(op, f"this pointer moves by parts of a {held}. Step by whole elements.")
        offset = builder.add(offset, builder.mul(count, stride // size))
    return memory.array, offset


def _shaped(builder: Builder, array: SSAValue, type: MemRefType) -> SSAValue:
    """As many whole rows of the type as the array holds."""
    have, wanted = shape_of(array.type), shape_of(type)
    if array.type == type:
        return array
    if have[1:] == wanted[1:] and len(have) == len(wanted) and wanted[:1] == (None,):
        return builder.compute("memref.cast", array, type=type)
    sizes: list[Index] = [size or 0 for size in wanted]
    if None in wanted:
        total, row = (
            _product(builder, builder.sizes(array)),
            max(1, math.prod(type.get_shape()[1:])),
        )
        is_known = isinstance(total, int)
        sizes[0] = total // row if is_known else builder.compute("arith.divsi", total, row)
    return dense_view(builder, array, sizes, type)


def _lower_access(op: llvm.LoadOp | llvm.StoreOp, place: _Place) -> None:
    value = op.result if isinstance(op, llvm.LoadOp) else op.value
    if name_of(value.type) not in HOST_SCALARS:
        return
    builder, flat = Builder.before(op), _flat(value.type)
    array, offset = _element(op, place, flat)
    if len(shape_of(array.type)) != 1:
        array = _shaped(_just_after(array, op), array, flat)
    if isinstance(op, llvm.LoadOp):
        replace(op, [builder.load(array, [offset])])
    else:
        builder.store(value, array, [offset])
        replace(op)


def _just_after(value: SSAValue, origin: Operation) -> Builder:
    """So that a view is made once, outside the loops that use it."""
    if isinstance(owner := value.owner, Operation):
        return Builder.after(owner)
    return Builder.at_start(owner, origin)
