"""An array, and the maps and folds that make one. Each of those is one `linalg.generic`."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from xdsl.dialects.builtin import TensorType
from xdsl.ir import Attribute, SSAValue
from xdsl.ir.affine import AffineExpr, AffineMap
from xdsl.utils.exceptions import VerifyException

from kernelpad.frameworks.conversions import convert, to_size
from kernelpad.frameworks.numbers import (
    Kind,
    Number,
    Size,
    building,
    constant,
    here,
    kind_of,
    maximum,
    raw,
    select,
)
from kernelpad.ir.dialects.builtin import ComplexAttr, SplatAttr
from kernelpad.ir.dialects.linalg.structured import plain_dimensions
from kernelpad.ir.dialects.shaped import item_of, known, require, static_part
from kernelpad.ir.types import INDEX, agree, shape_of, signless
from kernelpad.tensors import arrays as tensors

Shape = tuple[Size, ...]
Indexed = tuple["Array", Sequence[AffineExpr]]  # With a subscript for each axis.

MAX_LISTED = 64  # Enough for a shape, or for its padding.
_ZERO = AffineExpr.constant(0)


@dataclass(frozen=True)
class Array:
    """A view of a tensor, or numbers that host code knows, or both.

    Numbers keep counters, sizes and constants off the device: a loop's test then waits for nothing,
    and a kernel takes them as scalars.
    """

    shape: Shape
    type: Attribute  # Of an element, with its sign.
    tensor: SSAValue | None = None
    axes: tuple[int | None, ...] = ()  # That index the tensor's own. None stays at 0.
    numbers: tuple[Number | int, ...] = ()  # One for all the elements, or one for each.

    @staticmethod
    def of(tensor: SSAValue, type: Attribute, shape: Sequence[Size] | None = None) -> "Array":
        if shape is None:
            sizes = tensors.sizes_of(here(), tensor)
            shape = [n if isinstance(n, int) else Number(n, INDEX) for n in sizes]
        if 0 in shape:
            return full(shape, constant(0, type))
        return Array(tuple(shape), type, tensor, tuple(range(len(shape))))

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def count(self) -> Size:
        return math.prod(self.shape)

    @property
    def is_uniform(self) -> bool:
        return len(self.numbers) == 1

    def at(self, *indices: Size) -> Number:
        """One element. In a map's body, that reads it; elsewhere, host code waits for it."""
        if not self.numbers:
            assert self.tensor
            place = [0 if axis is None else raw(indices[axis]) for axis in self.axes]
            return Number(tensors.extract(here(), self.tensor, place), self.type)
        flat = 0 if self.is_uniform else flatten(indices, self.shape)
        if isinstance(flat, int):
            number = self.numbers[flat]
            return number if isinstance(number, Number) else constant(number, self.type)
        if self.tensor:
            return replace(self, numbers=()).at(*indices)
        chosen, *others = self.elements()
        for place, other in enumerate(others, start=1):
            chosen = select(flat.equals(place), other, chosen)
        return chosen

    def elements(self) -> list[Number]:
        """All of a short array's, in order."""
        require(isinstance(self.count, int), "a list of sizes must have a fixed length")
        return [self.at(*unflatten(n, self.shape)) for n in range(self.count)]  # pyright: ignore

    def as_tensor(self) -> SSAValue:
        tensor = self.tensor
        if tensor is None or self.axes != tuple(range(self.rank)):
            (tensor,) = _generic(self.shape, (), [whole(self)], None, lambda x: x)[0]
        type = tensor_type(self.type, self.shape)
        return tensor if tensor.type == type else here().compute("tensor.cast", tensor, type=type)


def tensor_type(item: Attribute, shape: Sequence[Size]) -> TensorType:
    return TensorType(signless(item), static_part(map(raw, shape)))


def flatten(indices: Sequence[Size], shape: Sequence[Size]) -> Size:
    flat: Size = 0
    for place, size in zip(indices, shape, strict=True):
        flat = place if flat == 0 else flat * size + place
    return flat


def unflatten(flat: Any, shape: Sequence[Size]) -> list[Size]:
    indices = []
    for size in reversed(shape[1:]):
        indices.append(flat % size)
        flat //= size
    return [flat, *reversed(indices)][: len(shape)]


