"""A comment above a loop pins its schedule, so that the file stays MLIR and a link carries it."""

import re

from kernelpad.ir.diagnostics import Diagnostic, Fault, KernelpadError
from kernelpad.read.lexer import LINE_BREAK
from kernelpad.schedule.schedules import Schedule, from_text

_PIN = re.compile(r"\s*//\s*kernelpad\.schedule:(.*)")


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
