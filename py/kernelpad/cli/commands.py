"""What each command does, and how it reports."""

import argparse
import json
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, Any, BinaryIO

import webencodings

from kernelpad.api.program import Program
from kernelpad.blame import for_user
from kernelpad.cli import INTERRUPTED
from kernelpad.cli.options import UsageError, accessing, make_parser
from kernelpad.cli.pipelines import link_fields, list_passes, stages_of, text_at_fault
from kernelpad.compiler import Lowered, compile_text, lower_text
from kernelpad.executable.profile import Profile
from kernelpad.ir.diagnostics import Diagnostic, Fault, KernelpadError, error, owning_faults
from kernelpad.ir.limits import DEFAULT_MEMORY, MAX_SOURCE
from kernelpad.ir.unit import Options
from kernelpad.lab.errors import PipelineError
from kernelpad.link import make_link
from kernelpad.read.conventions.languages import identify_binary
from kernelpad.read.entries import Entry
from kernelpad.read.lexer import LINE_BREAK
from kernelpad.read.parts import code_of
from kernelpad.read.program import TOO_LONG
from kernelpad.runtime.files import replacing

if TYPE_CHECKING:
    from kernelpad.runtime.machine import Machine

_MAX_QUOTED = 200
_LINK_FIELDS = ("entry", "float", "f64", "part", "grid", "block")


@dataclass
class _Report:
    """What `--json` prints."""

    ok: bool = False
    stdout: str = ""
    results: list[dict[str, str]] = field(default_factory=list)
    dispatches: int = 0
    submits: int = 0
    device_bytes: int = 0
    adapter: str | None = None
    diagnostics: list[Diagnostic] = field(default_factory=list)
    profile: Profile | None = None

    def __post_init__(self) -> None:
        self.maps: list[str] = []  # Only for people.
        self.source: tuple[str, str] | None = None  # Of a second file that is at fault: name, text.
        self.answers_differ = False


def run_command(arguments: Sequence[str]) -> int:
    """Gives the exit status."""
    report, name, text, settings = _Report(), "kernelpad", "", {}
    options = argparse.Namespace()
    try:
        options = make_parser().parse_args(arguments)
        settings = {field: getattr(options, field, None) for field in _LINK_FIELDS}
        settings |= link_fields(options)
        with owning_faults():
            if getattr(options, "file", None) is not None:
                name = "<stdin>" if options.file == "-" else options.file
                text = _read(options.file)
            _COMMANDS[options.command](options, text, report)
        report.ok = all(each.severity != "error" for each in report.diagnostics)
        status = 0 if report.ok and not report.answers_differ else 1
    except KernelpadError as failure:
        report.diagnostics.append(failure.diagnostic)
        name, text = report.source or (name, text)
        status = 1
        if isinstance(failure, PipelineError):
            name, text = text_at_fault(failure, options)
            if "--json" in arguments:  # Whose lines are all the program's.
                report.diagnostics[-1] = Diagnostic("error", None, None, str(failure))
    except BrokenPipeError:
        raise
    except (Fault, OSError) as failure:
        report.diagnostics.append(Diagnostic("error", None, None, str(failure)))
        status = 2
    except KeyboardInterrupt:
        report.diagnostics.append(Diagnostic("error", None, None, "interrupted."))
        status = INTERRUPTED
    report.diagnostics = [for_user(each, text, settings) for each in report.diagnostics]
    if "--json" in arguments:
        print(json.dumps(asdict(report)), flush=True)
    else:
        _show(report, name, text, is_misused=status == 2)
    return status


def _read(file: str) -> str:
    """UTF-8, or UTF-16 as Notepad and PowerShell write it."""
    with (
        accessing("read", file),
        nullcontext(sys.stdin.buffer) if file == "-" else open(file, "rb") as stream,
    ):
        data = stream.read(MAX_SOURCE + 1)
    if len(data) > MAX_SOURCE:
        raise error(None, TOO_LONG)
    text, _ = webencodings.decode(data, "utf-8")
    if binary := identify_binary(text):
        raise KernelpadError(binary)
    return text


