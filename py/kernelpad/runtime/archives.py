"""Arguments from a file of several arrays: `.npz` or `.safetensors`. Nothing is ever unpickled."""

import io
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from kernelpad.executable.signature import ArrayParameter, Parameter
from kernelpad.ir.diagnostics import Fault, format_bytes
from kernelpad.runtime.arguments import check_array, check_scalar
from kernelpad.runtime.buffers import Array
from kernelpad.runtime.matching import listed, match, position_in

_RESULT = re.compile(r"(?:result|out|output)_?\d+")  # As `--save` writes them beside the arguments.
_BFLOAT16_BITS = np.dtype("V2")  # What numpy.savez makes of ml_dtypes' bfloat16.
_DTYPES = {
    "BOOL": "?",
    "BF16": "<u2",
    "C64": "<c8",
    **{f"F{8 * size}": f"<f{size}" for size in (2, 4, 8)},
    **{f"{kind}{8 * size}": f"<{kind.lower()}{size}" for kind in "IU" for size in (1, 2, 4, 8)},
}


class Member(NamedTuple):
    """It is read only if an argument takes it."""

    key: str
    size: int  # In bytes, unpacked.
    read: Callable[[], Any]


@dataclass(frozen=True)
class Unpacked:
    values: dict[int, Any]  # By the argument's position.
    keys: dict[int, str]
    spare: list[str]


def npz_members(file: str, data: bytes) -> list[Member]:
    try:
        archive = np.lib.npyio.NpzFile(io.BytesIO(data), allow_pickle=False)
    except Exception as failure:  # Damage can fail anywhere in zipfile.
        raise Fault(
            f"{file} is not a whole .npz file ({failure}). Write it with numpy.savez."
        ) from None

    def read(name: str) -> Any:
        return archive[name]

    entries = archive.zip.infolist()  # pyright: ignore[reportOptionalMemberAccess]
    return [
        Member(each.filename.removesuffix(".npy"), each.file_size, partial(read, each.filename))
        for each in entries
    ]


def tensor_members(tensors: Iterable[tuple[str, str, Sequence[int], Any]]) -> list[Member]:
    """From each name, dtype, shape and buffer that a safetensors library has found."""

    def read(dtype: str, shape: Sequence[int], data: Any) -> Array:
        if dtype not in _DTYPES:
            raise ValueError(f"it holds {dtype}, which no argument can")
        array = np.frombuffer(data, _DTYPES[dtype]).reshape(shape)
        return _from_bfloat16(array) if dtype == "BF16" else array

    return [
        Member(name, len(data), partial(read, dtype, shape, data))
        for name, dtype, shape, data in tensors
    ]


def _from_bfloat16(bits: Array) -> Array:
    return np.asarray(bits.view("<u2").astype(np.uint32) << np.uint32(16)).view(np.float32)


def unpack(
    file: str,
    members: Sequence[Member],
    parameters: Sequence[Parameter],
    wanted: Collection[int],
    limit: int,
) -> Unpacked:
    """What the file has for the `wanted` positions, each fit for its argument."""
    keys, names = [member.key for member in members], [each.name for each in parameters]
    matches = match(file, keys, names, wanted)
    taken = {position: members[key] for position, key in matches.items() if position in wanted}
    if not taken and len(wanted) == len(members) == 1:
        taken = dict(zip(wanted, members, strict=True))
    used = {keys[key] for key in matches.values()} | {member.key for member in taken.values()}
    spare = [key for key in keys if key not in used and not _RESULT.fullmatch(key)]
    if not taken:
        raise Fault(
            f"no array in {file} is named like an argument. It has {listed(keys) or 'none'}, and "
            f"the arguments are {listed([names[at] for at in sorted(wanted)]) or 'none'}. "
            "Name the arrays so, or by position: arr_0, arr_1 and so on."
        )
    if beyond := [key for key in spare if position_in(key) is not None]:
        raise Fault(
            f"{file} has {listed(beyond)}, but there are only {len(names)} arguments, so its "
            "positions cannot be trusted. Leave out the arrays that the function does not use, as "
            "JAX does, or name the arrays as the arguments are named."
        )
    if (size := sum(member.size for member in taken.values())) > limit:
        raise Fault(
            f"the arrays in {file} take {format_bytes(size)}, which is over the limit of "
            f"{format_bytes(limit)}."
        )
    values = {at: _value(file, member, parameters[at]) for at, member in sorted(taken.items())}
    return Unpacked(values, {at: member.key for at, member in taken.items()}, spare)


def _value(file: str, member: Member, parameter: Parameter) -> Any:
    try:
        array = member.read()
        if not isinstance(array, np.ndarray):
            raise ValueError("it is not in the .npy format")
    except Exception as failure:  # A damaged header can fail in any of NumPy's parsers.
        raise Fault(f"{member.key} in {file} is not an array of numbers ({failure}).") from None
    if array.dtype == _BFLOAT16_BITS and "bf16" in parameter.type:
        array = _from_bfloat16(array)
    try:
        if not isinstance(parameter, ArrayParameter):
            return check_scalar(parameter, array)
        check_array(parameter, array)
    except Fault as fault:
        raise Fault(f"{member.key} in {file} does not fit: {fault}") from None
    return array if array.flags.writeable else array.copy()
