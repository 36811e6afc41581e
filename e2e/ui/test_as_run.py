"""As run: the shaders that these inputs get on this device, and the passes that lead to them."""

import re

from playwright.sync_api import Locator, expect

from e2e.ui.playground import Playground

FRESH = re.compile("For these inputs on .")

COUNT_REQUESTS = """() => {
  globalThis.post ??= Worker.prototype.postMessage;
  globalThis.asked = 0;
  Worker.prototype.postMessage = function (message) {
    asked += message.method === "asRun";
    post.call(this, message);
  };
}"""


def show_as_run(pad: Playground, name: str) -> Locator:
    pad.load(name)
    pad.role("radio", "As run").check()
    expect(state := pad.role("status", "State of the shaders")).to_have_text(FRESH)
    return state


def copied(pad: Playground) -> str:
    pad.click("Copy the shader")
    expect(pad.page.get_by_text("WGSL copied.")).to_be_visible()
    pad.click("Dismiss")
    return pad.clipboard()


def test_it_is_linked_to_the_source_and_is_what_is_copied_and_downloaded(pad: Playground):
    show_as_run(pad, "scale")
    as_run = copied(pad)
    assert pad.download("File", "Download WGSL").decode() == as_run
    pad.line(pad.source, "arith.mulf").hover(position={"x": 40, "y": 8})
    expect(pad.wgsl.locator(".cm-lit", has_text="factor").first).to_be_in_viewport()

    pad.role("radio", "Plain").check()
    plain = copied(pad)
    assert pad.download("File", "Download WGSL").decode() == plain != as_run


def test_it_follows_the_inputs_and_the_text_only_while_it_is_on_show(pad: Playground):
    state = show_as_run(pad, "scale")
    small = copied(pad)
    pad.role("textbox", "a shape").fill("4000x1")
    expect(state).to_have_text(FRESH)
    assert copied(pad) != small

    pad.append("nonsense")
    expect(state).to_have_text("Out of date until the errors are fixed")
    pad.click("File")
    expect(pad.role("button", "Download WGSL")).to_be_disabled()
    pad.page.keyboard.press("Escape")

    pad.role("radio", "Plain").check()
    pad.page.evaluate(COUNT_REQUESTS)
    pad.replace("nonsense", " ")
    pad.replace("@scale", "@renamed")
    pad.run()
    assert pad.page.evaluate("asked") == 0
    pad.role("radio", "As run").check()
    expect(pad.wgsl).to_contain_text("renamed")
    assert pad.page.evaluate("asked") == 1


def test_it_waits_for_play_and_leaves_the_arrays_alone(pad: Playground):
    state = show_as_run(pad, "counter")
    pad.page.evaluate(COUNT_REQUESTS)
    pad.role("textbox", "amount value").fill("0.5")
    expect(state).to_have_text(FRESH)
    pad.click("Play")
    pad.role("textbox", "amount value").fill("0.50")
    expect(state).to_have_text("Out of date until you pause")
    expect(pad.data).to_contain_text(re.compile(r"After \d\d+ calls"))
    assert pad.page.evaluate("asked") == 1

    pad.click("Pause")
    expect(state).to_have_text(FRESH)
    pad.click("Step")
    pad.expect_state("done")
    calls = int(re.findall(r"After (\d+) calls", pad.data.inner_text())[0])
    assert (pad.shown_array() == calls / 2).all()


def test_the_passes_end_in_it(pad: Playground):
    show_as_run(pad, "scale")
    pad.click("Passes")
    passes = pad.role("region", "Passes")
    expect(passes).to_contain_text(FRESH)
    phases = passes.locator("optgroup").evaluate_all("all => all.map(({ label }) => label)")
    assert (phases[0], phases[-1]) == ("Read", "Print")
    assert {"Schedule", "Legalize"} <= set(phases)
    expect(passes.get_by_role("option", name=re.compile(", line 9"))).to_be_attached()
    pad.role("combobox", "Pass").select_option("print-wgsl")
    first_line = copied(pad).partition("\n")[0]
    expect(pad.role("textbox", "IR after the pass")).to_contain_text(first_line)


def test_it_says_why_no_shader_runs(pad: Playground):
    show_as_run(pad, "scale")
    pad.click("Use the CPU")
    expect(pad.page.get_by_text("No shader runs on the CPU")).to_be_visible()
    expect(pad.role("button", "Copy the shader")).to_be_disabled()
    pad.click("Use the GPU")
    expect(pad.wgsl).to_contain_text("@compute")

    pad.choose_file("mine.npy", b"no array", "Upload a as .npy")
    expect(pad.page.get_by_text("No shader runs with these inputs.")).to_contain_text("%a")
    pad.load("two_entries")
    expect(pad.page.get_by_text("Choose the function to call, under Inputs.")).to_be_visible()
    pad.role("combobox", "Entry function").select_option("square")
    expect(pad.wgsl).to_contain_text("launch no kernel")
