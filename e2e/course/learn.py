"""The course as a student uses it."""

import base64
import json
import re
import zlib
from pathlib import Path

import numpy as np
from playwright.sync_api import Locator, Page, expect

from tools.lessons import read_lessons
from tools.paths import NODE_MODULES

FIXTURES = Path(__file__).with_name("fixtures")
LESSONS = {lesson.id: lesson for lesson in read_lessons()}
WIDE = {"width": 1440, "height": 900}


class Learn:
    def __init__(self, page: Page, site_url: str) -> None:
        self.page = page
        self.url = f"{site_url}learn.html"
        self.source = page.get_by_role("textbox", name=re.compile("^(MLIR|Python) source$"))
        self.result = self.role("tabpanel", "Result")
        self.verdict = self.role("status", "Verdict")
        self.hints = self.role("list", "Hints").get_by_role("listitem")
        self.notices = page.locator("#notices")

    def role(self, role: str, name: str) -> Locator:
        return self.page.get_by_role(role, name=name, exact=True)

    def click(self, *buttons: str) -> None:
        for name in buttons:
            self.role("button", name).click()

    def expect_title(self, title: str) -> None:
        expect(self.role("heading", title)).to_be_visible()

    def open(self, id: str) -> "Learn":
        self.page.goto(f"{self.url}#{id}")
        self.expect_title(LESSONS[id].title)
        return self

    def write(self, text: str) -> None:
        self.page.bring_to_front()
        self.page.evaluate("text => navigator.clipboard.writeText(text)", text)
        self.source.press("ControlOrMeta+A")
        self.source.press("ControlOrMeta+V")

    def text(self) -> str:
        """The whole source, by way of the clipboard."""
        self.page.bring_to_front()
        self.source.press("ControlOrMeta+A")
        self.source.press("ControlOrMeta+C")
        return self.page.evaluate("navigator.clipboard.readText()")

    def check(self) -> bool:
        self.page.get_by_role("button", name=re.compile("^(Check|Run Python and check)$")).click()
        expect(self.page.locator("body")).not_to_have_attribute("data-state", "running")
        assert self.page.locator("#check-failure").text_content() == ""
        return self.verdict.inner_text().startswith("Passed")

    def restore(self, containing: str) -> None:
        self.click("Earlier versions")
        self.role("list", "Earlier versions").get_by_text(containing).click()

    def export(self) -> Path:
        with self.page.expect_download() as download:
            self.click("Progress", "Export")
            if self.role("dialog", "Whose work is this?").is_visible():
                self.click("Export without a name")
        return download.value.path()

    def import_file(self, path: Path, answer: str | None = None) -> None:
        """`answer` is the button to press, where the page should ask whose work it is."""
        with self.page.expect_file_chooser() as chooser:
            self.click("Progress", "Import…")
        chooser.value.set_files(path)
        if answer:
            self.click(answer)

    def sign(self, name: str) -> None:
        self.click("Progress")
        self.role("textbox", "Your name").fill(name)
        self.page.keyboard.press("Escape")

    def serious_violations(self) -> list[tuple[str, str]]:
        if not self.page.evaluate("'axe' in window"):
            self.page.evaluate((NODE_MODULES / "axe-core/axe.min.js").read_text(encoding="utf-8"))
        found = self.page.evaluate("axe.run({resultTypes: ['violations']}).then(r => r.violations)")
        serious = [each for each in found if each["impact"] in ("serious", "critical")]
        return [(each["id"], each["nodes"][0]["html"]) for each in serious]


def encoded(exercise: dict, purpose: str = "exercise") -> str:
    deflated = zlib.compress(json.dumps(exercise).encode(), wbits=-15)
    return f"#{purpose}-v1.{base64.urlsafe_b64encode(deflated).decode().rstrip('=')}"


def decoded(link: str) -> dict:
    payload = base64.urlsafe_b64decode(link.partition("v1.")[2] + "==")
    return json.loads(zlib.decompress(payload, wbits=-15))


def version_1_id(exercise: dict) -> str:
    """As the first release made it, comments and all."""
    parts = [exercise["starter"], exercise["solution"], sorted(exercise.get("limits", {}).items())]
    number = 0xCBF29CE484222325
    for byte in json.dumps(parts, separators=(",", ":"), ensure_ascii=False).encode():
        number = (number ^ byte) * 0x100000001B3 % 2**64
    return f"exercise-{np.base_repr(number, 36).lower()}"


def hand_in(texts: dict[str, str], done: bool = False, **more: object) -> str:
    work = {id: {"text": t, "hints": 0, "done": done, "earlier": []} for id, t in texts.items()}
    file = {"format": "kernelpad-course", "version": 1, "work": work, **more}
    return json.dumps(file, indent=2, ensure_ascii=False)
