"""`kernelpad compare`."""

from pathlib import Path

import numpy as np
import pytest

from kernelpad.cli import main
from kernelpad.compare import agreement, race, wording
from kernelpad.compare.comparison import Comparison, Row
from kernelpad.compare.race import Timing

SCALE = """func.func @main(%a: memref<8x32xf32>, %out: memref<8x32xf32>,
                %factor: f32 {kernelpad.default = 3.0}) {
  affine.for %i = 0 to 8 {
    affine.for %j = 0 to 32 {
      %x = affine.load %a[%i, %j] : memref<8x32xf32>
      %y = arith.mulf %x, %factor : f32
      affine.store %y, %out[%i, %j] : memref<8x32xf32>
    }
  }
  return
}"""
SUM = """func.func @main(%a: memref<4096xf32>) -> f32 {
  %large = arith.constant 9000.0 : f32
  %sum = affine.for %i = 0 to 4096 iter_args(%so_far = %large) -> f32 {
    %x = affine.load %a[%i] : memref<4096xf32>
    %more = arith.addf %so_far, %x : f32
    affine.yield %more : f32
  }
  %rest = arith.subf %sum, %large : f32
  %mean = arith.constant 2040.0 : f32
  %excess = arith.subf %rest, %mean : f32
  return %excess : f32
}"""
COLUMN_SUMS = """func.func @main(%a: memref<4096x64xf32>, %out: memref<64xf32>) {
  %zero = arith.constant 0.0 : f32
  affine.parallel (%j) = (0) to (64) {
    %sum = affine.for %i = 0 to 4096 iter_args(%so_far = %zero) -> f32 {
      %x = affine.load %a[%i, %j] : memref<4096x64xf32>
      %more = arith.addf %so_far, %x : f32
      affine.yield %more : f32
    }
    affine.store %sum, %out[%j] : memref<64xf32>
  }
  return
}"""
PLUGIN = """
from xdsl.dialects import arith
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

def swap(module, old, new):
    for op in list(module.walk()):
        if isinstance(op, old):
            Rewriter.replace_op(op, new(op.lhs, op.rhs))

class Spoil(ModulePass):
    name = "spoil"
    def apply(self, ctx, op):
        swap(op, arith.MulfOp, arith.AddfOp)

class Worsen(ModulePass):
    name = "worsen"
    def apply(self, ctx, op):
        swap(op, arith.AddfOp, arith.SubfOp)
"""


def printing(number, type):
    constant = f"%n = arith.constant {number} : {type}"
    return f"func.func @main() {{\n{constant}\nvector.print %n : {type}\nreturn\n}}"


