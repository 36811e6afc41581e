"""How each arith, math and vector op is spelt in WGSL.

Every integer is an `i32`. An op that reads its bits as unsigned converts them for its own use.
"""

from collections.abc import Sequence
from dataclasses import replace

from xdsl.ir import Operation, SSAValue

from kernelpad.core.scalars import predicate_of
from kernelpad.core.types import LANES, is_vector, scalar_of
from kernelpad.frontend.vector import ShuffleOp
from kernelpad.lower.builder import constant_of, producer
from kernelpad.wgsl.helpers import library
from kernelpad.wgsl.syntax import (
    Binds,
    Expr,
    binary,
    call,
    combine,
    grouped,
    literal,
    prefix,
    signed,
    type_name,
    unsigned,
)

COMPONENTS = "xyzw"

_OPERATORS = {
    **{"addi": "+", "subi": "-", "muli": "*", "divsi": "/", "andi": "&", "ori": "|", "xori": "^"},
    **{"addf": "+", "subf": "-", "mulf": "*", "divf": "/"},
}
_LOGIC = {"andi": "&&", "ori": "||", "xori": "!="}
_ORDER = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_BUILTINS = {
    **{"minsi": "min", "maxsi": "max", "absi": "abs", "absf": "abs", "roundeven": "round"},
    **{"ctlz": "countLeadingZeros", "cttz": "countTrailingZeros", "ctpop": "countOneBits"},
    **{name: name for name in ("floor", "ceil", "trunc", "fma")},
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


def spell(op: Operation, operands: Sequence[Expr]) -> list[Expr]:
    """An expression for each result."""
    dialect, _, mnemonic = op.name.partition(".")
    if dialect == "vector":
        return [_lanes(op, mnemonic, operands)]
    if mnemonic == "addui_extended":
        total = binary(operands[0], "+", operands[1])
        return [total, binary(unsigned(total), "<", unsigned(operands[0]))]
    if mnemonic in ("mulsi_extended", "mului_extended"):
        high = call(f"mulhi{mnemonic[3:5]}_i32", *operands)
        return [binary(operands[0], "*", operands[1]), high]
    return [_single(op, mnemonic, operands)]


def _single(op: Operation, mnemonic: str, operands: Sequence[Expr]) -> Expr:
    a, b = operands[0], operands[-1]
    source = scalar_of(op.operands[0])
    if mnemonic == "select":
        return _select(*operands)
    if source == "i1" and mnemonic in _LOGIC:
        is_not = mnemonic == "xori" and b.number == 1
        return prefix("!", a) if is_not else binary(a, _LOGIC[mnemonic], b)
    if special := _unfoldable(op, mnemonic, a, b):
        return special
    if mnemonic in _OPERATORS:
        return _arithmetic(a, _OPERATORS[mnemonic], b)
    if (helper := f"{mnemonic}_{'f32' if source == 'f32' else 'i32'}") in library():
        return call(helper, *operands)
    match mnemonic:
        case "index_cast" | "index_castui":
            return a if scalar_of(op.results[0]) != "i1" else _low_bit(a)
        case "trunci":
            return _low_bit(a)
        case "negf":
            return prefix("-", a)
        case "divui" | "remui":
            return signed(binary(unsigned(a), "/" if mnemonic == "divui" else "%", unsigned(b)))
        case "minui" | "maxui":
            return signed(call(mnemonic[:3], unsigned(a), unsigned(b)))
        case "shli" | "shrsi":
            value = a if a.number is None else call("i32", a)  # A bare literal would have 64 bits.
            return binary(value, "<<" if mnemonic == "shli" else ">>", unsigned(b))
        case "shrui":
            return signed(binary(unsigned(a), ">>", unsigned(b)))
        case "fptoui":
            return signed(call("u32", a))
        case "bitcast":
            target = type_name(op.results[0].type)
            return a if target == type_name(op.operands[0].type) else call(f"bitcast<{target}>", a)
        case "cmpi":
            predicate = predicate_of(op)
            sides = (unsigned(a), unsigned(b)) if predicate[0] == "u" else (a, b)
            return binary(sides[0], _ORDER[predicate[-2:]], sides[1])
        case "cmpf":
            return _compare_floats(predicate_of(op), a, b)
    return call(_BUILTINS[mnemonic], *operands)


def _low_bit(a: Expr) -> Expr:
    return binary(binary(a, "&", literal(1, "i32")), "!=", literal(0, "i32"))


def _arithmetic(a: Expr, operator: str, b: Expr) -> Expr:
    # These operators take a scalar beside a vector.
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
        if not is_vector(op.results[0]):
            return call(helper, x, *map(Expr, signs))
        lanes = (combine(f"{grouped(x, Binds.ATOM)}.{lane}", [x]) for lane in COMPONENTS)
        return call("vec4f", *(call(helper, lane, *map(Expr, signs)) for lane in lanes))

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
    splat = producer(value, "vector.broadcast")
    return repr(constant_of(splat.operands[0] if splat else value))


def _select(condition: Expr, if_true: Expr, if_false: Expr) -> Expr:
    arms = (if_false, if_true)
    # Mesa turns a choice of -1.0 or 0.0 into a negated flag, whose zero is -0.
    if {repr(arm.number) for arm in arms} == {"-1.0", "0.0"}:
        integers = (literal(int(arm.number or 0), "i32") for arm in arms)
        return call("f32", call("select", *integers, condition))
    return call("select", *arms, condition)


def _compare_floats(predicate: str, a: Expr, b: Expr) -> Expr:
    for helper, predicates in _FLOAT_TESTS.items():
        if predicate in predicates:
            test = call(helper, a, b)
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
        operands = [combine(f"{grouped(v, Binds.ATOM)}.{lanes}", [v]) for v, lanes in pieces]
    vector = call(type_name(op.results[0].type), *operands)
    return replace(vector, operator="splat", inner=first) if mnemonic == "broadcast" else vector
