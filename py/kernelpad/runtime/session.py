"""One entry with its arguments, to be called once or again and again."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from numbers import Integral
from typing import Any

import numpy as np
from xdsl.ir import Attribute

from kernelpad.compiler import Lowered
from kernelpad.ir.builder import walk
from kernelpad.ir.diagnostics import (
    Diagnostic,
    Fault,
    KernelpadError,
    OwnFault,
    error,
    owning_faults,
)
from kernelpad.ir.limits import MAX_OUTPUT
from kernelpad.ir.types import element_of, name_of
from kernelpad.read.entries import Entry
from kernelpad.runtime.binding import bind, overlapping
from kernelpad.runtime.buffers import HOST_DTYPES, Array, View
from kernelpad.runtime.cpu import Cpu
from kernelpad.runtime.device import Device, DeviceError
from kernelpad.runtime.formatting import exactly
from kernelpad.runtime.machine import Machine

# What WebGPU says when a command of ours was wrong, and when the device was at fault.
_INVALID = re.compile(r"valid|shader|wgsl|pipeline", re.IGNORECASE)
_EXHAUSTED = re.compile(
    r"out ?of ?(?:\w+ )?memory|not enough memory|out_of_\w*memory", re.IGNORECASE
)
_LOST = re.compile(r"\blost\b", re.IGNORECASE)


class Output:
    """Collects what a program prints."""

    def __init__(self) -> None:
        self._pieces: list[str] = []
        self.length = 0

    def write(self, text: str) -> None:
        self.length += len(text)
        if self.length > MAX_OUTPUT:
            raise Fault(f"the output is over the limit of {MAX_OUTPUT:,} characters. Print less.")
        self._pieces.append(text)

    def take(self) -> str:
        text, self._pieces, self.length = "".join(self._pieces), [], 0
        return text


class Session:
    def __init__(
        self,
        program: Lowered,
        entry: Entry,
        given: Sequence[Any],
        device: Device,
        print: Callable[[str], object],
        grid: Sequence[int] | None = None,
        block: Sequence[int] | None = None,
        make_machine: Callable[..., Machine] | None = None,
        *,
        copy: bool = False,
        memory: int | None = None,
    ) -> None:
        """`given` has an array, a number or None for each argument, as far as it goes.

        The program is compiled again if the device, or arrays that overlap, call for it. `memory`
        limits the bytes of its own arrays.
        """
        overlaps = frozenset((entry.name, *pair) for pair in overlapping(entry, given))
        is_cpu = isinstance(device, Cpu)
        self.program = program.again(overlaps, for_gpu=not is_cpu)
        self.entry = self.program.entries[program.entries.index(entry)]
        if is_cpu and make_machine is None:
            from kernelpad.check.cpu_machine import CpuMachine  # A GPU run need not load it.

            make_machine = CpuMachine
        self.machine = (make_machine or Machine)(self.program, device, print)
        self.results: list[Any] = []
        self._function = self.program.host_function(self.entry)
        try:
            with self.reporting():
                self._geometry = _geometry(entry, grid, block)
                self.machine.budget.limit = memory
                self.machine.budget.forecast(self.program, self.entry, given)
                self.arguments = bind(self.machine, self.entry, given, copy=copy)
                if self.machine.shifted:
                    _refuse_absolute_offsets(self.program)
        except BaseException:
            self.machine.release()
            raise

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Makes every failure a `KernelpadError`."""
        with owning_faults():
            try:
                yield
            except DeviceError as failure:
                raise self._explain(failure) from None
            except Fault as fault:
                raise error(self.entry.function, str(fault)) from None
            except MemoryError:
                message = (
                    "these arrays are over the limit of the memory there is. Use smaller ones."
                )
                raise error(self.entry.function, message) from None

    def _explain(self, failure: DeviceError) -> KernelpadError:
        placed, text = self.machine.launcher.explain(failure), str(failure)
        if _EXHAUSTED.search(text):
            return error(
                self.entry.function,
                "these arrays are over the limit of the GPU's memory. Use smaller ones, or close "
                f"other programs that use it. {placed.diagnostic.message}",
            )
        if not _LOST.search(text) and (failure.pipeline is not None or _INVALID.search(text)):
            return OwnFault(placed.diagnostic.message, placed.diagnostic.line)
        return placed

    async def call(self) -> None:
        """Returns once everything is submitted."""
        self._rotate()
        self.results = []
        self.machine.free_all_but([view.buffer for view in self.arrays.values()])
        with self.reporting():
            arguments = [*self.arguments, *self._geometry]
            self.results = await self.machine.call(self.program, self._function, arguments)
            await self.machine.queue.flush()

    async def finish(self) -> None:
        with self.reporting():
            await self.machine.finish()

    async def read(self, view: View) -> Array:
        with self.reporting():
            await self.machine.memory.to_host(view.buffer)
            array = view.numpy()
        return array.astype(np.float16) if view.buffer.element == "f16" else array

    async def everything(self) -> dict[str, Array]:
        """Each array argument as it ends, and each result."""
        found = {name: await self.read(view) for name, view in self.arrays.items()}
        for number, (type, value) in enumerate(zip(self.result_types, self.results, strict=False)):
            if isinstance(value, int | float):
                found[f"result{number}"] = np.array(value, HOST_DTYPES[name_of(type)])
        return found

    async def close(self) -> None:
        """Arrays that were read stay valid, and no more can be read."""
        self.machine.release()
        with self.reporting():
            await self.machine.queue.close()

    @property
    def arrays(self) -> dict[str, View]:
        """Those that are still allocated, under the names `arg0`, `result0` and so on."""
        named = [(f"arg{n}", value) for n, value in enumerate(self.arguments)]
        named += [(f"result{n}", value) for n, value in enumerate(self.results)]
        return {name: v for name, v in named if isinstance(v, View) and not v.buffer.is_freed}

    @property
    def result_types(self) -> Sequence[Attribute]:
        return self._function.function_type.outputs.data

    def described_results(self) -> list[dict[str, str]]:
        described = []
        for type, value in zip(self.result_types, self.results, strict=False):
            if isinstance(value, View):
                text = f"an array of shape {list(value.sizes)}"
            else:
                text = "a token" if value is None else exactly(value, name_of(element_of(type)))
            described.append({"type": str(type), "text": text})
        return described

    def take_notes(self) -> list[Diagnostic]:
        notes, self.machine.notes = self.machine.notes, []
        return notes

    def _rotate(self) -> None:
        """An entry that returns its arrays in another order gets them back in that order."""
        returned = [value for value in self.results if isinstance(value, View)]
        places = [at for at, value in enumerate(self.arguments) if value in returned]
        types = self._function.function_type
        wanted = [types.inputs.data[at] for at in places]
        pairs = zip(types.outputs, self.results, strict=False)
        if len(set(returned)) == len(places) and wanted == [
            t for t, v in pairs if isinstance(v, View)
        ]:
            for at, view in zip(places, returned, strict=True):
                self.arguments[at] = view


