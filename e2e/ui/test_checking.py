"""Check, the thread view, and the CPU reference as a device."""

import io
import re

import numpy as np
from PIL import Image
from playwright.sync_api import Locator, expect

from e2e.ui.playground import HIGH, LOW, Playground, program

RACY = program("block_sums").replace("gpu.barrier", "// no barrier")

# Only a wrong shader makes the GPU differ, so the real device is given one.
MISCOMPILE_ONCE = """() => {
  const { createShaderModule } = GPUDevice.prototype;
  GPUDevice.prototype.createShaderModule = function ({ code }) {
    if (code.includes("0.625")) Object.assign(GPUDevice.prototype, { createShaderModule });
    return createShaderModule.call(this, { code: code.replaceAll("0.625", "0.25") });
  };
}"""


def check(pad: Playground, state: str) -> Locator:
    pad.click("Check")
    pad.expect_state(state)
    return pad.role("status", "Verdict")


def test_check_says_that_all_is_well(pad: Playground):
    pad.load("block_sums")
    verdict = check(pad, "done")
    expect(verdict).to_contain_text("All is well")
    expect(verdict).to_contain_text(re.compile("24 threads.*2 arrays match"))
    expect(pad.body).to_have_attribute("data-dispatches", "2")
    pad.run()
    expect(verdict).to_be_hidden()


def test_what_check_ends_with_is_shown_and_downloaded(pad: Playground):
    pad.load("scale")
    array = np.arange(24, dtype=np.float32).reshape(4, 6)
    pad.upload("a", array)
    pad.run()
    pad.role("textbox", "factor value").fill("-3")
    check(pad, "done")
    expect(pad.data).to_contain_text("After Check")
    pad.expect_colour(0.08, 0.12, HIGH)
    pad.drag_on_plot((0.08, 0.12), (0.92, 0.88))
    expect(pad.readout).to_have_text("a[3, 5] = -69.0")
    np.testing.assert_array_equal(pad.shown_array(), array * -3)

    pad.click("Step")
    expect(pad.data).to_contain_text("After 1 call")
    np.testing.assert_array_equal(pad.shown_array(), array * -3)


def test_an_f64_that_overflows_as_f32_is_not_well(pad: Playground):
    squaring = program("scale").replace("f32", "f64").replace("%old, %factor", "%old, %old")
    pad.paste(squaring)
    pad.upload("a", np.full((4, 6), 1e30))
    pad.choose_option("As f32")
    expect(check(pad, "error")).to_contain_text("differ")
    expect(pad.role("list", "Messages")).to_contain_text(re.compile(r"inf.*1.*e\+60"))
    assert np.isposinf(pad.shown_array()).all()


def test_a_race_is_shown_on_both_lines_and_as_two_threads(pad: Playground):
    pad.paste(RACY)
    expect(check(pad, "error")).to_contain_text("Check found")
    race = pad.role("list", "Messages").get_by_role("listitem").filter(has_text="race")
    assert sorted(race.get_by_role("button").all_inner_texts()) == ["line 24", "line 30"]
    race.get_by_role("button", name="line 30").click()
    for line in ("%pair, %tile", "%part = memref.load"):
        expect(pad.line(pad.source, line).locator(".cm-lintRange-error").first).to_be_attached()

    pad.click("Show the threads")
    expect(pad.role("list", "Faults")).to_contain_text("race")
    expect(pad.role("listbox", "Threads").locator(".its-fault")).to_have_count(2)
    expect(pad.role("listbox", "Elements of %tile").locator(".its-fault")).to_have_count(1)
    expect(pad.page.locator("path.fault")).to_have_count(2)


