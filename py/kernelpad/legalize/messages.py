"""Has `gpu.printf` and a failed `cf.assert` append a record to a log, for the runtime to read.

Word 0 of the log counts the words of the records, which follow it. A record is the message's
number from 1, the block's z, y and x, the barriers that the thread has passed, its z, y and x, and
then its values.
"""

from typing import cast

from xdsl.dialects.builtin import MemRefType, StringAttr, f32, i32, i64
from xdsl.ir import Operation, SSAValue

from kernelpad.executable.shaders import LOG, LOG_WORDS, Message
from kernelpad.ir.builder import Builder, named, replace, walk
from kernelpad.ir.diagnostics import line_of
from kernelpad.ir.traits import ASSERTS, PRINTS, ordered_deed
from kernelpad.ir.types import INDEX, scalar_of
from kernelpad.legalize.atomic_words import update
from kernelpad.legalize.kernel import Kernel
from kernelpad.lower.bits import to_pieces

# How a type that is not logged as it is gets wider.
_WIDENED = {
    **dict.fromkeys(("f16", "bf16"), ("arith.extf", f32)),
    **dict.fromkeys(("i8", "i16"), ("arith.extsi", i32)),
    "i1": ("arith.extui", i32),
    "index": ("arith.index_cast", i64),
}


def log_messages(kernel: Kernel) -> None:
    ops = walk(kernel.function)
    messages = [op for op in ops if ordered_deed(op) in (PRINTS.deed, ASSERTS.deed)]
    if not messages:
        return
    start = Builder.at_start(kernel.function.body.block, messages[0])
    passed = None
    if barriers := [op for op in ops if op.name == "gpu.barrier"]:
        passed = named(start.local(MemRefType(i32, [1]), shared=False), "barriers_passed")
        start.store(start.constant(0, i32), passed, [0])
        for builder in map(Builder.after, barriers):
            builder.store(builder.compute("arith.addi", builder.load(passed, [0]), 1), passed, [0])
    for op in messages:
        _log(kernel, op, passed)
        replace(op)


def _log(kernel: Kernel, op: Operation, passed: SSAValue | None) -> None:
    builder, log = Builder.before(op), kernel.runtime_buffer(LOG, "messages")
    is_assertion = op.name == "cf.assert"
    if is_assertion:
        builder = builder.when(builder.compare("eq", op.operands[0], 0))
        if kernel.strays:
            kernel.claim(builder)
    # Once the log is full the count stays, so that it cannot wrap.
    builder = builder.when(builder.compare("slt", builder.load(log, [0]), LOG_WORDS))
    values = [] if is_assertion else [_widen(builder, value) for value in op.operands]
    record = [
        builder.constant(len(kernel.messages) + 1, i32),
        *(builder.id("block_id", axis) for axis in (2, 1, 0)),
        builder.load(passed, [0]) if passed else builder.constant(0, i32),
        *(builder.id("thread_id", axis) for axis in (2, 1, 0)),
        *values,
    ]
    words = [word for value in record for word in to_pieces(builder, value, i32)]
    used = update(builder, "addi", builder.constant(len(words), i32), log, 0)
    at = named(builder.compute("arith.index_cast", used, type=INDEX), "record")
    builder = builder.when(builder.compare("slt", at, LOG_WORDS - len(words)))
    for number, word in enumerate(words, 1):
        builder.store(word, log, [builder.add(at, number)])
    text = cast(StringAttr, op.properties["msg" if is_assertion else "format"]).data
    kernel.messages.append(Message(line_of(op), is_assertion, text, (*map(scalar_of, values),)))


def _widen(builder: Builder, value: SSAValue) -> SSAValue:
    if (found := _WIDENED.get(scalar_of(value))) is None:
        return value
    return builder.compute(found[0], value, type=found[1])
