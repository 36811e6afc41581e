"""Finds the blocks in which the threads of a workgroup wait for one another."""

from xdsl.dialects import func
from xdsl.ir import Block, Operation

from kernelpad.ir.symbols import callee_of
from kernelpad.ir.traits import meets_threads


class Barriers:
    def __init__(self) -> None:
        self._functions: dict[Operation, bool] = {}

    def stand_in(self, code: Block | Operation) -> bool:
        return any(self._waits(op) for op in code.walk())

    def _waits(self, op: Operation) -> bool:
        if not isinstance(op, func.CallOp):
            return meets_threads(op)
        if (callee := callee_of(op)) not in self._functions:
            self._functions[callee] = False  # What a recursive call finds.
            self._functions[callee] = self.stand_in(callee)
        return self._functions[callee]
