"""Turns each `linalg.generic` on memrefs into a loop nest."""

from collections.abc import Sequence
from typing import cast

from xdsl.dialects import func
from xdsl.ir import Operation, SSAValue
from xdsl.ir.affine import AffineMap

from kernelpad.analysis.aliases import Aliases, root_of
from kernelpad.ir.builder import (
    Builder,
    Index,
    body_of,
    captured_by,
    find,
    named,
    replace,
    terminator_of,
    walk,
)
from kernelpad.ir.dialects.linalg.structured import GenericOp, IndexOp
from kernelpad.ir.origins import Origin, origin_of, set_origin
from kernelpad.ir.simplify import remove_dead_code
from kernelpad.ir.symbols import callee_of
from kernelpad.ir.traits import ASSERTS, accesses_of, allocated_by, ordered_deed
from kernelpad.ir.types import is_memref
from kernelpad.ir.unit import Unit
from kernelpad.lower.arithmetic import lower_expression
from kernelpad.tensors.arrays import independent_dimensions, load, sizes_of
from kernelpad.tensors.sizes import checked_extents

_LETTERS = "ijklmnpqrstuvw"
_MAX_CALL_DEPTH = 2


def lower_generics(unit: Unit) -> None:
    for op in reversed(find(unit.module, GenericOp)):
        _lower(unit, op)
        unit.uses.add("scf")
    remove_dead_code(unit.module)


def _lower(unit: Unit, op: GenericOp) -> None:
    builder, maps = Builder.before(op), op.maps()
    shapes = [sizes_of(builder, operand) for operand in op.operands]
    extents, body = checked_extents(builder, op, shapes), op.regions[0]
    inner_ops = walk(op)[1:]
    # A body that prints or stores sees the points in the order that MLIR's own loops take.
    is_quiet = _is_quiet(op, _MAX_CALL_DEPTH)
    parallel = independent_dimensions(maps[len(op.inputs) :]) if is_quiet else []
    is_planned = origin_of(op) is Origin.PLANNED
    is_reordered = parallel != list(range(len(parallel)))
    if is_reordered and not is_planned and _may_overlap(unit, op, maps):
        parallel = []  # So does one that may meet its own results.
    serial = [dimension for dimension in range(len(extents)) if dimension not in parallel]
    counters: dict[int, SSAValue] = {}
    if is_quiet and is_planned and (parallel or not serial):
        upper = [extents[dimension] for dimension in parallel] or [1]
        builder = _marked(builder.parallel([0] * len(upper), upper), Origin.PLANNED)
        counters |= zip(parallel, builder.block.args, strict=False)
    else:
        serial = [*parallel, *serial]
        if not serial:
            builder = _serial_loop(builder, 1)
    for dimension in serial:
        builder = _serial_loop(builder, extents[dimension])
        counters[dimension] = builder.block.args[0]
    point = [counters[dimension] for dimension in range(len(extents))]
    for counter, name in zip(point, op.counter_names() or _LETTERS, strict=False):
        counter.name_hint = name if SSAValue.is_valid_name(name) else None

    indices = [[lower_expression(builder, e, point, ()) for e in map.results] for map in maps]
    for argument, operand, at in zip(body.block.args, op.operands, indices, strict=True):
        if argument.first_use is not None:
            element = load(builder, operand, at) if is_memref(operand) else operand
            argument.replace_all_uses_with(element)
            if element is not operand:
                named(element, argument.name_hint)
    for each in inner_ops:
        if isinstance(each, IndexOp):
            replace(each, [point[each.dim.value.data]])
    for each in body_of(body):
        each.detach()
        builder.keep(each)
    results = zip(terminator_of(body).operands, op.outputs, indices[len(op.inputs) :], strict=True)
    for value, output, at in results:
        builder.store(value, output, at)
    replace(op)


def _may_overlap(unit: Unit, op: GenericOp, maps: Sequence[AffineMap]) -> bool:
    """True if an output may share memory with anything else that the op reads or writes."""
    aliases = Aliases(unit)
    used = {(array, map) for array, map in zip(op.operands, maps, strict=True) if is_memref(array)}
    outputs = zip(op.outputs, maps[len(op.inputs) :], strict=True)
    hidden = [(array, None) for array in captured_by(op) if is_memref(array)]
    return any(
        not aliases.is_injective(output[0])
        or any(
            aliases.may_share(root_of(output[0]), root_of(other[0]))
            for other in (*used - {output}, *hidden)
        )
        for output in outputs
    )


def _is_quiet(root: Operation, calls: int) -> bool:
    for op in walk(root)[1:]:
        if isinstance(op, func.CallOp):
            callee = callee_of(op)
            if not (calls and callee.body.blocks and _is_quiet(callee, calls - 1)):
                return False
        elif (
            ordered_deed(op) not in (None, ASSERTS.deed)
            or allocated_by(op)
            or any(access.writes for access in accesses_of(op))
        ):
            return False
    return True


def _marked(body: Builder, origin: Origin) -> Builder:
    set_origin(cast(Operation, body.block.parent_op()), origin)
    return body


def _serial_loop(builder: Builder, count: Index) -> Builder:
    bodies: list[Builder] = []
    builder.loop(0, count, 1, [], lambda inner, *_: bodies.append(inner) or [])
    return _marked(Builder.at_start(bodies[0].block, builder.origin), Origin.STRUCTURED)
