"""The contract between the runtime and a WebGPU implementation.

Commands are tuples of plain data, so that a batch crosses to JavaScript as one JSON text. They
take effect in order. Ids are chosen by the runtime and never reused on one device.

    ("buffer", id, bytes)                   zeroed; storage, uniform, copy source and destination
    ("destroy", id)                         forget any resource, once earlier commands are submitted
    ("write", buffer, offset, data)         `data` is a memoryview of bytes
    ("clear", buffer)
    ("copy", source, offset, target, offset, bytes)
    ("pipeline", id, code, entry_point, constants, bindings)
                                            `constants` maps override ids to values; each binding
                                            is "read-only-storage", "storage" or "uniform". A last
                                            True, for an adapter that may drop clamps, lets it
    ("group", id, pipeline, [(buffer, bytes), ...])
    ("launch", id, pipeline, group, offsets, x, y, z)
                                            names a dispatch; `offsets` holds the dynamic offset of
                                            the uniform binding, or nothing if there is none
    ("run", [launch, ...], timer)           dispatches in one compute pass, timed unless `timer`
                                            is None
"""

import re
from dataclasses import replace
from typing import Any, Protocol

from kernelpad.executable.target import Adapter, Limits

Command = tuple[Any, ...]

_VENDORS = {
    "apple": r"\bapple\b",
    "nvidia": r"nvidia|geforce",
    "amd": r"\bamd\b|radeon",
    "intel": r"\bintel\b",
}
_METAL_THREADS = 256


def vendor_in(description: str) -> str:
    return next(
        (name for name, words in _VENDORS.items() if re.search(words, description.lower())), ""
    )


def for_metal(limits: Limits) -> Limits:
    """For an engine that does not tell Metal the size of a workgroup, as only Tint does.

    Metal then lowers the limit of a kernel that needs many registers, and silently skips a
    dispatch that is over it. This many threads always run.
    """
    threads = min(_METAL_THREADS, limits.max_compute_invocations_per_workgroup)
    return replace(limits, max_compute_invocations_per_workgroup=threads)


class DeviceError(Exception):
    """WebGPU refused a command, or the device was lost.

    For a shader that does not compile, `pipeline` and `line` say where in the WGSL.
    """

    def __init__(self, message: str, pipeline: int | None = None, line: int | None = None) -> None:
        super().__init__(message)
        self.pipeline = pipeline
        self.line = line


class Device(Protocol):
    """An error may surface in any later call than the one that caused it, `finish` at the last."""

    adapter: Adapter
    has_timestamps: bool  # Without them, a timer takes the wall time of a submit and a wait.
    tunings: dict[str, str]  # The tuner's winners on this adapter, by fingerprint.

    @property
    def running(self) -> int:
        """How many of the latest batches are not known to have finished."""
        ...

    async def submit(self, commands: list[Command]) -> None:
        """Returns once the data is copied and at most a few batches are still running."""
        ...

    async def read(self, buffer: int, offset: int, into: memoryview) -> None:
        """Fills `into` once everything submitted has run."""
        ...

    async def wait(self) -> None:
        """Until no batch is running, even in Play, whose `finish` does not wait."""
        ...

    async def finish(self) -> dict[int, float]:
        """Waits for the device; gives the milliseconds of each timer used since the last call."""
        ...

    async def pause(self) -> None:
        """Lets the embedder run during long host code, so that it can cancel the run."""
        ...
