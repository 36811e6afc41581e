"""A memref in compiled code, and the forms in which values cross to a function or to the caller."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count

from kernelpad.executable.code import ArrayType, bytes_counted
from kernelpad.executable.serial import COUNT, EXCHANGE, HEADER, NUMBER, WORD
from kernelpad.host.numbers.arithmetic import holder
from kernelpad.host.wasm.module import Function
from kernelpad.host.wasm.values import F32, F64, I32, I64, Type, Value, any_of, constant

Kind = str | ArrayType
ORIGIN = constant(I32, 0)  # For the words at fixed addresses.


@dataclass(frozen=True)
class Name:
    """Of an array, in a message."""

    number: Value


@dataclass(frozen=True)
class View:
    """Its numbers are i64s, each a local or a constant."""

    element: str
    header: Value
    offset: Value
    sizes: Sequence[Value]
    strides: Sequence[Value]
    is_scratch: bool = False  # Sure to be, so that nobody asks whether it was stored to.

    @property
    def width(self) -> int:
        return 4 if holder(self.element) == F32 else bytes_counted(self.element)

    @property
    def name(self) -> Name:
        return Name(self.header.load(I32, NUMBER))

    @property
    def count(self) -> Value:
        return self.header.load(I64, COUNT)

    @property
    def is_empty(self) -> Value:
        return any_of(size.eq(0) for size in self.sizes)

    def position(self, indices: Sequence[Value]) -> Value:
        return sum(map(Value.__mul__, indices, self.strides), self.offset)

    def address(self, position: Value) -> Value:
        """Less `HEADER`, which a load or a store adds for nothing."""
        return self.header + position.to(I32) * self.width

    def load(self, address: Value) -> Value:
        return address.load(holder(self.element), HEADER, self.width)

    def along(self, axes: Sequence[int]) -> "View":
        sizes, strides = ([each[axis] for axis in axes] for each in (self.sizes, self.strides))
        return replace(self, sizes=sizes, strides=strides)


Held = Value | View


def index(number: int) -> Value:
    return constant(I64, number)


def mixed(static: Iterable[int | None], dynamic: Iterator[Value]) -> list[Value]:
    return [next(dynamic) if number is None else index(number) for number in static]


def product(numbers: Iterable[Value]) -> Value:
    total = index(1)
    for number in numbers:
        total *= number
    return total


def dense_strides(f: Function, sizes: Sequence[Value]) -> list[Value]:
    strides = [index(1)]
    for size in reversed(sizes[1:]):
        strides.insert(0, f.let(strides[0] * size))
    return strides[: len(sizes)]


def _numbers(kind: ArrayType) -> tuple[int | None, ...]:
    return None, *(kind.shape or ()), *kind.strides


def part_types(kinds: Iterable[Kind]) -> list[Type]:
    """Of the locals that hold values of these kinds. What a type fixes takes none."""
    found: list[Type] = []
    for kind in kinds:
        found += (
            [holder(kind)] if isinstance(kind, str) else [I32, *[I64] * _numbers(kind).count(None)]
        )
    return found


def parts(values: Iterable[Held], kinds: Iterable[Kind]) -> list[Value]:
    found: list[Value] = []
    for value, kind in zip(values, kinds, strict=True):
        if isinstance(value, Value):
            found.append(value)
        elif isinstance(kind, ArrayType):
            pairs = zip((value.offset, *value.sizes, *value.strides), _numbers(kind), strict=True)
            found += value.header, *(number for number, static in pairs if static is None)
    return found


def joined(values: Iterable[Value], kinds: Iterable[Kind]) -> list[Held]:
    """The opposite of `parts`."""
    rest = iter(values)
    return [
        next(rest)
        if isinstance(kind, str)
        else _view(kind, next(rest), mixed(_numbers(kind), rest))
        for kind in kinds
    ]


def _view(kind: ArrayType, header: Value, numbers: Sequence[Value]) -> View:
    end = 1 + len(kind.strides)
    return View(kind.element, header, numbers[0], numbers[1:end], numbers[end:])


def as_word(value: Value) -> Value:
    return value.to(F64).bitcast() if value.type in (F32, F64) else value.to(I64)


def exchanged(kinds: Sequence[Kind]) -> list[Value]:
    """The parts of the values that are in the exchange."""
    places = count(EXCHANGE, WORD)

    def word(type: Type) -> Value:
        return ORIGIN.load(F64 if type in (F32, F64) else I64, next(places)).to(type)

    values = [
        word(holder(kind))
        if isinstance(kind, str)
        else _view(kind, word(I32), [word(I64) for _ in _numbers(kind)])
        for kind in kinds
    ]
    return parts(values, kinds)


def exchange(f: Function, values: Iterable[Held]) -> None:
    places = count(EXCHANGE, WORD)
    for each in values:
        if isinstance(each, View):
            words = [each.header.to(I64, is_unsigned=True), each.offset, *each.sizes, *each.strides]
        else:
            words = [as_word(each)]
        for word in words:
            f.store(ORIGIN, word, next(places))
