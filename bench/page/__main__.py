"""Prints the page's figures in docs/speed.md."""

import argparse
import os
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from bench.page import cold_start, downloads, edits, time_loop
from bench.page.bench import Bench
from e2e.harness.hosting import HARNESS_INTERFACE
from tools.site import build_site

PARTS = {"downloads": downloads, "start": cold_start, "edits": edits, "loop": time_loop}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.page", description=__doc__)
    parser.add_argument("--only", choices=PARTS, action="append")
    chosen = parser.parse_args().only or PARTS
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        bench = Bench(playwright, site=Path(scratch, "site"), harness=Path(scratch, "harness"))
        build_site(bench.site)
        build_site(bench.harness, HARNESS_INTERFACE)
        with bench.fresh_page() as page:
            print(f"{page.evaluate('navigator.userAgent')}, {os.cpu_count()} cores\n")
        print("| What | Measured | Compared with | Ratio |\n|---|---|---|---|")
        for name in chosen:
            for row in PARTS[name].measure(bench):
                print(f"| {' | '.join(row)} |", flush=True)


main()
