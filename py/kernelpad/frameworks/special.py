"""The functions that the `math` and `complex` dialects lack, for f32 and f64."""

import math
from collections.abc import Sequence

from xdsl.dialects.builtin import IntegerType

from kernelpad.frameworks.conversions import bitcast, convert, unsigned
from kernelpad.frameworks.numbers import (
    Number,
    complex_of,
    either,
    repeat,
    select,
)

_EULER = 0.5772156649015329
# B₂, B₄, B₆ and so on.
_BERNOULLI = (1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6, -3617 / 510, 43867 / 798)
_FAR = 8  # From here on, the asymptotic series are exact to rounding.

# Interpolants of erf_inv(x) / x at Chebyshev's points, good to 5e-8, with w = -log(1 - x²).
_ERF_INV_CENTRE = (  # In w - 2.5, for w up to 5.
    *(1.50140936, 0.246640279, -0.00417739288, -0.00125272639, 0.000218349386),
    *(-4.97241969e-06, -3.46398527e-06, 4.68131347e-07, 2.33359673e-08, -8.93192593e-09),
)
_ERF_INV_TAIL = (  # In √w - 4, for w up to 37.
    *(3.83978392, 1.00949284, 0.00125701338, -0.000865524643, 0.000331319182),
    *(-0.000126790457, 4.18589703e-05, -2.20597982e-05, 2.67610921e-05, -1.52492482e-05),
    *(1.17034859e-06, 1.55824839e-06, -3.64345167e-07),
)


