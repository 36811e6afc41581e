"""Takes complex numbers apart.

A value that a loop, a branch or a call hands on becomes its real part, in place. The imaginary
parts follow all the other values, so every argument and result keeps its position.
"""

from collections.abc import Sequence
from typing import Any, cast

from xdsl.dialects import scf
from xdsl.dialects.builtin import (
    BytesAttr,
    ComplexType,
    DenseIntOrFPElementsAttr,
    FunctionType,
    MemRefType,
    ModuleOp,
    TensorType,
    UnrankedMemRefType,
    i32,
)
from xdsl.ir import Attribute, Block, Operation, OpResult, Region, SSAValue, SSAValues

from kernelpad.ir.builder import Builder, body_of, find, named, replace, terminator_of, walk
from kernelpad.ir.diagnostics import error
from kernelpad.ir.dialects.builtin import ComplexAttr, SplatAttr
from kernelpad.ir.dialects.gpu_launch import LaunchFuncOp
from kernelpad.ir.dialects.memref import GlobalOp
from kernelpad.ir.launches import set_arguments, set_segment
from kernelpad.ir.limits import MAX_HEX_SPLAT
from kernelpad.ir.retype import defined_by, retype
from kernelpad.ir.scalars import value_of
from kernelpad.ir.symbols import Function
from kernelpad.ir.types import INDEX, INTEGER_BITS, scalar_of
from kernelpad.lower.axes import add_axes, with_axes
from kernelpad.lower.bits import from_pieces, to_pieces
from kernelpad.lower.complex.formulas import FORMULAS, Pair, choose, divide, multiply
from kernelpad.lower.complex.reals import Real
from kernelpad.lower.serial import serialize

_PARTS = (2,)
_CARRIERS = ("func.", "scf.", "gpu.func", "gpu.return", "gpu.launch_func")


def _is_number(type: Attribute) -> bool:
    return type.name == ComplexType.name


def _is_array(type: Attribute) -> bool:
    return isinstance(type, MemRefType | UnrankedMemRefType) and _is_number(type.element_type)


def _part_types(types: Sequence[Attribute]) -> list[Attribute]:
    return [cast(ComplexType, type).element_type for type in types if _is_number(type)]


def split_complex(module: ModuleOp) -> None:
    for loop in reversed(find(module, scf.ParallelOp)):
        if any(map(_mixes_parts, terminator_of(loop.body).regions)):
            serialize(loop)
    for reduce in find(module, scf.ReduceOp):
        _split_sums(reduce)
    for op in find(module, GlobalOp):
        _check_splat(op)
    _Splitter(module).run()
    retype(module, _converted)


def _check_splat(op: GlobalOp) -> None:
    number = op.initial_value.value if isinstance(op.initial_value, SplatAttr) else None
    is_written_out = isinstance(number, ComplexAttr) and number.real != number.imag
    if is_written_out and op.type.element_count() > MAX_HEX_SPLAT:
        raise error(
            op,
            f"this global is over the limit of {MAX_HEX_SPLAT:,} elements for a complex number "
            "whose parts differ. Leave it uninitialized, and use linalg.fill.",
        )


def _mixes_parts(combiner: Region) -> bool:
    """A reduction combines each of its values alone, which suits only a sum's parts."""
    arguments, ops = combiner.block.args, body_of(combiner)
    is_sum = [(op.name, {*op.operands}) for op in ops] == [("complex.add", {*arguments})]
    return _is_number(arguments[0].type) and not (is_sum and ops[0].results[0].first_use)


def _split_sums(reduce: Operation) -> None:
    """Each complex sum's region adds real parts from now on, and one more adds the others."""
    for region in [each for each in reduce.regions if _is_number(each.block.args[0].type)]:
        (add,) = body_of(region)
        inner = Builder.before(add).inside(*_part_types(add.operand_types))
        inner.op("scf.reduce.return", [inner.compute("arith.addf", *inner.block.args)])
        region.erase_block(region.block, safe_erase=False)
        region.add_block(inner.block)
        reduce.add_region(region.clone())


def _converted(attribute: Any) -> Attribute:
    if _is_number(attribute):
        return attribute.element_type
    if _is_array(attribute):
        return with_axes(attribute, _PARTS)
    if not isinstance(attribute, SplatAttr | DenseIntOrFPElementsAttr):
        return attribute
    whole: Any = attribute.type
    if not _is_number(element := whole.element_type):
        return attribute
    type = TensorType(element.element_type, [*whole.get_shape(), *_PARTS])
    if isinstance(attribute, DenseIntOrFPElementsAttr):
        return DenseIntOrFPElementsAttr(type, attribute.data)
    number: Any = attribute.value
    if number.real == number.imag:
        return SplatAttr(number.real, type)
    data = element.pack([(value_of(number.real), value_of(number.imag))])
    return DenseIntOrFPElementsAttr(type, BytesAttr(data * whole.element_count()))


