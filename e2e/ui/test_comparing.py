"""The Compare dialog."""

from playwright.sync_api import Locator, expect

from e2e.ui.lab import WAITING, Lab
from e2e.ui.playground import Playground
from kernelpad.link import make_link
from tests.compare.test_compare import PLUGIN, SCALE
from tools.paths import NODE_MODULES


class Compare:
    def __init__(self, pad: Playground) -> None:
        pad.click("Compare")
        self.page, self.dialog = pad.page, pad.role("dialog", "Compare")
        self.times = self.role("table", "GPU time").get_by_role("row")

    def role(self, role: str, name: str) -> Locator:
        return self.dialog.get_by_role(role, name=name, exact=True)

    def choose(self, side: str, program: str) -> None:
        self.role("combobox", f"Program {side}").select_option(label=program)

    def source(self, side: str) -> Locator:
        return self.role("region", side).get_by_role("textbox", name="MLIR source")

    def paste(self, side: str, text: str) -> None:
        self.page.evaluate("text => navigator.clipboard.writeText(text)", text)
        self.source(side).press("ControlOrMeta+A")
        self.source(side).press("ControlOrMeta+V")

    def press(self, button: str = "Compare") -> str:
        self.role("button", button).click()
        expect(self.dialog).to_have_attribute("aria-busy", "false")
        return self.dialog.get_by_role("status").text_content()


def test_two_programs_are_compared_on_the_playgrounds_inputs(pad: Playground):
    pad.paste(SCALE)
    pad.run()
    before = pad.shown_array()
    compare = Compare(pad)
    compare.choose("A", "This program")
    compare.choose("B", "This program")
    assert compare.press() == "The answers are the same."
    for words in ("The WGSL is the same.", "the playground's inputs", "turns each"):
        expect(compare.dialog).to_contain_text(words)
    expect(compare.times).to_have_count(2)

    compare.paste("B", SCALE.replace("0 to 32", "0 to 24"))
    expect(compare.dialog.get_by_text("Changed since")).to_be_visible()
    assert compare.press() == "The answers differ."
    expect(compare.dialog).to_contain_text("in 64 of its 256 elements. The first is %out[0, 24]")
    expect(compare.dialog.get_by_role("img", name="Difference: ")).to_be_visible()
    expect(compare.dialog.get_by_role("insertion").first).to_be_visible()

    pad.page.evaluate((NODE_MODULES / "axe-core/axe.min.js").read_text(encoding="utf-8"))
    found = pad.page.evaluate("axe.run('#compare-dialog').then(r => r.violations)")
    serious = [each for each in found if each["impact"] in ("serious", "critical")]
    assert [(each["id"], each["nodes"][0]["html"]) for each in serious] == []

    compare.paste("B", SCALE.replace("mulf", "mull"))
    assert compare.press() == "B does not run."
    expect(compare.role("list", "Problems of B")).to_contain_text("line 6")

    compare.role("button", "Close").click()
    assert pad.text() == SCALE
    assert (pad.shown_array() == before).all()
    expect(Compare(pad).source("B")).to_contain_text("mull")
    compare.role("button", "Open B in the playground").click()
    assert "mull" in pad.text()
    drafts = Compare(pad).role("combobox", "Program A").locator("optgroup[label=Drafts]")
    expect(drafts).to_contain_text("mulf on 8×32×f32")  # noqa: RUF001


def test_stop_ends_a_comparison(pad: Playground):
    compare = Compare(pad)
    compare.choose("A", "Game of Life")
    expect(compare.source("A")).to_contain_text("Game of Life")
    compare.paste("A", "func.func @main() {\n  cf.br ^again\n^again:\n  cf.br ^again\n}")
    compare.role("button", "Compare").click()
    assert compare.press("Stop") == "Stopped."


def test_a_links_python_runs_on_a_press_and_its_wrong_pass_is_named(lab: Lab, site_url: str):
    pad, frames = lab, lab.page.frames
    pad.visit(make_link(SCALE, site_url, passes="cse,spoil,worsen", python=PLUGIN))
    expect(pad.status).to_have_text(WAITING)
    compare = Compare(pad)
    compare.choose("A", "This program, without its pipeline")
    compare.choose("B", "This program")
    expect(compare.role("textbox", "Pipeline of B")).to_have_text("cse,spoil,worsen")
    expect(compare.role("button", "Compare")).to_be_hidden()
    assert set(pad.page.frames) <= set(frames)  # No sandbox has started.
    assert compare.press("Run Python and compare") == "The answers differ."
    expect(compare.dialog).to_contain_text("of B's pipeline that changes the answer is spoil.")

    assert compare.press("Run Python and time each step") == "The answers differ."
    expect(compare.times).to_contain_text(["the source", "answer: same", "differs", "differs"])
    compare.role("combobox", "Shaders to compare").select_option(label="cse → spoil")
    expect(compare.dialog.get_by_role("insertion").last).to_contain_text("+")
