"""Quantized arithmetic: scaling by a multiplier and a shift, and tables."""

from xdsl.dialects.builtin import (
    DenseIntOrFPElementsAttr,
    IntegerType,
    TensorType,
    i8,
    i16,
    i32,
    i64,
)
from xdsl.ir import Attribute, SSAValue

from kernelpad.frameworks.arrays import Array, apply, common_size, from_attribute, full
from kernelpad.frameworks.conversions import convert, limits_of, unsigned
from kernelpad.frameworks.numbers import Kind, Number, bits_of, clamp, kind_of, select
from kernelpad.frameworks.shapes import broadcast
from kernelpad.frameworks.tosa.settings import Settings, require_integers, require_ranks
from kernelpad.frameworks.translator import Rule, Step
from kernelpad.ir.dialects.shaped import require
from kernelpad.ir.types import INDEX, signless

_ROUNDINGS = ("SINGLE_ROUND", "INEXACT_ROUND", "DOUBLE_ROUND")
_FRACTION_BITS = 7  # Between two entries of a table of i16.


def saturate(x: Number, type: Attribute) -> Number:
    return convert(clamp(x, *limits_of(type)) if bits_of(type) < x.bits else x, type)


def shift_rounding(x: Number, shift: Number) -> Number:
    """To the nearest, and up from a half."""
    shift = convert(shift, x.type)
    return (x + ((x.like(1) << shift) >> 1)) >> shift


def apply_scale(x: Number, multiplier: Number, shift: Number, *, rounds_twice: bool) -> Number:
    """In i64."""
    require_integers(x.type, multiplier.type, shift.type)
    product = convert(x, i64) * convert(multiplier, i64)
    if rounds_twice:
        away = select(x >= 0, product.like(1 << 30), -(1 << 30))
        product += select(shift > 31, away, 0)
    return shift_rounding(product, shift)


def _rounds_twice(settings: Settings) -> bool:
    mode = settings.word("rounding_mode", _ROUNDINGS, "SINGLE_ROUND")
    return mode == "DOUBLE_ROUND" or settings.flag("double_round")


def _apply_scale(step: Step, *operands: Array | SSAValue) -> Array | SSAValue:
    twice = _rounds_twice(Settings(step))

    def scale(*numbers: Number) -> Number:
        return convert(apply_scale(*numbers, rounds_twice=twice), step.type)

    if arrays := [each for each in operands if isinstance(each, Array)]:
        return apply(scale, *arrays)
    values = [each for each in operands if isinstance(each, SSAValue)]
    is_plain = all(type == signless(type) for type in (*step.op.operand_types, step.type))
    require(is_plain, "its integers must be signless")
    return scale(*(Number(value, value.type) for value in values)).value


def _rescale(step: Step, array: Array, *operands: Array) -> Array:
    settings = Settings(step)
    require_integers(array.type, step.type)
    given: dict[str, Array] = dict(
        zip(("multiplier", "shift", "input_zp", "output_zp"), operands, strict=False)
    )
    twice = _rounds_twice(settings) and settings.flag("scale32")
    source = _with_sign(array.type, settings.flag("input_unsigned"))
    target = _with_sign(step.type, settings.flag("output_unsigned"))

    def for_channels(name: str) -> Array:
        numbers = given.get(name) or _listed(settings.integers(name))
        require_ranks([numbers], [1])
        require(settings.flag("per_channel") or numbers.count == 1, f"it needs one {name}")
        return broadcast(numbers, array.shape) if array.rank else full((), numbers.at(0))

    def widen(x: Number, like: Attribute) -> Number:
        return convert(convert(x, like) if x.bits == bits_of(like) else x, i64)

    def rescale(x: Number, multiplier: Number, shift: Number, old: Number, new: Number) -> Number:
        scaled = apply_scale(
            widen(x, source) - widen(old, source), multiplier, shift, rounds_twice=twice
        )
        return convert(saturate(scaled + widen(new, target), target), step.type)

    zeros = (settings.zero_point(name, given.get(name)) for name in ("input_zp", "output_zp"))
    return apply(rescale, array, for_channels("multiplier"), for_channels("shift"), *zeros)


def _with_sign(type: Attribute, is_unsigned: bool) -> Attribute:
    is_unsigned |= kind_of(type) is Kind.UNSIGNED
    return unsigned(bits_of(type)) if is_unsigned else IntegerType(bits_of(type))


def _listed(numbers: list[int]) -> Array:
    type = TensorType(i32, [len(numbers)])
    return from_attribute(DenseIntOrFPElementsAttr.from_list(type, numbers))


def _table(step: Step, array: Array, table: Array) -> Array:
    """An i8 picks one of 256 entries. An i16 lies between two of 513."""
    require(array.type in (i8, i16) and table.type == array.type, "it needs i8 or i16 throughout")
    require_ranks([table], [1])
    common_size(table.shape[0], 256 if array.type == i8 else 513)
    table = Array.of(table.as_tensor(), table.type, table.shape)

    def look_up(x: Number) -> Number:
        place = convert(x, i32) - limits_of(x.type)[0]
        if x.type == i8:
            return table.at(convert(place, INDEX))
        first, fraction = convert(place >> _FRACTION_BITS, INDEX), place & (1 << _FRACTION_BITS) - 1
        base, next = (convert(table.at(at), i32) for at in (first, first + 1))
        return (base << _FRACTION_BITS) + (next - base) * fraction

    return apply(look_up, array)


RULES: dict[str, Rule] = {"apply_scale": _apply_scale, "rescale": _rescale, "table": _table}
