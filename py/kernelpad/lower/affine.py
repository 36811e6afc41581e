"""Turns affine loops and accesses into scf, memref and arith."""

from collections.abc import Sequence
from functools import reduce
from typing import cast

from xdsl.dialects.builtin import IntegerAttr, NoneAttr, i1
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.ir.affine import AffineMap
from xdsl.utils.hints import isa

from kernelpad.analysis.aliases import Aliases, root_of
from kernelpad.ir.builder import Builder, Index, named, replace, splice, terminator_of, walk
from kernelpad.ir.diagnostics import error
from kernelpad.ir.dialects import scf
from kernelpad.ir.dialects.affine.control import ForOp, IfOp, YieldOp
from kernelpad.ir.dialects.affine.dma import Address, DmaOp
from kernelpad.ir.dialects.affine.indices import AccessOp, DelinearizeOp, LinearizeOp, MapOp
from kernelpad.ir.dialects.affine.parallel import ParallelOp
from kernelpad.ir.origins import KEEP, Origin, keep, set_origin
from kernelpad.ir.passes import Pass
from kernelpad.ir.traits import Combiner, combiner_named
from kernelpad.ir.types import INDEX, memref_type
from kernelpad.ir.unit import Unit
from kernelpad.lower.arithmetic import floor_divide, lower_expression
from kernelpad.lower.indices import divide, flatten, unflatten

_PREDICATES = {">=": "sge", "<=": "sle", "==": "eq"}
_COMBINERS = {"maxs": "maxsi", "maxu": "maxui", "mins": "minsi", "minu": "minui"}


def lower_affine(unit: Unit) -> None:
    aliases = Aliases(unit)
    dmas = (op for op in walk(unit.module) if isinstance(op, DmaOp) and op.name.endswith("start"))
    for op, may_overlap in [(op, _may_overlap(aliases, op)) for op in dmas]:
        _lower_dma(Builder.before(op), op, may_overlap)
        unit.uses.add("scf")
    for op in walk(unit.module):
        # The yield of a parallel loop goes with the loop.
        if op.name.startswith(("affine.", "memref.dma_")) and op.parent is not None:
            if op.regions:
                unit.uses.add("scf")
            _lower(Builder.before(op), op)


def _lower(builder: Builder, op: Operation) -> None:
    match op:
        case MapOp():
            pick = "arith.minsi" if op.name == "affine.min" else "arith.maxsi"
            _replace(op, [_tightest(builder, pick, op.map.data, op.inputs)])
        case AccessOp() if op.name == "affine.prefetch":
            replace(op)
        case AccessOp():
            dialect = "vector" if "vector" in op.name else "memref"
            name = f"{dialect}.{'store' if op.stored else 'load'}"
            operands = [*op.stored, op.memref, *_apply(builder, op.subscripts, op.inputs)]
            _replace(op, builder.op(name, operands, op.result_types).results)
        case DmaOp():
            replace(op)
        case LinearizeOp():
            (flat, *parts), basis = op.split()
            for part, size in zip(parts, basis[len(basis) - len(parts) :], strict=True):
                flat = builder.add(builder.mul(flat, size), part)
            _replace(op, [builder.value(flat)])
        case DelinearizeOp():
            _replace(op, _delinearize(builder, op))
        case ForOp():
            lower, upper, initial = op.split()
            bounds = [
                _tightest(builder, "arith.maxsi", *lower),
                _tightest(builder, "arith.minsi", *upper),
                builder.constant(op.step.value.data),
            ]
            set_origin(_move(builder, op, scf.ForOp, [*bounds, *initial]), Origin.STRUCTURED)
        case IfOp():
            _move(builder, op, scf.IfOp, [_holds(builder, op)])
        case ParallelOp():
            _lower_parallel(builder, op)
        case YieldOp():
            builder.op("scf.yield", op.operands)
            replace(op)


def _replace(op: Operation, values: Sequence[SSAValue]) -> None:
    pairs = zip(values, op.results, strict=True)
    replace(op, [named(value, result.name_hint) for value, result in pairs])


def _move(
    builder: Builder, op: Operation, kind: type[Operation], operands: Sequence[SSAValue]
) -> Operation:
    """Gives the op's regions to a new op of another kind."""
    regions = [op.detach_region(region) for region in op.regions]
    new = builder.insert(
        kind.create(operands=operands, result_types=op.result_types, regions=regions)
    )
    _replace(op, _like(op, new).results)
    return new


def _like(old: Operation, new: Operation) -> Operation:
    return keep(new) if KEEP in old.attributes else new


def _apply(builder: Builder, map: AffineMap, inputs: Sequence[SSAValue]) -> list[SSAValue]:
    dimensions, symbols = inputs[: map.num_dims], inputs[map.num_dims :]
    return [lower_expression(builder, result, dimensions, symbols) for result in map.results]


