"""What makes each vector op valid. A function here checks an op and gives its result types."""

import math
from collections.abc import Sequence
from typing import Any

from xdsl.dialects.builtin import MemRefType, TensorType, VectorType, i1
from xdsl.ir import Attribute, SSAValue
from xdsl.ir.affine import AffineConstantExpr, AffineDimExpr, AffineMap
from xdsl.utils.exceptions import VerifyException

from kernelpad.ir.dialects.vector_syntax import Parts
from kernelpad.ir.types import (
    FLOAT_BITS,
    INDEX,
    INTEGER_BITS,
    SCALAR_BITS,
    element_of,
    name_of,
    scalar_of,
)

Shape = tuple[int, ...]
Types = Sequence[Attribute]

_INTEGER_KINDS = {
    **{kind: f"{kind}i" for kind in ("add", "mul", "and", "or", "xor")},
    **{kind: kind for kind in ("minsi", "maxsi", "minui", "maxui")},
    **{"min": "minsi", "max": "maxsi"},
}
_FLOAT_KINDS = {
    **{"add": "addf", "mul": "mulf"},
    **{kind: kind for kind in ("minnumf", "maxnumf", "minimumf", "maximumf")},
    **{"min": "minimumf", "max": "maximumf", "minf": "minimumf", "maxf": "maximumf"},
}


def need(condition: Any, reason: str) -> None:
    if not condition:
        raise VerifyException(reason)


def lanes_of(type: Attribute) -> Shape:
    """A vector's shape. A scalar has that of a 0-d vector."""
    return type.get_shape() if isinstance(type, VectorType) else ()


def _shape(value: SSAValue | Attribute) -> Shape:
    type = value.type if isinstance(value, SSAValue) else value
    need(isinstance(type, VectorType), f"it needs a vector where it has {type}")
    return lanes_of(type)


def _like(value: SSAValue, shape: Sequence[int]) -> Attribute:
    return VectorType(element_of(value.type), shape)


def _part(value: SSAValue, shape: Sequence[int]) -> Attribute:
    return _like(value, shape) if shape else element_of(value.type)


def _expect(value: SSAValue | None, type: Attribute, role: str) -> None:
    need(value is None or value.type == type, f"its {role} must have the type {type}")


def combiner(p: Parts, type: Attribute) -> str:
    """The arith op that the op's combining kind stands for."""
    element = name_of(element_of(type))
    kinds = _FLOAT_KINDS if element in FLOAT_BITS else _INTEGER_KINDS
    kind = p.get("kind", "add")
    need(kind in kinds, f"it cannot combine {element} with '{kind}'. Use {', '.join(kinds)}")
    return f"arith.{kinds[kind]}"


def axes_of(map: AffineMap, broadcasts: bool = False) -> list[Any]:
    """The dimension that each result of a map names, with None for a broadcast's 0."""
    need(isinstance(map, AffineMap), f"{map} must be an affine map")
    axes = [each.position if isinstance(each, AffineDimExpr) else None for each in map.results]
    named = [axis for axis in axes if axis is not None]
    zeros = map.results.count(AffineConstantExpr(0)) if broadcasts else 0
    need(len(set(named)) + zeros == len(axes), f"{map} must only pick and reorder its dimensions")
    return axes


def broadcast(p: Parts) -> Types:
    source, result = lanes_of(p.source.type), _shape(p.result)
    fits = all(a in (1, b) for a, b in zip(source[::-1], result[::-1], strict=False))
    fits &= p.source.type in (_like(p.source, source), element_of(p.result))
    need(fits and len(source) <= len(result), f"{p.source.type} does not broadcast to {p.result}")
    return [_like(p.source, result)]


def _below(p: Parts, whole: SSAValue) -> Shape:
    """The shape of what lies at the op's position."""
    shape = _shape(whole)
    need(len(p.place) <= len(shape), f"its position has more axes than {whole.type}")
    for at, size in zip(p.place, shape, strict=False):
        fits = -1 <= at < size if isinstance(at, int) else at.type == INDEX
        need(fits, f"each position must be an index inside {whole.type}")
    return shape[len(p.place) :]


def extract(p: Parts) -> Types:
    shape = _below(p, p.source)
    is_vector = p.results and isinstance(p.result, VectorType)
    return [(_like if is_vector else _part)(p.source, shape)]


def insert(p: Parts) -> Types:
    shape = _below(p, p.dest)
    if p.value.type != _like(p.dest, shape):
        _expect(p.value, _part(p.dest, shape), "value")
    return [p.dest.type]


def extractelement(p: Parts, whole: str = "source") -> Types:
    vector = p.get(whole)
    need(len(_shape(vector)) == (p.lane is not None), "it needs one position for each axis")
    need(p.lane is None or name_of(p.lane.type) in INTEGER_BITS, "its position must be an integer")
    return [element_of(vector.type)]


def insertelement(p: Parts) -> Types:
    _expect(p.value, extractelement(p, "dest")[0], "value")
    return [p.dest.type]


