"""Makes programs of text, of xDSL modules and of what JAX has lowered."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from io import StringIO
from typing import TYPE_CHECKING, Any, Literal

from xdsl.dialects.builtin import ModuleOp
from xdsl.printer import Printer

from kernelpad.api.arguments import (
    require,
    require_positive,
)
from kernelpad.api.program import Pipeline, Program, compile_plain
from kernelpad.api.turns import turn
from kernelpad.blame import linking_faults
from kernelpad.compiler import Compiled
from kernelpad.ir.diagnostics import KernelpadError
from kernelpad.ir.unit import Options
from kernelpad.jax_stages import from_jax

if TYPE_CHECKING:
    from kernelpad.lab.plugins import Plugin
    from kernelpad.lab.run import Passes

Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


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
    require("float", float, "relaxed", "strict")
    require("f64", f64, "exact", "f32")
    if part is not None:
        require_positive("part", part)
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
        require_positive("part", part)
    with turn(), linking_faults(text, {"part": part}):
        return run.parse(text, _read_plugins(plugins), part)


def _read_plugins(paths: Paths) -> list["Plugin"]:
    from kernelpad.lab.plugins import Plugin

    return [*map(Plugin.from_file, [paths] if isinstance(paths, str | os.PathLike) else paths)]


def _spelled(passes: "Passes", plugins: Paths) -> Pipeline | None:
    """None if it takes more than a text and one file."""
    files = [plugin.text for plugin in _read_plugins(plugins)] if plugins else []
    steps = passes if isinstance(passes, list | tuple) else [passes or ""]
    texts = [step for step in steps if isinstance(step, str)]
    is_text = len(texts) == len(steps) and len(files) <= 1
    return Pipeline(",".join(filter(None, texts)), "".join(files)) if is_text else None


def _compile_text(
    text: str, options: Options, passes: "Passes" = "", plugins: Paths = ()
) -> Compiled:
    if passes or plugins:
        from kernelpad.lab.run import apply_pipeline

        with turn():
            stages = apply_pipeline(text, passes or "", _read_plugins(plugins), options)
        options = replace(options, rewritten=stages[-1].rewritten)
    return compile_plain(text, options)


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
