"""WGSL cannot hold an array in a variable, so a chosen or carried memref becomes a number.

Each use then branches on that number, to the same op on the array that it stands for.
"""

from collections.abc import Sequence
from typing import cast

from xdsl.ir import Block, Operation, OpResult, SSAValue
from xdsl.rewriter import Rewriter

from kernelpad.analysis.flow import Flow, flows_of
from kernelpad.analysis.views import base_of
from kernelpad.ir.builder import Builder, replace, walk
from kernelpad.ir.diagnostics import error
from kernelpad.ir.simplify import remove_dead_code
from kernelpad.ir.traits import is_view
from kernelpad.ir.types import INDEX, is_memref
from kernelpad.legalize.carried_views import take_views_apart
from kernelpad.legalize.kernel import Kernel


def resolve_choices(kernel: Kernel) -> None:
    questions = take_views_apart(kernel.function)
    flows = [flow for op in walk(kernel.function) for flow in flows_of(op) if is_memref(flow[2])]
    if flows:
        _Choices(kernel.function, flows, questions).resolve()


class _Choices:
    def __init__(
        self, function: Operation, flows: Sequence[Flow], questions: set[Operation]
    ) -> None:
        self._function, self._questions = function, questions
        self._slots = {(op, position) for op, position, _ in flows}
        self._sources: dict[SSAValue, list[SSAValue]] = {}
        for op, position, target in flows:
            self._sources.setdefault(target, []).append(op.operands[position])
        incoming = dict.fromkeys(source for each in self._sources.values() for source in each)
        fixed = [array for array in incoming if array not in self._sources]
        self._numbers = {array: number for number, array in enumerate(fixed)}

    def resolve(self) -> None:
        for op in walk(self._function):
            if not is_view(op):
                self._branch(op)
        for op, position in self._slots:
            if (array := op.operands[position]) in self._numbers:
                op.operands[position] = Builder.before(op).constant(self._numbers[array])
        remove_dead_code(self._function)
        for value in self._sources:
            Rewriter.replace_value_with_new_type(value, INDEX)

    def _choice_behind(self, array: SSAValue) -> SSAValue | None:
        return root if (root := base_of(array)) in self._sources else None

    def _candidates(self, choice: SSAValue) -> list[SSAValue]:
        reached = [choice]
        for value in reached:
            reached += [s for s in dict.fromkeys(self._sources.get(value, ())) if s not in reached]
        return [value for value in reached if value in self._numbers]

    def _branch(self, op: Operation) -> None:
        for position, array in enumerate(op.operands):
            if (op, position) in self._slots or not (choice := self._choice_behind(array)):
                continue
            candidates = self._candidates(choice)
            if not all(_dominates(candidate, op) for candidate in candidates):
                raise error(
                    op,
                    "this memref may be one that was allocated inside a loop or a branch, and WGSL "
                    "cannot carry it out. Allocate it before them.",
                )
            if op in self._questions:  # Any candidate gives the same answer.
                candidates = candidates[:1]
            if any(is_memref(result) and result.first_use for result in op.results):
                raise error(op, "a kernel cannot take the base of a chosen memref. Use a subview.")
            values = iter(self._chain(Builder.before(op), op, position, choice, candidates))
            replace(op, [array if is_memref(result) else next(values) for result in op.results])
            return

    def _chain(
        self,
        builder: Builder,
        op: Operation,
        position: int,
        choice: SSAValue,
        arrays: list[SSAValue],
    ) -> Sequence[SSAValue]:
        if len(arrays) == 1:
            view = _view_of(builder, op.operands[position], choice, arrays[0])
            results = builder.keep(op.clone({op.operands[position]: view})).results
            return [result for result in results if not is_memref(result)]
        is_first = builder.compare("eq", choice, builder.constant(self._numbers[arrays[0]]))
        arms = [builder.inside(), builder.inside()]
        for arm, part in zip(arms, (arrays[:1], arrays[1:]), strict=True):
            arm.op("scf.yield", self._chain(arm, op, position, choice, part))
        types = [result.type for result in op.results if not is_memref(result)]
        return builder.op("scf.if", [is_first], types, [arm.block for arm in arms]).results


def _view_of(builder: Builder, view: SSAValue, choice: SSAValue, array: SSAValue) -> SSAValue:
    """Makes `view` again, of `array` in place of `choice`."""
    if view is choice:
        return array
    op = cast(Operation, view.owner)
    source = _view_of(builder, op.operands[0], choice, array)
    return builder.keep(op.clone_without_regions({op.operands[0]: source})).results[0]


def _dominates(value: SSAValue, op: Operation) -> bool:
    home = cast(Block, value.op.parent if isinstance(value, OpResult) else value.owner)
    user = home.find_ancestor_op_in_block(op)
    return user is not None and (
        not isinstance(value, OpResult) or value.op.is_before_in_block(user)
    )
