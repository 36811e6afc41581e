"""Bufferizes the scf ops that carry tensors.

Where a region yields a changed copy of the tensor that it got, it is lent one buffer to change in
place, and carries nothing. Any other tensor is carried as a memref that its receiver owns.
"""

from collections.abc import Collection, Sequence
from typing import cast

from xdsl.dialects import scf
from xdsl.dialects.builtin import DenseArrayBase, i32
from xdsl.ir import Attribute, Block, BlockArgument, Operation, SSAValue

from kernelpad.ir.builder import Builder, replace, terminator_of
from kernelpad.ir.dialects.scf_forall import ForallOp, InParallelOp
from kernelpad.ir.dialects.shaped import AnyTensor, is_tensor
from kernelpad.tensors.arrays import memref_for
from kernelpad.tensors.destinations import BRANCHES, destination_of, updates_its_own
from kernelpad.tensors.slices import is_inserted, separate_source, write_slice
from kernelpad.tensors.storage import Buffer, Heap, Storage, assign

Results = Sequence[Buffer | SSAValue]


def retyped(type: Attribute) -> Attribute:
    return memref_for(type) if isinstance(type, AnyTensor) else type


def _lend(heap: Heap, tensor: BlockArgument, buffer: Buffer) -> None:
    storage = Storage(buffer.memref, tensor.block, is_visible=buffer.storage.is_visible)
    heap.bind(tensor, Buffer(buffer.memref, buffer.sizes, storage))


def receive(heap: Heap, op: Operation, tensor: BlockArgument, *, owned: bool) -> None:
    """Puts a memref argument after a tensor argument, which `finish` removes."""
    memref = tensor.block.insert_arg(memref_for(tensor.type), tensor.index + 1)
    builder = Builder.at_start(tensor.block, op)
    heap.bind(tensor, (heap.own if owned else heap.borrow)(builder, memref))


def _handed_over(heap: Heap, op: Operation, lent: Collection[int] = ()) -> list[SSAValue]:
    """The operands but for the lent ones, with a memref of its own for each tensor."""
    settled: set[int] = set()
    return [
        heap.take(op, place, settled) if is_tensor(value) else value
        for place, value in enumerate(op.operands)
        if place not in lent
    ]


def finish(heap: Heap, block: Block, lent: dict[int, Buffer]) -> None:
    """Bufferizes a block. `lent` has the buffers for some of its terminator's operands."""
    heap.visit(block)
    last = cast(Operation, block.last_op)
    operands = _handed_over(heap, last, lent)
    for place, buffer in lent.items():
        found = heap[last.operands[place]]
        if not isinstance(found, Buffer) or found.memref is not buffer.memref:
            assign(last, last, found, buffer.memref, as_loop=False)
    last.operands = operands
    _close(heap, block)


def _close(heap: Heap, block: Block) -> None:
    heap.free_the_dead(cast(Operation, block.last_op))
    for argument in reversed(block.args):
        if is_tensor(argument):
            block.erase_arg(argument)


def _rebuild(
    heap: Heap,
    builder: Builder,
    op: Operation,
    operands: Sequence[SSAValue],
    lent: dict[int, Buffer],
) -> Results:
    """The op again with its regions, less the results that stay in lent buffers."""
    twin = type(op).create(
        operands=operands,
        result_types=[retyped(r.type) for r in op.results if r.index not in lent],
        properties=op.properties,
        attributes=op.attributes,
        regions=[op.detach_region(region) for region in op.regions],
    )
    results = iter(builder.insert(twin).results)
    return [
        lent.get(old.index)
        or (heap.own(builder, next(results)) if is_tensor(old) else next(results))
        for old in op.results
    ]


def _for(heap: Heap, builder: Builder, op: scf.ForOp) -> Results:
    lent: dict[int, Buffer] = {}
    settled: set[int] = set()
    operands = list(op.operands[:3])
    in_place = [is_tensor(r) and updates_its_own(op, r.index) for r in op.results]
    for place, argument in enumerate(op.body.block.args[1:]):
        if in_place[place]:
            lent[place] = heap.writable(op, 3 + place, settled)
            _lend(heap, argument, lent[place])
        elif is_tensor(argument):
            operands.append(heap.take(op, 3 + place, settled))
            receive(heap, op, argument, owned=True)
        else:
            operands.append(op.iter_args[place])
    finish(heap, op.body.block, lent)
    return _rebuild(heap, builder, op, operands, lent)


