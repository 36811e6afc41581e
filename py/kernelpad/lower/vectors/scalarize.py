"""Replaces every vector by scalars, in one walk."""

from collections.abc import Callable, Sequence
from copy import copy
from functools import partial
from typing import Any

from xdsl.dialects import func
from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, VectorType
from xdsl.ir import Attribute, BlockArgument, Operation, Region, SSAValue

from kernelpad.ir.builder import Builder, body_of, named, producer, terminator_of, walk
from kernelpad.ir.diagnostics import Fault, error
from kernelpad.ir.dialects.builtin import SplatAttr
from kernelpad.ir.dialects.gpu_collectives import Collective, PrintfOp
from kernelpad.ir.dialects.gpu_launch import LaunchFuncOp
from kernelpad.ir.dialects.vector import PunctuationAttr
from kernelpad.ir.dialects.vector_syntax import FORMS, Parts
from kernelpad.ir.dialects.vector_typing import lanes_of
from kernelpad.ir.printf import check_format
from kernelpad.ir.retype import defined_by
from kernelpad.ir.scalars import value_of
from kernelpad.ir.symbols import Function
from kernelpad.ir.traits import is_arithmetic
from kernelpad.ir.types import element_of, is_vector, scalar_of
from kernelpad.ir.unit import Unit
from kernelpad.lower.vectors import memory, moves, reductions
from kernelpad.lower.vectors.arrays import open_arrays
from kernelpad.lower.vectors.flow import Flow
from kernelpad.lower.vectors.lanes import (
    At,
    Reader,
    Vector,
    all_lanes,
    compare,
    each,
    guarded,
    is_long,
    lane,
    new_array,
    of_array,
    of_numbers,
    of_scalars,
    positions,
    write,
)

_MAX_TERMS = 512  # A reduction of more becomes loops.
_MAX_FUSED = 6  # The ops on long vectors that one loop may compute, one feeding the next.
_RULES = moves.RULES | reductions.RULES | dict.fromkeys(memory.LOADS, memory.load)


def scalarize(unit: Unit) -> None:
    for op in walk(unit.module):
        for value in defined_by(op):
            _check_lanes(op, value.type)
    open_arrays(unit.module)
    _Scalarizer(unit).run()
    unit.uses.add("scf")


def _check_lanes(op: Operation, type: Attribute) -> None:
    type = type if isinstance(type, VectorType) else getattr(type, "element_type", type)
    if not isinstance(type, VectorType):
        return
    if 0 in type.get_shape() or type.element_type != element_of(type):
        raise error(op, f"{type} is not valid. A vector holds scalars, at least one on each axis.")


def _one_lane(builder: Builder, op: Operation, operands: Sequence[SSAValue]) -> Sequence[SSAValue]:
    new = type(op).create(
        operands=operands,
        result_types=[element_of(each) for each in op.result_types],
        properties=dict(op.properties),
        attributes=dict(op.attributes),
    )
    return builder.insert(new).results


