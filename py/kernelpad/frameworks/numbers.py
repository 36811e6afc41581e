"""A scalar that knows its sign, and whose operators add the op that suits its type."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NoReturn

from xdsl.dialects.arith import CMPF_COMPARISON_OPERATIONS, CMPI_COMPARISON_OPERATIONS
from xdsl.dialects.builtin import ComplexType, IntegerAttr, i1, i64
from xdsl.ir import Attribute, SSAValue
from xdsl.utils.exceptions import VerifyException

from kernelpad.ir.builder import Builder, Index, constant_of, producer, replace
from kernelpad.ir.scalars import fit
from kernelpad.ir.simplify import fold
from kernelpad.ir.types import COMPLEX_PARTS, FLOAT_BITS, HOST_SCALARS, INDEX, name_of, signless

_builder: ContextVar[Builder] = ContextVar("builder")


def here() -> Builder:
    return _builder.get()


@contextmanager
def building(builder: Builder) -> Iterator[Builder]:
    """Says where new ops go."""
    token = _builder.set(builder)
    try:
        yield builder
    finally:
        _builder.reset(token)


class Kind(IntEnum):
    FLOAT = 0
    COMPLEX = 1
    SIGNED = 2
    UNSIGNED = 3
    BOOLEAN = 4


def kind_of(type: Attribute) -> Kind:
    name = name_of(type)
    if name in FLOAT_BITS or name in COMPLEX_PARTS:
        return Kind.FLOAT if name in FLOAT_BITS else Kind.COMPLEX
    return Kind.BOOLEAN if name == "i1" else Kind.UNSIGNED if name[0] == "u" else Kind.SIGNED


def bits_of(type: Any) -> int:
    if isinstance(type, ComplexType):
        return 2 * bits_of(type.element_type)
    return HOST_SCALARS.get(name_of(type)) or type.bitwidth


def part_of(type: Attribute) -> Attribute:
    """The type of a complex number's parts. Any other is its own."""
    return type.element_type if isinstance(type, ComplexType) else type


def _arith(*mnemonics: str | None) -> tuple[str | None, ...]:
    return tuple(each and (each if "." in each else f"arith.{each}") for each in mnemonics)


# The op for each kind, as far as there is one.
_OPS: dict[str, tuple[str | None, ...]] = {
    "add": _arith("addf", "complex.add", "addi", "addi", "ori"),
    "subtract": _arith("subf", "complex.sub", "subi", "subi"),
    "multiply": _arith("mulf", "complex.mul", "muli", "muli", "andi"),
    "divide": _arith("divf", "complex.div", "divsi", "divui"),
    "remainder": _arith("remf", None, "remsi", "remui"),
    "maximum": _arith("maximumf", None, "maxsi", "maxui", "ori"),
    "minimum": _arith("minimumf", None, "minsi", "minui", "andi"),
    "negate": _arith("negf", "complex.neg"),
    "abs": _arith("math.absf", "complex.abs", "math.absi"),
    "power": _arith("math.powf", "complex.pow", "math.ipowi", "math.ipowi"),
    "shift_left": _arith(None, None, "shli", "shli"),
    "shift_right": _arith(None, None, "shrsi", "shrui"),
    **{name: _arith(None, None, *[f"{name}i"] * 3) for name in ("and", "or", "xor")},
    **{name: _arith(None, None, *[f"math.{name}"] * 2) for name in ("ctlz", "ctpop")},
    **{
        name: (f"math.{name}", f"complex.{name}")
        for name in "atan2 cos exp expm1 log log1p rsqrt sin sqrt tan tanh".split()  # noqa: SIM905
    },
}


