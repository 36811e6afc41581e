"""Adds the exported model and its driver to a folder that `bench.dawn.pack` has made."""

import shutil
from pathlib import Path

from bench.gpt2.reference import FULL, Sizes, source
from tools.bundle import OPTIONS
from tools.environment import run_node_tool
from tools.gpt2 import exported


def pack_gpt2(folder: Path, sizes: Sizes = FULL) -> None:
    shutil.copyfile(exported(source(sizes)) / "model.js", folder / "gpt2-model.mjs")
    aliases = [f"--alias:{name}={path}" for name, path in OPTIONS["alias"].items()]
    options = ["--bundle", "--platform=node", "--format=esm", "--log-level=warning", *aliases]
    entry = Path(__file__).with_name("host.ts")
    run_node_tool("esbuild", entry, *options, f"--outfile={folder / 'gpt2.mjs'}")