def _refuse_absolute_offsets(program: Lowered) -> None:
    for op in walk(program.module):
        if op.name in ("memref.reinterpret_cast", "memref.extract_strided_metadata"):
            raise error(
                op,
                "this counts from the start of an allocation, and some arguments overlap without "
                "starting together. Pass a copy of one, or give their types a dynamic offset.",
            )


def _geometry(entry: Entry, grid: Sequence[int] | None, block: Sequence[int] | None) -> list[int]:
    for sizes in (grid, block):
        if sizes is not None and (
            np.ndim(sizes) != 1 or any(not isinstance(n, Integral) for n in sizes)
        ):
            raise Fault(f"a grid or a block is a list of whole numbers, not {sizes!r}.")
    grid, block = (None if sizes is None else list(sizes) for sizes in (grid, block))
    if not entry.is_kernel:
        if grid or block:
            raise Fault(
                f"@{entry.name} makes its own launches. Only a lone gpu.func takes a grid or block."
            )
        return []
    grid, block = grid or entry.grid, block or entry.block
    if not grid and not block:
        raise Fault(
            f"nothing launches the kernel @{entry.name}, so it needs a grid and a block: "
            "give --grid X,Y,Z and --block X,Y,Z."
        )
    if max(len(grid or ()), len(block or ())) > 3:
        raise Fault("a grid and a block have at most three sizes each.")
    return [int(size) for each in (grid, block) for size in [*(each or ()), 1, 1, 1][:3]]
