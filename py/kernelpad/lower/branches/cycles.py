"""Sorts a graph of blocks into nested loops, each acyclic once its back edges are cut."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Union

from xdsl.ir import Block

from kernelpad.read.blocks import end_of

MAX_LOOP_DEPTH = 8  # Cycles nested deeper than this share one loop.

Node = Union[Block, "Level"]


@dataclass(eq=False)
class Level:
    """A loop's body or the whole region: an acyclic graph of blocks and inner loops."""

    heads: list[Block]  # Where an iteration can start.
    node_of: dict[Block, Node]  # For each block: itself, or the inner loop that holds it.
    edges_into: Counter[Node] = field(default_factory=Counter)  # A head counts as an edge.
    exiting: set[Node] = field(default_factory=set)  # The nodes with an edge out of this level.


class Cycles:
    def __init__(self, blocks: Sequence[Block], waits: Callable[[Block], bool]) -> None:
        """`blocks` are in reverse postorder; `waits` tells which of them hold a barrier."""
        self.repeats: dict[tuple[Block, Block], Level] = {}  # The loop of each back edge.
        self.order = {block: position for position, block in enumerate(blocks)}
        self._waits = waits
        self._predecessors: dict[Block, list[Block]] = {block: [] for block in blocks}
        for block in blocks:
            for successor in end_of(block).successors:
                self._predecessors[successor].append(block)
        self.root = Level([blocks[0]], {block: block for block in blocks})
        self._divide(self.root, 0)

    def _forward(self, block: Block) -> list[Block]:
        return [to for to in end_of(block).successors if (block, to) not in self.repeats]

    def _divide(self, level: Level, depth: int) -> None:
        loops = [Level([], {block: block for block in cycle}) for cycle in self._cycles(level)]
        for loop in loops:
            level.node_of |= dict.fromkeys(loop.node_of, loop)
        level.edges_into.update(level.node_of[head] for head in level.heads)
        entries = set(level.heads)
        for block, node in level.node_of.items():
            for successor in end_of(block).successors:
                repeated = self.repeats.get((block, successor))
                target = level.node_of.get(successor)
                if repeated is None and target is not None:
                    if target is not node:
                        level.edges_into[target] += 1
                        entries.add(successor)
                elif repeated is not level:
                    level.exiting.add(node)
        for loop in loops:
            starts = [block for block in loop.node_of if block in entries]
            cut = self._back_edges(loop, starts, depth)
            self.repeats |= dict.fromkeys(cut, loop)
            loop.heads = sorted({*starts, *(to for _, to in cut)}, key=self.order.__getitem__)
            self._divide(loop, depth + 1)

    def _back_edges(self, loop: Level, starts: list[Block], depth: int) -> set[tuple[Block, Block]]:
        inside = loop.node_of
        edges = {(block, to) for block in inside for to in self._forward(block) if to in inside}
        natural = {(block, to) for block, to in edges if to is starts[0]}
        is_plain = len(starts) == 1 and len(natural) == 1 and depth < MAX_LOOP_DEPTH
        if not is_plain and (barriers := set(filter(self._waits, inside))):
            # Threads that take different ways to a barrier must get there in the same iteration.
            # They do if each iteration ends just after a barrier, and no sooner.
            latches = {block for block, _ in natural}
            skipping = self._reached(starts, inside.keys() - barriers)
            if len(starts) > 1 or depth >= MAX_LOOP_DEPTH or not latches.isdisjoint(skipping):
                return {(block, to) for block, to in edges if block in barriers}
        if depth >= MAX_LOOP_DEPTH:
            return {(block, to) for block, to in edges if self.order[to] <= self.order[block]}
        return natural

    def _reached(self, starts: Sequence[Block], allowed: set[Block]) -> set[Block]:
        found, stack = set(), list(starts)
        while stack:
            if (block := stack.pop()) in allowed and block not in found:
                found.add(block)
                stack += self._forward(block)
        return found

    def _cycles(self, level: Level) -> Iterator[list[Block]]:
        """The strongly connected components that hold a cycle, by Kosaraju's algorithm."""
        unseen, finished = set(level.node_of), []
        stack: list[tuple[Block | None, list[Block]]] = [(None, list(level.node_of)[::-1])]
        while stack:
            if not stack[-1][1]:
                finished.append(stack.pop()[0])
            elif (block := stack[-1][1].pop()) in unseen:
                unseen.remove(block)
                stack.append((block, self._forward(block)))
        unseen = set(level.node_of)
        for first in reversed(finished):
            if first not in unseen:
                continue
            unseen.remove(first)
            component = [first]
            for block in component:
                for source in self._predecessors[block]:
                    if source in unseen and (source, block) not in self.repeats:
                        unseen.remove(source)
                        component.append(source)
            if len(component) > 1 or first in self._forward(first):
                yield sorted(component, key=self.order.__getitem__)
