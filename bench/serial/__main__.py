"""Times serial host code beside the same loops in C at -O2, natively and in the page."""

import argparse
import ctypes
import math
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import kernelpad

FOLDER = Path(__file__).parent
SOURCE = (FOLDER / "programs.mlir").read_text()
SIZES = {
    "shuffle": 100_000_000,
    "sieve": 30_000_000,
    "fibonacci": 38,
    "queens": 11,
    "collatz": 500_000,
    "insertion_sort": 30_000,
    "gauss_seidel": 200_000,
    "monte_carlo": 5_000_000,
    "rows": 10_000_000,
    "logistic_f16": 10_000_000,
    "printing": 200_000,
}
FLOATING = ("gauss_seidel", "monte_carlo", "logistic_f16")
ROUNDS = 3
CALL = """async () => {
  const outcome = await client.call({ scalars: {}, timeline: false });
  if (!outcome.ok) throw new Error(outcome.diagnostics.at(-1).message);
  return outcome.results[0].text;
}"""

# Readies an entry for a size. Gives a call of it, and the clock of the process that does the work.
Runner = Callable[[str, int], tuple[Callable[[], float], Callable[[], float]]]


def in_c(scratch: Path) -> Runner:
    built = scratch / "programs.so"
    flags = ["-O2", "-ffp-contract=off", "-shared", "-fPIC"]
    subprocess.run(["cc", *flags, FOLDER / "programs.c", "-o", built, "-lm"], check=True)
    library = ctypes.CDLL(str(built))

    def ready(name: str, size: int):
        library_function = getattr(library, name)
        library_function.restype = ctypes.c_double if name in FLOATING else ctypes.c_int64
        return lambda: library_function(ctypes.c_int64(size)), time.process_time

    return ready


def natively() -> Runner:
    program = kernelpad.compile(SOURCE)
    return lambda name, size: (lambda: program.run(size, entry=name).value, time.process_time)


@contextmanager
def in_page(scratch: Path) -> Iterator[Runner]:
    from playwright.sync_api import sync_playwright

    from e2e.harness.hosting import HARNESS_INTERFACE, serving
    from tools.site import build_site
    from tools.system import CHROMIUM, CHROMIUM_FLAGS

    build_site(site := scratch / "site", HARNESS_INTERFACE)
    with sync_playwright() as playwright, serving(site) as server:
        browser = playwright.chromium.launch(
            executable_path=CHROMIUM.require(), args=CHROMIUM_FLAGS
        )
        page, session = browser.new_page(), browser.new_browser_cdp_session()
        page.goto(server.url)
        page.evaluate("startClient()")

        def clock() -> float:
            processes = session.send("SystemInfo.getProcessInfo")["processInfo"]
            return sum(each["cpuTime"] for each in processes if each["type"] == "renderer")

        def ready(name: str, size: int):
            setup = {"source": SOURCE, "entry": name, "inputs": [{"value": str(size)}]}
            page.evaluate("setup => client.open(setup)", setup)
            return lambda: float(page.evaluate(CALL)), clock

        yield ready


def measure(runner: Runner, name: str) -> tuple[float, float]:
    """The result, and the least CPU seconds of a few calls."""
    call, clock = runner(name, SIZES[name])
    result, seconds = 0.0, math.inf
    for _ in range(ROUNDS):
        start, result = clock(), call()
        seconds = min(seconds, clock() - start)
    return result, seconds


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.serial", description=__doc__)
    parser.add_argument("--only", choices=SIZES, action="append")
    parser.add_argument("--no-page", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        baseline, runners = in_c(Path(scratch)), {"Natively": natively()}
        if not options.no_page:
            runners["In the page"] = stack.enter_context(in_page(Path(scratch)))
        print(f"| Program | C | {' | '.join(runners)} |\n|---|---|{'---|' * len(runners)}")
        for name in options.only or SIZES:
            wanted, least = measure(baseline, name)
            cells = [f"`{name}`", f"{least * 1000:.0f} ms"]
            for where, runner in runners.items():
                result, seconds = measure(runner, name)
                if not math.isclose(result, wanted, rel_tol=1e-12):
                    raise SystemExit(f"{where}, {name} gives {result}, and C gives {wanted}.")
                cells.append(f"{seconds * 1000:.0f} ms: {seconds / least:.1f} times")
            print(f"| {' | '.join(cells)} |", flush=True)


main()
