"""Takes an uploaded `.npz` or `.safetensors` file apart, into inputs such as the form keeps."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from kernelpad.executable.signature import Parameter
from kernelpad.page.values import npy_bytes
from kernelpad.runtime.archives import npz_members, tensor_members, unpack
from kernelpad.runtime.matching import listed

_MOST_BYTES = 1 << 30  # Python has 4 GiB in all, and holds each array twice meanwhile.


def unpack_upload(
    parameters: Sequence[Parameter], data: bytes, asked: dict[str, Any]
) -> tuple[str, list[tuple[int, str, bytes | str]]]:
    """`Unpacked` of web/src/protocol.ts."""
    file, position, tensors = asked["file"], asked.get("position"), asked.get("tensors")
    if tensors is None:
        members = npz_members(file, data)
    else:
        whole = memoryview(data)
        members = tensor_members(
            (t["name"], str(t.get("dtype")), t["shape"], whole[t["start"] : t["end"]])
            for t in tensors
        )
    wanted = range(len(parameters)) if position is None else [position]
    found = unpack(file, members, parameters, wanted, _MOST_BYTES)
    missing = [
        parameters[at].name
        for at in wanted
        if at not in found.values and not parameters[at].declared
    ]
    remarks = [
        f"It has nothing for {listed(missing)}." * bool(missing),
        f"No argument takes {listed(found.spare)}." * bool(found.spare and position is None),
    ]
    inputs = [
        (at, found.keys[at], npy_bytes(value) if isinstance(value, np.ndarray) else str(value))
        for at, value in found.values.items()
    ]
    return " ".join(filter(None, remarks)), inputs
