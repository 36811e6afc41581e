"""Replaces every memref by a flat array: of scalars, of aligned vectors, or of packed words."""

from collections import Counter
from collections.abc import Callable, Hashable
from typing import Any, cast

from xdsl.dialects import memref
from xdsl.dialects.builtin import DYNAMIC_INDEX, IntegerAttr, MemRefType, f16, f32, i1, i32, i64
from xdsl.ir import Attribute, Block, BlockArgument, Operation, SSAValue

from kernelpad.analysis.algebra import Algebra
from kernelpad.analysis.polynomial import Polynomial
from kernelpad.analysis.views import derive
from kernelpad.executable.shaders import SPILL
from kernelpad.ir.builder import (
    Builder,
    Index,
    constant_of,
    named,
    producer,
    replace,
    walk,
)
from kernelpad.ir.dialects import vector
from kernelpad.ir.dialects.device_ops import AllocationOp, StoreLaneOp, is_speculative
from kernelpad.ir.dialects.memref_atomics import GenericUpdateOp, UpdateOp
from kernelpad.ir.traits import allocated_by, is_arithmetic, is_view
from kernelpad.ir.types import (
    INDEX,
    LANES,
    bytes_of,
    element_of,
    is_vector,
    memref_type,
    shape_of,
    vector_of,
)
from kernelpad.legalize.atomics import (
    expand_packed_update,
    expand_private,
    expand_update,
    only_accumulate,
)
from kernelpad.legalize.kernel import Binding, Field, Kernel
from kernelpad.legalize.narrow import converted
from kernelpad.legalize.spill import spill
from kernelpad.legalize.storage import Contests, Part, lanes_of, per_word, store_parts
from kernelpad.legalize.variant import Placement
from kernelpad.legalize.views import Memory, MemoryView, view_of_local
from kernelpad.lower.bits import from_pieces, to_pieces

