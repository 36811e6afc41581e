"""A compiled program, and what a run of it gives."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from kernelpad.api.arguments import (
    blaming,
    fetched,
    in_order,
    require,
    require_positive,
    taken,
    wrapped,
)
from kernelpad.api.arrays import to_device
from kernelpad.api.turns import turn
from kernelpad.blame import LOCAL_SITE, linking_faults
from kernelpad.compiler import Compiled, compile_text
from kernelpad.executable.profile import Profile
from kernelpad.ir.diagnostics import Diagnostic, Fault, KernelpadError
from kernelpad.ir.limits import DEFAULT_MEMORY
from kernelpad.ir.unit import Explanation, Options
from kernelpad.jax_stages import Calling
from kernelpad.read.entries import Entry
from kernelpad.read.locations import traced, with_python_line

if TYPE_CHECKING:
    from kernelpad.calls.local import Outcome


@dataclass(frozen=True)
class Result:
    stdout: str
    """What the program printed."""
    results: tuple[Any, ...]
    """What the entry returned: numbers and arrays."""
    dispatches: int
    diagnostics: tuple[Diagnostic, ...]
    """Warnings and notes from the run."""
    _outputs: Any = field(default=None, repr=False, compare=False)
    profile: Profile | None = field(default=None, repr=False, compare=False)
    """With `profile=True`, each kernel's GPU time. It prints as a table."""

    @property
    def value(self) -> Any:
        """What the function returns: a JAX function's own tree, else None, one value or a tuple."""
        if self._outputs is not None:
            return self._outputs.unflatten(self.results)
        return self.results if len(self.results) > 1 else next(iter(self.results), None)


class Pipeline(NamedTuple):
    """As a link has it."""

    passes: str
    python: str


_NO_PIPELINE = Pipeline("", "")


