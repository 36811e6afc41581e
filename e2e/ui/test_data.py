"""Array inputs, plots, tables, play and paint, checked against the pixels on the screen."""

import re
from decimal import Decimal

import numpy as np
import pytest
from playwright.sync_api import expect

from e2e.ui.playground import HIGH, LOW, MIDDLE, Playground, is_near

NAN_STRIPE, PLUS_STRIPE, MINUS_STRIPE = (230, 0, 126), (255, 106, 0), (0, 162, 255)
ACCENT = (11, 114, 104)


def fix_range(pad: Playground, low: float, high: float) -> None:
    pad.role("spinbutton", "From").fill(str(low))
    pad.role("spinbutton", "To").fill(str(high))


def expect_calls(pad: Playground, pattern: str) -> None:
    expect(pad.data).to_contain_text(re.compile(f"After {pattern} call"))


@pytest.mark.thorough
def test_it_opens_on_a_simulation_that_one_click_sets_moving(newcomer: Playground, site_url: str):
    pad = newcomer.visit(site_url)
    start = pad.expect_picture(lambda p: is_near(p, HIGH).any() and is_near(p, LOW).any())
    expect(pad.data).to_contain_text("Before the first call")
    pad.click("Play")
    pad.expect_state("running")
    pad.expect_picture(lambda pixels: (np.abs(pixels - start).max(axis=-1) > 8).mean() > 0.01)
    pad.click("Pause")
    pad.expect_state("done")


@pytest.mark.thorough
def test_presets_seeds_and_shapes(pad: Playground):
    pad.load("scale")
    expect(pad.plot).to_have_accessible_name(re.compile("Heat map of a, 8.12"))
    assert (np.diff(pad.shown_array().ravel()) > 0).all()

    contents = pad.role("combobox", "a contents")
    contents.select_option("Zeros")
    pad.expect_picture(lambda pixels: is_near(pixels, MIDDLE).mean() > 0.95)
    assert not pad.shown_array().any()

    contents.select_option("Blob")
    pad.role("textbox", "a shape").fill("21x31")
    expect(pad.plot).to_have_accessible_name(re.compile("21.31"))
    pad.expect_colour(0.5, 0.5, HIGH)
    pad.expect_colour(0.02, 0.02, LOW)

    contents.select_option("Noise")
    noises = []
    for seed in ["1", "2", "1"]:
        pad.role("textbox", "a seed").fill(seed)
        noises.append(pad.shown_array())
    assert (noises[0] == noises[2]).all()
    assert (noises[0] != noises[1]).any()


def test_an_upload_is_drawn_read_run_and_downloaded(pad: Playground):
    pad.load("scale")
    array = np.full((4, 6), 0.5, np.float32)
    array[0, 0], array[3, 5], array[0, 5] = -1.5, 2.5, np.nan
    pad.upload("a", array)
    pad.expect_colour(0.08, 0.12, LOW)
    pad.expect_colour(0.92, 0.88, HIGH)
    pad.expect_colour(0.4, 0.6, MIDDLE)
    pixels = pad.pixels()
    rows, columns = np.nonzero(is_near(pixels, NAN_STRIPE))
    assert rows.max() <= pixels.shape[0] / 4 + 1
    assert columns.min() >= pixels.shape[1] * 5 / 6 - 1
    expect(pad.data.get_by_text("NaN", exact=True)).to_be_visible()
    expect(pad.page.locator(".colour-axis").first).to_contain_text("2")

    pad.point_at_plot(0.92, 0.88)
    expect(pad.readout).to_have_text("a[3, 5] = 2.5")

    pad.role("slider", "factor").press("End")
    expect(pad.role("textbox", "factor value")).to_have_value("4")
    pad.run()
    np.testing.assert_array_equal(pad.shown_array(), array * 4)


