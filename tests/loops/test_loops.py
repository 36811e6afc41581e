import itertools
import re
from collections import Counter
from pathlib import Path
from random import Random

import numpy as np
import pytest

import kernelpad
from kernelpad.analysis.inequalities import may_hold
from kernelpad.analysis.polynomial import Polynomial
from tests.generators import random_bounds
from tests.generators.random_loops import compare, make_case, serial_answers

VERDICTS = sorted(Path(__file__).parent.glob("*.mlir"))


def kinds(program):
    return [each.kind for each in program.explanations]


@pytest.mark.parametrize("path", VERDICTS, ids=lambda path: path.stem)
def test_each_loop_is_explained_as_its_comment_says(path):
    source = path.read_text()
    program = kernelpad.compile(source)
    lines = enumerate(source.split("\n"), 1)
    wanted = {at: found[1] for at, line in lines if (found := re.search(r"\S // (.*)", line))}
    found = {e.line: e.text[: len(wanted.get(e.line, e.text))] for e in program.explanations}
    assert found == wanted
    assert list(found) == sorted(found)
    assert program.diagnostics == ()


def test_random_nests_keep_their_serial_meaning():
    cases = [make_case(seed) for seed in range(16)]
    answers = zip(cases, serial_answers(cases), strict=True)
    found = {kind for case, answer in answers for kind in kinds(compare(case, answer)[0])}
    assert found == {"parallel", "reduction", "serial"}


def test_loops_with_extreme_bounds_keep_their_serial_meaning():
    counts = sum(map(random_bounds.compare, range(30)), Counter())
    assert min(counts["gpu"], counts["host"]) > 100


def test_a_second_counter_follows_a_loop_of_over_two_billion_steps():
    program = kernelpad.compile("""func.func @count(%first: i32, %end: i32) -> i64 {
      %step = arith.constant 1 : i32
      %zero = arith.constant 0 : i64
      %one = arith.constant 1 : i64
      %count = scf.for %i = %first to %end step %step iter_args(%k = %zero) -> i64 : i32 {
        %next = arith.addi %k, %one : i64
        scf.yield %next : i64
      }
      return %count : i64
    }""")
    assert program.run(-(2**31), 2**31 - 1).results == (2**32 - 1,)


def test_a_guard_leaves_neighbours_fused_and_a_time_loop_bare():
    def sweep(source, target):
        return f"""scf.for %i = %zero to %n step %one : i32 {{
          scf.for %j = %zero to %n step %one : i32 {{
            %row = arith.muli %i, %n : i32
            %flat = arith.addi %row, %j : i32
            %at = arith.index_cast %flat : i32 to index
            %x = memref.load {source}[%at] : memref<?xi32>
            %y = arith.addi %x, %one : i32
            memref.store %y, {target}[%at] : memref<?xi32>
          }}
        }}"""

    def compiled(body):
        return kernelpad.compile(f"""func.func @f(%a: memref<?xi32>, %b: memref<?xi32>, %n: i32) {{
          %zero = arith.constant 0 : i32
          %one = arith.constant 1 : i32
          {body}
          return
        }}""")

    a, b = np.zeros((2, 81), np.int32)
    assert compiled(sweep("%a", "%b") + sweep("%b", "%a")).run(a, b, 9).dispatches == 1
    assert (a.tolist(), b.tolist()) == ([2] * 81, [1] * 81)
    swapping = compiled(f"""%last:2 = scf.for %t = %zero to %n step %one
          iter_args(%p = %a, %q = %b) -> (memref<?xi32>, memref<?xi32>) : i32 {{
        {sweep("%p", "%q")}
        scf.yield %q, %p : memref<?xi32>, memref<?xi32>
      }}""")
    assert "host has work" not in swapping.explanations[0].text
    assert swapping.run(a, b, 9).dispatches == 9
    assert (a.tolist(), b.tolist()) == ([10] * 81, [11] * 81)


def test_the_solver_never_denies_a_solution_and_seldom_imagines_one():
    random, span, imagined = Random(0), range(-3, 4), 0
    points = np.array([(*point, 1) for point in itertools.product(span, repeat=3)])
    box = [Polynomial({(axis,): sign, (): 3}) for axis in range(3) for sign in (1, -1)]
    for _ in range(400):
        rows = np.array([[random.randint(-6, 6) for _ in range(4)] for _ in range(3)])
        terms = [dict(zip([(0,), (1,), (2,), ()], row.tolist(), strict=True)) for row in rows]
        equation, *others = (Polynomial({m: c for m, c in each.items() if c}) for each in terms)
        values = points @ rows.T
        exists = ((values[:, 0] == 0) & (values[:, 1:] >= 0).all(1)).any()
        answer = may_hold([equation], [*others, *box])
        assert answer or not exists, rows
        imagined += answer and not exists
    assert imagined < 20


