"""The functions of MLIR's runner libraries that its tests declare without a body, and call."""

import re
from enum import Enum

from xdsl.dialects import func

from kernelpad.core.types import is_memref, scalar_of


class External(Enum):
    """A pattern for the name, and one for the signature with memrefs in brackets."""

    PRINT_MEMREF = r"print_?[mM]emref_?(Shape|\dd_?)?[A-Za-z]+\d*", r"\[\w+\] ->"
    PRINT_FLOAT = r"print(F16|BF16|F32|F64|_f32|_f64)", r"b?f\d+ ->"
    PRINT_INTEGER = r"print[IU]64", r"(i\d+|index) ->"
    PRINT_MARK = r"print(Open|Close|Comma|Newline)", r"->"
    PRINT_FLOPS = r"printFlops", r"f64 ->"
    FILL = r"fillResource\dD\w+|fill[FI]32Buffer\dD", r"\[(\w+)\] \1 ->"
    DEVICE_MEMREF = r"mgpuMemGetDeviceMemRef\dd\w+", r"(\S+) -> \1"
    SECONDS = r"rtclock", r"-> f64"
    NANOSECONDS = r"nanoTime", r"-> i64"


def identify(call: func.CallOp) -> External | str:
    """Which helper a call to a bodiless function means, or why it is none."""
    name = call.callee.root_reference.data
    inputs, outputs = (
        [f"[{scalar_of(value)}]" if is_memref(value) else scalar_of(value) for value in values]
        for values in (call.operands, call.results)
    )
    for external in External:
        names, signature = external.value
        if re.fullmatch(names, name):
            if re.fullmatch(signature, " ".join([*inputs, "->", *outputs])):
                return external
            return f"@{name} is declared with other types than MLIR's runner gives it. Mend them."
    return (
        f"@{name} has no body, and is not a helper that Kernelpad has, such as printMemrefF32, "
        "fillResource1DFloat or rtclock. Give it a body, or remove the call."
    )
