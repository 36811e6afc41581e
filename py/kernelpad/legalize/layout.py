"""How arrays lie in device memory: rows padded and shifted so that vector access is aligned."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import median_low

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue

from kernelpad.analysis.algebra import Algebra
from kernelpad.ir.builder import walk
from kernelpad.ir.dialects import gpu_launch, vector
from kernelpad.ir.types import LANES, layout_of, memref_type, shape_of

# Elements after the last, into which the last vector of the last row may reach.
SLACK = 2 * LANES
_CACHE_LINE = 32  # Elements.
_MAX_WASTE = 0.08
_FREE_WASTE = 1024  # Elements that any array may waste.
_SEES_LAYOUT = (
    "memref.reinterpret_cast",
    "memref.collapse_shape",
    "memref.extract_strided_metadata",
)


@dataclass(frozen=True)
class Layout:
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
        """The elements to allocate."""
        size = self.lead + self.rows * self.pitch + SLACK
        return size + -size % LANES

    def position(self, offset: int) -> int:
        return self.lead + self.distance(offset)

    def distance(self, stride: int) -> int:
        if self.pitch == self.row:
            return stride
        rows, columns = divmod(abs(stride), self.row)
        return (rows * self.pitch + columns) * (-1 if stride < 0 else 1)


class LayoutPlan:
    """One layout for each length of row, so that arrays can swap places between launches."""

    def __init__(
        self, module: ModuleOp, kernels: Iterable[gpu_launch.FuncOp], narrow_f64: bool = False
    ) -> None:
        self.narrow_f64 = narrow_f64
        # For each length of row, or None for any, the column that should start a cache line.
        self._columns: dict[int | None, int] = {}
        if any(op.name in _SEES_LAYOUT for op in walk(module)):
            return
        wishes = [wish for kernel in kernels for wish in _wishes(kernel)]
        for _, row, column in sorted(wishes, key=lambda wish: wish[0]):
            self._columns[row] = column

    def layout(self, shape: Sequence[int]) -> Layout:
        row, rows = shape[-1] if shape else 1, 1
        for size in shape[:-1]:
            rows *= size
        column = self._columns.get(row, self._columns.get(None))
        if column is None or row == 1:  # A column of one is contiguous, and its views may say so.
            return Layout(rows, row, row)
        pitches = [row + -row % _CACHE_LINE] if row > _CACHE_LINE else []
        pitches = [pitch for pitch in pitches if pitch - row <= _MAX_WASTE * row]
        if -row % LANES <= _MAX_WASTE * row or -row % LANES * rows <= _FREE_WASTE:
            pitches.append(row + -row % LANES)
        return Layout(rows, row, [*pitches, row][0], -column % _CACHE_LINE)


def row_length(array: SSAValue) -> int | None:
    """Of the allocation that the array is most likely a view of."""
    strides = layout_of(memref_type(array))[1]
    return strides[-2] if len(strides) > 1 else (shape_of(array.type) or (1,))[-1]


def _wishes(kernel: gpu_launch.FuncOp) -> Iterable[tuple[tuple[bool, int], int | None, int]]:
    """A priority, a row length and a column. Stores come first, then the busier kernel."""
    accesses = [op for op in walk(kernel) if isinstance(op, vector.LoadOp | vector.StoreOp)]
    algebra = Algebra()
    columns: dict[tuple[SSAValue, bool], list[int]] = {}
    for op in accesses:
        key = op.memref, isinstance(op, vector.StoreOp)
        columns.setdefault(key, []).append(algebra.read(op.indices[-1]).constant)
    for (array, is_store), found in columns.items():
        row, offset = row_length(array), layout_of(memref_type(array))[0] or 0
        yield (is_store, len(accesses)), row, median_low(found) + (offset % row if row else offset)
