"""Works out where each `stencil.temp` is needed, and when its field may change under it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import cast

from xdsl.dialects import stencil
from xdsl.ir import Block, Operation, SSAValue

from kernelpad.analysis.views import base_of
from kernelpad.ir.builder import find, walk
from kernelpad.ir.diagnostics import error
from kernelpad.ir.dialects.shaped import is_tensor
from kernelpad.ir.traits import (
    ASSERTS,
    PRINTS,
    accesses_of,
    allocated_by,
    ordered_deed,
)
from kernelpad.ir.types import is_memref


@dataclass(frozen=True)
class Box:
    lower: tuple[int, ...]
    upper: tuple[int, ...]

    @staticmethod
    def of(bounds: stencil.StencilBoundsAttr) -> "Box":
        return Box(tuple(bounds.lb), tuple(bounds.ub))

    @property
    def shape(self) -> list[int]:
        return [high - low for low, high in zip(self.lower, self.upper, strict=True)]

    def __or__(self, other: "Box | None") -> "Box":
        if other is None:
            return self
        return Box(
            tuple(map(min, self.lower, other.lower)), tuple(map(max, self.upper, other.upper))
        )

    def __and__(self, other: "Box") -> "Box":
        return Box(
            tuple(map(max, self.lower, other.lower)), tuple(map(min, self.upper, other.upper))
        )

    def split(self, axis: int, at: int) -> "list[Box | None]":
        """The parts below and from `at`, None where empty."""
        below = Box(self.lower, (*self.upper[:axis], at, *self.upper[axis + 1 :])) & self
        above = Box((*self.lower[:axis], at, *self.lower[axis + 1 :]), self.upper) & self
        return [part if min(part.shape) > 0 else None for part in (below, above)]

    def __str__(self) -> str:
        return "x".join(f"[{a},{b}]" for a, b in zip(self.lower, self.upper, strict=True))


def bounds_of(field: SSAValue, user: Operation) -> Box:
    bounds = cast(stencil.StencilType, field.type).bounds
    if not isinstance(bounds, stencil.StencilBoundsAttr):
        raise error(user, f"{user.name} needs a field of known bounds. Use stencil.cast first.")
    return Box.of(bounds)


def axes_of(access: stencil.AccessOp) -> list[int]:
    """The axes of the iteration space that the access indexes by."""
    return list(access.offset_mapping or range(len(access.offset)))


def reach_of(access: stencil.AccessOp, domain: Box) -> Box:
    pairs = list(zip(axes_of(access), access.offset, strict=True))
    return Box(
        *(tuple(end[axis] + by for axis, by in pairs) for end in (domain.lower, domain.upper))
    )


def unroll_of(apply: stencil.ApplyOp) -> list[int]:
    end = cast(stencil.ReturnOp, apply.region.block.last_op)
    return list(end.unroll or [1] * apply.get_rank())


def first_points(apply: stencil.ApplyOp, domain: Box) -> Box:
    """The box of the points that the body runs at. If unrolled, it computes those after each."""
    factors = unroll_of(apply)
    if any(size % factor for size, factor in zip(domain.shape, factors, strict=True)):
        raise error(
            apply,
            f"this stencil is unrolled by {factors}, which does not divide its box {domain}. "
            "Return one point: the scheduler unrolls.",
        )
    return Box(
        domain.lower, tuple(end + 1 - n for end, n in zip(domain.upper, factors, strict=True))
    )


def parts_of(combine: stencil.CombineOp) -> list[Sequence[SSAValue | None]]:
    """For each result, where its lower and its upper part come from."""
    return [
        *zip(combine.lower, combine.upper, strict=True),
        *((lower, None) for lower in combine.lowerext),
        *((None, upper) for upper in combine.upperext),
    ]


def infer_bounds(function: Operation) -> dict[SSAValue | Operation, Box]:
    """The box that is read of each temp, and the box that each live apply must compute."""
    needed: dict[SSAValue | Operation, Box] = {}

    def need(what: SSAValue | Operation | None, box: Box | None) -> None:
        if what is not None and box is not None:
            needed[what] = box | needed.get(what)

    for op in reversed(walk(function)):
        match op:
            case stencil.StoreOp():
                need(op.temp, Box.of(op.bounds))
            case stencil.BufferOp():
                need(op.temp, needed.get(op.res))
            case stencil.CombineOp():
                for result, sources in zip(op.results, parts_of(op), strict=True):
                    if result in needed:
                        parts = needed[result].split(op.dim.value.data, op.index.value.data)
                        for source, part in zip(sources, parts, strict=True):
                            need(source, part)
            case stencil.ApplyOp():
                need(op, Box.of(op.bounds) if op.dest and op.bounds else None)
                for result in op.results:
                    need(op, needed.get(result))
                if op in needed:
                    for operand, box in _reads(op, first_points(op, needed[op])):
                        need(operand, box)
    return needed


def _reads(apply: stencil.ApplyOp, domain: Box) -> Iterator[tuple[SSAValue, Box]]:
    for operand, argument in zip(apply.args, apply.region.block.args, strict=True):
        for use in argument.uses:
            if isinstance(access := use.operation, stencil.AccessOp):
                yield operand, reach_of(access, domain)
            elif isinstance(access, stencil.DynAccessOp):
                lower = map(int.__add__, domain.lower, access.lb)
                yield operand, Box(tuple(lower), tuple(map(int.__add__, domain.upper, access.ub)))


def direct_stores(apply: stencil.ApplyOp) -> list[stencil.StoreOp]:
    """The stores of all the apply's results, if its loop can write straight to their fields."""
    if any(is_memref(each) or isinstance(each.type, stencil.FieldType) for each in apply.args):
        return []  # It reads memory and not values, so it can neither move nor write in place.
    users = [use.operation for result in apply.results for use in result.uses]
    stores = [user for user in users if isinstance(user, stencil.StoreOp)]
    if len(stores) < len(users) or any(store.parent is not apply.parent for store in stores):
        return []
    first = [store for store in stores if store.prev_op not in stores]
    if len(first) != 1 or len({store.bounds for store in stores}) != 1:
        return []
    ordered = first
    while len(ordered) < len(stores):
        ordered.append(cast(stencil.StoreOp, ordered[-1].next_op))
    return ordered


