"""Finds what a `@name` refers to."""

from typing import cast
from weakref import WeakKeyDictionary, ref

from xdsl.dialects import func
from xdsl.dialects.builtin import StringAttr, SymbolRefAttr
from xdsl.ir import Operation
from xdsl.traits import SymbolTable

from kernelpad.ir.diagnostics import error
from kernelpad.ir.dialects import gpu_launch
from kernelpad.ir.nearest import nearest

Function = func.FuncOp | gpu_launch.FuncOp

_tables: WeakKeyDictionary[Operation, dict[str | None, ref[Operation]]] = WeakKeyDictionary()


def symbol_name(op: Operation) -> str | None:
    name = op.properties.get("sym_name")
    return name.data if isinstance(name, StringAttr) else None


def resolve(user: Operation, reference: SymbolRefAttr) -> Operation:
    """Looks in the nearest module, then outwards."""
    scope = user.parent_op()
    while scope is not None:
        if scope.has_trait(SymbolTable) and (found := _find(scope, reference)):
            return found
        scope = scope.parent_op()
    known = (str(qualified_name(op)) for op in user.get_toplevel_object().walk() if symbol_name(op))
    guess = nearest(str(reference), (name for name in known if name != str(reference)))
    remedy = f"Did you mean {guess}?" if guess else "Check its spelling, or declare it."
    raise error(user, f"{reference} is not defined. {remedy}")


def callee_of(call: func.CallOp) -> Function:
    return cast(Function, resolve(call, call.callee))


def kernel_of(launch: gpu_launch.LaunchFuncOp) -> gpu_launch.FuncOp:
    return cast(gpu_launch.FuncOp, resolve(launch, launch.kernel))


def qualified_name(op: Operation) -> SymbolRefAttr:
    """`@module::@name`, for a member of a `gpu.module`, else `@name`."""
    if not isinstance(op.parent_op(), gpu_launch.ModuleOp):
        return SymbolRefAttr(str(symbol_name(op)))
    return SymbolRefAttr(str(symbol_name(cast(Operation, op.parent_op()))), [str(symbol_name(op))])


def fresh_symbol(scope: Operation, wanted: str) -> str:
    taken = {symbol_name(op) for op in scope.regions[0].ops}
    name, count = wanted, 1
    while name in taken:
        count += 1
        name = f"{wanted}_{count}"
    return name


def _member(scope: Operation, name: str) -> Operation | None:
    """From a table that is made again whenever it is found to be out of date."""
    known = _tables.get(scope, {}).get(name)
    if (found := known and known()) and found.parent_op() is scope and symbol_name(found) == name:
        return found
    members = [op for region in scope.regions for op in region.ops]
    table = _tables[scope] = {symbol_name(op): ref(op) for op in reversed(members)}
    return table[name]() if name in table else None


def _find(scope: Operation, reference: SymbolRefAttr) -> Operation | None:
    for name in (reference.root_reference, *reference.nested_references):
        found = _member(scope, name.data)
        if found is None:
            return None
        scope = found
    return scope
