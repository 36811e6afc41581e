"""How arrays lie in device memory: rows padded and shifted so that vector access is aligned."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from kernelpad.ir.types import LANES

# Elements after the last, into which the last vector of the last row may reach.
SLACK = 2 * LANES
# The bytes of the elements that share a 32-bit word with their neighbours.
PACKED_WIDTHS = {"i8": 1, "i16": 2, "f16": 2, "bf16": 2}
_CACHE_LINE = 32  # Elements.
_MAX_WASTE = 0.08
_FREE_WASTE = 1024  # Elements that any array may waste.


class Layout(NamedTuple):
    """Element `column` of row `r` lies at `lead + r * pitch + column`."""

    rows: int
    row: int
    pitch: int
    lead: int = 0

    @staticmethod
    def flat(count: int) -> "Layout":
        return Layout(1, count, count)

    @property
    def size(self) -> int:
        """The elements to allocate, which make whole words."""
        size = self.lead + self.rows * self.pitch + SLACK
        return size + -size % LANES

    def position(self, offset: int) -> int:
        return self.lead + self.distance(offset)

    def distance(self, stride: int) -> int:
        if self.pitch == self.row:
            return stride
        rows, columns = divmod(abs(stride), self.row)
        return (rows * self.pitch + columns) * (-1 if stride < 0 else 1)


@dataclass(frozen=True)
class LayoutPlan:
    """One layout for each length of row, so that arrays can swap places between launches."""

    # For each length of row, or None for any, the column that should start a cache line.
    columns: Mapping[int | None, int] = field(default_factory=dict)
    narrow_f64: bool = False

    def width(self, element: str) -> int:
        """The bytes of an element on the device."""
        is_wide = element == "i64" or (element == "f64" and not self.narrow_f64)
        return 8 if is_wide else PACKED_WIDTHS.get(element, 4)

    def layout(self, shape: Sequence[int]) -> Layout:
        row, rows = shape[-1] if shape else 1, 1
        for size in shape[:-1]:
            rows *= size
        column = self.columns.get(row, self.columns.get(None))
        if column is None or row == 1:  # A column of one is contiguous, and its views may say so.
            return Layout(rows, row, row)
        pitches = [row + -row % _CACHE_LINE] if row > _CACHE_LINE else []
        pitches = [pitch for pitch in pitches if pitch - row <= _MAX_WASTE * row]
        if -row % LANES <= _MAX_WASTE * row or -row % LANES * rows <= _FREE_WASTE:
            pitches.append(row + -row % LANES)
        return Layout(rows, row, [*pitches, row][0], -column % _CACHE_LINE)
