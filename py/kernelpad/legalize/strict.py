"""Keeps a driver from reordering float arithmetic.

WGSL has no switch for that. So a value's bits are ORed with a zero from the uniform struct, which
the driver cannot see through: every result in strict mode, and else those that `guards` finds.
"""

from xdsl.dialects.builtin import i32
from xdsl.ir import Block, Operation, SSAValue

from kernelpad.ir.builder import Builder, constant_of, named, producer, replace, walk
from kernelpad.ir.dialects.device_ops import STRICT
from kernelpad.ir.passes import Pass
from kernelpad.ir.types import is_vector, scalar_of, vector_of
from kernelpad.legalize.guards.trace import find_hazards
from kernelpad.legalize.kernel import Field, Kernel

_ROUNDING = ("arith.addf", "arith.subf", "arith.mulf")
# Each place has its own zero, so that x - x does not look like it.
_ZEROS = ("zero", "left_zero", "right_zero")
_RESULT, _LEFT, _RIGHT = range(3)
_LEAST_NORMAL = 2.0**-126


def keep_float_order(kernel: Kernel) -> None:
    floats = [op.results[0] for op in walk(kernel.function) if _gives_f32(op)]
    for value in floats:
        # NVIDIA takes a subnormal constant for a zero, and so folds x * c to c.
        if 0 < abs(constant_of(value) or 0) < _LEAST_NORMAL and value.first_use:
            _hide_from_users(kernel, value)
    if kernel.options.float == "strict":
        _hide_everything(kernel)
    elif floats:
        _hide_hazards(kernel)


def _gives_f32(op: Operation) -> bool:
    return bool(op.results) and scalar_of(op.results[0]) == "f32"


def _hide_hazards(kernel: Kernel) -> None:
    hazards = find_hazards(kernel.function)
    for value in hazards.values:
        _hide_from_users(kernel, value)
    for op in hazards.twins:
        op.operands[len(op.operands) - 1] = _hide(
            kernel, Builder.before(op), op.operands[-1], _RIGHT
        )
    for op in hazards.fused:
        _round_correctly(op)


def _hide_everything(kernel: Kernel) -> None:
    hidden: set[SSAValue] = set()
    for op in walk(kernel.function):
        if not _gives_f32(op):
            continue
        if op.name in STRICT:  # Their helpers work in integers, which hides the result too.
            _round_correctly(op)
        elif op.name in _ROUNDING or op.name.startswith("math."):
            if op.name in _ROUNDING:
                _hide_operands(kernel, op, hidden)
            hidden.add(_hide_from_users(kernel, op.results[0]))


def _round_correctly(op: Operation) -> None:
    strict = STRICT[op.name].create(operands=op.operands, result_types=op.result_types)
    replace(op, [named(Builder.before(op).insert(strict).results[0], op.results[0].name_hint)])


def _hide_operands(kernel: Kernel, op: Operation, hidden: set[SSAValue]) -> None:
    """Or a driver that unrolls a loop may find x - x or x * 0, and fold it though x is infinite."""
    builder, (left, right) = Builder.before(op), op.operands
    if left not in hidden and not _is_constant(left):
        op.operands[0] = _hide(kernel, builder, left, _LEFT)
    if not _is_constant(right):
        op.operands[1] = _hide(kernel, builder, right, _RIGHT)


def _is_constant(value: SSAValue) -> bool:
    splat = producer(value, "vector.broadcast")
    return constant_of(splat.operands[0] if splat else value) is not None


def _hide_from_users(kernel: Kernel, value: SSAValue) -> SSAValue:
    uses, owner = list(value.uses), value.owner
    if isinstance(owner, Block):
        builder = Builder.at_start(owner, uses[0].operation)
    else:
        builder = Builder.after(owner)
    hidden = _hide(kernel, builder, value, _RESULT)
    hidden.name_hint = value.name_hint
    if isinstance(owner, Operation) and not owner.regions:
        value.name_hint = None
    for use in uses:
        use.operation.operands[use.index] = hidden
    return hidden


def _hide(kernel: Kernel, builder: Builder, value: SSAValue, which: int) -> SSAValue:
    zero = kernel.argument_for(Field("zero", axis=which), i32, _ZEROS[which])
    if is_vector(value):
        zero = builder.compute("vector.broadcast", zero, type=vector_of(i32))
    bits = builder.compute("arith.bitcast", value, type=zero.type)
    mixed = builder.compute("arith.ori", bits, zero)
    return builder.compute("arith.bitcast", mixed, type=value.type)


PASSES: list[Pass[Kernel]] = [
    Pass(
        "keep-float-order",
        keep_float_order,
        "Hides f32 values from a driver's algebra: where order matters, or all in strict mode.",
    )
]
