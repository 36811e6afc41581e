"""The playground with its Pipeline field and its Python tab."""

from playwright.sync_api import expect

from e2e.ui.playground import PROGRAMS, Playground

MULTIPLY_TO_ADD = (PROGRAMS / "multiply_add.py").read_text(encoding="utf-8")
WAITING = "Waiting for Run Python"
CONTAINED = "origin null reached ['Math']"


class Lab(Playground):
    def __init__(self, page, frame: str = "body") -> None:
        super().__init__(page, frame)
        self.pipeline = self.role("textbox", "Pipeline")
        self.python = self.role("textbox", "Python source")
        self.printed = self.role("log", "Python output")

    def show(self, tab: str) -> None:
        self.role("tab", tab).click()

    def write_pipeline(self, text: str) -> None:
        self.pipeline.press("ControlOrMeta+A")
        self.page.keyboard.insert_text(text)
        self.pipeline.blur()

    def write_python(self, text: str) -> None:
        self.show("Python")
        self.python.focus()
        self.page.evaluate("text => navigator.clipboard.writeText(text)", text)
        self.python.press("ControlOrMeta+A")
        self.python.press("ControlOrMeta+V")

    def run_python(self, text: str) -> None:
        self.write_python(text)
        self.click("Run Python")

    def expect_output(self, *numbers: int) -> None:
        self.run()
        expect(self.output).to_have_text(" ".join(map(str, numbers)))


def trespass(url: str) -> str:
    """Python that tries to reach `url`, and then prints `CONTAINED` if it found nothing else."""
    text = (PROGRAMS / "trespass.py").read_text(encoding="utf-8")
    return text.replace('HOME = ""', f"HOME = {url!r}")
