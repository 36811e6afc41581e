"""Moves a buffer's contents to the side that needs them, and no sooner."""

import itertools
import math
from collections.abc import Awaitable, Callable, Hashable, Iterable, Iterator, Sequence
from typing import Any
from weakref import WeakKeyDictionary, WeakSet

import numpy as np

from kernelpad.executable import faults
from kernelpad.executable.code import Slot
from kernelpad.executable.layout import Layout, LayoutPlan
from kernelpad.executable.shaders import check_index
from kernelpad.ir.diagnostics import Fault, format_bytes
from kernelpad.ir.scalars import Scalar
from kernelpad.ir.types import DEVICE_INTEGERS, MAX_ELEMENTS, Extents, dense_strides
from kernelpad.runtime.buffers import Array, Buffer, View
from kernelpad.runtime.pool import Lease, pool_of
from kernelpad.runtime.queue import Queue

WORD = 4
_CHUNK = 4 << 20  # Elements moved at a time, which bounds the staging memory.
# A source or a probe in a time loop touches a few elements, and should not move the whole array.
_MAX_POKES, _MAX_PEEKS, _SMALL_BUFFER = 64, 4, 4096
_ADDRESS_GAP = 8 * (MAX_ELEMENTS + 1)  # The bytes of the largest array.


class Memory:
    def __init__(self, queue: Queue, plan: LayoutPlan) -> None:
        self.peak_bytes = 0
        self.taken: set[Lease] = set()  # In this run.
        # Each may raise, if what the device computed is not to be trusted.
        self.on_read: list[Callable[[], Awaitable[None]]] = []
        # Stores to one element with a shader, for a copy moves only whole words.
        self.poke: Callable[[View, Scalar], Awaitable[None]] | None = None
        self._pokes = 0  # The dispatches that those took.
        self._queue = queue
        self._plan = plan
        self._allocated: WeakSet[Buffer] = WeakSet()
        self._resident: set[Buffer] = set()
        self._pool, self._owner = pool_of(queue.device), object()
        self._slots: dict[Slot, Lease] = {}
        self._leased = self._most_leased = 0  # In bytes.
        self._addresses: WeakKeyDictionary[Buffer, int] = WeakKeyDictionary()
        self._free_addresses = itertools.count(_ADDRESS_GAP, _ADDRESS_GAP)

    def allocate(
        self,
        element: str,
        sizes: Sequence[int],
        name: str,
        line: int | None,
        layout: tuple[int | None, Extents] | None = None,
    ) -> View:
        """`layout` is the offset and strides that the type asks for."""
        check_shape(sizes)
        offset, wanted = layout or (0, [None] * len(sizes))
        strides, dense = [], 1
        for size, stride in zip(reversed(sizes), reversed(wanted), strict=True):
            strides.insert(0, dense if stride is None else stride)
            dense = abs(strides[0]) * size
        if not offset and tuple(strides) == dense_strides(sizes):
            return View.whole(self._new(element, self._plan.layout(sizes), name, line), sizes)
        reaches = (max(0, (n - 1) * stride) for n, stride in zip(sizes, strides, strict=True))
        check_shape([count := (offset or 0) + sum(reaches) + 1])
        buffer = self._new(element, Layout.flat(count), name, line)
        return View(buffer, offset or 0, tuple(sizes), tuple(strides))

    def _new(self, element: str, layout: Layout, name: str, line: int | None) -> Buffer:
        self._allocated.add(
            buffer := Buffer(element, layout, name, line, self._plan.width(element))
        )
        return buffer

    def rest(self, constants: Iterable[Buffer], own: Iterable[Buffer]) -> None:
        """Ends a run. The runtime's own buffers are as new after it."""
        self._pool.allow(self._most_leased)
        self.free_all_but(constants)
        for buffer in own:
            buffer.is_freed, buffer.device_id = False, None
        for buffer in self._allocated:
            if not buffer.outlives_run:  # A result that was read holds its own.
                buffer.drop_host_copy()
        self._allocated.clear()
        self._most_leased = self._leased
        self._pool.trim(self._queue)

    def close(self, constants: Iterable[Buffer]) -> None:
        for buffer in constants:
            buffer.drop_host_copy()
        self.rest((), ())
        self._pool.evict(self._queue, self._owner)
        self.on_read.clear()
        self.poke = None

    def address_of(self, buffer: Buffer) -> int:
        """A stand-in, for programs that ask whether two arrays share an allocation."""
        if buffer not in self._addresses:
            self._addresses[buffer] = next(self._free_addresses)
        return self._addresses[buffer]

    def free(self, buffer: Buffer) -> None:
        buffer.check_alive()
        buffer.is_freed, buffer.on_device = True, False
        buffer.drop_host_copy()
        if buffer in self._resident:
            self._resident.remove(buffer)
            if buffer.lease:
                self._queue.spoil()  # By the time of a replay, another array may have it.
                self._give(buffer.lease)

    def adopt(self, buffer: Buffer) -> None:
        """Takes on a buffer that an earlier run left on the device."""
        if buffer.lease:
            self._resident.add(buffer)
            self._leased += buffer.lease.size

    def disown(self, buffer: Buffer) -> None:
        """Leaves it on the device when this run ends."""
        if buffer in self._resident and buffer.lease:
            self._resident.remove(buffer)
            self._leased -= buffer.lease.size

    def clear(self, buffer: Buffer) -> None:
        """Of a buffer that only the device holds."""
        self._queue.add("clear", buffer.device_id)

    def free_all_but(self, kept: Iterable[Buffer]) -> None:
        for buffer in self._resident.difference(kept):
            self.free(buffer)
        while self._slots:
            self._give(self._slots.popitem()[1])

    async def read(self, view: View) -> Array:
        await self.to_host(view.buffer)
        return view.numpy()

    async def write(self, view: View, values: Any) -> None:
        buffer = view.buffer
        view.check_writable()
        if not view.is_whole:
            await self.to_host(buffer)
        buffer.check_alive()
        view.numpy()[...] = values
        buffer.on_host, buffer.on_device = True, False
        buffer.stores += 1

    def is_stored_to(self, buffer: Buffer) -> bool:
        return buffer.stores > 0

    async def to_host(self, buffer: Buffer) -> None:
        buffer.check_alive()
        buffer.host_array()
        if buffer.only_on_device:
            self._queue.note("download", buffer.name, buffer.line, buffer.count * buffer.width)
            for piece, position, pitch in _chunks(buffer):
                values = await self.read_span(buffer, position, len(piece) * pitch)
                piece[...] = values.reshape(-1, pitch)[:, : piece.shape[1]]
        buffer.on_host = True

    async def read_span(self, buffer: Buffer, position: int, count: int) -> Array:
        """So many elements as they lie on the device, with any padding."""
        assert buffer.device_id is not None
        before = position % _per_word(buffer)
        stored = _whole_words(buffer, before + count)
        start = (position - before) * buffer.width
        await self._queue.read(buffer.device_id, start, stored.view(np.uint8).data)
        for check in self.on_read:
            await check()
        return buffer.decoded(stored[before : before + count])

    async def to_device(self, buffer: Buffer, *, overwritten: bool = False) -> int:
        buffer.check_alive()
        if buffer.device_id is None:
            buffer.device_id = self._acquire(buffer, is_read=not (overwritten or buffer.on_host))
        if buffer.on_host and not buffer.on_device and not overwritten:
            self._queue.note("upload", buffer.name, buffer.line, buffer.count * buffer.width)
            for position, stored in _uploads(buffer):
                data = stored.view(np.uint8).data
                self._queue.add("write", buffer.device_id, position * buffer.width, data)
                if self._queue.load >= 1:
                    await self._queue.flush()
        buffer.on_device = True
        return buffer.device_id

    def place(self, buffer: Buffer) -> bool:
        """As `to_device`, if there is nothing to upload. False if there is."""
        if not buffer.on_device:
            if buffer.on_host or buffer.is_freed:
                return False
            if buffer.device_id is None:
                buffer.device_id = self._acquire(buffer, is_read=True)
            buffer.on_device = True
        return True

    def hold(self, slot: Slot) -> int:
        """Its device buffer, for the rest of the call."""
        if slot not in self._slots:
            # Equal slots of one executable differ in their arrays' lifetimes.
            self._slots[slot], _ = self._take(slot.bytes, slot.arrays[0])
        return self._slots[slot].id

    def can_hold(self, buffer: Buffer) -> bool:
        return buffer.device_bytes <= self.largest

    async def load(self, buffer: Buffer, offset: int) -> Scalar:
        if (
            buffer.on_device
            and buffer.count > _SMALL_BUFFER
            and self._may_cross(buffer, _MAX_PEEKS)
        ):
            self._queue.note("download", buffer.name, buffer.line, buffer.width)
            return (await self.read_span(buffer, buffer.layout.position(offset), 1)).item()
        await self.to_host(buffer)
        return buffer.items[offset]

    async def store(self, buffer: Buffer, offset: int, value: Scalar) -> None:
        buffer.stores += 1
        fits = buffer.element != "index" or value in DEVICE_INTEGERS
        if buffer.on_device and fits and self._may_cross(buffer, _MAX_POKES):
            self._queue.note("upload", buffer.name, buffer.line, buffer.width)
            await (self._store_part if buffer.width < WORD else self._store_words)(
                buffer, offset, value
            )
        else:
            await self.to_host(buffer)
            buffer.on_device = False
        if buffer.on_host:
            buffer.items[offset] = value

    async def _store_words(self, buffer: Buffer, offset: int, value: Scalar) -> None:
        queue = self._queue
        if not queue.has_room(buffer.width):
            await queue.recycle()
        staged = queue.stage(buffer.encoded(value).tobytes(), WORD)
        position = buffer.layout.position(offset) * buffer.width
        queue.add("copy", queue.arena, staged, buffer.device_id, position, buffer.width)

    async def _store_part(self, buffer: Buffer, offset: int, value: Scalar) -> None:
        assert self.poke
        on_host = buffer.on_host
        await self.poke(View(buffer, offset, (1, 1), (0, 0)), value)
        buffer.on_host = on_host
        self._pokes += 1

    def _may_cross(self, buffer: Buffer, most: int) -> bool:
        if buffer.crossings_since != (launches := self._queue.dispatches - self._pokes):
            buffer.crossings, buffer.crossings_since = 0, launches
        buffer.crossings += 1
        return buffer.crossings <= most

    @property
    def held_bytes(self) -> int:
        """On the device, idle buffers included, but none of another program's."""
        return self._pool.bytes[self._owner]

    @property
    def largest(self) -> int:
        return self._queue.device.adapter.limits.largest_buffer

    def _acquire(self, buffer: Buffer, *, is_read: bool) -> int:
        size = buffer.device_bytes
        if not self.can_hold(buffer):
            raise Fault(
                f"{buffer.name} takes {format_bytes(size)}, over this device's limit of "
                f"{format_bytes(self.largest)} for one buffer. Use a smaller array."
            )
        self._resident.add(buffer)
        if buffer.slot:
            id = self.hold(buffer.slot)
            if is_read and buffer.is_zeroed:
                self._queue.add("clear", id)
            return id
        buffer.lease, is_new = self._take(size, buffer.purpose)
        if is_read and buffer.is_zeroed and not is_new:
            with self._queue.unrecorded():  # It happens once, however often a loop is replayed.
                self._queue.add("clear", buffer.lease.id)
        return buffer.lease.id

    def _take(self, size: int, purpose: Hashable) -> tuple[Lease, bool]:
        taken = self._pool.take(self._queue, size, self._owner, purpose)
        self.taken.add(taken[0])
        self._leased += size
        self._most_leased = max(self._most_leased, self._leased)
        self.peak_bytes = max(self.peak_bytes, self.held_bytes)
        return taken

    def _give(self, lease: Lease) -> None:
        self._leased -= lease.size
        self._pool.give(lease)


