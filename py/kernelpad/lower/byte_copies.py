"""Stands a copy in for a view of bytes that hold another type, so that any op can take it.

Each host statement that uses the view gets the bits before it runs, and gives them back after.
"""

from collections.abc import Sequence

from xdsl.dialects import func, memref, scf
from xdsl.ir import Operation, SSAValue
from xdsl.traits import IsTerminator

from kernelpad.ir.builder import Builder, named
from kernelpad.ir.dialects.gpu_launch import KernelBody
from kernelpad.ir.traits import accesses_of, is_view
from kernelpad.ir.types import element_of, is_memref, memref_type

Sites = dict[Operation, bool]  # Statements, and whether each may write to the view.


def sites_of(view: SSAValue, others: Sequence[SSAValue]) -> Sites | None:
    """The widest statements that use the view and none of the others, or None if no copy can do."""
    mine, theirs = _users(view), [op for other in others for op, _ in _users(other)]
    if any(map(_lets_out, [*theirs, *(op for op, _ in mine)])):
        return None

    def is_alone(op: Operation) -> bool:
        return not op.is_ancestor(view.owner) and not any(map(op.is_ancestor, theirs))

    sites: Sites = {}
    for site, may_write in mine:
        while (parent := site.parent_op()) and is_alone(parent):
            site = parent
        if not is_alone(site) or _is_in_threads(site):
            return None
        sites[site] = sites.get(site, False) or may_write
    return sites


def stand_in(view: SSAValue, bits: SSAValue, array: SSAValue, sites: Sites) -> SSAValue:
    """`bits` is the view's part of `array`, in the view's shape. The copy lives as `array` does."""
    origin = array.owner
    assert isinstance(origin, Operation)
    copy = named(Builder.after(origin).allocate(origin.name, memref_type(view)), view.name_hint)
    for site, may_write in sites.items():
        _cast(Builder.before(site), bits, copy)
        if may_write and not isinstance(site, func.ReturnOp):
            _cast(Builder.after(site), copy, bits)
    for use in array.uses:
        if isinstance(use.operation, memref.DeallocOp):
            Builder.before(use.operation).op("memref.dealloc", [copy])
    return copy


def _users(array: SSAValue) -> list[tuple[Operation, bool]]:
    """Through any views of it, and whether each may write."""
    found: list[tuple[Operation, bool]] = []
    for use in array.uses:
        op = use.operation
        if is_view(op):
            found += _users(op.results[0])
        else:
            writes = [each.writes for each in accesses_of(op) if each.array is array]
            found.append((op, any(writes) or not writes))  # A call may do anything with it.
    return found


def _lets_out(op: Operation) -> bool:
    """Whether an array that it takes may come back under another name."""
    is_yield = op.has_trait(IsTerminator) and not isinstance(op, func.ReturnOp)
    return is_yield or isinstance(op, scf.WhileOp) or any(map(is_memref, op.results))


def _is_in_threads(op: Operation) -> bool:
    parent = op.parent_op()
    return parent is not None and (
        isinstance(parent, KernelBody | scf.ParallelOp) or _is_in_threads(parent)
    )


def _cast(builder: Builder, source: SSAValue, target: SSAValue) -> None:
    inner, at = builder.every_element(source)
    value = inner.compute("arith.bitcast", inner.load(source, at), type=element_of(target.type))
    inner.store(value, target, at)
