"""How each arith, math and vector op is spelt in WGSL.

An integer of up to 32 bits is an `i32`, which an op that reads it as unsigned converts for its own
use. So does one that may wrap around, for WebKit leaves signed overflow undefined. An i64 or f64 is
a `vec2u`. An op that has a helper in `library/` is a call to it.
"""

from collections.abc import Sequence
from dataclasses import replace

from xdsl.ir import Operation, SSAValue

from kernelpad.ir.builder import constant_of, producer
from kernelpad.ir.dialects.vector import ShuffleOp
from kernelpad.ir.scalars import predicate_of
from kernelpad.ir.types import LANES, is_vector, scalar_of
from kernelpad.wgsl.helpers import library
from kernelpad.wgsl.syntax import (
    TWO_WORDS,
    Binds,
    Expr,
    binary,
    call,
    combine,
    grouped,
    literal,
    prefix,
    signed,
    splat,
    type_name,
    unsigned,
)

COMPONENTS = "xyzw"

_OPERATORS = {
    **{"addi": "+", "subi": "-", "muli": "*", "divsi": "/", "andi": "&", "ori": "|", "xori": "^"},
    **{"addf": "+", "subf": "-", "mulf": "*", "divf": "/"},
}
_WRAPPING = ("addi", "subi", "muli")
_BITWISE = ("andi", "ori", "xori")
_UNSIGNED_READERS = {
    f"arith.{name}" for name in (*_WRAPPING, *_BITWISE, "shli", "shrui", "divui", "remui")
}
# No finite result of these is above 2^126.
_MODEST = (
    *("arith.sitofp", "arith.uitofp", "math.sqrt", "math.rsqrt", "math.cbrt"),
    *("math.log", "math.sin", "math.cos", "math.tanh"),
)
_BLIND_TO_SUBNORMALS = ("arith.addf", "arith.subf", "arith.mulf", "math.exp")
_LOGIC = {"andi": "&&", "ori": "||", "xori": "!="}
_ORDER = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_BUILTINS = {
    **{"minsi": "min", "maxsi": "max", "absf": "abs", "roundeven": "round"},
    **{"ctlz": "countLeadingZeros", "cttz": "countTrailingZeros", "ctpop": "countOneBits"},
    **{name: name for name in ("trunc", "fma")},
    **{"sitofp": "f32", "fptosi": "i32", "extui": "i32"},
}
# Each helper tests an ordered predicate; its negation is the unordered one beside it.
_FLOAT_TESTS = {
    "is_ordered": ("ord", "uno"),
    "is_equal": ("oeq", "une"),
    "is_unequal": ("one", "ueq"),
    "is_less": ("olt", "uge"),
    "is_at_most": ("ole", "ugt"),
    "is_greater": ("ogt", "ule"),
    "is_at_least": ("oge", "ult"),
}


def spell(op: Operation, operands: Sequence[Expr], indices_wrap: bool) -> list[Expr]:
    """An expression for each result. Unless `indices_wrap`, every index is known to fit."""
    dialect, _, mnemonic = op.name.partition(".")
    if dialect == "vector":
        return [_lanes(op, mnemonic, operands)]
    is_long = scalar_of(op.operands[0]) == "i64"
    if mnemonic == "addui_extended":
        a, b = operands
        total = call("addi_i64", a, b) if is_long else _in_u32(op, a, "+", b)
        return [total, _compare_integers("ult", total, a, is_long)]
    if mnemonic in ("mulsi_extended", "mului_extended"):
        a, b = operands
        high = call(f"mulhi{mnemonic[3:5]}_{'i64' if is_long else 'i32'}", a, b)
        return [call("muli_i64", a, b) if is_long else _in_u32(op, a, "*", b), high]
    if helper := _helper_for(op, mnemonic):
        return [_call_by_lanes(op, helper, *operands)]
    type, a, b = scalar_of(op.results[0]), operands[0], operands[-1]
    may_wrap = mnemonic in _WRAPPING and (type != "index" or indices_wrap)
    saves_a_cast = mnemonic in _BITWISE and type == "i32" and "i32" in (a.operator, b.operator)
    if may_wrap or saves_a_cast:
        return [_in_u32(op, a, _OPERATORS[mnemonic], b)]
    return [_single(op, mnemonic, operands)]


def is_read_unsigned(value: SSAValue) -> bool:
    """Then a name for it is best given to the u32."""
    users = (use.operation.name for use in value.uses)
    return scalar_of(value) == "i32" and not _UNSIGNED_READERS.isdisjoint(users)


