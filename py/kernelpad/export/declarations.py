"""A module's TypeScript declarations: those that all share, and the types of its own entry."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from kernelpad.export.javascript import literal
from kernelpad.ir.types import COMPLEX_PARTS, HOST_SCALARS, counts_from_zero

_SHARED = Path(__file__).with_name("module.d.ts")
_OWN = "// The entry's own."

Record = Mapping[str, Any]


def declarations_of(parameters: Sequence[Record], results: Sequence[Record]) -> str:
    optional = len(parameters)
    while optional and {"default", "fixed"} & parameters[optional - 1].keys():
        optional -= 1
    arguments = "".join(
        f"  /** {literal('%' + each['name'])}: {literal(each['type'])} */\n"
        f"  arg{at}{'?' * (at >= optional)}: {_argument(each, at < optional)},\n"
        for at, each in enumerate(parameters)
    )
    lines = [f"export type Arguments = [\n{arguments}];"]
    for name, array in (("Results", "HostArray"), ("KeptResults", "DeviceArray")):
        types = (f"{array}<{_data(r)}>" if r["isArray"] else _result(r) for r in results)
        lines.append(f"export type {name} = [{', '.join(types)}];")
    shared = _SHARED.read_text(encoding="utf-8").partition(_OWN)[0]
    return shared + "\n".join(lines) + "\n"


def _data(stated: Record) -> str:
    held = stated["held"]
    if "f" in held:
        return "Float64Array" if held == "f64" else "Float32Array"
    bits = max(8, HOST_SCALARS[held])
    sign = "Uint" if held == "i1" or counts_from_zero(stated["element"]) else "Int"
    return f"{'Big' * (bits == 64)}{sign}{bits}Array"


def _number(stated: Record) -> str:
    if stated["element"] in COMPLEX_PARTS:
        return "number | [number, number]"
    if "f" in stated["held"]:
        return "number"
    return "boolean | number" if stated["held"] == "i1" else "number | bigint"


def _argument(parameter: Record, must_be_passed: bool) -> str:
    if not parameter["isArray"]:
        type = _number(parameter)
    elif (shape := parameter["shape"]) is None or None in shape:
        type = f"ShapedArray<{_data(parameter)}>"
    else:
        type = f"FixedArray<{_data(parameter)}>" + f" | {_number(parameter)}" * (not shape)
    has_default = must_be_passed and {"default", "fixed"} & parameter.keys()
    return type + " | undefined" * bool(has_default)


def _result(result: Record) -> str:
    if result["element"] in COMPLEX_PARTS:
        return "[number, number]"
    types = {None: "null", "i1": "boolean", "i64": "bigint", "index": "number | bigint"}
    return types.get(result["held"], "number")
