"""Gathers Node, Dawn, Pyodide, the executor and GPT-2: `python -m bench.dawn.pack FOLDER`.

The folder then works on a machine of the same platform that has no Node and no network.
"""

import shutil
import subprocess
import sys
from pathlib import Path

from bench.gpt2.pack import pack_gpt2
from tools.cache import cached, digest
from tools.environment import run, run_node_tool
from tools.python_bundle import PYODIDE, _libraries  # pyright: ignore[reportPrivateUsage]

DAWN = "webgpu@0.6.2"
PLATFORM = "process.platform + '-' + (process.platform == 'darwin' ? 'universal' : process.arch)"


def dawn_packages() -> Path:
    """A `node_modules` that holds the package `webgpu`."""

    def install(prefix: Path) -> None:
        run("npm", "install", "--no-save", "--ignore-scripts", "--prefix", prefix, DAWN)

    return cached("dawn", digest(DAWN), install) / "node_modules"


def pack_node(folder: Path) -> None:
    """`node` and `dawn.node`, which are all that an exported module needs."""
    builds = dawn_packages() / "webgpu/dist"
    shutil.copytree(builds / _ask_node(PLATFORM), folder, dirs_exist_ok=True)
    shutil.copy(_ask_node("process.execPath"), folder)


def pack(folder: Path) -> None:
    pack_node(folder)
    pack_gpt2(folder)
    shutil.copytree(_libraries(), folder, dirs_exist_ok=True)
    shutil.copytree(PYODIDE, folder / "pyodide", dirs_exist_ok=True)
    options = ["--bundle", "--platform=node", "--format=esm", "--log-level=warning"]
    entry = Path(__file__).with_name("host.ts")
    run_node_tool("esbuild", entry, *options, f"--outfile={folder / 'host.mjs'}")


def _ask_node(expression: str) -> str:
    return subprocess.check_output(["node", "--print", expression], text=True).strip()


if __name__ == "__main__":
    pack(Path(sys.argv[1]).resolve())
