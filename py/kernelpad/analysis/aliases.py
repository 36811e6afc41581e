"""Tells which arrays may share memory."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import cast

from xdsl.dialects import func, memref
from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Block, BlockArgument, Operation, OpResult, SSAValue

from kernelpad.analysis.flow import flows_into
from kernelpad.analysis.views import base_of
from kernelpad.ir.builder import find, producer, terminator_of, walk
from kernelpad.ir.dialects.memref import slice_of
from kernelpad.ir.symbols import callee_of, resolve
from kernelpad.ir.traits import accesses_of, allocated_by, view_source
from kernelpad.ir.types import is_memref, layout_of, memref_type, shape_of
from kernelpad.ir.unit import Unit

Root = SSAValue | Operation  # An array that is no view, or the declaration of a global.
Pair = tuple[Root, Root]
_MAX_CALL_DEPTH = 8


def root_of(array: SSAValue) -> Root:
    if not is_memref(base := base_of(array)):
        return array  # It is cast from something else, of which nothing is known.
    op = base.owner
    return resolve(op, op.name_) if isinstance(op, memref.GetGlobalOp) else base


def is_allocation(op: Operation) -> bool:
    """True if it does nothing but make a new array."""
    return bool(allocated_by(op)) and not accesses_of(op)


def allocation_of(root: Root) -> Operation | None:
    return root.op if isinstance(root, OpResult) and is_allocation(root.op) else None


class Aliases:
    def __init__(self, unit: Unit) -> None:
        self._unit = unit
        self._answers: dict[Pair, bool] = {}

    def may_share(self, a: Root, b: Root) -> bool:
        """For two arrays as they are at one moment.

        Each pair is traced back to the pairs that it may have been. One that is met again is
        taken to be distinct, which is how buffers that a loop swaps stay apart.
        """
        if (a, b) not in self._answers:
            self._answers[a, b] = self._search((a, b))
        return self._answers[a, b]

    def origins(self, root: Root, scope: Operation, depth: int = 0) -> list[Root] | None:
        """What an array in the scope may be: its allocations, and arrays from outside it."""
        found: list[Root] = []
        seen = [root]
        for each in seen:
            if (
                isinstance(each, Operation)
                or allocation_of(each)
                or not scope.is_ancestor(each.owner)
                or _function_taking(each)
            ):
                found.append(each)
            elif (sources := self._sources(each, depth)) is None:
                return None
            else:
                seen += [source for source in dict.fromkeys(sources) if source not in seen]
        return found

    def is_injective(self, array: SSAValue) -> bool:
        """True if different indices reach different elements."""
        while not _is_nested(array):
            if (source := view_source(array)) is not None:
                if _may_fold(cast(Operation, array.owner)) or not is_memref(source):
                    return False
                array = source
            else:
                has_strides = isinstance(array.type, MemRefType)
                is_open = not has_strides or None in layout_of(memref_type(array))[1]
                return is_open and not self._has_folded_views
        return True

    @cached_property
    def _has_folded_views(self) -> bool:
        makers = (op for op in self._ops if _may_fold(op) or is_allocation(op))
        return not all(_is_nested(op.results[0]) for op in makers)

    @cached_property
    def _ops(self) -> list[Operation]:
        return walk(self._unit.module)

    @cached_property
    def _calls(self) -> dict[Operation, list[func.CallOp]]:
        calls: dict[Operation, list[func.CallOp]] = {}
        for call in find(self._unit.module, func.CallOp):
            calls.setdefault(callee_of(call), []).append(call)
        return calls

    def _search(self, first: Pair) -> bool:
        pairs, seen = [first], {first}
        while pairs:
            if (earlier := self._earlier(*pairs.pop())) is None:
                return True
            fresh = set(earlier) - seen
            seen |= fresh
            pairs += fresh
        return False

    def _earlier(self, a: Root, b: Root) -> Sequence[Pair] | None:
        """The pairs that this one may come from; None if its arrays may be one."""
        if a is b:
            return None
        if all(isinstance(r, Operation) or allocation_of(r) or _function_taking(r) for r in (a, b)):
            return [] if allocation_of(a) or allocation_of(b) else self._passed(a, b)
        if isinstance(a, SSAValue) and isinstance(b, SSAValue) and _are_siblings(a, b):
            sides = [_returned(each) or flows_into(each) for each in (a, b)]
            if sides[0] is None or sides[1] is None:
                return None
            return [(root_of(x), root_of(y)) for x, y in zip(sides[0], sides[1], strict=True)]
        if isinstance(b, Operation) or (isinstance(a, SSAValue) and not _precedes(a, b)):
            a, b = b, a
        assert isinstance(b, SSAValue)
        if allocation_of(b):
            return []  # It was made when the other was there already.
        if (op := producer(b, "kernelpad.snapshot")) and a in map(root_of, op.operands[2:]):
            return [(a, root_of(op.operands[1]))]
        sources = self._sources(b, 0)
        return None if sources is None else [(a, source) for source in sources]

    def _passed(self, a: Root, b: Root) -> Sequence[Pair] | None:
        """For arguments and globals: a run may start in any function, or reach it by a call."""
        function = _function_taking(a) or _function_taking(b)
        if function is None:
            return []
        positions = sorted(each.index for each in (a, b) if isinstance(each, BlockArgument))
        if (pair := (function.sym_name.data, *positions)) in self._unit.options.overlaps:
            return None
        self._unit.distinct.add(pair)

        def given(root: Root, call: func.CallOp) -> Root:
            return root_of(call.operands[root.index]) if isinstance(root, BlockArgument) else root

        return [(given(a, call), given(b, call)) for call in self._calls.get(function, ())]

    def _sources(self, value: SSAValue, depth: int) -> list[Root] | None:
        """What the array may be, but for those that a call allocates. None if unknown."""
        if snapshot := producer(value, "kernelpad.snapshot"):
            return list(map(root_of, snapshot.operands[:2]))
        if (returned := _returned(value)) is None:
            flows = flows_into(value)
            return None if flows is None else list(map(root_of, flows))
        call = cast(func.CallOp, value.owner)
        if depth == _MAX_CALL_DEPTH:
            return None
        inner = self.origins(root_of(returned[0]), callee_of(call), depth + 1)
        return None if inner is None else list(_seen_by(call, inner))


def _seen_by(call: func.CallOp, roots: Sequence[Root]) -> Iterator[Root]:
    for root in roots:
        if isinstance(root, BlockArgument):
            yield root_of(call.operands[root.index])
        elif isinstance(root, Operation):
            yield root


def _function_taking(root: Root) -> func.FuncOp | None:
    op = root.block.parent_op() if isinstance(root, BlockArgument) else None
    return op if isinstance(op, func.FuncOp) else None


def _returned(value: SSAValue) -> list[SSAValue] | None:
    if isinstance(value, OpResult) and isinstance(call := value.op, func.CallOp):
        body = callee_of(call).body
        return [terminator_of(body).operands[value.index]] if body.blocks else None
    return None


def _are_siblings(a: SSAValue, b: SSAValue) -> bool:
    """True if control flow gives both their values in one decision."""
    choices = [producer(each, "arith.select") for each in (a, b)]
    if choices[0] and choices[1]:
        return choices[0].operands[0] is choices[1].operands[0]
    return a.owner is b.owner


def _precedes(a: SSAValue, b: SSAValue) -> bool:
    """True if `a` is defined before `b`, given that one of them dominates the other."""
    home = a.owner if isinstance(a.owner, Block) else a.owner.parent
    node = b.owner
    while node is not None and node.parent is not home and node is not home:
        node = node.parent_node
    if node is None or isinstance(a.owner, Block):
        return node is not None
    op = a.owner.next_op
    while op is not None and op is not node:
        op = op.next_op
    return op is not None


def _may_fold(op: Operation) -> bool:
    """True for a view that may reach one element by two indices, though its source does not."""
    if isinstance(op, memref.SubviewOp):
        return not all(isinstance(step, int) and step for step in slice_of(op)[2])
    return isinstance(op, memref.ReinterpretCastOp)


def _is_nested(array: SSAValue) -> bool:
    """True if the type alone shows that each axis steps over all of the faster ones."""
    if not isinstance(type := array.type, MemRefType):
        return False
    if type.layout.name != "strided":
        return True
    axes = [(s, n) for s, n in zip(layout_of(type)[1], shape_of(type), strict=True) if n != 1]
    if any(stride is None for stride, _ in axes):
        return False
    reach: float = 0
    for stride, size in sorted(axes, key=lambda axis: abs(axis[0] or 0)):
        if abs(stride or 0) <= reach:
            return False
        reach += abs(stride or 0) * (size - 1 if size is not None else float("inf"))
    return True
