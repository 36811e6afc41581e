"""Builds and serves sites for the tests and the page's benchmarks."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from kernelpad.server import SiteServer
from tools.site import Interface, build_site

HARNESS = Path(__file__).parent


def build_harness(out: Path) -> Path:
    build_site(out, Interface(*(HARNESS / f"harness.{kind}" for kind in ("html", "ts", "css"))))
    return out


@contextmanager
def serving(folder: Path) -> Iterator[SiteServer]:
    with SiteServer(0, folder) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
