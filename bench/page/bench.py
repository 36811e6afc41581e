"""What the measurements share."""

import statistics
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from playwright.sync_api import Page, Playwright

from tools.system import CHROMIUM, CHROMIUM_FLAGS


@dataclass(frozen=True)
class Bench:
    playwright: Playwright
    site: Path
    harness: Path

    @contextmanager
    def fresh_page(self) -> Iterator[Page]:
        """In a new browser with an empty profile on disk, as on a first visit."""
        with (
            tempfile.TemporaryDirectory() as profile,
            self.playwright.chromium.launch_persistent_context(
                profile, executable_path=CHROMIUM.require(), args=CHROMIUM_FLAGS
            ) as context,
        ):
            context.set_default_timeout(120_000)
            yield context.pages[0]


class Row(NamedTuple):
    what: str
    measured: str
    baseline: str = ""
    ratio: str = ""


Trial = Callable[[], float]


def medians(rounds: int, *trials: Trial, warm_up: int = 1) -> list[float]:
    """The trials take turns, so that a change in the machine's load falls on all alike."""
    times = [[trial() for trial in trials] for _ in range(warm_up + rounds)]
    return [statistics.median(column) for column in zip(*times[warm_up:], strict=True)]


def compare(what: str, ms: float, against: str, baseline_ms: float) -> Row:
    baseline = f"{baseline_ms:.0f} ms, {against}"
    return Row(what, f"{ms:.0f} ms", baseline, f"{ms / baseline_ms:.2f}")


def wait_for_state(page: Page, state: str) -> None:
    page.wait_for_selector(f"body[data-state={state}]", state="attached")
