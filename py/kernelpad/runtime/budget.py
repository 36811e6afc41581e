"""Holds a program's own arrays to a limit. Each counts once, whichever side holds it."""

import gc
import math
from collections.abc import Iterable, Sequence
from typing import Any
from weakref import WeakSet

from xdsl.dialects import func, memref
from xdsl.ir import Operation, SSAValue

from kernelpad.compiler import Lowered
from kernelpad.ir.builder import walk
from kernelpad.ir.diagnostics import Fault, error, format_bytes
from kernelpad.ir.dialects.host_ops import SnapshotOp
from kernelpad.ir.symbols import Function, callee_of, resolve
from kernelpad.ir.types import FLOAT_BITS, INTEGER_BITS, scalar_of, shape_of
from kernelpad.read.entries import ArrayParameter, Entry
from kernelpad.runtime.buffers import Buffer

_BITS = {**INTEGER_BITS, **FLOAT_BITS}
_MAX_CALL_DEPTH = 4


def _bytes(element: str, count: int) -> int:
    return count * max(1, _BITS[element] // 8)


def is_counted(program: Lowered, op: Operation) -> bool:
    """Whether an op allocates one of the program's own arrays, and not a spare."""
    return op in program.allocations and not any(
        isinstance(use.operation, SnapshotOp) and use.operation.spare is op.results[0]
        for use in op.results[0].uses
    )


class Budget:
    def __init__(self) -> None:
        self.limit: int | None = None
        self._buffers: WeakSet[Buffer] = WeakSet()
        self._bytes = 0  # An upper bound, for it does not hear of what is freed.

    def charge(self, buffer: Buffer) -> None:
        """Before either side has memory for it."""
        if self.limit is None or buffer in self._buffers:
            return
        self._buffers.add(buffer)
        self._bytes += _bytes(buffer.element, buffer.count)
        if self._bytes > self.limit and self._recount() > self.limit:
            gc.collect()
            if self._recount() > self.limit:
                raise Fault(self._refusal(buffer.name, self._bytes))

    def forecast(self, program: Lowered, entry: Entry, given: Sequence[Any]) -> None:
        """Refuses at once a run that is sure to go over the limit, as far as its text tells."""
        if self.limit is None:
            return
        sizes: dict[object, int] = {}
        for at, parameter in enumerate(entry.parameters):
            value = given[at] if at < len(given) else None
            if isinstance(parameter, ArrayParameter) and value is None:
                sizes[at] = _bytes(parameter.element, math.prod(parameter.default_shape))
                self._check(entry.function, f"%{parameter.name}", sizes.values())
        self._follow(program, program.host_function(entry), sizes, _MAX_CALL_DEPTH, set())

    def _follow(
        self,
        program: Lowered,
        function: Function,
        sizes: dict[object, int],
        depth: int,
        seen: set[Function],
    ) -> bool:
        """Adds up the ops that are sure to run. False once it has lost track of what is freed."""
        own: list[SSAValue] = []
        total = sum(sizes.values())
        for op in function.body.block.ops:
            if isinstance(op, memref.GetGlobalOp) or is_counted(program, op):
                array, key = op.results[0], op.results[0]
                if isinstance(op, memref.GetGlobalOp):
                    key = resolve(op, op.name_)
                else:
                    own.append(array)
                if key not in sizes:
                    count = math.prod(size or 0 for size in shape_of(array.type))
                    sizes[key] = _bytes(scalar_of(array), count)
                    total += sizes[key]
                    self._check(op, f"%{array.name_hint}" if array.name_hint else "this", [total])
            elif isinstance(op, memref.DeallocOp) and op.memref in sizes:
                total -= sizes.pop(op.memref)
            elif isinstance(op, func.CallOp) and (callee := callee_of(op)).body.blocks:
                if callee not in seen:
                    if not depth or not self._follow(program, callee, sizes, depth - 1, seen):
                        return False
                    seen.add(callee)
                    total = sum(sizes.values())
            elif any(map(_may_free_another, walk(op))):
                return False
        for array in own:
            sizes.pop(array, None)
        return True

    def _check(self, op: Operation, name: str, sizes: Iterable[int]) -> None:
        if self.limit is not None and (total := sum(sizes)) > self.limit:
            raise error(op, self._refusal(name, total))

    def _recount(self) -> int:
        self._buffers = WeakSet(buffer for buffer in self._buffers if not buffer.is_freed)
        self._bytes = sum(_bytes(buffer.element, buffer.count) for buffer in self._buffers)
        return self._bytes

    def _refusal(self, name: str, total: int) -> str:
        return (
            f"with {name} the program's arrays take {format_bytes(total)}, over the memory limit "
            f"of {format_bytes(self.limit or 0)}. Use smaller arrays, or raise it with --memory."
        )


def _may_free_another(op: Operation) -> bool:
    """Whether it may free an array that was not allocated in its own block."""
    if isinstance(op, memref.DeallocOp):
        owner = op.memref.owner
        return not isinstance(owner, memref.AllocOp) or owner.parent is not op.parent
    return isinstance(op, func.CallOp) and bool(callee_of(op).body.blocks)
