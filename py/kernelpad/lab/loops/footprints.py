"""What the threads of one block read of an array, in a part of their kernel."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile
from typing import cast

from xdsl.dialects import memref, scf
from xdsl.ir import BlockArgument, Operation, SSAValue

from kernelpad.analysis.polynomial import Polynomial
from kernelpad.analysis.reader import maker_of
from kernelpad.analysis.trips import range_of
from kernelpad.ir.builder import constant_of, is_outside
from kernelpad.ir.dialects.gpu import IdOp
from kernelpad.ir.dialects.gpu_launch import LaunchOp
from kernelpad.ir.traits import is_arithmetic, may_fault
from kernelpad.ir.types import MAX_ELEMENTS, bytes_of
from kernelpad.loops.integers import LoopIntegers, Meaning
from kernelpad.loops.shapes import ancestors
from kernelpad.loops.sizes import UNKNOWN_COUNT, most

Scope = LaunchOp | scf.ForOp  # The whole kernel, or one iteration of a loop in it.
_PARAMETERS = "block_id", "thread_id", "grid_dim", "block_dim"


@dataclass(frozen=True)
class Tile:
    """A box that holds all that some loads of one array read."""

    loads: list[memref.LoadOp]
    corner: list[Polynomial]  # The same for all threads.
    shape: list[int]

    @property
    def array(self) -> SSAValue:
        return self.loads[0].memref

    @property
    def bytes(self) -> int:
        return math.prod(self.shape) * bytes_of(self.array)


def _id_of(value: SSAValue) -> tuple[str, int] | None:
    maker = maker_of(value)
    if isinstance(maker, IdOp):
        return maker.name.removeprefix("gpu."), maker.axis
    if isinstance(maker, LaunchOp) and value in maker.parameters:
        kind, axis = divmod(cast(BlockArgument, value).index, 3)
        return _PARAMETERS[kind], axis
    return None


class Block(LoopIntegers):
    """The integers of a launch whose blocks have a constant shape."""

    def __init__(self, launch: LaunchOp) -> None:
        super().__init__()
        self.launch, self.shape = launch, [*map(constant_of, launch.block)]
        self._ids: dict[tuple[str, int], Polynomial] = {}
        self._uniform: dict[SSAValue, bool] = {}

    def is_uniform(self, value: SSAValue) -> bool:
        """True if all threads of a block have the same number, and could compute it anywhere."""
        if value not in self._uniform:
            self._uniform[value] = is_outside(value, self.launch) or self._is_made_alike(value)
        return self._uniform[value]

    def _is_made_alike(self, value: SSAValue) -> bool:
        if id := _id_of(value):
            return id[0] not in ("thread_id", "global_id")
        if isinstance(value, BlockArgument):
            return (bounds := range_of(value)) is not None and all(map(self.is_uniform, bounds))
        op = maker_of(value)
        return is_arithmetic(op) and not may_fault(op) and all(map(self.is_uniform, op.operands))

    def tiles(self, scope: Scope, loads: list[memref.LoadOp]) -> Iterator[Tile]:
        """Those whose elements are read more than once. Loads a constant apart share one."""
        groups: dict[object, list[Tile]] = {}
        for load in filter(scope.is_ancestor, loads):
            if tile := self._box(scope, load):
                key = load.memref, *((each - each.constant).key for each in tile.corner)
                groups.setdefault(key, []).append(tile)
        for tile in map(_joined, groups.values()):
            reads = sum(self._runs(scope, load) for load in tile.loads)
            if math.prod(self.shape) * reads > math.prod(tile.shape):
                yield tile

    def _runs(self, scope: Scope, op: Operation) -> int:
        around = takewhile(lambda each: each is not scope, ancestors(op))
        return most(
            *(each for each in around if isinstance(each, scf.ForOp)), unknown=UNKNOWN_COUNT
        )

    def _box(self, scope: Scope, load: memref.LoadOp) -> Tile | None:
        def is_at_hand(value: SSAValue) -> bool:
            is_counter = isinstance(value, BlockArgument) and maker_of(value) is scope
            return (is_counter or is_outside(value, scope)) and self.is_uniform(value)

        def moves(number: int) -> bool:
            meaning = self.meanings[number]
            sources = meaning.sources
            return sources is None or not (meaning.emit and all(map(is_at_hand, sources)))

        corner, shape = [], []
        for subscript in map(self.read, load.indices):
            if (negated := self.highest(subscript * -1, moves)) is None:
                return None
            reach = self.highest(subscript + negated, moves)
            if reach is None or not reach.is_constant or reach.constant < 0:
                return None
            corner.append(negated * -1)
            shape.append(reach.constant + 1)
        return Tile([load], corner, shape)

    def _expand(self, value: SSAValue) -> Polynomial | None:
        id = None if is_outside(value, self.launch) else _id_of(value)
        return self._id(*id) if id else super()._expand(value)

    def _id(self, name: str, axis: int) -> Polynomial:
        if name == "block_dim":
            return Polynomial.of(self.shape[axis])
        if name == "global_id":
            return self._id("block_id", axis) * self.shape[axis] + self._id("thread_id", axis)
        if (name, axis) not in self._ids:
            blocks = constant_of(self.launch.grid[axis]) or MAX_ELEMENTS
            end = {"thread_id": self.shape[axis], "block_id": blocks, "grid_dim": blocks + 1}[name]
            meaning = Meaning(None if name == "thread_id" else [], lambda at: at.id(name, axis))
            self._ids[name, axis] = self._add(meaning, 0, end - 1)
        return self._ids[name, axis]


def _joined(tiles: list[Tile]) -> Tile:
    corner, shape = [], []
    for axis in range(len(tiles[0].shape)):
        corner.append(min((tile.corner[axis] for tile in tiles), key=lambda each: each.constant))
        end = max(tile.corner[axis].constant + tile.shape[axis] for tile in tiles)
        shape.append(end - corner[-1].constant)
    return Tile([load for tile in tiles for load in tile.loads], corner, shape)
