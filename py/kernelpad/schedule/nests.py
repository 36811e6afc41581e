"""Reshapes parallel loops until each is one flat nest that a GPU can take."""

from collections.abc import Sequence
from typing import cast

from xdsl.dialects import scf
from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType, ModuleOp
from xdsl.ir import Attribute, Operation, SSAValue

from kernelpad.ir.builder import (
    Builder,
    Index,
    as_index,
    body_of,
    children,
    is_outside,
    move_before,
    named,
    replace,
)
from kernelpad.ir.dialects import gpu_launch
from kernelpad.ir.dialects.dispatch import NestOp, ScratchOp
from kernelpad.ir.dialects.scf import ParallelOp
from kernelpad.ir.source_loops import location_of
from kernelpad.ir.traits import is_pure, is_view
from kernelpad.ir.types import INDEX
from kernelpad.loops.effects import writes_memory
from kernelpad.lower.eligibility import find_obstacle, is_device_value
from kernelpad.lower.serial import inner_reductions, serialize

_MAY_FAULT = ("div", "rem", "ipowi")


def host_loops(root: Operation) -> list[scf.ParallelOp]:
    """The parallel loops outside kernels, short of those inside a loop that the GPU can take."""
    loops: list[scf.ParallelOp] = []
    for op in children(root):
        if not op.regions or isinstance(op, gpu_launch.LaunchOp | gpu_launch.ModuleOp | NestOp):
            continue
        inner = host_loops(op)
        if isinstance(op, scf.ParallelOp):
            loops += [op, *inner] if inner and find_obstacle(op) else [op]
        else:
            loops += inner
    return loops


def unflatten(builder: Builder, flat: SSAValue, counts: Sequence[Index]) -> list[SSAValue]:
    """The position along each axis of the `flat`th point, the last axis fastest."""
    positions = []
    for count in reversed(counts[1:]):
        positions.append(builder.compute("arith.remui", flat, count))
        flat = builder.compute("arith.divui", flat, count)
    return [flat, *reversed(positions)]


def split(builder: Builder, number: Index, divisor: int) -> tuple[Index, Index]:
    """The quotient and the remainder."""
    if isinstance(number, int):
        return divmod(number, divisor)
    if divisor == 1:
        return number, 0
    return builder.compute("arith.divui", number, divisor), builder.compute(
        "arith.remui", number, divisor
    )


def counter_at(builder: Builder, loop: scf.ParallelOp, axis: int, position: Index) -> SSAValue:
    lower, step = as_index(loop.lowerBound[axis]), as_index(loop.step[axis])
    return builder.value(builder.add(builder.mul(position, step), lower))


def position_of(builder: Builder, loop: scf.ParallelOp, axis: int) -> Index:
    """The inverse of `counter_at`."""
    offset = builder.sub(loop.body.block.args[axis], as_index(loop.lowerBound[axis]))
    return builder.ceil_div(offset, as_index(loop.step[axis]))


def allocate(builder: Builder, element: Attribute, sizes: Sequence[Index], name: str) -> SSAValue:
    shape = [size if isinstance(size, int) else DYNAMIC_INDEX for size in sizes]
    dynamic = [size for size in sizes if not isinstance(size, int)]
    return scratch(builder, MemRefType(element, shape), name, dynamic)


def scratch(
    builder: Builder, type: MemRefType, name: str | None, sizes: Sequence[SSAValue] = ()
) -> SSAValue:
    return named(builder.insert(ScratchOp(sizes, [], type)).memref, name)


def merge_nests(module: ModuleOp) -> None:
    loops = host_loops(module)
    planned = {loop for loop in loops if inner_reductions(loop) and find_obstacle(loop) is None}
    for loop in loops:
        _hoist(loop, [op for op in body_of(loop.body) if not _is_device_op(op)])
    for loop in host_loops(module):
        for inner in inner_reductions(loop):  # Those that stay are trees.
            if (writes_memory(inner) or loop not in planned) and find_obstacle(loop) is None:
                serialize(inner)
        while merged := _merge(loop):
            loop = merged


def _is_device_op(op: Operation) -> bool:
    return all(map(is_device_value, (*op.operands, *op.results)))


def _hoist(loop: scf.ParallelOp, candidates: Sequence[Operation]) -> None:
    """Moves out those that do not depend on the loop, such as an f64 constant made f32."""
    for op in candidates:
        is_safe = is_pure(op) and not (
            op.name.endswith("i") and any(w in op.name for w in _MAY_FAULT)
        )
        if is_safe and all(is_outside(operand, loop) for operand in op.operands):
            move_before(loop, [op])


def _merge(outer: scf.ParallelOp) -> scf.ParallelOp | None:
    *prelude, inner = body_of(outer.body) or [None]
    if not isinstance(inner, scf.ParallelOp) or outer.results or inner.results:
        return None
    if find_obstacle(outer):
        return None
    setup = cast(list[Operation], prelude)
    if not all(is_pure(op) or is_view(op) for op in setup):
        return None
    _hoist(outer, setup)
    if not all(is_outside(bound, outer) for bound in inner.operands):
        return None
    body = inner.body.block
    move_before(cast(Operation, body.first_op), body_of(outer.body)[:-1])
    for counter in body.args:
        counter.location = location_of(counter)
    for counter in reversed(outer.body.block.args):
        counter.replace_all_uses_with(body.insert_arg(INDEX, 0, location_of(counter)))
    merged = ParallelOp(
        [*outer.lowerBound, *inner.lowerBound],
        [*outer.upperBound, *inner.upperBound],
        [*outer.step, *inner.step],
        inner.detach_region(0),
    )
    Builder.before(outer).insert(merged).attributes |= outer.attributes
    replace(outer)
    return merged
