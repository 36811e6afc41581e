"""The bodies that linalg's named ops imply."""

from collections.abc import Sequence

from xdsl.dialects.builtin import ComplexType, f32, f64, i32, i64
from xdsl.ir import Attribute, SSAValue

from kernelpad.ir.builder import Builder
from kernelpad.ir.diagnostics import error
from kernelpad.ir.dialects.linalg.named import NamedOp
from kernelpad.ir.types import COMPLEX_PARTS, FLOAT_BITS, INDEX, SCALAR_BITS, name_of, scalar_of
from kernelpad.tensors.arrays import position

# The op for floats, the op for integers, and the op for i1 where that differs.
_FUNCTIONS: dict[str, tuple[str | None, ...]] = {
    **{
        name: (f"math.{name}", None)
        for name in ("ceil", "erf", "exp", "floor", "log", "powf", "round", "rsqrt", "sqrt", "tanh")
    },
    "abs": ("math.absf", "math.absi"),
    "negf": ("arith.negf", None),
    "reciprocal": ("arith.divf", None),
    "add": ("arith.addf", "arith.addi", "arith.ori"),
    "sub": ("arith.subf", "arith.subi"),
    "mul": ("arith.mulf", "arith.muli", "arith.andi"),
    "div": ("arith.divf", "arith.divsi"),
    "div_unsigned": (None, "arith.divui"),
    "max": ("arith.maximumf", "arith.maxsi"),
    "min": ("arith.minimumf", "arith.minsi"),
    "max_unsigned": ("arith.maximumf", "arith.maxui"),
    "min_unsigned": ("arith.minimumf", "arith.minui"),
}
_ON_COMPLEX = {
    **{name: name for name in ("add", "sub", "mul", "div", "exp", "log", "rsqrt", "sqrt", "tanh")},
    **{"negf": "neg", "powf": "pow", "reciprocal": "div"},
}
_SYNONYMS = {"sum": "add", "max_signed": "max", "min_signed": "min"}
_CONVERTING = ("copy", "fill", "elemwise_unary", "elemwise_binary")


def payload_of(op: NamedOp, builder: Builder, elements: Sequence[SSAValue]) -> SSAValue:
    *inputs, output = elements

    def converted(value: SSAValue) -> SSAValue:
        return _convert(builder, value, output.type, op.is_unsigned)

    if op.mnemonic == "fill_rng_2d":
        return converted(_random(builder, *inputs))
    if function := op.function:
        if op.mnemonic in _CONVERTING:
            inputs = list(map(converted, inputs))
        wanted = ["i1"] * (function == "select") + [scalar_of(output)] * len(inputs)
        if list(map(scalar_of, inputs)) != wanted[: len(inputs)]:
            listed = ", ".join(wanted[: len(inputs)])
            raise error(op, f"{op.name} needs inputs of ({listed}) here. Convert them first.")
        return _apply(builder, function, *inputs)
    if op.signature and op.signature.pooling:
        return _apply(builder, op.signature.pooling, output, converted(inputs[0]))
    a, b, *zero_points = map(converted, inputs)
    if zero_points:
        a, b = _apply(builder, "sub", a, zero_points[0]), _apply(builder, "sub", b, zero_points[1])
    return _apply(builder, "add", output, _apply(builder, "mul", a, b))


def _apply(builder: Builder, function: str, *operands: SSAValue) -> SSAValue:
    if function in ("copy", "fill"):
        return operands[0]
    if function == "select":
        return builder.compute("arith.select", *operands)
    if function == "square":
        return _apply(builder, "mul", operands[0], operands[0])
    type, choices = scalar_of(operands[0]), _FUNCTIONS[_SYNONYMS.get(function, function)]
    name = choices[0 if type in FLOAT_BITS else -1 if type == "i1" else 1]
    if type in COMPLEX_PARTS:
        name = (found := _ON_COMPLEX.get(_SYNONYMS.get(function, function))) and f"complex.{found}"
    if name is None:
        op = builder.origin
        raise error(op, f"{op.name} cannot take the {function} of {type}. Convert its inputs.")
    if function == "reciprocal":
        operands = builder.constant(1.0, operands[0].type), *operands
    return builder.compute(name, *operands)


def _convert(builder: Builder, value: SSAValue, type: Attribute, is_unsigned: bool) -> SSAValue:
    if value.type == type:
        return value
    source, target, sign = name_of(value.type), name_of(type), "u" if is_unsigned else "s"
    if isinstance(type, ComplexType):
        part = type.element_type
        parts = [value, builder.constant(0, part)]
        if isinstance(value.type, ComplexType):
            old = value.type.element_type
            parts = [builder.compute(f"complex.{name}", value, type=old) for name in ("re", "im")]
        parts = [_convert(builder, each, part, is_unsigned) for each in parts]
        return builder.compute("complex.create", *parts, type=type)
    if source not in SCALAR_BITS or target not in SCALAR_BITS:
        op = builder.origin
        raise error(op, f"{op.name} cannot convert {value.type} to {type}. Give both one type.")
    from_float, to_float = source in FLOAT_BITS, target in FLOAT_BITS
    grows = SCALAR_BITS[target] > SCALAR_BITS[source]
    if INDEX in (value.type, type):
        if from_float or to_float:
            return _convert(builder, _convert(builder, value, i64, is_unsigned), type, is_unsigned)
        name = "index_cast"
    elif from_float and to_float:
        if SCALAR_BITS[source] == SCALAR_BITS[target]:
            value = builder.compute("arith.extf", value, type=f32)
        name = "extf" if grows else "truncf"
    elif from_float or to_float:
        name = f"fpto{sign}i" if from_float else f"{sign}itofp"
    else:
        name = f"ext{sign}i" if grows else "trunci"
    return builder.compute(f"arith.{name}", value, type=type)


def _random(builder: Builder, low: SSAValue, high: SSAValue, seed: SSAValue) -> SSAValue:
    """Two rounds of a linear congruential generator, on the row and on the column."""
    if (low.type, high.type, seed.type) != (f64, f64, i32):
        raise error(builder.origin, "linalg.fill_rng_2d takes (f64, f64, i32). Convert its inputs.")
    state = seed
    for dimension in range(2):
        index = builder.compute("arith.index_cast", position(builder, dimension), type=i32)
        state = builder.compute("arith.muli", _apply(builder, "add", index, state), 1103515245)
        state = builder.compute("arith.addi", state, 12345)
    unit = builder.constant(2.3283064e-10, f64)
    scale = _apply(builder, "mul", _apply(builder, "sub", high, low), unit)
    signed = _convert(builder, state, f64, False)
    positive = _apply(builder, "add", builder.constant(2147483647.0, f64), signed)
    return _apply(builder, "add", _apply(builder, "mul", positive, scale), low)
