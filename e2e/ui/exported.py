"""An exported HTML file, opened from disk with no network, as a person uses it."""

import base64
import io
import re
from pathlib import Path

import numpy as np
from PIL import Image
from playwright.sync_api import Locator, expect

from e2e.ui.playground import Playground

ROOM = """(plot) => new Promise((resolve) => new ResizeObserver(
  ([{ contentRect }]) => resolve([contentRect.width, contentRect.height])).observe(plot))"""
GIVE_ROOM = """(_, [width, height]) => document.styleSheets[0].insertRule(
  `#plot > .figure { flex: none; box-sizing: content-box;
    width: ${width}px; height: ${height}px }`)"""


def canvas_pixels(canvas: Locator) -> np.ndarray:
    """Its own, which no position between two of the screen's can blur."""
    png = base64.b64decode(canvas.evaluate("canvas => canvas.toDataURL()").partition(",")[2])
    return np.asarray(Image.open(io.BytesIO(png)).convert("RGB"), dtype=int)


class Exported(Playground):
    """Its parts have the playground's roles and names."""

    def open(self, file: Path) -> "Exported":
        self.page.context.set_offline(True)
        self.page.goto(file.as_uri())
        self.status = self.role("region", "Controls").get_by_role("status")
        self.failure = self.body.locator("> [role=alert]")
        self.returned = self.role("list", "Returned values").get_by_role("listitem")
        self.cells = self.data.get_by_role("table").locator("tbody td")
        return self

    def expect_calls(self, calls: int) -> None:
        expect(self.status).to_have_text(re.compile(f"After {calls} call|Failed"))
        expect(self.failure).to_have_text("")

    def play_past(self, calls: int) -> int:
        """Gives the number of calls at which it paused."""
        self.click("Play")
        expect(self.status).to_have_text(re.compile(rf"After (?![0-{calls}] )\d+ calls"))
        self.click("Pause")
        expect(self.body).to_have_attribute("data-state", "idle")
        return int(self.status.inner_text().split()[1])

    def expect_picture_of(self, pad: Playground) -> None:
        """Given just as much room as it has there."""
        if not pad.plot.first.is_visible():
            cells = pad.data.get_by_role("table").locator("tbody td")
            if pad.data.is_visible():
                expect(self.cells.first).to_be_visible()
                expect(cells).to_have_text(self.cells.all_inner_texts()[: cells.count() or 1])
            return
        ours, theirs = self.plot.first, pad.plot.first
        expect(ours).to_have_accessible_name(theirs.get_attribute("aria-label") or "")

        self.body.evaluate(GIVE_ROOM, pad.page.locator(".figure").first.evaluate(ROOM))

        def holds() -> bool:
            wanted, found = canvas_pixels(theirs), canvas_pixels(ours)
            if found.shape != wanted.shape:
                return False
            # Another schedule may round differently, which moves a few pixels of a fractal.
            return bool((np.abs(found - wanted).max(axis=-1) > 2).mean() < 0.002)

        self.expect_that(holds)
