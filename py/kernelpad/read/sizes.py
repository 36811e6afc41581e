"""Which `?` sizes of a function's arrays go together, judging by how it uses them.

The answer only fills in a form. No pass may rely on it.
"""

import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, cast

from xdsl.dialects.builtin import IntegerAttr, MemRefType, TensorType
from xdsl.ir import Operation, SSAValue
from xdsl.ir.affine import (
    AffineBinaryOpExpr,
    AffineBinaryOpKind,
    AffineConstantExpr,
    AffineDimExpr,
    AffineExpr,
    AffineMap,
    AffineSymExpr,
)

from kernelpad.executable.signature import ArrayParameter, Parameter, Tie
from kernelpad.ir.symbols import Function, callee_of, kernel_of
from kernelpad.ir.types import Extents, shape_of

# All their arrays of one rank have one shape.
_ALIKE = re.compile(
    r"(arith|math|complex|bufferization)\..*|(memref|tensor|gpu)\.(cast|copy|memcpy)"
    r"|(stablehlo|chlo)\.(add|subtract|multiply|divide|maximum|minimum|compare|select|convert"
    r"|negate|abs|sqrt|rsqrt|exponential|log|tanh|sine|cosine|power|and|or|not)"
)
_MAKERS = ("memref.alloc", "memref.alloca", "gpu.alloc", "tensor.empty", "tensor.generate")
_MAX_CALL_DEPTH = 8


class Term(NamedTuple):
    """A number that is not known, plus one that is. A constant has no root."""

    root: Hashable
    offset: int


# For each number among the arguments and then the results, and for each `?` of an array there.
Ties = dict[tuple[int, int | None], Term]


def tie_parameters(
    function: Function,
    declared: Sequence[Parameter],
    arrays: Mapping[int, tuple[int, ArrayParameter]],
    known: dict[Function, Ties],
) -> tuple[list[Parameter], dict[int, list[Tie]]]:
    """`arrays` has the position and parameter of each argument with a `?`, by its index.

    An array that declares no shape takes its default from a picture that it goes with.
    """
    parameters = list(declared)
    groups: dict[Hashable, list[tuple[int, int, int]]] = {}
    for (index, axis), (root, offset) in _ties_of(function, known).items():
        if index in arrays and axis is not None:
            groups.setdefault(root, []).append((index, axis, offset))
    shaped = {
        n for n, each in enumerate(function.arg_attrs or ()) if "kernelpad.shape" in each.data
    }
    ties: dict[int, list[Tie]] = {}
    for group, members in enumerate(groups.values()):
        sizes = [arrays[index][1].default_shape[axis] for index, axis, _ in members]
        pictures = (
            size - offset
            for size, (index, _, offset) in zip(sizes, members, strict=True)
            if arrays[index][1].default == "picture"
        )
        base, is_declared = next(pictures, None), shaped.issuperset(each[0] for each in members)
        for size, (index, axis, offset) in zip(sizes, members, strict=True):
            at = arrays[index][0]
            if members[1:]:  # Shapes that are declared keep their differences.
                ties.setdefault(at, []).append(Tie(axis, group, size if is_declared else offset))
            if base is not None and index not in shaped:
                shape = list((array := cast(ArrayParameter, parameters[at])).default_shape)
                shape[axis] = max(base + offset, 0)
                parameters[at] = replace(array, default_shape=tuple(shape))
    return parameters, ties


def _ties_of(function: Function, known: dict[Function, Ties], depth: int = 0) -> Ties:
    """Sizes with one root differ by their offsets. `known` has those of earlier functions."""
    if function not in known:
        known[function] = {}  # For a recursion.
        if function.body.blocks and depth < _MAX_CALL_DEPTH:
            known[function] = _Uses(function, known, depth).ties()
    return known[function]


def _shape(value: SSAValue) -> Extents | None:
    return shape_of(value.type) if isinstance(value.type, MemRefType | TensorType) else None


