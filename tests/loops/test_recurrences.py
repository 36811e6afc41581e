"""Loops whose iterations depend on one another, and that run on the GPU all the same."""

import numpy as np
import pytest

import kernelpad
from tests.cases.algorithms import normal
from tests.cases.recurrences import CASES, CROSS, SERIAL, counts_if, offsets, sweeps

pytestmark = pytest.mark.usefixtures("default_limits")


def run(case, program=None, **options):
    program = program or kernelpad.compile(case.source)
    assert case.says in " ".join(each.text for each in program.explanations)
    arrays = [array.copy() for array in case.inputs]
    result = program.run(*arrays, **options)
    case.check(arrays)
    return result


@pytest.mark.parametrize("name", CASES)
def test_it_leaves_what_the_loops_would(name):
    assert run(CASES[name]()).dispatches


@pytest.mark.parametrize("name", SERIAL)
def test_it_stays_on_the_host(name):
    assert not run(SERIAL[name]()).dispatches


@pytest.mark.parametrize("name", ["sums in place, backwards", "a histogram", "edit distance"])
def test_the_check_finds_no_race_and_no_change(name):
    assert not [d for d in run(CASES[name](), check=True).diagnostics if d.severity != "note"]


@pytest.mark.parametrize("seed", range(3))
def test_random_sweeps(seed):
    random = np.random.default_rng(seed)
    shape = 129 + int(random.integers(9)), 22 + int(random.integers(9))
    reads = [(-1, 0), (0, -1), *map(tuple, random.integers(-2, 3, (2, 2)).tolist())]
    assert run(sweeps(shape, reads, "wavefronts")).dispatches


def test_sizes_that_turn_out_small_stay_on_the_host():
    for case in (
        offsets(0, is_dynamic=True),
        offsets(9, is_dynamic=True),
        sweeps((9, 300), CROSS, "wavefronts", True),
    ):
        assert not run(case).dispatches


def test_strict_floats_are_summed_in_order():
    terms = normal(2051)
    expected = np.cumsum(terms[::-1])[::-1]
    kernelpad.compile(CASES["sums in place, backwards"]().source, float="strict").run(terms)
    np.testing.assert_array_equal(terms, expected)


def test_arguments_that_overlap_keep_the_serial_meaning():
    case = offsets()
    x, _, total = case.inputs
    kernelpad.compile(case.source).run(x, x, total)  # Each sum is squared, and added to itself.
    assert [*x[:4]] == [7, 56, 3192, 10192056]


@pytest.mark.parametrize("is_dynamic", [False, True])
def test_a_bin_out_of_bounds_fails_on_its_line(is_dynamic):
    case = counts_if(is_dynamic)
    case.inputs[0][40, 3] = 100
    with pytest.raises(kernelpad.KernelpadError, match=r"8:\d+: error: the index \[25\] is out"):
        kernelpad.compile(case.source).run(*case.inputs)


def test_a_scan_past_the_end_of_an_array_fails_on_its_line():
    case = offsets(1100, is_dynamic=True)
    program = kernelpad.compile(case.source.replace("dim %x, %c0 : !x", "dim %before, %c0 : !x"))
    with pytest.raises(kernelpad.KernelpadError, match=r"5:\d+: error: the index \[1099\] is out"):
        program.run(case.inputs[0][:-1].copy(), *case.inputs[1:])
