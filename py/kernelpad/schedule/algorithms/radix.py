"""Sorts long lines by their keys' bytes, the lightest first, with three launches for each.

    count    a workgroup finds how many elements of its tile have a lesser digit than each
    scan     sums those counts over the tiles
    move     a workgroup sorts its tile by the digit, and writes each digit's run where it belongs

Elements of one digit keep their order, so the sort is stable.
"""

from collections.abc import Callable, Hashable, Sequence
from functools import partial

from xdsl.dialects.builtin import i32
from xdsl.ir import SSAValue

from kernelpad.ir.builder import Builder, Index, named
from kernelpad.ir.types import element_of
from kernelpad.schedule.algorithms.code import (
    THREADS,
    Setting,
    Values,
    as_word,
    as_words,
    clamped,
    from_word,
    from_words,
    load_all,
    masked,
    most,
    routine,
    shared_arrays,
    shifted_down,
    store_all,
    temporaries,
    update_atomically,
)
from kernelpad.schedule.algorithms.lines import Line, Lines
from kernelpad.schedule.algorithms.orders import Order
from kernelpad.schedule.algorithms.scan import sum_in_place

_BITS, _DIGITS = 8, THREADS  # A thread keeps the books of one digit.
_TEAM = 16  # Threads that rank their elements together. There are as many teams.
_TALLY = 20  # The bit of a team's word from which it counts. Below it are sums of the lanes' bits.
_TABLE = _TEAM * _DIGITS  # Words of workgroup memory.
TILES = range(THREADS, _TABLE, THREADS)  # Each leaves room beside it for each digit's offset.


_Digit = Callable[[Builder, Values], Index]  # Of an element.


