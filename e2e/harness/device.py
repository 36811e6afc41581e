"""The page's executor as a `Device` for this process: Tint, without the cost of Pyodide."""

import base64
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from playwright.sync_api import Browser, Error, Page

from e2e.harness.hosting import serving
from kernelpad.executable.target import Adapter, Limits
from kernelpad.runtime.device import Command, DeviceError
from tools.bundle import bundle


class PageDevice:
    """Has WebGPU's default limits. To save round trips, commands wait for the next read."""

    adapter = Adapter("Chromium", Limits())
    running = 0

    def __init__(self, page: Page) -> None:
        self._page = page
        self.has_timestamps = False
        self.tunings: dict[str, str] = {}
        self._commands: list[Any] = []
        self._blobs: list[str] = []

    async def submit(self, commands: list[Command]) -> None:
        for command in commands:
            if command[0] == "write":
                self._blobs.append(base64.b64encode(command[3]).decode())
                command = (*command[:3], len(self._blobs) - 1)
            self._commands.append(command)

    async def read(self, buffer: int, offset: int, into: memoryview) -> None:
        message = json.dumps([self._commands, self._blobs, [buffer, offset, into.nbytes]])
        self._commands, self._blobs = [], []
        try:
            into[:] = base64.b64decode(self._page.evaluate("(text) => exchange(text)", message))
        except Error as error:
            raise DeviceError(error.message) from None

    async def wait(self) -> None:
        pass

    async def finish(self) -> dict[int, float]:
        return {}

    async def pause(self) -> None:
        pass


@contextmanager
def page_device(browser: Browser) -> Iterator[PageDevice]:
    with TemporaryDirectory() as name, serving(folder := Path(name)) as server:
        bundle(Path(__file__).with_suffix(".ts"), folder, classic="device")
        (folder / "index.html").write_text('<script src="device.js"></script>')
        with browser.new_page() as page:
            page.goto(server.url)
            yield PageDevice(page)