class _Uses:
    def __init__(self, function: Function, known: dict[Function, Ties], depth: int) -> None:
        self._function, self._known, self._depth = function, known, depth
        self._parents: dict[Hashable, Term] = {}
        self._terms: dict[SSAValue, Term] = {}
        self._ends: dict[Hashable, Term] = {}  # Of the counters of loops.
        self._strided: set[Hashable] = set()
        self._guarded: set[Operation | None] = set()
        needs: list[tuple[Hashable, Term]] = []
        for op in function.walk():
            if op.name.endswith(".if") or op.parent_op() in self._guarded:
                self._guarded.add(op)
            self._follow_numbers(op)
            self._follow_arrays(op)
            needs += self._needs(op)
        for axis, size in sorted(needs, key=lambda need: -need[1].offset):
            self._tie(axis, size)

    def ties(self) -> Ties:
        blocks = self._function.body.blocks
        returned = blocks[-1].last_op.operands if blocks[-1].last_op else ()
        found: Ties = {}
        for at, value in enumerate(
            [*blocks[0].args[: len(self._function.function_type.inputs)], *returned]
        ):
            if (shape := _shape(value)) is None:
                found[at, None] = self._find(self._term(value))
            for axis in (axis for axis, size in enumerate(shape or ()) if size is None):
                found[at, axis] = self._find(Term((value, axis), 0))
        return found

    def _find(self, term: Term) -> Term:
        (root, offset), path = term, list[Term]()
        while parent := self._parents.get(root):
            path.append(Term(root, offset))
            root, offset = parent.root, offset + parent.offset
        self._parents.update((each.root, Term(root, offset - each.offset)) for each in path)
        return Term(root, offset)

    def _tie(self, node: Hashable, size: Term) -> None:
        """Of two ties that disagree, the first holds."""
        a, b = self._find(Term(node, 0)), self._find(size)
        if a.root != b.root and None not in (a.root, b.root):
            self._parents[a.root] = Term(b.root, b.offset - a.offset)

    def _tie_shapes(self, *values: SSAValue) -> None:
        arrays = [(value, shape) for value in values if (shape := _shape(value))]
        for value, shape in arrays[1:]:
            first, sizes = arrays[0]
            for axis in range(len(shape) * (len(shape) == len(sizes))):
                if shape[axis] is None and sizes[axis] is None:
                    self._tie((value, axis), Term((first, axis), 0))

    def _term(self, value: SSAValue) -> Term:
        return self._terms.get(value) or Term(value, 0)

    def _sum(self, a: Term, b: Term) -> Term | None:
        """The counter of a loop with a constant end, as over a filter, counts as its last value."""
        for one, other in ((a, b), (b, a)):
            if other.root is None:
                return Term(one.root, one.offset + other.offset)
        for one, other in ((a, b), (b, a)):
            if (end := self._ends.get(other.root)) and end.root is None:
                return Term(one.root, one.offset + other.offset + end.offset - 1)
        return None

    def _applied(self, map: AffineMap, operands: Sequence[Term]) -> list[Term | None]:
        def evaluate(expression: AffineExpr) -> Term | None:
            match expression:
                case AffineConstantExpr(value):
                    return Term(None, value)
                case AffineDimExpr(position):
                    return operands[position]
                case AffineSymExpr(position):
                    return operands[map.num_dims + position]
                case AffineBinaryOpExpr(AffineBinaryOpKind.Add, left, right):
                    a, b = evaluate(left), evaluate(right)
                    return a and b and self._sum(a, b)
            return None

        is_whole = len(operands) == map.num_dims + map.num_symbols
        return [evaluate(each) if is_whole else None for each in map.results]

    def _follow_numbers(self, op: Any) -> None:
        terms, term = [*map(self._term, op.operands)], None
        match op.name:
            case "arith.constant" if isinstance(op.value, IntegerAttr):
                term = Term(None, op.value.value.data)
            case "arith.index_cast" | "arith.index_castui" | "arith.extsi" | "arith.extui":
                term = terms[0]
            case "arith.addi":
                term = self._sum(*terms)
            case "arith.subi" if terms[1].root is None:
                term = Term(terms[0].root, terms[0].offset - terms[1].offset)
            case "memref.dim" | "tensor.dim" if terms[1].root is None:
                term = Term((op.operands[0], terms[1].offset), 0)
            case "affine.apply":
                [term] = self._applied(op.map.data, terms)
            case "scf.for":
                self._count(op, 0, terms[1], terms[2])
            case "scf.parallel":
                for at, (end, step) in enumerate(zip(op.upperBound, op.step, strict=True)):
                    self._count(op, at, self._term(end), self._term(step))
            case "affine.for":
                operands = [*map(self._term, op.upperBoundOperands)]
                end, *_ = self._applied(op.upperBoundMap.data, operands)
                self._count(op, 0, end, Term(None, op.step.value.data))
        if term:
            self._terms[op.results[0]] = term

    def _count(self, loop: Operation, at: int, end: Term | None, step: Term) -> None:
        counter = loop.regions[0].blocks[0].args[at]
        if end:
            self._ends[counter] = end
        if step != Term(None, 1):
            self._strided.add(counter)

    def _follow_arrays(self, op: Any) -> None:
        if _ALIKE.fullmatch(op.name):
            self._tie_shapes(*op.operands, *op.results)
        elif op.name in _MAKERS:
            shape = _shape(made := op.results[0]) or ()
            axes = (axis for axis, size in enumerate(shape) if size is None)
            sizes = (each for each in op.operands if each.type.name == "index")
            for axis, size in zip(axes, sizes, strict=False):
                self._tie((made, axis), self._term(size))
        elif op.name in ("scf.for", "affine.for", "scf.if"):
            blocks = [block for region in op.regions for block in region.blocks]
            for back, result in enumerate(op.results, -len(op.results)):
                given = [op.operands[back], blocks[0].args[back]] if op.name != "scf.if" else []
                self._tie_shapes(result, *given, *(b.last_op.operands[back] for b in blocks))
        elif op.name == "tensor.insert":
            self._tie_shapes(op.results[0], op.operands[1])
        elif op.name == "func.call":
            self._call(op, callee_of(op), [*op.operands, *op.results])
        elif op.name == "gpu.launch_func":
            self._call(op, kernel_of(op), op.arguments)
        elif op.name.startswith("linalg.") and hasattr(op, "maps"):
            self._structured(op, op.maps())

    def _call(self, op: Operation, callee: Function, values: Sequence[SSAValue]) -> None:
        for (at, axis), (root, offset) in _ties_of(callee, self._known, self._depth + 1).items():
            if at < len(values) and root is not None:
                own = self._term(values[at]) if axis is None else Term((values[at], axis), 0)
                self._tie(own.root, Term((op, root), offset - own.offset))

    def _structured(self, op: Operation, maps: Sequence[AffineMap]) -> None:
        pairs = [(v, _shape(v) or (), m) for v, m in zip(op.operands, maps, strict=False)]
        for _, shape, map in pairs:
            for size, index in zip(shape, map.results, strict=False):
                if size is not None and isinstance(index, AffineDimExpr):
                    self._ends[op, index.position] = Term(None, size)
        for value, shape, map in pairs:
            indices = self._applied(map, [Term((op, at), 0) for at in range(map.num_dims)])
            for axis, (size, index) in enumerate(zip(shape, indices, strict=False)):
                if size is None and index:
                    self._tie((value, axis), index)
        for result, destination in zip(op.results[::-1], op.operands[::-1], strict=False):
            self._tie_shapes(result, destination)

    def _needs(self, op: Any) -> list[tuple[Hashable, Term]]:
        """For a load or a store, the size that each `?` must have."""
        array = next((each for each in op.operands if _shape(each)), None)
        if array is None or not hasattr(op, "indices") or not isinstance(op.indices, tuple):
            return []
        terms = [*map(self._term, op.indices)]
        is_mapped = op.name.startswith("affine.") and getattr(op, "map", None)
        indices = self._applied(op.map.data, terms) if is_mapped else terms
        needs = []
        for axis, (size, index) in enumerate(zip(_shape(array) or (), indices, strict=False)):
            if size is None and index:
                end = self._ends.get(index.root)
                end = end if end and end.root is not None else Term(index.root, -index.offset)
                is_sure = op not in self._guarded and index.root not in self._strided
                needs.append(
                    ((array, axis), Term(end.root, is_sure * max(0, end.offset + index.offset)))
                )
        return needs
