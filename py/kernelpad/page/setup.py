"""Reads a `Setup` of web/src/protocol.ts: the arguments, binds and launch of the form."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from kernelpad.executable.binds import LIVE, Binds, takes_live
from kernelpad.executable.signature import ArrayParameter, Parameter, ScalarParameter
from kernelpad.ir.diagnostics import Fault, error
from kernelpad.read.entries import Entry
from kernelpad.runtime.arguments import (
    load_npy,
    parse_scalar,
    preset_array,
)
from kernelpad.runtime.foreign import parse_number

Json = dict[str, Any]


def geometry_of(entry: Entry, setup: Json) -> tuple[Any, Any]:
    return (setup.get("grid"), setup.get("block")) if entry.is_kernel else (None, None)


def binds_of(entry: Entry, setup: Json) -> Binds:
    chosen = setup.get("binds")
    return entry.binds if chosen is None else {int(at): each for at, each in chosen.items()}


def inputs_of(entry: Entry, setup: Json, blobs: Sequence[bytes]) -> list[Any]:
    """An argument that is bound to the clock or the pointer is as at the first call."""
    wishes = dict(enumerate(setup.get("inputs", ())[: len(entry.parameters)]))
    for at, source in binds_of(entry, setup).items():
        if source in LIVE and takes_live(entry.parameters[at], source):
            wishes[at] = {"value": LIVE[source]}
    try:
        return [_make(each, wishes.get(at), at, blobs) for at, each in enumerate(entry.parameters)]
    except Fault as fault:
        raise error(entry.function, str(fault)) from None
    except MemoryError:
        raise error(entry.function, "there is not enough memory. Use smaller arrays.") from None


def _make(parameter: Parameter, wish: Json | None, position: int, blobs: Sequence[bytes]) -> Any:
    if wish is None or wish.keys() == {"bind"}:
        return None
    if isinstance(parameter, ScalarParameter) and "value" in wish:
        return parse_scalar(parameter, str(wish["value"]))
    if isinstance(parameter, ArrayParameter) and "value" in wish and parameter.number:
        return parse_number(parameter, str(wish["value"]))
    if isinstance(parameter, ArrayParameter) and "npy" in wish:
        return load_npy(bytes(blobs[wish["npy"]]), f"the file for %{parameter.name}")
    if isinstance(parameter, ArrayParameter) and "pixels" in wish:
        from kernelpad.runtime.pictures import as_picture, picture_size

        size = picture_size(parameter, wish["shape"])
        rgba = np.frombuffer(bytes(blobs[wish["pixels"]]), np.uint8).reshape(*size, 4)
        return as_picture(parameter, rgba, wish["shape"])
    if "lost" in wish:
        raise Fault(
            f"this browser no longer has {wish['lost']}, the file for %{parameter.name}. "
            "Upload it again, or choose a preset."
        )
    if isinstance(parameter, ArrayParameter) and "preset" in wish:
        return preset_array(
            parameter, wish["preset"], wish.get("seed", position), wish.get("shape")
        )
    raise Fault(f"the input for %{parameter.name} does not fit its type, {parameter.type}.")
