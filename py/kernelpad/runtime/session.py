"""One entry with its arguments, to be called once or again and again."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from numbers import Integral
from typing import Any

import numpy as np

from kernelpad.executable.code import Executable
from kernelpad.executable.signature import Extent, Interface
from kernelpad.executable.target import Target
from kernelpad.ir.diagnostics import (
    Diagnostic,
    Fault,
    KernelpadError,
    OwnFault,
    error,
    owning_faults,
)
from kernelpad.ir.limits import MAX_OUTPUT
from kernelpad.ir.types import COMPLEX_PARTS, held_as
from kernelpad.runtime import host
from kernelpad.runtime.binding import bind
from kernelpad.runtime.buffers import HOST_DTYPES, Array, View
from kernelpad.runtime.device import DeviceError
from kernelpad.runtime.formatting import exactly
from kernelpad.runtime.machine import Machine
from kernelpad.runtime.stated import as_stated, stated_number, stated_shape
from kernelpad.runtime.target import target_of

# What WebGPU says when a command of ours was wrong, and when the device was at fault.
_INVALID = re.compile(r"valid|shader|wgsl|pipeline", re.IGNORECASE)
_EXHAUSTED = re.compile(
    r"out ?of ?(?:\w+ )?memory|not enough memory|out_of_\w*memory", re.IGNORECASE
)
_LOST = re.compile(r"\blost\b", re.IGNORECASE)


# Gives the executable for a call with these arrays and numbers.
Specializer = Callable[[Sequence[Any], Target], Executable]


def extents_of(arguments: Sequence[Any]) -> list[Any]:
    """The arguments, with each array as only where it lies."""
    numbers: dict[object, int] = {}
    return [
        Extent(numbers.setdefault(v.buffer, len(numbers)), *v[1:], v.buffer.layout)
        if isinstance(v, View)
        else v
        for v in arguments
    ]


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
        machine: Machine,
        entry: Interface,
        specialize: Specializer,
        given: Sequence[Any],
        grid: Sequence[int] | None = None,
        block: Sequence[int] | None = None,
        *,
        copy: bool = False,
    ) -> None:
        """`given` has an array, a number or None for each argument, as far as it goes."""
        self.machine, self.entry, self.specialize = machine, entry, specialize
        self.results: list[Any] = []
        self.may_use_subgroups = self.may_use_f16 = False
        self.is_sound = True  # False if a call has failed, or was cut off.
        self.rotates = True  # False if the caller hands results back itself.
        self.changing = frozenset[int]()  # The positions of numbers that no code is to be made for.
        self._executable: Executable | None = None
        with self.reporting():
            self._geometry = geometry_of(entry, grid, block)
            machine.budget.admit_defaults(entry, given)
            self.arguments = bind(machine, entry, given, copy=copy)

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Makes every failure a `KernelpadError`."""
        with owning_faults():
            try:
                yield
            except DeviceError as failure:
                self.is_sound = False
                raise explained(self.machine, self.entry, failure) from None
            except Fault as fault:
                raise error(self.entry, str(fault)) from None
            except MemoryError:
                message = (
                    "these arrays are over the limit of the memory there is. Use smaller ones."
                )
                raise error(self.entry, message) from None

    @property
    def is_repeatable(self) -> bool:
        """True if another such call would come to the commands that the last one sent."""
        executable, queue = self._executable, self.machine.queue
        return bool(executable and executable.is_repeatable and queue.batches)

    async def executable(self) -> Executable:
        """For the arguments as they are now."""
        with self.reporting():
            target = await target_of(
                self.machine.queue.device, subgroups=self.may_use_subgroups, f16=self.may_use_f16
            )
            known = [
                each if isinstance(each, Extent) or at not in self.changing else None
                for at, each in enumerate(extents_of(self._operands()))
            ]
            return self.specialize(known, target)

    def drop_results(self) -> None:
        self.results = []
        self.machine.free_all_but([view.buffer for view in self.arrays.values()])

    async def call(self) -> None:
        """Returns once everything is submitted."""
        machine, self.is_sound = self.machine, False
        self._rotate()
        self.drop_results()
        if (executable := await self.executable()) is not self._executable:
            machine.budget.forecast(executable)
            if machine.shifted:
                _refuse_absolute_offsets(executable)
            machine.notes += executable.notes
        self._executable = executable
        with self.reporting():
            self.results = self._joined(await host.call(machine, executable, self._operands()))
            await machine.queue.flush()

    def _operands(self) -> list[Any]:
        """The core takes and gives the imaginary parts of numbers after all the other values."""
        imaginary = [each.imag for each in self.arguments if isinstance(each, complex)]
        others = (each.real if isinstance(each, complex) else each for each in self.arguments)
        return [*others, *imaginary, *self._geometry]

    def _joined(self, values: list[Any]) -> list[Any]:
        for at, result in reversed([*enumerate(self.entry.results)]):
            if result.stated in COMPLEX_PARTS and not result.is_array:
                values[at] = complex(values[at], values.pop())
        return values

    async def finish(self) -> None:
        with self.reporting():
            await self.machine.finish()
        self.is_sound = True

    async def read(self, view: View) -> Array:
        with self.reporting():
            await self.machine.memory.to_host(view.buffer)
            array = view.numpy()
        return array.astype(np.float16) if view.buffer.element == "f16" else array

    async def contents(self) -> dict[str, Array]:
        """Each array argument as it ends, and each result, as the core holds them."""
        found = {name: await self.read(view) for name, view in self.arrays.items()}
        for number, (_, element, value) in enumerate(self.typed_results):
            if isinstance(value, int | float | complex):
                parts = [value.real, value.imag] if isinstance(value, complex) else value
                found[f"result{number}"] = np.array(parts, HOST_DTYPES[element])
        return found

    async def everything(self) -> dict[str, Array]:
        """As `contents`, in the types that the program states."""
        return self.as_stated(await self.contents())

    def as_stated(self, contents: Mapping[str, Array]) -> dict[str, Array]:
        return {name: as_stated(array, self.stated(name)) for name, array in contents.items()}

    def stated(self, name: str) -> str:
        """The element of `arg0`, `result0` and so on, as the program's text has it."""
        if name.startswith("arg"):
            return self.entry.parameters[int(name.removeprefix("arg"))].stated
        number, declared = int(name.removeprefix("result")), self.entry.results
        # A function that is also called gives each lane of a vector as a result of its own.
        if len(declared) == len(self.results) and held_as(stated := declared[number].stated):
            return stated
        return self.typed_results[number][1]

    def number(self, at: int) -> Any:
        """A result that is no array, as the program's text has it."""
        return stated_number(self.results[at], self.stated(f"result{at}"))

    @property
    def arrays(self) -> dict[str, View]:
        """Those that are still allocated, under the names `arg0`, `result0` and so on."""
        named = [(f"arg{n}", value) for n, value in enumerate(self.arguments)]
        named += [(f"result{n}", value) for n, value in enumerate(self.results)]
        return {name: v for name, v in named if isinstance(v, View) and not v.buffer.is_freed}

    @property
    def stored_to(self) -> list[str]:
        """The names of those that the program has written."""
        is_stored_to = self.machine.memory.is_stored_to
        return [name for name, view in self.arrays.items() if is_stored_to(view.buffer)]

    @property
    def typed_results(self) -> list[tuple[str, str, Any]]:
        """Each with its type, and that of its elements."""
        if not self._executable:
            return []
        entry = self._executable.functions[0]
        return [*zip(entry.result_types, entry.result_elements, self.results, strict=False)]

    async def lone_numbers(self) -> dict[str, Array]:
        """The results that are arrays of no axes."""
        views = {f"result{at}": v for at, v in enumerate(self.results) if isinstance(v, View)}
        lone = (name for name, v in views.items() if not stated_shape(v.sizes, self.stated(name)))
        return self.as_stated({name: await self.read(views[name]) for name in lone})

    def described_results(self, known: Mapping[str, Array]) -> list[dict[str, str]]:
        """An array of no axes shows as a number, if it is among those `known`."""
        described = []
        for at, (type, element, value) in enumerate(self.typed_results):
            stated, declared = self.stated(f"result{at}"), self.entry.results
            is_tensor = len(declared) == len(self.results) and declared[at].type[:6] == "tensor"
            if is_tensor or stated != element:
                type = declared[at].type
            array = known.get(f"result{at}")
            if isinstance(value, View) and array is not None and not array.ndim:
                text = exactly(array.item(), stated)
            elif isinstance(value, View):
                text = f"an array of shape {list(stated_shape(value.sizes, stated))}"
            else:
                text = "a token" if value is None else exactly(self.number(at), stated)
            described.append({"type": type, "text": text})
        return described

    def take_notes(self) -> list[Diagnostic]:
        notes, self.machine.notes = self.machine.notes, []
        return notes

    def _rotate(self) -> None:
        """An entry that returns its arrays in another order gets them back in that order."""
        returned = [value for value in self.results if isinstance(value, View)]
        places = [at for at, value in enumerate(self.arguments) if value in returned]
        if not (self.rotates and self._executable) or len(set(returned)) != len(places):
            return
        wanted = [self._executable.functions[0].parameter_types[at] for at in places]
        if wanted == [type for type, _, value in self.typed_results if isinstance(value, View)]:
            for at, view in zip(places, returned, strict=True):
                self.arguments[at] = view


def explained(machine: Machine, entry: Interface, failure: DeviceError) -> KernelpadError:
    placed, text = machine.launcher.explain(failure), str(failure)
    if _EXHAUSTED.search(text):
        return error(
            entry,
            "these arrays are over the limit of the GPU's memory. Use smaller ones, or close "
            f"other programs that use it. {placed.diagnostic.message}",
        )
    if not _LOST.search(text) and (failure.pipeline is not None or _INVALID.search(text)):
        return OwnFault(placed.diagnostic.message, placed.diagnostic.line)
    return placed


def _refuse_absolute_offsets(executable: Executable) -> None:
    tops = (each for function in executable.functions for each in function.body.instructions)
    for op in (inner for top in tops for inner in top.walk()):
        if op.name in ("memref.reinterpret_cast", "memref.extract_strided_metadata"):
            raise error(
                op,
                "this counts from the start of an allocation, and some arguments overlap without "
                "starting together. Pass a copy of one, or give their types a dynamic offset.",
            )


def geometry_of(
    entry: Interface, grid: Sequence[int] | None, block: Sequence[int] | None
) -> list[int]:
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
