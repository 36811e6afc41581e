"""WGSL expressions, with just the parentheses that both Tint and naga need."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

from xdsl.ir import Attribute

from kernelpad.ir.scalars import Scalar, fit, shortest, to_bits
from kernelpad.ir.types import element_of, name_of

TWO_WORDS = ("i64", "f64")
LEAST_I32 = -(2**31)
_SCALARS = {
    "i1": "bool",
    **dict.fromkeys(("i8", "i16", "i32", "index"), "i32"),
    **dict.fromkeys(("f16", "bf16", "f32"), "f32"),
    **dict.fromkeys(TWO_WORDS, "vec2u"),
}


class Binds(IntEnum):
    """How tightly an expression holds together. WGSL gives the loose ones no order."""

    LOOSE = 0
    COMPARISON = 1
    SUM = 2
    PRODUCT = 3
    UNARY = 4
    ATOM = 5


@dataclass(frozen=True)
class Expr:
    text: str
    binds: Binds = Binds.ATOM
    lines: frozenset[int] = frozenset()  # Of the source.
    variables: frozenset[str] = frozenset()  # The `var`s that it reads.
    operator: str | None = None
    inner: "Expr | None" = None  # What is inside `i32(...)` of a u32, `!...` or a splat.
    number: Scalar | None = None  # For a constant.

    def __str__(self) -> str:
        return self.text


def type_name(type: Attribute) -> str:
    scalar = _SCALARS[name_of(element_of(type))]
    return f"vec4{scalar[0]}" if name_of(type) == "vector" else scalar


def combine(text: str, parts: Sequence[Expr], binds: Binds = Binds.ATOM) -> Expr:
    lines = frozenset[int]().union(*(part.lines for part in parts))
    return Expr(text, binds, lines, frozenset[str]().union(*(part.variables for part in parts)))


def grouped(expr: Expr, at_least: Binds) -> str:
    return expr.text if expr.binds >= at_least else f"({expr})"


def call(function: str, *arguments: Expr) -> Expr:
    # `f(a < b, c > d)` would parse as a template.
    texts = [grouped(a, Binds.SUM) if "<" in a.text else a.text for a in arguments[:-1]]
    return combine(f"{function}({', '.join([*texts, *map(str, arguments[-1:])])})", arguments)


def binary(a: Expr, operator: str, b: Expr) -> Expr:
    if operator in ("+", "-", "*", "/", "%"):
        binds = Binds.SUM if operator in "+-" else Binds.PRODUCT
        left, right = binds, Binds(binds + 1)
    elif operator in ("&&", "||"):
        binds, right = Binds.LOOSE, Binds.COMPARISON
        left = Binds.LOOSE if a.operator == operator else right
    elif operator in ("&", "|", "^", "<<", ">>"):
        binds, left, right = Binds.LOOSE, Binds.UNARY, Binds.UNARY
    else:
        binds, left, right = Binds.COMPARISON, Binds.SUM, Binds.SUM
    text = f"{grouped(a, left)} {operator} {grouped(b, right)}"
    return replace(combine(text, (a, b), binds), operator=operator)


def prefix(operator: str, a: Expr) -> Expr:
    if operator == "!" and a.operator == "!" and a.inner:
        return replace(a.inner, lines=a.lines)
    whole = combine(f"{operator}{grouped(a, Binds.ATOM)}", [a], Binds.UNARY)
    return replace(whole, operator=operator if operator == "!" else None, inner=a)


def unsigned(a: Expr, is_vector: bool = False) -> Expr:
    if a.number is not None and not (a.number >= 0 and a.text.isidentifier()):
        return Expr(f"{int(a.number) % 2**32}u", lines=a.lines)
    if a.operator == "i32" and a.inner:
        return replace(a.inner, lines=a.lines)
    if a.operator == "splat" and a.inner:
        return replace(splat("vec4u", unsigned(a.inner)), lines=a.lines)
    return call("vec4u" if is_vector else "u32", a)


def signed(a: Expr, is_vector: bool = False) -> Expr:
    return replace(call("vec4i" if is_vector else "i32", a), operator="i32", inner=a)


def splat(type: str, a: Expr) -> Expr:
    return replace(call(type, a), operator="splat", inner=a)


def literal(value: Scalar, type: str) -> Expr:
    if type == "i1":
        return Expr("true" if value else "false", number=value)
    if type in TWO_WORDS:
        return Expr(_two_words(value, type), number=value)
    if _SCALARS[type] == "i32":
        value = fit("i32")(value)
        text = "least_i32()" if value == LEAST_I32 else str(value)
    elif not math.isfinite(value) or (abs(value) < 2.0**-126 and to_bits(value, "f32")):
        # No literal spells these, or none is sure to survive.
        text = f"from_bits({to_bits(value, 'f32'):#010x}u)"
    else:
        text = _shortest_decimal(value)
    return Expr(text, Binds.UNARY if text[0] == "-" else Binds.ATOM, number=value)


def _two_words(value: Scalar, type: str) -> str:
    high, low = divmod(to_bits(value, type), 2**32)
    if type == "i64" and high == 0:
        return f"vec2u({low}u, 0u)"
    return f"vec2u({low:#x}u, {high:#x}u /* {value} */)"


def _shortest_decimal(value: float) -> str:
    # Tint refuses a decimal above the largest f32, even one that rounds to it.
    if abs(value) < 3.4e38:
        return repr(shortest(value, "f32"))
    return value.hex().replace("0000000p", "p")
