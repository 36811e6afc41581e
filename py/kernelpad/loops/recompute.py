"""Computes the elements of a temporary array where they are read, in place of reading them."""

from dataclasses import dataclass
from typing import cast

from xdsl.dialects import memref, scf
from xdsl.ir import Block, BlockArgument, Operation, SSAValue

from kernelpad.analysis.aliases import Aliases, allocation_of, root_of
from kernelpad.analysis.polynomial import Polynomial
from kernelpad.analysis.trips import Counted, ranges_of
from kernelpad.ir.builder import Builder, body_of, constant_of, replace, walk
from kernelpad.ir.traits import Access, divisor_of, is_arithmetic
from kernelpad.ir.types import INDEX
from kernelpad.loops.constraints import is_never_negative
from kernelpad.loops.dependence import Dependences
from kernelpad.loops.edits import copy_ops, needed_for
from kernelpad.loops.effects import is_alias, is_idle
from kernelpad.loops.forwarding import users_of
from kernelpad.loops.shapes import Loop, ancestors
from kernelpad.loops.sizes import UNKNOWN_COUNT, most

_CHEAP = 4  # Ops that cost less than the load that they replace.
_MAX_STENCIL_OPS = 64  # For one point of the consumer, over all the neighbours that it reads.
_MAX_OPS = 1000
_FAST_MATH = ("math.absf", "math.absi", "math.fma")
_SLOW_ARITHMETIC = ("arith.divf", "arith.remf")


@dataclass(frozen=True)
class _Site:
    load: Access
    point: dict[BlockArgument, Polynomial]  # The producer's iteration that wrote the element.


class Recomputation:
    """For a producer that only stores one value at each point."""

    def __init__(
        self, aliases: Aliases, producer: scf.ParallelOp, consumer: scf.ParallelOp
    ) -> None:
        self._producer, self._consumer = producer, consumer
        self._dependences = Dependences(aliases, producer, consumer)
        self._stores = [op for op in body_of(producer.body) if isinstance(op, memref.StoreOp)]
        self._sites: list[_Site] = []

    def is_legal(self) -> bool:
        """Given that nothing stands between the two loops."""
        dependences, producer = self._dependences, self._producer
        others = (op for op in body_of(producer.body) if op not in self._stores)
        if len(self._stores) != 1 or not all(is_idle(op) for op in others):
            return False
        array = self._stores[0].memref
        if not allocation_of(array) or any(constant_of(step) != 1 for step in producer.step):
            return False
        own = [access for access in dependences.accesses if producer.is_ancestor(access.op)]
        theirs = dependences.accesses[len(own) :]
        write = next(access for access in own if access.writes)
        sharing = [a for a in dependences.accesses if dependences.may_share(a.array, array)]
        loads = [access for access in sharing if access is not write]
        if not loads or not all(_is_load(a.op) and a in theirs for a in loads):
            return False
        if dependences.conflict([access for access in own if access is not write], theirs):
            return False
        sites = [self._site(write, load) for load in loads]
        self._sites = [site for site in sites if site]
        return len(self._sites) == len(sites)

    def pays(self, *, are_stencils: bool) -> bool:
        ops = body_of(self._producer.body)
        work = [
            op for op in ops if is_arithmetic(op) and op.operands and op.results[0].type != INDEX
        ]
        cost = sum(_CHEAP * 5 if _is_slow(op) else 1 for op in work)
        loads = sum(map(_is_load, ops))
        distinct = {tuple(each.key for each in site.point.values()): site for site in self._sites}
        if len(walk(self._consumer)) + len(ops) * len(distinct) > _MAX_OPS:
            return False
        nests = [self._loops_around(site.load.op) for site in distinct.values()]
        is_flat = all(len(loops) == 1 for loops in nests)
        if not all(map(_is_load, readers := self._readers())):
            return False  # The array lives on anyway.
        if (not loads and cost <= 2) or (is_flat and loads <= 1 and not cost):
            return True
        if not all(map(self._is_consumer, readers)):
            return False
        runs = (most(*loops, unknown=UNKNOWN_COUNT) for loops in nests)
        is_counted = all(isinstance(loop, Counted) for loops in nests for loop in loops)
        if is_counted and sum(runs) <= most(self._producer, unknown=UNKNOWN_COUNT):
            return True
        if are_stencils:
            return is_flat and (cost + loads) * len(distinct) <= _MAX_STENCIL_OPS
        return is_flat and len(distinct) == 1 and loads <= 1 and cost <= _CHEAP

    def apply(self) -> None:
        store, integers = self._stores[0], self._dependences.integers
        ops = needed_for([store.value], body_of(self._producer.body))
        for site in reversed(self._sites):  # A subscript may come from an earlier one of the loads.
            builder = Builder.before(site.load.op)
            mapping: dict[SSAValue, SSAValue] = {
                counter: builder.value(integers.write(builder, position))
                for counter, position in site.point.items()
            }
            copy_ops(builder, ops, mapping)
            replace(site.load.op, [mapping.get(store.value, store.value)])

    def _readers(self) -> list[Operation]:
        users = (op for op in users_of(self._stores[0].memref) if op is not self._stores[0])
        return [op for op in users if not (is_alias(op) or isinstance(op, memref.DeallocOp))]

    def _is_consumer(self, op: Operation) -> bool:
        return self._consumer.is_ancestor(op)

    def _loops_around(self, op: Operation) -> list[Loop]:
        return [a for a in ancestors(op) if isinstance(a, Loop) and self._is_consumer(a)]

    def _site(self, write: Access, load: Access) -> _Site | None:
        dependences, integers, array = self._dependences, self._dependences.integers, write.array
        read = dependences.levels(load).get(array)
        if read is None or root_of(load.array) is not array:
            return None
        ranges = dict(zip(self._producer.body.block.args, ranges_of(self._producer), strict=True))
        point: dict[BlockArgument, Polynomial] = {}
        margins: list[Polynomial] = []  # None is negative if the producer wrote the element.
        for axis, written in enumerate(dependences.levels(write)[array]):
            counter = next(
                (c for c in ranges if not dependences.varies(written - integers.read(c))), None
            )
            if counter is None and not dependences.varies(written):
                first, end = written, written + 1
            elif counter is None or counter in point:
                return None
            else:
                offset = written - integers.read(counter)
                first, end = (integers.read(bound) + offset for bound in ranges[counter][:2])
                point[counter] = read[axis] - offset
                if not offset.is_constant:
                    return None
            if first.terms or (end - integers.size(array, axis)).terms:
                margins += [read[axis] - first, end - read[axis] - 1]
        for counter, (lower, upper, _) in ranges.items():
            if counter not in point:
                if (first := constant_of(lower)) is None or constant_of(upper) != first + 1:
                    return None
                point[counter] = Polynomial.of(first)
        block = cast(Block, load.op.parent)
        is_written = all(is_never_negative(integers, block, margin) for margin in margins)
        return _Site(load, point) if is_written else None


def _is_load(op: Operation) -> bool:
    return isinstance(op, memref.LoadOp)


def _is_slow(op: Operation) -> bool:
    is_function = op.name.startswith("math.") and op.name not in _FAST_MATH
    return is_function or op.name in _SLOW_ARITHMETIC or divisor_of(op) is not None
