"""Removes nesting that means nothing at run time."""

from xdsl.dialects import func, memref, scf
from xdsl.dialects.builtin import ModuleOp

from kernelpad.core.diagnostics import error
from kernelpad.frontend.symbols import symbol_name
from kernelpad.lower.builder import find, move_before, replace, splice, walk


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


def _merge_symbols(module: ModuleOp) -> None:
    seen = {}
    for op in list(module.ops):
        first = seen.setdefault(symbol_name(op), op)
        if first is op:
            continue
        if not all(isinstance(each, func.FuncOp) and each.is_declaration for each in (first, op)):
            raise error(
                op,
                f"@{symbol_name(op)} is defined in two modules, so this file holds several "
                "programs. Keep one of them.",
            )
        replace(op)
