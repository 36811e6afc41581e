"""Paints arrays for the gallery, much as the playground's views do."""

import re
from functools import cache

import numpy as np
from PIL import Image, ImageColor, ImageDraw

from kernelpad.runtime.buffers import Array
from tools.paths import STYLE

SIDE = 768  # The most pixels, and those of a picture that has no grid of its own.
SHADES = 128
_ARROWS_ACROSS = 28
_OVERSAMPLING = 3


@cache
def colour_map(name: str) -> list[str]:
    """One of the playground's own."""
    style = STYLE.read_text(encoding="utf-8")
    return re.findall(r"#\w{6}", style.partition(f"{name} = [")[2].partition("]")[0])


def shaded(levels: Array, colours: list[str]) -> Image.Image:
    """Of levels from 0 to 1."""
    stops = np.array([ImageColor.getrgb(colour) for colour in colours])
    places = np.linspace(0, len(stops) - 1, SHADES)
    palette = np.column_stack([np.interp(places, range(len(stops)), each) for each in stops.T])
    image = Image.fromarray(np.rint(levels.clip(0, 1) * (SHADES - 1)).astype(np.uint8))
    image.putpalette(np.rint(palette).astype(np.uint8).tobytes())
    return image


def photo(levels: Array) -> Image.Image:
    """Of levels from 0 to 1, with any channels last."""
    image = Image.fromarray(np.rint(255 * levels.clip(0, 1)).astype(np.uint8))
    image.thumbnail((SIDE, SIDE))
    return image


def stars(levels: Array) -> Image.Image:
    """Of rows of x and y from 0 to 1. There is night to either side, for a wide frame to cut."""
    rows = SIDE * 3 // 4
    margin = (SIDE / rows - 1) / 2
    ends = [(0, 1), (-margin, 1 + margin)]
    counts = np.histogram2d(1 - levels[:, 1], levels[:, 0], (rows, SIDE), ends)[0]
    for axis in 0, 1:
        counts = counts + 0.4 * (np.roll(counts, 1, axis) + np.roll(counts, -1, axis))
    return shaded(1 - np.exp(-0.6 * counts), colour_map("GLOW_MAP"))


def with_arrows(under: Image.Image, across: Array, down: Array) -> Image.Image:
    rows, columns = across.shape
    scale = _OVERSAMPLING * SIDE / max(rows, columns)
    image = under.convert("RGB").resize((round(columns * scale), round(rows * scale)))
    pen, step = ImageDraw.Draw(image), max(1, max(rows, columns) // _ARROWS_ACROSS)
    arrows = (across + 1j * down)[step // 2 :: step, step // 2 :: step]
    arrows = arrows * (step * scale / (np.abs(arrows).max() or 1))
    for (row, column), arrow in np.ndenumerate(arrows):
        tip = complex(column + 0.5, row + 0.5) * step * scale + arrow / 2
        for start in 1, 0.35 + 0.2j, 0.35 - 0.2j:
            ends = [(end.real, end.imag) for end in (tip - start * arrow, tip)]
            pen.line(ends, "#14171b", width=_OVERSAMPLING + 1)
    return image.reduce(_OVERSAMPLING)
