"""Makes a kernel report an index that outgrows 32 bits, where `proof.py` could not rule it out."""

from xdsl.dialects import scf
from xdsl.dialects.builtin import i32, i64
from xdsl.ir import Operation, SSAValue

from kernelpad.analysis.overflow import sensitive_ops
from kernelpad.executable.shaders import FaultKind
from kernelpad.ir.builder import Builder, named, producer, replace, walk
from kernelpad.ir.simplify import remove_dead_code
from kernelpad.ir.types import DEVICE_INTEGERS, INDEX
from kernelpad.legalize.kernel import Kernel

_SHRINKING = ("arith.remui", "arith.divui", "arith.shrui", "arith.andi", "arith.minui")


def check_overflow(kernel: Kernel) -> None:
    if not kernel.variant.check_indices:
        return
    for op in walk(kernel.function):
        if op.name in _SHRINKING:
            _stay_in_words(op)
    remove_dead_code(kernel.function)
    for op in sensitive_ops(kernel.function):
        if isinstance(op, scf.ForOp):
            builder = Builder.before(op)
            room = builder.compute("arith.subi", DEVICE_INTEGERS[-1], op.step)
            is_wrong = builder.compare("sgt", op.ub, room)
            op.operands[1] = builder.compute(
                "arith.select", is_wrong, op.lb, op.ub
            )  # Or it never ends.
        else:
            builder = Builder.after(op)
            is_wrong = _overflowed(builder, op)
        kernel.report(builder, is_wrong, FaultKind.OVERFLOW)


def _stay_in_words(op: Operation) -> None:
    """An unsigned i32, such as a hash, need not fit an index until this op has shrunk it."""
    cast = producer(op.operands[0], "arith.index_castui")
    if cast is None or cast.operands[0].type != i32 or op.results[0].type != INDEX:
        return
    builder, a = Builder.before(op), cast.operands[0]
    b = builder.compute("arith.index_cast", op.operands[1], type=i32)
    word = builder.compute(op.name, a, b)
    if op.name != "arith.andi":  # A negative `b` is larger than any word.
        is_far = builder.compare(*(("ugt", b, 31) if op.name == "arith.shrui" else ("slt", b, 0)))
        rest = a if op.name in ("arith.remui", "arith.minui") else builder.constant(0, i32)
        word = builder.compute("arith.select", is_far, rest, word)
    result = builder.compute("arith.index_castui", word, type=INDEX)
    replace(op, [named(result, op.results[0].name_hint)])


def _overflowed(builder: Builder, op: Operation) -> SSAValue:
    a, b, result = op.operands[0], op.operands[-1], op.results[0]

    def sign_differs(x: SSAValue, y: SSAValue) -> SSAValue:
        return builder.compare("slt", builder.compute("arith.xori", x, y), 0)

    match op.name:
        case "arith.addi":
            return builder.compute("arith.andi", sign_differs(a, result), sign_differs(b, result))
        case "arith.subi":
            return builder.compute("arith.andi", sign_differs(a, b), sign_differs(a, result))
        case "arith.muli":
            words = [builder.compute("arith.index_cast", each, type=i32) for each in (a, b)]
            low, high = builder.op("arith.mulsi_extended", words, [i32, i32]).results
            return builder.compare("ne", high, builder.compute("arith.shrsi", low, 31))
        case "arith.shli":
            is_far = builder.compute(
                "arith.andi", builder.compare("ugt", b, 31), builder.compare("ne", a, 0)
            )
            is_lossy = builder.compare("ne", builder.compute("arith.shrsi", result, b), a)
            return builder.compute("arith.ori", is_far, is_lossy)
        case "arith.index_cast" | "arith.index_castui" if a.type == i64:
            return builder.compare("ne", builder.compute("arith.index_cast", result, type=i64), a)
        case "arith.index_castui":
            return builder.compare("slt", result, 0)
    # Read as unsigned, a negative number is a huge one. Only a few divisors hide how huge.
    shows = builder.compare("sgt", b, 0 if op.name == "arith.shrui" else 1)
    if op.name == "arith.remui":
        is_no_mask = builder.compare("sgt", builder.compute("math.ctpop", b), 1)
        shows = builder.compute("arith.andi", shows, is_no_mask)
    return builder.compute("arith.andi", builder.compare("slt", a, 0), shows)