def _tightest(builder: Builder, pick: str, map: AffineMap, inputs: Sequence[SSAValue]) -> SSAValue:
    return reduce(lambda a, b: builder.compute(pick, a, b), _apply(builder, map, inputs))


def _holds(builder: Builder, op: IfOp) -> SSAValue:
    space = op.condition.data
    sides = tuple(each.lhs - each.rhs for each in space.constraints)
    values = _apply(builder, AffineMap(space.num_dims, space.num_symbols, sides), op.inputs)
    tests = [
        builder.compare(_PREDICATES[each.kind.value], value, 0)
        for each, value in zip(space.constraints, values, strict=True)
    ]
    return reduce(
        lambda a, b: builder.compute("arith.andi", a, b), tests or [builder.constant(1, i1)]
    )


def _delinearize(builder: Builder, op: DelinearizeOp) -> list[SSAValue]:
    (flat,), basis = op.split()
    parts: list[SSAValue] = []
    sizes: Sequence[Index] = basis[len(basis) - len(op.results) + 1 :]
    for size in reversed(sizes):
        flat, part = floor_divide(builder, flat, builder.value(size))
        parts.insert(0, part)
    return [flat, *parts]


def _may_overlap(aliases: Aliases, op: DmaOp) -> bool:
    source, target, _ = (end.array for end in op.split()[0])
    in_one_space = memref_type(source).memory_space == memref_type(target).memory_space
    return in_one_space and aliases.may_share(root_of(source), root_of(target))


def _lower_dma(builder: Builder, op: DmaOp, may_overlap: bool) -> None:
    """The copy is done at once. Its stride is that of the slower memory, whose space is lower."""
    (source, target, _), (count, *strided) = op.split()
    types = [memref_type(end.array) for end in (source, target)]
    spaces = [t.memory_space.value.data if isa(t.memory_space, IntegerAttr) else 0 for t in types]
    if any(not isinstance(type.layout, NoneAttr) for type in types):
        raise error(op, f"{op.name} needs memrefs with no layout. Use memref.copy on subviews.")
    if strided and spaces[0] == spaces[1]:
        raise error(
            op,
            f"{op.name} has a stride, but neither memref is the slower one that it applies to. "
            "Give the faster one a higher memory space.",
        )

    def start(end: Address) -> Index:
        return flatten(builder, _apply(builder, end.map, end.inputs), builder.sizes(end.array))

    def place(inner: Builder, end: Address, number: Index, space: int) -> Sequence[Index]:
        if strided and space == min(spaces):
            chunk, within = divide(inner, number, strided[1])
            number = inner.add(inner.mul(chunk, strided[0]), within)
        return unflatten(inner, inner.add(start(end), number), builder.sizes(end.array))

    inner = builder.inside(INDEX)
    number, element = inner.block.args[0], types[0].element_type
    if may_overlap:  # Each element must be read before it is overwritten.
        is_backward = builder.compare("sgt", start(target), start(source))
        mirrored = inner.sub(builder.sub(count, 1), number)
        number = inner.compute("arith.select", is_backward, mirrored, number)
    load = inner.op(
        "memref.load", [source.array, *place(inner, source, number, spaces[0])], [element]
    )
    inner.store(load.results[0], target.array, place(inner, target, number, spaces[1]))
    inner.op("scf.yield")
    set_origin(builder.op("scf.for", [0, count, 1], (), [inner.block]), Origin.STRUCTURED)
    replace(op)


def _lower_parallel(builder: Builder, op: ParallelOp) -> None:
    if not op.steps:  # With no counters, the body runs once.
        splice(op.body, op)
        return
    lower, upper = op.bounds()
    end = terminator_of(op.body)
    combiners = []
    for kind, type in zip(op.kinds, op.result_types, strict=True):
        inner = builder.inside(type, type)
        combined = inner.compute(f"arith.{_COMBINERS.get(kind, kind)}", *inner.block.args)
        inner.op("scf.reduce.return", [combined])
        combiners.append(inner.block)
    Builder.before(end).op("scf.reduce", end.operands, (), combiners)
    replace(end)
    loop = scf.ParallelOp(
        [_tightest(builder, "arith.maxsi", *bound) for bound in lower],
        [_tightest(builder, "arith.minsi", *bound) for bound in upper],
        [builder.constant(step.value.data) for step in op.steps],
        op.detach_region(0),
        [
            builder.constant(_start_of(kind, type), type)
            for kind, type in zip(op.kinds, op.result_types, strict=True)
        ],
    )
    _replace(op, builder.insert(_like(op, loop)).results)


PASSES: list[Pass[Unit]] = [
    Pass("lower-affine", lower_affine, "Turns affine loops and accesses into scf and memref.")
]


def _start_of(kind: str, type: Attribute) -> int | float:
    combiner = cast(Combiner, combiner_named(f"arith.{_COMBINERS.get(kind, kind)}"))
    return combiner.identity(type) or 0  # MLIR starts a sum from 0, and not from -0.
