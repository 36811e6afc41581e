"""The File menu's exports, and the HTML file itself."""

import io
import re
import zipfile

import numpy as np
import pytest
from playwright.sync_api import expect

import kernelpad
from e2e.harness.pages import watched_page
from e2e.ui.exported import Exported
from e2e.ui.playground import HIGH, LOW, Playground, program
from e2e.ui.test_access import AXE
from tools.examples import read_examples

EXAMPLES = {example.id: example for example in read_examples()}
MARKUP = "</script><!--<img src=x onerror=alert(1)>{script}"
KEEP_DEVICE = """if (navigator.gpu) {
  const request = GPUAdapter.prototype.requestDevice;
  GPUAdapter.prototype.requestDevice = async function (...wishes) {
    return (window.device = await request.apply(this, wishes));
  };
}"""


@pytest.fixture(scope="module")
def tab(browser):
    problems = []
    with watched_page(browser, problems, viewport={"width": 1200, "height": 800}) as page:
        page.add_init_script(KEEP_DEVICE)
        yield page, problems


@pytest.fixture
def opened(tab, tmp_path):
    """Opens the bytes of a page, or else what `Program.export` makes of a text."""
    page, problems = tab

    def open(made, *arguments, **named) -> Exported:
        file = tmp_path / "page.html"
        if isinstance(made, bytes):
            file.write_bytes(made)
        else:
            kernelpad.compile(made).export(file, *arguments, **named)
        assert [*tmp_path.iterdir()] == [file]
        return Exported(page).open(file)

    yield open
    page.goto("about:blank")
    found, problems[:] = problems[:], []
    assert not found


@pytest.mark.parametrize(
    "name",
    [pytest.param(n, marks=[pytest.mark.thorough] * (at > 0)) for at, n in enumerate(EXAMPLES)],
)
def test_every_example_runs_and_plays_from_disk_with_the_same_picture(pad, opened, name):
    pad.click("Examples")
    pad.page.locator(f".menu-item[data-url*='{EXAMPLES[name].path.stem}']").click()
    expect(pad.source).to_contain_text(EXAMPLES[name].description)
    expect(pad.wgsl).to_contain_text("@compute")
    pad.run()
    assert int(pad.body.get_attribute("data-dispatches") or 0) > 0
    page = opened(EXAMPLES[name].source)
    expect(page.role("heading", EXAMPLES[name].title)).to_be_visible()
    page.expect_calls(1)
    if pad.data.is_visible():
        page.expect_picture_of(pad)
    printed = (each.page.locator("#output").text_content() for each in (pad, page))
    assert len({re.sub(r"base@ = \w+", "", text) for text in printed}) == 1
    assert page.play_past(1) > 1


def test_step_play_and_reset_carry_arrays_over_as_the_playground_does(opened):
    page = opened(program("turns"))
    expect(page.cells).to_have_text(["10", "12", "15", "17"])
    expect(page.returned).to_have_text(["17 : i32"])
    page.role("slider", "add").press("ArrowRight")  # A single call is made anew.
    expect(page.cells).to_have_text(["11", "13", "16", "18"])
    expect(page.output).to_have_text("11")
    page.expect_calls(1)

    page.role("button", "Step").press("Enter")
    expect(page.returned).to_have_text(["29 : i32"])
    page.role("textbox", "add value").fill("1")
    calls = page.play_past(4)
    expect(page.returned).to_have_text([f"{27 + calls} : i32"])
    page.click("Reset")
    expect(page.status).to_have_text("Before the first call")
    expect(page.cells).to_have_text(["0", "2", "5", "7"])
    expect(page.role("region", "Output")).to_be_hidden()


def test_a_failure_an_endless_loop_and_a_lost_device_are_told_and_got_over(opened):
    page = opened(program("turns"), at=4)
    expect(page.failure).to_contain_text(re.compile("Line 15: .*4"))
    expect(page.output).to_have_text("10")
    page.role("slider", "at").press("Home")
    expect(page.returned).to_have_text(["10 : i32"])
    page.expect_calls(1)

    page.role("checkbox", "spins").check()
    expect(page.status).to_have_text("Running… Reset stops it.")
    page.click("Reset")
    expect(page.status).to_have_text("Before the first call")
    page.role("checkbox", "spins").uncheck()
    page.expect_calls(1)

    page.click("Play")
    page.page.evaluate("device.destroy()")
    expect(page.failure).to_contain_text(re.compile("was lost.*starts over"))
    page.click("Step")
    page.expect_calls(1)
    expect(page.cells).to_have_text(["10", "12", "15", "17"])


def test_paint_is_the_playgrounds(pad: Playground, opened):
    source = program("scale").replace("[8, 12]", "[80, 120]").replace("2.0,", "0.5,")
    pad.paste(source)
    pad.run()
    pad.role("spinbutton", "Value").fill("1")
    page = opened(source)
    page.expect_calls(1)
    for each in (pad, page):
        each.plot.locator("..").press("Shift+ArrowUp")
        each.page.keyboard.press("Space")
        expect(each.readout).to_have_text("a[30, 60] = 1.0")
        each.click("Step")
    page.expect_calls(2)
    page.expect_picture_of(pad)
    page.drag_on_plot((0.1, 0.1), (0.3, 0.1))
    page.expect_colour(0.2, 0.1, HIGH)


