"""Has each invocation run several threads of a block that is too large and has barriers.

By now all threads take the same way to each barrier. So the code between two barriers is written
out once for each thread, and a loop or branch around a barrier carries the values of them all.
"""

from collections.abc import Sequence

from xdsl.ir import Block, Operation, Region, SSAValue

from kernelpad.ir.builder import Builder, body_of, find, named, terminator_of, walk
from kernelpad.ir.dialects import gpu
from kernelpad.ir.dialects.device_ops import UniformLoadOp
from kernelpad.ir.traits import allocated_by
from kernelpad.ir.types import in_workgroup_space
from kernelpad.legalize.geometry import rounds_of
from kernelpad.legalize.kernel import Kernel

Copies = Sequence[dict[SSAValue, SSAValue]]

# How many of an op's first operands steer it, and so are the same for all threads.
_CONTROLS = {"scf.for": 3, "scf.if": 1, "scf.index_switch": 1, "scf.condition": 1}


def jam_threads(kernel: Kernel) -> None:
    function, rounds = kernel.function, rounds_of(kernel.variant)
    if rounds == 1 or not find(function, gpu.BarrierOp):
        return
    old = body_of(function.body)
    builder = Builder.before(terminator_of(function.body))
    builder.origin = function
    ids = [op for op in walk(function) if op.name == "gpu.thread_id"]
    first, stride = builder.id("thread_id", 0), kernel.variant.invocations or 0
    threads = [
        named(builder.value(builder.add(first, n * stride)), "thread") for n in range(rounds)
    ]
    copies: Copies = [{op.results[0]: thread for op in ids} for thread in threads]
    _jam(builder, [op for op in old if op not in ids], copies)
    for op in reversed(old):
        op.detach()
        op.erase()


def _is_shared(op: Operation) -> bool:
    return isinstance(op, gpu.BarrierOp | UniformLoadOp) or any(
        in_workgroup_space(array.type) for array in allocated_by(op)
    )


def _jam(builder: Builder, ops: Sequence[Operation], copies: Copies) -> None:
    run: list[Operation] = []
    for op in (*ops, None):
        if op is not None and not (_is_shared(op) or find(op, gpu.BarrierOp)):
            run.append(op)
            continue
        for mapping in copies:
            for each in run:
                builder.keep(each.clone(mapping))
        run = []
        if op is not None and op.regions:
            _widen(builder, op, copies)
        elif op is not None:
            made = builder.keep(op.clone(copies[0]))
            for mapping in copies:
                mapping.update(zip(op.results, made.results, strict=True))


def _operands(op: Operation, copies: Copies) -> list[SSAValue]:
    count = _CONTROLS.get(op.name, 0)
    own = [mapping.get(value, value) for mapping in copies for value in op.operands[count:]]
    return [*(copies[0].get(value, value) for value in op.operands[:count]), *own]


def _bind(old: Sequence[SSAValue], new: Sequence[SSAValue], common: int, copies: Copies) -> None:
    count = len(old) - common
    for number, mapping in enumerate(copies):
        values = [*new[:common], *new[common + number * count :][:count]]
        mapping.update((a, named(b, a.name_hint)) for a, b in zip(old, values, strict=True))


def _widen(builder: Builder, op: Operation, copies: Copies) -> None:
    common, regions = int(op.name == "scf.for"), []
    for region in op.regions:
        regions.append(Region())
        for block in region.blocks:
            types = [*block.arg_types]
            inner = Builder(Block(arg_types=types[:common] + types[common:] * len(copies)), op)
            _bind(block.args, inner.block.args, common, copies)
            _jam(inner, body_of(region), copies)
            end = inner.origin = terminator_of(region)
            inner.op(end.name, _operands(end, copies))
            regions[-1].add_block(inner.block)
    builder.origin = op
    wide = type(op).create(
        operands=_operands(op, copies),
        result_types=[*op.result_types] * len(copies),
        properties=op.properties,
        attributes=op.attributes,
        regions=regions,
    )
    _bind(op.results, builder.insert(wide).results, 0, copies)
