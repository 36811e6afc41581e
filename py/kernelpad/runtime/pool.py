"""Keeps the device buffers that arrays are done with, so that a warm call makes none."""

from bisect import insort
from collections import Counter
from collections.abc import Hashable, Iterable
from typing import NamedTuple
from weakref import WeakKeyDictionary

from kernelpad.runtime.device import Device
from kernelpad.runtime.queue import Queue

_LEAST_ALLOWANCE = 256 << 20


class Lease(NamedTuple):
    """A buffer goes back only to the same claim, so that its bind groups are still good."""

    id: int
    size: int
    owner: Hashable
    purpose: Hashable


class Pool:
    def __init__(self) -> None:
        self.bytes = Counter[Hashable]()  # Leased and idle, of each owner.
        # Of arrays that are gone. The collector may run at any time, so it only lists them.
        self.abandoned: list[Lease] = []
        self._idle: dict[Lease, None] = {}  # The longest unused first.
        self._idle_bytes = 0
        self._claims: dict[tuple[Hashable, ...], list[Lease]] = {}
        self._allowance = _LEAST_ALLOWANCE

    def take(
        self, queue: Queue, size: int, owner: Hashable, purpose: Hashable
    ) -> tuple[Lease, bool]:
        """Also says whether the buffer is new, and so all zeros."""
        self._collect()
        if waiting := self._claims.get((size, owner, purpose)):
            self.withdraw(lease := waiting[0])
            return lease, False
        self.trim(queue)
        self.bytes[owner] += size
        queue.disown(id := queue.create("buffer", size))
        return Lease(id, size, owner, purpose), True

    def are_idle(self, leases: Iterable[Lease]) -> bool:
        self._collect()
        return all(map(self._idle.__contains__, leases))

    def _collect(self) -> None:
        while self.abandoned:
            self.give(self.abandoned.pop())

    def give(self, lease: Lease) -> None:
        self._idle[lease] = None
        self._idle_bytes += lease.size
        insort(self._claims.setdefault(lease[1:], []), lease, key=lambda each: each.id)

    def allow(self, size: int) -> None:
        """So much may lie idle: what the last call needed at once."""
        self._allowance = max(_LEAST_ALLOWANCE, size)

    def trim(self, queue: Queue) -> None:
        while self._idle_bytes > self._allowance:
            self._destroy(queue, next(iter(self._idle)))

    def evict(self, queue: Queue, owner: Hashable) -> None:
        for lease in [lease for lease in self._idle if lease.owner == owner]:
            self._destroy(queue, lease)

    def withdraw(self, lease: Lease) -> None:
        del self._idle[lease]
        self._idle_bytes -= lease.size
        (waiting := self._claims[lease[1:]]).remove(lease)
        if not waiting:
            del self._claims[lease[1:]]

    def _destroy(self, queue: Queue, lease: Lease) -> None:
        self.withdraw(lease)
        self.bytes[lease.owner] -= lease.size
        if not self.bytes[lease.owner]:
            del self.bytes[lease.owner]
        queue.add("destroy", lease.id)
        queue.load = max(1, queue.load)  # Its memory comes back only with a submit.


_pools: WeakKeyDictionary[Device, Pool] = WeakKeyDictionary()


def pool_of(device: Device) -> Pool:
    if device not in _pools:
        _pools[device] = Pool()
    return _pools[device]
