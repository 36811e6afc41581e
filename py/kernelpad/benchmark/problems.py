"""A program at one size: its text, the work in a step, its answer, and the same step in NumPy."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from kernelpad.benchmark import mlir
from kernelpad.benchmark.cases import Case
from kernelpad.benchmark.everyday import KINDS, Kind, shape_of
from kernelpad.benchmark.noise import Noise, read_window
from kernelpad.runtime.buffers import Array
from kernelpad.runtime.session import Session

_CORNER = 12  # The side of the part of an answer that is compared.


class Problem(Protocol):
    @property
    def text(self) -> str: ...

    @property
    def shapes(self) -> Sequence[tuple[int, ...]]:
        """Of the arrays that it takes, all f32."""
        ...

    @property
    def unit(self) -> str: ...

    @property
    def work(self) -> float:
        """Of one step, in `unit`s times a second."""
        ...

    @property
    def traffic(self) -> int | None:
        """The bytes that a step must read and write, if those are what limits it."""
        ...

    @property
    def checked_steps(self) -> int:
        """0 if it takes no count of steps, and a step is a call."""
        ...

    async def answers(self, arrays: Sequence[Noise], session: Session) -> tuple[Array, Array]:
        """A sample of what the arrays hold after `checked_steps`, and of what they should."""
        ...

    def in_numpy(self) -> Callable[[], object]:
        """Takes one step each time that it is called."""
        ...


@dataclass(frozen=True)
class Stencil:
    case: Case
    unit = "GPts/s"

    @property
    def text(self) -> str:
        return mlir.program(self.case)

    @property
    def shapes(self) -> Sequence[tuple[int, ...]]:
        return [self.case.padded_shape] * len(self.case.fields)

    @property
    def work(self) -> float:
        return self.case.points / 1e9

    @property
    def traffic(self) -> int:
        return 4 * self.case.points * len(self.case.fields)

    @property
    def checked_steps(self) -> int:
        """Whole rounds of fused steps and some left over, as far as NumPy can follow quickly."""
        return (126 if len(self.case.shape) == 2 else 54) // self.case.order

    async def answers(self, arrays: Sequence[Noise], session: Session) -> tuple[Array, Array]:
        """The far corner, halo included, computed from as much of the grid as can reach it."""
        case = self.case
        side = _CORNER + self.checked_steps * case.order // 2
        part = replace(case, shape=tuple(min(size, side) for size in case.shape))
        start = [array.initial(_last(part.padded_shape)) for array in arrays]
        corner = _last([_CORNER + case.halo] * len(case.shape))
        expected = [array[corner] for array in part.reference(start, self.checked_steps)]
        return np.array([await array.current(corner) for array in arrays]), np.array(expected)

    def in_numpy(self) -> Callable[[], object]:
        case, arrays = self.case, self.case.random_arrays()

        def step() -> None:
            arrays[case.fields.index("next")][case.window()] = case.next_interior(arrays)
            arrays[:] = case.rotate(arrays)

        return step


@dataclass(frozen=True)
class Matmul:
    size: int
    unit = "GFLOP/s"
    traffic = None
    checked_steps = 1

    @property
    def text(self) -> str:
        return mlir.matmul_program(self.size)

    @property
    def shapes(self) -> Sequence[tuple[int, ...]]:
        return [(self.size, self.size)] * 3

    @property
    def work(self) -> float:
        return 2 * self.size**3 / 1e9

    async def answers(self, arrays: Sequence[Noise], session: Session) -> tuple[Array, Array]:
        (left, right, sums), every, some = arrays, slice(None), slice(-_CORNER, None)
        product = left.initial((some, every)) @ right.initial((every, some))
        return await sums.current((some, some)), sums.initial((some, some)) + product

    def in_numpy(self) -> Callable[[], object]:
        left, right = np.random.default_rng(0).random((2, self.size, self.size), np.float32)
        return lambda: left @ right


@dataclass(frozen=True)
class Sum:
    size: int
    unit = "GB/s"
    checked_steps = 1

    @property
    def text(self) -> str:
        return mlir.sum_program(self.size)

    @property
    def shapes(self) -> Sequence[tuple[int, ...]]:
        return [(self.size,), ()]

    @property
    def work(self) -> float:
        return self.traffic / 1e9

    @property
    def traffic(self) -> int:
        return 4 * self.size

    async def answers(self, arrays: Sequence[Noise], session: Session) -> tuple[Array, Array]:
        terms, total = arrays
        return await total.current(()), total.initial(()) + terms.initial_sum()

    def in_numpy(self) -> Callable[[], object]:
        return np.random.default_rng(0).random(self.size, np.float32).sum


@dataclass(frozen=True)
class Everyday:
    kind: Kind
    size: int
    checked_steps = 0

    @property
    def text(self) -> str:
        return self.kind.text(self.size)

    @property
    def shapes(self) -> Sequence[tuple[int, ...]]:
        return [shape_of(axes, self.size) for axes in self.kind.inputs]

    @property
    def unit(self) -> str:
        return "GFLOP/s" if self.kind.operations else "GB/s"

    @property
    def work(self) -> float:
        return (self.kind.operations(self.size) if self.kind.operations else self._bytes) / 1e9

    @property
    def traffic(self) -> int | None:
        return None if self.kind.operations else self._bytes

    @property
    def _bytes(self) -> int:
        return sum(array_bytes(self)) + 4 * math.prod(shape_of(self.kind.result, self.size))

    async def answers(self, arrays: Sequence[Noise], session: Session) -> tuple[Array, Array]:
        inputs = (
            array.initial(_last([_CORNER * axis.startswith("~") for axis in axes.split()]))
            for array, axes in zip(arrays, self.kind.inputs, strict=True)
        )
        expected = self.kind.in_numpy(*inputs)
        found = await read_window(session.machine, session.results[0], _last(expected.shape))
        return found, expected

    def in_numpy(self) -> Callable[[], object]:
        arrays = [np.random.default_rng(0).random(shape, np.float32) for shape in self.shapes]
        return lambda: self.kind.in_numpy(*arrays)


def parse(name: str) -> Problem:
    """Takes the name of a `Case`, or a program and a size: `softmax-4096`, `matmul-1024`, `sum`."""
    kind, _, size = name.partition("-")
    if kind in KINDS and size.isdecimal() and int(size) > 2:
        return Everyday(KINDS[kind], int(size))
    if not (match := re.fullmatch(r"(matmul|sum)(?:-([1-9]\d*))?", name)):
        return Stencil(Case.parse(name))
    return Matmul(int(match[2] or 4096)) if match[1] == "matmul" else Sum(int(match[2] or 1 << 26))


def array_bytes(problem: Problem) -> list[int]:
    return [4 * math.prod(shape) for shape in problem.shapes]


def _last(counts: Sequence[int]) -> tuple[slice, ...]:
    """0 takes a whole axis."""
    return tuple(slice(-count, None) for count in counts)
