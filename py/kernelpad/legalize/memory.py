"""Replaces every memref by a flat array, of scalars or of aligned vectors."""

from collections import Counter
from collections.abc import Callable, Hashable
from typing import Any, cast

from xdsl.dialects import memref
from xdsl.dialects.builtin import DYNAMIC_INDEX, IntegerAttr, MemRefType, i1, i32, i64
from xdsl.ir import Block, Operation, SSAValue

from kernelpad.core.diagnostics import error, format_bytes
from kernelpad.core.polynomial import Polynomial
from kernelpad.core.types import (
    INDEX,
    LANES,
    element_of,
    in_workgroup_space,
    is_vector,
    memref_type,
    shape_of,
    vector_of,
)
from kernelpad.frontend import vector
from kernelpad.legalize.kernel import Binding, Field, Kernel
from kernelpad.legalize.variant import Placement
from kernelpad.legalize.views import Memory, View, derive, view_of_local
from kernelpad.lower.algebra import Algebra
from kernelpad.lower.builder import (
    SHARED,
    Builder,
    Index,
    constant_of,
    named,
    producer,
    replace,
    walk,
)
from kernelpad.lower.simplify import VIEWS
from kernelpad.schedule.widen import SPECULATIVE

MAX_PRIVATE_ELEMENTS = 4096
_LOADS = (memref.LoadOp, vector.LoadOp)
_STORES = (memref.StoreOp, vector.StoreOp)
_VECTOR_ACCESSES = (vector.LoadOp, vector.StoreOp)


def flatten_memory(kernel: Kernel) -> None:
    _Flattener(kernel).run()


def _is_plain_offset(value: SSAValue) -> bool:
    """Scalar code keeps its index arithmetic as written, short of unnamed `x + 1`."""
    op = producer(value, "arith.addi", "arith.subi")
    return op is not None and value.name_hint is None and constant_of(op.operands[1]) is not None


