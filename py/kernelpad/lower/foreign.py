"""Lowers the little of LLVM and of the C library that otherwise portable programs use."""

from typing import cast

from xdsl.dialects import func
from xdsl.dialects.builtin import (
    FloatAttr,
    FunctionType,
    IntegerAttr,
    MemRefType,
    ModuleOp,
    StringAttr,
    SymbolRefAttr,
    UnitAttr,
    f64,
)
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.rewriter import Rewriter

from kernelpad.ir.builder import Builder, find, named, replace, walk
from kernelpad.ir.diagnostics import error
from kernelpad.ir.dialects import llvm
from kernelpad.ir.dialects.pointers import cell_type, is_pointer, passes_pointers
from kernelpad.ir.passes import Pass
from kernelpad.ir.retype import defined_by
from kernelpad.ir.scalars import fit, value_of
from kernelpad.ir.symbols import resolve, symbol_name
from kernelpad.ir.traits import only_reads
from kernelpad.ir.types import FLOAT_BITS, HOST_SCALARS, name_of
from kernelpad.ir.unit import Unit
from kernelpad.lower.c_strings import empty_command_line, lower_string_call
from kernelpad.lower.inline import inline_chosen_calls
from kernelpad.lower.pointers import lower_pointers
from kernelpad.lower.poison import lower_poison
from kernelpad.read.conventions.externals import libm_op

_TIMERS = ("polybench_timer_start", "polybench_timer_stop", "polybench_timer_print")
_TIMES, _CLOCK = "polybench.times", "_mlir_ciface_rtclock"


def lower_foreign(unit: Unit) -> None:
    module = unit.module
    for op in walk(module):
        if op.name.startswith("llvm.mlir.") and op.results and not is_pointer(op.results[0].type):
            _lower_constant(op)
        elif isinstance(op, llvm.BitcastOp) and not _has_pointers(op):
            _lower_bitcast(op)
    lower_poison(module)
    for call in find(module, llvm.CallOp):
        if _callee(call).regions[0].blocks:
            _make_plain(call)
    _inline_pointer_calls(module)
    for function in find(module, func.FuncOp):
        if function.sym_name.data == "main" and not function.is_declaration:
            empty_command_line(function)
    for op in walk(module):
        if isinstance(op, func.CallOp | llvm.CallOp) and not _callee(op).regions[0].blocks:
            _lower_external(unit, op)
    for function in find(module, func.FuncOp):
        if not function.is_declaration:
            lower_pointers(unit, function)
            _lower_arguments(function)
    for op in reversed(walk(module)):
        if _is_spent(op):
            Rewriter.erase_op(op)
    for op in sorted(walk(module), key=_vagueness):
        _refuse_pointers(op)


def _is_call(op: Operation) -> bool:
    return isinstance(op, func.CallOp | llvm.CallOp)


def _vagueness(op: Operation) -> tuple[bool, ...]:
    """A call explains the most, and then the op at which a pointer ends."""
    return not _is_call(op), not op.operands, any(map(is_pointer, op.result_types))


def _has_pointers(op: Operation) -> bool:
    return any(is_pointer(value.type) for value in (*op.operands, *defined_by(op)))


def _is_spent(op: Operation) -> bool:
    if any(result.first_use is not None for result in op.results) or _is_call(op):
        return False
    if op.name == "memref.global":
        return is_pointer(op.properties["type"])
    is_foreign = op.name.startswith("llvm.") or _has_pointers(op)
    return is_foreign and (symbol_name(op) is not None or bool(op.results)) and _is_quiet(op)


def _is_quiet(op: Operation) -> bool:
    return op.name.startswith("llvm.") or (not op.regions and only_reads(op))


def _refuse_pointers(op: Operation) -> None:
    if isinstance(op, func.CallOp | llvm.CallOp) and _has_pointers(op):
        raise error(
            op,
            f"{op.callee} has no body and works on pointers, so it cannot be called. Remove the "
            "call, or write it with memrefs.",
        )
    if op.name.startswith("llvm.") or _has_pointers(op):
        raise error(
            op,
            f"{op.name} uses a pointer that cannot be followed to one array of numbers. Use a "
            "memref.",
        )


def _inline_pointer_calls(module: ModuleOp) -> None:
    """A pointer can be followed only within one function."""

    def passes_pointer(call: func.CallOp) -> bool:
        users = (use.operation.name for result in call.results for use in result.uses)
        return _has_pointers(call) or "polygeist.memref2pointer" in users

    for function in inline_chosen_calls(module, passes_pointer):
        if passes_pointers(function.function_type):
            replace(function)