@pytest.fixture
def compare(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(race, "_TURN_SECONDS", 0)
    monkeypatch.setattr(race, "_MOST_TURNS", 5)
    Path("plugin.py").write_text(PLUGIN, encoding="utf-8")

    def call(a, b=None, *options):
        texts = {"a.mlir": a} | ({"b.mlir": b} if b else {})
        for name, text in texts.items():
            Path(name).write_text(text, encoding="utf-8")
        status = main(["compare", *texts, *options])
        return status, "".join(capsys.readouterr())

    return call


def test_both_get_the_first_programs_defaults_and_are_timed(compare):
    status, out = compare(SCALE, SCALE.replace("3.0", "5.0"))
    assert status == 0
    assert out.startswith("The WGSL is the same.\n")
    assert out.endswith("The answers are the same.\n")
    assert "the median of 5 turns each" in out
    assert [line[0] for line in out.splitlines() if "s to " in line] == ["A", "B"]


def test_a_difference_is_located_drawn_and_fails(compare):
    np.save("a.npy", np.ones((8, 32), np.float32))
    np.save("out.npy", np.zeros((8, 32), np.float32))
    given = "--arg", "a=a.npy", "--arg", "out=out.npy", "--arg", "factor=2"
    status, out = compare(SCALE, SCALE.replace("0 to 32", "0 to 24"), *given)
    assert status == 1
    assert "--- A\n+++ B\n" in out
    assert f" 7 {'.' * 24}{'#' * 8}\n" in out
    assert "%out differs from A in 64 of its 256 elements. The first is %out[0, 24]" in out
    assert "B gives 0.0 and A 2.0." in out


def test_the_first_programs_own_rounding_excuses_a_difference(compare):
    from_zero = SUM.replace("9000.0", "0.0")
    status, out = compare(SUM, from_zero, "--device", "cpu")
    assert (status, "within rounding" in out) == (0, True), out
    assert "Nothing was timed" in out
    assert compare(SUM, from_zero, "--float", "strict", "--device", "cpu")[0] == 1
    assert compare(SUM, SUM.replace("0 to 4096", "0 to 3000"), "--device", "cpu")[0] == 1


def test_a_program_too_large_for_the_reference_still_gets_a_verdict(compare, monkeypatch):
    monkeypatch.setattr(agreement, "_REFERENCE_SECONDS", -1)
    pinned = "// kernelpad.schedule: tree threads={} groups=1 unroll=4\naffine.parallel"
    regrouped, in_order = (COLUMN_SUMS.replace("affine.parallel", pinned.format(n)) for n in (8, 1))
    np.save("tenths.npy", np.full((4096, 64), 0.1, np.float32))  # Their errors pile up.
    status, out = compare(regrouped, in_order, "--arg", "a=tenths.npy")
    assert (status, "within rounding" in out) == (0, True), out
    status, out = compare(regrouped, in_order.replace("0 to 4096", "0 to 3000"))
    assert (status, "too large for the CPU reference" in out) == (1, True), out


def test_a_rewrite_that_loses_digits_has_changed_the_answer(compare):
    lossy = """%big = arith.constant 1.0e5 : f32
      %product = arith.mulf %x, %factor : f32
      %raised = arith.addf %product, %big : f32
      %y = arith.subf %raised, %big : f32"""
    other = SCALE.replace("%y = arith.mulf %x, %factor : f32", lossy)
    assert compare(SCALE, other, "--float", "strict", "--device", "cpu")[0] == 1


@pytest.mark.parametrize(
    ("a", "b", "status", "words"),
    [
        (printing(10_000_000, "i32"), printing(10_000_001, "i32"), 1, "B prints 10000001"),
        (printing(1.000004, "f32"), printing(1.000006, "f32"), 0, "The answers agree."),
        (SCALE, SCALE.replace("0 to 8", "0 to 9"), 1, "B fails on line"),
        (SCALE.replace("0 to 8", "0 to 9"), SCALE, 1, "a.mlir:"),
        (SCALE, SCALE.replace("mulf", "mull"), 1, "b.mlir:6:"),
        (SCALE, SUM, 1, "b.mlir:1:1: error: the programs need the same arguments"),
        (SUM, "func.func @main(%a: memref<4096xf32>) { return }", 1, "B returns 0 values"),
        (SCALE, None, 2, "Give a second file, or --passes."),
    ],
    ids=range(8),
)
def test_each_way_to_differ_is_told_apart(compare, a, b, status, words):
    found, out = compare(a, b)
    assert (found, words in out) == (status, True), out


def test_a_tensor_argument_is_no_result(compare):
    def square(into):
        return f"""func.func @main(%a: tensor<8xf32>) -> tensor<8xf32> {{
          %new = tensor.empty() : tensor<8xf32>
          %b = linalg.mul ins(%a, %a : tensor<8xf32>, tensor<8xf32>)
                          outs({into} : tensor<8xf32>) -> tensor<8xf32>
          return %b : tensor<8xf32>
        }}"""

    assert compare(square("%new"), square("%a"))[0] == 0


@pytest.mark.parametrize(
    ("pipelines", "blamed"),
    [(["cse,spoil,worsen,dce"], "B"), (["cse,spoil,worsen", "dce"], "A")],
)
def test_the_first_pass_that_changes_the_answer_is_named(compare, pipelines, blamed):
    options = [word for pipeline in pipelines for word in ("--passes", pipeline)]
    status, out = compare(SCALE, None, "--plugin", "plugin.py", *options)
    assert status == 1
    assert out.count("The first pass") == 1
    assert f"The first pass of {blamed}'s pipeline that changes the answer is spoil." in out


def test_each_step_of_a_pipeline_has_a_row(compare):
    status, out = compare(SCALE, None, "--plugin", "plugin.py", "-p", "cse,spoil", "--steps")
    rows = [line.split() for line in out.splitlines() if "s to " in line]
    assert [(row[0], row[-1]) for row in rows[1:]] == [("cse", "same"), ("spoil", "differs")]
    assert (status, out.splitlines()[-1].endswith("is spoil.")) == (1, True)


def test_a_mistake_in_a_pipeline_quotes_that_pipeline(compare):
    status, out = compare(SCALE, None, "-p", "cse,nothing", "-p", "dce")
    assert (status, "cse,nothing\n" in out) == (1, True), out


def test_only_spreads_that_lie_apart_have_a_winner():
    slow = Timing.of([10, 11, 12, 13, 14])
    assert Timing.of([5, 6, 6, 6, 7]).speed_over(slow) == 2
    assert Timing.of([5, 6, 6, 6, 10.5]).speed_over(slow) is None
    assert Timing.of([6] * 14 + [50]).speed_over(slow) == 2  # One hiccup in many turns.
    assert Timing.of([9.9] * 5).speed_over(Timing.of([10] * 5)) is None


@pytest.mark.parametrize(
    ("whole", "ending"),
    [
        (15, "."),
        (90, " in its kernels, but with its host code a call takes longer: 90 ms against 20 ms."),
    ],
)
def test_work_that_has_moved_to_the_host_is_no_gain(whole, ending):
    a = Row("A", "", timing=Timing.of([10] * 5), whole=Timing.of([20] * 5))
    b = Row("B", "", timing=Timing.of([5] * 5), whole=Timing.of([whole] * 5), speed=2)
    assert (
        wording.speed(Comparison([a, b], "a GPU", True)) == f"B is 2.0 times as fast as A{ending}"
    )
