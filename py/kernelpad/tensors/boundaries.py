"""Bufferizes where tensors meet other code: at functions, and at the program's own memrefs.

A function only reads its tensor arguments, and its caller owns the tensors that it returns.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, cast

from xdsl.dialects import func
from xdsl.dialects.builtin import FunctionType, MemRefType
from xdsl.ir import Block, Operation, Region, SSAValue, Use
from xdsl.traits import IsTerminator

from kernelpad.ir.builder import Builder, walk
from kernelpad.ir.dialects.bufferization import CloneOp, MaterializeOp, ToBufferOp, ToTensorOp
from kernelpad.ir.dialects.shaped import dynamic_part, is_tensor, item_of, static_part
from kernelpad.ir.symbols import callee_of
from kernelpad.ir.traits import PRINTS, accesses_of, ordered_deed
from kernelpad.ir.types import is_memref
from kernelpad.tensors.arrays import before, cast_to, sizes_of
from kernelpad.tensors.control import finish, receive, retyped
from kernelpad.tensors.storage import Buffer, Heap, Storage, Uniform, assign

FUNCTIONS = ("func.func", "gpu.func")
_KEEPERS = ("memref.dealloc", "memref.realloc", "bufferization.to_tensor")
Results = Sequence[Buffer | Uniform | SSAValue]


def bufferize_function(heap: Heap, op: Any) -> None:
    parts = (op.function_type.inputs, op.function_type.outputs)
    op.function_type = FunctionType.from_lists(*([*map(retyped, part)] for part in parts))
    for block in cast(Region, op.body).blocks:
        for argument in filter(is_tensor, block.args):
            receive(heap, op, argument, owned=False)
        finish(heap, block, {})


def _is_external(op: Operation) -> bool:
    return isinstance(op, func.CallOp) and not callee_of(op).body.blocks


def _call(heap: Heap, builder: Builder, op: Operation) -> Results:
    operands = [heap.read_plain(op, each) if is_tensor(each) else each for each in op.operands]
    call = builder.op(op.name, operands, [*map(retyped, op.result_types)], **op.properties)
    pairs = zip(op.results, call.results, strict=True)
    return [heap.own(builder, new) if is_tensor(old) else new for old, new in pairs]


def _uses_through(value: SSAValue, is_derived: Callable[[SSAValue], bool]) -> Iterator[Use]:
    """The uses of a value, and of those results of its users that may share its memory."""
    pending, seen = [value], {value}
    while pending:
        for use in pending.pop().uses:
            yield use
            found = [r for r in use.operation.results if is_derived(r) and r not in seen]
            seen.update(found)
            pending += found


def _span(op: Operation, users: Iterator[Operation]) -> list[Operation]:
    """The ops after this one in its block, as far as the last that holds one of the users."""
    block = cast(Block, op.parent)
    remaining = {block.find_ancestor_op_in_block(user) for user in users}
    span: list[Operation] = []
    following = op.next_op
    while remaining and following is not None:
        span.append(following)
        remaining.discard(following)
        following = following.next_op
    return span


def _may_write_memrefs(op: Operation) -> bool:
    if isinstance(op, func.CallOp):
        if _is_external(op) and op.callee.string_value().startswith("print"):
            return False
        symbols = cast(Block, callee_of(op).parent).ops
        if any(
            each.name == "memref.global" and "constant" not in each.properties for each in symbols
        ):
            return True
    is_opaque = ordered_deed(op) not in (None, PRINTS.deed) and any(map(is_memref, op.operands))
    return is_opaque or any(access.writes for access in accesses_of(op))


def _to_tensor(heap: Heap, builder: Builder, op: ToTensorOp) -> Results:
    """The tensor is the memref as it is now, so it needs a copy if that may change too soon."""
    span = _span(op, (use.operation for use in _uses_through(op.result, is_tensor)))
    if span and isinstance(span[-1], MaterializeOp):
        span.pop()
    home = op.parent if "writable" in op.properties else None
    storage = Storage(op.source, home, is_visible=True)
    buffer = Buffer(op.source, sizes_of(builder, op.source), storage)
    if not any(_may_write_memrefs(inner) for each in span for inner in walk(each)):
        return [buffer]
    heap.bind(op.result, buffer)
    return [heap.copy(op, op.result)]


def _to_buffer(heap: Heap, builder: Builder, op: ToBufferOp) -> Results:
    """The memref is the program's to write. It is freed here unless it may go further."""
    uses = list(_uses_through(op.result, is_memref))
    is_local = not any(_may_keep(use.operation) for use in uses)
    is_read_only = op.read_only or not any(_may_write_memrefs(use.operation) for use in uses)
    source = heap[op.source]
    if is_local and is_read_only and isinstance(source, Buffer) and _never_changes(source):
        return [cast_to(builder, source.memref, op.result.type)]
    memref = heap.take(op, 0, set())
    if is_local:
        span = _span(op, (use.operation for use in uses))
        last = cast(Operation, (span[-1] if span else op).next_op)
        before(last, op).op("memref.dealloc", [memref])
    return [cast_to(builder, memref, op.result.type)]


def _never_changes(buffer: Buffer) -> bool:
    """True for the whole of a constant or of an argument."""
    return buffer.storage.home is None and not buffer.storage.is_visible and not buffer.path


def _may_keep(op: Operation) -> bool:
    """True if a memref may outlive the op's block through it, or be freed by it."""
    if isinstance(op, func.CallOp):
        return not _is_external(op)
    return bool(op.has_trait(IsTerminator) or op.name in _KEEPERS or op.name.startswith("scf."))


def _materialize(heap: Heap, builder: Builder, op: MaterializeOp) -> Results:
    """Only a memref can tell where a tensor lies."""
    source, results = heap[op.source], []
    if is_tensor(op.dest):
        dest = heap.in_place(op, 1, {0})
        if dest is None or not dest.storage.is_visible:
            return [source]
        target, results = dest.memref, [dest]
    else:
        target = op.dest
    if not isinstance(source, Buffer) or source.memref is not target:
        assign(op, op, source, target, as_loop=False)
    return results


def _clone(heap: Heap, builder: Builder, op: CloneOp) -> Results:
    sizes = sizes_of(builder, op.source)
    type = MemRefType(item_of(op.source.type), static_part(sizes))
    clone = builder.allocate("memref.alloc", type, dynamic_part(sizes))
    builder.op("memref.copy", [op.source, clone])
    return [cast_to(builder, clone, op.result.type)]


RULES = {
    "func.call": _call,
    "bufferization.to_tensor": _to_tensor,
    "bufferization.to_buffer": _to_buffer,
    "bufferization.materialize_in_destination": _materialize,
    "bufferization.clone": _clone,
    "bufferization.dealloc_tensor": lambda *_: [],
}
