"""Guards the subscripts and bounds that might wrap, so that the prover can read them as sums,
and the indices that might not fit the 32 bits that they have on the GPU."""

from collections.abc import Iterator
from typing import cast

from xdsl.dialects import scf
from xdsl.dialects.builtin import i1
from xdsl.ir import Block, Operation, SSAValue

from kernelpad.analysis.aliases import Aliases
from kernelpad.analysis.integers import can_wrap, is_cast, is_unsigned_cast, promise_no_wrap
from kernelpad.analysis.reader import maker_of
from kernelpad.analysis.trips import counters_of
from kernelpad.ir.builder import Builder, constant_of, find, replace, walk
from kernelpad.ir.traits import is_arithmetic, may_overflow, view_source
from kernelpad.ir.types import INDEX
from kernelpad.loops.dependence import Dependences
from kernelpad.loops.edits import copy_ops
from kernelpad.loops.effects import accesses_in
from kernelpad.loops.guards import Guard
from kernelpad.loops.shapes import ancestors, only_repeats
from kernelpad.loops.widths import is_address, taken_to_be_narrow

_LONG_STEP = 1 << 10  # With shorter ones, a loop takes too long to get past 32 bits.
_ROOM = 1 << 16  # For what a loop adds to an index. Past that, the kernel reports the overflow.
_MAX_DEPTH = 24


def guard_indices(aliases: Aliases, root: Operation) -> bool:
    """True if it has added any op."""
    loops = find(root, scf.ForOp)
    guard = Guard(aliases, root, may_serialize=any(map(_picks_elements, loops)))
    sums = _Sums(guard)
    bounds = [bound for loop in loops for bound in loop.operands[:3] if sums.vouch_for(bound)]
    for value in _subscripts_and_conditions(aliases, root) if loops else ():
        sums.vouch_for(value)
    integers = guard.integers
    sizes = [v for v in taken_to_be_narrow(root) if not integers.fits(integers.read(v), 32)]
    far = [loop for loop in loops if _may_go_far(guard, loop)]
    tested = [size for size in sizes if guard.fits(32, _ROOM, size)]
    is_needed = any([guard.fits(32, 0, *loop.operands[:3]) for loop in far])  # noqa: C419
    is_needed = is_needed or not all(is_address(size, root) for size in tested)
    if guard.exact and not is_needed:
        is_needed = not all(map(guard.is_invariant, bounds)) or any(
            Dependences(aliases, loop).carried(loop.body.block.args[0])
            for loop in loops
            if not only_repeats(loop)
        )
    if is_needed and (block := guard.enforce()):
        sums.mark(block)
    return bool(far or sizes) or sums.has_asked


def _subscripts_and_conditions(aliases: Aliases, root: Operation) -> Iterator[SSAValue]:
    """Those that may bear on a dependence."""
    dependences = Dependences(aliases, root)
    written = {access.array for access in dependences.accesses if access.writes}
    for access in dependences.accesses:
        if any(dependences.may_share(access.array, array) for array in written):
            yield from access.indices or ()
            array = access.array
            while (source := view_source(array)) is not None:
                yield from (each for each in maker_of(array).operands if each.type == INDEX)
                array = source
    yield from (op.cond for op in find(root, scf.IfOp) if written)


def _picks_elements(loop: scf.ForOp) -> bool:
    """True for a host loop whose counter says where it writes, unlike a time loop's."""
    if any(isinstance(op, scf.ParallelOp) for op in ancestors(loop)):
        return False
    moving = set[SSAValue](counters_of(loop))
    for op in walk(loop)[1:]:
        if not moving.isdisjoint(op.operands):
            moving.update(op.results, counters_of(op))
    writes = (access for access in accesses_in(loop) if access.writes)
    return any(not moving.isdisjoint((each.array, *(each.indices or ()))) for each in writes)


def _may_go_far(guard: Guard, loop: scf.ForOp) -> bool:
    """True if a few iterations could take an index past the 32 bits that it has on the GPU."""
    lower, _, step = map(constant_of, loop.operands[:3])
    if loop.lb.type != INDEX or (lower is not None and step is not None and step < _LONG_STEP):
        return False
    integers = guard.integers
    return all(map(guard.is_invariant, loop.operands[:3])) and not all(
        integers.fits(integers.read(bound), 32) for bound in loop.operands[:3]
    )


class _Sums:
    """The ops that read as more than an unknown once the guard holds."""

    def __init__(self, guard: Guard) -> None:
        self.has_asked = False
        self._guard = guard
        self._gains: dict[SSAValue, bool] = {}  # Operands come before their users.

    def vouch_for(self, value: SSAValue, depth: int = 0) -> bool:
        if value not in self._gains:
            op = value.owner
            is_read = isinstance(op, Operation) and _is_read_through(op) and depth < _MAX_DEPTH
            self._gains[value] = is_read and self._gains_from(cast(Operation, op), depth + 1)
        return self._gains[value]

    def _gains_from(self, op: Operation, depth: int) -> bool:
        gains = any([self.vouch_for(operand, depth) for operand in op.operands])  # noqa: C419
        if _may_grow(op) and (gains or self._guard.integers.is_opaque(op.results[0])):
            self.has_asked = True
            gains |= self._guard.rules_out_wrapping(op)
        return gains

    def mark(self, block: Block) -> None:
        """An op from before the test is computed again after it, where the mark is true."""
        guard = cast(Operation, block.parent_op())
        ops = [cast(Operation, value.owner) for value, gains in self._gains.items() if gains]
        users, copies = walk(guard)[1:], dict[SSAValue, SSAValue]()
        early = [op for op in ops if not guard.is_ancestor(op)]
        copy_ops(Builder.at_start(block, guard), early, copies)
        for user in filter(block.is_ancestor, users):
            user.operands = [copies.get(operand, operand) for operand in user.operands]
        for op in dict.fromkeys(self._guard.exact):
            result = copies.get(op.results[0], op.results[0])
            _promise(cast(Operation, result.owner))


def _promise(op: Operation) -> None:
    """Has an op say what the guard has tested. An unsigned cast has no negative operand."""
    if is_unsigned_cast(op):
        name = "arith.extsi" if op.name == "arith.extui" else "arith.index_cast"
        twin = Builder.before(op).op(name, op.operands, op.result_types)
        replace(op, twin.results)
        op = twin
    if can_wrap(op):
        promise_no_wrap(op)


def _may_grow(op: Operation) -> bool:
    return is_cast(op) or may_overflow(op)


def _is_read_through(op: Operation) -> bool:
    """What is divided or compared in a fixed width may be a hash, which is meant to wrap."""
    if not is_arithmetic(op) or len(op.results) != 1 or not op.operands:
        return False
    if _may_grow(op):
        return op.operands[0].type != i1
    return op.name in ("arith.minsi", "arith.maxsi") or op.operands[-1].type in (INDEX, i1)
