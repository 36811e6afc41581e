"""The worker's handle on `Page`. Each answer is a pair: an error's text or None, then the value.

An answer that is a module's name means that the request must be made again once that is installed.
"""

import asyncio
import gc
import sys
from typing import Any

from pyodide.ffi import to_js

# Importing makes a great many objects that live for ever; looking for garbage among them is waste.
gc.disable()
from kernelpad.ir.diagnostics import KernelpadError, owning_faults  # noqa: E402
from kernelpad.page.door import Page  # noqa: E402
from kernelpad.runtime.browser import Connector  # noqa: E402

gc.freeze()
gc.enable()


class NotDownloaded(BaseException):
    """Not an `Exception`, so that nothing takes it for a fault of the program's."""


class AbsentModules:
    """An import cannot wait for a download, so it ends the request."""

    def __init__(self, names: Any) -> None:
        self.names = set(names)

    def find_spec(self, name: str, *_: Any) -> None:
        if name in self.names:
            raise NotDownloaded(name)


class Bridge:
    def __init__(self, connect: Any, absent: Any, printed: Any) -> None:
        self._absent = AbsentModules(absent)
        sys.meta_path.insert(0, self._absent)
        self._page = Page(Connector(connect), printed)
        self._running: asyncio.Task[Any] | None = None

    def admit(self, modules: Any) -> None:
        self._absent.names -= set(modules)

    def ask(self, method: str, request: str) -> Any:
        try:
            with owning_faults():
                return to_js([None, self._page.ask(method, request)])
        except NotDownloaded as absent:
            return str(absent)
        except Exception as error:
            return _failure(error)

    async def do(self, method: str, request: str, blobs: Any) -> Any:
        self._running = asyncio.current_task()
        try:
            files = [blob.to_bytes() for blob in blobs]
            with owning_faults():
                return to_js([None, await self._page.do(method, request, blobs=files)])
        except NotDownloaded as absent:
            return str(absent)
        except (Exception, asyncio.CancelledError) as error:
            return _failure(error)
        finally:
            self._running = None

    async def cancel(self) -> None:
        """Asynchronous, so that it takes its turn after a `do` that has not started yet."""
        if self._running:
            self._running.cancel()


def _failure(error: BaseException) -> Any:
    message = error.diagnostic.message if isinstance(error, KernelpadError) else str(error)
    return to_js([message or type(error).__name__, None])


Bridge  # noqa: B018 (the value of this script)
