"""Takes a text through a user's pipeline. It imports no later stage, for the sandbox runs it."""

import dataclasses
import inspect
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext, redirect_stderr, redirect_stdout
from io import TextIOBase
from typing import Any

from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from kernelpad.ir.builder import find, replace
from kernelpad.ir.diagnostics import KernelpadError, error, is_own_fault, reporting, sentence
from kernelpad.ir.dialects.registry import op_named
from kernelpad.ir.origins import keep
from kernelpad.ir.pass_registry import context_for
from kernelpad.ir.symbols import callee_of
from kernelpad.ir.unit import Options, Rewritten, Unit
from kernelpad.lab.as_xdsl import register_xdsl, teach_interpreter
from kernelpad.lab.errors import PipelineError
from kernelpad.lab.lines import Before
from kernelpad.lab.offers import describe, pass_names, summary_of
from kernelpad.lab.plugins import Loaded, Plugin, blaming_python, load
from kernelpad.lab.spelling import MAX_PASSES, passes_in
from kernelpad.lab.stages import Stage, keep_names, note_distinct, read_back, text_of
from kernelpad.lab.xdsl_passes import CLEAN_UPS, check_fit
from kernelpad.read.program import Reading, read_source

Passes = str | ModulePass | type[ModulePass] | Sequence[str | ModulePass | type[ModulePass]]
PYTHON_FILE = "passes.py"  # What the page's Python calls itself.
_LOOPS = ("scf.for", "scf.parallel", "affine.for", "affine.parallel")
_MAX_PRINTED = 100_000
_DEFAULTS = Options()
_PARSE = "Reads the text into IR, checks it, and notes the line that each op stands on."


def run_pipeline(
    source: str,
    pipeline: str,
    python: str = "",
    options: Options = _DEFAULTS,
    printed: Callable[[str], object] | None = None,
) -> dict[str, Any]:
    """The stages as far as it gets, what `python` printed, its passes, and any error, as JSON."""
    stages: list[Stage] = []
    output, loaded, failure = _Output(printed), Loaded(), None
    try:
        with redirect_stdout(output), redirect_stderr(output):  # pyright: ignore
            loaded = load([Plugin(PYTHON_FILE, python)] if python.strip() else [])
            for stage in _stages(source, pipeline, loaded, options):
                stages.append(stage)
    except KernelpadError as refusal:
        at = refusal.diagnostic
        where = refusal.where if isinstance(refusal, PipelineError) else "source"
        failure = {"where": where, "line": at.line, "column": at.column, "message": at.message}
    return {
        "stages": [now.describe(last) for last, now in zip([None, *stages], stages, strict=False)],
        "printed": "".join(output.pieces),
        "error": failure,
        "passes": [describe(kind, "plugin") for kind in loaded.passes.values()],
    }


def apply_pipeline(
    source: str, passes: Passes, plugins: Iterable[Plugin] = (), options: Options = _DEFAULTS
) -> list[Stage]:
    """The parsed source, and the IR after each pass. Raises `KernelpadError`."""
    return list(_stages(source, passes, load(plugins), options))


def parse(source: str, plugins: Iterable[Plugin] = (), part: int | None = None) -> ModuleOp:
    teach_interpreter()
    with reporting():
        return read_source(source, part, load(plugins).extension).module


def _stages(source: str, passes: Passes, loaded: Loaded, options: Options) -> Iterator[Stage]:
    steps = list(_steps(passes, loaded))
    if len(steps) > MAX_PASSES:
        raise PipelineError("pipeline", f"it is over the limit of {MAX_PASSES} passes.")
    with reporting():
        first = reading = read_source(source, options.part, loaded.extension)
        keep_names(reading.module, reading.names)
        yield Stage("parse", _PARSE, _rewritten(reading.module, first, loaded))
        for name, step in steps:
            reading = _apply(step, reading, loaded, options)
            yield Stage(name, summary_of(type(step)), _rewritten(reading.module, first, loaded))