def _lower_constant(op: Operation) -> None:
    builder, type = Builder.before(op), op.results[0].type
    value, is_scalar = op.properties.get("value"), name_of(type) in HOST_SCALARS
    if op.name in ("llvm.mlir.undef", "llvm.mlir.poison", "llvm.mlir.zero"):
        replace(op, [builder.compute("ub.poison", type=type)])  # Which becomes zeros.
    elif op.operand_types == op.result_types:
        replace(op, op.operands)
    elif is_scalar and isinstance(value, FloatAttr if name_of(type) in FLOAT_BITS else IntegerAttr):
        replace(op, [builder.constant(fit(name_of(type))(value_of(value)), type)])
    elif value is not None and getattr(value, "type", None) == type:
        replace(op, [builder.compute("arith.constant", type=type, value=value)])
    else:
        raise error(op, f"{op.name} cannot make this {type}. Write it with arith ops.")


def _lower_bitcast(op: llvm.BitcastOp) -> None:
    bits = {HOST_SCALARS.get(name_of(value.type)) for value in (op.source, op.result)}
    if len(bits) > 1 or None in bits:
        raise error(op, f"{op.name} needs two pointers, or two numbers of one width.")
    replace(op, [Builder.before(op).compute("arith.bitcast", op.source, type=op.result.type)])


def _callee(call: func.CallOp | llvm.CallOp) -> Operation:
    callee = resolve(call, call.callee)
    if isinstance(call, llvm.CallOp) and not isinstance(callee, func.FuncOp | llvm.FuncOp):
        raise error(call, f"{call.callee} is not a function. Declare it with llvm.func.")
    return callee


def _lower_external(unit: Unit, call: func.CallOp | llvm.CallOp) -> None:
    name = call.callee.root_reference.data
    if math := libm_op(name, call.operand_types, call.result_types):
        replace(call, [Builder.before(call).compute(math, *call.operands)])
    elif name in _TIMERS and not call.results:
        _lower_timer(call, name)
    elif lower_string_call(unit, call, name):
        return
    elif isinstance(call, llvm.CallOp) and not _has_pointers(call):
        _make_plain(call)


def _make_plain(call: llvm.CallOp) -> None:
    callee, name = _callee(call), call.callee.root_reference.data
    type = FunctionType.from_lists(call.operand_types, call.result_types)
    if isinstance(callee, llvm.FuncOp):
        declaration = func.FuncOp.external(name, type.inputs.data, type.outputs.data)
        Builder.before(callee).insert(declaration)
        Rewriter.erase_op(callee)
    elif callee.properties["function_type"] != type:
        raise error(call, f"these types differ from those of @{name} elsewhere. Change one.")
    plain = func.CallOp(name, call.operands, call.result_types)
    replace(call, Builder.before(call).insert(plain).results)


def _lower_timer(call: Operation, name: str) -> None:
    """PolyBench's, which print the seconds between their start and their stop."""
    builder, module = Builder.before(call), cast(ModuleOp, call.get_toplevel_object())
    times, declared = MemRefType(f64, [2]), {symbol_name(op) for op in module.ops}
    top = Builder.at_start(module.body.block, call)
    if _TIMES not in declared:
        top.op("memref.global", sym_name=StringAttr(_TIMES), type=times, initial_value=UnitAttr())
    if _CLOCK not in declared:
        top.insert(func.FuncOp.external(_CLOCK, [], [f64]))
    array = builder.compute("memref.get_global", type=times, name=SymbolRefAttr(_TIMES))
    if name == "polybench_timer_print":
        seconds = builder.compute("arith.subf", builder.load(array, [1]), builder.load(array, [0]))
        builder.op("gpu.printf", [seconds], format=StringAttr("%0.6f\n"))
    else:
        [now] = builder.insert(func.CallOp(_CLOCK, [], [f64])).results
        builder.store(now, array, [_TIMERS.index(name)])
    replace(call)


def _lower_arguments(function: func.FuncOp) -> None:
    for pointer in [argument for argument in function.args if is_pointer(argument.type)]:
        type = cell_type(pointer)
        users = [use.operation for use in pointer.uses]
        if not all(_accesses(user, pointer, type.element_type) for user in users):
            continue
        cell = named(Rewriter.replace_value_with_new_type(pointer, type), pointer.name_hint)
        for user in users:
            if isinstance(user, llvm.LoadOp):
                replace(user, [Builder.before(user).load(cell, [])])
            else:
                Builder.before(user).store(user.operands[0], cell, [])
                replace(user)
        outputs = function.function_type.outputs.data
        function.function_type = FunctionType.from_lists(function.body.block.arg_types, outputs)


def _accesses(op: Operation, pointer: SSAValue, element: Attribute) -> bool:
    if isinstance(op, llvm.StoreOp):
        return op.pointer is pointer and op.value.type == element
    return isinstance(op, llvm.LoadOp) and op.result.type == element


PASSES: list[Pass[Unit]] = [
    Pass(
        "lower-foreign",
        lower_foreign,
        "Rewrites C's printing and math functions as ops, and pointers as memrefs.",
    )
]
