"""Times exported modules under Node on Dawn: the first step, and a large grid beside wgpu-py."""

import argparse
import json
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

import kernelpad
from kernelpad.benchmark.cases import Case
from kernelpad.benchmark.measure import measure
from kernelpad.benchmark.problems import Stencil
from kernelpad.runtime.native import native_device
from kernelpad.runtime.steps import complete

EXAMPLE = Path(__file__).resolve().parents[2] / "static/examples/01-heat.mlir"
CHECKED_STEPS, CORNER = 50, 12


def on_dawn(packed: Path | None, problem: Stencil, seconds: float) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as scratch:
        if packed is None:
            from bench.dawn.pack import pack_node

            pack_node(packed := Path(scratch))
        kernelpad.compile(EXAMPLE.read_text()).export(Path(scratch, "example.mjs"))
        kernelpad.compile(problem.text).export(Path(scratch, "large.mjs"))
        node, dawn = (packed.resolve() / name for name in ("node", "dawn.node"))
        numbers = map(str, (seconds, CHECKED_STEPS, CORNER))
        command = [node, Path(__file__).with_name("driver.mjs"), dawn, scratch, *numbers]
        return json.loads(subprocess.check_output(command, text=True).splitlines()[-1])


def expected_corner(case: Case) -> np.ndarray:
    """From as much of the driver's starting grid as can reach it."""
    side = CORNER + CHECKED_STEPS * case.order
    part = replace(case, shape=tuple(min(size, side) for size in case.shape))
    rows, columns = np.indices(part.padded_shape, np.int64)
    start = (rows * case.padded_shape[1] + columns) * 7919 % 1009 / 1009
    return part.reference([start, start], CHECKED_STEPS)[0][:CORNER, :CORNER]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.exported", description=__doc__)
    parser.add_argument("--size", type=int, default=8192, help="the side of the large grid")
    parser.add_argument("--seconds", type=float, default=2, help="of timing, for each rate")
    parser.add_argument("--packed", type=Path, help="a folder made by python -m bench.dawn.pack")
    options = parser.parse_args()
    if not options.seconds > 0 or options.size < CORNER:
        parser.error(f"--seconds must be positive, and --size at least {CORNER}")
    problem = Stencil(case := Case("heat", (options.size, options.size), 2))
    found = on_dawn(options.packed, problem, options.seconds)
    if not np.allclose(found["corner"], expected_corner(case), 1e-4):
        sys.exit("The exported module's answer is wrong.")
    exported = found["stepsPerSecond"] * problem.work
    native = complete(measure(problem, native_device(), options.seconds)).rate
    print(f"On {found['adapter']}:")
    print(f"From a device to the heat example's first result: {found['firstStep']:.0f} ms")
    print(f"{case.name}: {exported:.5g} {problem.unit} exported, {native:.5g} on wgpu-py", end="")
    print(f", a ratio of {exported / native:.2f}")


if __name__ == "__main__":
    main()
