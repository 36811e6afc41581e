"""The work of one thread of a kernel: in ops of about the cost of an f32 addition, by which
launches are paced, and in the operations and elements that a profile shows."""

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

GUESSED_TRIPS, _MAX_GUESSED_TRIPS = 256, 1 << 24
FUNCTIONS: dict[str, Callable[..., int]] = {
    "arith.addi": operator.add,
    "arith.subi": operator.sub,
    "arith.muli": operator.mul,
    "arith.shli": lambda a, b: a << b % 64,
    "arith.select": max,
    **{f"arith.min{sign}i": min for sign in "su"},
    **{f"arith.max{sign}i": max for sign in "su"},
    **{f"arith.shr{sign}i": lambda a, b: a >> b % 64 for sign in "su"},
    **{f"arith.rem{sign}i": lambda _, b: b - 1 for sign in "su"},
    **{
        f"arith.{name}": lambda a, b: -(-a // (b or 1))
        for name in ("divsi", "divui", "ceildivsi", "ceildivui", "floordivsi")
    },
    **{f"arith.{name}": int for name in ("index_cast", "index_castui", "extsi", "extui", "trunci")},
}

Formula = tuple[Any, ...]  # A name, then numbers or the places of earlier formulas.

# Operations of arithmetic, then for each of the kernel's arguments the elements read and written.
Tally = tuple[int, ...]


@dataclass(frozen=True)
class Loop:
    """`bounds` are the places of a for's lower, upper and step, or of what a while compares."""

    is_counted: bool
    bounds: tuple[int, ...]
    ops: int  # In a turn, without the inner loops.
    inner: tuple["Loop", ...]
    tally: Tally = ()  # Of a turn, likewise.

    def trips(self, values: Sequence[Any]) -> tuple[int, bool]:
        """With whether they had to be guessed."""
        bounds = [values[place] for place in self.bounds]
        if self.is_counted and None not in bounds and min(bounds[1], bounds[2] - 1) >= 0:
            return max(0, -((bounds[0] - bounds[1]) // bounds[2])), False
        known = [abs(bound) for bound in bounds if bound is not None]
        return min(max([GUESSED_TRIPS, *known]), _MAX_GUESSED_TRIPS), True


@dataclass(frozen=True)
class Effort:
    """Plain data, from which a launch works out the trip counts."""

    formulas: tuple[Formula, ...]
    ops: int
    loops: tuple[Loop, ...]
    tally: Tally = ()

    def of_a_thread(
        self, grid: Sequence[int], block: Sequence[int], arguments: Sequence[Any]
    ) -> tuple[int, bool]:
        """The ops of the first or the last thread, and whether a trip count had to be guessed.

        An array among the arguments is given as its sizes.
        """
        samples = [self._values(grid, block, arguments, is_last) for is_last in (False, True)]
        guessed: list[Loop] = []
        ops = max(_ops_in(self.loops, values, guessed) for values in samples)
        return 1 + self.ops + ops, bool(guessed)

    def work(
        self,
        grid: Sequence[int],
        block: Sequence[int],
        arguments: Sequence[Any],
        widths: Sequence[int],
    ) -> tuple[int, int]:
        """The bytes that a launch must move, and its operations.

        Every thread is taken to do as much as the first or the last. An array counts for what
        they read of it and what they write, each up to its size: caches serve the rest.
        """
        samples = [self._values(grid, block, arguments, is_last) for is_last in (False, True)]
        tallies = (_tally_in(self.tally, self.loops, values) for values in samples)
        threads = math.prod(grid) * math.prod(block)
        operations, *elements = [threads * max(pair) for pair in zip(*tallies, strict=True)] or [0]
        size = sum(
            widths[at // 2] * min(count, math.prod(arguments[at // 2]))
            for at, count in enumerate(elements)
            if count and widths[at // 2]
        )
        return size, operations

    def _values(
        self, grid: Sequence[int], block: Sequence[int], arguments: Sequence[Any], is_last: bool
    ) -> list[Any]:
        values: list[Any] = []
        for name, *details in self.formulas:
            if name == "constant":
                value = details[0]
            elif name == "argument":
                value = arguments[details[0]]
            elif name.startswith("gpu."):
                blocks, threads = grid[details[0]], block[details[0]]
                counts = {"thread_id": threads, "block_id": blocks, "global_id": blocks * threads}
                sizes = {"block_dim": threads, "grid_dim": blocks}
                value = sizes.get(name[4:]) or is_last * (counts[name[4:]] - 1)
            elif None in (operands := [values[place] for place in details]):
                value = None
            elif name == "counter":
                value = (operands[0] + operands[1]) // 2
            elif name == "memref.dim":
                value = dict(enumerate(operands[0])).get(operands[1])
            else:
                value = FUNCTIONS[name](*operands)
                value = value if value.bit_length() <= 64 else None
            values.append(value)
        return values


def _ops_in(loops: Sequence[Loop], values: Sequence[Any], guessed: list[Loop]) -> int:
    total = 0
    for loop in loops:
        trips, is_guessed = loop.trips(values)
        guessed += [loop] * is_guessed
        total += trips * (loop.ops + _ops_in(loop.inner, values, guessed))
    return min(total, 1 << 64)


def _tally_in(own: Tally, loops: Sequence[Loop], values: Sequence[Any]) -> Tally:
    """A loop whose trips depend on data counts once, so that no share rests on a guess."""
    for loop in loops:
        trips, is_guessed = loop.trips(values)
        inner = _tally_in(loop.tally, loop.inner, values)
        own = tuple(a + (is_guessed or trips) * b for a, b in zip(own, inner, strict=True))
    return own
