"""Serves sites for the tests and the page's benchmarks."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from kernelpad.server import SiteServer
from tools.site import Interface

Server = TypeVar("Server", bound=SiteServer)

HARNESS_INTERFACE = Interface(
    *(Path(__file__).with_name(f"harness.{kind}") for kind in ("html", "ts", "css"))
)


@contextmanager
def serving(folder: Path, kind: type[Server] = SiteServer) -> Iterator[Server]:
    with kind(0, folder) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