def test_without_webgpu_it_says_so(new_page, browser_without_webgpu, tmp_path):
    kernelpad.compile(program("turns")).export(file := tmp_path / "turns.html")
    page = Exported(new_page(browser_without_webgpu)).open(file)
    expect(page.failure).to_contain_text("WebGPU")
    expect(page.role("heading", "Turns")).to_be_visible()
    expect(page.role("button", "Play")).to_be_hidden()


def test_hostile_text_stays_text_and_the_policy_allows_nothing_else(opened, tab):
    page = opened(f"""// {MARKUP}
    // {MARKUP}.
    // A third comment stays at home.
    func.func @"{MARKUP}"(%a: memref<4xf32> loc("{MARKUP}"),
        %ok: i1 {{kernelpad.default = false}}) {{
      vector.print str "{MARKUP}"
      cf.assert %ok, "{MARKUP}"
      return
    }}""")
    for part in (page.role("heading", MARKUP), page.output, page.failure):
        expect(part).to_contain_text(MARKUP)
    expect(page.page).to_have_title(MARKUP)
    assert not page.page.locator("img").count()
    assert "at home" not in page.page.content()
    assert not page.page.evaluate("""() => {
      document.body.append(Object.assign(document.createElement("script"), { text: "ran = true" }));
      return window.ran;
    }""")
    assert "Content Security Policy" in tab[1].pop()


def test_every_kind_of_element_is_drawn_and_every_kind_of_number_is_taken(opened):
    arrays = {
        "f16": np.float16, "bf16": np.float32, "f64": np.float64, "i1": bool, "i4": np.int8,
        "i8": np.int8, "ui16": np.uint16, "index": np.int64, "i64": np.int64,
        "complex<f32>": np.complex64,
    }  # fmt: skip
    numbers = {"i64": -(2**62) - 1, "ui8": 200, "f64": 0.1, "complex<f32>": 1 - 2.5j, "i1": True}
    numbers |= {"tensor<f32>": 0.25}
    halves = np.broadcast_to(np.arange(6)[:, None] >= 3, (2, 6, 5))
    given = [
        (halves + 2**60 if name == "i64" else halves).astype(dtype)
        for name, dtype in arrays.items()
    ]
    listed = [f"%a{at}: memref<?x6x5x{name}>" for at, name in enumerate(arrays)]
    listed += [f"%n{at}: {name}" for at, name in enumerate(numbers)]
    types, values = ", ".join(numbers), ", ".join(f"%n{at}" for at in range(len(numbers)))
    source = f"func.func @main({', '.join(listed)}) -> ({types}) {{ return {values} : {types} }}"
    page = opened(source, *given, *numbers.values())
    texts = ["-4611686018427387905", "200", "0.1", "1.0-2.5j", "true", "0.25"]
    expect(page.returned).to_have_text([f"{a} : {b}" for a, b in zip(texts, numbers, strict=True)])
    page.role("textbox", "n0 value").fill("0xffffffffffffffff")
    page.role("textbox", "n3 value").fill("-1e-1j")
    page.role("textbox", "n5 value").fill("-inf")
    texts = ["-1", "200", "0.1", "0.0-0.1j", "true", "-inf"]
    expect(page.returned).to_have_text([f"{a} : {b}" for a, b in zip(texts, numbers, strict=True)])
    for at in range(len(arrays)):
        page.role("combobox", "Array").select_option(f"arg{at}")
        expect(page.plot).to_have_accessible_name(re.compile(f"Heat map of a{at}, 6.5"))
        page.expect_colour(0.5, 0.25, LOW)
        page.expect_colour(0.5, 0.75, HIGH)


def test_it_fits_a_phone_and_axe_finds_nothing_in_either_theme(opened):
    page = opened(EXAMPLES["heat-3d"].source)
    page.expect_calls(1)
    before = page.pixels()
    page.role("slider", "Slice of axis 0").press("Home")
    page.expect_picture(lambda pixels: (pixels != before).any())
    page.page.evaluate(AXE.read_text(encoding="utf-8"))
    for scheme, width in (("dark", 360), ("light", 1200)):
        page.page.emulate_media(color_scheme=scheme)
        page.page.set_viewport_size({"width": width, "height": 800})
        page.expect_picture(lambda pixels, width=width: 0.45 * width < len(pixels) < width)
        assert page.page.evaluate("document.documentElement.scrollWidth") == width
        assert not page.page.evaluate("axe.run({ preload: false }).then((r) => r.violations)")


def test_the_file_menu_exports_the_inputs_and_the_view(pad: Playground, opened):
    pad.load("scale")
    pad.upload("a", np.arange(600, dtype=np.float32).reshape(20, 30) ** 2)
    pad.role("textbox", "factor value").fill("-3")
    pad.show_as("Line")
    pad.run()
    page = opened(pad.download("File", "Export as a web page"))
    page.expect_calls(1)
    expect(page.role("textbox", "factor value")).to_have_value("-3")
    page.expect_picture_of(pad)

    files = zipfile.ZipFile(io.BytesIO(pad.download("File", "Export as a JavaScript module")))
    assert sorted(files.namelist()) == ["scale.d.ts", "scale.js"]
    page.page.goto("about:blank")
    signature = page.page.evaluate(
        "code => import(URL.createObjectURL(new Blob([code], { type: 'text/javascript' })))"
        ".then((module) => module.signature)",
        files.read("scale.js").decode(),
    )
    assert signature["parameters"][0]["shape"] == [20, 30]
    assert signature["parameters"][1].get("fixed") is None

    pad.append("nonsense")
    pad.click("File", "Export as a web page")
    expect(pad.body.get_by_text("Nothing was exported. Fix the program's errors")).to_be_visible()
