"""The real page in Firefox, whose WebGPU and shader compiler are not Chromium's."""

from e2e.harness.firefox import firefox
from e2e.platform.programs import SQUARES
from kernelpad.link import make_link


def test_firefox_compiles_and_runs_a_kernel(site_url: str):
    with firefox() as browser:
        browser.navigate(make_link(SQUARES, site_url))
        browser.find_element("css selector", "body[data-state=ready]")
        browser.find_element("xpath", "//button[normalize-space() = 'Run']").click()
        body = browser.find_element(
            "css selector", "body:is([data-state=done], [data-state=error])"
        )
        assert body.get_attribute("data-state") == "done", body.text
        assert body.get_attribute("data-dispatches") == "1"
        output = browser.find_element("css selector", "[role=log][aria-label='Program output']")
        assert output.text.strip() == "49"
