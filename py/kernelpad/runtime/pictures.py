"""Pictures as arguments: the user's own, and a landscape for examples to start from."""

from collections.abc import Sequence

import numpy as np

from kernelpad.executable.signature import ArrayParameter
from kernelpad.ir.diagnostics import Fault
from kernelpad.ir.types import FLOAT_BITS, integer_range
from kernelpad.runtime.buffers import Array

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def picture_size(parameter: ArrayParameter, shape: Sequence[int]) -> tuple[int, int]:
    """The rows and columns of a picture that fills an array of that shape."""
    axes = parameter.picture
    if axes is None:
        raise Fault(
            f"%{parameter.name} is a {parameter.type}, which cannot hold a picture. Give it two "
            "axes, and perhaps 1, 3 or 4 channels before or after them, or choose other contents."
        )
    if axes.channels is not None and shape[axes.channels] not in (1, 3, 4):
        raise Fault(
            f"a picture for %{parameter.name} has 1, 3 or 4 channels, not {shape[axes.channels]}. "
            "Change its shape."
        )
    return shape[axes.rows], shape[axes.rows + 1]


def as_picture(parameter: ArrayParameter, rgba: Array, shape: Sequence[int]) -> Array:
    """`rgba` has bytes, in `picture_size`. Each item of a batch gets the picture."""
    axes = parameter.picture
    assert axes
    count = 1 if axes.channels is None else shape[axes.channels]
    levels = rgba.astype(np.float32)
    if count < 4:  # It lies on white.
        levels = 255 - (255 - levels[..., :3]) * (levels[..., 3:] / 255)
    if count == 1:
        levels = np.minimum(levels @ _LUMA, 255)[..., None]
    if axes.channels is None:
        levels = levels[..., 0]
    elif axes.channels < axes.rows:
        levels = np.moveaxis(levels, -1, 0)
    if parameter.stated in FLOAT_BITS:
        values = levels / 255
    else:  # An `i8` takes the bits.
        top = 255 if parameter.stated == "i8" else min(255, integer_range(parameter.stated)[1])
        values = np.rint(levels * (top / 255)).astype(np.uint8)
    return np.broadcast_to(values, shape).copy()


def landscape(rows: int, columns: int) -> Array:
    """A boat on a lake at sunset, as RGBA bytes. It has gradients, edges and fine grain."""
    y = ((np.arange(rows, dtype=np.float32) + 0.5) / max(rows, 1))[:, None]
    x = ((np.arange(columns, dtype=np.float32) + 0.5 - columns / 2) / max(rows, 1))[None, :]
    shore, pixel = 0.62, 1 / max(rows, 1)
    depth = np.maximum(y - shore, 0)
    # The water mirrors the land, with ripples.
    u = x + 0.05 * depth * np.sin(90 * np.sqrt(depth) + 2 * np.sin(7 * x))
    v = shore - np.abs(y - shore)
    sky = [(38, 72, 150), (122, 128, 196), (246, 150, 128), (255, 214, 140)]
    image = np.stack([np.interp(v + 0 * u, (0, 0.2, 0.38, 0.5), c) for c in np.transpose(sky)], -1)
    image = image.astype(np.float32)

    def blend(share: Array, colour: Sequence[float]) -> None:
        image[...] += np.clip(share, 0, 1)[..., None] * (np.array(colour, np.float32) - image)

    def fill(distance: Array, colour: Sequence[float]) -> None:
        """Where the distance is negative."""
        blend(0.5 - distance / pixel, colour)

    def ridge(at: Array) -> Array:
        return np.add.reduce([np.abs(np.sin(at * 2.1**n + 1.7 * n)) / 2.3**n for n in range(5)])

    sun = np.hypot(u - 0.17, v - 0.3)
    blend(0.7 * np.exp(-9 * sun), (255, 226, 160))
    fill(sun - 0.065, (255, 247, 214))
    wisps = np.sin(38 * v + 2.2 * np.sin(4 * u + 9 * v)) * np.sin(3.1 * u + 14 * v + 1) - 0.45
    blend(1.4 * wisps * np.exp(-(((v - 0.15) / 0.11) ** 2)), (255, 222, 214))
    peaks = 0.17 + 0.2 * ridge(3.4 * u + 0.9)
    fill(peaks - v, (104, 92, 152))
    fill(np.maximum(peaks - v, v - 0.27 - 0.05 * ridge(19 * u)), (244, 234, 244))
    fill(0.37 + 0.11 * ridge(4.6 * u + 2.2) - v, (58, 70, 116))
    firs = 0.5 + 0.035 * np.sin(4.2 * u + 0.9) + 0.04 * ridge(61 * u)
    fill(firs - v, (22, 66, 56))
    blend((y > shore) * (0.25 + depth) + 0 * x, (24, 78, 128))

    across, up = x + 0.2, 0.86 - y
    fill(np.maximum(np.abs(up) - 0.016, np.abs(across) - 0.085 - up), (206, 52, 44))
    fill(np.maximum(np.maximum(0.026 - up, -across), across + 0.45 * up - 0.1), (255, 250, 238))
    jib = np.maximum(np.maximum(0.026 - up, across + 0.008), 0.42 * up - across - 0.084)
    fill(jib, (250, 196, 62))
    image += 6 * np.random.default_rng(0).random((rows, columns, 1), np.float32) - 3
    opaque = np.full((rows, columns, 1), 255, np.uint8)
    return np.concatenate([np.clip(np.rint(image), 0, 255).astype(np.uint8), opaque], -1)