def full(shape: Sequence[Size], number: Number) -> Array:
    return Array(tuple(shape), number.type, numbers=(number,))


def from_scalar(number: Any, type: Attribute) -> Number:
    if isinstance(number, ComplexAttr):
        return constant(complex(number.real.value.data, number.imag.value.data), type)
    return constant(number.value.data, type)


def from_attribute(dense: Any) -> Array:
    """Of a `dense<...>`."""
    shape, type = dense.type.get_shape(), dense.type.element_type
    if isinstance(dense, SplatAttr):
        return full(shape, from_scalar(dense.value, type))
    if math.prod(shape) == 1:
        (value,) = dense.get_values()
        return full(shape, constant(complex(*value) if isinstance(value, tuple) else value, type))
    tensor = here().op("arith.constant", (), [signless(dense.type)], value=signless(dense))
    array = Array.of(tensor.results[0], type, shape)
    is_list = 1 < math.prod(shape) <= MAX_LISTED and kind_of(type) > Kind.COMPLEX
    return replace(array, numbers=tuple(dense.get_values())) if is_list else array


def listing(shape: Sequence[Size], numbers: Sequence[Number]) -> Array:
    return Array(tuple(shape), numbers[0].type, numbers=tuple(numbers))


def is_same_size(a: Size, b: Size) -> bool:
    return a == b or tensors.identity_of(raw(a)) == tensors.identity_of(raw(b))


def common_size(a: Size, b: Size) -> Size:
    """Of two that must be equal. What the types leave open, the run checks."""
    if isinstance(a, int) and isinstance(b, int):
        require(a == b, f"it has sizes {a} and {b} where they must be equal")
    else:
        message = f"the sizes of {here().origin.name}'s operands do not agree"
        tensors.check_equal(here(), raw(a), raw(b), message)
    return b if isinstance(b, int) else a


def common_shape(first: Sequence[Size], *others: Sequence[Size]) -> Shape:
    for other in others:
        require(len(other) == len(first), f"it mixes {len(first)} axes with {len(other)}")
        if other != first:
            first = tuple(map(common_size, first, other))
    return tuple(first)


def dimensions(count: int, first: int = 0) -> list[AffineExpr]:
    return [AffineExpr.dimension(first + each) for each in range(count)]


def whole(array: Array) -> Indexed:
    return array, dimensions(array.rank)


def position(dimension: int) -> Number:
    """In the body of a map or a fold, how far it is along a dimension."""
    return Number(tensors.position(here(), dimension), INDEX)


def _several(numbers: Number | Sequence[Number]) -> Sequence[Number]:
    return [numbers] if isinstance(numbers, Number) else numbers


def _generic(
    shape: Sequence[Size],
    terms: Sequence[Size],
    inputs: Sequence[Indexed],
    starts: Sequence[Array] | None,
    body: Callable[..., Number | Sequence[Number]],
) -> tuple[Sequence[SSAValue], list[Attribute]]:
    """Gives its results, and the types of their elements."""
    outer, inner, extents = here(), here().inside(), [*shape, *terms]
    operands: list[tuple[SSAValue, Sequence[AffineExpr]]] = []

    def argument(type: Attribute) -> Number:
        return Number(inner.block.insert_arg(signless(type), len(inner.block.args)), type)

    def element(array: Array, at: Sequence[AffineExpr]) -> Number:
        if array.is_uniform:
            return array.at(*[0] * array.rank)
        if array.tensor is None:
            listed = array
            (array,) = tabulate(array.shape, [], lambda: listed.at(*positions(listed.rank)))
        assert array.tensor
        operands.append((array.tensor, [_ZERO if a is None else at[a] for a in array.axes]))
        return argument(array.type)

    def map_of(at: Sequence[AffineExpr]) -> AffineMap:
        return AffineMap(len(extents), 0, tuple(at))

    def empty(type: Attribute, sizes: Sequence[Size]) -> SSAValue:
        return tensors.empty(outer, signless(type), [*map(raw, sizes)])

    elements = [element(*each) for each in inputs]
    folded = range(len(shape), len(extents))
    if starts and not {d for _, at in operands for d in plain_dimensions(map_of(at))} >= {*folded}:
        # No operand says how long the fold is, as none does of a window.
        operands.append((empty(starts[0].type, terms), dimensions(len(terms), len(shape))))
        argument(starts[0].type)
    sums = [argument(start.type) for start in starts or ()]
    with building(inner):
        results = _several(body(*sums, *elements))
        inner.op("linalg.yield", [each.value for each in results])
    types = [each.type for each in results]
    if starts is None:
        outputs = [empty(argument(type).type, shape) for type in types]
    else:
        require(types == [each.type for each in starts], "its body changes the type of a result")
        outputs = [start.as_tensor() for start in starts]
    maps = [map_of(at) for _, at in operands] + [map_of(dimensions(len(shape)))] * len(outputs)
    generic = tensors.add_generic(outer, [t for t, _ in operands], outputs, maps, inner.block)
    return generic.results, types


