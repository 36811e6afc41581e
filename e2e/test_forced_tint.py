"""Each forced schedule gives JAX's answer in Chromium, whose compiler is Tint."""

import pytest

from tests.cases.forced import KINDS
from tests.cases.forms import forced


@pytest.mark.parametrize("seed", range(6, 8))
@pytest.mark.parametrize("kind", KINDS)
def test_a_forced_schedule_gives_jaxs_answer(kind, seed, tint):
    case = kind(seed)
    ran = tint(case.source, *case.arguments)
    assert ran.outcome["ok"] and not ran.outcome["diagnostics"], ran.outcome["diagnostics"]
    results = [array for key, array in ran.arrays.items() if key.startswith("result")]
    case.check(results, ran.outcome["dispatches"])


# Those whose kernels differ most from the defaults', which have tests of their own.
@pytest.mark.parametrize(
    "pin",
    [
        "scan by=tiles threads=32 elements=4",
        "sort by=bitonic tile=8 steps=3",
        "fft by=tiles tile=64 points=1",
        "scatter by=cache groups=1",
        "scatter by=buckets groups=2",
        "scatter by=rows rows=7",
    ],
)
@pytest.mark.thorough
def test_a_pinned_form_agrees_with_numpy(pin, tint):
    case = forced(pin, 1)
    ran = tint(case.source, *case.inputs)
    assert ran.outcome["ok"] and not ran.outcome["diagnostics"], ran.outcome["diagnostics"]
    case.check([ran.arrays[f"result{at}"] for at in range(len(case.expected))])
