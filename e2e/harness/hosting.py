"""Serves sites for the tests and the page's benchmarks."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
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


class CuttingServer(SiteServer):
    """Drops the connection halfway through the file named `cut`."""

    cut: str | None = None

    def __init__(self, port: int, site: Path) -> None:
        super().__init__(port, site)
        whole = self.RequestHandlerClass.do_GET

        def do_get(handler) -> None:
            if not handler.path.endswith(f"/{self.cut}"):
                return whole(handler)
            connection, handler.wfile = handler.wfile, BytesIO()
            whole(handler)
            response, handler.wfile = handler.wfile.getvalue(), connection
            connection.write(response[: len(response) // 2])
            handler.close_connection = True

        self.RequestHandlerClass = type("Cutting", (self.RequestHandlerClass,), {"do_GET": do_get})


class RecordingServer(SiteServer):
    def __init__(self, port: int, site: Path) -> None:
        super().__init__(port, site)
        self.asked: list[str] = []

    def find(self, target: str) -> Path | None:
        self.asked.append(target)
        return super().find(target)