def test_unsigned_and_complex_arrays_are_shown_as_they_are(pad: Playground):
    pad.load("stated_types")
    pad.upload("bytes", levels := np.linspace(0, 200, 24, dtype=np.uint8).reshape(4, 6))
    pad.expect_colour(0.08, 0.12, LOW)
    pad.expect_colour(0.92, 0.88, HIGH)
    pad.point_at_plot(0.92, 0.88)
    expect(pad.readout).to_have_text("bytes[3, 5] = 200")
    np.testing.assert_array_equal(pad.shown_array(), levels, strict=True)

    pad.upload("z", z := np.linspace(0, -3 + 4j, 24, dtype=np.complex64).reshape(4, 6))
    pad.role("textbox", "by value").fill("1-2j")
    pad.run()
    pad.role("combobox", "Array").select_option("arg1")
    pad.expect_colour(0.92, 0.88, HIGH)
    pad.point_at_plot(0.92, 0.88)
    expect(pad.readout).to_have_text("z[3, 5] = 5.0+10.0j")
    np.testing.assert_allclose(pad.shown_array(), z * (1 - 2j), rtol=1e-6, strict=True)
    pad.drag_on_plot((0.4, 0.4), (0.42, 0.4))
    expect(pad.data).to_contain_text("Painted")
    assert pad.shown_array()[1, 2].imag == 0


def test_an_upload_that_does_not_fit_is_explained(pad: Playground):
    pad.load("volume")
    pad.upload("volume", np.zeros((2, 2), np.float32))
    problem = pad.role("region", "Inputs").get_by_role("alert")
    expect(problem).to_contain_text("volume")
    expect(pad.plot).to_be_hidden()
    pad.role("combobox", "volume contents").select_option("Ramp")
    expect(pad.plot).to_be_visible()
    expect(problem).to_have_count(0)


def test_slices_of_a_volume(pad: Playground):
    pad.load("volume")
    volume = np.zeros((3, 4, 6), np.float32)
    volume[0, 0, 0] = volume[2, 3, 5] = 1
    pad.upload("volume", volume)
    pad.role("slider", "Slice of axis 0").press("Home")
    pad.expect_colour(0.08, 0.12, HIGH)
    pad.role("slider", "Slice of axis 0").press("End")
    pad.expect_colour(0.92, 0.88, HIGH)
    pad.expect_colour(0.08, 0.12, LOW)

    pad.role("combobox", "Rows").select_option("axis 0")
    pad.role("slider", "Slice of axis 1").press("End")
    expect(pad.plot).to_have_accessible_name(re.compile("3.6"))
    pad.point_at_plot(0.92, 0.88)
    expect(pad.readout).to_have_text(re.compile(r"volume\[2, 3, 5\] = 1(\.0)?$"))


def test_a_line_plot_follows_the_values(pad: Playground):
    pad.load("scale")
    pad.upload("a", np.abs(np.linspace(-1, 1, 101, dtype=np.float32)).reshape(1, -1))
    pad.show_as("Line")

    def is_a_v(pixels: np.ndarray) -> bool:
        rows, columns = np.nonzero(is_near(pixels, ACCENT))
        down, across = rows / pixels.shape[0], columns / pixels.shape[1]
        wanted = 0.95 - 0.9 * np.abs(2 * across - 1)
        return len(rows) > 100 and np.abs(down - wanted).max() < 0.05

    pad.expect_picture(is_a_v)


def test_a_table_scrolls_to_the_last_cell_of_a_large_array(pad: Playground):
    pad.load("scale")
    array = np.arange(500 * 300, dtype=np.float32).reshape(500, 300) + 0.5
    pad.upload("a", array)
    pad.show_as("Table")
    table = pad.role("table", "Values of a")
    expect(table.get_by_role("row").nth(2).get_by_role("cell").nth(1)).to_have_text("301.5")
    table.hover()
    pad.page.mouse.wheel(100_000, 100_000)
    expect(table.get_by_role("cell").last).to_have_text("149999.5")
    expect(table.get_by_role("rowheader").last).to_have_text("499")
    expect(table.get_by_role("cell").last).to_be_in_viewport()


