"""A comment above a loop pins its schedule, so that the file stays MLIR and a link carries it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from kernelpad.ir.diagnostics import Diagnostic, Fault, KernelpadError
from kernelpad.read.lexer import LINE_BREAK
from kernelpad.schedule.schedules import Schedule, as_text, from_text

_PIN = re.compile(r"\s*//\s*kernelpad\.schedule:(.*)")


@dataclass
class Wishes:
    """For the forms of a program's scans, scatters, sorts and FFTs."""

    pins: dict[int, Schedule] = field(default_factory=dict)  # Expansion takes out those it met.
    tunings: Mapping[str, str] = field(default_factory=dict)
    keeps_candidates: bool = False  # Side by side, for the tuner.
    keys: set[str] = field(default_factory=set)  # Of the tunings that expansion looked for.


def why_passed_over(pin: Schedule) -> str:
    return (
        f"'{as_text(pin)}' does not suit this loop on this device, "
        "so it is not used. Tune the loop again."
    )


def find_pins(text: str) -> dict[int, Schedule]:
    """By the line of the op that each is for."""
    pins: dict[int, Schedule] = {}
    waiting = None
    for number, line in enumerate(LINE_BREAK.split(text), 1):
        if match := _PIN.match(line):
            try:
                waiting = from_text(match[1])
            except Fault as fault:
                raise KernelpadError(Diagnostic("error", number, 1, str(fault))) from None
        elif waiting and line.strip() and not line.lstrip().startswith("//"):
            pins[number], waiting = waiting, None
    return pins