class _Flattener:
    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self._ops = walk(kernel.function)
        has_vectors = any(isinstance(op, _VECTOR_ACCESSES) for op in self._ops)
        self._algebra = Algebra() if has_vectors else Algebra(_is_plain_offset)
        self._views: dict[SSAValue, View] = {}
        self._aligned: set[SSAValue] = set()  # Fields known to be multiples of four.
        self._flat: dict[Memory, SSAValue] = {}
        self._made: dict[tuple[Block, Hashable], Any] = {}
        self._sharers: Counter[Hashable] = Counter()

    def run(self) -> None:
        parameters = self._kernel.function.body.block.args[: len(self._kernel.variant.arrays)]
        for position, placement in enumerate(self._kernel.variant.arrays):
            if placement is not None:
                self._views[parameters[position]] = self._bind(parameters, position, placement)
            elif parameters[position].first_use:
                self._pass_scalar(parameters[position], position)
        positions = {op: position for op in self._ops if (position := self._follow(op))}
        for memory in dict.fromkeys(view.memory for view in self._views.values()):
            if memory.accesses:
                self._flat[memory] = self._declare(memory)
        for op, (memory, position) in positions.items():
            self._rewrite(op, memory, position)

    def _bind(self, parameters: Any, position: int, placement: Placement) -> View:
        array = parameters[position]

        def known(number: int | None, kind: Any, axis: int = 0) -> Polynomial:
            if number is not None:
                return Polynomial.of(number)
            name = f"{array.name_hint or f'arg{position}'}_{kind}{'' if kind == 'offset' else axis}"
            field = self._kernel.add_argument(INDEX, name, Field(kind, position, axis))
            if placement.phase is not None and kind != "size":
                self._aligned.add(field)
            # The runtime leaves the phase out of an offset, which makes that a multiple of four.
            return self._algebra.read(field) + (placement.phase or 0) * (kind == "offset")

        owner = self._views.get(parameters[placement.owner])
        return View(
            owner.memory if owner else Memory(array, position),
            known(placement.offset, "offset"),
            [known(size, "size", axis) for axis, size in enumerate(shape_of(array.type))],
            [known(stride, "stride", axis) for axis, stride in enumerate(placement.strides)],
        )

    def _pass_scalar(self, old: SSAValue, position: int) -> None:
        name, role = old.name_hint or f"arg{position}", Field("scalar", position)
        new = self._kernel.add_argument(i32 if old.type == i1 else old.type, name, role)
        if old.type == i1:
            function = self._kernel.function
            new = Builder.at_start(function.body.block, function).compare("ne", new, 0)
        old.replace_all_uses_with(new)

    def _follow(self, op: Operation) -> tuple[Memory, Polynomial] | None:
        """Tracks views and answers questions about them. For an access, gives where it goes."""
        if op.name in ("memref.alloc", "memref.alloca"):
            self._views[op.results[0]] = view_of_local(op)
        elif op.name in VIEWS:
            self._views[op.results[0]] = derive(op, self._views[op.operands[0]], self._algebra)
        elif isinstance(op, memref.DimOp):
            replace(op, [self._size(op)])
        elif isinstance(op, memref.ExtractStridedMetaDataOp):
            view, builder = self._views[op.source], Builder.before(op)
            self._views[op.base_buffer] = View(view.memory, Polynomial.of(0), [], [])
            numbers = (view.offset, *view.sizes, *view.strides)
            for result, number in zip(op.results[1:], numbers, strict=True):
                result.replace_all_uses_with(builder.value(self._algebra.write(builder, number)))
        elif isinstance(op, _LOADS + _STORES):
            view = self._views[op.memref]
            position = view.position([self._algebra.read(index) for index in op.indices])
            view.memory.accesses.append((op, position))
            self._sharers[(position - position.constant).key] += 1
            return view.memory, position
        return None

    def _size(self, op: memref.DimOp) -> SSAValue:
        builder, sizes = Builder.before(op), self._views[op.source].sizes
        chosen = builder.constant(0)
        for axis, size in enumerate(sizes):
            value = builder.value(self._algebra.write(builder, size))
            is_asked = builder.compare("eq", op.index, axis)
            chosen = builder.compute("arith.select", is_asked, value, chosen) if axis else value
        return chosen

    def _phase(self, position: Polynomial) -> int | None:
        """The position modulo four, if that is the same for every thread."""
        unknowns = self._algebra.unknowns
        for monomial, coefficient in position.terms.items():
            is_aligned = any(unknowns[unknown] in self._aligned for unknown in monomial)
            if monomial and coefficient % LANES and not is_aligned:
                return None
        return position.constant % LANES

    def _declare(self, memory: Memory) -> SSAValue:
        element = element_of(memory.root.type)
        element = i32 if element == i1 else element
        if memory.argument is None:
            return _declare_local(cast(Operation, memory.root.owner), element)
        phases = [(op, self._phase(position)) for op, position in memory.accesses]
        # Whatever a thread stores here lies in a vector that it alone owns.
        if (
            any(isinstance(op, _VECTOR_ACCESSES) for op, _ in phases)
            and all(phase is not None or isinstance(op, memref.LoadOp) for op, phase in phases)
            and not any(phase and isinstance(op, vector.StoreOp) for op, phase in phases)
        ):
            element = vector_of(element)
        role = Binding(memory.argument, any(isinstance(op, _STORES) for op, _ in phases))
        name = memory.root.name_hint or f"arg{memory.argument}"
        return self._kernel.add_argument(MemRefType(element, [DYNAMIC_INDEX]), name, role)

    def _rewrite(self, op: Operation, memory: Memory, position: Polynomial) -> None:
        builder, array = Builder.before(op), self._flat[memory]
        if isinstance(op, _LOADS):
            replace(op, [self._load(builder, op, array, position)])
            return
        value = op.operands[0]
        if not _holds_vectors(array):
            if value.type == i1:
                value = builder.compute("arith.extui", value, type=i32)
            lanes = (
                [builder.extract(value, n) for n in range(LANES)] if is_vector(value) else [value]
            )
            for lane, scalar in enumerate(lanes):
                builder.store(scalar, array, [self._index(builder, position + lane, 1)])
        else:
            lane = [] if is_vector(value) else [position.constant % LANES]
            builder.store(value, array, [self._index(builder, position, LANES), *lane])
        replace(op)

    def _load(self, builder: Builder, op: Operation, array: SSAValue, at: Polynomial) -> SSAValue:
        result = op.results[0]
        if not _holds_vectors(array):
            if is_vector(result):
                lanes = [self._element(builder, op, array, at + lane, 1) for lane in range(LANES)]
                return builder.compute("vector.from_elements", *lanes, type=result.type)
            value = self._element(builder, op, array, at, 1)
            return builder.compare("ne", value, 0) if result.type == i1 else value
        if (phase := self._phase(at)) is None:
            index = builder.value(self._index(builder, at, 1))
            whole = self._fetch(builder, op, array, builder.compute("arith.shrsi", index, 2))
            return builder.extract(whole, builder.compute("arith.andi", index, LANES - 1))
        low = self._element(builder, op, array, at - phase, LANES)
        if not is_vector(result):
            return builder.extract(low, phase)
        if phase == 0:
            return low
        high = self._element(builder, op, array, at - phase + LANES, LANES)
        return builder.compute("vector.shuffle", low, high, start=IntegerAttr(phase, i64))

    def _element(
        self, builder: Builder, op: Operation, array: SSAValue, at: Polynomial, width: int
    ) -> SSAValue:
        def fetch() -> SSAValue:
            return self._fetch(builder, op, array, self._index(builder, at, width))

        role = self._kernel.roles.get(array)
        is_constant = isinstance(role, Binding) and not role.writable
        return self._once(builder, (array, at.key), fetch) if is_constant else fetch()

    def _fetch(self, builder: Builder, op: Operation, array: SSAValue, index: Index) -> SSAValue:
        if SPECULATIVE in op.attributes:
            last = builder.value(builder.sub(builder.sizes(array)[0], 1))
            index = builder.compute("arith.minui", index, named(last, f"{array.name_hint}_last"))
        type = memref_type(array).element_type
        return builder.op("memref.load", [array, index], [type]).results[0]

    def _index(self, builder: Builder, position: Polynomial, width: int) -> Index:
        """`position / width`, as a constant away from a base that nearby accesses share."""
        varying, constant = position - position.constant, position.constant // width

        def make_base() -> tuple[Index, int]:
            if (exact := varying.divided_by(width)) is None:
                whole = self._algebra.write(builder, varying)
                base = builder.add(builder.compute("arith.shrsi", whole, 2), constant)
            else:
                base = self._algebra.write(builder, exact + constant)
            is_new = not isinstance(base, int) and base not in self._algebra.unknowns
            if is_new and self._sharers[varying.key] > 1:
                named(cast(SSAValue, base), "at")
            return base, constant

        if len(varying.terms) < 2 and (exact := varying.divided_by(width)):
            return self._algebra.write(builder, exact + constant)
        base, included = self._once(builder, (varying.key, width), make_base)
        return builder.add(base, constant - included)

    def _once(self, builder: Builder, key: Hashable, make: Callable[[], Any]) -> Any:
        """Makes a value, unless this block or one around it has it already."""
        block: Block | None = builder.block
        while block is not None:
            if (block, key) in self._made:
                return self._made[block, key]
            block = block.parent_block()
        made = self._made[builder.block, key] = make()
        return made


def _holds_vectors(array: SSAValue) -> bool:
    type = memref_type(array).element_type
    return type != element_of(type)


def _declare_local(op: Operation, element: Any) -> SSAValue:
    old = op.results[0]
    count = max(1, memref_type(old).element_count())
    is_shared = SHARED in op.attributes or in_workgroup_space(memref_type(old))
    if not is_shared and count > MAX_PRIVATE_ELEMENTS:
        raise error(
            op,
            f"{format_bytes(4 * count)} is too large for a thread's own memory: the limit is "
            f"{format_bytes(4 * MAX_PRIVATE_ELEMENTS)}. Pass the kernel a buffer.",
        )
    array = Builder.before(op).local(MemRefType(element, [count]), shared=is_shared)
    return named(array, old.name_hint)
