"""Changes types wherever they stand: in values, in constants and in signatures."""

from collections.abc import Callable, Iterable
from typing import Any, cast

from xdsl.dialects.builtin import (
    ArrayAttr,
    BytesAttr,
    DenseIntOrFPElementsAttr,
    IntegerAttr,
    IntegerType,
    Signedness,
)
from xdsl.ir import Attribute, Operation, ParametrizedAttribute, SSAValue

# Gives what stands for a type or a constant, or the very same object to leave it to its parts.
Conversion = Callable[[Attribute], Attribute]


def converted(attribute: Attribute, convert: Conversion) -> Attribute:
    """The same object, if nothing in it changes."""
    if (whole := convert(attribute)) is not attribute:
        return whole
    is_list = isinstance(attribute, ArrayAttr)
    old = attribute.data if is_list else getattr(attribute, "parameters", ())
    new = [converted(part, convert) for part in old]
    if all(a is b for a, b in zip(old, new, strict=True)):
        return attribute
    return ArrayAttr(new) if is_list else cast(ParametrizedAttribute, attribute).new(new)


def defined_by(op: Operation) -> list[SSAValue]:
    return [*op.results, *(a for region in op.regions for b in region.blocks for a in b.args)]


def retype(root: Operation, convert: Conversion) -> None:
    """Values keep their identity, so that a caller may note their old types first."""
    known: dict[int, tuple[Attribute, Attribute]] = {}  # By identity, for hashing a type is slow.

    def once(attribute: Attribute) -> Attribute:
        if id(attribute) not in known:
            known[id(attribute)] = attribute, converted(attribute, convert)
        return known[id(attribute)][1]

    for op in root.walk():
        for value in defined_by(op):
            value._type = once(value.type)
        for entries in (op.properties, op.attributes):
            entries.update({name: once(each) for name, each in entries.items()})


def has_odd_width(type: Attribute) -> bool:
    return isinstance(type, IntegerType) and type.width.data not in (1, 8, 16, 32, 64)


def wrapped_dense(type: Any, numbers: Iterable[int]) -> DenseIntOrFPElementsAttr:
    """Of integers, each cut to the elements' width."""
    element = type.element_type
    data = element.pack([element.normalized_value(n, truncate_bits=True) for n in numbers])
    return DenseIntOrFPElementsAttr(type, BytesAttr(data))


def without_sign(attribute: Attribute) -> Attribute:
    """The conversion of `ui8` and `si8` to `i8`, with the same bits."""
    if isinstance(attribute, IntegerType) and attribute.signedness.data != Signedness.SIGNLESS:
        return IntegerType(attribute.width.data)
    if isinstance(attribute, IntegerAttr):
        type = without_sign(attribute.type)
        if type is not attribute.type:
            return IntegerAttr(attribute.value.data, cast(IntegerType, type))
    if isinstance(attribute, DenseIntOrFPElementsAttr):
        type, element = converted(attribute.type, without_sign), attribute.get_element_type()
        if type is not attribute.type and has_odd_width(element):  # Its spare bits are the sign's.
            return wrapped_dense(type, cast(Any, attribute.iter_values()))
    return attribute
