"""The ops that only rearrange lanes. A rule gives the result's lane at one position."""

from collections.abc import Callable, Sequence
from typing import Any, cast

from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, IntegerType, VectorType
from xdsl.ir import Attribute, SSAValue

from kernelpad.ir.builder import Builder, Index, as_index
from kernelpad.ir.dialects.vector_syntax import Parts
from kernelpad.ir.dialects.vector_typing import lanes_of
from kernelpad.ir.types import INDEX, SCALAR_BITS, element_of, name_of
from kernelpad.lower.indices import divide, flatten, unflatten
from kernelpad.lower.vectors.lanes import At, all_of, as_bit, choose, compare, lane, of_numbers

# Its parts have a `Vector` for each vector operand, and say in `nth` which result is wanted.
Rule = Callable[[Parts, Builder, At], SSAValue]


def as_position(builder: Builder, value: SSAValue) -> Index:
    if isinstance(index := as_index(value), int) or value.type == INDEX:
        return index
    return builder.compute("arith.index_cast", value, type=INDEX)


def _place(p: Parts, builder: Builder, shape: Sequence[int]) -> list[Index]:
    """A constant position outside the vector gives poison, for which any lane will do."""
    given = p.place if p.name in ("vector.insert", "vector.extract") else [p.lane][: len(shape)]
    place = [at if isinstance(at, int) else as_position(builder, at) for at in given]
    return [at % n if isinstance(at, int) else at for at, n in zip(place, shape, strict=False)]


def _broadcast(p: Parts, builder: Builder, at: At) -> SSAValue:
    shape = lanes_of(p.source.type)
    pairs = zip(shape, at[len(at) - len(shape) :], strict=True)
    return lane(builder, p.source, [0 if size == 1 else index for size, index in pairs])


def _extract(p: Parts, builder: Builder, at: At) -> SSAValue:
    return lane(builder, p.source, [*_place(p, builder, p.source.shape), *at])


def _insert(p: Parts, builder: Builder, at: At) -> SSAValue:
    place = _place(p, builder, p.dest.shape)
    hits = [compare(builder, "eq", a, b) for a, b in zip(place, at, strict=False)]
    return _either(p, builder, all_of(builder, hits), at[len(place) :], at)


def _either(p: Parts, builder: Builder, is_new: Any, new: Sequence[Index], old: At) -> SSAValue:
    return choose(builder, is_new, lambda b: lane(b, p.value, new), lambda b: lane(b, p.dest, old))


def _extract_slice(p: Parts, builder: Builder, at: At) -> SSAValue:
    return lane(builder, p.source, [*map(builder.add, at, p.offsets), *at[len(p.offsets) :]])


def _insert_slice(p: Parts, builder: Builder, at: At) -> SSAValue:
    inner = list(map(builder.sub, at, p.offsets))
    skipped = len(at) - len(p.value.shape)
    inside = []
    for index, size, whole in zip(inner, (1,) * skipped + p.value.shape, p.dest.shape, strict=True):
        if size < whole:
            inside += [compare(builder, "sle", 0, index), compare(builder, "slt", index, size)]
    return _either(p, builder, all_of(builder, inside), inner[skipped:], at)


def _shuffle(p: Parts, builder: Builder, at: At) -> SSAValue:
    if isinstance(at[0], int):
        pick: Index = max(0, p.mask[at[0]])
    else:
        type = VectorType(INDEX, [len(p.mask)])
        table = DenseIntOrFPElementsAttr.from_list(type, [max(0, each) for each in p.mask])
        pick = of_numbers(table, "shuffle").read(builder, at[:1])
    rank, count = len(p.lhs.shape), (*p.lhs.shape, 1)[0]
    return choose(
        builder,
        compare(builder, "slt", pick, count),
        lambda b: lane(b, p.lhs, (pick, *at[1:])[:rank]),
        lambda b: lane(b, p.rhs, (b.sub(pick, count), *at[1:])[:rank]),
    )


