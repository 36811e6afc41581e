"""The scalar ops that JavaScript can say in a few words. WebAssembly does the others."""

from collections.abc import Sequence

from kernelpad.executable.code import Instruction
from kernelpad.ir.types import INTEGER_BITS

_ORDER = {"eq": "===", "ne": "!==", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_BITWISE = {"andi": "{a} & {b}", "ori": "{a} | {b}", "xori": "{a} ^ {b}"}
# Of signed operands `a` and `b`, or unsigned `ua` and `ub`. `d` and `ud` are `b` as a divisor.
_FITTING = {
    "minsi": "{a} < {b} ? {a} : {b}",
    "maxsi": "{a} > {b} ? {a} : {b}",
    "minui": "{ua} < {ub} ? {a} : {b}",
    "maxui": "{ua} > {ub} ? {a} : {b}",
    "remsi": "{a} % {d}",
    "extsi": "{a}",
    "extui": "{ua}",
}
_WRAPPING = {
    "addi": "{a} + {b}",
    "subi": "{a} - {b}",
    "muli": "{a} * {b}",
    "divsi": "{a} / {d}",
    "divui": "{ua} / {ud}",
    "remui": "{ua} % {ud}",
    "floordivsi": "floorDivide({a}, {d})",
    "ceildivsi": "ceilDivide({a}, {d})",
    "ceildivui": "ceilDivide({ua}, {ud})",
    "trunci": "{a}",
    "index_cast": "{a}",
    "index_castui": "{ua}",
}
# An f64 has room enough that to round one of these again gives the right f32.
_FLOAT = {"addf": "{a} + {b}", "subf": "{a} - {b}", "mulf": "{a} * {b}", "divf": "{a} / {b}"}


def expression(op: Instruction, operands: Sequence[str]) -> str | None:
    """Integers are signed bigints, and an i1 is 0n or 1n."""
    mnemonic, source, (target, *_) = (op.details[key] for key in ("mnemonic", "source", "targets"))
    a, b = operands[0], operands[-1]
    if mnemonic == "select":
        return f"{a} ? {operands[1]} : {b}"
    if mnemonic in _BITWISE:
        return _BITWISE[mnemonic].format(a=a, b=b)
    if mnemonic in _FLOAT and target in ("f32", "f64"):
        exact = _FLOAT[mnemonic].format(a=a, b=b)
        return exact if target == "f64" else f"Math.fround({exact})"
    if source not in INTEGER_BITS or target not in INTEGER_BITS:
        return None
    bits = INTEGER_BITS[source]
    ua, ub = (x if x[0].isdigit() or bits == 1 else f"unsigned({bits}, {x})" for x in (a, b))
    if bits == 1:
        a, b = f"(-{a})", f"(-{b})"
    if mnemonic == "cmpi":
        predicate = op.details["predicate"]
        left, right = (
            (a, b) if predicate[0] == "s" or (bits > 1 and not predicate[2:]) else (ua, ub)
        )
        return f"BigInt({left} {_ORDER[predicate[-2:]]} {right})"
    d, ud = (x if x[0] in "123456789" else f"divisor({op.line or 0}, {x})" for x in (b, ub))
    if not (text := (_FITTING | _WRAPPING).get(mnemonic, "")):
        return None
    text = text.format(a=a, b=b, ua=ua, ub=ub, d=d, ud=ud)
    if target == "i1":
        return f"unsigned(1, {text})"
    return text if mnemonic in _FITTING else f"signed({INTEGER_BITS[target]}, {text})"
