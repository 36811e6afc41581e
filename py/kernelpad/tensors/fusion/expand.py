"""Says how each kind of op gets one element of its result from elements of its operands."""

from collections.abc import Callable, Hashable, Sequence
from typing import cast

from xdsl.ir import OpResult, SSAValue

from kernelpad.analysis.polynomial import Polynomial
from kernelpad.ir.dialects.linalg.structured import GenericOp, plain_dimensions
from kernelpad.ir.dialects.shaped import is_tensor
from kernelpad.ir.dialects.tensor.elements import CastOp
from kernelpad.ir.dialects.tensor.reshapes import CollapseShapeOp, ExpandShapeOp
from kernelpad.ir.dialects.tensor.slices import ExtractSliceOp, InsertSliceOp, PadOp
from kernelpad.tensors.fusion.indices import ZERO, Indices, Point
from kernelpad.tensors.fusion.nodes import Node, Nodes, count_of
from kernelpad.tensors.fusion.terms import Choice, Computed, Read, Scope, Term
from kernelpad.tensors.sizes import axes_of_slice


class Expander:
    def __init__(self, nodes: Nodes) -> None:
        self.nodes = nodes
        self.indices = Indices()
        self.unread: dict[Node, list[Read]] = {}  # The reads of each node that were not looked at.

    def read(self, tensor: SSAValue, at: Point, scope: Scope, reader: Node, depth: int) -> Read:
        """Outside the loops that it does not depend on."""
        while scope.parent and scope.facts is None and not self._varies(at, scope):
            scope = scope.parent
        read = Read(tensor, at, scope, reader.op, depth)
        scope.dispatch.loads[read] = None
        scope.dispatch.depth = max(scope.dispatch.depth, depth)
        if node := self.nodes.of(tensor):
            self.unread.setdefault(node, []).append(read)
        return read

    def alike(self, node: Node, reads: Sequence[Read]) -> list[list[Read]]:
        """Groups the reads that one evaluation serves. It belongs where a group's first stands."""
        if len(reads) == 1:
            return [list(reads)]
        groups: dict[Hashable, list[Read]] = {}
        for read in sorted(reads, key=lambda each: len([*each.scope.chain()])):
            key = self.indices.key(self._point(node, read))
            found = (groups.get((key, scope)) for scope in read.scope.chain())
            (next(filter(None, found), None) or groups.setdefault((key, read.scope), [])).append(
                read
            )
        return list(groups.values())

    def expand(self, node: Node, reads: Sequence[Read]) -> None:
        first, dispatch = reads[0], reads[0].scope.dispatch
        term = self._term(node, first)
        for read in reads:
            read.value = term
            del dispatch.loads[read]
        dispatch.members[node] = None
        dispatch.gathered.update(node.gathered)
        dispatch.size += node.size
        loop = term.loop if isinstance(term, Computed) and term.node is node else None
        dispatch.work += node.cost * (loop or first.scope).points

    def _varies(self, at: Point, loop: Scope) -> bool:
        return not self.indices.counters_in(at).isdisjoint(self.indices.parts(loop.counters))

    def _point(self, node: Node, read: Read) -> Point:
        """For a generic, along its own dimensions."""
        if not isinstance(node.op, GenericOp):
            return read.at
        map = node.maps[len(node.op.inputs) + cast(OpResult, read.tensor).index]
        places = dict(zip(plain_dimensions(map), read.at, strict=True))
        return [places.get(dimension, ZERO) for dimension in range(map.num_dims)]

    def _term(self, node: Node, read: Read) -> Term:
        op, at, sizes, given = node.op, read.at, self.nodes.sizes, self.indices.given

        def operand(tensor: SSAValue, at: Point, scope: Scope = read.scope) -> Read:
            return self.read(tensor, at, scope, node, read.depth + 1)

        match op:
            case GenericOp():
                return self._generic(node, op, read, operand)
            case CastOp():
                return operand(op.source, at)
            case ExtractSliceOp():
                within = dict(zip(axes_of_slice(op, op.result), at, strict=True))
                starts, steps = ([*map(given, part)] for part in op.slice[::2])
                places = (within.get(axis, ZERO) * step for axis, step in enumerate(steps))
                return operand(op.source, [*map(Polynomial.__add__, starts, places)])
            case ExpandShapeOp():
                places = [ZERO] * len(op.groups)
                for axis, group in enumerate(op.groups):
                    for part in group:
                        places[axis] = places[axis] * given(sizes[op.result][part]) + at[part]
                return operand(op.source, places)
            case CollapseShapeOp():
                places = [ZERO] * len(sizes[op.source])
                for rest, (slowest, *faster) in zip(at, op.groups, strict=True):
                    for axis in reversed(faster):
                        size = cast(int, sizes[op.source][axis])
                        if size > 1:
                            rest, places[axis] = self.indices.divide(rest, size)
                    places[slowest] = rest
                return operand(op.source, places)
            case PadOp():
                inner = [i - given(low) for i, low in zip(at, op.margins[0], strict=True)]
                axes = [
                    a for a, margins in enumerate(zip(*op.margins, strict=True)) if any(margins)
                ]
                return self._choice(
                    read,
                    node,
                    [(inner[axis], given(sizes[op.source][axis])) for axis in axes],
                    lambda scope: operand(op.source, inner, scope),
                    lambda scope: Computed(node, at, scope),
                )
            case InsertSliceOp():
                starts, counts = ([*map(given, part)] for part in op.slice[:2])
                inner = [*map(Polynomial.__sub__, at, starts)]
                wholes = map(given, sizes[op.dest])
                return self._choice(
                    read,
                    node,
                    [
                        (i, n)
                        for i, n, whole in zip(inner, counts, wholes, strict=True)
                        if n != whole
                    ],
                    lambda scope: operand(
                        op.source, [inner[axis] for axis in axes_of_slice(op, op.source)], scope
                    ),
                    lambda scope: operand(op.dest, at, scope),
                )
        return Computed(node, at, read.scope)  # A splat.

    def _generic(
        self,
        node: Node,
        op: GenericOp,
        read: Read,
        operand: Callable[[SSAValue, Point, Scope], Read],
    ) -> Term:
        point, scope, dispatch = list(self._point(node, read)), read.scope, read.scope.dispatch
        computed = Computed(node, point, scope)
        if node.reduced:
            for dimension in node.reduced:
                point[dimension] = self.indices.counter(node.extents[dimension])
            terms = count_of(node.extents[dimension] for dimension in node.reduced)
            counters = [point[dimension] for dimension in node.reduced]
            computed.loop = Scope(dispatch, scope, scope.points * terms, counters, folds=[computed])
            dispatch.folds += 1
            dispatch.loop = computed.loop if node.is_long else dispatch.loop
        inputs: list[Term | None] = []
        for element, value, map in zip(
            op.regions[0].block.args, op.operands, node.maps, strict=True
        ):
            is_start = element.index >= len(op.inputs)
            if element.first_use is None:
                inputs.append(None)
            elif is_tensor(value):
                at = [self.indices.apply(index, point) for index in map.results]
                inputs.append(operand(value, at, scope if is_start else computed.loop or scope))
            else:
                inputs.append(value)
        computed.inputs = inputs
        return computed

    def _choice(
        self,
        read: Read,
        node: Node,
        within: Sequence[tuple[Polynomial, Polynomial]],
        inside: Callable[[Scope], Term],
        outside: Callable[[Scope], Term],
    ) -> Term:
        """By whether each of some indices lies within its size."""
        scope, tests = read.scope, []
        for test in (test for index, size in within for test in (index, size - index - 1)):
            low, high = self._range(test, scope)
            if high < 0:
                return outside(scope)
            if low < 0:
                tests.append(test)
        if not tests:
            return inside(scope)
        arms = [
            Scope(scope.dispatch, scope, scope.points, facts=facts)
            for facts in (tests, [tests[0] * -1 - 1] if len(tests) == 1 else [])
        ]
        if node.is_whole:
            arms[0].points = min(scope.points, count_of(self.nodes.sizes[node.op.operands[0]]))
        scope.dispatch.size += 2 * len(tests)
        scope.dispatch.work += 2 * len(tests) * scope.points
        return Choice(tests, [(arms[0], inside(arms[0])), (arms[1], outside(arms[1]))], node.op)

    def _range(self, index: Polynomial, scope: Scope) -> tuple[float, float]:
        low, high = self.indices.range(index)
        for fact in (fact for each in scope.chain() for fact in each.facts or ()):
            if (rest := self.indices.resolve(index - fact)).is_constant:
                low = max(low, rest.constant)
            if (rest := self.indices.resolve(index + fact)).is_constant:
                high = min(high, rest.constant)
        return low, high