def test_a_lone_kernel_asks_for_its_grid_and_block(pad: Playground):
    pad.load("lone_kernel")
    pad.role("textbox", "Grid").fill("3")
    pad.role("textbox", "Block").fill("2,1,1")
    pad.run()
    cells = pad.role("table", "Values of out").locator("tbody").get_by_role("cell")
    expect(cells).to_have_text(["1", "1", "2", "2", "3", "3"])


def test_step_keeps_the_arrays_and_run_and_reset_do_not(pad: Playground):
    pad.load("counter")
    for calls in "123":
        pad.click("Step")
        expect_calls(pad, calls)
    assert (pad.shown_array() == 3).all()
    pad.run()
    assert (pad.shown_array() == 1).all()
    pad.click("Reset")
    expect(pad.data).to_contain_text("Before the first call")
    assert not pad.shown_array().any()


def test_step_starts_afresh_after_a_failed_call(pad: Playground):
    pad.paste(
        """func.func @peek(%a: memref<4xi32> {kernelpad.default = "zeros"}, %at: index) {
          %value = memref.load %a[%at] : memref<4xi32>
          vector.print %value : i32
          return
        }"""
    )
    pad.role("textbox", "at value").fill("4")
    pad.click("Step")
    pad.expect_state("error")
    pad.role("textbox", "at value").fill("3")
    pad.click("Step")
    expect(pad.output).to_have_text("0")


def test_sliders_and_the_brush_are_live_during_play(pad: Playground):
    pad.load("counter")
    fix_range(pad, -2, 2)
    pad.click("Play")
    pad.expect_colour(0.5, 0.5, HIGH)
    pad.role("slider", "amount").press("Home")
    pad.expect_colour(0.5, 0.5, LOW)

    pad.role("textbox", "amount value").fill("0")
    pad.role("spinbutton", "Value").fill("1000")
    pad.drag_on_plot((0.2, 0.26), (0.8, 0.26))
    pad.expect_colour(0.5, 0.26, HIGH)
    pad.expect_colour(0.5, 0.75, LOW)
    pad.expect_state("running")

    pad.click("Pause")
    pad.expect_state("done")
    assert (pad.shown_array()[8, 7:25] == 1000).all()


def test_edits_leave_the_pane_coherent(pad: Playground):
    pad.load("counter")
    pad.click("Play")
    expect_calls(pad, r"\d+")
    pad.append("// An edit pauses, and keeps the result.")
    pad.expect_state("done")
    expect(pad.data.get_by_text("From before your edit")).to_be_visible()

    pad.click("Step")
    expect_calls(pad, "1")
    expect(pad.data.get_by_text("From before your edit")).to_be_hidden()

    pad.replace("32x32", "32x48")
    expect(pad.plot).to_have_accessible_name(re.compile("32.48"))


def test_a_click_reads_and_a_drag_paints_and_marks_the_array(pad: Playground):
    pad.load("counter")
    pad.run()
    pad.role("spinbutton", "Value").fill("9")
    painted = pad.data.get_by_text("Painted", exact=True)

    def downloaded_name() -> str:
        with pad.page.expect_download() as download:
            pad.click("Download as .npy")
        return download.value.suggested_filename

    pad.drag_on_plot((0.498, 0.51), (0.502, 0.51))  # A hand that shakes, over the edge of a cell.
    expect(pad.readout).to_have_text("cells[16, 16] = 1.0")
    assert (pad.shown_array() == 1).all()
    assert downloaded_name() == "cells.npy"
    expect(painted).to_be_hidden()

    pad.drag_on_plot((0.2, 0.51), (0.8, 0.51))
    expect(painted).to_be_visible()
    pad.click("Step")
    expect_calls(pad, "2")
    assert (pad.shown_array()[16, 6:26] == 10).all()
    assert downloaded_name() == "cells-painted.npy"
    pad.click("Reset")
    expect(pad.data).to_contain_text("Before the first call")
    expect(painted).to_be_hidden()


