"""From navigation to the first WGSL on screen, beside stock Pyodide starting in a worker."""

import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from bench.page.bench import Bench, Row, compare, medians
from e2e.harness.hosting import serving
from tools.python_bundle import PYODIDE

STOCK_WORKER = """import { loadPyodide } from "./pyodide.mjs";
await loadPyodide();
postMessage("started");"""
STOCK_PAGE = """<!doctype html><script>
globalThis.finished = new Promise((resolve) => {
  new Worker("worker.js", { type: "module" }).onmessage = () => resolve(performance.now());
});
</script>"""
WATCH_FOR_WGSL = """globalThis.finished = new Promise((resolve) => {
  const check = () => {
    if (document.querySelector("[aria-label=WGSL]")?.textContent.includes("@")) {
      resolve(performance.now());
    }
  };
  new MutationObserver(check).observe(document, { childList: true, subtree: true });
});"""


def measure(bench: Bench) -> Iterator[Row]:
    def start(url: str, watcher: str = "") -> float:
        with bench.fresh_page() as page:
            page.add_init_script(watcher or ";")
            page.wait_for_timeout(1000)  # for the browser's own start to end
            page.goto(url)
            return page.evaluate("finished")

    with tempfile.TemporaryDirectory() as scratch:
        stock = shutil.copytree(PYODIDE, Path(scratch, "stock"))
        (stock / "index.html").write_text(STOCK_PAGE)
        (stock / "worker.js").write_text(STOCK_WORKER)
        with serving(bench.site) as ours, serving(stock) as theirs:
            times = medians(7, lambda: start(ours.url, WATCH_FOR_WGSL), lambda: start(theirs.url))
    yield compare("Cold start to first WGSL", times[0], "stock Pyodide", times[1])