def _check_slice(p: Parts, sizes: Sequence[int], whole: SSAValue) -> None:
    need(len(sizes) == len(p.offsets) <= len(_shape(whole)), "its offsets do not match its rank")
    need(set(p.strides) <= {1}, "its strides must be 1")
    for offset, size, limit in zip(p.offsets, sizes, _shape(whole), strict=False):
        need(0 <= offset < offset + size <= limit, f"the slice does not lie inside {whole.type}")


def extract_strided_slice(p: Parts) -> Types:
    _check_slice(p, p.sizes, p.source)
    return [_like(p.source, [*p.sizes, *_shape(p.source)[len(p.sizes) :]])]


def insert_strided_slice(p: Parts) -> Types:
    sizes = _shape(p.value)
    _expect(p.value, _like(p.dest, sizes), "value")
    _check_slice(p, (1,) * (len(_shape(p.dest)) - len(sizes)) + sizes, p.dest)
    return [p.dest.type]


def shuffle(p: Parts) -> Types:
    (first, *rest), (second, *_) = _shape(p.lhs) or (1,), _shape(p.rhs) or (1,)
    _expect(p.rhs, _like(p.lhs, [second, *rest] if _shape(p.lhs) else []), "second vector")
    count = first + second
    need(all(-1 <= lane < count for lane in p.mask), f"its mask must pick from 0 to {count - 1}")
    return [_like(p.lhs, [len(p.mask), *rest])]


def interleave(p: Parts) -> Types:
    _expect(p.rhs, p.lhs.type, "second vector")
    *rest, last = _shape(p.lhs) or (1,)
    return [_like(p.lhs, [*rest, 2 * last])]


