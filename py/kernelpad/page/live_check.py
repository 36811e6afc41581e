"""A check's report as the page shows it. `web/src/protocol.ts` has the shapes."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from kernelpad.check.run import Compared, Report
from kernelpad.ir.diagnostics import Fault
from kernelpad.page.values import GONE, npy_bytes, plane_bytes, plotted, texts_of
from kernelpad.runtime.buffers import Array

Json = dict[str, Any]
MOST_PICTURES = 4
_MOST_CELLS = 96  # Along a side of a picture.


class CheckedArrays:
    """The arrays that a check ended with. The page looks at them as at a `LiveSession`'s."""

    def __init__(self, report: Report) -> None:
        self._arrays, self._views = report.arrays, report.views

    async def close(self) -> None:
        """They are all on the host."""

    def describe_arrays(self) -> list[Json]:
        return [
            {"id": id, "name": each.name, "shape": each.final.shape, "element": each.element}
            | ({"view": self._views[id]} if id in self._views else {})
            for id, each in self._arrays.items()
        ]

    async def place(self, array: str) -> None:
        return None

    async def plane(self, array: str, axes: Sequence[int], index: Sequence[int]) -> bytes:
        hidden = [axis for axis in range(len(index)) if axis not in axes]
        turned = self._find(array).final.transpose(*hidden, *axes)
        return plane_bytes(turned[tuple(index[axis] for axis in hidden)])

    async def read(self, array: str, box: Mapping[str, Sequence[int]]) -> list[str]:
        found = self._find(array)
        window = (slice(at, at + size) for at, size in zip(box["start"], box["size"], strict=True))
        return texts_of(found.final[*window, ...], found.element)

    async def save(self, array: str) -> bytes:
        return npy_bytes(self._find(array).final)

    def _find(self, array: str) -> Compared:
        if array not in self._arrays:
            raise Fault(GONE)
        return self._arrays[array]


def diagnostics_of(report: Report) -> list[Json]:
    """A race's diagnostic also has the line of the other access."""
    others = {
        (fault["line"], fault["message"]): {"otherLine": access["line"]}
        for fault in report.faults
        for access in fault["accesses"]
        if fault["kind"] == "race" and access["line"] != fault["line"]
    }
    return [asdict(d) | others.get((d.line, d.message), {}) for d in report.diagnostics]


def describe(report: Report) -> Json:
    differing = [
        (each.name, each.actual, each.expected, each.wrong)
        for each in report.arrays.values()
        if each.actual is not None and each.wrong is not None and each.wrong.any()
    ]
    traceable = {launch["index"] for launch in report.launches if launch["traceable"]}
    faulty = [fault["launch"] for fault in report.faults if fault["launch"] in traceable]
    return {
        "ok": report.ok,
        "diagnostics": diagnostics_of(report),
        "stdout": report.stdout,
        "results": report.results,
        "dispatches": report.dispatches,
        "onCpu": not report.compared,
        "findings": {
            "launches": report.counts.get("launches", 0),
            "threads": report.counts.get("threads", 0),
            "faults": len(report.faults),
            "faultyLaunch": faulty[0] if faulty else None,
            "arrays": len(report.arrays),
            "differences": [difference(*each) for each in differing[:MOST_PICTURES]],
        },
    }


def difference(name: str, actual: Array, expected: Array, wrong: Array) -> Json:
    """Pictures of the plane that holds the first wrong element. A 1-D array is wrapped in rows.

    A cell of a large plane shows the worst of the elements that it covers, so that none is lost.
    """
    plane = tuple(map(int, np.unravel_index(np.argmax(wrong), wrong.shape)[:-2]))
    wide = np.result_type(actual, np.float64)
    ours, theirs = (np.array(each[plane], wide, ndmin=2) for each in (actual, expected))
    with np.errstate(all="ignore"):
        ours, theirs, distance = plotted(ours), plotted(theirs), np.abs(ours - theirs)
    # Two i64 values can differ and still be one f64.
    distance = np.where(wrong[plane], np.maximum(distance, np.finfo(np.float64).tiny), 0)
    width = ours.shape[1] if wrong.ndim > 1 else _wrapped_width(ours.size)
    chosen = _worst_cells(np.nan_to_num(distance, nan=np.inf, posinf=np.inf).reshape(-1), width)

    def cells(values: Array) -> list[float | None]:
        picked = values.reshape(-1)[chosen[chosen < ours.size]].tolist()
        return [value if math.isfinite(value) else None for value in picked]

    return {
        "name": name,
        "shape": wrong.shape,
        "wrong": int(wrong.sum()),
        "plane": plane,
        "width": width,
        "columns": chosen.shape[1],
        "actual": cells(ours),
        "expected": cells(theirs),
        "distance": cells(distance),
    }


def _wrapped_width(count: int) -> int:
    """A power of two, so that a pattern of threads or blocks shows as columns."""
    return count if count <= 16 else 1 << math.ceil(math.log2(count) / 2)


def _worst_cells(badness: Array, width: int) -> Array:
    """For each cell of the picture, the position in `badness` of the worst element under it."""
    height = -(-badness.size // width)
    down, across = (-(-size // _MOST_CELLS) for size in (height, width))
    rows, columns = -(-height // down), -(-width // across)
    padded = np.full((rows * down, columns * across), -1.0)
    padded[:height, :width].flat[: badness.size] = badness
    boxes = padded.reshape(rows, down, columns, across).swapaxes(1, 2).reshape(rows, columns, -1)
    within_row, within_column = np.divmod(boxes.argmax(axis=2), across)
    row, column = np.indices((rows, columns))
    return (row * down + within_row) * width + column * across + within_column
