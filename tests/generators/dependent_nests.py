"""Seeded nests that update arrays in place, and seeded pipelines of loop transformations.

A transformation must either refuse such a nest or keep what plain Python makes of it.

python -m tests.generators.dependent_nests 0 500
"""

import sys
from collections import Counter
from dataclasses import dataclass
from random import Random

import numpy as np

import kernelpad
from kernelpad.lab.run import run_pipeline

SIDE, N = 14, 9  # N is the value of %n, which the compiler does not see.
COUNTERS = "ijk"


@dataclass(frozen=True)
class Loop:
    lower: int | str
    upper: int | str
    step: int


@dataclass(frozen=True)
class Statement:
    """`target[at] = 3 * a + b + 1` for its two reads, each of which is an array and offsets."""

    target: tuple[str, tuple[int, ...]]
    reads: tuple[tuple[str, tuple[int, ...]], ...]


@dataclass(frozen=True)
class Case:
    source: str
    rank: int
    nests: list[tuple[list[Loop], list[Statement]]]

    def arguments(self):
        generator = np.random.default_rng(0)
        return [generator.integers(-9, 9, [SIDE] * self.rank, np.int32) for _ in "ab"]

    def expected(self):
        arrays = dict(zip("ab", self.arguments(), strict=True))

        def run(loops, statements, known):
            if not loops:
                point = np.array([known[name] for name in COUNTERS[: self.rank]])
                for each in statements:
                    x, y = (int(arrays[name][tuple(point + by)]) for name, by in each.reads)
                    arrays[each.target[0]][tuple(point + each.target[1])] = (3 * x + y + 1) & 1023
                return
            lower, upper = (known.get(end, end) for end in (loops[0].lower, loops[0].upper))
            for at in range(lower, upper, loops[0].step):
                run(loops[1:], statements, {**known, COUNTERS[self.rank - len(loops)]: at})

        for loops, statements in self.nests:
            run(loops, statements, {"n": N})
        return [*arrays.values()]


def make_case(seed):
    choose = Random(seed)
    rank, form = choose.choice([1, 2, 2, 2, 3]), choose.choice(["affine", "scf", "i32"])

    def loop(depth):
        outer = [*COUNTERS[:depth]][-1:]
        lower, upper = choose.choice([2, 2, 2, 3, *outer]), choose.choice([10, 10, 11, "n", *outer])
        return Loop(lower, 10 if lower == upper else upper, choose.choice([1, 1, 1, 2]))

    def access():
        offsets = tuple(choose.choice([0, 0, 0, 0, -1, 1, -2]) for _ in range(rank))
        return choose.choice("ab"), offsets

    def statement():
        return Statement((choose.choice("aab"), (0,) * rank), (access(), access()))

    nests, loops = [], [*map(loop, range(rank))]
    for _ in range(choose.choice([1, 1, 2])):
        nests.append((loops, [statement() for _ in range(choose.choice([1, 1, 2]))]))
        loops = [each if choose.random() < 0.7 else loop(at) for at, each in enumerate(loops)]
    return Case(_text(rank, form, nests), rank, nests)


def _text(rank, form, nests):
    type, integer = f"memref<{f'{SIDE}x' * rank}i32>", "i32" if form == "i32" else "index"
    names = (f"%v{number}" for number in range(1000))
    lines = [f"func.func @main(%a: {type}, %b: {type}, %n: {integer}) {{"]

    def emit(text):
        lines.append(f"{(name := next(names))} = {text}")
        return name

    def number(value, type=integer):
        return f"%{value}" if isinstance(value, str) else emit(f"arith.constant {value} : {type}")

    def element(name, offsets):
        pairs = list(zip(COUNTERS, offsets, strict=False))
        if form == "affine":
            return f"%{name}[{', '.join(f'%{i} + {by}' for i, by in pairs)}] : {type}"
        at = [emit(f"arith.addi %{i}, {number(by)} overflow<nsw> : {integer}") for i, by in pairs]
        at = [emit(f"arith.index_cast {i} : i32 to index") if form == "i32" else i for i in at]
        return f"%{name}[{', '.join(at)}] : {type}"

    def affine_bound(end):
        return f"affine_map<(d) -> (d)>(%{end})" if isinstance(end, str) else end

    memory = "affine" if form == "affine" else "memref"
    for loops, statements in nests:
        for counter, loop in zip(COUNTERS, loops, strict=False):
            if form == "affine":
                lower, upper = map(affine_bound, (loop.lower, loop.upper))
                lines.append(f"affine.for %{counter} = {lower} to {upper} step {loop.step} {{")
            else:
                lower, upper, step = map(number, (loop.lower, loop.upper, loop.step))
                lines.append(f"scf.for %{counter} = {lower} to {upper} step {step} : {integer} {{")
        for each in statements:
            x, y = (emit(f"{memory}.load {element(*read)}") for read in each.reads)
            for op, operand in (("muli", 3), ("addi", y), ("addi", 1), ("andi", 1023)):
                operand = operand if operand is y else number(operand, "i32")
                x = emit(f"arith.{op} {x}, {operand} : i32")
            lines.append(f"{memory}.store {x}, {element(*each.target)}")
        lines.append("}" * rank)
    return "\n".join([*lines, "return", "}"])


def make_pipeline(seed, rank):
    choose = Random(f"pipeline {seed}")

    def some(numbers):
        return ",".join(str(choose.choice(numbers)) for _ in range(choose.randint(1, rank)))

    def tile():
        return f"tile{{sizes={some([0, 1, 2, 3, 4, 4])[:-1]}{choose.choice([2, 3, 4])}}}"

    def interchange():
        return f"interchange{{order={','.join(map(str, choose.sample(range(rank), rank)))}}}"

    steps = [
        *(tile, tile, lambda: "fuse", lambda: "distribute", lambda: "keep-loops"),
        *[interchange] * 2 * (rank > 1),
        lambda: f"unroll{{factor={choose.randint(2, 4)}{choose.choice(['', ' loop=i'])}}}",
        lambda: "unroll",
    ]
    mappings = ["gpu-map", f"gpu-map{{threads={some([1, 3, 4])}}}", "gpu-map{blocks=1}"]
    mappings.append("gpu-map{blocks=1 threads=2}")
    passes = [choose.choice(steps)() for _ in range(choose.randint(1, 3))]
    return passes + [choose.choice(mappings)] * (choose.random() < 0.5)


def legal_part(source, passes):
    """The program under those of the passes that are not refused, and which those are."""
    while failure := (outcome := run_pipeline(source, ",".join(passes)))["error"]:
        assert any(why in failure["message"] for why in _REFUSALS), (passes, failure)
        at = len(outcome["stages"]) - 1
        passes = passes[:at] + passes[at + 1 :]
    return kernelpad.compile(source, passes=",".join(passes)), passes


_REFUSALS = ("is refused", "cannot move out", "no greatest length", "unsigned bounds")


def compare(seed, **options):
    case = make_case(seed)
    program, passes = legal_part(case.source, make_pipeline(seed, case.rank))
    program.run(*(arrays := case.arguments()), N, **options)
    np.testing.assert_array_equal(arrays, case.expected(), f"seed {seed}, {passes}")
    return [each.partition("{")[0] for each in passes]


def main(first, end):
    counts = Counter()
    for seed in range(first, end):
        try:
            counts.update(compare(seed, device="cpu", check=True))
        except Exception as failure:
            print(f"seed {seed}: {failure!r}"[:400], flush=True)
            counts["failed"] += 1
    print(dict(counts))
    return counts["failed"]


if __name__ == "__main__":
    sys.exit(bool(main(*map(int, sys.argv[1:]))))
