"""An instance of a module of serial code, in Wasmtime."""

from functools import cache, lru_cache
from typing import cast

import wasmtime

from kernelpad.executable.serial import PAGE


@cache
def _engine() -> wasmtime.Engine:
    config = wasmtime.Config()
    config.parallel_compilation = False  # Its threads would not survive a fork.
    return wasmtime.Engine(config)


@lru_cache(16)
def _compiled(module: bytes) -> wasmtime.Module:
    return wasmtime.Module(_engine(), module)


class NativeInstance:
    def __init__(self, module: bytes) -> None:
        self._store = wasmtime.Store(_engine())
        exports = wasmtime.Instance(self._store, _compiled(module), []).exports(self._store)
        self._run = cast(wasmtime.Func, exports["run"])
        self._memory = cast(wasmtime.Memory, exports["memory"])
        self._bytes = self._view()

    def _view(self) -> memoryview:
        """It stays good as the memory grows, for all 4 GiB are reserved."""
        return memoryview(self._memory.get_buffer_ptr(self._store)).cast("B")

    @property
    def size(self) -> int:
        return self._memory.data_len(self._store)

    def reserve(self, end: int) -> None:
        if end > len(self._bytes):
            try:
                self._memory.grow(self._store, max(0, -((self.size - end) // PAGE)))
            except wasmtime.WasmtimeError:
                raise MemoryError from None
            self._bytes = self._view()

    def write(self, address: int, data: memoryview) -> None:
        self._bytes[address : address + len(data)] = data

    def read(self, address: int, into: memoryview) -> None:
        into[:] = self._bytes[address : address + len(into)]

    def run(self, routine: int) -> int:
        return self._run(self._store, routine)
