"""Runs an example on the CPU reference, and draws what it leaves."""

import sys
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageColor

from kernelpad.calls.local import LocalRun
from kernelpad.compiler import lower_text
from kernelpad.ir.diagnostics import KernelpadError
from kernelpad.runtime.buffers import Array
from tools.examples import Example

MOST_BARS = 64
MOST_POINTS = 512
MOST_PIXELS = 512  # Along one side.
MOST_CHARACTERS = 200
SHADES = 128


def draw(example: Example, colours: list[str], png: Path) -> dict[str, Any]:
    """Describes the picture for the template. A heat map's pixels go to `png`."""
    try:
        name, shown = _run(example)
    except KernelpadError as failure:
        sys.exit(f"{example.path}: {failure}")
    when = f" after {example.calls} calls" if example.calls > 1 else ""
    if isinstance(shown, str):
        text = shown.strip()[:MOST_CHARACTERS]
        return {"kind": "text", "caption": name + when, "text": text, "alt": f"It prints {text}"}

    size = " \N{MULTIPLICATION SIGN} ".join(map(str, shown.shape))
    values = np.atleast_1d(shown.squeeze()).astype(np.float64)
    if not values.size or not np.isfinite(values).all():
        sys.exit(f"{example.path}: {name} is empty or not finite{when}, so it makes no picture.")
    if values.ndim > 2:
        subject = f"Heat map of the middle slice of {name}"
        picture = _heat_map(values[tuple(n // 2 for n in values.shape[:-2])], colours, png)
    elif values.ndim == 2:
        subject, picture = f"Heat map of {name}", _heat_map(values, colours, png)
    elif len(values) <= MOST_BARS:
        subject, picture = f"Bar chart of {name}", _bars(values)
    else:
        subject, picture = f"Line plot of {name}", _line(values)
    alt = f"{subject}, of size {size}{when}, with values from {picture['low']} to {picture['high']}"
    return {**picture, "caption": name + when, "alt": alt}


def _run(example: Example) -> tuple[str, Array | str]:
    """Calls it as Play does. Gives the array that the playground opens on, or else the output."""
    program = lower_text(example.source)
    entry = program.entry(None)
    with LocalRun(program, entry, [], where="cpu") as run:
        for _ in range(example.calls):
            run.output.take()
            run.call()
        views = run.session.arrays
        names = {"result0": "the result"}
        names |= {f"arg{n}": f"%{parameter.name}" for n, parameter in enumerate(entry.parameters)}
        for key, name in names.items():
            if key in views and example.shown in (None, name):
                return name, run.read(key, views[key])
        if example.shown:
            sys.exit(f"{example.path}: @{entry.name} has no array {example.shown} to draw.")
        return "the output", run.output.take()


def _limits(values: Array) -> dict[str, str]:
    """To three figures of the larger one."""
    unit = 10 ** (np.floor(np.log10(np.abs(values).max() or 1)) - 2)
    low, high = (f"{round(end / unit) * unit:g}" for end in (values.min(), values.max()))
    return {"low": low, "high": high}


def _levels(values: Array, low: float, high: float) -> Array:
    return (values - low) / (high - low) if high > low else np.full(values.shape, 0.5)


def _heat_map(values: Array, colours: list[str], png: Path) -> dict[str, Any]:
    stride = -(-max(values.shape) // MOST_PIXELS)
    levels = _levels(values[::stride, ::stride], values.min(), values.max())
    stops = np.array([ImageColor.getrgb(colour) for colour in colours])
    places = np.linspace(0, len(stops) - 1, SHADES)
    palette = np.column_stack([np.interp(places, range(len(stops)), each) for each in stops.T])
    image = Image.fromarray(np.rint(levels * (SHADES - 1)).astype(np.uint8))
    image.putpalette(np.rint(palette).astype(np.uint8).tobytes())
    image.save(png, optimize=True)
    return {"kind": "heatmap", "width": image.width, "height": image.height, **_limits(values)}


def _heights(values: Array) -> tuple[Array, float]:
    """Of the values and of zero, down from the top of a box of 100 by 100."""
    with_zero = np.append(values, 0)
    *heights, zero = 100 - 100 * _levels(with_zero, with_zero.min(), with_zero.max())
    return np.array(heights), round(float(zero), 1)


def _bars(values: Array) -> dict[str, Any]:
    heights, zero = _heights(values)
    pitch = 100 / len(values)
    path = "".join(
        f"M{(n + 0.1) * pitch:.2f} {zero}V{y:.1f}h{0.8 * pitch:.2f}V{zero}z"
        for n, y in enumerate(heights)
    )
    return {"kind": "bars", "path": path, "zero": zero, **_limits(values)}


def _line(values: Array) -> dict[str, Any]:
    heights, zero = _heights(values)
    heights = heights[:: -(-len(values) // MOST_POINTS)]
    points = zip(np.linspace(0, 100, len(heights)), heights, strict=True)
    path = "M" + " ".join(f"{x:.1f} {y:.1f}" for x, y in points)
    return {"kind": "line", "path": path, "zero": zero, **_limits(values)}
