"""Gives an entry's arguments their values, and their arrays a place in the machine's memory."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import combinations
from typing import Any, cast

import numpy as np

from kernelpad.executable.signature import ArrayParameter, Interface, Parameter
from kernelpad.ir.diagnostics import Diagnostic, Fault
from kernelpad.ir.types import COMPLEX_PARTS, agree, signless_name
from kernelpad.runtime.arguments import (
    check_array,
    check_narrowed,
    declared_number,
    describe_default,
    held_scalar,
    preset_array,
)
from kernelpad.runtime.buffers import Array, View
from kernelpad.runtime.machine import Machine
from kernelpad.runtime.stated import in_parts, parts_of

_MAX_WORK: Any = 100_000  # For deciding whether two strided arrays share an element.


class Placed(ABC):
    """An array that finds its own place, such as one that is on the device already."""

    @abstractmethod
    def place(self, machine: Machine, parameter: ArrayParameter, line: int) -> View: ...


def is_by_reference(parameter: Parameter) -> bool:
    """A tensor is a value: the caller never sees it change."""
    return isinstance(parameter, ArrayParameter) and not parameter.type.startswith("tensor")


def overlapping(entry: Interface, given: Sequence[Any]) -> list[tuple[int, int]]:
    """The pairs of positions whose arrays share memory."""
    pairs = zip(entry.parameters, given, strict=False)
    arrays = [at for at, (parameter, _) in enumerate(pairs) if is_by_reference(parameter)]
    return [(a, b) for a, b in combinations(arrays, 2) if _share(given[a], given[b])]


def _share(a: Any, b: Any) -> bool:
    if not isinstance(a, np.ndarray) or not isinstance(b, np.ndarray):
        return a is b and isinstance(a, Placed)
    try:
        return np.shares_memory(a, b, max_work=_MAX_WORK)
    except np.exceptions.TooHardError:
        return True


def check_range(machine: Machine, parameter: Parameter, value: Any) -> None:
    if machine.plan.narrow_f64:
        check_narrowed(parameter, value)


def hold(machine: Machine, parameter: ArrayParameter, array: Array, line: int) -> View:
    """`array` is as `check_array` gives it. The machine may use it as the host's copy."""
    parameter = in_parts(parameter)
    check_range(machine, parameter, array)
    view = machine.memory.allocate(
        parameter.element, array.shape, f"%{parameter.name}", line, parameter.layout
    )
    machine.budget.charge(view.buffer)
    if view.is_whole:
        view.buffer.adopt(array)
    else:
        view.numpy()[...] = array
    view.buffer.on_host = True
    return view


def bind(machine: Machine, entry: Interface, given: Sequence[Any], *, copy: bool) -> list[Any]:
    """With `copy`, the arrays given are sure to stay as they are."""
    parameters = entry.parameters
    if len(given) > len(parameters):
        raise Fault(f"@{entry.name} takes {len(parameters)} arguments, not {len(given)}.")
    groups = {at: [at] for at in range(len(parameters))}
    for a, b in overlapping(entry, given):
        joined = sorted({*groups[a], *groups[b]})
        groups |= dict.fromkeys(joined, joined)
    values: dict[int, Any] = {}
    for position, parameter in enumerate(parameters):
        value, group = given[position] if position < len(given) else None, groups[position]
        if value is None and isinstance(parameter, ArrayParameter):
            value = declared_number(parameter)
        if value is None and not parameter.declared:
            message = f"no value was given, so {describe_default(parameter)}."
            machine.notes.append(Diagnostic("note", entry.line, 1, message))
        if not isinstance(parameter, ArrayParameter):
            if isinstance(value, Placed):
                raise Fault(f"%{parameter.name} is an {parameter.stated}; an array will not do.")
            values[position] = held_scalar(parameter, parameter.default if value is None else value)
            check_range(machine, parameter, values[position])
        elif value is None:
            array = preset_array(parameter, parameter.default, position)
            if parameter.stated != parameter.element or parameter.default == "picture":
                array = check_array(parameter, array)
            values[position] = hold(machine, parameter, array, entry.line)
        elif isinstance(value, Placed):
            values[position] = value.place(machine, parameter, entry.line)
            machine.budget.charge(values[position].buffer)
        elif len(group) == 1:
            array = check_array(parameter, value)
            if (copy or not is_by_reference(parameter)) and np.may_share_memory(array, value):
                array = array.copy()
            values[position] = hold(machine, parameter, array, entry.line)
        elif position == group[0]:
            members = cast(list[ArrayParameter], [parameters[at] for at in group])
            views = _hold_together(machine, members, [given[at] for at in group], entry.line)
            values |= dict(zip(group, views, strict=True))
    return [values[position] for position in range(len(parameters))]


def _hold_together(
    machine: Machine, parameters: Sequence[ArrayParameter], arrays: Sequence[Array], line: int
) -> list[View]:
    """Views of one allocation, which lie in it as the arrays lie in the caller's memory."""
    contents = [check_array(*pair) for pair in zip(parameters, arrays, strict=True)]
    names, first = " and ".join(f"%{each.name}" for each in parameters), arrays[0]
    pairs = list(zip(parameters, arrays, strict=True))
    if len({(signless_name(p.stated), a.dtype) for p, a in pairs}) > 1:
        raise Fault(f"{names} overlap in memory, but hold different types. Pass a copy of one.")
    if parameters[0].stated in COMPLEX_PARTS:
        if first.dtype.kind != "c":
            raise Fault(f"{names} overlap in memory, so they need arrays of complex numbers.")
        return _hold_together(machine, [*map(in_parts, parameters)], [*map(parts_of, arrays)], line)
    if all(array.__array_interface__ == first.__array_interface__ for array in arrays):
        views = [hold(machine, parameters[0], contents[0].copy(), line)] * len(arrays)
    else:
        bounds = [np.lib.array_utils.byte_bounds(array) for array in arrays]
        low, high, width = min(b[0] for b in bounds), max(b[1] for b in bounds), first.itemsize
        places = [[a.__array_interface__["data"][0] - low, *a.strides] for a in arrays]
        if any(number % width for place in places for number in place):
            raise Fault(f"{names} overlap in memory by parts of elements. Pass a copy of one.")
        count = (high - low) // width
        buffer = machine.memory.allocate(parameters[0].element, [count], names, line).buffer
        machine.budget.charge(buffer)
        views = [
            View(buffer, start // width, array.shape, tuple(step // width for step in strides))
            for array, (start, *strides) in zip(arrays, places, strict=True)
        ]
        for parameter, view, values in zip(parameters, views, contents, strict=True):
            check_range(machine, parameter, values)
            view.numpy()[...] = values
        buffer.on_host = True
    return [_conform(machine, *pair, names) for pair in zip(parameters, views, strict=True)]


def _conform(machine: Machine, parameter: ArrayParameter, view: View, names: str) -> View:
    offset, wanted = parameter.layout or (None, view.strides)
    strides = tuple(
        static if size == 1 and static is not None else stride
        for size, stride, static in zip(view.sizes, view.strides, wanted, strict=True)
    )
    if not agree(wanted, strides):
        raise Fault(
            f"{names} overlap in memory, so %{parameter.name} must keep its strides of "
            f"{list(strides)}, which a {parameter.type} cannot have. Pass a copy of one, or give "
            "the type a strided layout."
        )
    if offset not in (None, view.offset):
        machine.shifted.add(view.buffer)
    return view._replace(strides=strides)