def hazards_of(load: stencil.LoadOp) -> list[SSAValue] | None:
    """The arrays written while the load's value is still to be read; None if they may be any."""
    readers = [_ancestor_in(cast(Block, load.parent), use.operation) for use in load.res.uses]
    span: list[Operation] = []
    op: Operation = load
    while readers:
        op = cast(Operation, op.next_op)
        span.append(op)
        readers = [reader for reader in readers if reader is not op]
    writers = [inner for each in span for inner in walk(each)]
    if isinstance(op, stencil.ApplyOp):
        in_place = _reads_own_point_only(op, load.res)
        writers += [s for s in direct_stores(op) if not in_place or s.field.type != load.field.type]
    elif isinstance(op, stencil.StoreOp) and op.field.type == load.field.type:
        writers.remove(op)
    targets: list[SSAValue] = []
    for writer in writers:
        if isinstance(writer, stencil.ApplyOp):
            targets += writer.dest
        elif _may_write_anything(writer):
            return None
        else:
            targets += [access.array for access in accesses_of(writer) if access.writes]
    roots = list(dict.fromkeys(map(base_of, targets)))
    late = [root for root in roots if any(each.is_ancestor(root.owner) for each in span)]
    if not all(isinstance(root.owner, Operation) and allocated_by(root.owner) for root in late):
        return None
    return [root for root in roots if root not in late]


def _may_write_anything(op: Operation) -> bool:
    """A tensor may come to lie in the memref that it was made from."""
    is_opaque = ordered_deed(op) not in (None, PRINTS.deed, ASSERTS.deed)
    return is_opaque or any(map(is_tensor, op.results))


def _reads_own_point_only(apply: stencil.ApplyOp, temp: SSAValue) -> bool:
    accesses = [
        access
        for access in (*find(apply, stencil.AccessOp), *find(apply, stencil.DynAccessOp))
        if apply.args[apply.region.block.args.index(access.temp)] is temp
    ]
    is_own = all(isinstance(a, stencil.AccessOp) and not any(a.offset) for a in accesses)
    return is_own and max(unroll_of(apply)) == 1


def _ancestor_in(block: Block, op: Operation) -> Operation:
    while op.parent is not block:
        op = cast(Operation, op.parent_op())
    return op
