"""Removes `memref.view` and `gpu.dynamic_shared_memory`, since no memory here is bytes.

Views that may overlap share one array. If they differ in type, it holds integers as wide as the
narrowest of them, and each access takes its element apart or puts it together. For ops that
take a whole view, `byte_copies.py` stands a copy in.
"""

import math
from collections.abc import Sequence
from typing import cast

from xdsl.dialects import memref
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    IntegerType,
    MemRefType,
    ModuleOp,
    NoneAttr,
    StridedLayoutAttr,
    i8,
)
from xdsl.ir import Attribute, Operation, SSAValue

from kernelpad.ir.builder import (
    AnyOp,
    Builder,
    Index,
    as_index,
    constant_of,
    find,
    named,
    producer,
    replace,
)
from kernelpad.ir.diagnostics import error
from kernelpad.ir.dialects import gpu_launch
from kernelpad.ir.dialects.gpu_collectives import DynamicSharedMemoryOp
from kernelpad.ir.dialects.memref import mixed
from kernelpad.ir.dialects.memref_view import ViewOp
from kernelpad.ir.symbols import kernel_of
from kernelpad.ir.types import (
    FLOAT_BITS,
    HOST_SCALARS,
    INDEX,
    WORKGROUP,
    element_of,
    memref_type,
    name_of,
    shape_of,
)
from kernelpad.lower.bits import from_pieces, to_pieces
from kernelpad.lower.byte_copies import Sites, sites_of, stand_in
from kernelpad.lower.gpu import kernels_in

_Access = memref.LoadOp | memref.StoreOp


def lower_byte_views(module: ModuleOp) -> None:
    for kernel in kernels_in(module):
        if ops := find(kernel, DynamicSharedMemoryOp):
            ops[0].detach()
            Builder.at_start(kernel.body.block, kernel).keep(ops[0])
            for op in ops[1:]:
                replace(op, ops[0].results)
            if not _users(ops[0].result, ViewOp):
                replace(ops[0], [_launch_bytes(module, ops[0], i8)])
    for view in find(module, ViewOp):
        if (conversion := producer(view.source, "memref.memory_space_cast")) and _only_viewed(
            conversion.results[0]
        ):
            replace(conversion, conversion.operands)
    for source in dict.fromkeys(view.source for view in find(module, ViewOp)):
        _lower_views_of(module, source)


def _users(value: SSAValue, kind: type[AnyOp]) -> list[AnyOp]:
    return [use.operation for use in value.uses if isinstance(use.operation, kind)]


def _only_viewed(array: SSAValue) -> bool:
    return len(_users(array, ViewOp)) == array.uses.get_length()


def _lower_views_of(module: ModuleOp, source: SSAValue) -> None:
    views = _users(source, ViewOp)
    frees = _users(source, memref.DeallocOp)
    origin = producer(source, "memref.alloc", "memref.alloca", DynamicSharedMemoryOp.name)
    if origin is None or len(views) + len(frees) < source.uses.get_length():
        if isinstance(origin, DynamicSharedMemoryOp):
            replace(origin, [source := _launch_bytes(module, origin, i8)])
        for view in views:  # Something else may see the bytes, so they stay.
            _redirect(view, source, 0)
        return
    for free in [free for view in views for free in _users(view.result, memref.DeallocOp)]:
        free.operands = [source]
        frees.append(free)
    for group, start, end in _overlapping(views):
        elements = {element_of(view.result.type) for view in group}
        element = min(elements, key=_bytes)
        if len(elements) > 1:
            element = IntegerType(8 * _bytes(element))
        count = None if end is None else (end - start) // _bytes(element)
        name = group[0].result.name_hint
        if isinstance(origin, DynamicSharedMemoryOp) and count is not None:
            array = _reserve(module, origin, element, count, start, name)
        else:
            array = named(_allocate(module, origin, element, count), name)
        for free in frees:
            Builder.before(free).op("memref.dealloc", [array])
        for view, sites in [(view, _sites(view, group, element)) for view in group]:
            _redirect(view, array, start, sites)
    for free in frees:
        replace(free)
    origin.detach()
    origin.erase()