def _compiling(options: argparse.Namespace, text: str) -> Options:
    plain = Options(options.float, options.f64, part=options.part)
    if not (options.passes or options.plugin):
        return plain
    return replace(
        plain, rewritten=stages_of(text, options.passes, options.plugin, plain)[-1].rewritten
    )


def _opt(options: argparse.Namespace, text: str, report: _Report) -> None:
    if options.list:
        sys.stdout.write(list_passes(options.plugin))
    elif options.file is None:
        raise UsageError("opt needs a FILE, or --list.")
    else:
        plain = Options(options.float, options.f64, part=options.part)
        rewritten = stages_of(text, options.passes, options.plugin, plain)[-1].rewritten
        report.diagnostics += rewritten.notes
        sys.stdout.write(rewritten.text)


def _serve(options: argparse.Namespace, text: str, report: _Report) -> None:
    from kernelpad.server import serve

    serve(options.port)


def _link(options: argparse.Namespace, text: str, report: _Report) -> None:
    code_of(text, options.part)  # Refuses a part that is not there.
    if len(options.plugin) > 1:
        raise UsageError("a link holds one Python file. Join the plugins into one.")
    fields = link_fields(options) | ({"part": options.part} if options.part else {})
    try:
        print(make_link(text, options.base, **fields))
    except ValueError as failure:
        raise error(None, str(failure)) from None


def _compile(options: argparse.Namespace, text: str, report: _Report) -> None:
    compiled = compile_text(text, _compiling(options, text))
    report.diagnostics += compiled.diagnostics
    if not options.as_run:
        if options.entry or options.arg or options.grid or options.block:
            raise UsageError("--entry, --arg, --grid and --block describe a run. Add --as-run.")
        sys.stdout.write(compiled.wgsl.text)
        return
    from kernelpad.calls.as_run import listing_of
    from kernelpad.calls.local import LocalRun
    from kernelpad.runtime.steps import complete

    entry = compiled.entry(options.entry)
    with LocalRun(
        compiled, entry, _arguments(entry, options, report), options.grid, options.block
    ) as run:
        executable = complete(run.session.executable())
        report.diagnostics += executable.notes
        sys.stdout.write(listing_of(executable).text)


def _explain(options: argparse.Namespace, text: str, report: _Report) -> None:
    compiled = compile_text(text, _compiling(options, text))
    report.diagnostics += compiled.diagnostics
    for explanation in Program(compiled).explanations:
        print(f"{explanation.line}: {explanation.text}")


def _run(options: argparse.Namespace, text: str, report: _Report) -> None:
    if options.profile and (options.check or options.device == "cpu"):
        raise UsageError("--profile times a plain run on the GPU. Drop --check and --device cpu.")
    if options.save is not None:
        _check_writable(options.save, _inputs(options))
    make = lower_text if options.device == "cpu" else compile_text
    program = make(text, _compiling(options, text))
    report.diagnostics += program.diagnostics
    entry = program.entry(options.entry)
    arguments = _arguments(entry, options, report)
    (_check if options.check else _execute)(options, program, entry, arguments, report)


def _execute(
    options: argparse.Namespace, program: Lowered, entry: Entry, given: list[Any], report: _Report
) -> None:
    from kernelpad.calls.local import LocalRun
    from kernelpad.runtime.steps import complete

    write = None if options.json else sys.stdout.write
    launch = options.grid, options.block
    with LocalRun(program, entry, given, *launch, write, options.device, options.memory) as run:
        try:
            report.profile = run.call_profiled() if options.profile else run.call()
            report.results = run.session.described_results(complete(run.session.lone_numbers()))
            if options.save:
                _save(run.everything(), options.save)
        finally:
            report.stdout = run.output.take()
            report.diagnostics += run.session.take_notes()
            _measure(run.session.machine, report)


