"""Python takes seconds to start in a page, so most tests share one and paste their own program."""

from collections.abc import Callable, Iterator

import pytest
from playwright.sync_api import Browser, Page

from e2e.harness.pages import watched_page
from e2e.ui.lab import Lab
from e2e.ui.playground import WIDE, Playground

FORGET_STORED = """() => {
  for (const key of Object.keys(localStorage))
    if (/^kernelpad[.](draft|tuning)[.]/.test(key)) localStorage.removeItem(key);
  dispatchEvent(new Event("kernelpad-tunings"));
}"""


@pytest.fixture(scope="session")
def shared(browser: Browser, site_url: str) -> Iterator[tuple[Playground, list[str]]]:
    problems: list[str] = []
    with watched_page(browser, problems, viewport=WIDE) as page:
        pad = Playground(page).visit(site_url)
        pad.expect_state("ready")
        yield pad, problems


@pytest.fixture
def pad(shared: tuple[Playground, list[str]]) -> Iterator[Playground]:
    """The shared page, with its compiler started."""
    pad, problems = shared
    yield pad
    pad.page.keyboard.press("Escape")
    if (leave := pad.role("button", "Leave the presentation")).is_visible():
        leave.click()
    pad.page.emulate_media(color_scheme="light")
    pad.page.set_viewport_size(WIDE)
    if (passes := pad.role("button", "Passes")).get_attribute("aria-pressed") == "true":
        passes.click()
    if (gpu := pad.role("button", "Use the GPU")).get_attribute("aria-pressed") == "false":
        gpu.click()
    if not (plain := pad.role("radio", "Plain")).is_checked():
        plain.check()
    pad.page.locator("#brush-value").evaluate("field => { field.value = field.defaultValue }")
    # A text that has a draft would come back with the inputs of this test.
    pad.paste("")
    pad.page.evaluate(FORGET_STORED)
    # In one go, since good news may fade between a look and a click.
    pad.role("button", "Dismiss").evaluate_all("all => all.forEach((each) => each.click())")
    found, problems[:] = problems[:], []
    assert not found


@pytest.fixture
def newcomer(new_page: Callable[..., Page]) -> Playground:
    """A blank page in a profile of its own, spared the cost of storing the site for offline use."""
    return Playground(new_page(viewport=WIDE, service_workers="block"))


@pytest.fixture
def lab(pad: Playground) -> Iterator[Lab]:
    """The shared page. A pipeline would outlast the next test's paste, so it is put away."""
    yield Lab(pad.page)
    pad.page.keyboard.press("Escape")
    pad.click("File", "New")
