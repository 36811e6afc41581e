"""Removes nesting that means nothing at run time."""

from collections.abc import Callable

from xdsl.dialects import func, memref, scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from kernelpad.ir.builder import find, move_before, replace, splice, walk
from kernelpad.ir.diagnostics import error
from kernelpad.ir.symbols import symbol_name
from kernelpad.lower.resizing import lower_realloc, lower_reshape

_MEMREF_OPS: dict[str, Callable[[Operation], None]] = {
    "memref.distinct_objects": lambda op: replace(op, op.operands),
    "memref.prefetch": replace,
    "memref.realloc": lower_realloc,
    "memref.reshape": lower_reshape,
}


def flatten(module: ModuleOp) -> None:
    nested = find(module, ModuleOp)[1:]
    for inner in nested:
        move_before(inner, list(inner.ops))
        replace(inner)
    if nested:
        _merge_symbols(module)
    for op in walk(module):
        if isinstance(op, scf.ExecuteRegionOp | memref.AllocaScopeOp):
            splice(op.regions[0], op)
        elif isinstance(op, memref.AssumeAlignmentOp):
            replace(op, [op.memref])
        elif op.name == "builtin.unrealized_conversion_cast":
            if op.operand_types == op.result_types:
                replace(op, op.operands)
        elif lower := _MEMREF_OPS.get(op.name):
            lower(op)


def _is_declaration(op: Operation) -> bool:
    return op.name == "llvm.func" or (isinstance(op, func.FuncOp) and op.is_declaration)


def _merge_symbols(module: ModuleOp) -> None:
    seen = {}
    for op in list(module.ops):
        first = seen.setdefault(symbol_name(op), op)
        if first is op:
            continue
        if not all(map(_is_declaration, (first, op))):
            raise error(
                op,
                f"@{symbol_name(op)} is defined in two modules, so this file holds several "
                "programs. Keep one of them.",
            )
        replace(op)
