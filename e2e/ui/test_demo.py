"""The demo view, the ways into it, and the promises that the gallery's cards make."""

import re
import zlib
from base64 import urlsafe_b64encode
from json import dumps

import pytest
from playwright.sync_api import Locator, expect

from e2e.ui.playground import Playground, is_near

PHONE, LAPTOP = {"width": 360, "height": 640}, {"width": 1200, "height": 700}

# Red grows with each call, and blue is a slider.
DAWN = """// Dawn
// It grows <b>redder</b>.
//
// Move `%blue`.

!sky = tensor<30x40x3xf32>
func.func @main(%red: f32 {kernelpad.bind = "result1", kernelpad.default = 0.0},
                %time: f32 {kernelpad.bind = "time"},
                %blue: f32 {kernelpad.default = 0.0, kernelpad.range = [0.0, 1.0]})
    -> (!sky {kernelpad.view = "image"}, f32 {kernelpad.name = "redness"}) {
  %zero = arith.constant 0.0 : f32
  %half = arith.constant 0.5 : f32
  %redder = math.fma %red, %half, %half : f32
  %colour = tensor.from_elements %redder, %zero, %blue : tensor<3xf32>
  %empty = tensor.empty() : !sky
  %sky = linalg.broadcast ins(%colour : tensor<3xf32>) outs(%empty : !sky) dimensions = [0, 1]
  return %sky, %redder : !sky, f32
}
"""

CUT_OFF = """() => [...document.querySelectorAll(".code-row .pane-head :is(button, label, select)")]
  .filter((each) => each.checkVisibility() && !each.closest("[popover]"))
  .filter((each) => {
    const [own, pane] = [each, each.closest(".pane")].map((part) => part.getBoundingClientRect());
    return own.left < pane.left || own.right > pane.right;
  })
  .map((each) => each.id || each.textContent)"""


def fragment(source: str) -> str:
    packed = zlib.compress(dumps({"source": source}).encode(), wbits=-15)
    return "#v1." + urlsafe_b64encode(packed).decode().rstrip("=")


def box(part: Locator):
    found = part.bounding_box()
    assert found
    return found


def open_example(pad: Playground, title: str) -> None:
    pad.click("Examples")
    pad.page.locator(".menu-item", has=pad.page.get_by_text(title, exact=True)).click()
    expect(pad.source).to_contain_text(title)
    expect(pad.status).to_have_text("Ready")


def test_a_shared_demo_waits_for_play_fills_its_frame_and_leads_to_its_code(pad, newcomer):
    pad.paste(DAWN)
    expect(pad.role("region", "Poster")).to_be_hidden()
    pad.page.set_viewport_size(PHONE)
    assert "demo" not in pad.share().partition("#")[0]
    for name in "Copy the link", "Copy the snippet":
        expect(pad.role("button", name).locator("svg")).to_be_visible()
    pad.body.get_by_role("checkbox", name="Open as a demo").check()
    expect(pad.role("textbox", "Link")).to_have_value(re.compile(r"/\?demo#v1\."))
    expect(pad.page.get_by_text("Link copied.")).to_be_visible()
    link = pad.clipboard()
    snippet = pad.role("textbox", "Embed snippet").input_value()
    pad.body.get_by_role("checkbox", name="Open as a demo").uncheck()
    assert link.replace("?demo", "?embed&amp;demo") in snippet

    demo, page = newcomer, newcomer.page
    page.goto(link.replace("?demo", "?embed&demo"))
    expect(demo.role("heading", "Dawn")).to_be_visible()
    expect(page.get_by_text("It grows <b>redder</b>.", exact=True)).to_be_visible()
    expect(demo.body.get_by_role("slider")).to_have_count(1)
    demo.expect_state("ready")
    expect(demo.source).to_be_hidden()
    expect(demo.plot).to_be_hidden()

    page.set_viewport_size({"width": 240, "height": 400})  # Software draws large frames slowly.
    demo.click("Play the demo")
    demo.expect_colour(0.5, 0.5, (255, 0, 0))
    demo.role("slider", "blue").press("End")
    demo.expect_colour(0.5, 0.5, (255, 0, 255))
    demo.click("Pause")
    demo.expect_state("done")
    for size, least in (PHONE, 358), (LAPTOP, 890):
        page.set_viewport_size(size)
        demo.expect_that(lambda least=least: least <= box(demo.plot)["width"] < least + 12)
        demo.expect_picture(lambda pixels: is_near(pixels[2:-2, 2:-2], (255, 0, 255)).all())
        buttons = [demo.role("button", name) for name in ("Play", "Reset", "Code")]
        for part in *buttons, demo.role("slider", "blue"), page.get_by_text("redness", exact=True):
            expect(part).to_be_in_viewport(ratio=1)

    demo.click("Code")
    expect(demo.source).to_contain_text("linalg.broadcast")
    assert "demo" not in page.url.partition("#")[0]
    for passes in "closed", "open":
        for width in 320, 600, 720, 900:
            page.set_viewport_size({"width": width, "height": 640})
            assert page.evaluate(CUT_OFF) == [], (passes, width)
        demo.click("Passes")
    demo.click("Demo")
    demo.expect_colour(0.5, 0.5, (255, 0, 255))
    demo.click("Reset")
    expect(demo.role("button", "Play the demo")).to_be_visible()

    page.goto(page.url.partition("#")[0] + fragment(DAWN.replace("math.fma", "math.fmaa")))
    expect(demo.role("region", "Poster").get_by_role("alert")).to_contain_text("Line 13")
    demo.click("See the code")
    expect(demo.problems).to_contain_text("math.fmaa")


