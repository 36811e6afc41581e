"""What one `gpu.launch_func` asks of the compiler, given the values that it is launched with."""

import math
import struct
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from xdsl.dialects import scf
from xdsl.ir import BlockArgument

from kernelpad.analysis.facts import Facts, Unknowns
from kernelpad.analysis.integers import is_number
from kernelpad.analysis.polynomial import Polynomial
from kernelpad.analysis.proof import Proof, Verdict
from kernelpad.analysis.ranges import Array, Given
from kernelpad.compiler import Compiled, Specialized
from kernelpad.ir.builder import find, walk
from kernelpad.ir.diagnostics import line_of
from kernelpad.ir.dialects.gpu_collectives import Collective
from kernelpad.ir.dialects.gpu_launch import FuncOp, LaunchFuncOp
from kernelpad.ir.scalars import fit
from kernelpad.ir.symbols import kernel_of
from kernelpad.ir.types import INDEX, in_workgroup_space, is_memref, memref_type, scalar_of
from kernelpad.legalize.kernel import Field, Kernel
from kernelpad.legalize.layout import Layout
from kernelpad.legalize.limits import blocks_at_once, invocations_for, workgroup_excess
from kernelpad.legalize.placement import place
from kernelpad.legalize.spill import has_long_arrays
from kernelpad.legalize.variant import Placement, Variant
from kernelpad.legalize.watch import may_loop_long
from kernelpad.runtime.buffers import Buffer, View
from kernelpad.runtime.device import Adapter
from kernelpad.runtime.memory import check_index
from kernelpad.schedule.map.choose import SCHEDULE, Schedule
from kernelpad.schedule.map.originals import original_of

_FORMATS = {"i32": "<i", "index": "<i", "f32": "<f", "i64": "<q", "f64": "<d"}


@dataclass
class Launch:
    grid: tuple[int, ...]
    block: tuple[int, ...]
    arguments: Sequence[Any]
    # For an array that the kernel does not find in its own buffer: where it lies, and how.
    moved: dict[Buffer, tuple[Buffer, Layout]] = field(default_factory=dict)
    is_sliced: bool = False  # Whether it may run as several dispatches, to keep each short.
    is_pointwise: bool = False  # Whether `grid` has grown, to give each point of a loop a thread.

    def home_of(self, buffer: Buffer) -> tuple[Buffer, Layout]:
        return self.moved.get(buffer) or (buffer, buffer.layout)

    def uniforms(self, kernel: Kernel, base: Sequence[int]) -> bytes:
        """The kernel's uniform struct, for the dispatch that starts at block `base`."""
        members = []
        for member, role in kernel.fields.items():
            type, value = scalar_of(member), self._value(role, kernel.variant, base)
            members.append(struct.pack(_FORMATS[type], fit(type)(value)))
        words = b"".join(members)
        return words + bytes(-len(words) % 16)

    def _value(self, role: Field, variant: Variant, base: Sequence[int]) -> Any:
        match role.kind:
            case "zero":
                return 0
            case "grid" | "base":
                return (self.grid if role.kind == "grid" else base)[role.axis]
            case "scalar":
                return self.arguments[role.argument]
        view: View = self.arguments[role.argument]
        _, layout = self.home_of(view.buffer)
        if role.kind == "size":
            number = view.sizes[role.axis]
        elif role.kind == "start":
            number = layout.lead
        elif role.kind == "length":
            number = view.buffer.count and layout.distance(view.buffer.count - 1) + 1
        elif role.kind == "stride":
            number = layout.distance(view.strides[role.axis])
        else:
            placement = variant.arrays[role.argument]
            number = layout.position(view.offset) - ((placement and placement.phase) or 0)
        return check_index(number, f"the {role.kind} of {view.buffer.name}")


class _Facts:
    """What every launch needs to know of a kernel. It is kept from run to run."""

    def __init__(self, function: FuncOp) -> None:
        self.has_while = bool(find(function, scf.WhileOp))
        original = original_of(function)
        self.proof = Proof(function, finds_faults=original is function)
        self.original = None if original is None or original is function else Proof(original)
        self.may_loop_long = may_loop_long(function)
        self.has_long_arrays = has_long_arrays(function)
        self.needs_block = any(isinstance(op, Collective) for op in walk(function))


