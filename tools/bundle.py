"""Bundles TypeScript and CSS with esbuild."""

import json
import tempfile
from collections.abc import Mapping
from pathlib import Path

from tools.environment import run_node_tool
from tools.paths import ROOT

OPTIONS = [
    "--bundle",
    "--minify",
    "--target=es2023",
    "--log-level=warning",
    "--loader:.py=text",
    "--loader:.wgsl=text",
    "--loader:.svg=file",
    "--external:node:*",  # Pyodide imports these two only under Node
    "--external:ws",
    "--asset-names=[name]-[hash]",
    "--chunk-names=[name]-[hash]",
]


def bundle(
    entry: Path, folder: Path, constants: Mapping[str, object] = {}, *, classic: str | None = None
) -> list[Path]:
    """Gives the entry's bundle, then the chunks that it imports at once.

    The bundle is a module with a hashed name, unless `classic` names it as a classic script.
    `constants` are the values of names that the TypeScript declares and leaves to the build.
    """
    form = ["--format=esm", "--splitting", "--entry-names=[name]-[hash]"]
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch, "report.json")
        run_node_tool(
            "esbuild",
            entry,
            *OPTIONS,
            *([f"--entry-names={classic}"] if classic else form),
            *(f"--define:{name}={json.dumps(value)}" for name, value in constants.items()),
            f"--outdir={folder}",
            f"--metafile={report}",
        )
        outputs = json.loads(report.read_text(encoding="utf-8"))["outputs"]
    sources = {name: ROOT / output.get("entryPoint", "") for name, output in outputs.items()}
    names = [name for name, source in sources.items() if source.samefile(entry)]
    for name in names:
        imports = [i["path"] for i in outputs[name]["imports"] if i["kind"] == "import-statement"]
        names += [path for path in imports if path in outputs and path not in names]
    return [folder / Path(name).name for name in names]
