"""C's constant strings, and the functions that print and compare them."""

import re

from xdsl.dialects import func
from xdsl.dialects.builtin import StringAttr, SymbolRefAttr, UnitAttr
from xdsl.ir import Operation, Region, SSAValue

from kernelpad.ir.builder import Builder, constant_of, producer, replace
from kernelpad.ir.diagnostics import Fault, diagnose, error
from kernelpad.ir.dialects import llvm
from kernelpad.ir.dialects.pointers import POINTER, is_pointer
from kernelpad.ir.printf import check_format
from kernelpad.ir.symbols import fresh_symbol, resolve, symbol_name
from kernelpad.ir.types import HOST_SCALARS, is_memref, name_of, scalar_of
from kernelpad.ir.unit import Unit

READ_AS_TEXT = "kernelpad.text"  # On a global whose first value has been built into the program.
_CONVERSION = re.compile(r"%[^a-zA-Z%]*[hlLzjt]*[a-zA-Z%]")
_PRINTS_STRING = {"printString": "%s", "printCString": "%s", "print_c_string": "%s", "puts": "%s\n"}
_CASTS = ("polygeist.pointer2memref", "polygeist.memref2pointer", "memref.cast", "llvm.bitcast")
_LOADS = ("llvm.load", "affine.load", "memref.load")


def empty_command_line(main: func.FuncOp) -> None:
    """A run has no command line, so each string of `argv` is the empty one."""
    tables: list[SSAValue] = [each for each in main.args[1:2] if is_pointer(each.type)]
    empty = None
    for op in (use.operation for table in tables for use in list(table.uses)):
        if op.name == "llvm.getelementptr":
            tables += op.results
        elif op.name in _LOADS and (is_memref(text := op.results[0]) or is_pointer(text.type)):
            empty = empty or _declare_empty_string(main)
            builder, type = Builder.before(op), POINTER if is_memref(text) else text.type
            address = builder.compute("llvm.mlir.addressof", type=type, global_name=empty)
            if is_memref(text):
                address = builder.compute("polygeist.pointer2memref", address, type=text.type)
            replace(op, [address])


def _declare_empty_string(main: func.FuncOp) -> SymbolRefAttr:
    name = StringAttr(fresh_symbol(main.parent_op() or main, "empty"))
    properties = {"sym_name": name, "value": StringAttr("\0"), "constant": UnitAttr()}
    Builder.before(main).insert(llvm.GlobalOp.create(properties=properties, regions=[Region()]))
    return SymbolRefAttr(name)


def lower_string_call(unit: Unit, call: Operation, name: str) -> bool:
    """Whether the bodiless function is one of C's that work on strings."""
    arguments = list(call.operands)
    if name in _PRINTS_STRING and len(arguments) == 1:
        _print(call, _PRINTS_STRING[name], arguments)
    elif name == "printf" and arguments:
        _print(call, _text(call, arguments[0]), arguments[1:])
    elif name == "fprintf" and arguments[1:]:
        _check_stream(unit, call, arguments[0])
        _print(call, _text(call, arguments[1]), arguments[2:])
    elif name == "fflush":
        _give(call, 0)
    elif name == "strcmp" and len(arguments) == 2 and all(map(_global_behind, arguments)):
        a, b = (_text(call, argument).encode() for argument in arguments)
        _give(call, (a > b) - (a < b))
    else:
        return False
    return True


def _give(call: Operation, number: int) -> None:
    if any(name_of(type) not in HOST_SCALARS for type in call.result_types):
        raise error(call, "C's function of this name returns an int. Declare it so.")
    replace(call, [Builder.before(call).constant(number, type) for type in call.result_types])


def _uncast(pointer: SSAValue) -> SSAValue:
    """Without the casts, and the steps of zero."""
    while op := producer(pointer, "llvm.getelementptr", *_CASTS):
        if isinstance(op, llvm.ElementPointerOp) and any(map(_is_not_zero, op.steps)):
            break
        pointer = op.operands[0]
    return pointer


def _is_not_zero(step: int | SSAValue) -> bool:
    return constant_of(step) != 0


def _global_behind(pointer: SSAValue) -> Operation | None:
    address = producer(_uncast(pointer), "llvm.mlir.addressof", "memref.get_global")
    name = address and (address.properties.get("global_name") or address.properties["name"])
    return resolve(address, name) if address and isinstance(name, SymbolRefAttr) else None


def _text(call: Operation, pointer: SSAValue) -> str:
    found = _global_behind(pointer)
    if not isinstance(found, llvm.GlobalOp) or not isinstance(found.value, StringAttr):
        raise error(call, "this text is not a constant. Pass the address of an llvm.mlir.global.")
    found.attributes[READ_AS_TEXT] = UnitAttr()
    return found.value.data.partition("\0")[0]


def _check_stream(unit: Unit, call: Operation, stream: SSAValue) -> None:
    load = producer(_uncast(stream), *_LOADS)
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
    _give(call, 0)
