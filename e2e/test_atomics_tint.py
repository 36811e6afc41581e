import pytest

from tests.cases.atomics import ATOMIC_CASES


@pytest.mark.parametrize("name", ATOMIC_CASES)
def test_contended_updates_all_count(name, tint):
    case = ATOMIC_CASES[name]
    ran = tint(case.source, *case.inputs(), grid=case.grid, block=case.block)
    assert ran.outcome["ok"], ran.outcome["diagnostics"]
    case.check(ran.arrays.values())
