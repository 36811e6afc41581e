"""The random bit generators. Each lays out its counters as XLA does, and so gives JAX's bits."""

import math
from collections.abc import Sequence

from kernelpad.frameworks.arrays import Array, flatten, generate
from kernelpad.frameworks.attributes import Attributes
from kernelpad.frameworks.conversions import bitcast, convert, unsigned
from kernelpad.frameworks.numbers import Number, Size, bits_of, here, index, select
from kernelpad.frameworks.shapes import replaced
from kernelpad.frameworks.stablehlo.moves import result_shape
from kernelpad.frameworks.translator import Rule, Step
from kernelpad.ir.dialects.shaped import item_of, require

_WORD, _PAIR = unsigned(32), unsigned(64)
_ROTATIONS = (13, 15, 26, 6), (17, 29, 16, 24)
Words = Sequence[Number]


def _words(pair: Number) -> list[Number]:
    return [convert(pair, _WORD), convert(pair >> 32, _WORD)]


def _pair(low: Number, high: Number) -> Number:
    return convert(low, _PAIR) | convert(high, _PAIR) << 32


def _threefry(key: Words, counter: Words) -> Words:
    keys = [*key, key[0] ^ key[1] ^ 0x1BD11BDA]
    a, b = counter[0] + keys[0], counter[1] + keys[1]
    for round in range(1, 6):
        for turn in _ROTATIONS[(round - 1) % 2]:
            a += b
            b = (b << turn | b >> 32 - turn) ^ a
        a, b = a + keys[round % 3], b + keys[(round + 1) % 3] + round
    return a, b


def _philox(key: Words, counter: Words) -> Words:
    def product(word: Number, factor: int) -> Words:
        operands = [word.value, word.like(factor).value]
        op = here().op("arith.mului_extended", operands, [word.value.type] * 2)
        return [Number(half, _WORD) for half in op.results]

    (a, b, c, d), (first, second) = counter, key
    for _ in range(10):
        (low_a, high_a), (low_c, high_c) = product(a, 0xD2511F53), product(c, 0xCD9E8D57)
        a, b, c, d = high_c ^ b ^ first, low_c, high_a ^ d ^ second, low_a
        first, second = first + 0x9E3779B9, second + 0xBB67AE85
    return a, b, c, d


def _pick(lane: Number, numbers: Words) -> Number:
    chosen, *others = numbers
    for place, number in enumerate(others, start=1):
        chosen = select(lane.equals(place), number, chosen)
    return chosen


def _halved_axis(shape: Sequence[Size]) -> int:
    """Threefry gives two words at once, to neighbours along the first even axis, or the longest."""
    sizes = [size for size in shape if isinstance(size, int)]
    require(len(sizes) == len(shape), "THREE_FRY needs a static shape")
    return next((at for at, size in enumerate(sizes) if size % 2 == 0), sizes.index(max(sizes)))


def generate_bits(step: Step, state: Array, sizes: Array | None = None) -> list[Array]:
    algorithm = Attributes(step).word("rng_algorithm", ("DEFAULT", "THREE_FRY", "PHILOX"))
    is_philox, declared = algorithm != "THREE_FRY", step.op.results[1].type
    is_valid = state.type == _PAIR and state.shape in [(2,), (3,)][: 1 + is_philox]
    require(is_valid, "its state must be a tensor<2xui64>, or for PHILOX a tensor<3xui64>")
    shape, type = result_shape(step, sizes, 1), item_of(declared)
    is_wide, is_long = bits_of(type) == 64, state.shape == (3,)
    lanes = (4 if is_philox else 2) // (1 + is_wide)
    grid = shape or [1]
    is_flat = is_philox or is_wide
    axis = 0 if is_flat else _halved_axis(grid)
    halves = replaced(grid, axis, (grid[axis] + 1) // 2)
    blocks = (math.prod(shape) + (lanes - 1)) // lanes if is_flat else math.prod(halves)

    def counter(offset: Size) -> list[Number]:
        low = state.at(1) + convert(index(offset), _PAIR)
        return [low, state.at(2 if is_long else 0) + convert(low < state.at(1), _PAIR)]

    def element(*at: Number) -> Number:
        place: Sequence[Number] = at or [index(0)]
        if is_flat:
            flat = index(flatten(place, grid))
            block, lane = flat // lanes, flat % lanes
        else:
            block, lane = flatten(replaced(place, axis, place[axis] // 2), halves), place[axis] % 2
        count = [word for half in counter(block)[: 1 + is_philox] for word in _words(half)]
        words = (_philox if is_philox else _threefry)(_words(state.at(0)), count)
        numbers = [*map(_pair, words[::2], words[1::2])] if is_wide else words
        return bitcast(convert(_pick(lane, numbers), unsigned(bits_of(type))), type)

    after = generate(state.shape, lambda at: _pick(at, [state.at(0), *counter(blocks)]))
    return [after, generate(shape, element)]


RULES: dict[str, Rule] = {"rng_bit_generator": generate_bits}
