"""Writes each dispatch as a `linalg.generic` over its points, with its folds as loops inside."""

from collections.abc import Hashable, Iterable, Sequence
from functools import reduce
from typing import Any, cast

from xdsl.ir import Operation, OpResult, SSAValue
from xdsl.ir.affine import AffineExpr, AffineMap

from kernelpad.analysis import algebra
from kernelpad.analysis.polynomial import Polynomial
from kernelpad.ir.builder import (
    Builder,
    Index,
    body_of,
    find,
    named,
    replace,
    terminator_of,
    walk,
)
from kernelpad.ir.diagnostics import line_of
from kernelpad.ir.dialects.linalg.structured import GenericOp, IndexOp
from kernelpad.ir.dialects.shaped import is_tensor, item_of
from kernelpad.ir.dialects.tensor.slices import InsertSliceOp, PadOp
from kernelpad.ir.source_loops import place_of
from kernelpad.ir.unit import Unit
from kernelpad.lower.arithmetic import floor_divide
from kernelpad.tensors.arrays import (
    add_generic,
    before,
    collapsed,
    empty,
    extract,
    position,
    slice_of_destination,
)
from kernelpad.tensors.fusion.indices import Counter, Division, Point
from kernelpad.tensors.fusion.nodes import Nodes
from kernelpad.tensors.fusion.plan import Plan
from kernelpad.tensors.fusion.terms import (
    Choice,
    Computed,
    Dispatch,
    Output,
    Read,
    Scope,
    Term,
)

_LETTERS = "ijklmnpqrstuvw"


def fuse_tensors(unit: Unit) -> None:
    unit.loops.find_inlined(unit.module)
    for function in [op for op in unit.module.ops if op.regions]:
        if any(is_tensor(result) for op in walk(function) for result in op.results):
            _fuse(unit, function)


def _fuse(unit: Unit, function: Operation) -> None:
    plan = Plan(nodes := Nodes(function), fuses=unit.options.rewrites_loops)
    made: dict[SSAValue, SSAValue] = {}
    for dispatch in plan.dispatches:
        if dispatch.members or len(dispatch.outputs) > 1:
            made |= _Emitter(plan, dispatch).emit()
            _note_members(unit, dispatch)
        else:  # It only inserts a tensor that is in memory.
            plan.kept.add(dispatch.root)
    for old, new in made.items():
        old.replace_all_uses_with(new)
    for node in reversed(nodes.values()):
        if node not in plan.kept and not any(result.first_use for result in node.op.results):
            node.op.detach()
            node.op.drop_all_references()


def _lead(dispatch: Dispatch) -> Operation:
    """The op on whose line the dispatch stands."""
    if dispatch.loop:
        return dispatch.loop.folds[-1].node.op
    generics = (node for node in dispatch.members if isinstance(node.op, GenericOp))
    return max(
        generics, key=lambda node: (not node.is_free, node.position), default=dispatch.root
    ).op


def _note_members(unit: Unit, dispatch: Dispatch) -> None:
    lead = _lead(dispatch)
    for node in dispatch.members:
        if place_of(node.op) != place_of(lead):
            unit.loops.note(node.op, "parallel", f"fused into the loop on line {line_of(lead)}")
            unit.loops.fuse(node.op, lead)


