"""Holds a program's own arrays to a limit. Each counts once, whichever side holds it."""

import gc
import math
from collections.abc import Sequence
from typing import Any
from weakref import WeakSet

from kernelpad.executable.code import Executable, Function, Instruction, bytes_counted
from kernelpad.executable.signature import ArrayParameter, Interface
from kernelpad.ir.diagnostics import Fault, Located, error, format_bytes
from kernelpad.runtime.buffers import Buffer
from kernelpad.runtime.stated import in_parts

_MAX_CALL_DEPTH = 4
_NO_LIMIT = 1 << 62


class Budget:
    def __init__(self, limit: int | None) -> None:
        self.limit = limit
        self._buffers: WeakSet[Buffer] = WeakSet()
        self._bytes = 0  # An upper bound, for it does not hear of what is freed.

    def charge(self, buffer: Buffer) -> None:
        """Before either side has memory for it."""
        if self.limit is None or buffer in self._buffers:
            return
        self._buffers.add(buffer)
        self._bytes += bytes_counted(buffer.element, buffer.count)
        if self._bytes > self.limit and self._recount() > self.limit:
            gc.collect()
            if self._recount() > self.limit:
                raise Fault(self._refusal(buffer.name, self._bytes))

    @property
    def room(self) -> int:
        """For arrays that are not charged one by one."""
        return _NO_LIMIT if self.limit is None else min(_NO_LIMIT, self.limit - self._recount())

    def refuse(self, name: str, excess: int) -> None:
        raise Fault(self._refusal(name, (self.limit or 0) + excess))

    def admit_defaults(self, entry: Interface, given: Sequence[Any]) -> None:
        """Before they are made."""
        total = 0
        for at, parameter in enumerate(entry.parameters):
            if isinstance(parameter, ArrayParameter) and (at >= len(given) or given[at] is None):
                total += bytes_counted(
                    parameter.element, math.prod(in_parts(parameter).default_shape)
                )
                self._check(entry, f"%{parameter.name}", total)

    def forecast(self, executable: Executable) -> None:
        """Refuses at once a run that is sure to go over the limit, as far as its code tells."""
        if self.limit is not None:
            sizes: dict[object, int] = {None: self._recount()}
            self._follow(executable, executable.functions[0], sizes, _MAX_CALL_DEPTH, set())

    def _follow(
        self,
        executable: Executable,
        function: Function,
        sizes: dict[object, int],
        depth: int,
        seen: set[int],
    ) -> bool:
        """Adds up what is sure to run. False once it has lost track of what is freed."""
        total = sum(sizes.values())
        for op in function.body.instructions:
            if op.name == "memref.get_global" and op.details["global"] not in sizes:
                declared = executable.globals[op.details["global"]]
                size = bytes_counted(declared.element, math.prod(declared.shape))
                sizes[op.details["global"]] = size
                self._check(op, op.details["name"], total := total + size)
            elif op.name == "memref.alloc" and op.details["is_counted"]:
                size = bytes_counted(
                    op.details["element"], math.prod(n or 0 for n in op.details["shape"])
                )
                sizes[function, op.results[0]] = size
                self._check(op, op.details["name"], total := total + size)
            elif op.name == "memref.dealloc" and (function, op.operands[0]) in sizes:
                total -= sizes.pop((function, op.operands[0]))
            elif op.name == "func.call" and (number := op.details["function"]) not in seen:
                callee = executable.functions[number]
                if not depth or not self._follow(executable, callee, sizes, depth - 1, seen):
                    return False
                seen.add(number)
                total = sum(sizes.values())
            elif op.name == "memref.dealloc" or (op.blocks and _may_free_another(op)):
                return False
        for op in function.body.instructions:
            sizes.pop((function, *op.results[:1]), None)
        return True

    def _check(self, where: Located, name: str, total: int) -> None:
        if self.limit is not None and total > self.limit:
            raise error(where, self._refusal(name, total))

    def _recount(self) -> int:
        self._buffers = WeakSet(buffer for buffer in self._buffers if not buffer.is_freed)
        self._bytes = sum(bytes_counted(buffer.element, buffer.count) for buffer in self._buffers)
        return self._bytes

    def _refusal(self, name: str, total: int) -> str:
        return (
            f"with {name} the program's arrays take {format_bytes(total)}, over the memory limit "
            f"of {format_bytes(self.limit or 0)}. Use smaller arrays, or raise it with --memory."
        )


def _may_free_another(root: Instruction) -> bool:
    """Whether it may free an array that it did not allocate."""
    ops = [*root.walk()]
    own = {op.results[0] for op in ops if op.name == "memref.alloc"}
    return any(
        op.name == "func.call" or (op.name == "memref.dealloc" and op.operands[0] not in own)
        for op in ops
    )
