"""Has a chosen or carried view travel as the array behind it, an offset, sizes and strides."""

from collections.abc import Sequence

from xdsl.dialects import memref
from xdsl.ir import Operation, OpResult, SSAValue

from kernelpad.analysis.flow import flows_of
from kernelpad.analysis.views import base_of
from kernelpad.ir.builder import Builder, find, replace, terminator_of, walk
from kernelpad.ir.traits import is_view
from kernelpad.ir.types import INDEX, is_memref, memref_type


def take_views_apart(function: Operation) -> set[Operation]:
    """Gives the questions that it adds. Each has one answer for any array behind its view."""
    carriers = [op for op in walk(function) if any(is_memref(to) for *_, to in flows_of(op))]
    sources = (user.operands[at] for op in carriers for user, at, _ in flows_of(op))
    if not any(isinstance(source, OpResult) and is_view(source.op) for source in sources):
        return set()
    old = set(walk(function))
    for op in carriers:
        (_widen if op.regions else _widen_select)(op)
    for op in walk(function):
        for user, at, _ in flows_of(op):
            user.operands[at] = base_of(user.operands[at])
    return set[Operation](find(function, memref.ExtractStridedMetaDataOp)) - old


def _count(array: SSAValue) -> int:
    return 1 + 2 * memref_type(array).get_num_dims()


def _describe(user: Operation, array: SSAValue) -> Sequence[SSAValue]:
    return Builder.before(user).insert(memref.ExtractStridedMetaDataOp(array)).results[1:]


def _rebuild(builder: Builder, array: SSAValue, numbers: Sequence[SSAValue]) -> None:
    """Has the users of an array see the view that the numbers describe."""
    uses, rank = list(array.uses), len(numbers) // 2
    view = memref.ReinterpretCastOp.from_dynamic(
        array, numbers[:1], numbers[1 : 1 + rank], numbers[1 + rank :], array.type
    )
    builder.insert(view)
    for use in uses:
        use.operation.operands[use.index] = view.result


def _rebuild_all(builder: Builder, values: Sequence[SSAValue], numbers: Sequence[SSAValue]) -> None:
    for array in filter(is_memref, values):
        _rebuild(builder, array, numbers[: _count(array)])
        numbers = numbers[_count(array) :]


def _extra(values: Sequence[SSAValue]) -> int:
    return sum(_count(value) for value in values if is_memref(value))


def _widen(op: Operation) -> None:
    """The numbers follow the other operands, block arguments and results."""
    for region in op.regions:
        block, old = region.block, region.block.args
        numbers = [block.insert_arg(INDEX, len(block.args)) for _ in range(_extra(old))]
        _rebuild_all(Builder.at_start(block, op), old, numbers)
    count = len(op.results)
    wide = Builder.before(op).insert(
        type(op).create(
            operands=op.operands,
            result_types=[*op.result_types, *[INDEX] * _extra(op.results)],
            properties=op.properties,
            attributes=op.attributes,
            regions=[op.detach_region(region) for region in op.regions],
        )
    )
    replace(op, wide.results[:count])
    _rebuild_all(Builder.after(wide), wide.results[:count], wide.results[count:])
    for sender in (wide, *(terminator_of(region) for region in wide.regions)):
        arrays = [operand for operand in sender.operands if is_memref(operand)]
        numbers = [number for array in arrays for number in _describe(sender, array)]
        sender.operands = [*sender.operands, *numbers]


def _widen_select(op: Operation) -> None:
    condition, *arrays = op.operands
    pairs = zip(*(_describe(op, array) for array in arrays), strict=True)
    builder = Builder.after(op)
    numbers = [builder.compute("arith.select", condition, a, b) for a, b in pairs]
    _rebuild(builder, op.results[0], numbers)
