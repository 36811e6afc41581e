"""Tells the page what a call prints while it runs, so that Stop does not lose it."""

import asyncio
from collections.abc import Callable

from kernelpad.runtime.session import Output

# So many writes are told at once, in case the worker then hangs. A flood is told in batches.
_BURST, _BATCH_SECONDS = 64, 0.05


class ToldOutput(Output):
    def __init__(self, tell: Callable[[str], object]) -> None:
        super().__init__()
        self._tell, self._burst = tell, _BURST
        self._held: list[str] = []
        self._timer: asyncio.TimerHandle | None = None

    def write(self, text: str) -> None:
        super().write(text)
        self._timer = self._timer or asyncio.get_running_loop().call_later(
            _BATCH_SECONDS, self.flush
        )
        if self._burst:
            self._burst -= 1
            self._tell(text)
        else:
            self._held.append(text)

    def flush(self) -> None:
        if self._timer:
            self._timer.cancel()
        if self._held:
            self._tell("".join(self._held))
        self._held, self._burst, self._timer = [], _BURST, None
