"""Runs an example on the CPU reference, and draws what it leaves."""

import sys
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from kernelpad.calls.local import LocalRun
from kernelpad.calls.motion import Motion
from kernelpad.compiler import lower_text
from kernelpad.ir.diagnostics import KernelpadError
from kernelpad.runtime.buffers import Array
from kernelpad.runtime.steps import complete
from tools import canvas
from tools.examples import Example

MOST_BARS = 64
LEAST_SIDE = 8
MOST_POINTS = 512
MOST_CHARACTERS = 200
MOST_BYTES = 90_000  # Every visitor stores the pictures for offline use.
_COLOUR_MAPS = {"heatmap": "COLOUR_MAP", "diverging": "DIVERGING_ON_LIGHT"}


class Shown(NamedTuple):
    name: str
    values: Array
    view: dict[str, Any]
    """As the entry declares it."""
    arrows: list[Array]
    """The parts across and down of those that lie over it, if any."""


def draw(example: Example, file: Path) -> dict[str, Any]:
    """Describes the picture for the template. Pixels go to `file`, a WebP."""
    try:
        shown = _run(example)
    except KernelpadError as failure:
        sys.exit(f"{example.path}: {failure}")
    when = f" after {example.calls} calls" if example.calls > 1 else ""
    when += "".join(f" with %{name} = {value}" for name, value in example.inputs.items())
    if isinstance(shown, str):
        text, caption = shown.strip()[:MOST_CHARACTERS], f"the output{when}"
        return {"kind": "text", "caption": caption, "text": text, "alt": f"It prints {text}"}

    name, size = shown.name, " \N{MULTIPLICATION SIGN} ".join(map(str, shown.values.shape))
    values = np.atleast_1d(shown.values.squeeze()).astype(np.float64)
    if not values.size or not np.isfinite(values).all():
        sys.exit(f"{example.path}: {name} is empty or not finite{when}, so it makes no picture.")
    kind, ends = shown.view.get("kind") or _usual_kind(values.shape), shown.view.get("range")
    if kind == "arrows":
        parts = shown.arrows or _components(values)
        kind, values, shown = "heatmap", np.hypot(*parts), shown._replace(arrows=parts)
    if kind == "image":
        if shown.values.itemsize == 1:
            values, ends = values % 256, ends or (0, 255)
        if values.ndim == 3 and values.shape[-1] not in (3, 4):
            values = np.moveaxis(values, 0, -1)
        image = canvas.photo(_levels(values, *ends or (0, 255 if values.max() > 32 else 1)))
        subject, picture = "Picture of", _saved(image, file)
    elif kind == "points":
        image = canvas.stars(_levels(values, *ends or (values.min(), values.max())))
        subject, picture = "Points of", _saved(image, file)
    elif kind in _COLOUR_MAPS:
        subject = "Heat map of" + " the middle slice of" * (values.ndim > 2)
        picture = _heat_map(values[tuple(n // 2 for n in values.shape[:-2])], kind, shown, file)
    elif kind == "bars":
        subject, picture = "Bar chart of", _bars(values)
    else:
        subject, picture = "Line plot of", _line(values)
    alt = f"{subject} {name}, of size {size}{when}"
    if "low" in picture:
        alt += f", with values from {picture['low']} to {picture['high']}"
    return {**picture, "caption": name + when, "alt": alt}


def _run(example: Example) -> Shown | str:
    """Calls it as Play does. Gives the array that the playground opens on, or else the output."""
    program = lower_text(example.source)
    entry = program.entry(None)
    names = {f"result{n}": "the result" for n in range(len(entry.results))}
    names |= {f"arg{n}": f"%{parameter.name}" for n, parameter in enumerate(entry.parameters)}
    if unknown := example.inputs.keys() - {each.name for each in entry.parameters}:
        sys.exit(f"{example.path}: @{entry.name} has no argument %{min(unknown)}.")
    inputs = [example.inputs.get(each.name) for each in entry.parameters]
    with LocalRun(program, entry, inputs, where="cpu") as run:
        motion = Motion(run.session)
        for _ in range(example.calls):
            run.output.take()
            complete(motion.call())
        arrays, views = run.session.arrays, entry.views
        arrows = [run.read(key, arrays[key]) for key in views if views[key]["kind"] == "arrows"]
        if len(arrows) == 1:
            arrows = _components(arrows[0])
        for key in (*views, *names):
            if key in arrays and example.shown in (None, names[key]):
                return Shown(names[key], run.read(key, arrays[key]), views.get(key, {}), arrows)
        if example.shown:
            sys.exit(f"{example.path}: @{entry.name} has no array {example.shown} to draw.")
        return run.output.take()


def _usual_kind(shape: tuple[int, ...]) -> str:
    """As `usualPicture` in display/kinds.js."""
    depth, rows, columns = (0, 0, *shape)[-3:]
    if len(shape) < 2:
        return "bars" if columns <= MOST_BARS else "line"
    if min(depth, rows) >= LEAST_SIDE and columns <= 4:
        return "arrows" if columns == 2 else "image"
    if depth == 3 and min(rows, columns) >= LEAST_SIDE:
        return "image"
    return "points" if rows >= LEAST_SIDE and columns in (2, 3) else "heatmap"


def _components(field: Array) -> list[Array]:
    return [*np.moveaxis(field, -1 if field.shape[-1] == 2 else 0, 0)]


def _limits(values: Array) -> dict[str, str]:
    """To three figures of the larger one."""
    unit = 10 ** (np.floor(np.log10(np.abs(values).max() or 1)) - 2)
    low, high = (f"{round(end / unit) * unit:g}" for end in (values.min(), values.max()))
    return {"low": low, "high": high}


def _levels(values: Array, low: float, high: float) -> Array:
    return (values - low) / (high - low) if high > low else np.full(values.shape, 0.5)


def _saved(image: Image.Image, file: Path, is_exact: bool = False) -> dict[str, Any]:
    image = image.convert("RGB")
    for quality in 92, 70:
        image.save(file, lossless=is_exact, quality=quality)
        if is_exact or file.stat().st_size <= MOST_BYTES:
            return {"kind": "image", "width": image.width, "height": image.height}
    return _saved(image.resize((image.width * 7 // 8, image.height * 7 // 8)), file)


def _heat_map(values: Array, kind: str, shown: Shown, file: Path) -> dict[str, Any]:
    own = (-abs(values).max(), abs(values).max()) if kind == "diverging" else None
    low, high = shown.view.get("range") or own or (values.min(), values.max())
    stride, colours = -(-max(values.shape) // canvas.SIDE), canvas.colour_map(_COLOUR_MAPS[kind])
    image = canvas.shaded(_levels(values[::stride, ::stride], low, high), colours)
    if shown.arrows:
        image = canvas.with_arrows(image, *shown.arrows)
    saved = _saved(image, file, is_exact=not shown.arrows)
    return {**saved, "kind": "heatmap", "colours": colours, **_limits(np.array([low, high]))}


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
