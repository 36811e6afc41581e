"""Schedules as data, and as the text that pins one: `tiled threads=16x8 outputs=8x8 depth=16`."""

import re
from dataclasses import MISSING, dataclass, fields
from typing import Literal, get_args

from kernelpad.ir.diagnostics import Fault


@dataclass(frozen=True)
class Default:
    """The kernel that the compiler shows; for a time loop, one step a dispatch."""


@dataclass(frozen=True)
class Direct:
    threads: tuple[int, int, int]
    points: tuple[int, int, int]  # That one thread computes.


@dataclass(frozen=True)
class Flat:
    """A map over whole arrays, as one row of vectors."""

    threads: int


@dataclass(frozen=True)
class Transposed:
    """A map that reads through a tile in workgroup memory."""

    threads: int
    tile: tuple[int, int]  # Its points along the stores' rows, then along the loads'.
    vectors: bool  # Whether a thread takes four neighbours at a time.


@dataclass(frozen=True)
class Tiled:
    """A contraction through workgroup memory. Pairs are columns, then rows."""

    threads: tuple[int, int]
    outputs: tuple[int, int]  # That one thread sums, in registers.
    depth: int  # The terms of each sum that a tile holds.
    slices: int = 1  # Sets of so many threads in a workgroup, which share out a tile's terms.
    groups: int = 1  # Workgroups that share out the terms. A second launch adds up their sums.
    buffers: int = 1  # Of each tile. With two, a round needs one barrier.


@dataclass(frozen=True)
class Attention:
    """Scores, softmax and its product with values in one kernel. Pairs are keys, then rows."""

    threads: tuple[int, int]
    scores: tuple[int, int]  # That one thread has at a time.
    depth: int  # The terms of either product that a tile holds.


@dataclass(frozen=True)
class Fused:
    """Several steps of a time loop in one kernel, which marches along the slowest axis."""

    steps: int
    threads: tuple[int, int]  # Vectors along a row; then rows of threads, or in 2D separate tiles.
    rows: int  # That one thread computes in each plane.
    chunk: int  # The planes, or in 2D the rows, that one workgroup marches through.
    prefetch: int  # How many of them ahead it loads.
    unroll: int
    subgroups: bool  # Whether neighbours in a row talk by shuffles, and not workgroup memory.


@dataclass(frozen=True)
class Tree:
    """A reduction by whole workgroups."""

    threads: int
    groups: int  # For each output.
    unroll: int


@dataclass(frozen=True)
class Region:
    """One of a `polygeist.alternatives`, counted from 0."""

    number: int


@dataclass(frozen=True)
class Scan:
    by: Literal["lines", "chunks", "tiles"]
    threads: int = 0
    elements: int = 0  # That one thread takes of a tile, or that make a chunk.


@dataclass(frozen=True)
class Scatter:
    by: Literal[
        "points", "thread", "election", "sorting", "atomics", "copies", "cache", "buckets", "rows"
    ]
    groups: int = 0  # The most workgroups that share out the points.
    rows: int = 0  # That one thread goes through.


@dataclass(frozen=True)
class Sort:
    by: Literal["steps", "bitonic", "radix"]
    tile: int = 0  # The most elements in a workgroup.
    steps: int = 0  # Of the network, that a thread takes in its registers.


@dataclass(frozen=True)
class Fft:
    by: Literal["sums", "passes", "tiles", "convolution"]
    tile: int = 0  # The most points in a workgroup.
    points: int = 0  # For a thread.


# Of an op that stays whole until it is expanded. A setting of 0 is left to the compiler.
Form = Scan | Scatter | Sort | Fft
Schedule = Default | Direct | Flat | Transposed | Tiled | Attention | Fused | Tree | Region | Form
_KINDS = {kind.__name__.lower(): kind for kind in get_args(Schedule)}
_NUMBER = r"\d{1,5}"
_PATTERNS = {
    int: _NUMBER,
    bool: "yes|no",
    tuple[int, int]: f"{_NUMBER}x{_NUMBER}",
    tuple[int, int, int]: f"{_NUMBER}x{_NUMBER}x{_NUMBER}",
}


def as_text(schedule: Schedule) -> str:
    def spell(value: object) -> str:
        if isinstance(value, bool):
            return "yes" if value else "no"
        return "x".join(map(str, value)) if isinstance(value, tuple) else str(value)

    values = ((field, getattr(schedule, field.name)) for field in fields(schedule))
    settings = (f"{field.name}={spell(value)}" for field, value in values if value != field.default)
    return " ".join([type(schedule).__name__.lower(), *settings])


def from_text(text: str) -> Schedule:
    name, *settings = text.split() or [""]
    if (kind := _KINDS.get(name)) is None:
        raise Fault(f"'{name}' is not a kind of schedule. Use one of {', '.join(_KINDS)}.")
    given = {key: value for key, _, value in (setting.partition("=") for setting in settings)}
    wanted = {f.name: _PATTERNS.get(f.type) or "|".join(get_args(f.type)) for f in fields(kind)}
    needed = {field.name for field in fields(kind) if field.default is MISSING}
    is_whole = needed <= given.keys() <= wanted.keys()
    if not is_whole or not all(re.fullmatch(wanted[key], given[key]) for key in given):
        shapes = {key: f"{key}={pattern.replace(_NUMBER, 'N')}" for key, pattern in wanted.items()}
        form = " ".join([name, *(s if key in needed else f"[{s}]" for key, s in shapes.items())])
        raise Fault(f"this schedule is malformed. Write it as: {form}")

    def read(value: str) -> object:
        if value in ("yes", "no"):
            return value == "yes"
        if value.isalpha():
            return value
        return tuple(map(int, value.split("x"))) if "x" in value else int(value)

    return kind(**{key: read(value) for key, value in given.items()})  # pyright: ignore
