"""An instance of a module of serial code, in the browser's own engine."""

from js import Uint8Array, WebAssembly  # pyright: ignore[reportMissingImports]
from pyodide.ffi import JsException  # pyright: ignore[reportMissingImports]

from kernelpad.executable.serial import PAGE


class BrowserInstance:
    def __init__(self, module: bytes) -> None:
        (code := Uint8Array.new(len(module))).assign(module)
        try:
            exports = WebAssembly.Instance.new(WebAssembly.Module.new(code)).exports
        except JsException as failure:
            raise MemoryError if failure.name == "RangeError" else failure from None
        self._memory, self.run = exports.memory, exports.run

    @property
    def size(self) -> int:
        return self._memory.buffer.byteLength

    def reserve(self, end: int) -> None:
        try:
            if (pages := -((self.size - end) // PAGE)) > 0:
                self._memory.grow(pages)
        except JsException:
            raise MemoryError from None

    def write(self, address: int, data: memoryview) -> None:
        Uint8Array.new(self._memory.buffer, address, len(data)).assign(data)

    def read(self, address: int, into: memoryview) -> None:
        Uint8Array.new(self._memory.buffer, address, len(into)).assign_to(into)
