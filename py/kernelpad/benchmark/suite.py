"""What the benchmark page runs: each program at growing sizes, until memory or patience ends.

It reports in the events that `web/src/benchmark/protocol.ts` describes.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from time import perf_counter
from typing import Any

from kernelpad.benchmark.cases import Case
from kernelpad.benchmark.everyday import KINDS
from kernelpad.benchmark.measure import WrongAnswer, fewest_steps, measure, numpy_rate
from kernelpad.benchmark.problems import Everyday, Matmul, Problem, Stencil, Sum, array_bytes
from kernelpad.ir.diagnostics import KernelpadError, format_bytes
from kernelpad.runtime.device import Device, DeviceError
from kernelpad.runtime.peaks import copy_speed

_NUMPY_BYTES = 160 << 20  # Its temporaries take as much again, in a heap that never shrinks.
_NUMPY_STEP_SECONDS = 0.5
_COPY_SIZES = [1 << power for power in range(20, 29, 2)]


@dataclass(frozen=True)
class Series:
    title: str
    sizes: dict[str, Problem]  # By label, smallest first.


def _stencils(equation: str, rank: int, order: int) -> Series:
    sides, power = (range(7, 14), "²") if rank == 2 else (range(4, 10), "³")
    shapes = {f"{1 << side}{power}": "x".join([str(1 << side)] * rank) for side in sides}
    return Series(
        f"{equation.title()} {rank}D, order {order}",
        {label: Stencil(Case.parse(f"{equation}-{s}-o{order}")) for label, s in shapes.items()},
    )


def _count(number: int) -> str:
    return f"{number >> 20}M" if number >> 20 else f"{number >> 10}K"


def _everyday(name: str, sizes: Iterable[int], label: Callable[[int], str]) -> Series:
    return Series(KINDS[name].title, {label(size): Everyday(KINDS[name], size) for size in sizes})


_SIDES, _LENGTHS, _square = (128, 512, 2048, 8192), (1 << 14, 1 << 18, 1 << 22), "{}²".format

QUICK = [
    *(_stencils("heat", rank, order) for rank in (2, 3) for order in (2, 8)),
    _stencils("wave", 3, 8),
    Series("Matmul", {f"{1 << side}³": Matmul(1 << side) for side in range(6, 13)}),
    Series("Sum", {_count(1 << power): Sum(1 << power) for power in range(14, 27, 2)}),
    _everyday("softmax", _SIDES, _square),
    _everyday("fft", _SIDES[:3], _square),
]
SUITE = [
    *QUICK,
    *(
        _everyday(name, _SIDES, _square)
        for name in ("map", "transpose", "columns", "argmax", "norm", "matvec")
    ),
    _everyday("convolution", (32, 128, 512), _square),
    _everyday("attention", (128, 512, 2048), "{} tokens".format),
    *(_everyday(name, _LENGTHS, _count) for name in ("scan", "histogram", "sort")),
]


class Suite:
    def __init__(
        self, device: Device, tell: Callable[[str, Any], object], memory: int, is_quick: bool
    ) -> None:
        """A program's arrays stay within `memory` bytes. A quick run takes one size of a few."""
        self._device, self._tell, self._memory = device, tell, memory
        limits = device.adapter.limits
        self._largest = min(limits.max_buffer_size, limits.max_storage_buffer_binding_size)
        self._suite = QUICK if is_quick else SUITE
        self._seconds = 0.02 if is_quick else 0.4  # Of each timing.
        # Of each program.
        self._patience = 0 if is_quick else 8 if device.adapter.is_software else 20
        self._copy_rate: float | None = None

    async def run(self) -> None:
        copies = {"title": "Copy", "unit": "GB/s", "sizes": [*map(format_bytes, _COPY_SIZES)]}
        programs = [
            {"title": s.title, "unit": next(iter(s.sizes.values())).unit, "sizes": [*s.sizes]}
            for s in self._suite
        ]
        adapter = self._device.adapter
        plan = {"adapter": adapter.name, "isSoftware": adapter.is_software}
        self._tell("plan", {**plan, "series": [copies, *programs]})
        for series in [None, *self._suite]:
            try:
                limit = await (self._grow(series) if series else self._grow_copies())
                self._tell("end", {"limit": limit, "failure": None})
            except (KernelpadError, DeviceError, WrongAnswer) as failure:
                self._tell("end", {"limit": None, "failure": str(failure)})

    async def _grow_copies(self) -> str | None:
        """The largest is the least helped by caches, so that is what programs are held to."""
        deadline = perf_counter() + self._patience
        for size in _COPY_SIZES:
            if size > self._largest or 2 * size > self._memory:
                return "memory"
            if self._copy_rate and perf_counter() + 32 * size / 1e9 / self._copy_rate > deadline:
                return "time"
            self._copy_rate = await copy_speed(self._device, size) / 1e9
            self._tell("point", {"rate": self._copy_rate})
        return None

    async def _grow(self, series: Series) -> str | None:
        """Gives what kept it from the next size, if there is one."""
        deadline, rate, in_numpy = perf_counter() + self._patience, None, None
        for problem in series.sizes.values():
            sizes = array_bytes(problem)
            if 1.1 * max(sizes) > self._largest or sum(sizes) > self._memory:  # Rows are padded.
                return "memory"
            steps = fewest_steps(problem, self._device.adapter)
            if rate and perf_counter() + steps * problem.work / rate > deadline:
                return "time"
            result = await measure(problem, self._device, self._seconds)
            point = {"rate": (rate := result.rate), "error": result.error}
            if self._copy_rate and problem.traffic:
                point["copy"] = problem.work * self._copy_rate * 1e9 / problem.traffic
            is_slow = in_numpy and problem.work / in_numpy > _NUMPY_STEP_SECONDS
            if sum(sizes) <= _NUMPY_BYTES and not is_slow:
                point["numpy"] = in_numpy = numpy_rate(problem, self._seconds / 4)
            self._tell("point", point)
        return None