class _Scalarizer:
    def __init__(self, unit: Unit) -> None:
        self._module = unit.module
        self._vectors: dict[SSAValue, Vector] = {}
        self._flow = Flow(unit.module, self._vectors)
        self._spent: list[Operation] = []

    def run(self) -> None:
        ops = walk(self._module)
        for op in ops:
            types = [*op.operand_types, *op.result_types]
            if isinstance(op, Function):
                types = [*op.function_type.inputs, *op.function_type.outputs]
            parent = op.parent_op()
            is_combiner = parent is not None and parent.name == "scf.reduce"
            if not is_combiner and any(isinstance(type, VectorType) for type in types):
                self._lower(op)
        for op in reversed(self._spent):
            op.detach()
            op.drop_all_references()
        for value in self._vectors:
            if isinstance(value, BlockArgument):
                value.block.erase_arg(value)

    def _lower(self, op: Operation) -> None:
        flow = self._flow
        if isinstance(op, Function):
            flow.function(op)
        elif isinstance(op, LaunchFuncOp):
            flow.launch(op)
        elif isinstance(op, PrintfOp):
            self._printf(op)
        elif flow.ends_with(op):
            flow.terminator(op)
        else:
            self._replacer(op)(op)
            self._spent.append(op)

    def _replacer(self, op: Operation) -> Callable[[Any], None]:
        flow = self._flow
        by_name: dict[str, Callable[[Any], None]] = {
            "arith.constant": self._constant,
            "vector.print": self._print,
            func.CallOp.name: flow.call,
            "scf.if": flow.branch,
            "scf.index_switch": flow.branch,
            "scf.for": flow.for_loop,
            "scf.while": flow.while_loop,
            "scf.parallel": flow.parallel_loop,
            "scf.reduce": self._reduce,
        }
        if op.name in by_name:
            return by_name[op.name]
        if op.name in FORMS:
            return self._vector_op
        if is_arithmetic(op):
            return self._elementwise
        if isinstance(op, Collective):
            return self._collective
        raise error(
            op, f"{op.name} does not take vectors. Use vector.extract, and give it scalars."
        )

    def _operands(self, op: Operation) -> list[Any]:
        return [self._vectors.get(operand, operand) for operand in op.operands]

    def _define(
        self, op: Operation, result: SSAValue, read: Reader, *, unrolled: bool, may_wait: bool
    ) -> None:
        """A long vector that may wait is computed by the loop that uses it, and needs no array."""
        builder, type, name = Builder.before(op), result.type, result.name_hint

        def read_here(inner: Builder, at: At) -> SSAValue:
            inner = copy(inner)
            inner.origin = op
            value = read(inner, at)
            return value if producer(value, "arith.constant") else named(value, name)

        depths = [each.depth + 1 for each in self._operands(op) if isinstance(each, Vector)]
        vector = Vector(type, read_here, max(depths, default=0))
        is_fusable = vector.depth <= _MAX_FUSED and all(
            result.has_one_use() and use.operation.parent is op.parent for use in result.uses
        )
        if not is_vector(result):
            result.replace_all_uses_with(read_here(builder, ()))
        elif unrolled and not is_long(type):
            self._bind_lanes(op, result, all_lanes(builder, vector))
        elif may_wait and (is_fusable or not depths):
            self._vectors[result] = vector
        else:
            array = write(builder, vector, new_array(builder, type, name), unrolled=False)
            self._vectors[result] = of_array(type, array)

    def _bind_lanes(self, op: Operation, result: SSAValue, lanes: Sequence[SSAValue]) -> None:
        self._vectors[result] = of_scalars(result.type, lanes, lambda: Builder.before(op))

    def _constant(self, op: Operation) -> None:
        (result,), value = op.results, op.properties.get("value")
        if isinstance(value, DenseIntOrFPElementsAttr):
            self._vectors[result] = of_numbers(value, result.name_hint)
            return
        if not isinstance(value, SplatAttr):
            raise error(op, "a vector constant needs its numbers in place. Write dense<[...]>.")
        number, element = value_of(value.value), element_of(result.type)
        self._vectors[result] = Vector(result.type, lambda b, _: b.constant(number, element))

    def _elementwise(self, op: Operation) -> None:
        operands = self._operands(op)

        def read(nth: int, builder: Builder, at: At) -> SSAValue:
            return _one_lane(builder, op, [lane(builder, each, at) for each in operands])[nth]

        for nth, result in enumerate(op.results):
            self._define(op, result, partial(read, nth), unrolled=True, may_wait=True)

    def _vector_op(self, op: Operation) -> None:
        name, builder = op.name.removeprefix("vector."), Builder.before(op)
        p = Parts(op.name, self._operands(op), op.properties, op.result_types)
        terms = reductions.terms_of(p)
        is_short = not any(map(is_long, op.operand_types))
        p.unrolled = is_short and terms <= _MAX_TERMS
        if name in memory.STORES:
            memory.store(p, builder)
        elif name == "compressstore":
            memory.compress(p, builder)
        elif name == "expandload":
            self._vectors[op.results[0]] = memory.expand(p, builder)
        elif name == "from_elements":
            self._bind_lanes(op, op.results[0], p.elements)
        else:
            may_wait = not (terms or name in memory.LOADS or name == "bitcast")
            for nth, result in enumerate(op.results):
                p = copy(p)
                p.nth = nth
                read, unrolled = partial(_RULES[name], p), p.unrolled or not terms
                self._define(op, result, read, unrolled=unrolled, may_wait=may_wait)

    def _collective(self, op: Operation) -> None:
        builder, operands = Builder.before(op), self._operands(op)
        rounds = [
            _one_lane(builder, op, [lane(builder, each, at) for each in operands])
            for at in positions(lanes_of(op.results[0].type))
        ]
        self._bind_lanes(op, op.results[0], [results[0] for results in rounds])
        for old, new in zip(op.results[1:], rounds[0][1:], strict=True):
            old.replace_all_uses_with(new)

    def _flattened(self, op: Operation) -> list[list[SSAValue]]:
        builder = Builder.before(op)
        return [all_lanes(builder, v) if isinstance(v, Vector) else [v] for v in self._operands(op)]

    def _printf(self, op: PrintfOp) -> None:
        op.operands = [value for lanes in self._flattened(op) for value in lanes]
        try:
            check_format(op.format.data, [scalar_of(value) for value in op.operands])
        except Fault as fault:
            raise error(op, f"{op.name} takes each lane as a value, and {fault}.") from None

    def _print(self, op: Operation) -> None:
        vector = self._vectors[op.operands[0]]
        shape = vector.shape or (1,)

        def emit(builder: Builder, punctuation: str, *value: SSAValue) -> None:
            builder.op("vector.print", value, punctuation=PunctuationAttr(punctuation))

        def show(builder: Builder, at: At) -> None:
            def item(inner: Builder, index: At) -> None:
                guarded(inner, compare(inner, "slt", 0, index[0]), lambda b: emit(b, "comma"))
                show(inner, at + index)

            if len(at) == len(shape):
                emit(builder, "no_punctuation", vector.read(builder, at[: len(vector.shape)]))
                return
            emit(builder, "open")
            each(builder, (shape[len(at)],), not is_long(vector.type), item)
            emit(builder, "close")

        show(Builder.before(op), ())
        Builder.before(op).op("vector.print", **op.properties)

    def _reduce(self, op: Operation) -> None:
        """Each lane is a reduction of its own."""
        builder, operands, blocks = Builder.before(op), [], []
        for value, lanes, region in zip(op.operands, self._flattened(op), op.regions, strict=True):
            operands += lanes
            for at in positions(lanes_of(value.type)):
                inner = builder.inside(*[element_of(value.type)] * 2)
                mapping = dict[SSAValue, SSAValue](
                    zip(region.block.args, inner.block.args, strict=True)
                )
                results = (
                    self._lane_of(region, inner, mapping, at)
                    if is_vector(value)
                    else inner.clone(region, mapping)
                )
                inner.op("scf.reduce.return", results)
                blocks.append(inner.block)
        builder.op("scf.reduce", operands, (), blocks)

    def _lane_of(
        self, region: Region, builder: Builder, mapping: dict[SSAValue, SSAValue], at: At
    ) -> list[SSAValue]:
        def get(value: SSAValue) -> SSAValue:
            return mapping.get(value) or lane(builder, self._vectors.get(value, value), at)

        shapes = ((), lanes_of(region.block.args[0].type))
        for op in body_of(region):
            if not is_arithmetic(op) or lanes_of(op.results[0].type) not in shapes:
                raise error(
                    op,
                    f"{op.name} cannot stand in a reduction of vectors, which combines them lane "
                    "by lane. Use arith and math ops, or an scf.for.",
                )
            if op.name == "arith.constant" and is_vector(op.results[0]):
                self._constant(op)
            else:
                scalars = _one_lane(builder, op, [get(operand) for operand in op.operands])
                mapping |= zip(op.results, scalars, strict=True)
        return [get(value) for value in terminator_of(region).operands]