_LOADS = (memref.LoadOp, vector.LoadOp)
_STORES = (memref.StoreOp, vector.StoreOp)
_UPDATES = (UpdateOp, GenericUpdateOp)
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
        self._views: dict[SSAValue, MemoryView] = {}
        self._aligned: set[SSAValue] = set()  # Fields known to be multiples of four.
        self._positions: dict[Operation, tuple[Memory, Polynomial]] = {}
        self._packed: dict[Operation, Attribute] = {}  # Accesses, with their element's own type.
        self._contested: set[Operation] = set()
        self._accumulators: set[Memory] = set()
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
        for op in self._ops:
            self._follow(op)
        memories = [*dict.fromkeys(v.memory for v in self._views.values() if v.memory.accesses)]
        starts = spill(self._kernel, [memory for memory in memories if memory.is_local])
        for memory in memories:
            if only_accumulate([op for op, _ in memory.accesses if isinstance(op, _UPDATES)]):
                self._accumulators.add(memory)
            if memory in starts:
                self._flat[memory] = self._kernel.runtime_buffer(SPILL, "spilled")
            else:
                self._flat[memory] = self._declare(memory)
        self._find_contests()
        for number, unknown in enumerate(self._algebra.unknowns):
            op = cast(Operation, unknown.owner)
            if op in self._positions:  # A loaded index outlives its load.
                self._algebra.unknowns[number] = Builder.after(op).compute("arith.addi", unknown, 0)
        for op, (memory, position) in self._positions.items():
            if memory in starts:
                position += self._algebra.read(starts[memory])
            if op in self._packed and element_of(self._flat[memory].type) != f16:
                self._rewrite_packed(op, self._flat[memory], position)
            else:
                self._rewrite(op, memory, position)

    def _bind(self, parameters: Any, position: int, placement: Placement) -> MemoryView:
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
        return MemoryView(
            known(placement.offset, "offset"),
            [known(size, "size", axis) for axis, size in enumerate(shape_of(array.type))],
            [known(stride, "stride", axis) for axis, stride in enumerate(placement.strides)],
            array,
            owner.memory if owner else Memory(array, position, placement.shared),
        )

    def _pass_scalar(self, old: SSAValue, position: int) -> None:
        name, role = old.name_hint or f"arg{position}", Field("scalar", position)
        new = self._kernel.add_argument(i32 if old.type == i1 else old.type, name, role)
        if old.type == i1:
            function = self._kernel.function
            new = Builder.at_start(function.body.block, function).compare("ne", new, 0)
        old.replace_all_uses_with(new)

    def _follow(self, op: Operation) -> None:
        """Tracks views, answers questions about them, and notes where each access goes."""
        if is_arithmetic(op):
            return
        if allocated_by(op):
            self._views[op.results[0]] = view_of_local(op)
        elif is_view(op):
            self._views[op.results[0]] = derive(op, self._views[op.operands[0]], self._algebra.read)
        elif isinstance(op, memref.DimOp):
            replace(op, [self._size(op)])
        elif isinstance(op, AllocationOp):
            replace(op, self._allocation(op))
        elif isinstance(op, memref.ExtractStridedMetaDataOp):
            view, builder = self._views[op.source], Builder.before(op)
            self._views[op.base_buffer] = MemoryView(
                Polynomial.of(0), [], [], view.root, view.memory
            )
            numbers = (view.offset, *view.sizes, *view.strides)
            for result, number in zip(op.results[1:], numbers, strict=True):
                result.replace_all_uses_with(builder.value(self._algebra.write(builder, number)))
        elif (
            isinstance(op, _UPDATES)
            and op.memref in self._views
            and self._views[op.memref].memory.is_private
        ):
            for access in expand_private(op):
                self._follow(access)
        elif isinstance(op, _LOADS + _STORES + _UPDATES) and op.memref not in self._kernel.roles:
            view = self._views[op.memref]
            position = view.position([self._algebra.read(index) for index in op.indices])
            view.memory.accesses.append((op, position))
            if not isinstance(op, _LOADS):
                view.memory.written.add(view.root)
            self._sharers[(position - position.constant).key] += 1
            self._positions[op] = view.memory, position
            if isinstance(view.root, BlockArgument) and view.root.index in self._kernel.packed:
                self._packed[op] = self._kernel.packed[view.root.index]

    def _find_contests(self) -> None:
        if stores := [op for op in self._packed if isinstance(op, _STORES)]:
            contests, unknowns = Contests(self._kernel.function), self._algebra.unknowns
            for op in stores:
                place = [unknowns[n] for monomial in self._positions[op][1].terms for n in monomial]
                if contests.is_contested(op.operands[0], place):
                    self._contested.add(op)

    def _size(self, op: memref.DimOp) -> SSAValue:
        builder, sizes = Builder.before(op), self._views[op.source].sizes
        chosen = builder.constant(0)
        for axis, size in enumerate(sizes):
            value = builder.value(self._algebra.write(builder, size))
            is_asked = builder.compare("eq", op.index, axis)
            chosen = builder.compute("arith.select", is_asked, value, chosen) if axis else value
        return chosen

    def _allocation(self, op: AllocationOp) -> list[SSAValue]:
        builder, view = Builder.before(op), self._views[op.source]
        if isinstance(root := view.root, BlockArgument):
            name = root.name_hint or f"arg{root.index}"
            start, length = (
                self._kernel.argument_for(Field(kind, root.index), INDEX, f"{name}_{kind}")
                for kind in ("start", "length")
            )
        else:
            start, length = 0, view.memory.count
        numbers = (view.offset - self._algebra.read(start), *view.strides)
        return builder.values([length, *(self._algebra.write(builder, n) for n in numbers)])

    def _phase(self, position: Polynomial, width: int = LANES) -> int | None:
        """The position modulo `width`, if that is the same for every thread."""
        unknowns = self._algebra.unknowns
        for monomial, coefficient in position.terms.items():
            is_aligned = any(unknowns[unknown] in self._aligned for unknown in monomial)
            if monomial and coefficient % width and not is_aligned:
                return None
        return position.constant % width

    def _declare(self, memory: Memory) -> SSAValue:
        elements = {element_of(cast(Any, op).memref.type) for op, _ in memory.accesses}
        updates = [op for op, _ in memory.accesses if isinstance(op, _UPDATES)]
        if packed := {self._packed[op] for op, _ in memory.accesses if op in self._packed}:
            elements = packed if packed == {f16} and self._kernel.converts_f16 else set()
        # Arrays of several types may be copied into one buffer, which then holds their bits.
        is_plain = len(elements) == 1 and i1 not in elements and not updates
        is_wide = bytes_of(memory.root) == 8
        element = elements.pop() if is_plain else i64 if is_wide and not updates else i32
        phases = [(op, self._phase(position)) for op, position in memory.accesses]
        placement = None if memory.is_local else self._kernel.variant.arrays[memory.argument or 0]
        # Whatever a thread stores here lies in a vector that it alone owns.
        if (
            is_plain
            and (placement is None or placement.phase is not None)
            and any(isinstance(op, _VECTOR_ACCESSES) for op, _ in phases)
            and all(phase is not None or isinstance(op, memref.LoadOp) for op, phase in phases)
            and not any(phase and isinstance(op, vector.StoreOp) for op, phase in phases)
        ):
            element = vector_of(element)
        if memory.argument is None or memory.is_local:
            return self._declare_local(memory, element, 2 if is_wide and updates else 1)
        stored = frozenset(cast(BlockArgument, root).index for root in memory.written)
        role = Binding(memory.argument, bool(stored), stored)
        name = memory.root.name_hint or f"arg{memory.argument}"
        return self._kernel.add_argument(MemRefType(element, [DYNAMIC_INDEX]), name, role)

    def _declare_local(self, memory: Memory, element: Attribute, pieces: int) -> SSAValue:
        old, function = memory.root, self._kernel.function
        if memory.shared is None:
            builder = Builder.before(cast(Operation, old.owner))
        else:
            builder = Builder.at_start(function.body.block, function)
        lanes = 1 if element == element_of(element) else LANES
        type = MemRefType(element, [-(-max(1, memory.count) * pieces // lanes)])
        return named(builder.local(type, shared=not memory.is_private), old.name_hint)

    def _rewrite(self, op: Operation, memory: Memory, position: Polynomial) -> None:
        builder, array = Builder.before(op), self._flat[memory]
        if isinstance(op, _LOADS):
            replace(op, [self._load(builder, op, array, position)])
            return
        if isinstance(op, _UPDATES):
            at = self._index(builder, position * (bytes_of(op.result) // 4), 1)
            expand_update(self._kernel, op, array, at, memory in self._accumulators)
            return
        value = op.operands[0]
        if op in self._packed:
            value = converted(builder, value, f16)
        if not _holds_vectors(array):
            lanes = (
                [builder.extract(value, n) for n in range(LANES)] if is_vector(value) else [value]
            )
            pieces = [p for lane in lanes for p in to_pieces(builder, lane, element_of(array.type))]
            start = position * (len(pieces) // len(lanes))
            for number, piece in enumerate(pieces):
                builder.store(piece, array, [self._index(builder, start + number, 1)])
        elif is_vector(value):
            builder.store(value, array, [self._index(builder, position, LANES)])
        else:
            at = builder.values([self._index(builder, position, LANES), position.constant % LANES])
            builder.insert(StoreLaneOp.create(operands=[value, array, *at]))
        replace(op)

    def _rewrite_packed(self, op: Operation, words: SSAValue, position: Polynomial) -> None:
        builder, element = Builder.before(op), self._packed[op]
        count = LANES if isinstance(op, _VECTOR_ACCESSES) else 1
        touched = self._words(builder, element, position, count)
        if isinstance(op, GenericUpdateOp):
            ((at, (part,)),) = touched
            expand_packed_update(op, words, at, part)
        elif isinstance(op, _LOADS):
            fetched = [(self._fetch(builder, op, words, at), parts) for at, parts in touched]
            lanes = [part.read(builder, word) for word, parts in fetched for part in parts]
            if count > 1:
                lanes = [builder.compute("vector.from_elements", *lanes, type=op.results[0].type)]
            replace(op, lanes)
        else:
            values = iter(lanes_of(builder, op.operands[0], element, count))
            for at, parts in touched:
                pairs = [(part, next(values)) for part in parts]
                store_parts(builder, words, at, pairs, op in self._contested)
            replace(op)

    def _words(
        self, builder: Builder, element: Attribute, position: Polynomial, count: int
    ) -> list[tuple[Index, list[Part]]]:
        """The words that hold so many packed elements. One may be listed for each of its parts."""
        width, found = per_word(element), list[tuple[Index, list[Part]]]()
        if (phase := self._phase(position, width)) is None:
            for lane in range(count):
                index = builder.value(self._index(builder, position + lane, 1))
                part = Part.at(builder, element, builder.compute("arith.andi", index, width - 1))
                found.append((builder.compute("arith.shrsi", index, _log2(width)), [part]))
            return found
        for first in range(0, phase + count, width):
            places = range(max(first, phase), min(first + width, phase + count))
            parts = [Part.at(builder, element, place - first) for place in places]
            found.append((self._index(builder, position - phase + first, width), parts))
        return found

    def _load(self, builder: Builder, op: Operation, array: SSAValue, at: Polynomial) -> SSAValue:
        result = op.results[0]
        if not _holds_vectors(array):
            if is_vector(result):
                lanes = [self._scalar(builder, op, array, at + lane) for lane in range(LANES)]
                return builder.compute("vector.from_elements", *lanes, type=result.type)
            return self._scalar(builder, op, array, at)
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

    def _scalar(self, builder: Builder, op: Operation, array: SSAValue, at: Polynomial) -> SSAValue:
        count = bytes_of(op.results[0]) // bytes_of(array)
        pieces = [self._element(builder, op, array, at * count + n, 1) for n in range(count)]
        return from_pieces(builder, pieces, element_of(op.results[0].type))

    def _element(
        self, builder: Builder, op: Operation, array: SSAValue, at: Polynomial, width: int
    ) -> SSAValue:
        def fetch() -> SSAValue:
            return self._fetch(builder, op, array, self._index(builder, at, width))

        role = self._kernel.roles.get(array)
        is_constant = isinstance(role, Binding) and not role.writable
        return self._once(builder, (array, at.key), fetch) if is_constant else fetch()

    def _fetch(self, builder: Builder, op: Operation, array: SSAValue, index: Index) -> SSAValue:
        if is_speculative(op):
            last = builder.value(builder.sub(builder.sizes(array)[0], 1))
            index = builder.compute("arith.minui", index, named(last, f"{array.name_hint}_last"))
        type = memref_type(array).element_type
        value = builder.op("memref.load", [array, index], [type]).results[0]
        return converted(builder, value, f32) if element_of(type) == f16 else value

    def _index(self, builder: Builder, position: Polynomial, width: int) -> Index:
        """`position / width`, as a constant away from a base that nearby accesses share."""
        varying, constant = position - position.constant, position.constant // width

        def make_base() -> tuple[Index, int]:
            if (exact := varying.divided_by(width)) is None:
                whole = self._algebra.write(builder, varying)
                base = builder.add(builder.compute("arith.shrsi", whole, _log2(width)), constant)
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


def _log2(width: int) -> int:
    return width.bit_length() - 1


def _holds_vectors(array: SSAValue) -> bool:
    type = memref_type(array).element_type
    return type != element_of(type)
