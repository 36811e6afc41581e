"""A dispatch, as the graph of what one of its points reads and computes."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from xdsl.ir import Operation, SSAValue

from kernelpad.analysis.polynomial import Polynomial
from kernelpad.ir.dialects.tensor.slices import InsertSliceOp
from kernelpad.tensors.fusion.indices import Point
from kernelpad.tensors.fusion.nodes import Node


@dataclass(eq=False)
class Scope:
    """A dispatch's own point, the loop of a fold, or one arm of a choice."""

    dispatch: "Dispatch"
    parent: "Scope | None"
    points: int  # How often it runs in the whole dispatch, about.
    counters: Point = ()
    facts: Sequence[Polynomial] | None = None  # Of an arm: none of these is negative in it.
    folds: list["Computed"] = field(default_factory=list)  # That share this loop.
    merged_into: "Scope | None" = None

    def chain(self) -> Iterator["Scope"]:
        """Itself, and those around it."""
        scope = self
        while scope is not None:
            yield (scope := scope.current)
            scope = scope.parent

    @property
    def current(self) -> "Scope":
        return self.merged_into.current if self.merged_into else self


@dataclass(eq=False)
class Read:
    tensor: SSAValue
    at: Point
    scope: Scope
    reader: Operation
    depth: int  # How many reads lead to it.
    value: "Term | None" = None  # None loads it from memory.


@dataclass(eq=False)
class Computed:
    """The body of a generic or a pad at one point; with a loop, at each point of that in turn."""

    node: Node
    point: Point
    scope: Scope
    inputs: Sequence["Term | None"] = ()  # For each argument of a generic's body that is used.
    loop: Scope | None = None


@dataclass(eq=False)
class Choice:
    tests: Sequence[Polynomial]  # It takes the first arm if none of these is negative.
    arms: Sequence[tuple[Scope, "Term"]]
    origin: Operation


Term = Read | Computed | Choice | SSAValue


@dataclass(eq=False)
class Output:
    tensor: SSAValue  # The result that it replaces.
    read: Read
    destination: SSAValue | None = None
    insert: InsertSliceOp | None = None  # If it is only a slice of the tensor.


class Dispatch:
    def __init__(self, root: Node, counters: Point, points: int) -> None:
        self.root = root  # It stands where this op does.
        self.top = Scope(self, None, points, counters)
        self.outputs: list[Output] = []
        self.members: dict[Node, None] = {}
        self.loads: dict[Read, None] = {}
        self.gathered = set[SSAValue]()
        self.loop: Scope | None = None  # Of its long folds.
        self.folds = 0  # Long and short.
        self.size = 0  # In ops.
        self.work = 0  # The ops that it runs at all its points.
        self.depth = 0

    @property
    def current(self) -> "Dispatch":
        return self.top.current.dispatch

    @property
    def contraction(self) -> Node | None:
        folds = self.loop.folds if self.loop else ()
        return next((each.node for each in folds if each.node.is_contraction), None)


def reads_under(terms: Iterable[Term | None]) -> set[Read]:
    seen, waiting = set[Term | None](), list(terms)
    while waiting:
        if (term := waiting.pop()) not in seen:
            seen.add(term)
            if isinstance(term, Read):
                waiting.append(term.value)
            elif isinstance(term, Computed):
                waiting += term.inputs
            elif isinstance(term, Choice):
                waiting += (arm for _, arm in term.arms)
    return {term for term in seen if isinstance(term, Read)}
