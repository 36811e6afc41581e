"""Runs programs through the page's worker, and so through Chromium's shader compiler, Tint."""

import base64
import io
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from playwright.sync_api import Page

RUN = """async ([setup, blobs]) => {
  const opened = await client.open(setup, blobs.map((text) => Uint8Array.fromBase64(text)));
  if (!opened.ok) return [{ ...opened, stdout: "", results: [], dispatches: 0 }, {}];
  const outcome = await client.call({ scalars: {}, timeline: true });
  const files = {};
  for (const { id } of outcome.ok ? outcome.arrays : []) {
    files[id] = (await client.save({ array: id })).toBase64();
  }
  return [outcome, files];
}"""


@dataclass(frozen=True)
class Ran:
    outcome: dict[str, Any]
    """`Outcome` of protocol.ts; if `open` failed, its diagnostics with no output."""
    arrays: dict[str, np.ndarray]
    """`arg0`, …, `result0`, …, as they are after the call."""


class Tint:
    def __init__(self, page: Page) -> None:
        self.page = page

    def __call__(
        self, source: str, *inputs: object, entry: str | None = None, **launch: Sequence[int]
    ) -> Ran:
        """An input is an array, a number, an `Input` of protocol.ts, or None for the default.

        `launch` is `grid` and `block`.
        """
        blobs: list[str] = []

        def to_input(value: object) -> object:
            if isinstance(value, np.ndarray):
                np.save(file := io.BytesIO(), value)
                blobs.append(base64.b64encode(file.getvalue()).decode())
                return {"npy": len(blobs) - 1}
            return value if isinstance(value, dict | None) else {"value": str(value).lower()}

        setup = {"source": source, "entry": entry, "inputs": list(map(to_input, inputs)), **launch}
        outcome, files = self.page.evaluate(RUN, [setup, blobs])
        arrays = {name: np.load(io.BytesIO(base64.b64decode(npy))) for name, npy in files.items()}
        return Ran(outcome, arrays)
