"""Makes ops that keep the source location of the op they stand for."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Any, Self, TypeVar, cast

from xdsl.dialects.arith import CMPI_COMPARISON_OPERATIONS
from xdsl.dialects.builtin import FloatAttr, IntegerAttr, MemRefType, i1, i64
from xdsl.ir import Attribute, Block, Operation, OpResult, Region, SSAValue
from xdsl.rewriter import Rewriter

from kernelpad.ir.dialects import gpu, scf, vector
from kernelpad.ir.dialects.builtin import scalar_attribute
from kernelpad.ir.dialects.registry import op_named
from kernelpad.ir.scalars import Scalar, value_of
from kernelpad.ir.types import (
    FLOAT_BITS,
    INDEX,
    SCALAR_BITS,
    WORKGROUP,
    element_of,
    in_space,
    in_workgroup_space,
    name_of,
    shape_of,
    vector_of,
)

Index = int | SSAValue
AnyOp = TypeVar("AnyOp", bound=Operation)
AnyValue = TypeVar("AnyValue", bound=SSAValue)
_INTERNAL = {op.name: op for op in vector.INTERNAL_OPS}


@cache
def kind_of(name: str) -> Any:
    return _INTERNAL.get(name) or op_named(name)


def producer(value: SSAValue, *names: str) -> Operation | None:
    """The op that makes the value, if it has one of these names."""
    return value.op if isinstance(value, OpResult) and value.op.name in names else None


def constant_of(value: Index) -> Any:
    """The number, or None if it is not a constant of one real number."""
    if isinstance(value, int):
        return value
    op = producer(value, "arith.constant")
    if op is None or not isinstance(op.properties["value"], IntegerAttr | FloatAttr):
        return None
    return value_of(op.properties["value"])


def named(value: AnyValue, name: str | None) -> AnyValue:
    if value.name_hint is None:
        value.name_hint = name
    return value


def replace(op: Operation, values: Sequence[SSAValue] = ()) -> None:
    for result, value in zip(op.results, values, strict=True):
        result.replace_all_uses_with(value)
    Rewriter.erase_op(op)


def find(root: Operation, kind: type[AnyOp]) -> list[AnyOp]:
    """Outermost first, as a list, so that the caller may rewrite them."""
    ops = walk(root)
    # xDSL's ops are abstract classes, of which `isinstance` is slow.
    matching = {each for each in set(map(type, ops)) if _is_kind(each, kind)}
    return cast(list[AnyOp], [op for op in ops if type(op) in matching])


_is_kind = cache(issubclass)


def walk(root: Operation) -> list[Operation]:
    """As xDSL's `walk`, several times faster for not being a chain of generators."""
    found = [root]
    for region in root.regions:
        block = region.first_block
        op = block.first_op if block else None
        while op is not None:
            if op.regions:
                found += walk(op)
            else:
                found.append(op)
            op = op.next_op
    return found


def children(op: Operation) -> list[Operation]:
    return [each for region in op.regions for block in region.blocks for each in block.ops]


def terminator_of(region: Region) -> Operation:
    return cast(Operation, region.block.last_op)


def body_of(region: Region) -> list[Operation]:
    """The ops before the terminator."""
    return list(region.block.ops)[:-1]


def is_outside(value: SSAValue, op: Operation) -> bool:
    return not op.is_ancestor(value.owner)


def captured_by(op: Operation) -> list[SSAValue]:
    """The values from outside that the op's regions use, in order of first use."""
    inner = walk(op)
    defined: set[SSAValue] = {result for each in inner[1:] for result in each.results}
    defined |= {a for each in inner for r in each.regions for b in r.blocks for a in b.args}
    used = (operand for each in inner[1:] for operand in each.operands)
    return [value for value in dict.fromkeys(used) if value not in defined]


def move_before(anchor: Operation, ops: Iterable[Operation]) -> None:
    for op in ops:
        op.detach()
        cast(Block, anchor.parent).insert_op_before(op, anchor)


def splice(region: Region, op: Operation) -> None:
    """Replaces an op by one of its regions, which must take no arguments."""
    move_before(op, body_of(region))
    replace(op, list(terminator_of(region).operands))


