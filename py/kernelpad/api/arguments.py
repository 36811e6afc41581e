"""Checks what a caller passes, and puts it as the runtime takes it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from numbers import Integral
from typing import Any

from kernelpad.api.arrays import DeviceArray
from kernelpad.executable.signature import ArrayParameter
from kernelpad.ir.diagnostics import Fault, error
from kernelpad.jax_stages import Calling
from kernelpad.read.entries import Entry


@contextmanager
def blaming(entry: Entry) -> Iterator[None]:
    try:
        yield
    except Fault as fault:
        raise error(entry.function, str(fault)) from None


def in_order(
    entry: Entry, calling: Calling | None, arguments: Sequence[Any], named: Mapping[str, Any]
) -> list[Any]:
    from kernelpad.runtime.matching import listed, positions_by_name

    names = [parameter.name for parameter in entry.parameters]
    if calling:
        with blaming(entry):
            arguments, named = calling.flatten(arguments, named, names)
    values = dict(enumerate(arguments))
    positions = positions_by_name(entry.parameters) if named else {}
    for name, value in named.items():
        if name not in positions:
            raise TypeError(
                f"run has no option {name}, and the arguments of @{entry.name} are: "
                f"{listed(names, 24) or 'none'}."
            )
        if values.get(positions[name]) is not None:
            raise TypeError(f"{name} is given twice.")
        values[positions[name]] = value
    return [values.get(position) for position in range(max(values, default=-1) + 1)]


def taken(entry: Entry, values: Sequence[Any]) -> list[Any]:
    """As the runtime takes them. It is the one to refuse any that are too many."""
    from kernelpad.runtime.foreign import as_argument

    with blaming(entry):
        return [
            value._resident if isinstance(value, DeviceArray) else as_argument(parameter, value)
            for parameter, value in zip(entry.parameters, values, strict=False)
        ] + list(values[len(entry.parameters) :])


def fetched(entry: Entry, given: Sequence[Any]) -> list[Any]:
    from kernelpad.runtime.resident import Resident

    arrays: dict[int, Any] = {}
    with blaming(entry):
        for parameter, value in zip(entry.parameters, given, strict=False):
            if isinstance(value, Resident) and isinstance(parameter, ArrayParameter):
                value.check(parameter)
                arrays[id(value)] = value.read()
    return [arrays.get(id(value), value) for value in given]


def wrapped(results: Sequence[Any], arguments: Sequence[Any]) -> tuple[Any, ...]:
    """A device array that is passed in and returned is the same object."""
    from kernelpad.runtime.resident import Resident

    known = {each._resident: each for each in arguments if isinstance(each, DeviceArray)}
    return tuple(
        known.setdefault(value, DeviceArray(value)) if isinstance(value, Resident) else value
        for value in results
    )


def require(name: str, value: object, *choices: str) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r}.")


def require_positive(name: str, value: object) -> None:
    if not isinstance(value, Integral) or value < 1:
        raise ValueError(f"{name} must be a whole number above 0, not {value!r}.")
