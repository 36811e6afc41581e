"""Runs the stencils of a time loop several to a dispatch.

A period is the stencils that the loop runs until its arrays are back in their first roles. A round
is the fused dispatches until that is so too. They store only what later steps will read, so the
loop ends with a period unfused, which leaves every array as it would have been.
"""

import math
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache

from xdsl.dialects import func, memref
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, SSAValue

from kernelpad.ir.builder import Builder, named
from kernelpad.ir.diagnostics import Fault, line_of
from kernelpad.ir.types import INDEX, LANES, memref_type
from kernelpad.loops.edits import needed_for
from kernelpad.schedule.map import choose
from kernelpad.schedule.map.unroll import unroll_inner_loops
from kernelpad.schedule.nests import scratch
from kernelpad.schedule.schedules import Fused, Schedule
from kernelpad.schedule.situation import (
    Array,
    Capacity,
    Fixed,
    Situation,
    axes_of,
    function_of,
    loops_in,
)
from kernelpad.schedule.steps import cost as fusion_cost
from kernelpad.schedule.steps.borders import straighten
from kernelpad.schedule.steps.exchange import Exchange
from kernelpad.schedule.steps.like_terms import gather_like_terms
from kernelpad.schedule.steps.march import Bindings, March, Tiling
from kernelpad.schedule.steps.pipeline import HERE, Pipeline, Point, Stage, as_point, stage_of
from kernelpad.schedule.steps.stencils import stencil_of

_MAX_DISPATCHES = 6  # In a round.
_MAX_STEPS = 32
_MAX_OPS = 4000
_MAX_SPARE = 0.8  # Of the arrays' own memory.


@dataclass(frozen=True)
class _Dispatch:
    start: int  # The place in the period of its first stage.
    displaced: frozenset[SSAValue]  # The arrays whose contents are in their spare, before it
    displacing: frozenset[SSAValue]  # and after.


