import pytest

import kernelpad
from tests.generators.maps import make_branching, make_flat, make_transpose
from tests.generators.products import make_product


def check(case):
    result = kernelpad.compile(case.source).run(*(arguments := case.inputs()))
    assert not result.diagnostics
    case.check(arguments, result.dispatches)


@pytest.mark.parametrize("seed", range(16))
def test_any_contraction_in_any_tiles_gives_numpys_answer(seed):
    check(make_product(seed))


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("make", [make_transpose, make_flat, make_branching])
def test_any_map_in_any_schedule_gives_numpys_answer(make, seed):
    check(make(seed))