def _rewritten(module: ModuleOp, source: Reading, loaded: Loaded) -> Rewritten:
    with blaming_python(loaded.files, "printing") if loaded.extension.ops else nullcontext():
        return dataclasses.replace(text_of(module), notes=tuple(source.notes), part=source.part)


def _steps(passes: Passes, loaded: Loaded) -> Iterator[tuple[str, ModulePass]]:
    for each in passes if isinstance(passes, list | tuple) else [passes]:
        if isinstance(each, str):
            yield from passes_in(each, loaded)
            continue
        step = each() if inspect.isclass(each) and issubclass(each, ModulePass) else each
        if not isinstance(step, ModulePass):
            raise TypeError(f"passes takes text and ModulePass objects, not {each!r}.")
        code = getattr(type(step).apply, "__code__", None)
        if code and not _is_built_in(step):
            loaded.files.add(code.co_filename)
        yield getattr(step, "name", type(step).__name__), step


def _is_built_in(step: ModulePass) -> bool:
    return type(step).__module__.startswith(("kernelpad.", "xdsl."))


def _apply(step: ModulePass, reading: Reading, loaded: Loaded, options: Options) -> Reading:
    module, name = reading.module, getattr(step, "name", type(step).__name__)
    unit = Unit(module, options, reading.uses)
    if is_offered := _is_built_in(step) and name in pass_names():
        context = context_for(unit)
    else:
        context = context_for(unit, register_xdsl)
        teach_interpreter()
    loaded.extension.load_into(context)
    before = Before(module)
    if type(step).__module__.startswith("kernelpad."):
        _refuse_namesakes(name, module, loaded)
        called = _called(module)
        step.apply(context, module)
        _drop_inlined(module, called)
    else:
        if is_offered:
            check_fit(name, module)
        with blaming_python(loaded.files, name):
            step.apply(context, module)
        if not (is_offered and name in CLEAN_UPS):
            _keep_new_loops(module, before)
    before.give_lines(module)
    note_distinct(unit)
    try:
        return read_back(module, loaded.extension)
    except KernelpadError as refusal:
        if is_own_fault(at := refusal.diagnostic):
            raise
        raise error(at, sentence(f"{name} made invalid IR: {at.message}")) from None


def _refuse_namesakes(name: str, module: ModuleOp, loaded: Loaded) -> None:
    """Our passes know many ops by their names."""
    for op in module.walk() if loaded.extension.ops else ():
        if op.name in loaded.extension.ops and op_named(op.name):
            why = f"it would take your {op.name} for MLIR's op of that name"
            raise error(op, f"{name} is refused: {why}. Lower it first, or rename it.")


def _called(module: ModuleOp) -> set[Operation]:
    return {*map(callee_of, find(module, func.CallOp))}


def _drop_inlined(module: ModuleOp, called: set[Operation]) -> None:
    """Without a @main, a run starts in the one function that nothing calls."""
    if all(function.sym_name.data != "main" for function in find(module, func.FuncOp)):
        while unused := [function for function in called - _called(module) if function.parent]:
            for function in unused:
                replace(function)


def _keep_new_loops(module: ModuleOp, before: Before) -> None:
    """What a pass has built or moved is what is to run."""
    for op in module.walk():
        if op.name in _LOOPS and (
            op not in before.parents
            or _loop_around(op, before.parents.get) is not _loop_around(op, Operation.parent_op)
        ):
            keep(op)


def _loop_around(
    op: Operation, parent_of: Callable[[Operation], Operation | None]
) -> Operation | None:
    parent = parent_of(op)
    return parent if parent is None or parent.name in _LOOPS else _loop_around(parent, parent_of)


class _Output(TextIOBase):
    def __init__(self, printed: Callable[[str], object] | None) -> None:
        self.pieces: list[str] = []
        self._printed, self._room = printed, _MAX_PRINTED

    def write(self, text: str, /) -> int:
        if self._room > 0:
            kept, self._room = text[: self._room], self._room - len(text)
            self.pieces.append(kept + "\n(The rest is left out.)\n" * (self._room <= 0))
            if self._printed:
                self._printed(self.pieces[-1])
        return len(text)