@dataclass(frozen=True)
class Number:
    """`/`, `%` and the shifts are `arith`'s, and as undefined at the edges.

    `==` asks whether two are one value of the IR; `equals` compares them as the program runs.
    """

    value: SSAValue
    type: Attribute  # With the sign that the value's own lacks.

    @property
    def kind(self) -> Kind:
        return kind_of(self.type)

    @property
    def bits(self) -> int:
        return bits_of(self.type)

    @property
    def known(self) -> Any:
        """The Python number, if it is a constant."""
        number = constant_of(self.value) if name_of(self.value.type) in HOST_SCALARS else None
        if number is not None and self.kind is Kind.UNSIGNED:
            return number % (1 << self.bits)
        return number

    def like(self, other: "Operand") -> "Number":
        return other if isinstance(other, Number) else constant(other, self.type)

    def apply(self, function: str, *others: "Operand") -> "Number":
        """A function of `_OPS`, or of the `math` dialect on floats."""
        names = _OPS.get(function) or [f"math.{function}"]
        if self.kind >= len(names) or (name := names[self.kind]) is None:
            raise VerifyException(f"it is not defined for {self.type}")
        type = part_of(self.type) if function == "abs" else self.type
        return compute(name, type, *self._with(others))

    def compare(self, relation: str, other: "Operand") -> "Number":
        """One of eq, ne, lt, le, gt and ge. Complex numbers are ordered as words are."""
        a, b = self._with([other])
        if self.kind is Kind.COMPLEX:
            real, imaginary = a.real.compare(relation, b.real), a.imag.compare(relation, b.imag)
            return select(a.real.equals(b.real), imaginary, real)
        if self.kind is Kind.FLOAT:
            name, predicates = "arith.cmpf", CMPF_COMPARISON_OPERATIONS
            prefix = "u" if relation == "ne" else "o"
        else:
            name, predicates = "arith.cmpi", CMPI_COMPARISON_OPERATIONS
            prefix = "" if relation in ("eq", "ne") else "s" if self.kind is Kind.SIGNED else "u"
        predicate = IntegerAttr(predicates.index(prefix + relation), i64)
        return compute(name, i1, a, b, predicate=predicate)

    def equals(self, other: "Operand") -> "Number":
        return self.compare("eq", other)

    def differs(self, other: "Operand") -> "Number":
        return self.compare("ne", other)

    def _with(self, others: Sequence["Operand"]) -> list["Number"]:
        numbers = [self, *map(self.like, others)]
        for number in numbers:
            if number.type != self.type:
                raise VerifyException(f"it cannot mix {self.type} and {number.type}")
        return numbers

    @property
    def real(self) -> "Number":
        return self._part("re", 0) if self.kind is Kind.COMPLEX else self

    @property
    def imag(self) -> "Number":
        return self._part("im", 1) if self.kind is Kind.COMPLEX else self.like(0)

    def _part(self, name: str, place: int) -> "Number":
        if made := producer(self.value, "complex.create"):
            return Number(made.operands[place], part_of(self.type))
        return compute(f"complex.{name}", part_of(self.type), self)

    def conjugate(self) -> "Number":
        return complex_of(self.real, -self.imag) if self.kind is Kind.COMPLEX else self

    def __add__(self, other: "Operand") -> "Number":
        return self if self._is_neutral(other, 0) else self.apply("add", other)

    def __sub__(self, other: "Operand") -> "Number":
        return self if self._is_neutral(other, 0) else self.apply("subtract", other)

    def __mul__(self, other: "Operand") -> "Number":
        return self if self._is_neutral(other, 1) else self.apply("multiply", other)

    def __truediv__(self, other: "Operand") -> "Number":
        return self if self._is_neutral(other, 1) else self.apply("divide", other)

    def _is_neutral(self, other: "Operand", neutral: int) -> bool:
        return other == neutral and self.kind in (Kind.SIGNED, Kind.UNSIGNED)

    __radd__, __rmul__ = __add__, __mul__
    __floordiv__ = __truediv__  # Of sizes, which are never negative.

    def __rsub__(self, other: "Operand") -> "Number":
        return self.like(other) - self

    def __rtruediv__(self, other: "Operand") -> "Number":
        return self.like(other) / self

    __rfloordiv__ = __rtruediv__

    def __mod__(self, other: "Operand") -> "Number":
        return self.apply("remainder", other)

    def __neg__(self) -> "Number":
        return self.apply("negate") if self.kind <= Kind.COMPLEX else 0 - self

    def __abs__(self) -> "Number":
        return self if self.kind is Kind.UNSIGNED else self.apply("abs")

    def __and__(self, other: "Operand") -> "Number":
        return self.apply("and", other)

    def __or__(self, other: "Operand") -> "Number":
        return self.apply("or", other)

    def __xor__(self, other: "Operand") -> "Number":
        return self.apply("xor", other)

    def __invert__(self) -> "Number":
        return self ^ -1

    def __lshift__(self, other: "Operand") -> "Number":
        return self.apply("shift_left", other)

    def __rshift__(self, other: "Operand") -> "Number":
        return self.apply("shift_right", other)

    def __lt__(self, other: "Operand") -> "Number":
        return self.compare("lt", other)

    def __le__(self, other: "Operand") -> "Number":
        return self.compare("le", other)

    def __gt__(self, other: "Operand") -> "Number":
        return self.compare("gt", other)

    def __ge__(self, other: "Operand") -> "Number":
        return self.compare("ge", other)

    def __bool__(self) -> NoReturn:
        raise TypeError("only the running program knows a Number")


