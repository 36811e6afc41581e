import pytest

from kernelpad.runtime.native import native_device
from tests.cases.by_hand import CASES


@pytest.mark.parametrize("case", CASES)
def test_the_shown_wgsl_is_right_on_plain_buffers(case):
    case(native_device())
