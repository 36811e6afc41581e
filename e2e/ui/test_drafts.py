"""The user's text survives reloads, other programs, other tabs and a storage that refuses it."""

import json
import re

import pytest
from playwright.sync_api import Locator, expect

from e2e.ui.playground import Playground, program
from kernelpad.link import make_link


def drafts(pad: Playground) -> Locator:
    pad.click("Drafts")
    return pad.role("list", "Drafts").get_by_role("listitem")


def reopen(pad: Playground, title: str) -> None:
    drafts(pad).filter(has_text=title).get_by_role("button").first.click()


def test_a_draft_and_its_inputs_survive_a_reload(newcomer: Playground, site_url: str):
    pad = newcomer.visit(site_url)
    pad.load("scale")
    pad.role("textbox", "factor value").fill("3.5")
    pad.append("// The last keystroke")
    pad.page.reload()
    assert pad.text() == program("scale") + "// The last keystroke"
    expect(pad.role("textbox", "factor value")).to_have_value("3.5")


def test_examples_links_and_files_leave_drafts_alone(newcomer: Playground, site_url: str):
    pad = newcomer.visit(site_url)
    link = pad.share()
    pad.paste("// First")
    pad.open_example(0)
    expect(pad.source).to_contain_text("func.func")
    pad.paste("// Second")
    pad.page.goto(link)
    expect(pad.source).to_contain_text("func.func")
    pad.paste("// Third")
    pad.choose_file("fourth.mlir", b"// Fourth", "File", "Open…")
    expect(pad.source).to_have_text("// Fourth")

    pad.page.reload()
    expect(drafts(pad)).to_contain_text(["fourth.mlir", "Third", "Second", "First"])
    expect(pad.role("list", "Drafts").get_by_role("listitem")).to_have_count(4)
    pad.page.keyboard.press("Escape")
    reopen(pad, "Second")
    expect(pad.source).to_have_text("// Second")


def test_deleting_a_draft_can_be_undone(newcomer: Playground, site_url: str):
    pad = newcomer.visit(site_url)
    pad.paste("// Kept")
    pad.paste("// Doomed")
    listed = drafts(pad)
    pad.click("Delete Kept")
    expect(listed).to_contain_text(["Doomed"])
    pad.click("Undo", "Drafts", "Delete Doomed")
    pad.page.reload()
    expect(drafts(pad)).to_have_count(1)
    expect(listed).to_contain_text(["Kept"])


def test_two_tabs_on_one_draft_keep_both_texts(newcomer: Playground, site_url: str):
    first = newcomer.visit(site_url)
    first.paste("// Shared")
    expect(first.page.get_by_text("Draft saved")).to_be_visible()
    second = Playground(first.page.context.new_page()).visit(site_url)
    expect(second.source).to_have_text("// Shared")

    second.append(" by the second")
    expect(drafts(second)).to_have_count(1)
    first.append(" by the first")
    expect(drafts(first)).to_contain_text(["by the first", "by the second"])
    second.page.reload()
    expect(second.source).to_have_text("// Shared by the second")


def test_a_draft_that_another_tab_deletes_is_not_called_saved(newcomer: Playground, site_url: str):
    first = newcomer.visit(site_url)
    first.paste("// Shared")
    expect(first.page.get_by_text("Draft saved")).to_be_visible()
    second = Playground(first.page.context.new_page()).visit(site_url)
    second.click("Drafts", "Delete Shared")
    expect(first.page.get_by_text("Not saved")).to_be_visible()
    first.click("Save it again")
    expect(first.page.get_by_text("Draft saved")).to_be_visible()
    expect(drafts(first)).to_contain_text(["Shared"])


def test_a_full_storage_is_reported_and_loses_nothing(newcomer: Playground, site_url: str):
    pad = newcomer.visit(site_url)
    pad.page.evaluate(
        """() => {
          for (let size = 1 << 22, key = 0; size > 0; ) {
            try { localStorage.setItem(key++, "x".repeat(size)); } catch { size >>= 1; }
          }
        }"""
    )
    pad.paste("// No room")
    expect(pad.page.get_by_role("alert")).to_contain_text("full or blocked")
    expect(pad.page.get_by_text("Not saved")).to_be_visible()
    assert pad.download("Download this text") == b"// No room"
    pad.open_example(0)
    expect(pad.source).to_contain_text("func.func")
    reopen(pad, "No room")
    expect(pad.source).to_have_text("// No room")