Operand = Number | float
Function = Callable[..., Number]
Size = int | Number  # Of type `index`.


def compute(name: str, type: Attribute, *operands: Number, **properties: Attribute) -> Number:
    """Integers are folded at once, for shapes and slices come of them."""
    values = [each.value for each in operands]
    op = here().op(name, values, [signless(type)], **properties)
    is_whole = all(name_of(each) in _WHOLE for each in (*op.operand_types, *op.result_types))
    if is_whole and (folded := fold(op)):
        replace(op, folded)
        return Number(folded[0], type)
    return Number(op.results[0], type)


_WHOLE = HOST_SCALARS.keys() - FLOAT_BITS.keys()


def function_named(name: str) -> Function:
    return lambda x, *others: x.apply(name, *others)


def constant(value: complex, type: Attribute) -> Number:
    kind = kind_of(type)
    if kind is Kind.COMPLEX:
        return complex_of(*(constant(part, part_of(type)) for part in (value.real, value.imag)))
    if kind is Kind.FLOAT:
        number = fit(name_of(type))(float(value.real))
    else:
        half = 1 << (bits_of(type) - 1)
        number = (int(value.real) + half) % (2 * half) - half
    return Number(here().constant(number, signless(type)), type)


def complex_of(real: Number, imaginary: Operand) -> Number:
    if real.kind is not Kind.FLOAT or real.bits < 32:
        raise VerifyException(f"the parts of a complex number cannot be {real.type}")
    part: Any = real.type
    return compute("complex.create", ComplexType(part), *real._with([imaginary]))


def index(size: Size) -> Number:
    return size if isinstance(size, Number) else constant(size, INDEX)


def size_of(number: Size) -> Size:
    """A Python int, if it is a constant."""
    return number if isinstance(number, int) or number.known is None else number.known


def raw(size: Size) -> Index:
    """As a `Builder` takes it."""
    return size.value if isinstance(size, Number) else size


def select(condition: Number, a: Operand, b: Operand) -> Number:
    if condition.kind is not Kind.BOOLEAN:
        raise VerifyException(f"a condition must be i1, not {condition.type}")
    model = a if isinstance(a, Number) else b
    assert isinstance(model, Number)
    _, a, b = model._with([a, b])
    if condition.known is not None:
        return a if condition.known else b
    return compute("arith.select", model.type, condition, a, b)


def maximum(a: Number, b: Operand) -> Number:
    return select(a > b, a, b) if a.kind is Kind.COMPLEX else a.apply("maximum", b)


def minimum(a: Number, b: Operand) -> Number:
    return select(a < b, a, b) if a.kind is Kind.COMPLEX else a.apply("minimum", b)


def clamp(x: Number, low: Operand, high: Operand) -> Number:
    return minimum(maximum(x, low), high)


def every(conditions: Sequence[Number]) -> Number:
    result, *others = conditions or [constant(1, i1)]
    for condition in others:
        result &= condition
    return result


def either(
    condition: Number, then: Callable[[], Number], otherwise: Callable[[], Number]
) -> Number:
    """As `select`, but only one side is computed."""
    blocks, types = [], []
    for side in (then, otherwise):
        with building(here().inside()) as inner:
            inner.op("scf.yield", [(number := side()).value])
        blocks.append(inner.block)
        types.append(number.type)
    op = here().op("scf.if", [condition.value], [signless(types[0])], blocks)
    return Number(op.results[0], types[0])


def repeat(
    count: Size, starts: Sequence[Number], step: Callable[..., Sequence[Number]]
) -> list[Number]:
    """A loop. `step` gets the counter and the carried numbers, and gives the next ones."""

    def typed(values: Sequence[SSAValue]) -> list[Number]:
        return [Number(value, each.type) for value, each in zip(values, starts, strict=True)]

    def body(inner: Builder, counter: SSAValue, values: Sequence[SSAValue]) -> list[SSAValue]:
        with building(inner):
            return [each.value for each in step(Number(counter, INDEX), *typed(values))]

    return typed(here().loop(0, raw(count), 1, [each.value for each in starts], body))
