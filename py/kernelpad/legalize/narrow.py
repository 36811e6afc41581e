"""Computes narrow types in 32 bits.

An i8 or i16 becomes a sign-extended i32, and an f16 or bf16 the f32 of the same value, in a
kernel's own arrays too; `storage.py` has how buffers hold them. A result that could leave that form
is truncated to its own type and extended again, and the printer spells the truncation. When the
user asks for it, f64 becomes f32 in the same way.
"""

from collections.abc import Iterator, Sequence

from xdsl.dialects import scf
from xdsl.dialects.builtin import MemRefType, VectorType, f32, i16, i32, i64
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.rewriter import Rewriter

from kernelpad.analysis.trips import is_unsigned
from kernelpad.ir.builder import Builder, constant_of, named, producer, replace, walk
from kernelpad.ir.passes import Pass
from kernelpad.ir.scalars import fit
from kernelpad.ir.traits import is_arithmetic
from kernelpad.ir.types import FLOAT_BITS, INTEGER_BITS, element_of, name_of, scalar_of
from kernelpad.legalize.kernel import Kernel

_CARRIERS: dict[str, Attribute] = {"i8": i32, "i16": i32, "f16": f32, "bf16": f32}

# Comparisons, minui and maxui are not here: extending the sign keeps the unsigned order.
_READS_UNSIGNED = {
    *("divui", "remui", "ceildivui", "shrui", "mului_extended", "ctlz", "ctpop"),
    *("extui", "index_castui", "uitofp"),
}
_KEEPS_FORM = {
    *("andi", "ori", "xori", "minsi", "maxsi", "minui", "maxui", "shrsi", "remsi", "ctpop"),
    *("negf", "absf", "copysign", "remf", "floor", "ceil", "trunc", "round", "roundeven"),
    *("minimumf", "maximumf", "minnumf", "maxnumf", "clampf", "select", "extsi", "extui", "extf"),
}
_RESIZES = ("extsi", "extui", "trunci", "extf", "truncf")
_HAS_OWN_HELPER = ("divf", "sqrt", "fma")  # In f32 these would not round correctly.


def compute_in_32_bits(kernel: Kernel) -> None:
    carriers = _CARRIERS | ({"f64": f32} if kernel.options.f64 == "f32" else {})
    ops = walk(kernel.function)
    values = [value for op in ops for value in _defined_by(op) if scalar_of(value) in carriers]
    if not values:
        return
    stated: dict[SSAValue, Attribute] = {}
    for value in values:
        wide = _with_element(value.type, carriers[scalar_of(value)])
        stated[Rewriter.replace_value_with_new_type(value, wide)] = element_of(value.type)
    kernel.function.update_type()
    # Rewriting replaces operands, so every op's types are read first.
    for rewriter in [_Rewriter(op, stated) for op in ops if _touches(op, stated)]:
        rewriter.run()


def _defined_by(op: Operation) -> Iterator[SSAValue]:
    yield from op.results
    for region in op.regions:
        for block in region.blocks:
            yield from block.args


def _touches(op: Operation, stated: dict[SSAValue, Attribute]) -> bool:
    if isinstance(op, scf.ForOp):
        return is_unsigned(op) and op.lb in stated
    return is_arithmetic(op) and any(value in stated for value in (*op.operands, *op.results))


def _with_element(type: Attribute, element: Attribute) -> Attribute:
    if isinstance(type, MemRefType):
        inner = _with_element(type.element_type, element)
        return MemRefType(inner, type.shape, type.layout, type.memory_space)
    return VectorType(element, type.get_shape()) if isinstance(type, VectorType) else element


def converted(builder: Builder, value: SSAValue, element: Attribute) -> SSAValue:
    """The same number in a type of another width, as nearly as that can hold it."""
    if element_of(value.type) == element:
        return value
    extension, type = (
        producer(value, "arith.extf", "arith.extsi"),
        _with_element(value.type, element),
    )
    if extension and extension.operands[0].type == type:
        return extension.operands[0]
    if whole := producer(value, "vector.broadcast", "vector.from_elements"):
        lanes = [converted(builder, lane, element) for lane in whole.operands]
        return builder.compute(whole.name, *lanes, type=type)
    is_float = name_of(element) in FLOAT_BITS
    bits = FLOAT_BITS if is_float else INTEGER_BITS
    if bits[name_of(element)] > bits[scalar_of(value)]:
        return builder.compute("arith.extf" if is_float else "arith.extsi", value, type=type)
    return builder.compute("arith.truncf" if is_float else "arith.trunci", value, type=type)


