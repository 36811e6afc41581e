"""Chooses the code for an arith or math op."""

from collections.abc import Sequence

from kernelpad.host.numbers import floats, integers
from kernelpad.host.numbers.floats import extreme, is_finite, is_nan, rounded, with_sign
from kernelpad.host.numbers.integers import Refuse, wrapped
from kernelpad.host.wasm.module import Function
from kernelpad.host.wasm.values import F32, F64, I32, I64, Type, Value, select
from kernelpad.ir.scalars import SMALLEST_NORMAL, Arithmetic
from kernelpad.ir.types import FLOAT_BITS

_ROUNDING = {"addf": "add", "subf": "sub", "mulf": "mul", "divf": "div"}
_KEEPING = {"negf": "neg", "absf": "abs", "roundeven": "nearest"}
_KEEPING |= {name: name for name in ("copysign", "ceil", "floor", "trunc")}
_TRIGONOMETRY = {
    f"{a}{name}{h}" for a in ("a", "") for name in ("sin", "cos", "tan") for h in ("h", "")
}
# Their last bit depends on the library.
INEXACT = _TRIGONOMETRY | {"atan2", "cbrt", "erf", "erfc", "powf", "fpowi"}
INEXACT |= {"exp", "exp2", "expm1", "log", "log2", "log10", "log1p"}


def holder(type: str) -> Type:
    if type in FLOAT_BITS:
        return F64 if type == "f64" else F32
    return integers.holder(type)


def compute(f: Function, op: Arithmetic, operands: Sequence[Value], refuse: Refuse) -> list[Value]:
    """The operands are locals or constants."""
    mnemonic, source, target = op.mnemonic, op.source, op.targets[0]
    if mnemonic == "select":
        return [select(*operands)]
    if mnemonic == "bitcast":
        return [_from_bits(f, _to_bits(f, operands[0], source), target)]
    if source in FLOAT_BITS:
        return [_of_floats(f, op, *operands)]
    if mnemonic == "cmpi":
        return [integers.compare(op.predicate, source, *operands)]
    if mnemonic.endswith("_extended"):
        return integers.extended(f, mnemonic, source, *operands)
    if target in FLOAT_BITS:
        return [_to_float(f, op, operands[0])]
    if len(operands) == 1:
        return [wrapped(integers.unary(mnemonic, source, operands[0]), target)]
    return [wrapped(integers.binary(f, mnemonic, source, operands[0], operands[1], refuse), target)]


def _to_bits(f: Function, x: Value, type: str) -> Value:
    if type == "f16":
        return wrapped(f.use(floats.f16_bits, x), "i16")
    return x.bitcast() >> 16 if type == "bf16" else x.bitcast() if type in FLOAT_BITS else x


def _from_bits(f: Function, bits: Value, type: str) -> Value:
    if type == "f16":
        return f.use(floats.f16_of_bits, bits)
    return (
        (bits << 16).bitcast() if type == "bf16" else bits.bitcast() if type in FLOAT_BITS else bits
    )


def _to_float(f: Function, op: Arithmetic, a: Value) -> Value:
    is_unsigned, (target,) = op.mnemonic == "uitofp", op.targets
    a = f.let((integers.unsigned if is_unsigned else integers.signed)(a, op.source))
    if target in ("f32", "f64"):
        return a.to(holder(target), is_unsigned=is_unsigned)
    if a.type == I64:  # To odd, if an f64 cannot hold it, so that rounding twice does no harm.
        is_long = (a if is_unsigned else abs(a)).op("ge_u", 1 << 53)
        a = select(is_long, (a | (a & 0x7FF) + 0x7FF) & ~0x7FF, a)
    return rounded(f, a.to(F64, is_unsigned=is_unsigned), target)


def _of_floats(f: Function, op: Arithmetic, x: Value, *others: Value) -> Value:
    """Those that WebAssembly can do at the operands' own width."""
    mnemonic, target = op.mnemonic, op.targets[0]
    if mnemonic in _KEEPING:
        return x.op(_KEEPING[mnemonic], *others)
    if mnemonic in _ROUNDING:  # An f32 has digits enough that a narrow float rounds twice unharmed.
        wide = F64 if target == "bf16" else x.type
        return rounded(f, x.to(wide).op(_ROUNDING[mnemonic], others[0].to(wide)), target)
    match mnemonic:
        case "cmpf":
            return floats.compare(op.predicate, x, *others)
        case "minimumf" | "maximumf" | "minnumf" | "maxnumf":
            return extreme(x, others[0], mnemonic[:3], keeps_nan="num" not in mnemonic)
        case "clampf":
            below = f.let(extreme(x, others[1], "min", keeps_nan=True))
            return extreme(below, others[0], "max", keeps_nan=True)
        case "isnan":
            return is_nan(x)
        case "isinf":
            return abs(x).eq(float("inf"))
        case "isfinite":
            return is_finite(x)
        case "isnormal":
            return is_finite(x) & (abs(x) >= SMALLEST_NORMAL[op.source])
        case "round":
            whole = f.let(abs(x).op("floor"))
            return with_sign(whole + (abs(x) - whole >= 0.5).to(x.type), x)
        case "sqrt":
            return rounded(f, _root(x), target)
        case "fptosi" | "fptoui":  # Out of range is poison, so any value will do.
            x = f.let(x.to(F64))
            large = x.to(I64, is_unsigned=True) if integers.holder(target) == I64 else 0
            whole = select(abs(x) < 2.0**63, x.to(I64), large)
            return wrapped(select(is_finite(x), whole, 0), target)
    wide = (f.let(each.to(F64) if each.type == F32 else each) for each in (x, *others))
    return rounded(f, _of_doubles(f, op, *wide), target)


def _root(x: Value) -> Value:
    return select(x < 0, x.like(float("nan")), x.op("sqrt"))


def _of_doubles(f: Function, op: Arithmetic, x: Value, *others: Value) -> Value:
    match op.mnemonic:
        case "extf" | "truncf":
            return x
        case "rsqrt":
            return 1 / _root(x)
        case "remf":
            return f.use(floats.remainder, x, *others)
        case "fma" if op.source == "f64":
            return f.use(floats.fused_multiply_add, x, *others)
        case "fma":
            return floats.sum_to_odd(f, x * others[0], others[1])
    from kernelpad.host.numbers import elementary  # It works out its constants.

    if op.mnemonic == "fpowi":  # As a float, a huge exponent would be even.
        size = f.use(elementary.powf, abs(x), others[0].to(F64))
        return with_sign(size, select(others[0].to(I32) & 1, x, 1.0))
    assert op.mnemonic in INEXACT
    return f.use(getattr(elementary, op.mnemonic), x, *others)
