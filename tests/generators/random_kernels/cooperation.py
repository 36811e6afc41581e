"""Random work that threads do together: barriers, shuffles, reductions, and control around them."""

from contextlib import contextmanager

from tests.generators.random_kernels.control import bound
from tests.generators.random_kernels.expressions import short_name
from tests.generators.random_kernels.memory import Memory
from tests.generators.random_kernels.writer import WORKGROUP, Value, declared, names, typed, types

SUBGROUP = 32
MOST_TRIPS = 3
# Which threads are sure to take the same way to this point.
LANE, WARP, BLOCK = range(3)


class Cooperation(Memory):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.tiles = []
        self.agreement = BLOCK
        self.thread_id = self.block_id = None

    def together(self, most=2):
        for _ in range(self.random.randint(1, most if self.budget > 0 else 1)):
            kinds = {self.body: 5, self.subgroup_reduce: 1}
            if self.agreement >= WARP and (self.threads < SUBGROUP or not self.threads % SUBGROUP):
                kinds[self.shuffle] = 2
            if self.agreement == BLOCK:
                kinds[self.all_reduce] = 1
                if len(self.tiles) < 2 and self.budget > 0:
                    kinds |= {self.exchange: 4, self.block_total: 1}
            if self.budget > 0:
                kinds |= {self.shared_branch: 2, self.shared_loop: 2}
            kind = self.random.choices([*kinds], [*kinds.values()])[0]
            self.budget -= kind != self.body
            kind()

    def barrier(self):
        self.kernel.append("gpu.barrier")
        self.split()

    def tile(self, element, size):
        size += 4096 * self.chance(0.1)  # More than the device has.
        self.tiles.append(Value(f"%tile{len(self.tiles)}", f"memref<{size}x{element}{WORKGROUP}>"))
        return self.tiles[-1]

    def exchange(self):
        """Through workgroup memory, or through the block's part of a buffer."""
        element = self.random.choice(self.elements)
        if self.chance(0.7):
            array, base, own = self.tile(element, self.threads), None, self.thread_id
        else:
            array, own = self.array(element, self.total_threads), self.global_id
            base = self.op("muli", self.block_id, self.threads)
        self.write(self.pick(element), array, own)
        self.barrier()
        self.readable.append((array, base))
        self.read_neighbour(array, base)
        if self.chance(0.4):
            self.together(1)
        self.readable.pop()
        self.barrier()

    def block_total(self):
        element = self.atomic_element()
        tile, start = self.tile(element, 1), self.pick(element)
        self.line(f"scf.if {self.compare('eq', self.thread_id, self.threads - 1)} {{")
        self.write(start, tile, self.constant(0))
        self.line("}")
        self.barrier()
        self.atomic(self.combiner(element), self.pick(element), tile, self.constant(0))
        self.barrier()
        self.offer(self.read(tile, self.constant(0)))
        self.barrier()

    def shuffle(self):
        value, width = self.pick(self.atomic_element()), min(self.threads, SUBGROUP)
        mode, offset = self.choose("xor up down idx"), self.below(width)
        distance = self.convert("index_cast", offset, "i32")
        copy = self._publish(value)
        with self.twin_only():
            lane = self.op("remui", self.thread_id, SUBGROUP)
            move = {"xor": "xori", "up": "subi", "down": "addi"}.get(mode)
            source = self.op(move, lane, offset) if move else offset
            is_valid = self.compare("ult", source, width)
            partner = self.op("addi", self.op("subi", self.thread_id, lane), source)
            partner = self.select(is_valid, partner, self.thread_id)
            found = self.define(value.type, f"memref.load {self.of_thread(copy, partner)}")
        operands = names([value, distance, self.constant(width, "i32")])
        self.kernel.append(f"{found}, {is_valid} = gpu.shuffle {mode} {operands} : {value.type}")
        self.offer(self.select(is_valid, found, value))

    def _publish(self, value):
        """A copy, in the twin, that other threads can read."""
        self.assign([copy := self.new(value.type)], [value])
        self.split()
        return copy

    def all_reduce(self):
        value = self.pick(self.atomic_element())
        combiner = self.combiner(value.type)
        total, flag = self._fold(combiner, value, 0), self.random.choice(["", "uniform "])
        kind, type = short_name(combiner), value.type
        self.kernel.append(
            f"{total} = gpu.all_reduce {kind} {value} {flag}{{}} : ({type}) -> {type}"
        )

    def subgroup_reduce(self):
        value = self.pick(self.atomic_element())
        combiner, size, stride, cluster = self.combiner(value.type), SUBGROUP, 1, ""
        if self.chance(0.6):
            size, stride = self.random.choice([2, 4, 8]), self.random.choice([1, 1, 2, 4])
            cluster = f"cluster(size = {size}, stride = {stride}) "
        total = self._fold(combiner, value, ~((size - 1) * stride))
        kind, type = short_name(combiner), value.type
        self.kernel.append(
            f"{total} = gpu.subgroup_reduce {kind} {value} {cluster}: ({type}) -> {type}"
        )

    def _fold(self, combiner, value, mask):
        """In the twin, over the threads that are here and whose numbers agree under the mask."""
        is_here, conditions = self.new("i1"), self.conditions
        self.split(())
        self.assign([is_here], [self.constant("false", "i1")])
        self.split(conditions)
        self.assign([is_here], [self.constant("true", "i1")])
        copy = self._publish(value)
        total, so_far, other = self.new(value.type), self.new(value.type), self.new("index")
        with self.twin_only():
            self.line(
                f"{total} = scf.for {other} = %zero to %threads step %one "
                f"iter_args({so_far} = {value}) -> {value.type} {{"
            )
            apart = self.op("xori", other, self.thread_id)
            counts = self.define("i1", f"memref.load {self.of_thread(is_here, other)}")
            counts = self.op("andi", counts, self.compare("ne", apart, 0))
            counts = self.op("andi", counts, self.compare("eq", self.op("andi", apart, mask), 0))
            theirs = self.define(value.type, f"memref.load {self.of_thread(copy, other)}")
            combined = self.select(counts, self.op(combiner, so_far, theirs), so_far)
            self.line(f"scf.yield {typed([combined])}")
            self.line("}")
        return self.offer(total)

    @contextmanager
    def _agreeing(self, bound):
        """Gives an index below the bound on which some threads agree, often unknown to WGSL."""
        outer = self.agreement
        self.agreement = min(outer, self.random.choice([BLOCK, BLOCK, BLOCK, WARP, LANE]))
        if self.agreement == LANE:
            yield self.below(bound)
        else:
            if self.agreement == WARP:
                group = self.op("divui", self.thread_id, SUBGROUP)
            elif self.chance(0.7):
                group = self.op("divui", self.global_id, self.threads)
            else:
                group = self.block_id
            yield self.op("remui", self.op("addi", group, self.random.randint(1, 3)), bound)
        self.agreement = outer

    def _shared_arm(self, condition, targets, *arguments):
        """Gives what the arm yields, which the twin assigns to the targets."""
        outer = self.conditions
        self.split((*outer, condition))
        with self.scope(*arguments):
            self.together()
            values = [self.pick(target.type) for target in targets]
        self.assign(targets, values)
        self.split(outer)
        return values

    def shared_branch(self):
        with self._agreeing(2) as selector:
            result, is_first = self.new(self.any_type()), self.compare("eq", selector, 1)
            with self.twin_only():
                is_second = self.compare("ne", selector, 1)
            start, middle, end, leave = self.random.choice([
                (f"scf.if {is_first} -> {result.type} {{", "} else {", "", "scf.yield {}"),
                (
                    f"scf.index_switch {selector} -> {result.type}\ncase 1 {{",
                    "}\ndefault {", "", "scf.yield {}",
                ),
                (
                    f"scf.execute_region -> {result.type} {{\n"
                    f"cf.cond_br {is_first}, ^first, ^second\n^first:",
                    "^second:",
                    f"^end({result}.end: {result.type}):\nscf.yield {result}.end : {result.type}\n",
                    "cf.br ^end({})",
                ),
            ])  # fmt: skip
            for opening, condition in ((f"{result} = {start}", is_first), (middle, is_second)):
                self.kernel.append(opening)
                values = self._shared_arm(condition, [result])
                self.kernel.append(leave.format(typed(values)))
            self.kernel.append(end + "}")
        self.offer(result)

    def shared_loop(self):
        with self._agreeing(MOST_TRIPS + 1) as end:
            start, step = self.constant(0), self.constant(1)
            if self.chance(0.3):  # A block-stride loop.
                start, step = self.thread_id, self.constant(self.threads)
                end = self.op("muli", end, step)
            initial = [start, *self.carried()]
            counter, *carried = state = self.fresh(initial)
            results, goes_on = self.fresh(carried), self.new("i1")
            form = self.random.choice([_for_loop, _for_loop, _while_loop, _loop_of_blocks])
            head, tail = form(results, state, initial, end, step)

            self.assign(state, initial)
            self.split(between=f"scf.for {counter}.trip = %zero to %most_trips step %one {{")
            with self.twin_only():
                self.assign([goes_on], [self.compare("slt", counter, end)])
            self.kernel.append(head)
            self.kernel.append(tail(self._shared_arm(goes_on, carried, *carried)))
            with self.twin_only():
                self.assign([counter], [self.op("addi", counter, step)])
            self.split(between="}")
            self.assign(results, carried)
            self.split()
        self.offer(*results)


