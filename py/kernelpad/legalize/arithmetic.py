"""Rules for arithmetic that WGSL lacks, rejects while compiling, or lets a driver fold wrongly."""

import math
from collections.abc import Sequence

from xdsl.dialects import memref
from xdsl.dialects.builtin import i1, i32, i64
from xdsl.ir import Operation, SSAValue

from kernelpad.ir.builder import Builder, constant_of, producer
from kernelpad.ir.dialects.device_ops import StoreLaneOp
from kernelpad.ir.scalars import predicate_of
from kernelpad.ir.simplify import simplify
from kernelpad.ir.traits import divisor_of, is_arithmetic
from kernelpad.ir.types import INDEX, scalar_of, shape_of
from kernelpad.legalize.kernel import Kernel

Values = Sequence[SSAValue] | None

_BOOLEAN_OPS = {f"arith.{name}" for name in ("andi", "ori", "xori", "select", "extui", "trunci")}
_SHIFTS = ("arith.shli", "arith.shrsi", "arith.shrui")


def legalize_arithmetic(kernel: Kernel) -> None:
    rules = [
        _widen_index_bits,
        _widen_booleans,
        _pass_through_i64,
        _defuse_constants,
        _expose_cancellation,
        _pick_lane,
    ]
    simplify(kernel.function, rules)
    block = kernel.function.body.block
    for argument in reversed(block.args):
        if argument.first_use is None:
            kernel.roles.pop(argument, None)
            block.erase_arg(argument)
    kernel.function.update_type()


def _widen_booleans(op: Operation) -> Values:
    """`bool` has only logic, so anything else is done on i32, where true is -1."""
    if not is_arithmetic(op) or op.name in _BOOLEAN_OPS:
        return None
    builder = Builder.before(op)
    if op.name in ("arith.fptosi", "arith.fptoui") and op.results[0].type == i1:
        whole = builder.compute("arith.fptosi", *op.operands, type=i32)
        return [builder.compute("arith.trunci", whole, type=i1)]
    if all(operand.type != i1 for operand in op.operands):
        return None
    value, type = op.operands[0], op.results[0].type
    match op.name:
        case "arith.cmpi" if predicate_of(op) in ("eq", "ne"):
            return None
        case "arith.bitcast" | "math.ctpop":
            return [value]
        case "math.ctlz" | "math.cttz":
            return [builder.compute("arith.xori", value, builder.constant(1, i1))]
        case (
            "arith.uitofp"
            | "arith.index_castui"
            | "arith.sitofp"
            | "arith.index_cast"
            | "arith.extsi"
        ):
            true = builder.constant(
                1 if op.name in ("arith.uitofp", "arith.index_castui") else -1, type
            )
            return [builder.compute("arith.select", value, true, builder.constant(0, type))]
    operands = [
        builder.compute("arith.extsi", each, type=i32) if each.type == i1 else each
        for each in op.operands
    ]
    stays = {"arith.cmpi": 0, "arith.addui_extended": 1, "math.fpowi": 0}.get(op.name)
    types = [result.type if result.index == stays else i32 for result in op.results]
    wide = builder.op(op.name, operands, types, **op.properties).results
    return [r if r.index == stays else builder.compute("arith.trunci", r, type=i1) for r in wide]


