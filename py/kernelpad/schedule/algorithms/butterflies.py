"""The parts of an FFT: roots of unity, the places that a pass joins, and short transforms."""

import cmath
import hashlib
import math
from collections.abc import Sequence
from functools import partial, reduce
from typing import Any, NamedTuple, cast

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

UNROLLED = (8, 4, 2, 3, 5, 7)  # The radices of which one thread computes all the outputs.
LARGEST_RADIX = 128
_LONGEST_TABLE = 4096


def factors(length: int) -> list[int]:
    """The last may not be prime, if it is over the largest radix."""
    found = []
    for radix in (*UNROLLED, *range(11, LARGEST_RADIX, 2)):
        while length % radix == 0:
            found.append(radix)
            length //= radix
    return found if found and length == 1 else [*found, length]


class Pass(NamedTuple):
    """One of Stockham's. It joins transforms of length `span`, `radix` at a time."""

    length: int
    radix: int
    span: int

    @property
    def stride(self) -> int:
        """Between the inputs of one butterfly. There are so many butterflies."""
        return self.length // self.radix

    def phase(self, b: Builder, number: Index) -> Index:
        if self.span in (1, self.stride):
            return number if self.span > 1 else 0
        return remainder(b, number, self.span)

    def inputs(self, b: Builder, number: Index) -> list[Index]:
        return [b.add(number, n * self.stride) for n in range(self.radix)]

    def first_output(self, b: Builder, number: Index) -> Index:
        if self.span == self.stride:
            return number
        first = b.mul(quotient(b, number, self.span), self.span * self.radix)
        return b.add(first, self.phase(b, number))

    def outputs(self, b: Builder, number: Index) -> list[Index]:
        first = self.first_output(b, number)
        return [b.add(first, n * self.span) for n in range(self.radix)]


def passes_of(radices: Sequence[int]) -> list[Pass]:
    length = math.prod(radices)
    return [Pass(length, radix, math.prod(radices[:at])) for at, radix in enumerate(radices)]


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
        self._table = _table(host, [root(power, count) for power in powers], item)

    def power(self, b: Builder, power: Index) -> Complex:
        """It must be less than the order."""
        if self._fine == self.count:
            return _row(b, self._table, power)
        coarse = _row(b, self._table, b.add(quotient(b, power, self._fine), self._fine))
        return times(b, coarse, _row(b, self._table, remainder(b, power, self._fine)))

    def powers(self, b: Builder, first: Index, step: Index, count: int) -> list[Complex]:
        """So many, `step` apart. It looks up few, for threads' look-ups lie far apart."""
        found = [self.power(b, first)]
        while len(found) < count:
            factor = self.power(b, b.mul(step, len(found)))
            found += [times(b, each, factor) for each in found[: count - len(found)]]
        return found


class Twiddles:
    """The roots that these passes need, in the order in which neighbouring threads do."""

    def __init__(self, host: Builder, passes: Sequence[Pass], item: Attribute) -> None:
        roots = [
            root(n * phase, each.span * each.radix)
            for each in passes
            for n in range(1, each.radix)
            for phase in range(each.span)
        ]
        self._table = _table(host, roots, item)

    def turned(
        self, b: Builder, each: Pass, number: Index, terms: Sequence[Complex]
    ) -> list[Complex]:
        phase = each.phase(b, number)
        rows = (b.add(phase, n * each.span - 1) for n in range(1, each.radix))
        pairs = zip(terms[1:], rows, strict=True)
        return [terms[0], *(times(b, term, _row(b, self._table, row)) for term, row in pairs)]


def _row(b: Builder, table: SSAValue, row: Index) -> Complex:
    return [b.load(table, [part, row]) for part in range(2)]


def _table(host: Builder, roots: Sequence[complex], item: Attribute) -> SSAValue:
    """Equal tables share a global."""
    numbers = [*(each.real for each in roots), *(each.imag for each in roots)]
    table = DenseIntOrFPElementsAttr.from_list(
        cast(Any, TensorType(item, [2, len(roots)])), numbers
    )
    module = cast(ModuleOp, host.origin.get_toplevel_object())
    type = MemRefType(table.get_element_type(), table.get_shape())
    constants = (op for op in module.ops if isinstance(op, memref.GlobalOp) and op.constant)
    found = next((op for op in constants if (op.type, op.initial_value) == (type, table)), None)
    # The device keeps a constant by its name, which another form must not give to another table.
    digest = hashlib.sha256(table.data.data).hexdigest()[:12]
    name = found.sym_name if found else StringAttr(fresh_symbol(module, f"roots_{digest}"))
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
        return _odd_transformed(b, terms)
    odd = [_turned(b, x, root(k, count)) for k, x in enumerate(transformed(b, terms[1::2]))]
    pairs = [*zip(transformed(b, terms[::2]), odd, strict=True)]
    return [join(b, *pair) for join in (plus, _minus) for pair in pairs]


def _odd_transformed(b: Builder, terms: Sequence[Complex]) -> list[Complex]:
    """Terms and outputs pair off with their mirror images, whose roots are their conjugates."""
    count, half = len(terms), range(1, len(terms) // 2 + 1)
    add = partial(plus, b)
    sums, gaps = ([join(b, terms[j], terms[-j]) for j in half] for join in (plus, _minus))
    outputs = [reduce(add, sums, terms[0])] * count
    for k in half:
        roots = [root(j * k, count) for j in half]
        even = reduce(add, map(partial(scaled, b), sums, (w.real for w in roots)), terms[0])
        odd = _turned(b, reduce(add, map(partial(scaled, b), gaps, (w.imag for w in roots))), -1j)
        outputs[k], outputs[-k] = _minus(b, even, odd), plus(b, even, odd)
    return outputs