def _polynomial(x: Number, coefficients: Sequence[float]) -> Number:
    """The constant term comes first."""
    result = x.like(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        result = result * x + coefficient
    return result


def _terms(x: Number, single: int, double: int) -> int:
    return double if x.bits == 64 else single


def _is_whole(x: Number) -> Number:
    return x.apply("floor").equals(x)


def _is_odd(x: Number) -> Number:
    return ~_is_whole(x * 0.5)


def _zeta_less_one(power: int) -> float:
    """For the compiler's own use."""
    tail = 200 ** (1 - power) / (power - 1) + 200**-power / 2
    tail += power * 200 ** (-power - 1) / 12
    tail -= power * (power + 1) * (power + 2) * 200 ** (-power - 3) / 720
    return math.fsum(n**-power for n in range(2, 200)) + tail


def lgamma(x: Number) -> Number:
    """Taylor's series about 2, which keeps the zeros at 1 and 2 exact; far out, Stirling's."""
    a = abs(x)
    nearest = a.apply("roundeven")
    t = a - nearest
    powers = range(2, _terms(x, 13, 27))
    near_two = t * _polynomial(
        t, [1 - _EULER, *((-1) ** k * _zeta_less_one(k) / k for k in powers)]
    )
    steps = select(nearest < 1, a * (a + 1), select(nearest < 2, a, 1))
    for k in range(2, _FAR):
        steps *= select(nearest > k, t + k, 1)
    log = select(a < _FAR, steps, a).apply("log")
    weights = [b / (2 * k * (2 * k - 1)) for k, b in enumerate(_BERNOULLI[: _terms(x, 3, 8)], 1)]
    inverse = 1 / a
    correction = inverse * _polynomial(inverse * inverse, weights) + (math.log(math.tau) - 1) / 2
    positive = select(
        a < _FAR, near_two + select(nearest < 2, -log, log), (a - 0.5) * (log - 1) + correction
    )

    def reflected() -> Number:
        sine = abs((t * math.pi).apply("sin"))
        return math.log(math.pi) - sine.apply("log") - a.apply("log") - positive

    return select(a.equals(math.inf), math.inf, either(x < 0, reflected, lambda: positive))


def digamma(x: Number) -> Number:
    """It steps up to where the asymptotic series holds."""
    a = select(x < 0, 1 - x, x)
    (steps,) = repeat(_FAR, [x.like(0)], lambda k, sum: [sum + 1 / (a + convert(k, x.type))])
    far = a + _FAR
    inverse = 1 / far
    square = inverse * inverse
    weights = [b / (2 * k) for k, b in enumerate(_BERNOULLI[: _terms(x, 3, 8)], 1)]
    positive = far.apply("log") - (0.5 * inverse + square * _polynomial(square, weights) + steps)

    def reflected() -> Number:
        angle = (x - x.apply("roundeven")) * math.pi
        return select(_is_whole(x), math.nan, positive - math.pi / angle.apply("tan"))

    return either(x < 0, reflected, lambda: positive)


def zeta(s: Number, q: Number) -> Number:
    """Hurwitz's, by Euler and Maclaurin's formula."""
    count = 12

    def add_term(k: Number, sum: Number) -> list[Number]:
        return [sum + (q + convert(k, q.type)).apply("power", -s)]

    is_pole = (q <= 0) & _is_whole(q)
    (head,) = repeat(count, [s.like(0)], add_term)
    far = q + count
    inverse = 1 / far
    series = s.like(0)
    for k in range(_terms(s, 5, 9), 0, -1):
        growth = (s + (2 * k - 1)) * (s + 2 * k) * inverse * inverse
        series = series * growth + _BERNOULLI[k - 1] / math.factorial(2 * k)
    first = far.apply("power", -s)
    tail = first * (far / (s - 1) + 0.5 + s * inverse * series)
    result = head + select(first.equals(0), 0, tail)
    result = select(is_pole, select(_is_odd(s), math.nan, s.like(math.inf)), result)
    result = select((s < 1) | ((q <= 0) & ~_is_whole(s)), math.nan, result)
    return select(s.equals(1), math.inf, result)


def polygamma(n: Number, x: Number) -> Number:
    def derivative() -> Number:
        size = lgamma(n + 1).apply("exp") * zeta(n + 1, x)
        return select((n < 0) | ~_is_whole(n), math.nan, select(_is_odd(n), size, -size))

    return either(n.equals(0), lambda: digamma(x), derivative)


def erf_inv(x: Number) -> Number:
    size = abs(x)
    w = -((1 - size) * (1 + size)).apply("log")
    centre = _polynomial(w - 2.5, _ERF_INV_CENTRE)
    y = size * select(w < 5, centre, _polynomial(w.apply("sqrt") - 4, _ERF_INV_TAIL))
    if x.bits == 64:  # One of Halley's steps triples the digits.
        miss = either(
            size < 0.5, lambda: y.apply("erf") - size, lambda: (1 - size) - y.apply("erfc")
        )
        step = miss * (y * y).apply("exp") * (math.sqrt(math.pi) / 2)
        y -= step / (1 + y * step)
    return select(size.equals(1), math.inf, y).apply("copysign", x)


def bessel_i1e(x: Number) -> Number:
    """The power series, whose terms are all positive; far out, the asymptotic one."""
    size = abs(x)
    is_near = size < _terms(x, 10, 20)

    def add_term(counter: Number, term: Number, sum: Number) -> list[Number]:
        k = convert(counter, x.type) + 1
        odd = 2 * k - 1
        term *= select(is_near, size * size, odd * odd - 4)
        term /= select(is_near, 4 * k * (k + 1), 8 * k * size)
        return [term, sum + term]

    _, sum = repeat(_terms(x, 18, 38), [x.like(1)] * 2, add_term)
    scale = select(is_near, size / 2 * (-size).apply("exp"), size.apply("rsqrt") / math.tau**0.5)
    return (scale * sum).apply("copysign", x)


def next_after(x: Number, towards: Number) -> Number:
    bits = bitcast(x, unsigned(x.bits))
    is_away = (towards > x).equals(x > 0)
    least = bitcast(towards, bits.type) & (1 << (x.bits - 1)) | 1
    moved = bitcast(select(x.equals(0), least, select(is_away, bits + 1, bits - 1)), x.type)
    is_unordered = x.differs(x) | towards.differs(towards)
    return select(is_unordered, math.nan, select(x.equals(towards), towards, moved))


def ordered(x: Number) -> Number:
    """An integer that sorts as IEEE 754's total order does."""
    bits = bitcast(x, IntegerType(x.bits))
    return select(bits < 0, bits ^ ((1 << (x.bits - 1)) - 1), bits)


def _turned(z: Number, quarters: int) -> Number:
    """Times i, or times -i."""
    return complex_of(-z.imag, z.real) if quarters > 0 else complex_of(z.imag, -z.real)


def _roots(z: Number) -> tuple[Number, Number]:
    """√(1 - z) and √(1 + z), on the side of each cut that the sign of a zero says."""
    below, above = complex_of(1 - z.real, -z.imag), complex_of(1 + z.real, z.imag)
    return below.apply("sqrt"), above.apply("sqrt")


# Kahan's formulas, which lose no digits near the branch points.
def complex_asin(z: Number) -> Number:
    a, b = _roots(z)
    real = z.real.apply("atan2", a.real * b.real - a.imag * b.imag)
    return complex_of(real, (a.real * b.imag - a.imag * b.real).apply("asinh"))


def complex_acos(z: Number) -> Number:
    a, b = _roots(z)
    real = 2 * a.real.apply("atan2", b.real)
    return complex_of(real, (b.real * a.imag - b.imag * a.real).apply("asinh"))


def complex_acosh(z: Number) -> Number:
    w = complex_acos(z)
    return complex_of(abs(w.imag), w.real.apply("copysign", z.imag))


def complex_asinh(z: Number) -> Number:
    return _turned(complex_asin(_turned(z, 1)), -1)


def complex_atanh(z: Number) -> Number:
    twice = z.apply("log1p") - (-z).apply("log1p")
    return complex_of(twice.real / 2, twice.imag / 2)


def complex_atan(z: Number) -> Number:
    return _turned(complex_atanh(_turned(z, 1)), -1)


def complex_sinh(z: Number) -> Number:
    return _turned(_turned(z, 1).apply("sin"), -1)


def complex_cosh(z: Number) -> Number:
    return _turned(z, 1).apply("cos")
