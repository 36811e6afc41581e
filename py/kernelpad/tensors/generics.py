"""Bufferizes `linalg.generic`."""

from collections.abc import Sequence
from typing import NamedTuple

from xdsl.ir import SSAValue
from xdsl.ir.affine import AffineMap

from kernelpad.ir.builder import Builder, body_of, terminator_of
from kernelpad.ir.dialects.linalg.structured import GenericOp, plain_dimensions
from kernelpad.ir.dialects.shaped import extents_of, is_ranked, is_tensor
from kernelpad.ir.origins import Origin, set_origin
from kernelpad.ir.types import is_memref
from kernelpad.tensors.arrays import add_generic
from kernelpad.tensors.storage import Buffer, Heap, Uniform, is_overwritten, is_pointwise


class _Input(NamedTuple):
    value: SSAValue
    map: AffineMap
    element: SSAValue


def bufferize_generic(heap: Heap, builder: Builder, op: GenericOp) -> Sequence[Buffer | Uniform]:
    if (value := _deferrable_fill(heap, op)) is not None:
        return [Uniform(value, heap[op.outputs[0]].sizes, op)]
    maps, block, count = op.maps(), op.regions[0].block, len(op.inputs)
    inputs = list(map(_Input, op.inputs, maps, block.args))
    results: list[Buffer] = []
    outputs: list[SSAValue] = []
    settled: set[int] = set()
    elements = list(block.args[count:])
    for place, output in enumerate(op.outputs, start=count):
        if not is_tensor(output):
            outputs.append(output)
            continue
        buffer = heap.in_place(op, place, settled)
        if buffer is None and is_pointwise(op, place):
            # Rather than copy the old contents, read them from where they are.
            buffer, old = heap.blank(op, output), elements[place - count]
            if is_overwritten(op, place):
                settled.add(place)
            else:
                inputs.append(_Input(output, maps[place], old))
        elif buffer is None:
            buffer = heap.copy(op, output)
            settled.add(place)
        results.append(buffer)
        outputs.append(buffer.memref)
    heap.visit_bodies(op)
    inputs = _bufferize_inputs(heap, op, inputs, maps[count:])

    inner = builder.inside(*(each.element.type for each in inputs), *(e.type for e in elements))
    for old, new in zip([*(i.element for i in inputs), *elements], inner.block.args, strict=True):
        new.name_hint = old.name_hint
        old.replace_all_uses_with(new)
    for each in list(block.ops):
        each.detach()
        inner.keep(each)
    new_maps = [*(each.map for each in inputs), *maps[count:]]
    values = [each.value for each in inputs]
    generic = add_generic(builder, values, outputs, new_maps, inner.block, op.counter_names())
    is_visible = any(result.storage.is_visible for result in results)
    reads_memrefs = any(map(is_memref, op.inputs))
    if len(results) == len(outputs) and not (is_visible and reads_memrefs):
        set_origin(generic, Origin.PLANNED)
    return results


def _bufferize_inputs(
    heap: Heap, op: GenericOp, inputs: Sequence[_Input], output_maps: Sequence[AffineMap]
) -> list[_Input]:
    """A uniform tensor is never read, and stays as an operand only for the sake of its shape."""
    is_static = all(None not in extents_of(type) for type in op.operand_types)
    kept: list[_Input] = []
    for place, each in enumerate(inputs):
        contents = heap[each.value] if is_tensor(each.value) else None
        if not isinstance(contents, Uniform):
            kept.append(each if contents is None else each._replace(value=contents.memref))
            continue
        if contents.value is not None:
            each.element.replace_all_uses_with(contents.value)
        others = [*(other.map for other in (*kept, *inputs[place + 1 :])), *output_maps]
        sized = {dimension for map in others for dimension in plain_dimensions(map)}
        is_needless = is_static and sized >= set(range(each.map.num_dims))
        if each.element.first_use is not None or not is_needless:
            kept.append(each._replace(value=heap.blank(op, each.value).memref))
    return kept


def _deferrable_fill(heap: Heap, op: GenericOp) -> SSAValue | None:
    """The value of a fill that each generic that uses it had better repeat than copy."""
    if len(op.outputs) != 1 or not op.results or body_of(op.regions[0]):
        return None
    (value,), arguments = terminator_of(op.regions[0]).operands, op.regions[0].block.args
    if value in arguments:
        value = op.operands[arguments.index(value)]
    users = [use.operation for use in op.results[0].uses]
    place = len(op.inputs)
    is_deferrable = (
        not any(is_ranked(each.type) for each in (value, *op.inputs))
        and users
        and all(isinstance(user, GenericOp) for user in users)
        and is_pointwise(op, place)
        and heap.in_place(op, place) is None
    )
    return value if is_deferrable else None
