"""Expressions, written with Python's operators. Arithmetic on integer constants is folded."""

import operator
import struct
from collections.abc import Callable, Iterable
from enum import IntEnum
from functools import reduce
from typing import Any, Union


class Type(IntEnum):
    I32 = 0x7F
    I64 = 0x7E
    F32 = 0x7D
    F64 = 0x7C


I32, I64, F32, F64 = Type

# Bytes, a local to read, or an i32 that is known only when the module is encoded.
Token = Union[bytes, "Local", Callable[[], int]]
Operand = Union["Value", int, float]

_INTEGER_TESTS = "eq ne lt lt_u gt gt_u le le_u ge ge_u"
_INTEGER_OPS = "clz ctz popcnt add sub mul div div_u rem rem_u and or xor shl shr shr_u"
_FLOAT_TESTS = "eq ne lt gt le ge"
_FLOAT_OPS = "abs neg ceil floor trunc nearest sqrt add sub mul div min max copysign"
_OPCODES = {
    (type, name): bytes([first + at])
    for names, firsts in [
        (_INTEGER_TESTS, {I32: 0x46, I64: 0x51}),
        (_FLOAT_TESTS, {F32: 0x5B, F64: 0x61}),
        (_INTEGER_OPS, {I32: 0x67, I64: 0x79}),
        (_FLOAT_OPS, {F32: 0x8B, F64: 0x99}),
    ]
    for type, first in firsts.items()
    for at, name in enumerate(names.split())
}
_TESTS = frozenset(_INTEGER_TESTS.split())
# From a type to a type: with a sign, then without. A float saturates on its way to an integer.
_CONVERSIONS = {
    (I64, I32): (b"\xa7", b"\xa7"),
    (I32, I64): (b"\xac", b"\xad"),
    (I32, F32): (b"\xb2", b"\xb3"),
    (I64, F32): (b"\xb4", b"\xb5"),
    (F64, F32): (b"\xb6", b"\xb6"),
    (I32, F64): (b"\xb7", b"\xb8"),
    (I64, F64): (b"\xb9", b"\xba"),
    (F32, F64): (b"\xbb", b"\xbb"),
    (F64, I64): (b"\xfc\x06", b"\xfc\x07"),
}
_BITCASTS = {F32: (I32, b"\xbc"), F64: (I64, b"\xbd"), I32: (F32, b"\xbe"), I64: (F64, b"\xbf")}
_LOADS = {I32: 0x28, I64: 0x29, F32: 0x2A, F64: 0x2B}
_NARROW_LOADS = {1: 0x2C, 2: 0x2E}
_FOLDS: dict[str, Callable[[Any, Any], Any]] = {
    **{name: getattr(operator, name) for name in f"add sub mul xor {_FLOAT_TESTS}".split()},
    "and": operator.and_,
    "or": operator.or_,
    "ge_u": lambda a, b: a % 2**64 >= b % 2**64,
}
_IDENTITIES = {"add": 0, "or": 0, "mul": 1}


def unsigned_leb(number: int) -> bytes:
    if number < 0x80:
        return bytes([number])
    return bytes([number & 0x7F | 0x80]) + unsigned_leb(number >> 7)


def signed_leb(number: int) -> bytes:
    if -0x40 <= number < 0x40:
        return bytes([number & 0x7F])
    return bytes([number & 0x7F | 0x80]) + signed_leb(number >> 7)


def _operator(name: str) -> Callable[["Value", Operand], "Value"]:
    return lambda a, b: a.op(name, b)


def _reflected(name: str) -> Callable[["Value", Operand], "Value"]:
    return lambda a, b: a.like(b).op(name, a)


