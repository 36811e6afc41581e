"""What a module's entry takes and gives, and what the export has fixed of that."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

from kernelpad.executable.code import ArrayType, Function
from kernelpad.executable.layout import LayoutPlan
from kernelpad.executable.signature import (
    ArrayParameter,
    Extent,
    Interface,
    Parameter,
    Returned,
    ScalarParameter,
)
from kernelpad.export.javascript import record
from kernelpad.ir.diagnostics import Fault
from kernelpad.ir.types import COMPLEX_PARTS, FLOAT_BITS, agree, dense_strides, held_as
from kernelpad.runtime.arguments import check_scalar, held_scalar
from kernelpad.runtime.memory import check_shape
from kernelpad.runtime.stated import in_parts

Fixed = tuple[int, ...] | int | float | complex | None  # An array's shape, or a number.


def parameters_of(entry: Interface, fixed: Sequence[Fixed]) -> list[Parameter]:
    """With the shapes that are fixed. C's `main` can be called without `argc`, as in a run."""
    parameters = [*map(_with_shape, entry.parameters, fixed)]
    match parameters:
        case [ScalarParameter(type="i32") as count, ArrayParameter(shape=(), default="zeros")]:
            parameters[0] = replace(count, declared=count.declared or entry.name == "main")
    return parameters


def _with_shape(parameter: Parameter, fixed: Fixed) -> Parameter:
    if not isinstance(parameter, ArrayParameter) or fixed is None:
        return parameter
    if not isinstance(fixed, tuple):
        if parameter.shape == ():
            return parameter
        raise Fault(f"%{parameter.name} is a {parameter.type}, so it needs an array or a shape.")
    if not all(isinstance(size, Integral) for size in fixed):
        raise Fault(f"a shape for %{parameter.name} is a tuple of whole numbers, not {fixed!r}.")
    check_shape(fixed := tuple(map(int, fixed)))
    if parameter.shape is not None and not agree(fixed, parameter.shape):
        raise Fault(f"%{parameter.name} is a {parameter.type}, so its shape is not {list(fixed)}.")
    return replace(parameter, shape=fixed)


def known_arguments(
    parameters: Sequence[Parameter], fixed: Sequence[Fixed], plan: LayoutPlan
) -> list[Extent | int | None]:
    """For a `Signature`: the arrays whose place is known, and the fixed integers."""
    known: list[Extent | int | None] = []
    for at, (parameter, value) in enumerate(zip(parameters, fixed, strict=True)):
        if isinstance(parameter, ArrayParameter):
            held = in_parts(parameter)
            sizes: Any = held.shape
            if sizes is None or None in sizes or not is_dense(sizes, *held.layout or (0, ())):
                known.append(None)
            else:
                known.append(Extent(at, 0, sizes, dense_strides(sizes), plan.layout(sizes)))
        else:
            is_size = value is not None and parameter.type not in ("i1", *FLOAT_BITS)
            known.append(held_scalar(parameter, value) if is_size else None)
    return known + [None] * sum(map(_is_complex_number, parameters))


def _is_complex_number(each: Parameter | Returned) -> bool:
    """The core takes and gives their imaginary parts after all the other values."""
    is_array = each.is_array if isinstance(each, Returned) else isinstance(each, ArrayParameter)
    return each.stated in COMPLEX_PARTS and not is_array


def parameter_record(parameter: Parameter, fixed: Fixed, is_written: bool) -> dict[str, Any]:
    is_array = isinstance(parameter, ArrayParameter)
    number = parameter.number if is_array else parameter
    is_number = fixed is not None and not (is_array and isinstance(fixed, tuple))
    fixed = check_scalar(number, fixed) if number and is_number else None
    default = number.default if number and number.declared else None
    if is_array and parameter.shape == () and parameter.default == "zeros":
        default = 0
    members = record(
        name=parameter.name,
        type=parameter.type if is_array else parameter.stated,
        element=parameter.stated,
        held=held_as(parameter.stated),
        isArray=is_array,
        default=_plain(default),
        fixed=_plain(fixed),
    )
    if not is_array:
        return members
    held = in_parts(parameter)
    is_strided = held.layout and not is_dense(held.shape or (), *held.layout)
    return {**members, "shape": parameter.shape} | record(
        layout=held.layout if is_strided else None,
        isTensor=parameter.type.startswith("tensor"),
        isWritten=is_written,
    )


def _plain(number: Any) -> Any:
    return [number.real, number.imag] if isinstance(number, complex) else number


def result_records(entry: Interface, function: Function) -> list[dict[str, Any]]:
    count = len(function.result_types) - sum(map(_is_complex_number, entry.results))
    are_arrays = [isinstance(function.types[r], ArrayType) for r in function.body.end.operands]
    results = entry.results
    if len(results) != count:  # A function that is also called gives each lane of a vector.
        results = [*map(Returned, function.result_types, function.result_elements, are_arrays)]
    return [
        {"name": each.name, "type": each.type, "element": each.stated}
        | {"held": held_as(each.stated), "isArray": is_array}
        for each, is_array in zip(results, are_arrays, strict=False)
    ]


def is_dense(shape: Sequence[int | None], offset: int | None, strides: Sequence[Any]) -> bool:
    dense: int | None = 1
    for size, stride in zip(reversed(shape), reversed(strides), strict=False):
        if stride not in (None, dense):
            return False
        dense = None if dense is None or size is None else dense * size
    return not offset
