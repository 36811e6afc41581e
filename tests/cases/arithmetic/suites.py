"""Which ops share a program, and their variants: with constant operands, and in dead code."""

import itertools
import math
import re
from dataclasses import replace

import numpy as np

from tests.cases.arithmetic import casts, oracle
from tests.cases.arithmetic.formats import FLOATS
from tests.cases.arithmetic.oracle import Op
from tests.cases.arithmetic.samples import edge_values

NATIVE_TYPES = ["f32", "i32", "i1", "index"]
TYPES = [*NATIVE_TYPES, "f16", "bf16", "f64", "i8", "i16", "i64"]
OPTIONS = {"strict": {"float": "strict"}, "f64 as f32": {"f64": "f32"}}


def literal(value, type):
    if type == "i1":
        return "true" if value else "false"
    if type in FLOATS:
        return f"0x{FLOATS[type].to_bits(value):X} : {type}"
    return f"{value} : {type}"


def with_constants(op, constants):
    """`op` with the operands at some positions fixed, which invites every compiler to fold."""
    free = [i for i in range(len(op.operands)) if i not in constants]
    names = {"abc"[i]: f"k{i}" for i in constants} | {
        "abc"[i]: "abc"[n] for n, i in enumerate(free)
    }
    lines = [f"%k{i} = arith.constant {literal(v, op.operands[i])}" for i, v in constants.items()]
    lines.append(re.sub(r"%([abc])\b", lambda match: f"%{names[match[1]]}", op.text))

    def meaning(*values):
        operands = constants | dict(zip(free, values, strict=True))
        return op.meaning(*(operands[i] for i in sorted(operands)))

    operands = tuple(op.operands[i] for i in free)
    text, fixed = "\n".join(lines), tuple(constants.values())
    return replace(op, text=text, operands=operands, meaning=meaning, constants=fixed)


def partly_constant(ops, values):
    for op in ops:
        if len(op.operands) == 2 and op.operands[0] == op.operands[1]:
            yield from (with_constants(op, {i: value}) for i in (0, 1) for value in values)
            yield replace(
                op,
                text=op.text.replace("%b", "%a"),
                operands=op.operands[:1],
                meaning=lambda a, op=op: op.meaning(a, a),
            )


def wholly_constant(ops, each):
    generator = np.random.default_rng(1)
    for op in ops:
        edges = list(itertools.product(*(edge_values(type, 32) for type in op.operands)))
        for i in generator.permutation(len(edges))[:each]:
            yield with_constants(op, dict(enumerate(edges[i])))


def constants(types, index_bits):
    for type in types:
        for value in edge_values(type, index_bits):
            yield Op(f"%r = arith.constant {literal(value, type)}", (), type, lambda v=value: v)


def dead_code():
    """Ops that WGSL refuses to compile when it can see their operands, on a branch never taken."""
    divisions = ["divsi", "divui", "remsi", "remui", "floordivsi", "ceildivsi", "ceildivui"]
    faults = [(name, 0) for name in divisions] + [("divsi", -1), ("remsi", -1)]
    faults += [(name, amount) for name in ("shli", "shrsi", "shrui") for amount in (32, -1)]
    for (name, right), left in itertools.product(faults, ["%b", "%least"]):
        text = f"""\
%least = arith.constant {-(2**31)} : i32
%right = arith.constant {right} : i32
%r = scf.if %a -> i32 {{
  %undefined = arith.{name} {left}, %right : i32
  scf.yield %undefined : i32
}} else {{
  scf.yield %b : i32
}}"""
        yield Op(text, ("i1", "i32"), "i32", lambda taken, b: None if taken else b)


def narrowed_doubles():
    """f64 ops whose operands and answers are rounded to f32, as `--f64 f32` asks."""
    single = FLOATS["f32"]

    def narrow(value):
        return single.rounded(float(value)) if isinstance(value, float) else value

    def narrowed(op):
        def meaning(*operands):
            return narrow(op.meaning(*map(narrow, operands)))

        return replace(op, meaning=meaning)

    ops = [*oracle.float_ops("f64"), *casts.cast_ops(["f64", "f32", "f16", "i8"])]
    yield from map(
        narrowed, matching("(addf|mulf|remf|floor|olt|select|arith.*to ).*f64|f64 to", ops)
    )
    yield from map(narrowed, matching("bitcast|fptosi", casts.cast_ops(["f64", "i64"])))
    yield Op("%r = arith.constant 0.1 : f64", (), "f64", lambda: narrow(0.1))


def matching(pattern, ops):
    return [op for op in ops if re.search(pattern, op.text)]


def suites(place):
    """The ops of each program by its name, with how many samples each op gets."""
    index_bits = 64 if place == "host" else 32
    types = NATIVE_TYPES if place == "parallel" else TYPES  # Only those make vec4 code.

    def usable(ops):
        return [op for op in ops if {*op.operands, op.result} <= {*types}]

    found = {"index dialect": (oracle.index_dialect_ops(), 200)}
    for type in types:
        if type in FLOATS:
            is_loose = type == "f32" and place != "host"
            found[type] = usable(oracle.float_ops(type, is_loose)), 800
            found[f"{type} functions"] = oracle.function_ops(type, place == "host"), 400
        else:
            found[type] = oracle.integer_ops(type), 400
    if place != "host":
        found["strict"] = usable([*oracle.float_ops("f32"), *oracle.chains()]), 800

    floats = [*oracle.float_ops("f32", is_loose=True), *oracle.function_ops("f32")]
    integers, booleans = list(oracle.integer_ops("i32")), list(oracle.integer_ops("i1"))
    special = [0.0, -0.0, 1.0, -1.0, 2.0, math.inf, -math.inf, math.nan]
    operators = [
        *partly_constant(matching("addf|subf|mulf|divf", floats), special),
        *partly_constant(matching("divf", floats), [2.0**127]),
        *partly_constant(matching("addi|subi|muli", integers), [0, -1, -(2**31)]),
    ]
    found |= {
        "casts": (casts.cast_ops(types), 200),
        "constants": (constants(types, index_bits), 16),
        "operators by constants": (operators, 24),
    }
    if place == "parallel":  # The other ops are spelt a lane at a time, just as in a launch.
        return found

    calls = matching("remf|maximumf|minnumf|copysign|atan2|powf|une|olt", floats)
    divisions = matching(r"div|rem|sh[lr]|ipowi|maxui|slt|ult|%low|%sum", integers)
    emulated = [op for type in ("i8", "i64") for op in oracle.integer_ops(type)]
    emulated = matching(r"divui|remsi|shli|shrui|andi|ult", emulated)
    if place == "launch":
        del found["f64 functions"]  # Slow to compile, and the test of accuracy has them.
        found["f64 as f32"] = narrowed_doubles(), 200
    everything = [*floats, *integers, *booleans, *casts.cast_ops(NATIVE_TYPES[:3])]
    return found | {
        "rounding modes": (casts.directed_truncations(), 200),
        "f32 by constants": (partly_constant(calls, [0.0, -1.0, math.inf, math.nan]), 24),
        "i32 by constants": (partly_constant(divisions, [0, -1, 31, -(2**31)]), 20),
        "i8 and i64 by constants": (partly_constant(emulated, [-1, 7]), 20),
        "i1 by constants": (partly_constant(matching("andi|ori|eq|ne", booleans), [0, -1]), 4),
        "only constants": (wholly_constant(everything, 6 if place == "host" else 1), 1),
        "dead code": (dead_code(), 20),
    }


KERNEL_SUITES = [(name, place) for place in ("launch", "parallel") for name in suites(place)]
HOST_SUITES = list(suites("host"))
