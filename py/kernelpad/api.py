"""The Python front door. Import these names from `kernelpad`.

Compiling must not import NumPy, so the runtime is imported only where it is used.
"""

import os
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from io import StringIO
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from xdsl.dialects.builtin import ModuleOp
from xdsl.printer import Printer

from kernelpad.blame import LOCAL_SITE, linking_faults
from kernelpad.compiler import Compiled, compile_text
from kernelpad.executable.profile import Profile
from kernelpad.executable.signature import ArrayParameter
from kernelpad.ir.diagnostics import Diagnostic, Fault, KernelpadError, error
from kernelpad.ir.limits import DEFAULT_MEMORY
from kernelpad.ir.unit import Explanation, Options
from kernelpad.jax_stages import Calling, from_jax
from kernelpad.read.entries import Entry
from kernelpad.read.locations import traced, with_python_line

if TYPE_CHECKING:
    from kernelpad.calls.local import Outcome
    from kernelpad.lab.plugins import Plugin
    from kernelpad.lab.run import Passes
    from kernelpad.runtime.resident import Resident

Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
# Threads take turns: a device has one queue, and a run compiles into its program.
_turn = threading.RLock()


def _forget_other_threads() -> None:
    global _turn
    _turn = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_other_threads)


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


class DeviceArray:
    """An array that stays on the GPU between runs. Made by `to_device`, or by `keep=True`."""

    def __init__(self, resident: "Resident") -> None:
        self._resident = resident

    @property
    def shape(self) -> tuple[int, ...]:
        return self._resident.shape

    @property
    def dtype(self) -> Any:
        return self._resident.dtype

    def numpy(self) -> Any:
        """A copy of it as it is now."""
        from kernelpad.runtime.device import DeviceError

        try:
            with _turn:
                return self._resident.read()
        except (Fault, DeviceError) as failure:
            raise error(None, str(failure)) from None

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        if copy is False:
            raise ValueError("a DeviceArray cannot become a NumPy array without a copy.")
        return self.numpy().astype(dtype or self.dtype, copy=False)

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy or a pickle has contents of its own."""
        return to_device, (self.numpy(),)

    def __repr__(self) -> str:
        return f"DeviceArray(shape={self.shape}, dtype={self.dtype})"


def to_device(array: Any) -> DeviceArray:
    """Takes a copy, which goes to the GPU with the first run that is given it."""
    import numpy as np

    from kernelpad.runtime.foreign import to_numpy
    from kernelpad.runtime.resident import Resident
    from kernelpad.runtime.stated import dtype_kind

    try:
        given = array.numpy() if isinstance(array, DeviceArray) else to_numpy(array, "to_device")
    except Fault as fault:
        raise TypeError(str(fault)) from None
    copy = np.array(given, order="C")
    if dtype_kind(copy.dtype) not in "biufc":
        raise TypeError(f"to_device takes booleans or numbers, not {copy.dtype}.")
    return DeviceArray(Resident(copy))


class _Pipeline(NamedTuple):
    """As a link has it."""

    passes: str
    python: str


_NO_PIPELINE = _Pipeline("", "")


class Program:
    """Made by `kernelpad.compile`."""

    def __init__(
        self,
        compiled: Compiled,
        calling: Calling | None = None,
        pipeline: _Pipeline | None = _NO_PIPELINE,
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
        with _turn:
            return tuple(traced(each, self._compiled.text) for each in diagnostics)

    @property
    def explanations(self) -> tuple[Explanation, ...]:
        """How each loop runs, and why, in order of line."""
        text, found = self._compiled.text, self._compiled.explanations
        with _turn:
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

        _require("device", device, "gpu", "cpu")
        _require_positive("memory", memory)
        if profile and (check or device == "cpu"):
            raise ValueError('profile times a plain run on the GPU. Drop check and device="cpu".')
        if not isinstance(entry, str | None):
            raise ValueError(f"entry must be a function's name, not {entry!r}.")
        compiled, chosen = self._compiled, self._compiled.entry(entry)
        calling = self._calling if chosen.name == "main" else None
        settings = {**_fault_fields(compiled.options), "entry": entry, "grid": grid, "block": block}
        values = _in_order(chosen, calling, arguments, named)
        with _turn, linking_faults(compiled.text, settings):
            given = _taken(chosen, values)
            if check or device == "cpu":
                done = self._run_from_host(chosen, given, grid, block, device, check, keep, memory)
            else:
                done = run_on_gpu(compiled, chosen, given, grid, block, keep, memory, profile)
        stdout, results, dispatches, notes, times = done
        outputs, results = calling.outputs if calling else None, _wrapped(results, values)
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
        settings = {**_fault_fields(compiled.options), "entry": entry, "grid": grid, "block": block}
        values = _in_order(chosen, calling, arguments, named)
        with _turn, linking_faults(compiled.text, settings):
            given = _fetched(chosen, _taken(chosen, values))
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

        arrays = _fetched(entry, given)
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
        with _blaming(entry):
            narrow_f64 = device == "gpu" and self._compiled.options.f64 == "f32"
            write_back(entry, arrays, {name: finals[name] for name in stored_to}, narrow_f64)
        for parameter, value, array in zip(entry.parameters, given, arrays, strict=False):
            if isinstance(value, Resident) and is_by_reference(parameter):
                value.write(array.copy())  # A result may be a view of `array`.
        results = (to_device(v) if keep and isinstance(v, np.ndarray) else v for v in results)
        return Outcome(stdout, [*results], dispatches, notes)


@contextmanager
def _blaming(entry: Entry) -> Iterator[None]:
    try:
        yield
    except Fault as fault:
        raise error(entry.function, str(fault)) from None


def _in_order(
    entry: Entry, calling: Calling | None, arguments: Sequence[Any], named: Mapping[str, Any]
) -> list[Any]:
    from kernelpad.runtime.matching import listed, positions_by_name

    names = [parameter.name for parameter in entry.parameters]
    if calling:
        with _blaming(entry):
            arguments, named = calling.flatten(arguments, named, names)
    values = dict(enumerate(arguments))
    positions = positions_by_name(entry.parameters) if named else {}
    for name, value in named.items():
        if name not in positions:
            raise TypeError(
                f"run has no option {name}, and the arguments of @{entry.name} are: "
                f"{listed(names, 24) or 'none'}."
            )
        if values.get(positions[name]) is not None:
            raise TypeError(f"{name} is given twice.")
        values[positions[name]] = value
    return [values.get(position) for position in range(max(values, default=-1) + 1)]


def _taken(entry: Entry, values: Sequence[Any]) -> list[Any]:
    """As the runtime takes them. It is the one to refuse any that are too many."""
    from kernelpad.runtime.foreign import as_argument

    with _blaming(entry):
        return [
            value._resident if isinstance(value, DeviceArray) else as_argument(parameter, value)
            for parameter, value in zip(entry.parameters, values, strict=False)
        ] + list(values[len(entry.parameters) :])


def _fetched(entry: Entry, given: Sequence[Any]) -> list[Any]:
    from kernelpad.runtime.resident import Resident

    arrays: dict[int, Any] = {}
    with _blaming(entry):
        for parameter, value in zip(entry.parameters, given, strict=False):
            if isinstance(value, Resident) and isinstance(parameter, ArrayParameter):
                value.check(parameter)
                arrays[id(value)] = value.read()
    return [arrays.get(id(value), value) for value in given]


def _wrapped(results: Sequence[Any], arguments: Sequence[Any]) -> tuple[Any, ...]:
    """A device array that is passed in and returned is the same object."""
    from kernelpad.runtime.resident import Resident

    known = {each._resident: each for each in arguments if isinstance(each, DeviceArray)}
    return tuple(
        known.setdefault(value, DeviceArray(value)) if isinstance(value, Resident) else value
        for value in results
    )


def _require(name: str, value: object, *choices: str) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r}.")


def _require_positive(name: str, value: object) -> None:
    if not isinstance(value, Integral) or value < 1:
        raise ValueError(f"{name} must be a whole number above 0, not {value!r}.")


def _link_fields(options: Options) -> dict[str, Any]:
    return {"float": options.float, "f64": options.f64, "part": options.part}


def _fault_fields(options: Options) -> dict[str, Any]:
    """What a pipeline made shows a fault without anybody's Python."""
    made = {"source": options.rewritten.text, "part": None} if options.rewritten else {}
    return _link_fields(options) | made


