"""Inputs with what the solution made of them, and their form in a link that has no solution.

docs/teaching.md has the format. It holds the numbers themselves, since NumPy does not promise
that a seed gives the same ones in its next release.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from kernelpad.check.run import Compared, Report
from kernelpad.executable.signature import ArrayParameter
from kernelpad.ir.diagnostics import Fault
from kernelpad.read.entries import Entry
from kernelpad.runtime.buffers import Array

Json = dict[str, Any]
_PARSERS: dict[str, Any] = {"b": int, "i": int, "u": int, "f": float, "c": complex}


@dataclass(frozen=True)
class Case:
    trial: int
    arguments: list[Any]
    zeroed: set[int]  # The positions of the arrays that start as zeros.
    wanted: Report


def write_case(case: Case) -> Json:
    """Nothing in it says how the solution got there: no line, name, count or launch."""
    arguments = []
    for position, given in enumerate(case.arguments):
        written = {"given": _write(given)}
        if position in case.zeroed:
            del written["given"]["data"]
        final = case.wanted.arrays.get(f"arg{position}")
        if final is not None and (expected := _write(final.expected)) != written["given"]:
            written["expected"] = expected
        arguments.append(written)
    return {
        "arguments": arguments,
        "results": [None if value is None else _write(value) for value in case.wanted.values],
        "output": case.wanted.stdout,
        "excused": sorted({fault["kind"] for fault in case.wanted.faults}),
    }


def read_cases(written: list[Json], entry: Entry) -> list[Case]:
    try:
        if cases := [_read_case(trial, json, entry) for trial, json in enumerate(written)]:
            return cases
    except (ValueError, TypeError, KeyError, AttributeError, OverflowError):
        pass
    raise Fault("This exercise's expected results are damaged. Ask for its link again.")


def _read_case(trial: int, json: Json, entry: Entry) -> Case:
    case = Case(trial, [], set(), Report(stdout=str(json["output"])))
    for at, (parameter, each) in enumerate(zip(entry.parameters, json["arguments"], strict=True)):
        given = _read(each["given"])
        if not isinstance(parameter, ArrayParameter):
            case.arguments.append(given.item())
            continue
        case.arguments.append(given)
        if "data" not in each["given"]:
            case.zeroed.add(at)
        expected = _read(each["expected"]) if "expected" in each else given
        case.wanted.arrays[f"arg{at}"] = Compared(parameter.name, parameter.stated, expected)
    results = zip(entry.results, json["results"], strict=True)
    case.wanted.values = tuple(None if each is None else _read(each) for _, each in results)
    case.wanted.faults = [{"kind": str(kind)} for kind in json["excused"]]
    return case


def _write(value: Any) -> Json:
    array = np.asarray(value)
    if array.dtype.kind not in _PARSERS:  # As bfloat16.
        array = array.astype(np.float32)
    numbers = array.astype(np.uint8) if array.dtype.kind == "b" else array
    data = " ".join(str(number).removesuffix(".0") for number in numbers.flat)
    return {"type": array.dtype.name, "shape": list(array.shape), "data": data}


def _read(json: Json) -> Array:
    dtype = np.dtype(str(json["type"]))
    parse = _PARSERS[dtype.kind]
    if "data" not in json:
        return np.zeros(json["shape"], dtype)
    return np.array([parse(word) for word in json["data"].split()], dtype).reshape(json["shape"])