def test_a_result_takes_no_paint(pad: Playground):
    pad.paste(
        """func.func @main() -> tensor<8x8xf32> {
          %sevens = arith.constant dense<7.0> : tensor<8x8xf32>
          return %sevens : tensor<8x8xf32>
        }"""
    )
    pad.run()
    pad.expect_colour(0.5, 0.5, MIDDLE)
    expect(pad.role("group", "Brush")).to_be_hidden()
    pad.drag_on_plot((0.2, 0.2), (0.8, 0.8))
    pad.page.keyboard.press("Space")
    expect(pad.readout).to_have_text("result0[6, 6] = 7.0")
    assert (pad.shown_array() == 7).all()


def show(pad: Playground, array: np.ndarray) -> None:
    element = f"{array.dtype.kind}{8 * array.itemsize}"
    pad.paste(f"func.func @show(%a: memref<{'?x' * array.ndim}{element}>) {{ return }}")
    expect(pad.role("region", "Inputs")).to_contain_text(element)
    pad.upload("a", array)


def test_special_values_are_seen_and_named(pad: Playground):
    array = np.ones((700, 700), np.float32)
    array[[100, 333, 500, 601], [101, 334, 20, 650]] = np.nan, np.nan, np.inf, -np.inf
    show(pad, array)
    expect(pad.data.locator(".key")).to_have_text(["NaN", "+inf", "-inf"])
    pixels = pad.expect_picture(lambda pixels: is_near(pixels, NAN_STRIPE).any())
    marks = (NAN_STRIPE, np.isnan), (PLUS_STRIPE, np.isposinf), (MINUS_STRIPE, np.isneginf)
    for colour, is_special in marks:
        seen = np.argwhere(is_near(pixels, colour)) / pixels.shape[:2]
        distances = np.abs(seen[:, None] - np.argwhere(is_special(array)) / 700).max(axis=2)
        assert distances.min(axis=1).max() < 0.04
        assert ((distances < 0.04).sum(axis=0) >= 9).all()


@pytest.mark.parametrize(
    ("dtype", "low", "high"),
    [
        ("f4", -1.380649e-23, -1.380649e-23),
        ("f4", -1.38069e-23, -1.38061e-23),
        ("f4", 101325.0, 101325.0625),
        ("f8", 101325.0, 101325.0000004),
        ("f8", -1.7e308, 1.7e308),
        ("i4", 1_700_000_000, 1_700_000_047),
        ("i8", -(2**62) - 47, -(2**62)),
    ],
)
def test_labels_are_whole_and_tell_the_values_apart(pad: Playground, dtype: str, low, high):
    show(pad, np.array([[low, high] * 3] * 6, dtype))
    for kind, axis in (("Heat map", "colour-axis"), ("Line", "y-axis")):
        pad.show_as(kind)
        labels = pad.page.locator(f".figure:visible .{axis} span")
        expect(labels.first).to_have_text(re.compile(f"^{str(low)[:2]}"))
        values = [Decimal(text) for text in labels.all_inner_texts()]
        assert len(set(values)) == len(values) >= (2 if low < high else 1)
        ends = Decimal(str(low)), Decimal(str(high))
        assert all(ends[0] <= value <= ends[1] for value in values)
        for label in labels.all():
            expect(label).to_be_in_viewport(ratio=1)
    if low < high and dtype != "i8":
        ends = (pad.role("spinbutton", end).input_value() for end in ("From", "To"))
        assert float(next(ends)) < float(next(ends))


def test_a_short_colour_bar_still_gives_a_scale(pad: Playground):
    pad.load("scale")
    pad.upload("a", np.linspace(0.1, 0.9, 120, dtype=np.float32).reshape(4, 30))
    expect(pad.role("spinbutton", "From")).to_have_value("0.1")
    expect(pad.page.locator(".colour-axis span")).to_have_text(["0.2", "0.4", "0.6", "0.8"])
