"""Picks the shaders of one launch: just one, unless its block or its aliasing is left open."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any, cast

from kernelpad.analysis.polynomial import Polynomial
from kernelpad.analysis.proof import Verdict
from kernelpad.analysis.ranges import Array, Given
from kernelpad.executable.layout import LayoutPlan
from kernelpad.executable.shaders import Shader, check_index
from kernelpad.executable.target import LONG_SECONDS, MAX_SLOWNESS, Adapter
from kernelpad.ir.dialects.gpu_launch import LaunchFuncOp
from kernelpad.ir.types import is_memref, scalar_of
from kernelpad.legalize.limits import MAX_ROUNDS, invocations_for
from kernelpad.legalize.variant import Placement, Variant
from kernelpad.specialize.frame import Frame
from kernelpad.specialize.kernels import KernelShaders
from kernelpad.specialize.placement import Group, merged, packing, place
from kernelpad.specialize.scope import fixed

_LOOPING_THREADS = 64  # That share out a block of any size, if its threads never meet.


class LaunchSite:
    def __init__(
        self,
        op: LaunchFuncOp,
        kernel: KernelShaders,
        frame: Frame,
        adapter: Adapter,
        plan: LayoutPlan,
    ) -> None:
        self._op, self._kernel, self._frame, self._adapter = op, kernel, frame, adapter
        scope, parameters = frame.scope, kernel.function.parameters
        given = scope.passed(op, [*op.arguments, *op.grid, *op.block])
        sizes = cast(list[Polynomial], given.arguments[-6:])
        # An empty launch does not run, and the runtime refuses a negative size.
        sizes = [Polynomial.of(max(1, n.constant)) if n.is_constant else n for n in sizes]
        self._given = Given(given.arguments[:-6], given.facts, sizes[:3], sizes[3:])
        self._layouts = [*map(scope.layout, op.arguments)]
        used = [each.index for each in parameters if is_memref(each) and each.first_use]
        self._roots = {at: frame.root(op.arguments[at]) for at in used}
        self._widths = {at: plan.width(scalar_of(parameters[at])) for at in used}

    def shaders(self, vouched: Verdict | None) -> list[Shader]:
        """In the order in which to try them. `vouched` is the verdict on a nest that has no fault.

        A kernel of such a nest may read past an edge on purpose, so it is not searched for faults.
        """
        verdict = self._kernel.proof(vouched is None).verdict(self._given)
        base = Variant(
            (),
            (),
            split_grid=self._may_split(),
            check_indices=verdict.check_indices,
            checks=verdict.checks,
            wrap_indices=verdict.wrap_indices or bool(vouched and vouched.wrap_indices),
        )
        roots, found = self._roots, list[Shader]()
        same = ((a, b) for a, b in combinations(roots, 2) if roots[a] is roots[b])
        apart = merged([frozenset([at]) for at in roots], same)
        for variant in self._blocks(base):
            found.append(first := self._shader(variant, apart))
            written = (b.arguments for b in first.bindings if b.stored_on is not None)
            doubts = [
                (a, b)
                for a in (at for each in written for at in each if at >= 0)
                for b in roots
                if roots[a] is not roots[b]
                if scalar_of(self._op.arguments[a]) == scalar_of(self._op.arguments[b])
                and self._frame.may_share(roots[a], roots[b])
            ]
            if doubts:
                found.append(self._shader(variant, merged(apart, doubts)))
        return found

    def _most(self, sizes: Sequence[Polynomial]) -> list[int]:
        return [max(1, self._given.facts.bounds(size)[1]) for size in sizes]

    def _may_split(self) -> bool:
        """Whether the grid may be too large for one dispatch, or take too long."""
        adapter, grid, block = (
            self._adapter,
            *map(self._most, (self._given.grid, self._given.block)),
        )
        if max(grid) > adapter.limits.max_compute_workgroups_per_dimension:
            return True
        arguments = [
            [*map(fixed, each.view.sizes)] if isinstance(each, Array) else each and fixed(each)
            for each in self._given.arguments
        ]
        ops, is_guessed = self._kernel.effort.of_a_thread(grid, block, arguments)
        seconds = ops * math.prod(grid) * math.prod(block) / adapter.assumed_rate
        is_large = math.prod(grid) > adapter.fewest_blocks(math.prod(block))
        return is_large and (is_guessed or seconds * MAX_SLOWNESS > LONG_SECONDS)

    def _blocks(self, base: Variant) -> Iterator[Variant]:
        kernel, limits, block = self._kernel, self._adapter.limits, [*map(fixed, self._given.block)]

        def sized(sizes: Sequence[Any], *, is_padded: bool) -> Variant:
            invocations = invocations_for(kernel.function, sizes, limits)
            return replace(base, block=tuple(sizes), invocations=invocations, is_padded=is_padded)

        if None not in block:
            check_index(math.prod(cast(list[int], block)), "the count of threads in a block")
            yield sized(block, is_padded=False)
            return
        most = self._most(self._given.block)
        if not kernel.has_collectives and limits.fit([size or 1 for size in block]):
            yield replace(base, block=tuple(block))
            if limits.fit(most):
                return
        rooms = (
            [limits.threads, MAX_ROUNDS * limits.threads] if kernel.waits else [_LOOPING_THREADS]
        )
        for room in rooms:
            yield sized((room, 1, 1), is_padded=True)
            if math.prod(most) <= room:
                return

    def _shader(self, variant: Variant, groups: Sequence[Group]) -> Shader:
        kernel, adapter = self._kernel, self._adapter
        shader = kernel.shader(variant := replace(variant, arrays=self._placed(groups)), adapter)
        if pairs := packing(shader, self._widths, self._layouts, adapter.limits):
            return self._shader(variant, merged(groups, pairs))
        blocks, block = math.prod(self._most(self._given.grid)), self._most(self._given.block)
        if not variant.split_grid and shader.scratch.blocks_at_once(blocks, block) < blocks:
            return kernel.shader(replace(variant, split_grid=True), adapter)
        return shader

    def _placed(self, groups: Sequence[Group]) -> tuple[Placement | None, ...]:
        parameters = self._kernel.function.parameters
        placements: list[Placement | None] = [None] * len(parameters)
        for group in groups:
            is_moved = len({self._roots[at] for at in group}) > 1
            for at in group:
                array = cast(Array, self._given.arguments[at])
                placements[at] = place(parameters[at], array, self._layouts[at], group, is_moved)
        return tuple(placements)
