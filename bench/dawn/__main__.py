"""Times Kernelpad as the page runs it, in Pyodide on Chrome's Dawn, and beside that on wgpu-py."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from bench.dawn.rates import rates
from kernelpad.benchmark.problems import parse
from kernelpad.runtime.native import native_device
from kernelpad.runtime.steps import complete

ROOT = Path(__file__).resolve().parents[2]
LARGE_CASES = [
    "heat-8192x8192-o2",
    "heat-8192x8192-o8",
    "heat-512x512x512-o2",
    "heat-512x512x512-o8",
    "wave-512x512x512-o8",
    "product-4096",
    "attention-4096",
    "sort-16777216",
]


def on_dawn(packed: Path | None, cases: list[str], seconds: float) -> dict[str, float]:
    if packed is None:
        from bench.dawn.pack import pack

        with tempfile.TemporaryDirectory() as scratch:
            pack(Path(scratch))
            return on_dawn(Path(scratch), cases, seconds)
    command = [packed.resolve() / "node", packed / "host.mjs", ROOT, str(seconds), *cases]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    return json.loads(done.stdout.splitlines()[-1]) if done.returncode == 0 else {}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.dawn", description=__doc__)
    parser.add_argument(
        "cases", nargs="*", default=LARGE_CASES, help="stencils, or the likes of softmax-8192"
    )
    parser.add_argument("--seconds", type=float, default=2, help="of timing, for each rate")
    parser.add_argument("--packed", type=Path, help="a folder made by python -m bench.dawn.pack")
    options = parser.parse_args()
    if not options.seconds > 0:
        parser.error("--seconds must be positive")
    try:
        units = {name: parse(name).unit for name in options.cases}
    except ValueError as error:
        parser.error(str(error))
    dawn = on_dawn(options.packed, options.cases, options.seconds)
    native = complete(rates(native_device(), options.cases, options.seconds))
    print("| Case | Unit | Page on Dawn | wgpu-py | Ratio |\n|---|---|--:|--:|--:|")
    for name, unit in units.items():
        cells = [f"{side[name]:.5g}" if name in side else "failed" for side in (dawn, native)]
        ratio = f"{dawn[name] / native[name]:.2f}" if name in dawn and name in native else ""
        print(f"| {' | '.join([name, unit, *cells, ratio])} |")
    sys.exit(min(len(dawn), len(native)) < len(units))


if __name__ == "__main__":
    main()
