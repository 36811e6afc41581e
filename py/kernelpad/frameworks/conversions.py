"""From one type of number to another, with an answer for every input."""

from xdsl.dialects.builtin import IntegerType, Signedness, f32, i32, i64
from xdsl.ir import Attribute

from kernelpad.frameworks.numbers import (
    Function,
    Kind,
    Number,
    Size,
    bits_of,
    clamp,
    complex_of,
    compute,
    kind_of,
    minimum,
    part_of,
    select,
    size_of,
)
from kernelpad.ir.builder import producer
from kernelpad.ir.dialects.shaped import require
from kernelpad.ir.types import DEVICE_INTEGERS, INDEX


def unsigned(bits: int) -> Attribute:
    return IntegerType(bits, Signedness.UNSIGNED)


def limits_of(type: Attribute) -> tuple[int, int]:
    count = 1 << bits_of(type)
    return (-count // 2, count // 2 - 1) if kind_of(type) is Kind.SIGNED else (0, count - 1)


def widened(type: Attribute) -> Attribute:
    """The type in which to take several steps and round once."""
    return f32 if kind_of(type) is Kind.FLOAT and bits_of(type) < 32 else type


def precisely(real: Function, complex: Function | None = None) -> Function:
    """A function of floats that takes several steps. Half floats take them in f32."""

    def function(*numbers: Number) -> Number:
        first = numbers[0]
        if complex and first.kind is Kind.COMPLEX:
            return complex(*numbers)
        require(first.kind is Kind.FLOAT, f"it is not defined for {first.type}")
        return convert(real(*(convert(x, widened(x.type)) for x in numbers)), first.type)

    return function


def convert(x: Number, type: Attribute) -> Number:
    """Integers wrap. A float that is too large for one saturates, and NaN gives 0."""
    if x.type == type:
        return x
    source, target = x.kind, kind_of(type)
    if target is Kind.COMPLEX:
        real = convert(x.real, part_of(type))
        return complex_of(real, convert(x.imag, real.type) if source is Kind.COMPLEX else 0)
    if source is Kind.COMPLEX:
        return convert(x.real, type)
    if target is Kind.BOOLEAN:
        return x.differs(0)
    if INDEX in (x.type, type):
        if Kind.FLOAT in (source, target):
            return convert(convert(x, i32 if x.type == INDEX else i64), type)
        return compute("arith.index_cast" + "ui" * (source is not Kind.SIGNED), type, x)
    grows, sign = bits_of(type) > x.bits, "s" if source is Kind.SIGNED else "u"
    if source is Kind.FLOAT:
        if target is not Kind.FLOAT:
            return _saturated(convert(x, widened(x.type)), type)
        if bits_of(type) == x.bits:
            return convert(convert(x, f32), type)
        return compute("arith.extf" if grows else "arith.truncf", type, x)
    if target is Kind.FLOAT:
        return compute(f"arith.{sign}itofp", type, x)
    if bits_of(type) == x.bits:
        return Number(x.value, type)
    return compute(f"arith.ext{sign}i" if grows else "arith.trunci", type, x)


def _saturated(x: Number, type: Attribute) -> Number:
    low, high = limits_of(type)
    is_above, is_below = x >= float(high + 1), x < float(low)
    safe = select((x >= float(low)) & ~is_above, x, 0)
    whole = compute("arith.fptosi" if low else "arith.fptoui", type, safe)
    return select(is_above, high, select(is_below, low, whole))


def bitcast(x: Number, type: Attribute) -> Number:
    if x.type == type:
        return x
    require(Kind.COMPLEX not in (x.kind, kind_of(type)), "a complex number has no bits to cast")
    require(x.bits == bits_of(type), f"{x.type} and {type} differ in width")
    if Kind.FLOAT not in (x.kind, kind_of(type)):
        return Number(x.value, type)
    return compute("arith.bitcast", type, x)


def to_index(x: Number) -> Number:
    """One that a kernel's 32 bits cannot hold lies outside any array, and so does what it gives."""
    require(x.kind in (Kind.SIGNED, Kind.UNSIGNED), f"an index cannot be {x.type}")
    if x.type != INDEX and (high := DEVICE_INTEGERS[-1]) < limits_of(x.type)[1]:
        x = minimum(x, high) if x.kind is Kind.UNSIGNED else clamp(x, -high, high)
        x = convert(x, i32)
    return convert(x, INDEX)


def to_size(x: Number) -> Size:
    """As the value that it was measured as, where it was, so that equal sizes look equal."""
    require(x.kind in (Kind.SIGNED, Kind.UNSIGNED), f"a size cannot be {x.type}")
    value = x.value
    while cast := producer(value, "arith.extsi", "arith.index_cast"):
        if cast.operands[0].type != INDEX and cast.name != "arith.extsi":
            break
        value = cast.operands[0]
    if producer(value, "tensor.dim") and x.bits >= 32:
        return Number(value, INDEX)
    return size_of(convert(x, INDEX))
