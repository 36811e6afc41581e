"""FFTs, by Stockham's passes: one for each factor of the length, with no reordering at the end.

A length with a large prime factor becomes Bluestein's convolution. The device computes no sine: the
roots of unity come from tables, made here from exactly reduced fractions.
"""

import math
from collections.abc import Callable
from contextlib import ExitStack
from itertools import count
from typing import cast

from xdsl.ir import SSAValue

from kernelpad.ir.builder import Builder, Index
from kernelpad.ir.dialects.algorithms import FftOp
from kernelpad.schedule.algorithms.butterflies import (
    LARGEST_RADIX,
    UNROLLED,
    Complex,
    Pass,
    Roots,
    factors,
    passes_of,
    plus,
    scaled,
    times,
    transformed,
)
from kernelpad.schedule.algorithms.code import (
    MOST_WORDS,
    Account,
    Picker,
    Setting,
    Values,
    changed_if,
    least,
    load_all,
    masked,
    quotient,
    remainder,
    shifted_down,
    store_all,
    temporaries,
    width_of,
)
from kernelpad.schedule.algorithms.lines import Line, Lines, Read, Write
from kernelpad.schedule.algorithms.neighbours import Ends
from kernelpad.schedule.algorithms.workgroup_fft import NARROWEST, WorkgroupPass, largest_tile
from kernelpad.schedule.schedules import Fft

_LITTLE_WORK = 1 << 18  # So many products are not worth a second launch.
# In the products that passes of large primes take: the time of a convolution for each of its
# points, and that of its launches.
_CONVOLVED_POINT, _CONVOLUTION = 10, 1 << 24
_SMALLEST_TILE, _MOST_POINTS = 32, 32


def expand(host: Builder, op: FftOp, setting: Setting, picker: Picker, ends: Ends) -> Account:
    lines = Lines.of(host, op)
    length, form = cast(int, lines.length), _pick(op, lines, setting, picker)
    fft = _Fft(host, op, form)
    ends.take_makers()
    ends.take_user(of_part=True)

    def read(b: Builder, line: Line, at: Index) -> Complex:
        return ends.read_all(b, line(at))

    def write(b: Builder, line: Line, at: Index, value: Complex) -> None:
        ends.write_all(b, line(at), value)

    access = _inverse(read, write, length) if op.inverse.value.data else (read, write)
    if form.by == "convolution" or max(factors(length)) > LARGEST_RADIX:
        padded = fft.convolve(lines, *access)
        return "parallel", f"an FFT, as a convolution by three of length {padded}"
    return "parallel", f"an FFT {fft.transform(lines, *access)}"


