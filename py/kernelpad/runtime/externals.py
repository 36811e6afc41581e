"""Steps for printing, and for the helpers of MLIR's runner libraries."""

import re
from collections.abc import Awaitable, Callable
from typing import Any

import numpy as np

from kernelpad.executable.code import Instruction
from kernelpad.executable.externals import External
from kernelpad.ir.diagnostics import Fault, diagnose
from kernelpad.ir.limits import MAX_OUTPUT
from kernelpad.ir.printf import PUNCTUATION
from kernelpad.ir.types import FLOAT_BITS
from kernelpad.runtime.arguments import rounded
from kernelpad.runtime.buffers import View
from kernelpad.runtime.comparisons import all_close, largest_errors, mismatches
from kernelpad.runtime.formatting import as_c, memref_data, memref_header
from kernelpad.runtime.machine import Machine
from kernelpad.runtime.steps import Env, Registers, Step

_MISMATCHES_SHOWN = 10


async def _print_memref(machine: Machine, call: Instruction, view: Any) -> None:
    name = call.details["name"]
    parts = 2 if _is_for_complex(call) else 1
    rank = len(view.sizes) + 1 - parts
    offset, *strides = (count // parts for count in (view.offset, *view.strides[:rank]))
    header = memref_header(id(view.buffer), offset, view.sizes[:rank], strides)
    element = f"complex<{view.buffer.element}>" if parts > 1 else view.buffer.element
    machine.print(header if re.search(r"\dd", name) else f"Unranked {header}")
    machine.print("\n" if "Shape" in name else await _data(machine, view, rank, element))


def _is_for_complex(call: Instruction) -> bool:
    """The numbers' parts are the array's last axis by now."""
    return call.details["name"].endswith(("C32", "C64"))


async def _print_matrices(machine: Machine, call: Instruction, view: Any) -> None:
    """The vectors' axes are the last two of the array by now."""
    if view.sizes[2:] != (4, 4):
        raise Fault("this helper prints a memref<?x?xvector<4x4xf32>>. Use printMemrefF32.")
    offset, *strides = (count // 16 for count in (view.offset, *view.strides[:2]))
    machine.print(memref_header(id(view.buffer), offset, view.sizes[:2], strides))
    machine.print(await _data(machine, view, 2, "f32"))


async def _data(machine: Machine, view: Any, rank: int, element: str) -> str:
    if view.length > MAX_OUTPUT // 4:  # A digit and a gap take at least that.
        raise Fault(
            f"printing {view.length:,} elements is over the limit of {MAX_OUTPUT:,} characters "
            "of output. Print a subview."
        )
    values = (await machine.memory.read(view)).tolist()
    return f" data = \n{memref_data(values, rank, element)}\n"


async def _print_number(machine: Machine, call: Instruction, value: Any) -> None:
    if unsigned := re.search(r"[uU](32|64)$", call.details["name"]):
        value %= 1 << int(unsigned[1])
    machine.print(as_c(value, "i64" if unsigned else call.details["types"][0]))


async def _print_character(machine: Machine, call: Instruction, code: int) -> int:
    machine.print(chr(code % 256))
    return code % 256


async def _print_mark(machine: Machine, call: Instruction) -> None:
    machine.print(PUNCTUATION[call.details["name"].removeprefix("print").lstrip("_").lower()])


async def _print_flops(machine: Machine, call: Instruction, flops: float) -> None:
    machine.notes.append(diagnose("note", call, f"{flops / 1e9:f} GFLOPS"))  # Not output: stderr.


async def _fill(machine: Machine, call: Instruction, view: Any, value: Any) -> None:
    await machine.memory.write(view, rounded(np.array(value), view.buffer.element))


async def _fill_random(
    machine: Machine, call: Instruction, view: Any, low: float, high: float, whole: int
) -> None:
    # Seeded, so that a run can be repeated, and checked against another.
    generator = machine.random = machine.random or np.random.default_rng(0)
    values = low + (high - low) * generator.random(view.sizes)
    values = np.trunc(values) + 0.0 if whole else values
    await machine.memory.write(view, rounded(values, view.buffer.element))


async def _verify(machine: Machine, call: Instruction, actual: Any, expected: Any) -> int:
    """What the runner writes to stderr is a note here."""
    layouts = [(view.offset, view.sizes, view.strides) for view in (actual, expected)]
    if layouts[0] != layouts[1]:
        machine.notes.append(diagnose("note", call, "these arrays differ in shape or layout."))
        return -1
    element = actual.buffer.element
    a, b = [(await machine.memory.read(view)).reshape(-1) for view in (actual, expected)]
    wrong = mismatches(a, b, element)
    if len(wrong):
        shown = (
            f"{as_c(a[at].item(), element)} != {as_c(b[at].item(), element)} at {at}"
            for at in wrong[:_MISMATCHES_SHOWN]
        )
        machine.notes.append(diagnose("note", call, f"elements differ: {', '.join(shown)}."))
    return len({at // 2 for at in wrong}) if _is_for_complex(call) else len(wrong)


async def _all_close(machine: Machine, call: Instruction, *views: Any) -> int:
    return int(all_close(*[await machine.memory.read(view) for view in views]))


async def _print_all_close(machine: Machine, call: Instruction, *views: Any) -> None:
    machine.print(f"[ALLCLOSE: {'TRUE' if await _all_close(machine, call, *views) else 'FALSE'}]\n")


async def _print_max_error(machine: Machine, call: Instruction, *views: Any) -> None:
    machine.print(largest_errors(*[await machine.memory.read(view) for view in views]))


async def _gemm(machine: Machine, call: Instruction, *views: Any) -> None:
    """IMEX's reference product: it adds to its third matrix in f32, one term after another."""
    a, b, c = [await machine.memory.read(view) for view in views]
    if {a.ndim, b.ndim} != {2} or a.shape[1] != len(b) or c.shape != (len(a), b.shape[1]):
        shapes = ", ".join(str(list(view.sizes)) for view in views)
        raise Fault(f"the shapes {shapes} are not those of a product. Pass MxK, KxN and MxN.")
    total = c.copy()
    with np.errstate(all="ignore"):
        for column, row in zip(a.T, b, strict=True):
            total += np.outer(column, row)
    await machine.memory.write(views[2], rounded(total, f"f{call.details['name'][-2:]}"))


async def _sort(machine: Machine, call: Instruction, count: int, view: Any) -> None:
    if len(view.sizes) != 1 or not 0 <= count <= view.length:
        raise Fault(f"an array of shape {list(view.sizes)} has no row of {count} to sort.")
    part = view.slice([0], [count])
    await machine.memory.write(part, np.sort(await machine.memory.read(part)))


async def _same_memory(machine: Machine, call: Instruction, view: Any) -> Any:
    return view


async def _clock(machine: Machine, call: Instruction) -> Any:
    seconds = await machine.clock()
    return seconds if call.details["types"][-1] == "f64" else int(seconds * 1e9)


async def _elapsed(machine: Machine, call: Instruction, start: float) -> float:
    seconds = await machine.clock() - start
    machine.notes.append(diagnose("note", call, f"this timer measured {seconds:.3g} s."))
    return seconds


_FUNCTIONS: dict[External, Callable[..., Awaitable[Any]]] = {
    External.PRINT_MEMREF: _print_memref,
    External.PRINT_MATRICES: _print_matrices,
    External.PRINT_FLOAT: _print_number,
    External.PRINT_INTEGER: _print_number,
    External.PRINT_MARK: _print_mark,
    External.PRINT_CHARACTER: _print_character,
    External.PRINT_FLOPS: _print_flops,
    External.FILL: _fill,
    External.FILL_RANDOM: _fill_random,
    External.VERIFY: _verify,
    External.ALL_CLOSE: _all_close,
    External.PRINT_ALL_CLOSE: _print_all_close,
    External.PRINT_MAX_ERROR: _print_max_error,
    External.GEMM: _gemm,
    External.SORT: _sort,
    External.DEVICE_MEMREF: _same_memory,
    External.REGISTER: _same_memory,
    External.SECONDS_SINCE: _elapsed,
    External.SECONDS: _clock,
    External.NANOSECONDS: _clock,
}


def external_step(machine: Machine, registers: Registers, call: Instruction) -> Step:
    function, get = _FUNCTIONS[External[call.details["kind"]]], registers.getter(call.operands)

    async def step(env: Env) -> None:
        value = await function(machine, call, *get(env))
        for register in call.results:
            env[register] = value

    return step


def print_step(machine: Machine, registers: Registers, op: Instruction) -> Step:
    get = registers.getter(op.operands)
    if op.name == "print_format":
        return lambda env: _print_format(machine, op.details["format"], get(env))
    if op.name == "print_character":
        return lambda env: machine.print(chr(get(env)[0] % 256))
    types, end = op.details["types"], op.details["end"]
    return lambda env: machine.print("".join(map(as_c, get(env), types)) + end)


async def _print_format(machine: Machine, format: str, values: Any) -> None:
    """As `xdsl-run` prints them: Python's numbers, and nested lists."""
    first, *pieces = format.split("{}")
    machine.print(first)
    for value, piece in zip(values, pieces, strict=True):
        if isinstance(value, View):
            array = await machine.memory.read(value)
            value = (
                array if value.buffer.element in FLOAT_BITS else array.astype("int64")
            ).tolist()
        machine.print(f"{int(value) if isinstance(value, bool) else value}{piece}")
