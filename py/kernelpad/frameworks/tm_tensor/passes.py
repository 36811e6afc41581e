"""Takes the ops of `tm_tensor` and `iree_linalg_ext` to the tensor level."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from xdsl.dialects.builtin import IntegerAttr, TensorType, i1, i64
from xdsl.ir import Region, SSAValue

from kernelpad.frameworks.tm_tensor.attention import attention
from kernelpad.ir.builder import (
    Builder,
    Index,
    body_of,
    named,
    producer,
    replace,
    terminator_of,
    walk,
)
from kernelpad.ir.dialects.shaped import is_tensor, item_of, static_part
from kernelpad.ir.dialects.tensor.slices import ExtractSliceOp
from kernelpad.ir.dialects.tm_tensor import ExtensionOp, ScanOp, ScatterOp, SortOp, TopkOp
from kernelpad.ir.passes import Pass
from kernelpad.ir.scalars import predicate_of
from kernelpad.ir.traits import allows, combiner_of
from kernelpad.ir.types import INDEX, scalar_of, shape_of
from kernelpad.ir.unit import Unit
from kernelpad.tensors.algorithms import add_scan, add_scatter, add_sort
from kernelpad.tensors.arrays import check_equal, empty, extract, if_else, sizes_of, tabulate

Values = Sequence[SSAValue]


def lower_extensions(unit: Unit) -> None:
    rules: dict[str, Callable[[Builder, Any, Values, Values], Values]] = {
        "scan": partial(_scan, is_strict=unit.options.float == "strict"),
        "sort": _sort,
        "topk": _topk,
        "topk_v2": _topk,
        "scatter": _scatter,
        "attention": attention,
    }
    for op in reversed(walk(unit.module)):
        if op.name == "util.optimization_barrier":
            replace(op, op.operands)
        elif isinstance(op, ExtensionOp):
            unit.uses.add("tensor")
            builder = Builder.before(op)
            ins, outs = ([_as_tensor(builder, each) for each in part] for part in (op.ins, op.outs))
            results = rules[op.name.partition(".")[2]](builder, op, ins, outs)
            results = [_as(builder, new, old) for new, old in zip(results, outs, strict=True)]
            for result, out in zip(results, op.outs, strict=True):
                if not is_tensor(out):
                    builder.op("bufferization.materialize_in_destination", [result, out])
            replace(op, [*map(named, results, (each.name_hint for each in op.results))])


def _as_tensor(builder: Builder, array: SSAValue) -> SSAValue:
    if is_tensor(array):
        return array
    type = TensorType(item_of(array.type), static_part(shape_of(array.type)))
    return builder.compute("bufferization.to_tensor", array, type=type)


def _as(builder: Builder, new: SSAValue, old: SSAValue) -> SSAValue:
    return new if new.type == old.type else builder.compute("tensor.cast", new, type=old.type)


def _call(builder: Builder, region: Region, arguments: Values) -> Values:
    return builder.clone(region, dict(zip(region.block.args, arguments, strict=True)))


def _check_sizes(builder: Builder, found: Sequence[Index], wanted: Sequence[Index]) -> None:
    for pair in zip(found, wanted, strict=False):
        check_equal(builder, *pair, f"the sizes of {builder.origin.name}'s operands do not agree")


def _without(entries: Sequence[Index], axis: int) -> list[Index]:
    return [*entries[:axis], *entries[axis + 1 :]]


def _scan(builder: Builder, op: ScanOp, ins: Values, outs: Values, *, is_strict: bool) -> Values:
    """An exclusive scan is the inclusive one of the accumulator and all but the last element."""
    (terms,), (sums, accumulator), axis = ins, outs, op.axis
    sizes = sizes_of(builder, terms)
    _check_sizes(builder, sizes_of(builder, sums), sizes)
    _check_sizes(builder, sizes_of(builder, accumulator), _without(sizes, axis))

    def from_either(b: Builder, has_own: SSAValue, array: SSAValue, at: list[Index]) -> SSAValue:
        return if_else(
            b,
            has_own,
            lambda then: extract(then, array, at),
            lambda otherwise: extract(otherwise, accumulator, _without(at, axis)),
        )

    def shifted(b: Builder, point: Values) -> SSAValue:
        at = [*point[:axis], b.sub(point[axis], 1), *point[axis + 1 :]]
        return from_either(b, b.compare("sgt", point[axis], 0), ins[0], at)

    def last(b: Builder, point: Values) -> SSAValue:
        """The accumulator changes only when the region runs."""
        at = [*point[:axis], b.sub(sizes[axis], 1), *point[axis:]]
        return from_either(b, b.compare("sgt", sizes[axis], 1), sums, at)

    if not op.inclusive.value.data:
        terms = tabulate(builder, empty(builder, op.items[0], sizes), shifted)
    (sums,) = add_scan(
        builder,
        [terms],
        axis,
        lambda b, both: _call(b, op.regions[0], both),
        reverse=False,
        is_associative=_may_regroup(op.regions[0], is_strict),
    )
    return [sums, tabulate(builder, empty(builder, op.items[0], _without(sizes, axis)), last)]


def _may_regroup(region: Region, is_strict: bool) -> bool:
    """By the rules for a loop's reduction."""
    match body_of(region):
        case [op] if (combiner := combiner_of(op)) and {*op.operands} == {*region.block.args}:
            is_sum = op.name == "arith.addf" and scalar_of(op.results[0]) in ("f32", "f64")
            is_free = not combiner.rounds or allows(op, "reassoc") or (is_sum and not is_strict)
            return is_free and terminator_of(region).operands[0] is op.results[0]
    return False


