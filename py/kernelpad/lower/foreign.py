"""Lowers the little of LLVM and of the C library that otherwise portable programs use."""

import re

from xdsl.dialects import func
from xdsl.dialects.builtin import (
    FloatAttr,
    FunctionType,
    IntegerAttr,
    StringAttr,
    SymbolRefAttr,
)
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.rewriter import Rewriter

from kernelpad.ir.builder import Builder, constant_of, find, named, producer, replace, walk
from kernelpad.ir.diagnostics import Fault, diagnose, error
from kernelpad.ir.dialects import llvm
from kernelpad.ir.dialects.pointers import cell_type, is_pointer
from kernelpad.ir.passes import Pass
from kernelpad.ir.printf import check_format
from kernelpad.ir.retype import defined_by
from kernelpad.ir.scalars import fit, value_of
from kernelpad.ir.symbols import resolve, symbol_name
from kernelpad.ir.types import FLOAT_BITS, HOST_SCALARS, name_of, scalar_of
from kernelpad.ir.unit import Unit
from kernelpad.lower.poison import lower_poison
from kernelpad.read.conventions.externals import libm_op

_CONVERSION = re.compile(r"%[^a-zA-Z%]*[hlLzjt]*[a-zA-Z%]")
_PRINTS_STRING = {"printString": "%s", "printCString": "%s", "print_c_string": "%s", "puts": "%s\n"}


def lower_foreign(unit: Unit) -> None:
    module = unit.module
    for op in walk(module):
        if op.name.startswith("llvm.mlir.") and op.results and not is_pointer(op.results[0].type):
            _lower_constant(op)
    lower_poison(module)
    for op in walk(module):
        if isinstance(op, func.CallOp | llvm.CallOp):
            _lower_call(unit, op)
    for function in find(module, func.FuncOp):
        if not function.is_declaration:
            _lower_arguments(function)
    for op in reversed(walk(module)):
        is_unused = all(result.first_use is None for result in op.results)
        if is_unused and op.name.startswith("llvm.") and not isinstance(op, llvm.StoreOp):
            Rewriter.erase_op(op)
    for op in sorted(walk(module), key=lambda op: not op.operands):  # A use explains the most.
        values = (*op.operands, *defined_by(op))
        if op.name.startswith("llvm.") or any(is_pointer(value.type) for value in values):
            raise error(
                op,
                f"{op.name} uses a pointer, which can only name a string to print, or be an "
                "argument that holds one number. Use a memref.",
            )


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


def _lower_call(unit: Unit, call: func.CallOp | llvm.CallOp) -> None:
    callee, builder = resolve(call, call.callee), Builder.before(call)
    name, arguments = call.callee.root_reference.data, list(call.operands)
    if not isinstance(callee, func.FuncOp | llvm.FuncOp) and isinstance(call, llvm.CallOp):
        raise error(call, f"{call.callee} is not a function. Declare it with llvm.func.")
    is_declared = not callee.regions[0].blocks
    if is_declared and (math := libm_op(name, call.operand_types, call.result_types)):
        replace(call, [builder.compute(math, *arguments)])
    elif is_declared and name in _PRINTS_STRING and len(arguments) == 1:
        _print(call, _PRINTS_STRING[name], arguments)
    elif is_declared and name == "printf" and arguments:
        _print(call, _text(call, arguments[0]), arguments[1:])
    elif is_declared and name == "fprintf" and arguments[1:]:
        _check_stream(unit, call, arguments[0])
        _print(call, _text(call, arguments[1]), arguments[2:])
    elif is_declared and any(is_pointer(value.type) for value in (*arguments, *call.results)):
        raise error(
            call,
            f"@{name} has no body and works on pointers, so it cannot be called. Remove the "
            "call, or write it with memrefs.",
        )
    elif isinstance(call, llvm.CallOp):
        type = FunctionType.from_lists(call.operand_types, call.result_types)
        if isinstance(callee, llvm.FuncOp):
            Builder.before(callee).insert(
                func.FuncOp.external(name, type.inputs.data, type.outputs.data)
            )
            Rewriter.erase_op(callee)
        elif callee.properties["function_type"] != type:
            raise error(call, f"these types differ from those of @{name} elsewhere. Change one.")
        plain = func.CallOp(SymbolRefAttr(name), arguments, call.result_types)
        replace(call, builder.insert(plain).results)


def _global_behind(pointer: SSAValue) -> llvm.GlobalOp | None:
    while isinstance(step := producer(pointer, "llvm.getelementptr"), llvm.ElementPointerOp):
        if any(step.static_indices) or any(constant_of(index) != 0 for index in step.indices):
            return None
        pointer = step.base
    if not isinstance(address := producer(pointer, "llvm.mlir.addressof"), llvm.AddressOfOp):
        return None
    found = resolve(address, address.global_name)
    return found if isinstance(found, llvm.GlobalOp) else None


def _text(call: Operation, pointer: SSAValue) -> str:
    found = _global_behind(pointer)
    if found is None or not isinstance(found.value, StringAttr):
        raise error(call, "this text is not a constant. Pass the address of an llvm.mlir.global.")
    return found.value.data.partition("\0")[0]


def _check_stream(unit: Unit, call: Operation, stream: SSAValue) -> None:
    load = producer(stream, "llvm.load")
    found = load and _global_behind(load.operands[0])
    if (name := found and symbol_name(found)) not in ("stdout", "stderr"):
        raise error(call, "a program cannot write files here. Print to stdout.")
    message = "what goes to stderr is shown with the program's output."
    if name == "stderr" and all(note.message != message for note in unit.diagnostics):
        unit.diagnostics.append(diagnose("note", call, message))


def _print(call: Operation, format: str, arguments: list[SSAValue]) -> None:
    if any(result.first_use is not None for result in call.results):
        raise error(call, "the count of characters printed is not available. Leave it unused.")
    pending, numbers = iter(arguments), []

    def place(conversion: re.Match[str]) -> str:
        if conversion[0] == "%%" or (argument := next(pending, None)) is None:
            return conversion[0]
        if conversion[0] == "%s":
            return _text(call, argument).replace("%", "%%")
        if name_of(argument.type) not in HOST_SCALARS:
            raise error(call, f"{conversion[0]!r} cannot print a {argument.type}. Print numbers.")
        numbers.append(argument)
        return conversion[0]

    format = _CONVERSION.sub(place, format)
    try:
        check_format(format, [scalar_of(number) for number in numbers])
    except Fault as fault:
        raise error(call, f"this call is not valid: {fault}.") from None
    Builder.before(call).op("gpu.printf", numbers, format=StringAttr(format))
    Rewriter.erase_op(call)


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
        "Rewrites C's printing and math functions as ops, and pointer arguments as memrefs.",
    )
]
