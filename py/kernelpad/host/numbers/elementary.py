"""The math functions, on f64s. A call out to the embedder's would take longer than a thousand ops.

Each shrinks its argument and sums a Taylor series, in two floats where one would lose digits.
"""

import math
from collections.abc import Callable, Iterable
from fractions import Fraction

from kernelpad.host.numbers.floats import (
    INFINITY,
    NAN,
    Pair,
    has_sign,
    is_finite,
    is_nan,
    normalized,
    power_of_two,
    scaled,
    two_product,
    two_sum,
    with_sign,
)
from kernelpad.host.numbers.integers import high_product
from kernelpad.host.wasm.module import Function
from kernelpad.host.wasm.values import F64, I32, I64, Value, constant, select

_ZERO, _ONE = constant(F64, 0.0), constant(F64, 1.0)
_WORDS = 19  # Of 2 / pi, which is as far as the largest angle needs.
_UNIT = 1 << 64 * (_WORDS + 1)


def _arctangent(p: int, q: int) -> Fraction:
    """Of p / q, by Euler's series."""
    term, total, n = _UNIT * p * q // (p * p + q * q), 0, 0
    while term:
        total, n = total + term, n + 2
        term = term * n * p * p // ((n + 1) * (p * p + q * q))
    return Fraction(total, _UNIT)


