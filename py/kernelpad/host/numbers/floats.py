"""Exact work on floats that WebAssembly has no instruction for. All take f64s, unless they say."""

import math
from collections.abc import Callable

from kernelpad.host.wasm.module import Function
from kernelpad.host.wasm.values import F32, F64, I32, I64, Value, constant, greatest, least, select

INFINITY, NAN = constant(F64, math.inf), constant(F64, math.nan)
Pair = tuple[Value, Value]  # A number, and what its rounding lost.


def is_nan(x: Value) -> Value:
    return x.ne(x)


def is_finite(x: Value) -> Value:
    return abs(x) < math.inf


def has_sign(x: Value) -> Value:
    return x.bitcast() < 0


def with_sign(x: Value, model: Value) -> Value:
    return x.op("copysign", model)


def power_of_two(exponent: Value) -> Value:
    """Of an i64 from -1022 to 1023."""
    return (exponent + 1023 << 52).bitcast()


def scaled(x: Value, exponent: Value) -> Value:
    """Times two to an i64 of up to twice that range."""
    return x * power_of_two(exponent >> 1) * power_of_two(exponent - (exponent >> 1))


def normalized(f: Function, x: Value, lowest: float = 1.0) -> Pair:
    """A positive number as one from `lowest` to twice that, and an i64 exponent."""
    is_tiny = f.let(x < 2.0**-1022)
    bits = f.let(select(is_tiny, x * 2.0**64, x).bitcast())
    exponent = f.let(bits - constant(F64, lowest).bitcast() >> 52)
    return f.let((bits - (exponent << 52)).bitcast()), f.let(exponent - is_tiny.to(I64) * 64)


def two_sum(f: Function, a: Value, b: Value) -> Pair:
    a, b = f.let(a), f.let(b)
    total = f.let(a + b)
    taken = f.let(total - a)
    return total, f.let((a - (total - taken)) + (b - taken))


def two_product(f: Function, a: Value, b: Value) -> Pair:
    """Dekker's. Neither may be near the ends of the range."""

    def halves(x: Value) -> Pair:
        spread = f.let(x * (2.0**27 + 1))
        high = f.let(spread - (spread - x))
        return high, f.let(x - high)

    product, (a_high, a_low), (b_high, b_low) = f.let(a * b), halves(a), halves(b)
    lost = (a_high * b_high - product) + a_high * b_low + a_low * b_high + a_low * b_low
    return product, f.let(lost)


def sum_to_odd(f: Function, a: Value, b: Value) -> Value:
    """An inexact sum gets an odd last bit, so that rounding it again does no harm."""
    total, lost = two_sum(f, a, b)
    bits = f.let(total.bitcast())
    odd = bits + ((bits ^ lost.bitcast()) >> 63) | 1
    return select(abs(lost) > 0, odd.bitcast(), total)


def _rounder(digits: int, lowest: int, highest: int) -> Callable[[Function, Value], Value]:
    def round_to_type(f: Function, x: Value) -> Value:
        """Adding a large number pushes the spare bits out."""
        exponent = f.let((abs(x).bitcast() >> 52) - 1023)
        exponent = f.let(least(f.let(greatest(exponent, lowest)), highest))
        large = f.let(power_of_two(exponent + (53 - digits)))
        size = f.let(abs(x) + large - large)
        return with_sign(select(size >= 2.0 ** (highest + 1), INFINITY, size), x).to(F32)

    return round_to_type


_ROUNDERS = {"f16": _rounder(11, -14, 15), "bf16": _rounder(8, -126, 127)}


def rounded(f: Function, x: Value, type: str) -> Value:
    """Of an f32 or an f64. The narrow floats are held as f32."""
    if type in _ROUNDERS:
        return f.use(_ROUNDERS[type], x.to(F64))
    return x.to(F64 if type == "f64" else F32)


def f16_bits(f: Function, x: Value) -> Value:
    """From an f32 to an i32."""
    finite = (abs(x) * 2.0**-112).bitcast() >> 13
    return select(is_finite(x), finite, is_nan(x) << 9 | 0x7C00) | has_sign(x) << 15