def tabulate(
    shape: Sequence[Size], inputs: Sequence[Indexed], body: Callable[..., Any]
) -> list[Array]:
    """At each point, `body` gets an element of each input, and gives one of each result."""
    results, types = _generic(shape, (), inputs, None, body)
    return [Array.of(*each, shape) for each in zip(results, types, strict=True)]


def fold(
    terms: Sequence[Size],
    inputs: Sequence[Indexed],
    starts: Sequence[Array],
    body: Callable[..., Any],
) -> list[Array]:
    """The dimensions are the results' axes, then `terms`. `body` gets the sums, then elements."""
    if 0 in terms:
        return list(starts)
    results, types = _generic(shape := starts[0].shape, terms, inputs, starts, body)
    return [Array.of(*each, shape) for each in zip(results, types, strict=True)]


def positions(rank: int) -> list[Number]:
    return [*map(position, range(rank))]


def generate(shape: Sequence[Size], element: Callable[..., Number]) -> Array:
    """`element` gets the indices."""
    return tabulate(shape, [], lambda: element(*positions(len(shape))))[0]


def iota(shape: Sequence[Size], axis: int, type: Attribute) -> Array:
    return tabulate(shape, [], lambda: convert(position(axis), type))[0]


def apply_all(function: Callable[..., Any], *arrays: Array) -> list[Array]:
    """Element by element, on arrays of one shape, or of none. It gives one number or several."""
    shape = common_shape(*[each.shape for each in arrays if each.rank] or [()])
    if all(each.is_uniform for each in arrays):
        numbers = function(*(each.at(*[0] * each.rank) for each in arrays))
        return [full(shape, number) for number in _several(numbers)]
    if all(each.numbers for each in arrays) and any(map(_is_only_listed, arrays)):
        places = [unflatten(flat, shape) for flat in range(math.prod(shape))]  # pyright: ignore
        rows = (function(*(each.at(*at[: each.rank]) for each in arrays)) for at in places)
        return [listing(shape, column) for column in zip(*map(_several, rows), strict=True)]
    return tabulate(shape, [*map(whole, arrays)], function)


def apply(function: Callable[..., Number], *arrays: Array) -> Array:
    return apply_all(function, *arrays)[0]


def _is_only_listed(array: Array) -> bool:
    return len(array.numbers) > 1 and array.tensor is None


def astype(array: Array, type: Attribute) -> Array:
    return array if array.type == type else apply(lambda x: convert(x, type), array)


def with_type(array: Array, declared: Attribute) -> Array:
    """Checks it against a tensor type, and learns the sizes that that gives."""
    sizes = shape_of(declared)
    if array.type != item_of(declared) or not agree(known(map(raw, array.shape)), sizes):
        found = TensorType(array.type, static_part(map(raw, array.shape)))
        raise VerifyException(f"it gives {found} where {declared} is wanted")
    if array.shape == sizes:
        return array
    exact = [a if b is None else b for a, b in zip(array.shape, sizes, strict=True)]
    return replace(array, shape=common_shape(array.shape, tuple(exact)))


def sizes_in(array: Array) -> list[Size]:
    return [*map(to_size, array.elements())]


def at_least(size: Size, least: int) -> Size:
    return max(size, least) if isinstance(size, int) else maximum(size, least)
