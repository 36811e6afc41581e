"""Makes scatters of a nest that updates elements at places which data decides, as a histogram does.

A scatter leaves what its points would in their order, whatever combines them. How it gets there,
and whether it may regroup a sum of floats, is up to its schedule.
"""

from collections.abc import Sequence
from typing import NamedTuple

from xdsl.dialects import memref, scf
from xdsl.dialects.builtin import BoolAttr, i1
from xdsl.ir import Operation, Region, SSAValue

from kernelpad.analysis.polynomial import Polynomial
from kernelpad.analysis.trips import counters_of
from kernelpad.ir.builder import Builder, body_of, constant_of, is_outside, walk
from kernelpad.ir.diagnostics import line_of
from kernelpad.ir.simplify import simplify
from kernelpad.ir.traits import is_pure
from kernelpad.ir.types import INDEX
from kernelpad.ir.unit import Unit
from kernelpad.loops.boxes import Box, only_loop_in
from kernelpad.loops.dependence import Dependences
from kernelpad.loops.edits import copy_ops, erase, zero_of
from kernelpad.loops.effects import is_idle
from kernelpad.loops.proof import Prover

_MOST_STORES = 8


class _Update(NamedTuple):
    store: memref.StoreOp
    old: memref.LoadOp | None  # Of the same element.
    steps: Sequence[Operation]  # From that to the new one.
    term: SSAValue | None  # What else they take that differs from point to point.


def raise_scatters(unit: Unit, prover: Prover, loop: scf.ForOp) -> bool:
    loops = [loop]
    while inner := only_loop_in(loops[-1]):
        loops.append(inner)
    box = Box(loops)
    ops = [each for op in box.ops for each in walk(op)]
    stores = [op for op in ops if isinstance(op, memref.StoreOp)]
    if (
        any(each.results or not each.body.block.args[0].first_use for each in loops)
        or not box.is_regular
        or len(stores) > _MOST_STORES
        or not all(
            is_idle(op) or op in stores or isinstance(op, scf.IfOp | scf.YieldOp) for op in ops
        )
        or prover.is_parallel(loops[-1])
    ):
        return False
    dependences = Dependences(prover.aliases, loop)
    if not any(_is_irregular(dependences, index) for store in stores for index in store.indices):
        return False
    updates = [*filter(None, (_update_by(store, dependences, prover) for store in stores))]
    if len(updates) < len(stores):
        return False
    host = box.enter()
    for update in updates:
        line = line_of(_add_scatter(host, box, update))
        for each in loops:
            unit.loops.note(each, "parallel", f"its updates are the scatter on line {line}")
    box.leave(host)
    unit.uses.add("algorithm")
    return True


def _is_irregular(dependences: Dependences, index: SSAValue) -> bool:
    """True if it changes, but not as a sum of the counters' multiples."""
    integers, (nest,) = dependences.integers, dependences.scopes
    counters = {n for op in walk(nest) for c in counters_of(op) for n in integers.read(c).unknowns}
    others = integers.read(index).unknowns - counters
    return any(dependences.varies(Polynomial.unknown(number)) for number in others)


def _update_by(store: memref.StoreOp, dependences: Dependences, prover: Prover) -> _Update | None:
    """None unless all that else touches its array is a load of the same element, for it alone."""
    array, (nest,) = store.memref, dependences.scopes
    others = [a.op for a in dependences.accesses if dependences.may_share(a.array, array)]
    others.remove(store)
    if not is_outside(array, nest) or not prover.aliases.is_injective(array):
        return None
    if not others:
        return _Update(store, None, (), store.value)
    old, *more = others
    if more or not isinstance(old, memref.LoadOp) or [*old.operands] != [*store.operands[1:]]:
        return None
    steps, made = list[Operation](), {old.res}
    for op in walk(nest):
        if not made.isdisjoint(op.operands) and op is not store:
            steps.append(op)
            made.update(op.results)
    used = dict.fromkeys(value for op in steps for value in op.operands if value not in made)
    terms = [value for value in used if constant_of(value) is None and not is_outside(value, nest)]
    if (
        store.value not in made
        or old.parent is not store.parent
        or not all(is_pure(op) and op.parent is store.parent for op in steps)
        or [term.type for term in terms] not in ([], [old.res.type])
    ):
        return None
    return _Update(store, old, steps, next(iter(terms), None))


def _add_scatter(host: Builder, box: Box, update: _Update) -> Operation:
    """It stands on the line of the first access, where a place out of bounds fails."""
    from kernelpad.ir.dialects.algorithms import ScatterOp, YieldOp

    store, old, steps, term = update
    item = store.value.type
    nest, host.origin = host.origin, old or store

    def towards_store(
        b: Builder, ops: Sequence[Operation], mapping: dict[SSAValue, SSAValue]
    ) -> Sequence[SSAValue]:
        """Whether the store runs, its place, and its term."""
        last = next(op for op in ops if op.is_ancestor(store))
        earlier = [op for op in ops[: ops.index(last)] if op is not old and op not in steps]
        for op in earlier:
            copy = b.keep(op.clone(mapping))
            for each in (each for each in walk(copy) if isinstance(each, memref.StoreOp)):
                erase(each)
        if last is store:
            values = [*store.indices, term or zero_of(b, item)]
            return [b.constant(1, i1), *(mapping.get(value, value) for value in values)]
        arms, types = [b.inside(), b.inside()], [i1, *[INDEX] * len(store.indices), item]
        for arm, region in zip(arms, last.regions, strict=True):
            if region.is_ancestor(store):
                arm.op("scf.yield", towards_store(arm, body_of(region), mapping))
            else:
                arm.op("scf.yield", [zero_of(arm, type) for type in types])
        condition = mapping.get(last.operands[0], last.operands[0])
        return b.op("scf.if", [condition], types, [arm.block for arm in arms]).results

    point = host.inside(*[INDEX] * len(box.loops))
    point.insert(
        YieldOp.create(
            operands=towards_store(point, box.ops, box.counters(point, point.block.args))
        )
    )

    combine = host.inside(item, item)
    given = zip((old and old.res, term), combine.block.args, strict=True)
    mapping = dict[SSAValue, SSAValue]((value, argument) for value, argument in given if value)
    for value in (value for op in steps for value in op.operands):
        if value not in mapping and (number := constant_of(value)) is not None:
            mapping[value] = combine.constant(number, value.type)
    copy_ops(combine, steps, mapping)
    combine.insert(YieldOp.create(operands=[mapping[store.value]]))

    op = ScatterOp.create(
        operands=[store.memref, *host.values(box.counts)],
        properties={"is_unique": BoolAttr.from_bool(False)},
        regions=[Region(point.block), Region(combine.block)],
    )
    simplify(host.insert(op))
    host.origin = nest
    return op
