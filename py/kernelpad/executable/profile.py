"""Where the GPU's time went in one run."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

_HEAD = ("kernel", "count", "ms", "time", "bytes", "of peak", "operations", "of peak", "lines")


@dataclass(frozen=True)
class Peaks:
    """The most that a device was seen to do."""

    bytes_per_second: float
    """Read and written, by a kernel that copies arrays too large for the cache."""
    operations_per_second: float
    """In f32, by a kernel of multiply-adds, each of which is two."""


@dataclass(frozen=True)
class KernelTime:
    """The sum of some launches of one kernel."""

    kernel: str
    lines: tuple[int, ...]
    """Of the source that it was made from."""
    count: int
    """Of dispatches."""
    timed: int
    """How many of those were timed. The time of the rest is scaled from theirs."""
    ms: float | None
    bytes_moved: int
    """That it must read and write, if each launch fetches an element once."""
    operations: int
    """Its arithmetic, apart from that on indices."""
    memory_share: float | None
    """Its bytes a second over the device's peak. Arrays that fit the cache can take it past 1."""
    compute_share: float | None
    """Its operations a second over the device's peak."""


@dataclass(frozen=True)
class Profile:
    kernels: tuple[KernelTime, ...]
    """The slowest first."""
    clock: Literal["timestamps", "wall"]
    """The GPU's own timestamps, or where it has none, the wall time of a submit and a wait."""
    peaks: Peaks | None
    """None until a kernel has run on the device, or if it had no room to measure them."""

    @property
    def ms(self) -> float:
        return sum(kernel.ms or 0 for kernel in self.kernels)

    def __str__(self) -> str:
        if not self.kernels:
            return "No kernel ran on the GPU."
        rows = [_HEAD, *map(self._cells, self.kernels)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = [
            "  ".join([name.ljust(widths[0]), *map(str.rjust, numbers, widths[1:]), source])
            for name, *numbers, source in rows
        ]
        return "\n".join([*lines, *self._notes()])

    def _repr_html_(self) -> str:
        from kernelpad.executable.markup import MUTED, tag

        def row(kind: str, cells: Sequence[str]) -> str:
            sides = ["left", *["right"] * (len(cells) - 2), "left"]
            styles = (f"padding:2px 8px;text-align:{side}" for side in sides)
            return tag("tr", *(tag(kind, c, style=s) for c, s in zip(cells, styles, strict=True)))

        if not self.kernels:
            return tag("div", str(self))
        body = tag("tbody", *(row("td", self._cells(kernel)) for kernel in self.kernels))
        style = "color:inherit;font-size:13px;white-space:nowrap"
        table = tag("table", tag("thead", row("th", _HEAD)), body, style=style)
        return tag("div", table, *(tag("div", note, style=MUTED) for note in self._notes()))

    def _cells(self, kernel: KernelTime) -> tuple[str, ...]:
        ms = "-" if kernel.ms is None else f"{'~' * (kernel.timed < kernel.count)}{kernel.ms:.3f}"
        return (
            *(kernel.kernel, f"{kernel.count:,}", ms),
            _percent(kernel.ms / self.ms if kernel.ms else None),
            *(_metric(kernel.bytes_moved, "B"), _percent(kernel.memory_share)),
            *(_metric(kernel.operations, "op"), _percent(kernel.compute_share)),
            _spans(kernel.lines),
        )

    def _notes(self) -> list[str]:
        how = "the GPU's timestamps"
        if self.clock == "wall":
            how = "the wall clock around a submit of each, for this adapter has no timestamps"
        notes = [f"{self.ms:.3f} ms in kernels, by {how}."]
        if any(0 < kernel.timed < kernel.count for kernel in self.kernels):
            notes.append("~ is scaled from the kernel's first launches.")
        if self.peaks:
            copy = _metric(self.peaks.bytes_per_second, "B/s")
            arithmetic = _metric(self.peaks.operations_per_second, "op/s")
            notes.append(f"This device's peaks: {copy} in a copy, {arithmetic} in multiply-adds.")
        return notes


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.0%}"


def _metric(number: float, unit: str) -> str:
    prefix = 0
    while number >= 999.5 and prefix < 5:
        number, prefix = number / 1000, prefix + 1
    return f"{number:.3g} {' kMGTP'[prefix].strip()}{unit}"


def _spans(lines: Sequence[int]) -> str:
    runs = ([n for _, n in run] for _, run in groupby(enumerate(lines), lambda at: at[1] - at[0]))
    return ", ".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)
