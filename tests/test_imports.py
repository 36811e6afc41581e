"""Imports go one way: each part of the package may use only the parts that it lists here."""

from graphlib import TopologicalSorter

import pytest

from tools.imports import imported_names, module_file
from tools.paths import PYTHON_SOURCE

PACKAGE = PYTHON_SOURCE / "kernelpad"
FILES = sorted(PACKAGE.rglob("*.py"))
READ = {"ir", "executable", "analysis", "read"}
LOWERED = {*READ, "lower", "loops"}
RUNNING = {"ir", "executable", "read", "compiler", "runtime", "calls", "lab"}
MAY_IMPORT = {
    "ir": set(),
    "executable": {"ir"},
    "runtime": {"ir", "executable"},  # No stage of the compiler.
    "analysis": {"ir"},
    "read": {"ir", "executable", "analysis"},
    "lower": READ,
    "tensors": {*READ, "lower"},
    "loops": {*READ, "lower"},
    "frameworks": {*READ, "lower", "tensors"},
    "pipeline": {*LOWERED, "tensors"},
    "lab": {*LOWERED, "tensors", "pipeline"},
    "check.reference": READ,  # So that it is an independent judge of the later stages.
    "schedule": LOWERED,
    "legalize": LOWERED,
    "wgsl": {*READ, "legalize"},
    "host": READ,
    "compiler": {*LOWERED, "pipeline", "schedule", "legalize", "wgsl"},
    "specialize": {*LOWERED, "schedule", "legalize", "wgsl", "host", "compiler"},
    "calls": {*RUNNING - {"calls", "lab"}, "host", "schedule", "specialize", "check.reference"},
    "check": {*RUNNING, "analysis", "check.reference"},
    "tune": {*RUNNING, "schedule", "specialize"},
    "compare": {*RUNNING, "check", "check.reference"},
    "benchmark": {*RUNNING, "tune"},
    "course": {*RUNNING, "check", "check.reference"},
    "display": {"ir", "executable"},
    "export": {*RUNNING, "specialize", "host", "display"},
    "page": {*RUNNING, "check", "course", "tune", "display", "export", "compare", "lab"},
    "notebook": {"ir", "executable", "read"},
    "link": {"ir"},
    "server": set(),
    "blame": {"ir", "read", "link"},
    "jax_stages": {"ir"},
    "api": {*RUNNING, "check", "blame", "jax_stages", "export", "link", "notebook"},
    "cli": {*RUNNING, "check", "tune", "api", "blame", "link", "server", "export", "compare"},
    "__init__": {"ir", "api"},
    "__main__": {"cli"},
}


def part_of(file):
    first, *rest = file.relative_to(PACKAGE).parts
    return "check.reference" if rest[:1] == ["reference"] else first.removesuffix(".py")


def imported_by(file):
    """Inside functions too."""
    names = (name for name in imported_names(file, PYTHON_SOURCE) if name.startswith("kernelpad."))
    return {module_file(name, [PYTHON_SOURCE]) for name in names} - {None, file}


@pytest.mark.parametrize("part", sorted({*map(part_of, FILES)}))
def test_imports_go_one_way(part):
    for file in (file for file in FILES if part_of(file) == part):
        assert {*map(part_of, imported_by(file))} - {part} <= MAY_IMPORT[part], file


def test_the_table_has_no_cycle():
    parts = list(MAY_IMPORT)
    assert all(MAY_IMPORT[part] <= set(parts[:at]) for at, part in enumerate(parts))


def test_no_files_import_each_other_in_a_circle():
    graph = {file: imported_by(file) for file in FILES}
    modules = {file: {f for f in used if f.name != "__init__.py"} for file, used in graph.items()}
    assert len([*TopologicalSorter(modules).static_order()]) == len(FILES)
