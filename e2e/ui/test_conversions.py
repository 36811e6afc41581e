import numpy as np
from playwright.sync_api import expect

from e2e.ui.playground import Playground


def test_an_upload_that_would_overflow_is_refused(pad: Playground):
    pad.load("scale")
    pad.upload("a", np.full((4, 6), 1e300))
    expect(pad.role("region", "Inputs").get_by_role("alert")).to_contain_text("1e+300 at [0, 0]")
