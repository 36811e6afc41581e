"""On a phone, upright or on its side, what a run comes to is brought into sight."""

import pytest
from playwright.sync_api import expect

from e2e.ui.playground import Playground

UPRIGHT, SIDEWAYS = {"width": 390, "height": 844}, {"width": 844, "height": 390}
CHATTY = """func.func @main(%a: memref<32x32xf32>) -> i32 {
  affine.for %i = 0 to LINES {
    vector.print %i : index
  }
  %answer = arith.constant 42 : i32
  return %answer : i32
}"""


@pytest.mark.parametrize("size", [UPRIGHT, SIDEWAYS, {"width": 667, "height": 375}], ids=str)
def test_run_shows_what_was_returned(pad: Playground, size):
    pad.page.set_viewport_size(size)
    for lines in ("0", "40"):
        pad.paste(CHATTY.replace("LINES", lines))
        pad.run()
        expect(value := pad.role("list", "Return values")).to_be_in_viewport(ratio=1)
        value.click(trial=True)  # No bar lies over it.
    assert pad.role("group", "Results").bounding_box()["height"] > 150
    assert pad.page.evaluate("document.documentElement.scrollWidth") == size["width"]
    for name in ("Examples", "Run", "Share", "Help"):
        expect(pad.role("button", name)).to_be_in_viewport(ratio=1)


def test_the_banner_can_be_closed(new_page, browser_without_webgpu, site_url: str):
    page = new_page(browser_without_webgpu, viewport=SIDEWAYS, service_workers="block")
    pad = Playground(page).visit(site_url)
    expect(banner := page.get_by_text("Programs run on the CPU here")).to_be_visible()
    expect(pad.role("button", "Play")).to_be_in_viewport()
    pad.click("Close this banner")
    expect(banner).to_be_hidden()
