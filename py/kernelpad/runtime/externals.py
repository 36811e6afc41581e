"""Steps for printing, and for the helpers of MLIR's runner libraries."""

import re
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import numpy as np
from xdsl.dialects import func, printf
from xdsl.ir import Operation

from kernelpad.ir.diagnostics import Fault, diagnose, error
from kernelpad.ir.dialects.vector import PUNCTUATION, PrintOp
from kernelpad.ir.limits import MAX_OUTPUT
from kernelpad.ir.types import FLOAT_BITS, is_memref, scalar_of
from kernelpad.read.conventions.externals import External, helper_name, identify
from kernelpad.runtime.arguments import rounded
from kernelpad.runtime.comparisons import all_close, largest_errors, mismatches
from kernelpad.runtime.formatting import as_c, memref_data, memref_header
from kernelpad.runtime.steps import Env, Slots, Step

if TYPE_CHECKING:
    from kernelpad.runtime.machine import Machine

_MISMATCHES_SHOWN = 10
# Seeded, so that a run can be repeated, and checked against another.
_RANDOM: "WeakKeyDictionary[Machine, np.random.Generator]" = WeakKeyDictionary()


async def _print_memref(machine: "Machine", call: func.CallOp, view: Any) -> None:
    name = helper_name(call)
    header = memref_header(id(view.buffer), view.offset, view.sizes, view.strides)
    machine.print(header if re.search(r"\dd", name) else f"Unranked {header}")
    machine.print("\n" if "Shape" in name else await _data(machine, view, len(view.sizes)))


async def _print_matrices(machine: "Machine", call: func.CallOp, view: Any) -> None:
    """The vectors' axes are the last two of the array by now."""
    if view.sizes[2:] != (4, 4):
        raise Fault("this helper prints a memref<?x?xvector<4x4xf32>>. Use printMemrefF32.")
    offset, *strides = (count // 16 for count in (view.offset, *view.strides[:2]))
    machine.print(memref_header(id(view.buffer), offset, view.sizes[:2], strides))
    machine.print(await _data(machine, view, 2))


async def _data(machine: "Machine", view: Any, rank: int) -> str:
    if view.length > MAX_OUTPUT // 4:  # A digit and a gap take at least that.
        raise Fault(
            f"printing {view.length:,} elements is over the limit of {MAX_OUTPUT:,} characters "
            "of output. Print a subview."
        )
    values = (await machine.memory.read(view)).tolist()
    return f" data = \n{memref_data(values, rank, view.buffer.element)}\n"


async def _print_number(machine: "Machine", call: func.CallOp, value: Any) -> None:
    if unsigned := re.search(r"[uU](32|64)$", helper_name(call)):
        value %= 1 << int(unsigned[1])
    machine.print(as_c(value, "i64" if unsigned else scalar_of(call.operands[0])))


async def _print_character(machine: "Machine", call: func.CallOp, code: int) -> int:
    machine.print(chr(code % 256))
    return code % 256


async def _print_mark(machine: "Machine", call: func.CallOp) -> None:
    machine.print(PUNCTUATION[helper_name(call).removeprefix("print").lstrip("_").lower()])


async def _print_flops(machine: "Machine", call: func.CallOp, flops: float) -> None:
    machine.notes.append(diagnose("note", call, f"{flops / 1e9:f} GFLOPS"))  # Not output: stderr.


async def _fill(machine: "Machine", call: func.CallOp, view: Any, value: Any) -> None:
    await machine.memory.write(view, rounded(np.array(value), view.buffer.element))


async def _fill_random(
    machine: "Machine", call: func.CallOp, view: Any, low: float, high: float, whole: int
) -> None:
    generator = _RANDOM.setdefault(machine, np.random.default_rng(0))
    values = low + (high - low) * generator.random(view.sizes)
    values = np.trunc(values) + 0.0 if whole else values
    await machine.memory.write(view, rounded(values, view.buffer.element))


async def _verify(machine: "Machine", call: func.CallOp, actual: Any, expected: Any) -> int:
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
    return len(wrong)


async def _all_close(machine: "Machine", call: func.CallOp, *views: Any) -> int:
    return int(all_close(*[await machine.memory.read(view) for view in views]))


async def _print_all_close(machine: "Machine", call: func.CallOp, *views: Any) -> None:
    machine.print(f"[ALLCLOSE: {'TRUE' if await _all_close(machine, call, *views) else 'FALSE'}]\n")


async def _print_max_error(machine: "Machine", call: func.CallOp, *views: Any) -> None:
    machine.print(largest_errors(*[await machine.memory.read(view) for view in views]))


async def _gemm(machine: "Machine", call: func.CallOp, *views: Any) -> None:
    """IMEX's reference product: it adds to its third matrix in f32, one term after another."""
    a, b, c = [await machine.memory.read(view) for view in views]
    if {a.ndim, b.ndim} != {2} or a.shape[1] != len(b) or c.shape != (len(a), b.shape[1]):
        shapes = ", ".join(str(list(view.sizes)) for view in views)
        raise Fault(f"the shapes {shapes} are not those of a product. Pass MxK, KxN and MxN.")
    total = c.copy()
    with np.errstate(all="ignore"):
        for column, row in zip(a.T, b, strict=True):
            total += np.outer(column, row)
    await machine.memory.write(views[2], rounded(total, f"f{helper_name(call)[-2:]}"))


async def _sort(machine: "Machine", call: func.CallOp, count: int, view: Any) -> None:
    if len(view.sizes) != 1 or not 0 <= count <= view.length:
        raise Fault(f"an array of shape {list(view.sizes)} has no row of {count} to sort.")
    part = view.slice([0], [count])
    await machine.memory.write(part, np.sort(await machine.memory.read(part)))


async def _same_memory(machine: "Machine", call: func.CallOp, view: Any) -> Any:
    return view


async def _clock(machine: "Machine", call: func.CallOp) -> Any:
    seconds = await machine.clock()
    return seconds if scalar_of(call.results[0]) == "f64" else int(seconds * 1e9)


async def _elapsed(machine: "Machine", call: func.CallOp, start: float) -> float:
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
