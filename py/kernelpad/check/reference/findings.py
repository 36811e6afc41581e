"""The faults that a checked run finds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from xdsl.ir import Operation

from kernelpad.check.reference.values import Storage
from kernelpad.ir.diagnostics import Diagnostic, Severity, diagnose, line_of

Kind = Literal["read", "write", "atomic"]
VERBS: dict[str, str] = {"read": "reads", "write": "writes", "atomic": "atomically updates"}


class Access(NamedTuple):
    thread: int
    kind: Kind | Literal["barrier"]
    op: Operation
    storage: Storage | None
    position: int | None


@dataclass
class Finding:
    kind: Literal["race", "bounds", "uninitialised", "barrier", "rounding"]
    op: Operation
    message: str
    accesses: Sequence[Access] = ()
    severity: Severity = "error"
    launch: int | None = None
    interval: int | None = None  # The barriers passed, where no recorded access can tell.

    @property
    def diagnostic(self) -> Diagnostic:
        return diagnose(self.severity, self.op, self.message)

    def as_json(self, number_of: Callable[[Storage], int | None] | None = None) -> dict[str, Any]:
        accesses = [
            {
                "thread": thread,
                "kind": kind,
                "line": line_of(op),
                "name": storage and storage.name,
                "buffer": number_of and storage and number_of(storage),
                "element": None if position is None else storage and position % storage.size,
            }
            for thread, kind, op, storage, position in self.accesses
        ]
        return {
            "kind": self.kind,
            "severity": self.severity,
            "line": line_of(self.op),
            "message": self.message,
            "launch": self.launch,
            "interval": self.interval,
            "accesses": accesses,
        }
