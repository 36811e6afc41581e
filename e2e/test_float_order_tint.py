"""Float ops keep their order in Chromium, whose compiler is Tint."""

import numpy as np
import pytest

from tests.generators.float_order import FUSED_STEPS, PLACES, SUITES, Formulas, fused_steps


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("suite", SUITES)
def test_formulas_give_numpys_answer(tint, suite, place):
    formulas = Formulas(SUITES[suite], place)
    ran = tint(formulas.source, *formulas.arguments)
    assert ran.outcome["ok"] and ran.outcome["dispatches"], ran.outcome["diagnostics"]
    assert formulas.wrong(ran.arrays["arg0"]) == []


@pytest.mark.parametrize("name", FUSED_STEPS)
def test_a_value_cancels_in_fused_steps(name, tint):
    source, arguments, expected = fused_steps(name)
    ran = tint(source, *arguments)
    assert ran.outcome["dispatches"] < 16
    np.testing.assert_array_equal(ran.arrays["arg0"], expected)