def _in_u32(op: Operation, a: Expr, operator: str, b: Expr) -> Expr:
    if operator == "+" and b.number is not None and b.number < 0:
        operator, b = "-", replace(literal(-b.number, "i32"), lines=b.lines)
    lanes = is_vector(op.results[0])
    return signed(_arithmetic(unsigned(a, lanes), operator, unsigned(b, lanes)), lanes)


def _helper_for(op: Operation, mnemonic: str) -> str | None:
    source, target = (
        scalar_of(value).replace("index", "i32") for value in (op.operands[0], op.results[0])
    )
    if source == "f32" and mnemonic in ("negf", "absf") and _hides_subnormals(op.results[0]):
        return None
    if mnemonic.startswith("index_cast"):  # Signed or not, an index stands for its extension.
        mnemonic = "extsi"
    elif (mnemonic, target) == ("fptoui", "i64"):
        mnemonic = "fptosi"
    names = (f"{mnemonic}_{source}_{target}", f"{mnemonic}_{source}")
    return next((name for name in names if name in library()), None)


def _hides_subnormals(value: SSAValue) -> bool:
    return all(use.operation.name in _BLIND_TO_SUBNORMALS for use in value.uses)


def _call_by_lanes(op: Operation, helper: str, *operands: Expr, then: Sequence[Expr] = ()) -> Expr:
    """Helpers take scalars. `then` are further arguments, the same for each lane."""
    if not is_vector(op.results[0]):
        return call(helper, *operands, *then)
    lanes = (call(helper, *(_member(x, lane) for x in operands), *then) for lane in COMPONENTS)
    return call(type_name(op.results[0].type), *lanes)


def _member(x: Expr, name: str) -> Expr:
    return combine(f"{grouped(x, Binds.ATOM)}.{name}", [x])


def _single(op: Operation, mnemonic: str, operands: Sequence[Expr]) -> Expr:
    a, b = operands[0], operands[-1]
    source, target = scalar_of(op.operands[0]), scalar_of(op.results[0])
    if mnemonic == "select":
        return call("select", b, operands[1], a) if target in TWO_WORDS else _select(*operands)
    if source == "i1" and mnemonic in _LOGIC:
        is_not = mnemonic == "xori" and b.number == 1
        return prefix("!", a) if is_not else binary(a, _LOGIC[mnemonic], b)
    if special := _unfoldable(op, mnemonic, a, b):
        return special
    if mnemonic == "divf" and not _is_modest(op.operands[1]):
        return call(f"divide_{type_name(op.results[0].type)}", a, b)
    if mnemonic in _OPERATORS:
        return _arithmetic(a, _OPERATORS[mnemonic], b)
    match mnemonic:
        case "index_cast" | "index_castui" | "trunci":
            word = signed(_member(a, "x")) if source == "i64" else a
            return _low_bit(word) if target == "i1" else word
        case "extsi" | "extf":  # Of a narrow type, which is held that way already.
            return a
        case "negf":
            return prefix("-", a)
        case "divui" | "remui":
            return signed(binary(unsigned(a), "/" if mnemonic == "divui" else "%", unsigned(b)))
        case "minui" | "maxui":
            return signed(call(mnemonic[:3], unsigned(a), unsigned(b)))
        case "shrsi":
            value = a if a.number is None else call("i32", a)  # A bare literal would have 64 bits.
            return binary(value, ">>", unsigned(b))
        case "shli" | "shrui":
            return signed(binary(unsigned(a), "<<" if mnemonic == "shli" else ">>", unsigned(b)))
        case "fptoui":
            return signed(call("u32", a))
        case "bitcast":
            name = type_name(op.results[0].type)
            return a if name == type_name(op.operands[0].type) else call(f"bitcast<{name}>", a)
        case "cmpi":
            return _compare_integers(predicate_of(op), a, b, source == "i64")
        case "cmpf":
            return _compare_floats(predicate_of(op), a, b, source == "f64")
    return call(_BUILTINS[mnemonic], *operands)


def _low_bit(a: Expr) -> Expr:
    return binary(binary(a, "&", literal(1, "i32")), "!=", literal(0, "i32"))


def _arithmetic(a: Expr, operator: str, b: Expr) -> Expr:
    if operator in "&|^":  # The others take a scalar beside a vector.
        return binary(a, operator, b)
    if a.operator == "splat" and a.inner and b.operator != "splat":
        a = replace(a.inner, lines=a.lines)
    elif b.operator == "splat" and b.inner:
        b = replace(b.inner, lines=b.lines)
    if operator == "+" and b.number is not None and b.text.startswith("-"):
        operator, b = "-", replace(b, text=b.text[1:], binds=Binds.ATOM)
    return binary(a, operator, b)


