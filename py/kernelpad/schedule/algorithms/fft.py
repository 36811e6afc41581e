"""FFTs, by Stockham's passes: one for each factor of the length, with no reordering at the end.

A length with a large prime factor becomes Bluestein's convolution. The device computes no sine: the
roots of unity come from tables, made here from exactly reduced fractions.
"""

import math
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import NamedTuple, cast

from xdsl.ir import SSAValue

from kernelpad.ir.builder import Builder, Index, named
from kernelpad.ir.dialects.algorithms import FftOp
from kernelpad.ir.types import bytes_of
from kernelpad.schedule.algorithms.butterflies import (
    Complex,
    Roots,
    plus,
    scaled,
    times,
    transformed,
)
from kernelpad.schedule.algorithms.code import (
    WORKGROUP_BYTES,
    Account,
    Setting,
    Values,
    changed_if,
    least,
    load_all,
    masked,
    quotient,
    remainder,
    shared_arrays,
    shifted_down,
    store_all,
    temporaries,
)
from kernelpad.schedule.algorithms.lines import Line, Lines, Read, Write

_UNROLLED = (8, 4, 2, 3, 5, 7)  # The radices of which one thread computes all the outputs.
_LARGEST_RADIX = 128
_LITTLE_WORK = 1 << 18  # So many products are not worth a second launch.
_SHORTEST_IN_WORKGROUP = 64


def expand(host: Builder, op: FftOp, setting: Setting) -> Account:
    lines, fft = Lines.of(host, op), _Fft(host, op, setting)
    length = cast(int, lines.length)
    read, write = _reader(op.inputs), _writer(op.outputs)
    if op.inverse.value.data:
        read, write = _inverse(read, write, length)
    if max(_factors(length)) > _LARGEST_RADIX:
        padded = fft.convolve(lines, read, write)
        return "parallel", f"an FFT, as a convolution by three of length {padded}"
    return "parallel", f"an FFT {fft.transform(lines, read, write)}"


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


def _factors(length: int) -> list[int]:
    """The last may not be prime, if it is over the largest radix."""
    found = []
    for radix in (*_UNROLLED, *range(11, _LARGEST_RADIX, 2)):
        while length % radix == 0:
            found.append(radix)
            length //= radix
    return found if found and length == 1 else [*found, length]


class _Pass(NamedTuple):
    """It joins transforms of length `span`, `radix` at a time."""

    roots: Roots
    radix: int
    span: int

    @property
    def stride(self) -> int:
        """Between the inputs of one butterfly. There are so many butterflies."""
        return self.roots.count // self.radix

    def butterfly(
        self, b: Builder, line: Line, number: Index, read: Read
    ) -> list[tuple[Index, Complex]]:
        """Gives its outputs, and where each goes."""
        phase = remainder(b, number, self.span) if self.span > 1 else 0
        terms = [read(b, line, b.add(number, n * self.stride)) for n in range(self.radix)]
        for n in range(1, self.radix) if self.span > 1 else ():
            terms[n] = times(
                b, terms[n], self.roots.power(b, b.mul(phase, n * self.stride // self.span))
            )
        first = b.add(b.mul(b.sub(number, phase), self.radix), phase)
        first = b.compute("arith.minui", first, self.roots.count - 1 - (self.radix - 1) * self.span)
        return [(b.add(first, n * self.span), each) for n, each in enumerate(transformed(b, terms))]

    def output(self, b: Builder, line: Line, at: Index, read: Read) -> Complex:
        """One output, as a loop over the inputs of its butterfly."""
        joined = self.span * self.radix
        first = b.add(b.mul(quotient(b, at, joined), self.span), remainder(b, at, self.span))
        phase = b.value(remainder(b, at, joined))

        def add_term(b: Builder, n: SSAValue, carried: Values) -> Values:
            turn = b.value(remainder(b, carried[0], joined))
            root = self.roots.power(b, b.mul(turn, self.roots.count // joined))
            term = times(b, read(b, line, b.add(first, b.mul(n, self.stride))), root)
            return [b.value(b.add(turn, phase)), *plus(b, carried[1:], term)]

        return b.loop(1, self.radix, 1, [phase, *read(b, line, first)], add_term)[1:]


class _Fft:
    def __init__(self, host: Builder, op: FftOp, setting: Setting) -> None:
        self._host, self._items = host, op.items
        self._room = WORKGROUP_BYTES // 2 // bytes_of(op.inputs[0]) if setting.has_workgroups else 0

    def transform(self, lines: Lines, read: Read, write: Write) -> str:
        """Says how."""
        length = cast(int, lines.length)
        is_small = length <= _LARGEST_RADIX and lines.likely_count * length**2 <= _LITTLE_WORK
        radices = [length] if is_small else _factors(length)
        roots = Roots(self._host, length, self._items[0])
        passes = [_Pass(roots, radix, math.prod(radices[:at])) for at, radix in enumerate(radices)]
        fits = length.bit_count() == 1 and _SHORTEST_IN_WORKGROUP <= length <= self._room
        if fits and not is_small and not lines.lie_side_by_side:
            self._in_workgroups(lines, passes, read, write)
            return "in workgroup memory, one workgroup to a line"
        with ExitStack() as stack:
            spares = [
                stack.enter_context(temporaries(self._host, self._items, lines.sizes, "spectrum"))
                for _ in passes[1:3]
            ]
            for at, each in enumerate(passes):
                source = _reader(spares[(at - 1) % 2]) if at else read
                target = write if each is passes[-1] else _writer(spares[at % 2])
                if each.radix in _UNROLLED:
                    thread, line, number = lines.threads(self._host, each.stride)
                    for place, value in each.butterfly(thread, line, number, source):
                        target(thread, line, place, value)
                else:
                    thread, line, place = lines.threads(self._host, length)
                    target(thread, line, place, each.output(thread, line, place, source))
        return f"with a launch for each factor of {' x '.join(map(str, radices))}"

    def _in_workgroups(
        self, lines: Lines, passes: Sequence[_Pass], read: Read, write: Write
    ) -> None:
        threads = passes[0].stride
        kernel, line, _ = lines.workgroups(self._host, 1, threads)
        parts = shared_arrays(kernel, self._items, cast(int, lines.length))
        thread = named(kernel.id("thread_id", 0), "thread")

        def own(at: Index) -> list[Index]:
            return [at]

        for each in passes:
            source = (line, read) if each is passes[0] else (own, _reader(parts))
            outputs = [
                output
                for first in range(0, each.stride, threads)
                for output in each.butterfly(
                    kernel, source[0], kernel.add(thread, first), source[1]
                )
            ]
            if each is passes[-1]:
                for place, value in outputs:
                    write(kernel, line, place, value)
                return
            if each is not passes[0]:
                kernel.wait()
            for place, value in outputs:
                store_all(kernel, value, parts, [place])
            kernel.wait()

    def convolve(self, lines: Lines, read: Read, write: Write) -> int:
        """As 2jk = j² + k² - (k - j)², the transform is a convolution between two chirps."""
        host, length = self._host, cast(int, lines.length)
        padded = 1 << (2 * length - 2).bit_length()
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
