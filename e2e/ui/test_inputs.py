"""Nothing that a user types into the inputs, or uploads, is lost or replaced behind their back."""

import json

import numpy as np
import pytest
from playwright.sync_api import expect

from e2e.ui.playground import Playground, program

MINE = np.arange(20, dtype=np.float32).reshape(4, 5)
SPLIT = "\n// -----\n"
STORED_UPLOADS = """(method) => new Promise((resolve) => {
  indexedDB.open("kernelpad").onsuccess = ({ target }) => {
    const store = target.result.transaction("uploads", "readwrite").objectStore("uploads");
    store[method]().onsuccess = ({ target }) => resolve(target.result);
  };
})"""


def fill_in(pad: Playground) -> None:
    pad.upload("a", MINE)
    pad.role("textbox", "factor value").fill("3")


def expect_mine(pad: Playground, times: float = 3) -> None:
    pad.run()
    np.testing.assert_array_equal(pad.shown_array(), MINE * times)


def test_inputs_follow_their_parameters_through_edits(pad: Playground):
    pad.load("scale")
    fill_in(pad)
    inputs = pad.role("region", "Inputs")
    for old, new, shown in [
        ("@scale", "@grow", "@grow"),
        ("%factor", "%times", "times"),
        ("@grow(", "@grow(%first: f32,", "first"),
        ('"ramp"', '"zeros"', "first"),
        ("4.0]", "8.0]", "first"),
        ("f32", "f64", "f64"),
    ]:
        pad.replace(old, new)
        expect(inputs).to_contain_text(shown)
    expect_mine(pad)

    pad.replace("= 2.0", "= 5.0")
    expect(pad.role("textbox", "times value")).to_have_value("5")
    pad.role("combobox", "a contents").select_option("Noise")
    pad.role("combobox", "a contents").select_option("mine.npy")
    expect_mine(pad, 5)


def test_an_upload_that_no_longer_fits_stops_the_run(pad: Playground):
    pad.load("scale")
    fill_in(pad)
    pad.replace(", kernelpad.shape = [8, 12]", " ")
    pad.replace("?x?", "?x6")
    expect(pad.role("region", "Inputs").get_by_role("alert")).to_contain_text("%a")
    pad.click("Run")
    pad.expect_state("error")
    pad.replace("?x6", "?x5")
    expect_mine(pad)


def test_an_exercise_is_not_made_without_its_upload(pad: Playground):
    pad.load("scale")
    fill_in(pad)
    pad.click("File")
    pad.page.get_by_role("button", name="exercise").click()
    expect(pad.page.get_by_text("Choose a preset for a.")).to_be_visible()


def test_the_chosen_entry_can_be_renamed(pad: Playground):
    pad.load("two_entries")
    pad.role("combobox", "Entry function").select_option("@square")
    pad.role("textbox", "n value").fill("9")
    pad.replace("@square", "@power")
    expect(pad.role("combobox", "Entry function")).to_have_value("power")
    pad.run()
    expect(pad.output).to_have_text("81")


def test_the_same_text_or_file_comes_back_with_its_inputs_and_options(pad: Playground):
    def open_file(text: str) -> None:
        pad.choose_file("scale.mlir", text.encode(), "File", "Open…")
        expect(pad.status).to_have_text("Ready")

    def cut_and_paste() -> None:
        for key in "AX":
            pad.source.press(f"ControlOrMeta+{key}")
        expect(pad.role("textbox", "factor value")).to_be_hidden()
        pad.source.press("ControlOrMeta+V")

    def reopen_later() -> None:
        pad.load("squares")
        pad.load("counter")
        open_file(program("scale"))

    open_file(program("scale"))
    fill_in(pad)
    pad.choose_option("Strict")
    for again in (
        lambda: open_file(program("scale")),
        cut_and_paste,
        lambda: pad.load("scale"),
        reopen_later,
        lambda: open_file(program("scale") + "// Edited elsewhere"),
    ):
        again()
        expect(pad.role("textbox", "factor value")).to_have_value("3")
        expect(pad.page.get_by_text("strict", exact=True)).to_be_visible()
        expect_mine(pad)


@pytest.mark.thorough
def test_a_reload_keeps_uploads_and_the_inputs_of_every_part(newcomer: Playground, site_url: str):
    """One test, because each reload starts Python."""
    pad = newcomer.visit(site_url)
    pad.paste(SPLIT.join([program("scale").replace("@scale", "@main")] * 2))
    fill_in(pad)
    part, factor = pad.role("combobox", "Part"), pad.role("textbox", "factor value")
    part.select_option("2")
    expect(factor).to_have_value("2")
    factor.fill("0.5")
    pad.share()
    pad.page.reload()
    expect(factor).to_have_value("0.5")
    part.select_option("1")
    expect_mine(pad)

    pad.source.press("ControlOrMeta+Home")
    pad.page.keyboard.insert_text(program("squares") + SPLIT)
    expect(factor).to_be_hidden()
    part.select_option("3")
    expect(factor).to_have_value("0.5")
    part.select_option("2")
    expect_mine(pad)

    pad.page.evaluate(STORED_UPLOADS, "clear")
    pad.page.reload()
    expect(pad.role("region", "Inputs").get_by_role("alert")).to_contain_text(
        "no longer has mine.npy"
    )
    pad.click("Run")
    pad.expect_state("error")


def test_a_draft_with_only_a_links_fields_takes_an_upload_until_deleted(new_page, site_url: str):
    stored = {"source": program("scale"), "inputs": [{"preset": "blob"}, {"value": "3"}]}
    draft = json.dumps({"version": 1, "updated": 1, "program": stored})
    items = [{"name": "kernelpad.draft.a", "value": draft}]
    state = {"origins": [{"origin": site_url.rstrip("/"), "localStorage": items}]}
    pad = Playground(new_page(storage_state=state, service_workers="block")).visit(site_url)
    expect(pad.role("combobox", "a contents")).to_have_value("blob")
    pad.upload("a", MINE)
    expect(pad.page.get_by_text("Draft saved")).to_be_visible()

    other = Playground(pad.page.context.new_page()).visit(site_url)
    pad.page.close()
    expect_mine(other)
    other.paste("// Another")
    other.click("Drafts", "Delete Scale")
    other.page.reload()
    expect(other.source).to_have_text("// Another")
    other.expect_state("ready")
    assert other.page.evaluate(STORED_UPLOADS, "count") == 0


def test_an_upload_that_cannot_be_stored_says_so_and_still_runs(pad: Playground):
    pad.load("scale")
    pad.page.evaluate("""() => {
      const { put } = IDBObjectStore.prototype;
      IDBObjectStore.prototype.put = () => {
        IDBObjectStore.prototype.put = put;
        throw new DOMException("Full", "QuotaExceededError");
      };
    }""")
    fill_in(pad)
    expect(pad.page.get_by_text("an uploaded array lasts only until")).to_be_visible()
    expect(pad.page.get_by_text("Not saved")).to_be_visible()
    expect_mine(pad)
