"""`kernelpad compare`."""

import argparse
import difflib
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from kernelpad.cli.arguments import arguments_for
from kernelpad.cli.difference_map import draw
from kernelpad.cli.options import UsageError
from kernelpad.cli.pipelines import stages_of
from kernelpad.compare import wording
from kernelpad.compare.comparison import (
    Comparison,
    Setup,
    Side,
    SideError,
    Step,
    compare,
    compare_steps,
)
from kernelpad.ir.diagnostics import Diagnostic
from kernelpad.ir.unit import Options
from kernelpad.runtime.local_device import local_device
from kernelpad.runtime.steps import complete

# Gives a file's text, and makes it the one that a diagnostic's line is of.
Focus = Callable[[str], str]


def compare_files(options: argparse.Namespace, focus: Focus, notes: list[Diagnostic]) -> Comparison:
    pipelines = ["", "", *options.pipelines][-2:]
    if len(options.pipelines) > 2 - options.steps or (options.steps and options.other):
        raise UsageError("compare takes two programs, or with --steps, one FILE and one --passes.")
    if not (options.other or options.pipelines):
        raise UsageError("there is nothing to compare it with. Give a second file, or --passes.")
    files = {"A": options.file, "B": options.other or options.file}
    a, b = (
        _side(name, focus(files[name]), passes, options)
        for name, passes in zip(files, pipelines, strict=True)
    )
    focus(files["A"])
    arguments = partial(arguments_for, assignments=options.arg, memory=options.memory, notes=notes)
    setup = Setup(arguments, options.entry, options.grid, options.block, options.memory)
    device = local_device(options.device)
    try:
        return complete(
            compare_steps(b, setup, device) if options.steps else compare(a, b, setup, device)
        )
    except SideError as failure:
        focus(files[failure.side.name])
        raise


def _side(name: str, text: str, passes: str, options: argparse.Namespace) -> Side:
    plain, options.passes = Options(options.float, options.f64, part=options.part), passes
    stages = stages_of(text, passes, options.plugin, plain)[1:] if passes else []
    steps = [Step(stage.name, replace(plain, rewritten=stage.rewritten)) for stage in stages]
    return Side.of(name, text, plain, steps)


def describe(comparison: Comparison, *, with_diff: bool) -> Iterator[str]:
    """In lines. The verdicts come last, where a terminal leaves them in sight."""
    first, last = comparison.rows[0], comparison.rows[-1]
    if with_diff:
        shaders = first.wgsl.splitlines(), last.wgsl.splitlines()
        diff = [*difflib.unified_diff(*shaders, first.name, last.name, lineterm="")]
        yield from [*(diff or ["The WGSL is the same."]), ""]
    if (wrong := wording.first_wrong(comparison)) and wrong.agreement:
        for array in wrong.agreement.arrays:
            yield from (draw(array.name, array.wrong), "")
    if (method := wording.method(comparison)) or not with_diff:
        rows = [wording.cells(row, first) for row in comparison.rows]
        rows.insert(0, {key: key * (key != "name") for key in rows[0]})
        widths = {key: max(len(row[key]) for row in rows) for key in rows[0]}
        for row in rows:
            yield "  ".join(cell.ljust(widths[key]) for key, cell in row.items()).rstrip()
        yield from (method, "")
    yield wording.speed(comparison)
    yield wording.headline(comparison)
    yield from wording.details(comparison)
