"""From an edit to its WGSL, beside the front end's parse, verify and print of the same text."""

import itertools
from collections.abc import Iterator
from pathlib import Path

from playwright.sync_api import Page

from bench.page.bench import Bench, Row, compare, medians, wait_for_state
from e2e.harness.hosting import serving
from kernelpad.benchmark.cases import Case
from kernelpad.benchmark.mlir import program
from kernelpad.link import make_link

PROGRAMS = {
    "tiled matmul": Path(__file__).with_name("matmul.mlir").read_text(),
    "order-2 heat stencil": program(Case.parse("heat-256x256-o2")),
}

TIMERS = """
import io, json, time
from xdsl.printer import Printer
from kernelpad.read.parser import SourceParser
from kernelpad.read.verify import verify
from kernelpad.page.door import Page

page = Page(None)

def front_end(source):
    start = time.perf_counter()
    module = SourceParser(source).read()
    verify(module, {})
    Printer(io.StringIO()).print_op(module)
    return 1000 * (time.perf_counter() - start)

def compiler(source):
    start = time.perf_counter()
    answer = page.ask("compile", json.dumps({"source": source}))
    ms = 1000 * (time.perf_counter() - start)
    assert json.loads(answer)["ok"], answer
    return ms
"""

# The key renames the first function, whose kernels are named after it.
WATCH_NEXT_EDIT = """() => {
  const region = document.querySelector("[aria-label=WGSL]");
  const before = region.textContent;
  let pressed;
  addEventListener("keydown", ({ timeStamp }) => { pressed = timeStamp; }, { once: true });
  globalThis.shown = new Promise((resolve) => {
    const check = () => region.textContent !== before && resolve(performance.now() - pressed);
    const changes = { childList: true, subtree: true, characterData: true };
    new MutationObserver(check).observe(region, changes);
  });
}"""


def measure(bench: Bench) -> Iterator[Row]:
    for name, source in PROGRAMS.items():
        compiler, front_end = _in_python(bench, source)
        against = "parse, verify and print"
        yield compare(f"Edited text to WGSL, {name}", compiler, against, front_end)
        yield compare(f"Key to WGSL on screen, {name}", _by_key(bench, source), against, front_end)


def _in_python(bench: Bench, source: str) -> list[float]:
    edits = itertools.count()

    def timed(page: Page, function: str) -> float:
        edited = f"{source}// {next(edits)}"
        return page.evaluate("([f, text]) => pyodide.globals.get(f)(text)", [function, edited])

    with serving(bench.harness) as server, bench.fresh_page() as page:
        page.goto(server.url)
        page.evaluate("startPython()")
        page.evaluate("code => pyodide.runPython(code)", TIMERS)
        trials = (lambda: timed(page, "compiler"), lambda: timed(page, "front_end"))
        return medians(21, *trials, warm_up=5)


def _by_key(bench: Bench, source: str) -> float:
    def press(page: Page) -> float:
        page.wait_for_timeout(500)
        page.evaluate(WATCH_NEXT_EDIT)
        page.keyboard.press("x")
        return page.evaluate("shown")

    with serving(bench.site) as server, bench.fresh_page() as page:
        page.goto(make_link(source, server.url))
        wait_for_state(page, "ready")
        page.get_by_role("textbox", name="MLIR source", exact=True).press("ControlOrMeta+Home")
        for _ in range(source.index("func.func @") + len("func.func @")):
            page.keyboard.press("ArrowRight")
        return medians(11, lambda: press(page), warm_up=5)[0]
