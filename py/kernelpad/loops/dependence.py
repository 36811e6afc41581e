"""Proves that two accesses never touch one element, in iterations that are related in some way.

Each unknown that changes within the loops has two copies in a question: one for each access.
"""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import cast

from xdsl.dialects import memref
from xdsl.ir import Block, BlockArgument, Operation, SSAValue

from kernelpad.analysis.aliases import Aliases, Root, allocation_of, root_of
from kernelpad.analysis.inequalities import may_hold_flattened
from kernelpad.analysis.integers import bits_of, is_cast
from kernelpad.analysis.polynomial import Polynomial
from kernelpad.analysis.trips import range_of
from kernelpad.analysis.views import base_of
from kernelpad.ir.builder import constant_of, walk
from kernelpad.ir.diagnostics import line_of
from kernelpad.ir.dialects.memref_atomics import UpdateOp
from kernelpad.ir.traits import Access
from kernelpad.ir.types import FLOAT_BITS, scalar_of
from kernelpad.loops.constraints import constraints_in
from kernelpad.loops.effects import accesses_in, is_timeless
from kernelpad.loops.integers import LoopIntegers
from kernelpad.loops.subscripts import FLAT, Subscripts, levels_of

_INVERTIBLE = ("arith.addi", "arith.subi", "arith.xori")  # In each operand, given the other.
_SECOND = 1 << 20  # Added to the number of an unknown, for the second access's copy.
_MAX_QUESTIONS = 600  # For the solver. Past them, any two accesses may meet.
_MAX_PAIRS = 100_000  # Likewise, of those that are looked at one by one.


@dataclass(frozen=True)
class Order:
    """The second access runs where `later` is at least `steps` steps past the first's `earlier`."""

    earlier: BlockArgument
    later: BlockArgument
    steps: int = 1
    # A slope, and an inner counter: then the second is in no later wave `slope * later + inner`.
    wave: tuple[int, BlockArgument] | None = None
    same: tuple[BlockArgument, ...] = ()  # Counters that are equal at both.
    back: BlockArgument | None = None  # One that is less at the second.


