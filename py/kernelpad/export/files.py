"""The files of an export, by the name that the user asked for."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from kernelpad.compiler import Compiled
from kernelpad.export.html import page_of
from kernelpad.export.module import export_module
from kernelpad.ir.diagnostics import Fault
from kernelpad.read.entries import Entry

_DECLARATIONS = {"js": "d.ts", "mjs": "d.mts"}


def check_name(name: str) -> None:
    stem, _, suffix = name.rpartition(".")
    if not stem or suffix not in (*_DECLARATIONS, "html"):
        raise Fault(
            f"cannot tell what to export from the name {name}. End it in .js, .mjs or .html."
        )


def files_of(
    compiled: Compiled,
    entry: Entry,
    name: str,
    given: Sequence[Any] = (),
    grid: Sequence[int] | None = None,
    block: Sequence[int] | None = None,
) -> dict[str, bytes]:
    """`given` has an array, a shape, a number or None for each argument, as far as it goes."""
    check_name(name)
    stem, _, suffix = name.rpartition(".")
    if suffix == "html":
        return {name: page_of(compiled, entry, given, grid, block)}
    fixed: list[Any] = [
        each.shape if isinstance(each, np.ndarray) and each.ndim else each for each in given
    ]
    made = export_module(compiled, entry, fixed, grid, block, data_file := f"{stem}.bin")
    files = {
        name: made.code.encode(),
        f"{stem}.{_DECLARATIONS[suffix]}": made.declarations.encode(),
    }
    return files | ({data_file: made.data} if made.data else {})