class _Rewriter:
    """Restores the meaning of one op whose values have been retyped."""

    def __init__(self, op: Operation, stated: dict[SSAValue, Attribute]) -> None:
        self._op = op
        self._builder = Builder.before(op)
        self._mnemonic = op.name.partition(".")[2]
        values = (*op.operands, *op.results[:1])
        types = [stated.get(value, element_of(value.type)) for value in values]
        self._source, self._target = types[0], types[-1]

    def run(self) -> None:
        if isinstance(self._op, scf.ForOp):
            self._count_unsigned(self._op)
            return
        values = self._results()
        for old, new in zip(self._op.results, values, strict=True):
            named(new, old.name_hint)
        replace(self._op, values)

    def _count_unsigned(self, loop: scf.ForOp) -> None:
        for position in range(3):
            loop.operands[position] = self._zero_extended(loop.operands[position])
        counter = loop.body.block.args[0]
        uses = list(counter.uses)
        self._builder = Builder.at_start(loop.body.block, loop)
        wrapped = self._fitted(counter, self._source)
        for use in uses:
            use.operation.operands[use.index] = wrapped

    def _results(self) -> Sequence[SSAValue]:
        builder, result = self._builder, self._op.results[0]
        operands = list(self._op.operands)
        if self._mnemonic == "constant":
            return [builder.constant(fit(scalar_of(result))(constant_of(result)), result.type)]
        if self._mnemonic in _READS_UNSIGNED and name_of(self._source) in _CARRIERS:
            operands = [self._zero_extended(operand) for operand in operands]
        if self._mnemonic.endswith("_extended"):
            return self._extended(*operands)
        return [self._single(operands)]

    def _single(self, operands: Sequence[SSAValue]) -> SSAValue:
        op, builder, source, target = self._op, self._builder, self._source, self._target
        first, type = operands[0], op.results[0].type
        match self._mnemonic, name_of(source), name_of(target):
            case "bitcast", _, _:
                return self._bitcast(first)
            case mnemonic, "f16" | "bf16", _ if mnemonic in _HAS_OWN_HELPER:
                narrow = [self._as(operand, source) for operand in operands]
                return self._as(builder.compute(op.name, *narrow), f32)
            case "truncf", _, "f16" | "bf16":
                return self._fitted(first, target)
            case "sitofp" | "uitofp", "i32" | "i64", "bf16":  # By way of f32 it would round twice.
                return self._as(self._cast(op.name, first, target), f32)
            case "isnormal", "f16", _:  # Scaled so that f16's subnormals are f32's.
                scaled = builder.compute("arith.mulf", first, builder.constant(2.0**-112, f32))
                return builder.compute(op.name, scaled, type=type)
            case "cttz", name, _:
                stop = 1 << INTEGER_BITS[name]
                return builder.compute(op.name, builder.compute("arith.ori", first, stop))
            case "ctlz", name, _:
                excess = 32 - INTEGER_BITS[name]
                return builder.compute("arith.subi", builder.compute(op.name, first), excess)
            case mnemonic, _, _ if mnemonic in _RESIZES and first.type == type:
                value = first
            case _:
                value = builder.op(op.name, operands, [type], **op.properties).results[0]
        is_exact = self._mnemonic in _KEEPS_FORM or name_of(target) not in _CARRIERS
        return value if is_exact else self._fitted(value, target)

    def _bitcast(self, value: SSAValue) -> SSAValue:
        source, target = self._source, self._target
        if source == target:
            return value
        value = self._as(value, source)
        if name_of(source) in FLOAT_BITS:
            value = self._cast("arith.bitcast", value, i64 if name_of(source) == "f64" else i16)
        if name_of(target) in FLOAT_BITS:
            value = self._cast("arith.bitcast", value, target)
        return self._as(value, element_of(self._op.results[0].type))

    def _extended(self, a: SSAValue, b: SSAValue) -> Sequence[SSAValue]:
        builder, type = self._builder, self._source
        if self._mnemonic == "addui_extended":
            total = self._fitted(builder.compute("arith.addi", a, b), type)
            return [total, builder.compare("ult", total, a)]
        product = builder.compute("arith.muli", a, b)
        high = builder.compute("arith.shrsi", product, INTEGER_BITS[name_of(type)])
        return [self._fitted(product, type), self._fitted(high, type)]

    def _zero_extended(self, value: SSAValue) -> SSAValue:
        mask = (1 << INTEGER_BITS[name_of(self._source)]) - 1
        return self._builder.compute("arith.andi", value, mask)

    def _fitted(self, value: SSAValue, type: Attribute) -> SSAValue:
        """Wrapped or rounded to a narrow type, and back in 32 bits."""
        return self._as(self._as(value, type), _CARRIERS[name_of(type)])

    def _as(self, value: SSAValue, type: Attribute) -> SSAValue:
        return converted(self._builder, value, type)

    def _cast(self, name: str, value: SSAValue, element: Attribute) -> SSAValue:
        return self._builder.compute(name, value, type=_with_element(value.type, element))


PASSES: list[Pass[Kernel]] = [
    Pass(
        "compute-in-32-bits",
        compute_in_32_bits,
        "Holds i8, i16, f16 and bf16 in 32 bits, and wraps or rounds after each op as MLIR does.",
    )
]
