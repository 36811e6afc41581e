"""Where a contraction's tiles lie in workgroup memory, and which outputs each thread has."""

import math
from dataclasses import dataclass
from functools import cached_property

from kernelpad.ir.types import LANES
from kernelpad.schedule.schedules import Tiled

_ADDRESS_REGISTERS = 24


@dataclass(frozen=True)
class Side:
    """The rows or the columns of a tile, whose factor is held as the vectors that memory gives."""

    threads: int
    outputs: int  # Of a thread.
    depth: int
    is_along_terms: bool  # Or else each vector has one term, of four neighbouring outputs.
    run: int  # A thread's outputs are runs of so many neighbours, between other threads' runs.

    @property
    def span(self) -> int:
        return self.threads * self.outputs

    @property
    def lines(self) -> int:
        return self.span if self.is_along_terms else self.depth

    @property
    def width(self) -> int:
        """The vectors in a line."""
        return (self.depth if self.is_along_terms else self.span) // LANES

    @property
    def pitch(self) -> int:
        """An odd one keeps threads that read a line each off each other's banks."""
        return self.width | self.is_along_terms

    @property
    def vectors(self) -> int:
        return self.lines * self.pitch


@dataclass(frozen=True)
class Layout:
    schedule: Tiled
    along_terms: tuple[bool, ...]  # How the column's and the row's factors are best read.

    @cached_property
    def sides(self) -> tuple[Side, Side]:
        """The columns and the rows."""
        (across, down), (columns, rows) = self.schedule.threads, self.schedule.outputs
        depth, is_left_deep = self.schedule.depth, self.along_terms[1] or rows % LANES > 0
        return (
            Side(across, columns, depth, self.along_terms[0], LANES),
            Side(down, rows, depth, is_left_deep, 1 if is_left_deep else LANES),
        )

    @property
    def threads(self) -> int:
        return math.prod(self.schedule.threads) * self.schedule.slices

    @property
    def handed(self) -> int:
        """The vectors of sums that each thread hands to other slices at a time."""
        slices = self.schedule.slices
        return math.gcd(slices, self.schedule.outputs[1]) if slices > 1 else 0

    @property
    def buffer(self) -> int:
        """The vectors of both tiles."""
        return sum(side.vectors for side in self.sides)

    @property
    def vectors(self) -> int:
        """The slices' sums meet where the tiles were."""
        return max(self.buffer * self.schedule.buffers, self.handed * self.threads)

    @property
    def bytes(self) -> int:
        return 4 * LANES * self.vectors

    def shares(self, side: Side) -> int:
        """The vectors that a thread fetches of a tile."""
        return -(-side.lines * side.width // self.threads)

    @property
    def registers(self) -> int:
        """A thread's sums, the factors that it is multiplying, and its share of the next tiles."""
        held = [side.outputs * (LANES if side.is_along_terms else 1) for side in self.sides]
        if all(side.is_along_terms for side in self.sides):  # Then one of them can stream by.
            held = [min(held), 2 * LANES]
        fetched = LANES * sum(map(self.shares, self.sides))
        return math.prod(self.schedule.outputs) + sum(held) + fetched + _ADDRESS_REGISTERS
