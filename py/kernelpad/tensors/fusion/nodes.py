"""Finds the ops whose results can be computed an element at a time, and what that costs."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from xdsl.ir import Operation, OpResult, SSAValue
from xdsl.ir.affine import (
    AffineBinaryOpExpr,
    AffineBinaryOpKind,
    AffineConstantExpr,
    AffineExpr,
    AffineMap,
)

from kernelpad.ir.builder import (
    Builder,
    Index,
    body_of,
    children,
    constant_of,
    is_outside,
    replace,
    terminator_of,
    walk,
)
from kernelpad.ir.dialects.builtin import SplatAttr
from kernelpad.ir.dialects.linalg.structured import GenericOp, IndexOp, plain_dimensions
from kernelpad.ir.dialects.shaped import is_ranked, is_tensor, known
from kernelpad.ir.dialects.tensor.elements import CastOp, DimOp, EmptyOp, ExtractOp
from kernelpad.ir.dialects.tensor.reshapes import CollapseShapeOp, ExpandShapeOp
from kernelpad.ir.dialects.tensor.slices import ExtractSliceOp, InsertSliceOp, PadOp, SliceOp
from kernelpad.ir.simplify import fold
from kernelpad.ir.traits import is_pure, is_structure
from kernelpad.tensors.arrays import check_equal, folded
from kernelpad.tensors.sizes import Sizes, axes_of_slice, checked_extents

OPEN_SIZE = 1024  # What a size that only a run knows is taken to be.
LOAD_COST = 4  # In ops.
_FUNCTION_COST, _DIVISION_COST = 24, 8
_MOST_FOR_FREE = 4  # The ops, or the arrays, behind an element that any reader may compute anew.
_SHORT_FOLD = 16  # So few terms count as so many ops.


@dataclass(eq=False)
class Node:
    op: Operation
    position: int
    is_lazy: bool = True  # Whether its readers can compute the elements that they need.
    cost: int = 0  # The ops for one point.
    size: int = 0  # The ops in its body.
    is_free: bool = False  # It only moves elements, or makes them from nothing.
    arrays: frozenset[SSAValue] = frozenset()  # That it reads, if it is computed in its reader.
    gathered: Sequence[SSAValue] = ()  # The tensors that its body indexes by itself.
    is_whole: bool = False  # Of an insert: whether it had better make all of its result anew.
    # Of a generic.
    maps: Sequence[AffineMap] = ()
    extents: Sequence[Index] = ()
    reduced: Sequence[int] = ()
    is_contraction: bool = False
    destinations: Sequence[SSAValue | None] = field(default_factory=list)

    @property
    def is_long(self) -> bool:
        """True for a fold that shapes its whole kernel."""
        return self.is_contraction or count_of(self.extents[d] for d in self.reduced) > _SHORT_FOLD


def count_of(sizes: Iterable[Index]) -> int:
    return math.prod(size if isinstance(size, int) else OPEN_SIZE for size in sizes)


class Nodes(dict[Operation, Node]):
    def __init__(self, function: Operation) -> None:
        super().__init__()
        self.sizes = Sizes()
        self.positions: dict[Operation, int] = {}  # Of all ops but those in a node's body.
        self._visit(function)

    def of(self, tensor: SSAValue) -> Node | None:
        return self.get(tensor.op) if isinstance(tensor, OpResult) else None

    def arrays_behind(self, tensor: SSAValue) -> frozenset[SSAValue]:
        node = self.of(tensor)
        return node.arrays if node and node.is_free else frozenset([tensor])

    def _visit(self, root: Operation) -> None:
        for op in children(root):
            if self._fold(op):
                continue
            self.positions[op] = len(self.positions)
            if any(map(is_tensor, op.results)):
                for inner in walk(op)[1:] if isinstance(op, GenericOp | PadOp) else ():
                    if isinstance(inner, DimOp):
                        self._fold(inner)
                self.sizes.learn(op)
                if node := self._node(op):
                    self[op] = node
                    continue
            if op.regions:
                self._visit(op)

    def _fold(self, op: Operation) -> bool:
        """Sizes that inlining has made known, and elements of tensors that hold one value."""
        values = None
        if isinstance(op, DimOp) and is_ranked(op.source.type):
            sizes, axis = self.sizes[op.source], constant_of(op.axis)
            if axis in range(len(sizes)):
                values = [Builder.before(op).value(sizes[axis])]
        elif isinstance(op, ExtractOp) and not op.indices:
            node = self.of(op.source)
            if node and isinstance(node.op, GenericOp) and len(node.op.results) == 1:
                (value,) = terminator_of(node.op.regions[0]).operands
                values = [value] if is_outside(value, node.op) else None
        elif op.name.startswith("arith.") and op.operands and not op.regions:
            values = fold(op)
        if values is not None:
            replace(op, values)
        return values is not None

    def _node(self, op: Operation) -> Node | None:
        if not all(is_ranked(v.type) for v in (*op.operands, *op.results) if is_tensor(v)):
            return None
        node = Node(op, self.positions[op])
        match op:
            case GenericOp():
                return node if self._describe_generic(node, op) else None
            case EmptyOp():
                node.is_lazy = False
            case PadOp():
                node.is_lazy = self._describe_body(node)
            case ExtractSliceOp():
                # The reader's kernel checks what a slice takes from an array in memory.
                source = self.of(op.source)
                node.is_lazy = self._is_inside(op, op.source) or not (source and source.is_lazy)
            case InsertSliceOp():
                sizes = [folded(op.slice[1])[axis] for axis in axes_of_slice(op, op.source)]
                for pair in zip(sizes, self.sizes[op.source], strict=True):
                    check_equal(Builder.before(op), *pair, "the source does not fit its slice")
                node.is_lazy = self._is_inside(op, op.dest) and {*folded(op.slice[2])} <= {1}
                node.is_whole = node.is_lazy and self._updates_a_field(op)
            case CollapseShapeOp():
                sizes = known(self.sizes[op.source])
                node.is_lazy = all(sizes[axis] for group in op.groups for axis in group[1:])
            case CastOp() | ExpandShapeOp():
                pass
            case _ if not isinstance(op.properties.get("value"), SplatAttr):
                return None
        self._find_arrays(node, op.operands)
        node.is_free = node.is_lazy and len(node.arrays) <= _MOST_FOR_FREE
        return node

    def _is_inside(self, op: SliceOp, whole: SSAValue) -> bool:
        for start, count, step, size in zip(*map(folded, op.slice), self.sizes[whole], strict=True):
            if (start, count, step) == (0, size, 1):
                continue
            if not (isinstance(start, int) and isinstance(count, int) and isinstance(step, int)):
                return False
            if not isinstance(size, int) or max(start, start + (count - 1) * step) >= size:
                return False
        return True

    def _updates_a_field(self, op: InsertSliceOp) -> bool:
        """True for a stencil's new interior, which cannot be written in place, or then its edge."""
        if (earlier := self.of(op.dest)) and earlier.is_whole and op.dest.has_one_use():
            return True
        part, whole = self.sizes[op.source], self.sizes[op.dest]
        if None in known([*part, *whole]) or 2 * count_of(part) <= count_of(whole):
            return False
        slices = (
            use.operation for use in op.dest.uses if isinstance(use.operation, ExtractSliceOp)
        )
        return any(folded(each.slice[0]) != folded(op.slice[0]) for each in slices)

    def _find_arrays(self, node: Node, operands: Iterable[SSAValue]) -> None:
        behind = (self.arrays_behind(each) for each in operands if is_tensor(each))
        node.arrays = frozenset(node.gathered).union(*behind)

    def _describe_body(self, node: Node) -> bool:
        """False if it does anything but compute."""
        ops = walk(node.op)[1:]
        node.size = len(ops) - 1
        node.cost = sum(map(_cost_of, ops))
        node.gathered = [*dict.fromkeys(v for op in ops for v in op.operands if is_tensor(v))]
        return all(map(_only_computes, ops))

    def _describe_generic(self, node: Node, op: GenericOp) -> bool:
        node.maps = maps = op.maps()
        if any(is_ranked(each.type) and not is_tensor(each) for each in op.operands):
            return False
        shapes = [self.sizes[operand] for operand in op.operands]
        first, *others = (
            _own_dimensions(maps[at], shapes[at]) for at in range(len(op.inputs), len(maps))
        )
        if (
            first is None
            or any(other != first for other in others)
            or any(0 in shape for shape in shapes)
            or not all(_has_fixed_divisors(index) for map in maps for index in map.results)
            or not self._describe_body(node)
        ):
            return False
        node.extents = checked_extents(Builder.before(op), op, shapes)
        node.reduced = [d for d, n in enumerate(node.extents) if d not in first and n != 1]
        elements = op.regions[0].block.args
        used = [at for at, element in enumerate(elements) if element.first_use]
        self._find_arrays(node, (op.operands[at] for at in used))
        if node.reduced:
            inputs = [maps[at].used_dims() for at in used if at < len(op.inputs)]
            axes = [{d for d in each & first if node.extents[d] != 1} for each in inputs]
            node.is_contraction = any(a - b and b - a for a in axes for b in axes)
        else:
            is_cheap = not node.arrays and node.cost <= _MOST_FOR_FREE
            node.is_free = is_cheap or (not body_of(op.regions[0]) and len(op.results) == 1)
        node.destinations = [self._destination(output) for output in op.outputs]
        return True

    def _destination(self, output: SSAValue) -> SSAValue | None:
        """The tensor whose memory the program means a result to take, if it has any."""
        if (node := self.of(output)) is None or isinstance(node.op, ExtractSliceOp):
            return output
        assert isinstance(output, OpResult)
        return node.destinations[output.index] if node.destinations else None