class Builder:
    """Adds ops to a block. Its integer arithmetic takes Python ints too, and folds them."""

    def __init__(self, block: Block, origin: Operation, anchor: Operation | None = None) -> None:
        self.block = block
        self.origin = origin
        self._anchor = anchor

    @classmethod
    def before(cls, op: Operation) -> Self:
        return cls(cast(Block, op.parent), op, op)

    @classmethod
    def after(cls, op: Operation) -> Self:
        return cls(cast(Block, op.parent), op, op.next_op)

    @classmethod
    def at_start(cls, block: Block, origin: Operation) -> Self:
        return cls(block, origin, block.first_op)

    def inside(self, *argument_types: Attribute) -> "Builder":
        """A builder for a new block."""
        return Builder(Block(arg_types=argument_types), self.origin)

    def keep(self, op: AnyOp) -> AnyOp:
        """Adds an op that has its own location."""
        if self._anchor is None:
            self.block.add_op(op)
        else:
            self.block.insert_op_before(op, self._anchor)
        return op

    def insert(self, op: AnyOp) -> AnyOp:
        op.location = self.origin.location
        return self.keep(op)

    def clone(self, region: Region, mapping: dict[SSAValue, SSAValue]) -> list[SSAValue]:
        """Copies a region's ops here, and gives what its terminator takes."""
        for op in body_of(region):
            self.keep(op.clone(mapping) if op.regions else op.clone_without_regions(mapping))
        return [mapping.get(value, value) for value in terminator_of(region).operands]

    def op(
        self,
        name: str,
        operands: Iterable[Index] = (),
        types: Sequence[Attribute] = (),
        blocks: Sequence[Block] = (),
        /,
        **properties: Attribute,
    ) -> Operation:
        return self.insert(
            kind_of(name).create(
                operands=self.values(operands),
                result_types=types,
                properties=properties,
                regions=[Region(block) for block in blocks],
            )
        )

    def compute(
        self, name: str, /, *operands: Index, type: Attribute | None = None, **properties: Attribute
    ) -> SSAValue:
        """An op of one result, whose type is the last operand's unless given."""
        like = next((o.type for o in reversed(operands) if not isinstance(o, int)), INDEX)
        values = [self.constant(o, like) if isinstance(o, int) else o for o in operands]
        return self.op(name, values, [type or like], (), **properties).results[0]

    def constant(self, value: Scalar | complex, type: Attribute = INDEX) -> SSAValue:
        return self.op("arith.constant", (), [type], value=scalar_attribute(value, type)).results[0]

    def value(self, index: Index) -> SSAValue:
        return self.constant(index) if isinstance(index, int) else index

    def values(self, indices: Iterable[Index]) -> list[SSAValue]:
        return [self.value(index) for index in indices]

    def add(self, a: Index, b: Index) -> Index:
        return b if a == 0 else a if b == 0 else self._fold("arith.addi", a, b, int.__add__)

    def sub(self, a: Index, b: Index) -> Index:
        return a if b == 0 else self._fold("arith.subi", a, b, int.__sub__)

    def mul(self, a: Index, b: Index) -> Index:
        return b if a == 1 else a if b == 1 else self._fold("arith.muli", a, b, int.__mul__)

    def ceil_div(self, a: Index, b: Index) -> Index:
        return a if b == 1 else self._fold("arith.ceildivsi", a, b, lambda x, y: -(-x // y))

    def _fold(self, name: str, a: Index, b: Index, fold: Callable[[int, int], int]) -> Index:
        if isinstance(a, int) and isinstance(b, int):
            return fold(a, b)
        return self.compute(name, a, b)

    def compare(self, predicate: str, a: Index, b: Index) -> SSAValue:
        number = IntegerAttr(CMPI_COMPARISON_OPERATIONS.index(predicate), i64)
        return self.compute("arith.cmpi", a, b, type=i1, predicate=number)

    def id(self, name: str, axis: int) -> SSAValue:
        return self.compute(f"gpu.{name}", dimension=gpu.dimension_of(gpu.AXES[axis]))

    def extract(self, vector: SSAValue, lane: Index) -> SSAValue:
        return self.compute(
            "vector.extract", vector, self.value(lane), type=element_of(vector.type)
        )

    def gather(self, lanes: Sequence[SSAValue]) -> SSAValue:
        return self.compute("vector.from_elements", *lanes, type=vector_of(lanes[0].type))

    def resize(self, value: SSAValue, type: Attribute, *, is_unsigned: bool = False) -> SSAValue:
        """An integer as another type of integer, or a float as another type of float."""
        if value.type == type:
            return value
        grows = SCALAR_BITS[name_of(type)] > SCALAR_BITS[name_of(value.type)]
        if INDEX in (value.type, type):
            name = "index_castui" if is_unsigned else "index_cast"
        elif name_of(type) in FLOAT_BITS:
            name = "extf" if grows else "truncf"
        else:
            name = ("extui" if is_unsigned else "extsi") if grows else "trunci"
        return self.compute(f"arith.{name}", value, type=type)

    def load_vector(self, memref: SSAValue, indices: Iterable[Index]) -> SSAValue:
        type = vector_of(element_of(memref.type))
        return self.op("vector.load", [memref, *indices], [type]).results[0]

    def store_vector(self, vector: SSAValue, memref: SSAValue, indices: Iterable[Index]) -> None:
        self.op("vector.store", [vector, memref, *indices])

    def load(self, memref: SSAValue, indices: Iterable[Index]) -> SSAValue:
        return self.op("memref.load", [memref, *indices], [element_of(memref.type)]).results[0]

    def store(self, value: SSAValue, memref: SSAValue, indices: Iterable[Index]) -> Operation:
        return self.op("memref.store", [value, memref, *indices])

    def sizes(self, memref: SSAValue) -> list[Index]:
        return [
            self.compute("memref.dim", memref, self.constant(axis)) if size is None else size
            for axis, size in enumerate(shape_of(memref.type))
        ]

    def allocate(
        self, name: str, type: MemRefType, dynamic_sizes: Sequence[SSAValue] = ()
    ) -> SSAValue:
        op = kind_of(name).build(operands=[dynamic_sizes, []], result_types=[type])
        return self.insert(op).memref

    def local(self, type: MemRefType, *, shared: bool) -> SSAValue:
        """A kernel's own memory: one for each thread, or one that a block shares."""
        if shared and not in_workgroup_space(type):
            type = in_space(type, WORKGROUP)
        return self.allocate("memref.alloca", type)

    def wait(self) -> None:
        """Adds a barrier that orders only workgroup memory."""
        self.op("gpu.barrier", address_spaces=gpu.WORKGROUP_FENCE)

    def when(self, condition: SSAValue) -> "Builder":
        """Adds an `scf.if` with no results, and gives a builder for its body."""
        then = self._ended_by("scf.yield")
        self.insert(scf.IfOp(condition, [], Region(then.block)))
        return then

    def either(self, condition: SSAValue) -> tuple["Builder", "Builder"]:
        """As `when`, with a builder for the else region too."""
        then, otherwise = self._ended_by("scf.yield"), self._ended_by("scf.yield")
        self.op("scf.if", [condition], (), [then.block, otherwise.block])
        return then, otherwise

    def _ended_by(self, terminator: str, *argument_types: Attribute) -> "Builder":
        inner = self.inside(*argument_types)
        return Builder(inner.block, self.origin, inner.op(terminator))

    def loop(
        self,
        lower: Index,
        upper: Index,
        step: Index,
        initial: Sequence[SSAValue],
        body: Callable[["Builder", SSAValue, Sequence[SSAValue]], Sequence[SSAValue]],
    ) -> Sequence[SSAValue]:
        """An `scf.for`. `body` gets the counter and the carried values, and gives the next ones."""
        bounds = self.values([lower, upper, step])
        types = [value.type for value in initial]
        inner = self.inside(bounds[0].type, *types)
        inner.op("scf.yield", body(inner, inner.block.args[0], inner.block.args[1:]))
        return self.op("scf.for", [*bounds, *initial], types, [inner.block]).results

    def parallel(self, lower: Sequence[Index], upper: Sequence[Index]) -> "Builder":
        """Adds an `scf.parallel` of unit steps, and gives a builder for its body."""
        inner = self._ended_by("scf.reduce", *[INDEX] * len(lower))
        for counter, name in zip(inner.block.args, "ijklmn", strict=False):
            counter.name_hint = name
        bounds = [self.values(each) for each in (lower, upper, [1] * len(lower))]
        self.insert(scf.ParallelOp(bounds[0], bounds[1], bounds[2], Region(inner.block)))
        return inner

    def every_element(self, memref: SSAValue) -> tuple["Builder", Sequence[SSAValue]]:
        """A builder that runs once for each element of an array, and the element's indices."""
        sizes = self.sizes(memref)
        inner = self.parallel([0] * len(sizes) or [0], sizes or [1])
        return inner, inner.block.args[: len(sizes)]


def as_index(value: SSAValue) -> Index:
    """A Python int where the value is constant, so that a builder can fold it."""
    number = constant_of(value)
    return value if number is None else number
