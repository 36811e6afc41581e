"""What an instruction must know of an op that has no regions, as plain data."""

from collections.abc import Sequence
from typing import Any, cast

from xdsl.dialects import func, memref
from xdsl.dialects.builtin import DYNAMIC_INDEX, DenseIntOrFPElementsAttr, MemRefType
from xdsl.ir import Operation, SSAValue

from kernelpad.executable.code import HOST_FORMATS, ArrayType, Global
from kernelpad.ir.diagnostics import error, line_of
from kernelpad.ir.dialects.builtin import SplatAttr
from kernelpad.ir.dialects.dispatch import EmptyOp, ScratchOp
from kernelpad.ir.dialects.memref import GlobalOp, TransposeOp, groups_of, kept_axes, slice_of
from kernelpad.ir.printf import PUNCTUATION
from kernelpad.ir.scalars import Arithmetic, value_of
from kernelpad.ir.traits import (
    PRINTS,
    element_access,
    is_arithmetic,
    is_view,
    needs_kernel,
    ordered_deed,
)
from kernelpad.ir.types import (
    element_of,
    is_memref,
    layout_of,
    memref_type,
    name_of,
    scalar_of,
    shape_of,
)
from kernelpad.read.conventions.externals import helper_name, identify

Details = dict[str, Any]


def describe(op: Operation) -> tuple[str, Details]:
    """The instruction's name and details."""
    if is_arithmetic(op):
        return op.name, Arithmetic.of(op)._asdict()
    if needs_kernel(op):
        raise error(op, f"{op.name} means nothing on the host. Put it in a gpu.launch.")
    types = tuple(map(scalar_of, op.operands))
    match op:
        case memref.AllocOp() | memref.AllocaOp():
            return "memref.alloc", _allocation(op)
        case func.CallOp():
            if isinstance(external := identify(op), str):
                raise error(op, external)
            types += tuple(map(scalar_of, op.results))
            return "external", {"kind": external.name, "name": helper_name(op), "types": types}
    if element_access(op):
        return op.name, access_details(op)
    if is_view(op):
        return op.name, _view(op)
    if op.name == "cf.assert":
        return op.name, {"message": f"assertion failed: {cast(Any, op).msg.data}"}
    if op.name == "kernelpad.require":
        return "cf.assert", {"message": cast(Any, op).message.data}
    if op.name == "gpu.printf":
        return op.name, {"format": cast(Any, op).format.data, "types": types}
    return _print(op, types) if ordered_deed(op) == PRINTS.deed else (op.name, {})


def type_of(value: SSAValue) -> str | ArrayType:
    if isinstance(type := value.type, MemRefType):
        return ArrayType(scalar_of(value), shape_of(type), layout_of(type)[1])
    return ArrayType(scalar_of(value), None, ()) if is_memref(value) else name_of(type)


def access_details(op: Operation) -> Details:
    details: Details = {"array": next(at for at, v in enumerate(op.operands) if is_memref(v))}
    if combiner := getattr(op, "combiner", None):
        type = scalar_of(op.results[0])
        details["combiner"] = Arithmetic(combiner.partition(".")[2], type, (type,))._asdict()
    return details


def name_of_array(op: Operation) -> str:
    hint = op.results[0].name_hint
    return f"%{hint}" if hint else f"the array of line {line_of(op)}"


def _allocation(op: memref.AllocOp | memref.AllocaOp) -> Details:
    if op.symbol_operands:
        raise error(
            op, "an allocation cannot have a dynamic layout. Take a subview of a plain one."
        )
    type = memref_type(op.memref)
    return {
        "name": name_of_array(op),
        "element": scalar_of(op.memref),
        "shape": shape_of(type),
        "layout": layout_of(type),
        "is_counted": not isinstance(op, ScratchOp),
        "is_zeroed": not isinstance(op, EmptyOp),
    }


def _view(op: Operation) -> Details:
    details: Details = {}
    if isinstance(type := op.results[0].type, MemRefType):
        details = {"type": str(type), "shape": shape_of(type), "layout": layout_of(type)}
    match op:
        case memref.SubviewOp() | memref.ReinterpretCastOp():
            parts = ([n if isinstance(n, int) else None for n in part] for part in slice_of(op))
            details["slice"] = tuple(map(tuple, parts))
            if isinstance(op, memref.SubviewOp):
                details["axes"] = tuple(kept_axes(op))
        case TransposeOp():
            details["axes"] = tuple(op.axes)
        case memref.CollapseShapeOp():
            details["groups"] = tuple(map(tuple, groups_of(op)))
        case memref.ExpandShapeOp():
            sizes = op.static_output_shape.get_values()
            details["groups"] = tuple(map(tuple, groups_of(op)))
            details["sizes"] = tuple(None if n == DYNAMIC_INDEX else n for n in sizes)
    return details


def _print(op: Any, types: Sequence[str]) -> tuple[str, Details]:
    if op.name == "printf.print_format":
        return "print_format", {"format": op.format_str.data}
    if any(map(is_memref, op.operands)):
        raise error(
            op, f"{op.name} takes a scalar. Print a memref with printMemrefF32 or its like."
        )
    if op.name == "printf.print_char":
        return "print_character", {}
    end = ""
    if op.name == "vector.print":
        end = PUNCTUATION[op.punctuation.data] if op.text is None else op.text.data
    return "print", {"types": types, "end": end}


def describe_global(op: GlobalOp) -> Global:
    import numpy as np  # Only a run gets here.

    element, value = name_of(element_of(op.type)), op.initial_value
    if isinstance(value, SplatAttr):
        numbers = [value_of(value.value)]
    else:
        numbers = value.get_values() if isinstance(value, DenseIntOrFPElementsAttr) else []
    contents = None if value is None else np.array(numbers, HOST_FORMATS[element]).tobytes()
    shape = op.type.get_shape()
    return Global(op.sym_name.data, line_of(op), element, shape, bool(op.constant), contents)