class Program:
    """Made by `kernelpad.compile`."""

    def __init__(
        self,
        compiled: Compiled,
        calling: Calling | None = None,
        pipeline: Pipeline | None = _NO_PIPELINE,
    ) -> None:
        self._compiled, self._calling, self._pipeline = compiled, calling, pipeline

    def __reduce__(self) -> tuple[Any, ...]:
        """It is pickled as its text, so that it can go to another process."""
        return _unpickled, (
            self._compiled.text,
            self._compiled.options,
            self._calling,
            self._pipeline,
        )

    @property
    def passes(self) -> str | None:
        """The text of its pipeline, or None if that needed Python of the caller's."""
        return self._pipeline.passes if self._pipeline and not self._pipeline.python else None

    def link(self, base: str = LOCAL_SITE) -> str:
        """Opens it in the playground at `base`, with its options, its pipeline and its plugin.

        A link cannot hold pass objects or several plugins, so then it has the IR that they made.
        """
        from kernelpad.link import make_link

        text, options = self._compiled.text, self._compiled.options
        fields = _link_fields(options) | (self._pipeline._asdict() if self._pipeline else {})
        if self._pipeline is None and options.rewritten:
            text, fields["part"] = options.rewritten.text, None
        return make_link(text, base, **{name: value for name, value in fields.items() if value})

    def _repr_html_(self) -> str:
        from kernelpad.notebook import program_html

        passes = self._pipeline.passes if self._pipeline else None
        text = self._compiled.text
        return program_html(text, passes, self.wgsl, self.explanations, self.diagnostics)

    @property
    def wgsl(self) -> str:
        """One WGSL module, with an entry point for each kernel."""
        return self._compiled.wgsl.text

    @property
    def diagnostics(self) -> tuple[Diagnostic, ...]:
        """Warnings and notes from compiling."""
        return self._traced(self._compiled.diagnostics)

    def _traced(self, diagnostics: Sequence[Diagnostic]) -> tuple[Diagnostic, ...]:
        with turn():
            return tuple(traced(each, self._compiled.text) for each in diagnostics)

    @property
    def explanations(self) -> tuple[Explanation, ...]:
        """How each loop runs, and why, in order of line."""
        text, found = self._compiled.text, self._compiled.explanations
        with turn():
            return tuple(
                replace(each, text=with_python_line(each.text, each.line, text))
                for each in sorted(found, key=lambda each: (each.line, each.column))
            )

    def run(
        self,
        /,
        *arguments: Any,
        entry: str | None = None,
        grid: Sequence[int] | None = None,
        block: Sequence[int] | None = None,
        device: Literal["gpu", "cpu"] = "gpu",
        check: bool = False,
        keep: bool = False,
        memory: int = DEFAULT_MEMORY,
        profile: bool = False,
        **named: Any,
    ) -> Result:
        """Runs the entry and waits for the device. Arrays given for memrefs are updated in place.

        Arguments go by position or by name, or for a program from JAX as they went to JAX.
        An argument that is left out, or None, takes its default. A lone `gpu.func` needs `grid`
        and `block`. `check` looks for faults on the CPU, then compares the GPU with it. `keep`
        returns arrays as `DeviceArray`. `memory` limits the bytes of the program's own arrays.
        `profile` times each kernel. Raises `KernelpadError` if the run or the check fails.
        """
        from kernelpad.calls.local import run_on_gpu

        require("device", device, "gpu", "cpu")
        require_positive("memory", memory)
        if profile and (check or device == "cpu"):
            raise ValueError('profile times a plain run on the GPU. Drop check and device="cpu".')
        if not isinstance(entry, str | None):
            raise ValueError(f"entry must be a function's name, not {entry!r}.")
        compiled, chosen = self._compiled, self._compiled.entry(entry)
        calling = self._calling if chosen.name == "main" else None
        settings = {**fault_fields(compiled.options), "entry": entry, "grid": grid, "block": block}
        values = in_order(chosen, calling, arguments, named)
        with turn(), linking_faults(compiled.text, settings):
            given = taken(chosen, values)
            if check or device == "cpu":
                done = self._run_from_host(chosen, given, grid, block, device, check, keep, memory)
            else:
                done = run_on_gpu(compiled, chosen, given, grid, block, keep, memory, profile)
        stdout, results, dispatches, notes, times = done
        outputs, results = calling.outputs if calling else None, wrapped(results, values)
        return Result(stdout, results, dispatches, self._traced(notes), outputs, times)

    def export(
        self,
        path: str | os.PathLike[str],
        /,
        *arguments: Any,
        entry: str | None = None,
        grid: Sequence[int] | None = None,
        block: Sequence[int] | None = None,
        **named: Any,
    ) -> tuple[Path, ...]:
        """Writes the entry as an ES module, with its other files beside it. Gives their paths.

        Arguments go as for `run`. A number is fixed in the module, and so is the shape of an array,
        for which a tuple of sizes will do. What is left out, or None, stays free.
        A name in .html gets one page that plays, and the arguments are what it starts with.
        """
        from kernelpad.export.files import check_name, files_of
        from kernelpad.runtime.files import replacing

        try:
            check_name((path := Path(path)).name)
        except Fault as fault:
            raise ValueError(str(fault)) from None
        compiled, chosen = self._compiled, self._compiled.entry(entry)
        calling = self._calling if chosen.name == "main" and (arguments or named) else None
        settings = {**fault_fields(compiled.options), "entry": entry, "grid": grid, "block": block}
        values = in_order(chosen, calling, arguments, named)
        with turn(), linking_faults(compiled.text, settings):
            given = fetched(chosen, taken(chosen, values))
            files = files_of(compiled, chosen, path.name, given, grid, block)
        for name, contents in reversed(files.items()):  # The module only if the rest is there.
            with replacing(path.with_name(name)) as file:
                file.write(contents)
        return tuple(map(path.with_name, files))

    def _run_from_host(
        self,
        entry: Entry,
        given: Sequence[Any],
        grid: Sequence[int] | None,
        block: Sequence[int] | None,
        device: Literal["gpu", "cpu"],
        is_checked: bool,
        keep: bool,
        memory: int,
    ) -> "Outcome":
        """The reference needs the contents of device arrays on the host."""
        import numpy as np

        from kernelpad.calls.local import LocalRun, Outcome
        from kernelpad.check.run import check
        from kernelpad.runtime.binding import is_by_reference
        from kernelpad.runtime.local_device import local_device
        from kernelpad.runtime.resident import Resident
        from kernelpad.runtime.steps import complete
        from kernelpad.runtime.write_back import write_back

        arrays = fetched(entry, given)
        if is_checked:
            report = complete(
                check(
                    self._compiled, entry, arrays, local_device(device), grid, block, memory=memory
                )
            )
            if errors := [each for each in report.diagnostics if each.severity == "error"]:
                failure = KernelpadError(errors[0])
                for other in errors[1:]:
                    failure.add_note(str(traced(other, self._compiled.text)))
                raise failure
            stdout, results, dispatches = report.stdout, report.values, report.dispatches
            finals, stored_to, notes = report.finals, report.stored_to, report.diagnostics
        else:
            with LocalRun(
                self._compiled, entry, arrays, grid, block, where="cpu", memory=memory
            ) as run:
                run.call()
                finals, results, dispatches = run.everything(), run.results(), 0
                stdout, notes = run.output.take(), run.session.take_notes()
                stored_to = run.session.stored_to
        with blaming(entry):
            narrow_f64 = device == "gpu" and self._compiled.options.f64 == "f32"
            write_back(entry, arrays, {name: finals[name] for name in stored_to}, narrow_f64)
        for parameter, value, array in zip(entry.parameters, given, arrays, strict=False):
            if isinstance(value, Resident) and is_by_reference(parameter):
                value.write(array.copy())  # A result may be a view of `array`.
        results = (to_device(v) if keep and isinstance(v, np.ndarray) else v for v in results)
        return Outcome(stdout, [*results], dispatches, notes)


def _link_fields(options: Options) -> dict[str, Any]:
    return {"float": options.float, "f64": options.f64, "part": options.part}


def fault_fields(options: Options) -> dict[str, Any]:
    """What a pipeline made shows a fault without anybody's Python."""
    made = {"source": options.rewritten.text, "part": None} if options.rewritten else {}
    return _link_fields(options) | made


def _unpickled(
    text: str, options: Options, calling: Calling | None, pipeline: Pipeline | None
) -> Program:
    return Program(compile_plain(text, options), calling, pipeline)


def compile_plain(text: str, options: Options) -> Compiled:
    """Any pipeline has run already."""
    with turn(), linking_faults(text, fault_fields(options)):
        return compile_text(text, options)
