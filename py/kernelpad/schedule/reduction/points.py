"""Copies a loop's ops for several points of one thread, and does nothing twice.

So neighbours are loaded as a vector, and what one phase has loaded or computed stays in registers
for the next.
"""

from collections.abc import Collection, Hashable, Sequence

from xdsl.dialects import memref
from xdsl.ir import Operation, SSAValue

from kernelpad.ir.builder import Builder, captured_by, constant_of, named
from kernelpad.ir.traits import is_pure, only_reads
from kernelpad.ir.types import LANES, scalar_of
from kernelpad.schedule.accesses import Access, Accesses

Point = dict[SSAValue, SSAValue]  # What stands for each of a loop's values.


class Copier:
    def __init__(self, builder: Builder, lanes: Collection[str]) -> None:
        self.builder, self._lanes = builder, lanes
        self._known: dict[Hashable, Sequence[SSAValue]] = {}
        self._loaded: dict[Hashable, SSAValue] = {}

    def inside(self, builder: Builder) -> "Copier":
        """For a region, which sees what is known so far."""
        inner = Copier(builder, self._lanes)
        inner._known, inner._loaded = dict(self._known), dict(self._loaded)
        return inner

    def copy(
        self,
        ops: Sequence[Operation],
        points: Sequence[Point],
        neighbours: tuple[Accesses, SSAValue] | None = None,
        may_store: SSAValue | None = None,
    ) -> None:
        """With `neighbours`, each four points in turn are steps of that counter.

        What is stored must be loaded only at the same subscripts.
        """
        for op in ops:
            self.builder.origin = op
            if not isinstance(op, Access):
                for point in points:
                    self._compute(op, point)
                continue
            is_row = neighbours and neighbours[0].is_row_access(op, neighbours[1])
            width = LANES if is_row and scalar_of(op.memref) in self._lanes else 1
            runs = [points[at : at + width] for at in range(0, len(points), width)]
            if isinstance(op, memref.LoadOp):
                for run in runs:
                    self._load(op, run)
            else:
                builder = self.builder.when(may_store) if may_store else self.builder
                for run in runs:
                    self._store(builder, op, run)

    def _compute(self, op: Operation, point: Point) -> None:
        key: Hashable = None
        if op.name == "arith.constant":
            key = repr(constant_of(op.results[0])), op.result_types
        elif is_pure(op) and not op.regions:
            operands = (point.get(each, each) for each in op.operands)
            key = op.name, op.result_types, *op.properties.values(), *operands
        elif only_reads(op):
            key = op, *(point.get(each, each) for each in (*op.operands, *captured_by(op)))
        if key is None or key not in self._known:
            self._known[key] = self.builder.keep(op.clone(point)).results
        point.update(zip(op.results, self._known[key], strict=True))

    def _address(self, op: Access, point: Point) -> tuple[Hashable, ...]:
        array, indices = self._element(op, point)
        numbers = (each if (number := constant_of(each)) is None else number for each in indices)
        return array, *numbers

    def _element(self, op: Access, point: Point) -> tuple[SSAValue, list[SSAValue]]:
        return point.get(op.memref, op.memref), [point.get(each, each) for each in op.indices]

    def _load(self, op: memref.LoadOp, run: Sequence[Point]) -> None:
        builder, addresses = self.builder, [self._address(op, point) for point in run]
        if not all(address in self._loaded for address in addresses):
            if len(run) == 1:
                values = builder.keep(op.clone(dict(run[0]))).results
            else:
                vector = named(builder.load_vector(*self._element(op, run[0])), op.res.name_hint)
                values = [builder.extract(vector, lane) for lane in range(LANES)]
            self._loaded.update(zip(addresses, values, strict=True))
        for point, address in zip(run, addresses, strict=True):
            point[op.res] = self._loaded[address]

    def _store(self, builder: Builder, op: memref.StoreOp, run: Sequence[Point]) -> None:
        values = [point.get(op.value, op.value) for point in run]
        if len(run) == 1:
            builder.keep(op.clone(dict(run[0])))
        else:
            builder.store_vector(builder.gather(values), *self._element(op, run[0]))
        self._loaded.update(zip((self._address(op, point) for point in run), values, strict=True))
