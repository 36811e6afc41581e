import pytest

from tests.cases.algorithms import CASES

# One of each kind of kernel that has barriers, atomics or tables. Compiling in the page is slow.
NAMES = [
    "scan of any size",
    "scan of a long row",
    "sort of long columns",
    "topk of one",
    "scatter where the last wins",
    "scatter as a histogram of floats",
    "fft of odd columns",
]


@pytest.mark.parametrize("name", NAMES)
def test_agrees_with_numpy(name, tint):
    case = CASES[name]()
    ran = tint(case.source, *case.inputs)
    assert ran.outcome["ok"], ran.outcome["diagnostics"]
    case.check([ran.arrays[f"result{at}"] for at in range(len(case.expected))])
