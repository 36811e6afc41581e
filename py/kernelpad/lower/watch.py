"""Marks what `--check` must still see of a program when the other passes are done with it."""

from xdsl.dialects import memref
from xdsl.dialects.builtin import ModuleOp, StringAttr, UnitAttr, i1
from xdsl.ir import Attribute, Operation, SSAValue

from kernelpad.ir.builder import Builder, walk
from kernelpad.ir.dialects import asynchronous, gpu
from kernelpad.ir.dialects.host_ops import OrderOp
from kernelpad.ir.passes import Pass
from kernelpad.ir.simplify import WRITTEN
from kernelpad.ir.unit import Unit, on_module
from kernelpad.lower.asynchronous import GROUP


def mark_order(module: ModuleOp) -> None:
    made_by: dict[SSAValue, SSAValue] = {}  # The token of each async value.

    def mark(builder: Builder, event: str, *awaited: SSAValue, gives: Attribute | None = None):
        tokens = [
            made_by.get(each) or builder.constant(1, i1)
            if isinstance(each.type, asynchronous.ValueType)
            else each
            for each in awaited
        ]
        properties, types = {"event": StringAttr(event)}, [gives] if gives else []
        return builder.insert(
            OrderOp.create(operands=tokens, result_types=types, properties=properties)
        )

    for op in walk(module):
        if op.name in ("async.await", "async.await_all"):
            mark(Builder.before(op), "wait", *op.operands)
        elif op.name == "async.add_to_group":
            mark(Builder.before(op), "join", *op.operands)
        elif op.name == "gpu.wait" and not op.operands and not op.results:
            mark(before := Builder.before(op), "wait", before.constant(1, i1))
        elif op.name == "async.execute" or op.name.startswith("gpu."):
            awaited = [each for each in op.operands if _is_awaitable(each)]
            if (token := _token_of(op)) is not None:
                mark(Builder.before(op), "start", *awaited)
                (finished,) = mark(Builder.after(op), "finish", gives=token.type).results
                token.replace_all_uses_with(finished)
                made_by |= dict.fromkeys(op.results, finished)
            elif awaited:
                mark(Builder.before(op), "wait", *awaited)


def _is_awaitable(value: SSAValue) -> bool:
    return isinstance(value.type, gpu.TokenType | asynchronous.TokenType | asynchronous.ValueType)


def _token_of(op: Operation) -> SSAValue | None:
    return next(filter(_is_awaitable, op.results), None)


def mark_memory(module: ModuleOp) -> None:
    for op in walk(module):
        is_allocation = isinstance(op, memref.AllocOp | memref.AllocaOp)
        if isinstance(op, memref.LoadOp) or (is_allocation and op.results[0].type != GROUP):
            op.attributes[WRITTEN] = UnitAttr()


MARK_ORDER: Pass[Unit] = Pass(
    "mark-order", on_module(mark_order), "Notes where async work starts, ends and is awaited."
)
MARK_MEMORY: Pass[Unit] = Pass(
    "mark-memory", on_module(mark_memory), "Notes the program's own loads and allocations."
)
