"""Tracks which memory holds each tensor, and whether an op may overwrite it.

Ops are erased as they are bufferized, in order, so the uses that a tensor still has are exactly
those yet to run. That is all the liveness analysis there is.
"""

from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, cast

from xdsl.dialects.builtin import (
    MemRefType,
    ModuleOp,
    StringAttr,
    SymbolRefAttr,
    TensorType,
    UnitAttr,
)
from xdsl.ir import Block, Operation, SSAValue, Use
from xdsl.ir.affine import AffineConstantExpr

from kernelpad.ir.builder import Builder, Index, captured_by, constant_of, named, producer
from kernelpad.ir.diagnostics import error
from kernelpad.ir.dialects.builtin import SplatAttr
from kernelpad.ir.dialects.linalg.structured import GenericOp, plain_dimensions
from kernelpad.ir.dialects.shaped import dynamic_part, is_ranked, is_tensor, item_of, static_part
from kernelpad.ir.dialects.tensor.slices import AnyInsertSliceOp, SliceOp
from kernelpad.ir.symbols import symbol_name
from kernelpad.ir.types import is_complex, shape_of
from kernelpad.tensors.arrays import (
    add_assignment,
    before,
    cast_to,
    identity_of,
    is_plain,
    memref_for,
    sizes_of,
)

Path = tuple[Hashable, ...]  # The slices that lead from a storage to a part of it.


@dataclass(eq=False)
class Storage:
    """An allocation, or as much of one as a region or a function was lent."""

    root: SSAValue
    home: Block | None = None  # Only its own ops may write: an inner block may run many times.
    is_owned: bool = False  # Its home frees it, or hands it on.
    is_visible: bool = False  # The program has it as a memref too.
    tensors: list[SSAValue] = field(default_factory=list)


@dataclass(frozen=True)
class Buffer:
    memref: SSAValue
    sizes: Sequence[Index]
    storage: Storage
    path: Path = ()


@dataclass(frozen=True)
class Uniform:
    """A tensor that has no memory yet: one value throughout, or undefined."""

    value: SSAValue | None
    sizes: Sequence[Index]
    origin: Operation


def step_of(op: SliceOp, whole: Sequence[Index]) -> Hashable:
    return tuple(tuple(map(identity_of, part)) for part in (whole, *op.slice))


def is_pointwise(op: GenericOp, operand: int) -> bool:
    """True if each element of the operand belongs to exactly one point of the op."""
    map, shape = op.maps()[operand], shape_of(op.operands[operand].type)
    dimensions = [
        -1 if dimension is None else dimension
        for dimension, index, size in zip(plain_dimensions(map), map.results, shape, strict=True)
        if not (size == 1 and isinstance(index, AffineConstantExpr))
    ]
    return sorted(dimensions) == list(range(map.num_dims))


def is_overwritten(op: Operation, operand: int) -> bool:
    """True for an output whose old contents do not matter."""
    return (
        isinstance(op, GenericOp)
        and operand >= len(op.inputs)
        and op.regions[0].block.args[operand].first_use is None
        and is_pointwise(op, operand)
    )


def assign(
    anchor: Operation,
    origin: Operation,
    source: Buffer | Uniform,
    target: SSAValue,
    *,
    as_loop: bool,
) -> None:
    """A loop can fuse with its neighbours; `memref.copy` runs wherever the data is."""
    if isinstance(source, Uniform):
        if source.value is not None:
            add_assignment(before(anchor, source.origin), source.value, target)
    elif as_loop:
        add_assignment(before(anchor, origin), source.memref, target)
    else:
        before(anchor, origin).op("memref.copy", [source.memref, target])


