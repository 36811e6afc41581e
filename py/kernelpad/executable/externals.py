"""The functions of runner libraries that the runtime has."""

from enum import Enum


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
