"""What an answer is held to. The site's build reads this file alone, so it imports no sibling."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple


class Ceiling(NamedTuple):
    """Something that an exercise can allow only so much of."""

    label: str
    advice: str


CEILINGS = {
    "launches": Ceiling("Launches", "Do more of the work in each launch."),
    "kernels": Ceiling("Kernels", "Join the loops, so that they become one kernel."),
    "serial_loops": Ceiling("Serial loops", "Make each iteration independent of the others."),
    "blocks": Ceiling("Blocks in a launch", "Use fewer blocks, with more threads in each."),
    "threads_per_block": Ceiling("Threads in a block", "Spread the threads over more blocks."),
    "reads_per_thread": Ceiling(
        "Global reads by one thread", "Share the reading out, and fetch nothing twice."
    ),
    "writes_per_thread": Ceiling(
        "Global writes by one thread", "Give each result a thread of its own, and store it once."
    ),
    "workgroup_reads_per_thread": Ceiling(
        "Workgroup reads by one thread", "One thread does too much. Let the others help."
    ),
    "reads": Ceiling("Global reads in all", "Keep what is needed again in workgroup memory."),
    "writes": Ceiling("Global writes in all", "Combine the values first, and store the result."),
}


@dataclass(frozen=True)
class Exercise:
    solution: str
    limits: dict[str, Any] = field(default_factory=dict)
    entry: str | None = None
    # For a lone gpu.func.
    grid: list[int] | None = None
    block: list[int] | None = None

    def __post_init__(self) -> None:
        check_limits(self.limits)


@dataclass(frozen=True)
class Trial:
    """A program that a student's pass is tried on."""

    title: str
    source: str
    meaning: str  # A program that gives the results which the rewritten one must give.
    ops: dict[str, int]  # How many of each the rewritten one must have.
    limits: dict[str, Any]


def check_limits(limits: dict[str, Any]) -> None:
    """Raises ValueError. A limit that was passed over would let wrong answers through."""
    for name, value in limits.items():
        if name in CEILINGS:
            fits, wanted = type(value) is int and value >= 0, "a whole number"
        elif name == "on_gpu":
            fits, wanted = isinstance(value, bool), "true or false"
        elif name in ("uses", "without"):
            fits = isinstance(value, list) and all(isinstance(item, str) for item in value)
            wanted = "a list of names of ops or dialects"
        else:
            known = ", ".join(["on_gpu", "uses", "without", *CEILINGS])
            raise ValueError(f"There is no limit called {name}. This version has: {known}.")
        if not fits:
            raise ValueError(f"The limit {name} must be {wanted}.")
