"""How narrow elements lie in a buffer, which is apart from how `narrow.py` computes them.

They take their own size, little-endian, so several share one of WGSL's 32-bit words. A thread
stores a word whole only if it has all its elements, and else changes its own bits with atomics.
With `shader-f16` the same bytes may be bound as `array<f16>`, which needs none of that.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

from xdsl.dialects import scf
from xdsl.dialects.builtin import f16, f32, i16, i32
from xdsl.ir import Attribute, Operation, SSAValue

from kernelpad.analysis.flow import flows_into
from kernelpad.executable.layout import PACKED_WIDTHS
from kernelpad.ir.builder import Builder, Index, constant_of, named, producer, walk
from kernelpad.ir.dialects import gpu
from kernelpad.ir.traits import is_arithmetic, is_pure
from kernelpad.ir.types import FLOAT_BITS, element_of, is_memref, is_vector, name_of, scalar_of
from kernelpad.legalize.atomic_words import compare_exchange, repeat, update
from kernelpad.legalize.kernel import Kernel
from kernelpad.legalize.narrow import converted

_STORES = ("memref.store", "vector.store", "memref.atomic_yield")
_SEES_BITS = ("arith.bitcast", "math.copysign")
_MOVES = ("arith.negf", "math.absf", "vector.broadcast", "vector.extract", "vector.from_elements")
_IDS = {
    "gpu.thread_id": ("thread",),
    "gpu.block_id": ("block",),
    "gpu.global_id": ("thread", "block"),
}


def choose_storage(kernel: Kernel) -> None:
    """Before the narrow types are gone."""
    arguments = zip(kernel.function.body.block.args, kernel.variant.arrays, strict=False)
    kernel.packed = {
        array.index: element_of(array.type)
        for array, placement in arguments
        if placement and placement.shared is None and scalar_of(array) in PACKED_WIDTHS
    }
    has_f16 = kernel.variant.has_f16 and f16 in kernel.packed.values()
    kernel.converts_f16 = has_f16 and not _hands_on_f16_bits(kernel.function)


def _hands_on_f16_bits(function: Operation) -> bool:
    """Arithmetic may change a NaN's bits, as the device's conversions do, but a copy may not."""
    waiting: list[SSAValue] = []
    for op in walk(function):
        if op.name in _SEES_BITS and "f16" in map(scalar_of, (*op.operands, *op.results)):
            return True
        if op.name in _STORES and scalar_of(op.operands[0]) == "f16":
            waiting.append(op.operands[0])
    seen = set(waiting)
    for value in waiting:
        move = producer(value, *_MOVES)
        sources = move.operands if move else flows_into(value)
        if sources is None:
            is_computed = isinstance(value.owner, Operation) and is_arithmetic(value.owner)
            if not is_computed and constant_of(value) is None:
                return True
        else:
            fresh = {each for each in sources if scalar_of(each) == "f16"} - seen
            seen |= fresh
            waiting += fresh
    return False


def per_word(element: Attribute) -> int:
    return 4 // PACKED_WIDTHS[name_of(element)]


@dataclass(frozen=True)
class Part:
    """An element in its word."""

    element: Attribute
    shift: int | SSAValue  # In bits.

    @staticmethod
    def at(builder: Builder, element: Attribute, place: Index) -> "Part":
        """`place` counts the elements before it in the word."""
        shift = builder.mul(place, 32 // per_word(element))
        if not isinstance(shift, int):
            shift = builder.compute("arith.index_cast", shift, type=i32)
        return Part(element, shift)

    def read(self, builder: Builder, word: SSAValue) -> SSAValue:
        """In the 32 bits that it is computed in."""
        low = self._shifted(builder, "arith.shrsi", word)
        if name_of(self.element) not in FLOAT_BITS:
            return converted(builder, converted(builder, low, self.element), i32)
        value = builder.compute("arith.bitcast", converted(builder, low, i16), type=self.element)
        return converted(builder, value, f32)

    def bits(self, builder: Builder, value: SSAValue) -> SSAValue:
        """A word with the value in this part, and zeros around it."""
        if name_of(self.element) in FLOAT_BITS:
            value = converted(builder, value, self.element)
            cast = producer(value, "arith.bitcast")
            value = cast.operands[0] if cast else builder.compute("arith.bitcast", value, type=i16)
        low = builder.compute("arith.andi", converted(builder, value, i32), self._ones)
        return self._shifted(builder, "arith.shli", low)

    def mask(self, builder: Builder) -> SSAValue:
        return self._shifted(builder, "arith.shli", builder.constant(self._ones, i32))

    def replaced(self, builder: Builder, word: SSAValue, bits: SSAValue) -> SSAValue:
        others = builder.compute("arith.andi", word, _inverted(builder, self.mask(builder)))
        return builder.compute("arith.ori", others, bits)

    @property
    def _ones(self) -> int:
        return (1 << 32 // per_word(self.element)) - 1

    def _shifted(self, builder: Builder, name: str, word: SSAValue) -> SSAValue:
        return word if self.shift == 0 else builder.compute(name, word, self.shift)


def lanes_of(builder: Builder, value: SSAValue, element: Attribute, count: int) -> list[SSAValue]:
    """Of a value to be stored. A float takes its own type first, which it mostly just had."""
    if name_of(element) in FLOAT_BITS:
        value = converted(builder, value, element)
    if whole := producer(value, "vector.from_elements"):
        return list(whole.operands)
    return [builder.extract(value, n) for n in range(count)] if is_vector(value) else [value]


def store_parts(
    builder: Builder,
    words: SSAValue,
    at: Index,
    values: Sequence[tuple[Part, SSAValue]],
    is_contested: bool,
) -> None:
    """Into one word. `is_contested` if other threads may store other values to these elements."""
    parts = [part for part, _ in values]
    bits = [part.bits(builder, value) for part, value in values]
    if len(parts) == per_word(parts[0].element):
        builder.store(_joined(builder, bits), words, [at])
    elif not is_contested:
        masks = [part.mask(builder) for part in parts]
        _clear_and_set(builder, words, at, _joined(builder, masks), _joined(builder, bits))
    else:
        for part, own in zip(parts, bits, strict=True):
            before = _clear_and_set(builder, words, at, part.mask(builder), own)
            _unmix(builder, words, at, part, own, builder.compute("arith.ori", before, own))


def _clear_and_set(
    builder: Builder, words: SSAValue, at: Index, mask: SSAValue, bits: SSAValue
) -> SSAValue:
    """Bits that stay are never cleared, so threads that all store one value do not disturb it."""
    update(builder, "andi", builder.compute("arith.ori", bits, _inverted(builder, mask)), words, at)
    return update(builder, "ori", bits, words, at)


def _unmix(
    builder: Builder, words: SSAValue, at: Index, part: Part, bits: SSAValue, word: SSAValue
) -> None:
    """Takes out what another thread set between the two atomics, so that one store wins whole.

    If the element changes meanwhile, the thread that changed it sees to that.
    """

    def agree(inner: Builder, a: SSAValue, b: SSAValue) -> SSAValue:
        changes = inner.compute("arith.xori", a, b)
        return inner.compare("eq", inner.compute("arith.andi", changes, part.mask(inner)), 0)

    def attempt(inner: Builder, carried: Sequence[SSAValue]) -> list[SSAValue]:
        seen = named(carried[0], "seen")
        exchange = compare_exchange(inner, seen, part.replaced(inner, seen, bits), words, at)
        failed = inner.compute("arith.xori", exchange.exchanged, 1)
        again = inner.compute("arith.andi", failed, agree(inner, seen, exchange.found))
        return [again, exchange.found]

    is_mixed = builder.compute("arith.xori", agree(builder, word, bits), 1)
    repeat(builder.when(is_mixed), [word], attempt)


def _joined(builder: Builder, words: Sequence[SSAValue]) -> SSAValue:
    return reduce(lambda a, b: builder.compute("arith.ori", a, b), words)


def _inverted(builder: Builder, word: SSAValue) -> SSAValue:
    return builder.compute("arith.xori", word, -1)


class Contests:
    """Finds the stores that threads may be meant to race for, as in a scatter or a search.

    Those are the ones whose place is data, or leaves out an id that tells threads apart.
    """

    def __init__(self, function: Operation) -> None:
        self._ids: dict[SSAValue, frozenset[tuple[str, int]]] = dict.fromkeys(
            function.regions[0].block.args, frozenset()
        )
        self._all: set[tuple[str, int]] = set()
        for op in walk(function):
            if isinstance(op, gpu.IdOp):
                ids = frozenset((kind, op.axis) for kind in _IDS.get(op.name, ()))
                self._ids[op.results[0]] = ids
                self._all |= ids
            elif isinstance(op, scf.ForOp):
                self._derive(op.body.block.args[:1], op.operands[:3])
            elif is_pure(op) and not any(map(is_memref, op.operands)):
                self._derive(op.results, op.operands)

    def _derive(self, values: Sequence[SSAValue], sources: Sequence[SSAValue]) -> None:
        if (ids := self._ids_in(sources)) is not None:
            self._ids |= dict.fromkeys(values, ids)

    def _ids_in(self, values: Sequence[SSAValue]) -> frozenset[tuple[str, int]] | None:
        """None if any is data."""
        if any(value not in self._ids for value in values):
            return None
        return frozenset[tuple[str, int]]().union(*(self._ids[value] for value in values))

    def is_contested(self, stored: SSAValue, place: Sequence[SSAValue]) -> bool:
        """`place` has the values that the position is made of."""
        return constant_of(stored) is None and self._ids_in(place) != self._all
