"""The course as a student uses it."""

import re
from pathlib import Path

from playwright.sync_api import Locator, Page, expect

from tools.lessons import read_lessons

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
        return download.value.path()

    def import_file(self, path: Path) -> None:
        with self.page.expect_file_chooser() as chooser:
            self.click("Progress", "Import…")
        chooser.value.set_files(path)