def test_a_blocked_storage_leaves_the_page_working(newcomer: Playground, site_url: str):
    newcomer.page.add_init_script(
        """for (const name of ["localStorage", "sessionStorage"]) {
          Object.defineProperty(window, name, { get() { throw new DOMException("Denied"); } });
        }"""
    )
    pad = newcomer.visit(site_url)
    pad.paste("// Blocked")
    expect(pad.page.get_by_role("alert")).to_contain_text("full or blocked")
    expect(drafts(pad)).to_contain_text(["Blocked"])


def test_stored_drafts_open_and_unknown_ones_are_left_alone(new_page, site_url: str):
    stored = {
        "kernelpad.draft.a": json.dumps(
            {"version": 1, "updated": 1, "program": {"source": "// A"}}
        ),
        "kernelpad.draft.b": json.dumps(
            {"version": 2, "updated": 2, "program": {"source": "// B"}}
        ),
        "kernelpad.draft.c": "{damaged",
    }
    items = [{"name": key, "value": value} for key, value in stored.items()]
    origin = {"origin": site_url.rstrip("/"), "localStorage": items}
    pad = Playground(new_page(storage_state={"origins": [origin]})).visit(site_url)
    expect(pad.source).to_have_text("// A")
    expect(drafts(pad)).to_have_count(1)
    assert pad.page.evaluate("({...localStorage})") == stored


def test_a_draft_is_stored_in_version_1_and_never_over_another(newcomer: Playground, site_url: str):
    pad, newer = newcomer.visit(site_url), '{"version":2}'
    pad.paste("// Mine")
    expect(pad.page.get_by_text("Draft saved")).to_be_visible()
    ((key, stored),) = pad.page.evaluate("Object.entries(localStorage)")
    assert re.fullmatch(r'{"version":1,"updated":\d+,"program":{"source":"// Mine"}}', stored)

    pad.page.evaluate(
        "([key, text]) => localStorage[key] = sessionStorage['kernelpad.tab'] = text", [key, newer]
    )
    pad.append(" still")
    pad.page.reload()
    expect(pad.source).to_have_text("// Mine still")
    left = pad.page.evaluate("key => [localStorage[key], sessionStorage['kernelpad.tab']]", key)
    assert left == [newer, newer]


@pytest.mark.thorough
def test_inputs_changed_after_sharing_survive_a_reload(newcomer: Playground, site_url: str):
    pad = newcomer.visit(site_url)
    pad.load("scale")
    pad.share()
    pad.page.keyboard.press("Escape")
    pad.role("textbox", "factor value").fill("3.5")
    pad.page.reload()
    expect(pad.role("textbox", "factor value")).to_have_value("3.5")


def test_undoing_a_paste_over_everything_brings_back_the_inputs(pad: Playground):
    pad.load("scale")
    pad.role("textbox", "factor value").fill("3.5")
    pad.load("squares")
    pad.source.press("ControlOrMeta+Z")
    expect(pad.role("textbox", "factor value")).to_have_value("3.5")


def test_sharing_reloading_and_typing_keep_to_one_draft(pad: Playground):
    """The other tabs never wait for their compilers."""
    pad.load("scale")
    pad.role("textbox", "factor value").fill("3.5")
    link = pad.share()
    pad.page.keyboard.press("Escape")
    tab = Playground(pad.page.context.new_page()).visit(link)
    for round in range(2):
        tab.append(f"// Round {round}\n")
        tab.share()
        tab.page.reload()
    tab.append("// The end")
    expect(drafts(tab)).to_have_count(1)
    tab.page.close()

    pad.click("Passes")  # This tab is behind, and only looks.
    expect(drafts(pad)).to_have_count(1)
    pad.page.keyboard.press("Escape")
    pad.click("File", "New")
    expect(pad.source).to_be_focused()
    pad.page.keyboard.type("ab")
    expect(pad.page.get_by_text("Draft saved")).to_be_visible()
    for _ in "ab":
        pad.page.keyboard.press("Backspace")
    expect(drafts(pad)).to_have_count(1)


