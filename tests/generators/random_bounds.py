"""Seeded loops of every integer type and predicate, run with extreme bounds, against a model.

python -m tests.generators.random_bounds 0 1000    # Compares that range of seeds.
"""

import operator
import sys
from collections import Counter
from random import Random

import numpy as np

import kernelpad

BITS = {"i8": 8, "i16": 16, "i32": 32, "i64": 64, "index": 64}
ROWS, TRIPS = 3, 70
OUT = f"memref<{ROWS}x{TRIPS}xi64>"
PREDICATES = ["ne", *(sign + relation for sign in "su" for relation in ("lt", "le", "gt", "ge"))]


class Case:
    """A function of an array and two numbers. `model` gives None where it is undefined or long."""

    def __init__(self, seed):
        self.random = Random(seed)
        self.type = self.random.choice([*BITS, "i32", "i32", "index"])
        self.bits = BITS[self.type]
        self.half = 1 << self.bits - 1

    def wrap(self, number):
        return (number + self.half) % (2 * self.half) - self.half

    def holds(self, predicate, a, b):
        if predicate[0] == "u":
            a, b = (number % (2 * self.half) for number in (a, b))
        return getattr(operator, predicate[-2:])(a, b)

    def extreme(self):
        centres = [0, 0, self.half, self.half, self.half >> 1, 3 * self.half >> 1, 1 << 31, 1 << 32]
        return self.wrap(self.random.choice(centres) + self.random.choice([-9, -2, -1, 0, 0, 1, 5]))

    def widened(self, name):
        if self.type == "i64":
            return f"arith.ori {name}, {name} : i64"
        cast = "index_cast" if self.type == "index" else "extsi"
        return f"arith.{cast} {name} : {self.type} to i64"


class Counting(Case):
    """Each row's loop lists its counter's values, and the function adds up how the loops end."""

    def __init__(self, seed):
        super().__init__(seed)
        choose = self.random.choice
        self.form = choose(["while", "while", "do", "for"])
        self.predicate = choose(["slt", "slt", "ult"] if self.form == "for" else PREDICATES)
        is_down = self.predicate[1] == "g" or (self.predicate == "ne" and choose([0, 1]))
        stride = choose([1, 1, 1, 2, 3, (self.half >> 4) + 1, self.half >> 1, self.half - 1])
        is_contrary = self.form != "for" and self.random.random() < 0.1
        self.step = -stride if is_down != is_contrary else stride
        self.offset = self.step if self.form == "do" else choose([0, 0, 0, 1, -2])
        self.rows, self.slant = choose([(1, 0), (1, 0), (ROWS, 0), (ROWS, 1)])
        self.fixed = [choose([None, None, None, 0, self.extreme()]) for _ in "ab"]
        if None not in self.fixed:
            self.fixed[choose([0, 1])] = None
        self.source = self.function()

    def function(self):
        type = self.type
        a, b = (name if n is None else f"{name}_fixed" for name, n in zip(["%a", "%b"], self.fixed))  # noqa: B905
        numbers = {"step": self.step, "offset": self.offset, "slant": self.slant}
        numbers |= {"a_fixed": self.fixed[0] or 0, "b_fixed": self.fixed[1] or 0}
        cast = f"index_cast %row : index to {type}" if type != "index" else "ori %row, %c0 : index"
        slanted = f"""%own = arith.{cast}\n%limit = arith.addi {b}, %own : {type}"""
        row = f"""{slanted * self.slant}
            {self.loop(a, "%limit" if self.slant else b)}
            %trips = arith.index_cast %end#0 : index to i64
            %last = {self.widened("%end#1")}
            %both = arith.xori %trips, %last : i64
            %sum = arith.addi %total, %both : i64"""
        if self.rows == 1:
            rows = f"%row = arith.constant 0 : index\n%total = arith.constant 0 : i64\n{row}"
        else:
            rows = f"""%zero = arith.constant 0 : i64
              %sum_ = affine.for %row = 0 to {self.rows} iter_args(%total = %zero) -> i64 {{
              {row}
              affine.yield %sum : i64
            }}"""
        constants = "\n".join(f"%{k} = arith.constant {n} : {type}" for k, n in numbers.items())
        return f"""func.func @main(%out: {OUT}, %a: {type}, %b: {type}) -> i64 {{
            %c0 = arith.constant 0 : index
            %c1 = arith.constant 1 : index
            {constants}
            {rows}
            return %sum{"_" * (self.rows > 1)} : i64
        }}"""

    def loop(self, first, limit):
        type, types = self.type, f"index, {self.type}"

        def work(k, i):
            return f"""%wide = {self.widened(i)}
                memref.store %wide, %out[%row, {k}] : {OUT}
                %k1 = arith.addi {k}, %c1 : index
                %i1 = arith.addi {i}, %step : {type}"""

        if self.form == "for":
            sign = "unsigned" * (self.predicate == "ult")
            return f"""%end:2 = scf.for {sign} %i = {first} to {limit}
                step %step iter_args(%k = %c0, %next = {first}) -> ({types}) : {type} {{
              {work("%k", "%i")}
              %next1 = arith.addi %next, %step : {type}
              scf.yield %k1, %next1 : {types}
            }}"""
        test = f"{self.predicate}, %tested, {limit}"
        if self.random.random() < 0.3:
            test = f"{self.predicate.translate(str.maketrans('lg', 'gl'))}, {limit}, %tested"
        is_do = self.form == "do"
        return f"""%end:2 = scf.while (%k = %c0, %i = {first}) : ({types}) -> ({types}) {{
              {work("%k", "%i") * is_do}
              %tested = arith.addi %i, %offset : {type}
              %go = arith.cmpi {test} : {type}
              scf.condition(%go) {"%k1, %i1" if is_do else "%k, %i"} : {types}
            }} do {{
            ^bb0(%k2: index, %i2: {type}):
              {work("%k2", "%i2") * (not is_do)}
              scf.yield {"%k2, %i2" if is_do else "%k1, %i1"} : {types}
            }}"""

    def arguments(self):
        a, b = (self.extreme() if n is None else n for n in self.fixed)
        gap = self.step * self.random.randrange(-1, 20) + self.random.choice([0, 0, 1])
        if self.random.random() < 0.5:
            return a, b
        return (a, self.wrap(a + gap)) if self.fixed[1] is None else (self.wrap(b - gap), b)

    def model(self, out, a, b):
        total = 0
        for row in range(self.rows):
            i, k, limit = a, 0, self.wrap(b + row * self.slant)
            while self.goes_on(i, k, limit):
                following = self.wrap(i + self.step)
                if k == TRIPS or (self.form == "for" and self.holds(self.predicate, following, i)):
                    return None
                out[row, k], k, i = i, k + 1, following
            total += k ^ i
        return (total + (1 << 63)) % (1 << 64) - (1 << 63)

    def goes_on(self, i, k, limit):
        if self.form == "while":
            i = self.wrap(i + self.offset)
        return (self.form == "do" and not k) or self.holds(self.predicate, i, limit)


