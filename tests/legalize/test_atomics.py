import pytest

import kernelpad
from tests.cases.atomics import ATOMIC_CASES


@pytest.mark.parametrize("float", ["relaxed", "strict"])
@pytest.mark.parametrize("name", ATOMIC_CASES)
def test_contended_updates_all_count(name, float):
    case = ATOMIC_CASES[name]
    arrays = case.inputs()
    kernelpad.compile(case.source, float=float).run(*arrays, grid=case.grid, block=case.block)
    case.check(arrays)
