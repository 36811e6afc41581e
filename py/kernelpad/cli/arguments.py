"""What the `--arg` options give an entry."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from kernelpad.cli.options import UsageError, accessing
from kernelpad.executable.signature import ArrayParameter, Parameter, ScalarParameter
from kernelpad.ir.diagnostics import Diagnostic, Fault, diagnose, error
from kernelpad.read.entries import Entry
from kernelpad.runtime.archives import Member, npz_members, tensor_members, unpack
from kernelpad.runtime.arguments import load_npy, parse_scalar
from kernelpad.runtime.foreign import parse_number
from kernelpad.runtime.matching import listed, path_of, positions_by_name

_ARCHIVES = (".npz", ".safetensors")
_SHAPE = re.compile(r"[0-9]{1,18}(x[0-9]{1,18})*")


def _split(assignment: str) -> tuple[str | None, str]:
    """A file for all the arguments has no `N=`, though its path may hold a `=`."""
    key, equals, value = assignment.partition("=")
    is_whole = not equals or (_is_archive(assignment) and os.path.isfile(assignment))
    return (None, assignment) if is_whole else (key.removeprefix("%"), value)


def _is_archive(name: str) -> bool:
    return name.lower().endswith(_ARCHIVES)


def _is_npy(name: str) -> bool:
    return name.lower().endswith(".npy")


def files_in(assignments: Sequence[str]) -> list[str]:
    return [value for _, value in map(_split, assignments) if _is_npy(value) or _is_archive(value)]


def arguments_for(
    entry: Entry,
    assignments: Sequence[str],
    memory: int,
    notes: list[Diagnostic],
    *,
    takes_shapes: bool = False,
) -> list[Any]:
    """An argument that is given by itself wins over a file of several."""
    parameters, positions = entry.parameters, positions_by_name(entry.parameters)
    given: dict[int, Any] = {}
    archives: list[tuple[str, list[int]]] = []
    for assignment in assignments:
        key, value = _split(assignment)
        position = positions.get(key or "")
        if _is_archive(value) and (scope := _scope(parameters, key, position)):
            archives.append((value, scope))
        elif position is None or position in given:
            names = listed([f"{at} or {each.name}" for at, each in enumerate(parameters)], 24)
            raise UsageError(
                f"--arg {assignment} must be N=VALUE, once for each N, or a .npz or .safetensors "
                f"file. The arguments of @{entry.name} are: {names or 'none'}."
            )
        elif takes_shapes and _has_axes(parameters[position]) and _SHAPE.fullmatch(value):
            given[position] = tuple(map(int, value.split("x")))
        else:
            given[position] = _single(parameters[position], value)
    if archives:
        try:
            given |= _from_archives(entry, archives, set(given), memory, notes)
        except UsageError:
            raise
        except Fault as fault:
            raise error(entry, str(fault)) from None
    return [given.get(position) for position in range(len(parameters))]


def _has_axes(parameter: Parameter) -> bool:
    return isinstance(parameter, ArrayParameter) and parameter.shape != ()


def _scope(parameters: Sequence[Parameter], key: str | None, position: int | None) -> list[int]:
    """`--arg params=FILE` is for `params['w']`, `params['b']` and so on."""
    if position is not None:
        return [position]
    root = path_of(key or "")
    return [at for at, each in enumerate(parameters) if path_of(each.name)[: len(root)] == root]


def _single(parameter: Parameter, value: str) -> Any:
    try:
        if _is_npy(value):
            with accessing("read", value):
                return load_npy(Path(value).read_bytes(), value)
        if isinstance(parameter, ScalarParameter):
            return parse_scalar(parameter, value)
        if parameter.shape == ():
            return parse_number(parameter, value)
        raise Fault(
            f"%{parameter.name} is a {parameter.type}, so it needs a .npy file, or a .npz or "
            ".safetensors one."
        )
    except Fault as fault:
        raise UsageError(str(fault)) from None


def _from_archives(
    entry: Entry,
    archives: Sequence[tuple[str, list[int]]],
    settled: set[int],
    memory: int,
    notes: list[Diagnostic],
) -> dict[int, Any]:
    parameters = entry.parameters
    values: dict[int, Any] = {}
    sources: dict[int, str] = {}
    spares = ""
    for file, scope in sorted(archives, key=lambda archive: len(archive[1])):
        wanted = set(scope) - settled
        found = unpack(file, _members(file), parameters, wanted, memory)
        if twice := sorted(found.values.keys() & values.keys()):
            raise Fault(
                f"both {sources[twice[0]]} and {file} have an array for "
                f"%{parameters[twice[0]].name}. Say which is meant, with --arg NAME=FILE."
            )
        values |= found.values
        sources |= dict.fromkeys(found.values, file)
        if len(scope) < len(parameters):
            settled = settled | found.values.keys()
        if found.spare and len(scope) > 1:
            spares += f" No argument takes {listed(found.spare)} of {file}."
    covered = {position for _, scope in archives for position in scope}
    missing = [
        f"%{each.name}"
        for at, each in enumerate(parameters)
        if at in covered and at not in values and at not in settled
        if isinstance(each, ArrayParameter) and not each.declared
    ]
    if missing:
        files = " or ".join(file for file, _ in archives)
        raise Fault(
            f"there is no array for {listed(missing)} in {files}.{spares} Add what is missing, "
            "or give it with --arg NAME=FILE."
        )
    if spares:
        notes.append(diagnose("warning", entry, f"some arrays are not used.{spares}"))
    return values


def _members(file: str) -> list[Member]:
    with accessing("read", file):
        data = Path(file).read_bytes()
    if file.lower().endswith(".npz"):
        try:
            return npz_members(file, data)
        except Fault as fault:
            raise UsageError(str(fault)) from None
    import safetensors

    try:
        tensors = sorted(safetensors.deserialize(data))
    except safetensors.SafetensorError as failure:
        raise UsageError(
            f"{file} is not a whole .safetensors file ({failure}). Write it again."
        ) from None
    return tensor_members((name, t["dtype"], t["shape"], t["data"]) for name, t in tensors)