class TimeSteps:
    """Raises `Fault`, with the reason, if the period's stencils cannot be fused."""

    def __init__(self, situation: Situation) -> None:
        self._situation = situation
        if not situation.is_safe:
            raise Fault("an access may be out of bounds")
        module, self._block = situation.instantiate()
        unroll_inner_loops(module)
        wrapped = set[int]().union(*map(straighten, loops_in(self._block)))
        if situation.options.float == "relaxed":
            for loop in loops_in(self._block):
                gather_like_terms(loop)
        self._arrays: dict[SSAValue, Array] = {
            argument: array
            for argument, array in zip(self._block.args, situation.arguments, strict=True)
            if isinstance(array, Array)
        }
        self._origins: dict[SSAValue, Point] = {}
        self.stages = self._find_stages()
        self.wraps = as_point([axis in wrapped for axis in range(self.rank)])
        self._check_arrays()
        self._check_wraps()
        self.pipeline = cache(self._pipeline)
        self.round = cache(self._round)

    def _find_stages(self) -> list[Stage]:
        found, boxes = [], set[tuple[int, ...]]()
        for loop in loops_in(self._block):
            stencil = stencil_of(loop, choose.lane_types(self._situation.options))
            if isinstance(stencil, str) or not (counts := [*axes_of(loop).values()]):
                raise Fault(str(stencil))
            starts = tuple(counts[axis].start for axis in stencil.axes)
            boxes.add(tuple(len(counts[axis]) for axis in stencil.axes))
            for op, offsets in stencil.offsets.items():
                first = as_point([*map(int.__add__, starts, offsets)])
                if (
                    isinstance(op, memref.StoreOp)
                    and self._origins.setdefault(op.memref, first) != first
                ):
                    raise Fault(
                        f"line {line_of(op)} writes another part of its array than other steps do"
                    )
            found.append((stencil, starts))
        if len(boxes) != 1 or 0 in (box := boxes.pop()):
            raise Fault("its stencils cover grids of different sizes")
        self.box, self.rank = as_point(box, missing=1), len(box)
        for array in (op.memref for stencil, _ in found for op in stencil.offsets):
            if not self._has_halo(array):
                self._origins[array] = HERE
        return [stage_of(stencil, starts, self._origins) for stencil, starts in found]

    def _check_arrays(self) -> None:
        if any(array.offset is None for array in self._arrays.values()):
            raise Fault("it is not known where an array starts")
        if any(self._arrays[array].strides[-1] != 1 for array in self._origins):
            raise Fault("the rows of an array are not contiguous")
        for stage in self.stages:
            for array in stage.writes:
                allocation = self._arrays[array].allocation
                if sum(other.allocation == allocation for other in self._arrays.values()) > 1:
                    raise Fault("two of its arrays overlap")
                if any(array in other.stencil.constants for other in self.stages):
                    raise Fault("every point reads an element that a step writes")
            if len(set(stage.writes)) < len(stage.writes) or any(
                array in stage.writes and any(offset) for array, offset in stage.reads.values()
            ):
                raise Fault("a step reads the neighbours in the array that it writes")

    def _has_halo(self, array: SSAValue) -> bool:
        return as_point(self._arrays[array].sizes, missing=1) != self.box

    def _check_wraps(self) -> None:
        if any(self.wraps) and any(map(self._has_halo, self._origins)):
            raise Fault("it is periodic, and some of its arrays are larger than its grid")
        if self.wraps[2] and self.box[2] % LANES and any(map(_uses_column, self.stages)):
            raise Fault("its rows are periodic, do not divide into vectors, and use their index")

    def _from(self, start: int, count: int) -> list[Stage]:
        return [self.stages[(start + n) % len(self.stages)] for n in range(count)]

    def _pipeline(self, start: int, steps: int, prefetch: int) -> Pipeline:
        needed, overwritten = set[SSAValue](), set[SSAValue]()
        for stage in self._from(start + steps, len(self.stages)):
            needed |= {array for array, _ in stage.reads.values()} - overwritten
            overwritten.update(stage.writes)
        haloed = {*filter(self._has_halo, self._origins)}
        return Pipeline(self._from(start, steps), needed, haloed, prefetch)

    def _round(self, steps: int) -> list[_Dispatch] | None:
        """A dispatch cannot write an array that other workgroups read, so it writes a spare."""
        dispatches, start, displaced = list[_Dispatch](), 0, frozenset[SSAValue]()
        while len(dispatches) < _MAX_DISPATCHES:
            pipeline = self.pipeline(start, steps, 0)
            if not pipeline.outputs:
                return None
            read = {stream.array for stream in pipeline.loads if not stream.is_halo_only}
            moved = displaced ^ (read & {stream.array for stream in pipeline.outputs})
            dispatches.append(_Dispatch(start, displaced, moved))
            start, displaced = (start + steps) % len(self.stages), moved
            if not start and not displaced:
                spares = sum(self._size(array) for array in _spared(dispatches))
                return dispatches if spares <= _MAX_SPARE * self.elements else None
        return None

    def _size(self, array: SSAValue) -> int:
        return math.prod(self._arrays[array].sizes)

    @property
    def elements(self) -> int:
        return sum(map(self._size, self._arrays))

    def periods_in(self, schedule: Fused) -> int:
        """That one round runs."""
        return len(self.round(schedule.steps) or ()) * schedule.steps // len(self.stages)

    def candidates(self, capacity: Capacity) -> list[Schedule]:
        return [each for each in fusion_cost.ranked(self, capacity) if self.fits(each, capacity)]

    def worthwhile(self, capacity: Capacity) -> Iterable[Schedule]:
        return (
            each for each in fusion_cost.worthwhile(self, capacity) if self.fits(each, capacity)
        )

    def fits(self, schedule: Schedule, capacity: Capacity) -> bool:
        if not isinstance(schedule, Fused) or not (
            0 < schedule.steps <= _MAX_STEPS
            and 0 < math.prod(schedule.threads) <= capacity.threads
            and (schedule.rows == 1 or (schedule.rows and self.rank == 3))
            and schedule.chunk
            and schedule.unroll
            and schedule.prefetch <= 8
            and not (
                schedule.subgroups and (capacity.subgroup_size or 1) % max(2, schedule.threads[0])
            )
        ):
            return False
        ops = sum(len(stage.stencil.accesses.ops) for stage in self._from(0, schedule.steps))
        if ops * schedule.rows * schedule.unroll > _MAX_OPS or not (
            dispatches := self.round(schedule.steps)
        ):
            return False
        return all(
            Tiling.of(pipeline, schedule, self.box, self.rank)
            and Exchange(pipeline, schedule).bytes <= capacity.workgroup_bytes
            for pipeline in (
                self.pipeline(d.start, schedule.steps, schedule.prefetch) for d in dispatches
            )
        )

    def build(self, schedule: Schedule) -> ModuleOp:
        """The function takes a count of rounds after the situation's arguments."""
        assert isinstance(schedule, Fused)
        dispatches, origin = self.round(schedule.steps) or [], self._situation.uses[0][0]
        host = Builder(Block(arg_types=[*self._block.arg_types, INDEX]), origin)
        own = dict[SSAValue, SSAValue](zip(self._block.args, host.block.args, strict=False))
        spares = {}
        for array in _spared(dispatches):
            spares[array] = scratch(host, memref_type(array), "spare")
            if self._has_halo(array):
                host.op("memref.copy", [own[array], spares[array]])
        kernels: dict[Hashable, func.FuncOp] = {}

        def body(inner: Builder, *_: object) -> list[SSAValue]:
            for dispatch in dispatches:
                pipeline = self.pipeline(dispatch.start, schedule.steps, schedule.prefetch)
                inputs, key = self._inputs(dispatch.start, schedule.steps)
                outputs = [stream.array for stream in pipeline.outputs]
                if (key := (key, *map(inputs.index, outputs))) not in kernels:
                    kernels[key] = self._kernel(pipeline, schedule, inputs, f"fused_{len(kernels)}")
                arguments = [(spares if v in dispatch.displaced else own)[v] for v in inputs]
                arguments += [(spares if v in dispatch.displacing else own)[v] for v in outputs]
                inner.insert(func.CallOp(kernels[key].sym_name.data, arguments, []))
            return []

        host.loop(0, host.block.args[-1], 1, [], body)
        for spare in spares.values():
            host.op("memref.dealloc", [spare])
        return ModuleOp([function_of(host, "rounds"), *kernels.values()])

    def _inputs(self, start: int, steps: int) -> tuple[list[SSAValue], Hashable]:
        """And a key, equal for dispatches that differ only in which arrays they are given."""
        uses = [self._situation.uses[(start + n) % len(self.stages)] for n in range(steps)]
        numbers = [*dict.fromkeys(n for _, inputs in uses for n in inputs if isinstance(n, int))]
        roles = tuple(
            (nest, *(n if isinstance(n, Fixed) else numbers.index(n) for n in inputs))
            for nest, inputs in uses
        )
        values: list[SSAValue] = [self._block.args[n] for n in numbers]
        return values, (roles, *((value.type, self._origins.get(value)) for value in values))

    def _kernel(
        self, pipeline: Pipeline, schedule: Fused, inputs: Sequence[SSAValue], name: str
    ) -> func.FuncOp:
        outputs = [stream.array for stream in pipeline.outputs]
        block = Block(arg_types=[value.type for value in (*inputs, *outputs)])
        for argument, value in zip(block.args, (*inputs, *outputs), strict=True):
            is_target = argument.index >= len(inputs)
            named(argument, f"new_{value.name_hint or 'values'}" if is_target else value.name_hint)
        bindings = Bindings(
            dict(zip(inputs, block.args, strict=False)),
            dict(zip(outputs, block.args[len(inputs) :], strict=True)),
            self._origins,
        )
        builder = Builder(block, self._situation.uses[0][0])
        March(pipeline, schedule, self.box, self.rank, self.wraps, bindings).launch(builder)
        return function_of(builder, name)


def _uses_column(stage: Stage) -> bool:
    """For more than its subscripts."""
    accesses = stage.stencil.accesses
    pending = [op.value for op in accesses.all if isinstance(op, memref.StoreOp)]
    ops = [op for op in accesses.ops if op not in accesses.all]
    used = {*pending, *(value for op in needed_for(pending, ops) for value in op.operands)}
    return accesses.loop.body.block.args[stage.stencil.axes[-1]] in used


def _spared(dispatches: Sequence[_Dispatch]) -> list[SSAValue]:
    arrays = {array for dispatch in dispatches for array in dispatch.displacing}
    return sorted(arrays, key=lambda array: getattr(array, "index", 0))
