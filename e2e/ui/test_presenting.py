"""Presentation mode, from the keyboard alone."""

import pytest
from playwright.sync_api import expect

from e2e.ui.playground import Playground
from tools.paths import STATIC


def test_a_talk_goes_from_the_source_through_the_passes_to_a_run(pad: Playground):
    def type_size() -> float:
        return pad.source.evaluate("source => parseFloat(getComputedStyle(source).fontSize)")

    press = pad.page.keyboard.press
    pad.load("squares")
    usual = type_size()
    press("Alt+P")
    expect(pad.wgsl).to_be_hidden()
    assert (large := type_size()) > 1.5 * usual
    press("+")
    assert type_size() > large
    press("-")

    press("PageDown")
    expect(pad.source).to_be_hidden()
    passes = pad.role("combobox", "Pass")
    expect(passes).to_have_value("0")
    press("ArrowRight")
    expect(passes).not_to_have_value("0")
    press("3")
    expect(pad.wgsl).to_be_visible()

    press("e")
    pad.page.keyboard.type("// r 1 ")
    expect(pad.source).to_contain_text("// r 1 // Squares")
    press("Escape")
    press("r")
    expect(pad.output).to_be_visible()
    expect(pad.output).to_have_text("0 1 4 9")

    press("Escape")
    expect(pad.source).to_be_visible()
    expect(pad.wgsl).to_be_visible()
    assert type_size() == usual


@pytest.fixture
def talk(pad: Playground) -> Playground:
    """The prefix sum, on a projector."""
    [example] = (STATIC / "examples").glob("*-prefix-sum.mlir")
    pad.page.set_viewport_size({"width": 1280, "height": 720})
    pad.paste(example.read_text(encoding="utf-8"))
    expect(pad.status).to_have_text("Ready")
    pad.page.keyboard.press("Alt+P")
    return pad


def test_no_line_is_cut(talk: Playground):
    widest = """editor => Math.max(...[...editor.querySelectorAll(".cm-line")].map((line) => {
      const range = new Range();
      range.selectNodeContents(line);
      return range.getBoundingClientRect().right;
    }))"""
    for key, pane in [("1", talk.source), ("2", talk.role("region", "Passes")), ("3", talk.wgsl)]:
        talk.page.keyboard.press(key)
        expect(talk.line(pane, "noise")).to_be_visible()
        assert 800 < pane.evaluate(widest) <= 1280


def test_a_focused_slider_leaves_the_keys_to_the_talk(talk: Playground):
    press, slider = talk.page.keyboard.press, talk.body.get_by_role("slider", name="drift")
    for key in ("ArrowDown", "ArrowUp", "PageDown", "PageUp", "ArrowRight", "ArrowLeft"):
        press("4")
        before = slider.input_value()
        slider.press(key)
        if key not in ("ArrowDown", "ArrowUp"):
            expect(talk.role("button", "Show Inputs")).to_have_attribute("aria-pressed", "false")
        press("4")
        expect(slider).to_have_value(before)
    slider.press("Shift+ArrowRight")
    expect(slider).not_to_have_value(before)


def test_the_threads_and_all_their_buffers_are_on_screen(talk: Playground):
    talk.page.keyboard.press("7")
    for name in ("Threads", *(f"Elements of %{each}" for each in ("noise", "partial", "walk"))):
        expect(talk.role("listbox", name)).to_be_in_viewport(ratio=0.99)
    talk.page.keyboard.press("Escape")
    talk.click("Close the thread view")