class _Splitter:
    def __init__(self, module: ModuleOp) -> None:
        self._module = module
        self._parts: dict[SSAValue, tuple[SSAValue, SSAValue]] = {}
        self._spent: list[Operation] = []
        self._stand_ins: list[Operation] = []

    def run(self) -> None:
        for op in walk(self._module):
            types = [value.type for value in (*op.operands, *defined_by(op))]
            if op.name.startswith("memref.") and (array := next(filter(_is_array, types), None)):
                add_axes(op, array, _PARTS)
            if isinstance(op, Function):
                self._function(op)
            elif any(map(_is_number, types)):
                self._lower(op)
        for op in reversed(self._spent):
            replace(op, [self._parts.get(result, (result,))[0] for result in op.results])
        for op in self._stand_ins:
            op.operands[0].name_hint = op.results[0].name_hint
            replace(op, op.operands)

    def _lower(self, op: Operation) -> None:
        if op.name.startswith(_CARRIERS):
            self._carry(op)
            return
        values = self._computed(Builder.before(op), op)
        for result in op.results:
            if not _is_number(result.type):
                result.replace_all_uses_with(named(values[0], result.name_hint))
            else:
                self._define(result, *values)
        self._spent.append(op)

    def _define(self, whole: SSAValue, re: SSAValue, im: SSAValue) -> None:
        name = whole.name_hint
        self._parts[whole] = named(re, name and f"{name}_re"), named(im, name and f"{name}_im")

    def _computed(self, builder: Builder, op: Any) -> Sequence[SSAValue]:
        flags = {key: each for key, each in op.properties.items() if key == "fastmath"}

        def operand(value: SSAValue) -> Any:
            if _is_number(value.type):
                return Pair(*(Real(builder, part, flags) for part in self._parts[value]))
            return Real(builder, value, flags)

        match op.name:
            case "arith.constant" | "complex.constant":
                value = op.properties["value"]
                parts = value.data if op.name == "complex.constant" else value.parameters
                return [builder.constant(value_of(each), each.type) for each in parts]
            case "memref.load":
                loads = ([*op.operands, part] for part in range(2))
                types = _part_types(op.result_types)
                return [builder.op(op.name, each, types).results[0] for each in loads]
            case "memref.store":
                for part, value in enumerate(self._parts[op.value]):
                    builder.store(value, op.memref, [*op.indices, part])
                return []
            case "complex.bitcast":
                return self._bitcast(builder, op.operands[0], op.results[0].type)
            case "complex.powi":
                found = _whole_power(builder, operand(op.lhs), op.rhs)
            case "arith.select":
                found = choose(*map(operand, op.operands))
            case name if name.startswith("complex."):
                found = FORMULAS[name.removeprefix("complex.")](*map(operand, op.operands))
            case name:
                remedy = "Give it the parts, from complex.re and complex.im"
                raise error(op, f"{name} does not take complex numbers. {remedy}.")
        return [each.value for each in (found if isinstance(found, Pair) else [found])]

    def _bitcast(self, builder: Builder, value: SSAValue, type: Attribute) -> Sequence[SSAValue]:
        """Only `complex<f32>` is as wide as another type."""
        if value.type == type:
            return self._parts.get(value, [value])
        if _is_number(type):
            part = _converted(type)
            return [from_pieces(builder, [word], part) for word in to_pieces(builder, value, i32)]
        words = [to_pieces(builder, part, i32)[0] for part in self._parts[value]]
        return [from_pieces(builder, words, type)]

    def _function(self, op: Function) -> None:
        inputs, outputs = op.function_type.inputs.data, op.function_type.outputs.data
        if not any(map(_is_number, (*inputs, *outputs))):
            return
        lists = ([*types, *_part_types(types)] for types in (inputs, outputs))
        op.function_type = FunctionType.from_lists(*lists)
        for key in ("arg_attrs", "res_attrs"):
            op.properties.pop(key, None)
        for block in op.body.blocks:
            self._receive(block)

    def _receive(self, block: Block) -> None:
        for whole in [each for each in block.args if _is_number(each.type)]:
            im = block.insert_arg(_converted(whole.type), len(block.args))
            self._stand_in(Builder.at_start(block, cast(Operation, block.parent_op())), whole, im)

    def _stand_in(self, builder: Builder, whole: SSAValue, im: SSAValue) -> None:
        """A value that will be its own real part. Until types change, a float stands for it."""
        re = builder.compute("complex.re", whole, type=im.type)
        self._define(whole, re, im)
        self._stand_ins.append(cast(Operation, re.owner))

    def _carry(self, op: Operation) -> None:
        more = [self._parts[each][1] for each in op.operands if each in self._parts]
        if isinstance(op, LaunchFuncOp):
            set_arguments(op, [*op.arguments, *more])
        elif isinstance(op, scf.ParallelOp):
            set_segment(op, -1, [*op.initVals, *more])
        else:
            op.operands = [*op.operands, *more]
        for whole in [each for each in op.results if _is_number(each.type)]:
            im = OpResult(_converted(whole.type), op, len(op.results))
            op.results = SSAValues((*op.results, im))
            self._stand_in(Builder.after(op), whole, im)
        for block in (block for region in op.regions for block in region.blocks):
            self._receive(block)


def _whole_power(builder: Builder, base: Pair, power: SSAValue) -> Pair:
    """By squaring, so that it is exact where the products are."""
    one = Pair(base.re.like(1), base.re.like(0))
    is_negative = Real(builder, builder.compare("slt", power, 0), {})
    base, size = choose(is_negative, divide(one, base), base), builder.compute("math.absi", power)
    zeros = builder.compute("arith.index_castui", builder.compute("math.ctlz", size), type=INDEX)

    def step(inner: Builder, _: SSAValue, carried: Sequence[SSAValue]) -> list[SSAValue]:
        *parts, left = carried
        total, square = (Pair(*(Real(inner, v, {}) for v in parts[at : at + 2])) for at in (0, 2))
        is_odd = Real(inner, inner.compare("ne", inner.compute("arith.andi", left, 1), 0), {})
        following = *choose(is_odd, multiply(total, square), total), *multiply(square, square)
        return [*(each.value for each in following), inner.compute("arith.shrui", left, 1)]

    start = [*(each.value for each in (*one, *base)), size]
    re, im, *_ = builder.loop(zeros, INTEGER_BITS[scalar_of(power)], 1, start, step)
    return Pair(Real(builder, re, {}), Real(builder, im, {}))
