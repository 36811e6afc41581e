"""Seeded random loop nests, with and without dependences, and mlir-runner's answers to them.

python -m tests.generators.random_loops 0 1000  # Compares those seeds, and counts the verdicts.
"""

import re
import sys
from collections import Counter
from dataclasses import dataclass
from random import Random

import numpy as np

import kernelpad
from tests.support.mlir_tools import TO_LLVM, mlir_opt, mlir_runner

SIDE, N = 16, 5  # N is the value of %n, which the compiler does not see.
GRID, FLAT = f"memref<{SIDE}x{SIDE}xi32>", f"memref<{SIDE * SIDE}xi32>"
SIGNATURE = f"({GRID}, {GRID}, {FLAT}, index) -> i32"
COMBINERS = ["addi", "addi", "muli", "xori", "maxsi", "minui", "ori", "andi", "subi", "select"]
START = np.random.default_rng(0).integers(-50, 50, (3, SIDE, SIDE)).astype(np.int32)


@dataclass(frozen=True)
class Term:
    """An index, and the least and the most that it can be."""

    name: str
    low: int
    high: int


@dataclass(frozen=True)
class Array:
    name: str
    type: str
    shape: tuple[int, ...]


class Writer:
    """Writes one function. Most accesses of an array in a nest share a pattern; some stray."""

    def __init__(self, seed):
        self.random, self.lines, self.count = Random(seed), [], 0
        self.arrays = [Array(name, GRID, (SIDE, SIDE)) for name in ("%a", "%b")]
        self.arrays.append(Array("%f", FLAT, (SIDE * SIDE,)))
        self.patterns, self.constants = {}, {}
        self.strays = self.random.choice([0, 0.2, 0.5])

    def chance(self, probability):
        return self.random.random() < probability

    def fresh(self):
        self.count += 1
        return f"%v{self.count}"

    def op(self, text):
        self.lines.append(f"{(name := self.fresh())} = {text}")
        return name

    def constant(self, number, type="index"):
        name = f"%c{number}_{type}"
        self.constants[name] = f"{name} = arith.constant {number} : {type}"
        return name

    def cast(self, name, source, target):
        if source == target:
            return name
        return self.op(f"arith.index_cast {name} : {source} to {target}")

    def function(self, name):
        if self.chance(0.4):
            self.add_view()
        has_temporary, total = self.chance(0.35), self.constant(1, "i32")
        swaps = self.chance(0.12)
        if swaps:
            zero, one, three = map(self.constant, (0, 1, 3))
            self.lines.append(
                f"%last:2 = scf.for %time = {zero} to {three} step {one} "
                f"iter_args(%now = %a, %next = %b) -> ({GRID}, {GRID}) {{"
            )
            self.arrays[:2] = [Array(each, GRID, (SIDE, SIDE)) for each in ("%now", "%next")]
        if has_temporary:
            self.add_temporary()
        shapes = [self.bounds(depth) for depth in range(3)]
        for _ in range(self.random.choice([1, 1, 2, 3])):
            if self.chance(0.3):
                shapes = [self.bounds(depth) for depth in range(3)]
            if self.chance(0.6):
                self.patterns = {}
            self.shapes = shapes[: self.random.choice([1, 2, 2, 3])]
            kind = self.random.choice(COMBINERS) if self.chance(0.25) and not swaps else None
            total = self.loop([], total if kind else None, kind) or total
        if swaps:
            order = self.random.choice(["%next, %now", "%next, %now", "%next, %next"])
            self.lines += [f"scf.yield {order} : {GRID}, {GRID}", "}"]
        header = f"func.func @{name}(%a: {GRID}, %b: {GRID}, %f: {FLAT}, %n: index) -> i32 {{"
        return "\n".join(
            [header, *self.constants.values(), *self.lines, f"return {total} : i32", "}"]
        )

    def add_view(self):
        row, column = self.random.randrange(3), self.random.randrange(2)
        window = f"memref<12x8xi32, strided<[16, 2], offset: {row * SIDE + column}>>"
        turned = f"memref<{SIDE}x{SIDE}xi32, strided<[1, {SIDE}]>>"
        step = self.random.choice([0, 4, 12])
        folded = f"memref<12x12xi32, strided<[{step or 1}, 1], offset: 3>>"
        text, source, type, shape = self.random.choice(
            [
                (f"subview %a[{row}, {column}] [12, 8] [1, 2]", GRID, window, (12, 8)),
                ("transpose %a (i, j) -> (j, i)", GRID, turned, (SIDE, SIDE)),
                ("collapse_shape %b [[0, 1]]", GRID, FLAT, (SIDE * SIDE,)),
                ("expand_shape %f [[0, 1]] output_shape [16, 16]", FLAT, GRID, (SIDE, SIDE)),
                (
                    "reinterpret_cast %f to offset: [3], sizes: [12, 12], "
                    f"strides: [{step or 1}, 1]",
                    FLAT,
                    folded,
                    (12, 12),
                ),
            ]
        )
        word = "into" if "shape " in text else "to"
        self.arrays.append(Array(self.op(f"memref.{text} : {source} {word} {type}"), type, shape))

    def add_temporary(self):
        name = self.op(f"memref.alloc() : {GRID}")
        i, j = (Term(self.fresh(), 0, SIDE - 1) for _ in "ij")
        self.lines += [f"affine.for {each.name} = 0 to {SIDE} {{" for each in (i, j)]
        value = self.value([i, j])
        self.lines += [f"memref.store {value}, {name}[{i.name}, {j.name}] : {GRID}", "}", "}"]
        self.arrays += [Array(name, GRID, (SIDE, SIDE))] * 2

    def bounds(self, depth):
        """The lower bound, the upper bound and the step: numbers, "n", or "outer"."""
        lower = self.random.choice([0, 0, 0, 1, 2, *["outer"] * (depth > 0)])
        upper = self.random.choice([1, 4, 4, 6, 6, 7, "n", "n", "n", *["outer"] * (depth > 0)])
        return lower, upper, self.random.choice([1, 1, 1, 1, 2, 3])

    def loop(self, counters, total, kind):
        """Gives the reduction's result, if there is one."""
        lower, upper, step = self.shapes[len(counters)]
        ends = [
            Term(self.constant(end), end, end)
            if isinstance(end, int)
            else Term("%n", N, N)
            if end == "n"
            else counters[-1]
            for end in (lower, upper)
        ]
        name, result = self.fresh(), self.fresh()
        counter = Term(name, ends[0].low, max(ends[0].low, ends[1].high - 1))
        spelling = self.random.choice(["affine", "for", "for", "while", "down", "do"])
        if spelling == "affine" and "outer" in (lower, upper):
            spelling = "for"
        type = "index" if spelling == "affine" else self.random.choice(["index", "i32", "i64"])
        if spelling in ("while", "down", "do"):
            return self.while_loop(spelling, type, ends, step, [*counters, counter], total, kind)
        carried = self.fresh()
        tail = f" iter_args({carried} = {total}) -> i32" if kind else ""
        head = f"{result} = " * bool(kind)
        if spelling == "affine":
            limit = "%n" if upper == "n" else upper
            self.lines.append(f"{head}affine.for {name} = {lower} to {limit} step {step}{tail} {{")
        else:
            first, end = (self.cast(each.name, "index", type) for each in ends)
            stride, own = self.constant(step, type), self.fresh()
            self.lines.append(
                f"{head}scf.for {own} = {first} to {end} step {stride}{tail} : {type} {{"
            )
            counter = Term(self.cast(own, type, "index"), counter.low, counter.high)
        following = self.body([*counters, counter], carried, kind)
        dialect = "affine" if spelling == "affine" else "scf"
        self.lines += [f"{dialect}.yield {following} : i32"] * bool(kind) + ["}"]
        return result if kind else None

    def while_loop(self, spelling, type, ends, step, counters, total, kind):
        first, end = (self.cast(each.name, "index", type) for each in ends)
        one, stride = self.constant(1, type), self.constant(step, type)
        predicate, move, counter = "slt", "addi", counters[-1]
        if spelling == "down":
            first, end, predicate, move = (
                self.op(f"arith.subi {end}, {one} : {type}"),
                first,
                "sge",
                "subi",
            )
        elif self.chance(0.3):
            end, predicate = self.op(f"arith.subi {end}, {one} : {type}"), "sle"
        elif step == 1 and ends[0].high < ends[1].low:
            predicate = self.random.choice(["slt", "ult", "ne"])
        result, at, carried, types = self.fresh(), self.fresh(), self.fresh(), f"{type}, i32"
        total = total or self.constant(0, "i32")
        self.lines.append(
            f"{result}:2 = scf.while ({at} = {first}, {carried} = {total}) : "
            f"({types}) -> ({types}) {{"
        )

        def test(value, sum):
            go = self.op(f"arith.cmpi {predicate}, {value}, {end} : {type}")
            names = self.fresh(), self.fresh()
            self.lines += [f"scf.condition({go}) {value}, {sum} : {types}", "} do {"]
            self.lines.append(f"^bb0({names[0]}: {type}, {names[1]}: i32):")
            return names

        def work(value, sum):
            high = max(counter.high, ends[0].high) if spelling == "do" else counter.high
            inner = Term(self.cast(value, type, "index"), counter.low, high)
            following = self.body([*counters[:-1], inner], sum, kind)
            return self.op(f"arith.{move} {value}, {stride} : {type}"), following

        values = test(*work(at, carried)) if spelling == "do" else work(*test(at, carried))
        self.lines += [f"scf.yield {', '.join(values)} : {types}", "}"]
        return f"{result}#1" if kind else None

    def body(self, counters, total, kind):
        is_innermost = len(counters) == len(self.shapes)
        if self.chance(0.2 if kind or not is_innermost else 1):
            self.statement(counters)
        if not is_innermost:
            total = self.loop(counters, total if kind else None, kind) or total
        elif kind:
            total = self.combine(kind, total, self.value(counters))
        if self.chance(0.25):
            self.statement(counters)
        return total

    def combine(self, kind, total, term):
        if kind != "select":
            operands = self.random.choice([(total, term), (total, term), (term, total)])
            return self.op(f"arith.{kind} {', '.join(operands)} : i32")
        predicate = self.random.choice(["slt", "sge", "ugt", "ule", "eq"])
        test = self.op(f"arith.cmpi {predicate}, {term}, {total} : i32")
        return self.op(
            f"arith.select {test}, {', '.join(self.random.sample([total, term], 2))} : i32"
        )

    def statement(self, counters):
        if is_guarded := self.chance(0.2):
            other = self.random.choice([self.constant(3), *(each.name for each in counters)])
            predicate = self.random.choice(["slt", "sge", "eq", "ne", "ult"])
            test = self.op(f"arith.cmpi {predicate}, {counters[-1].name}, {other} : index")
            self.lines.append(f"scf.if {test} {{")
        value, target = self.value(counters), self.element(counters)
        if self.chance(0.4):
            old = self.op(f"memref.load {target}")
            value = self.combine(self.random.choice(COMBINERS), old, value)
        self.lines += [f"memref.store {value}, {target}"] + ["}"] * is_guarded

    def value(self, counters):
        value = self.cast(self.random.choice(counters).name, "index", "i32")
        for _ in range(self.random.choice([0, 1, 1, 2])):
            loaded = self.op(f"memref.load {self.element(counters)}")
            value = self.op(f"arith.{self.random.choice(['addi', 'xori'])} {value}, {loaded} : i32")
        return value

    def element(self, counters):
        array = self.random.choice(self.arrays)
        key = array.name, len(counters)
        if key not in self.patterns or self.chance(self.strays / 2):
            self.patterns[key] = self.random.random()
        random, order = Random(self.patterns[key]), list(counters)
        if random.random() < 0.4:
            random.shuffle(order)
        if len(array.shape) == 1:
            groups = [order[: random.choice([2, 3, 3])]]
        else:
            groups = [order[:1], order[1:2] if random.random() < 0.7 else order[1:]]
        indices = [self.index(random, *each) for each in zip(groups, array.shape, strict=True)]
        return f"{array.name}[{', '.join(indices)}] : {array.type}"

    def index(self, random, counters, size):
        """Flattens the counters, in some integer type, and moves the sum into the array."""
        type, low, high = random.choice(["index", "index", "i32", "i64"]), 0, 0
        total = self.constant(0, type)
        for position, counter in enumerate(counters):
            stride = random.choice(["n", "n", 4, 6, 7] if size > SIDE else [1])
            sign = -1 if random.random() < 0.1 else 1
            factor = (
                self.cast("%n", "index", type) if stride == "n" else self.constant(stride, type)
            )
            if position and stride != 1:
                total = self.op(f"arith.muli {total}, {factor} : {type}")
            term = self.cast(counter.name, "index", type)
            if position or sign < 0:
                term = self.op(f"arith.{'addi' if sign > 0 else 'subi'} {total}, {term} : {type}")
            total = term
            scale, ends = N if stride == "n" else stride, (sign * counter.low, sign * counter.high)
            low, high = low * scale + min(ends), high * scale + max(ends)
        twist = random.random()
        if twist < 0.08:
            total = self.op(f"arith.muli {total}, {self.constant(2, type)} : {type}")
            low, high = 2 * low, 2 * high
        elif twist < 0.14:
            total = self.op(f"arith.floordivsi {total}, {self.constant(2, type)} : {type}")
            low, high = low // 2, high // 2
        shift = max(0, -low) + (self.random.choice([1, 1, 2, 6]) if self.chance(self.strays) else 0)
        if shift:
            total = self.op(f"arith.addi {total}, {self.constant(shift, type)} : {type}")
        if high + shift >= size or twist > 0.95:
            modulus = size if high + shift >= size else 4
            total = self.op(f"arith.remsi {total}, {self.constant(modulus, type)} : {type}")
        return self.cast(total, type, "index")