def _for_loop(results, state, initial, end, step):
    head = (
        f"{names(results)} = scf.for {state[0]} = {initial[0]} to {end} step {step} "
        f"iter_args({bound(state[1:], initial[1:])}) -> ({types(results)}) {{"
    )
    return head, lambda values: f"scf.yield {typed(values)}\n}}"


def _while_loop(results, state, initial, end, step):
    counter, tested = state[0], [Value(f"{value}.tested", value.type) for value in state]
    head = f"""{counter}.last, {names(results)} = scf.while ({bound(tested, initial)})
        : ({types(state)}) -> ({types(state)}) {{
        {counter}.more = arith.cmpi slt, {tested[0]}, {end} : index
        scf.condition({counter}.more) {typed(tested)}
        }} do {{
        ^body({declared(state)}):
        {counter}.next = arith.addi {counter}, {step} : index"""
    return head, lambda values: f"scf.yield {counter}.next, {names(values)} : {types(state)}\n}}"


def _loop_of_blocks(results, state, initial, end, step):
    counter = state[0]
    head = f"""{names(results)} = scf.execute_region -> ({types(results)}) {{
        cf.br ^test({typed(initial)})
        ^test({declared(state)}):
        {counter}.more = arith.cmpi slt, {counter}, {end} : index
        cf.cond_br {counter}.more, ^body, ^end
        ^end:
        scf.yield {typed(state[1:])}
        ^body:
        {counter}.next = arith.addi {counter}, {step} : index"""
    return head, lambda values: f"cf.br ^test({counter}.next, {names(values)} : {types(state)})\n}}"
