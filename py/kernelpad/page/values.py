"""Arrays as the page takes them: to draw, to read and to download."""

import io

import numpy as np

from kernelpad.runtime.buffers import Array
from kernelpad.runtime.formatting import exactly

GONE = "That array is gone. Run the program again."


def plotted(values: Array) -> Array:
    """A complex number is drawn as its magnitude."""
    return np.abs(values.astype(np.complex128)) if values.dtype.kind == "c" else values


def plane_bytes(values: Array) -> bytes:
    """Neighbouring integers past 2**53 are one f64, so those are counted from an origin."""
    origin, values = 0, plotted(values)
    if values.dtype in (np.int64, np.uint64) and values.size:
        low, high = int(values.min()), int(values.max())
        if high - low < 2**52 and max(-low, high) > 2**53:
            origin = low >> 11 << 11  # An f64 holds this exactly.
            values = values - origin
    head = [values.shape[-1], origin]
    return np.concatenate([head, values.reshape(-1)], dtype=np.float64).tobytes()


def texts_of(values: Array, element: str) -> list[str]:
    return [exactly(value, element) for value in values.reshape(-1).tolist()]


def npy_bytes(values: Array) -> bytes:
    np.save(file := io.BytesIO(), values)
    return file.getvalue()
