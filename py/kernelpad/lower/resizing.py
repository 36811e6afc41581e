"""`memref.reshape` and `memref.realloc`, in terms of views, allocations and copies."""

from collections.abc import Sequence

from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType, StridedLayoutAttr
from xdsl.ir import Operation, SSAValue

from kernelpad.ir.builder import Builder, Index, replace
from kernelpad.ir.dialects.memref import ReinterpretCastOp, SubviewOp
from kernelpad.ir.types import INDEX, layout_of, memref_type, shape_of


def lower_reshape(op: Operation) -> None:
    builder, (source, shape), type = Builder.before(op), op.operands, memref_type(op.results[0])
    sizes: list[Index] = []
    for axis, size in enumerate(shape_of(type)):
        if size is None and (size := builder.load(shape, [axis])).type != INDEX:
            size = builder.compute("arith.index_cast", size, type=INDEX)
        sizes.append(size)
    replace(op, [dense_view(builder, source, sizes, type)])


def dense_view(
    builder: Builder, source: SSAValue, sizes: Sequence[Index], type: MemRefType
) -> SSAValue:
    strides: list[Index] = []
    stride: Index = 1
    for size in reversed(sizes):
        strides.insert(0, stride)
        stride = builder.mul(stride, size)
    view = ReinterpretCastOp.from_dynamic(source, [0], sizes, strides, type)
    return builder.insert(view).result


def lower_realloc(op: Operation) -> None:
    builder, source, type = Builder.before(op), op.operands[0], memref_type(op.results[0])
    target = builder.allocate("memref.alloc", type, op.operands[1:])
    (old,), (new,) = builder.sizes(source), builder.sizes(target)
    kept = builder.compute("arith.minsi", builder.value(old), builder.value(new))
    parts = []
    for array in (source, target):
        layout = StridedLayoutAttr(layout_of(memref_type(array))[1], 0)
        part = MemRefType(type.element_type, [DYNAMIC_INDEX], layout, type.memory_space)
        parts.append(builder.insert(SubviewOp.get(array, [0], [kept], [1], part)).result)
    builder.op("memref.copy", parts)
    builder.op("memref.dealloc", [source])
    replace(op, [target])
