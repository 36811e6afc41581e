"""Generated programs, in the browser's Python and through Tint. selftest/ runs the written ones."""

import numpy as np
import pytest

from kernelpad.benchmark.cases import Case
from kernelpad.benchmark.mlir import program
from tests.generators.nests import make_nest


def succeeded(ran):
    assert ran.outcome["ok"], ran.outcome["diagnostics"]
    return ran


@pytest.mark.parametrize("seed", range(100, 124))
def test_any_nest_gives_numpys_answer(tint, seed):
    nest = make_nest(seed)
    ran = succeeded(tint(nest.source, *nest.arguments))
    np.testing.assert_array_equal(ran.arrays["arg0"], nest.expected)


@pytest.mark.parametrize("name", ["heat-259x301-o8", "heat-35x33x67-o2", "wave-33x37x70-o8"])
def test_stencils_match_float64_halos_included(tint, name):
    case = Case.parse(name)
    arrays = case.random_arrays()
    ran = succeeded(tint(program(case), *arrays, 5))
    np.testing.assert_allclose([*ran.arrays.values()], case.reference(arrays, 5), 1e-4, 1e-5)


def test_compiled_host_code_takes_arrays_and_keeps_its_faults(tint):
    source = """func.func @walk(%a: memref<?xi64>, %at: index, %left: i32) {
      %one = arith.constant 1 : i32
      %goes_on = arith.cmpi sge, %left, %one : i32
      scf.if %goes_on {
        %value = memref.load %a[%at] : memref<?xi64>
        %mark = arith.extsi %left : i32 to i64
        memref.store %mark, %a[%at] : memref<?xi64>
        %next = arith.index_cast %value : i64 to index
        %fewer = arith.subi %left, %one : i32
        func.call @walk(%a, %next, %fewer) : (memref<?xi64>, index, i32) -> ()
      }
      return
    }"""
    chain = np.arange(1, 90_001)
    ran = succeeded(tint(source, chain, 0, 90_000, entry="walk"))
    np.testing.assert_array_equal(ran.arrays["arg0"], chain[::-1])
    for array, line, words in [
        (chain, 5, "the index [90000] is out of bounds for %a, whose shape is [90000]"),
        (np.arange(1, 900_001), 10, "calls are nested too deeply"),
    ]:
        failure = tint(source, array, 0, 1_000_000, entry="walk").outcome["diagnostics"][-1]
        assert (failure["line"], failure["message"][: len(words)]) == (line, words)