def test_overlapping_arguments_keep_their_serial_meaning():
    program = kernelpad.compile("""func.func @shift(%from: memref<9xf32>, %to: memref<9xf32>) {
      affine.for %i = 0 to 8 {
        %x = affine.load %from[%i] : memref<9xf32>
        affine.store %x, %to[%i + 1] : memref<9xf32>
      }
      return
    }""")
    a, b = np.arange(1, 10, dtype=np.float32), np.zeros(9, np.float32)
    assert program.run(a, b).dispatches == 1
    assert program.run(a, a).dispatches == 0
    assert (b.tolist(), a.tolist()) == (list(range(9)), [1] * 9)


def fold(combine):
    return f"""func.func @fold(%a: memref<?xf32>) -> f32 {{
      %c0 = arith.constant 0 : index
      %zero = arith.constant 0.0 : f32
      %n = memref.dim %a, %c0 : memref<?xf32>
      %r = affine.for %i = 0 to %n iter_args(%s = %zero) -> f32 {{
        %x = affine.load %a[%i] : memref<?xf32>
        {combine}
        affine.yield %t : f32
      }}
      return %r : f32
    }}"""


def test_strict_floats_keep_a_sums_order():
    source, terms = fold("%t = arith.addf %s, %x : f32"), np.ones(1000, np.float32)
    terms[0] = 2**24
    relaxed, strict = (kernelpad.compile(source, float=mode) for mode in ("relaxed", "strict"))
    assert (kinds(relaxed), kinds(strict)) == (["reduction"], ["serial"])
    assert relaxed.run(terms).results[0] > 2**24 == strict.run(terms).results[0]


@pytest.mark.parametrize(
    ("a", "b", "with_nan"), [("%x", "%s", 9), ("%s", "%x", 3)], ids=["skips", "restarts"]
)
def test_a_maximum_by_select_treats_nan_as_the_serial_loop_does(a, b, with_nan):
    program = kernelpad.compile(
        fold(f"%c = arith.cmpf ogt, {a}, {b} : f32\n%t = arith.select %c, {a}, {b} : f32")
    )
    for terms, expected in ([1, 9, 2, 3, 1], 9), ([1, 9, np.nan, 3, 1], with_nan), ([-1], 0):
        result = program.run(np.array(terms, np.float32))
        assert result.results == (expected,)
        assert result.dispatches


ROW_SUMS = """func.func @sums(%a: memref<SHAPExi32>, %sums: memref<ROWSxi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = memref.dim %a, %c0 : memref<SHAPExi32>
  %columns = memref.dim %a, %c1 : memref<SHAPExi32>
  affine.for %i = 0 to %rows {
    affine.for %j = 0 to %columns {
      %x = affine.load %a[%i, %j] : memref<SHAPExi32>
      %s = affine.load %sums[%i] : memref<ROWSxi32>
      %t = arith.addi %s, %x : i32
      affine.store %t, %sums[%i] : memref<ROWSxi32>
    }
  }
  return
}"""


@pytest.mark.parametrize(
    ("shape", "columns", "dispatches"),
    [
        ("1x70001", 70001, 3),
        ("3x70001", 70001, 3),
        ("?x?", 70001, 0),
        ("?x?", 500, 1),
        ("?x?", 0, 1),
    ],
)
def test_long_rows_never_hold_one_thread_for_long(shape, columns, dispatches):
    rows = shape.partition("x")[0]
    program = kernelpad.compile(ROW_SUMS.replace("SHAPE", shape).replace("ROWS", rows))
    a = np.random.default_rng(0).integers(-9, 9, (int(rows.replace("?", "2")), columns), np.int32)
    sums = np.full(len(a), 7, np.int32)
    assert program.run(a, sums).dispatches == dispatches
    np.testing.assert_array_equal(sums, a.sum(1) + 7)


