"""Random branches, loops, jumps and calls, of the kind that each thread takes alone."""

from tests.generators.random_kernels.expressions import Expressions
from tests.generators.random_kernels.writer import declared, names, typed, types

_COUNTERS = ("i8", "i16", "i32", "i64")


class Control(Expressions):
    budget = 0  # The statements still to be written.

    def statements(self):
        """The kinds that may come next, with their weights."""
        plain = {self.arithmetic: 10, self.cast: 4, self.selection: 2, self.lane_work: 3}
        nested = {self.branch: 2, self.switch: 1, self.loop: 2, self.do_while: 1, self.jumps: 1}
        return plain | nested if self.budget > 0 else plain

    def body(self, most=2):
        for _ in range(self.random.randint(1, most if self.budget > 0 else 1)):
            self.budget -= 1
            kinds = self.statements()
            self.random.choices([*kinds], [*kinds.values()])[0]()

    def carried(self):
        """Starting values. Two of one type may be swapped on the way round."""
        first = self.pick()
        return [first, *(self.pick(first.type if self.chance(0.5) else None),) * self.chance(0.6)]

    def fresh(self, like):
        return [self.new(value.type) for value in like]

    def arm(self, results, *arguments):
        with self.scope(*arguments):
            self.body()
            self.line(f"scf.yield {self.yielded(results)}")

    def branch(self):
        condition, results = self.condition(), [self.new(self.any_type())]
        self.line(f"{names(results)} = scf.if {condition} -> ({types(results)}) {{")
        self.arm(results)
        self.line("} else {")
        self.arm(results)
        self.line("}")
        self.offer(*results)

    def switch(self):
        selector, results = self.below(4), [self.new(self.any_type())]
        self.line(f"{names(results)} = scf.index_switch {selector} -> {types(results)}")
        cases = self.random.sample(range(4), self.random.randint(1, 2))
        for label in (*(f"case {number}" for number in cases), "default"):
            self.line(f"{label} {{")
            self.arm(results)
            self.line("}")
        self.offer(*results)

    def loop(self):
        type = self.random.choice([t for t in self.elements if t in _COUNTERS] + ["index"])
        end = self.below(5)
        end = end if type == "index" else self.convert("index_cast", end, type)
        start, step = (self.constant(self.random.randint(n, n + 2), type) for n in (-1, 1))
        initial, counter = self.carried(), self.new(type)
        carried, results = self.fresh(initial), self.fresh(initial)
        self.line(
            f"{names(results)} = scf.for {counter} = {start} to {end} step {step} "
            f"iter_args({bound(carried, initial)}) -> ({types(results)}) : {type} {{"
        )
        self.arm(results, counter, *carried)
        self.line("}")
        self.offer(*results)

    def do_while(self):
        initial = [self.constant(3, "i32"), *self.carried()]
        before, after, results = self.fresh(initial), self.fresh(initial), self.fresh(initial)
        signature = f"({types(initial)}) -> ({types(initial)})"
        self.line(f"{names(results)} = scf.while ({bound(before, initial)}) : {signature} {{")
        with self.scope(*before[1:]):
            self.body()
            goes_on, fuel = self._spend(before[0])
            self.line(f"scf.condition({goes_on}) {typed(self._passed(fuel, initial))}")
        self.line("} do {")
        self.line(f"^body({declared(after)}):")
        with self.scope(*after[1:]):
            self.body(1)
            self.line(f"scf.yield {typed(self._passed(after[0], initial))}")
        self.line("}")
        self.offer(*results)

    def _spend(self, fuel):
        """Every way back takes fuel, so that every loop ends."""
        goes_on = self.op("andi", self.compare("sgt", fuel, 0), self.condition())
        return goes_on, self.op("subi", fuel, 1)

    def _passed(self, fuel, like):
        return [fuel, *(self.pick(value.type) for value in like[1:])]

    def jumps(self):
        """Any graph of blocks, even one with two ways into a loop."""
        initial, last = [self.constant(3, "i32"), *self.carried()], self.random.randint(2, 3)
        results = self.fresh(initial)

        def edge(fuel, low, high):
            return f"^b{self.random.randint(low, high)}({typed(self._passed(fuel, initial))})"

        self.line(f"{names(results)} = scf.execute_region -> ({types(results)}) {{")
        with self.scope():
            edges = f"^b0({typed(initial)}), {edge(initial[0], 0, last)}"
            self.line(f"cf.cond_br {self.condition()}, {edges}")
        for number in range(last):
            fuel, *others = arguments = self.fresh(initial)
            self.line(f"^b{number}({declared(arguments)}):")
            with self.scope(*others):
                self.body(1)
                onward = edge(fuel, number + 1, number + 1)
                if self.chance(0.5):
                    goes_back, left = self._spend(fuel)
                    self.line(f"cf.cond_br {goes_back}, {edge(left, 0, number)}, {onward}")
                elif self.chance(0.5):
                    skip = edge(fuel, number + 1, last)
                    self.line(f"cf.cond_br {self.condition()}, {skip}, {onward}")
                else:
                    selector = self.convert("index_cast", self.below(3), "i32")
                    cases = ", ".join(f"{n}: {edge(fuel, number + 1, last)}" for n in range(2))
                    self.line(f"cf.switch {selector} : i32, [default: {onward}, {cases}]")
        self.line(f"^b{last}({declared(ends := self.fresh(initial))}):")
        self.line(f"scf.yield {typed(ends)}")
        self.line("}")
        self.offer(*results)


def bound(arguments, values):
    return ", ".join(f"{a} = {value}" for a, value in zip(arguments, values, strict=True))