@pytest.mark.thorough
def test_a_gallery_demo_has_its_poster_and_plays_without_webgpu(
    new_page, browser_without_webgpu, site_url
):
    page = new_page(browser_without_webgpu, viewport=LAPTOP, service_workers="block")
    demo = Playground(page)
    page.goto(f"{site_url}?demo&example=weather")
    expect(page).to_have_title("Weather map · Kernelpad")
    expect(demo.role("region", "Poster").locator("img")).to_have_js_property("naturalWidth", 768)
    demo.click("Play the demo")  # While the compiler is still on its way.
    expect(page.get_by_text("runs slowly, on the CPU")).to_be_visible()

    def is_warm_in_the_south(pixels):
        warmth = (pixels[..., 0] - pixels[..., 2]).mean(axis=1)
        return warmth[len(warmth) // 6] < -40 < 40 < warmth[-len(warmth) // 6]

    demo.expect_picture(is_warm_in_the_south)
    demo.role("slider", "jet").press("ArrowRight")
    assert page.url.endswith("?demo&example=weather")


def test_a_demo_takes_a_photo_for_an_array_that_is_fed_back(page, site_url: str):
    image = "tensor<16x16x3xf32>"
    marks = 'kernelpad.bind = "result0", kernelpad.default = "picture"'
    source = f"func.func @main(%a: {image} {{{marks}}}) -> {image} {{ return %a : {image} }}"
    page.goto(f"{site_url}?demo{fragment(source)}")
    expect(page.get_by_role("button", name="Play the demo")).to_be_visible()
    expect(page.get_by_role("button", name="Upload a")).to_be_visible()


def test_the_cards_of_the_classic_kernels_show_what_they_promise(pad: Playground):
    open_example(pad, "Naive matrix product")
    pad.click("Threads")
    pad.role("listbox", "Threads").get_by_role("option").nth(19).click()
    for name, line in ("%a", "y"), ("%b", "x"):
        cells = pad.role("listbox", f"Elements of {name}")
        expect(cells.get_by_role("option")).to_have_count(256)
        expect(read := cells.locator(".its-read")).to_have_count(16)
        assert len({box(cell)[line] for cell in read.all()}) == 1
        expect(cells).to_be_in_viewport(ratio=1)

    open_example(pad, "Tiled matrix product")
    pad.replace("gpu.barrier", "")
    pad.click("Check", "Show the threads")
    expect(pad.role("listbox", "Threads").locator(".its-fault")).to_have_count(2)
    tile = pad.role("listbox", "Elements of %a_tile")
    expect(tile.locator(".its-fault")).to_be_in_viewport()

    for title in "Reduction", "Histogram":
        open_example(pad, title)
        pad.run()
        expect(pad.role("combobox", "Show as")).to_have_value("bars")
    pad.role("slider", "dice").press("ArrowRight")
    pad.run()
    assert 2 * 7 < pad.shown_array().nonzero()[0].max() <= 3 * 7


@pytest.mark.thorough
def test_a_drag_pours_milk_into_the_ink(pad: Playground):
    open_example(pad, "Ink in water")
    pad.run()
    pad.click("Play")
    pad.point_at_plot(0.5, 0.5)
    pad.page.mouse.down()
    pad.expect_colour(0.5, 0.5, (255, 255, 255))
    pad.page.mouse.up()
    pad.click("Pause")