def _interleave(p: Parts, builder: Builder, at: At) -> SSAValue:
    half, side = divide(builder, at[-1], 2)
    at = (*at[:-1], half)[: len(p.lhs.shape)]
    is_even = compare(builder, "eq", side, 0)
    return choose(builder, is_even, lambda b: lane(b, p.lhs, at), lambda b: lane(b, p.rhs, at))


def _deinterleave(p: Parts, builder: Builder, at: At) -> SSAValue:
    return lane(builder, p.source, [*at[:-1], builder.add(builder.mul(at[-1], 2), p.nth)])


def _transpose(p: Parts, builder: Builder, at: At) -> SSAValue:
    return lane(builder, p.source, [at[p.permutation.index(axis)] for axis in range(len(at))])


def _flat_transpose(p: Parts, builder: Builder, at: At) -> SSAValue:
    """Both matrices lie column by column."""
    row, column = divide(builder, at[0], p.columns)
    return lane(builder, p.source, [flatten(builder, (column, row), (p.columns, p.rows))])


def _shape_cast(p: Parts, builder: Builder, at: At) -> SSAValue:
    flat = flatten(builder, at, lanes_of(p.result))
    return lane(builder, p.source, unflatten(builder, flat, p.source.shape))


def _to_elements(p: Parts, builder: Builder, _: At) -> SSAValue:
    return lane(builder, p.source, unflatten(builder, p.nth, p.source.shape))


def _same_bits(builder: Builder, value: SSAValue, type: Attribute) -> SSAValue:
    if value.type == type:
        return value
    if INDEX in (value.type, type):
        value = value if value.type == INDEX else _same_bits(builder, value, IntegerType(64))
        value = builder.compute(
            "arith.index_cast", value, type=INDEX if type == INDEX else IntegerType(64)
        )
        return _same_bits(builder, value, type)
    return builder.compute("arith.bitcast", value, type=type)


def _bitcast(p: Parts, builder: Builder, at: At) -> SSAValue:
    """Little-endian: the first lane has the lowest bits."""
    element = element_of(p.result)
    old, new = (SCALAR_BITS[name_of(type)] for type in (element_of(p.source.type), element))
    if old == new:
        return _same_bits(builder, lane(builder, p.source, at), element)

    def bits(last: Index) -> SSAValue:
        return _same_bits(builder, lane(builder, p.source, [*at[:-1], last]), IntegerType(old))

    if old > new:
        last, part = divide(builder, at[-1], old // new)
        whole, shift = bits(last), builder.mul(part, new)
        if not isinstance(shift, int):
            shift = builder.compute("arith.index_cast", shift, type=whole.type)
        whole = whole if shift == 0 else builder.compute("arith.shrui", whole, shift)
        value = builder.compute("arith.trunci", whole, type=IntegerType(new))
    else:
        first = builder.mul(at[-1], new // old)
        value, *rest = (
            builder.compute("arith.extui", bits(builder.add(first, part)), type=IntegerType(new))
            for part in range(new // old)
        )
        for part, piece in enumerate(rest, 1):
            shifted = builder.compute("arith.shli", piece, part * old)
            value = builder.compute("arith.ori", value, shifted)
    return _same_bits(builder, value, element)


def _mask(p: Parts, builder: Builder, at: At) -> SSAValue:
    ends = map(as_index, p.ends) if p.name == "vector.create_mask" else p.mask_dim_sizes
    pairs = zip(cast(At, at or (0,)), ends, strict=True)
    return as_bit(builder, all_of(builder, [compare(builder, "slt", *pair) for pair in pairs]))


RULES: dict[str, Rule] = {
    "broadcast": _broadcast,
    "splat": _broadcast,
    "extract": _extract,
    "extractelement": _extract,
    "insert": _insert,
    "insertelement": _insert,
    "extract_strided_slice": _extract_slice,
    "insert_strided_slice": _insert_slice,
    "shuffle": _shuffle,
    "interleave": _interleave,
    "deinterleave": _deinterleave,
    "transpose": _transpose,
    "flat_transpose": _flat_transpose,
    "shape_cast": _shape_cast,
    "to_elements": _to_elements,
    "bitcast": _bitcast,
    "step": lambda p, builder, at: builder.value(at[0]),
    "create_mask": _mask,
    "constant_mask": _mask,
}
