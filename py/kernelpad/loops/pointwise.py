"""Moves a loop over tensors into the kernel, if no point ever needs another's results.

The tensors that it carries become numbers in a thread's registers.
"""

from collections.abc import Sequence
from functools import partial
from typing import cast

from xdsl.dialects import memref, scf
from xdsl.ir import Operation, SSAValue

from kernelpad.analysis.aliases import Aliases, root_of
from kernelpad.analysis.integers import bits_of
from kernelpad.analysis.trips import counters_of, is_unsigned, static_count, static_range
from kernelpad.ir.builder import (
    Builder,
    Index,
    body_of,
    children,
    constant_of,
    find,
    is_outside,
    replace,
    terminator_of,
    walk,
)
from kernelpad.ir.diagnostics import line_of
from kernelpad.ir.dialects.memref import slice_of
from kernelpad.ir.origins import Origin, origin_of, set_origin
from kernelpad.ir.types import MAX_ELEMENTS, MAX_FUSED_ARRAYS, element_of, is_memref, shape_of
from kernelpad.ir.unit import Unit
from kernelpad.loops.edits import copy_ops, erase, functions_of, needed_for, tidy, zero_of
from kernelpad.loops.effects import Touch, is_idle, is_timeless
from kernelpad.loops.shapes import outside_kernels
from kernelpad.loops.sizes import THREAD_BUDGET, is_open, iterations

_MOST_STEPS = 1024  # In one launch.
_MOST_INNER = 16  # Iterations in a point's step. Longer folds have schedules of their own.

Values = dict[SSAValue, SSAValue]


def sink_loops(unit: Unit) -> None:
    changed: list[Operation] = []
    for loop in reversed(outside_kernels(unit.module)):
        if isinstance(loop, scf.ForOp) and (steps := _Steps(loop)).may_sink(Aliases(unit)):
            changed += functions_of([loop])
            steps.sink(unit)
    for function in dict.fromkeys(changed):
        tidy(function)


def _can_be_cut(loop: scf.ForOp) -> bool:
    is_plain = not is_unsigned(loop) and bits_of(loop.lb) >= 32
    return is_plain and 0 < (constant_of(loop.step) or 0) <= MAX_ELEMENTS // _MOST_STEPS


def _is_own_element(op: Touch, nest: Operation) -> bool:
    """True if the nest's points and the array's elements pair off, in order."""
    axes = [pair for pair in zip(op.indices, shape_of(op.memref.type), strict=True) if pair[1] != 1]
    counters = [(c, run) for c in counters_of(nest) if (run := static_range(c)) != range(1)]
    units = {*op.indices} - {index for index, _ in axes}
    return [(index, range(size or 0)) for index, size in axes] == counters and all(
        constant_of(index) == 0 or index in counters_of(nest) for index in units
    )