class _Emitter:
    def __init__(self, plan: Plan, dispatch: Dispatch) -> None:
        self._dispatch, self._indices, self._sizes = dispatch, plan.indices, plan.nodes.sizes
        self._outer = before(dispatch.root.op, _lead(dispatch))
        self._dimensions = plan.indices.parts(dispatch.top.counters)
        self._builders = {dispatch.top: self._outer.inside()}
        self._inputs: list[tuple[SSAValue, AffineMap]] = []
        self._counters: dict[int, SSAValue] = {}
        self._results: dict[Computed, Sequence[SSAValue]] = {}
        self._known: dict[tuple[Scope, Hashable], SSAValue] = {}

    def emit(self) -> dict[SSAValue, SSAValue]:
        """Gives what stands for each of the tensors that it makes."""
        outputs, body = self._dispatch.outputs, self._builders[self._dispatch.top]
        body.origin = self._outer.origin
        values = [self._value(output.read, self._dispatch.top) for output in outputs]
        self._at(self._dispatch.top, self._outer.origin).op("linalg.yield", values)
        for value in values:
            body.block.insert_arg(value.type, len(body.block.args))
        targets = [*map(self._target, outputs)]
        operands, maps = zip(*self._inputs, *targets, strict=True)
        count = len(self._inputs)
        generic = add_generic(
            self._outer, operands[:count], operands[count:], maps, body.block, self._names()
        )
        pairs = zip(outputs, generic.results, strict=True)
        return {output.tensor: self._finish(output, result) for output, result in pairs}

    def _names(self) -> list[str]:
        """As the leading op calls the dimensions, if it names them."""
        names: dict[int, str] = {}
        for computed in self._results:
            if computed.node.op is self._outer.origin:
                names = self._names_in(computed)
        spare = (letter for letter in _LETTERS * 3 if letter not in names.values())
        return [names.get(counter) or next(spare) for counter in self._dimensions]

    def _names_in(self, computed: Computed) -> dict[int, str]:
        op = computed.node.op
        names = (op.counter_names() if isinstance(op, GenericOp) else ()) or _LETTERS
        pairs = zip(computed.point, names, strict=False)
        return {n: name for index, name in pairs for n in self._indices.counters_in([index])}

    def _axes(self, output: Output) -> list[list[int]]:
        """The dimensions along each axis of an output."""
        return [self._indices.parts([index]) for index in output.read.at]

    def _target(self, output: Output) -> tuple[SSAValue, AffineMap]:
        axes = self._axes(output)
        counters = [counter for parts in axes for counter in parts or [None]]
        map = self._map(counters)
        if len(counters) == len(axes):
            if output.insert:
                return slice_of_destination(self._outer, output.insert), map
            if output.destination:
                return output.destination, map
        sizes = [1 if counter is None else self._indices.extent(counter) for counter in counters]
        return empty(self._outer, item_of(output.tensor.type), sizes), map

    def _map(self, counters: Iterable[int | None]) -> AffineMap:
        results = (
            AffineExpr.constant(0) if n is None else AffineExpr.dimension(self._dimensions.index(n))
            for n in counters
        )
        return AffineMap(len(self._dimensions), 0, tuple(results))

    def _finish(self, output: Output, result: SSAValue) -> SSAValue:
        builder, type = self._outer, output.read.tensor.type
        named(result, output.tensor.name_hint)
        if max(lengths := [len(parts) or 1 for parts in self._axes(output)], default=1) > 1:
            result = collapsed(builder, result, lengths)
        if result.type != type:
            result = builder.compute("tensor.cast", result, type=type)
        if insert := output.insert:
            twin = InsertSliceOp.of(result, insert.dest, insert.slice)
            result = before(self._dispatch.root.op, insert).insert(twin).result
        return named(result, output.tensor.name_hint)

    def _at(self, scope: Scope, origin: Operation) -> Builder:
        builder = self._builders[scope.current]
        builder.origin = origin
        return builder

    def _value(self, term: Term, scope: Scope, number: int = 0) -> SSAValue:
        """`number` says which result of a computed term."""
        if isinstance(term, SSAValue):
            return term
        if isinstance(term, Computed):
            return self._compute(term)[number]
        if isinstance(term, Choice):
            return self._once(scope, term, lambda: self._choose(term, scope))
        if term.value is not None:
            return self._value(term.value, term.scope, cast(OpResult, term.tensor).index)
        key = term.tensor, self._indices.key(term.at)
        return self._once(term.scope, key, lambda: self._load(term))

    def _once(self, scope: Scope, key: Hashable, make: Any) -> SSAValue:
        for each in scope.chain():
            if (each, key) in self._known:
                return self._known[each, key]
        value = self._known[scope.current, key] = make()
        return value

    def _load(self, read: Read) -> SSAValue:
        """Through an indexing map if it takes whole axes, which lets the op work in place."""
        top = self._dispatch.top
        if read.scope.current is top and (counters := self._whole_axes(read)) is not None:
            block = self._builders[top].block
            self._inputs.append((read.tensor, self._map(counters)))
            return block.insert_arg(item_of(read.tensor.type), len(block.args))
        at = self._point(read.at, read.scope, read.reader)
        return extract(self._at(read.scope, read.reader), read.tensor, at)

    def _whole_axes(self, read: Read) -> list[int | None] | None:
        counters: list[int | None] = []
        for index, size in zip(read.at, self._sizes[read.tensor], strict=True):
            match [*self._indices.resolve(index).terms.items()]:
                case [] if size == 1:
                    counters.append(None)
                case [((n,), 1)] if n in self._dimensions and self._indices.extent(n) == size:
                    counters.append(n)
                case _:
                    return None
        return counters

    def _point(self, point: Point, scope: Scope, origin: Operation) -> list[SSAValue]:
        return [self._index(index, scope, origin) for index in point]

    def _index(self, index: Polynomial, scope: Scope, origin: Operation) -> SSAValue:
        def write() -> SSAValue:
            unknowns = {n: self._unknown(n, scope, origin) for n in sorted(index.unknowns)}
            builder = self._at(scope, origin)
            return builder.value(algebra.write(builder, index, unknowns.__getitem__))

        index = self._indices.resolve(index)
        return self._once(scope, index.key, write)

    def _unknown(self, number: int, scope: Scope, origin: Operation) -> SSAValue:
        unknown = self._indices.unknowns[number]
        if isinstance(unknown, Counter):
            if number not in self._counters:
                top = self._builders[self._dispatch.top].block
                start = Builder.at_start(top, self._outer.origin)
                self._counters[number] = position(start, self._dimensions.index(number))
            return self._counters[number]
        if not isinstance(unknown, Division):
            return unknown
        dividend, builder = self._index(unknown.dividend, scope, origin), self._at(scope, origin)
        if self._indices.range(unknown.dividend)[0] < 0:
            divisor = builder.constant(unknown.divisor)
            return floor_divide(builder, dividend, divisor)[unknown.is_remainder]
        name = "arith.remui" if unknown.is_remainder else "arith.divui"
        return builder.compute(name, dividend, unknown.divisor)

    def _choose(self, choice: Choice, scope: Scope) -> SSAValue:
        tests = [self._test(test, scope, choice.origin) for test in choice.tests]
        builder = self._at(scope, choice.origin)
        is_inside = reduce(lambda a, b: builder.compute("arith.andi", a, b), tests)
        for arm, term in choice.arms:
            self._builders[arm] = builder.inside()
            value = self._value(term, arm)
            self._at(arm, choice.origin).op("scf.yield", [value])
        blocks = [self._builders[arm].block for arm, _ in choice.arms]
        type = item_of(choice.origin.results[0].type)
        op = self._at(scope, choice.origin).op(
            "scf.if", [named(is_inside, "inside")], [type], blocks
        )
        return op.results[0]

    def _test(self, test: Polynomial, scope: Scope, origin: Operation) -> SSAValue:
        """That it is not negative, as a comparison of what the counters add up to."""
        test = self._indices.resolve(test)
        moving = Polynomial(
            {m: c for m, c in test.terms.items() if self._indices.counters_in([Polynomial({m: 1})])}
        )
        fixed = test - moving
        if min(moving.terms.values(), default=0) < 0:
            predicate, sides = "slt", (moving * -1, fixed + 1)
        else:
            predicate, sides = "sge", (moving, fixed * -1)
        operands = self._point(sides, scope, origin)
        return self._at(scope, origin).compare(predicate, *operands)

    def _compute(self, term: Computed) -> Sequence[SSAValue]:
        if term not in self._results:
            op = term.node.op
            if term.loop:
                self._fold(term.loop.current)
            elif isinstance(op, GenericOp):
                inputs = [each and self._value(each, term.scope) for each in term.inputs]
                self._results[term] = self._body(term, term.scope, inputs)
            elif isinstance(op, PadOp):
                used = [a for a in op.body.block.args if a.first_use]
                at = self._point([term.point[a.index] for a in used], term.scope, op)
                mapping = dict[SSAValue, SSAValue](zip(used, at, strict=True))
                self._results[term] = self._at(term.scope, op).clone(op.body, mapping)
            else:
                splat: Any = op.properties["value"]
                builder = before(self._dispatch.root.op, op)
                scalar = builder.op("arith.constant", (), [splat.value.type], value=splat.value)
                self._results[term] = [named(scalar.results[0], op.results[0].name_hint)]
        return self._results[term]

    def _body(
        self, term: Computed, scope: Scope, elements: Sequence[SSAValue | None]
    ) -> list[SSAValue]:
        op, region = term.node.op, term.node.op.regions[0]
        pairs = zip(region.block.args, elements, strict=True)
        mapping: dict[SSAValue, SSAValue] = {old: new for old, new in pairs if new is not None}
        point = {
            each.dim.value.data: self._index(term.point[each.dim.value.data], scope, op)
            for each in find(op, IndexOp)
        }
        builder = self._at(scope, op)
        for each in body_of(region):
            if isinstance(each, IndexOp):
                mapping[each.result] = point[each.dim.value.data]
            elif each.regions:
                for index in find(builder.keep(each.clone(mapping)), IndexOp):
                    replace(index, [point[index.dim.value.data]])
            else:
                builder.keep(each.clone_without_regions(mapping))
        results = [mapping.get(value, value) for value in terminator_of(region).operands]
        for value, result in zip(results, op.results, strict=True):
            if isinstance(value, OpResult) and value.op.parent is builder.block:
                named(value, result.name_hint)
        return results

    def _fold(self, loop: Scope) -> None:
        """One nest for all the folds that share the loop."""
        outer, origin = cast(Scope, loop.parent), loop.folds[-1].node.op
        names = self._names_in(loop.folds[-1])
        spans: list[tuple[Computed, int, int]] = []
        starts: list[SSAValue] = []
        for term in loop.folds:
            op = cast(GenericOp, term.node.op)
            spans.append((term, len(starts), len(starts) + len(op.outputs)))
            for start, result in zip(term.inputs[len(op.inputs) :], op.results, strict=True):
                starts.append(
                    self._value(start, outer)
                    if start
                    else self._at(outer, op).constant(0, item_of(result.type))
                )

        def nest(builder: Builder, counters: Sequence[int], sums: Sequence[SSAValue]) -> Any:
            if not counters:
                self._builders[loop] = builder
                results = []
                for term, first, end in spans:
                    inputs = term.inputs[: len(term.inputs) - (end - first)]
                    elements = [each and self._value(each, loop) for each in inputs]
                    results += self._body(term, loop, [*elements, *sums[first:end]])
                builder.origin = origin
                return results

            def body(inner: Builder, at: SSAValue, sums: Sequence[SSAValue]) -> Any:
                self._counters[counters[0]] = named(at, names.get(counters[0]))
                return nest(inner, counters[1:], sums)

            extent: Index = self._indices.extent(counters[0])
            return builder.loop(0, extent, 1, sums, body)

        around = Builder(self._at(outer, origin).block, origin)
        results = nest(around, self._indices.parts(loop.counters), starts)
        self._results |= {term: results[first:end] for term, first, end in spans}