class Value:
    """It is computed wherever it is used. Integers are signed, and a test gives an i32."""

    def __init__(self, type: Type, code: tuple[Token, ...], constant: Any = None) -> None:
        self.type, self.code, self.constant = type, code, constant

    def like(self, other: Operand) -> "Value":
        return other if isinstance(other, Value) else constant(self.type, other)

    def op(self, name: str, other: "Operand | None" = None) -> "Value":
        """By WebAssembly's name for it, less any `_s`."""
        type, opcode = I32 if name in _TESTS else self.type, _OPCODES[self.type, name]
        if other is None:
            return Value(type, (*self.code, opcode))
        other = self.like(other)
        assert other.type == self.type
        if self.type in (I32, I64) and (folded := _fold(name, type, self, other)):
            return folded
        return Value(type, (*self.code, *other.code, opcode))

    __add__, __radd__ = _operator("add"), _reflected("add")
    __sub__, __rsub__ = _operator("sub"), _reflected("sub")
    __mul__, __rmul__ = _operator("mul"), _reflected("mul")
    __truediv__, __rtruediv__ = _operator("div"), _reflected("div")
    __and__, __or__, __xor__ = _operator("and"), _operator("or"), _operator("xor")
    __lshift__, __rshift__ = _operator("shl"), _operator("shr")
    __lt__, __le__ = _operator("lt"), _operator("le")
    __gt__, __ge__ = _operator("gt"), _operator("ge")
    eq, ne = _operator("eq"), _operator("ne")

    def __neg__(self) -> "Value":
        return 0 - self if self.type in (I32, I64) else self.op("neg")

    def __abs__(self) -> "Value":
        return select(self < 0, -self, self) if self.type in (I32, I64) else self.op("abs")

    def __invert__(self) -> "Value":
        """The opposite of a test."""
        return self.eq(0) if self.constant is not None else Value(I32, (*self.code, b"\x45"))

    def to(self, type: Type, *, is_unsigned: bool = False) -> "Value":
        if type == self.type:
            return self
        if self.constant is not None and {self.type, type} == {I32, I64}:
            return constant(type, self.constant % 2**32 if is_unsigned else self.constant)
        return Value(type, (*self.code, _CONVERSIONS[self.type, type][is_unsigned]))

    def bitcast(self) -> "Value":
        type, opcode = _BITCASTS[self.type]
        return Value(type, (*self.code, opcode))

    def load(self, type: Type, offset: int = 0, width: int = 0) -> "Value":
        """From this address. A `width` of 1 or 2 bytes is widened with its sign."""
        opcode = _NARROW_LOADS.get(width, _LOADS[type])
        return Value(type, (*self.code, bytes([opcode, 0]) + unsigned_leb(offset)))


class Local(Value):
    """Alive from the statement `first` to the statement `last`. Others may share its `index`."""

    def __init__(self, type: Type, first: int) -> None:
        super().__init__(type, (self,))
        self.first = self.last = first
        self.index = -1


def constant(type: Type, number: Any) -> Value:
    if type in (F32, F64):
        code = struct.pack("<Bf", 0x43, number) if type == F32 else struct.pack("<Bd", 0x44, number)
        return Value(type, (code,), number)
    half = 1 << (31 if type == I32 else 63)
    number = (int(number) + half) % (2 * half) - half
    return Value(type, ((b"\x41" if type == I32 else b"\x42") + signed_leb(number),), number)


def select(condition: Value, a: Value, b: Operand) -> Value:
    """Both are computed."""
    b = a.like(b)
    if condition.constant is not None or a is b:
        return a if condition.constant else b
    return Value(a.type, (*a.code, *b.code, *condition.code, b"\x1b"))


def least(a: Value, b: Operand) -> Value:
    return select(a < b, a, b)


def greatest(a: Value, b: Operand) -> Value:
    return select(a > b, a, b)


def any_of(tests: Iterable[Value]) -> Value:
    return reduce(operator.or_, tests, constant(I32, 0))


def _fold(name: str, type: Type, a: Value, b: Value) -> Value | None:
    if a.constant is not None and b.constant is not None and name in _FOLDS:
        return constant(type, _FOLDS[name](a.constant, b.constant))
    if a is b and name in ("eq", "ne"):
        return constant(I32, name == "eq")
    for known, other in ((a, b), (b, a)):
        if known.constant == 0 and name in ("mul", "and"):
            return known
        if name in _IDENTITIES and known.constant == _IDENTITIES[name]:
            return other
    return None