def deinterleave(p: Parts) -> Types:
    *rest, last = _shape(p.source) or (1,)
    need(last % 2 == 0, "the last axis must have an even length")
    return [_like(p.source, [*rest, last // 2])] * 2


def transpose(p: Parts) -> Types:
    shape = _shape(p.source)
    need(sorted(p.permutation) == list(range(len(shape))), "it must name each axis once")
    return [_like(p.source, [shape[axis] for axis in p.permutation])]


def flat_transpose(p: Parts) -> Types:
    need(p.rows > 0, "rows must be positive")
    _expect(p.source, _like(p.source, [p.rows * p.columns]), "matrix")
    return [p.source.type]


def shape_cast(p: Parts) -> Types:
    need(math.prod(_shape(p.source)) == math.prod(_shape(p.result)), "the lane counts differ")
    return [_like(p.source, _shape(p.result))]


def bitcast(p: Parts) -> Types:
    def rows(type: Attribute) -> tuple[Shape, int]:
        shape = _shape(type)
        return shape[:-1], math.prod(shape[-1:]) * SCALAR_BITS[name_of(element_of(type))]

    need(rows(p.source.type) == rows(p.result), "the rows of both must have as many bits")
    need(len(_shape(p.source)) == len(_shape(p.result)), "the ranks differ")
    return [p.result]


def type_cast(p: Parts) -> Types:
    def whole(type: Any) -> tuple[Attribute, Shape]:
        need(isinstance(type, MemRefType) and type.has_static_shape(), "it casts static memrefs")
        return element_of(type), (*type.get_shape(), *lanes_of(type.element_type))

    need(whole(p.source.type) == whole(p.result), "the elements and axes of both must agree")
    return [p.result]


def from_elements(p: Parts) -> Types:
    types = [element_of(p.result)] * len(p.elements)
    fits = len(types) == math.prod(_shape(p.result)) and [e.type for e in p.elements] == types
    need(fits, f"it needs one {element_of(p.result)} for each lane")
    return [p.result]


def to_elements(p: Parts) -> Types:
    return [element_of(p.source.type)] * math.prod(_shape(p.source))


def step(p: Parts) -> Types:
    return [VectorType(INDEX, [math.prod(_shape(p.result))])]


def make_mask(p: Parts) -> Types:
    ends = p.ends if p.name == "vector.create_mask" else p.mask_dim_sizes
    need(len(ends) == max(1, len(_shape(p.result))), "it needs one size for each axis")
    need(all(isinstance(e, int) or e.type == INDEX for e in ends), "its sizes must be indices")
    return [VectorType(i1, _shape(p.result))]


def fma(p: Parts) -> Types:
    need(scalar_of(p.a) in FLOAT_BITS, "it takes floats")
    need(p.a.type == p.b.type == p.c.type, "its operands must have one type")
    return [_like(p.a, _shape(p.a))]


def reduction(p: Parts) -> Types:
    shape = _shape(p.source)
    axes = p.reduction_dims if p.name == "vector.multi_reduction" else range(len(shape))
    need(len(set(axes) & set(range(len(shape)))) == len(axes), "it names an axis that is not there")
    type = _part(p.source, [size for axis, size in enumerate(shape) if axis not in axes])
    combiner(p, type)
    _expect(p.acc, type, "accumulator")
    return [type]


def scan(p: Parts) -> Types:
    shape, axis = _shape(p.source), p.reduction_dim
    need(axis in range(len(shape)) and p.inclusive is not None, "its axis is not there")
    combiner(p, p.source.type)
    _expect(p.acc, _like(p.source, shape[:axis] + shape[axis + 1 :]), "initial value")
    return [p.source.type, p.acc.type]


def iteration_space(p: Parts) -> Shape:
    """The length of each loop of a contraction."""
    sizes: dict[int, int] = {}
    need(len(p.indexing_maps) == 3, "it needs three indexing maps")
    for operand, map in zip((p.lhs, p.rhs, p.acc), p.indexing_maps, strict=True):
        axes, shape = axes_of(map), lanes_of(operand.type)
        need(len(axes) == len(shape), f"{map} does not fit {operand.type}")
        for axis, size in zip(axes, shape, strict=True):
            need(sizes.setdefault(axis, size) == size, f"its operands differ in size along d{axis}")
    need(sorted(sizes) == list(range(len(p.iterator_types))), "it needs a type for each loop")
    return tuple(size for _, size in sorted(sizes.items()))


def contract(p: Parts) -> Types:
    _expect(p.mask, VectorType(i1, iteration_space(p)), "mask")
    combiner(p, p.acc.type)
    result = scalar_of(p.acc)
    for operand in (p.lhs, p.rhs):
        element = scalar_of(operand)
        widens = (element in FLOAT_BITS) == (result in FLOAT_BITS) and element != "index" != result
        widens &= SCALAR_BITS[element] < SCALAR_BITS[result]
        need(
            _shape(operand) and (element == result or widens), f"{element} cannot widen to {result}"
        )
    return [p.acc.type]


def outerproduct(p: Parts) -> Types:
    columns = lanes_of(p.rhs.type)
    need(len(_shape(p.lhs)) == 1 >= len(columns), "it takes vectors of one axis")
    _expect(p.rhs, _part(p.lhs, columns), "second operand")
    type = _like(p.lhs, _shape(p.lhs) + columns)
    combiner(p, type)
    _expect(p.acc, type, "accumulator")
    return [type]


def matrix_multiply(p: Parts) -> Types:
    need(p.lhs_columns > 0, "lhs_columns must be positive")
    _expect(p.lhs, _like(p.lhs, [p.lhs_rows * p.lhs_columns]), "first matrix")
    _expect(p.rhs, _like(p.lhs, [p.lhs_columns * p.rhs_columns]), "second matrix")
    return [_like(p.lhs, [p.lhs_rows * p.rhs_columns])]


def _accessed(p: Parts, type: Attribute) -> Shape:
    """The axes of the vector that move through the array, whose elements may be vectors too."""
    base = p.base.type
    need(isinstance(base, MemRefType | TensorType), f"it needs a memref where it has {base}")
    shape, inner = _shape(type), lanes_of(base.element_type)
    outer = shape[: max(0, len(shape) - len(inner))]
    need(type == _like(p.base, outer + inner), f"{type} does not fit the elements of {base}")
    return outer


def _moved(p: Parts) -> Types:
    """A load gives its vector, and a store to a tensor the new tensor."""
    if p.get("value") is not None:
        return [p.base.type] if isinstance(p.base.type, TensorType) else []
    return [p.result]


def access(p: Parts) -> Types:
    """The loads and stores, masked or not, and gather and scatter."""
    type = p.result if p.get("value") is None else p.value.type
    outer = _accessed(p, type)
    _expect(p.get("mask"), VectorType(i1, _shape(type)), "mask")
    _expect(p.get("otherwise"), type, "pass-through vector")
    if offsets := p.get("offsets"):
        fits = _shape(offsets) == outer and scalar_of(offsets) in INTEGER_BITS and p.indices
        need(fits, "it needs an integer offset for each lane, into an array of at least one axis")
    else:
        need(
            math.prod(outer[: max(0, len(outer) - len(p.indices))]) == 1,
            "the vector has too many axes",
        )
    return _moved(p)


def transfer_axes(p: Parts, rank: int) -> list[int | None]:
    """The array's axis along which each of a vector's axes runs, or None for a broadcast."""
    count = len(p.indices)
    if (map := p.get("permutation_map")) is None:
        need(rank <= max(1, count), "the vector has more axes than the array")
        return [axis if axis >= 0 else None for axis in range(count - rank, count)]
    axes = axes_of(map, broadcasts=p.get("value") is None or not count)
    need((map.num_dims, len(axes)) == (count, rank), f"{map} does not fit its types")
    return axes


def transfer_shape(p: Parts) -> Sequence[int]:
    """Of the vector's axes that run along the array's, and not inside its elements."""
    return _accessed(p, p.result if p.get("value") is None else p.value.type)


def transfer_mask(p: Parts) -> Attribute:
    """A transfer's mask has its axes in the array's order, and none for a broadcast."""
    shape = transfer_shape(p)
    axes = transfer_axes(p, len(shape))
    need(len(p.get("in_bounds", axes)) == len(axes), "in_bounds needs an entry for each axis")
    sizes = {axis: size for axis, size in zip(axes, shape, strict=True) if axis is not None}
    return VectorType(i1, [sizes[axis] for axis in sorted(sizes)] or [1])


def transfer(p: Parts) -> Types:
    _expect(p.mask, transfer_mask(p), "mask")
    _expect(p.get("padding"), p.base.type.element_type, "padding")
    return _moved(p)
