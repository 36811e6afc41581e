"""Holds one run's outcome against the reference's, and words the differences that stand."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from xdsl.ir import Operation

from kernelpad.check.compare import Difference, Printed, close, distance, is_beyond_f32
from kernelpad.check.outcome import Outcome
from kernelpad.check.reference.values import describe_element
from kernelpad.ir.diagnostics import line_of
from kernelpad.runtime.buffers import Array
from kernelpad.runtime.formatting import exactly
from kernelpad.runtime.stated import any_part, as_stated

OUTPUT = "the output"


class Sides(NamedTuple):
    """What the two runs are called."""

    actual: str
    expected: str


class Verdict:
    """Starts from all that is not close. Reruns then excuse what they can."""

    def __init__(
        self,
        expected: Outcome,
        actual: Outcome,
        sides: Sides,
        *,
        is_narrowed: bool = False,
        is_compensated: bool = False,
    ) -> None:
        """`expected` is the run that looked for faults. For `is_compensated` see `close`."""
        self._expected, self._actual, self._sides = expected, actual, sides
        self._session, self._is_narrowed = expected.session, is_narrowed
        self.differences: dict[str, Difference] = {}
        self._misshapen: set[str] = set()  # Not to be compared number by number.
        for id in expected.values.keys() & actual.values.keys():
            self._compare_arrays(id, is_compensated)
        if expected.stdout != actual.stdout:
            self._ours, self._theirs = Printed(expected.stdout), Printed(actual.stdout)
            self._compare_output(self._ours, self._theirs)

    @property
    def is_in_doubt(self) -> bool:
        return bool(self._misshapen) or any(each.wrong.any() for each in self.differences.values())

    def _compare_arrays(self, id: str, is_compensated: bool) -> None:
        expected, actual = self._expected.values[id], self._actual.values[id]
        if expected.shape != actual.shape:
            self._misshapen.add(id)
            return
        element = self._element(id)
        if (unwritten := self._expected.unwritten.get(id)) is not None:
            actual = np.where(unwritten, expected, actual)
        is_narrowed = self._is_narrowed and element == "f64"
        suspects = ~close(expected, actual, "f32" if is_narrowed else element, is_compensated)
        if is_narrowed:
            suspects |= is_beyond_f32(expected) & (actual == 0)
        if (found := Difference(expected, actual, suspects)).vanished.any() or suspects.any():
            self.differences[id] = found

    def _compare_output(self, ours: Printed, theirs: Printed) -> None:
        if ours.words != theirs.words:
            self._misshapen.add(OUTPUT)
            return
        printers = [self._expected.printer_at(start) for start in ours.starts]
        if (suspects := ours.suspects(theirs, printers)).any():
            lines = np.array([line_of(op) for op in printers])
            self.differences[OUTPUT] = Difference(ours.numbers, theirs.numbers, suspects, lines)

    def moves(self, base: Outcome, again: Outcome) -> dict[str, Array | None]:
        """How far a rerun moved each number that is in doubt. None where it changed their count."""
        moves: dict[str, Array | None] = {}
        for id in () if again.failure else (*self._misshapen, *self.differences):
            if id == OUTPUT:
                first, second = Printed(base.stdout), Printed(again.stdout)
                is_alike, a, b = first.words == second.words, first.numbers, second.numbers
            else:
                a, b = base.values[id], again.values.get(id)
                is_alike = b is not None and a.shape == b.shape
            moves[id] = distance(a, b) if is_alike and b is not None else None
        return moves

    def excuse(self, moves: dict[str, Array | None], *, by_clock: bool = False) -> None:
        for id, moved in moves.items():
            if moved is None:
                self._misshapen.discard(id)
                self.differences.pop(id, None)
            elif difference := self.differences.get(id):
                (difference.ignore if by_clock else difference.allow_for)(moved)

    def insist_on_range(self) -> None:
        """No loss of digits excuses an infinity or a NaN in the place of a number."""
        for each in self.differences.values():
            each.wrong |= each.suspects & np.isfinite(each.expected) & ~np.isfinite(each.actual)

    def standing(self) -> Iterator[tuple[Operation, str]]:
        """Each difference that nothing has excused, on the op that it belongs to."""
        for id in (OUTPUT, *self._expected.values):
            found = self.differences.get(id)
            if id in self._misshapen or (found and found.wrong.any()):
                yield self.describe(id, found and found.wrong)

    def describe(self, id: str, where: Array | None) -> tuple[Operation, str]:
        """`where` has the numbers to speak of, or is None if the shapes differ."""
        return self._describe_output(where) if id == OUTPUT else self._describe_array(id, where)

    def _element(self, id: str) -> str:
        if element := self._expected.elements.get(id):
            return element
        return self._session.typed_results[int(id.removeprefix("result"))][1]

    def _describe_output(self, where: Array | None) -> tuple[Operation, str]:
        ours, theirs, (other, reference) = self._ours, self._theirs, self._sides
        if where is None:
            place, their_place = ours.parting(theirs)
            expected, actual = ours.line_at(place)[1], theirs.line_at(their_place)[1]
            how = f"{other} prints {actual!r} and {reference} {expected!r}"
        else:
            place = ours.starts[first := int(where.argmax())]
            how = f"{other} prints {theirs.tokens[first]} and {reference} {ours.tokens[first]}"
            how += f"; {where.sum()} of {where.size} numbers differ" * bool(where.sum() > 1)
        line = ours.line_at(place)[0]
        message = f"{other}'s output differs from {reference}'s: on its line {line}, {how}"
        return self._expected.printer_at(place), message

    def _describe_array(self, id: str, where: Array | None) -> tuple[Operation, str]:
        element, outcomes = self._session.stated(id), (self._expected, self._actual)
        expected, actual = (as_stated(each.values[id], element) for each in outcomes)
        entry, name = self._session.entry, id
        if id.startswith("arg"):
            name = f"%{entry.parameters[int(id.removeprefix('arg'))].name}"
        if where is None:
            how = f": its shape is {list(actual.shape)}, not {list(expected.shape)}"
        else:
            where = any_part(where, element)
            first = np.unravel_index(where.argmax(), where.shape)
            got, wanted = (exactly(each[first].item(), element) for each in (actual, expected))
            how = f": {self._sides.actual} gives {got} and {self._sides.expected} {wanted}"
            if where.ndim:
                count = f"{where.sum()} of its {where.size} elements"
                how = f" in {count}. The first is {describe_element(name, first)}{how}"
        writer = self._expected.writers.get(id)
        return writer or entry.function, f"{name} differs from {self._sides.expected}{how}"
