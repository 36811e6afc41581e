"""A vector as a way to read its lanes, and index arithmetic that works in both of its forms.

A lane's position is Python ints where code is unrolled, and loop counters where it is not. The
helpers here fold the former, so each op's rule is written once and gives both.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import Any, cast

from xdsl.dialects.builtin import (
    DenseIntOrFPElementsAttr,
    MemRefType,
    ModuleOp,
    StringAttr,
    SymbolRefAttr,
    TensorType,
    UnitAttr,
    i1,
)
from xdsl.ir import Attribute, SSAValue

from kernelpad.ir.builder import Builder, Index, constant_of, named
from kernelpad.ir.dialects.vector_typing import Shape, lanes_of
from kernelpad.ir.symbols import fresh_symbol
from kernelpad.ir.types import LANE_SPACE, element_of
from kernelpad.lower.indices import flatten

MAX_LANES = 64  # A longer vector lives in a local array, and its ops are loops.

At = tuple[Index, ...]
Condition = bool | SSAValue
Reader = Callable[[Builder, At], SSAValue]


@dataclass(frozen=True)
class Vector:
    type: Attribute
    read: Reader
    depth: int = 0  # The longest chain of ops that each read computes anew.
    array: SSAValue | None = None  # Where its lanes lie, if they do.

    @property
    def shape(self) -> Shape:
        return lanes_of(self.type)


def is_long(type: Attribute) -> bool:
    return math.prod(lanes_of(type)) > MAX_LANES


def lane(builder: Builder, value: Vector | SSAValue, at: Sequence[Index]) -> SSAValue:
    """A scalar is the same in every lane."""
    return value.read(builder, tuple(at)) if isinstance(value, Vector) else value


def positions(shape: Shape) -> Iterator[At]:
    return product(*map(range, shape))


def all_lanes(builder: Builder, vector: Vector) -> list[SSAValue]:
    return [vector.read(builder, at) for at in positions(vector.shape)]


def _is_static(at: Sequence[Index]) -> bool:
    return all(isinstance(index, int) for index in at)


def of_scalars(type: Attribute, lanes: Sequence[SSAValue], place: Callable[[], Builder]) -> Vector:
    """If a position is ever known only at run time, the lanes are put in an array at `place`."""

    @cache
    def spilled() -> SSAValue:
        builder = place()
        array = new_array(builder, type, "lanes")
        for at, value in zip(positions(lanes_of(type)), lanes, strict=True):
            builder.store(value, array, at)
        return array

    def read(builder: Builder, at: At) -> SSAValue:
        if _is_static(at):
            return lanes[cast(int, flatten(builder, at, lanes_of(type)))]
        return builder.load(spilled(), at)

    return Vector(type, read)


def of_array(type: Attribute, array: SSAValue) -> Vector:
    return Vector(type, lambda builder, at: builder.load(array, at), array=array)


def of_numbers(numbers: DenseIntOrFPElementsAttr, name: str | None) -> Vector:
    """If a position is ever known only at run time, the numbers are put in a global."""
    type, values, symbols = numbers.type, cast(Any, numbers.get_values()), []
    element, shape = element_of(type), lanes_of(type)

    def read(builder: Builder, at: At) -> SSAValue:
        if _is_static(at):
            return builder.constant(values[cast(int, flatten(builder, at, shape))], element)
        if not symbols:
            module = cast(ModuleOp, builder.origin.get_toplevel_object())
            symbols.append(fresh_symbol(module, name or "lanes"))
            Builder.at_start(module.body.block, builder.origin).op(
                "memref.global",
                sym_name=StringAttr(symbols[0]),
                type=array_type(type),
                initial_value=DenseIntOrFPElementsAttr(
                    cast(Any, TensorType(element, shape)), numbers.data
                ),
                constant=UnitAttr(),
            )
        symbol = SymbolRefAttr(symbols[0])
        array = builder.compute("memref.get_global", type=array_type(type), name=symbol)
        return builder.load(array, at)

    return Vector(type, read)


def array_type(type: Attribute) -> MemRefType:
    return MemRefType(element_of(type), lanes_of(type), memory_space=LANE_SPACE)


def new_array(
    builder: Builder, type: Attribute, name: str | None, kind: str = "memref.alloca"
) -> SSAValue:
    return named(builder.allocate(kind, array_type(type)), name)


def write(builder: Builder, vector: Vector, array: SSAValue, *, unrolled: bool) -> SSAValue:
    each(builder, vector.shape, unrolled, lambda b, at: b.store(vector.read(b, at), array, at))
    return array


def fold(
    builder: Builder,
    sizes: Sequence[Index],
    unrolled: bool,
    carried: Sequence[SSAValue],
    step: Callable[[Builder, At, Sequence[SSAValue]], Sequence[SSAValue]],
    at: At = (),
) -> Sequence[SSAValue]:
    """Carries values through every position, in order."""
    if len(at) == len(sizes):
        return step(builder, at, carried)

    def deeper(inner: Builder, index: Index, values: Sequence[SSAValue]) -> Sequence[SSAValue]:
        return fold(inner, sizes, unrolled, values, step, (*at, index))

    size = sizes[len(at)]
    if isinstance(size, int) and (unrolled or size == 1):
        for index in range(size):
            carried = deeper(builder, index, carried)
        return carried
    return builder.loop(0, size, 1, carried, lambda b, i, c: deeper(b, named(i, "lane"), c))


def each(
    builder: Builder, shape: Shape, unrolled: bool, visit: Callable[[Builder, At], object]
) -> None:
    def step(inner: Builder, at: At, _: Sequence[SSAValue]) -> list[SSAValue]:
        visit(inner, at)
        return []

    fold(builder, shape, unrolled, [], step)


def compare(builder: Builder, predicate: str, a: Index, b: Index) -> Condition:
    if isinstance(a, int) and isinstance(b, int):
        return {"eq": a == b, "slt": a < b, "sle": a <= b}[predicate]
    return builder.compare(predicate, a, b)


def known(condition: Condition) -> Condition:
    """A Python bool where the condition is a constant."""
    number = constant_of(condition)
    return condition if number is None else bool(number)


def all_of(builder: Builder, conditions: Sequence[Condition]) -> Condition:
    whole: Condition = True
    for condition in map(known, conditions):
        if condition is False:
            return False
        if condition is not True:
            whole = condition if whole is True else builder.compute("arith.andi", whole, condition)
    return whole


def as_bit(builder: Builder, condition: Condition) -> SSAValue:
    return builder.constant(int(condition), i1) if isinstance(condition, bool) else condition


def guarded(builder: Builder, condition: Condition, action: Callable[[Builder], object]) -> None:
    if condition := known(condition):
        action(builder if condition is True else builder.when(condition))


def choose(
    builder: Builder,
    condition: Condition,
    then: Callable[[Builder], SSAValue],
    otherwise: Callable[[Builder], SSAValue],
) -> SSAValue:
    """Computes only the side that is chosen, for the other may be out of bounds."""
    if isinstance(condition := known(condition), bool):
        return (then if condition else otherwise)(builder)
    sides = builder.inside(), builder.inside()
    values = then(sides[0]), otherwise(sides[1])
    if all(side.block.is_empty for side in sides):
        return builder.compute("arith.select", condition, *values)
    for side, value in zip(sides, values, strict=True):
        side.op("scf.yield", [value])
    return builder.op("scf.if", [condition], [values[0].type], [s.block for s in sides]).results[0]
