import numpy as np
import pytest

from tests.cases.endless import ENDLESS, STUCK, marked_line
from tests.cases.kernels import CASES, Case
from tests.cases.limits import LIMIT_CASES


@pytest.mark.parametrize("name", CASES | LIMIT_CASES)
def test_gives_numpys_answer(name, tint):
    case = (CASES | LIMIT_CASES)[name]
    ran = tint(case.source, *case.inputs(), grid=case.grid, block=case.block)
    assert ran.outcome["ok"], ran.outcome["diagnostics"]
    case.check(ran.arrays.values())


def test_a_long_loop_runs_to_its_end(tint):
    """Only here, for lavapipe ends a loop after 65,535 iterations."""
    body = """%count = arith.constant 100002 : index
              %mix = scf.for %i = %c0 to %count step %c1 iter_args(%m = %c0) -> index {
                %next = arith.xori %m, %i : index
                scf.yield %next : index
              }
              memref.store %mix, %a[%t] : !a"""
    case = Case(body, {"a": ("index", [0], [np.bitwise_xor.reduce(np.arange(100002))])}, (1,), (1,))
    case.check(tint(case.source, *case.inputs(), grid=(1,), block=(1,)).arrays.values())


@pytest.mark.parametrize("name", STUCK | ENDLESS)
def test_a_loop_that_would_never_end_is_an_error_on_its_line(name, tint):
    case = (STUCK | ENDLESS)[name]
    ran = tint(case.source, *case.inputs(), grid=case.grid, block=case.block)
    failure = ran.outcome["diagnostics"][-1]
    assert failure["line"] == marked_line(case)
    assert ("must be positive" if name in STUCK else "may never end") in failure["message"]
