"""Spells out with simpler ops what a kernel does to whole arrays."""

import math
from collections.abc import Callable, Sequence
from functools import reduce
from typing import cast

from xdsl.dialects import memref
from xdsl.dialects.builtin import MemRefType, StringAttr
from xdsl.ir import BlockArgument, Operation, SSAValue

from kernelpad.analysis.views import base_of
from kernelpad.ir.builder import Builder, Index, named, replace, walk
from kernelpad.ir.dialects.memref import CopyOp
from kernelpad.ir.dialects.scf import ParallelOp
from kernelpad.ir.traits import allocated_by
from kernelpad.ir.types import element_of, layout_of, memref_type, shape_of
from kernelpad.legalize.kernel import Kernel
from kernelpad.lower.serial import serialize

_TANGLED = (
    "this copy's ends may overlap, and one is transposed or reversed. "
    "Give them static sizes, or copy through another array."
)


def expand_copies(kernel: Kernel) -> None:
    for op in walk(kernel.function):
        if isinstance(op, CopyOp):
            _expand(kernel, op)
            replace(op)
        elif op.name == "memref.dealloc":
            replace(op)


def _expand(kernel: Kernel, op: CopyOp) -> None:
    """The target gets the source as it was, even where they overlap."""
    builder, source, target = Builder.before(op), op.source, op.target
    memories = {_memory_of(kernel, source), _memory_of(kernel, target)}
    shape = [a or b for a, b in zip(shape_of(source.type), shape_of(target.type), strict=True)]
    is_rising = _is_rising(source) and _is_rising(target)
    if not shape or (len(memories) == 2 and None not in memories):
        _copy(op, source, target)
    elif not is_rising and None not in shape:
        type = MemRefType(element_of(source.type), cast(list[int], shape))
        spare = named(builder.local(type, shared=False), "spare")
        _copy(op, source, spare)
        _copy(op, spare, target)
    else:
        ends = [_Addresses(builder, array) for array in (source, target)]
        if not is_rising:
            is_safe = builder.compute("arith.andi", *(end.are_rising() for end in ends))
            for a, b in (ends, ends[::-1]):
                is_apart = builder.compare(
                    "slt", a.extreme("arith.maxsi"), b.extreme("arith.minsi")
                )
                is_safe = builder.compute("arith.ori", is_safe, is_apart)
            builder.op("cf.assert", [is_safe], msg=StringAttr(_TANGLED))
        _move(op, *ends)


def _memory_of(kernel: Kernel, array: SSAValue) -> SSAValue | int | None:
    """None if the kernel chooses it as it runs."""
    root = base_of(array)
    if isinstance(root, BlockArgument) and root.block is kernel.function.body.block:
        placement = kernel.variant.arrays[root.index]
        return placement and placement.owner
    return root if isinstance(root.owner, Operation) and allocated_by(root.owner) else None


def _is_rising(array: SSAValue) -> bool:
    """True if the type shows that later elements lie at higher addresses."""
    if memref_type(array).layout.name != "strided":
        return True
    reach, (_, strides) = 0, layout_of(memref_type(array))
    for size, stride in reversed([*zip(shape_of(array.type), strides, strict=True)]):
        if size != 1:
            if stride is None or stride <= reach:
                return False
            reach += math.inf if size is None else (size - 1) * stride
    return True


class _Addresses:
    """Where the elements of a view lie in its memory."""

    def __init__(self, builder: Builder, array: SSAValue) -> None:
        self._builder, self._sizes = builder, builder.sizes(array)
        metadata = builder.insert(memref.ExtractStridedMetaDataOp(array))
        self._offset, self._strides = metadata.offset, metadata.strides

    def of(self, builder: Builder, indices: Sequence[Index]) -> Index:
        return reduce(builder.add, map(builder.mul, indices, self._strides), self._offset)

    def extreme(self, pick: str) -> Index:
        builder = self._builder
        reaches = (builder.compute(pick, reach, 0) for reach in self._reaches())
        return reduce(builder.add, reaches, self._offset)

    def are_rising(self) -> SSAValue:
        builder, faster, tests = self._builder, cast(Index, 0), []
        for size, stride, reach in reversed(
            [*zip(self._sizes, self._strides, self._reaches(), strict=True)]
        ):
            is_clear = builder.compare("sgt", stride, faster)
            tests.append(builder.compute("arith.ori", is_clear, builder.compare("sle", size, 1)))
            faster = builder.add(faster, reach)
        return reduce(lambda a, b: builder.compute("arith.andi", a, b), tests)

    def _reaches(self) -> list[Index]:
        lasts = (self._builder.sub(size, 1) for size in self._sizes)
        return list(map(self._builder.mul, lasts, self._strides))


def _for_each(op: CopyOp, body: Callable[[Builder, Sequence[Index]], object]) -> None:
    body(*Builder.before(op).every_element(op.source))
    serialize(cast(ParallelOp, op.prev_op))


def _copy(op: CopyOp, source: SSAValue, target: SSAValue) -> None:
    _for_each(op, lambda inner, at: inner.store(inner.load(source, at), target, at))


def _move(op: CopyOp, source: _Addresses, target: _Addresses) -> None:
    """What moves down goes first to last, and the rest last to first. Then no write is too soon."""
    sizes = Builder.before(op).sizes(op.source)

    def step(inner: Builder, at: Sequence[Index], predicate: str) -> None:
        then = inner.when(inner.compare(predicate, target.of(inner, at), source.of(inner, at)))
        then.store(then.load(op.source, at), op.target, at)

    def backward(inner: Builder, at: Sequence[Index]) -> None:
        step(inner, [inner.sub(inner.sub(n, 1), i) for n, i in zip(sizes, at, strict=True)], "sge")

    _for_each(op, lambda inner, at: step(inner, at, "slt"))
    _for_each(op, backward)
