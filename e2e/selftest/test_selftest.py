"""The self-test page, and through it every test program on a device with the default limits."""

import re

import pytest
from playwright.sync_api import Page, expect

from e2e.harness.pages import PATIENCE_MS
from tests.programs import PROGRAMS, name_of

SPOIL_A_CHECK = """(name) => {
  const { content } = document.querySelector(`[data-check="${name}"] template`);
  content.textContent = content.textContent.replace("// CHECK: ", "// CHECK: <b>wrong</b> ");
}"""


def press(page: Page, name: str) -> None:
    page.get_by_role("button", name=name, exact=True).click()


def copied_report(page: Page) -> str:
    press(page, "Copy report")
    expect(page.get_by_text("Report copied.")).to_be_visible()
    return page.evaluate("navigator.clipboard.readText()")


@pytest.mark.thorough
def test_every_program_passes_with_default_limits_and_no_features(page: Page, site_url: str):
    page.goto(f"{site_url}selftest.html?default-limits")
    expect(page.get_by_role("checkbox")).to_be_checked()
    press(page, "Run")
    page.wait_for_selector(
        "body:is([data-state=done], [data-state=error])", timeout=6 * PATIENCE_MS
    )
    report = copied_report(page)
    passed = re.findall(r"^  passed +(\S+)", report, re.MULTILINE)
    assert sorted(passed) == sorted([*map(name_of, PROGRAMS), "page/plot"]), report
    assert re.search(r"^Adapter +.*swiftshader", report, re.MULTILINE | re.IGNORECASE)
    assert re.search(r"^  maxStorageBuffersPerShaderStage +8$", report, re.MULTILINE)
    assert re.search(r"^Features +(none|core-features-and-limits)$", report, re.MULTILINE)
    assert page.evaluate("navigator.userAgent") in report


def test_a_wrong_answer_is_reported_and_stop_leaves_the_rest(page: Page, site_url: str):
    page.goto(f"{site_url}selftest.html")
    first = page.locator("[data-check]").first.get_attribute("data-check")
    page.evaluate(SPOIL_A_CHECK, first)
    press(page, "Run")
    failures = page.get_by_role("list", name="Failures")
    expect(failures).to_contain_text('expected "<b>wrong</b> ')
    press(page, "Stop")
    expect(page.locator("body")).to_have_attribute("data-state", "error")
    expect(failures.get_by_role("link")).to_have_attribute("href", re.compile(r"^\./#v1\."))
    report = copied_report(page)
    assert re.search(r"^Result +1 failed, .*\d+ not run$", report, re.MULTILINE)
    assert re.search(rf"^  FAILED +{first} .*\n +Line \d+: expected", report, re.MULTILINE)
    assert "the adapter's own limits" in report
