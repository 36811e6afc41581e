"""The sizes of tensors and of a generic's dimensions, with the checks that they agree."""

from collections.abc import Sequence
from typing import cast

from xdsl.dialects import scf
from xdsl.ir import Block, Operation, OpResult, SSAValue

from kernelpad.ir.builder import Builder, Index
from kernelpad.ir.dialects.linalg.structured import GenericOp, plain_dimensions
from kernelpad.ir.dialects.shaped import extents_of, is_ranked, is_tensor, known
from kernelpad.ir.dialects.tensor.elements import CastOp, EmptyOp
from kernelpad.ir.dialects.tensor.reshapes import CollapseShapeOp, ExpandShapeOp
from kernelpad.ir.dialects.tensor.slices import (
    ExtractSliceOp,
    InsertSliceOp,
    PadOp,
    SliceOp,
    kept_axes,
)
from kernelpad.ir.types import shape_of
from kernelpad.lower.arithmetic import lower_expression
from kernelpad.tensors.arrays import ALGORITHMS, check, check_equal, declared_sizes, folded, product
from kernelpad.tensors.destinations import updates_its_own


class Sizes:
    """Learns from ops in their order, so that no tensor is needed only for its shape."""

    def __init__(self) -> None:
        self._known: dict[SSAValue, Sequence[Index]] = {}

    def __getitem__(self, value: SSAValue) -> Sequence[Index]:
        if value not in self._known:
            shape = extents_of(value.type)
            self._known[value] = [
                _measure(value, axis) if size is None else size for axis, size in enumerate(shape)
            ]
        return self._known[value]

    def learn(self, op: Operation) -> None:
        if isinstance(op, scf.ForOp):
            return self._enter(op)
        for result in op.results:
            if is_ranked(result.type) and (sizes := self._of_result(op, result)) is not None:
                self._known[result] = exact_sizes(Builder.before(op), sizes, result)

    def _enter(self, loop: scf.ForOp) -> None:
        """A tensor that each step only updates keeps the sizes that it starts with."""
        for place, start in enumerate(loop.iter_args):
            if is_tensor(start) and is_ranked(start.type) and updates_its_own(loop, place):
                carried = loop.body.block.args[1 + place]
                self._known[carried] = self._known[loop.results[place]] = self[start]

    def _of_result(self, op: Operation, result: OpResult) -> Sequence[Index] | None:
        if isinstance(op, GenericOp):
            return self[op.outputs[result.index]] if len(op.results) == len(op.outputs) else None
        if op.name in ALGORITHMS:
            return self[op.operands[result.index]]
        builder = Builder.before(op)
        match op:
            case EmptyOp():
                return declared_sizes(result.type, op.sizes)
            case CastOp() if is_ranked(op.source.type):
                return self[op.source]
            case ExtractSliceOp():
                return [folded(op.slice[1])[axis] for axis in axes_of_slice(op, result)]
            case InsertSliceOp():
                return self[op.dest]
            case PadOp():
                low, high = map(folded, op.margins)
                return [*map(builder.add, map(builder.add, low, self[op.source]), high)]
            case CollapseShapeOp():
                return [product(builder, [self[op.source][a] for a in g]) for g in op.groups]
            case ExpandShapeOp():
                return expanded_sizes(builder, op, self[op.source], is_checked=True)
        return None


def _measure(tensor: SSAValue, axis: int) -> SSAValue:
    if isinstance(owner := tensor.owner, Block):
        builder = Builder.at_start(owner, cast(Operation, owner.parent_op()))
    else:
        builder = Builder.after(owner)
    return builder.compute("tensor.dim", tensor, builder.constant(axis))


def axes_of_slice(op: SliceOp, part: SSAValue) -> list[int]:
    """Those of the whole that the part has."""
    return cast(list[int], kept_axes(known(op.slice[1]), shape_of(part.type)))


def exact_sizes(builder: Builder, sizes: Sequence[Index], result: SSAValue) -> list[Index]:
    """The sizes, but for those that the result's type knows, which are checked against them."""
    shape = shape_of(result.type)
    exact = [new if old is None else old for new, old in zip(sizes, shape, strict=True)]
    for found, wanted in zip(sizes, exact, strict=True):
        if found != wanted:
            message = f"the result of {builder.origin.name} is not a {result.type}"
            check_equal(builder, found, wanted, message)
    return exact


def expanded_sizes(
    builder: Builder, op: ExpandShapeOp, source: Sequence[Index], *, is_checked: bool
) -> list[Index]:
    shape, given = shape_of(op.result.type), folded(op.output_shape or ())
    sizes: list[Index] = [1 if size is None else size for size in shape]
    for group, whole in zip(op.groups, source, strict=True):
        for axis in (axis for axis in group if shape[axis] is None):
            rest = [sizes[each] for each in group]
            sizes[axis] = (
                given[axis] if given else builder.ceil_div(whole, product(builder, rest) or 1)
            )
        if is_checked:
            found = product(builder, [sizes[axis] for axis in group])
            check_equal(builder, whole, found, "an axis must expand to sizes whose product it is")
    return sizes


def checked_extents(
    builder: Builder, op: GenericOp, shapes: Sequence[Sequence[Index]]
) -> list[Index]:
    """The size of each dimension, after checking what the verifier could not."""
    maps = op.maps()
    found: dict[int, list[tuple[Index, int, int]]] = {d: [] for d in range(maps[0].num_dims)}
    computed = []
    for position, (map, sizes) in enumerate(zip(maps, shapes, strict=True)):
        for axis, dimension in enumerate(plain_dimensions(map)):
            if dimension is None:
                computed.append((map.results[axis], sizes[axis], position, axis))
            else:
                found[dimension].append((sizes[axis], position, axis))

    def describe(position: int, axis: int) -> str:
        array = op.operands[position]
        return f"axis {axis} of " + (f"%{array.name_hint}" if array.name_hint else str(array.type))

    extents: list[Index] = []
    for entries in found.values():
        (extent, *source), *others = sorted(entries, key=lambda e: not isinstance(e[0], int))
        extents.append(extent)
        for size, *what in (other for other in others if other[0] != extent):
            message = f"{describe(*source)} and {describe(*what)} must have the same size"
            check_equal(builder, extent, size, message)
    if 0 in extents:
        return extents
    for index, size, *what in computed:
        used = sorted(index.used_dims())
        last = [builder.sub(n, 1) if d in used else 0 for d, n in enumerate(extents)]
        numbers = [n for n in last if isinstance(n, int)]
        if numbers == last and isinstance(size, int) and 0 <= index.eval(numbers, []) < size:
            continue
        reach = lower_expression(builder, index, builder.values(last), ())
        fits = builder.compare("ult", reach, size)
        for extent in extents:
            if not isinstance(extent, int):
                fits = builder.compute("arith.ori", fits, builder.compare("eq", extent, 0))
        message = f"{describe(*what)} is too short for the indices that this op takes from it"
        check(builder, fits, message)
    return extents
