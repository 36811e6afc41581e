"""Lowers stencil programs to `scf.parallel` loops that index the fields' own memrefs."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from types import UnionType
from typing import cast

from xdsl.dialects import func, scf, stencil
from xdsl.dialects.builtin import MemRefType, ModuleOp, UnrealizedConversionCastOp, i1
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.rewriter import Rewriter

from kernelpad.ir.builder import (
    Builder,
    Index,
    body_of,
    find,
    move_before,
    named,
    replace,
    terminator_of,
    walk,
)
from kernelpad.ir.diagnostics import error
from kernelpad.ir.dialects.gpu_launch import LaunchOp
from kernelpad.ir.dialects.host_ops import SnapshotOp
from kernelpad.ir.passes import Pass
from kernelpad.ir.retype import defined_by, retype
from kernelpad.ir.types import element_of
from kernelpad.ir.unit import on_module
from kernelpad.lower.stencil_analysis import (
    Box,
    axes_of,
    bounds_of,
    direct_stores,
    first_points,
    hazards_of,
    infer_bounds,
    parts_of,
    reach_of,
    unroll_of,
)
from kernelpad.lower.stencil_results import written_flags


@dataclass(frozen=True)
class _Stored:
    """An array that holds a box of points."""

    array: SSAValue
    box: Box
    written: SSAValue | None = None  # An array of i1, where some points may hold nothing.

    def indices(
        self, builder: Builder, point: Sequence[Index], shift: Sequence[int] = ()
    ) -> list[Index]:
        shifts = zip(point, shift or [0] * len(point), self.box.lower, strict=True)
        return [builder.add(at, by - origin) for at, by, origin in shifts]

    def store(
        self, builder: Builder, point: Sequence[Index], value: SSAValue, flag: SSAValue | None
    ) -> None:
        """`flag` tells whether there is a value at all."""
        indices = self.indices(builder, point)
        if self.written is not None:
            builder.store(flag or builder.constant(1, i1), self.written, indices)
        elif flag is not None:
            builder = builder.when(flag)
        builder.store(value, self.array, indices)


def lower_stencils(module: ModuleOp) -> None:
    ops = walk(module)
    if any(isinstance(value.type, stencil.StencilType) for op in ops for value in defined_by(op)):
        for function in find(module, func.FuncOp):
            _Lowering(function).run()
        retype(module, _converted)


class _Lowering:
    def __init__(self, function: func.FuncOp) -> None:
        self._function = function
        self._stored: dict[SSAValue, _Stored] = {}
        self._needed: dict[SSAValue | Operation, Box] = {}

    def run(self) -> None:
        self._check_temps()
        for apply in find(self._function, stencil.ApplyOp):
            if stores := direct_stores(apply):
                move_before(stores[0], [apply])
        self._needed = infer_bounds(self._function)
        ops = [op for op in walk(self._function) if op.name.startswith(("stencil.", "builtin."))]
        hazards = {op: hazards_of(op) for op in ops if isinstance(op, stencil.LoadOp)}
        for op in ops:
            if isinstance(op, stencil.LoadOp):
                self._load(op, hazards[op])
            else:
                self._lower(op)
        for op in reversed(walk(self._function)):
            if op.name.startswith("stencil.") and not _enclosing(op, stencil.ApplyOp):
                Rewriter.erase_op(op)

    def _check_temps(self) -> None:
        for op in walk(self._function):
            values = (*op.operands, *defined_by(op))
            has_temp = any(isinstance(value.type, stencil.TempType) for value in values)
            if has_temp and not op.name.startswith("stencil."):
                raise error(
                    op, f"{op.name} cannot carry a stencil.temp. Store it to a field first."
                )
            if isinstance(op, stencil.ApplyOp) and len(find(op, stencil.ApplyOp)) > 1:
                raise error(op, "stencil.apply cannot be nested. Put one after the other.")

    def _lower(self, op: Operation) -> None:
        match op:
            case stencil.CastOp() | stencil.ExternalLoadOp() | UnrealizedConversionCastOp():
                cast_op = Builder.before(op).op("memref.cast", op.operands, op.result_types)
                replace(op, cast_op.results)
            case stencil.ExternalStoreOp():
                Builder.before(op).op("memref.copy", op.operands)
            case stencil.AllocOp():
                bounds_of(op.field, op)
                replace(
                    op,
                    [Builder.before(op).allocate("memref.alloc", cast(MemRefType, op.field.type))],
                )
            case stencil.BufferOp() if op.temp in self._stored:
                self._stored[op.res] = self._stored[op.temp]
            case stencil.CombineOp():
                self._combine(op)
            case stencil.ApplyOp() if op in self._needed:
                self._apply(op, self._needed[op])
            case stencil.StoreOp() if op.temp in self._stored:
                self._copy(op, self._stored[op.temp], self._place(op.field, op), Box.of(op.bounds))

    def _place(self, value: SSAValue, user: Operation) -> _Stored:
        return self._stored.get(value) or _Stored(value, bounds_of(value, user))

    def _scratch(self, op: Operation, element: Attribute, box: Box, name: str | None) -> SSAValue:
        """Allocated once for the function or the thread, not on every step of a time loop."""
        owner = _enclosing(op, func.FuncOp | scf.ParallelOp | LaunchOp) or self._function
        type = MemRefType(element, box.shape)
        array = Builder.at_start(owner.regions[0].block, op).allocate("memref.alloc", type)
        Builder.before(terminator_of(owner.regions[0])).op("memref.dealloc", [array])
        return named(array, name)

    def _hold(self, op: Operation, temp: SSAValue, box: Box, has_gaps: bool) -> _Stored:
        array = self._scratch(op, element_of(temp.type), box, temp.name_hint)
        written = self._scratch(op, i1, box, "written") if has_gaps else None
        self._stored[temp] = _Stored(array, box, written)
        return self._stored[temp]

    def _load(self, op: stencil.LoadOp, hazards: list[SSAValue] | None) -> None:
        field = self._place(op.field, op)
        if hazards == []:
            self._stored[op.res] = field
            return
        builder = Builder.before(op)
        spare = self._scratch(op, element_of(op.field.type), field.box, "snapshot")
        operands = [field.array, spare, hazards or [field.array]]
        snapshot = builder.insert(SnapshotOp(operands=operands, result_types=[spare.type]))
        self._stored[op.res] = _Stored(named(snapshot.result, op.field.name_hint), field.box)

    def _combine(self, op: stencil.CombineOp) -> None:
        for result, sources in zip(op.results, parts_of(op), strict=True):
            if (box := self._needed.get(result)) is None:
                continue
            halves = zip(sources, box.split(op.dim.value.data, op.index.value.data), strict=True)
            parts = [(temp and self._stored[temp], part) for temp, part in halves if part]
            has_gaps = any(source is None or source.written for source, _ in parts)
            whole = self._hold(op, result, box, has_gaps)
            for source, part in parts:
                if source is not None:
                    self._copy(op, source, whole, part)
                else:
                    builder = Builder.before(op).parallel(part.lower, part.upper)
                    zero = builder.constant(0, element_of(result.type))
                    whole.store(builder, builder.block.args, zero, builder.constant(0, i1))

    def _copy(self, op: Operation, source: _Stored, target: _Stored, box: Box) -> None:
        _check_inside(op, "reads", box, source)
        _check_inside(op, "writes", box, target)
        builder = Builder.before(op).parallel(box.lower, box.upper)
        point = builder.block.args
        indices = source.indices(builder, point)
        flag = source.written and builder.load(source.written, indices)
        target.store(builder, point, builder.load(source.array, indices), flag)

    def _apply(self, op: stencil.ApplyOp, domain: Box) -> None:
        end, factors, flags = terminator_of(op.region), unroll_of(op), written_flags(op)
        shifts = list(product(*map(range, factors)))
        targets = self._targets(op, domain, any(flags))
        counts = [size // factor for size, factor in zip(domain.shape, factors, strict=True)]
        upper = list(map(int.__add__, domain.lower, counts))
        builder = Builder.before(op).parallel(domain.lower, upper)
        point = [
            builder.value(builder.add(builder.mul(counter, factor), lowest * (1 - factor)))
            for counter, factor, lowest in zip(
                builder.block.args, factors, domain.lower, strict=True
            )
        ]
        for argument, operand in zip(op.region.block.args, op.args, strict=True):
            argument.replace_all_uses_with(operand)
        for inner in walk(op)[1:]:
            self._lower_inside(inner, point, first_points(op, domain))
        move_before(cast(Operation, builder.block.last_op), body_of(op.region))
        for position, target, origin in targets:
            _check_inside(origin, "writes", domain, target)
            builder.origin = origin
            for at, shift in enumerate(shifts, position * len(shifts)):
                shifted = list(map(builder.add, point, shift))
                target.store(builder, shifted, end.operands[at], flags[at])
        end.operands = []

    def _targets(
        self, op: stencil.ApplyOp, domain: Box, has_gaps: bool
    ) -> list[tuple[int, _Stored, Operation]]:
        """For each store that the loop makes: which result, where to, and the op that asked."""
        if stores := direct_stores(op):
            return [(op.results.index(s.temp), self._place(s.field, s), s) for s in stores]
        targets = [(at, self._place(field, op), op) for at, field in enumerate(op.dest)]
        for result in op.results:
            if result in self._needed:
                targets.append((result.index, self._hold(op, result, domain, has_gaps), op))
        return list(targets)

    def _lower_inside(self, op: Operation, point: Sequence[SSAValue], domain: Box) -> None:
        builder = Builder.before(op)
        match op:
            case stencil.AccessOp():
                source = self._place(op.temp, op)
                _check_inside(op, "reads", reach_of(op, domain), source)
                at = source.indices(builder, [point[axis] for axis in axes_of(op)], list(op.offset))
                replace(op, [builder.load(source.array, at)])
            case stencil.DynAccessOp():
                source = self._place(op.temp, op)
                replace(op, [builder.load(source.array, source.indices(builder, op.offset))])
            case stencil.IndexOp():
                axis = op.dim.value.data
                if axis not in range(min(len(point), len(op.offset))):
                    raise error(op, f"this stencil has no axis {axis}. Axes count from 0.")
                replace(op, [builder.compute("arith.addi", point[axis], list(op.offset)[axis])])
            case stencil.StoreResultOp():
                replace(op, [op.arg or builder.constant(0, _converted(op.res.type))])


def _check_inside(op: Operation, verb: str, box: Box, stored: _Stored) -> None:
    if len(box.lower) != len(stored.box.lower) or box & stored.box != box:
        raise error(
            op,
            f"{op.name} {verb} {box}, which is outside the field's {stored.box}. Widen the field's "
            "halo, or store a smaller box.",
        )


def _enclosing(op: Operation, kind: type | UnionType) -> Operation | None:
    parent = op.parent_op()
    return parent if parent is None or isinstance(parent, kind) else _enclosing(parent, kind)


def _converted(type: Attribute) -> Attribute:
    if isinstance(type, stencil.FieldType):
        return MemRefType(type.element_type, type.get_shape())
    return type.elem if isinstance(type, stencil.ResultType) else type


PASSES = [
    Pass(
        "lower-stencil",
        on_module(lower_stencils),
        "Finds the box that each stencil must compute, and makes it a parallel loop over memrefs.",
    )
]
