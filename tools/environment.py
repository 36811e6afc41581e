"""Sets up .venv and node_modules, and runs programs from them."""

import os
import shutil
import subprocess
import sys
import tomllib
from collections.abc import Callable
from pathlib import Path

from tools.cache import digest
from tools.paths import NODE_MODULES, ROOT, VENV

VENV_PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
OLDEST_NODE = 20


def run(*command: str | Path) -> None:
    subprocess.run(command, cwd=ROOT, check=True)


def run_python(*arguments: str | Path) -> None:
    run(VENV_PYTHON, *arguments)


def run_node_tool(name: str, *arguments: str | Path) -> None:
    run(shutil.which(name, path=NODE_MODULES / ".bin") or name, *arguments)


def pip(command: str, *arguments: str | Path) -> None:
    run_python("-m", "pip", command, "--quiet", "--disable-pip-version-check", *arguments)


def requirements(group: str) -> list[str]:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    return project["dependency-groups"][group]


def prepare(*groups: str) -> None:
    """Installs the npm packages and these dependency groups; with "test", Kernelpad as well."""
    _require_node()
    _unless_done(NODE_MODULES / ".installed", digest(ROOT / "package-lock.json"), _install_npm)
    _unless_done(VENV / ".created", sys.version, _create_venv)
    for group in groups:
        wanted = [*requirements(group), *(["--editable", "."] if group == "test" else [])]
        key = digest(ROOT / "pyproject.toml")
        _unless_done(VENV / f".{group}", key, lambda wanted=wanted: _install_python(wanted))


def _unless_done(stamp: Path, key: str, step: Callable[[], None]) -> None:
    if not stamp.exists() or stamp.read_text() != key:
        step()
        stamp.write_text(key)


def _require_node() -> None:
    if node := shutil.which("node"):
        version = subprocess.check_output([node, "--version"], text=True)
        if int(version.lstrip("v").split(".")[0]) >= OLDEST_NODE and shutil.which("npm"):
            return
    sys.exit(f"Building the page needs Node.js {OLDEST_NODE} or newer, with npm: see nodejs.org.")


def _install_npm() -> None:
    print("Installing npm packages", flush=True)
    run(shutil.which("npm") or "npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund")


def _create_venv() -> None:
    if VENV_PYTHON.exists() and Path(sys.prefix) == VENV:
        return
    if subprocess.run([sys.executable, "-m", "venv", "--clear", VENV]).returncode:
        sys.exit("Could not create .venv. On Debian or Ubuntu: sudo apt-get install python3-venv")


def _install_python(wanted: list[str]) -> None:
    print("Installing", *wanted, flush=True)
    pip("install", *wanted)