class _Steps:
    def __init__(self, loop: scf.ForOp) -> None:
        self._loop, self._ops, self._end = loop, body_of(loop.body), terminator_of(loop.body)
        self._nests = [op for op in self._ops if isinstance(op, scf.ParallelOp)]
        self._carried = loop.body.block.args[1:]
        self._made = [op.memref for op in self._ops if isinstance(op, memref.AllocOp)]
        self._held = {*filter(is_memref, self._carried), *self._made}

    def may_sink(self, aliases: Aliases) -> bool:
        nests, loop = self._nests, self._loop
        if not nests or static_count(loop) in (0, 1) or not _can_be_cut(loop):
            return False
        others = (op for op in self._ops if op not in nests)
        if not all(
            is_timeless(x) or isinstance(x, memref.AllocOp | memref.DeallocOp) for x in others
        ):
            return False
        if any(op.operands[0] not in self._held for op in find(loop, memref.DeallocOp)):
            return False
        if not all(map(self._is_map, nests)):
            return False
        touches = {op: nest for nest in nests for op in walk(nest) if isinstance(op, Touch)}
        outer = {op: nest for op, nest in touches.items() if op.memref not in self._held}
        arrays = {root_of(op.memref) for op in outer} | {*filter(is_memref, self._carried)}
        return (
            len(arrays) <= MAX_FUSED_ARRAYS
            and self._can_hold(touches)
            and self._stays_apart(outer, aliases)
        )

    def _is_map(self, nest: scf.ParallelOp) -> bool:
        inner = walk(nest)[1:-1]
        return (
            origin_of(nest) is Origin.PLANNED
            and not nest.results
            and bool(static_count(nest))
            and _box(nest) == _box(self._nests[0])
            and iterations(children(nest)) <= _MOST_INNER
            and not is_open(*inner)
            and all(
                is_idle(op)
                or isinstance(op, scf.ForOp | scf.IfOp | scf.YieldOp)
                or (isinstance(op, memref.StoreOp) and op.parent_op() is nest)
                for op in inner
            )
        )

    def _can_hold(self, touches: dict[Touch, scf.ParallelOp]) -> bool:
        """True if the arrays that it carries or makes are nothing but their points' own numbers."""
        for user in (use.operation for array in self._held for use in array.uses):
            if isinstance(user, Touch):
                if user not in touches or not _is_own_element(user, touches[user]):
                    return False
            elif user is not self._end and not isinstance(user, memref.DeallocOp):
                return False
        ends = [*filter(is_memref, self._end.operands)]
        box = [*map(len, _box(self._nests[0]))]
        return (
            self._held.issuperset(ends)
            and len({*ends}) == len(ends)
            and all([n for n in shape_of(each.type) if n != 1] == box for each in self._held)
            and all(map(self._is_given_away, filter(is_memref, self._loop.iter_args)))
        )

    def _is_given_away(self, array: SSAValue) -> bool:
        """True if nothing can tell that it is the one to end with a result."""
        loop, users = self._loop, [use.operation for use in array.uses]
        earlier, op = set[Operation](), loop
        while op is not array.owner and (op := op.prev_op) is not None:
            earlier.update(walk(op))
        return isinstance(op, memref.AllocOp) and [loop] == [
            user for user in users if user not in earlier or any(map(is_memref, user.results))
        ]

    def _stays_apart(self, touches: dict[Touch, scf.ParallelOp], aliases: Aliases) -> bool:
        """True if no point touches an element of these arrays that another writes."""
        for written in {op.memref for op in touches if isinstance(op, memref.StoreOp)}:
            if not aliases.is_injective(written) or not self._keeps_its_place(written):
                return False
            for op, nest in touches.items():
                if aliases.may_share(root_of(op.memref), root_of(written)) and not (
                    op.memref is written and _is_own_element(op, nest)
                ):
                    return False
        return True

    def _keeps_its_place(self, array: SSAValue) -> bool:
        """A slice may move from step to step, but only along axes of which it has one element."""
        if is_outside(array, self._loop):
            return True
        if not isinstance(view := array.owner, memref.SubviewOp):
            return False
        return is_outside(view.source, self._loop) and all(
            size == 1 or (isinstance(start, int) and step == 1)
            for start, size, step in zip(*slice_of(view), strict=True)
        )

    def sink(self, unit: Unit) -> None:
        loop, (lead, *others) = self._loop, self._nests
        inner = sum(iterations(children(nest)) for nest in self._nests)
        host, length = Builder.before(loop), min(_MOST_STEPS, THREAD_BUDGET // (1 + inner))
        numbers = [each for each in loop.iter_args if not is_memref(each)]

        def strip(
            inner: Builder, start: SSAValue, numbers: Sequence[SSAValue]
        ) -> Sequence[SSAValue]:
            left = inner.compute("arith.subi", loop.ub, start)
            span = inner.compute("arith.minui", left, length * constant_of(loop.step))
            return self._launch(inner, start, inner.compute("arith.addi", start, span), numbers)

        if (static_count(loop) or length + 1) <= length:
            finals = iter(self._launch(host, loop.lb, loop.ub, numbers))
        else:
            stride = host.constant(length * constant_of(loop.step), loop.step.type)
            finals = iter(host.loop(loop.lb, loop.ub, stride, numbers, strip))
        why = f"no point needs another's results, so a launch runs up to {length} steps"
        unit.loops.note(loop, "serial", why)
        for nest in (nest for nest in others if line_of(nest) != line_of(lead)):
            unit.loops.note(nest, "parallel", f"fused into the loop on line {line_of(lead)}")
            unit.loops.fuse(nest, lead)
        for result, first in zip(loop.results, loop.iter_args, strict=True):
            result.replace_all_uses_with(first if is_memref(first) else next(finals))
        erase(loop)

    def _launch(
        self, host: Builder, lower: SSAValue, upper: SSAValue, numbers: Sequence[SSAValue]
    ) -> Sequence[SSAValue]:
        """Gives what the carried numbers come to. The host follows them too, if it needs them."""
        loop, lead, box = self._loop, self._nests[0], _box(self._nests[0])
        host.origin, given = lead, iter(numbers)
        kernel = host.parallel([0] * len(box) or [0], [*map(len, box)] or [1])
        set_origin(cast(Operation, kernel.block.parent_op()), Origin.PLANNED)
        point = kernel.block.args

        def place(array: SSAValue) -> list[Index]:
            counters = iter(point)
            return [0 if size == 1 else next(counters) for size in shape_of(array.type)]

        firsts = [kernel.load(x, place(x)) if is_memref(x) else next(given) for x in loop.iter_args]
        kernel.origin = host.origin = loop
        finals = kernel.loop(lower, upper, loop.step, firsts, partial(self._step, point))
        for array, value in zip(loop.iter_args, finals, strict=True):
            if is_memref(array):
                kernel.store(value, array, place(array))
        if numbers:
            numbers = host.loop(lower, upper, loop.step, numbers, self._host_step)
            set_origin(cast(Operation, numbers[0].owner), Origin.FALLBACK)  # It stays serial.
        return numbers

    def _step(
        self,
        point: Sequence[SSAValue],
        builder: Builder,
        counter: SSAValue,
        state: Sequence[SSAValue],
    ) -> list[SSAValue]:
        values: Values = dict(zip(self._loop.body.block.args, [counter, *state], strict=True))
        values |= {array: zero_of(builder, element_of(array.type)) for array in self._made}
        for op in self._ops:
            if isinstance(op, scf.ParallelOp):
                counters = iter(point)
                for own in counters_of(op):
                    is_unit = static_range(own) == range(1)
                    values[own] = builder.constant(0) if is_unit else next(counters)
                for inner in body_of(op.body):
                    self._copy(builder, inner, values)
            elif is_timeless(op):
                builder.keep(op.clone(values))
        return [values.get(each, each) for each in self._end.operands]

    def _copy(self, builder: Builder, op: Operation, values: Values) -> None:
        """An array that is held stands for its element."""
        if isinstance(op, memref.StoreOp) and op.memref in self._held:
            values[op.memref] = values.get(op.value, op.value)
            return
        for old, new in zip(walk(op), walk(builder.keep(op.clone(values))), strict=True):
            if isinstance(old, memref.LoadOp) and old.memref in self._held:
                replace(new, [values[old.memref]])
                values[old.res] = values[old.memref]

    def _host_step(
        self, builder: Builder, counter: SSAValue, state: Sequence[SSAValue]
    ) -> list[SSAValue]:
        numbers = [each for each in self._loop.body.block.args if not is_memref(each)]
        values: Values = dict(zip(numbers, [counter, *state], strict=True))
        ends = [each for each in self._end.operands if not is_memref(each)]
        copy_ops(builder, needed_for(ends, self._ops), values)
        return [values.get(each, each) for each in ends]


def _box(nest: Operation) -> list[range]:
    runs = (static_range(counter) or range(0) for counter in counters_of(nest))
    return [run for run in runs if run != range(1)]