def _log_of_ratio(n: int) -> Fraction:
    """Of n / (n - 1)."""
    return Fraction(sum(_UNIT // (k * n**k) for k in range(1, 200)), _UNIT)


def _pieces(number: Fraction, *bits: int) -> list[float]:
    """Floats that add up to it. The first are so short that their multiples are exact."""
    if not bits:
        return [float(number)]
    unit = Fraction(2) ** (math.frexp(number)[1] - bits[0])
    first = round(number / unit) * unit
    return [float(first), *_pieces(number - first, *bits[1:])]


_PI, _LN2 = 4 * _arctangent(1, 1), _log_of_ratio(2)
_LN2_HIGH, _LN2_LOW = _pieces(_LN2, 32)


def _series(f: Function, x: Value, coefficients: Iterable[float]) -> Value:
    """From the constant term up, in Estrin's order, whose chains are short."""
    terms = [constant(F64, each) for each in coefficients]
    while len(terms) > 1:
        pairs = zip(terms[::2], terms[1::2], strict=False)
        terms = [a + x * b for a, b in pairs] + terms[len(terms) & ~1 :]
        x = f.let(x * x) if len(terms) > 1 else x
    return terms[0]


def _times(f: Function, high: Value, low: Value, factor: Fraction) -> Pair:
    first, second = _pieces(factor, 53)
    product, lost = two_product(f, high, constant(F64, first))
    return product, f.let(lost + (high * second + low * first))


def _domain(f: Function, x: Value, is_inside: Value) -> None:
    f.give_if(~is_inside, select(is_nan(x), x, NAN))


def _reduce_exponent(f: Function, high: Value, low: Value) -> tuple[Value, Value, Value]:
    """k, r and a small tail, such that e to the sum is 2^k (1 + r + tail)."""
    k = f.let((high * float(1 / _LN2)).op("nearest"))
    r, lost = two_sum(f, high - k * _LN2_HIGH, low - k * _LN2_LOW)
    series = _series(f, r, (1 / math.factorial(n) for n in range(2, 15)))
    return f.let(k.to(I64)), r, f.let(r * r * series + (lost + lost * r))


def _exp_of_sum(f: Function, high: Value, low: Value) -> Value:
    f.give_if(~(abs(high) < 760), select(high < 0, _ZERO, select(high > 0, INFINITY, high)))
    k, r, tail = _reduce_exponent(f, high, low)
    head = f.let(1 + r)
    return scaled(head + ((1 - head) + r + tail), k)


def exp(f: Function, x: Value) -> Value:
    return f.use(_exp_of_sum, x, _ZERO)


def exp2(f: Function, x: Value) -> Value:
    return f.use(_exp_of_sum, *_times(f, x, _ZERO, _LN2))


def expm1(f: Function, x: Value) -> Value:
    with f.when(~(abs(x) < 40)):
        f.give(exp(f, x) - 1)
    f.give_if(x.eq(0), x)
    k, r, tail = _reduce_exponent(f, x, _ZERO)
    scale = f.let(power_of_two(k))
    head, lost = two_sum(f, scale - 1, scale * r)
    return head + (lost + scale * tail)


def _log_domain(f: Function, x: Value) -> None:
    with f.when(~((x > 0) & (x < math.inf))):
        f.give(select(x.eq(0), -INFINITY, select(x < 0, NAN, x)))


def log(f: Function, x: Value) -> Value:
    """With s = t / (2 + t), log(1 + t) = 2 atanh s."""
    _log_domain(f, x)
    near_one, exponent = normalized(f, x, math.sqrt(0.5))
    k, t = f.let(exponent.to(F64)), f.let(near_one - 1)
    s, half_square = f.let(t / (2 + t)), f.let(0.5 * t * t)
    z = f.let(s * s)
    rest = s * (half_square + z * _series(f, z, (2 / n for n in range(3, 25, 2))))
    head, lost = two_sum(f, k * _LN2_HIGH, t)
    return head + (lost + k * _LN2_LOW - (half_square - rest))


def _long_log(f: Function, x: Value) -> Pair:
    """Of a positive number, to about 64 bits."""
    near_one, exponent = normalized(f, x, math.sqrt(0.5))
    k, t = f.let(exponent.to(F64)), f.let(near_one - 1)
    divisor = f.let(2 + t)
    s = f.let(t / divisor)
    back, back_lost = two_product(f, s, divisor)
    s_lost = f.let((t - back - back_lost - s * (2 - divisor + t)) / divisor)
    z, z_lost = two_product(f, s, s)
    cube, cube_lost = two_product(f, z, s)
    second, second_lost = _times(f, cube, f.let(cube_lost + z_lost * s), Fraction(2, 3))
    rest = cube * z * _series(f, z, (2 / n for n in range(5, 29, 2)))
    head, first_lost = two_sum(f, 2 * s, second)
    head, lost = two_sum(f, k * _LN2_HIGH, head)
    small = first_lost + lost + second_lost + 2 * s_lost / (1 - z) + k * _LN2_LOW
    return two_sum(f, head, rest + small)


def _log_to(log_of_base: Fraction) -> Callable[[Function, Value], Value]:
    def logarithm(f: Function, x: Value) -> Value:
        _log_domain(f, x)
        high, low = f.use(_long_log, x)
        high, low = _times(f, high, low, 1 / log_of_base)
        return high + low

    return logarithm


log2, log10 = _log_to(_LN2), _log_to(3 * _LN2 + _log_of_ratio(5))


def log1p(f: Function, x: Value) -> Value:
    f.give_if(abs(x) < 2.0**-54, x)
    total, lost = two_sum(f, _ONE, x)
    _log_domain(f, total)
    high, low = f.use(_long_log, total)
    return high + (low + lost / total)


def powf(f: Function, x: Value, y: Value) -> Value:
    f.give_if(y.eq(0) | x.eq(1), _ONE)
    f.give_if(is_nan(x) | is_nan(y), select(is_nan(x), x, y))
    is_whole, size = f.let(y.op("floor").eq(y)), f.let(abs(x))
    f.give_if((x < 0) & is_finite(x) & ~is_whole, NAN)
    sign = f.let(select(is_whole & (y * 0.5).op("floor").ne(y * 0.5), with_sign(_ONE, x), 1.0))
    f.give_if(size.eq(1), sign)
    with f.when(size.eq(0) | ~is_finite(size) | (abs(y) > 2.0**70)):
        f.give(sign * select((size > 1).eq(y > 0), INFINITY, 0.0))
    high, low = f.use(_long_log, size)
    product, lost = two_product(f, high, y)
    return sign * f.use(_exp_of_sum, product, lost + low * y)


def cbrt(f: Function, x: Value) -> Value:
    f.give_if(x.eq(0) | ~is_finite(x), x)
    high, low = f.use(_long_log, abs(x))
    return with_sign(f.use(_exp_of_sum, *_times(f, high, low, Fraction(1, 3))), x)


def _word_of_turns(f: Function, at: Value) -> Value:
    """Of the bits of 2 / pi. Word 0 is before the point."""
    bits = int(2 ** (64 * _WORDS + 1) / _PI)
    for word in range(1, _WORDS + 1):
        f.give_if(at.eq(word), constant(I64, bits >> 64 * (_WORDS - word)))
    return constant(I64, 0)


def _reduce_large_angle(f: Function, x: Value) -> tuple[Value, Value, Value]:
    """Payne and Hanek's: of 2 / pi, only 192 bits matter to the fraction of a turn."""
    fraction, exponent = normalized(f, x)
    digits, first = f.let((fraction * 2.0**52).to(I64)), f.let(exponent + (64 - 54))
    words = [f.use(_word_of_turns, (first >> 6) + at) for at in range(4)]
    a, b, c = (
        f.let(words[at] << first | words[at + 1].op("shr_u", 1).op("shr_u", 63 - first))
        for at in range(3)
    )
    below = f.use(high_product, digits, c)
    low = f.let(digits * b + below)
    high = f.let(digits * a + f.use(high_product, digits, b) + low.op("lt_u", below).to(I64))
    head, lost = two_sum(
        f,
        (high << 2 >> 11).to(F64) * 2.0**-53,
        ((high & 0x1FF) << 44 | low.op("shr_u", 20)).to(F64) * 2.0**-106,
    )
    lost = f.let(lost + (low & 0xFFFFF).to(F64) * 2.0**-126)
    return ((high + (1 << 61)) >> 62).to(I32), *two_sum(f, *_times(f, head, lost, _PI / 2))


def _reduce_angle(f: Function, x: Value) -> tuple[Value, Value, Value]:
    """A positive angle as so many right angles, and a rest in two parts."""
    with f.when(x > 2.0**20):
        f.give(*f.use(_reduce_large_angle, x))
    a, b, c, d = _pieces(_PI / 2, 33, 33, 33)
    k = f.let((x * float(2 / _PI)).op("nearest"))
    head, first_lost = two_sum(f, x - k * a, k * -b)
    head, lost = two_sum(f, head, k * -c)
    return k.to(I64).to(I32), head, first_lost + lost - k * d


def _sine_of_parts(f: Function, quarters: Value, r: Value, lost: Value) -> Value:
    z, sign = f.let(r * r), f.let((1 - (quarters & 2)).to(F64))
    half = f.let(0.5 * z)
    head = f.let(1 - half)
    with f.when(quarters & 1):
        series = _series(f, z, ((-1) ** n / math.factorial(2 * n) for n in range(2, 10)))
        f.give(sign * (head + ((1 - head - half) + (z * z * series - r * lost))))
    series = _series(f, z, ((-1) ** n / math.factorial(2 * n + 1) for n in range(1, 9)))
    return sign * (r + (r * z * series + lost * head))


def _angle(f: Function, x: Value) -> tuple[Value, Value, Value]:
    _domain(f, x, is_finite(x))
    return f.use(_reduce_angle, abs(x))


def sin(f: Function, x: Value) -> Value:
    return f.use(_sine_of_parts, *_angle(f, x)) * with_sign(_ONE, x)


def cos(f: Function, x: Value) -> Value:
    quarters, *rest = _angle(f, x)
    return f.use(_sine_of_parts, quarters + 1, *rest)


def tan(f: Function, x: Value) -> Value:
    quarters, *rest = _angle(f, x)
    sine, cosine = (f.use(_sine_of_parts, quarters + more, *rest) for more in (0, 1))
    return sine / cosine * with_sign(_ONE, x)


def atan(f: Function, x: Value) -> Value:
    """The angle of the nearest of a few slopes, and then the angle from that."""
    size = f.let(abs(x))
    t, high, low = state = [*map(f.variable, (size, _ZERO, _ZERO))]
    for start, p, q in (7 / 16, 1, 2), (11 / 16, 1, 1), (19 / 16, 3, 2), (39 / 16, 1, 0):
        with f.when(size >= start):
            slope = (q * size - p) / (q + p * size) if q else -1 / size
            angle = _pieces(_arctangent(p, q) if q else _PI / 2, 53)
            f.set_all(state, [slope, *map(size.like, angle)])
    z = f.let(t * t)
    series = _series(f, z, ((-1) ** n / (2 * n + 1) for n in range(1, 23)))
    return with_sign(high + (t * z * series + low + t), x)


def atan2(f: Function, y: Value, x: Value) -> Value:
    f.give_if(is_nan(x) | is_nan(y), NAN)
    slope = f.let(select(y.eq(0), _ZERO, select(abs(x).eq(abs(y)), _ONE, abs(y / x))))
    angle, (high, low) = f.use(atan, slope), _pieces(_PI, 53)
    head, lost = two_sum(f, constant(F64, high), -angle)
    is_behind = has_sign(x) & (slope < 2.0**60)
    return with_sign(select(is_behind, head + (lost + low), angle), y)


def _other_side(f: Function, x: Value) -> Value:
    _domain(f, x, abs(x) <= 1)
    return ((1 - x) * (1 + x)).op("sqrt")


def asin(f: Function, x: Value) -> Value:
    return f.use(atan2, x, _other_side(f, x))


def acos(f: Function, x: Value) -> Value:
    return f.use(atan2, _other_side(f, x), x)


def _half_exp(f: Function, x: Value) -> Value:
    """Of a large number, whose exponential may overflow."""
    return f.use(_exp_of_sum, x - _LN2_HIGH, constant(F64, -_LN2_LOW))


def sinh(f: Function, x: Value) -> Value:
    with f.when(abs(x) > 40):
        f.give(with_sign(_half_exp(f, abs(x)), x))
    t = f.use(expm1, abs(x))
    return with_sign(0.5 * select(t < 1, 2 * t - t * t / (t + 1), t + t / (t + 1)), x)


def cosh(f: Function, x: Value) -> Value:
    with f.when(abs(x) > 40):
        f.give(_half_exp(f, abs(x)))
    t = exp(f, abs(x))
    return select(is_nan(x), x, 0.5 * (t + 1 / t))


def tanh(f: Function, x: Value) -> Value:
    t = f.use(expm1, 2 * abs(x))
    return with_sign(select(t < 2, t / (t + 2), 1 - 2 / (t + 2)), x)


def asinh(f: Function, x: Value) -> Value:
    with f.when(abs(x) > 2.0**28):
        f.give(with_sign(f.use(log, abs(x)) + float(_LN2), x))
    return with_sign(f.use(log1p, abs(x) + x * x / (1 + (1 + x * x).op("sqrt"))), x)


def acosh(f: Function, x: Value) -> Value:
    _domain(f, x, x >= 1)
    with f.when(x > 2.0**28):
        f.give(f.use(log, x) + float(_LN2))
    t = f.let(x - 1)
    return f.use(log1p, t + (2 * t + t * t).op("sqrt"))


def atanh(f: Function, x: Value) -> Value:
    size = f.let(abs(x))
    _domain(f, x, size <= 1)
    return with_sign(0.5 * f.use(log1p, 2 * size + 2 * size * size / (1 - size)), x)


def erf(f: Function, x: Value) -> Value:
    with f.when(abs(x) >= 1):
        f.give(with_sign(1 - f.use(_erf_tail, abs(x)), x))
    scale = 2 / math.sqrt(math.pi)
    terms = [scale * (-1) ** n / (math.factorial(n) * (2 * n + 1)) for n in range(19)]
    return with_sign(x + x * _series(f, f.let(x * x), [terms[0] - 1, *terms[1:]]), x)


def erfc(f: Function, x: Value) -> Value:
    with f.when(x >= 0.5):
        f.give(f.use(_erf_tail, x))
    return 1 - f.use(erf, x)


def _erf_tail(f: Function, x: Value) -> Value:
    """The trapezoidal rule on its integral, in steps of a half, is exact but for a pole's term."""
    f.give_if(x > 28, _ZERO)
    square, lost = two_product(f, x, x)
    total = _ZERO
    for k in range(13, -1, -1):
        total = total + math.exp(-k * k / 4) / (1 if k else 2) / (square + k * k / 4)
    pole = select(x < 2 * math.pi, 2 / (exp(f, x * (4 * math.pi)) - 1), 0.0)
    return f.use(_exp_of_sum, -square, -lost) * (x * total / math.pi) - pole
