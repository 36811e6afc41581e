"""The functions of runner libraries that programs declare without a body, and call."""

import re
from collections.abc import Sequence

from xdsl.dialects import func
from xdsl.ir import Attribute

from kernelpad.executable.externals import External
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