def _check(
    options: argparse.Namespace, program: Lowered, entry: Entry, given: list[Any], report: _Report
) -> None:
    from kernelpad.check.run import check
    from kernelpad.cli.difference_map import draw
    from kernelpad.runtime.local_device import local_device
    from kernelpad.runtime.steps import complete

    device = local_device(options.device)
    found = complete(
        check(program, entry, given, device, options.grid, options.block, memory=options.memory)
    )
    report.stdout, report.results = found.stdout, found.results
    report.diagnostics += found.diagnostics
    if found.machine:
        _measure(found.machine, report)
    if found.ok:
        agrees = ", and the GPU agrees with the CPU reference" * found.compared
        agrees += ", but for the warnings" * bool(found.faults)
        report.diagnostics.append(Diagnostic("note", None, None, f"no fault was found{agrees}."))
    if options.save and (found.ok or found.compared):
        _save(found.finals, options.save)
    if not options.json:
        sys.stdout.write(found.stdout)
        wrong = [a for a in found.arrays.values() if a.wrong is not None and a.wrong.any()]
        report.maps += [draw(array.name, array.wrong) for array in wrong]


def _tune(options: argparse.Namespace, text: str, report: _Report) -> None:
    from kernelpad.calls.local import LocalRun
    from kernelpad.cli.tuning_chart import chart, progress
    from kernelpad.runtime import tunings
    from kernelpad.runtime.steps import complete
    from kernelpad.tune.tuner import Tuner, Tuning

    def show(tuning: Tuning) -> None:
        is_done = len(tuning.trials) == tuning.total
        if sys.stderr.isatty():
            print(
                "\r\033[K" + progress(tuning) * (not is_done), end="", file=sys.stderr, flush=True
            )
        if is_done:
            print(chart(tuning), flush=True)
            device.tunings[tuning.key] = tuning.best
            winners[tuning.key] = tuning.best
            with suppress(OSError):  # The charts are worth having. The last try says why it fails.
                remember()

    def remember() -> None:
        if copy := tunings.remember(device.adapter.name, winners):
            message = f"{tunings.path()} was damaged, and starts anew. The old one is {copy}."
            report.diagnostics.append(Diagnostic("warning", None, None, message))
        winners.clear()

    winners: dict[str, str] = {}  # Not yet stored.
    program = compile_text(text, _compiling(options, text))
    report.diagnostics += program.diagnostics
    entry = program.entry(options.entry)
    with LocalRun(program, entry, _arguments(entry, options, report), memory=options.memory) as run:
        device, tuner = run.session.machine.queue.device, Tuner(show)
        complete(tuner.call(run.session))
        complete(run.session.finish())
        report.diagnostics += run.session.take_notes()
    if winners:
        with accessing("write", str(tunings.path())):
            remember()
    outcome = "there was nothing to tune: only loops that the compiler schedules have a choice."
    if pins := " and ".join(f"line {line}" for line in program.pins):
        cause = "there was nothing to tune, since a pinned loop is not timed"
        outcome = f"{cause}. Remove the kernelpad.schedule comment above {pins}."
    if tuner.tunings:
        outcome = f"runs on {device.adapter.name} will use these, from {tunings.path()}."
    report.diagnostics.append(Diagnostic("note", None, None, outcome))


def _export(options: argparse.Namespace, text: str, report: _Report) -> None:
    from kernelpad.cli.arguments import arguments_for
    from kernelpad.export.files import check_name, files_of

    out, inputs = Path(options.out), _inputs(options)
    _check_writable(options.out, inputs)
    check_name(out.name)
    program = compile_text(text, _compiling(options, text))
    report.diagnostics += program.diagnostics
    entry = program.entry(options.entry)
    given = arguments_for(entry, options.arg, DEFAULT_MEMORY, report.diagnostics, takes_shapes=True)
    files = files_of(program, entry, out.name, given, options.grid, options.block)
    for name in files:
        _check_writable(str(out.with_name(name)), inputs)
    for name, contents in reversed(files.items()):  # The module only if the rest is there.
        with _writing(str(out.with_name(name))) as file:
            file.write(contents)