def _while(heap: Heap, builder: Builder, op: scf.WhileOp) -> Results:
    operands = _handed_over(heap, op)
    for region in op.regions:
        for argument in filter(is_tensor, region.block.args):
            receive(heap, op, argument, owned=True)
        finish(heap, region.block, {})
    before, after = op.before_region.block, op.after_region.block
    condition, last = terminator_of(op.before_region), terminator_of(op.after_region)
    # A buffer that comes round again unchanged need not be carried at all.
    lent: dict[int, Buffer] = {}
    leaving = {after.args[result.index]: result.index for result in filter(is_tensor, op.results)}
    for entering, buffer in list(zip(before.args, operands, strict=True)):
        again = cast(BlockArgument, last.operands[entering.index])
        if again in leaving and condition.operands[1 + again.index] is entering:
            lent[leaving[again]] = heap.own(builder, buffer)
            del operands[entering.index]
            _drop(last, entering, buffer)
            _drop(condition, again, buffer, skip=1)
    return _rebuild(heap, builder, op, operands, lent)


def _drop(terminator: Operation, argument: BlockArgument, value: SSAValue, skip: int = 0) -> None:
    """Replaces a block's argument, and the operand that feeds it, by one value."""
    place = skip + argument.index
    terminator.operands = [*terminator.operands[:place], *terminator.operands[place + 1 :]]
    argument.replace_all_uses_with(value)
    argument.block.erase_arg(argument)


def _branches(heap: Heap, builder: Builder, op: Operation) -> Results:
    """A tensor that every branch changes becomes an operand, and an argument of each branch."""
    sources: dict[SSAValue, int] = {}
    for result in filter(is_tensor, op.results):
        if (source := destination_of(result)) is not None:
            sources.setdefault(source, result.index)
    for source in sources:
        for region in op.regions:
            argument = region.block.insert_arg(source.type, len(region.block.args))
            source.replace_uses_with_if(argument, lambda u, r=region: r.is_ancestor(u.operation))
    condition, settled = op.operands[0], set()
    op.operands = [condition, *sources]
    lent = {at: heap.writable(op, n, settled) for n, at in enumerate(sources.values(), start=1)}
    for region in op.regions:
        for argument, buffer in zip(region.block.args, lent.values(), strict=True):
            _lend(heap, argument, buffer)
        finish(heap, region.block, lent)
    return _rebuild(heap, builder, op, [condition], lent)


def _forall(heap: Heap, builder: Builder, op: ForallOp) -> Results:
    """A step may write only the slices that it inserts: the inserts are uses of all the rest."""
    block, first, settled = op.body.block, len(op.operands) - len(op.outputs), set()
    last = cast(InParallelOp, block.last_op)
    lent = {at: heap.writable(op, first + at, settled) for at in range(len(op.outputs))}
    for argument, buffer in zip(op.shared, lent.values(), strict=True):
        if any(insert.dest is argument for insert in last.inserts):
            _lend(heap, argument, buffer)
        else:
            heap.bind(argument, heap.borrow(builder, buffer.memref))
    heap.visit(block)
    pending = [insert for insert in last.inserts if not is_inserted(heap, insert)]
    for insert, source in [(each, separate_source(heap, last, each)) for each in pending]:
        write_slice(last, insert, source, cast(Buffer, heap[insert.dest]))
    for insert in last.inserts:
        replace(insert)
    _close(heap, block)
    counts = [len(op.lower), len(op.upper), len(op.steps), 0]
    op.properties["operandSegmentSizes"] = DenseArrayBase.from_list(i32, counts)
    return _rebuild(heap, builder, op, op.operands[:first], lent)


RULES = {
    "scf.for": _for,
    "scf.while": _while,
    "scf.forall": _forall,
    **dict.fromkeys(BRANCHES, _branches),
}
