"""Gives each kernel the subgroups that it was written for, whatever the device's are."""

import re
from collections.abc import Sequence

from xdsl.dialects.builtin import IntegerAttr, ModuleOp, i1, i32
from xdsl.ir import Operation, SSAValue

from kernelpad.ir.builder import Builder, constant_of, named, replace, walk
from kernelpad.ir.diagnostics import error
from kernelpad.ir.dialects import gpu_collectives as gpu
from kernelpad.lower.gpu import kernels_in, thread_count, thread_number

_USUAL_SIZE = 32
_DECLARED_SIZE = re.compile(r"(?:\bsubgroup_size|reqd_sub_group_size) = (?:array<i32: )?(\d+)")


def lower_subgroups(module: ModuleOp) -> None:
    for kernel in kernels_in(module):
        ops = [op for op in walk(kernel) if isinstance(op, gpu.Collective | gpu.SubgroupIdOp)]
        size = _subgroup_size(kernel, ops) if ops else 0
        for op in ops:
            builder = Builder.before(op)
            match op:
                case gpu.SubgroupIdOp():
                    replace(op, [_id(builder, op.name, size)])
                case gpu.RotateOp():
                    replace(op, _rotate(builder, op, size))
                case gpu.BroadcastOp():
                    replace(op, _broadcast(builder, op, size))
                case gpu.SubgroupReduceOp() if not op.size:
                    op.cluster_size = IntegerAttr(size, i32)


def declared_size(kernel: Operation) -> int | None:
    attributes = " ".join(f"{name} = {value}" for name, value in kernel.attributes.items())
    return int(found[1]) if (found := _DECLARED_SIZE.search(attributes)) else None


def _subgroup_size(kernel: Operation, ops: Sequence[Operation]) -> int:
    """The one that the kernel declares, else 32 or the widest that its ops name."""
    if (size := declared_size(kernel)) is not None:
        if size.bit_count() != 1 or size > 1024:
            raise error(kernel, f"a subgroup cannot have {size} threads. Use a power of two.")
        return size
    widths = [_USUAL_SIZE]
    for op in ops:
        if isinstance(op, gpu.ShuffleOp):
            widths.append(constant_of(op.width) or 0)
        elif isinstance(op, gpu.RotateOp):
            widths.append(op.width.value.data)
        elif isinstance(op, gpu.SubgroupReduceOp):
            widths.append(op.size * op.stride)
    return 1 << (min(max(widths), 1024) - 1).bit_length()


def _id(builder: Builder, name: str, size: int) -> SSAValue:
    if name == "gpu.subgroup_size":
        return builder.constant(size)
    if name == "gpu.num_subgroups":
        return builder.compute("arith.ceildivui", thread_count(builder), size)
    divide = "arith.remui" if name == "gpu.lane_id" else "arith.divui"
    return builder.compute(divide, thread_number(builder), size)


def _lane(builder: Builder, size: int) -> SSAValue:
    lane = builder.compute("arith.index_cast", _id(builder, "gpu.lane_id", size), type=i32)
    return named(lane, "lane")


def _read_lane(builder: Builder, value: SSAValue, lane: SSAValue, width: int) -> SSAValue:
    operands = [value, lane, builder.constant(width, i32)]
    types = [value.type, i1]
    return builder.op("gpu.shuffle", operands, types, mode=gpu.ShuffleMode("idx")).results[0]


def _rotate(builder: Builder, op: gpu.RotateOp, size: int) -> list[SSAValue]:
    lane, width = _lane(builder, size), op.width.value.data
    source = builder.compute("arith.andi", builder.add(lane, op.offset.value.data), width - 1)
    return [_read_lane(builder, op.value, source, width), builder.compare("ult", lane, width)]


def _broadcast(builder: Builder, op: gpu.BroadcastOp, size: int) -> list[SSAValue]:
    lane = op.lane or builder.compute(
        "gpu.subgroup_reduce",
        _lane(builder, size),
        op=gpu.Reduction("minui"),
        cluster_size=IntegerAttr(size, i32),
    )
    return [_read_lane(builder, op.value, lane, size)]
