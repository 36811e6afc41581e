"""Lays threads over the lines that an array has along one axis."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from kernelpad.ir.builder import Builder, Index
from kernelpad.ir.dialects.algorithms import LinewiseOp
from kernelpad.loops.sizes import UNKNOWN_COUNT
from kernelpad.schedule.algorithms.code import WARP, Values, in_parallel, launch, point_at, product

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
    def _across(self) -> list[Index]:
        return [*self.sizes[: self.axis], *self.sizes[self.axis + 1 :]]

    @property
    def likely_count(self) -> int:
        return _likely(self._across)

    @property
    def lie_side_by_side(self) -> bool:
        """True if threads that each take a line would read neighbours."""
        return _likely(self.sizes[self.axis + 1 :]) >= WARP

    def with_length(self, length: Index) -> "Lines":
        return replace(self, sizes=self._line(self._across)(length))

    def threads(self, host: Builder, count: Index) -> tuple[Builder, Line, Index]:
        """So many for each line. Gives a builder for one, its line, and its number there."""
        if count == 1:
            inner, point = in_parallel(host, self._across)
            return inner, self._line(point), 0
        inner, point = in_parallel(host, self.with_length(count).sizes)
        return inner, self._line([*point[: self.axis], *point[self.axis + 1 :]]), point[self.axis]

    def workgroups(self, host: Builder, count: Index, threads: int) -> tuple[Builder, Line, Index]:
        """As `threads`, for workgroups of so many."""
        lines = product(host, self._across)
        kernel = launch(host, (lines, 1) if count == 1 else (count, lines), threads)
        line = point_at(kernel, kernel.id("block_id", int(count != 1)), self._across)
        return kernel, self._line(line), 0 if count == 1 else kernel.id("block_id", 0)

    def _line(self, across: Sequence[Index]) -> Line:
        return lambda position: [*across[: self.axis], position, *across[self.axis :]]


def _likely(sizes: Sequence[Index]) -> int:
    return math.prod(size if isinstance(size, int) else UNKNOWN_COUNT for size in sizes)
