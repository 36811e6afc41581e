"""Steps for printing, and for the helpers of MLIR's runner libraries."""

import re
import time
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any

from xdsl.dialects import func, printf
from xdsl.ir import Operation

from kernelpad.core.diagnostics import diagnose, error
from kernelpad.core.types import FLOAT_BITS, is_memref, scalar_of
from kernelpad.frontend.externals import External, identify
from kernelpad.frontend.vector import PUNCTUATION, PrintOp
from kernelpad.runtime.formatting import as_c, memref_data, memref_header
from kernelpad.runtime.steps import Env, Slots, Step

if TYPE_CHECKING:
    from kernelpad.runtime.machine import Machine


async def _print_memref(machine: "Machine", call: func.CallOp, view: Any) -> None:
    name = call.callee.root_reference.data
    header = memref_header(id(view.buffer), view.offset, view.sizes, view.strides)
    machine.print(header if re.search(r"\dd", name) else f"Unranked {header}")
    if "Shape" not in name:
        values = (await machine.memory.read(view)).tolist()
        machine.print(" data = \n" + memref_data(values, len(view.sizes), view.buffer.element))
    machine.print("\n")


async def _print_number(machine: "Machine", call: func.CallOp, value: Any) -> None:
    is_unsigned = call.callee.root_reference.data.endswith("U64")
    machine.print(as_c(value, "index" if is_unsigned else scalar_of(call.operands[0])))


async def _print_mark(machine: "Machine", call: func.CallOp) -> None:
    machine.print(PUNCTUATION[call.callee.root_reference.data.removeprefix("print").lower()])


async def _print_flops(machine: "Machine", call: func.CallOp, flops: float) -> None:
    machine.notes.append(diagnose("note", call, f"{flops / 1e9:f} GFLOPS"))  # Not output: stderr.


async def _fill(machine: "Machine", call: func.CallOp, view: Any, value: Any) -> None:
    await machine.memory.write(view, value)


async def _same_memory(machine: "Machine", call: func.CallOp, view: Any) -> Any:
    return view


async def _clock(machine: "Machine", call: func.CallOp) -> Any:
    await machine.finish()  # Or it would time the queueing, not the work.
    return time.time() if scalar_of(call.results[0]) == "f64" else time.perf_counter_ns()


_FUNCTIONS: dict[External, Callable[..., Awaitable[Any]]] = {
    External.PRINT_MEMREF: _print_memref,
    External.PRINT_FLOAT: _print_number,
    External.PRINT_INTEGER: _print_number,
    External.PRINT_MARK: _print_mark,
    External.PRINT_FLOPS: _print_flops,
    External.FILL: _fill,
    External.DEVICE_MEMREF: _same_memory,
    External.SECONDS: _clock,
    External.NANOSECONDS: _clock,
}


def external_step(machine: "Machine", slots: Slots, call: func.CallOp) -> Step:
    external = identify(call)
    if isinstance(external, str):
        raise error(call, external)
    function = _FUNCTIONS[external]
    get, results = slots.getter(call.operands), [slots[result] for result in call.results]

    async def step(env: Env) -> None:
        value = await function(machine, call, *get(env))
        for slot in results:
            env[slot] = value

    return step


def print_step(machine: "Machine", slots: Slots, op: Operation) -> Step:
    get, types = slots.getter(op.operands), [scalar_of(operand) for operand in op.operands]
    if isinstance(op, printf.PrintFormatOp):
        return lambda env: _print_format(machine, op, get(env))
    if any(map(is_memref, op.operands)):
        raise error(
            op, f"{op.name} takes a scalar. Print a memref with printMemrefF32 or its like."
        )
    if isinstance(op, printf.PrintCharOp):
        return lambda env: machine.print(chr(get(env)[0] % 256))
    end = ""
    if isinstance(op, PrintOp):
        end = PUNCTUATION[op.punctuation.data] if op.text is None else op.text.data
    return lambda env: machine.print("".join(map(as_c, get(env), types)) + end)


async def _print_format(machine: "Machine", op: printf.PrintFormatOp, values: Any) -> None:
    """As `xdsl-run` prints them: Python's numbers, and nested lists."""
    first, *pieces = op.format_str.data.split("{}")
    machine.print(first)
    for operand, value, piece in zip(op.operands, values, pieces, strict=True):
        if is_memref(operand):
            array = await machine.memory.read(value)
            value = (array if scalar_of(operand) in FLOAT_BITS else array.astype("int64")).tolist()
        machine.print(f"{int(value) if isinstance(value, bool) else value}{piece}")
