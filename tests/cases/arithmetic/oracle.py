"""What each arith, math and index op means, in Python numbers and apart from the compiler.

An op's `text` makes `%r` from `%a`, `%b` and `%c`. Its `meaning` takes signed integers and float64
values, and gives the exact answer, or None where MLIR promises nothing.
"""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from tests.cases.arithmetic.formats import FLOATS


@dataclass(frozen=True)
class Op:
    text: str
    operands: tuple[str, ...]
    result: str
    meaning: Callable
    ulps: float = 0
    constants: tuple = ()  # The operands that `text` fixes.


def bit_width(type):
    return 64 if type == "index" else int(type.lstrip("bfi"))


def unsigned(value, bits):
    return int(value) % 2**bits


def signed(value, bits):
    return unsigned(value + 2 ** (bits - 1), bits) - 2 ** (bits - 1)


def uniform(name, type, arity, meaning, ulps=0):
    operands = ", ".join(["%a", "%b", "%c"][:arity])
    return Op(f"%r = {name} {operands} : {type}", (type,) * arity, type, meaning, ulps)


def binary_integer_meanings(bits):
    def u(value):
        return unsigned(value, bits)

    def signed_division(rounding):
        overflow = (-(2 ** (bits - 1)), -1)
        return lambda a, b: None if b == 0 or (a, b) == overflow else rounding(Fraction(a, b))

    def shift(how):
        return lambda a, b: how(a, u(b)) if u(b) < bits else None

    divsi = signed_division(math.trunc)
    return {
        "addi": operator.add,
        "subi": operator.sub,
        "muli": operator.mul,
        "andi": operator.and_,
        "ori": operator.or_,
        "xori": operator.xor,
        "divsi": divsi,
        "floordivsi": signed_division(math.floor),
        "ceildivsi": signed_division(math.ceil),
        "remsi": lambda a, b: None if (q := divsi(a, b)) is None else a - q * b,
        "divui": lambda a, b: u(a) // u(b) if b else None,
        "ceildivui": lambda a, b: math.ceil(Fraction(u(a), u(b))) if b else None,
        "remui": lambda a, b: u(a) % u(b) if b else None,
        "maxsi": max,
        "minsi": min,
        "maxui": lambda a, b: max(a, b, key=u),
        "minui": lambda a, b: min(a, b, key=u),
        "shli": shift(operator.lshift),
        "shrsi": shift(operator.rshift),
        "shrui": shift(lambda a, b: u(a) >> b),
    }


def integer_predicates(bits):
    def as_unsigned(test):
        return lambda a, b: test(unsigned(a, bits), unsigned(b, bits))

    orders = {name: getattr(operator, name) for name in ("lt", "le", "gt", "ge")}
    return (
        {"eq": operator.eq, "ne": operator.ne}
        | {f"s{name}": test for name, test in orders.items()}
        | {f"u{name}": as_unsigned(test) for name, test in orders.items()}
    )


def select(type):
    text = f"%r = arith.select %a, %b, %c : {type}"
    return Op(text, ("i1", type, type), type, lambda a, b, c: b if a else c)


def integer_ops(type):
    bits = bit_width(type)
    pair = (type, type)

    def u(value):
        return unsigned(value, bits)

    for name, meaning in binary_integer_meanings(bits).items():
        yield uniform(f"arith.{name}", type, 2, meaning)
    for name, test in integer_predicates(bits).items():
        yield Op(f"%r = arith.cmpi {name}, %a, %b : {type}", pair, "i1", test)
    yield select(type)
    for name, product in ("mulsi", operator.mul), ("mului", lambda a, b: u(a) * u(b)):
        text = f"arith.{name}_extended %a, %b : {type}"
        yield Op(f"%r, %high = {text}", pair, type, product)
        yield Op(f"%low, %r = {text}", pair, type, lambda a, b, f=product: f(a, b) >> bits)
    text = f"arith.addui_extended %a, %b : {type}, i1"
    yield Op(f"%r, %carry = {text}", pair, type, operator.add)
    yield Op(f"%sum, %r = {text}", pair, "i1", lambda a, b: u(a) + u(b) >= 2**bits)
    yield uniform("math.absi", type, 1, abs)
    yield uniform("math.ctlz", type, 1, lambda a: bits - u(a).bit_length())
    yield uniform("math.cttz", type, 1, lambda a: (a & -a).bit_length() - 1 if a else bits)
    yield uniform("math.ctpop", type, 1, lambda a: u(a).bit_count())
    if type not in ("i1", "index"):
        yield uniform("math.ipowi", type, 2, lambda a, b: integer_power(a, b, bits))


