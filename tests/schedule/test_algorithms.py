"""Scans, scatters, sorts and FFTs, within WebGPU's default limits and on the reference."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

import kernelpad
from tests.cases.algorithms import CASES, normal, numbers, scan, scatter, sort

pytestmark = pytest.mark.usefixtures("default_limits")


@pytest.mark.parametrize("name", CASES)
def test_agrees_with_numpy(name):
    case = CASES[name]()
    program = kernelpad.compile(case.source)
    assert case.says in " ".join(each.text for each in program.explanations)
    case.check(program.run(*case.inputs).results)
    case.check(program.run(*case.inputs, device="cpu").results)


@pytest.mark.parametrize(
    "name",
    [
        "scan of any columns",
        "sort of short lines",
        "topk of one",
        "scatter where the last wins",
        "scatter as a histogram of floats",
        "scatter of halves",
    ],
)
def test_the_check_finds_no_fault(name):
    case = CASES[name]()
    result = kernelpad.compile(case.source).run(*case.inputs, check=True)
    assert not [each for each in result.diagnostics if each.severity != "note"]
    case.check(result.results)


def test_the_check_allows_a_long_sum_its_rounding():
    terms = normal(20000)
    program = kernelpad.compile(scan("", terms.shape, 0, "f32", "addf").source)
    sums, _ = program.run(terms, terms, np.zeros((), "f4"), check=True).results
    np.testing.assert_allclose(sums, np.cumsum(terms, dtype=float), atol=1e-3)


def test_strict_floats_are_added_in_order():
    terms, places = normal(3000), numbers(3000, "i32", below=3)
    program = kernelpad.compile(scan("", terms.shape, 0, "f32", "addf").source, float="strict")
    sums, _ = program.run(terms, terms, np.zeros((), "f4")).results
    np.testing.assert_array_equal(sums, np.cumsum(terms))

    program = kernelpad.compile(scatter("", (3,), 3000, "addf", "f32").source, float="strict")
    (totals,) = program.run(terms, places, np.zeros(3, "f4")).results
    np.testing.assert_array_equal(totals, [np.cumsum(terms[places == n])[-1] for n in range(3)])


def test_a_comparison_that_is_no_order_still_permutes():
    case = sort("", (4099,), 0, "i32", "slt")
    body = "%sum = arith.subi %a, %b : i32\n%half = arith.muli %sum, %a : i32\n"
    body += "%before = arith.trunci %half : i32 to i1"
    source = case.source.replace("%before = arith.cmpi slt, %a, %b : i32", body)
    keys, places = (
        kernelpad.compile(source).run(case.inputs[0], np.arange(4099, dtype="i4")).results
    )
    np.testing.assert_array_equal(np.sort(places), np.arange(4099))
    np.testing.assert_array_equal(keys, case.inputs[0][places])


def test_a_size_that_is_left_open_may_be_none_or_one():
    for make in (partial(scan, item="i32"), partial(sort, item="i32", order="slt")):
        program = kernelpad.compile(make("", (1,), 0, is_dynamic=True).source)
        for case in (make("", (0,), 0), make("", (1,), 0)):
            case.check(program.run(*case.inputs).results)
            case.check(program.run(*case.inputs, device="cpu").results)


@pytest.mark.parametrize(
    ("count", "step"), [(5, "addi"), (99, None), (9000, "addi"), (1100, "subi")]
)
def test_a_place_outside_the_destination_is_an_error(count, step):
    case = scatter("", (4,), count, step)
    case.inputs[1][3] = -1
    with pytest.raises(kernelpad.KernelpadError, match=r"3:\d+: error: the index \[-1\] is out"):
        kernelpad.compile(case.source).run(*case.inputs)


def run_beside_jax(function, *arguments):
    """Gives what is said of it, the result, and JAX's."""
    program = kernelpad.compile(jax.jit(function).lower(*arguments).as_text())
    said = " ".join(each.text for each in program.explanations)
    return said, program.run(*arguments), jax.tree.leaves(jax.jit(function)(*arguments))


