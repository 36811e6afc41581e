"""A page can hold two workspaces, and neither notices the other."""

import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from e2e.harness.hosting import serving
from e2e.ui.playground import Playground, program
from tools.paths import WEB
from tools.site import Interface, build_site

PAIR = Interface(*(Path(__file__).parent / f"pair/pair.{kind}" for kind in ("html", "ts")))

SHARED_STATE = re.compile(
    r"^(export )?(let |const \w+ = (signal|computed|byValue|new Map)\b)"
    r'|document\.(getElementById|querySelector|activeElement)|from "(\.\./)+page"',
    re.MULTILINE,
)


def test_no_part_of_a_workspace_keeps_state_in_its_module_or_searches_the_document():
    files = [
        file for part in ("ui", "editor", "threads") for file in WEB.glob(f"src/{part}/**/*.ts")
    ]
    assert files
    assert [file.name for file in files if SHARED_STATE.search(file.read_text("utf-8"))] == []


@pytest.mark.thorough
def test_two_programs_compile_run_and_draw_side_by_side(new_page, tmp_path: Path):
    build_site(tmp_path, PAIR)
    page = new_page(viewport={"width": 1440, "height": 1400})
    with serving(tmp_path) as server:
        page.goto(server.url)
        first, second = (Playground(page, f"#{name} .workspace") for name in ("first", "second"))
        first.load("squares")
        second.load("counter")
        expect(first.wgsl).to_contain_text("let square")
        expect(second.wgsl).to_contain_text("@compute")
        expect(second.wgsl).not_to_contain_text("let square")

        # One plays on while the other runs, by its own keys, and fails.
        second.click("Play")
        first.source.press("ControlOrMeta+Enter")
        first.expect_state("done")
        expect(first.output).not_to_be_empty()
        first.append("nonsense")
        expect(first.problems).to_contain_text("error")
        expect(second.data).to_contain_text(re.compile(r"After \d+ calls"))
        expect(second.plot).to_be_visible()
        second.expect_state("running")
        second.click("Pause")
        second.expect_state("done")
        expect(second.problems.get_by_role("listitem")).to_have_count(0)

        # Popovers, radio buttons, lit lines and what is loaded on demand are each one's own.
        first.load("squares")
        first.choose_option("Strict")
        expect(first.body.get_by_text("strict", exact=True)).to_be_visible()
        expect(second.body.get_by_text("strict", exact=True)).to_be_hidden()
        for pad, name in ((first, "@main"), (second, "@count")):
            pad.click("Passes")
            expect(pad.role("textbox", "IR after the pass")).to_contain_text(name)
        first.line(first.source, "arith.muli").hover(position={"x": 40, "y": 8})
        expect(first.wgsl.locator(".cm-lit").first).to_be_attached()
        expect(second.body.locator(".cm-lit")).to_have_count(0)

        assert (first.text(), second.text()) == (program("squares"), program("counter"))
        assert page.evaluate("[localStorage.length, sessionStorage.length]") == [0, 0]