class RadixSort:
    def __init__(
        self, host: Builder, lines: Lines, order: Order, setting: Setting, tile: int
    ) -> None:
        self._host, self._lines, self._order, self._setting = host, lines, order, setting
        self._tiles = host.ceil_div(lines.length, tile)
        share = host.ceil_div(lines.length, host.mul(most(host, self._tiles, 1), THREADS))
        self._share = share if isinstance(share, int) else tile // THREADS
        self._size = self._share * THREADS
        words = reversed([*enumerate(order.widths)])
        self.digits = [(word, shift) for word, width in words for shift in range(0, width, _BITS)]

    def write(self, inputs: Values, outputs: Values) -> None:
        """The order's sources come first."""
        host, items = self._host, [element_of(each.type) for each in inputs]
        passes: dict[Hashable, Callable[[Sequence[Index]], None]] = {}
        with (
            temporaries(host, items * bool(self.digits[1:]), self._lines.sizes, "moved") as spares,
            temporaries(host, [i32], [*self._lines.across, _DIGITS, self._tiles], "lesser") as sums,
        ):
            for left, (word, shift) in zip(range(len(self.digits))[::-1], self.digits, strict=True):
                targets = spares if left % 2 else outputs
                arguments = [host.constant(shift, i32), *sums, *inputs, *targets]
                types = tuple(each.type for each in arguments)
                if (word, types) not in passes:
                    passes[word, types] = routine(host, "radix", types, partial(self._pass, word))
                passes[word, types](arguments)
                inputs = targets

    def _pass(self, word: int, host: Builder, arguments: Values) -> None:
        shift, lesser, *arrays = arguments
        sources, targets = arrays[: len(arrays) // 2], arrays[len(arrays) // 2 :]

        def digit(b: Builder, element: Values) -> Index:
            key = self._order.compared(b, element[: len(self._order.sources)])[word]
            return from_word(b, b.compute("arith.andi", shifted_down(b, key, shift), _DIGITS - 1))

        self._count(host, sources, named(lesser, "lesser"), digit)
        sum_in_place(host, lesser, self._setting)
        self._move(host, sources, targets, lesser, digit)

    def _load(
        self, b: Builder, sources: Values, line: Line, places: Sequence[Index], digit: _Digit
    ) -> tuple[list[Values], list[Index]]:
        """Elements and their digits. Past the end they have the last digit, and so stay there."""
        length = self._lines.length
        elements = [load_all(b, sources, line(clamped(b, at, length))) for at in places]
        return elements, [
            b.compute("arith.select", b.compare("slt", at, length), digit(b, each), _DIGITS - 1)
            for at, each in zip(places, elements, strict=True)
        ]

    def _count(self, host: Builder, sources: Values, lesser: SSAValue, digit: _Digit) -> None:
        b, line, tile = self._lines.workgroups(host, self._tiles, THREADS)
        thread, one, zero = (
            named(b.id("thread_id", 0), "thread"),
            *(b.constant(n, i32) for n in (1, 0)),
        )
        counts = named(shared_arrays(b, [i32], _DIGITS)[0], "counts")
        totals = named(shared_arrays(b, [i32], _TEAM)[0], "totals")
        first = b.add(b.mul(tile, self._size), thread)
        places = [b.add(first, n * THREADS) for n in range(self._share)]
        _, digits = self._load(b, sources, line, places, digit)
        b.store(zero, counts, [thread])
        b.wait()
        for each in digits:
            update_atomically(b, "arith.addi", one, counts, [each])
        b.wait()

        def plus(total: SSAValue, array: SSAValue, start: Index, stop: Index) -> SSAValue:
            def add(c: Builder, at: SSAValue, sums: Values) -> Values:
                return [c.compute("arith.addi", sums[0], c.load(array, [at]))]

            return b.loop(start, stop, 1, [total], add)[0]

        team, lane = _team_and_lane(b, thread)
        in_team = plus(zero, counts, b.mul(team, _TEAM), thread)
        last = b.when(b.compare("eq", lane, _TEAM - 1))
        last.store(last.compute("arith.addi", in_team, last.load(counts, [thread])), totals, [team])
        b.wait()
        b.store(plus(in_team, totals, 0, team), lesser, [*self._lines.which(line), thread, tile])

    def _move(
        self, host: Builder, sources: Values, targets: Values, lesser: SSAValue, digit: _Digit
    ) -> None:
        b, line, tile = self._lines.workgroups(host, self._tiles, THREADS)
        thread, table = (
            named(b.id("thread_id", 0), "thread"),
            named(shared_arrays(b, [i32], _TABLE)[0], "table"),
        )
        (team, lane), first = _team_and_lane(b, thread), b.mul(tile, self._size)
        own = b.add(b.add(first, b.mul(team, _TEAM * self._share)), lane)
        places = [b.add(own, n * _TEAM) for n in range(self._share)]
        elements, digits = self._load(b, sources, line, places, digit)
        start, offset = self._run_of(b, lesser, self._lines.which(line), thread, tile)
        ranks = _ranks(b, table, thread, digits, start)

        b.store(offset, table, [b.add(thread, _TABLE - _DIGITS)])
        slots = [b.add(thread, n * THREADS) for n in range(self._share)]
        arrays = [_permuted(b, table, each, ranks, slots) for each in zip(*elements, strict=True)]
        for slot, element in zip(slots, zip(*arrays, strict=True), strict=True):
            inside = b.when(b.compare("slt", b.add(first, slot), self._lines.length))
            offset = inside.load(table, [inside.add(digit(inside, element), _TABLE - _DIGITS)])
            place = from_word(inside, inside.compute("arith.addi", offset, as_word(inside, slot)))
            store_all(inside, element, targets, line(clamped(inside, place, self._lines.length)))

    def _run_of(
        self, b: Builder, lesser: SSAValue, line: Sequence[Index], digit: Index, tile: Index
    ) -> tuple[SSAValue, SSAValue]:
        """Where a digit's run starts in the sorted tile, and how much further on in the line."""

        def in_earlier_tiles(digit: Index) -> SSAValue:
            at = [*line, digit, most(b, b.sub(tile, 1), 0)]
            return b.compute("arith.select", b.compare("sgt", tile, 0), b.load(lesser, at), 0)

        so_far, in_all = (b.load(lesser, [*line, digit, n]) for n in (tile, b.sub(self._tiles, 1)))
        no_greater = b.compute(
            "arith.select",
            b.compare("eq", digit, _DIGITS - 1),
            as_word(b, b.mul(tile, self._size)),
            in_earlier_tiles(clamped(b, b.add(digit, 1), _DIGITS)),
        )
        offset = b.compute("arith.addi", b.compute("arith.subi", in_all, so_far), no_greater)
        return b.compute("arith.subi", so_far, in_earlier_tiles(digit)), offset


def _team_and_lane(b: Builder, thread: SSAValue) -> tuple[Index, Index]:
    return shifted_down(b, thread, _TEAM.bit_length() - 1), masked(b, thread, _TEAM - 1)


def _ranks(
    b: Builder, table: SSAValue, thread: SSAValue, digits: Sequence[Index], start: SSAValue
) -> list[Index]:
    """Each element's place in the sorted tile. The thread's own digit has its run from `start`.

    A team takes an element each at a time, and has a word for each digit. Each thread adds its
    lane's bit to that word, so the change tells it which of its team have the same digit.
    """
    team, lane = _team_and_lane(b, thread)
    bit, before = b.compute("arith.shli", 1, as_word(b, lane)), b.constant(0, i32)
    mark, earlier = (b.compute("arith.addi", bit, n) for n in (1 << _TALLY, -1))
    column = [[b.add(thread, n * _DIGITS)] for n in range(_TEAM)]
    words = [[b.add(b.mul(team, _DIGITS), digit)] for digit in digits]
    for at in column:
        b.store(before, table, at)
    in_team: list[SSAValue] = []
    for word, following in zip(words, [*words[1:], None], strict=True):
        b.wait()
        update_atomically(b, "arith.addi", mark, table, word)
        b.wait()
        peers = b.compute("arith.subi", b.load(table, word), before)
        ahead = b.compute("math.ctpop", b.compute("arith.andi", peers, earlier))
        in_team.append(b.compute("arith.addi", b.compute("arith.shrui", before, _TALLY), ahead))
        before = b.load(table, following) if following else before
    b.wait()
    for at, tally in [(at, b.load(table, at)) for at in column]:
        b.store(start, table, at)
        start = b.compute("arith.addi", start, b.compute("arith.shrui", tally, _TALLY))
    b.wait()
    pairs = zip(words, in_team, strict=True)
    ranks = [b.compute("arith.addi", b.load(table, word), rank) for word, rank in pairs]
    b.wait()
    return [masked(b, from_word(b, rank), _TABLE - 1) for rank in ranks]


def _permuted(
    b: Builder, table: SSAValue, values: Values, ranks: Sequence[Index], slots: Sequence[Index]
) -> Values:
    """Puts each value at its rank, a word at a time, and takes those that come to the slots."""
    taken: list[Values] = []
    for words in zip(*(as_words(b, value) for value in values), strict=True):
        for word, rank in zip(words, ranks, strict=True):
            b.store(word, table, [rank])
        b.wait()
        taken.append([b.load(table, [slot]) for slot in slots])
        b.wait()
    return [from_words(b, words, values[0].type) for words in zip(*taken, strict=True)]