def _sites(view: ViewOp, group: Sequence[ViewOp], piece: Attribute) -> Sites | None:
    """Where a copy must stand in for the view, if it needs one and can have one."""
    element = element_of(view.result.type)
    if (
        name_of(element) not in FLOAT_BITS
        or element == piece
        or _bytes(element) != _bytes(piece)
        or view.sizes
        or all(isinstance(use.operation, _Access) for use in view.result.uses)
    ):
        return None
    return sites_of(view.result, [other.result for other in group if other is not view])


def _reserve(
    module: ModuleOp,
    origin: Operation,
    element: Attribute,
    count: int,
    start: int,
    name: str | None,
) -> SSAValue:
    """`count` elements from byte `start` on. Those past what the launches ask for do not exist."""
    sizes = [
        each.shared_bytes and constant_of(each.shared_bytes) for each in _launches(module, origin)
    ]
    existing = count
    if sizes and None not in sizes:
        existing = min(count, max(0, max(cast(list[int], sizes)) - start) // _bytes(element))
    builder, space = Builder.before(origin), memref_type(origin.results[0]).memory_space
    array = builder.local(MemRefType(element, [existing], memory_space=space), shared=True)
    type = MemRefType(element, [count], memory_space=memref_type(array).memory_space)
    return named(_reshaped(builder, named(array, name), type, 0, [count], [1]), name)


def _launches(module: ModuleOp, op: Operation) -> Sequence[gpu_launch.Launch]:
    """Of the kernel that starts with this op."""
    if isinstance(kernel := op.parent_op(), gpu_launch.LaunchOp):
        return [kernel]
    return [each for each in find(module, gpu_launch.LaunchFuncOp) if kernel_of(each) is kernel]


def _bytes(element: Attribute) -> int:
    return -(-HOST_SCALARS[name_of(element)] // 8)


def _overlapping(views: Sequence[ViewOp]) -> list[tuple[list[ViewOp], int, int | None]]:
    """Groups of views that share no byte with each other, with the bytes that each spans."""
    if any(view.sizes or constant_of(view.shift) is None for view in views):
        return [(list(views), 0, None)]
    groups: list[tuple[list[ViewOp], int, int | None]] = []
    for view in sorted(views, key=lambda view: constant_of(view.shift)):
        type, start = memref_type(view.result), constant_of(view.shift)
        end = start + type.element_count() * _bytes(type.element_type)
        if groups and start < (reach := groups[-1][2] or 0):
            groups[-1] = [*groups[-1][0], view], groups[-1][1], max(reach, end)
        else:
            groups.append(([view], start, end))
    return groups


def _allocate(
    module: ModuleOp, origin: Operation, element: Attribute, count: int | None
) -> SSAValue:
    builder, space = Builder.before(origin), memref_type(origin.results[0]).memory_space
    if isinstance(origin, DynamicSharedMemoryOp):
        return _launch_bytes(module, origin, element)
    if count is None and not origin.operands:
        count = memref_type(origin.results[0]).element_count() // _bytes(element)
    sizes = [] if count is not None else [_in_elements(builder, origin.operands[0], element)]
    type = MemRefType(element, [DYNAMIC_INDEX if count is None else count], memory_space=space)
    return builder.allocate(origin.name, type, sizes)


def _in_elements(builder: Builder, count: Index, element: Attribute) -> SSAValue:
    return builder.compute("arith.divsi", count, _bytes(element))


def _launch_bytes(module: ModuleOp, op: Operation, element: Attribute) -> SSAValue:
    """The bytes that the launch asks for, as an array that it hands to the kernel."""
    type = MemRefType(element, [DYNAMIC_INDEX], memory_space=WORKGROUP)

    def allocate(launch: gpu_launch.Launch) -> SSAValue:
        if launch.shared_bytes is None:
            raise error(
                launch,
                "this kernel uses gpu.dynamic_shared_memory. Give its launch a "
                "dynamic_shared_memory_size.",
            )
        builder = Builder.before(launch)
        count = builder.compute("arith.index_cast", launch.shared_bytes, type=INDEX)
        sizes = [_in_elements(builder, count, element)]
        return named(builder.allocate("memref.alloc", type, sizes), "dynamic")

    kernel = op.parent_op()
    if isinstance(kernel, gpu_launch.LaunchOp):
        return allocate(kernel)
    assert isinstance(kernel, gpu_launch.FuncOp)
    launches = cast(list[gpu_launch.LaunchFuncOp], _launches(module, op))
    if not launches:
        raise error(
            op, "only a launch can size this memory. Add one, or give its views fixed sizes."
        )
    for launch in launches:
        Builder.before(launch).insert(launch.with_arguments([*launch.arguments, allocate(launch)]))
        replace(launch)
    argument = kernel.body.block.insert_arg(type, len(kernel.body.block.args))
    kernel.update_type()
    return named(argument, "dynamic")


def _redirect(view: ViewOp, array: SSAValue, start: int, sites: Sites | None = None) -> None:
    """`array` begins at byte `start` of the view's source."""
    builder, type, piece = Builder.before(view), memref_type(view.result), element_of(array.type)
    shift = builder.sub(as_index(view.shift), start)
    offset = (
        shift // _bytes(piece) if isinstance(shift, int) else _in_elements(builder, shift, piece)
    )
    sizes: list[Index] = list(mixed(type.get_shape(), view.sizes))
    strides: list[Index] = [_bytes(type.element_type) // _bytes(piece)] * len(sizes)
    for axis in reversed(range(len(sizes) - 1)):
        strides[axis] = builder.mul(strides[axis + 1], sizes[axis + 1])
    if piece == type.element_type:
        replace(view, [_reshaped(builder, array, type, offset, sizes, strides)])
        return
    if sites is not None:
        bits = _reshaped(builder, array, MemRefType(piece, type.shape), offset, sizes, strides)
        replace(view, [stand_in(view.result, bits, array, sites)])
        return
    for op in [use.operation for use in view.result.uses]:
        if isinstance(op, memref.DimOp) and (axis := constant_of(op.index)) in range(len(sizes)):
            replace(op, [builder.value(sizes[axis])])
        else:
            _access_in_pieces(op, array, offset, strides)
    view.detach()
    view.erase()


def _reshaped(
    builder: Builder,
    array: SSAValue,
    type: MemRefType,
    offset: Index,
    sizes: list[Index],
    strides: list[Index],
) -> SSAValue:
    if offset == 0 and array.type == type and None not in shape_of(type):
        return array
    static = [stride if isinstance(stride, int) else None for stride in strides]
    layout = NoneAttr() if offset == 0 else StridedLayoutAttr(static, None)
    result = MemRefType(type.element_type, type.shape, layout, memref_type(array).memory_space)
    op = memref.ReinterpretCastOp.from_dynamic(array, [offset], sizes, strides, result)
    return builder.insert(op).result


def _access_in_pieces(op: Operation, array: SSAValue, offset: Index, strides: list[Index]) -> None:
    if not isinstance(op, _Access) or element_of(op.memref.type) == INDEX:
        raise error(
            op,
            "these bytes are viewed as several types, so this view can only be loaded from and "
            "stored to, and not as index. Give each type its own memory.",
        )
    builder, element, piece = Builder.before(op), element_of(op.memref.type), element_of(array.type)
    for index, stride in zip(op.indices, strides, strict=True):
        offset = builder.add(offset, builder.mul(index, stride))
    count = math.ceil(_bytes(element) / _bytes(piece))
    places = [[builder.add(offset, n)] for n in range(count)]
    if isinstance(op, memref.LoadOp):
        replace(op, [from_pieces(builder, [builder.load(array, at) for at in places], element)])
    else:
        for value, at in zip(to_pieces(builder, op.value, piece), places, strict=True):
            builder.store(value, array, at)
        replace(op)
