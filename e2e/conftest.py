"""The built site, a Chromium with WebGPU, and pages that fail their test if they misbehave."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path

import pytest
from filelock import FileLock
from playwright.sync_api import Browser, Page, Playwright, expect, sync_playwright

from e2e.harness.hosting import HARNESS_INTERFACE, serving
from e2e.harness.pages import PATIENCE_MS, watched_page
from e2e.harness.tint import Tint
from tools.site import build_site
from tools.system import CHROMIUM, CHROMIUM_FLAGS

expect.set_options(timeout=PATIENCE_MS)


def built_once(temporary: pytest.TempPathFactory, name: str, *interface) -> Path:
    """The workers of one run share it."""
    own = temporary.getbasetemp()
    folder = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / name
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            build_site(fresh := temporary.mktemp(name), *interface)
            fresh.rename(folder)
    return folder


@pytest.fixture(scope="session")
def site(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return built_once(tmp_path_factory, "site")


@pytest.fixture(scope="session")
def site_url(site: Path) -> Iterator[str]:
    with serving(site) as server:
        yield server.url


@pytest.fixture(scope="session")
def harness(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """The site without its interface: see harness/harness.ts."""
    return built_once(tmp_path_factory, "harness", HARNESS_INTERFACE)


@pytest.fixture(scope="session")
def harness_url(harness: Path) -> Iterator[str]:
    with serving(harness) as server:
        yield server.url


@pytest.fixture(scope="session")
def playwright() -> Iterator[Playwright]:
    with sync_playwright() as playwright:
        yield playwright


@pytest.fixture(scope="session")
def browser(playwright: Playwright) -> Iterator[Browser]:
    with playwright.chromium.launch(
        # To draw the page itself on SwiftShader would add a third to the tests' time.
        executable_path=CHROMIUM.require(),
        args=[*CHROMIUM_FLAGS, "--disable-gpu-compositing"],
    ) as browser:
        yield browser


@pytest.fixture(scope="session")
def browser_without_webgpu(playwright: Playwright) -> Iterator[Browser]:
    """A Chromium that offers no adapter."""
    flags = [flag for flag in CHROMIUM_FLAGS if flag.startswith(("--disable", "--no"))]
    with playwright.chromium.launch(
        executable_path=CHROMIUM.require(), args=[*flags, "--disable-gpu"]
    ) as browser:
        yield browser


@pytest.fixture
def problems() -> Iterator[list[str]]:
    """What this test's pages did wrong. A test that provokes errors checks and clears them."""
    found: list[str] = []
    yield found
    assert not found


@pytest.fixture
def new_page(browser: Browser, problems: list[str]) -> Iterator[Callable[..., Page]]:
    """Makes blank pages, each in its own profile. Takes `browser` and `new_context`'s options."""
    with ExitStack() as pages:
        yield lambda browser=browser, **options: pages.enter_context(
            watched_page(browser, problems, **options)
        )


@pytest.fixture
def page(new_page: Callable[..., Page]) -> Page:
    """Blank: go to `site_url`."""
    return new_page()


@pytest.fixture(scope="module")
def client_page(browser: Browser, harness_url: str) -> Iterator[Page]:
    """The harness with its `client` started, shared by a module's tests."""
    problems: list[str] = []
    with watched_page(browser, problems) as page:
        page.goto(harness_url)
        page.evaluate("startClient()")
        yield page
    assert not problems


@pytest.fixture(scope="module")
def python_page(browser: Browser, harness_url: str) -> Iterator[Page]:
    """The harness with its `pyodide` started, shared by a module's tests."""
    problems: list[str] = []
    with watched_page(browser, problems) as page:
        page.goto(harness_url)
        page.evaluate("startPython()")
        yield page
    assert not problems


@pytest.fixture
def tint(client_page: Page) -> Tint:
    """`tint(source, *inputs, entry=…, grid=…, block=…)` runs a program in the page's worker."""
    return Tint(client_page)