def _unfoldable(op: Operation, mnemonic: str, a: Expr, b: Expr) -> Expr | None:
    """Drivers fold these as if no float were infinite and zero had no sign."""

    def by_lanes(helper: str, x: Expr, *signs: str) -> Expr:
        return _call_by_lanes(op, helper, x, then=[Expr(sign) for sign in signs])

    def sign(constant: str) -> str:
        return "0x80000000u" if constant.startswith("-") else "0u"

    left, right = _constant_text(op.operands[0]), _constant_text(op.operands[-1])
    match mnemonic, left, right:
        case "subf" | "divf", _, _ if op.operands[0] is op.operands[1]:
            return by_lanes("minus_itself" if mnemonic == "subf" else "over_itself", a)
        case ("addf", _, "0.0") | ("subf", _, "-0.0"):
            return by_lanes("plus_zero", a)
        case "addf", "0.0", _:
            return by_lanes("plus_zero", b)
        case "subf", "0.0", _:
            return by_lanes("plus_zero", prefix("-", b))
        case ("mulf", _, "0.0" | "-0.0") | ("divf", _, "inf" | "-inf"):
            return by_lanes("times_zero", a, sign(right))
        case "mulf", "0.0" | "-0.0", _:
            return by_lanes("times_zero", b, sign(left))
        case "divf", _, "0.0" | "-0.0":
            return by_lanes("over_zero", a, sign(right))
        case "divf", "0.0" | "-0.0", _:
            return by_lanes("zero_over", b, sign(left))
    return None


def _constant_text(value: SSAValue) -> str:
    """Of a constant or its splat. As numbers, the two zeros would match each other."""
    return repr(constant_of(_unsplatted(value)))


def _unsplatted(value: SSAValue) -> SSAValue:
    broadcast = producer(value, "vector.broadcast")
    return broadcast.operands[0] if broadcast else value


def _is_modest(divisor: SSAValue) -> bool:
    """True if its reciprocal cannot be subnormal."""
    divisor = _unsplatted(divisor)
    if lanes := producer(divisor, "vector.from_elements"):
        return all(map(_is_modest, lanes.operands))
    if (number := constant_of(divisor)) is not None:
        return not abs(number) > 2.0**126
    return producer(divisor, *_MODEST) is not None


def _select(condition: Expr, if_true: Expr, if_false: Expr) -> Expr:
    arms = (if_false, if_true)
    # Mesa turns a choice of -1.0 or 0.0 into a negated flag, whose zero is -0.
    if {repr(arm.number) for arm in arms} == {"-1.0", "0.0"}:
        integers = (literal(int(arm.number or 0), "i32") for arm in arms)
        return call("f32", call("select", *integers, condition))
    return call("select", *arms, condition)


def _compare_integers(predicate: str, a: Expr, b: Expr, is_long: bool) -> Expr:
    order = predicate[-2:]
    if not is_long:
        sides = (unsigned(a), unsigned(b)) if predicate[0] == "u" else (a, b)
        return binary(sides[0], _ORDER[order], sides[1])
    helper = "eq_i64" if order in ("eq", "ne") else f"{predicate[0]}lt_i64"
    test = call(helper, b, a) if order in ("gt", "le") else call(helper, a, b)
    return prefix("!", test) if order in ("ne", "le", "ge") else test


def _compare_floats(predicate: str, a: Expr, b: Expr, is_double: bool) -> Expr:
    for helper, predicates in _FLOAT_TESTS.items():
        if predicate in predicates:
            test = call(f"{helper}_f64" if is_double else helper, a, b)
            return test if predicate == predicates[0] else prefix("!", test)
    return literal(predicate == "true", "i1")


def _lanes(op: Operation, mnemonic: str, operands: Sequence[Expr]) -> Expr:
    first, last = operands[0], operands[-1]
    if mnemonic == "extract":
        lane = f"[{last}]" if last.number is None else f".{COMPONENTS[int(last.number)]}"
        return combine(grouped(first, Binds.ATOM) + lane, operands)
    if isinstance(op, ShuffleOp):
        start = op.start.value.data
        pieces = ((first, COMPONENTS[start:LANES]), (last, COMPONENTS[:start]))
        operands = [_member(vector, lanes) for vector, lanes in pieces]
    type = type_name(op.results[0].type)
    return splat(type, first) if mnemonic == "broadcast" else call(type, *operands)