def downloaded_name(pad: Playground, item: str) -> str:
    with pad.page.expect_download() as download:
        pad.click("File", item)
    expect(pad.role("button", "File")).to_be_focused()
    return download.value.suggested_filename


def test_drafts_have_telling_names_which_downloads_take(pad: Playground):
    text = (
        "func.func @main(%a: tensor<4x8xf32>) {\n  %b = math.OP %a : tensor<4x8xf32>\n  return\n}"
    )
    for each in (text.replace("OP", "exp"), text.replace("OP", "sin"), text.replace("%b", "%c")):
        pad.paste(each.replace("OP", "sin"))
    pad.choose_file("my blur.v2.mlir", program("squares").encode(), "File", "Open…")
    expect(pad.source).to_be_focused()
    pad.append("// Edited")
    assert downloaded_name(pad, "Download MLIR") == "my blur.v2.mlir"
    names = ["my blur.v2.mlir", "%c = math.sin", "%b = math.sin", "@main: exp on 4×8×f32"]  # noqa: RUF001
    expect(listed := drafts(pad)).to_contain_text(names)

    pad.click("Rename my blur.v2.mlir")
    pad.page.keyboard.type("Nothing")
    pad.page.keyboard.press("Escape")
    pad.click("Rename my blur.v2.mlir")
    pad.page.keyboard.type("<b>Week 1/2")
    pad.page.keyboard.press("Enter")
    expect(listed.first.get_by_role("button").first).to_be_focused()
    pad.page.keyboard.press("Escape")
    pad.append(" again")
    reopen(pad, "exp on")
    expect(pad.source).to_be_focused()
    reopen(pad, "<b>Week 1/2")
    expect(pad.source).to_contain_text("// Edited again")
    assert downloaded_name(pad, "Download MLIR") == "b-Week 1-2.mlir"
    expect(drafts(pad)).to_have_count(4)


def test_back_and_forward_go_between_a_link_and_ones_own(newcomer: Playground, site_url: str):
    pad, page = newcomer.visit(site_url), newcomer.page
    pad.paste("// Mine")
    page.goto(make_link("// Theirs", site_url))
    expect(pad.source).to_have_text("// Theirs")
    page.go_back()
    expect(pad.source).to_have_text("// Mine")
    pad.append(" still")
    page.go_forward()
    expect(pad.source).to_have_text("// Theirs")
    pad.append(", edited")
    expect(page).to_have_url(site_url)
    page.reload()
    expect(pad.source).to_have_text("// Theirs, edited")
    page.go_back()
    expect(pad.source).to_have_text("// Mine still")
    page.go_forward()
    expect(pad.source).to_have_text("// Theirs, edited")
    page.goto(f"{site_url}?example=heat")
    expect(pad.source).to_contain_text("func.func")
    page.go_back()
    expect(pad.source).to_have_text("// Theirs, edited")
    expect(drafts(pad)).to_have_count(2)


def test_a_notice_goes_with_its_cause(pad: Playground):
    alert = pad.page.get_by_role("alert")
    pad.paste("// Mine")
    pad.page.evaluate("location.hash = '#v1.damaged!'")
    expect(alert).to_contain_text("damaged")
    pad.page.go_back()
    expect(alert).to_have_count(0)

    pad.choose_file("bytes.mlir", b"ML\xefR\0\0", "File", "Open…")
    expect(alert).to_contain_text("bytes.mlir could not be opened")
    pad.choose_file("text.mlir", b"wrong", "File", "Open…")
    expect(alert).to_have_count(0)
    pad.click("File", "Export as a web page")
    expect(alert).to_contain_text("Fix the program's errors")
    pad.load("squares")
    expect(alert).to_have_count(0)
