"""Bound arguments in the playground and an exported page: feedback, the clock and the pointer."""

import io
import re
import zipfile

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from playwright.sync_api import expect

from e2e.ui.exported import Exported
from e2e.ui.playground import HIGH, Playground, program
from e2e.ui.test_exporting import opened, tab  # noqa: F401

HALVE = """func.func @halve(%u: tensor<32x48xf32> {kernelpad.default = "ramp"},
    %by: tensor<f32> {kernelpad.default = 0.5}) -> tensor<32x48xf32> {
  %all = stablehlo.broadcast_in_dim %by, dims = [] : (tensor<f32>) -> tensor<32x48xf32>
  %next = stablehlo.multiply %u, %all : tensor<32x48xf32>
  return %next : tensor<32x48xf32>
}"""
COUNT = """func.func @count(%total: i64, %t: f64) -> (i64, f64) {
  %next = arith.addi %total, %total : i64
  return %next, %t : i64, f64
}"""
RAMP = np.linspace(0, 1, 32 * 48, dtype=np.float32).reshape(32, 48)
COUNT_BUFFERS = """() => {
  const make = GPUDevice.prototype.createBuffer;
  window.made = 0;
  GPUDevice.prototype.createBuffer = function (wish) {
    window.made += (wish.usage & GPUBufferUsage.STORAGE) !== 0 && wish.size > 4096;
    return make.call(this, wish);
  };
}"""


def step(page: Playground, to: int) -> None:
    page.click("Step")
    expect(page.body.get_by_text(re.compile(f"^After {to} calls?$"))).to_be_visible()
    expect(page.body).not_to_have_attribute("data-state", re.compile("running|working"))


def returned(page: Playground) -> list[str]:
    values = page.body.get_by_role("list", name=re.compile("^Return(ed)? values$"))
    return [text.split(" :")[0] for text in values.get_by_role("listitem").all_inner_texts()]


def export(pad: Playground, open) -> Exported:
    page = open(pad.download("File", "Export as a web page"))
    page.expect_calls(1)
    return page


@pytest.mark.parametrize("device", ["GPU", "CPU"])
def test_feedback_is_offered_and_goes_on_from_paint(pad: Playground, device: str):
    pad.paste(HALVE)
    pad.click(f"Use the {device}")
    expect(pad.role("region", "Inputs")).to_contain_text("can pass results on to u.")
    pad.click("Feed results back")
    expect(pad.role("combobox", "Bind u to")).to_have_value("result0")
    pad.run()
    step(pad, 2)
    # A framework's number is live too.
    pad.role("textbox", "by value").fill("0.25")
    step(pad, 3)
    np.testing.assert_array_equal(pad.shown_array(), RAMP / 16)

    pad.drag_on_plot((0.2, 0.25), (0.4, 0.25))
    pad.expect_colour(0.3, 0.25, HIGH)
    step(pad, 4)
    assert pad.shown_array()[8, 14] == 0.25
    pad.click("Unbind")
    step(pad, 1)
    step(pad, 2)
    np.testing.assert_array_equal(pad.shown_array(), RAMP / 4)


def test_links_drafts_and_exports_carry_binds(pad, newcomer, opened):  # noqa: F811
    pad.paste(COUNT)
    pad.role("combobox", "Bind total to").select_option("result0")
    pad.role("combobox", "Bind t to").select_option("time")
    expect(pad.role("slider", "t")).to_be_hidden()
    pad.role("textbox", "total value").fill("3")

    def expect_moving(page: Playground, made: int) -> None:
        for calls in range(made + 1, 4):
            step(page, calls)
        assert [*map(float, returned(page))] == pytest.approx([24, 2 / 60])
        expect(page.role("figure", "result0 over calls")).to_contain_text("3 calls")

    expect_moving(export(pad, opened), 1)
    module = zipfile.ZipFile(io.BytesIO(pad.download("File", "Export as a JavaScript module")))
    assert re.findall(r'bind: "(.*?)"', module.read("count.js").decode()) == ["result0", "time"]
    expect_moving(newcomer.visit(pad.share()), 0)
    pad.paste(HALVE)
    expect(pad.role("combobox", "Bind u to")).to_have_value("none")
    pad.paste(COUNT)
    expect(pad.role("combobox", "Bind t to")).to_have_value("time")
    expect_moving(pad, 0)


