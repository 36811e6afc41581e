"""Says in a sentence how each loop of the source runs, from the notes that the passes made."""

from collections.abc import Sequence

from xdsl.dialects import scf
from xdsl.ir import BlockArgument, Operation

from kernelpad.analysis.trips import counters_of, static_count
from kernelpad.ir.builder import children, find, walk
from kernelpad.ir.origins import Origin, origin_of
from kernelpad.ir.source_loops import ONE_ITERATION, Kind, Note, SourceLoop, place_of
from kernelpad.ir.unit import Explanation, Unit
from kernelpad.loops.candidates import Candidates
from kernelpad.loops.shapes import Loop, function_of, is_tree
from kernelpad.lower.eligibility import find_obstacle
from kernelpad.schedule.map.choose import SCHEDULE, Schedule
from kernelpad.schedule.prospects import note_prospects

_KINDS: Sequence[Kind] = ("parallel", "reduction", "serial")


def note_placements(unit: Unit) -> None:
    """For each loop that will not be mapped to threads, unless a pass has said why already."""
    candidates = Candidates(unit)
    unit.loops.find_inlined(unit.module)

    tiled = note_prospects(unit)

    def note(loop: Loop, kind: Kind, text: str) -> None:
        for subject in counters_of(loop) or [loop]:
            if not unit.loops.is_noted(subject, "serial"):
                unit.loops.note(subject, kind, text)

    def visit(root: Operation, runner: str | None) -> None:
        for op in children(root):
            if not op.regions or origin_of(op) in (Origin.FALLBACK, Origin.SCHEDULED):
                continue
            inner = runner or ("kernel" if op.name in ("gpu.launch", "gpu.module") else None)
            if not isinstance(op, Loop) or op in tiled or (runner == "loop" and is_tree(op)):
                pass
            elif runner == "kernel":
                note(op, "serial", "each thread of the kernel runs it")
            elif runner and op.results:
                note(op, "reduction", "each thread folds its terms in order")
            elif runner:
                note(op, "serial", "its iterations are independent, but one thread runs them")
            elif not isinstance(op, scf.ParallelOp):
                note(op, "serial", candidates.objection(op) or "it runs on the host")
            elif found := find_obstacle(op):
                note(op, "serial", f"it runs on the host, as {found.cause}")
            else:
                inner = "loop"
            visit(op, inner)

    visit(unit.module, None)


def explain(unit: Unit) -> None:
    single: list[BlockArgument] = []
    mapped: dict[object, tuple[BlockArgument, set[str]]] = {}  # A loop may be in several kernels.
    for loop in find(unit.module, scf.ParallelOp):
        if SCHEDULE not in loop.attributes or origin_of(loop) is Origin.SCHEDULED:
            continue
        if static_count(loop) == 1:
            single += loop.body.block.args
            continue
        axes = Schedule.from_attribute(loop.attributes[SCHEDULE]).axes
        for counter in loop.body.block.args:
            key = place_of(counter), counter.name_hint, function_of(loop)
            mapped.setdefault(key, (counter, set()))[1].add(
                "xyz"[min(axes.index(counter.index), 2)]
            )
    for counter, axes in mapped.values():
        unit.loops.note(counter, "parallel", f"mapped to {' or '.join(sorted(axes))}")
    for counter in single:
        if (source := unit.loops.get(place_of(counter))) and not source.notes:
            source.notes.append(Note("parallel", "has one point, which one thread computes"))
    unit.loops.note_twins()
    copies = {place_of(op) for op in walk(unit.module) if op.name == "memref.copy"}
    for place, source in sorted(unit.loops.items()):
        if not source.notes and not source.name.startswith("cf."):
            kind = "serial" if source.name.endswith((".for", ".while")) else "parallel"
            text = (
                "a copy between arrays" if place in copies else "no loop is left after simplifying"
            )
            source.notes.append(Note(kind, text))
        if source.notes:
            unit.explanations.append(Explanation(*place, *_sentence(source)))


def _sentence(source: SourceLoop) -> tuple[Kind, str]:
    notes = sorted(source.notes, key=lambda note: _KINDS.index(note.kind))
    kind = notes[0].kind
    is_nest = len({note.counter for note in notes} - {None}) > 1
    is_nest &= not source.name.endswith((".for", ".while")) and not source.name.startswith("cf.")
    if any(note.kind == "reduction" for note in notes) and all(map(_is_idle, notes)):
        kind = "reduction"
    groups: dict[tuple[Kind, str], list[str]] = {}
    for note in notes:
        names = groups.setdefault((note.kind, note.text), [])
        names += [note.counter] if is_nest and note.counter else []
    parts = []
    for (own, text), names in groups.items():
        subject = ", ".join(names)
        if not names:
            parts.append(text if own == kind else f"in another part, {own}: {text}")
        elif own == "parallel":
            parts.append(f"{subject} {'of length 1' if text == ONE_ITERATION else text}")
        else:
            parts.append(f"{subject} {'serial' if own == 'serial' else 'reduced'} ({text})")
    return kind, f"{kind}: {'; '.join(parts)}"


def _is_idle(note: Note) -> bool:
    return note.kind != "parallel" or note.text == ONE_ITERATION
