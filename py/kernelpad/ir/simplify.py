"""Folds constants, merges repeated work and removes dead code, in one walk down and one back.

xDSL's canonicalizer is not used: it rewrites floats as if they were real numbers, and it is too
slow to run on every keystroke.
"""

import re
from collections.abc import Callable, Hashable, Sequence

from xdsl.dialects import scf
from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Block, Operation, SSAValue
from xdsl.traits import IsolatedFromAbove

from kernelpad.ir.builder import (
    Builder,
    body_of,
    constant_of,
    move_before,
    producer,
    replace,
    terminator_of,
    walk,
)
from kernelpad.ir.diagnostics import Fault
from kernelpad.ir.dialects.gpu import WaitOp
from kernelpad.ir.scalars import evaluators, predicate_of
from kernelpad.ir.traits import is_arithmetic, is_pure, is_structure, only_reads
from kernelpad.ir.types import INDEX, scalar_of, shape_of

# Gives values to stand for the op's results, having added any new ops before it; or None.
Rule = Callable[[Operation], Sequence[SSAValue] | None]

WRITTEN = "kernelpad.written"  # For `--check`, on the program's own loads and allocations.
_MECHANICAL_NAME = re.compile(
    r"(c|cst|const|f|i|cf|ci|csti|cstf|zero|one|two|true|false)([-_.\d]|[fi]\d|dot|index|neg)*"
)


def meaningful_name(constant: SSAValue) -> str | None:
    """A constant's name, unless it is one such as `c0` that says no more than the number."""
    name = constant.name_hint
    return None if name is None or _MECHANICAL_NAME.fullmatch(name) else name


def simplify(root: Operation, rules: Sequence[Rule] = ()) -> None:
    for region in root.regions:
        for block in region.blocks:
            _simplify_block(block, {}, [fold, *rules])
    remove_dead_code(root)


def remove_dead_code(root: Operation) -> None:
    for op in reversed(walk(root)):
        if all(result.first_use is None for result in op.results) and _is_removable(op):
            op.detach()
            op.drop_all_references()


def _is_removable(op: Operation) -> bool:
    if op.regions:  # Any other loop may never end, or is a kernel that its author expects to see.
        inner = (each for region in op.regions if region.blocks for each in body_of(region))
        return isinstance(op, scf.IfOp | scf.ForOp) and all(map(_is_removable, inner))
    if op.name == "memref.load" and WRITTEN in op.attributes:
        return False
    if isinstance(op, WaitOp):  # Once lowered it only makes a token, for work runs in order.
        return True
    return only_reads(op) and not is_structure(op)


def _simplify_block(block: Block, seen: dict[Hashable, Operation], rules: Sequence[Rule]) -> None:
    op = block.first_op
    while op is not None:
        previous = op.prev_op
        if (values := _first_match(op, rules)) is not None:
            replace(op, values)
            op = previous.next_op if previous else block.first_op  # New ops get their turn too.
            continue
        following = op.next_op
        if is_pure(op) and (twin := seen.setdefault(_identity(op), op)) is not op:
            replace(op, twin.results)
        for region in op.regions:
            if region.blocks:
                inherited = {} if op.has_trait(IsolatedFromAbove) else dict(seen)
                _simplify_block(region.block, inherited, rules)
        op = following


def _first_match(op: Operation, rules: Sequence[Rule]) -> Sequence[SSAValue] | None:
    if op.name != "arith.constant":
        for rule in rules:
            if (values := rule(op)) is not None:
                return values
    return None


def _identity(op: Operation) -> Hashable:
    result = op.results[0]
    detail: Hashable = None
    if op.name == "arith.constant":
        number = constant_of(result)
        detail = op.properties["value"] if number is None else repr(number), meaningful_name(result)
    elif op.name in ("arith.cmpi", "arith.cmpf"):
        detail = predicate_of(op)
    elif is_arithmetic(op):  # Flags such as fastmath must not spread to an op that lacks them.
        detail = tuple(op.properties.values())
    else:
        detail = tuple(op.properties.items()), op.result_types
    return op.name, tuple(op.operands), scalar_of(result), detail, *op.attributes


def fold(op: Operation) -> Sequence[SSAValue] | None:
    if is_arithmetic(op):
        return _fold_arithmetic(op)
    if op.name in ("memref.load", "memref.store", "memref.dim", "memref.rank"):
        return _fold_access(op)
    if op.name == "memref.cast" and op.operands[0].type == op.results[0].type:
        return op.operands[:1]
    if op.name == "scf.if" and (condition := constant_of(op.operands[0])) is not None:
        taken = op.regions[0 if condition else 1]
        if not taken.blocks:
            return []
        move_before(op, body_of(taken))
        return list(terminator_of(taken).operands)
    return None


def _fold_access(op: Operation) -> Sequence[SSAValue] | None:
    position = int(op.name == "memref.store")
    while cast := producer(op.operands[position], "memref.cast"):
        source = cast.operands[0]
        if not isinstance(source.type, MemRefType) or not source.type.has_static_shape():
            break
        op.operands[position] = source
    if not isinstance(type := op.operands[position].type, MemRefType):
        return None
    shape, size = shape_of(type), None
    if op.name == "memref.rank":
        size = len(shape)
    elif op.name == "memref.dim" and (axis := constant_of(op.operands[1])) in range(len(shape)):
        size = shape[axis]
    return None if size is None else [Builder.before(op).constant(size)]


def _fold_arithmetic(op: Operation) -> Sequence[SSAValue] | None:
    operands = tuple(op.operands)
    numbers = [constant_of(operand) for operand in operands]
    if None not in numbers:
        try:
            results = [evaluate(*numbers) for evaluate in evaluators(op)]
        except Fault:  # It may never run.
            return None
        return list(map(Builder.before(op).constant, results, op.result_types))
    match op.name, *numbers:
        case ("arith.addi" | "arith.subi", _, 0) | ("arith.muli", _, 1):
            return operands[:1]
        case ("arith.addi", 0, _) | ("arith.muli", 1, _):
            return operands[1:]
        case ("arith.andi", _, 1) | ("arith.andi", 1, _) if scalar_of(operands[0]) == "i1":
            return [operands[numbers[0] == 1]]
        case "arith.select", int(condition), _, _:
            return [operands[1 if condition else 2]]
        case "arith.addi", _, int(offset) if operands[0].type == INDEX:
            return _merge_offsets(op, offset)
    return None


def _merge_offsets(op: Operation, offset: int) -> Sequence[SSAValue] | None:
    """(x + a) + b becomes x + (a + b), unless x + a has a name to keep."""
    inner = producer(op.operands[0], "arith.addi")
    if inner is None or inner.results[0].name_hint is not None:
        return None
    first = constant_of(inner.operands[1])
    if first is None or abs(first + offset) >= 2**31:
        return None
    return [Builder.before(op).compute("arith.addi", inner.operands[0], first + offset)]
