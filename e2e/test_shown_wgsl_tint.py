from e2e.harness.device import page_device
from tests.cases.by_hand import CASES


def test_the_shown_wgsl_is_right_on_plain_buffers(browser):
    with page_device(browser) as tint:
        for case in CASES:
            case(tint)
