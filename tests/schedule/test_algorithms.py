"""Scans, scatters, sorts and FFTs, within WebGPU's default limits and on the reference."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest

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


def test_a_long_sort_computes_its_keys_once():
    def ranked(x):
        return jnp.sort(x), jnp.argsort(x, descending=True)

    values = numbers(1 << 17, "f32") - 50
    values[::1001], values[1::1001] = np.nan, -0.0
    results = kernelpad.compile(jax.jit(ranked).lower(values).as_text()).run(values).results
    for found, wanted in zip(results, ranked(values), strict=True):
        assert found.tobytes() == np.asarray(wanted).tobytes()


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