def awkward_floats(shape):
    values = np.round(normal(shape) * 1e3) * np.float32(2.0) ** numbers(shape, "i32", 3, seed=1)
    for at, each in enumerate((np.nan, -np.nan, -0.0, 0.0, np.inf, -np.inf)):
        values.flat[at::101] = each
    return values.astype("f4")


@pytest.mark.parametrize(
    ("function", "shape", "says"),
    [
        (jnp.sort, (30011,), "radix sort, by keys of 32"),
        (lambda x: jnp.argsort(x, descending=True), (3, 700), "one workgroup"),
        (lambda x: lax.sort((x > 0, (x * 2).view("u1")[::4], x, -x), num_keys=2), (4100,), "of 16"),
        (lambda x: lax.top_k(x[:, 1:], 3), (2, 2500), "keeps 4"),
    ],
)
def test_sorts_keep_the_bits_and_the_order_that_jax_does(function, shape, says):
    said, result, expected = run_beside_jax(function, awkward_floats(shape))
    assert says in said
    for found, wanted in zip(result.results, expected, strict=True):
        np.testing.assert_array_equal(found, wanted)
        assert (np.signbit(found) == np.signbit(wanted))[found == 0].all()


@pytest.mark.parametrize(
    ("body", "ranks"),
    [
        ("%before = arith.cmpi uge, %b, %a : i32", lambda a, p: (a.view("u4"),)),
        (
            """%tie = arith.cmpi eq, %p, %q : i32  %more = arith.cmpi sgt, %p, %q : i32
            %less = arith.cmpi slt, %a, %b : i32  %before = arith.select %tie, %less, %more : i1""",
            lambda a, p: (a, -p),
        ),
        (
            """%x = math.absi %a : i32  %y = math.absi %b : i32
            %before = arith.cmpi sgt, %x, %y : i32""",
            lambda a, p: (-abs(a),),
        ),
        (
            """%gap = arith.subi %a, %b : i32  %zero = arith.constant 0 : i32
            %before = arith.cmpi slt, %gap, %zero : i32""",
            lambda a, p: (a,),
        ),
    ],
)
def test_an_order_is_followed_however_it_is_spelled(body, ranks):
    keys, others = numbers(77, "i32", 20) - 10, numbers(77, "i32", 5, seed=1)
    source = sort("", (77,), 0, "i32", "slt").source
    source = source.replace("%before = arith.cmpi slt, %a, %b : i32", body)
    order = np.lexsort(ranks(keys, others))
    results = kernelpad.compile(source).run(keys, others).results
    np.testing.assert_array_equal(results, [keys[order], others[order]])


@pytest.mark.parametrize(
    ("function", "shape", "dispatches"),
    [
        (lambda x: abs(jnp.fft.fft2(x)), (96, 80), 2),
        (jnp.fft.rfft, (70, 64), 1),
        (lambda x: jnp.cumsum(x * x[0], 1) / 2 + x, (3, 1027), 1),
        (lambda x: ((s := lax.cumsum(x + 1, 1, reverse=True)), (s * 2).T), (2, 520), 1),
        (lambda x: lax.fori_loop(0, 3, lambda _, y: jnp.cumsum(y / 99) + y, x), (300,), 3),
    ],
)
def test_the_maps_around_an_op_run_in_its_kernels(function, shape, dispatches):
    _, result, expected = run_beside_jax(function, normal(shape))
    for found, wanted in zip(result.results, expected, strict=True):
        np.testing.assert_allclose(found, wanted, atol=1e-5 * abs(wanted).max())
    assert result.dispatches == dispatches


