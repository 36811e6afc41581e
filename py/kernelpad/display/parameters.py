"""What a form needs to know of a parameter."""

import math
from typing import Any

from kernelpad.executable.signature import Parameter, ScalarParameter
from kernelpad.ir.scalars import shortest
from kernelpad.ir.types import COMPLEX_PARTS, FLOAT_BITS


def describe_parameter(parameter: Parameter) -> dict[str, Any]:
    """`Parameter` of web/src/protocol.ts."""
    common = {"name": parameter.name, "type": parameter.type}
    if isinstance(parameter, ScalarParameter):
        type, common["type"] = parameter.type, parameter.stated
        domain = "float" if type in FLOAT_BITS else "boolean" if type == "i1" else "integer"
        domain = "complex" if parameter.stated in COMPLEX_PARTS else domain
        numbers = (parameter.default, *parameter.range)
        default, *ends = (shortest(n, type) if math.isfinite(n) else 0 for n in numbers)
        return {**common, "kind": "scalar", "domain": domain, "default": default, "range": ends}
    return {
        **common,
        "kind": "array",
        "shape": [None] if parameter.shape is None else parameter.shape,
        "defaultShape": parameter.default_shape,
        "default": parameter.default,
        "number": parameter.number and describe_parameter(parameter.number),
        "picture": parameter.picture and parameter.picture._asdict(),
        "startsAsNumber": bool(parameter.number and parameter.number.declared),
    }