@dataclass(frozen=True)
class Case:
    seed: int
    source: str
    is_aliased: bool  # True if one array is passed as both %a and %b.


def make_case(seed):
    writer = Writer(seed)
    return Case(seed, writer.function(f"case{seed}"), writer.chance(0.12))


def serial_answers(cases):
    """For each case, its arrays and then its result, from one run of mlir-runner."""
    types = [GRID, GRID, FLAT]
    lines = ["func.func private @printMemrefI32(memref<*xi32>)"]
    for at, (type, data) in enumerate(zip(types, arguments(), strict=True)):
        lines.append(f'memref.global "private" @start{at} : {type} = dense<{data.tolist()}>')
    lines += [case.source for case in cases]
    lines += ["func.func @main() {", f"%n = arith.constant {N} : index"]
    for at, type in enumerate(types):
        lines.append(f"%start{at} = memref.get_global @start{at} : {type}")
        lines.append(f"%x{at} = memref.alloc() : {type}")
        lines.append(f"%any{at} = memref.cast %x{at} : {type} to memref<*xi32>")
    for case in cases:
        lines += [f"memref.copy %start{at}, %x{at} : {t} to {t}" for at, t in enumerate(types)]
        passed = f"%x0, %x{int(not case.is_aliased)}, %x2, %n"
        lines.append(f"%r{case.seed} = call @case{case.seed}({passed}) : {SIGNATURE}")
        lines += [f"call @printMemrefI32(%any{at}) : (memref<*xi32>) -> ()" for at in range(3)]
        lines.append(f"vector.print %r{case.seed} : i32")
    printed = mlir_runner(mlir_opt(TO_LLVM, "\n".join([*lines, "return", "}"])))
    numbers = re.findall(r"-?\d+", re.sub(r"Unranked.*", "", printed))
    return np.array(numbers, np.int64).reshape(len(cases), -1)


