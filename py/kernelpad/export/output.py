"""JavaScript for the instructions that print, and for the helpers of runner libraries."""

import re
from collections.abc import Sequence

from kernelpad.executable.code import ArrayType, Instruction
from kernelpad.executable.externals import External
from kernelpad.export.javascript import Code, call, literal
from kernelpad.ir.printf import PUNCTUATION

_HELPERS = {
    External.PRINT_MEMREF: "printMemref",
    External.PRINT_MATRICES: "printMatrices",
    External.FILL: "fillResource",
    External.FILL_RANDOM: "fillRandom",
    External.VERIFY: "verifyMemref",
    External.ALL_CLOSE: "allClose",
    External.PRINT_ALL_CLOSE: "printAllClose",
    External.PRINT_MAX_ERROR: "printMaxError",
    External.GEMM: "referenceProduct",
    External.SORT: "sortRow",
    External.SECONDS: "clockSeconds",
    External.NANOSECONDS: "clockNanoseconds",
    External.SECONDS_SINCE: "secondsSince",
}


def printed(op: Instruction, values: Sequence[Code], types: Sequence[str | ArrayType]) -> str:
    """An expression for the text."""
    details = op.details
    if op.name == "gpu.printf":
        return call("formatValues", details["format"], values, details["types"])
    if op.name == "print_character":
        return call("character", *values)
    if op.name == "print":
        parts = [call("asC", *pair) for pair in zip(values, details["types"], strict=True)]
        return " + ".join([*parts, literal(details["end"])])
    first, *pieces = map(literal, details["format"].split("{}"))
    parts = [first]
    for value, type, piece in zip(values, types, pieces, strict=True):
        if isinstance(type, ArrayType):
            parts += [f"(await asPythonList(at(0), {value}))", piece]
        else:
            parts += [call("asPython", value, type), piece]
    return " + ".join(parts)


def external(op: Instruction, machine: Code, values: Sequence[Code]) -> str:
    """An expression for the call. Those that only print a scalar do not wait."""
    kind, name = External[op.details["kind"]], op.details["name"]
    match kind:
        case External.PRINT_FLOAT | External.PRINT_INTEGER:
            text = call("asC", *values, op.details["types"][0])
            if bits := re.search(r"[uU](32|64)$", name):
                text = f"String(unsigned({bits[1]}, {values[0]}))"
            return f"{machine}.print({text})"
        case External.PRINT_MARK:
            mark = PUNCTUATION[name.removeprefix("print").lstrip("_").lower()]
            return call(f"{machine}.print", mark)
        case External.PRINT_CHARACTER:
            return f"({machine}.print(character({values[0]})), {values[0]} & 255n)"
        case External.PRINT_FLOPS:
            return f'note({machine}, formatValues("%f GFLOPS", [{values[0]} / 1e9], []))'
        case External.DEVICE_MEMREF | External.REGISTER:
            return values[0]
        case External.GEMM:
            values = [Code("F16.round" if name.endswith("16") else "Number"), *values]
    return f"await {call(_HELPERS[kind], machine, name, *values)}"
