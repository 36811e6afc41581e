"""One program on its way through the compiler, with what was asked of it and what was found."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, cast

from xdsl.dialects.builtin import ModuleOp

from kernelpad.ir.diagnostics import Diagnostic, error
from kernelpad.ir.outline import Outline
from kernelpad.ir.passes import Observer, Pass
from kernelpad.ir.source_loops import Place, SourceLoops

_NOT_A_LISTING = "what the pipeline gave is not IR with its lines. Run it again."


@dataclass(frozen=True)
class Rewritten:
    """What a user's pipeline made of a source: IR, and for each line its place there or (0, 0)."""

    text: str = field(repr=False)
    places: tuple[Place, ...] = field(repr=False)
    # What reading the source gave besides: its notes, and which part it took.
    notes: tuple[Diagnostic, ...] = ()
    part: int | None = None

    def as_listing(self) -> dict[str, Any]:
        origins = [[line] if line else [] for line, _ in self.places]
        notes = [{"line": n.line, "column": n.column, "message": n.message} for n in self.notes]
        listing = {"text": self.text, "origins": origins, "columns": [c for _, c in self.places]}
        return {**listing, "notes": notes, "part": self.part}

    @classmethod
    def of(cls, listing: Any) -> "Rewritten":
        """From what `as_listing` gave, or from any JSON that claims to be that."""
        match listing:
            case {"text": str(text), "origins": list(origins), "columns": list(columns)}:
                lines = [(each or [0])[0] if isinstance(each, list) else None for each in origins]
                part, notes = listing.get("part"), listing.get("notes", [])
                if all(map(_is_count, (*lines, *columns, part or 0))) and len(lines) == len(
                    columns
                ):
                    places = tuple(zip(cast(list[int], lines), columns, strict=True))
                    notes = tuple(map(_note_of, notes if isinstance(notes, list) else [notes]))
                    return cls(text, places, notes, part or None)
        raise error(None, _NOT_A_LISTING)


def _is_count(number: object) -> bool:
    return type(number) is int and 0 <= number < 1 << 31


def _note_of(note: Any) -> Diagnostic:
    match note:
        case {"line": line, "column": column, "message": str(message)}:
            if _is_count(line or 0) and _is_count(column or 0):
                return Diagnostic("note", line or None, column or None, message)
    raise error(None, _NOT_A_LISTING)


@dataclass(frozen=True)
class Options:
    float: Literal["relaxed", "strict"] = "relaxed"
    f64: Literal["exact", "f32"] = "exact"
    # Arrays that share memory as a run starts: an entry's name and two of its arguments' positions,
    # lower first. Any other two arguments of an entry are taken to be distinct.
    overlaps: frozenset[tuple[str, int, int]] = frozenset()
    # A function to start in that would else be dropped, since its callers take in its ops.
    entry: str | None = None
    part: int | None = None  # Of a text that holds several programs. None is the default.
    rewritten: Rewritten | None = None  # To be compiled in place of the text.
    # For `--check` alone: whether to fuse and rewrite loops, and the marks of lower/watch.py.
    rewrites_loops: bool = True
    is_watched: bool = False


@dataclass(frozen=True)
class Explanation:
    """How one loop of the source runs. `text` starts with the kind."""

    line: int
    column: int
    kind: Literal["parallel", "reduction", "serial"]
    text: str


@dataclass
class Unit:
    module: ModuleOp
    options: Options
    uses: set[str]  # The dialects of its ops, and "tensor" or "vector" for those types.
    diagnostics: list[Diagnostic] = field(default_factory=list)  # Warnings and notes.
    explanations: list[Explanation] = field(default_factory=list)
    part: int | None = None  # That was read, or None for the whole text.
    i64_places: set[Place] = field(default_factory=set)  # Of the source's own ops on such numbers.
    kernels: list[Any] | None = None  # Once set apart, for legalizing passes that are run by name.
    # The pairs of arguments that a proof has taken to be distinct, in the form of `overlaps`.
    distinct: set[tuple[Any, ...]] = field(default_factory=set)
    outline: Outline | None = None  # Of the source, if it was read from one.
    loops: SourceLoops = field(init=False)  # As the source has them, with the passes' notes.

    def __post_init__(self) -> None:
        self.loops = SourceLoops(self.module)


def on_module(rewrite: Callable[[ModuleOp], None]) -> Callable[[Unit], None]:
    """For a pass that needs only the IR."""
    return lambda unit: rewrite(unit.module)


def run_passes(
    passes: Iterable[Pass[Unit]], unit: Unit, observe: Observer | None = None, phase: str = ""
) -> None:
    for step in passes:
        step.run(unit)
        if observe:
            observe(step.phase or phase, step.name, step.summary, unit.module)
