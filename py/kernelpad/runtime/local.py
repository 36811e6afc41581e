"""A session on this machine's own device, behind calls that block."""

from collections.abc import Callable, Coroutine, Sequence
from typing import Any, Self, TypeVar

import numpy as np

from kernelpad.compiler import Compiled
from kernelpad.core.diagnostics import error
from kernelpad.core.types import name_of
from kernelpad.frontend.entries import Entry
from kernelpad.runtime.buffers import HOST_DTYPES, Array, View
from kernelpad.runtime.device import DeviceError
from kernelpad.runtime.native import native_device
from kernelpad.runtime.session import Output, Session

Value = TypeVar("Value")


def _complete(work: Coroutine[Any, Any, Value]) -> Value:
    """The native device never suspends, so this needs no event loop and works inside one."""
    try:
        work.send(None)
    except StopIteration as done:
        return done.value
    raise AssertionError("the native device suspended")


class LocalRun:
    def __init__(
        self,
        compiled: Compiled,
        entry: Entry,
        arguments: Sequence[Any],
        grid: Sequence[int] | None = None,
        block: Sequence[int] | None = None,
        print: Callable[[str], Any] | None = None,
    ) -> None:
        try:
            device = native_device()
        except DeviceError as failure:
            raise error(None, f"WebGPU failed: {failure}") from None
        self.output = Output()
        self.session = Session(
            compiled, entry, arguments, device, print or self.output.write, grid, block
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        _complete(self.session.close())

    @property
    def dispatches(self) -> int:
        return self.session.machine.queue.dispatches

    def call(self) -> None:
        _complete(self.session.call())
        _complete(self.session.finish())

    def read(self, view: View) -> Array:
        return _complete(self.session.read(view))

    def results(self) -> tuple[Any, ...]:
        return tuple(self.read(v) if isinstance(v, View) else v for v in self.session.results)

    def everything(self) -> dict[str, Array]:
        """Each array argument as it ends, and each result."""
        found = {name: self.read(view) for name, view in self.session.arrays.items()}
        types = self.session.entry.function.function_type.outputs
        for number, (type, value) in enumerate(zip(types, self.session.results, strict=True)):
            if isinstance(value, int | float):
                found[f"result{number}"] = np.array(value, HOST_DTYPES[name_of(type)])
        return found

    def update(self, arguments: Sequence[Any]) -> None:
        """Writes what the program changed back to the caller's arrays."""
        for position, given in enumerate(arguments):
            view = self.session.arrays.get(f"arg{position}")
            if view and given is not None and given.flags.writeable:
                final = self.read(view)
                if not np.may_share_memory(final, given):
                    # An f64 array that was only read must not come back rounded.
                    is_changed = given.dtype == final.dtype or final != given.astype(final.dtype)
                    np.copyto(given, final, "unsafe", where=is_changed)
