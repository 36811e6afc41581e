"""What Kernelpad tells its user, tied to a place in their text."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal, Protocol

from xdsl.dialects.builtin import FileLineColLoc
from xdsl.ir import Operation

Severity = Literal["error", "warning", "note"]
_KEPT = 400  # Characters at each end of a long message.
_OURS = "this is a fault in Kernelpad, not in your program"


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


class OwnFault(KernelpadError):
    """Kernelpad went wrong, whatever the program is. A front door adds a link that shows it."""

    def __init__(self, cause: str, line: int | None = None) -> None:
        cause = " ".join(cause.split())[:400]
        message = f"{_OURS} ({cause}). Please report it."
        super().__init__(Diagnostic("error", line, line and 1, message))


def is_own_fault(diagnostic: Diagnostic) -> bool:
    return diagnostic.message.startswith(_OURS)


@contextmanager
def owning_faults() -> Iterator[None]:
    """Makes any failure that nothing expected an `OwnFault`."""
    try:
        yield
    except (KernelpadError, Fault, OSError):
        raise
    except MemoryError:
        raise error(None, "this is over the limit of the memory there is. Use less.") from None
    except Exception as failure:
        place, trace = "", failure.__traceback__
        while trace is not None:
            if (module := trace.tb_frame.f_globals.get("__name__", "")).startswith("kernelpad."):
                place = f" in {module}:{trace.tb_lineno}"
            trace = trace.tb_next
        raise OwnFault(f"{type(failure).__name__}{place}: {failure}") from failure


class Fault(Exception):
    """A failure in code that does not know its op; the caller that does gives it a place."""


@contextmanager
def reporting() -> Iterator[None]:
    with owning_faults():
        try:
            yield
        except Fault as fault:
            raise error(None, str(fault)) from None
        except RecursionError:
            message = "the program is nested too deeply for the stack's limit. Flatten it."
            raise error(None, message) from None


def writes_constant(who: str, name: str) -> str:
    return f"{who} writes to {name}, which is a constant. Remove `constant`, or write to a copy."


def line_of(op: Operation) -> int:
    """The source line that the op came from, or 0."""
    return op.location.line.data if isinstance(op.location, FileLineColLoc) else 0


class Located(Protocol):
    @property
    def line(self) -> int | None: ...

    @property
    def column(self) -> int | None: ...


def diagnose(severity: Severity, where: Operation | Located | None, message: str) -> Diagnostic:
    if where is not None and not isinstance(where, Operation):
        return Diagnostic(severity, where.line, where.column, message)
    if where is not None and isinstance(place := where.location, FileLineColLoc):
        return Diagnostic(severity, place.line.data, place.column.data, message)
    return Diagnostic(severity, None, None, message)


def error(where: Operation | Located | None, message: str) -> KernelpadError:
    return KernelpadError(diagnose("error", where, message))


def sentence(text: str) -> str:
    """On one line, ended, and without the middle of a type that would fill a screen."""
    if len(text) > 2 * _KEPT:
        text = f"{text[:_KEPT]} ... {text[-_KEPT:]}"
    text = " ".join(text.split())
    return text if text.endswith((".", "?")) else f"{text}."


def format_bytes(count: float) -> str:
    for unit in ("bytes", "KiB", "MiB"):
        if count < 1024:
            return f"{count:.4g} {unit}"
        count /= 1024
    return f"{count:.4g} GiB"
