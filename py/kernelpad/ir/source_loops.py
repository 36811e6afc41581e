"""The loops that the source has, and what the passes note about each on the way."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from xdsl.dialects.builtin import FileLineColLoc, LocationAttr, StringAttr, SymbolRefAttr
from xdsl.ir import BlockArgument, Operation

Kind = Literal["parallel", "reduction", "serial"]
Place = tuple[int, int]  # A line and a column.

_LOOPS = {
    *("scf.for", "scf.while", "scf.parallel", "scf.forall", "affine.for", "affine.parallel"),
    *("stencil.apply", "tensor.generate", "tensor.gather", "tensor.scatter", "affine.dma_start"),
    *("cf.br", "cf.cond_br", "cf.switch"),
}
ONE_ITERATION = "one iteration, so no axis of its own"
_NOT_LOOPS = {"linalg.yield", "linalg.index", "linalg.init_tensor"}


@dataclass(frozen=True)
class Note:
    kind: Kind
    text: str
    counter: str | None = None  # Which dimension it is about, if not about all.


@dataclass
class SourceLoop:
    name: str  # That of the op. A branch is listed in case a loop is rebuilt from it.
    notes: list[Note] = field(default_factory=list)
    members: set[int] = field(default_factory=set)  # The lines of the loops fused into it.


@dataclass
class Twin:
    """A loop that runs as the kernel of an equal one."""

    locations: list[LocationAttr]  # Of its ops, in the order of a walk.
    places: dict[Place, Place]  # Its own, for each of the other's.
    counters: dict[str | None, str | None]  # Its names, likewise.


def location_of(subject: Operation | BlockArgument) -> LocationAttr:
    """A counter is from where its loop is, unless it says otherwise: merged nests mix them."""
    if isinstance(subject, BlockArgument) and not isinstance(subject.location, FileLineColLoc):
        subject = subject.block.parent_op() or subject
    return subject.location


def place_of(subject: Operation | BlockArgument) -> Place:
    at = location_of(subject)
    return (at.line.data, at.column.data) if isinstance(at, FileLineColLoc) else (0, 0)


class SourceLoops(dict[Place, SourceLoop]):
    def __init__(self, module: Operation) -> None:
        ops = list(module.walk())
        super().__init__((place_of(op), SourceLoop(op.name)) for op in ops if _is_loop(op))
        self._called = _callees(ops)
        self._inlined: list[Operation] = []
        self.twins: dict[tuple[str, Place], Twin] = {}  # By the nest's name and their own place.
        self._notes_before_sharing: dict[Place, int] = {}

    def adopt(self, module: Operation, names: Mapping[Place, str]) -> None:
        """The ops of these places and names count as loops if they have become any."""
        for place in (place_of(op) for op in module.walk() if _is_loop(op)):
            if place in names and place not in self:
                self[place] = SourceLoop(names[place])

    def find_inlined(self, module: Operation) -> None:
        """The loops of a function whose calls are all inlined are explained where they went."""
        if self._called and self:
            ops = list(module.walk())
            names = self._called - _callees(ops)
            self._inlined = [op for op in ops if op.properties.get("sym_name") in names]

    def note(self, subject: Operation | BlockArgument, kind: Kind, text: str) -> None:
        """About a whole loop, or about the dimension of one counter."""
        loop, note = self.get(place_of(subject)), Note(kind, text, _name_of(subject))
        if loop is not None and note not in loop.notes and not self.is_superseded(subject):
            loop.notes.append(note)

    def is_superseded(self, subject: Operation | BlockArgument) -> bool:
        home = subject if isinstance(subject, Operation) else subject.block
        return any(function.is_ancestor(home) for function in self._inlined)

    def share(self, nest: str, model: Sequence[Operation], ops: Sequence[Operation]) -> None:
        """Each list is a loop and all that is in it."""
        twin = self.twins[nest, place_of(ops[0])] = Twin([op.location for op in ops], {}, {})
        for a, b in () if self.is_superseded(ops[0]) else zip(model, ops, strict=True):
            twin.places.setdefault(place_of(a), place_of(b))
            for x, y in zip(_arguments(a), _arguments(b), strict=True):
                twin.places[place_of(x)] = place_of(y)
                twin.counters.setdefault(_name_of(x), _name_of(y))
        for place in twin.places.keys() & self.keys():
            self._notes_before_sharing[place] = len(self[place].notes)

    def note_twins(self) -> None:
        """What was noted of a loop since it was shared is true of its twins."""
        for twin in self.twins.values():
            for model, own in twin.places.items():
                if model in self and own in self:
                    for each in self[model].notes[self._notes_before_sharing[model] :]:
                        note = replace(each, counter=twin.counters.get(each.counter))
                        self[own].notes += [note] * (note not in self[own].notes)

    def with_twins(self, origins: Iterable[Iterable[int]]) -> list[list[int]]:
        """The lines that each line of a shader stands for."""
        others: dict[int, set[int]] = {}
        for twin in self.twins.values():
            for (line, _), (own, _) in twin.places.items():
                others.setdefault(line, {line}).add(own)
        return [sorted({n for line in each for n in others.get(line, [line])}) for each in origins]

    def fuse(self, member: Operation, into: Operation) -> None:
        if (loop := self.get(place_of(into))) is not None:
            own = self.get(place_of(member))
            loop.members |= {place_of(member)[0], *(own.members if own else ())}

    def is_noted(self, subject: Operation | BlockArgument, kind: Kind) -> bool:
        loop, about = self.get(place_of(subject)), (kind, _name_of(subject))
        return loop is not None and any((n.kind, n.counter) == about for n in loop.notes)


def _is_loop(op: Operation) -> bool:
    return op.name in _LOOPS or (op.name.startswith("linalg.") and op.name not in _NOT_LOOPS)


def _arguments(op: Operation) -> list[BlockArgument]:
    return [each for region in op.regions for block in region.blocks for each in block.args]


def _callees(ops: Iterable[Operation]) -> set[StringAttr]:
    references = (op.properties["callee"] for op in ops if op.name == "func.call")
    return {each.root_reference for each in references if isinstance(each, SymbolRefAttr)}


def _name_of(subject: Operation | BlockArgument) -> str | None:
    if isinstance(subject, Operation):
        return None
    return subject.name_hint or f"dimension {subject.index}"
