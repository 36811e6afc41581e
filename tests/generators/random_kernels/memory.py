"""Random memory traffic with no race: inputs, a thread's own cells, and atomics in any order."""

from dataclasses import dataclass

from tests.generators.random_kernels.control import Control
from tests.generators.random_kernels.expressions import FLOATS, TABLE
from tests.generators.random_kernels.writer import Value, declared, names, types

_ATOMIC_KINDS = {"minsi": "mins", "maxsi": "maxs", "minui": "minu", "maxui": "maxu"}


@dataclass(frozen=True)
class Array:
    value: Value
    contents: str
    is_result: bool


class Memory(Control):
    def __init__(self, random, threads, elements, name):
        super().__init__(random, threads, elements)
        self.name = name
        self.arrays = []  # In buffers.
        self.private = []
        self.functions = []
        self.tables = {}  # By element.
        self.readable = []  # Each an array that nothing writes now, and where its block's part is.
        self.totals = []  # Each an array that all threads update, and the op that they use.
        self.cells = []  # Each an array, and the element that is this thread's.
        self.total_threads = threads
        self.global_id = None

    def statements(self):
        own = {self.load: 3, self.own_cell: 3, self.accumulate: 2, self.private_array: 1}
        return super().statements() | own | {self.call: int(self.budget > 0)}

    def array(self, element, size, contents=None, is_result=True):
        value = Value(f"%array{len(self.arrays)}", f"memref<{size}x{element}>")
        self.arrays.append(Array(value, contents or self.literal(element) or "0", is_result))
        return value

    def table(self, element):
        if element not in self.tables:
            contents = ", ".join(str(self.literal(element)) for _ in range(TABLE))
            self.tables[element] = self.array(element, TABLE, f"[{contents}]", is_result=False)
        return self.tables[element]

    def read(self, array, at):
        return self.define(array.element, f"memref.load {array}[{at}] : {array.type}")

    def write(self, value, array, at):
        self.line(f"memref.store {value}, {array}[{at}] : {array.type}")

    def fetch(self, type):
        wanted = Value("", type)
        table = self.table(wanted.element)
        if wanted.size and (wanted.element == "i1" or self.chance(0.3)):  # MLIR packs i1 vectors.
            lanes = [self.pick(wanted.element) for _ in range(wanted.size)]
            return self.define(type, f"vector.from_elements {names(lanes)} : {type}")
        at = self.op("remui", self.global_id, self.random.randint(5, TABLE - wanted.size))
        if wanted.size:
            return self.define(type, f"vector.load {table}[{at}] : {table.type}, {type}")
        return self.read(table, at)

    def load(self):
        if self.readable and self.chance(0.8):
            return self.read_neighbour(*self.random.choice(self.readable))
        table = self.table(self.random.choice(self.elements))
        if self.chance(0.3):
            views = [self._view(table) for _ in range(self.random.randint(1, 2))]
            table = self.select(self.condition(), *views) if views[1:] else views[0]
        self.offer(self.read(table, self.below(table.size)))

    def _view(self, table):
        offset, stride = self.below(4), self.constant(self.random.randint(1, 3))
        type = f"memref<4x{table.element}, strided<[?], offset: ?>>"
        text = f"memref.subview {table}[{offset}] [4] [{stride}] : {table.type} to {type}"
        return self.define(type, text)

    def read_neighbour(self, array, base):
        at = self.below(self.threads)
        self.offer(self.read(array, self.op("addi", base, at) if base else at))

    def own_cell(self):
        if not self.cells or self.chance(0.3):
            self.cells.append(self.array(self.random.choice(self.elements), self.total_threads))
        array = self.random.choice(self.cells)
        if array.element not in ("index", "i1") and self.chance(0.3):
            combiner = self.choose("addf subf") if array.element in FLOATS else "subi"
            combiner = combiner if self.chance(0.5) else self.combiner(array.element)
            self.offer(self.atomic(combiner, self.pick(array.element), array, self.global_id))
        elif self.chance(0.6):
            self.write(self.pick(array.element), array, self.global_id)
        else:
            self.offer(self.read(array, self.global_id))

    def atomic_element(self):
        return self.random.choice([e for e in self.elements if e not in ("index", "i1")] or ["i32"])

    def accumulate(self):
        if not self.totals or self.chance(0.2):
            element = self.atomic_element()
            is_sum = element in ("f32", "f64") and self.chance(0.5)
            array = self.array(element, 3, "2.0" if is_sum else None)
            self.totals.append((array, "addf" if is_sum else self.combiner(element)))
        self.contribute(*self.random.choice(self.totals))

    def contribute(self, array, combiner):
        if combiner == "addf":  # Of small whole numbers, whose sum is exact.
            term = self.convert("index_cast", self.below(9), "i32")
            term = self.convert("sitofp", term, array.element)
        else:
            term = self.pick(array.element)
        self.atomic(combiner, term, array, self.below(array.size))

    def atomic(self, combiner, value, array, at):
        with self.twin_only():
            old = self.read(array, at)
            self.write(self.op(combiner, old, value), array, at)
        if combiner in ("subi", "subf") or self.chance(0.2):
            self.kernel += [
                f"{old} = memref.generic_atomic_rmw {array}[{at}] : {array.type} {{",
                f"^update(%current: {old.type}):",
                f"%updated = arith.{combiner} %current, {value} : {old.type}",
                f"memref.atomic_yield %updated : {old.type}",
                "}",
            ]
        else:
            self.kernel.append(
                f"{old} = memref.atomic_rmw {_ATOMIC_KINDS.get(combiner, combiner)} {value}, "
                f"{array}[{at}] : ({old.type}, {array.type}) -> {old.type}"
            )
        return old

    def private_array(self):
        element = self.random.choice(self.elements)
        type = f"memref<{self.random.choice([2, 2, 100, 4100])}x{element}>"
        arrays = [Value(f"%own{len(self.private) + n}", type) for n in range(2)]
        self.private += (arrays := arrays[: self.random.randint(1, 2)])
        for array in arrays:
            for at in range(2):
                self.write(self.pick(element), array, self.constant(at))
        target = self.select(self.condition(), *arrays) if arrays[1:] else arrays[0]
        self.write(self.pick(element), target, self.below(2))
        self.offer(self.read(arrays[0], self.below(2)))

    def call(self):
        table = self.table(self.random.choice(self.elements))
        given = [table, self.global_id, self.pick(), self.pick()]
        callee = Function(self.random, self.elements, self.lanes, given)
        name, result = f"@{self.name}_function{len(self.functions)}", callee.result
        self.functions += [
            f"func.func private {name}({declared(callee.parameters)}) -> {result.type} {{",
            *callee.constants,
            *callee.kernel,
            f"return {result} : {result.type}",
            "}",
        ]
        text = f"func.call {name}({names(given)}) : ({types(given)}) -> {result.type}"
        self.offer(self.define(result.type, text))


class Function(Control):
    """Its parameters are a table, an index and any values."""

    def __init__(self, random, elements, lanes, given):
        super().__init__(random, 1, elements)
        self.lanes, self.budget = lanes, 2
        self.parameters = self.fresh(given)
        self.offer(*self.parameters[2:])
        self.body()
        self.result = self.pick()

    def fetch(self, type):
        table, index = self.parameters[:2]
        at = self.op("remui", index, self.random.randint(5, TABLE))
        loaded = self.define(table.element, f"memref.load {table}[{at}] : {table.type}")
        scalar = self.cast_to(loaded, Value("", type).element)
        if scalar.type == type:
            return scalar
        return self.define(type, f"vector.broadcast {scalar} : {scalar.type} to {type}")
