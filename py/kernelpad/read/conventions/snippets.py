"""Ops that stand directly in a module, where MLIR allows them but gives them no time to run."""

from collections.abc import Iterator

from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, Region
from xdsl.traits import IsTerminator

from kernelpad.ir.builder import Builder, children, walk
from kernelpad.ir.diagnostics import Diagnostic, diagnose, error
from kernelpad.ir.symbols import Function, symbol_name
from kernelpad.ir.traits import is_pure
from kernelpad.ir.types import HOST_SCALARS

_RESULTS = ("tensor", "memref", "complex", "integer_type", *HOST_SCALARS)


def place_loose_ops(module: ModuleOp) -> Iterator[Diagnostic]:
    """They become `@main`, unless there is one, or they do nothing beside other functions."""
    modules = [module]
    for each in modules:
        modules += [op for op in children(each) if isinstance(op, ModuleOp)]
    for each in modules:
        if not (ops := [op for op in children(each) if _is_loose(op)]) or not _is_sound(each):
            continue
        defined = {symbol_name(op) for op in walk(module) if _is_definition(op)}
        _check_unshared(ops)
        if "main" not in defined and not (defined and all(map(is_pure, ops))):
            yield diagnose("note", ops[0], "the ops outside any function are run as @main.")
            _make_main(each, ops)
        elif stray := next((op for op in ops if op.has_trait(IsTerminator)), None):
            raise error(stray, f"{stray.name} is in no function. Is a closing }} out of place?")
        else:
            yield diagnose("note", ops[0], "the ops outside any function never run.")
            for op in reversed(ops):
                each.body.block.erase_op(op, safe_erase=False)


def _is_definition(op: Operation) -> bool:
    return isinstance(op, Function) and any(region.blocks for region in op.regions)


def _is_sound(module: ModuleOp) -> bool:
    return [len(region.blocks) for region in module.regions] == [1]


def _is_loose(op: Operation) -> bool:
    is_symbol = symbol_name(op) is not None or "sym_name" in op.attributes  # As a plugin's may be.
    return not is_symbol and not isinstance(op, ModuleOp)


def _check_unshared(ops: list[Operation]) -> None:
    for use in (use for op in ops for result in op.results for use in result.uses):
        top = use.operation
        while (parent := top.parent_op()) and parent is not ops[0].parent_op():
            top = parent
        if not _is_loose(top):
            raise error(
                use.operation,
                "a function cannot use a value from outside it. Define it in the function, or "
                "pass it in.",
            )


def _make_main(module: ModuleOp, ops: list[Operation]) -> None:
    """Without a return of its own, it gives the numbers and arrays that nothing uses."""
    for op in ops:
        op.detach()
    body = Block(ops)
    if not isinstance(end := ops[-1], func.ReturnOp):
        unused = (value for op in ops for value in op.results if value.first_use is None)
        shown = [value for value in unused if value.type.name in _RESULTS]
        end = Builder(body, end).insert(func.ReturnOp(*shown))
    Builder(module.body.block, ops[0]).insert(
        func.FuncOp("main", ((), end.operand_types), Region(body))
    )