def integer_power(base, power, bits):
    if power >= 0:
        return pow(base, power, 2**bits)
    return {0: None, 1: 1, -1: -1 if power % 2 else 1}.get(base, 0)


def index_dialect_ops():
    bits = bit_width("index")
    pair = ("index", "index")
    for name, meaning in binary_integer_meanings(bits).items():
        yield Op(f"%r = index.{name.removesuffix('i')} %a, %b", pair, "index", meaning)
    for name, test in integer_predicates(bits).items():
        yield Op(f"%r = index.cmp {name}(%a, %b)", pair, "i1", test)
    yield Op("%r = index.constant -7", (), "index", lambda: -7)
    yield Op("%r = index.sizeof", (), "index", lambda: bits)
    yield Op("%r = index.bool.constant true", (), "i1", lambda: True)


def float_predicates():
    def with_nan(answer, test):
        return lambda a, b: answer if math.isnan(a) or math.isnan(b) else test(a, b)

    tests = {name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}
    return {
        **{f"o{name}": with_nan(False, test) for name, test in tests.items()},
        **{f"u{name}": with_nan(True, test) for name, test in tests.items()},
        "ord": with_nan(False, lambda a, b: True),
        "uno": with_nan(True, lambda a, b: False),
        "true": lambda a, b: True,
        "false": lambda a, b: False,
    }


def extreme(choose):
    def meaning(a, b):
        if math.isnan(a) or math.isnan(b):
            return math.nan
        return choose(a, b, key=lambda x: (x, math.copysign(1, x)))

    return meaning


def extreme_number(choose):
    return lambda a, b: None if a == b == 0 else choose(a, b)


def clamp(x, low, high):
    return extreme(max)(extreme(min)(x, high), low) if low <= high else None


def round_away(x):
    fraction, whole = np.modf(x)
    return whole + np.copysign(abs(fraction) >= 0.5, x)


# The bounds, in ULP, leave room for the 2.5 ULP that WGSL allows a division.
FUNCTIONS = {
    "exp": (np.exp, 2),
    "exp2": (np.exp2, 2),
    "expm1": (np.expm1, 3),
    "log": (np.log, 3),
    "log2": (np.log2, 3),
    "log10": (np.log10, 3),
    "log1p": (np.log1p, 3),
    "sqrt": (np.sqrt, 3),
    "rsqrt": (lambda x: 1 / np.sqrt(x), 3),
    "cbrt": (np.cbrt, 3),
    "sin": (np.sin, 4),
    "cos": (np.cos, 4),
    "tan": (np.tan, 7),
    "asin": (np.arcsin, 5),
    "acos": (np.arccos, 4),
    "atan": (np.arctan, 4),
    "sinh": (np.sinh, 4),
    "cosh": (np.cosh, 3),
    "tanh": (np.tanh, 5),
    "asinh": (np.arcsinh, 4),
    "acosh": (np.arccosh, 4),
    "atanh": (np.arctanh, 5),
    "erf": (math.erf, 4),
    "erfc": (math.erfc, 10),
}
# The references for erf and erfc are the C library's, which have errors of their own.
F64_ULPS = {"erf": 2, "erfc": 5, "powf": 8}


def in_long_double(function):
    """x86's has 11 bits more than f64, which is enough to measure an f64 function's error."""
    return lambda *operands: function(*map(np.longdouble, operands))


def function_ops(type, on_host=False):
    """The host's f64 functions are those of whatever C library it has."""
    functions = {name: (1, *each) for name, each in FUNCTIONS.items()}
    functions |= {"atan2": (2, np.arctan2, 5), "powf": (2, np.float_power, 8)}
    for name, (arity, meaning, f32_ulps) in functions.items():
        ulps = {"f32": f32_ulps, "f64": F64_ULPS.get(name, 1)}.get(type, 0.51)
        ulps = max(ulps, 4) if on_host and type == "f64" else ulps
        precise = in_long_double(meaning) if type == "f64" else meaning
        yield uniform(f"math.{name}", type, arity, precise, ulps)