def arguments():
    return START[0].copy(), START[1].copy(), START[2].flatten()


def compare(case, expected):
    """Runs the case on the GPU, checks it for races, and gives its program and its dispatches."""
    program, dispatches = kernelpad.compile(case.source), 0
    for options in ({}, {"device": "cpu", "check": True}):
        a, b, flat = arguments()
        result = program.run(a, a if case.is_aliased else b, flat, N, **options)
        found = np.concatenate([a.ravel(), b.ravel(), flat, result.results])
        np.testing.assert_array_equal(found, expected, f"seed {case.seed}, {options}")
        dispatches += result.dispatches
    return program, dispatches


def main(first, end):
    counts = Counter()
    for start in range(first, end, 100):
        cases = [make_case(seed) for seed in range(start, min(start + 100, end))]
        for case, expected in zip(cases, serial_answers(cases), strict=True):
            try:
                program, dispatches = compare(case, expected)
            except Exception as failure:
                print(f"seed {case.seed}: {failure!r}"[:300], flush=True)
                counts["failed"] += 1
                continue
            counts["programs"] += 1
            counts["programs that used the GPU"] += bool(dispatches)
            counts.update(f"{each.kind} loops" for each in program.explanations)
            counts["fused loops"] += sum("fused" in each.text for each in program.explanations)
    print(dict(counts))
    return counts["failed"]


if __name__ == "__main__":
    sys.exit(bool(main(*map(int, sys.argv[1:]))))
