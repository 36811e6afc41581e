"""Turns one region of several blocks into nested scf ops.

A branch becomes a `Fork`, which is taken only when a target is ready: when the fork holds every
edge into it. An arm of an `scf.if` runs whatever becomes ready inside it, and yields the fork that
is left. So each block is placed once, after all the blocks that lead to it, and threads that part
at a branch are together again by the time they run the same block.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import cast

from xdsl.dialects.builtin import DenseArrayBase, FunctionType, StringAttr, i1, i64
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from kernelpad.ir.builder import Builder, named, walk
from kernelpad.ir.types import INDEX, is_memref, name_of
from kernelpad.lower.branches.barriers import Barriers
from kernelpad.lower.branches.cycles import Cycles, Level, Node
from kernelpad.lower.branches.forks import Fork, Numbering, Target, Way, cases_of
from kernelpad.lower.branches.prepare import bypass_arguments, hoist_constants, remake_views
from kernelpad.read.blocks import (
    BRANCHING,
    Edge,
    edges_of,
    end_of,
    home_of,
    live_values,
    reachable,
)

MAX_NESTING = 8  # Past this, a chain of branches goes on as a row of guarded blocks.


def rebuild(region: Region, barriers: Barriers) -> None:
    blocks = reachable(region)
    cycles = Cycles(blocks, barriers.stand_in)
    bypass_arguments(blocks)
    hoist_constants(blocks, cycles)
    remake_views(blocks)
    _Structurer(region, blocks, cycles).run()


@dataclass(frozen=True)
class _Scope:
    level: Level
    room: int  # How many more levels of arms may nest here.
    # In a loop's first region: the nodes that may leave the loop and are not yet placed.
    tests: set[Node] | None = None

    def node_of(self, target: Target) -> Node | None:
        return None if target.repeats else self.level.node_of.get(target.block)


class _Structurer:
    def __init__(self, region: Region, blocks: Sequence[Block], cycles: Cycles) -> None:
        self._region, self._entry, self._cycles = region, blocks[0], cycles
        self._owner = owner = cast(Operation, region.parent)
        type = owner.properties.get("function_type")
        results = type.outputs.data if isinstance(type, FunctionType) else owner.result_types
        self._exit = Block(arg_types=() if owner.name == "gpu.launch" else results)
        self._live = live_values(blocks) | {self._exit: {}}
        self._arguments = {b: [a for a in b.args if a.first_use is not None] for b in blocks}
        self._arguments[self._exit] = list(self._exit.args)
        self._own = {*self._exit.args, *(v for block in blocks[1:] for v in _defined_in(block))}
        self._numbering = Numbering()
        self._poison: dict[Attribute, SSAValue] = {}
        self._sources: dict[SSAValue, list[SSAValue]] = {}
        self._edges = {block: self._edges_of(end_of(block)) for block in blocks}
        for edge in (edge for edges in self._edges.values() for edge in edges):
            for argument, source in zip(edge.target.args, edge.arguments, strict=False):
                self._sources.setdefault(argument, []).append(source)

    def _edges_of(self, end: Operation) -> list[Edge]:
        return edges_of(end) or [Edge(self._exit, list(end.operands), None)]

    def run(self) -> None:
        start = end_of(self._entry)
        builder = Builder.before(start)
        fork = self._branch(builder, self._entry, {})
        fork = self._advance(builder, fork, _Scope(self._cycles.root, MAX_NESTING))
        builder.origin = fork.origin
        builder.op(BRANCHING[self._owner.name], self._values(builder, fork, self._exit.args))
        start.detach()
        start.drop_all_references()
        for block in list(self._region.blocks)[1:]:
            self._region.detach_block(block).drop_all_references()

    def _advance(self, builder: Builder, fork: Fork, scope: _Scope) -> Fork:
        """Places nodes for as long as some are ready."""
        while scope.tests is None or scope.tests:
            builder.origin = fork.origin
            groups = fork.grouped(lambda way: scope.node_of(way.target))
            ready = {
                node: ways
                for node, ways in groups.items()
                if node is not None and sum(w.edges for w in ways) == scope.level.edges_into[node]
            }
            if not ready or (len(groups) > 1 and not scope.room):
                break
            if len(groups) > 1:
                waiting = [way for way in fork.ways if scope.node_of(way.target) not in ready]
                fork = self._split(builder, fork, [*ready.values(), waiting], scope)
                continue
            (node,) = ready
            if isinstance(node, Level):
                fork = self._loop(builder, fork, node, max(1, scope.room - 1))
            else:
                fork = self._block(builder, fork, node)
            if scope.tests:
                scope.tests.discard(node)
        return fork

    def _needed(self, blocks: Iterable[Block]) -> list[SSAValue]:
        names = (name for block in blocks for name in (*self._arguments[block], *self._live[block]))
        return list(dict.fromkeys(names))

    def _values(self, builder: Builder, fork: Fork, names: Iterable[SSAValue]) -> list[SSAValue]:
        return [fork.value_of(builder, name) or self._undefined(name) for name in names]

    def _undefined(self, name: SSAValue) -> SSAValue:
        """What stands for a value on the ways that never read it."""
        if is_memref(name):  # An array that it may be anyway costs a kernel nothing more.
            sources = [name]
            for source in sources:
                if source not in self._own:
                    return source
                sources += [s for s in self._sources.get(source, ()) if s not in sources]
        if name.type not in self._poison:
            builder = Builder.at_start(self._entry, self._owner)
            self._poison[name.type] = builder.op("ub.poison", (), [name.type]).results[0]
        return self._poison[name.type]

    def _block(self, builder: Builder, fork: Fork, block: Block) -> Fork:
        names = self._needed([block])
        now = dict(zip(names, self._values(builder, fork, names), strict=True))
        for op in list(block.ops)[:-1]:
            op.detach()
            for user in walk(builder.keep(op)):
                for position, operand in enumerate(user.operands):
                    if now.get(operand, operand) is not operand:
                        user.operands[position] = now[operand]
        return self._branch(builder, block, now)

    def _branch(self, builder: Builder, block: Block, now: dict[SSAValue, SSAValue]) -> Fork:
        builder.origin = end = end_of(block)
        if end.name == "ub.unreachable":
            message = StringAttr("this was marked as unreachable, and has been reached")
            builder.op("cf.assert", [builder.constant(0, i1)], msg=message)
        ways = []
        for edge in self._edges[block]:
            values = {name: now.get(name, name) for name in self._live[edge.target]}
            for argument, value in zip(edge.target.args, edge.arguments, strict=False):
                if argument in self._arguments[edge.target]:
                    values[argument] = now.get(value, value)
            target = Target(edge.target, self._cycles.repeats.get((block, edge.target)))
            ways.append(Way(target, 1, edge.cases, values))
        return Fork(now.get(end.operands[0], end.operands[0]) if ways[1:] else None, ways, end)

    def _split(self, builder: Builder, fork: Fork, parts: list[list[Way]], scope: _Scope) -> Fork:
        """Gives each part an arm of a new op, and gives the fork that is left after it."""
        parts = [ways for ways in parts if ways]
        arms = [builder.inside() for _ in parts]
        inner = replace(scope, room=scope.room - 1)
        ends = [self._advance(a, fork.among(p), inner) for a, p in zip(arms, parts, strict=True)]
        edges: dict[Target, int] = {}
        for way in (way for end in ends for way in end.ways):
            edges[way.target] = edges.get(way.target, 0) + way.edges
        targets = sorted(edges, key=lambda target: self._rank(target, scope))

        now: dict[SSAValue, SSAValue] = {}
        columns: dict[tuple[SSAValue, ...], list[SSAValue]] = {}  # What the arms yield, for whom.
        for name in self._needed(target.block for target in targets):
            found = [end.value_of(arm, name) for arm, end in zip(arms, ends, strict=True)]
            first, *others = {*found} - {None} or {self._undefined(name)}
            assert first is not None
            if not others and not any(arm.block.is_ancestor(first.owner) for arm in arms):
                now[name] = first
            else:
                column = tuple(value or self._undefined(name) for value in found)
                columns.setdefault(column, []).append(name)

        yielded = [list(row) for row in zip(*columns, strict=True)] or [[] for _ in arms]
        cases: Sequence[tuple[int, ...] | None] = self._numbering.cases(targets)
        is_known = all(len({way.target for way in end.ways}) == 1 for end in ends)
        if is_known:  # The old selector still tells where each arm goes.
            sources: dict[Target, list[Way]] = {target: [] for target in targets}
            for end, part in zip(ends, parts, strict=True):
                sources[end.ways[0].target] += part
            cases = [cases_of(ways) for ways in sources.values()]
        for arm, end, row in zip(arms, ends, yielded, strict=True):
            if not is_known:
                row.append(self._numbering.selector(arm, end, targets))
            arm.op("scf.yield", row)

        results = _choice(builder, fork, parts, [arm.block for arm in arms]).results
        for result, names in zip(results, columns.values(), strict=False):
            now |= dict.fromkeys(names, named(result, names[0].name_hint))
        ways = [
            Way(target, edges[target], each, {n: now[n] for n in self._needed([target.block])})
            for target, each in zip(targets, cases, strict=True)
        ]
        if is_known:
            return Fork(fork.selector, ways, fork.origin)
        return Fork(_name_selector(results[-1]), ways, fork.origin)

    def _rank(self, target: Target, scope: _Scope) -> tuple[bool, bool, int]:
        """What runs sooner comes first, and so is what an i1 selector calls true."""
        order = self._cycles.order
        is_later = scope.node_of(target) is None
        return is_later, target.repeats is not scope.level, order.get(target.block, len(order))

    def _loop(self, builder: Builder, fork: Fork, loop: Level, room: int) -> Fork:
        """The first region runs up to the last way out, and the second runs the rest."""
        heads, needed = [Target(head) for head in loop.heads], self._needed(loop.heads)
        own = {value for block in loop.node_of for value in _defined_in(block)}
        carried = [name for name in needed if name in own]
        fixed = [name for name in needed if name not in own]
        now = dict(zip(fixed, self._values(builder, fork, fixed), strict=True))

        def state(builder: Builder, fork: Fork) -> list[SSAValue]:
            values = self._values(builder, fork, carried)
            if len(heads) > 1:
                fork = fork.among(replace(w, target=Target(w.target.block)) for w in fork.ways)
                values.append(self._numbering.selector(builder, fork, heads))
            return values

        initial, origin = state(builder, fork), end_of(loop.heads[0])
        before = Builder(Block(arg_types=[value.type for value in initial]), origin)
        for name, argument in zip(carried, before.block.args, strict=False):
            now[name] = named(argument, name.name_hint)
        ways = [
            Way(head, 1, cases, {name: now[name] for name in self._needed([head.block])})
            for head, cases in zip(heads, self._numbering.cases(heads), strict=True)
        ]
        fork = Fork(_name_selector(before.block.args[-1]) if heads[1:] else None, ways, origin)
        scope = _Scope(loop, room)
        fork = self._advance(before, fork, replace(scope, tests=set(loop.exiting)))

        sides = fork.grouped(lambda w: w.target.repeats is loop or bool(scope.node_of(w.target)))
        staying, leaving = sides[True], sides.get(False, [])
        used = [value for way in fork.ways for value in way.values.values()]
        if fork.selector and (staying[1:] or leaving[1:]):
            used.append(fork.selector)
        inside = dict.fromkeys(value for value in used if home_of(value) is before.block)
        passed = list(dict.fromkeys([*(a for a in before.block.args if a in inside), *inside]))
        before.origin = fork.origin
        before.op("scf.condition", [fork.takes(before, staying), *passed])

        types = [value.type for value in passed]
        after = before.inside(*types)
        rest = fork.among(staying).renamed(_standing_for(passed, after.block.args))
        after.op("scf.yield", state(after, self._advance(after, rest, scope)))
        builder.origin = origin
        op = builder.op("scf.while", initial, types, [before.block, after.block])
        endless = [Way(Target(self._exit), 0, None, {})]
        return fork.among(leaving or endless).renamed(_standing_for(passed, op.results))


def _defined_in(block: Block) -> list[SSAValue]:
    return [*block.args, *(result for op in block.ops for result in op.results)]


def _standing_for(old: Sequence[SSAValue], new: Sequence[SSAValue]) -> dict[SSAValue, SSAValue]:
    return {a: named(b, a.name_hint) for a, b in zip(old, new, strict=True)}


def _name_selector(selector: SSAValue) -> SSAValue:
    return named(selector, "taken" if selector.type == i1 else "next_block")


def _choice(builder: Builder, fork: Fork, parts: list[list[Way]], arms: list[Block]) -> Operation:
    """An `scf.if` or an `scf.index_switch` that runs the arm of the part that is taken."""
    types = end_of(arms[0]).operand_types
    if len(parts) == 2:
        is_empty = [not types and arm.first_op is arm.last_op for arm in arms]
        first, second = (1, 0) if is_empty[0] else (0, 1)
        op = builder.op("scf.if", [fork.takes(builder, parts[first])], types, [arms[first]])
        op.add_region(Region() if is_empty[second] else Region(arms[second]))
        return op
    selector, listed = cast(SSAValue, fork.selector), [cases_of(ways) for ways in parts]
    default = listed.index(None) if None in listed else len(parts) - 1
    others = [position for position in range(len(parts)) if position != default]
    cases = [case for position in others for case in listed[position] or ()]
    if len(cases) > len(others) or name_of(selector.type) not in ("i8", "i16", "i32", "index"):
        part_of = {way: position for position, ways in enumerate(parts) for way in ways}
        selector, cases = cast(SSAValue, fork.choose(builder, part_of.__getitem__)), others
    elif selector.type != INDEX:
        selector = builder.compute("arith.index_cast", selector, type=INDEX)
    regions = [arms[position] for position in (default, *others)]
    values = DenseArrayBase.from_list(i64, cases)
    return builder.op("scf.index_switch", [selector], types, regions, cases=values)
