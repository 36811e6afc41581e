"""Allocations, and the views that memrefs are."""

import math
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from kernelpad.executable import faults
from kernelpad.executable.code import HOST_FORMATS, Slot
from kernelpad.executable.layout import Layout, LayoutPlan
from kernelpad.ir.diagnostics import Fault, writes_constant
from kernelpad.ir.types import FLOAT_BITS, dense_strides
from kernelpad.runtime.pool import Lease

Array = np.ndarray[Any, Any]

HOST_DTYPES = {element: np.dtype(name).type for element, name in HOST_FORMATS.items()}


class Buffer:
    """One allocation. Until either side holds it, it is all zeros and takes no memory."""

    def __init__(
        self,
        element: str,
        layout: Layout,
        name: str,
        line: int | None,
        width: int | None = None,
        purpose: Hashable = None,
    ) -> None:
        """The device buffers of one `purpose` serve no other."""
        self.element = element
        self.width = width or LayoutPlan().width(element)  # The bytes of an element on the device.
        kind = "u" if element == "bf16" else "f" if element in FLOAT_BITS else "i"
        self.device_dtype = np.dtype(f"{kind}{self.width}")
        self.device_bytes = layout.size * self.width
        self.layout = layout
        self.name = name
        self.line = line
        self.count = layout.rows * layout.row
        # Which sides hold the newest contents.
        self.on_host = False
        self.on_device = False
        self.stores = 0  # Rises whenever the program writes to it, or launches a kernel that may.
        self.is_freed = False
        self.outlives_run = False
        self.array: Array | None = None
        self.items: Any = None  # A memoryview of the array: it gives Python numbers, and fast.
        self.device_id: int | None = None
        self.purpose = purpose
        self.lease: Lease | None = None  # Unless it lies in a slot.
        self.slot: Slot | None = None
        self.is_zeroed = True  # False if it is written before it is read.
        self.is_constant = False
        # How many single elements crossed since this count of dispatches.
        self.crossings = 0
        self.crossings_since = -1

    @property
    def only_on_device(self) -> bool:
        return self.on_device and not self.on_host

    @property
    def host_bytes(self) -> int:
        return self.count * np.dtype(HOST_DTYPES[self.element]).itemsize

    def encoded(self, values: Any) -> Array:
        """As the device holds them. A bf16 is the high half of its f32."""
        with np.errstate(over="ignore", invalid="ignore"):  # An f64 may be narrowed.
            if self.element == "bf16":
                values = np.asarray(values, np.float32).view(np.uint32) >> 16
            return np.asarray(values).astype(self.device_dtype, copy=False)

    def decoded(self, stored: Array) -> Array:
        """As the host holds them."""
        if self.element == "bf16":
            return (stored.astype(np.uint32) << 16).view(np.float32)
        with np.errstate(invalid="ignore"):
            return stored.astype(HOST_DTYPES[self.element], copy=False)

    def note_device_store(self) -> None:
        self.on_host = False
        self.stores += 1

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

    def check_writable(self) -> None:
        if self.buffer.is_constant and self.length:
            raise Fault(writes_constant("this", self.buffer.name))

    def check_inside(self) -> None:
        reaches = [(size - 1) * step for size, step in zip(self.sizes, self.strides, strict=True)]
        first = self.offset + sum(reach for reach in reaches if reach < 0)
        last = self.offset + sum(reach for reach in reaches if reach > 0)
        if self.length and not 0 <= first <= last < self.buffer.count:
            raise Fault(faults.stray_view(first, last, self.buffer.name, self.buffer.count))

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
