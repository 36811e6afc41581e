"""Plots and the play loop, judged by the pixels on the screen."""

import io
from typing import Any

import numpy as np
import pytest
from PIL import Image, ImageColor
from playwright.sync_api import Error, Page

from e2e.harness.tint import Tint
from e2e.platform.programs import COUNT

WIDTH, HEIGHT = 160, 100
VIEW = {
    "array": "arg0",
    "kind": "heatmap",
    "axes": [0, 1],
    "index": [0, 0],
    "range": "auto",
    "width": WIDTH,
    "height": HEIGHT,
    "theme": {"background": "rgb(0, 0, 40)", "line": "#00ff00"},
}


# A shader draws the first, and the CPU the second.
both_painters = pytest.mark.parametrize("dtype", [np.float32, np.float64])


def show(tint: Tint, array: np.ndarray, **view: object) -> tuple[dict[str, Any], np.ndarray]:
    element = f"{array.dtype.kind}{8 * array.itemsize}"
    memref = "x".join([*map(str, array.shape), element])
    assert tint(f"func.func @show(%array: memref<{memref}>) {{ return }}", array).outcome["ok"]
    return draw(tint.page, **view), pixels(tint.page)


def draw(page: Page, **view: object) -> dict[str, Any]:
    return page.evaluate("view => client.draw([view])", VIEW | view)[0]


def pixels(page: Page) -> np.ndarray:
    return np.array(Image.open(io.BytesIO(page.locator("canvas").screenshot())).convert("RGB"))


def assert_heat_map(page: Page, picture: np.ndarray, levels: np.ndarray) -> None:
    """Each cell's middle has the colour of its level, which goes from 0 to 1."""
    stops = np.array([ImageColor.getrgb(stop) for stop in page.evaluate("COLOUR_MAP")])
    wanted = np.dstack([np.interp(levels, np.linspace(0, 1, len(stops)), c) for c in stops.T])
    rows, columns = (
        ((np.arange(cells) + 0.5) * size / cells).astype(int)
        for cells, size in zip(levels.shape, (HEIGHT, WIDTH), strict=True)
    )
    np.testing.assert_allclose(picture[np.ix_(rows, columns)], wanted, atol=2)


def marks_of(page: Page, picture: np.ndarray, special: str) -> np.ndarray:
    return (picture == ImageColor.getrgb(page.evaluate("SPECIAL_COLOURS")[special])).all(axis=2)


def line_pixels(picture: np.ndarray) -> np.ndarray:
    return (picture[..., 1] > 200) & (picture[..., 0] < 50)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "i1", "i2", "i4", "i8"])
def test_a_heat_map_spans_the_values_and_takes_paint(tint: Tint, dtype: str):
    array = np.random.default_rng(0).permutation(40).reshape(5, 8).astype(dtype) - 30
    drawn, picture = show(tint, array)
    assert drawn == {"range": [-30, 9], "origin": 0, "specials": []}
    assert_heat_map(tint.page, picture, (array + 30) / 39)

    dab = {"array": "arg0", "at": [1, 7], "axes": [0, 1], "radius": 1, "value": -69}
    array[[0, 1, 1, 2], [7, 6, 7, 7]] = -69
    values = tint.page.evaluate(
        """async ([dab, view]) => {
          await client.paint(dab);
          await client.draw([view]);
          return client.read({ array: "arg0", box: { start: [0, 0], size: [5, 8] } });
        }""",
        [dab, VIEW | {"range": [-69, 9]}],
    )
    np.testing.assert_array_equal(np.array(values, float), array.reshape(-1))
    assert_heat_map(tint.page, pixels(tint.page), (array.astype(float) + 69) / 78)


