import pytest

from tests.cases.storage import STORAGE_CASES


@pytest.mark.parametrize("name", STORAGE_CASES)
def test_elements_that_share_a_word(name, tint):
    def run(source, *arrays, **launch):
        ran = tint(source, *arrays, **launch)
        assert ran.outcome["ok"], ran.outcome["diagnostics"]
        return [*ran.arrays.values()]

    STORAGE_CASES[name](run)
