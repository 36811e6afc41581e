"""Takes a kernel to a `Shader` for each variant that is asked of it."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import cache, cached_property
from typing import Any, cast

from xdsl.dialects import scf
from xdsl.ir import SSAValue

from kernelpad.analysis.proof import Proof
from kernelpad.executable.effort import Effort
from kernelpad.executable.shaders import HANDOVER, LOG, Bound, Member, Scratch, Shader
from kernelpad.executable.target import Adapter
from kernelpad.ir.builder import find, walk
from kernelpad.ir.diagnostics import line_of
from kernelpad.ir.dialects.gpu import AXES
from kernelpad.ir.dialects.gpu_collectives import Collective
from kernelpad.ir.dialects.gpu_launch import LaunchFuncOp
from kernelpad.ir.dialects.vector import SubgroupReadOp
from kernelpad.ir.source_loops import SourceLoops
from kernelpad.ir.symbols import kernel_of
from kernelpad.ir.traits import accesses_of, meets_threads
from kernelpad.ir.types import scalar_of
from kernelpad.ir.unit import Options
from kernelpad.legalize.bounds import stays_in_bounds
from kernelpad.legalize.effort import effort_of
from kernelpad.legalize.handover import heads_for_a_block
from kernelpad.legalize.kernel import Field, Kernel
from kernelpad.legalize.limits import workgroup_excess
from kernelpad.legalize.passes import legalize
from kernelpad.legalize.spill import has_long_arrays, shared_out
from kernelpad.legalize.variant import Variant
from kernelpad.legalize.watch import may_loop_long
from kernelpad.wgsl.shader import print_shader


class KernelShaders:
    def __init__(self, launch: LaunchFuncOp, options: Options, loops: SourceLoops) -> None:
        """The legend of each shader describes this launch."""
        self.function = function = kernel_of(launch)
        self._launch, self._options, self._loops = launch, options, loops
        ops = walk(function)
        self.waits = any(map(meets_threads, ops))
        self.has_collectives = any(isinstance(op, Collective) for op in ops)
        self._has_while = any(isinstance(op, scf.WhileOp) for op in ops)
        self._shaders: dict[tuple[Variant, Adapter], Shader] = {}
        self.variants: dict[Shader, Variant] = {}  # What each was made for, in the end.
        self.proof = cache(lambda finds_faults: Proof(function, finds_faults=finds_faults))

    @cached_property
    def effort(self) -> Effort:
        return effort_of(self.function, self._options)

    def shader(self, variant: Variant, adapter: Adapter) -> Shader:
        """Raises `Fault` if the adapter cannot run it."""
        if (variant, adapter) not in self._shaders:
            kernel, final = self._legal(variant, adapter)
            self._shaders[variant, adapter] = shader = self._describe(kernel, adapter)
            self.variants[shader] = final
        return self._shaders[variant, adapter]

    def _legal(self, variant: Variant, adapter: Adapter) -> tuple[Kernel, Variant]:
        is_cut = adapter.cuts_long_loops
        variant = replace(
            variant,
            watch_loops=is_cut and (variant.is_padded or may_loop_long(self.function)),
            spill_indexed=is_cut and has_long_arrays(self.function),
            has_f16=adapter.has_f16,
            loop_ops=adapter.loop_ops if self._has_while else None,
        )
        while True:  # What a kernel needs shows only once it is legal.
            (kernel,) = legalize([(self.function, variant)], self._options)
            if not (excess := workgroup_excess(kernel, adapter.limits)):
                return kernel, variant
            variant = replace(variant, workgroup_excess=2 * variant.workgroup_excess + excess)

    def _describe(self, kernel: Kernel, adapter: Adapter) -> Shader:
        printed, variant = print_shader([kernel], [[self._launch]]), kernel.variant
        (entry_point,), code = printed.entry_points, printed.listing.text
        prefix = adapter.enable_subgroups if find(kernel.function, SubgroupReadOp) else ""
        origins = [[]] * prefix.count("\n") + self._loops.with_twins(printed.listing.origins)
        stores = {
            access.array: line_of(op)
            for op in reversed(walk(kernel.function))
            for access in accesses_of(op)
            if access.writes
        }
        return Shader(
            entry_point.name,
            line_of(self.function),
            prefix + code,
            tuple(map(tuple, origins)),
            tuple(self._bound(kernel, array, stores) for array in kernel.bindings),
            tuple(self._member(variant, *pair) for pair in kernel.fields.items()),
            self.effort,
            tuple(entry_point.overrides.items()),
            math.prod(cast(Any, variant.block)) if variant.is_padded and self.waits else None,
            variant.split_grid,
            Scratch(
                *kernel.spilled_bytes,
                shared_out(variant),
                heads_for_a_block(kernel),
                # A driver that cuts long loops counts each try at an atomic.
                is_solitary=variant.watch_loops and kernel.binds(HANDOVER),
            ),
            tuple(kernel.messages) if kernel.binds(LOG) else (),  # All may have folded away.
            tuple(kernel.strays.items()),
            adapter.may_drop_clamps and not self._has_while and stays_in_bounds(kernel),
        )

    def _bound(self, kernel: Kernel, array: SSAValue, stores: Mapping[SSAValue, int]) -> Bound:
        binding, placements = kernel.bindings[array], enumerate(kernel.variant.arrays)
        sharers = (at for at, each in placements if each and each.owner == binding.argument)
        line = (stores.get(array) or line_of(self.function)) if binding.writable else None
        arguments = tuple(sharers) or (binding.argument,)
        only_read = tuple(at for at in arguments if at >= 0 and at not in binding.stored)
        return Bound(arguments, line, array in kernel.handed_over, only_read)

    def _member(self, variant: Variant, value: SSAValue, field: Field) -> Member:
        name, placement = f"the {field.kind} along {AXES[field.axis % 3]}", None
        if field.kind not in ("grid", "block", "base", "zero"):
            hint = self.function.parameters[field.argument].name_hint or f"arg{field.argument}"
            name = f"%{hint}" if field.kind == "scalar" else f"the {field.kind} of %{hint}"
            placement = variant.arrays[field.argument]
        less = (placement and field.kind == "offset" and placement.phase) or 0
        is_flat = placement is not None and placement.shared is not None
        return Member(name, scalar_of(value), field.kind, field.argument, field.axis, less, is_flat)
