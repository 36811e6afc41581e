"""What each milestone needs. The server withholds what comes later, which proves it unneeded."""

import gzip
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Page, expect

from bench.page.bench import Bench, Row, wait_for_state
from e2e.harness.hosting import serving
from kernelpad.server import ALREADY_COMPRESSED, SiteServer


class CountingServer(SiteServer):
    withheld: tuple[str, ...] = ()

    def __init__(self, port: int, site: Path) -> None:
        super().__init__(port, site)
        self.sent: list[Path] = []

    def find(self, target: str) -> Path | None:
        if not (file := super().find(target)) or file.name.startswith(self.withheld):
            return None
        self.sent.append(file)
        return file

    def bytes_sent(self) -> int:
        return sum(
            len(gzip.compress(file.read_bytes(), 6))
            if file.suffix not in ALREADY_COMPRESSED
            else file.stat().st_size
            for file in self.sent
        )


@contextmanager
def visit(bench: Bench, *withheld: str) -> Iterator[tuple[Page, CountingServer]]:
    with serving(bench.site, CountingServer) as server, bench.fresh_page() as page:
        server.withheld = withheld
        page.goto(server.url)
        yield page, server


def measure(bench: Bench) -> Iterator[Row]:
    with visit(bench, "worker-", "service-worker") as (page, server):
        editor = page.get_by_role("textbox", name="MLIR source", exact=True)
        editor.press_sequentially("typed")
        expect(editor).to_contain_text("typed")
        size = f"{server.bytes_sent() / 1e3:.0f} KB"
        yield Row("Download before the editor takes typing", size)

    with visit(bench, "numpy-", "service-worker") as (page, server):
        expect(page.get_by_role("region", name="WGSL")).to_contain_text("@", timeout=60_000)
        size = f"{server.bytes_sent() / 1e6:.1f} MB"
        yield Row("Download before the first WGSL", size)

    with visit(bench) as (page, server):
        wait_for_state(page, "ready")
        page.get_by_role("button", name="Run", exact=True).click()
        wait_for_state(page, "done")
        page.evaluate("navigator.serviceWorker.ready.then(() => {})")
        size = f"{server.bytes_sent() / 1e6:.1f} MB"
        yield Row("Download by the end of the first run, with the offline copy", size)
