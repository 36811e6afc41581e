"""Images, points, arrows and pairs as a person meets them, and the files that they save."""

import base64
import io
import re

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from e2e.ui.exported import Exported, canvas_pixels
from e2e.ui.playground import HIGH, LOW, Playground, is_near
from e2e.ui.test_sharing import link_to

RED, GREEN, BLUE = (255, 0, 0), (0, 255, 0), (0, 0, 255)

# A pressure, the wind over it, and a second picture.
WEATHER = """func.func @weather(
    %p: memref<8x8xf32> {kernelpad.default = "blob", kernelpad.view = "diverging",
                         kernelpad.range = [-2.0, 2.0]},
    %u: memref<8x8xf32> {kernelpad.default = "ramp", kernelpad.view = "arrows"},
    %v: memref<8x8xf32> {kernelpad.default = "zeros", kernelpad.view = "arrows"},
    %stars: memref<200x3xf32> {kernelpad.view = "points"},
    %sums: memref<6xf32> {kernelpad.default = "ramp", kernelpad.view = "bars"}) {
  return
}"""

WATCH = """async (video) => {
  const player = Object.assign(document.createElement("video"), { src: video, muted: true });
  const canvas = new OffscreenCanvas(9, 9).getContext("2d");
  const middle = () => {
    canvas.drawImage(player, 0, 0, 9, 9);
    return [...canvas.getImageData(4, 4, 1, 1).data.slice(0, 3)];
  };
  const next = (event) => new Promise((resolve, reject) => {
    player.addEventListener(event, resolve);
    player.onerror = () => reject(new Error(player.error.message));
  });
  await next("canplay");
  await new Promise((resolve) => player.requestVideoFrameCallback(resolve) && player.play());
  const first = middle();
  player.playbackRate = 4;
  if (!player.ended) await next("ended");
  return [first, middle()];
}"""


def show(pad: Playground, array: np.ndarray, element: str) -> None:
    memref = "x".join([*map(str, array.shape), element])
    pad.paste(f"func.func @show(%a: memref<{memref}>) {{ return }}")
    expect(pad.role("region", "Inputs")).to_contain_text(memref)
    pad.upload("a", array)


def expect_flag(pad: Playground, *colours: tuple[int, int, int]) -> None:
    for across, colour in zip((0.15, 0.5, 0.85), colours, strict=True):
        pad.expect_colour(across, 0.5, colour)


def saved_picture(pad: Playground, mode: str = "RGB") -> np.ndarray:
    return np.asarray(Image.open(io.BytesIO(pad.download("Save the picture"))).convert(mode))


@pytest.fixture
def exported(pad: Playground, new_page, tmp_path):
    """Opens what the File menu makes of the program on show."""

    def open() -> Exported:
        (file := tmp_path / "page.html").write_bytes(pad.download("File", "Export as a web page"))
        page = Exported(new_page(viewport={"width": 1200, "height": 800})).open(file)
        page.expect_calls(1)
        return page

    return open


def test_an_image_shows_unasked_is_read_and_is_saved_at_its_own_size(pad: Playground, exported):
    flag = np.uint8([[RED, GREEN, BLUE]]).repeat(10, axis=0).repeat(8, axis=1)
    show(pad, flag.view(np.int8), "i8")
    expect(pad.plot).to_have_accessible_name(re.compile("Image of a, 10.24"))
    for page in (pad, exported()):
        expect_flag(page, RED, GREEN, BLUE)
        rows, columns, _ = page.pixels().shape
        assert columns / rows == pytest.approx(2.4, abs=0.03)
        page.point_at_plot(0.52, 0.55)
        expect(page.readout).to_have_text("a[5, 12, :] = (0, 255, 0)")
        np.testing.assert_array_equal(saved_picture(page), flag)

    veiled = np.dstack([flag, np.uint8([[255, 128, 0]]).repeat(10, axis=0).repeat(8, axis=1)])
    veiled[:, 16:] = 0
    show(pad, veiled, "ui8")
    expect(pad.plot).to_have_accessible_name(re.compile("Image of a, 10.24"))
    for page in (pad, exported()):
        page.expect_that(lambda page=page: not is_near(page.pixels()[9, -9], BLUE))
        np.testing.assert_array_equal(saved_picture(page, "RGBA"), veiled)

    show(pad, flag.view(np.int8), "si8")
    expect_flag(pad, *(tuple(255 - np.array(each)) for each in (RED, GREEN, BLUE)))

    show(pad, np.stack([flag, flag[:, ::-1]]).transpose(0, 3, 1, 2), "ui8")
    expect_flag(pad, RED, GREEN, BLUE)
    pad.role("slider", "Slice of axis 0").press("End")
    expect_flag(pad, BLUE, GREEN, RED)
    pad.role("spinbutton", "Value").fill("255")
    pad.drag_on_plot((0.1, 0.5), (0.2, 0.5))
    expect_flag(pad, (255, 255, 255), GREEN, RED)
    pad.click("Use the CPU")
    expect_flag(pad, BLUE, GREEN, RED)