def f16_of_bits(f: Function, bits: Value) -> Value:
    """From an i32 with the sign to an f32."""
    size = f.let((bits & 0x7FFF) << 13)
    special = (size | 0x7F800000).bitcast()
    return with_sign(
        select(size >= 0x7C00 << 13, special, size.bitcast() * 2.0**112), bits.bitcast()
    )


def remainder(f: Function, x: Value, y: Value) -> Value:
    """C's `fmod`, by long division of the digits."""
    f.give_if(is_nan(x) | is_nan(y), x + y)
    f.give_if(~is_finite(x) | y.eq(0), NAN)
    f.give_if(abs(x) < abs(y), x)
    (a, high), (b, low) = (normalized(f, f.let(abs(each))) for each in (x, y))
    rest, divisor = (f.variable((each * 2.0**52).to(I64)) for each in (a, b))
    places = f.variable(high - low)
    with f.loop() as loop:
        step = f.let(least(places, 11))
        f.set(rest, (rest << step).op("rem_u", divisor))
        f.set(places, places - step)
        f.jump(loop, places > 0)
    return with_sign(scaled(rest.to(F64), f.let(low - 52)), x)


def _multiply_add(f: Function, a: Value, b: Value, c: Value) -> Pair:
    """Boldo and Melquiond's, away from the ends of the range."""
    product, product_lost = two_product(f, a, b)
    total, total_lost = two_sum(f, product, c)
    return two_sum(f, total, sum_to_odd(f, total_lost, product_lost))


def fused_multiply_add(f: Function, a: Value, b: Value, c: Value) -> Value:
    small, large = (abs(a).op(name, abs(b)) for name in ("min", "max"))
    with f.when((small > 2.0**-400) & (large < 2.0**400) & (abs(c) < 2.0**900)):
        f.give(_multiply_add(f, a, b, c)[0])
    f.give_if(~is_finite(a) | ~is_finite(b) | a.eq(0) | b.eq(0), a * b + c)
    f.give_if(~is_finite(c), c)
    f.give_if(c.eq(0), a * b)
    (x, a_place), (y, b_place), (z, c_place) = (normalized(f, f.let(abs(n))) for n in (a, b, c))
    gap = f.let(c_place - a_place - b_place)
    f.give_if(gap > 110, c)
    z = z * power_of_two(greatest(gap, -200))  # Any further down, it only breaks a tie.
    total, lost = _multiply_add(f, *(f.let(with_sign(*pair)) for pair in ((x, a), (y, b), (z, c))))
    f.give_if(total.eq(0), total)
    size, place = normalized(f, f.let(abs(total)))
    place = f.let(least(f.let(greatest(f.let(place + a_place + b_place), -1100)), 1100))
    result = f.variable(scaled(size, place))
    with f.when(place < -1022):  # It was rounded twice, and the second may have seen a false tie.
        dropped = f.let(size - scaled(result, f.let(-place)))
        with f.when(abs(dropped).eq(power_of_two(-1075 - place)) & (dropped * lost * total > 0)):
            f.set(result, result + with_sign(constant(F64, 2.0**-1074), dropped))
    return with_sign(result, total)


def extreme(a: Value, b: Value, name: str, *, keeps_nan: bool) -> Value:
    """Of f32s or f64s. WebAssembly's own leaves open which NaN it gives."""
    one = select(is_nan(a), a, b) if keeps_nan else select(is_nan(a), b, a)
    return select(is_nan(a) | is_nan(b), one, a.op(name, b))


def compare(predicate: str, a: Value, b: Value) -> Value:
    """Of f32s or f64s."""
    opposites = {"false": "true", "uno": "ord", "ueq": "one", "une": "oeq"}
    opposites |= {"ult": "oge", "ule": "ogt", "ugt": "ole", "uge": "olt"}
    if predicate in opposites:
        return ~compare(opposites[predicate], a, b)
    match predicate:
        case "true":
            return constant(I32, 1)
        case "ord":
            return a.eq(a) & b.eq(b)
        case "one":
            return (a < b) | (a > b)
    return a.op(predicate[1:], b)
