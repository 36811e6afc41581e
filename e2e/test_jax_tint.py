"""What JAX prints gives JAX's answer in Chromium, whose compiler is Tint."""

import numpy as np
import pytest

from tests.cases.jax_functions import CASES
from tests.support.jax_answers import assert_agrees, lowered_with_answers

NAMES = (
    *("integer_edges", "floats_to_integers", "special_functions", "pooling_and_its_gradient"),
    *("reads_are_clamped_and_writes_dropped", "loops_and_branches", "random_numbers"),
)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.thorough
def test_the_edges_of_each_op(tint, name):
    lowered, arguments, answers, tolerance = lowered_with_answers(*CASES[name])
    ran = tint(lowered.as_text(), *map(np.asarray, arguments))
    assert ran.outcome["ok"], ran.outcome["diagnostics"]
    results = [array for key, array in ran.arrays.items() if key.startswith("result")]
    assert_agrees(results, answers, tolerance)