class Flattened(Case):
    """`out[i * a + j + b]`, whose rows are apart unless the subscript wraps."""

    def __init__(self, seed):
        super().__init__(seed)
        type, self.step = self.type, self.random.choice([1, 2, 4, 4])
        self.is_unsigned = type != "index" and self.random.random() < 0.3
        cast = f"index_cast{'ui' * self.is_unsigned} %flat : {type} to index"
        self.source = f"""func.func @main(%out: {OUT}, %a: {type}, %b: {type}) -> i64 {{
          %all = memref.collapse_shape %out [[0, 1]] : {OUT} into memref<{ROWS * TRIPS}xi64>
          %zero = arith.constant 0 : {type}
          %one = arith.constant 1 : {type}
          %nine = arith.constant 9 : {type}
          %step = arith.constant {self.step} : {type}
          %three = arith.constant 3 : i64
          %width = arith.minsi %a, %nine : {type}
          scf.for %i = %zero to %nine step %step : {type} {{
            scf.for %j = %zero to %width step %one : {type} {{
              %row = arith.muli %i, %a : {type}
              %sum = arith.addi %row, %j : {type}
              %flat = arith.addi %sum, %b : {type}
              %at = arith.{cast if type != "index" else "addi %flat, %zero : index"}
              %old = memref.load %all[%at] : memref<{ROWS * TRIPS}xi64>
              %times = arith.muli %old, %three : i64
              %wide = {self.widened("%i")}
              %new = arith.addi %times, %wide : i64
              memref.store %new, %all[%at] : memref<{ROWS * TRIPS}xi64>
            }}
          }}
          return %three : i64
        }}"""

    def arguments(self):
        stride = self.random.choice([0, self.half >> 1]) + self.random.choice([0, 0, 1, 9, 20])
        return self.random.choice([self.wrap(stride), self.extreme()]), self.random.randrange(9)

    def model(self, out, a, b):
        for i in range(0, 9, self.step):
            for j in range(min(a, 9)):
                at = self.wrap(i * a + j + b)
                if (at := at % (2 * self.half) if self.is_unsigned else at) not in range(out.size):
                    return None
                out.flat[at] = out.flat[at] * 3 + i
        return 3


def compare(seed, tries=24):
    """Counts the runs that were made, by where they ran."""
    case, counts = (Counting if seed % 5 else Flattened)(seed), Counter()
    program = kernelpad.compile(case.source)
    for arguments in dict.fromkeys(case.arguments() for _ in range(tries)):
        found, expected = np.ones((2, ROWS, TRIPS), np.int64)
        if (answer := case.model(expected, *arguments)) is not None:
            result = program.run(found, *arguments)
            np.testing.assert_array_equal(found, expected, f"seed {seed}, {arguments}")
            assert result.results == (answer,), f"seed {seed}, {arguments}"
            counts["gpu" if result.dispatches else "host"] += 1
    return counts


def main(first, end):
    counts = Counter()
    for seed in range(first, end):
        try:
            counts += compare(seed)
        except Exception as failure:
            print(f"seed {seed}: {failure!r}"[:300], flush=True)
            counts["failed"] += 1
    print(dict(counts))
    return counts["failed"]


if __name__ == "__main__":
    sys.exit(bool(main(*map(int, sys.argv[1:]))))
