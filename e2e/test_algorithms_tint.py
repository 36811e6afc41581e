import pytest

from tests.cases.algorithms import CASES


@pytest.mark.parametrize("name", [name for name in CASES if "long" not in name])
def test_agrees_with_numpy(name, tint):
    case = CASES[name]()
    ran = tint(case.source, *case.inputs)
    assert ran.outcome["ok"], ran.outcome["diagnostics"]
    case.check([ran.arrays[f"result{at}"] for at in range(len(case.expected))])
