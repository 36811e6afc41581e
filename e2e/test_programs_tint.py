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
