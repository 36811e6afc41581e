"""Just below a limit a program runs. Past it, the refusal says so before the cost is paid."""

import random
import re
import tracemalloc
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import kernelpad
from kernelpad.ir import limits
from tests.read.test_refusals import host


def nested(depth):
    arms = "scf.if %no {} else {\n" * depth
    return host(f"%no = arith.constant false\n{arms}vector.print %x : f32\n{'}' * depth}")


def summed(terms):
    return applied(" + ".join(f"d0 floordiv {n + 1}" for n in range(terms // 2)))


def chained(depth):
    return applied("d0" + " mod 7 ceildiv 2" * (depth // 2))


def applied(expression):
    return host(
        f"%y = affine.apply affine_map<(d0) -> ({expression})>(%c4)\nvector.print %y : index"
    )


def aliases(count, uses):
    lines = [f"#a{n + 1} = [{', '.join([f'#a{n}'] * uses)}]\n" for n in range(count)]
    return "#a0 = [1]\n" + "".join(lines)


def constant(value, count):
    return host(f"%y = arith.constant dense<{value}> : tensor<{count}xi8>")


PAST = {
    "128 MiB": lambda: " " * (limits.MAX_SOURCE + 1),
    "lines": lambda: "\r" * (limits.MAX_LINES + 1),
    "ops": lambda: host("gpu.barrier " * limits.MAX_OPS),
    "axes": lambda: constant(1, "1x" * limits.MAX_RANK + "1"),
    "operators": lambda: chained(limits.MAX_EXPRESSION_DEPTH + 2),
    "nested": lambda: nested(limits.MAX_NESTING),
    "levels": lambda: aliases(500, 1),
    "terms": lambda: summed(limits.MAX_TERMS + 2),
    "nesting": lambda: f"#s = affine_set<(d0) : ({'(' * 999}d0{')' * 999} >= 0)>",
    "aliases": lambda: aliases(21, 2),
    "expand": lambda: aliases(17, 2) + host(f"gpu.barrier {{a = [{'#a17, ' * 9}1]}}"),
    "in a list": lambda: constant(f"[{'1,' * limits.MAX_LISTED_ELEMENTS}1]", 1 << 22),
    "splat": lambda: constant('"0x01"', 1 << 30),
    "2147483647 elements": lambda: constant(1, 1 << 31),
    "in a vector": lambda: host("%y = arith.constant dense<1.0> : vector<1000000000xf64>"),
    "output": lambda: host(
        "%y = memref.alloc() : memref<500000000xf32>\n"
        "%z = memref.cast %y : memref<500000000xf32> to memref<*xf32>\n"
        "call @printMemrefF32(%z) : (memref<*xf32>) -> ()",
        "func.func private @printMemrefF32(memref<*xf32>)",
    ),
}


@pytest.mark.parametrize("words", PAST)
def test_past_a_limit_it_is_named(words):
    with pytest.raises(kernelpad.KernelpadError, match=rf"(?=.*limit).*{words}"):
        kernelpad.compile(PAST[words]()).run(device="cpu")


# Each with what it prints.
JUST_BELOW = {
    "nesting": (nested(limits.MAX_NESTING - 2), "1\n"),
    "terms": (summed(limits.MAX_TERMS), "8\n"),
    "operators": (chained(limits.MAX_EXPRESSION_DEPTH), "1\n"),
    "aliases": (aliases(17, 2) + nested(1), "1\n"),
}


@pytest.mark.parametrize("name", JUST_BELOW)
def test_just_below_a_limit_a_program_runs(name):
    source, output = JUST_BELOW[name]
    assert kernelpad.compile(source).run().stdout == output


@pytest.mark.parametrize(
    "place", ["%i = arith.constant 1 : index {}", "affine.for %i = 1 to 900 {{ {} }}"]
)
def test_a_chain_of_ops_may_be_longer_than_the_stack(place):
    count, array = 1100, np.zeros(900, np.int64)
    links = (f"%j{n + 1} = arith.{('addi', 'subi')[n % 2]} %j{n}, %i : index" for n in range(count))
    body = f"""%j0 = arith.maxsi %i, %i : index {" ".join(links)}
      memref.store %j{count}, %a[%j{count}] : memref<900xindex>"""
    source = f"func.func @main(%a: memref<900xindex>) {{ {place.format(body)} return }}"
    kernelpad.compile(source).run(array)
    assert array[:2].tolist() == [0, 1]


def test_a_long_sum_keeps_its_signs_when_it_is_regrouped():
    choose = random.Random(0)
    terms = ["d0", "3", "d0 * 5", "-d0", "(7 - d0) * 2", "(d0 + 1 - 9)", "2 * -(d0 - 1)"]
    expression = "1" + "".join(f" {choose.choice('+-')} {choose.choice(terms)}" for _ in range(99))
    output = kernelpad.compile(applied(expression)).run().stdout
    assert int(output) == eval(expression, {"d0": 4})


def test_the_manual_gives_each_limit_as_the_code_has_it():
    page = (Path(__file__).parents[2] / "docs/limits.md").read_text(encoding="utf-8")
    cells = re.findall(r"\| ([\d,]+)(?: ([KMG])iB| \w+)? \|\n", page)
    stated = Counter(int(n.replace(",", "")) << 10 * " KMG".index(unit or " ") for n, unit in cells)
    assert Counter(value for name, value in vars(limits).items() if name.isupper()) <= stated


HUGE = "1000000000xf64"  # 7.45 GiB.
SHOW = f"%v = tensor.extract %t[%i] : tensor<{HUGE}>\nreturn %v, %t : f64, tensor<{HUGE}>"
RETURNING = f"func.func @main(%i: index) -> (f64, tensor<{HUGE}>) {{{{\n{{}}\n{SHOW}\n}}}}".format
TOO_LARGE = {
    "argument": f"func.func @main(%a: memref<{HUGE}>) {{ return }}",
    "declared": """func.func @main(%a: memref<?xf64> {kernelpad.shape = [1000000000]}) {
        return }""",
    "splat": RETURNING(f"%t = arith.constant dense<1.0> : tensor<{HUGE}>"),
    "empty": RETURNING(f"%t = tensor.empty() : tensor<{HUGE}>"),
    "together": host(
        "".join(
            f"%m{n} = memref.alloc() : memref<500000000xf32>\n"
            f"linalg.fill ins(%x : f32) outs(%m{n} : memref<500000000xf32>)\n"
            f"call @show(%m{n}) : (memref<500000000xf32>) -> ()\n"
            for n in range(3)
        ),
        """func.func @show(%m: memref<500000000xf32>) { %c = arith.constant 0 : index
        %v = memref.load %m[%c] : memref<500000000xf32> vector.print %v : f32 return }""",
    ),
}


@pytest.mark.parametrize("name", TOO_LARGE)
def test_too_much_memory_is_refused_before_it_is_taken(name):
    program = kernelpad.compile(TOO_LARGE[name])
    kernelpad.compile(nested(1)).run()  # Imports the runtime, which is slow to trace.
    tracemalloc.start()
    try:
        with pytest.raises(kernelpad.KernelpadError, match=r"memory limit of 4 GiB.*--memory"):
            program.run()
        assert tracemalloc.get_traced_memory()[1] < 50 << 20
    finally:
        tracemalloc.stop()


SCRATCH = """func.func @main(%a: memref<?xi16>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %size = memref.dim %a, %c0 : memref<?xi16>
  scf.for %step = %c0 to %n step %c1 {
    %b = memref.alloc(%size) : memref<?xi16>
    linalg.add ins(%a, %a : memref<?xi16>, memref<?xi16>) outs(%b : memref<?xi16>)
    memref.copy %b, %a : memref<?xi16> to memref<?xi16>
    memref.dealloc %b : memref<?xi16>
  }
  return
}"""


@pytest.mark.parametrize("options", [{}, {"device": "cpu"}, {"check": True}], ids=str)
def test_each_live_array_counts_once_at_the_size_of_its_type(options):
    program, array = kernelpad.compile(SCRATCH), np.ones(1000, np.int16)
    program.run(array, 5, memory=4000, **options)
    assert set(array) == {32}
    with pytest.raises(kernelpad.KernelpadError, match=r"^6:.*%b.*memory limit"):
        program.run(array, 5, memory=3999, **options)


def test_a_schedules_own_arrays_do_not_count():
    program = kernelpad.compile("""func.func @main(%a: memref<100000xi32>, %sum: memref<i32>) {
      linalg.reduce { arith.addi } ins(%a : memref<100000xi32>) outs(%sum : memref<i32>)
        dimensions = [0]
      return
    }""")
    assert program.run(np.ones(100000, np.int32), sum := np.zeros((), np.int32), memory=400004)
    assert sum == 100000