def float_ops(type, is_loose=False):
    """`is_loose` allows what WGSL allows its own f32 division, root and fma."""
    format = FLOATS[type]
    tiny = format.smallest_normal

    def fused(a, b, c):
        if not all(map(math.isfinite, (a, b, c))):
            return c if math.isfinite(a) and math.isfinite(b) else a * b + c
        exact = Fraction(a) * Fraction(b) + Fraction(c)
        return format.rounded(exact) if exact else a * b + c

    def maybe_fused(a, b, c):
        """Only where the product is exact."""
        is_exact = a * b == format.rounded(a * b) and not 0 < abs(a * b) < tiny
        return fused(a, b, c) if is_exact or math.isnan(a * b) else None

    def small_power(a, n):
        # MLIR takes the reciprocal last, when the power may have overflowed.
        in_range = abs(n) <= 8 and (n >= 0 or a == 0 or not math.isfinite(a) or 0.3 < abs(a) < 3.5)
        if abs(a) == 1:
            return a ** (n % 2)
        return np.float_power(a, n) if in_range else None

    binary = {
        "arith.addf": np.add,
        "arith.subf": np.subtract,
        "arith.mulf": np.multiply,
        "arith.remf": np.fmod,
        "arith.maximumf": extreme(max),
        "arith.minimumf": extreme(min),
        "arith.maxnumf": extreme_number(np.fmax),
        "arith.minnumf": extreme_number(np.fmin),
        "math.copysign": lambda a, b: None if math.isnan(b) else np.copysign(a, b),
    }
    unary = {
        "arith.negf": np.negative,
        "math.absf": abs,
        "math.floor": np.floor,
        "math.ceil": np.ceil,
        "math.trunc": np.trunc,
        "math.round": round_away,
        "math.roundeven": np.rint,
    }
    classes = {
        "isnan": math.isnan,
        "isinf": math.isinf,
        "isfinite": math.isfinite,
        "isnormal": lambda a: tiny <= abs(a) < math.inf,
    }
    yield from (uniform(name, type, 2, meaning) for name, meaning in binary.items())
    yield from (uniform(name, type, 1, meaning) for name, meaning in unary.items())
    for name, test in classes.items():
        yield Op(f"%r = math.{name} %a : {type}", (type,), "i1", test)
    for name, test in float_predicates().items():
        yield Op(f"%r = arith.cmpf {name}, %a, %b : {type}", (type, type), "i1", test)
    yield select(type)
    if is_loose:
        yield uniform("arith.divf", type, 2, np.divide, 2.5)
        yield uniform("math.fma", type, 3, maybe_fused)
    else:
        yield uniform("arith.divf", type, 2, np.divide)
        yield uniform("math.fma", type, 3, fused)
        yield uniform("math.sqrt", type, 1, np.sqrt)
    yield Op(f"%r = math.clampf %a to [%b, %c] : {type}", (type,) * 3, type, clamp)
    for integer in ("i32", "i64") if type == "f32" else ("i32",):
        text = f"%r = math.fpowi %a, %b : {type}, {integer}"
        yield Op(text, (type, integer), type, small_power, 10 if type == "f32" else 1)
    yield Op(f"%r, %cosine = math.sincos %a : {type}", (type,), type, *FUNCTIONS["sin"])
    yield Op(f"%sine, %r = math.sincos %a : {type}", (type,), type, *FUNCTIONS["cos"])


def chains():
    """f32 sequences that a driver would fuse or reorder, but for strict mode."""
    f32 = np.float32
    big = 12582912.0

    def chain(arity, meaning, *steps):
        def without_subnormals(*operands):
            in_range = all(x == 0 or not math.isfinite(x) or abs(x) > 1e-9 for x in operands)
            return meaning(*map(f32, operands)) if in_range else None

        text = "\n".join(f"{step} : f32" for step in steps)
        return Op(text, ("f32",) * arity, "f32", without_subnormals)

    add, product = "%s = arith.addf %a, %b", "%p = arith.mulf %a, %b"
    constant = f"%k = arith.constant {big}"
    return [
        chain(3, lambda a, b, c: a * b + c, product, "%r = arith.addf %p, %c"),
        chain(3, lambda a, b, c: a + b + c, add, "%r = arith.addf %s, %c"),
        # Kahan's correction.
        chain(
            2, lambda a, b: a + b - a - b, add, "%t = arith.subf %s, %a", "%r = arith.subf %t, %b"
        ),
        chain(
            3,
            lambda a, b, c: a * b + a * c,
            *(product, "%q = arith.mulf %a, %c", "%r = arith.addf %p, %q"),
        ),
        chain(
            1,
            lambda a: a + f32(big) - f32(big),
            *(constant, "%s = arith.addf %a, %k", "%r = arith.subf %s, %k"),
        ),
        chain(
            1,
            lambda a: a * f32(big) / f32(big),
            *(constant, "%p = arith.mulf %a, %k", "%r = arith.divf %p, %k"),
        ),
        chain(1, lambda a: a + -a, "%n = arith.negf %a", "%r = arith.addf %a, %n"),
    ]
