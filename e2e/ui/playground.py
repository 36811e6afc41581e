"""The page as a person uses it: by roles, names, keys and pixels."""

import io
import re
from pathlib import Path

import numpy as np
from PIL import Image
from playwright.sync_api import Locator, Page, expect

from e2e.harness.pages import PATIENCE_MS

PROGRAMS = Path(__file__).with_name("programs")
WIDE = {"width": 1440, "height": 900}

# The ends and the middle of viridis.
LOW, MIDDLE, HIGH = (68, 1, 84), (33, 145, 140), (253, 231, 37)
COLOUR_TOLERANCE = 12
POLL_MS = 100


def program(name: str) -> str:
    return (PROGRAMS / f"{name}.mlir").read_text(encoding="utf-8")


class Playground:
    def __init__(self, page: Page, frame: str = "body") -> None:
        self.page = page
        self.body = page.locator(frame)
        self.source = self.role("textbox", "MLIR source")
        self.wgsl = self.role("region", "WGSL")
        self.output = self.role("log", "Program output")
        self.problems = self.role("list", "Problems")
        self.data = self.role("region", "Data")
        self.plot = self.data.get_by_role("img")
        self.readout = self.role("status", "Value under the pointer")
        self.status = self.body.get_by_role("contentinfo").get_by_role("status")

    def role(self, role: str, name: str) -> Locator:
        return self.body.get_by_role(role, name=name, exact=True)

    def click(self, *buttons: str) -> None:
        for name in buttons:
            self.role("button", name).click()

    def visit(self, url: str) -> "Playground":
        self.page.goto(url)
        expect(self.source).to_be_visible()
        return self

    def expect_state(self, state: str) -> None:
        expect(self.body).to_have_attribute("data-state", state)

    def clipboard(self) -> str:
        return self.page.evaluate("navigator.clipboard.readText()")

    def text(self) -> str:
        """The whole source, by way of the clipboard."""
        self.source.press("ControlOrMeta+A")
        self.source.press("ControlOrMeta+C")
        return self.clipboard()

    def paste(self, text: str) -> None:
        self.source.focus()
        self.page.evaluate("text => navigator.clipboard.writeText(text)", text)
        self.source.press("ControlOrMeta+A")
        self.source.press("ControlOrMeta+V")
        self.source.press("ControlOrMeta+Home")

    def load(self, name: str) -> None:
        self.paste(program(name))
        expect(self.status).to_have_text("Ready")

    def append(self, text: str) -> None:
        self.source.press("ControlOrMeta+End")
        self.page.keyboard.insert_text(text)

    def replace(self, old: str, new: str) -> None:
        """Everywhere, with the editor's search panel."""
        self.source.press("ControlOrMeta+F")
        for name, text in (("Find", old), ("Replace", new)):
            self.role("textbox", name).fill("")
            self.role("textbox", name).press_sequentially(text)
        self.click("replace all", "close")

    def open_example(self, position: int) -> None:
        self.click("Examples")
        self.page.locator(".menu-item:visible").nth(position).click()

    def choose_option(self, name: str) -> None:
        self.click("Options")
        self.body.get_by_role("radio", name=name).check()
        self.page.keyboard.press("Escape")

    def show_as(self, kind: str) -> None:
        self.role("combobox", "Show as").select_option(label=kind)

    def run(self) -> None:
        self.click("Run")
        expect(self.body).not_to_have_attribute("data-state", "running")
        assert self.body.get_attribute("data-state") == "done", self.body.inner_text()

    def tune(self) -> Locator:
        """Gives the dialog, once it has timed a loop and finished."""
        self.click("Tune")
        dialog = self.role("dialog", "Tune for this GPU")
        expect(dialog.get_by_role("status")).to_contain_text("now use the ones that are kept")
        return dialog

    def share(self) -> str:
        self.click("Share")
        expect(self.page.get_by_text("Link copied.")).to_be_visible()
        return self.clipboard()

    def download(self, *buttons: str) -> bytes:
        with self.page.expect_download() as download:
            self.click(*buttons)
        return download.value.path().read_bytes()

    def shown_array(self) -> np.ndarray:
        return np.load(io.BytesIO(self.download("Download as .npy")))

    def choose_file(self, name: str, content: bytes, *buttons: str) -> None:
        with self.page.expect_file_chooser() as chooser:
            self.click(*buttons)
        chooser.value.set_files({"name": name, "mimeType": "", "buffer": content})

    def upload(self, parameter: str, array: np.ndarray) -> None:
        np.save(file := io.BytesIO(), array)
        self.choose_file("mine.npy", file.getvalue(), f"Upload {parameter} as .npy")
        expect(self.role("combobox", f"{parameter} contents")).to_have_value("file")

    def line(self, pane: Locator, text: str | re.Pattern[str]) -> Locator:
        return pane.locator(".cm-line", has_text=text).first

    def point_at_word(self, line: str, word: str) -> tuple[float, float]:
        """Moves the mouse onto `word` in the first source line that holds `line`."""
        x, y = self.line(self.source, line).evaluate(
            """async (line, word) => {
              await new Promise(requestAnimationFrame); // the editor scrolls at the next frame
              const texts = document.createTreeWalker(line, NodeFilter.SHOW_TEXT);
              while (!texts.nextNode().data.includes(word));
              const range = new Range();
              range.setStart(texts.currentNode, texts.currentNode.data.indexOf(word) + 1);
              range.setEnd(texts.currentNode, range.startOffset + 1);
              const box = range.getBoundingClientRect();
              return [box.x + box.width / 2, box.y + box.height / 2];
            }""",
            word,
        )
        self.page.mouse.move(x, y)
        return x, y

    def point_at_plot(self, across: float, down: float) -> None:
        box = self.plot.bounding_box()
        assert box
        x, y = box["x"] + across * box["width"], box["y"] + down * box["height"]
        self.page.mouse.move(x, y, steps=4)

    def drag_on_plot(self, start: tuple[float, float], end: tuple[float, float]) -> None:
        self.point_at_plot(*start)
        self.page.mouse.down()
        self.point_at_plot(*end)
        self.page.mouse.up()

    def pixels(self) -> np.ndarray:
        """The plot as it is on the screen: rows, columns, RGB."""
        return np.asarray(Image.open(io.BytesIO(self.plot.screenshot())).convert("RGB"), dtype=int)

    def expect_that(self, holds) -> None:
        """Pictures come from the worker with no sign in the DOM, so this looks until one fits."""
        for _ in range(PATIENCE_MS // POLL_MS // 4):
            if holds():
                return
            self.page.wait_for_timeout(POLL_MS)
        raise AssertionError("The plot never showed the expected picture.")

    def expect_picture(self, holds) -> np.ndarray:
        seen = []
        self.expect_that(lambda: seen.append(self.pixels()) or holds(seen[-1]))
        return seen[-1]

    def expect_colour(self, across: float, down: float, colour: tuple[int, int, int]) -> None:
        def holds(pixels: np.ndarray) -> bool:
            rows, columns, _ = pixels.shape
            return bool(is_near(pixels[int(down * rows), int(across * columns)], colour))

        self.expect_picture(holds)


def is_near(pixels: np.ndarray, colour: tuple[int, int, int]) -> np.ndarray:
    return np.abs(pixels - colour).max(axis=-1) <= COLOUR_TOLERANCE
