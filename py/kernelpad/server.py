"""Serves the built site on this machine, as a well set-up static host would."""

import functools
import gzip
import sys
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote

PACKAGED_SITE = Path(__file__).with_name("site")

# Not `mimetypes`: it trusts system settings, and browsers refuse scripts of the wrong type.
CONTENT_TYPES = {
    ".css": "text/css; charset=utf-8",
    ".html": "text/html; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".mjs": "text/javascript; charset=utf-8",
    ".mlir": "text/plain; charset=utf-8",
    ".png": "image/png",
    ".webp": "image/webp",
    ".svg": "image/svg+xml",
    ".txt": "text/plain; charset=utf-8",
    ".wasm": "application/wasm",
}
ALREADY_COMPRESSED = {".bin", ".png", ".webp"}


class SiteServer(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, port: int, site: Path) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.site = site.resolve()
        self.url = f"http://127.0.0.1:{self.server_port}/"

    def find(self, target: str) -> Path | None:
        """The file that a request names, if it is one of the site's."""
        path = unquote(target.partition("?")[0])
        name = f"{path}index.html" if path.endswith("/") else path
        with suppress(OSError, ValueError):
            file = (self.site / name.lstrip("/")).resolve()
            if file.is_relative_to(self.site) and file.is_file():
                return file
        return None


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: SiteServer  # pyright: ignore[reportIncompatibleVariableOverride]

    def do_GET(self) -> None:
        if not (file := self.server.find(self.path)):
            self.send_error(HTTPStatus.NOT_FOUND)
            return
        body = file.read_bytes()
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", CONTENT_TYPES.get(file.suffix, "application/octet-stream"))
        hashed = "assets" in file.relative_to(self.server.site).parts
        self.send_header("Cache-Control", "max-age=31536000, immutable" if hashed else "no-cache")
        self.send_header("Vary", "Accept-Encoding")
        accepts_gzip = "gzip" in self.headers.get("Accept-Encoding", "")
        if accepts_gzip and file.suffix not in ALREADY_COMPRESSED:
            body = _compress(body)
            self.send_header("Content-Encoding", "gzip")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def handle(self) -> None:
        with suppress(ConnectionError):  # a tab closed during a download
            super().handle()

    def log_message(self, format: str, *args: object) -> None:
        pass


@functools.lru_cache(maxsize=64)
def _compress(body: bytes) -> bytes:
    return gzip.compress(body, compresslevel=6)


def serve(port: int, site: Path = PACKAGED_SITE) -> None:
    """Serves until interrupted. Exits with a message if it cannot."""
    if not (site / "index.html").is_file():
        sys.exit("This copy of Kernelpad has no built page. In a clone: python3 build.py serve")
    try:
        server = SiteServer(port, site)
    except (OSError, OverflowError) as error:
        reason = getattr(error, "strerror", None) or "there is no such port"
        sys.exit(f"Cannot serve on port {port}: {reason.lower()}. Choose another with --port.")
    with server, suppress(KeyboardInterrupt):
        print(f"Kernelpad is at {server.url} (Ctrl+C ends it)", flush=True)
        server.serve_forever()
