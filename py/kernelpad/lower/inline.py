"""Inlines the calls in code that is bound for the GPU, where WGSL could not pass arrays."""

from collections.abc import Callable, Sequence
from typing import cast

from xdsl.dialects import func, scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue

from kernelpad.ir.builder import Builder, body_of, find, named, replace, terminator_of, walk
from kernelpad.ir.diagnostics import error
from kernelpad.ir.dialects import gpu_launch
from kernelpad.ir.dialects.shaped import is_tensor
from kernelpad.ir.symbols import Function, callee_of

MAX_INLINED_OPS = 50_000
MAX_CALL_DEPTH = 32


def inline_device_calls(module: ModuleOp) -> None:
    """Recursive and external calls stay, for the scheduler to refuse or keep on the host."""
    inline_calls_in([op for op in walk(module) if _is_for_device(op)])


def _is_for_device(op: Operation) -> bool:
    is_kernel = isinstance(op, gpu_launch.FuncOp) and op.is_kernel
    return is_kernel or isinstance(op, gpu_launch.LaunchOp | scf.ParallelOp)


def inline_calls_in(roots: Sequence[Operation]) -> None:
    inliner = _Inliner()
    for root in roots:
        inliner.inline_calls_in(root)


def inline_tensor_calls(module: ModuleOp) -> None:
    """So that fusion sees through them. Once the program has grown by the limit, the rest stay."""
    _inline_where(module, _is_on_tensors)


def _is_on_tensors(call: func.CallOp) -> bool:
    """It takes or gives tensors, or computes the elements of one."""
    around = cast(Operation, call.parent_op())
    made = around.results if around.dialect_name() in ("linalg", "tensor") else ()
    return any(map(is_tensor, (*call.operands, *call.results, *made)))


def inline_host_calls(module: ModuleOp) -> None:
    """Those of the functions that nothing calls. What is then no longer called goes."""
    called = {callee_of(call) for call in find(module, func.CallOp)}
    roots = [op for op in module.ops if isinstance(op, func.FuncOp) and op not in called]
    for root in roots:
        _inline_where(root, lambda call: True)
    if roots:
        keep_only_called(module, roots)


def inline_chosen_calls(
    module: ModuleOp, is_chosen: Callable[[func.CallOp], bool]
) -> list[Function]:
    """Every such call of a function with a body, or else an error. Gives those functions."""
    inliner, callees = _Inliner(), dict[Function, None]()
    while calls := [
        c for c in find(module, func.CallOp) if is_chosen(c) and callee_of(c).body.blocks
    ]:
        for call in calls:
            if (callee := callee_of(call)).is_ancestor(call):
                raise error(call, f"{call.callee} is recursive, and passes pointers. Use memrefs.")
            callees[callee] = None
            inliner.inline(call)
    return [*callees]


def keep_only_called(module: ModuleOp, roots: Sequence[Function]) -> None:
    reached = [*roots]
    for function in reached:
        reached += {callee_of(call) for call in find(function, func.CallOp)}.difference(reached)
    for op in [op for op in module.ops if isinstance(op, func.FuncOp) and op not in reached]:
        replace(op)


def _inline_where(root: Operation, is_wanted: Callable[[func.CallOp], bool]) -> None:
    inliner = _Inliner()
    waiting = find(root, func.CallOp)[::-1]
    while waiting:
        call = waiting.pop()
        if is_wanted(call) and inliner.affords(call):
            waiting += [inner for op in inliner.inline(call) for inner in find(op, func.CallOp)][
                ::-1
            ]


class _Inliner:
    def __init__(self) -> None:
        self._budget = MAX_INLINED_OPS
        self._is_inlinable: dict[Function, bool] = {}

    def inline_calls_in(self, root: Operation) -> None:
        while calls := [call for call in find(root, func.CallOp) if self._can(callee_of(call))]:
            for call in calls:
                self.inline(call)

    def _can(self, function: Function, depth: int = 0) -> bool:
        if function not in self._is_inlinable:
            self._is_inlinable[function] = False  # What a recursive call finds.
            calls = find(function, func.CallOp)
            self._is_inlinable[function] = (
                bool(function.body.blocks)
                and depth < MAX_CALL_DEPTH
                and all(self._can(callee_of(call), depth + 1) for call in calls)
            )
        return self._is_inlinable[function]

    def affords(self, call: func.CallOp) -> bool:
        return self._can(callee := callee_of(call)) and len(walk(callee)) <= self._budget

    def inline(self, call: func.CallOp) -> list[Operation]:
        """Gives the ops that take the call's place."""
        callee = callee_of(call)
        self._budget -= len(walk(callee))
        if self._budget < 0:
            raise error(
                call,
                f"the kernels are too large: inlining their calls passes the limit of "
                f"{MAX_INLINED_OPS} ops. Call from a loop, not from many places.",
            )
        mapping: dict[SSAValue, SSAValue] = dict(
            zip(callee.body.block.args, call.operands, strict=True)
        )
        ops = [Builder.before(call).keep(op.clone(mapping)) for op in body_of(callee.body)]
        values = [mapping.get(value, value) for value in terminator_of(callee.body).operands]
        replace(call, [*map(named, values, (result.name_hint for result in call.results))])
        return ops
