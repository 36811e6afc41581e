"""Splits a loop that stores its running sums: into a loop of terms, a scan, and a loop that stores.

A running value qualifies if it would be a reduction, were it not looked at on the way. So it is
regrouped under the same rules. One that passes through memory, as in `a[i] = a[i - 1] + x[i]`, is
first made a carried value.
"""

from collections.abc import Sequence
from typing import cast

from xdsl.dialects import memref, scf
from xdsl.dialects.arith import CMPF_COMPARISON_OPERATIONS
from xdsl.dialects.builtin import DYNAMIC_INDEX, IntegerAttr, MemRefType, i1, i64
from xdsl.ir import Operation, Region, SSAValue

from kernelpad.analysis.polynomial import Polynomial
from kernelpad.analysis.trips import static_count
from kernelpad.ir.builder import (
    Builder,
    Index,
    body_of,
    constant_of,
    is_outside,
    named,
    terminator_of,
)
from kernelpad.ir.dialects.dispatch import ScratchOp
from kernelpad.ir.origins import Origin, set_origin
from kernelpad.ir.simplify import simplify
from kernelpad.ir.traits import Access
from kernelpad.ir.types import INDEX, memref_type, shape_of
from kernelpad.ir.unit import Unit
from kernelpad.loops.boxes import Box
from kernelpad.loops.dependence import Dependences
from kernelpad.loops.edits import copy_ops, erase, needed_for, rebuild
from kernelpad.loops.effects import accesses_in, writes_memory
from kernelpad.loops.proof import Prover
from kernelpad.loops.reductions import Reduction, drop_identity

Values = Sequence[SSAValue]


def raise_scan(unit: Unit, prover: Prover, loop: scf.ForOp) -> list[Operation] | None:
    """Gives the loops before and after the scan."""
    if not (box := Box([loop])).is_regular or (array := _largest_target(loop)) is None:
        return None
    if not (prover.verdict(loop).is_fold or _reads_last_store(prover, loop)):
        return None
    draft = Builder.before(loop).keep(loop.clone())
    seeds: list[memref.LoadOp] = []
    while load := _reads_last_store(prover, draft):
        draft = _carry(draft, *load)
        seeds.append(load[0])
    if (reductions := _running_values(prover, draft)) is None:
        erase(draft)
        return None
    host = box.enter(within=[array])
    before, after, results = _split(host, box, draft, reductions, seeds)
    box.leave(host, results[: len(loop.results)])
    erase(draft)
    unit.uses.add("algorithm")
    return [before, after]


def _largest_target(loop: scf.ForOp) -> SSAValue | None:
    """An array that it writes and that may have an element for each iteration, as the sums will."""
    written = [a.array for a in accesses_in(loop) if a.writes and is_outside(a.array, loop)]
    count = static_count(loop) or 0
    return max((array for array in written if _size_of(array) >= count), key=_size_of, default=None)


def _size_of(array: SSAValue) -> float:
    return memref_type(array).element_count() if None not in shape_of(array.type) else float("inf")


def _reads_last_store(prover: Prover, loop: scf.ForOp) -> tuple[memref.LoadOp, Operation] | None:
    """A load of what the iteration before stored, by the only store to that array."""
    dependences, ops = Dependences(prover.aliases, loop), body_of(loop.body)
    read = dependences.integers.read
    counter = read(loop.body.block.args[0])

    def is_a_step_behind(load: Polynomial, store: Polynomial) -> bool:
        slope = store.coefficient(min(counter.unknowns))
        is_linear = slope.is_constant and not dependences.varies(store - counter * slope)
        return is_linear and store - load == slope * constant_of(loop.step)

    writes = [access for access in dependences.accesses if access.writes]
    for load in (op for op in ops if isinstance(op, memref.LoadOp) and op.res.first_use):
        match [access.op for access in writes if dependences.may_share(access.array, load.memref)]:
            case [memref.StoreOp() as store] if store in ops and store.memref is load.memref:
                pairs = [*zip(map(read, load.indices), map(read, store.indices), strict=True)]
                if (
                    any(a != b for a, b in pairs)
                    and all(is_a_step_behind(*pair) for pair in pairs)
                    and is_outside(load.memref, loop)
                    and prover.aliases.is_injective(load.memref)
                ):
                    return load, store
    return None


def _carry(loop: scf.ForOp, load: memref.LoadOp, store: Operation) -> scf.ForOp:
    """The load is left unused, to say where the first value comes from."""
    block, end = loop.body.block, terminator_of(loop.body)
    load.res.replace_all_uses_with(block.insert_arg(load.res.type, len(block.args)))
    end.operands = [*end.operands, store.operands[0]]
    loop.operands = [*loop.operands, Builder.before(loop).constant(0, load.res.type)]
    return rebuild(loop, loop.results, [load.res.type])


