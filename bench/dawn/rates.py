"""The same measure for Dawn and for wgpu-py. This file runs both in Pyodide and natively."""

import json
import sys
from collections.abc import Awaitable, Callable, Iterable
from typing import Any

from kernelpad.benchmark.measure import WrongAnswer, measure
from kernelpad.benchmark.problems import parse
from kernelpad.ir.diagnostics import KernelpadError
from kernelpad.runtime.device import Device


async def rates(device: Device, cases: Iterable[str], seconds: float) -> dict[str, float]:
    """Leaves out a case that fails, having said why."""
    print(device.adapter, file=sys.stderr, flush=True)
    found: dict[str, float] = {}
    for name in cases:
        try:
            result = await measure(problem := parse(name), device, seconds)
            found[name] = result.rate
            outcome = f"{result.rate:.4g} {problem.unit}, error {result.error:.0e}"
        except (KernelpadError, WrongAnswer) as failure:
            outcome = f"failed: {failure}"
        print(f"  {name}: {outcome}", file=sys.stderr, flush=True)
    return found


async def in_pyodide(
    connect: Callable[[], Awaitable[Any]], cases: Iterable[str], seconds: float
) -> None:
    from kernelpad.runtime.browser import Connector

    print(json.dumps(await rates(await Connector(connect)(), cases, seconds)), flush=True)
