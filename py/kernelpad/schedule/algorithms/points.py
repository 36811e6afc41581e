"""The points of a scatter, and the update that each makes."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from xdsl.dialects.builtin import IntegerAttr, i32, i64
from xdsl.ir import Attribute, Region, SSAValue

from kernelpad.ir.builder import Builder, Index, as_index, terminator_of, walk
from kernelpad.ir.dialects.algorithms import ScatterOp, SortOp, YieldOp
from kernelpad.ir.traits import accesses_of
from kernelpad.loops.scheduled import in_parallel
from kernelpad.schedule.algorithms.code import (
    Values,
    call,
    least,
    point_at,
    product,
    store_all,
    temporaries,
)


class Update(NamedTuple):
    is_inside: SSAValue
    place: Values
    values: Values


def flattened(builder: Builder, point: Sequence[Index], sizes: Sequence[Index]) -> Index:
    flat: Index = 0
    for index, size in zip(point, sizes, strict=True):
        flat = builder.add(builder.mul(flat, size) if flat != 0 else 0, index)
    return flat


class Points:
    def __init__(self, host: Builder, op: ScatterOp) -> None:
        self._host, self._op, self._arrays = host, op, op.outputs
        self.sizes = [*map(as_index, op.sizes)]
        self.count = product(host, self.sizes)
        self._shape = host.sizes(op.outputs[0])

    def _update_at(self, builder: Builder, point: Values) -> Update:
        is_inside, *rest = call(builder, self._op.update, point)
        return Update(is_inside, rest[: len(self._shape)], rest[len(self._shape) :])

    def _update_if_any(self, b: Builder, number: Index) -> Update:
        """With no branch, so that the loads of several can be under way together."""
        last = b.sub(self.count, 1)
        update = self._update_at(b, point_at(b, least(b, number, last), self.sizes))
        is_inside = b.compute("arith.andi", update.is_inside, b.compare("sle", number, last))
        return update._replace(is_inside=is_inside)

    def _axes_of_rows(self) -> int:
        """How many axes pick a row. Along the rest, no place is looked up anew."""
        region = self._op.update
        places = set(terminator_of(region).operands[1 : 1 + len(self._shape)])
        looked_up: set[SSAValue] = set()
        for op in reversed(region.block.ops):
            used = [value for each in walk(op) for value in each.operands]
            if not places.isdisjoint(op.results):
                places.update(used)
                if not looked_up.isdisjoint(op.results) or any(map(accesses_of, walk(op))):
                    looked_up.update(used)
        return max((each.index + 1 for each in region.block.args if each in looked_up), default=0)

    @contextmanager
    def _sorted(
        self,
        count: Index,
        item: Attribute,
        pair: Callable[[Builder, SSAValue], Values],
        is_before: Callable[[Builder, SSAValue, SSAValue], SSAValue],
    ) -> Iterator[Values]:
        """For each number below `count`, a word and an item, in the order of the words."""
        host, items = self._host, [i32, item]
        with temporaries(host, items, [count], "sorted") as arrays:
            with temporaries(host, items, [count], "unsorted") as unsorted:
                thread, (number,) = in_parallel(host, [count])
                store_all(thread, pair(thread, number), unsorted, [number])
                order = host.inside(i32, i32, item, item)
                order.insert(YieldOp.create(operands=[is_before(order, *order.block.args[:2])]))
                axis, regions = {"axis": IntegerAttr(0, i64)}, [Region(order.block)]
                host.insert(
                    SortOp.create(operands=[*unsorted, *arrays], properties=axis, regions=regions)
                )
            yield arrays
