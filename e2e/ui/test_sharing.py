"""Share, opening a link, and the embed."""

import base64
import html
import json
import re
import zlib

import numpy as np
from playwright.sync_api import expect

from e2e.course.learn import decoded
from e2e.ui.playground import Playground, program
from tools.paths import STATIC


def link_to(site_url: str, **shared: object) -> str:
    payload = base64.urlsafe_b64encode(zlib.compress(json.dumps(shared).encode(), wbits=-15))
    return f"{site_url}#v1.{payload.decode().rstrip('=')}"


def test_a_link_reopens_the_same_picture_and_runs_nothing(pad: Playground, newcomer: Playground):
    pad.load("scale")
    pad.role("combobox", "a contents").select_option("Noise")
    pad.role("textbox", "a seed").fill("7")
    pad.role("textbox", "a shape").fill("20x30")
    pad.role("textbox", "factor value").fill("0.5")
    pad.role("spinbutton", "To").fill("3")
    pad.role("spinbutton", "From").fill("-2")
    pad.click("Passes", "Next pass")
    link = pad.share()
    assert link == pad.page.url
    assert "#v1." in link
    pad.page.keyboard.press("Escape")

    reader = newcomer.visit(link)
    expect(reader.wgsl).to_contain_text("@compute")
    expect(reader.role("textbox", "factor value")).to_have_value("0.5")
    expect(reader.role("combobox", "Pass")).to_have_value(
        pad.role("combobox", "Pass").input_value()
    )
    reader.expect_picture(lambda pixels: np.array_equal(pixels, pad.pixels()))
    reader.expect_state("ready")
    expect(reader.data).to_contain_text("Before the first call")

    reader.run()
    np.testing.assert_array_equal(reader.shown_array(), pad.shown_array() / 2)


def test_a_link_holds_a_long_source_in_any_script(pad: Playground):
    random = np.random.default_rng(0)
    comments = ("".join(map(chr, random.integers(0x4E00, 0x9FFF, 40))) for _ in range(900))
    text = "".join(f"// {comment} 😀\n" for comment in comments) + program("squares")
    assert len(text.encode()) > 100_000
    pad.paste(text)
    link = pad.share()
    pad.load("scale")
    assert "#" not in pad.page.url
    pad.page.goto(link)
    expect(pad.source).to_contain_text("😀")
    assert pad.text() == text


def test_share_says_when_an_upload_is_left_out(pad: Playground):
    pad.load("scale")
    pad.upload("a", np.ones((2, 2), np.float32))
    link = pad.share()
    expect(pad.role("dialog", "Link to this program")).to_contain_text(
        re.compile("left out.* a\\.")
    )
    pad.load("squares")
    pad.page.goto(link)
    expect(pad.role("combobox", "a contents")).to_have_value("ramp")


def test_a_damaged_link_says_so_and_keeps_the_text(pad: Playground):
    pad.load("scale")
    link = pad.share()
    pad.load("squares")
    pad.page.goto(link[:-40])
    expect(pad.page.get_by_role("alert")).to_contain_text(re.compile("link is (cut short|damaged)"))
    assert pad.text() == program("squares")


def test_what_an_input_cannot_use_of_a_link_is_ignored(pad: Playground, site_url: str):
    inputs = [{"preset": "zeros", "shape": [3, 3], "file": "a"}, {"value": "0.5", "file": 1}]
    pad.page.goto(link_to(site_url, source=program("counter"), inputs=inputs))
    expect(pad.role("textbox", "amount value")).to_have_value("0.5")
    pad.run()
    np.testing.assert_array_equal(pad.shown_array(), np.full((32, 32), 0.5))


def test_the_snippet_embeds_a_page_that_runs_and_keeps_no_drafts(
    pad: Playground, newcomer: Playground, site_url: str
):
    title = '"><i>Squares'
    pad.paste(program("squares").replace("Squares", title))
    pad.share()
    pad.click("Copy the snippet")
    expect(pad.page.get_by_text("Snippet copied.")).to_be_visible()
    snippet = pad.clipboard()
    assert title in html.unescape(snippet)

    page = newcomer.page
    page.route("**/notes", lambda route: route.fulfill(body=snippet, content_type="text/html"))
    page.goto(f"{site_url}notes")
    expect(page.locator("body > *")).to_have_count(1)
    embed = page.frame_locator("iframe")
    embed.get_by_role("textbox", name="MLIR source").press("ControlOrMeta+End")
    page.keyboard.type("// The reader's own note")
    embed.get_by_role("button", name="Run", exact=True).click()
    expect(embed.get_by_role("log")).to_have_text("0 1 4 9")
    expect(embed.get_by_role("button", name="Drafts")).to_be_hidden()
    assert page.evaluate("localStorage.length + sessionStorage.length") == 0

    with page.expect_popup() as popup:
        embed.get_by_role("link", name="Open in a new tab").click()
    expect(Playground(popup.value).source).to_contain_text("The reader's own note")


def test_options_change_the_shader_and_travel_in_links_and_drafts(pad: Playground):
    pad.load("absorb")
    narrow = re.compile(r"array<(f32|vec4f)")
    expect(pad.wgsl).not_to_contain_text(narrow)
    pad.choose_option("As f32")
    pad.choose_option("Strict")
    expect(pad.wgsl).to_contain_text(narrow)
    pad.click("Passes")
    pad.role("combobox", "Pass").select_option("print-wgsl")
    expect(pad.role("region", "Passes")).to_contain_text(narrow)
    link = pad.share()

    def open_link() -> None:
        pad.page.goto(link)

    def open_draft() -> None:
        pad.click("Drafts")
        pad.role("list", "Drafts").get_by_role("button", name="Absorb").first.click()

    for reopen in (open_link, open_draft):
        pad.page.keyboard.press("Escape")
        pad.load("squares")
        expect(pad.page.get_by_text("f64 as f32")).to_be_hidden()
        reopen()
        expect(pad.page.get_by_text("strict", exact=True)).to_be_visible()
        pad.run()
        assert pad.shown_array()[:, 0].tolist() == [2] * 6 + [0] * 2


def test_a_link_that_names_an_unknown_entry_says_so(pad: Playground, site_url: str):
    pad.page.goto(link_to(site_url, source=program("squares"), entry="gone"))
    expect(pad.role("region", "Inputs")).to_contain_text("no @gone, so @main is the entry")


def test_an_address_opens_an_example_until_it_is_edited(newcomer: Playground, site_url: str):
    example = sorted(STATIC.glob("examples/*.mlir"))[-1]
    pad = newcomer.visit(f"{site_url}?example={example.name}")
    assert pad.text() == example.read_text(encoding="utf-8")
    pad.append("// Mine")
    expect(pad.page).to_have_url(site_url)
    pad.visit(f"{site_url}?example=nothing")
    expect(pad.page.get_by_role("alert")).to_contain_text("“nothing” could not be opened")
    assert pad.text().endswith("// Mine")


def test_an_exercise_is_made_of_the_part_on_show_even_if_none_was_chosen(pad: Playground):
    pad.paste(f"// -----// IR Dump After CSE\n{program('scale')}" * 2)
    pad.page.evaluate("""() => {
      window.destination = new Promise(resolve => navigation.addEventListener("navigate", event => {
        if (!event.destination.url.includes("learn.html")) return;
        event.preventDefault();
        resolve(event.destination.url);
      }));
    }""")
    pad.click("File", "Make an exercise…")
    assert decoded(pad.page.evaluate("destination"))["part"] == 1
