"""Reads an integer by going back through the ops that it comes from, wherever it is used."""

from typing import cast

from xdsl.ir import BlockArgument, Operation, OpResult, SSAValue

from kernelpad.analysis.facts import Facts, Unknowns
from kernelpad.analysis.integers import Integers, is_number
from kernelpad.analysis.intervals import Interval, is_within, signed
from kernelpad.analysis.polynomial import Polynomial
from kernelpad.ir.traits import is_arithmetic
from kernelpad.ir.types import INDEX, INTEGER_BITS, name_of

_MAX_DEPTH = 24


class Reader(Integers):
    """An index has MLIR's 64 bits. It is good only until the IR that it has read changes."""

    def __init__(self) -> None:
        super().__init__(Unknowns(), INTEGER_BITS[name_of(INDEX)])
        self.facts = Facts(self.unknowns)  # Those that hold everywhere.
        self._depth = 0

    def interval(self, polynomial: Polynomial) -> Interval:
        return self.facts.bounds(polynomial)

    def fits(self, polynomial: Polynomial, bits: int) -> bool:
        return is_within(self.interval(polynomial), signed(bits))

    def _unread(self, value: SSAValue) -> Polynomial:
        if self._depth == _MAX_DEPTH or not is_number(value):
            return self.any(value)
        self._depth += 1
        try:
            return self._expand(value) or self.any(value)
        finally:
            self._depth -= 1

    def _expand(self, value: SSAValue) -> Polynomial | None:
        """Subclasses add what they know of the values that no arithmetic makes."""
        op = value.owner
        if isinstance(op, Operation) and is_arithmetic(op) and len(op.results) == 1:
            return self.result_of(op, self.facts)
        return None


def maker_of(value: SSAValue) -> Operation:
    """The op that has it as a result, or as an argument of one of its regions."""
    if isinstance(value, OpResult):
        return value.op
    return cast(Operation, cast(BlockArgument, value).block.parent_op())