class Heap:
    """In its methods, `op` is the op being bufferized, and new ops go before it.

    `settled` lists those of its operands that have been copied already, and so no longer count.
    """

    def __init__(self, module: ModuleOp) -> None:
        self._module = module
        self._symbols = {symbol_name(op) for op in module.ops}
        self._contents: dict[SSAValue, Buffer | Uniform] = {}
        self._owned: dict[Block, list[Storage]] = {}

    def visit(self, block: Block) -> None:
        """Bufferizes a block, all but its terminator."""
        raise NotImplementedError

    def visit_bodies(self, op: Operation) -> None:
        """Bufferizes regions that run for each element."""
        for tensor in filter(is_tensor, captured_by(op)):  # Or each point would allocate it.
            if isinstance(contents := self[tensor], Uniform) and contents.value is None:
                self.bind(tensor, self.borrow(Builder.before(op), self.blank(op, tensor).memref))
        for region in op.regions:
            self.visit(region.block)

    def __getitem__(self, tensor: SSAValue) -> Buffer | Uniform:
        return self._contents[tensor]

    def bind(self, tensor: SSAValue, contents: Buffer | Uniform) -> None:
        self._contents[tensor] = contents
        if isinstance(contents, Buffer):
            named(contents.memref, tensor.name_hint)
            if contents.storage.home is not None:
                contents.storage.tensors.append(tensor)

    def borrow(self, builder: Builder, memref: SSAValue) -> Buffer:
        return Buffer(memref, sizes_of(builder, memref), Storage(memref))

    def own(self, builder: Builder, memref: SSAValue) -> Buffer:
        storage = Storage(memref, builder.block, is_owned=True)
        self._owned.setdefault(builder.block, []).append(storage)
        return Buffer(memref, sizes_of(builder, memref), storage)

    def constant(self, builder: Builder, value: Any, name: str | None) -> Buffer:
        symbol, count = name or "constant", len(self._symbols)
        while symbol in self._symbols:
            symbol, count = f"{name or 'constant'}_{count}", count + 1
        self._symbols.add(symbol)
        type = memref_for(value.type)
        Builder.at_start(self._module.body.block, builder.origin).op(
            "memref.global",
            sym_name=StringAttr(symbol),
            sym_visibility=StringAttr("private"),
            type=type,
            initial_value=value,
            constant=UnitAttr(),
        )
        address = builder.op("memref.get_global", (), [type], name=SymbolRefAttr(symbol))
        return self.borrow(builder, address.results[0])

    def blank(self, op: Operation, tensor: SSAValue) -> Buffer:
        """New memory, of the tensor's shape."""
        contents, builder = self[tensor], Builder.before(op)
        if isinstance(contents, Buffer) and not is_ranked(contents.memref.type):
            raise error(
                op, f"{op.name} would copy a tensor of unknown rank. Cast it to a rank first."
            )
        type = MemRefType(item_of(tensor.type), static_part(contents.sizes))
        return self.own(
            builder, builder.allocate("memref.alloc", type, dynamic_part(contents.sizes))
        )

    def copy(self, op: Operation, tensor: SSAValue) -> Buffer:
        buffer = self.blank(op, tensor)
        assign(op, op, self[tensor], buffer.memref, as_loop=isinstance(op, GenericOp))
        return buffer

    def read(self, op: Operation, tensor: SSAValue) -> Buffer:
        contents = self[tensor]
        if isinstance(contents, Buffer):
            return contents
        literal = contents.value and producer(contents.value, "arith.constant")
        if (
            literal
            and contents.origin.name == "arith.constant"
            and not dynamic_part(contents.sizes)
            and not is_complex(tensor.type)  # Its two parts would have to be written out.
        ):
            type = TensorType(item_of(tensor.type), static_part(contents.sizes))
            value = SplatAttr(cast(Any, literal.properties["value"]), type)
            return self.constant(Builder.before(op), value, tensor.name_hint)
        return self.copy(op, tensor)

    def read_plain(self, op: Operation, tensor: SSAValue) -> SSAValue:
        """With the type that a function takes, so that its kernels know the strides."""
        buffer = self.read(op, tensor)
        plain = buffer if is_plain(buffer.memref) else self.copy(op, tensor)
        return cast_to(Builder.before(op), plain.memref, memref_for(tensor.type))

    def in_place(
        self, op: Operation, operand: int, settled: Collection[int] = (), within: Path = ()
    ) -> Buffer | None:
        """The operand's own buffer, if the op may overwrite it, or the slice `within` it."""
        buffer = self[op.operands[operand]]
        if not isinstance(buffer, Buffer) or buffer.storage.home is not op.parent:
            return None
        for tensor in _still_used(buffer.storage):
            other = cast(Buffer, self[tensor])
            for use in tensor.uses:
                if use.operation is not op:
                    is_safe = _ignores(use, other, buffer.path + within)
                else:
                    is_safe = use.index == operand or use.index in settled
                    is_safe |= other.memref is buffer.memref and _is_in_step(op, use.index, operand)
                if not is_safe:
                    return None
        return buffer

    def writable(self, op: Operation, operand: int, settled: set[int] | None = None) -> Buffer:
        """A buffer with the operand's contents that the op may overwrite."""
        if buffer := self.in_place(op, operand, settled or ()):
            return buffer
        if settled is not None:
            settled.add(operand)
        return self.copy(op, op.operands[operand])

    def take(self, op: Operation, operand: int, settled: set[int]) -> SSAValue:
        """A whole allocation with the operand's contents, for whoever receives it to free."""
        tensor = op.operands[operand]
        buffer = self.in_place(op, operand, settled)
        if not buffer or not buffer.storage.is_owned or buffer.path:
            buffer = self.copy(op, tensor)
            settled.add(operand)
        buffer.storage.is_owned, buffer.storage.home = False, None
        return cast_to(Builder.before(op), buffer.memref, memref_for(tensor.type))

    def free_the_dead(self, anchor: Operation) -> None:
        """Frees, before this op, what its block owns and no longer needs."""
        owned = self._owned.get(cast(Block, anchor.parent), [])
        for storage in owned:
            if storage.is_owned and not _still_used(storage):
                storage.is_owned, storage.home = False, None
                owner = storage.root.owner
                origin = owner if isinstance(owner, Operation) else anchor
                before(anchor, origin).op("memref.dealloc", [storage.root])
        owned[:] = [storage for storage in owned if storage.is_owned]


def _still_used(storage: Storage) -> list[SSAValue]:
    storage.tensors = [tensor for tensor in storage.tensors if tensor.first_use is not None]
    return storage.tensors


def _ignores(use: Use, buffer: Buffer, written: Path) -> bool:
    """True if a later use reads nothing of the part that is about to be written."""
    op = use.operation
    if isinstance(op, AnyInsertSliceOp) and use.index == 1:
        replaced = (*buffer.path, step_of(op, buffer.sizes))
        return written[: len(replaced)] == replaced
    if op.name == "tensor.dim":
        return constant_of(op.operands[1]) is not None
    return op.name == "bufferization.dealloc_tensor" or is_overwritten(op, use.index)


def _is_in_step(op: Operation, read: int, written: int) -> bool:
    """True if a generic reads each element of an input only at the point that overwrites it."""
    if not isinstance(op, GenericOp) or read >= len(op.inputs):
        return False
    maps = op.maps()
    return maps[read] == maps[written] and is_pointwise(op, written)