def test_a_long_recurrence_runs_in_strips():
    program = kernelpad.compile("""func.func @main(%a: memref<3xi32>, %last: memref<3xi32>) {
      affine.for %i = 0 to 3 {
        %seed = affine.load %a[%i] : memref<3xi32>
        %end = affine.for %t = 0 to 70000 iter_args(%state = %seed) -> i32 {
          %0 = arith.muli %state, %seed : i32
          %1 = arith.index_cast %t : index to i32
          %2 = arith.xori %0, %1 : i32
          affine.store %2, %a[%i] : memref<3xi32>
          affine.yield %2 : i32
        }
        %sum = arith.addi %end, %seed : i32
        affine.store %sum, %last[%i] : memref<3xi32>
      }
      return
    }""")
    seeds, last = np.array([3, 5, 7], np.int32), np.zeros(3, np.int32)
    a, state = seeds.copy(), seeds.copy()
    for step in range(70000):
        state = (state * seeds) ^ step
    assert program.run(a, last).dispatches == 4
    np.testing.assert_array_equal([a, last], [state, state + seeds])


def test_an_access_that_is_sure_to_stray_is_reported():
    program = kernelpad.compile("""func.func @main(%a: memref<?xf32>, %x: f32) {
      %c0 = arith.constant 0 : index
      %n = memref.dim %a, %c0 : memref<?xf32>
      affine.for %i = 0 to %n {
        affine.store %x, %a[%i + 1] : memref<?xf32>
      }
      return
    }""")
    assert "line 5 goes out of bounds" in program.explanations[0].text
    with pytest.raises(kernelpad.KernelpadError, match=r"5:.*out of bounds"):
        program.run()


@pytest.mark.parametrize(("count", "kind"), [(65535, "serial"), (65536, "parallel")])
def test_beside_the_authors_kernels_only_huge_plain_loops_move(count, kind):
    program = kernelpad.compile(f"""func.func @main(%a: memref<{count}xf32>, %x: f32) {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %n = arith.constant {count} : index
      scf.for %i = %c0 to %n step %c1 {{
        memref.store %x, %a[%i] : memref<{count}xf32>
      }}
      gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
                 threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {{
        memref.store %x, %a[%tx] : memref<{count}xf32>
        gpu.terminator
      }}
      return
    }}""")
    assert kinds(program) == [kind]


def test_a_fused_temporary_is_gone():
    program = kernelpad.compile("""func.func @main(%a: memref<?xf32>, %out: memref<?xf32>) {
      %c0 = arith.constant 0 : index
      %n = memref.dim %a, %c0 : memref<?xf32>
      %between = memref.alloc(%n) : memref<?xf32>
      affine.for %i = 0 to %n {
        %x = affine.load %a[%i] : memref<?xf32>
        %y = math.sqrt %x : f32
        affine.store %y, %between[%i] : memref<?xf32>
      }
      affine.for %i = 0 to %n {
        %y = affine.load %between[symbol(%n) - 1 - %i] : memref<?xf32>
        affine.store %y, %out[%i] : memref<?xf32>
      }
      memref.dealloc %between : memref<?xf32>
      return
    }""")
    a, out = np.arange(7, dtype=np.float32) ** 2, np.zeros(7, np.float32)
    assert program.run(a, out).dispatches == 1
    np.testing.assert_allclose(out, np.arange(7)[::-1], rtol=1e-6)
    assert program.wgsl.count("var<storage") == 2


def test_a_loop_that_asserts_as_it_fills_is_parallel_and_still_fails():
    program = kernelpad.compile("""func.func @roots(%a: memref<70xf32>) {
      %zero = arith.constant 0.0 : f32
      affine.for %i = 0 to 70 {
        %x = affine.load %a[%i] : memref<70xf32>
        %fine = arith.cmpf oge, %x, %zero : f32
        cf.assert %fine, "a negative number"
        %y = math.sqrt %x : f32
        affine.store %y, %a[%i] : memref<70xf32>
      }
      return
    }""")
    a = np.arange(70, dtype=np.float32) ** 2
    assert program.run(a).dispatches == 1
    np.testing.assert_allclose(a, np.arange(70), rtol=1e-6)
    a[41] = -1
    with pytest.raises(kernelpad.KernelpadError, match=r"6:.*a negative number"):
        program.run(a)


def test_each_thread_gets_its_own_scratch_row():
    program = kernelpad.compile(Path(__file__).parent.joinpath("scratch.mlir").read_text())
    a = np.arange(720, dtype=np.float32).reshape(90, 8)
    expected = np.hstack([a[:, 4::-1], a[:, 5:]])
    assert program.run(a, 5, entry="filled_first").dispatches == 1
    np.testing.assert_array_equal(a, expected)


