import pytest

import kernelpad
from tests.cases.forced import KINDS


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("kind", KINDS)
def test_a_forced_schedule_gives_jaxs_answer(kind, seed):
    case = kind(seed)
    done = kernelpad.compile(case.source).run(*case.arguments)
    assert not done.diagnostics
    case.check(done.results, done.dispatches)
