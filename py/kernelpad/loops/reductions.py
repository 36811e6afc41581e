"""Recognises the carried values that a loop only folds new terms into."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, cast

from xdsl.dialects import scf
from xdsl.ir import Attribute, BlockArgument, Operation, OpResult, SSAValue

from kernelpad.analysis.flow import flows_into
from kernelpad.ir.builder import Builder, constant_of, producer, replace, terminator_of
from kernelpad.ir.scalars import predicate_of
from kernelpad.ir.traits import Combiner, allows, combiner_named, combiner_of, is_arithmetic

Tie = Literal["first", "last"]
# For these, the running value must be that operand.
_ONE_SIDED = {"arith.subf": ("addf", 0), "arith.subi": ("addi", 0), "math.fma": ("addf", 2)}


@dataclass
class Reduction:
    kind: str  # The mnemonic of the arith op that combines two partial results.
    type: Attribute
    # Selects that pick a minimum or maximum but start afresh after a NaN, so depend on order;
    # each with the position of its running operand.
    forgetful: list[tuple[Operation, int]] = field(default_factory=list)
    tie: Tie | None = None  # Which of two zeros its selects keep, if that matters.
    ordered: str | None = None  # Why its terms must be taken in order, if they must.

    @property
    def combiner(self) -> Combiner:
        return cast(Combiner, combiner_named(f"arith.{self.kind}"))

    def identity(self, builder: Builder) -> SSAValue:
        return builder.constant(self.combiner.identity(self.type), self.type)


def recognise(loop: scf.ForOp, position: int) -> Reduction | None:
    """A reduction if each value made from the carried one is that, combined with something else.

    An iteration that starts from the identity then gives its own term, whatever its shape.
    """
    carried, end = loop.body.block.args[position + 1], terminator_of(loop.body)
    chain: list[SSAValue] = [carried]
    for value in chain:
        for use in value.uses:
            if use.operation is end:
                if use.index != position:
                    return None
            elif (made := _receivers(use.operation, use.index)) is None:
                return None
            else:
                chain += [each for each in made if each not in chain]
    members, kinds, steps = set(chain), set[str | None](), list[Operation]()
    for value in chain[1:]:
        op = value.owner
        if producer(value, "arith.cmpi", "arith.cmpf"):
            picks = all(u.operation.name == "arith.select" and not u.index for u in value.uses)
            if not picks or value is end.operands[position]:
                return None
        elif (select := producer(value, "arith.select")) and select.operands[0] in members:
            kinds.add(_picked(select, members))
            steps.append(select)
        elif (sources := flows_into(value)) is not None:
            if not members.issuperset(sources):
                return None
        else:
            kinds.add(_combined(cast(Operation, op), members))
            steps.append(cast(Operation, op))
    if len(kinds) != 1 or (kind := kinds.pop()) is None or end.operands[position] not in members:
        return None
    reduction = Reduction(kind, carried.type)
    if kind in ("maximumf", "minimumf"):
        _study_selects(reduction, steps, members)
    elif reduction.combiner.rounds and not all(allows(op, "reassoc") for op in steps):
        if kind == "mulf":
            reduction.ordered = "as it may overflow in another. fastmath<reassoc> allows a tree"
        elif _cancels(steps, members):
            reduction.ordered = "as its terms cancel. fastmath<reassoc> allows a tree"
    return reduction


def _cancels(steps: Sequence[Operation], members: set[SSAValue]) -> bool:
    """True if a sum adds what it also takes away, which is done for the sake of the rounding."""
    terms: set[tuple[SSAValue | float, bool]] = set()
    for op in steps:
        term, is_taken = op.operands[op.operands[0] in members], op.name == "arith.subf"
        if negation := producer(term, "arith.negf"):
            term, is_taken = negation.operands[0], not is_taken
        if op.name != "math.fma":
            number = constant_of(term)
            terms.add((abs(number), is_taken != (number < 0)) if number else (term, is_taken))
    return any((term, not is_taken) in terms for term, is_taken in terms)


def _study_selects(
    reduction: Reduction, steps: Sequence[Operation], members: set[SSAValue]
) -> None:
    """Unlike `arith.maximumf`, a select depends on the order where it meets a NaN or two zeros."""
    ties: set[Tie | None] = set()
    for op in steps:
        if op.name != "arith.select":
            ties.add(None)
            continue
        comparison = cast(Operation, op.operands[0].owner)
        predicate, running = predicate_of(comparison), 1 if op.operands[1] in members else 2
        if running != (1 if predicate[0] == "u" else 2) and not allows(comparison, "nnan"):
            reduction.forgetful.append((op, running))
        if not allows(comparison, "nsz"):
            ties.add("first" if running == (1 if predicate[2] == "e" else 2) else "last")
    if len(ties) > 1:
        reduction.ordered = "as its steps choose between 0 and -0 in different ways"
    reduction.tie = next(iter(ties), None)


def _receivers(user: Operation, index: int) -> Sequence[SSAValue] | None:
    """The values that an operand goes on to, if a reduction may pass this way."""
    op = user.parent_op() if isinstance(user, scf.YieldOp) else user
    if isinstance(op, scf.ForOp):
        index -= 3 * (op is user)
        return [op.body.block.args[index + 1], op.results[index]] if index >= 0 else None
    if isinstance(op, scf.IfOp | scf.IndexSwitchOp):
        return None if op is user else [op.results[index]]
    return user.results if is_arithmetic(user) else None


def _combined(op: Operation, members: set[SSAValue]) -> str | None:
    running = [at for at, operand in enumerate(op.operands) if operand in members]
    if op.name in _ONE_SIDED:
        kind, side = _ONE_SIDED[op.name]
        return kind if running == [side] else None
    return op.name.removeprefix("arith.") if combiner_of(op) and len(running) == 1 else None


def _picked(select: Operation, members: set[SSAValue]) -> str | None:
    condition, yes, no = select.operands
    comparison = producer(condition, "arith.cmpi", "arith.cmpf")
    if comparison is None or {*comparison.operands} != {yes, no}:
        return None
    predicate = predicate_of(comparison)
    if (yes in members) == (no in members) or predicate[1:] not in ("lt", "le", "gt", "ge"):
        return None
    extreme = "max" if (predicate[1] == "g") == (comparison.operands[0] is yes) else "min"
    if comparison.name == "arith.cmpi":
        return f"{extreme}{predicate[0]}i"
    return f"{extreme}imumf"


def drop_identity(identity: SSAValue, kind: str) -> None:
    """Removes the ops that combine a term with nothing."""
    for use in list(identity.uses):
        if (op := use.operation).name == f"arith.{kind}" and op.parent is not None:
            replace(op, [op.operands[1 - use.index]])


def carried_name(value: BlockArgument | OpResult) -> str:
    return f"%{value.name_hint}" if value.name_hint else "a value"
