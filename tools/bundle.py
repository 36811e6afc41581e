"""Bundles TypeScript and CSS with esbuild."""

import json
import tempfile
from collections.abc import Mapping
from pathlib import Path

from tools.environment import run
from tools.paths import ROOT, TOOLS

OPTIONS = {
    "bundle": True,
    "minify": True,
    "metafile": True,
    "target": "es2023",
    "logLevel": "warning",
    "loader": {".py": "text", ".wgsl": "text", ".svg": "file"},
    "external": ["node:*", "ws"],  # Pyodide imports these two only under Node
    # Its `exports` name only its build for Node.
    "alias": {"@huggingface/hub": "./node_modules/@huggingface/hub/dist/browser/index.mjs"},
    "assetNames": "[name]-[hash]",
    "chunkNames": "[name]-[hash]",
}
_MODULE = {"format": "esm", "splitting": True, "entryNames": "[name]-[hash]"}


def bundle(
    entry: Path, folder: Path, constants: Mapping[str, object] = {}, *, classic: str | None = None
) -> list[Path]:
    """Gives the entry's bundle, then the chunks that it imports at once.

    The bundle is a module with a hashed name, unless `classic` names it as a classic script.
    `constants` are the values of names that the TypeScript declares and leaves to the build.
    """
    options = {
        **OPTIONS,
        **({"entryNames": classic} if classic else _MODULE),
        "entryPoints": [str(entry)],
        "define": {name: json.dumps(value) for name, value in constants.items()},
        "outdir": str(folder),
    }
    with tempfile.TemporaryDirectory() as scratch:
        request, report = Path(scratch, "options.json"), Path(scratch, "report.json")
        request.write_text(json.dumps(options), encoding="utf-8")
        run("node", TOOLS / "esbuild.mjs", request, report)
        outputs = json.loads(report.read_text(encoding="utf-8"))["outputs"]
    sources = {name: ROOT / output.get("entryPoint", "") for name, output in outputs.items()}
    names = [name for name, source in sources.items() if source.samefile(entry)]
    for name in names:
        imports = [i["path"] for i in outputs[name]["imports"] if i["kind"] == "import-statement"]
        names += [path for path in imports if path in outputs and path not in names]
    return [folder / Path(name).name for name in names]
