"""Finds the reductions that are too long, for how few they are, to take one thread each."""

import math
from collections.abc import Callable, Sequence

from xdsl.dialects import scf
from xdsl.ir import Operation

from kernelpad.analysis.aliases import is_allocation
from kernelpad.analysis.trips import Counted, ranges_of
from kernelpad.ir.builder import body_of, children
from kernelpad.ir.unit import Unit
from kernelpad.loops.dependence import Dependences
from kernelpad.loops.edits import functions_of, hoisted, slice_for, tidy
from kernelpad.loops.effects import accesses_in, ordered_effect, writes_memory
from kernelpad.loops.nests import Nest, flatten, inner_loops, nest_at
from kernelpad.loops.proof import Prover
from kernelpad.loops.shapes import holds_kernels
from kernelpad.loops.sizes import UNKNOWN_COUNT, deserves_tree, is_open, iterations, most
from kernelpad.lower.eligibility import find_obstacle
from kernelpad.lower.serial import inner_reductions, serialize

Judge = Callable[[int, int, int], bool]  # As `deserves_tree`.


def launched_loops(root: Operation) -> list[scf.ParallelOp]:
    """The parallel loops that will be kernels."""
    found: list[scf.ParallelOp] = []
    for op in children(root):
        if isinstance(op, scf.ParallelOp) and find_obstacle(op) is None:
            found.append(op)
        elif op.regions and not holds_kernels(op):
            found += launched_loops(op)
    return found


def tree_at(
    prover: Prover, outer: Sequence[Counted], loop: Operation, deserves: Judge = deserves_tree
) -> Nest | None:
    """For an op in the body of a parallel nest. The terms will get a kernel of their own."""
    if not isinstance(loop, Counted) or not loop.results or writes_memory(loop):
        return None
    outputs = most(*outer, unknown=UNKNOWN_COUNT)
    if not deserves(outputs, _most_terms(loop), iterations([loop])):
        return None  # The proofs below cost far more than this.
    verdict = prover.verdict(loop)
    if verdict.obstacle or any(reduction.forgetful for reduction in verdict.reductions):
        return None
    nest = nest_at(prover, loop)
    terms = most(*nest.loops, unknown=UNKNOWN_COUNT)
    if not deserves(outputs, terms, iterations([loop])) or ordered_effect(outer[-1]):
        return None
    if outputs > 1 and is_open(*nest.loops) and is_open(*outer):
        return None
    bounds = [bound for each in nest.loops for axis in ranges_of(each) for bound in axis]
    if slice_for(bounds, outer[0]) is None:
        del nest.loops[1:]
        if slice_for(loop.operands[: -len(loop.results)], outer[0]) is None:
            return None
    body = body_of(outer[-1].body)
    before = body[: body.index(loop)]
    if any(is_allocation(op) or (op.results and writes_memory(op)) for op in before):
        return None
    accesses = [access for op in (*before, loop) for access in accesses_in(op)]
    writes = [access for access in accesses if access.writes]
    reads = [access for access in accesses if not access.writes]
    if writes and Dependences(prover.aliases, outer[-1]).conflict(writes, reads):
        return None
    return nest


def _most_terms(loop: Counted) -> int:
    return math.prod(max(1, most(each, unknown=UNKNOWN_COUNT)) for each in inner_loops([loop]))


def plan_trees(unit: Unit, deserves: Judge = deserves_tree) -> None:
    """A reduction in a kernel becomes an `scf.parallel` if it gets a tree, and serial if not.

    One that writes memory is left for the scheduler, so that `--check` can find its races.
    """
    prover, changed, trees = Prover(unit), [], set[Operation]()
    for outer in launched_loops(unit.module):
        for op in () if outer.results else body_of(outer.body):
            if nest := tree_at(prover, [outer], op, deserves):
                tree = flatten(nest, unit.loops)
                trees.add(tree)
                bounds = hoisted(tree.operands[: -len(tree.results)], outer)
                assert bounds is not None
                tree.operands = [*bounds, *tree.initVals]
                changed.append(outer)
        for inner in inner_reductions(outer):
            if inner not in trees and not writes_memory(inner):
                serialize(inner)
    for function in functions_of(changed):
        tidy(function)
