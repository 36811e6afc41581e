"""Light and dark, small screens, the keyboard, and axe's verdict."""

from pathlib import Path

import pytest
from playwright.sync_api import Locator, expect

from e2e.ui.playground import WIDE, Playground, program

AXE = Path(__file__).parents[2] / "node_modules/axe-core/axe.min.js"
PHONE = {"width": 390, "height": 844}


def serious_findings(pad: Playground) -> list[str]:
    if not pad.page.evaluate("'axe' in window"):
        pad.page.evaluate(AXE.read_text(encoding="utf-8"))
    violations = pad.page.evaluate("axe.run({resultTypes: ['violations']}).then(r => r.violations)")
    return [
        f"{violation['id']} at {node['target']}: {node['failureSummary']}"
        for violation in violations
        for node in violation["nodes"]
        if violation["impact"] in ("serious", "critical")
    ]


def tour(pad: Playground):
    """Goes through the page's main states, and yields in each."""
    pad.load("scale")
    pad.run()
    pad.click("Passes", "Next pass")
    pad.role("radio", "As run").check()
    expect(pad.role("status", "State of the shaders")).to_contain_text("For these inputs")
    pad.line(pad.source, "arith.mulf").hover(position={"x": 40, "y": 8})
    yield "a plot, a timeline and a diff"
    pad.show_as("Table")
    pad.append("nonsense")
    pad.click("Run")
    pad.expect_state("error")
    pad.share()
    yield "a table, an error and the link"
    pad.page.keyboard.press("Escape")
    pad.load("volume")
    expect(pad.plot).to_be_visible()
    pad.click("Drafts")
    yield "slices and the drafts"
    pad.page.keyboard.press("Escape")
    pad.paste(program("block_sums").replace("gpu.barrier", ""))
    pad.click("Check", "Show the threads")
    expect(pad.role("list", "Faults")).to_be_visible()
    pad.click("Options")
    yield "a race among the threads, and the options"
    pad.page.keyboard.press("Escape")
    pad.load("squares")
    pad.run()
    pad.page.get_by_role("button", name="GPU:").click()
    yield "output and the adapter"


@pytest.mark.parametrize("scheme", ["light", pytest.param("dark", marks=pytest.mark.thorough)])
def test_axe_finds_nothing_serious(pad: Playground, scheme):
    pad.page.emulate_media(color_scheme=scheme)
    for state in tour(pad):
        assert serious_findings(pad) == [], state


def test_a_phone_needs_no_sideways_scrolling(pad: Playground):
    pad.page.set_viewport_size(PHONE)
    for state in tour(pad):
        assert pad.page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"], state
        cut_off = pad.page.evaluate(
            """() => [...document.querySelectorAll("button, select, input, canvas")]
              .filter((control) => control.getBoundingClientRect().right > innerWidth)
              .map((control) => control.outerHTML)"""
        )
        assert cut_off == [], state
    expect(pad.output).to_be_in_viewport()


def test_the_theme_follows_the_system_until_it_is_switched(pad: Playground):
    def is_dark() -> bool:
        colour = pad.body.evaluate("body => getComputedStyle(body).backgroundColor")
        return int(colour.removeprefix("rgb(").split(",")[0]) < 128

    pad.load("scale")
    pad.show_as("Line")
    assert not is_dark()
    pad.page.emulate_media(color_scheme="dark")
    pad.expect_picture(lambda pixels: pixels.mean() < 64)
    assert is_dark()
    pad.click("Switch to light theme")
    pad.expect_picture(lambda pixels: pixels.mean() > 192)
    assert not is_dark()
    pad.click("Switch to dark theme")
    assert is_dark()


def tab_to(pad: Playground, target: Locator) -> None:
    for _ in range(80):
        pad.page.keyboard.press("Tab")
        if target.evaluate("target => target === document.activeElement"):
            return
    raise AssertionError(f"Tab never reaches {target}.")


def test_the_keyboard_alone_is_enough(pad: Playground):
    press = pad.page.keyboard.press
    pad.paste(program("counter"))
    expect(pad.role("slider", "amount")).to_be_visible()

    tab_to(pad, pad.role("slider", "amount"))
    press("Home")
    tab_to(pad, pad.role("button", "Step"))
    press("Enter")
    pad.expect_state("done")
    tab_to(pad, pad.data.get_by_role("application"))
    press("ArrowRight")
    press("Shift+ArrowUp")
    expect(pad.readout).to_contain_text("cells[6, 17] = -1")
    press("Space")
    paint = pad.role("spinbutton", "Value").input_value()
    expect(pad.readout).to_contain_text(f"cells[6, 17] = {paint}")

    tab_to(pad, pad.role("button", "Examples"))
    for key in ["Enter", "ArrowDown", "Enter"]:
        press(key)
    expect(pad.source).not_to_contain_text("@count")
    expect(pad.source).to_be_focused()


def test_panes_resize_by_pointer_and_by_key(pad: Playground):
    def left_of_wgsl() -> float:
        return pad.wgsl.evaluate("region => region.getBoundingClientRect().left")

    assert left_of_wgsl() == pytest.approx(WIDE["width"] / 2, abs=2)
    splitter = pad.role("separator", "Resize the source")
    splitter.hover()
    pad.page.mouse.down()
    pad.page.mouse.move(500, 200)
    pad.page.mouse.up()
    assert left_of_wgsl() == pytest.approx(500, abs=2)
    splitter.press("ArrowRight")
    assert left_of_wgsl() > 530
