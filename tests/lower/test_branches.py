"""Control-flow graphs come out right, small and shallow. KERNELPAD_GRAPHS=1000 tries more."""

import os
import re

import numpy as np
import pytest

import kernelpad
from kernelpad.ir.diagnostics import line_of
from kernelpad.ir.unit import Options
from kernelpad.lower.branches import cycles, lower_branches, structure
from kernelpad.lower.branches.barriers import Barriers
from kernelpad.read.program import read
from tests.generators.graphs import program, random_function
from tests.support.mlir_tools import TO_LLVM, mlir_opt, mlir_runner

COUNT = int(os.environ.get("KERNELPAD_GRAPHS", "32"))
# Small graphs reach the rarer paths only under tight limits, or as if some blocks had barriers.
SETTINGS = [
    (cycles, "MAX_LOOP_DEPTH", cycles.MAX_LOOP_DEPTH),
    (cycles, "MAX_LOOP_DEPTH", 1),
    (structure, "MAX_NESTING", 1),
    (Barriers, "stand_in", lambda _, block: line_of(block.last_op) % 3 == 0),
]


def structured(source):
    unit, _ = read(source, Options())
    lower_branches(unit)
    return unit.module


def depth_of(op):
    inner = [each for region in op.regions for each in region.ops]
    return 1 + max(map(depth_of, inner), default=0)


@pytest.mark.parametrize("batch", range(COUNT // 8))
def test_random_graphs_give_what_mlir_runner_does(batch, monkeypatch):
    monkeypatch.setattr(*SETTINGS[batch % len(SETTINGS)])
    on_gpu = batch % 3 == 0
    source = program(range(batch * 8, batch * 8 + 8), "scf.parallel" if on_gpu else "scf.for")
    result = kernelpad.compile(source).run()
    expected = mlir_runner(mlir_opt(TO_LLVM, source))
    assert result.stdout.partition("data")[2] == expected.partition("data")[2]
    assert result.dispatches or not on_gpu


def test_no_block_is_copied_and_mlir_accepts_the_result():
    source = "\n".join(random_function(seed, f"f{seed}") for seed in range(100, 120))
    module = structured(source)
    products = [line_of(op) for op in module.walk() if op.name == "arith.muli"]
    assert len(products) == len(set(products)) > 100
    assert "cf." not in mlir_opt([], str(module)).replace("scf.", "")


def chain(count, branch):
    blocks = "".join(
        f"""^{n}(%x{n}: i32):
          %y{n} = arith.addi %x{n}, %one : i32
          %c{n} = arith.cmpi eq, %y{n}, %stop : i32
          cf.cond_br %c{n}, ^{branch(n)}(%y{n} : i32), ^{n + 1}(%y{n} : i32)
        """
        for n in range(count)
    )
    return f"""func.func @main(%stop: i32) -> i32 {{
          %one = arith.constant 1 : i32
          cf.br ^0(%one : i32)
        {blocks}^{count}(%end: i32):
          return %end : i32
        }}"""


@pytest.mark.parametrize(
    ("branch", "answer"),
    [(lambda n: 120, 80), (lambda n: max(0, n - 1), 123), (lambda n: min(120, n + 2), 120)],
    ids=["returns", "loops", "skips"],
)
def test_a_long_chain_of_branches_stays_shallow_and_small(branch, answer):
    module = structured(source := chain(120, branch))
    assert depth_of(module) < 24
    assert len(list(module.walk())) < 120 * 25
    assert kernelpad.compile(source).run(80).results == (answer,)


COUNTED = """func.func @main(%a: memref<8xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %zero = arith.constant 0.0 : f32
  cf.br ^test(%c0 : index)
^test(%i: index):
  %done = arith.cmpi sge, %i, %c8 : index
  cf.cond_br %done, ^end, ^body
^body:
  %x = memref.load %a[%i] : memref<8xf32>
  %negative = arith.cmpf olt, %x, %zero : f32
  cf.cond_br %negative, ^flip, ^store(%x : f32)
^flip:
  %y = arith.negf %x : f32
  cf.br ^store(%y : f32)
^store(%size: f32):
  memref.store %size, %a[%i] : memref<8xf32>
  %next = arith.addi %i, %c1 : index
  cf.br ^test(%next : index)
^end:
  return
}"""


def test_a_counted_loop_around_a_diamond_is_just_that():
    module = structured(COUNTED)
    (loop,) = [op for op in module.walk() if op.name == "scf.while"]
    before, after = ([op.name.partition(".")[2] for op in each.ops] for each in loop.regions)
    assert (len(loop.operands), len(loop.results)) == (1, 1)
    assert set(before) == {"cmpi", "condition"}
    assert after == ["load", "cmpf", "if", "store", "addi", "yield"]
    assert "poison" not in str(module)
    kernelpad.compile(COUNTED).run(array := np.arange(-4, 4, dtype=np.float32))
    assert array.tolist() == [4, 3, 2, 1, 0, 1, 2, 3]


@pytest.mark.parametrize(
    ("type", "make", "get"),
    [
        ("memref<?xf32>", "memref.alloc(%c1) :", "memref.dim %it, %c0 : memref<?xf32>"),
        (
            "memref<1xf32, strided<[2], offset: 3>>",
            "memref.alloc() :",
            "memref.dim %it, %c0 : memref<1xf32, strided<[2], offset: 3>>",
        ),
        ("tensor<?xf32>", "tensor.empty(%c1) :", "tensor.dim %it, %c0 : tensor<?xf32>"),
        (
            "vector<2xindex>",
            "vector.broadcast %c1 : index to",
            "vector.extract %it[1] : index from vector<2xindex>",
        ),
    ],
)
def test_a_value_that_one_path_never_makes_may_be_of_any_type(type, make, get):
    program = kernelpad.compile(
        f"""func.func @main(%a: i1, %b: i1) -> index {{
          %c0 = arith.constant 0 : index
          %c1 = arith.constant 1 : index
          cf.cond_br %a, ^make, ^none
        ^make:
          %made = {make} {type}
          cf.cond_br %b, ^use(%made : {type}), ^again
        ^again:
          cf.cond_br %a, ^use(%made : {type}), ^none
        ^none:
          cf.cond_br %b, ^make, ^end
        ^use(%it: {type}):
          %n = {get}
          return %n : index
        ^end:
          return %c0 : index
        }}"""
    )
    assert [program.run(a, b).results[0] for a, b in np.ndindex(2, 2)] == [0, 1, 1, 1]


def test_a_value_that_does_not_dominate_its_use_is_refused_with_the_way_round_it():
    with pytest.raises(kernelpad.KernelpadError) as refusal:
        kernelpad.compile(COUNTED.replace("memref.store %size", "memref.store %y"))
    assert re.match(r"18:.*%y is defined on line 15.*branch on line 13", str(refusal.value))