def _pick(op: FftOp, lines: Lines, setting: Setting, picker: Picker) -> Fft:
    length, room = cast(int, lines.length), largest_tile(op.items[0])
    count, padded = lines.likely_count, _padded(length)
    products = length * sum(n for n in factors(length) if n > max(UNROLLED))
    is_static = all(isinstance(size, int) for size in lines.sizes)
    is_needed = max(factors(length)) > LARGEST_RADIX  # Then any form is a convolution's.
    may_convolve = is_static and count * padded * width_of(op.items[0]) <= 32 * MOST_WORDS

    def fits(form: Fft) -> bool:
        if form.by in ("sums", "passes"):
            return form.by == "passes" or length <= LARGEST_RADIX
        if form.by == "convolution" and not (is_needed or (products and may_convolve)):
            return False
        tile = form.tile or room
        has_room = _SMALLEST_TILE <= tile <= room and tile.bit_count() == 1
        return setting.has_workgroups and has_room and form.points <= _MOST_POINTS

    is_small = length <= LARGEST_RADIX and count * length**2 <= _LITTLE_WORK
    default = Fft("sums" if is_small else "tiles" if setting.has_workgroups else "passes")
    is_quicker = count * (products - _CONVOLVED_POINT * padded) > _CONVOLUTION
    if (is_needed or is_quicker) and fits(Fft("convolution")):
        default = Fft("convolution")
    shapes = (room, 16), (room, 32), (room // 2, 4), (room // 2, 16), (room // 4, 8)
    others = [*map(Fft, ("sums", "passes", "convolution", "tiles"))]
    others += [Fft("tiles", *each) for each in shapes]
    return picker.pick(default, others if factors(length)[1:] else others[:3], fits)


def _padded(length: int) -> int:
    """The length of its convolution."""
    return 1 << (2 * length - 2).bit_length()


def _reader(parts: Values) -> Read:
    return lambda builder, line, at: load_all(builder, parts, line(at))


def _writer(parts: Values) -> Write:
    return lambda builder, line, at, value: store_all(builder, value, parts, line(at))


def _inverse(read: Read, write: Write, length: int) -> tuple[Read, Write]:
    """The transform of a signal with its parts swapped is its inverse, swapped and scaled."""
    return (
        lambda b, line, at: read(b, line, at)[::-1],
        lambda b, line, at, value: write(b, line, at, scaled(b, value[::-1], 1 / length)),
    )


def _grouped(length: int, most: int) -> list[int]:
    """As few factors as it can, and about equal. Its own prime factors must be small."""
    primes = [
        prime for radix in factors(length) for prime in {8: [2] * 3, 4: [2] * 2}.get(radix, [radix])
    ]
    for number in count(1):
        groups = [1] * number
        for prime in sorted(primes, reverse=True):
            groups[groups.index(min(groups))] *= prime
        if max(groups) <= most:
            return sorted(groups, reverse=True)
    raise AssertionError


def _butterfly(
    b: Builder, each: Pass, roots: Roots, line: Line, number: Index, read: Read
) -> list[Complex]:
    terms = [read(b, line, at) for at in each.inputs(b, number)]
    for n in range(1, each.radix) if each.span > 1 else ():
        power = b.mul(each.phase(b, number), n * each.stride // each.span)
        terms[n] = times(b, terms[n], roots.power(b, power))
    return transformed(b, terms)


def _output(b: Builder, each: Pass, roots: Roots, line: Line, at: Index, read: Read) -> Complex:
    """One output, as a loop over the inputs of its butterfly."""
    joined = each.span * each.radix
    first = b.add(b.mul(quotient(b, at, joined), each.span), remainder(b, at, each.span))
    phase = b.value(remainder(b, at, joined))

    def add_term(b: Builder, n: SSAValue, carried: Values) -> Values:
        turn = b.value(remainder(b, carried[0], joined))
        root = roots.power(b, b.mul(turn, each.length // joined))
        term = times(b, read(b, line, b.add(first, b.mul(n, each.stride))), root)
        return [b.value(b.add(turn, phase)), *plus(b, carried[1:], term)]

    return b.loop(1, each.radix, 1, [phase, *read(b, line, first)], add_term)[1:]


class _Fft:
    def __init__(self, host: Builder, op: FftOp, form: Fft) -> None:
        self._host, self._items, self._form = host, op.items, form
        self._tile = form.tile or largest_tile(op.items[0])

    def _radices(self, lines: Lines) -> list[int]:
        """One for each launch."""
        length = cast(int, lines.length)
        radices = factors(length)
        if self._form.by == "passes" or radices[0] not in UNROLLED:
            return radices
        small, room = math.prod(n for n in radices if n in UNROLLED), self._tile
        if small == length <= room and (lines.are_rows or lines.likely_count < NARROWEST):
            return [length]
        return [*_grouped(small, room // NARROWEST), *(n for n in radices if n not in UNROLLED)]

    def transform(self, lines: Lines, read: Read, write: Write) -> str:
        """Says how."""
        host, length, item = self._host, cast(int, lines.length), self._items[0]
        is_small = self._form.by == "sums"
        radices = [length] if is_small else self._radices(lines)
        passes, uses_workgroups = passes_of(radices), False
        with ExitStack() as stack:
            spares = [
                stack.enter_context(temporaries(host, self._items, lines.sizes, "spectrum"))
                for _ in passes[1:3]
            ]
            for at, each in enumerate(passes):
                source = _reader(spares[(at - 1) % 2]) if at else read
                target = write if each is passes[-1] else _writer(spares[at % 2])
                if not is_small and factors(each.radix)[1:]:
                    uses_workgroups = True
                    large = WorkgroupPass(host, lines, each, item, self._tile, self._form.points)
                    large.write(source, target)
                else:
                    self._by_threads(lines, each, source, target)
        if uses_workgroups and not passes[1:]:
            return "in workgroup memory, in one launch"
        where = "in workgroup memory, " * uses_workgroups
        return f"{where}with a launch for each factor of {' x '.join(map(str, radices))}"

    def _by_threads(self, lines: Lines, each: Pass, read: Read, write: Write) -> None:
        roots = Roots(self._host, each.length, self._items[0])
        if each.radix in UNROLLED:
            thread, line, number = lines.threads(self._host, each.stride)
            values = _butterfly(thread, each, roots, line, number, read)
            for place, value in zip(each.outputs(thread, number), values, strict=True):
                write(thread, line, place, value)
        else:
            thread, line, place = lines.threads(self._host, each.length)
            write(thread, line, place, _output(thread, each, roots, line, place, read))

    def convolve(self, lines: Lines, read: Read, write: Write) -> int:
        """As 2jk = j² + k² - (k - j)², the transform is a convolution between two chirps."""
        host, length = self._host, cast(int, lines.length)
        padded = _padded(length)
        roots, long = Roots(host, 2 * length, self._items[0]), lines.with_length(padded)

        def chirp(b: Builder, at: Index) -> Complex:
            """It reduces the square a digit at a time, so as to stay within 32 bits."""
            bits, turn = max(1, 30 - (2 * length).bit_length()), cast(Index, 0)
            for shift in reversed(range(0, length.bit_length(), bits)):
                digit = masked(b, shifted_down(b, at, shift), (1 << bits) - 1)
                turn = remainder(b, b.add(b.mul(turn, 1 << bits), b.mul(at, digit)), 2 * length)
            return roots.power(b, turn)

        def within(b: Builder, at: Index, value: Callable[[Builder], Complex]) -> Complex:
            zeros = [b.constant(0.0, item) for item in self._items]
            return changed_if(b, b.compare("ult", at, length), zeros, value)

        def read_filter(b: Builder, _: Line, at: Index) -> Complex:
            at = least(b, at, b.sub(padded, at))
            real, imaginary = within(b, at, lambda c: chirp(c, at))
            return [real, b.compute("arith.negf", imaginary)]

        def read_chirped(b: Builder, line: Line, at: Index) -> Complex:
            return within(b, at, lambda c: times(c, read(c, line, at), chirp(c, at)))

        def write_chirped(b: Builder, line: Line, at: Index, value: Complex) -> None:
            inside = b.when(b.compare("ult", at, length))
            write(inside, line, at, times(inside, value, chirp(inside, at)))

        with (
            temporaries(host, self._items, [padded], "filter") as filter,
            temporaries(host, self._items, long.sizes, "filtered") as filtered,
        ):

            def write_filtered(b: Builder, line: Line, at: Index, value: Complex) -> None:
                store_all(b, times(b, value, load_all(b, filter, [at])), filtered, line(at))

            self.transform(Lines([padded], 0), read_filter, _writer(filter))
            self.transform(long, read_chirped, write_filtered)
            self.transform(long, *_inverse(_reader(filtered), write_chirped, padded))
        return padded
