"""The real page on a static host: sub-paths, offline use, updates and its security policy."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import pytest
from playwright.sync_api import Page, expect

from e2e.harness.hosting import HARNESS_INTERFACE, serving
from e2e.harness.tint import Tint
from e2e.platform.programs import SQUARES
from kernelpad.link import make_link
from tools.site import build_site

STORED = "navigator.serviceWorker.ready.then(() => {})"


def run_squares(page: Page, url: str) -> None:
    page.goto(make_link(SQUARES, url))
    expect(page.locator("body")).to_have_attribute("data-state", "ready")
    page.get_by_role("button", name="Run", exact=True).click()
    expect(page.get_by_role("log", name="Program output", exact=True)).to_have_text("49")


def test_under_a_sub_path_and_then_offline(page: Page, site: Path, tmp_path: Path):
    shutil.copytree(site, tmp_path / "course notes/pad")
    with serving(tmp_path) as server:
        url = f"{server.url}course%20notes/pad/"
        requests: list[str] = []
        page.context.on("request", lambda request: requests.append(request.url))
        run_squares(page, url)
        page.evaluate(STORED)
    assert any(".wasm" in request for request in requests)
    assert [r for r in requests if not r.startswith((url, "blob:", "data:"))] == []

    page.context.new_cdp_session(page).send("Network.clearBrowserCache")
    page.context.set_offline(True)
    page.goto("about:blank")
    run_squares(page, f"{url}index.html?from=notes")
    page.goto(f"{url}?embed&example=newton")  # Its reader is in the copy, though never used.
    expect(page.get_by_role("region", name="WGSL")).to_contain_text("@compute")
    assert "==== xdsl" in page.evaluate("fetch('licences.txt').then((answer) => answer.text())")


def test_the_policy_holds_in_the_page_and_in_the_worker(
    page: Page, site_url: str, harness_url: str, problems: list[str]
):
    page.goto(site_url)
    expect(page.locator("body")).to_have_attribute("data-state", "ready")
    # After a timer, so that the debugger's own leave to evaluate text has lapsed.
    attempts = """async (elsewhere) => {
      const refused = [];
      addEventListener("securitypolicyviolation", (event) => refused.push(event.blockedURI));
      const attempt = (action) => new Promise((go) => setTimeout(go)).then(action).catch(() => {});
      await attempt(() => new Function("")());
      await attempt(() => fetch(elsewhere, { mode: "no-cors" }));
      await attempt(() => import(`${elsewhere}script.js`));
      await attempt(() => {});
      return refused;
    }"""
    for scope in (page, page.workers[0]):
        assert scope.evaluate(attempts, harness_url) == [
            "eval",
            harness_url,
            f"{harness_url}script.js",
        ]
    page.evaluate("""() => document.body.append(
      Object.assign(document.createElement("script"), { textContent: "globalThis.inline = 1" }))""")
    assert page.evaluate("globalThis.inline") is None
    assert all("Content Security Policy" in problem for problem in problems)
    problems.clear()


class Host:
    """Serves one version of the harness after another; they differ in title and styles."""

    def __init__(self, folder: Path, url: str) -> None:
        self.folder, self.url = folder, url

    def deploy(self, version: str) -> None:
        template = self.folder.with_name("harness.html")
        text = HARNESS_INTERFACE.template.read_text()
        template.write_text(text.replace("<title>", f"<title>{version}: "))
        styles = self.folder.with_name("harness.css")
        styles.write_text(f"body {{ --version: {version}; }}")
        build_site(self.folder, HARNESS_INTERFACE._replace(template=template, styles=styles))


@pytest.fixture
def host(tmp_path: Path) -> Iterator[Host]:
    with serving(tmp_path / "site") as server:
        yield Host(tmp_path / "site", server.url)


def visit(page: Page, host: Host) -> None:
    """Leaves in `update` a promise of the function that applies one."""
    page.goto(host.url)
    page.evaluate("() => { globalThis.update = new Promise((found) => registerOffline(found)); }")
    page.evaluate(STORED)


def versions(page: Page) -> list[str]:
    """Of the HTML and of the style sheet."""
    style = "getComputedStyle(document.body).getPropertyValue('--version').trim()"
    return [page.title().partition(":")[0], page.evaluate(style)]


def apply_update(page: Page) -> None:
    page.evaluate("update.then(() => {})")
    with page.expect_navigation():
        page.evaluate("() => { update.then((apply) => apply()); }")


@pytest.mark.thorough
def test_an_update_waits_for_the_reader_and_then_comes_whole(page: Page, host: Host):
    host.deploy("first")
    visit(page, host)
    old_styles = page.locator("link[rel=stylesheet]").get_attribute("href")
    old_tab = page.context.new_page()
    old_tab.goto(host.url)

    host.deploy("second")
    visit(page, host)
    assert versions(page) == ["first", "first"]
    apply_update(page)
    assert versions(page) == ["second", "second"]
    page.evaluate("startClient()")
    assert Tint(page)(SQUARES).outcome["stdout"] == "49\n"
    fetch = "url => fetch(url, { cache: 'no-store' }).then((response) => response.text())"
    assert "first" in old_tab.evaluate(fetch, old_styles)

    host.deploy("third")
    visit(page, host)
    apply_update(page)
    assert versions(page) == ["third", "third"]
    assert len(page.evaluate("caches.keys()")) == 2


def test_a_half_uploaded_update_is_not_taken(page: Page, host: Host, problems: list[str]):
    host.deploy("first")
    visit(page, host)
    old_page = (host.folder / "index.html").read_bytes()
    host.deploy("second")
    (host.folder / "index.html").write_bytes(old_page)
    state = page.evaluate("""async () => {
      const registration = await navigator.serviceWorker.ready;
      const ended = new Promise((resolve) => registration.addEventListener("updatefound", () => {
        registration.installing.onstatechange = ({ target }) => resolve(target.state);
      }));
      await registration.update();
      return ended;
    }""")
    assert state == "redundant"
    page.reload()
    assert versions(page) == ["first", "first"]
    assert all("integrity" in problem or "fetch" in problem for problem in problems)
    problems.clear()


@pytest.mark.thorough
def test_going_offline_in_an_update_leaves_one_whole_version(
    page: Page, tmp_path: Path, problems: list[str]
):
    check_for_update = "navigator.serviceWorker.ready.then((each) => each.update()).then(() => {})"
    with serving(tmp_path / "site") as server:
        host = Host(tmp_path / "site", server.url)
        host.deploy("first")
        visit(page, host)
        host.deploy("second")
        page.evaluate(check_for_update)
        page.evaluate("update.then(() => {})")
        host.deploy("never fetched")
    page.context.new_cdp_session(page).send("Network.clearBrowserCache")
    page.context.set_offline(True)
    visit(page, host)
    assert versions(page) == ["first", "first"]
    apply_update(page)
    assert versions(page) == ["second", "second"]
    page.evaluate("startClient()")
    assert Tint(page)(SQUARES).outcome["stdout"] == "49\n"
    assert all("fetch" in problem for problem in problems)
    problems.clear()
