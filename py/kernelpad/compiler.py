"""Takes a text through every stage. Private."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, cast

from xdsl.dialects import func, memref
from xdsl.dialects.builtin import ModuleOp, SymbolRefAttr
from xdsl.ir import Operation

from kernelpad.ir.builder import find, walk
from kernelpad.ir.diagnostics import Diagnostic, Fault, diagnose, error, owning_faults
from kernelpad.ir.dialects import gpu_launch
from kernelpad.ir.launches import launches_in
from kernelpad.ir.nearest import nearest
from kernelpad.ir.passes import Listing, Observer, Pass
from kernelpad.ir.symbols import Function, callee_of, resolve
from kernelpad.ir.unit import Explanation, Options, Unit
from kernelpad.legalize.kernel import Kernel
from kernelpad.legalize.layout import LayoutPlan
from kernelpad.legalize.passes import legalize
from kernelpad.legalize.plain import plain_variant
from kernelpad.legalize.variant import Variant
from kernelpad.lower import passes as lower
from kernelpad.lower.gpu import launcher_name
from kernelpad.read.conventions.externals import identify
from kernelpad.read.entries import Entry, default_entry
from kernelpad.read.parts import describe, parts_of
from kernelpad.read.program import read
from kernelpad.schedule import passes as schedule
from kernelpad.schedule.checks import check_kernels, host_loop_warnings
from kernelpad.schedule.pins import find_pins
from kernelpad.schedule.schedules import Schedule
from kernelpad.wgsl.shader import EntryPoint, print_shader

_DEFAULTS = Options()


@dataclass(frozen=True, eq=False)
class Specialized:
    """One variant of one kernel, as WGSL."""

    kernel: Kernel
    listing: Listing
    entry_point: EntryPoint


@dataclass
class Lowered:
    """A program as far as the core IR, which is all that the CPU reference needs."""

    text: str
    options: Options
    module: ModuleOp
    entries: list[Entry]
    diagnostics: list[Diagnostic]
    explanations: list[Explanation]
    part: int | None = field(default=None, kw_only=True)  # That was read, unless all were.
    # Those of the program's own arrays, and not of the spares that a schedule adds.
    allocations: frozenset[Operation] = field(default=frozenset(), kw_only=True)
    _again: dict[tuple[Options, bool], "Lowered"] = field(default_factory=dict, kw_only=True)

    def again(self, overlaps: frozenset[tuple[str, int, int]], *, for_gpu: bool) -> "Lowered":
        """The same text as one run needs it. Its entries are in the same order."""
        options = replace(self.options, overlaps=overlaps)
        if options == self.options and for_gpu == isinstance(self, Compiled):
            return self
        if (options, for_gpu) not in self._again:
            make = compile_text if for_gpu else lower_text
            self._again[options, for_gpu] = make(self.text, options)
        return self._again[options, for_gpu]

    def entry(self, name: str | None) -> Entry:
        """The entry of that name, or the default one."""
        if name is None:
            found = default_entry(self.entries)
        else:
            found = next((e for e in self.entries if e.name == name.removeprefix("@")), None)
        if found is None:
            raise error(None, self._why_no_entry(name))
        return found

    def _why_no_entry(self, name: str | None) -> str:
        names, parts = [entry.name for entry in self.entries], parts_of(self.text)
        choices = ", ".join(dict.fromkeys(names))
        remedy = f"Choose one of: {choices}." if choices else "Add a func.func @main."
        if name is not None:
            guess = nearest(name, names)
            cause = f"there is no entry {name}." + f" Did you mean {guess}?" * bool(guess)
        elif "main" in names:
            cause = "there is more than one @main."
        else:
            cause = "there is no @main to start in."
        return f"{cause} {remedy}" + (f" {describe(parts)}" if len(parts) > 1 else "")

    def host_function(self, entry: Entry) -> Function:
        if entry.is_kernel:
            return cast(
                Function, resolve(entry.function, SymbolRefAttr(launcher_name(entry.function)))
            )
        return entry.function


@dataclass
class Compiled(Lowered):
    """A program whose module has gone on through scheduling, with its kernels as WGSL."""

    plan: LayoutPlan
    launches: dict[gpu_launch.FuncOp, list[gpu_launch.LaunchFuncOp]]
    wgsl: Listing = field(init=False)  # Every kernel, in its plain variant.
    pins: dict[int, Schedule] = field(default_factory=dict)  # By line.
    built: dict[Hashable, Any] = field(default_factory=dict)  # For other schedules, by runs.
    predicted: dict[gpu_launch.FuncOp, Variant] = field(default_factory=dict)
    _shaders: dict[tuple[gpu_launch.FuncOp, Variant], Specialized] = field(default_factory=dict)

    def specialize(self, function: gpu_launch.FuncOp, variant: Variant) -> Specialized:
        if (function, variant) not in self._shaders:
            self._print([(function, variant)], None)
        return self._shaders[function, variant]

    def _print(
        self, wanted: Sequence[tuple[gpu_launch.FuncOp, Variant]], observe: Observer | None
    ) -> Listing:
        kernels = legalize(wanted, self.options, observe)
        shader = print_shader(kernels, [self.launches[function] for function, _ in wanted])
        for key, kernel, entry_point in zip(wanted, kernels, shader.entry_points, strict=True):
            self._shaders[key] = Specialized(kernel, shader.listing, entry_point)
        return shader.listing


def _external_warnings(module: ModuleOp) -> list[Diagnostic]:
    """The WGSL is still worth showing, so these are errors only when a run could reach them."""
    calls = [call for call in find(module, func.CallOp) if not callee_of(call).body.blocks]
    return [diagnose("warning", c, why) for c in calls if isinstance(why := identify(c), str)]


def lower_text(text: str, options: Options = _DEFAULTS) -> Lowered:
    """Raises `KernelpadError` if the program is refused."""
    with _reporting():
        unit, entries = _lower(text, options, None)
    lowered = Lowered(text, options, unit.module, entries, unit.diagnostics, unit.explanations)
    lowered.part, lowered.allocations = unit.part, _allocations(unit.module)
    return lowered


def compile_text(
    text: str, options: Options = _DEFAULTS, observe: Observer | None = None
) -> Compiled:
    """Raises `KernelpadError` if the program is refused."""
    with _reporting():
        return _compile(text, options, observe)


@contextmanager
def _reporting() -> Iterator[None]:
    with owning_faults():
        try:
            yield
        except Fault as fault:
            raise error(None, str(fault)) from None
        except RecursionError:
            message = "the program is nested too deeply for the stack's limit. Flatten it."
            raise error(None, message) from None


def _allocations(module: ModuleOp) -> frozenset[Operation]:
    return frozenset(op for op in walk(module) if isinstance(op, memref.AllocOp | memref.AllocaOp))


def _run(phase: str, passes: Iterable[Pass[Unit]], unit: Unit, observe: Observer | None) -> None:
    for step in passes:
        step.run(unit)
        if observe:
            observe(phase, step.name, step.summary, unit.module)


def _lower(text: str, options: Options, observe: Observer | None) -> tuple[Unit, list[Entry]]:
    unit, entries = read(text, options)
    if observe:
        summary = "Reads the text into IR, checks it, and notes the line that each op stands on."
        observe("frontend", "parse", summary, unit.module)
    _run("lower", lower.passes_for(unit), unit, observe)
    return unit, entries


def _compile(text: str, options: Options, observe: Observer | None) -> Compiled:
    unit, entries = _lower(text, options, observe)
    module, allocations = unit.module, _allocations(unit.module)
    check_kernels(unit)
    _run("schedule", schedule.PLANNING, unit, observe)
    unit.diagnostics += host_loop_warnings(module) + _external_warnings(module)
    compiled = _finish(unit, text, entries, observe)
    compiled.part, compiled.allocations = unit.part, allocations
    compiled.pins = find_pins(text)
    compiled.wgsl = compiled._print(list(compiled.predicted.items()), observe)
    return compiled


def compile_alternative(module: ModuleOp, program: Compiled) -> Compiled:
    """Takes what a schedule has built for a part of the program as far as a launch needs it."""
    return _finish(Unit(module, program.options, set()), program.text, [], None)


def _finish(unit: Unit, text: str, entries: list[Entry], observe: Observer | None) -> Compiled:
    _run("schedule", schedule.MAPPING, unit, observe)
    module, options = unit.module, unit.options
    launches = launches_in(module)
    plan = LayoutPlan(module, launches, narrow_f64=options.f64 == "f32")
    compiled = Compiled(
        text, options, module, entries, unit.diagnostics, unit.explanations, plan, launches
    )
    for kernel, sites in launches.items():
        compiled.predicted[kernel] = plain_variant(kernel, sites)
    return compiled
