import pytest

from tests.cases.recurrences import CASES


@pytest.mark.parametrize("name", ["last records", "edit distance"])
def test_it_leaves_what_the_loops_would(name, tint):
    case = CASES[name]()
    ran = tint(case.source, *case.inputs)
    assert ran.outcome["ok"], ran.outcome["diagnostics"]
    case.check([ran.arrays[f"arg{at}"] for at in range(len(case.expected))])
