"""Single ops as WebAssembly, for a driver whose own language cannot do them exactly."""

from collections.abc import Sequence

from kernelpad.host.numbers.arithmetic import compute, holder
from kernelpad.host.wasm.module import TRAP, Function, Module
from kernelpad.host.wasm.values import Value
from kernelpad.ir.scalars import Arithmetic


def operations_module(operations: Sequence[tuple[Arithmetic, Sequence[str]]]) -> bytes:
    """For each op with the types of its operands, an export that is named for its place.

    It imports nothing. An `i64` or an `index` crosses as an i64, an `i1` as 0 or 1, any other
    integer as a signed i32, and a narrow float as an f32. A division by zero traps.
    """
    module = Module()
    return module.encode({str(at): _function(module, *op) for at, op in enumerate(operations)})


def _function(module: Module, op: Arithmetic, types: Sequence[str]) -> Function:
    f = Function(module, [*map(holder, types)], [*map(holder, op.targets)])

    def refuse(condition: Value) -> None:
        with f.when(condition):
            f.emit(TRAP)

    f.give(*compute(f, op, f.parameters, refuse))
    return f