def test_default_arrays_are_as_long_as_the_loops_need():
    program = kernelpad.compile("""
    func.func @c(%n: i32, %flat: memref<?xf32>, %rows: memref<?x?xf32>) -> (index, index, index) {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %size = arith.index_cast %n : i32 to index
      affine.for %i = 0 to 20 {
        scf.for %j = %c0 to %size step %c1 {
          %start = affine.apply affine_map<(i)[n] -> (i * n + 2)>(%i)[%size]
          %at = arith.addi %start, %j : index
          %x = memref.load %flat[%at] : memref<?xf32>
          affine.store %x, %rows[19 - %i, 3] : memref<?x?xf32>
        }
      }
      %0 = memref.dim %flat, %c0 : memref<?xf32>
      %1 = memref.dim %rows, %c0 : memref<?x?xf32>
      %2 = memref.dim %rows, %c1 : memref<?x?xf32>
      return %0, %1, %2 : index, index, index
    }""")
    assert program.run(check=True).results == (162, 20, 16)


def matmul_in_affine(weights, output):
    return f"""affine.for %i = 0 to 16 {{ affine.for %j = 0 to 16 {{ affine.for %k = 0 to 16 {{
      %a = affine.load %x[%i, %k] : !m
      %b = affine.load {weights}[%k, %j] : !m
      %old = affine.load {output}[%i, %j] : !m
      %product = arith.mulf %a, %b : f32
      %new = arith.addf %old, %product : f32
      affine.store %new, {output}[%i, %j] : !m
    }} }} }}"""


def matmul_in_linalg(weights, output):
    return f"linalg.matmul ins(%x, {weights} : !m, !m) outs({output} : !m)"


@pytest.mark.parametrize("matmul", [matmul_in_affine, matmul_in_linalg])
def test_three_matmuls_of_one_input_are_three_kernels_each_with_its_fill(matmul):
    fills = "\n".join(f"linalg.fill ins(%zero : f32) outs(%{n} : !m)" for n in "QKV")
    products = "\n".join(matmul(f"%w{n}", f"%{n}") for n in "QKV")
    program = kernelpad.compile(f"""!m = memref<16x16xf32>
    func.func @main(%x: !m, %wQ: !m, %wK: !m, %wV: !m, %Q: !m, %K: !m, %V: !m) {{
      %zero = arith.constant 0.0 : f32
      {fills}
      {products}
      return
    }}""")
    arrays = np.random.default_rng(0).integers(-9, 9, (7, 16, 16)).astype(np.float32)
    assert program.run(*arrays).dispatches == 3
    np.testing.assert_array_equal(arrays[4:], arrays[0] @ arrays[1:4])


@pytest.mark.parametrize(
    ("terms", "how"), [(4096, "as a parallel tree"), (40, "each thread folds its terms in order")]
)
@pytest.mark.parametrize("also", ["", "memref.store %x, %copy[%i, %j] : !a"])
def test_an_inner_parallel_reduction_is_a_tree_only_if_long_and_it_writes_nothing(terms, how, also):
    program = kernelpad.compile(f"""!a = memref<3x{terms}xi32>
    func.func @main(%a: !a, %copy: !a, %sums: memref<3xi32>) {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %rows = arith.constant 3 : index
      %terms = arith.constant {terms} : index
      %zero = arith.constant 0 : i32
      scf.parallel (%i) = (%c0) to (%rows) step (%c1) {{
        %sum = scf.parallel (%j) = (%c0) to (%terms) step (%c1) init (%zero) -> i32 {{
          %x = memref.load %a[%i, %j] : !a
          {also}
          scf.reduce(%x : i32) {{
          ^bb0(%p: i32, %q: i32):
            %r = arith.addi %p, %q : i32
            scf.reduce.return %r : i32
          }}
        }}
        memref.store %sum, %sums[%i] : memref<3xi32>
      }}
      return
    }}""")
    a = np.arange(3 * terms, dtype=np.int32).reshape(3, terms)
    copy, sums = np.zeros_like(a), np.zeros(3, np.int32)
    program.run(a, copy, sums)
    assert (sums.tolist(), copy.tolist()) == (a.sum(1).tolist(), (a * bool(also)).tolist())
    assert ("in order" if also else how) in program.explanations[1].text