class Site:
    def __init__(self, compiled: Compiled, op: LaunchFuncOp) -> None:
        self.line = line_of(op)
        self.function: FuncOp = kernel_of(op)
        self.prepared: dict[Hashable, Any] = {}  # The launcher's to fill.
        self.compiled = compiled
        if self.function not in compiled.built:
            facts = compiled.built[self.function] = _Facts(self.function)
            if facts.original:
                compiled.launches[facts.original.function] = compiled.launches[self.function]
        self.facts: _Facts = compiled.built[self.function]

    def shader_for(self, launch: Launch, adapter: Adapter) -> Specialized:
        limits, expected, block = (
            adapter.limits,
            self.compiled.predicted[self.function],
            launch.block,
        )
        function, verdict = self._judge(launch)
        invocations = invocations_for(self.function, block, limits)
        is_expected = all(e in (None, b) for e, b in zip(expected.block, block, strict=True))
        variant = Variant(
            self._placements(function, launch),
            expected.block
            if is_expected and not (invocations or self.facts.needs_block)
            else block,
            invocations,
            expected.split_grid
            or launch.is_sliced
            or max(launch.grid) > limits.max_compute_workgroups_per_dimension,
            adapter.cuts_long_loops and self.facts.may_loop_long,
            verdict.check_indices,
            spill_indexed=adapter.cuts_long_loops and self.facts.has_long_arrays,
            loop_ops=adapter.loop_ops if self.facts.has_while else None,
            checks=verdict.checks,
            wrap_indices=verdict.wrap_indices,
        )
        # What a kernel needs shows only once it is legal.
        shader = self.compiled.specialize(function, variant)
        while excess := workgroup_excess(shader.kernel, limits):
            variant = replace(variant, workgroup_excess=2 * variant.workgroup_excess + excess)
            shader = self.compiled.specialize(function, variant)
        if blocks_at_once(shader.kernel, launch.grid, block) < math.prod(launch.grid):
            return self.compiled.specialize(function, replace(variant, split_grid=True))
        return shader

    def _placements(self, function: FuncOp, launch: Launch) -> tuple[Placement | None, ...]:
        owners: dict[Buffer, int] = {}
        arrays: list[Placement | None] = []
        for parameter, view in zip(function.parameters, launch.arguments, strict=True):
            if not is_memref(parameter) or parameter.first_use is None:
                arrays.append(None)
                continue
            if in_workgroup_space(memref_type(parameter)):
                launch.moved[view.buffer] = view.buffer, Layout.flat(view.buffer.count)
            home, layout = launch.home_of(view.buffer)
            owner = owners.setdefault(home, len(arrays))
            arrays.append(place(parameter, owner, layout, view.offset, view.strides))
        return tuple(arrays)

    def _judge(self, launch: Launch) -> tuple[FuncOp, Verdict]:
        """A kernel of vectors that may have a fault gives way to its original."""
        original, block = self.facts.original, launch.block
        arguments = [*map(_known, self.function.parameters, launch.arguments)]
        if original is None:
            return self.function, self.facts.proof.verdict(_given(launch.grid, block, arguments))
        tile = Schedule.from_attribute(self.function.attributes[SCHEDULE]).tile
        grid = launch.grid if launch.is_pointwise else (*map(int.__mul__, launch.grid, tile),)
        if (verdict := original.verdict(_given(grid, block, arguments))).checks:
            launch.grid, launch.is_pointwise = grid, True
            return original.function, verdict
        own = self.facts.proof.verdict(_given(launch.grid, block, arguments))
        return self.function, replace(own, wrap_indices=own.wrap_indices or verdict.wrap_indices)


def _given(grid: Any, block: Any, arguments: Any) -> Given:
    return Given(arguments, Facts(Unknowns()), *([*map(Polynomial.of, n)] for n in (grid, block)))


def extent_of(view: View, value: Any = None) -> Array:
    array = Array.of(value, view.offset, view.sizes, view.strides, view.buffer.count)
    return array.judged(Facts(Unknowns()))


def _known(parameter: BlockArgument, value: Any) -> Polynomial | Array | None:
    if isinstance(value, View):
        return extent_of(value, parameter)
    if parameter.first_use is None or not is_number(parameter):
        return None
    if parameter.type == INDEX:
        return Polynomial.of(
            check_index(value, f"%{parameter.name_hint or f'arg{parameter.index}'}")
        )
    return Polynomial.of(fit(scalar_of(parameter))(value))
