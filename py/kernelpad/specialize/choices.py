"""Picks the schedule of a dispatch, a time loop or a set of alternatives.

A pin comes first, then what the tuner found on this adapter, then the cost model.
"""

import math
from collections.abc import Hashable, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import combinations
from typing import Any, cast

from xdsl.dialects import func, scf
from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Attribute, Operation, SSAValue

from kernelpad.analysis.aliases import Root
from kernelpad.analysis.proof import Verdict
from kernelpad.analysis.trips import static_count
from kernelpad.executable.target import Target
from kernelpad.ir.builder import captured_by, children, find, walk
from kernelpad.ir.diagnostics import Diagnostic, Fault, diagnose, line_of
from kernelpad.ir.dialects.dispatch import DispatchOp, NestOp
from kernelpad.ir.dialects.host_ops import AlternativesOp, FormsOp, RowsOp
from kernelpad.ir.origins import Origin, origin_of
from kernelpad.ir.source_loops import place_of
from kernelpad.ir.traits import ordered_deed
from kernelpad.ir.types import INDEX, element_of, is_memref
from kernelpad.loops.shapes import is_tree
from kernelpad.schedule.dispatches import nest_of
from kernelpad.schedule.map.choose import LARGE_MAP
from kernelpad.schedule.pins import why_passed_over
from kernelpad.schedule.profiles import profile_of
from kernelpad.schedule.reduction.rows import is_private
from kernelpad.schedule.schedules import Default, Fused, Region, Schedule, Tree, as_text, from_text
from kernelpad.schedule.situation import Array, Capacity, Fixed, Problem, Situation, fingerprint
from kernelpad.schedule.steps.time_loops import host_ops, is_quiet
from kernelpad.specialize.builds import Builds
from kernelpad.specialize.frame import Frame
from kernelpad.specialize.placement import merged
from kernelpad.specialize.scope import fixed

_MANY = 1 << 16  # Stands for a count of periods that is not known.
_SHORT_FOLD, _ONE_VECTOR = 4096, Tree(threads=8, groups=1, unroll=4)  # One launch, not two.