def _float_order(region: Region) -> str | None:
    """Gives "l" or "g" if the region only asks whether its first float is less, or greater."""
    test = producer(terminator_of(region).operands[0], "arith.cmpf")
    if test is None or [*test.operands] != [*region.block.args[:2]]:
        return None
    predicate = predicate_of(test)
    return predicate[1] if predicate in ("olt", "ole", "ogt", "oge") else None


def _or_nan(builder: Builder, is_before: SSAValue, value: SSAValue) -> SSAValue:
    return builder.compute("arith.ori", is_before, builder.compute("math.isnan", value, type=i1))


def _sort(builder: Builder, op: SortOp, ins: Values, outs: Values) -> Values:
    """Where the region leaves NaN out of the order, it is the largest, as in PyTorch."""
    order = _float_order(op.regions[0])

    def is_before(b: Builder, elements: Values) -> Values:
        (answer,) = _call(b, op.regions[0], elements)
        return [_or_nan(b, answer, elements[order == "l"]) if order else answer]

    return add_sort(builder, outs, op.axis, is_before)


def _topk(builder: Builder, op: TopkOp, ins: Values, outs: Values) -> Values:
    """The outs compete too. Of equals the lower index wins, and a NaN displaces nothing."""
    axis, region, sizes = op.axis, op.regions[0], sizes_of(builder, outs[0])
    given = sizes_of(builder, ins[0])
    _check_sizes(builder, _without(given, axis), _without(sizes, axis))
    if len(ins) < len(outs):
        numbers = empty(builder, op.items[1], given)
        ins = [*ins, tabulate(builder, numbers, lambda b, at: _convert(b, at[axis], op.items[1]))]

    def is_before(b: Builder, elements: Values) -> Values:
        def ask(x: SSAValue, y: SSAValue) -> SSAValue:
            (answer,) = _call(b, region, [x, y])
            return _or_nan(b, answer, y) if _float_order(region) else answer

        x, y, *indices = elements
        answer = ask(x, y)
        if indices:
            is_tie = b.compare("eq", answer, ask(y, x))
            answer = b.compute("arith.select", is_tie, b.compare("slt", *indices), answer)
        return [answer]

    def joined(best: SSAValue, new: SSAValue) -> SSAValue:
        shape = [*sizes[:axis], builder.add(sizes[axis], given[axis]), *sizes[axis + 1 :]]
        type = TensorType(item_of(new.type), static_part(shape))
        return builder.compute("tensor.concat", best, new, type=type, dim=IntegerAttr(axis, i64))

    is_blank = producer(outs[0], "tensor.empty") is not None
    ranked = add_sort(builder, ins if is_blank else [*map(joined, outs, ins)], axis, is_before)
    slice = [[0] * len(sizes), sizes, [1] * len(sizes)]
    types = (TensorType(item, static_part(sizes)) for item in op.items)
    slices = map(ExtractSliceOp.of, ranked, [slice] * 2, types)
    return [builder.insert(each).result for each in slices]


def _convert(builder: Builder, integer: SSAValue, type: Any) -> SSAValue:
    """To or from an index."""
    return (
        integer if integer.type == type else builder.compute("arith.index_cast", integer, type=type)
    )


def _scatter(builder: Builder, op: ScatterOp, ins: Values, outs: Values) -> Values:
    """A place outside the destination is a fault."""
    (updates, indices), batch = ins, op.batch_rank
    sizes, rank = sizes_of(builder, updates), len(shape_of(outs[0].type))
    _check_sizes(builder, sizes_of(builder, indices), [*sizes[:batch], len(op.axes)])

    def update(b: Builder, point: Values) -> Values:
        place: list[Index] = [*[0] * (rank - len(point[batch:])), *point[batch:]]
        for number, axis in enumerate(op.axes):
            start = extract(b, indices, [*point[:batch], number][: len(shape_of(indices.type))])
            place[axis] = b.add(_convert(b, start, INDEX), place[axis])
        return [b.constant(1, i1), *b.values(place), extract(b, updates, point)]

    return add_scatter(
        builder,
        outs,
        sizes,
        update,
        lambda b, both: _call(b, op.regions[0], both[::-1]),
        is_unique=bool(op.unique_indices and op.unique_indices.value.data),
    )


PASSES: list[Pass[Unit]] = [
    Pass(
        "lower-tm-tensor",
        lower_extensions,
        "Reads torch-mlir's and IREE's scans, sorts, scatters and attention as tensor ops.",
    )
]
