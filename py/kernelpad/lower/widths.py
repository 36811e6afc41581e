"""Widens integers of odd widths, such as `i4` and `i24`, to the next of 8, 16, 32 and 64 bits.

A value is held sign-extended, which keeps both its signed and its unsigned order. So bitwise ops,
comparisons, minima and maxima, loads and stores need nothing but their new types.
"""

from typing import Any

from xdsl.dialects.builtin import IntegerAttr, IntegerType, ModuleOp, i1
from xdsl.ir import Attribute, Operation, SSAValue

from kernelpad.ir.builder import Builder, named, replace, walk
from kernelpad.ir.dialects.scf import UNSIGNED
from kernelpad.ir.passes import Pass
from kernelpad.ir.retype import defined_by, has_odd_width, retype
from kernelpad.ir.scalars import value_of
from kernelpad.ir.types import INTEGER_BITS, held_as, name_of, scalar_of
from kernelpad.ir.unit import Unit, on_module

_READ_UNSIGNED = {
    *("divui", "remui", "ceildivui", "shrui", "extui", "index_castui", "uitofp"),
    *("ctpop", "ctlz", "mului_extended"),
}
_MAY_LEAVE_RANGE = _READ_UNSIGNED | {
    *("addi", "subi", "muli", "shli", "divsi", "ceildivsi", "floordivsi", "absi", "ipowi", "cttz"),
    *("trunci", "index_cast", "fptosi", "fptoui", "all_reduce", "subgroup_reduce"),
    *("addui_extended", "subui_extended", "mulsi_extended"),
}


def _widened(attribute: Attribute) -> Attribute:
    """xDSL keeps a dense constant's elements sign-extended to these widths already."""
    if isinstance(attribute, IntegerAttr) and has_odd_width(attribute.type):
        type: Any = _widened(attribute.type)
        return IntegerAttr(int(value_of(attribute)), type)
    if has_odd_width(attribute):
        return IntegerType(INTEGER_BITS[held_as(name_of(attribute)) or ""])
    return attribute


def widen_integers(module: ModuleOp) -> None:
    ops = walk(module)
    odd = (value for op in ops for value in defined_by(op) if has_odd_width(value.type))
    widener = _Widener({value: INTEGER_BITS[scalar_of(value)] for value in odd})
    # Through a view of bytes, anything may have been stored.
    distrusts_loads = any(op.name == "memref.view" for op in ops)
    touched = [op for op in ops if not widener.bits.keys().isdisjoint([*op.operands, *op.results])]
    retype(module, _widened)
    for op in touched:
        mnemonic = op.name.partition(".")[2]
        if op.name == "scf.for" and UNSIGNED in op.attributes:
            widener.count_unsigned(op)
        elif op.name == "memref.atomic_rmw":
            widener.update(op)
        elif mnemonic in _MAY_LEAVE_RANGE or (distrusts_loads and op.name == "memref.load"):
            widener.compute(op, mnemonic)
        if mnemonic in ("extsi", "extui", "trunci") and op.operand_types == op.result_types:
            widener.drop(op)


class _Widener:
    def __init__(self, bits: dict[SSAValue, int]) -> None:
        self.bits = bits  # The widths that values had.

    def _spare(self, value: SSAValue) -> int:
        return INTEGER_BITS[scalar_of(value)] - self.bits[value]

    def _unsigned(self, builder: Builder, value: SSAValue) -> SSAValue:
        if value not in self.bits:
            return value
        return builder.compute("arith.andi", value, (1 << self.bits[value]) - 1)

    def _wrapped(self, builder: Builder, value: SSAValue, like: SSAValue) -> SSAValue:
        spare = self._spare(like)
        wrapped = builder.compute("arith.shrsi", builder.compute("arith.shli", value, spare), spare)
        self.bits[wrapped] = self.bits[like]
        return wrapped

    def _mend(
        self, builder: Builder, value: SSAValue, exact: Any = lambda value: value
    ) -> SSAValue:
        """Has the value's users take it wrapped, after `exact` has corrected it."""
        uses = list(value.uses)
        wrapped = named(self._wrapped(builder, exact(value), value), value.name_hint)
        value.name_hint = None
        for use in uses:
            use.operation.operands[use.index] = wrapped
        return wrapped

    def compute(self, op: Operation, mnemonic: str) -> None:
        before, after, (first, *_) = Builder.before(op), Builder.after(op), op.operands
        op.properties.pop("overflowFlags", None)  # They spoke of the old width.
        if mnemonic in _READ_UNSIGNED:
            op.operands = [self._unsigned(before, each) for each in op.operands]
        elif mnemonic == "cttz":
            stop = 1 << self.bits[first]
            op.operands = [before.compute("arith.ori", first, -stop)]
        if (result := op.results[0]) not in self.bits:
            return
        if mnemonic == "ctlz":
            self._mend(after, result, lambda count: after.sub(count, self._spare(result)))
            return
        self._mend(after, result)
        # The sum or the difference of the wider integers carries just when the narrow one does.
        if mnemonic.endswith("_extended") and (high := op.results[1]).type != i1:
            low = after.compute("arith.shrui", result, self.bits[result])

            def joined(top: SSAValue) -> SSAValue:
                raised = after.compute("arith.shli", top, self._spare(result))
                return after.compute("arith.ori", raised, low)

            self._mend(after, high, joined)

    def drop(self, cast: Operation) -> None:
        """Its operand stands for its result, so it gets a copy that may have another width."""
        same = Builder.before(cast).compute("arith.addi", cast.operands[0], 0)
        if bits := self.bits.get(cast.results[0]):
            self.bits[same] = bits
        replace(cast, [same])

    def count_unsigned(self, loop: Operation) -> None:
        if loop.operands[0] in self.bits:
            builder, body = Builder.before(loop), loop.regions[0].block
            bounds = [self._unsigned(builder, each) for each in loop.operands[:3]]
            loop.operands = [*bounds, *loop.operands[3:]]
            self._mend(Builder.at_start(body, loop), body.args[0])

    def update(self, op: Any) -> None:
        if op.kind not in ("addi", "muli"):
            return
        builder, old = Builder.before(op), op.result
        inner = builder.inside(old.type)
        new = inner.compute(op.combiner, inner.block.args[0], op.value)
        inner.op("memref.atomic_yield", [self._wrapped(inner, new, old)])
        place = [op.memref, *op.indices]
        (result,) = builder.op(
            "memref.generic_atomic_rmw", place, [old.type], [inner.block]
        ).results
        self.bits[result] = self.bits[old]
        replace(op, [result])


PASSES: list[Pass[Unit]] = [
    Pass(
        "widen-integers",
        on_module(widen_integers),
        "Holds an integer of an odd width in the next of 8, 16, 32 or 64 bits, and wraps it.",
    )
]