def _running_values(prover: Prover, loop: scf.ForOp) -> list[Reduction] | None:
    """What its carried values are, if only they tie its iterations, and they may be regrouped."""
    if not loop.results or INDEX in loop.result_types:
        return None
    dependences, ops = Dependences(prover.aliases, loop), body_of(loop.body)
    accesses = [a for a in dependences.accesses if a.writes or _is_used(a)]
    feeding = needed_for(terminator_of(loop.body).operands, ops)
    if dependences.carried(loop.body.block.args[0], accesses) or any(map(writes_memory, feeding)):
        return None
    for at, op in enumerate(ops):  # The terms are read before any store.
        earlier = [a for each in ops[:at] for a in accesses_in(each) if a.writes]
        if op in feeding and dependences.conflict(earlier, accesses_in(op)):
            return None
    fold = Builder.before(loop).keep(loop.clone())
    for op, copy in reversed([*zip(ops, body_of(fold.body), strict=True)]):
        if op not in feeding:
            erase(copy)
    verdict = prover.verdict(fold)
    erase(fold)
    is_free = verdict.obstacle is None and not any(each.forgetful for each in verdict.reductions)
    return verdict.reductions if is_free else None


def _is_used(access: Access) -> bool:
    return any(result.first_use for result in access.op.results)


def _combine(b: Builder, reduction: Reduction, sums: SSAValue, term: SSAValue) -> SSAValue:
    """A select keeps the zero that the loop's own would. Its terms hold no NaN."""
    if reduction.tie is None:
        return b.compute(f"arith.{reduction.kind}", sums, term)
    order = ("og" if reduction.kind == "maximumf" else "ol") + "te"[reduction.tie == "last"]
    predicate = IntegerAttr(CMPF_COMPARISON_OPERATIONS.index(order), i64)
    wins = b.compute("arith.cmpf", term, sums, type=i1, predicate=predicate)
    return b.compute("arith.select", wins, term, sums)


def _split(
    host: Builder,
    box: Box,
    loop: scf.ForOp,
    reductions: Sequence[Reduction],
    seeds: Sequence[memref.LoadOp],
) -> tuple[Operation, Operation, Values]:
    from kernelpad.ir.dialects.algorithms import ScanOp, YieldOp

    (count,), (counter, *carried), ops = box.counts, loop.body.block.args, body_of(loop.body)
    ends = terminator_of(loop.body).operands

    def at_point(b: Builder, position: Index) -> dict[SSAValue, SSAValue]:
        return {counter: next(iter(box.counters(b, [position]).values()))}

    def arrays(name: str) -> Values:
        shape, sizes = ([count], []) if isinstance(count, int) else ([DYNAMIC_INDEX], [count])
        types = (MemRefType(each.type, shape) for each in carried)
        return [named(host.insert(ScratchOp(sizes, [], type)).memref, name) for type in types]

    def each_point() -> tuple[Builder, SSAValue, dict[SSAValue, SSAValue]]:
        inner = host.parallel([0], [count])
        set_origin(cast(Operation, inner.block.parent_op()), Origin.PROVED)
        inner.block.args[0].name_hint = counter.name_hint
        return inner, inner.block.args[0], at_point(inner, inner.block.args[0])

    def from_start(b: Builder, position: Index) -> Values:
        parts = zip(reductions, starts, sums, strict=True)
        return [_combine(b, each, start, b.load(array, [position])) for each, start, array in parts]

    first = at_point(host, 0)
    copy_ops(host, needed_for([seed.res for seed in seeds], ops), first)
    starts = [*loop.iter_args[: len(carried) - len(seeds)], *(first[seed.res] for seed in seeds)]
    terms, sums = arrays("terms"), arrays("sums")

    before, position, mapping = each_point()
    identities = [each.identity(before) for each in reductions]
    mapping |= dict(zip(carried, identities, strict=True))
    copy_ops(before, needed_for(ends, ops), mapping)
    for end, array in zip(ends, terms, strict=True):
        before.store(mapping.get(end, end), array, [position])
    for identity, each in zip(identities, reductions, strict=True):
        drop_identity(identity, each.kind)

    body = host.inside(*[each.type for each in carried] * 2)
    parts = zip(reductions, body.block.args, body.block.args[len(carried) :], strict=False)
    body.insert(YieldOp.create(operands=[_combine(body, *each) for each in parts]))
    host.insert(ScanOp.along(0, [*terms, *sums], Region(body.block)))

    after, position, mapping = each_point()
    previous = from_start(after, after.compute("arith.maxsi", after.sub(position, 1), 0))
    is_later = after.compare("sgt", position, 0)
    for value, earlier, start in zip(carried, previous, starts, strict=True):
        mapping[value] = after.compute("arith.select", is_later, earlier, start)
    running = dict(zip(ends, from_start(after, position), strict=True))
    for op in (op for op in ops if op not in seeds):
        copy_ops(after, [op], mapping)
        mapping |= {result: running[result] for result in op.results if result in running}
    loops = [cast(Operation, each.block.parent_op()) for each in (before, after)]
    for each in loops:
        simplify(each)

    results = from_start(host, host.sub(count, 1))
    for array in (*terms, *sums):
        host.op("memref.dealloc", [array])
    return loops[0], loops[1], results
