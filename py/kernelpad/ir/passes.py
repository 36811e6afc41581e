"""A pass is a function that rewrites IR in place, with a name and a sentence for the page."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from xdsl.dialects.builtin import ModuleOp

Subject = TypeVar("Subject")


@dataclass(frozen=True)
class Pass(Generic[Subject]):
    name: str
    run: Callable[[Subject], None]
    summary: str
    phase: str | None = None  # Where it differs from that of the passes around it.


# Told the phase, name and summary of each pass, and the IR after it.
Observer = Callable[[str, str, str, ModuleOp], None]


@dataclass(frozen=True)
class Listing:
    """Generated text, and for each of its lines the source lines that it came from."""

    text: str
    origins: list[list[int]]
