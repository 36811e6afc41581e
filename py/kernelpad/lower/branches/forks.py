"""A jump that has been decided but not yet taken, and the ops that ask where it goes."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, TypeVar, cast

from xdsl.dialects.builtin import i1
from xdsl.ir import Block, Operation, SSAValue

from kernelpad.ir.builder import Builder, Index, producer
from kernelpad.ir.scalars import predicate_of
from kernelpad.ir.types import INDEX, SCALAR_BITS, name_of
from kernelpad.lower.branches.cycles import Level

Key = TypeVar("Key", bound=Hashable)
_PAIRS = [("eq", "ne"), ("slt", "sge"), ("sle", "sgt"), ("ult", "uge"), ("ule", "ugt")]
_OPPOSITE = dict(_PAIRS) | {b: a for a, b in _PAIRS}


class Target(NamedTuple):
    block: Block
    repeats: Level | None = None  # The loop whose next iteration gets there.


@dataclass(frozen=True, eq=False)
class Way:
    target: Target
    edges: int  # How many of the source's edges it stands for.
    cases: tuple[int, ...] | None  # The selector's values that mean it; None for all the others.
    values: Mapping[SSAValue, SSAValue]  # What now holds each value that the target needs.


@dataclass(frozen=True)
class Fork:
    """One of the ways is taken. With only one, there need be no selector."""

    selector: SSAValue | None
    ways: Sequence[Way]
    origin: Operation  # The branch whose line the ops that take it get.

    def among(self, ways: Iterable[Way]) -> "Fork":
        return replace(self, ways=list(ways))

    def renamed(self, new: Mapping[SSAValue, SSAValue]) -> "Fork":
        ways = [
            replace(way, values={name: new.get(now, now) for name, now in way.values.items()})
            for way in self.ways
        ]
        return Fork(self.selector and new.get(self.selector, self.selector), ways, self.origin)

    def grouped(self, key: Callable[[Way], Key]) -> dict[Key, list[Way]]:
        groups: dict[Key, list[Way]] = {}
        for way in self.ways:
            groups.setdefault(key(way), []).append(way)
        return groups

    def takes(self, builder: Builder, ways: Sequence[Way]) -> SSAValue:
        """An i1 that tells whether one of these ways is taken."""
        chosen = set(ways)
        others = [way for way in self.ways if way not in chosen]
        if not ways or not others:
            return builder.constant(int(bool(ways)), i1)
        assert self.selector is not None
        yes, no = cases_of(ways), cases_of(others)
        if self.selector.type == i1 and yes is not None and no is not None:
            return self.selector if any(yes) else _negated(builder, self.selector)
        is_listed = no is None or (yes is not None and len(yes) <= len(no))
        predicate, join = ("eq", "arith.ori") if is_listed else ("ne", "arith.andi")
        first, *rest = cast(tuple[int, ...], yes if is_listed else no)
        test = builder.compare(predicate, self.selector, first)
        for case in rest:
            test = builder.compute(join, test, builder.compare(predicate, self.selector, case))
        return test

    def choose(self, builder: Builder, pick: Callable[[Way], Index | None]) -> SSAValue | None:
        """What the way taken picks. A way that picks None does not care."""
        groups = [(item, ways) for item, ways in self.grouped(pick).items() if item is not None]
        if not groups:
            return None
        result = builder.value(groups.pop()[0])
        for item, ways in reversed(groups):
            result = _select(builder, self.takes(builder, ways), builder.value(item), result)
        return result

    def value_of(self, builder: Builder, name: SSAValue) -> SSAValue | None:
        if len(found := self._holders.get(name, ())) <= 1:
            return next(iter(found), None)
        return self.choose(builder, lambda way: way.values.get(name))

    @cached_property
    def _holders(self) -> dict[SSAValue, set[SSAValue]]:
        holders: dict[SSAValue, set[SSAValue]] = {}
        for way in self.ways:
            for name, now in way.values.items():
                holders.setdefault(name, set()).add(now)
        return holders


def cases_of(ways: Sequence[Way]) -> tuple[int, ...] | None:
    if any(way.cases is None for way in ways):
        return None
    return tuple(case for way in ways for case in way.cases or ())


class Numbering:
    """Says which of several targets is next: with an i1 for two, else with a number for each."""

    def __init__(self) -> None:
        self._numbers: dict[Target, int] = {}

    def cases(self, targets: Sequence[Target]) -> list[tuple[int, ...]]:
        if len(targets) == 2:
            return [(1,), (0,)]
        return [(self._number(target),) for target in targets]

    def selector(self, builder: Builder, fork: Fork, targets: Sequence[Target]) -> SSAValue:
        if len(targets) == 2:
            return fork.takes(builder, [way for way in fork.ways if way.target == targets[0]])
        is_numbered = all(way.cases == (self._number(way.target),) for way in fork.ways)
        if is_numbered and fork.selector is not None and fork.selector.type == INDEX:
            return fork.selector
        number = fork.choose(builder, lambda way: self._number(way.target))
        assert number is not None
        return number

    def _number(self, target: Target) -> int:
        return self._numbers.setdefault(target, len(self._numbers))


def _negated(builder: Builder, condition: SSAValue) -> SSAValue:
    if comparison := producer(condition, "arith.cmpi"):
        return builder.compare(_OPPOSITE[predicate_of(comparison)], *comparison.operands)
    return builder.compute("arith.xori", condition, builder.constant(1, i1))


def _select(builder: Builder, condition: SSAValue, yes: SSAValue, no: SSAValue) -> SSAValue:
    if name_of(yes.type) in SCALAR_BITS:
        return builder.compute("arith.select", condition, yes, no)
    arms = [builder.inside(), builder.inside()]
    for arm, value in zip(arms, (yes, no), strict=True):
        arm.op("scf.yield", [value])
    return builder.op("scf.if", [condition], [yes.type], [arm.block for arm in arms]).results[0]
