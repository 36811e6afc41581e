"""Lays threads over the lines that an array has along one axis."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from kernelpad.ir.builder import Builder, Index
from kernelpad.ir.dialects.algorithms import LinewiseOp
from kernelpad.loops.scheduled import in_parallel, launch
from kernelpad.loops.sizes import UNKNOWN_COUNT
from kernelpad.schedule.algorithms.code import WARP, Values, point_at, product

Line = Callable[[Index], list[Index]]  # Gives the indices of the element at a position along it.
Read = Callable[[Builder, Line, Index], Values]
Write = Callable[[Builder, Line, Index, Values], None]


@dataclass(frozen=True)
class Lines:
    sizes: Sequence[Index]
    axis: int

    @staticmethod
    def of(host: Builder, op: LinewiseOp) -> "Lines":
        return Lines(host.sizes(op.outputs[0]), op.axis)

    @property
    def length(self) -> Index:
        return self.sizes[self.axis]

    @property
    def across(self) -> list[Index]:
        return [*self.sizes[: self.axis], *self.sizes[self.axis + 1 :]]

    @property
    def likely_count(self) -> int:
        return _likely(self.across)

    @property
    def lie_side_by_side(self) -> bool:
        """True if threads that each take a line would read neighbours."""
        return _likely(self.sizes[self.axis + 1 :]) >= WARP

    @property
    def are_rows(self) -> bool:
        """True if a line's elements are neighbours."""
        return _likely(self.sizes[self.axis + 1 :]) == 1

    def count(self, host: Builder) -> Index:
        return product(host, self.across)

    def numbered(self, builder: Builder, number: Index) -> Line:
        return self.at(point_at(builder, number, self.across))

    def which(self, line: Line) -> list[Index]:
        """Its indices along the other axes."""
        return [index for axis, index in enumerate(line(0)) if axis != self.axis]

    def with_length(self, length: Index) -> "Lines":
        return replace(self, sizes=self.at(self.across)(length))

    def threads(self, host: Builder, count: Index) -> tuple[Builder, Line, Index]:
        """So many for each line. Gives a builder for one, its line, and its number there."""
        if count == 1:
            inner, point = in_parallel(host, self.across)
            return inner, self.at(point), 0
        inner, point = in_parallel(host, self.with_length(count).sizes)
        return inner, self.at([*point[: self.axis], *point[self.axis + 1 :]]), point[self.axis]

    def workgroups(self, host: Builder, count: Index, threads: int) -> tuple[Builder, Line, Index]:
        """As `threads`, for workgroups of so many."""
        lines = self.count(host)
        kernel = launch(host, (lines, 1) if count == 1 else (count, lines), threads)
        line = self.numbered(kernel, kernel.id("block_id", int(count != 1)))
        return kernel, line, 0 if count == 1 else kernel.id("block_id", 0)

    def at(self, across: Sequence[Index]) -> Line:
        return lambda position: [*across[: self.axis], position, *across[self.axis :]]


def _likely(sizes: Sequence[Index]) -> int:
    return math.prod(size if isinstance(size, int) else UNKNOWN_COUNT for size in sizes)
