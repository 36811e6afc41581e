import pytest

from tests.cases.strays import STRAYS


@pytest.mark.parametrize("name", STRAYS)
def test_a_stray_access_or_a_division_by_zero_fails_on_its_line(name, tint):
    case = STRAYS[name]
    failure = tint(case.source, *case.inputs).outcome["diagnostics"][-1]
    assert failure["line"] == case.line
    assert case.says in failure["message"]