class Dependences:
    """About the accesses of some ops, in one run of the code around them, until they change."""

    def __init__(self, aliases: Aliases, *scopes: Operation) -> None:
        self.integers = LoopIntegers()
        self.accesses = [access for scope in scopes for access in accesses_in(scope)]
        self._aliases = aliases
        self.scopes = scopes
        self._levels: dict[Access, dict[Hashable, Subscripts]] = {}
        self._roots: dict[SSAValue, tuple[Root, list[Root] | None]] = {}
        self._answers: dict[Hashable, bool] = {}
        self._pairs = 0

    @cached_property
    def varying(self) -> set[SSAValue]:
        """The values that may differ between two runs of an op in the scopes."""
        found: set[SSAValue] = set()
        written = {self._root(a.array)[0]: a.array for a in self.accesses if a.writes}.values()
        for op in (op for scope in self.scopes for op in walk(scope)):
            found.update(a for region in op.regions for b in region.blocks for a in b.args)
            if not found.isdisjoint(op.operands):
                found.update(op.results)
            elif isinstance(op, memref.LoadOp):
                array = op.operands[0]
                if any(self.may_share(array, other) for other in written):
                    found.update(op.results)
            elif not is_timeless(op):
                found.update(op.results)
        return found

    def varies(self, polynomial: Polynomial) -> bool:
        return any(map(self._moves, polynomial.unknowns))

    def levels(self, access: Access) -> dict[Hashable, Subscripts]:
        if access not in self._levels:
            self._levels[access] = levels_of(self.integers, access)
        return self._levels[access]

    def is_private(self, array: SSAValue) -> bool:
        """True if it is allocated anew in the scopes."""
        op = allocation_of(self._root(array)[0])
        return op is not None and any(scope.is_ancestor(op) for scope in self.scopes)

    def may_share(self, a: SSAValue, b: SSAValue) -> bool:
        first, second = self._root(a)[1], self._root(b)[1]
        if first is None or second is None:
            return True
        return any(self._aliases.may_share(x, y) for x in first for y in second)

    def may_meet(self, first: Access, second: Access, order: Order | None = None) -> bool:
        """With no order, in any two iterations. An order must be that of loops around both."""
        if self._are_plainly_apart(first, second, order):
            return False
        if (pair := self._in_common(first, second)) is None:
            return True
        zeros = [a - self._second(b) for a, b in zip(*pair, strict=True)]
        if any(each.is_constant and each.constant for each in zeros):
            return False
        question = tuple(each.key for each in zeros), first.op.parent, second.op.parent, order
        if question not in self._answers:
            is_tired = len(self._answers) >= _MAX_QUESTIONS
            self._answers[question] = is_tired or self._solve(first, second, pair, zeros, order)
        return self._answers[question]

    def conflict(
        self, firsts: Sequence[Access], seconds: Sequence[Access], order: Order | None = None
    ) -> tuple[Access, Access] | None:
        """A pair that may meet, of which one writes. Reads after writes are found first."""
        if not any(access.writes for access in (*firsts, *seconds)):
            return None
        starts = self._grouped(firsts, order and order.earlier)
        ends = self._grouped(seconds, order and order.later)
        for kinds in ((True, False), (False, True), (True, True)):
            for some, others in product(starts[kinds[0]], ends[kinds[1]]):
                is_spared = self._are_plainly_apart(some[0], others[0], order)
                for a, b in [(some[0], others[0])] if is_spared else product(some, others):
                    self._pairs += 1
                    if self._pairs > _MAX_PAIRS:
                        return a, b
                    if not (is_spared or _commute(a, b)) and self.may_meet(a, b, order):
                        return a, b
        return None

    def _grouped(
        self, accesses: Iterable[Access], counter: BlockArgument | None
    ) -> dict[bool, list[list[Access]]]:
        """By whether they write. What is plainly apart from one of a group is so from all."""
        groups: dict[Hashable, list[Access]] = {}
        for access in accesses:
            if not self.is_private(access.array):
                levels = self.levels(access).values()
                offsets = (self._offset(s, counter) for each in levels for s in each if counter)
                keys = (None if offset is None else offset.key for offset in offsets)
                groups.setdefault((access.writes, access.array, *keys), []).append(access)
        return {kind: [g for g in groups.values() if g[0].writes == kind] for kind in (True, False)}

    def carried(
        self, counter: BlockArgument, among: Sequence[Access] | None = None
    ) -> tuple[Access, Access] | None:
        accesses = self.accesses if among is None else among
        return self.conflict(accesses, accesses, Order(counter, counter))

    def describe(
        self, first: Access, second: Access, counter: BlockArgument, when: str = ""
    ) -> str:
        if self._pairs > _MAX_PAIRS or len(self._answers) >= _MAX_QUESTIONS:
            return "it has too many different accesses to prove that they never meet"
        does, did = "writes" if second.writes else "reads", "wrote" if first.writes else "read"
        late, early = f"line {line_of(second.op)}", f"line {line_of(first.op)}"
        pair = self._in_common(first, second)
        if pair is None or any(self._is_opaque(each) for side in pair for each in side):
            text = f"{late} may {does[:-1]} what {early} {did} {when or 'in an earlier iteration'}"
            if pair is not None:
                return f"{text}: the subscripts are not known before the run"
            a, b = (f"%{each.array.name_hint}" for each in (second, first))
            is_named = first.array.name_hint and second.array.name_hint and a != b
            return f"{text}: {f'{a} and {b}' if is_named else 'their arrays'} may share memory"
        if not when:
            is_far = self.may_meet(first, second, Order(counter, counter, 2))
            when = "in an earlier iteration" if is_far else "one iteration earlier"
        return f"{late} {does} what {early} {did} {when}"

    def _is_opaque(self, subscript: Polynomial) -> bool:
        meanings = self.integers.meanings
        is_product = any(len(monomial) > 1 for monomial in subscript.terms)
        return is_product or any(meanings[u].is_opaque for u in subscript.unknowns)

    def _root(self, array: SSAValue) -> tuple[Root, list[Root] | None]:
        """With the arrays that it may be, where the scopes choose among several."""
        if array not in self._roots:
            root = root_of(array)
            inside = (
                s for s in self.scopes if isinstance(root, SSAValue) and s.is_ancestor(root.owner)
            )
            scope = next(inside, None)
            self._roots[array] = root, self._aliases.origins(root, scope) if scope else [root]
        return self._roots[array]

    def _in_common(self, first: Access, second: Access) -> tuple[Subscripts, Subscripts] | None:
        """Their subscripts in one array that stays the same, and has each element once."""
        root, others = self._root(first.array)[0], self.levels(second)
        if root is not self._root(second.array)[0] or root in self.varying:
            return None
        for array, subscripts in self.levels(first).items():
            if array not in others or array in self.varying:
                continue
            if array is FLAT or self._aliases.is_injective(
                array if isinstance(array, SSAValue) else base_of(first.array)
            ):
                return subscripts, others[array]
        return None

    def _moves(self, number: int) -> bool:
        sources = self.integers.meanings[number].sources
        return sources is None or not self.varying.isdisjoint(sources)

    def _second(self, polynomial: Polynomial) -> Polynomial:
        return polynomial.renamed(lambda number: number + _SECOND * self._moves(number))

    def _are_plainly_apart(self, first: Access, second: Access, order: Order | None) -> bool:
        """Two arrays; or along some axis, each is a counter plus an offset that keeps it clear."""
        if not self.may_share(first.array, second.array):
            return True
        if order is None or order.steps <= 0 or not (pair := self._in_common(first, second)):
            return False
        step = order.earlier is order.later and constant_of(_step_of(order.earlier))
        for a, b in zip(*pair, strict=True):
            mine, theirs = self._offset(a, order.earlier), self._offset(b, order.later)
            if mine is None or theirs is None or not (gap := mine - theirs).is_constant:
                continue
            # A vector's lanes lie between the counter's steps, so no later step reaches them.
            if not gap.constant or (step and gap.constant % step and not self.varies(mine)):
                return True
        return False

    def _offset(self, subscript: Polynomial, counter: BlockArgument) -> Polynomial | None:
        """The subscript less the counter, if each value of the counter gives another subscript."""
        offset = subscript - self.integers.read(counter)
        if not self.varies(offset):
            return offset
        moving = [m for m in subscript.terms if any(map(self._moves, m))]
        if len(moving) == 1 and len(moving[0]) == 1:
            meaning = self.integers.meanings[moving[0][0]]
            if meaning.is_opaque and self._follows(cast(list, meaning.sources)[0], counter):
                return offset
        return None

    def _follows(self, value: SSAValue, counter: BlockArgument) -> bool:
        """True if it is one-to-one in the counter, even where it wraps."""
        while isinstance(op := value.owner, Operation) and (op.name in _INVERTIBLE or is_cast(op)):
            moving = [operand for operand in op.operands if operand in self.varying]
            if len(moving) != 1 or bits_of(value) < bits_of(moving[0]):
                return False
            value = moving[0]
        return value is counter

    def _solve(
        self,
        first: Access,
        second: Access,
        pair: tuple[Subscripts, Subscripts],
        zeros: Sequence[Polynomial],
        order: Order | None,
    ) -> bool:
        integers, ordering = self.integers, []
        step = Polynomial.of(1)
        if order is not None:
            if order.earlier is order.later:
                step = integers.read(_step_of(order.earlier))
            gap = self._second(integers.read(order.later)) - integers.read(order.earlier)
            ordering = [gap - step * order.steps, step - 1]
            if order.wave is not None:
                slope, inner = order.wave[0], integers.read(order.wave[1])
                ordering.append(inner - self._second(inner) - gap * slope)
            if order.back is not None:
                ordering.append((back := integers.read(order.back)) - self._second(back) - 1)
            zeros = [*zeros, *(n - self._second(n) for n in map(integers.read, order.same))]
        mine = constraints_in(integers, cast(Block, first.op.parent), [*pair[0], step])
        theirs = constraints_in(integers, cast(Block, second.op.parent), pair[1])
        strides = {
            stride.key: stride
            for subscript in (*pair[0], *pair[1])
            for number in subscript.unknowns
            if self._moves(number)
            and not (stride := subscript.coefficient(number)).is_constant
            and not self.varies(stride)
        }
        return may_hold_flattened(
            [*zeros, *mine.zeros, *map(self._second, theirs.zeros)],
            [*ordering, *mine.nonnegatives, *map(self._second, theirs.nonnegatives)],
            sorted(map(_positive, strides.values()), key=lambda each: max(map(len, each.terms))),
        )


def _step_of(counter: BlockArgument) -> SSAValue:
    return cast(Sequence[SSAValue], range_of(counter))[2]


def _positive(stride: Polynomial) -> Polynomial:
    return stride * -1 if stride.terms[max(stride.terms, key=len)] < 0 else stride


def _commute(a: Access, b: Access) -> bool:
    """True for integer atomics of one kind whose old values nobody looks at."""
    return (
        isinstance(a.op, UpdateOp)
        and isinstance(b.op, UpdateOp)
        and a.op.properties == b.op.properties
        and a.op.combiner is not None
        and scalar_of(a.array) == scalar_of(b.array) not in FLOAT_BITS
        and all(each.op.results[0].first_use is None for each in (a, b))
    )