def _own_dimensions(map: AffineMap, sizes: Sequence[Index]) -> set[int] | None:
    """Those that index an output, if each of its elements has just one place along them."""
    found = [
        dimension
        for dimension, index, size in zip(plain_dimensions(map), map.results, sizes, strict=True)
        if not (size == 1 and isinstance(index, AffineConstantExpr))
    ]
    dimensions = {dimension for dimension in found if dimension is not None}
    return dimensions if len(dimensions) == len(found) else None


def _has_fixed_divisors(index: AffineExpr) -> bool:
    if not isinstance(index, AffineBinaryOpExpr):
        return True
    if index.kind in (AffineBinaryOpKind.Add, AffineBinaryOpKind.Mul):
        return _has_fixed_divisors(index.lhs) and _has_fixed_divisors(index.rhs)
    is_fixed = isinstance(index.rhs, AffineConstantExpr) and index.rhs.value > 0
    return is_fixed and _has_fixed_divisors(index.lhs)


def _only_computes(op: Operation) -> bool:
    if any(map(is_tensor, op.results)):
        return False
    return is_pure(op) or is_structure(op) or isinstance(op, IndexOp) or op.dialect_name() == "scf"


def _cost_of(op: Operation) -> int:
    dialect, _, name = op.name.partition(".")
    if op.regions and name != "if":
        return OPEN_SIZE
    if dialect == "math" and not name.startswith(("abs", "fma")):
        return _FUNCTION_COST
    if isinstance(op, ExtractOp):
        return LOAD_COST
    return _DIVISION_COST if "div" in name or "rem" in name else bool(op.operands and op.results)