def test_the_shape_of_a_result_picks_its_view(pad: Playground):
    shapes = ["9x9x4", "9x9x1", "3x9x9", "9x9x2", "50x2", "50x3", "40", "400", "3x4x6", "9x9"]
    kinds = "image image image arrows points points bars line heatmap heatmap"
    types = [f"tensor<{shape}xf32>" for shape in shapes]
    arguments = ", ".join(f"%a{at}: {type}" for at, type in enumerate(types))
    results = f"{types[9]}, {types[0]}"
    pad.paste(f"func.func @main({arguments}) -> ({results}) {{ return %a9, %a0 : {results} }}")
    pad.run()
    expect(pad.plot).to_have_accessible_name(re.compile("Image of result1"))
    for at, kind in enumerate(kinds.split()):
        pad.role("combobox", "Array").select_option(f"arg{at}")
        expect(pad.role("combobox", "Show as")).to_have_value(kind)
        expect(pad.plot).to_have_accessible_name(re.compile(f" of a{at},"))


def test_a_link_that_picks_a_plane_shows_that_plane(pad: Playground, site_url: str):
    source = "func.func @wave(%u: memref<3x9x9xf32>) { return }"
    pad.page.goto(link_to(site_url, source=source, view={"index": [2, 4, 4]}))
    expect(pad.plot).to_have_accessible_name(re.compile("Heat map of u"))
    expect(pad.role("slider", "Slice of axis 0")).to_have_value("2")


def test_points_in_space_are_turned_and_read(pad: Playground):
    points = np.zeros((9, 3), np.float32)
    points[[3, 4], 0], points[[5, 6], 2] = (1, -1), (0.5, -0.5)
    show(pad, points, "f32")

    def expect_spread(across: float, down: float) -> None:
        def holds(pixels: np.ndarray) -> bool:
            lit = np.argwhere((pixels[..., 2] > 200) & (pixels[..., 0] < 120))
            spread = np.ptp(lit, axis=0) / min(pixels.shape[:2]) * 1.1 if len(lit) else 9
            return bool(np.allclose(spread, (down, across), atol=0.04))

        pad.expect_picture(holds)

    expect_spread(np.cos(np.pi / 6), 0.41)
    surface = pad.data.get_by_role("application")
    for key in ["ArrowRight"] * 3 + ["ArrowDown"] * 6:
        surface.press(key)
    expect_spread(1, 0)
    box = pad.plot.bounding_box()
    pad.point_at_plot(0.5 + box["height"] / 2.2 / box["width"], 0.52)
    expect(pad.readout).to_have_text("a[3, :] = (1.0, 0.0, 0.0)")
    pad.drag_on_plot((0.3, 0.5), (0.3 + 180 / box["width"], 0.5))
    expect_spread(0, 1)


def test_declared_views_open_side_by_side_and_travel(pad: Playground, exported):
    pad.paste(WEATHER)

    def expect_pictures(page: Playground, *names: str) -> None:
        expect(page.plot).to_have_count(len(names))
        for plot, name in zip(page.plot.all(), names, strict=True):
            expect(plot).to_have_accessible_name(re.compile(name))

    expect_pictures(pad, "Arrows of u and v over p", "Points of stars")
    expect(pad.role("spinbutton", "To")).to_have_value("2")
    pad.plot.first.hover(position={"x": 2, "y": 2})
    expect(pad.readout).to_have_text(re.compile(r"u\[0, 0\] = 0.0, v\[0, 0\] = 0.0, p\[0, 0\] = "))
    pad.role("combobox", "Over").select_option("magnitude")
    pad.expect_that(
        lambda: is_near(
            canvas_pixels(pad.plot.first)[[1, -2], [1, -2]], np.array([LOW, HIGH])
        ).all()
    )

    pad.click("stars")
    pad.role("combobox", "Array").select_option("arg4")
    expect_pictures(pad, "Arrows of u and v,", "Bars of sums")
    left, right = (plot.bounding_box() for plot in pad.plot.all())
    assert left["x"] + left["width"] < right["x"]
    picture = saved_picture(pad).astype(int)
    half = picture.shape[1] // 2
    assert is_near(picture[:, :half], HIGH).any()
    assert is_near(picture[:, half:], (11, 114, 104)).mean() > 0.1

    link, page = pad.share(), exported()
    expect_pictures(page, "Arrows of u and v,", "Bars of sums")
    page.expect_picture_of(pad)
    page.click("Side by side")
    expect_pictures(page, "Arrows of u and v,")

    pad.click("Side by side")
    pad.role("combobox", "Array").select_option("arg2")
    expect_pictures(pad, "Diverging map of v")
    pad.page.goto(link)
    expect_pictures(pad, "Arrows of u and v,", "Bars of sums")
    pad.click("Check")
    expect(pad.data).to_contain_text("After Check")
    expect_pictures(pad, "Arrows of u and v,", "Bars of sums")


def test_play_is_recorded_as_a_video(pad: Playground, exported, new_page):
    pad.load("counter")
    for name, end in (("From", "0"), ("To", "12")):
        pad.role("spinbutton", name).fill(end)
    pad.expect_colour(0.5, 0.5, LOW)
    for page, stop in ((exported(), "Pause"), (pad, "Stop and save the video")):
        page.click("Record a video")
        page.expect_colour(0.5, 0.5, HIGH)
        page.page.wait_for_timeout(500)
        with page.page.expect_download() as download:
            page.click(stop)
        expect(page.role("button", "Play")).to_be_visible()
        stem, type = download.value.suggested_filename.split(".")
        assert stem == "cells"
        video = base64.b64encode(download.value.path().read_bytes()).decode()
        first, last = new_page().evaluate(WATCH, f"data:video/{type};base64,{video}")
        np.testing.assert_allclose(last, HIGH, atol=25)
        assert first[0] < 200
