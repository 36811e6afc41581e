"""Each complex op in real arithmetic. Nothing overflows unless the result does.

Products and quotients are NumPy's. The functions have the special values of C's Annex G. Sides are
chosen by selects around one call of each real function, for a driver inlines every call.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from kernelpad.ir.types import name_of
from kernelpad.lower.complex.reals import Real, where

# Above these, a sum of two may overflow, and so may `exp`.
_LARGE = {"f32": 2.0**126, "f64": 2.0**1022}
_LARGE_POWER = {"f32": 80, "f64": 700}


class Pair(NamedTuple):
    re: Real
    im: Real


def _real(name: str) -> Callable[..., Real]:
    return lambda x, *more: x.apply(name, *more)


_exp, _expm1, _log, _log1p = map(_real, ("math.exp", "math.expm1", "math.log", "math.log1p"))
_sin, _cos, _atan2, _sqrt = map(_real, ("math.sin", "math.cos", "math.atan2", "math.sqrt"))
_larger, _smaller = _real("arith.maximumf"), _real("arith.minimumf")


def choose(condition: Real, yes: Any, no: Any) -> Pair:
    return Pair(*(where(condition, a, b) for a, b in zip(yes, no, strict=True)))


def _at_most_one(ratio: Real) -> Real:
    """For a quotient that is NaN where its sides are both zero or both infinite."""
    return ratio.apply("arith.minnumf", 1)


def _sizes(z: Pair) -> tuple[Real, Real]:
    """The larger part's size, and the other's as a share of that: |z| = size * sqrt(1 + share²)."""
    x, y = abs(z.re), abs(z.im)
    size = where(x.equals(math.inf) | y.equals(math.inf), math.inf, _larger(x, y))
    least = _smaller(x, y)
    return size, where(least.equals(0), 0, _at_most_one(least / size))


def _slant(share: Real) -> Real:
    return _sqrt(1 + share * share)


def add(z: Pair, w: Pair) -> Pair:
    return Pair(z.re + w.re, z.im + w.im)


def multiply(z: Pair, w: Pair) -> Pair:
    return Pair(z.re * w.re - z.im * w.im, z.re * w.im + z.im * w.re)


def _largest_part(z: Pair, w: Pair) -> Real:
    return _larger(_larger(abs(z.re), abs(z.im)), _larger(abs(w.re), abs(w.im)))


def divide(z: Pair, w: Pair) -> Pair:
    """Smith's method, which divides through by the divisor's larger part."""
    is_large = _largest_part(z, w) > _LARGE[name_of(z.re.value.type)]
    scale = where(is_large, z.re.like(0.5), 1)
    is_turned = abs(w.re) < abs(w.im)
    x, y = (part * scale for part in choose(is_turned, z[::-1], z))
    major, minor = choose(is_turned, w[::-1], w)
    quotient = where(minor.is_infinite(), minor.like(1).signed_as(minor), minor)
    ratio = quotient / where(
        minor.is_infinite() | major.equals(0), x.like(1).signed_as(major), major
    )
    divisor = where(major.equals(0), 0, major * scale + minor * scale * ratio)
    first, second = choose(is_turned, (cross := x * ratio, y), (y, cross))
    return Pair((x + y * ratio) / divisor, (first - second) / divisor)


def magnitude(z: Pair) -> Real:
    size, share = _sizes(z)
    return size * _slant(share)


def sign(z: Pair) -> Pair:
    size, share = _sizes(z)
    slant = where(z.re.is_nan() | z.im.is_nan(), math.nan, _slant(share))
    x, y = choose(abs(z.re) < abs(z.im), (share, 1), (1, share))
    return choose(size.equals(0), z, ((x / slant).signed_as(z.re), (y / slant).signed_as(z.im)))


def sqrt(z: Pair) -> Pair:
    """The larger part of the root is that of (|re| + |z|) / 2."""
    size, share = _sizes(z)
    scale, back = choose(size > 1, (size.like(1 / 8), size.like(2)), (2, 1 / 2))
    major = _sqrt(size * scale * (where(abs(z.re) < abs(z.im), share, 1) + _slant(share))) * back
    minor = where(z.im.is_infinite() | major.equals(0), major, abs(z.im) / (major + major))
    re, im = choose(z.re < 0, (minor, major), (major, minor))
    return Pair(re, im.signed_as(z.im))


def rsqrt(z: Pair) -> Pair:
    (size, share), (re, im) = _sizes(z), sqrt(z)
    slant = _slant(share)
    re, im = choose(size.equals(math.inf), (0, 0), (re / size / slant, im / size / slant))
    return Pair(where(size.equals(0), math.inf, re), im.signed_as(-z.im))


def _halved_if_large(x: Real) -> tuple[Real, Real]:
    """exp(x) is then taken as two factors, with the sine or the cosine between them."""
    is_large = x > _LARGE_POWER[name_of(x.value.type)]
    return is_large, where(is_large, x * 0.5, x)


def _turn(angle: Real, is_moot: Real) -> Pair:
    """The cosine and the sine. Where the angle cannot matter, it need not be finite."""
    angle = where(is_moot & (angle.is_infinite() | angle.is_nan()), 0, angle)
    return Pair(_cos(angle), _sin(angle))


def _exp_and_turn(z: Pair) -> tuple[Pair, Pair]:
    is_large, power = _halved_if_large(z.re)
    factor, turn = _exp(power), _turn(z.im, z.re.equals(-math.inf))
    again = where(is_large, factor, 1)
    cos = where(z.re.equals(math.inf) & turn.re.is_nan(), 1, turn.re)
    return Pair(factor * cos * again, where(z.im.equals(0), z.im, factor * turn.im * again)), turn


def exp(z: Pair) -> Pair:
    return _exp_and_turn(z)[0]


def expm1(z: Pair) -> Pair:
    whole, (cos, sin) = _exp_and_turn(z)
    dip = where(cos > 0, sin * sin / (1 + cos), -(cos - 1))  # 1 - cos, without cancelling.
    return Pair(where(abs(z.re) < 1, _expm1(z.re) * cos - dip, whole.re - 1), whole.im)


def log(z: Pair) -> Pair:
    size, share = _sizes(z)
    return Pair(_log(size) + 0.5 * _log1p(share * share), _atan2(z.im, z.re))


def log1p(z: Pair) -> Pair:
    x, y = z
    size, share = _sizes(Pair(shifted := x + 1, y))
    is_small = (abs(x) < 0.5) & (abs(y) < 0.5)
    size, excess = choose(is_small, (1, x * (x + 2) + y * y), (size, share * share))
    return Pair(_log(size) + 0.5 * _log1p(excess), _atan2(y, shifted))


def _cosh_sinh(z: Pair, is_sinh: bool) -> Pair:
    x, y = z
    is_large, power = _halved_if_large(abs(x))
    factor = (rise := _expm1(power)) + 1
    again = where(is_large, factor, 1)
    cosh = 0.5 * (factor + 1 / factor)
    sinh = (0.5 * (rise + _at_most_one(rise / factor))).signed_as(x)
    cos, sin = _cos(y), _sin(y)
    cos = where(x.is_infinite() & cos.is_nan(), 1, cos)

    def product(a: Real, b: Real) -> Real:
        """A zero stays one, whatever the other factor."""
        is_zero, zero = a.equals(0) | b.equals(0), x.like(0)
        a, b = choose(is_zero, (zero.signed_as(a), zero.signed_as(b)), (a, b))
        return a * b * where(is_zero, 1, again)

    first, second = (sinh, cosh) if is_sinh else (cosh, sinh)
    return Pair(product(first, cos), product(second, sin))


def sin(z: Pair) -> Pair:
    return Pair(*_cosh_sinh(Pair(z.im, z.re), is_sinh=True)[::-1])


def cos(z: Pair) -> Pair:
    return _cosh_sinh(Pair(-z.im, z.re), is_sinh=False)


def tanh(z: Pair) -> Pair:
    """(sinh x cosh x + i sin y cos y) / (sinh² x + cos² y), both sides times 4 exp(-2|x|)."""
    x, y = z
    power = -2 * abs(x)
    drop, weight = _expm1(power), 4 * _exp(power)
    cos, sin = _turn(y, x.is_infinite())
    divisor = drop * drop + weight * cos * cos
    re = where(x.equals(0), x, (drop * (drop + 2) / divisor).signed_as(x))
    return Pair(re, where(y.equals(0), y, weight * sin * cos / divisor))


def tan(z: Pair) -> Pair:
    return Pair(*tanh(Pair(z.im, z.re))[::-1])


def _is_zero(z: Pair) -> Real:
    return z.re.equals(0) & z.im.equals(0)


def power(z: Pair, w: Pair) -> Pair:
    of_zero = where(w.re > 0, z.re.like(0), math.nan)
    general = choose(_is_zero(z), (of_zero, of_zero), exp(multiply(w, log(z))))
    return choose(_is_zero(w), (1, 0), general)


def _dot(z: Pair, w: Pair) -> Real:
    return z.re * w.re + z.im * w.im


def atan2(y: Pair, x: Pair) -> Pair:
    """-i log((x + iy) / sqrt(x² + y²)). That is atan(y / x), in the half that the root picks."""
    size = _largest_part(y, x)
    y, x = (Pair(each.re / size, each.im / size) for each in (y, x))
    root = sqrt(add(multiply(x, x), multiply(y, y)))
    acute = 0.5 * _atan2(2 * abs(_dot(x, y)), _dot(x, x) - _dot(y, y))
    angle = where(_dot(x, root) < 0, acute - math.pi, acute).signed_as(_dot(y, root))
    sides = Pair(x.re - y.im, x.im + y.re), Pair(x.re + y.im, x.im - y.re)  # x ± iy
    cross = x.re * y.im - x.im * y.re
    growth = _log1p(4 * abs(cross) / _smaller(*(_dot(side, side) for side in sides)))
    return Pair(angle, (0.25 * growth).signed_as(cross))


FORMULAS: dict[str, Callable[..., Pair | Real]] = {
    "create": Pair,
    "re": lambda z: z.re,
    "im": lambda z: z.im,
    "neg": lambda z: Pair(-z.re, -z.im),
    "conj": lambda z: Pair(z.re, -z.im),
    "eq": lambda z, w: z.re.equals(w.re) & z.im.equals(w.im),
    "neq": lambda z, w: z.re.differs(w.re) | z.im.differs(w.im),
    "sub": lambda z, w: Pair(z.re - w.re, z.im - w.im),
    "angle": lambda z: _atan2(z.im, z.re),
    "abs": magnitude,
    "mul": multiply,
    "div": divide,
    "pow": power,
    **{each.__name__: each for each in (add, sign, sqrt, rsqrt, exp, expm1, log, log1p)},
    **{each.__name__: each for each in (sin, cos, tan, tanh, atan2)},
}
