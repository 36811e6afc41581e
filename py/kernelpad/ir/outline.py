"""The ops as the source has them, to tell which lines of a listing stand for a line that it lacks.

A listing names the first line of each op that it was made from. It does not name an op's further
lines, nor an op that was fused, folded or merged into others.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache

from xdsl.dialects.builtin import SymbolRefAttr
from xdsl.ir import Attribute, Operation, OpResult, SSAValue

from kernelpad.ir.builder import children, walk
from kernelpad.ir.diagnostics import line_of
from kernelpad.ir.source_loops import SourceLoops
from kernelpad.ir.traits import is_view
from kernelpad.ir.types import is_memref

Lines = frozenset[int]
_NONE = Lines()
_WHOLES = ("builtin.module", "gpu.module")
_COMPUTE_NOTHING = (*_WHOLES, "tensor.empty", "bufferization.alloc_tensor")


@dataclass(eq=False, slots=True)
class _Op:
    line: int
    name: str
    parent: "_Op | None"
    inner: list["_Op"] = field(default_factory=list)  # For a call, the function.
    makers: list["_Op"] = field(default_factory=list)  # Of its operands.
    users: list["_Op"] = field(default_factory=list)
    twin: "_Op | None" = None  # An earlier op that is just the same.
    has_results: bool = False
    makes_tensor: bool = False
    makes_number: bool = False


class Outline:
    def __init__(self, module: Operation, further: Mapping[int, int]) -> None:
        """`further` has the first line of the op that each of the other lines belongs to."""
        self._further = further
        self._ops: list[_Op] = []  # Each after those within it.
        self._on_host: dict[int, bool] = {}  # By line: whether it leads the host through other ops.
        self._fused: dict[int, int] = {}
        made: dict[Operation, _Op] = {}
        alike: dict[object, Operation] = {}
        symbols: dict[Attribute | None, _Op] = {}
        calls: list[tuple[_Op, Attribute]] = []
        writers: dict[SSAValue, _Op] = {}  # Of arrays. What reads one then counts as a user.

        def add(op: Operation, parent: _Op | None) -> _Op:
            own = made[op] = _Op(line_of(op), op.name, parent)
            inputs: list[object] = []
            for value in op.operands:
                if value in writers:
                    writers[value].users.append(own)
                if isinstance(value, OpResult) and (maker := made.get(value.op)):
                    own.makers.append(maker)
                    maker.users.append(own)
                    inputs.append((maker.twin or maker, value.index))
                else:
                    inputs.append(value)
            if op.results:
                own.has_results, own.makes_tensor = True, op.results[0].type.name == "tensor"
                own.makes_number = not (own.makes_tensor or is_memref(op.results[0]) or op.regions)
            elif op.name.startswith("linalg.") and op.operands and is_memref(op.operands[-1]):
                writers[op.operands[-1]] = own
            if op.regions:
                symbols[op.properties.get("sym_name")] = own
                own.inner = [add(each, own) for each in children(op)]
            elif isinstance(callee := op.properties.get("callee"), SymbolRefAttr):
                calls.append((own, callee.root_reference))
            elif inputs and op.results:
                first = alike.setdefault((op.name, *inputs), op)
                if first is not op and _details(first) == _details(op):
                    own.twin = made[first]
            self._ops.append(own)
            return own

        add(module, None)
        for call, name in calls:
            if function := symbols.get(name):
                call.inner = [function]
                function.users.append(call)

    def note_outcome(self, module: Operation, loops: SourceLoops) -> None:
        """Takes the program once its kernels are outlined. What the host does is in no shader."""
        self._fused = {line: lead for (lead, _), loop in loops.items() for line in loop.members}
        functions = (op for op in children(module) if op.name == "func.func")
        for op in (op for function in functions for op in walk(function)):
            if op.regions or op.name == "func.call":
                self._on_host[line_of(op)] = True
            elif op.name != "arith.constant" and not is_view(op):
                self._on_host.setdefault(line_of(op), False)

    def stand_ins(self, origins: Iterable[Sequence[int]]) -> dict[int, list[int]]:
        """For each source line that is not among the origins, those of them that stand for it."""
        listed = {line for lines in origins for line in lines}
        found: dict[_Op, Lines] = {}
        # What lies in a listed op, or is called from one. The host may have a copy of that too.
        taken = _reach(*(op for op in self._ops if op.line in listed and op.name not in _WHOLES))
        orphans: list[_Op] = []

        @cache
        def within(op: _Op) -> Lines:
            return Lines(listed.intersection(each.line for each in _reach(op)))

        def of(ops: Iterable[_Op]) -> Lines:
            sets = {found.get(each, _NONE) for each in ops}
            return sets.pop() if len(sets) == 1 else _NONE.union(*sets)

        @cache
        def context(op: _Op) -> Lines:
            """A function that left nothing of its own is where its calls went."""
            return of([op]) or (of(op.users) if op.name == "func.func" else _NONE)

        # An op's users and the op around it come first.
        for op in reversed(self._ops):
            if op.name in _COMPUTE_NOTHING:
                continue
            if op.line in listed:
                found[op] = Lines([op.line])
            elif op not in taken and self._is_on_host(op):
                if op.makes_number:  # The kernels that use it are handed its value.
                    found[op] = of(op.users)
            elif op.twin and op.twin.line in listed:
                found[op] = Lines([op.twin.line])
            elif lines := _NONE.union(*map(within, op.inner)) or of(op.users):
                found[op] = lines
            else:
                orphans.append(op)
        # Nothing in the listing uses these, so they went into what gave them their values.
        for op in reversed(orphans):
            around = context(op.parent) if op.parent else _NONE
            if op.makes_tensor and op.users:
                found[op] = of(op.makers) or around
            elif op.parent and op.parent.line in listed and op is op.parent.inner[-1]:
                found[op] = _NONE if op.has_results else around
            elif around and not op.has_results:
                found[op] = of(op.makers[:1]) or around
            elif (lead := self._fused.get(op.line)) in listed:
                found[op] = Lines([lead])

        by_line: dict[int, Lines] = {}
        for op, lines in found.items():
            by_line[op.line] = by_line.get(op.line, _NONE) | lines
        by_line |= {line: by_line.get(first, _NONE) for line, first in self._further.items()}
        return {
            line: sorted(lines) for line, lines in by_line.items() if lines and line not in listed
        }

    def _is_on_host(self, op: _Op) -> bool:
        """The host may work out the sizes of a tensor or a loop that it does not compute."""
        leads = self._on_host.get(op.line)
        return bool(leads) if op.makes_tensor or op.inner else leads is not None


def _details(op: Operation) -> object:
    return op.properties, op.attributes, op.result_types


def _reach(*ops: _Op) -> set[_Op]:
    """They, the ops within them, and those of the functions that any of these call."""
    seen, waiting = {*ops}, [*ops]
    while waiting:
        new = [each for each in waiting.pop().inner if each not in seen]
        seen.update(new)
        waiting += new
    return seen
