"""Takes a scalar's bits apart into integers, lowest first, and puts them together again."""

from collections.abc import Sequence

from xdsl.dialects.builtin import IntegerType
from xdsl.ir import Attribute, SSAValue

from kernelpad.ir.builder import Builder
from kernelpad.ir.types import FLOAT_BITS, INDEX, SCALAR_BITS, name_of


def _bits(type: Attribute) -> int:
    return SCALAR_BITS[name_of(type)]


def _resize(builder: Builder, value: SSAValue, type: Attribute) -> SSAValue:
    if value.type == type:
        return value
    name = "extui" if _bits(type) > _bits(value.type) else "trunci"
    return builder.compute(
        f"arith.{'index_cast' if INDEX in (type, value.type) else name}", value, type=type
    )


def to_pieces(builder: Builder, value: SSAValue, piece: Attribute) -> list[SSAValue]:
    """An `index` is one piece, whatever that holds."""
    if value.type == piece:
        return [value]
    bits = _bits(piece) if value.type == INDEX else _bits(value.type)
    if name_of(value.type) in FLOAT_BITS:
        value = builder.compute("arith.bitcast", value, type=IntegerType(bits))
    return [
        _resize(builder, builder.compute("arith.shrui", value, shift) if shift else value, piece)
        for shift in range(0, bits, _bits(piece))
    ]


def from_pieces(builder: Builder, pieces: Sequence[SSAValue], type: Attribute) -> SSAValue:
    if pieces[0].type == type:
        return pieces[0]
    if _bits(type) == 1:
        return builder.compare("ne", pieces[0], 0)
    integer = IntegerType(_bits(type)) if name_of(type) in FLOAT_BITS else type
    whole = _resize(builder, pieces[0], integer)
    for number, piece in enumerate(pieces[1:], 1):
        wide = _resize(builder, piece, integer)
        shifted = builder.compute("arith.shli", wide, number * _bits(piece.type))
        whole = builder.compute("arith.ori", whole, shifted)
    return whole if integer == type else builder.compute("arith.bitcast", whole, type=type)
