"""Finds accesses of async work that no token or await orders.

The work runs in program order. A stretch is what the host, or one piece of async work, does until
it starts another piece. A clock has a bit for each stretch that is known to have come before.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from xdsl.ir import Operation

from kernelpad.check.reference.findings import VERBS, Access, Finding, Kind
from kernelpad.check.reference.races import RIVALS
from kernelpad.check.reference.values import Array, Storage
from kernelpad.ir.diagnostics import KernelpadError, line_of
from kernelpad.runtime.buffers import Buffer, View

Positions = Any  # An int, or an array of them.
_MOST_LAYERS, _MOST_CELLS = 64, 1 << 24  # For one kind of access to one allocation.


@dataclass
class _Token:
    clock: int


@dataclass
class _Strand:
    clock: int
    stretch: int


class AsyncRaces:
    def __init__(self) -> None:
        self.found: Finding | None = None
        self.is_quiet = True  # While the host has awaited everything, nothing can race.
        self._strands = [_Strand(1, 0)]  # The host, then the work that it is inside.
        self._stretches = 1
        self._finished = 0
        self._groups: WeakKeyDictionary[Buffer, int] = WeakKeyDictionary()
        self._accesses: list[tuple[int, Any]] = [(0, None)]  # Stretches and ops, by number.
        self._numbers: dict[Operation, int] = {}
        # An element's unordered accesses of one kind each have their number in a layer of its own.
        self._layers: WeakKeyDictionary[Storage, dict[Kind, list[Array]]] = WeakKeyDictionary()

    def watch(self, storage: Storage) -> None:
        self._layers.setdefault(storage, {})

    def start(self, *tokens: Any) -> None:
        parent = self._strands[-1]
        self._strands.append(self._stretch(parent.clock | self._clock_of(tokens)))
        self._strands[-2], self.is_quiet = self._stretch(parent.clock), False

    def finish(self) -> _Token:
        token = _Token(self._strands.pop().clock)
        self._finished |= token.clock
        return token

    def wait(self, *tokens: Any) -> None:
        (strand := self._strands[-1]).clock |= self._clock_of(tokens)
        self.is_quiet = len(self._strands) == 1 and strand.clock.bit_count() == self._stretches

    def join(self, token: Any, group: View) -> None:
        self._groups[group.buffer] = self._clock_of([token, group])

    def touch(self, op: Operation, kind: Kind, storage: Storage, positions: Positions) -> None:
        if self.is_quiet or (history := self._layers.get(storage)) is None:
            return
        for rival in RIVALS[kind]:
            for layer in history.get(rival, ()):
                if (clashes := self._unordered(layer, positions)) is not None:
                    position = int(np.min(clashes))
                    earlier = Access(
                        0, rival, self._accesses[layer[position]][1], storage, position
                    )
                    self.found = _race(earlier, earlier._replace(kind=kind, op=op))
                    raise KernelpadError(self.found.diagnostic)
        layers, number = history.setdefault(kind, []), self._number(op)
        for layer in layers:
            busy = self._unordered(layer, positions)
            kept = None if busy is None else layer[busy]
            layer[positions] = number
            if busy is None:
                return
            layer[busy], positions = kept, busy
        if len(layers) < 2 or (
            len(layers) < _MOST_LAYERS and len(layers) * storage.size < _MOST_CELLS
        ):
            layers.append(np.zeros(storage.size, np.int32))
        layers[-1][positions] = number

    def _stretch(self, clock: int) -> _Strand:
        self._stretches += 1
        return _Strand(clock | 1 << self._stretches - 1, self._stretches - 1)

    def _clock_of(self, tokens: Iterable[Any]) -> int:
        clock = 0
        for token in tokens:
            if isinstance(token, View):
                clock |= self._groups.get(token.buffer, 0)
            else:
                clock |= token.clock if isinstance(token, _Token) else self._finished
        return clock

    def _number(self, op: Operation) -> int:
        access = (self._strands[-1].stretch, op)
        if self._accesses[self._numbers.get(op, 0)] != access:
            self._numbers[op] = len(self._accesses)
            self._accesses.append(access)
        return self._numbers[op]

    def _unordered(self, layer: Array, positions: Positions) -> Positions | None:
        """Those of the positions whose access in this layer need not have come first."""
        clock, accesses = self._strands[-1].clock, self._accesses
        if isinstance(positions, int):
            return None if clock >> accesses[layer.item(positions)][0] & 1 else positions
        numbers = layer[positions]
        late = [n for n in np.unique(numbers).tolist() if not clock >> accesses[n][0] & 1]
        return positions[np.isin(numbers, late)] if late else None


def _race(earlier: Access, later: Access) -> Finding:
    assert later.storage and later.position is not None
    does = "frees" if later.op.name == "memref.dealloc" else VERBS[later.kind]
    did = "frees" if earlier.op.name == "memref.dealloc" else VERBS[earlier.kind]
    message = (
        f"a race on {later.storage.describe(later.position)}: this {does} it, and async work "
        f"{did} it on line {line_of(earlier.op)}, with no token or await between them. "
        "Wait for that work's token first."
    )
    return Finding("race", later.op, message, [earlier, later])