def test_a_difference_is_drawn_where_it_is(pad: Playground):
    pad.load("last_rows")
    pad.page.workers[-1].evaluate(MISCOMPILE_ONCE)
    expect(check(pad, "error")).to_contain_text("differ")
    expect(pad.page.get_by_role("figure")).to_contain_text("64 of 256 elements differ")
    picture = pad.role("img", "Difference: a").screenshot()
    red, green, _ = np.asarray(Image.open(io.BytesIO(picture)).convert("RGB"), int).T
    is_marked = (red - green)[len(red) // 2] > 100
    rows = ((np.arange(8) + 0.5) / 8 * len(is_marked)).astype(int)
    assert is_marked[rows].tolist() == [False] * 6 + [True] * 2


def test_the_thread_view_tells_a_threads_story_from_the_keyboard(pad: Playground):
    pad.load("block_sums")
    pad.click("Threads")
    details = pad.role("group", "Details")
    expect(details).to_contain_text("16 threads")
    pad.role("combobox", "Launch").select_option("1")
    expect(details).to_contain_text("2 blocks of 4 threads")
    expect(pad.role("row", "Global memory 2 0 to 1")).to_be_visible()
    sites = details.get_by_role("listitem")
    expect(sites.filter(has_text="read %values").first).to_contain_text("2 elements apart")
    expect(sites.filter(has_text="write %tile")).to_contain_text("neighbouring addresses")

    for key in ("Enter", "ArrowDown"):
        pad.role("listbox", "Threads").press(key)
    expect(details).to_contain_text("Thread 0 of block 1")
    expect(details).to_contain_text(
        re.compile(r"%values\[9\] → %right = 9.*barrier 1.*%sums\[1\] ← 92")
    )
    details.get_by_role("button", name="%part = 29").focus()
    expect(pad.source.locator(".cm-lit")).to_have_attribute(
        "data-annotation", "%part = 17, 21, 25, 29"
    )

    pad.click("Next barrier")
    expect(details).not_to_contain_text("%sums")
    pad.role("option", "%tile[2] = 25").click()
    expect(details.get_by_role("listitem")).to_have_text(["24 write 25 by thread 2 of block 1"])
    pad.click("Next barrier")
    expect(details.get_by_role("listitem")).to_have_text(["30 read 25 by thread 0 of block 1"])


def test_the_thread_view_follows_the_inputs_and_says_what_is_too_large(pad: Playground):
    pad.load("scale")
    pad.click("Threads")
    expect(pad.role("listbox", "Threads").get_by_role("option")).to_have_count(8 * 12)
    pad.role("textbox", "a shape").fill("100x100")
    expect(pad.role("region", "Thread view")).to_contain_text("line 9, has 10,000 threads")


def test_an_endless_trace_gives_way_to_the_next_run(pad: Playground):
    pad.load("endless")
    pad.click("Threads")
    expect(pad.role("region", "Thread view")).to_contain_text("Running the program")
    pad.page.wait_for_timeout(500)  # nothing shows that the worker has begun
    pad.paste(program("squares"))
    pad.run()
    expect(pad.output).to_have_text("0 1 4 9")


def test_the_cpu_can_be_chosen(pad: Playground):
    pad.load("squares")
    pad.run()
    pad.click("Use the CPU")
    expect(pad.page.get_by_text("From other inputs")).to_be_visible()
    pad.run()
    expect(pad.output).to_have_text("0 1 4 9")
    expect(pad.body).to_have_attribute("data-dispatches", "0")
    expect(pad.page.get_by_role("contentinfo")).to_contain_text("on the CPU")
    expect(pad.page.get_by_text("From other inputs")).to_be_hidden()


def test_without_webgpu_everything_works_on_the_cpu(new_page, browser_without_webgpu, site_url):
    pad = Playground(new_page(browser_without_webgpu)).visit(site_url)
    expect(pad.wgsl).to_contain_text("@compute")
    expect(pad.page.get_by_text("Programs run on the CPU here")).to_be_visible()
    expect(pad.page.get_by_text(re.compile("Chrome.*Firefox.*Safari"))).to_be_visible()
    pad.role("radio", "As run").check()
    expect(pad.page.get_by_text("There is no WebGPU here")).to_be_visible()

    pad.load("counter")
    pad.role("spinbutton", "Radius").fill("4")
    pad.drag_on_plot((0.25, 0.25), (0.3, 0.25))
    pad.point_at_plot(0.75, 0.25)  # the marker would hide the colour
    pad.expect_colour(0.25, 0.25, HIGH)
    pad.expect_colour(0.75, 0.75, LOW)
    pad.click("Play")
    expect(pad.data).to_contain_text(re.compile(r"After \d\d+ calls"))
    pad.click("Pause")
    pad.expect_state("done")
    calls = int(re.findall(r"After (\d+) calls", pad.data.inner_text())[0])
    assert np.unique(pad.shown_array()).tolist() == [calls, calls + 1]

    pad.load("squares")
    expect(check(pad, "done")).to_contain_text("no GPU results were compared")
    expect(pad.output).to_have_text("0 1 4 9")
