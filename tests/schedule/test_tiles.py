import numpy as np
import pytest

import kernelpad
from tests.generators.maps import make_branching, make_flat, make_transpose
from tests.generators.products import make_product
from tests.support.choices import executable_of


def check(case):
    result = kernelpad.compile(case.source).run(*(arguments := case.inputs()))
    assert not result.diagnostics
    case.check(arguments, result.dispatches)


@pytest.mark.parametrize("seed", range(12))
def test_any_contraction_in_any_tiles_gives_numpys_answer(seed):
    check(make_product(seed))


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("make", [make_transpose, make_flat, make_branching])
def test_any_map_in_any_schedule_gives_numpys_answer(make, seed):
    check(make(seed))


def test_arrays_that_a_reshape_cuts_differently_are_read_as_one_row():
    source = """func.func @f(%a: tensor<6x10xf32>, %b: tensor<4x15xf32>) -> tensor<4x15xf32> {
      %same = stablehlo.reshape %a : (tensor<6x10xf32>) -> tensor<4x15xf32>
      // kernelpad.schedule: flat threads=4
      %sum = stablehlo.add %same, %b : tensor<4x15xf32>
      return %sum : tensor<4x15xf32>
    }"""
    a, b = np.arange(60, dtype="f").reshape(6, 10), np.ones((4, 15), "f")
    result = kernelpad.compile(source).run(a, b)
    assert not result.diagnostics
    np.testing.assert_array_equal(result.value, a.reshape(4, 15) + b)
    assert executable_of(source, a, b).shaders[0].code.count("array<vec4f>") == 3


def test_a_long_sum_for_few_outputs_is_shared_between_workgroups():
    source = """func.func @f(%a: tensor<9001x6xf32>) -> tensor<6x6xf32> {
      // kernelpad.schedule: tiled threads=2x2 outputs=4x4 depth=8 slices=2 groups=40
      %gram = stablehlo.dot_general %a, %a, contracting_dims = [0] x [0]
          : (tensor<9001x6xf32>, tensor<9001x6xf32>) -> tensor<6x6xf32>
      return %gram : tensor<6x6xf32>
    }"""
    a = np.random.default_rng(0).integers(-4, 5, (9001, 6)).astype("f")
    result = kernelpad.compile(source).run(a)
    assert (result.dispatches, *result.diagnostics) == (2,)
    np.testing.assert_array_equal(result.value, a.T @ a)
