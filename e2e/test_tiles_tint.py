import numpy as np
import pytest

from tests.generators.attentions import make_attention
from tests.generators.maps import make_branching, make_flat, make_transpose
from tests.generators.products import make_product


@pytest.mark.parametrize("seed", [1, 101])
@pytest.mark.parametrize("make", [make_product, make_transpose, make_flat, make_branching])
def test_any_contraction_or_map_gives_numpys_answer(make, seed, tint):
    case = make(seed)
    ran = tint(case.source, *case.inputs())
    assert ran.outcome["ok"] and not ran.outcome["diagnostics"], ran.outcome["diagnostics"]
    case.check(ran.arrays.values(), ran.outcome["dispatches"])


def test_attention_in_one_kernel_gives_numpys_answer(tint):
    source, arrays, expected = make_attention(6)
    ran = tint(source, *arrays)
    assert ran.outcome["ok"] and ran.outcome["dispatches"] == 1, ran.outcome["diagnostics"]
    (found,) = (array for name, array in ran.arrays.items() if name.startswith("result"))
    np.testing.assert_allclose(found, expected, 1e-4, 1e-5)
