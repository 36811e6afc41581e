"""Compares naga, Tint and the CPU reference with mlir-runner on a range of seeds."""

import argparse
import gc
import sys
import time
from collections import Counter
from contextlib import ExitStack, contextmanager

from playwright.sync_api import sync_playwright

from e2e.harness.device import page_device
from kernelpad.executable.target import Limits
from kernelpad.runtime.native import native_device
from tests.generators.random_kernels.compare import answers, faults
from tests.generators.random_kernels.program import generate
from tools.system import CHROMIUM, CHROMIUM_FLAGS

_ENGINES = ("reference", "naga", "tint")
_BATCH = 25  # Twins for one run of mlir-runner.


@contextmanager
def _tint():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=CHROMIUM.require(), args=CHROMIUM_FLAGS
        )
        with browser, page_device(browser) as device:
            yield device


def main():
    parser = argparse.ArgumentParser(
        prog="python -m tests.generators.random_kernels", description=__doc__
    )
    parser.add_argument("first", type=int, help="the first seed")
    parser.add_argument("count", type=int, nargs="?", default=1)
    parser.add_argument("--on", nargs="+", choices=_ENGINES, default=_ENGINES)
    parser.add_argument("--show", choices=["text", "twin"], help="print a program and stop")
    given = parser.parse_args()
    if given.show:
        return print(getattr(generate(given.first), given.show), end="")

    gc.set_threshold(50_000)  # IR is many small objects; this saves a tenth of the time.
    agreed, seeds, start = Counter(), range(given.first, given.first + given.count), time.time()
    with ExitStack() as stack:
        makers = {
            "naga": lambda: native_device(Limits()),
            "tint": lambda: stack.enter_context(_tint()),
        }
        devices = {name: makers[name]() if name in makers else None for name in given.on}
        for at in range(0, len(seeds), _BATCH):
            programs = [generate(seed) for seed in seeds[at : at + _BATCH]]
            for program, expected in zip(programs, answers(programs), strict=True):
                for engine, found in faults(program, expected, devices):
                    agreed[engine] += not found
                    if found:
                        print(f"seed {program.seed}, {engine}: {'; '.join(found)}", flush=True)
            counts = ", ".join(f"{engine} {agreed[engine]}" for engine in devices)
            seconds = time.time() - start
            print(f"Agree, of {at + len(programs)}: {counts} ({seconds:.0f} s)", flush=True)
    return any(agreed[engine] < len(seeds) for engine in devices)


sys.exit(main())
