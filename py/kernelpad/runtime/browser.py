"""The `Device` of the page: hands batches to the executor behind `web/src/worker/port.ts`."""

import json
import re
from collections import defaultdict
from collections.abc import Awaitable, Callable
from dataclasses import fields
from typing import Any

from pyodide.ffi import JsException  # pyright: ignore[reportMissingImports]

from kernelpad.executable.target import Adapter, Limits
from kernelpad.runtime.device import Command, DeviceError, for_metal, vendor_in


class BrowserDevice:
    def __init__(self, port: Any) -> None:
        self.port = port
        self.has_timestamps: bool = port.hasTimestamps
        self.tunings: dict[str, str] = {}
        offered = json.loads(port.limits)
        limits = Limits(**{each.name: offered[_camel_case(each.name)] for each in fields(Limits)})
        vendor = vendor_in(f"{port.vendor} {port.name}")
        self.adapter = Adapter(
            port.name,
            for_metal(limits) if port.isBareMetal else limits,
            port.isSoftware,
            port.subgroups,
            "enable subgroups; ",
            vendor,
            vendor in ("nvidia", "amd"),
            port.hasF16,
        )

    @property
    def running(self) -> int:
        return self.port.running()

    async def submit(self, commands: list[Command]) -> None:
        blobs: list[memoryview] = []

        def set_aside(data: memoryview) -> int:
            blobs.append(data)
            return len(blobs) - 1

        await _answer(self.port.submit(json.dumps(commands, default=set_aside), blobs))

    async def read(self, buffer: int, offset: int, into: memoryview) -> None:
        await _answer(self.port.read(buffer, offset, into.nbytes, into))

    async def wait(self) -> None:
        await _answer(self.port.wait())

    async def finish(self) -> dict[int, float]:
        totals: defaultdict[int, float] = defaultdict(float)
        for timer, milliseconds in json.loads(await _answer(self.port.finish())):
            totals[timer] += milliseconds
        return dict(totals)

    def tell(self, event: str, detail: object) -> None:
        """Sends the page an event."""
        self.port.tell(event, json.dumps(detail))

    async def pause(self) -> None:
        await self.port.pause()


class Connector:
    """Gives the same device each time, until that one is lost."""

    def __init__(self, connect_port: Callable[[], Awaitable[Any]]) -> None:
        self._connect_port = connect_port
        self._device: BrowserDevice | None = None

    async def __call__(self) -> BrowserDevice:
        port = await _answer(self._connect_port())
        if self._device is None or self._device.port.executor != port.executor:
            self._device = BrowserDevice(port)
        return self._device


async def _answer(promise: Awaitable[Any]) -> Any:
    try:
        return await promise
    except JsException as error:
        where = getattr(error, "pipeline", None), getattr(error, "shaderLine", None)
        raise DeviceError(error.message, *where) from None


def _camel_case(name: str) -> str:
    return re.sub(r"_(.)", lambda match: match[1].upper(), name)
