import pytest

import kernelpad
from tests.cases.storage import STORAGE_CASES


def run(source, *arrays, **launch):
    arrays = [array.copy() for array in arrays]
    kernelpad.compile(source).run(*arrays, **launch)
    return arrays


@pytest.mark.usefixtures("default_limits")
@pytest.mark.parametrize("name", STORAGE_CASES)
def test_elements_that_share_a_word(name):
    STORAGE_CASES[name](run)


@pytest.mark.parametrize(
    "name", [name for name in STORAGE_CASES if "f16" in name and "bf" not in name]
)
def test_f16_with_whatever_features_the_adapter_has(name):
    STORAGE_CASES[name](run)
