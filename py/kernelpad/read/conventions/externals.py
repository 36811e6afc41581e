"""The functions of runner libraries that programs declare without a body, and call."""

import re
from collections.abc import Sequence
from enum import Enum

from xdsl.dialects import func
from xdsl.ir import Attribute

from kernelpad.ir.types import is_memref, name_of, scalar_of

LIBM = {
    name: f"math.{name}"
    for name in """acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp2 expm1 floor
        log log10 log1p log2 round rsqrt sin sinh sqrt tan tanh trunc""".split()  # noqa: SIM905
} | {"fabs": "math.absf", "rint": "math.roundeven"}
BINARY_LIBM = {
    "atan2": "math.atan2",
    "copysign": "math.copysign",
    "fmax": "arith.maxnumf",
    "fmin": "arith.minnumf",
    "fmod": "arith.remf",
    "pow": "math.powf",
}


class External(Enum):
    """A pattern for the name, and one for the signature with memrefs in brackets."""

    PRINT_MEMREF = r"print_?[mM]emref_?(Shape|\dd_?)?[A-Za-z]+\d*", r"\[\w+\] ->"
    PRINT_MATRICES = r"printMemrefVector4x4xf32", r"\[f32\] ->"
    PRINT_FLOAT = r"print(F16|BF16|F32|F64|_f32|_f64)", r"b?f\d+ ->"
    PRINT_INTEGER = r"print([IU]64|_[iu](32|64))", r"(i\d+|index) ->"
    PRINT_MARK = r"print(Open|Close|Comma|Newline|_open|_close|_comma|_newline)", r"->"
    PRINT_CHARACTER = r"putchar", r"i32 ->( i32)?"
    PRINT_FLOPS = r"print(Flops|_flops)", r"f64 ->"
    FILL_RANDOM = r"fillResource1DRandom\w+", r"\[b?f\d+\] f32 f32 i1 ->"
    FILL = r"fillResource\dD\w+|fill[FI]32Buffer(\dD)?", r"\[(\w+)\] \1 ->|\[b?f16\] f32 ->"
    VERIFY = r"verifyMemRef\w+", r"(\[\w+\]) \1 -> i64"
    ALL_CLOSE = r"allclose(B?F16|F32)", r"\[b?f\d+\] \[b?f\d+\] -> i1"
    PRINT_ALL_CLOSE = r"printAllclose(B?F16|F32)", r"\[b?f\d+\] \[b?f\d+\] ->"
    PRINT_MAX_ERROR = r"printMaxError(B?F16|F32)", r"\[b?f\d+\] \[b?f\d+\] ->"
    GEMM = r"gemm(F16F16F32|F16F16F16|BF16BF16F32)", r"(\[b?f16\]) \1 \[f32\] ->"
    SORT = r"stdSort(I64|F32|F64)", r"(index|i64) \[\w+\] ->"
    DEVICE_MEMREF = r"mgpuMemGetDeviceMemRef\dd\w+", r"(\S+) -> \1"
    REGISTER = r"m(gpu|cu)MemHostRegister(Float|Int32|MemRef\dd\w+)", r"\[\w+\] ->"
    SECONDS = r"rtclock|timer_start", r"-> f64"
    SECONDS_SINCE = r"timer_end", r"f64 -> f64"
    NANOSECONDS = r"nanoTime", r"-> i64"


def helper_name(call: func.CallOp) -> str:
    """A program may name a helper's C interface itself."""
    return call.callee.root_reference.data.removeprefix("_mlir_ciface_")


def identify(call: func.CallOp) -> External | str:
    """Which helper a call to a bodiless function means, or why it is none."""
    name = call.callee.root_reference.data
    inputs, outputs = (
        [f"[{scalar_of(value)}]" if is_memref(value) else scalar_of(value) for value in values]
        for values in (call.operands, call.results)
    )
    for external in External:
        names, signature = external.value
        if re.fullmatch(names, helper_name(call)):
            if re.fullmatch(signature, " ".join([*inputs, "->", *outputs])):
                return external
            return f"@{name} is declared with other types than MLIR's runner gives it. Mend them."
    return (
        f"@{name} has no body, and is not a helper that Kernelpad has, such as printMemrefF32, "
        "fillResource1DFloat or rtclock. Give it a body, or remove the call."
    )


def libm_op(name: str, inputs: Sequence[Attribute], outputs: Sequence[Attribute]) -> str | None:
    """The op that does what this function of C's math library does, as CUDA names it too."""
    types = {name_of(type) for type in (*inputs, *outputs)}
    name, table = name.removeprefix("__nv_"), {1: LIBM, 2: BINARY_LIBM}.get(len(inputs), {})
    if len(outputs) == 1 and types == {"f32"} and name.endswith("f"):
        return table.get(name[:-1])
    return table.get(name) if len(outputs) == 1 and types == {"f64"} else None
