"""What host code is sure of before it runs: its integers, and where its arrays lie."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from xdsl.dialects import memref
from xdsl.dialects.builtin import MemRefType, NoneAttr
from xdsl.ir import Operation, OpResult, Region, SSAValue

from kernelpad.analysis.facts import Facts
from kernelpad.analysis.integers import is_number
from kernelpad.analysis.intervals import Interval
from kernelpad.analysis.polynomial import Polynomial
from kernelpad.analysis.ranges import Array, Given, Ranges, Slice
from kernelpad.analysis.views import View
from kernelpad.executable.layout import Layout, LayoutPlan
from kernelpad.ir.builder import terminator_of
from kernelpad.ir.dialects.memref import mixed
from kernelpad.ir.types import INDEX, MAX_ELEMENTS, is_memref, layout_of, memref_type, shape_of


class Scope(Ranges):
    """For one function, given its arguments. What depends on data stays a symbol."""

    INDEX_BITS = 64

    def __init__(
        self,
        part: Slice,
        given: Given,
        layouts: Sequence[Layout | None],
        plan: LayoutPlan,
        *,
        is_entry: bool = False,
    ) -> None:
        self._plan = plan
        self._callers = set[SSAValue](part.parameters if is_entry else ())
        self._layouts = dict[SSAValue, Layout | None](zip(part.parameters, layouts, strict=True))
        self._unknown: dict[SSAValue, Array] = {}
        super().__init__(part, given)

    def layout(self, value: SSAValue) -> Layout | None:
        """Of the allocation that it is part of, if it is an array and that is known."""
        return self._layouts.get(self.array(value).view.root) if is_memref(value) else None

    def number(self, value: SSAValue) -> int | None:
        return fixed(self.integers.read(value)) if is_number(value) else None

    def passed(self, op: Operation, values: Sequence[SSAValue]) -> Given:
        """What a kernel or a nest knows of its arguments. The runtime refuses a wider index."""
        facts, arguments = self.facts[op.parent], list[Polynomial | Array | None]()
        for value in values:
            indices: list[Polynomial] = []
            if is_memref(value):
                array = self.array(value)
                arguments.append(array if array.is_inside else array.judged(facts))
                indices = array.view.sizes
            elif is_number(value):
                arguments.append(number := self.integers.read(value))
                indices = [number] * (value.type == INDEX)
            else:
                arguments.append(None)
            for index in (each for each in indices if not each.is_constant):
                narrower = facts.assuming([index + MAX_ELEMENTS + 1, index * -1 + MAX_ELEMENTS])
                facts = facts if narrower.is_impossible else narrower
        return Given(arguments, facts)

    def array(self, value: SSAValue) -> Array:
        return self.arrays.get(value) or self._joined(value)

    def _joined(self, value: SSAValue) -> Array:
        """Of a chosen or carried one. What is made where nothing runs cannot become it."""

        def is_reached(each: SSAValue) -> bool:
            return (each.op.parent if isinstance(each, OpResult) else each.owner) in self.facts

        sources = [*filter(is_reached, self._part.sources.get(value, ()))] * is_reached(value)
        is_sure = sources and all(self._are_alike(sources[0], each) for each in sources[1:])
        return self._like(value, sources[0]) if is_sure else self._any(value)

    def _are_alike(self, a: SSAValue, b: SSAValue) -> bool:
        first, second = map(self.array, (a, b))
        is_same = first == replace(second, view=replace(second.view, root=first.view.root))
        return is_same and self.layout(a) == self.layout(b)

    def _like(self, value: SSAValue, model: SSAValue) -> Array:
        array, self._layouts[value] = self.array(model), self.layout(model)
        return replace(array, view=replace(array.view, root=value))

    def _any(self, value: SSAValue) -> Array:
        """As far as its type tells."""
        self._layouts[value] = None
        if value not in self._unknown:
            shape = strides = ()
            if isinstance(type := value.type, MemRefType):
                shape, strides = shape_of(type), layout_of(type)[1]

            def either(number: int | None, least: int) -> Polynomial:
                if number is None:
                    return self.integers.between(least, MAX_ELEMENTS)
                return Polynomial.of(number)

            sizes = [either(size, 0) for size in shape]
            steps = [either(stride, -MAX_ELEMENTS) for stride in strides]
            view = View(either(None, -MAX_ELEMENTS), sizes, steps, value)
            self._unknown[value] = Array(view, either(None, 0), self._is_callers(value))
        return self._unknown[value]

    def _is_callers(self, value: SSAValue) -> bool:
        """Whether it is always an argument of the entry, each of which lies in its allocation."""
        found = [value]
        for each in found:
            found += (source for source in self._part.sources.get(each, ()) if source not in found)
        return all(each in self._callers or self._part.sources.get(each) for each in found)

    def _step(self, op: Operation, facts: Facts) -> None:
        if isinstance(op, memref.AllocOp | memref.AllocaOp | memref.GetGlobalOp):
            self._allocate(op.memref, op.operands)
        elif isinstance(op, memref.CastOp) and isinstance(type := op.dest.type, MemRefType):
            source, shape = self.array(op.source), shape_of(type)
            if len(source.view.sizes) == len(shape) and self._unknown.get(op.source) is not source:
                pairs = zip(source.view.sizes, shape, strict=True)
                sizes = [
                    size if static is None else Polynomial.of(static) for size, static in pairs
                ]
                self.arrays[op.dest] = replace(source, view=replace(source.view, sizes=sizes))
            else:
                self.arrays[op.dest] = self._any(op.dest)
        elif isinstance(op, memref.ExtractStridedMetaDataOp):
            super()._step(op, facts)
            self._layouts[op.base_buffer] = self.layout(op.source)
        else:
            super()._step(op, facts)
            for result in op.results:
                if is_memref(result) and result in self._part.sources:
                    self.arrays[result] = self._joined(result)

    def _allocate(self, array: SSAValue, dynamic: Sequence[SSAValue]) -> None:
        type = memref_type(array)
        if not isinstance(type.layout, NoneAttr):
            self.arrays[array] = self._any(array)
            return
        sizes = [*map(self.integers.read, mixed(type.get_shape(), dynamic))]
        strides, count = list[Polynomial](), Polynomial.of(1)
        for size in reversed(sizes):
            strides, count = [count, *strides], count * size
        self.arrays[array] = Array.of(array, 0, sizes, strides, count)
        is_fixed = all(size.is_constant and size.constant >= 0 for size in sizes)
        self._layouts[array] = self._plan.layout([n.constant for n in sizes]) if is_fixed else None

    def _settle(
        self,
        carried: Sequence[SSAValue],
        initial: Sequence[SSAValue],
        facts: Facts,
        last: Region,
        turn: Callable[[], Facts],
        loop: Operation | None = None,
    ) -> dict[int, Interval]:
        """Takes each carried array to stay like its first, until a turn shows otherwise."""
        arrays = [
            at for at, each in enumerate(carried) if is_memref(each) and each in self._part.values
        ]
        alike, following = set(arrays), terminator_of(last).operands
        while True:
            for at in arrays:
                value = carried[at]
                self.arrays[value] = (
                    self._like(value, initial[at]) if at in alike else self._any(value)
                )
            ranges = super()._settle(carried, initial, facts, last, turn, loop)
            wrong = {at for at in alike if not self._are_alike(carried[at], following[at])}
            if not wrong or last.block not in self.facts:
                return ranges
            alike -= wrong


def fixed(polynomial: Polynomial) -> int | None:
    return polynomial.constant if polynomial.is_constant else None
