"""Allocations, and the views that memrefs are."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from kernelpad.ir.diagnostics import Fault
from kernelpad.ir.types import FLOAT_BITS, dense_strides
from kernelpad.legalize.layout import Layout

Array = np.ndarray[Any, Any]

# How the host holds each type. The narrow floats are rounded before they are stored.
HOST_DTYPES = {
    **{"i1": np.bool_, "i8": np.int8, "i16": np.int16, "i32": np.int32},
    **{"i64": np.int64, "index": np.int64},
    **{"f16": np.float32, "bf16": np.float32, "f32": np.float32, "f64": np.float64},
}


class Buffer:
    """One allocation. Until either side holds it, it is all zeros and takes no memory."""

    def __init__(
        self, element: str, layout: Layout, name: str, line: int | None, narrow_f64: bool = False
    ) -> None:
        self.element = element
        # How the device holds it: anything but i64 and an exact f64 takes one word.
        is_wide = element == "i64" or (element == "f64" and not narrow_f64)
        self.device_dtype = np.dtype(
            f"{'f' if element in FLOAT_BITS else 'i'}{8 if is_wide else 4}"
        )
        self.layout = layout
        self.name = name
        self.line = line
        self.count = layout.rows * layout.row
        # Which sides hold the newest contents.
        self.on_host = False
        self.on_device = False
        self.is_freed = False
        self.outlives_run = False
        self.array: Array | None = None
        self.items: Any = None  # A memoryview of the array: it gives Python numbers, and fast.
        self.device_id: int | None = None
        # How many single elements crossed since this count of dispatches.
        self.crossings = 0
        self.crossings_since = -1

    @property
    def width(self) -> int:
        """The bytes of an element on the device."""
        return self.device_dtype.itemsize

    @property
    def device_bytes(self) -> int:
        return self.layout.size * self.width

    @property
    def only_on_device(self) -> bool:
        return self.on_device and not self.on_host

    def adopt(self, array: Array) -> None:
        self.array = array.reshape(-1)
        self.items = self.array.data

    def drop_host_copy(self) -> None:
        self.array, self.items, self.on_host = None, None, False

    def host_array(self) -> Array:
        if self.array is None:
            self.adopt(np.zeros(self.count, HOST_DTYPES[self.element]))
        assert self.array is not None
        return self.array

    def check_alive(self) -> None:
        if self.is_freed:
            raise Fault(f"{self.name} is used after its dealloc. Free it later.")


class View(NamedTuple):
    buffer: Buffer
    offset: int
    sizes: tuple[int, ...]
    strides: tuple[int, ...]

    @staticmethod
    def whole(buffer: Buffer, sizes: Sequence[int]) -> "View":
        return View(buffer, 0, tuple(sizes), dense_strides(sizes))

    @property
    def length(self) -> int:
        return math.prod(self.sizes)

    @property
    def is_whole(self) -> bool:
        return self.length == self.buffer.count and self.is_dense

    @property
    def is_dense(self) -> bool:
        axes = zip(self.sizes, self.strides, dense_strides(self.sizes), strict=True)
        return all(size == 1 or stride == dense for size, stride, dense in axes)

    def check_inside(self) -> None:
        reaches = [(size - 1) * step for size, step in zip(self.sizes, self.strides, strict=True)]
        first = self.offset + sum(reach for reach in reaches if reach < 0)
        last = self.offset + sum(reach for reach in reaches if reach > 0)
        if self.length and not 0 <= first <= last < self.buffer.count:
            raise Fault(
                f"this view reaches elements {first} to {last} of {self.buffer.name}, which has "
                f"{self.buffer.count}. Check its offsets, sizes and strides."
            )

    def numpy(self) -> Array:
        """The view of the host's copy, whether or not that is the newest."""
        self.check_inside()
        array = self.buffer.host_array()
        if not self.length:
            return np.empty(self.sizes, array.dtype)
        strides = [stride * array.itemsize for stride in self.strides]
        return np.ndarray(self.sizes, array.dtype, array, self.offset * array.itemsize, strides)

    def slice(self, starts: Sequence[int], sizes: Sequence[int]) -> "View":
        offset = self.offset + sum(map(int.__mul__, starts, self.strides))
        return View(self.buffer, offset, tuple(sizes), self.strides)

    def along(self, axes: Sequence[int]) -> "View":
        sizes, strides = (tuple(each[axis] for axis in axes) for each in (self.sizes, self.strides))
        return View(self.buffer, self.offset, sizes, strides)
