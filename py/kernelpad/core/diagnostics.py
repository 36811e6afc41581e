"""What Kernelpad tells its user, tied to a place in their text."""

from dataclasses import dataclass
from typing import Literal

from xdsl.dialects.builtin import FileLineColLoc
from xdsl.ir import Operation

Severity = Literal["error", "warning", "note"]


@dataclass(frozen=True)
class Diagnostic:
    """A message on a line and column of the source, both counted from 1, where it has a place."""

    severity: Severity
    line: int | None
    column: int | None
    message: str

    def __str__(self) -> str:
        place = "" if self.line is None else f"{self.line}:{self.column or 1}: "
        return f"{place}{self.severity}: {self.message}"


class KernelpadError(Exception):
    """The program was refused, or failed while it ran."""

    def __init__(self, diagnostic: Diagnostic) -> None:
        super().__init__(diagnostic)
        self.diagnostic = diagnostic


class Fault(Exception):
    """A failure in code that does not know its op; the caller that does gives it a place."""


def line_of(op: Operation) -> int:
    """The source line that the op came from, or 0."""
    return op.location.line.data if isinstance(op.location, FileLineColLoc) else 0


def diagnose(severity: Severity, op: Operation | None, message: str) -> Diagnostic:
    if op is not None and isinstance(place := op.location, FileLineColLoc):
        return Diagnostic(severity, place.line.data, place.column.data, message)
    return Diagnostic(severity, None, None, message)


def error(op: Operation | None, message: str) -> KernelpadError:
    return KernelpadError(diagnose("error", op, message))


def format_bytes(count: float) -> str:
    for unit in ("bytes", "KiB", "MiB"):
        if count < 1024:
            return f"{count:.4g} {unit}"
        count /= 1024
    return f"{count:.4g} GiB"
