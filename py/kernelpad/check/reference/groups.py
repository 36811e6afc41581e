"""Combines the values of lanes that share a key, in few passes over all the groups at once."""

from collections.abc import Callable

import numpy as np

from kernelpad.check.reference.frames import Task
from kernelpad.check.reference.values import Array, Lanes

# Takes some lanes and two values for each, and ends with one value for each.
Combine = Callable[[Array, Lanes, Lanes], Task]


class Groups:
    """`lanes` are in order of key; `rank` counts them off within each key."""

    def __init__(self, keys: Array, order: Array | None = None) -> None:
        """Lanes of one key keep the `order` that they are given in."""
        order = np.arange(len(keys)) if order is None else order
        self.lanes = order[np.argsort(keys[order], kind="stable")]
        self.keys = keys[self.lanes]
        is_first = np.ones(len(keys), np.bool_)
        is_first[1:] = self.keys[1:] != self.keys[:-1]
        self.firsts = np.flatnonzero(is_first)
        self.lasts = np.append(self.firsts[1:], len(keys)) - 1
        self.group = np.cumsum(is_first) - 1
        self.rank = np.arange(len(keys)) - self.firsts[self.group]
        self.largest = int(self.rank.max()) + 1

    def reduce(self, combine: Combine, values: Array) -> Task:
        """One value for each group, combined as a tree."""
        totals, alive, distance = values[self.lanes], np.arange(len(values)), 1
        while distance < self.largest:
            is_right = self.rank[alive] & distance != 0
            right, alive = alive[is_right], alive[~is_right]
            left = right - distance
            totals[left] = yield from combine(self.lanes[left], totals[left], totals[right])
            distance *= 2
        return totals[self.firsts]

    def scan(self, combine: Callable[[Lanes, Lanes], Lanes], values: Array) -> None:
        """Makes each of `values`, which are in order of key, the total of its group so far."""
        distance = 1
        while distance < self.largest:
            later = np.flatnonzero(self.rank >= distance)
            values[later] = combine(values[later - distance], values[later])
            distance *= 2

    def unsort(self, values: Array) -> Array:
        result = np.empty_like(values)
        result[self.lanes] = values
        return result
