"""One entry with its arguments, to be called once or again and again."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from kernelpad.compiler import Compiled
from kernelpad.core.diagnostics import Diagnostic, Fault, error
from kernelpad.core.types import element_of, name_of
from kernelpad.frontend.entries import ArrayParameter, Entry
from kernelpad.frontend.memref import agree
from kernelpad.runtime.arguments import check_array, check_scalar, describe_default, preset_array
from kernelpad.runtime.buffers import Array, View
from kernelpad.runtime.device import Device, DeviceError
from kernelpad.runtime.formatting import exactly
from kernelpad.runtime.machine import Machine

MAX_OUTPUT = 64 << 20  # Characters kept in memory.


class Output:
    """Collects what a program prints."""

    def __init__(self) -> None:
        self._pieces: list[str] = []
        self._length = 0

    def write(self, text: str) -> None:
        self._length += len(text)
        if self._length > MAX_OUTPUT:
            raise Fault(f"the output is over the limit of {MAX_OUTPUT} characters. Print less.")
        self._pieces.append(text)

    def take(self) -> str:
        text, self._pieces, self._length = "".join(self._pieces), [], 0
        return text


class Session:
    def __init__(
        self,
        compiled: Compiled,
        entry: Entry,
        given: Sequence[Any],
        device: Device,
        print: Callable[[str], object],
        grid: Sequence[int] | None = None,
        block: Sequence[int] | None = None,
    ) -> None:
        """`given` has an array, a number or None for each argument, as far as it goes."""
        self.entry = entry
        self.machine = Machine(compiled, device, print)
        self.results: list[Any] = []
        self._compiled = compiled
        self._function = compiled.host_function(entry)
        with self.reporting():
            self._geometry = _geometry(entry, grid, block)
            self.arguments = self._bind(given)

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Makes every failure a `KernelpadError`."""
        try:
            yield
        except DeviceError as failure:
            raise self.machine.launcher.explain(failure) from None
        except Fault as fault:
            raise error(self.entry.function, str(fault)) from None
        except MemoryError:
            message = "there is not enough memory for these arrays. Use smaller ones."
            raise error(self.entry.function, message) from None

    async def call(self) -> None:
        """Returns once everything is submitted."""
        self._rotate()
        self.results = []
        self.machine.free_all_but([view.buffer for view in self.arrays.values()])
        with self.reporting():
            arguments = [*self.arguments, *self._geometry]
            self.results = await self.machine.call(self._compiled, self._function, arguments)
            await self.machine.queue.flush()

    async def finish(self) -> None:
        with self.reporting():
            await self.machine.finish()

    async def read(self, view: View) -> Array:
        with self.reporting():
            array = await self.machine.memory.read(view)
        return array.astype(np.float16) if view.buffer.element == "f16" else array

    async def close(self) -> None:
        with self.reporting():
            await self.machine.queue.close()

    @property
    def arrays(self) -> dict[str, View]:
        """Those that are still allocated, under the names `arg0`, `result0` and so on."""
        named = [(f"arg{n}", value) for n, value in enumerate(self.arguments)]
        named += [(f"result{n}", value) for n, value in enumerate(self.results)]
        return {name: v for name, v in named if isinstance(v, View) and not v.buffer.is_freed}

    def described_results(self) -> list[dict[str, str]]:
        described = []
        for type, value in zip(self._function.function_type.outputs, self.results, strict=False):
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

    def _bind(self, given: Sequence[Any]) -> list[Any]:
        parameters = self.entry.parameters
        if len(given) > len(parameters):
            raise Fault(f"@{self.entry.name} takes {len(parameters)} arguments, not {len(given)}.")
        values: list[Any] = []
        for position, parameter in enumerate(parameters):
            value = given[position] if position < len(given) else None
            if value is None and not parameter.declared:
                message = f"no value was given, so {describe_default(parameter)}."
                self.machine.notes.append(Diagnostic("note", self.entry.line, 1, message))
            if not isinstance(parameter, ArrayParameter):
                values.append(
                    check_scalar(parameter, parameter.default if value is None else value)
                )
            elif value is None:
                values.append(
                    self._hold(parameter, preset_array(parameter, parameter.default, position))
                )
            else:
                array = check_array(parameter, value)
                values.append(self._twin(parameter, given, values) or self._hold(parameter, array))
        return values

    def _twin(
        self, parameter: ArrayParameter, given: Sequence[Any], values: list[Any]
    ) -> View | None:
        """The same array given twice is one allocation."""
        array = given[len(values)]
        for other, earlier, view in zip(self.entry.parameters, given, values, strict=False):
            if (
                isinstance(other, ArrayParameter)
                and earlier is not None
                and np.shares_memory(array, earlier)
            ):
                is_same = array.__array_interface__ == earlier.__array_interface__
                strides = (parameter.layout or (None, view.strides))[1]
                if is_same and other.element == parameter.element and agree(strides, view.strides):
                    return view
                raise Fault(
                    f"%{other.name} and %{parameter.name} overlap in memory. Pass a copy of one."
                )
        return None

    def _hold(self, parameter: ArrayParameter, array: Array) -> View:
        name, line = f"%{parameter.name}", self.entry.line
        view = self.machine.memory.allocate(
            parameter.element, array.shape, name, line, parameter.layout
        )
        if view.is_whole:
            view.buffer.adopt(array)
        else:
            view.numpy()[...] = array
        view.buffer.on_host = True
        return view


def _geometry(entry: Entry, grid: Sequence[int] | None, block: Sequence[int] | None) -> list[int]:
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
    sizes = [[*(each or ()), 1, 1, 1][:3] for each in (grid, block)]
    if max(len(grid or ()), len(block or ())) > 3:
        raise Fault("a grid and a block have at most three sizes each.")
    return [int(size) for each in sizes for size in each]