def check_shape(sizes: Sequence[int]) -> None:
    if min(sizes, default=0) < 0:
        raise Fault(faults.negative_size(sizes))
    if math.prod(sizes) > MAX_ELEMENTS:
        raise Fault(faults.too_large(sizes))


def _per_word(buffer: Buffer) -> int:
    return max(1, WORD // buffer.width)


def _whole_words(buffer: Buffer, count: int) -> Array:
    """Zeros for at least so many elements. WebGPU moves nothing smaller than a word."""
    return np.zeros(count + -count % _per_word(buffer), buffer.device_dtype)


def _uploads(buffer: Buffer) -> Iterator[tuple[int, Array]]:
    """Whole words, each run with its position. A word that two runs share is in both."""
    shared = np.zeros(buffer.layout.lead % _per_word(buffer), buffer.device_dtype)
    for piece, position, pitch in _chunks(buffer):
        if buffer.element == "index":
            check_index(int(piece.min()), buffer.name)
            check_index(int(piece.max()), buffer.name)
        start, end = len(shared), len(shared) + len(piece) * pitch
        stored = _whole_words(buffer, end)
        stored[:start] = shared
        stored[start:end].reshape(-1, pitch)[:, : piece.shape[1]] = buffer.encoded(piece)
        shared = stored[end - end % _per_word(buffer) : end]
        yield position - start, stored


def _chunks(buffer: Buffer) -> Iterator[tuple[Array, int, int]]:
    """Blocks of the host's rows, each with its position and its pitch on the device."""
    layout, array = buffer.layout, buffer.host_array()
    if layout.pitch == layout.row or layout.rows == 1:
        for start in range(0, buffer.count, _CHUNK):
            piece = array[start : start + _CHUNK]
            yield piece.reshape(1, -1), layout.lead + start, len(piece)
    else:
        rows, step = array.reshape(layout.rows, layout.row), max(1, _CHUNK // layout.pitch)
        for start in range(0, layout.rows, step):
            yield rows[start : start + step], layout.position(start * layout.row), layout.pitch
