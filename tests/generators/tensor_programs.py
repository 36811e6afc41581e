"""Seeded programs on tensors, with NumPy's answers.

They pick old values again and again, as inputs and as destinations, so that a buffer that is
overwritten or freed too soon shows in the results.
"""

import random

import numpy as np

SIZE = 4
FULL, TILE = (SIZE, SIZE), (2, 2)
MODULUS = 101


def static_type(shape):
    return f"tensor<{shape[0]}x{shape[1]}xi32>"


def put(array, where, part):
    array = array.copy()
    array[where] = part
    return array


class TensorProgram:
    def __init__(self, seed, length=10):
        self.random = random.Random(seed)
        self.is_dynamic = seed % 3 == 2
        self.count = 0
        self.lines = [f"%c{n} = arith.constant {n} : index" for n in range(SIZE + 1)]
        self.lines += [f"%modulus = arith.constant {MODULUS} : i32"]
        self.steps = []
        self.scope = [("%a", FULL), ("%b", FULL), ("%t", TILE)]
        self.indices = ["%c0", "%c1", "%c2", "%n"]  # None is above 2.
        self.grow(length, 2)
        self.results = [self.scope[-1], *self.random.choices(self.scope, k=3)]
        names, types = self.listed(self.results)
        full, tile = self.type(FULL), self.type(TILE)
        self.text = "\n".join(
            [
                f"func.func private @both(%x: {full}, %y: {full}) -> ({full}, {full}) {{",
                f"%z = linalg.sub ins(%x, %y : {full}, {full}) outs(%x : {full}) -> {full}",
                f"return %z, %x : {full}, {full}\n}}",
                f"func.func @main(%a: {full}, %b: {full}, %t: {tile}, %n: index) -> ({types}) {{",
                *self.lines,
                f"return {names} : {types}\n}}",
            ]
        )
        numbers = np.random.default_rng(seed)
        self.arguments = [numbers.integers(0, 50, s, np.int32) for s in (FULL, FULL, TILE)]
        self.arguments.append(self.random.randrange(3))

    def expected(self):
        values = dict(zip(("%a", "%b", "%t", "%n"), self.arguments, strict=True))
        values |= {f"%c{n}": n for n in range(SIZE + 1)}
        run(self.steps, values)
        return [values[name] for name, _ in self.results]

    def type(self, shape):
        return "tensor<?x?xi32>" if self.is_dynamic and shape == FULL else static_type(shape)

    def listed(self, values):
        return ", ".join(n for n, _ in values), ", ".join(self.type(s) for _, s in values)

    def fresh(self):
        self.count += 1
        return f"%v{self.count}"

    def pick(self, shape):
        names = [name for name, each in self.scope if each == shape]
        return names[-1] if self.random.random() < 0.5 else self.random.choice(names)

    def index(self):
        return self.random.choice(self.indices)

    def add(self, shape, text, compute):
        name = self.fresh()
        self.lines.append(f"{name} = {text}")
        self.steps.append(lambda v: v.update({name: compute(v)}))
        if shape:
            self.scope.append((name, shape))
        return name

    def grow(self, length, depth):
        flat = [self.constant, self.fill, self.arithmetic, self.generic, self.generic, self.matmul]
        flat += [self.insert, self.slice, self.insert_slice, self.reshape, self.call, self.pad]
        nested = [self.loop, self.loop, self.branch, self.tile, self.tile, self.forall, self.until]
        for _ in range(length):
            if depth and self.random.random() < 0.3:
                self.random.choice(nested)(depth - 1)
            else:
                self.random.choice(flat)(self.random.choice([FULL, FULL, TILE]))

    def constant(self, shape):
        array = np.array(self.random.choices(range(9), k=shape[0] * shape[1]), np.int32).reshape(
            shape
        )
        literal = array.tolist()
        if self.random.random() < 0.5:
            literal = array[:] = 7
        static = static_type(shape)
        name = self.add(None, f"arith.constant dense<{literal}> : {static}", lambda v: array)
        self.add(shape, f"tensor.cast {name} : {static} to {self.type(shape)}", lambda v: array)

    def element(self, shape):
        x = self.pick(shape)
        return self.add(
            None, f"tensor.extract {x}[%c1, %c0] : {self.type(shape)}", lambda v: v[x][1, 0]
        )

    def destination(self, shape):
        """For an op that overwrites it."""
        if self.random.random() < 0.6:
            return self.pick(shape)
        sizes = "%c4, %c4" * ("?" in self.type(shape))
        return self.add(None, f"tensor.empty({sizes}) : {self.type(shape)}", lambda v: None)

    def fill(self, shape):
        x, out, type = self.element(shape), self.destination(shape), self.type(shape)
        text = f"linalg.fill ins({x} : i32) outs({out} : {type}) -> {type}"
        self.add(shape, text, lambda v: np.full(shape, v[x]))

    def arithmetic(self, shape):
        x, y = self.pick(shape), self.pick(shape)
        self.add(shape, f"arith.xori {x}, {y} : {self.type(shape)}", lambda v: v[x] ^ v[y])

    def generic(self, shape, out=None):
        x, type = self.pick(shape), self.type(shape)
        is_turned, reads = self.random.random() < 0.4, self.random.random() < 0.5
        order, term = "j, i" if is_turned else "i, j", "%old" if reads else "%x"
        out = out or (self.pick if reads else self.destination)(shape)
        return self.add(
            shape,
            f"linalg.generic {{indexing_maps = [affine_map<(i, j) -> ({order})>, "
            f'affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}} '
            f"ins({x} : {type}) outs({out} : {type}) {{ ^bb0(%x: i32, %old: i32): "
            f"%twice = arith.addi %x, %x : i32 %sum = arith.addi %twice, {term} : i32 "
            f"%new = arith.remsi %sum, %modulus : i32 linalg.yield %new : i32 }} -> {type}",
            lambda v: np.fmod(
                (2 + (not reads)) * (v[x].T if is_turned else v[x]) + (v[out] if reads else 0),
                MODULUS,
            ),
        )

    def matmul(self, shape, out=None):
        x, y, out, type = (
            self.pick(shape),
            self.pick(shape),
            out or self.pick(shape),
            self.type(shape),
        )
        text = f"linalg.matmul ins({x}, {y} : {type}, {type}) outs({out} : {type}) -> {type}"
        return self.add(shape, text, lambda v: v[out] + v[x] @ v[y])

    def insert(self, shape, out=None):
        x, out = self.element(shape), out or self.pick(shape)
        at = self.index() if shape == FULL else "%c0"
        text = f"tensor.insert {x} into {out}[{at}, %c1] : {self.type(shape)}"
        return self.add(shape, text, lambda v: put(v[out], (v[at], 1), v[x]))

    def window(self, row=None):
        row, step = row or self.index(), self.random.choice([1, 2])
        text = f"[{row}, 1][2, 2][1, {step}]"
        return text, lambda v: np.s_[v[row] : v[row] + 2, 1 : 2 + step : step]

    def slice(self, _, whole=None, window=None):
        x, (text, where) = whole or self.pick(FULL), window or self.window()
        types = f"{self.type(FULL)} to {self.type(TILE)}"
        return self.add(TILE, f"tensor.extract_slice {x}{text} : {types}", lambda v: v[x][where(v)])

    def insert_slice(self, _, whole=None, window=None, part=None):
        x, out, (text, where) = (
            part or self.pick(TILE),
            whole or self.pick(FULL),
            window or self.window(),
        )
        text = (
            f"tensor.insert_slice {x} into {out}{text} : {self.type(TILE)} into {self.type(FULL)}"
        )
        return self.add(FULL, text, lambda v: put(v[out], where(v), v[x]))

    def reshape(self, _):
        x, tile, row = self.pick(TILE), self.type(TILE), "tensor<4xi32>"
        flat = self.add(
            None, f"tensor.collapse_shape {x} [[0, 1]] : {tile} into {row}", lambda v: v[x].ravel()
        )
        if self.random.random() < 0.5:
            y, at = self.pick(FULL), self.index()
            types = f"{row} into {self.type(FULL)}"
            text = f"tensor.insert_slice {flat} into {y}[0, {at}][4, 1][1, 1] : {types}"
            self.add(FULL, text, lambda v: put(v[y], np.s_[:, v[at]], v[flat]))
        else:
            text = f"tensor.expand_shape {flat} [[0, 1]] output_shape [2, 2] : {row} into {tile}"
            self.add(TILE, text, lambda v: v[x])

    def pad(self, _):
        x, value = self.pick(TILE), self.element(FULL)
        text = (
            f"tensor.pad {x} low[%c1, 0] high[%c1, %c2] {{ ^bb0(%i: index, %j: index): "
            f"tensor.yield {value} : i32 }} : {self.type(TILE)} to {self.type(FULL)}"
        )
        self.add(FULL, text, lambda v: np.pad(v[x], [(1, 1), (0, 2)], constant_values=v[value]))

    def call(self, _):
        x, y, type, names = (
            self.pick(FULL),
            self.pick(FULL),
            self.type(FULL),
            self.outputs([FULL] * 2),
        )
        self.lines.append(
            f"{', '.join(names)} = func.call @both({x}, {y}) : ({type}, {type}) -> ({type}, {type})"
        )
        self.steps.append(lambda v: v.update(zip(names, (v[x] - v[y], v[x]), strict=True)))

    def outputs(self, shapes):
        names = [self.fresh() for _ in shapes]
        self.scope += zip(names, shapes, strict=True)
        return names

    def change(self, name, shape, depth):
        """A changed copy of the tensor."""
        if shape == FULL and self.random.random() < 0.4:
            return self.tile(depth, name)
        if depth and self.random.random() < 0.4:
            return self.random.choice([self.loop, self.branch])(depth - 1, (name, shape))[0]
        return self.random.choice([self.generic, self.matmul, self.insert])(shape, name)

    def tile(self, depth, whole=None):
        whole, window = whole or self.pick(FULL), self.window()
        part = self.change(self.slice(None, whole, window), TILE, depth)
        self.grow(self.random.randrange(2), 0)
        return self.insert_slice(None, whole, self.random.choice([window, window, None]), part)

    def region(self, carried, depth, arguments=(), counter=None):
        """Gives its lines, and a function from the values so far to what it yields."""
        outer = self.lines, self.steps, self.scope, self.indices
        self.lines, self.steps, self.scope = [], [], [*self.scope, *arguments]
        self.indices = [*self.indices, counter or "%n"]
        self.grow(self.random.randrange(3), depth)
        yields = []
        for name, shape in carried:
            kind = self.random.random()
            final = (
                self.change(name, shape, depth)
                if kind < 0.6
                else name
                if kind < 0.7
                else self.pick(shape)
            )
            yields.append((final, shape))
        lines, steps = self.lines, self.steps
        self.lines, self.steps, self.scope, self.indices = outer

        def compute(values):
            run(steps, values)
            return [values[name] for name, _ in yields]

        return [*lines, "scf.yield {} : {}".format(*self.listed(yields))], compute

    def carried(self, first):
        shapes = self.random.choices([FULL, FULL, TILE], k=self.random.randint(1, 2))
        return [*([first] if first else []), *((self.pick(s), s) for s in shapes)][:2]

    def repeat(self, depth, first, spell):
        initial, counter = self.carried(first), self.fresh()
        arguments = [(self.fresh(), shape) for _, shape in initial]
        lines, body = self.region(arguments, depth, arguments, counter)
        trips = self.random.choice(["%c0", "%c2", "%c3", "%n"])
        names = self.outputs([shape for _, shape in initial])
        self.lines += spell(names, counter, trips, initial, arguments, lines)

        def step(values):
            state = [values[name] for name, _ in initial]
            for trip in range(values[trips]):
                values[counter] = trip
                values.update(zip((name for name, _ in arguments), state, strict=True))
                state = body(values)
            values.update(zip(names, state, strict=True))

        self.steps.append(step)
        return names

    def loop(self, depth, first=None):
        def spell(names, counter, trips, initial, arguments, lines):
            pairs = ", ".join(
                f"{a} = {b}" for (a, _), (b, _) in zip(arguments, initial, strict=True)
            )
            head = f"scf.for {counter} = %c0 to {trips} step %c1 iter_args({pairs})"
            return [f"{', '.join(names)} = {head} -> ({self.listed(initial)[1]}) {{", *lines, "}"]

        return self.repeat(depth, first, spell)

    def until(self, depth):
        def spell(names, counter, trips, initial, arguments, lines):
            inner, types = self.listed(arguments)
            pairs = ", ".join(
                f"{a} = {b}" for (a, _), (b, _) in zip(arguments, initial, strict=True)
            )
            typed = ", ".join(f"{name}: {self.type(shape)}" for name, shape in arguments)
            yields = lines[-1].removeprefix("scf.yield ").replace(" : ", " : index, ")
            return [
                f"{self.fresh()}, {', '.join(names)} = scf.while ({counter} = %c0, {pairs}) "
                f": (index, {types}) -> (index, {types}) {{",
                f"{counter}_go = arith.cmpi slt, {counter}, {trips} : index",
                f"scf.condition({counter}_go) {counter}, {inner} : index, {types}",
                f"}} do {{ ^bb0({counter}: index, {typed}):",
                *lines[:-1],
                f"{counter}_next = arith.addi {counter}, %c1 : index",
                f"scf.yield {counter}_next, {yields} }}",
            ]

        return self.repeat(depth, None, spell)

    def branch(self, depth, first=None):
        carried, at = self.carried(first), self.index()
        test = self.add(None, f"arith.cmpi eq, {at}, %c1 : index", lambda v: v[at] == 1)
        (then, yes), (otherwise, no) = (self.region(carried, depth) for _ in range(2))
        names = self.outputs([shape for _, shape in carried])
        head = f"{', '.join(names)} = scf.if {test} -> ({self.listed(carried)[1]}) {{"
        self.lines += [head, *then, "} else {", *otherwise, "}"]
        self.steps.append(lambda v: v.update(zip(names, (yes if v[test] else no)(v), strict=True)))
        return names

    def forall(self, _):
        whole, row, shared, type = self.pick(FULL), self.fresh(), self.fresh(), self.type(FULL)
        outer, (text, where) = (self.lines, self.steps, self.scope), self.window(row)
        self.lines, self.steps, self.scope = [], [], list(self.scope)
        part = self.slice(None, shared, (text, where))
        for _ in range(self.random.randint(1, 2)):
            part = self.change(self.random.choice([part, part, self.pick(TILE)]), TILE, 0)
        lines, steps = self.lines, self.steps
        self.lines, self.steps, self.scope = outer
        (name,) = self.outputs([FULL])
        self.lines += [
            f"{name} = scf.forall ({row}) = (0) to (4) step (2)",
            f"shared_outs({shared} = {whole}) -> {type} {{",
            *lines,
            f"scf.forall.in_parallel {{ tensor.parallel_insert_slice {part} into {shared}{text} "
            f": {self.type(TILE)} into {type} }} }}",
        ]

        def step(values):
            values[name] = values[shared] = values[whole]
            for start in (0, 2):
                values[row] = start
                run(steps, values)
                values[name] = put(values[name], where(values), values[part])

        self.steps.append(step)


def run(steps, values):
    for step in steps:
        step(values)
