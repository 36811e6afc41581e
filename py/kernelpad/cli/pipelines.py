"""`--passes`, `--plugin` and `opt --list`."""

import argparse
import sys
import textwrap
from collections.abc import Sequence
from contextlib import redirect_stdout, suppress
from typing import TYPE_CHECKING, Any

from kernelpad.cli.options import UsageError, accessing
from kernelpad.ir.unit import Options
from kernelpad.lab.errors import PipelineError

if TYPE_CHECKING:
    from kernelpad.lab.plugins import Plugin
    from kernelpad.lab.stages import Stage

_GROUPS = {
    "loops": "Loop transformations",
    "kernelpad": "Kernelpad's own passes",
    "xdsl": "xDSL's passes",
    "plugin": "From plugins",
}


def _plugin(path: str) -> "Plugin":
    from kernelpad.lab.plugins import Plugin

    with accessing("read", path):
        return Plugin.from_file(path)


def stages_of(text: str, passes: str, plugins: Sequence[str], options: Options) -> list["Stage"]:
    """What a plugin prints goes to standard error, and so stays out of the IR, WGSL or JSON."""
    from kernelpad.lab.run import apply_pipeline

    with redirect_stdout(sys.stderr):
        return apply_pipeline(text, passes, [*map(_plugin, plugins)], options)


def link_fields(options: argparse.Namespace) -> dict[str, Any]:
    """Reads the plugins, and runs none."""
    python = "\n".join(_plugin(path).text for path in getattr(options, "plugin", ()))
    fields = {"passes": getattr(options, "passes", ""), "python": python}
    return {name: value for name, value in fields.items() if value}


def text_at_fault(failure: PipelineError, options: argparse.Namespace) -> tuple[str, str]:
    """The name and the text that its line is of."""
    if failure.file is None:
        return "--passes", getattr(options, "passes", "")
    with suppress(UsageError, PipelineError):
        return failure.file, _plugin(failure.file).text
    return failure.file, ""


def list_passes(plugins: Sequence[str]) -> str:
    from kernelpad.lab.offers import describe, offers
    from kernelpad.lab.plugins import load

    with redirect_stdout(sys.stderr):
        own = load(map(_plugin, plugins)).passes.values()
    lines, group = [], None
    for offer in (*offers(), *(describe(kind, "plugin") for kind in own)):
        if offer["group"] != group:
            lines += ["", f"{_GROUPS[group := offer['group']]}:"]
        lines += _row(f"  {offer['name']}", offer["summary"])
        for option in offer["options"]:
            default = f" Default: {option['default']}." * bool(option["default"])
            lines += _row(f"    {option['name']}={option['type']}", option["summary"] + default)
    return "\n".join(lines[1:]) + "\n"


def _row(name: str, text: str) -> list[str]:
    indents = {"initial_indent": f"{name:31} ", "subsequent_indent": " " * 32}
    return textwrap.wrap(text.strip(), 100, **indents) or [name]  # pyright: ignore
