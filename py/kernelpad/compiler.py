"""Takes a text through every stage. Private."""

import gc
from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, cast

from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp, SymbolRefAttr

from kernelpad import pipeline
from kernelpad.executable.layout import LayoutPlan
from kernelpad.ir.builder import find
from kernelpad.ir.diagnostics import Diagnostic, diagnose, error, reporting
from kernelpad.ir.dialects.dispatch import NestOp
from kernelpad.ir.launches import launches_in
from kernelpad.ir.nearest import nearest
from kernelpad.ir.outline import Outline
from kernelpad.ir.passes import Listing, Observer
from kernelpad.ir.source_loops import SourceLoops
from kernelpad.ir.symbols import Function, callee_of, resolve
from kernelpad.ir.unit import Explanation, Options, Unit, run_passes
from kernelpad.legalize.layout import plan_layouts
from kernelpad.legalize.passes import legalize
from kernelpad.legalize.plain import plain_variant
from kernelpad.lower.gpu import launcher_name
from kernelpad.read.conventions.externals import identify
from kernelpad.read.entries import Entry, default_entry
from kernelpad.read.parts import describe, parts_of
from kernelpad.read.program import read
from kernelpad.schedule import passes as schedule
from kernelpad.schedule.checks import check_kernels, host_loop_warnings
from kernelpad.schedule.pins import Wishes, find_pins
from kernelpad.schedule.schedules import Schedule
from kernelpad.wgsl.shader import print_shader

_DEFAULTS = Options()
_OBJECTS_BETWEEN_COLLECTIONS = 200_000


@dataclass(eq=False)
class Lowered:
    """A program as far as the core IR, which is all that the CPU reference needs."""

    text: str
    options: Options
    module: ModuleOp
    entries: list[Entry]
    diagnostics: list[Diagnostic]
    explanations: list[Explanation]
    part: int | None = field(default=None, kw_only=True)  # That was read, unless all were.
    # What its runs have made of it. Each maker has keys of its own.
    cache: dict[Hashable, Any] = field(default_factory=dict, kw_only=True)
    _again: dict[tuple[Options, bool], "Lowered"] = field(default_factory=dict, kw_only=True)

    def again(self, entry: Entry, overlaps: Iterable[tuple[int, int]], for_gpu: bool) -> "Lowered":
        """The same text as one run needs it. Its entries are in the same order."""
        options = replace(
            self.options,
            overlaps=frozenset((entry.name, *pair) for pair in overlaps),
            entry=self.options.entry if entry.function.parent else entry.name,
        )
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


@dataclass(eq=False)
class Compiled(Lowered):
    """A program whose module has gone on to the default schedules, and to WGSL."""

    planned: ModuleOp  # As host code and dispatches, which a call's sizes will schedule.
    loops: SourceLoops
    pins: dict[int, Schedule]  # By line.
    plan: LayoutPlan
    wgsl: Listing  # Every kernel, in its plain variant.
    form_keys: set[str]  # Those of its scans, scatters, sorts and FFTs among the tunings.
    outline: Outline

    def tuned(self, tunings: Iterable[tuple[str, str]]) -> "Compiled":
        """With the forms that the tuner found. Unless it has one, that is itself."""
        own = frozenset(pair for pair in tunings if pair[0] in self.form_keys)
        if all(schedule == "default" for _, schedule in own):
            return self
        if (Wishes, own) not in self.cache:
            self.cache[Wishes, own] = self.replanned(Wishes(tunings=dict(own)))
        return self.cache[Wishes, own]

    def replanned(self, wishes: Wishes, observe: Observer | None = None) -> "Compiled":
        """For `specialize`. Its arrays lie as they did, so it runs on the same machine."""
        with reporting(), _collecting_seldom():
            unit, _ = _plan(self.text, self.options, wishes, observe)
        return replace(self, planned=unit.module, loops=unit.loops, cache={})


def _external_warnings(module: ModuleOp) -> list[Diagnostic]:
    """The WGSL is still worth showing, so these are errors only when a run could reach them."""
    calls = [call for call in find(module, func.CallOp) if not callee_of(call).body.blocks]
    return [diagnose("warning", c, why) for c in calls if isinstance(why := identify(c), str)]


def lower_text(text: str, options: Options = _DEFAULTS) -> Lowered:
    """Raises `KernelpadError` if the program is refused."""
    with reporting(), _collecting_seldom():
        unit, entries = _lower(text, options, None)
        run_passes(schedule.algorithms(unit, None), unit)
    notes = unit.diagnostics, unit.explanations
    return Lowered(text, options, unit.module, entries, *notes, part=unit.part)


def compile_text(
    text: str, options: Options = _DEFAULTS, observe: Observer | None = None
) -> Compiled:
    """Raises `KernelpadError` if the program is refused."""
    with reporting(), _collecting_seldom():
        return _compile(text, options, observe)


@contextmanager
def _collecting_seldom() -> Iterator[None]:
    """IR is many small objects that live on, which Python's collector would visit over and over."""
    usual = gc.get_threshold()
    if not 0 < usual[0] < _OBJECTS_BETWEEN_COLLECTIONS:  # Set by the user, or by another thread.
        yield
        return
    try:
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        yield
    finally:
        gc.set_threshold(*usual)


def _lower(text: str, options: Options, observe: Observer | None) -> tuple[Unit, list[Entry]]:
    unit, entries = read(text, options)
    if observe:
        summary = "Reads the text into IR, checks it, and notes the line that each op stands on."
        observe("read", "parse", summary, unit.module)
    run_passes(pipeline.passes_for(unit), unit, observe, "lower")
    return unit, entries


def _plan(
    text: str, options: Options, wishes: Wishes, observe: Observer | None
) -> tuple[Unit, list[Entry]]:
    unit, entries = _lower(text, options, observe)
    wishes.pins = find_pins(text)
    run_passes(schedule.algorithms(unit, wishes), unit, observe, "schedule")
    check_kernels(unit)
    run_passes(schedule.PLANNING, unit, observe, "schedule")
    return unit, entries


def _compile(text: str, options: Options, observe: Observer | None) -> Compiled:
    unit, entries = _plan(text, options, wishes := Wishes(), observe)
    module = unit.module
    unit.diagnostics += host_loop_warnings(module) + _external_warnings(module)
    has_nests = any(isinstance(op, NestOp) for op in module.ops)
    planned = module.clone() if has_nests else module
    run_passes(schedule.PLAIN, unit, observe, "schedule")
    launches = launches_in(module)
    plan = plan_layouts(module, launches, narrow_f64=options.f64 == "f32")
    wanted = [(kernel, plain_variant(kernel, sites)) for kernel, sites in launches.items()]
    listing = print_shader(legalize(wanted, options, observe), [*launches.values()]).listing
    wgsl = Listing(listing.text, unit.loops.with_twins(listing.origins))
    lowered = text, options, module, entries, unit.diagnostics, unit.explanations
    outline = cast(Outline, unit.outline)
    outline.note_outcome(module, unit.loops)
    return Compiled(
        *lowered, planned, unit.loops, wishes.pins, plan, wgsl, wishes.keys, outline, part=unit.part
    )
