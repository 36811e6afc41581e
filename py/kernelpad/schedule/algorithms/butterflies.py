"""Complex arithmetic on pairs of floats: roots of unity, and short transforms in registers."""

import cmath
import math
from collections.abc import Sequence
from functools import reduce
from typing import Any, cast

from xdsl.dialects import memref
from xdsl.dialects.builtin import (
    DenseIntOrFPElementsAttr,
    MemRefType,
    ModuleOp,
    StringAttr,
    SymbolRefAttr,
    TensorType,
    UnitAttr,
)
from xdsl.ir import Attribute, SSAValue

from kernelpad.ir.builder import Builder, Index, named
from kernelpad.ir.symbols import fresh_symbol
from kernelpad.schedule.algorithms.code import Values, quotient, remainder

Complex = Values  # The real part, and the imaginary.

_LONGEST_TABLE = 4096


def root(power: int, count: int) -> complex:
    """exp(-2πi power / count), exact on the axes."""
    quarter, rest = divmod(4 * power, count)
    return (1, -1j, -1, 1j)[quarter % 4] * cmath.rect(1, -math.pi / 2 * rest / count)


class Roots:
    """The roots of unity of one order. If they are many, each is the product of two in a table."""

    def __init__(self, host: Builder, count: int, item: Attribute) -> None:
        self.count = count
        self._fine = count if count <= _LONGEST_TABLE else 1 << count.bit_length() // 2
        powers = [*range(self._fine), *(range(0, count, self._fine) if self._fine < count else ())]
        roots = (root(power, count) for power in powers)
        numbers = [part for each in roots for part in (each.real, each.imag)]
        type: Any = TensorType(item, [len(powers), 2])
        self._table = _constant(host, DenseIntOrFPElementsAttr.from_list(type, numbers))

    def power(self, b: Builder, power: Index) -> Complex:
        """It must be less than the order."""
        if self._fine == self.count:
            return self._row(b, power)
        coarse = self._row(b, b.add(quotient(b, power, self._fine), self._fine))
        return times(b, coarse, self._row(b, remainder(b, power, self._fine)))

    def _row(self, b: Builder, row: Index) -> Complex:
        return [b.load(self._table, [row, part]) for part in range(2)]


def _constant(host: Builder, table: DenseIntOrFPElementsAttr) -> SSAValue:
    """Equal tables share a global."""
    module = cast(ModuleOp, host.origin.get_toplevel_object())
    type = MemRefType(table.get_element_type(), table.get_shape())
    constants = (op for op in module.ops if isinstance(op, memref.GlobalOp) and op.constant)
    found = next((op for op in constants if (op.type, op.initial_value) == (type, table)), None)
    name = found.sym_name if found else StringAttr(fresh_symbol(module, "roots"))
    if found is None:
        Builder.at_start(module.body.block, host.origin).op(
            "memref.global",
            sym_name=name,
            sym_visibility=StringAttr("private"),
            type=type,
            initial_value=table,
            constant=UnitAttr(),
        )
    return named(host.compute("memref.get_global", type=type, name=SymbolRefAttr(name)), "roots")


def plus(b: Builder, x: Complex, y: Complex) -> Complex:
    return [b.compute("arith.addf", *pair) for pair in zip(x, y, strict=True)]


def _minus(b: Builder, x: Complex, y: Complex) -> Complex:
    return [b.compute("arith.subf", *pair) for pair in zip(x, y, strict=True)]


def times(b: Builder, x: Complex, y: Complex) -> Complex:
    (rr, ri), (ir, ii) = ([b.compute("arith.mulf", p, q) for q in y] for p in x)
    return [b.compute("arith.subf", rr, ii), b.compute("arith.addf", ri, ir)]


def scaled(b: Builder, x: Complex, factor: float) -> Complex:
    return [b.compute("arith.mulf", part, b.constant(factor, part.type)) for part in x]


def _turned(b: Builder, x: Complex, by: complex) -> Complex:
    if by == 1:
        return x
    if by == -1j:
        return [x[1], b.compute("arith.negf", x[0])]
    return times(b, x, [b.constant(part, x[0].type) for part in (by.real, by.imag)])


def transformed(b: Builder, terms: Sequence[Complex]) -> list[Complex]:
    count = len(terms)
    if count % 2:
        rows = (
            [_turned(b, x, root(j * k, count)) for j, x in enumerate(terms)] for k in range(count)
        )
        return [reduce(lambda x, y: plus(b, x, y), row) for row in rows]
    odd = [_turned(b, x, root(k, count)) for k, x in enumerate(transformed(b, terms[1::2]))]
    pairs = [*zip(transformed(b, terms[::2]), odd, strict=True)]
    return [join(b, *pair) for join in (plus, _minus) for pair in pairs]