def compile(
    text: str | ModuleOp | Any,
    *,
    float: Literal["relaxed", "strict"] = "relaxed",
    f64: Literal["exact", "f32"] = "exact",
    part: int | None = None,
    passes: "Passes" = "",
    plugins: Paths = (),
) -> Program:
    """Takes MLIR text, an xDSL module, or JAX's `Lowered` or `Exported`.

    Raises `KernelpadError` if the program is refused.
    `part`, from 1, chooses among the programs of a text with `// -----` lines or several dumps.
    `passes` run first: a pipeline's text, xDSL `ModulePass` objects, or a list of both. `plugins`
    are Python files, whose passes and dialects are registered.
    """
    _require("float", float, "relaxed", "strict")
    _require("f64", f64, "exact", "f32")
    if part is not None:
        _require_positive("part", part)
    make = partial(
        _compile_text, options=Options(float, f64, part=part), passes=passes, plugins=plugins
    )
    spelled = _spelled(passes, plugins)
    if isinstance(text, ModuleOp):
        return Program(_compile_module(text, make), None, spelled)
    if isinstance(text, str):
        return Program(make(text), None, spelled)
    if staged := from_jax(text):
        return Program(make(staged[0]), staged[1], spelled)
    raise TypeError(
        "compile takes a str, an xDSL ModuleOp, or what jax.jit(f).lower(...) or jax.export gives, "
        f"not a {type(text).__name__}."
    )