@pytest.mark.parametrize(("element", "unit"), [("bf16", 2.0**100), ("f16", 2.0**-24)])
def test_narrow_floats_are_drawn_at_the_ends_of_their_range(tint: Tint, element: str, unit: float):
    levels = np.random.default_rng(0).permutation(35).reshape(5, 7)
    source = f"func.func @show(%array: memref<5x7x{element}>) {{ return }}"
    assert tint(source, np.float32((levels - 9) * unit)).outcome["ok"]
    drawn = draw(tint.page)
    assert drawn["range"] == [-9 * unit, 25 * unit]
    assert_heat_map(tint.page, pixels(tint.page), levels / 34)


@both_painters
def test_a_slice_of_a_volume_on_a_fixed_range(tint: Tint, dtype: type):
    volume = np.random.default_rng(0).uniform(-1, 2, (4, 3, 5)).astype(dtype)
    drawn, picture = show(tint, volume, axes=[2, 0], index=[0, 2, 0], range=[0, 1])
    assert drawn["range"] == [0, 1]
    assert_heat_map(tint.page, picture, volume[:, 2, :].T.clip(0, 1))


@pytest.mark.parametrize(
    ("values", "levels"),
    [
        ([7, 7, 7], [0.5, 0.5, 0.5]),
        ([-3e38, 0, 3e38], [0, 0.5, 1]),
        ([-(2.0**-148), 0, 2.0**-149, 2.0**-148], [0, 0.5, 0.75, 1]),
        ([2**24 - 2, 2**24 - 1, 2**24], [0, 0.5, 1]),
    ],
)
@both_painters
def test_extreme_ranges(tint: Tint, values: list[float], levels: list[float], dtype: type):
    assert_heat_map(tint.page, show(tint, dtype([values]))[1], np.array([levels]))


@pytest.mark.parametrize(
    ("dtype", "low"),
    [("i4", 1_700_000_000), ("i4", -(2**31)), ("i8", 2**63 - 48), ("i8", -(2**60))],
)
def test_large_integers_are_told_apart(tint: Tint, dtype: str, low: int):
    steps = np.arange(48, dtype=dtype).reshape(6, 8)
    drawn, picture = show(tint, low + steps)
    assert [int(float(drawn["origin"])) + end for end in drawn["range"]] == [low, low + 47]
    assert_heat_map(tint.page, picture, steps / 47)
    if dtype == "i4":
        _, picture = show(tint, low + steps, range=[low - 0.5, low + 20])
        assert_heat_map(tint.page, picture, ((steps + 0.5) / 20.5).clip(0, 1))


@both_painters
def test_special_values_are_marked_and_left_out_of_the_range(tint: Tint, dtype: type):
    drawn, picture = show(tint, dtype([[-np.inf, 1, np.nan, 3, np.inf]]))
    assert drawn == {"range": [1, 3], "origin": 0, "specials": ["-inf", "+inf", "NaN"]}
    for special, left in (("-inf", 0), ("NaN", 64), ("+inf", 128)):
        marks = marks_of(tint.page, picture, special)
        assert marks[:, left : left + 32].sum() == marks.sum() > 16 * HEIGHT


