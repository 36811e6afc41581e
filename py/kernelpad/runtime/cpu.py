"""The device that stands for the CPU reference. `calls/cpu_machine.py` does its work."""

from collections.abc import Awaitable, Callable

from kernelpad.executable.target import Adapter, Limits
from kernelpad.runtime.device import Command, DeviceError


class Cpu:
    """A `Device` that can hold no buffer, so that every array stays on the host."""

    adapter = Adapter("CPU reference", Limits(max_buffer_size=0))
    has_timestamps = False
    running = 0

    def __init__(self, pause: Callable[[], Awaitable[None]] | None = None) -> None:
        self._pause = pause
        self.tunings: dict[str, str] = {}

    async def submit(self, commands: list[Command]) -> None:
        if commands:
            raise DeviceError("the CPU reference has no device memory.")

    async def read(self, buffer: int, offset: int, into: memoryview) -> None:
        raise DeviceError("the CPU reference has no device memory.")

    async def finish(self) -> dict[int, float]:
        return {}

    async def wait(self) -> None:
        pass

    async def pause(self) -> None:
        if self._pause:
            await self._pause()
