"""What the self-test page runs: the self-checking programs in tests/programs/."""

import tomllib
from dataclasses import dataclass

from tools.cache import digest
from tools.paths import ROOT
from tools.python_bundle import kernelpad_files

PROGRAMS = ROOT / "tests/programs"
HOST_FOLDER = "host"


@dataclass(frozen=True)
class Program:
    name: str
    source: str
    uses_gpu: bool


def selftest() -> dict[str, object]:
    """The content of web/templates/selftest/selftest.html."""
    folders: dict[str, list[Program]] = {}
    for path in sorted(PROGRAMS.glob("*/*.mlir"), key=lambda p: (p.parent.name == HOST_FOLDER, p)):
        folder = path.parent.name
        program = Program(path.stem, path.read_text(encoding="utf-8"), folder != HOST_FOLDER)
        folders.setdefault(folder, []).append(program)
    return {"folders": folders, "version": version()}


def version() -> str:
    """As reports give it: the release, and a digest of the compiler."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    return f"{project['version']} ({digest(*kernelpad_files())})"
