"""Inlines the calls that keep a loop from being analysed."""

from collections.abc import Iterable

from xdsl.dialects import func
from xdsl.ir import Operation, SSAValue

from kernelpad.ir.builder import Builder, find, is_outside, replace, walk
from kernelpad.ir.symbols import callee_of
from kernelpad.ir.unit import Unit
from kernelpad.loops.candidates import Candidates
from kernelpad.loops.edits import functions_of, tidy
from kernelpad.loops.effects import ordered_effect
from kernelpad.loops.shapes import Loop, ancestors

_MAX_OPS, _MAX_DEPTH = 2000, 8
_TOO_MANY = _MAX_OPS + 1


def inline_calls(unit: Unit) -> None:
    for function in functions_of(inline_in(Candidates(unit).unfinished())):
        tidy(function)


def inline_in(roots: Iterable[Operation]) -> list[Operation]:
    """Gives the loops that have changed."""
    sizes: dict[Operation, int] = {}

    def added(root: Operation, depth: int) -> int:
        """The ops that inlining every call adds."""
        return sum(size(callee_of(call), depth + 1) for call in find(root, func.CallOp))

    def size(function: Operation, depth: int) -> int:
        if function not in sizes:
            sizes[function] = _TOO_MANY  # What a recursive call finds.
            if depth < _MAX_DEPTH and ordered_effect(function, but_calls=True) is None:
                sizes[function] = len(walk(function)) + added(function, depth)
        return sizes[function]

    changed: list[Operation] = []
    for root in roots:
        for loop in (op for op in walk(root) if isinstance(op, Loop)):
            if 0 < added(loop, 0) <= _MAX_OPS and not _only_repeats(loop):
                changed.append(loop)
                while calls := find(loop, func.CallOp):
                    for call in calls:
                        _inline(call)
    return changed


def _only_repeats(loop: Loop) -> bool:
    """True for a time loop: it calls a function that has loops, always with the same arguments."""
    return any(
        all(is_outside(operand, loop) for operand in call.operands)
        and not call.results
        and next(op for op in ancestors(call) if isinstance(op, Loop)) is loop
        and any(isinstance(op, Loop) for op in walk(callee_of(call)))
        for call in find(loop, func.CallOp)
    )


def _inline(call: func.CallOp) -> None:
    body = callee_of(call).body
    mapping = dict[SSAValue, SSAValue](zip(body.block.args, call.operands, strict=True))
    replace(call, Builder.before(call).clone(body, mapping))