class Choice:
    def __init__(self, op: Operation, frame: Frame, builds: Builds, target: Target) -> None:
        self.op, self.frame, self._builds, self._target = op, frame, builds, target
        self.is_time_loop = isinstance(op, scf.ForOp)
        self.has_regions = type(op) in (AlternativesOp, FormsOp)  # To choose between.
        self.dispatches = [] if self.has_regions else find(op, DispatchOp)
        self.arguments: list[SSAValue] = []  # Of the situation.

    @cached_property
    def capacity(self) -> Capacity:
        adapter = self._target.adapter
        room = adapter.limits.threads, adapter.limits.max_compute_workgroup_storage_size
        return Capacity(*room, self._target.subgroup_size, profile_of(adapter.vendor))

    @cached_property
    def verdict(self) -> Verdict:
        """On all its nests together."""
        scope, proof = self.frame.scope, self._builds.proof
        found = [proof(nest_of(op)).verdict(scope.passed(op, op.inputs)) for op in self.dispatches]
        checks = tuple(check for each in found for check in each.checks)
        return Verdict(
            checks, any(v.check_indices for v in found), any(v.wrap_indices for v in found)
        )

    def nest(self, dispatch: DispatchOp) -> NestOp:
        may_fault = self.verdict.checks or self.verdict.check_indices
        return self._builds.relined(dispatch) if may_fault else nest_of(dispatch)

    @cached_property
    def situation(self) -> Situation | None:
        """None unless the shapes of all its arrays are known."""
        numbers: dict[Hashable, int] = {}
        described: list[Array | Attribute] = []
        scope = self.frame.scope

        def number_of(value: SSAValue) -> int | Fixed:
            if value.type == INDEX and (known := scope.number(value)) is not None:
                return Fixed(known)
            key: Hashable = value
            each: Array | Attribute = value.type
            if is_memref(value):
                each = self._array(value)
                key = self.frame.root(value), each, scope.array(value).view.offset.key
            if key not in numbers:
                numbers[key] = len(described)
                described.append(each)
                self.arguments.append(value)
            return numbers[key]

        values = [value for op in self.dispatches for value in op.inputs]
        if not values or not all(map(self._is_known, values)):
            return None
        uses = tuple((self.nest(op), tuple(map(number_of, op.inputs))) for op in self.dispatches)
        return Situation(uses, tuple(described), self._builds.options, not self.verdict.checks)

    def _is_known(self, value: SSAValue) -> bool:
        view = is_memref(value) and self.frame.scope.array(value).view
        return not view or all(each.is_constant for each in (*view.sizes, *view.strides))

    def _array(self, value: SSAValue) -> Array:
        view = self.frame.scope.array(value).view
        sizes, strides = (tuple(n.constant for n in each) for each in (view.sizes, view.strides))
        allocation = self._allocations[self.frame.root(value)]
        layout = self.frame.scope.layout(value)
        is_padded = layout is None or layout.pitch != layout.row
        place = allocation, fixed(view.offset), sizes, strides
        return Array(element_of(value.type), *place, is_padded, is_private(value, self.op))

    @cached_property
    def _allocations(self) -> dict[Root, int]:
        """Equal numbers for the roots that may be one array."""
        arrays = filter(is_memref, [*self.op.operands, *captured_by(self.op)])
        roots = [*dict.fromkeys(map(self.frame.root, arrays))]
        pairs = combinations(range(len(roots)), 2)
        doubts = [(a, b) for a, b in pairs if self.frame.may_share(roots[a], roots[b])]
        groups = merged([frozenset([at]) for at in range(len(roots))], doubts)
        return {roots[at]: min(group) for group in groups for at in group}

    @cached_property
    def key(self) -> str | None:
        """That its tuning is stored under."""
        if isinstance(self.op, FormsOp):
            return cast(StringAttr, self.op.attributes["key"]).data
        if not self.has_regions:
            return self.situation and self.situation.fingerprint()
        values = [*filter(is_memref, captured_by(self.op))]
        if not all(map(self._is_known, values)):
            return None
        arrays = {(self.frame.root(value), self._array(value)) for value in values}
        regions, options = [len(self.op.regions)], self._builds.options
        return fingerprint([array for _, array in arrays], [], walk(self.op), regions, options)

    @property
    def temporaries(self) -> list[int]:
        """Those of the values that it captures which a schedule need not fill, by position."""
        values = captured_by(self.op) if isinstance(self.op, RowsOp) else ()
        return [at for at, value in enumerate(values) if is_private(value, self.op)]

    @property
    def problems(self) -> Sequence[Problem]:
        return self._builds.problems(self.situation, self.is_time_loop) if self.situation else ()

    def candidates(self) -> list[Schedule]:
        regions = map(Region, range(1, len(self.op.regions)))
        return [*regions, *(each for p in self.problems for each in p.candidates(self.capacity))]

    def spelled(self, schedule: Schedule) -> str:
        """As a pin or a tuning has it."""
        if isinstance(self.op, FormsOp) and isinstance(schedule, Region):
            return cast(Any, self.op.attributes["schedules"]).data[schedule.number].data
        return as_text(schedule)

    def _problem_for(self, schedule: Schedule) -> Problem | None:
        return next((p for p in self.problems if p.fits(schedule, self.capacity)), None)

    def allows(self, schedule: Schedule) -> bool:
        if isinstance(schedule, Region):
            return self.has_regions and schedule.number < len(self.op.regions)
        return isinstance(schedule, Default) or self._problem_for(schedule) is not None

    def granule(self, schedule: Schedule) -> int:
        """The periods of a time loop that one round of the schedule runs."""
        if not isinstance(schedule, Fused):
            return 1
        return cast(Any, self._problem_for(schedule)).periods_in(schedule)

    def build(self, schedule: Schedule) -> tuple[func.FuncOp, Sequence[SSAValue]]:
        """A function that does the work, and the values that it takes."""
        if isinstance(schedule, Default):
            (dispatch,) = self.dispatches
            return self._builds.default(
                self.nest(dispatch), not self.verdict.checks
            ), dispatch.inputs
        built = self._builds.scheduled(self.situation, self._problem_for(schedule), schedule)
        return built, self.arguments

    def pin(self, op: Operation | None = None) -> Schedule | None:
        """On its own line, or else on that of a loop that was fused into it."""
        op, pins = op or self.op, self._builds.pins
        source = self._builds.loops.get(place_of(op))
        lines = [line_of(op), *sorted(source.members if source else ())]
        return next((pins[line] for line in lines if line in pins), None)

    def pick(self, notes: list[Diagnostic]) -> Schedule:
        if (pinned := self.pin()) is not None:
            if self.allows(pinned):
                return pinned
            if isinstance(self.op, RowsOp):  # It is meant for the first of them alone.
                return Default()
            notes.append(diagnose("warning", self.op, why_passed_over(pinned)))
        if self._has_inner_pins:
            return Default()
        if self._target.tunings:
            with suppress(Fault):  # None is stored, or a newer release stored it.
                if self.allows(
                    known := from_text(dict(self._target.tunings).get(self.key or "", ""))
                ):
                    return known
        return self.modelled()

    @property
    def is_pinned(self) -> bool:
        pinned = self.pin()
        return self._has_inner_pins or (pinned is not None and self.allows(pinned))

    @property
    def can_be_tuned(self) -> bool:
        """The tuner runs it over and over, and nobody must see that."""
        if isinstance(self.op, FormsOp):
            return True
        nests = [nest_of(each) for each in self.dispatches]
        if self.is_pinned or any(ordered_deed(op) for nest in nests for op in walk(nest.loop)):
            return False
        if any(origin_of(nest.loop) is Origin.SCHEDULED for nest in nests):
            return False
        if self.is_time_loop and not self.problems:
            return False
        return all(map(is_quiet, host_ops(self.op))) and self.key is not None

    @property
    def _has_inner_pins(self) -> bool:
        return bool(self.op.regions) and any(map(self.pin, self.dispatches))

    @property
    def _has_large_grid(self) -> bool:
        arguments = self.situation.arguments if self.situation else ()
        shapes = (each.sizes for each in arguments if isinstance(each, Array))
        return any(sizes[1:] and math.prod(sizes) >= LARGE_MAP for sizes in shapes)

    def modelled(self) -> Schedule:
        """The cost model's pick. It has nothing for a small loop without loops."""
        inner = [
            op for each in self.dispatches for op in children(nest_of(each).loop) if op.regions
        ]
        if self._target.adapter.is_software:  # Of which it knows only that a launch is dear.
            is_short = any(
                is_tree(op) and (static_count(op) or _MANY) <= _SHORT_FOLD for op in inner
            )
            is_short = is_short and not self.op.regions and self.allows(_ONE_VECTOR)
            return _ONE_VECTOR if is_short else Default()
        if not inner and not self.is_time_loop and not self._has_large_grid:
            return Default()
        periods = self.frame.scope.number(self.op.operands[1]) if self.is_time_loop else None
        for problem in self.problems:
            for schedule in problem.worthwhile(self.capacity):
                if self.granule(schedule) < (periods or _MANY):
                    return schedule
        return Default()