def _compare(options: argparse.Namespace, text: str, report: _Report) -> None:
    from kernelpad.cli.compare import compare_files, describe

    texts = {options.file: text}

    def focus(file: str) -> str:
        name = "<stdin>" if file == "-" else file
        if file not in texts:
            report.source = name, ""
            texts[file] = _read(file)
        report.source = name, texts[file]
        return texts[file]

    comparison = compare_files(options, focus, report.diagnostics)
    report.answers_differ = not comparison.agrees
    for line in describe(comparison, with_diff=not options.steps):
        print(_printable(line))


def _measure(machine: "Machine", report: _Report) -> None:
    report.dispatches, report.submits = machine.queue.dispatches, machine.queue.submits
    report.device_bytes = machine.memory.peak_bytes
    report.adapter = machine.queue.device.adapter.name


def _arguments(entry: Entry, options: argparse.Namespace, report: _Report) -> list[Any]:
    from kernelpad.cli.arguments import arguments_for

    memory = getattr(options, "memory", DEFAULT_MEMORY)
    return arguments_for(entry, options.arg, memory, report.diagnostics)


def _inputs(options: argparse.Namespace) -> dict[str, os.stat_result]:
    """The files that a run reads, by their parts in it."""
    from kernelpad.cli.arguments import files_in

    files = [*files_in(options.arg), *options.plugin]
    found = {f"the input {file}": os.stat(file) for file in files if os.path.isfile(file)}
    with suppress(OSError):  # Standard input need not be a file.
        source = sys.stdin.fileno() if options.file == "-" else options.file
        found["the program's source"] = os.stat(source)
    return found


def _is_stream(path: Path) -> bool:
    """A pipe or a device is written to, not replaced."""
    return path.exists() and not path.is_file()


def _check_writable(name: str, inputs: dict[str, os.stat_result]) -> None:
    """Before the run, which may be long."""
    path = Path(name)
    with accessing("write", name):
        if path.is_dir() or name.endswith(("/", os.sep)):
            raise OSError("it is a folder. Name a file in it")
        for what, status in inputs.items():
            if path.is_file() and os.path.samestat(path.stat(), status):
                raise OSError(f"it is {what}. Save under another name")
        if path.exists() and not os.access(path, os.W_OK):
            raise OSError("it is read-only")
        if not _is_stream(path):
            TemporaryFile(dir=os.path.dirname(os.path.realpath(path))).close()


@contextmanager
def _writing(name: str) -> Iterator[BinaryIO]:
    path = Path(name)
    with (
        accessing("write", name),
        path.open("wb") if _is_stream(path) else replacing(path) as file,
    ):
        yield file


def _save(arrays: dict[str, Any], name: str) -> None:
    import numpy as np

    with _writing(name) as file:
        np.savez(file, allow_pickle=False, **arrays)


def _printable(line: str) -> str:
    """So that nothing in a file can command the terminal, and the caret stays in its column."""
    return "".join(each if each.isprintable() or each == "\n" else " " for each in line)


def _show(report: _Report, name: str, text: str, *, is_misused: bool) -> None:
    sys.stdout.flush()
    lines = LINE_BREAK.split(text, max((each.line or 1 for each in report.diagnostics), default=1))
    for diagnostic in report.diagnostics:
        place = f"{name}:" if diagnostic.line else f"{'kernelpad' if is_misused else name}: "
        print(_printable(f"{place}{diagnostic}"), file=sys.stderr)
        if diagnostic.severity != "note" and diagnostic.line and diagnostic.line <= len(lines):
            quoted = lines[diagnostic.line - 1].rstrip()
            if 0 < len(quoted) <= _MAX_QUOTED:
                quoted = _printable(quoted)
                print(f"{quoted}\n{'^':>{diagnostic.column or 1}}", file=sys.stderr)
    for picture in report.maps:
        print(picture, file=sys.stderr)
    for number, result in enumerate(report.results):
        print(f"result{number} = {result['text']} : {result['type']}", file=sys.stderr)
    if report.profile:
        print(report.profile, file=sys.stderr)


_COMMANDS = {
    "serve": _serve,
    "compile": _compile,
    "run": _run,
    "explain": _explain,
    "tune": _tune,
    "export": _export,
    "link": _link,
    "opt": _opt,
    "compare": _compare,
}
