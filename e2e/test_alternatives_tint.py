import pytest

from tests.cases.schedules import CASES

ONE_OF_EACH_KIND = ["heat-o2-even", "heat-shuffled", "wave-3d", "matmul", "convolution", "trees"]


@pytest.mark.parametrize("name", ONE_OF_EACH_KIND)
def test_a_pinned_schedule_gives_numpys_answer(name, tint):
    case = CASES[name]()
    ran = tint(case.source, *case.inputs())
    assert ran.outcome["ok"] and not ran.outcome["diagnostics"], ran.outcome["diagnostics"]
    case.check(ran.arrays.values(), ran.outcome["dispatches"])
