"""Runs async work in program order, which is one of the orders that its tokens allow."""

from xdsl.dialects.builtin import MemRefType, ModuleOp, StringAttr, i1
from xdsl.ir import Attribute, Operation, SSAValue

from kernelpad.ir.builder import Builder, body_of, move_before, replace, terminator_of, walk
from kernelpad.ir.dialects import asynchronous
from kernelpad.ir.passes import Pass
from kernelpad.ir.retype import retype
from kernelpad.ir.types import INDEX
from kernelpad.ir.unit import Unit, on_module
from kernelpad.lower.poison import lower_poison

GROUP = MemRefType(INDEX, [], memory_space=StringAttr("group"))  # The number of its members.


def lower_async(module: ModuleOp) -> None:
    for op in walk(module):
        if op.name.startswith("async.") and op.name != "async.yield":
            replace(op, _lower(Builder.before(op), op))
    retype(module, _converted)
    lower_poison(module)


def _lower(builder: Builder, op: Operation) -> list[SSAValue]:
    match op:
        case asynchronous.ExecuteOp():
            for argument, value in zip(op.body.block.args, op.inputs, strict=True):
                argument.replace_all_uses_with(value)
            move_before(op, body_of(op.body))
            return [builder.constant(1, i1), *terminator_of(op.body).operands]
        case asynchronous.AwaitOp() if op.result:
            return [op.operand]
        case asynchronous.CreateGroupOp():
            counter = builder.allocate("memref.alloc", GROUP)
            builder.store(builder.constant(0), counter, [])
            return [counter]
        case asynchronous.AddToGroupOp():
            rank = builder.op("memref.load", [op.group], [INDEX]).results[0]
            builder.store(builder.compute("arith.addi", rank, 1), op.group, [])
            return [rank]
    return []


def _converted(type: Attribute) -> Attribute:
    if isinstance(type, asynchronous.ValueType):
        return _converted(type.payload)
    if isinstance(type, asynchronous.GroupType):
        return GROUP
    return i1 if isinstance(type, asynchronous.TokenType) else type


PASSES: list[Pass[Unit]] = [
    Pass(
        "lower-async",
        on_module(lower_async),
        "Runs each async.execute where it stands, so that there is nothing left to await.",
    )
]
