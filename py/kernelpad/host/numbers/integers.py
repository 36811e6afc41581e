"""Ops on integers. A narrow one is held in an i32 with its sign, and an `i1` as 0 or 1."""

from collections.abc import Callable

from kernelpad.host.wasm.module import Function
from kernelpad.host.wasm.values import I32, I64, Type, Value, constant, select
from kernelpad.ir.types import INTEGER_BITS

_DIRECT = {"addi": "add", "subi": "sub", "muli": "mul", "andi": "and", "ori": "or", "xori": "xor"}
_LOW = 0xFFFFFFFF

Refuse = Callable[[Value], None]  # Fails with a division by zero, if the test holds.


def holder(type: str) -> Type:
    return I64 if INTEGER_BITS[type] == 64 else I32


def wrapped(value: Value, type: str) -> Value:
    value, bits = value.to(holder(type)), INTEGER_BITS[type]
    if bits == 1:
        return value & 1
    return value << 32 - bits >> 32 - bits if bits < 32 else value


def signed(value: Value, type: str) -> Value:
    return -value if type == "i1" else value


def unsigned(value: Value, type: str) -> Value:
    """For the ops that take their holder as unsigned."""
    return value & (1 << INTEGER_BITS[type]) - 1 if type in ("i8", "i16") else value


def widened(value: Value, type: str, is_unsigned: bool) -> Value:
    return (unsigned if is_unsigned else signed)(value, type).to(I64, is_unsigned=is_unsigned)


def compare(predicate: str, type: str, a: Value, b: Value) -> Value:
    """Widening with the sign keeps the unsigned order too."""
    if predicate[0] == "s":
        return signed(a, type).op(predicate[1:], signed(b, type))
    return a.op(f"{predicate[1:]}_u" if predicate[0] == "u" else predicate, b)


def extended(f: Function, mnemonic: str, type: str, a: Value, b: Value) -> list[Value]:
    if mnemonic == "addui_extended":
        total = f.let(wrapped(a + b, type))
        return [total, total.op("lt_u", a)]
    is_unsigned, bits = mnemonic == "mului_extended", INTEGER_BITS[type]
    if bits < 64:
        high = widened(a, type, is_unsigned) * widened(b, type, is_unsigned) >> bits
    else:
        high = f.use(high_product, a, b)
        high = high if is_unsigned else high - (a >> 63 & b) - (b >> 63 & a)
    return [wrapped(a * b, type), wrapped(high, type)]


def high_product(f: Function, a: Value, b: Value) -> Value:
    """Of two unsigned i64s."""
    a_low, a_high, b_low, b_high = map(f.let, (a & _LOW, _high(a), b & _LOW, _high(b)))
    middle = f.let(a_high * b_low + _high(a_low * b_low))
    return a_high * b_high + _high(middle) + _high(a_low * b_high + (middle & _LOW))


def _high(value: Value) -> Value:
    return value.op("shr_u", 32)


def unary(mnemonic: str, type: str, a: Value) -> Value:
    """Still to be wrapped."""
    bits = INTEGER_BITS[type]
    match mnemonic:
        case "absi":
            return abs(a)
        case "ctlz":
            return unsigned(a, type).op("clz") - max(0, 32 - bits)
        case "cttz":
            return (a | 1 << bits).op("ctz")
        case "ctpop":
            return unsigned(a, type).op("popcnt")
    return widened(a, type, mnemonic in ("extui", "index_castui"))


def binary(f: Function, mnemonic: str, type: str, a: Value, b: Value, refuse: Refuse) -> Value:
    """Still to be wrapped."""
    if mnemonic in _DIRECT:
        return a.op(_DIRECT[mnemonic], b)
    if mnemonic[:3] in ("min", "max"):
        return select(
            compare(mnemonic[3] + ("lt" if mnemonic[1] == "i" else "gt"), type, a, b), a, b
        )
    is_unsigned = mnemonic.endswith("ui")
    a, b = (f.let((unsigned if is_unsigned else signed)(each, type)) for each in (a, b))
    if shift := {"shli": "shl", "shrsi": "shr", "shrui": "shr_u"}.get(mnemonic):
        return a.op(shift, b & INTEGER_BITS[type] - 1 if INTEGER_BITS[type] < 32 else b)
    if mnemonic == "ipowi":
        refuse(a.eq(0) & (b < 0))
        return f.use(_power, a.to(I64), b.to(I64))
    refuse(b.eq(0))
    if mnemonic[:3] == "rem":
        return a.op("rem_u" if is_unsigned else "rem", b)
    if is_unsigned:
        quotient = f.let(a.op("div_u", b))
        return quotient + (quotient * b).ne(a).to(a.type) * (mnemonic == "ceildivui")
    negates = f.let(b.eq(-1))  # WebAssembly traps where that overflows.
    quotient = f.let(select(negates, -a, a / select(negates, a.like(1), b)))
    if mnemonic == "divsi":
        return quotient
    is_inexact, is_negative = (quotient * b).ne(a), (a ^ b) < 0
    if mnemonic == "floordivsi":
        return quotient - (is_inexact & is_negative).to(a.type)
    return quotient + (is_inexact & ~is_negative).to(a.type)


def _power(f: Function, base: Value, exponent: Value) -> Value:
    f.give_if((exponent < 0) & abs(base).ne(1), base.like(0))
    result, square, rest = map(f.variable, (constant(I64, 1), base, exponent))
    with f.loop() as loop:
        f.set(result, result * select((rest & 1).to(I32), square, 1))
        f.set(square, square * square)
        f.set(rest, rest.op("shr_u", 1))
        f.jump(loop, rest.ne(0))
    return result
