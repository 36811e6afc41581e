"""Watches a run for races, unwritten memory and divergent barriers, and counts its accesses."""

from collections import deque
from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from xdsl.ir import Operation

from kernelpad.check.reference.counts import MAX_TRACED_THREADS, Counts
from kernelpad.check.reference.findings import VERBS, Access, Finding, Kind
from kernelpad.check.reference.frames import Chunk, Frame, Launch
from kernelpad.check.reference.integers import unsigned
from kernelpad.check.reference.race_causes import Race, cause_of
from kernelpad.check.reference.races import THREAD_BITS, THREAD_MASK, Clash, Scope
from kernelpad.check.reference.trace import Trace
from kernelpad.check.reference.unwritten import Origins
from kernelpad.check.reference.values import Array, Lanes, Storage, Unwritten, spread
from kernelpad.ir.diagnostics import line_of

MAX_FINDINGS = 12
_KINDS = ("bounds", "barrier", "race", "uninitialised")  # A cause before what it may lead to.
_MAX_SAME_WRITES = 64


class Checker:
    def __init__(self, trace: int | Literal["auto"] | None = None) -> None:
        self.counts = Counts()
        self.origins = Origins(self.report)
        self.has_failed = False
        self.trace: Trace | None = None  # Of the launch that was asked for.
        self.tracing: Trace | None = None  # The same, while that launch runs.
        self._wanted = trace
        self._findings: dict[Hashable, Finding] = {}
        self._races: dict[Hashable, Race] = {}  # The harmful ones, under the same keys.
        self._launch: int | None = None
        self._written: set[Storage] | None = None
        # The op of each access since the launch began. Its place in this list tells the time.
        self._ops: list[Operation] = []
        self._began = 1
        self._scope = Scope(0, 0, str)
        # Elements with their writers, where several stored the very same value.
        self._same_writes: deque[tuple[Storage, Scope, Array]] = deque(maxlen=_MAX_SAME_WRITES)

    @property
    def findings(self) -> list[Finding]:
        """No race is harmless beside a real fault, so errors hide warnings."""
        found = [f for f in self._findings.values() if f.severity == "error" or not self.has_failed]
        return sorted(found, key=lambda finding: _KINDS.index(finding.kind))

    def report(self, finding: Finding) -> None:
        """Keeps the first of each kind on each line, or pair of lines."""
        key, is_error = _key(finding), finding.severity == "error"
        if key not in self._findings and (
            len(self._findings) < MAX_FINDINGS or is_error > self.has_failed
        ):
            launch = self._launch if finding.launch is None else finding.launch
            self._findings[key] = replace(finding, launch=launch)
        self.has_failed |= is_error
        for access in finding.accesses:
            if self.tracing and access.storage:  # One that strays was never made, and so not met.
                self.tracing.meet(access.storage)

    def start_launch(self, launch: Launch, written: set[Storage] | None) -> None:
        """`written` is the global memory that it might write, or None for any."""
        self._began, self._ops, self._written = self._now + 1, [], written
        self._scope = Scope(0, self._now, launch.describe, block_size=max(1, launch.block_size))
        self._same_writes.clear()
        self._launch = self.origins.launch = self.counts.start_launch(launch)
        is_wanted = self._wanted == self._launch or (self._wanted == "auto" and not self.trace)
        if is_wanted and 0 < launch.threads <= MAX_TRACED_THREADS:
            self.trace = self.tracing = Trace(launch, self._launch)

    def start_chunk(self, chunk: Chunk) -> None:
        self._scope.start_chunk(chunk.first, len(chunk.threads))
        self.counts.start_chunk(chunk)

    def finish_launch(self) -> None:
        self.counts.finish_chunk()
        self._launch = self.origins.launch = self.tracing = None

    def scope(
        self, depth: int, describe: Callable[[int], str], thread_of: Callable[[int], int]
    ) -> Scope:
        return Scope(depth, self._now, describe, thread_of)

    def read(
        self, frame: Frame, op: Operation, storage: Storage, positions: Lanes, values: Lanes
    ) -> Any:
        """Gives the values, marked if nothing wrote some of them."""
        self._access(frame, op, "read", storage, positions, values)
        marks = self.origins.load(frame, op, storage, positions)
        loaded = values if marks is None else Unwritten(values, marks)
        if self.tracing:
            self.tracing.accessed(frame, op, "read", storage, positions, loaded)
        return loaded

    def write(
        self, frame: Frame, op: Operation, storage: Storage, positions: Lanes, stored: Any
    ) -> None:
        """Comes before the values are stored."""
        values, marks = stored if isinstance(stored, Unwritten) else (stored, None)
        self._access(frame, op, "write", storage, positions, values)
        if self.tracing:
            self.tracing.accessed(frame, op, "write", storage, positions, stored)
        self.origins.store(frame, op, storage, positions, marks)
        storage.last_writer = op

    def atomic(self, frame: Frame, op: Any, storage: Storage, positions: Array) -> None:
        self._access(frame, op, "atomic", storage, positions, None)
        if self.tracing:
            self.tracing.meet(storage)
        ignores_old = not op.regions and op.combiner is None and op.result.first_use is None
        marks = None if ignores_old else self.origins.load(frame, op, storage, positions)
        if marks is not None:
            self.used(frame, marks, op)
        self.origins.store(frame, op, storage, positions, None)
        storage.last_writer = op

    def used(self, frame: Frame, marks: Lanes, user: Operation) -> None:
        self.origins.use(frame, marks, user)

    def barrier(self, frame: Frame, op: Operation, blocks: Any) -> None:
        self.require_everyone(frame, op)
        self._scope.fence(blocks, self._now)
        self.counts.end_round(frame)

    def exchanged(self, frame: Frame, op: Operation) -> None:
        self.counts.tally(frame, op, "collectives")

    def require_everyone(self, frame: Frame, op: Operation) -> None:
        chunk, launch = frame.chunk, frame.chunk.launch
        if frame.count == len(chunk.threads):
            return
        is_here = np.zeros((len(chunk.passed), launch.block_size), np.bool_)
        is_here.reshape(-1)[frame.threads - chunk.first] = True
        if not len(split := np.flatnonzero(is_here.any(axis=1) & ~is_here.all(axis=1))):
            return
        block, first = is_here[split[0]], chunk.first + int(split[0]) * launch.block_size
        here, away = first + int(block.argmax()), first + int(block.argmin())
        what = "barrier" if op.name == "gpu.barrier" else f"{op.name}, which is also a barrier"
        message = (
            f"only {block.sum()} of a block's {len(block)} threads reach this {what}: "
            f"{launch.describe(here)} waits here, and {launch.describe(away)} does not come. "
            "Move it out of any branch or loop that differs from thread to thread."
        )
        accesses = [Access(thread, "barrier", op, None, None) for thread in (here, away)]
        self.report(Finding("barrier", op, message, accesses, interval=chunk.interval_of(here)))

    def shuffled_from_away(
        self, frame: Frame, op: Operation, values: Lanes, lanes: Array, sources: Array
    ) -> Any:
        """Marks the lanes whose source did not come. It is a fault if anything depends on them."""
        here, away = (int(threads[lanes.argmax()]) for threads in (frame.threads, sources))
        describe = frame.chunk.launch.describe
        message = (
            f"{describe(here)} takes a value from {describe(away)}, which does not reach this op. "
            "As with a barrier, move it out of any branch or loop that differs between them."
        )
        accesses = [Access(thread, "barrier", op, None, None) for thread in (here, away)]
        finding = Finding("barrier", op, message, accesses, interval=frame.chunk.interval_of(here))
        return self.origins.spoil(values, lanes, finding)

    @property
    def _now(self) -> int:
        return self._began + len(self._ops)

    def _access(
        self,
        frame: Frame,
        op: Operation,
        kind: Kind,
        storage: Storage,
        positions: Lanes,
        values: Any,
    ) -> None:
        self.counts.add(frame, op, kind, storage, positions)
        if storage.depth > len(frame.nested) or (
            storage.space == "global" and self._written is not None and storage not in self._written
        ):
            return
        now, positions = self._now, spread(positions, frame.count)
        self._ops.append(op)
        for scope, members in reversed(
            [(self._scope, frame.threads), *frame.nested][storage.depth :]
        ):
            if clashes := scope.visit(storage, kind, positions, members, now):
                keys = positions << THREAD_BITS | members
                self._judge(frame, scope, op, kind, storage, keys, values, clashes)

    def _judge(
        self,
        frame: Frame,
        scope: Scope,
        op: Operation,
        kind: Kind,
        storage: Storage,
        keys: Array,
        values: Any,
        clashes: list[Clash],
    ) -> None:
        """A race is harmless if every thread in it stores the very same value, or has done."""
        positions, is_repeat = keys >> THREAD_BITS, np.zeros(len(keys), np.bool_)
        members = keys & THREAD_MASK
        for earlier, lanes, stamps, twins in clashes:
            is_harmless = np.zeros(len(lanes), np.bool_)
            if kind == earlier == "write":
                stored = spread(values, len(keys))
                other = storage.data[positions[lanes]] if twins is None else stored[twins]
                is_harmless = unsigned(stored[lanes]) == unsigned(other)
                is_repeat[lanes] |= is_harmless & (twins is None)
                writers = keys[lanes], positions[lanes] << THREAD_BITS | stamps & THREAD_MASK
                self._same_writes.append((storage, scope, np.concatenate(writers)))
            elif (earlier, kind) == ("read", "write"):
                is_harmless = is_repeat[lanes]
            elif (earlier, kind) == ("write", "read"):
                for written, where, writers in self._same_writes:
                    if written is storage and where is scope:
                        is_harmless |= np.isin(keys[lanes], writers)
            if is_harmless.all() and kind != earlier:
                continue
            # A pair from two blocks says more, for the barrier that would mend the others cannot.
            is_near = members[lanes] // scope.block_size == scope.block_of(stamps)
            pair = (2 * is_harmless + is_near).argmin()
            position, member = divmod(int(keys[lanes[pair]]), 1 << THREAD_BITS)
            time, rival = divmod(int(stamps[pair]), 1 << THREAD_BITS)
            other = self._ops[time - self._began]
            race = Race(
                Access(scope.thread_of(rival), earlier, other, storage, position),
                Access(scope.thread_of(member), kind, op, storage, position),
                in_loop=scope.describe(member).startswith("iteration"),
                across_blocks=not is_near[pair],
                at_once=twins is not None,
                is_diverged=frame.count < len(frame.chunk.threads),
            )
            where = f"line {line_of(other)}" if line_of(other) != line_of(op) else "the same line"
            deeds = (
                f"a race on {storage.describe(position)}: {scope.describe(member)} {VERBS[kind]} "
                f"it here, and {scope.describe(rival)} {VERBS[earlier]} it on {where}."
            )
            self._race(race, deeds, bool(is_harmless[pair]))

    def _race(self, race: Race, deeds: str, is_harmless: bool) -> None:
        severity = "warning" if is_harmless else "error"
        finding = Finding("race", race.second.op, deeds, [race.first, race.second], severity)
        if is_harmless:
            advice = "Both store the same value, so no harm is done, but one of them would do."
            return self.report(replace(finding, message=f"{deeds} {advice}"))
        # Once a store races across blocks, the advice for its races within one would mislead.
        for key, known in list(self._races.items()):
            if known.across_blocks != race.across_blocks and known.writers & race.writers:
                if known.across_blocks:
                    return None
                del self._races[key]
                self._findings.pop(key, None)
        if (key := _key(finding)) not in self._races:
            self._races[key] = race
            self.report(replace(finding, message=f"{deeds} {cause_of(race)}"))


def _key(finding: Finding) -> Hashable:
    lines = frozenset(line_of(each.op) for each in (finding, *finding.accesses))
    return finding.kind, finding.severity, lines