@pytest.mark.parametrize("shape", [(700, 700), (HEIGHT, 2 * WIDTH)])
@both_painters
def test_a_large_heat_map_loses_no_lone_value(tint: Tint, dtype: type, shape: tuple[int, int]):
    array = np.zeros(shape, dtype)
    lone = {"NaN": np.nan, "+inf": np.inf, "-inf": -np.inf, -1: 1, 0: -1}
    places = [(shape[0] * n // 6, shape[1] * n // 6 + n % 2) for n in range(1, 6)]
    array[*np.transpose(places)] = list(lone.values())
    _, picture = show(tint, array)
    stops = tint.page.evaluate("COLOUR_MAP")
    for name, place in zip(lone, places, strict=True):
        if isinstance(name, str):
            found = marks_of(tint.page, picture, name)
        else:
            found = (picture == ImageColor.getrgb(stops[name])).all(axis=2)
        assert found.sum() >= (12 if isinstance(name, str) else 1)
        assert np.abs(np.argwhere(found) - np.divide(place, shape) * (HEIGHT, WIDTH)).max() < 5


@both_painters
def test_a_line_passes_through_its_values(tint: Tint, dtype: type):
    values = dtype([0, 4, 1, 1, 3])
    _, picture = show(tint, values, kind="line", axes=[0], index=[0])
    margin = tint.page.evaluate("LINE_MARGIN")
    for i, value in enumerate(values):
        [rows] = line_pixels(picture)[:, int((i + 0.5) / len(values) * WIDTH)].nonzero()
        assert rows.mean() == pytest.approx(
            HEIGHT * np.interp(value, [0, 4], [1 - margin, margin]), abs=2.5
        )
    assert tuple(picture[0, 0]) == (0, 0, 40)


@both_painters
def test_a_long_line_loses_neither_a_spike_nor_a_special_value(tint: Tint, dtype: type):
    values = np.zeros(160_000, dtype)
    values[[40_500, 80_500, 100_500, 120_500]] = 1, -np.inf, np.inf, np.nan
    drawn, picture = show(tint, values, kind="line", axes=[0], index=[0])
    assert drawn["range"] == [0, 1]
    assert line_pixels(picture)[10:90, 40].all()
    for special, column in (("-inf", 80), ("+inf", 100), ("NaN", 120)):
        assert marks_of(tint.page, picture, special).any(axis=0).nonzero()[0].tolist() == [column]


def cell_colours(picture: np.ndarray, rows: int, columns: int) -> np.ndarray:
    down, across = ((np.arange(n) + 0.5) / n for n in (rows, columns))
    return picture[np.ix_((down * HEIGHT).astype(int), (across * WIDTH).astype(int))]


@both_painters
def test_images_of_any_layout_and_scale(tint: Tint, dtype: type):
    colours = np.random.default_rng(0).uniform(0.1, 0.9, (5, 8, 3)).astype(dtype)
    last = {"kind": "image", "index": [0, 0, 0], "channel": 2, "channels": 3}
    batch = np.stack([0 * colours, 255 * colours]).transpose(0, 3, 1, 2)
    for array, view, wanted in (
        (colours, last, colours),
        (batch, last | {"axes": [2, 3], "index": [1, 0, 0, 0], "channel": 1}, colours),
        (colours[..., 0], {"kind": "image"}, colours[..., [0, 0, 0]]),
        (10 * colours - 5, last, (colours - colours.min()) / np.ptp(colours)),
        (colours, last | {"range": [0.25, 0.75]}, (2 * colours - 0.5).clip(0, 1)),
    ):
        _, picture = show(tint, array, **view)
        np.testing.assert_allclose(cell_colours(picture, 5, 8), 255 * wanted, atol=1.5)

    _, picture = show(
        tint, dtype([[[1, 0, 0, 1], [1, 0, 0, 0], [0, np.nan, 0, 1]]]), **last | {"channels": 4}
    )
    assert (picture[:, :50] == (255, 0, 0)).all()
    chequers = {ImageColor.getrgb(each) for each in tint.page.evaluate("CHEQUERS")}
    assert set(map(tuple, picture[:, 60:100].reshape(-1, 3))) == chequers
    assert marks_of(tint.page, picture, "NaN")[:, 110:].mean() > 0.5

    _, picture = show(tint, dtype(np.indices((2 * HEIGHT, 2 * WIDTH)).sum(0) % 2), kind="image")
    np.testing.assert_allclose(picture, 127.5, atol=1)


@both_painters
def test_a_diverging_map_is_centred_on_zero_in_either_theme(tint: Tint, dtype: type):
    for background, name in (("white", "DIVERGING_ON_LIGHT"), ("black", "DIVERGING_ON_DARK")):
        theme = {"background": background, "line": "red"}
        drawn, picture = show(tint, dtype([[-1, 0, 2, 4]]), kind="diverging", theme=theme)
        assert drawn["range"] == [-4, 4]
        stops = np.array([ImageColor.getrgb(stop) for stop in tint.page.evaluate(name)])
        np.testing.assert_allclose(cell_colours(picture, 1, 4)[0], stops[[3, 4, 6, 8]], atol=2)


@both_painters
def test_bars_stand_on_zero_with_gaps_between(tint: Tint, dtype: type):
    drawn, picture = show(tint, dtype([2, 4, 1, 3]), kind="bars", axes=[0], index=[0])
    assert drawn["range"] == [0, 4]
    heights = line_pixels(picture).sum(axis=0)
    np.testing.assert_allclose(heights[20::40], [45, 90, 22.5, 67.5], atol=1.5)
    assert not heights[::40].any()
    _, picture = show(tint, dtype([-1, 1]), kind="bars", axes=[0], index=[0])
    assert line_pixels(picture)[52:93, 40].all()
    assert line_pixels(picture)[7:48, 120].all()


POINTS = {"kind": "points", "axes": [0], "channel": 1, "width": HEIGHT}


def assert_points_at(picture: np.ndarray, places: list[tuple[float, float]]) -> None:
    """Each is from -1 to 1, to the right and upwards."""
    wanted = (np.array(places)[:, ::-1] * (-1, 1) + 1) * HEIGHT / 2
    distances = np.abs(np.argwhere(picture[..., 2] > 150)[:, None] + 0.5 - wanted).max(axis=2)
    assert distances.min(axis=0).max() < 1
    assert distances.min(axis=1).max() < 4


@both_painters
def test_points_lie_where_their_coordinates_say(tint: Tint, dtype: type):
    flat = dtype([[100, 20], [110, 24], [104, 30], [np.nan, 0]])
    drawn, picture = show(tint, flat, **POINTS, channels=2, probe=[0.9, 0.5])
    assert_points_at(picture, [tuple(each) for each in (flat[:3] - (105, 25)) / 5.5])
    assert (drawn["points"]["nearest"], drawn["specials"]) == (1, ["NaN"])

    space = dtype([[0.8, 0, 0], [0, 0.5, 0], [0, 0, -0.3], [5, 5, 0]])
    for turn, places in (
        ([0, 0], [(0.8, 0), (0, 0), (0, -0.3)]),
        ([90, 90], [(0, -0.8), (0.5, 0), (0, 0)]),
    ):
        drawn, picture = show(tint, space, **POINTS, channels=3, turn=turn, range=[-1, 1])
        assert_points_at(picture, places)
        assert drawn["points"]["outside"] == 1


def test_a_million_points_all_show_and_glow_where_they_crowd(tint: Tint):
    points = np.random.default_rng(0).normal(size=(1_000_000, 3)).astype(np.float32)
    points[-1] = 0, 0, 9
    drawn, picture = show(tint, points, **POINTS, channels=3, turn=[0, 0], probe=[0.5, 0.05])
    assert (drawn["points"]["outside"], drawn["points"]["nearest"]) == (0, 999_999)
    brightness = picture.sum(axis=2, dtype=int)[:, 49:51].max(axis=1)
    assert brightness[64] > brightness[80] > brightness[:15].max() > brightness[22]


SPREAD = """func.func @spread(%p: memref<64x2xf32>, %by: f32) {
  affine.parallel (%i, %j) = (0, 0) to (64, 2) {
    %old = affine.load %p[%i, %j] : memref<64x2xf32>
    %new = arith.mulf %old, %by : f32
    affine.store %new, %p[%i, %j] : memref<64x2xf32>
  }
  return
}"""


def test_the_frame_of_points_holds_still_in_play_and_then_drifts(tint: Tint):
    tint(SPREAD, np.random.default_rng(0).uniform(-1, 1, (64, 2)).astype(np.float32), 1)
    halves = tint.page.evaluate(
        """async (view) => {
          await client.draw([view]);
          const halves = [];
          const stop = client.on("frame", ({ calls, drawn }) => {
            if (drawn) halves.push([calls, drawn[0].points.frame.half[0]]);
            if (calls === 40) client.pause();
          });
          await client.play({ 1: "1.01" }).finally(stop);
          return halves;
        }""",
        VIEW | POINTS | {"channels": 2},
    )
    calls, halves = np.transpose(halves)
    assert np.ptp(halves[calls < 9]) == 0
    assert 1.1 < halves[-1] / halves[0] < 1.5
    assert (np.abs(np.diff(np.log(halves))) <= 0.021 * np.diff(calls) + 0.04).all()


@both_painters
def test_arrows_point_the_way_of_the_field(tint: Tint, dtype: type):
    field = dtype([[[4, 0], [0, 4]], [[-1, 0], [0, 0]]])
    arrows = [{"array": "arg0", "axes": [0, 1], "index": [0, 0, part]} for part in (0, 1)]
    drawn, picture = show(tint, field, kind="arrows", index=[0, 0, 0], arrows=arrows, width=HEIGHT)
    assert drawn["range"] == [0, 4]
    white = picture.min(axis=2) > 220
    right, down, left, none = (
        np.argwhere(white[y : y + 50, x : x + 50]) - 24.5 for y in (0, 50) for x in (0, 50)
    )
    assert not len(none)
    # The head is the heavier end.
    for ink, way, length in ((right, (0, 1), 46), (down, (1, 0), 46), (left, (0, -1), 23)):
        assert np.ptp(ink @ way) == pytest.approx(length, abs=3)
        assert (ink @ way).mean() > length / 12


def test_the_canvas_is_configured_once(tint: Tint):
    show(tint, np.zeros((2, 2), np.float32))
    worker = tint.page.workers[-1]
    worker.evaluate("""() => {
      const { configure } = GPUCanvasContext.prototype;
      self.configured = 0;
      GPUCanvasContext.prototype.configure = function (how) {
        self.configured++;
        return configure.call(this, how);
      };
    }""")
    show(tint, np.zeros((3, 3), np.float32), width=50)
    assert_heat_map(tint.page, show(tint, np.eye(2, dtype=np.float32))[1], np.eye(2))
    assert worker.evaluate("self.configured") == 0


def test_a_slice_outside_the_array_is_refused(tint: Tint):
    with pytest.raises(Error, match="slice lies outside"):
        show(tint, np.zeros((2, 2, 2), np.float32), index=[0, 0, 2])


def test_play_keeps_the_array_on_the_gpu_and_takes_scalars_and_paint(tint: Tint):
    tint(COUNT, np.zeros((4, 8), np.float32), 0, 1)
    frames, values = tint.page.evaluate(
        """async (view) => {
          const frames = async (count) => {
            while (count--) await new Promise((resolve) => client.on("frame", resolve));
          };
          events.frame.length = 0;
          await client.draw([view]);
          const playing = client.play({ 1: "0" });
          await frames(3);
          await client.paint({ array: "arg0", at: [1, 2], axes: [0, 1], radius: 0.5, value: 1000 });
          await client.setScalars({ 1: "1" });
          await frames(5);
          await Promise.all([client.pause(), playing]);
          const box = { start: [0, 0], size: [4, 8] };
          return [events.frame, await client.read({ array: "arg0", box })];
        }""",
        VIEW,
    )
    assert [frame["calls"] for frame in frames] == list(range(1, len(frames) + 1))
    field = np.array(values, float).reshape(4, 8)
    assert 4 <= field.min() <= len(frames) - 3
    painted = np.zeros((4, 8))
    painted[1, 2] = 1
    np.testing.assert_array_equal(field - field.min(), 1000 * painted)
    assert_heat_map(tint.page, pixels(tint.page), painted)