def test_a_fault_in_a_map_that_was_taken_in_keeps_its_line():
    source = """func.func @main(%table: tensor<200xi32>) -> tensor<256xi32> {
      %terms = tensor.generate {
      ^bb0(%i: index):
        %term = tensor.extract %table[%i] : tensor<200xi32>
        tensor.yield %term : i32
      } : tensor<256xi32>
      %blank = tensor.empty() : tensor<256xi32>  %last = tensor.empty() : tensor<i32>
      %sums:2 = tm_tensor.scan dimension(0) inclusive(true) ins(%terms : tensor<256xi32>)
          outs(%blank, %last : tensor<256xi32>, tensor<i32>) {
      ^bb0(%a: i32, %b: i32):
        %sum = arith.addi %a, %b : i32
        tm_tensor.yield %sum : i32
      } -> tensor<256xi32>, tensor<i32>
      return %sums#0 : tensor<256xi32>
    }"""
    with pytest.raises(kernelpad.KernelpadError, match=r"4:\d+: error: the index"):
        kernelpad.compile(source).run(numbers(200, "i32"))


def test_a_large_scatter_computes_its_own_places_and_values():
    def counted(x):
        return jnp.zeros((7, 2), "i4").at[x[:, 0] // 10 - 2].add(x * 3)

    values = numbers((70001, 2), "i32")
    result = kernelpad.compile(jax.jit(counted).lower(values).as_text()).run(values)
    np.testing.assert_array_equal(result.results[0], counted(values))
    assert result.dispatches <= 3


def test_a_time_loop_scatters_in_place():
    source = """
    func.func @main(%start: tensor<500xi32>, %places: tensor<100xi32>) -> tensor<500xi32> {
      %c0 = arith.constant 0 : index  %c1 = arith.constant 1 : index  %c7 = arith.constant 7 : index
      %end = scf.for %t = %c0 to %c7 step %c1 iter_args(%now = %start) -> tensor<500xi32> {
        %next = tm_tensor.scatter {dimension_map = array<i64: 0>} unique_indices(false)
            ins(%places, %places : tensor<100xi32>, tensor<100xi32>) outs(%now : tensor<500xi32>) {
        ^bb0(%new: i32, %old: i32):
          %sum = arith.addi %new, %old : i32
          tm_tensor.yield %sum : i32
        } -> tensor<500xi32>
        scf.yield %next : tensor<500xi32>
      }
      return %end : tensor<500xi32>
    }"""
    start, places = numbers(500, "i32"), numbers(100, "i32", seed=1)
    result = kernelpad.compile(source).run(start, places)
    expected = start + 7 * np.bincount(places, places, 500)
    np.testing.assert_array_equal(result.results[0], expected)
    assert result.dispatches == 7


@pytest.mark.parametrize(
    ("name", "old", "new", "says"),
    [
        ("scan of one", "dimension(1)", "dimension(2)", "has no axis 2"),
        ("scan of one", "dimension(1)", "dimension(0)", r"needs the shape \[1\]"),
        ("scan of one", "inclusive(true)", "", "inclusive"),
        ("scan of one", "%term: i32", "%term: i32, %more: i32", r"must take \(i32, i32\)"),
        ("sort of one", "%before : i1", "%p : i32", r"and yield \(i1\)"),
        ("sort of one", "dimension(1)", "", "needs dimension"),
        ("scatter of few", "= [0]", "= [2]", "different axes"),
        ("scatter of few", "= [0]", "= [1]", "cover every axis"),
        ("scatter of few", "11x2xi32", "11x3xi32", "do not fit"),
        ("scatter of few", "11xi32", "11xf32", "must be integers"),
        ("topk of few", "3x4x", "2x4x", r"needs the shape \[2, \?\]"),
        ("attention plain", "2x7x8", "2x7x9", r"needs the shape \[2, \?, 8\]"),
        ("attention plain", "xf32", "xi32", "works on floats"),
    ],
)
def test_an_op_that_is_not_valid_is_refused_on_its_line(name, old, new, says):
    with pytest.raises(kernelpad.KernelpadError, match=says) as refusal:
        kernelpad.compile(CASES[name]().source.replace(old, new))
    assert refusal.value.diagnostic.line == 3
