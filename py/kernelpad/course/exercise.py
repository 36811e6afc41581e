"""What an answer is held to. The site's build reads this file alone, so it imports no sibling."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple


class Measure(NamedTuple):
    """Something that an exercise can allow only so much of, or ask for so much of."""

    label: str
    advice: str


CEILINGS = {
    "launches": Measure("Launches", "Do more of the work in each launch."),
    "kernels": Measure("Kernels", "Join the loops, so that they become one kernel."),
    "serial_loops": Measure("Serial loops", "Make each iteration independent of the others."),
    "blocks": Measure("Blocks in a launch", "Use fewer blocks, with more threads in each."),
    "threads_per_block": Measure("Threads in a block", "Spread the threads over more blocks."),
    "reads_per_thread": Measure(
        "Global reads by one thread", "Share the reading out, and fetch nothing twice."
    ),
    "writes_per_thread": Measure(
        "Global writes by one thread", "Give each result a thread of its own, and store it once."
    ),
    "workgroup_reads_per_thread": Measure(
        "Workgroup reads by one thread", "One thread does too much. Let the others help."
    ),
    "reads": Measure("Global reads in all", "Keep what is needed again in workgroup memory."),
    "writes": Measure("Global writes in all", "Combine the values first, and store the result."),
    "write_stride": Measure(
        "Elements from one thread's store to the next's", "Let x run along a row, for coalescing."
    ),
    "workgroup_reads_per_round": Measure(
        "Workgroup reads by one thread between barriers", "One thread gathers too much at once."
    ),
    "barriers": Measure(
        "Barriers that a thread passes", "Each makes the block wait, so use fewer."
    ),
    "atomics": Measure(
        "Atomic updates", "An atomic has threads take turns, which is not the task."
    ),
    "collectives": Measure(
        "Uses of shuffles and ready-made reductions", "This op does the threads' teamwork for you."
    ),
    "workgroup_memory": Measure("Elements of workgroup memory", "Make do with less of it."),
    "scratch_memory": Measure(
        "Elements of extra arrays in global memory", "Work on the arguments themselves."
    ),
}
FLOORS = {
    "least_launches": Measure("Launches", "One launch does too much."),
    "least_threads_per_block": Measure("Threads in a block", "Such a block leaves a core idle."),
    "least_axes": Measure("Axes that the threads lie along", "The launch is too flat."),
    "least_barriers": Measure(
        "Barriers that a thread passes", "A thread does too much in a round."
    ),
    "least_atomics": Measure("Atomic updates", "The threads avoid each other."),
    "least_carried_rounds": Measure(
        "Rounds of a loop that loads and carries a value", "The total is not made in such a loop."
    ),
    "least_reductions": Measure("Reductions", "No linalg.generic with a reduction does the sum."),
}


@dataclass(frozen=True)
class Exercise:
    solution: str
    limits: dict[str, Any] = field(default_factory=dict)
    entry: str | None = None
    # For a lone gpu.func.
    grid: list[int] | None = None
    block: list[int] | None = None
    # The teacher's choice for each argument, by position: see `inputs.py`.
    inputs: list[dict[str, Any] | None] = field(default_factory=list)
    # In place of a solution, what one gave: see `cases.py`. The starter then names the arguments.
    cases: list[dict[str, Any]] | None = None
    starter: str = ""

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
        if name in CEILINGS or name in FLOORS:
            fits, wanted = type(value) is int and value >= 0, "a whole number"
        elif name == "on_gpu":
            fits, wanted = isinstance(value, bool), "true or false"
        elif name == "aim":
            fits, wanted = isinstance(value, str), "a sentence"
        elif name in ("uses", "without", "work_in"):
            fits = isinstance(value, list) and all(isinstance(item, str) for item in value)
            wanted = "a list of names of ops or dialects"
        else:
            known = ", ".join(["on_gpu", "uses", "without", "work_in", "aim", *CEILINGS, *FLOORS])
            raise ValueError(f"There is no limit called {name}. This version has: {known}.")
        if not fits:
            raise ValueError(f"The limit {name} must be {wanted}.")
