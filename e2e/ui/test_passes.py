"""Stepping through the lowering, and lines that light up across the panes."""

import re

from playwright.sync_api import Locator, expect

from e2e.ui.playground import Playground
from tests.page.test_lit_lines import LOOPS


def open_passes(pad: Playground, name: str) -> Locator:
    pad.load(name)
    pad.click("Passes")
    listing = pad.role("textbox", "IR after the pass")
    expect(listing).to_contain_text("func.func")
    return listing


def lit(pane: Locator, text: str) -> Locator:
    return pane.locator(".cm-lit", has_text=text).first


def test_each_step_is_a_diff_with_a_sentence(pad: Playground):
    listing = open_passes(pad, "scale")
    passes = pad.role("region", "Passes")
    summaries, removed, added = [], "", ""
    while pad.role("button", "Next pass").is_enabled():
        summaries.append(passes.get_by_role("status").inner_text())
        removed += "".join(listing.get_by_role("deletion").all_inner_texts())
        added += "".join(listing.get_by_role("insertion").all_inner_texts())
        pad.click("Next pass")
    assert len(summaries) > 2
    assert all(re.fullmatch(r"[A-Z].+\.", summary) for summary in summaries)
    assert "scf.parallel" in removed
    assert "gpu.launch" in added
    expect(listing).to_contain_text("@compute")


def test_the_diff_can_be_turned_off(pad: Playground):
    listing = open_passes(pad, "scale")
    while not listing.get_by_role("deletion").count():
        pad.click("Next pass")
    pad.role("checkbox", "Diff").uncheck()
    expect(listing.get_by_role("deletion")).to_have_count(0)
    pad.role("checkbox", "Diff").check()
    expect(listing.get_by_role("deletion").first).to_be_attached()


def test_a_line_lights_up_its_relatives_from_every_pane(pad: Playground):
    listing = open_passes(pad, "squares")
    pad.click("Next pass")
    panes = [(pad.source, "arith.muli"), (listing, "arith.muli"), (pad.wgsl, "let square")]
    for pointed, text in panes:
        pad.line(pointed, text).hover(position={"x": 40, "y": 8})
        for pane, relative in panes:
            expect(lit(pane, relative)).to_be_in_viewport()
        expect(pad.source.locator(".cm-lit")).to_have_count(1)


def test_the_cursor_lights_lines_too_and_an_edit_puts_them_out(pad: Playground):
    pad.load("squares")
    pad.page.mouse.move(0, 0)
    for _ in range(9):
        pad.source.press("ArrowDown")
    expect(lit(pad.wgsl, "let square")).to_be_visible()
    pad.source.press("Enter")
    expect(pad.wgsl.locator(".cm-lit")).to_have_count(0)


def test_second_lines_and_fused_ops_light_the_wgsl_and_are_lit_by_it(pad: Playground):
    pad.paste(LOOPS)
    expect(pad.status).to_have_text("Ready")
    for line, shader in (("// let square", "let square"), ("affine.store %twice", "let twice")):
        pad.line(pad.source, line).hover()
        expect(pad.wgsl.locator(".cm-lit").first).to_contain_text(shader)
    pad.line(pad.wgsl, "let square").hover()
    expect(pad.source.locator(".cm-lit", has_text="square")).to_have_count(4)
    expect(pad.wgsl.locator(".cm-lit")).to_have_count(1)
