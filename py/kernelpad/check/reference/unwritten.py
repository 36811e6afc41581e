"""Follows values that nothing wrote from the load that reads them to whatever depends on them.

Copying one is no fault, so a load only marks it. In a lane, the mark holds the number of the load
and the element's position. In memory, it is `NEVER`, or the number of a finding to report if the
copy is ever used.

Computing with one is no fault either while the result stays in the kernel, as in the padding of a
tile. Such a result is `_GARBAGE`, and so is unwritten workgroup memory, which holds some other
block's leavings. Garbage is a fault as soon as it is stored to global memory, unless that
only holds a vector.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from xdsl.ir import Operation

from kernelpad.check.reference.findings import Access, Finding
from kernelpad.check.reference.frames import Frame
from kernelpad.check.reference.values import Lanes, Storage, Unwritten, at, spread
from kernelpad.ir.diagnostics import line_of
from kernelpad.ir.dialects.gpu_launch import KernelBody

NEVER = 1
_POSITION_BITS = 32
_GARBAGE = 1 << 30  # A flag beside the number.


class _Load(NamedTuple):
    op: Operation
    storage: Storage


def finding_for(op: Operation, who: str, storage: Storage, position: int) -> Finding:
    return Finding(
        "uninitialised",
        op,
        f"{who} reads {storage.describe(position)}, which is uninitialised: nothing has written "
        "it. Store to it first.",
    )


def followed(finding: Finding, how: str) -> Finding:
    return replace(finding, message=f"{finding.message} What it read is {how}.")


def computed(values: Lanes, operands: Sequence[Any]) -> Any:
    """The values, marked as garbage in the lanes where an operand is marked."""
    marks = np.int64(0)
    for operand in operands:
        if isinstance(operand, Unwritten):
            marks = np.where(marks, marks, operand.marks)
    return Unwritten(values, np.where(marks, marks | _GARBAGE << _POSITION_BITS, 0))


class Origins:
    def __init__(self, report: Callable[[Finding], None]) -> None:
        self.launch: int | None = None
        self._report = report
        self._origins: list[Any] = [None, None]  # Loads and findings, by their numbers.
        self._numbers: dict[Hashable, int] = {}

    def load(self, frame: Frame, op: Operation, storage: Storage, positions: Lanes) -> Lanes | None:
        """Each lane's mark, or None if all is well."""
        if storage.unwritten is None or not (codes := storage.unwritten[positions]).any():
            return None
        key = (op, storage.name, storage.shape)
        self._origins[number := self._number(key, lambda: None)] = _Load(op, storage)
        number |= _GARBAGE * (storage.space == "workgroup")
        codes = np.where(codes == NEVER, number, codes).astype(np.int64)
        return np.where(codes, codes << _POSITION_BITS | positions, 0)

    def store(
        self, frame: Frame, op: Operation, storage: Storage, positions: Lanes, marks: Lanes | None
    ) -> None:
        if marks is None:
            if storage.unwritten is not None:
                storage.unwritten[positions] = 0
            return
        marks = spread(marks, frame.count)
        codes = marks >> _POSITION_BITS
        for code in np.unique(codes).tolist():
            if not code:
                continue
            lanes, flag = marks >> _POSITION_BITS == code, code & _GARBAGE
            finding = self._origins[code - flag]
            if isinstance(finding, _Load):
                finding = self._finding(frame, marks, lanes.argmax())
            if flag and storage.space == "global" and not storage.holds_vector:
                self._report(finding)
                flag = 0
            codes[lanes] = self.postpone(finding) | flag
        if storage.unwritten is None:
            storage.unwritten = np.zeros(len(storage.data), np.int32)
        storage.unwritten[spread(positions, frame.count)] = codes

    def postpone(self, finding: Finding, is_garbage: bool = False) -> int:
        """Gives a mark for memory that holds a copy of what the finding is about."""
        return self._number((finding.op, finding.launch), lambda: finding) | _GARBAGE * is_garbage

    def postponed(self, code: int) -> tuple[Finding, bool]:
        """What `postpone` was given."""
        return self._origins[code & ~_GARBAGE], bool(code & _GARBAGE)

    def spoil(self, values: Lanes, lanes: Lanes, finding: Finding) -> Any:
        """Marks some lanes as garbage for another reason, which the finding gives."""
        code = self.postpone(replace(finding, launch=self.launch), True)
        return Unwritten(values, np.where(lanes, np.int64(code << _POSITION_BITS), 0))

    def use(self, frame: Frame, marks: Lanes, user: Operation) -> None:
        lane = np.argmax(marks != 0)
        code = at(marks, lane) >> _POSITION_BITS & ~_GARBAGE
        if isinstance(self._origins[code], _Load):
            self._report(self._finding(frame, marks, lane))
        else:
            self.use_copy(code, f"used on line {line_of(user)}")

    def is_from_kernel(self, code: int) -> bool:
        """Whether a `gpu` kernel's own load made the copy. The compiler writes no such kernel."""
        op = self.postponed(code)[0].op if code > NEVER else None
        if op is None or op.name != "memref.load":
            return False
        while op is not None and not isinstance(op, KernelBody):
            op = op.parent_op()
        return op is not None

    def use_copy(self, code: int, how: str) -> None:
        self._report(followed(self.postponed(code)[0], how))

    def _number(self, key: Hashable, make: Callable[[], Any]) -> int:
        if key not in self._numbers:
            self._numbers[key] = len(self._origins)
            self._origins.append(make())
        return self._numbers[key]

    def _finding(self, frame: Frame, marks: Lanes, lane: Any) -> Finding:
        code, position = divmod(at(marks, lane), 1 << _POSITION_BITS)
        op, storage = self._origins[code & ~_GARBAGE]
        return replace(
            finding_for(op, frame.describe(lane), storage, position),
            accesses=[Access(int(frame.threads[lane]), "read", op, storage, position)],
            launch=self.launch,
        )
