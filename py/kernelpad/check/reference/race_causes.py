"""Says why nothing orders the two accesses of a race, and what would."""

from typing import NamedTuple

from xdsl.dialects import memref, scf
from xdsl.ir import Operation, OpResult

from kernelpad.check.reference.findings import Access
from kernelpad.ir.builder import walk
from kernelpad.ir.diagnostics import line_of
from kernelpad.ir.traits import meets_threads

_NOUNS = {"read": "read", "write": "write", "atomic": "update"}
_LOOPS = (scf.ForOp, scf.WhileOp, scf.ParallelOp)
_BRANCHES = (scf.IfOp, scf.IndexSwitchOp)
_OWN_ELEMENT = "Which value stays is left to chance. Give each {} an element of its own"
_LOST_UPDATE = "Each loads it, changes it and stores it, so one of the changes can be lost"


class Race(NamedTuple):
    """Two accesses, in the order in which the reference happened to make them."""

    first: Access
    second: Access
    in_loop: bool  # They are a parallel loop's iterations, and not threads.
    across_blocks: bool
    at_once: bool  # They are one and the same store, in the same round of any loop.
    is_diverged: bool  # Some threads of the block did not come to the second.

    @property
    def kinds(self) -> set[str]:
        return {self.first.kind, self.second.kind}

    @property
    def writers(self) -> set[Operation]:
        return {each.op for each in (self.first, self.second) if each.kind != "read"}


def cause_of(race: Race) -> str:
    if race.in_loop:
        return f"A parallel loop's iterations run in any order. {_among_iterations(race)}"
    if race.across_blocks:
        return _among_blocks(race)
    return _within_block(race)


def _among_iterations(race: Race) -> str:
    if _is_update(race):
        return f"{_LOST_UPDATE}. Use scf.reduce, memref.atomic_rmw or scf.for."
    if race.kinds == {"write"}:
        return f"{_OWN_ELEMENT.format('iteration')}, or use scf.for."
    return "Read one array and write another, or use scf.for."


def _among_blocks(race: Race) -> str:
    if _is_update(race):
        return f"{_LOST_UPDATE}. No barrier can order two blocks: use memref.atomic_rmw."
    if race.kinds == {"write"}:
        return f"{_OWN_ELEMENT.format('thread')}, also among the threads of other blocks."
    cause = "They are in different blocks, so no barrier can order them."
    if "atomic" in race.kinds:
        plain = _NOUNS[min(race.kinds - {"atomic"})]
        return f"{cause} Make the {plain} atomic too, or move it to a launch of its own."
    return (
        f"{cause} If the old value is wanted, read one array and write another. "
        "If the new one is, read it in the next launch."
    )


def _within_block(race: Race) -> str:
    first, second = race.first.op, race.second.op
    is_same_line = line_of(first) == line_of(second)
    around = _around_both(first, second)
    order = {op: at for at, op in enumerate(walk(around[-1]))} if around else {}
    loop = next((op for op in around if isinstance(op, _LOOPS)), None)
    goes_round = loop is not None and not race.at_once and order[first] >= order[second]
    if _is_update(race) and not goes_round:
        return f"{_LOST_UPDATE}. A barrier cannot prevent that: use memref.atomic_rmw."
    if race.kinds == {"write"} and is_same_line and not goes_round:
        return f"{_OWN_ELEMENT.format('thread')}."
    if not around or (first is second and not goes_round):
        return "Nothing orders the two. Read one array and write another."

    if loop is not None and goes_round:
        passed = [op for op in walk(loop) if not order[second] <= order[op] <= order[first]]
        around = around[around.index(loop) :]
    else:
        passed = [op for op in order if order[first] < order[op] < order[second]]
    meetings = [op for op in passed if meets_threads(op)]
    if skipped := next((op for op in meetings if op.name == "gpu.barrier"), None):
        return _skipped(skipped, around)
    causes = [f"The {op.name} on line {line_of(op)} orders no memory." for op in meetings[:1]]
    if "atomic" in race.kinds:
        causes.append("An atomic is safe only among atomics.")
    if loop is not None and goes_round:
        return " ".join([*causes, _in_next_round(race, loop, order)])
    return " ".join([*causes, _in_one_round(race, around)])


def _skipped(barrier: Operation, around: list[Operation]) -> str:
    """Had the block passed this one, there would be no race."""
    cause = f"The barrier on line {line_of(barrier)} would order them, but this block skips it"
    if not (guards := [op for op in _ancestors(barrier) if op not in around]):
        return f"{cause}. Move it to where every thread passes it."
    guard = f"the {guards[-1].name} on line {line_of(guards[-1])}"
    return f"{cause}, for it stands in {guard}. Move it out of that."


def _in_next_round(race: Race, loop: Operation, order: dict[Operation, int]) -> str:
    first, second = race.first.op, race.second.op
    cause = f"The {_NOUNS[race.second.kind]} here is in a later round of the loop on line "
    cause += str(line_of(loop))
    for op in walk(loop):
        if op.name == "gpu.barrier" and order[second] < order[op] < order[first]:
            cause += f", and the barrier on line {line_of(op)} comes only after it"
            break
    inner = _ancestors(first)[: _ancestors(first).index(loop)]
    return f"{cause}. Put a gpu.barrier at the end of the round{_outside(inner)}."


def _in_one_round(race: Race, around: list[Operation]) -> str:
    first, second = race.first.op, race.second.op
    if race.kinds == {"write"}:
        cause = f"{_OWN_ELEMENT.format('thread')}, or order the two. "
    elif race.first.kind == "read":
        cause = f"The {_NOUNS[race.second.kind]} may come before the old value has been read. "
    else:
        cause = f"The {_NOUNS[race.second.kind]} may come too early. "
    branches = [op for op in around if isinstance(op, _BRANCHES)]
    if branches and race.is_diverged:
        return (
            f"{cause}Both stand in the {branches[-1].name} on line {line_of(branches[-1])}, where "
            "the threads part ways. Split it in two, with a gpu.barrier between the halves."
        )
    inner = [op for end in (second, first) for op in _ancestors(end) if op not in around]
    return f"{cause}Put a gpu.barrier between them{_outside(inner)}."


def _outside(ops: list[Operation]) -> str:
    """Every thread must reach a barrier."""
    branches = [op for op in ops if isinstance(op, _BRANCHES)]
    return "".join(f", outside the {op.name} on line {line_of(op)}" for op in branches[-1:])


def _is_update(race: Race) -> bool:
    """Whether both threads load the element, and store back something that they made of it."""
    stores = race.writers
    if len(stores) != 1 or not isinstance(store := next(iter(stores)), memref.StoreOp):
        return False
    reads = {each.op for each in (race.first, race.second)} - stores
    waiting, seen = [store.value], {store.value}
    while waiting:
        if not isinstance(value := waiting.pop(), OpResult):
            continue
        op = value.op
        is_same_place = isinstance(op, memref.LoadOp) and op.operands[:] == store.operands[1:]
        if is_same_place and reads <= {op}:
            return True
        waiting += (sources := {used for each in op.walk() for used in each.operands} - seen)
        seen |= sources
    return False


def _ancestors(op: Operation) -> list[Operation]:
    """The innermost first, up to the kernel."""
    found = []
    while (parent := op.parent_op()) is not None:
        found.append(op := parent)
        if not isinstance(op, _LOOPS + _BRANCHES):
            break
    return found


def _around_both(first: Operation, second: Operation) -> list[Operation]:
    """Empty if they are in different functions."""
    return [op for op in _ancestors(first) if op in _ancestors(second)]