def test_a_pasted_training_step_learns_and_its_loss_is_plotted(pad, opened):  # noqa: F811
    def loss_of(params, x, y):
        return sum(jnp.mean((w * x + b - y) ** 2) for w, b in params) / len(params)

    def train(params, rate, x, y):
        loss, slopes = jax.value_and_grad(loss_of)(params, x, y)
        return jax.tree.map(lambda p, slope: p - 20 * rate * slope, params, slopes), loss

    row = jnp.zeros(8)
    text = (
        jax.jit(train).lower([(row, row)] * 10, jnp.float32(0), row, row).as_text(debug_info=True)
    )
    pad.paste(text)
    expect(pad.role("region", "Inputs")).to_contain_text("on to 20 arguments.")
    pad.click("Feed results back")
    expect(pad.role("combobox", "Bind rate to")).to_have_value("none")
    pad.role("combobox", "rate contents").select_option("Number")
    pad.run()
    first = float(returned(pad)[-1])
    for page in (pad, export(pad, opened)):
        assert float(returned(page)[-1]) == pytest.approx(first)
        page.click("Play")
        chart = page.role("figure", "result[1] over calls")
        expect(chart).to_contain_text("log scale")
        page.click("Pause")
        expect(page.body).not_to_have_attribute("data-state", re.compile("running|working"))
        assert float(returned(page)[-1]) < first / 100
        heights = re.findall(r" (\d+)", chart.locator("path").get_attribute("d") or "")
        assert (heights[0], heights[-1]) == ("0", "1000")
        page.click("Reset")
        expect(chart).to_be_hidden()


def stir(page: Playground) -> None:
    """After one call. It is by keyboard that it steps, for the pointer stays where it is."""
    assert returned(page)[-7:] == ["0.0", "0", "0.5", "0.5", "0.0", "0.0", "false"]

    def expect_call(frame: int, *pointer: float, down: bool) -> None:
        page.role("button", "Step").press("Enter")
        page.expect_that(lambda: returned(page)[-6:-5] == [str(frame)])
        time, _, *found, pressed = returned(page)[-7:]
        assert float(time) == pytest.approx(frame / 60) and pressed == str(down).lower()
        assert [*map(float, found)][: len(pointer)] == pytest.approx(pointer, abs=0.04)

    expect_call(1, down=False)  # The charts take their room.
    expect(page.role("figure", "result1 over calls")).to_be_visible()
    page.page.wait_for_timeout(200)
    page.point_at_plot(0.25, 0.75)
    expect_call(2, 0.25, 0.75, down=False)
    page.page.mouse.down()
    page.point_at_plot(0.75, 0.5)
    expect_call(3, 0.75, 0.5, 0.5, -0.25, down=True)
    page.point_at_plot(1.2, 0.5)
    expect_call(4, 1, 0.5, 0.25, 0, down=True)
    page.page.mouse.up()
    expect_call(5, 1, 0.5, 0, 0, down=False)

    box, touch = page.plot.bounding_box(), page.page.context.new_cdp_session(page.page)
    assert box
    touch.send("Emulation.setTouchEmulationEnabled", {"enabled": True})
    for kind, down in [("Start", 0.9), ("Move", 0.6), ("Move", 0.2), ("End", None)]:
        x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] * (down or 0)
        points = [{"x": x, "y": y}] if down else []
        touch.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
    # It is over by now, and counts all the same.
    expect_call(6, 0.5, 0.2, 0, -0.7, down=True)
    touch.send("Emulation.setTouchEmulationEnabled", {"enabled": False})
    touch.detach()


def test_the_pointer_stirs_and_paints_nothing(pad, opened):  # noqa: F811
    pad.load("stirred")
    pad.run()
    stir(pad)
    log = pad.shown_array()
    assert log[:7, 1].tolist() == [6, 5, 4, 3, 2, 1, 0] and not log[7:].any()
    stir(export(pad, opened))

    pad.click("Play")
    pad.expect_that(lambda: float([*returned(pad), 0, 0][1]) > 1)
    pad.click("Pause")
    pad.expect_state("done")
    assert (np.diff(pad.shown_array()[:3, 0]) < 0).all()
    pad.paste(program("stirred").replace('"frame"', '"frames"'))
    expect(pad.problems).to_contain_text('Did you mean "frame"?')


def test_an_exported_page_plays_on_in_the_same_buffers(opened):  # noqa: F811
    page = opened(HALVE.replace('"ramp"', '"ramp", kernelpad.bind = "result0"'))
    page.expect_calls(1)
    page.role("textbox", "by value").fill("1")
    calls = page.play_past(5)
    page.page.evaluate(COUNT_BUFFERS)
    for more in range(1, 9):
        step(page, calls + more)
    assert page.page.evaluate("made") == 0

    page.drag_on_plot((0.2, 0.25), (0.4, 0.25))
    page.expect_colour(0.3, 0.25, HIGH)
    page.role("textbox", "by value").fill("3")
    step(page, calls + 9)
    page.point_at_plot(0.3, 0.25)
    expect(page.readout).to_contain_text("= 3")


def test_an_exported_page_feeds_back_a_shape_that_changes(opened):  # noqa: F811
    page = opened("""func.func @main(%a: tensor<?xf32> {kernelpad.bind = "result0"})
        -> (tensor<?xf32>, index) {
      %c0 = arith.constant 0 : index
      %b = tensor.concat dim(0) %a, %a : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
      %n = tensor.dim %b, %c0 : tensor<?xf32>
      return %b, %n : tensor<?xf32>, index
    }""")
    page.expect_calls(1)
    step(page, 2)
    step(page, 3)
    assert returned(page) == ["128"]
