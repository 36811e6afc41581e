"""The guards around the user's Python."""

import re
from collections.abc import Callable
from pathlib import Path

from playwright.sync_api import Page, expect

from e2e.harness.hosting import RecordingServer, serving
from e2e.ui.lab import CONTAINED, MULTIPLY_TO_ADD, WAITING, Lab, trespass
from e2e.ui.playground import WIDE, Playground, program
from kernelpad.link import make_link

ON_USE = re.compile("/(lab|sandbox|python-editor)-")
KEPT = """async () => {
  const stored = await (await caches.open((await caches.keys())[0])).keys();
  return stored.map(({ url }) => url);
}"""
LISTEN = """() => {
  globalThis.heard = [];
  new BroadcastChannel("leak").onmessage = ({ data }) => heard.push(data);
}"""
ENDLESS = "print('started')\nwhile True: pass"
# Takes the worker over, and answers in its place.
FORGE = "import js, json\njs.postMessage({})\nwhile True: pass"
LISTING = {"text": "nonsense", "origins": [], "columns": [], "notes": [], "part": None}
STAGE = {"name": "x", "summary": "", "listing": LISTING}
ANSWER = {"stages": [STAGE], "printed": "<b>bold</b>", "passes": [], "error": None}


def expect_waiting(lab: Lab) -> None:
    expect(lab.status).to_have_text(WAITING)
    lab.click("Run")
    lab.expect_state("error")
    expect(lab.page.locator("iframe")).to_have_count(0)


def test_python_waits_for_a_press_reaches_nothing_and_works_offline(
    new_page: Callable[..., Page], site: Path, problems: list[str]
):
    lab = Lab(page := new_page(viewport=WIDE))
    with serving(site, RecordingServer) as server:
        python = trespass(server.url) + MULTIPLY_TO_ADD
        link = make_link(program("squares"), server.url, passes="multiply-to-add", python=python)
        expect_waiting(lab.visit(link.replace("#", "?embed#")))
        expect_waiting(lab.visit(link))
        page.evaluate("navigator.serviceWorker.ready.then(() => {})")
        assert [target for target in server.asked if ON_USE.search(target)] == []

        page.evaluate(LISTEN)
        lab.show("Python")
        lab.click("Run Python")
        expect(lab.printed).to_contain_text(CONTAINED)
        lab.expect_output(0, 2, 4, 6)
        assert page.evaluate("heard") == []
        assert "leak" not in str(page.evaluate("indexedDB.databases()"))

        # The link that Share makes opens in the same tab, with the same Python.
        shared = lab.share()
        page.keyboard.press("Escape")
        page.evaluate("location.hash = ''")
        page.goto(shared)
        expect_waiting(lab)
        lab.write_python(MULTIPLY_TO_ADD)
        expect(page.get_by_text("Draft saved")).to_be_visible()
        lab.expect_that(lambda: len({*ON_USE.findall(str(page.evaluate(KEPT)))}) == 3)
    assert [target for target in server.asked if "leak" in target] == []
    assert all("Content Security Policy" in each or "leak" in each for each in problems)
    problems.clear()

    page.context.new_cdp_session(page).send("Network.clearBrowserCache")
    page.context.set_offline(True)
    expect_waiting(lab.visit(server.url))  # The draft.
    lab.show("Python")
    lab.click("Run Python")
    expect(lab.printed).to_have_text("found arith.muli")
    lab.expect_output(0, 2, 4, 6)


def test_python_that_never_ends_or_forges_an_answer_is_ended(newcomer: Playground, site_url: str):
    lab = Lab(page := newcomer.page)
    page.clock.install()
    lab.visit(make_link(program("squares"), site_url, passes="mine", python="'mine'"))

    def expect_ended(why: str) -> None:
        expect(lab.problems).to_contain_text(why)
        expect(page.locator("iframe")).to_have_count(0)
        lab.expect_that(lambda: len(page.workers) == 1)

    lab.run_python(ENDLESS)
    expect(lab.printed).to_have_text("started")
    assert len(page.workers) == 2
    lab.click("Stop")
    expect_ended("Python was stopped")
    lab.write_pipeline("mine,mine")  # Nothing starts it again but a press.
    expect(lab.status).to_have_text("1 error")
    expect_ended("Python was stopped")

    lab.run_python(ENDLESS.replace("started", "again"))
    expect(lab.printed).to_have_text("again")
    page.clock.fast_forward("00:31")
    expect_ended("Python was ended after 30 seconds")

    lab.run_python(FORGE.format(f"'a' + json.dumps({ANSWER})"))
    expect(lab.printed).to_have_text("<b>bold</b>")
    expect(lab.problems).to_contain_text("nonsense")
    page.clock.fast_forward("03:01")  # What it left running ends too.
    expect_ended("nonsense")

    for forged in ("'a' + json.dumps({'stages': 1})", "'p' * (33 << 20)"):
        lab.run_python(FORGE.format(forged))
        expect_ended("too large or not a pipeline's result")