def parse(text: str, *, part: int | None = None, plugins: Paths = ()) -> ModuleOp:
    """The text as a verified xDSL module, each op with its line. Raises `KernelpadError`."""
    from kernelpad.lab import run

    if not isinstance(text, str):
        raise TypeError(f"parse takes a str, not a {type(text).__name__}.")
    if part is not None:
        _require_positive("part", part)
    with _turn, linking_faults(text, {"part": part}):
        return run.parse(text, _read_plugins(plugins), part)


def _read_plugins(paths: Paths) -> list["Plugin"]:
    from kernelpad.lab.plugins import Plugin

    return [*map(Plugin.from_file, [paths] if isinstance(paths, str | os.PathLike) else paths)]


def _spelled(passes: "Passes", plugins: Paths) -> _Pipeline | None:
    """None if it takes more than a text and one file."""
    files = [plugin.text for plugin in _read_plugins(plugins)] if plugins else []
    steps = passes if isinstance(passes, list | tuple) else [passes or ""]
    texts = [step for step in steps if isinstance(step, str)]
    is_text = len(texts) == len(steps) and len(files) <= 1
    return _Pipeline(",".join(filter(None, texts)), "".join(files)) if is_text else None


def _unpickled(
    text: str, options: Options, calling: Calling | None, pipeline: _Pipeline | None
) -> Program:
    return Program(_compile_text(text, options), calling, pipeline)


def _compile_text(
    text: str, options: Options, passes: "Passes" = "", plugins: Paths = ()
) -> Compiled:
    if passes or plugins:
        from kernelpad.lab.run import apply_pipeline

        with _turn:
            stages = apply_pipeline(text, passes or "", _read_plugins(plugins), options)
        options = replace(options, rewritten=stages[-1].rewritten)
    with _turn, linking_faults(text, _fault_fields(options)):
        return compile_text(text, options)


def _compile_module(module: ModuleOp, make: Callable[[str], Compiled]) -> Compiled:
    """By way of text, which gives its ops lines: those of `print(module)`.

    xDSL prints a few ops in a syntax of its own, so the generic form is the second try.
    """
    try:
        return make(str(module))
    except KernelpadError as refusal:
        Printer(generic := StringIO(), print_generic_format=True).print_op(module)
        try:
            return make(generic.getvalue())
        except KernelpadError:
            raise refusal from None
