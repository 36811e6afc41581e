"""Firefox, whose WebGPU and shader compiler are not Chromium's."""

import io
from collections.abc import Iterator
from pathlib import Path

import pytest
from marionette_driver.marionette import Marionette
from PIL import Image, ImageColor

from e2e.harness.firefox import evaluate, firefox
from e2e.harness.hosting import RecordingServer, serving
from e2e.platform.programs import COUNT, SQUARES
from e2e.ui.lab import CONTAINED, MULTIPLY_TO_ADD, trespass
from kernelpad.link import make_link


@pytest.fixture(scope="module")
def gecko() -> Iterator[Marionette]:
    with firefox() as browser:
        yield browser


def test_the_page_compiles_and_runs_a_kernel(gecko: Marionette, site_url: str):
    gecko.navigate(make_link(SQUARES, site_url))
    gecko.find_element("css selector", "body[data-state=ready]")
    gecko.find_element("xpath", "//button[normalize-space() = 'Run']").click()
    body = gecko.find_element("css selector", "body:is([data-state=done], [data-state=error])")
    assert body.get_attribute("data-state") == "done", body.text
    assert body.get_attribute("data-dispatches") == "1"
    output = gecko.find_element("css selector", "[role=log][aria-label='Program output']")
    assert output.text.strip() == "49"


def test_python_runs_in_the_sandbox_and_reaches_nothing(gecko: Marionette, site: Path):
    with serving(site, RecordingServer) as server:
        python = trespass(server.url) + MULTIPLY_TO_ADD
        gecko.navigate(make_link(SQUARES, server.url, passes="multiply-to-add", python=python))
        gecko.find_element("css selector", "body[data-state=ready]")
        for button in ("Python", "Run Python", "Run"):
            gecko.find_element("xpath", f"//button[normalize-space() = '{button}']").click()
        body = gecko.find_element("css selector", "body:is([data-state=done], [data-state=error])")
        assert CONTAINED in body.text
        output = gecko.find_element("css selector", "[role=log][aria-label='Program output']")
        assert output.text.strip() == "14"
    assert [target for target in server.asked if "leak" in target] == []


def test_frames_are_played_and_drawn(gecko: Marionette, harness_url: str):
    gecko.navigate(harness_url)
    play = """async (source) => {
      startClient();
      await client.open({ source, entry: null, inputs: [{ preset: "zeros" }] });
      const theme = { background: "black", line: "white" };
      const plot = { kind: "heatmap", axes: [0, 1], index: [0, 0], width: 32, height: 32, theme };
      const field = { array: "arg0", ...plot };
      const along = { axes: [1], channel: 0, channels: 2 };
      const others = [
        { kind: "image", arrows: [field, field] },
        { kind: "bars", axes: [1] },
        { kind: "points", ...along },
      ];
      for (const other of others) await client.draw([{ ...field, range: "auto", ...other }]);
      await client.draw([{ ...field, range: [0, 5] }]);
      client.on("frame", ({ calls }) => calls === 5 && client.pause());
      await client.play({ 1: "1", 2: "1" });
      return COLOUR_MAP.at(-1);
    }"""
    hottest = evaluate(gecko, play, COUNT)
    shot = gecko.screenshot(gecko.find_element("css selector", "canvas"), format="binary")
    assert Image.open(io.BytesIO(shot)).getpixel((16, 16))[:3] == ImageColor.getrgb(hottest)
