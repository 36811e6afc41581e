"""The benchmark's programs compute what its float64 reference does, halos included."""

import numpy as np
import pytest

import kernelpad
from kernelpad.benchmark.cases import Case
from kernelpad.benchmark.mlir import program


@pytest.mark.parametrize("order", [2, 4, 8])
def test_weights_take_the_second_derivative(order):
    case = Case("wave", (5, 5), order)
    for power in range(order + 2):
        total = sum(case.weights[distance] * offset[0] ** power for offset, distance in case.taps)
        assert total == pytest.approx(0.1 if power == 2 else 0, abs=1e-5)


@pytest.mark.parametrize(
    "name",
    ["heat-33x70-o2", "wave-9x21-o2-affine", "heat-5x9x21-o8", "wave-18x37-o4", "wave-7x6x19-o2"],
)
def test_programs_match_the_reference(name):
    case = Case.parse(name)
    arrays = case.random_arrays()
    expected = case.reference(arrays, 5)
    assert kernelpad.compile(program(case)).run(*arrays, 5).dispatches > 0
    np.testing.assert_allclose(arrays, expected, atol=1e-5)