def _widen_index_bits(op: Operation) -> Values:
    """Ops that would see that an index has 32 bits here and not 64."""
    if not is_arithmetic(op) or op.operands[0].type != INDEX:
        return None
    builder, x = Builder.before(op), op.operands[0]

    def on_i32(name: str, *operands: SSAValue | int, count: int = 1) -> SSAValue:
        narrow = [
            builder.constant(o, i32)
            if isinstance(o, int)
            else builder.compute("arith.index_cast", o, type=i32)
            for o in operands
        ]
        last = builder.op(name, narrow, [i32] * count).results[-1]
        return builder.compute("arith.index_cast", last, type=INDEX)

    def add_if(
        total: SSAValue, predicate: str, tested: SSAValue, extra: SSAValue | int
    ) -> SSAValue:
        holds = builder.compare(predicate, tested, 0)
        chosen = builder.compute("arith.select", holds, builder.value(extra), builder.constant(0))
        return builder.compute("arith.addi", total, chosen)

    match op.name:
        case "math.ctlz" | "math.cttz" | "math.ctpop":
            predicate = {"math.ctlz": "sge", "math.cttz": "eq", "math.ctpop": "slt"}[op.name]
            return [add_if(on_i32(op.name, x), predicate, x, 32)]
        case "arith.mulsi_extended" | "arith.mului_extended":
            y = op.operands[1]
            high = on_i32("arith.shrsi", on_i32("arith.mulsi_extended", x, y, count=2), 31)
            if op.name == "arith.mului_extended":
                high = add_if(add_if(high, "slt", x, y), "slt", y, x)
            return [builder.compute("arith.muli", x, y), high]
        case "arith.shrsi" | "arith.shrui" if constant_of(op.operands[1]) not in range(32):
            return [on_i32("arith.shrsi", x, builder.compute("arith.minui", op.operands[1], 31))]
    return None


def _pass_through_i64(op: Operation) -> Values:
    """Leaves only those casts to and from emulated types that the library has."""
    if not is_arithmetic(op):
        return None
    builder, value, type = Builder.before(op), op.operands[-1], op.results[0].type
    match op.name, scalar_of(value), scalar_of(op.results[0]):
        case "arith.extui", "i1", "i64":
            return [builder.compute(op.name, builder.compute(op.name, value, type=i32), type=i64)]
        case "arith.sitofp" | "arith.uitofp", "i32", "f64" | "bf16":
            extend = "arith.extsi" if op.name == "arith.sitofp" else "arith.extui"
            return [builder.compute(op.name, builder.compute(extend, value, type=i64), type=type)]
        case "arith.fptosi" | "arith.fptoui", "f64", "i32":
            whole = builder.compute("arith.fptosi", value, type=i64)
            return [builder.compute("arith.trunci", whole, type=i32)]
        case "math.fpowi", "i32", "f64":
            power = builder.compute("arith.extsi", value, type=i64)
            return [builder.compute(op.name, op.operands[0], power, type=type)]
        case "math.fpowi", "i64", "f32":
            # Past 2³¹ every f32 but ±1 has overflowed or vanished, so only the parity matters.
            size = builder.compute("arith.minsi", value, 2**31 - 2)
            size = builder.compute("arith.maxsi", size, 2 - 2**31)
            power = builder.compute("arith.ori", size, builder.compute("arith.andi", value, 1))
            power = builder.compute("arith.trunci", power, type=i32)
            return [builder.compute(op.name, op.operands[0], power, type=type)]
    return None


def _defuse_constants(op: Operation) -> Values:
    """WGSL rejects these even in dead code. In live code they are undefined, so any value does."""
    if isinstance(op, memref.LoadOp | memref.StoreOp | StoreLaneOp) and op.indices:
        index, size = constant_of(op.indices[0]), shape_of(op.memref.type)[0]
        if index is not None and not 0 <= index < (size or math.inf):
            op.operands[len(op.operands) - len(op.indices)] = Builder.before(op).constant(0)
        return None
    divides = divisor_of(op) is not None
    if divides or op.name in _SHIFTS:
        amount = constant_of(op.operands[1])
        if amount is None or op.results[0].type == i64:  # A helper hides its operands.
            return None
        if amount == 0 if divides else amount not in range(32):
            return [Builder.before(op).constant(0, op.results[0].type)]
    return None


def _expose_cancellation(op: Operation) -> Values:
    """A driver folds x + -x to 0, as it would x - x, which the printer guards."""
    if op.name == "arith.addf":
        for x, other in (op.operands, reversed(op.operands)):
            if (negation := producer(other, "arith.negf")) and negation.operands[0] is x:
                return [Builder.before(op).compute("arith.subf", x, x)]
    return None


def _pick_lane(op: Operation) -> Values:
    if op.name != "vector.extract" or (lane := constant_of(op.operands[1])) is None:
        return None
    whole = producer(op.operands[0], "vector.broadcast", "vector.from_elements")
    return whole and [whole.operands[lane % len(whole.operands)]]
