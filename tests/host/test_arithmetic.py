"""Each compiled op against `ir/scalars.py`."""

import math
import random
import struct
from itertools import product

import pytest
import wasmtime

from kernelpad.host.numbers.arithmetic import INEXACT
from kernelpad.host.operations import operations_module
from kernelpad.ir.diagnostics import Fault
from kernelpad.ir.scalars import PREDICATES, Arithmetic, fit, from_bits, functions_for, to_bits
from kernelpad.ir.types import FLOAT_BITS, HOST_SCALARS

INTEGERS, FLOATS = ("i1", "i8", "i16", "i32", "i64"), tuple(FLOAT_BITS)
ON_INTEGERS = {
    1: "absi ctlz cttz ctpop",
    2: "addi subi muli andi ori xori divsi remsi floordivsi ceildivsi divui remui ceildivui "
    "shli shrsi shrui minsi maxsi minui maxui ipowi",
}
ON_FLOATS = {
    1: "negf absf ceil floor trunc round roundeven sqrt rsqrt",
    2: "addf subf mulf divf remf copysign maximumf minimumf maxnumf minnumf",
    3: "fma clampf",
}
# The units in the last place by which an f64 may differ from the C library's, where not 1.
ULPS = dict.fromkeys(["tan", "asin", "acos", "sinh", "cosh", "asinh", "acosh", "atanh", "erf"], 2)
ULPS |= {"log10": 2, "tanh": 3, "cbrt": 3, "erfc": 6}
SAMPLES = 150


def operations(type):
    def op(mnemonic, arity=1, targets=(type,), predicate=""):
        return Arithmetic(mnemonic, type, targets, predicate), (type,) * arity

    is_float = type in FLOATS
    for arity, names in (ON_FLOATS if is_float else ON_INTEGERS).items():
        yield from (op(name, arity) for name in names.split())
    comparison = "cmpf" if is_float else "cmpi"
    yield from (op(comparison, 2, ("i1",), each) for each in PREDICATES[f"arith.{comparison}"])
    for other, bits in HOST_SCALARS.items():
        if bits == HOST_SCALARS[type] and other != type:
            yield op("bitcast", 1, (other,))
        if is_float:
            names = ["truncf"] if other in FLOATS else ["fptosi", "fptoui"]
        else:
            names = ["sitofp", "uitofp"] if other in FLOATS else ["index_cast", "index_castui"]
        yield from (op(name, 1, (other,)) for name in names)
    if is_float:
        yield from (op(name, 1, ("i1",)) for name in ("isnan", "isinf", "isfinite", "isnormal"))
        yield from (op(n, 1 + (n in ("atan2", "powf"))) for n in sorted(INEXACT - {"fpowi"}))
        yield from ((op("fpowi")[0], (type, exponent)) for exponent in ("i8", "i64"))
    else:
        yield op("addui_extended", 2, (type, "i1"))
        yield from (op(f"mul{sign}i_extended", 2, (type, type)) for sign in "su")


def edges(type):
    bits = HOST_SCALARS[type]
    if type in INTEGERS:
        return [*{fit(type)(n) for n in (0, 1, -1, 3, bits, 1 << bits - 1, (1 << bits - 1) - 1)}]
    largest = from_bits(to_bits(math.inf, type) - 1, type)
    sizes = (0.0, from_bits(1, type), 0.5, 1.0, 3.0, largest, math.inf)
    return [math.nan, *sizes, *(-size for size in sizes)]


def sample(type, chance):
    bits = HOST_SCALARS[type]
    if type in INTEGERS:
        return fit(type)(chance.choice((1, -1)) * chance.getrandbits(chance.randint(1, bits)))
    if chance.random() < 0.3:
        value = from_bits(chance.getrandbits(bits), type)
        return value if value == value else math.nan
    return fit(type)(chance.uniform(-1, 1) * chance.choice((1e-5, 1, 1, 4, 30, 750, 1e7)))


def cases(op, types, chance):
    corners = [*product(*map(edges, types))]
    yield from chance.sample(corners, min(len(corners), 2 * SAMPLES))
    yield from ([sample(type, chance) for type in types] for _ in range(SAMPLES))
    if op.mnemonic == "fma":  # Sums that cancel, and results near the smallest normal number.
        tiny, narrow = math.sqrt(from_bits(1, op.source)), fit(op.source)
        for _ in range(4 * SAMPLES):
            a, b = sample(op.source, chance), sample(op.source, chance)
            yield a, b, narrow(-a * b)
            scale = tiny * 2.0 ** (HOST_SCALARS[op.source] * chance.uniform(0.3, 0.45))
            a, b = (narrow(chance.uniform(-1, 1) * scale) for _ in range(2))
            yield a, b, narrow(a * b * chance.choice((0.001, 1, -0.7)))


def agree(op, operands, found, wanted):
    if op.mnemonic in ("fptosi", "fptoui") and not -(2**63) < operands[0] < 2**63:
        return found == wanted or op.targets != ("i64",) or not 0 < operands[0] < 2**64  # Poison.
    if not isinstance(wanted, float) or wanted != wanted:
        return found == wanted or (found != found and wanted != wanted)
    if op.mnemonic in INEXACT and op.source == "f64" and wanted and math.isfinite(wanted):
        return abs(found - wanted) <= ULPS.get(op.mnemonic, 1) * math.ulp(wanted)
    return struct.pack("<d", found) == struct.pack("<d", wanted)


def load(ops):
    store = wasmtime.Store()
    module = wasmtime.Module(store.engine, operations_module(ops))
    exports = wasmtime.Instance(store, module, []).exports(store)
    return [lambda *values, f=exports[str(at)]: f(store, *values) for at in range(len(ops))]


@pytest.mark.parametrize("type", INTEGERS + FLOATS)
def test_every_op_computes_what_the_definition_does(type):
    ops, chance, wrong = [*operations(type)], random.Random(type), {}
    for (op, types), compiled in zip(ops, load(ops), strict=True):
        functions = functions_for(op, len(types))
        for operands in cases(op, types, chance):
            try:
                wanted = [function(*operands) for function in functions]
            except Fault:
                with pytest.raises(wasmtime.Trap, match="unreachable"):
                    compiled(*operands)
                continue
            found = compiled(*operands)
            pairs = zip(found if len(wanted) > 1 else [found], wanted, strict=True)
            if not all(agree(op, operands, *pair) for pair in pairs):
                wrong.setdefault(op, (operands, found, wanted))
    assert not wrong


def test_results_that_a_float_can_hold_are_exact():
    names = {"powf": 2, "exp2": 1, "log2": 1, "log10": 1, "cbrt": 1}
    ops = [(Arithmetic(name, "f64", ("f64",)), ("f64",) * arity) for name, arity in names.items()]
    power, exp2, log2, log10, cbrt = load(ops)
    for n in range(-1074, 1024, 7):
        assert (exp2(float(n)), log2(2.0**n), power(2.0, float(n))) == (2.0**n, n, 2.0**n)
    for n in range(23):
        assert (power(10.0, float(n)), log10(float(10**n))) == (10**n, n)
    for n in map(float, range(-300, 300)):
        assert (power(n, 2.0), power(n, 5.0), power(n * n, 0.5)) == (n * n, n**5, abs(n))
        assert cbrt(n**3) == n
