"""Exports the model of gpt2.html with Kernelpad, so that the page needs no Python."""

import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from tools.cache import cached, digest
from tools.paths import PYTHON_SOURCE, STATIC

MODEL = STATIC / "models/gpt2.mlir"
# The hub redirects to hosts of its own, which differ by region and have changed over the years.
HUB_HOSTS = "https://huggingface.co https://*.huggingface.co https://*.hf.co"
# By their names in `kernelpad.export.targets`. No loop is so long that Mesa needs its own.
AUDIENCES = "SOFTWARE", "NVIDIA", "ANY"


def exported(source: str, audiences: Sequence[str] = AUDIENCES) -> Path:
    """A folder with the module, `model.js`, and the fragment of the text's link, `link.txt`."""

    def fill(folder: Path) -> None:
        # The package need not be installed, and a build that finds the module never loads it.
        if str(PYTHON_SOURCE) not in sys.path:
            sys.path.insert(0, str(PYTHON_SOURCE))
        from kernelpad.compiler import compile_text
        from kernelpad.export import targets
        from kernelpad.export.module import export_module
        from kernelpad.link import make_link

        compiled = compile_text(source)
        chosen = [getattr(targets, name) for name in audiences]
        module = export_module(compiled, compiled.entry("step"), audiences=chosen)
        (folder / "model.js").write_text(module.code, encoding="utf-8")
        (folder / "link.txt").write_text(make_link(source, ""), encoding="utf-8")

    package = (
        path for path in PYTHON_SOURCE.rglob("*.*") if path.suffix in (".py", ".js", ".wgsl")
    )
    return cached("gpt2", digest(source, *audiences, Path(__file__), *sorted(package)), fill)


def add_model(assets: Path) -> tuple[dict[str, object], dict[str, object]]:
    """Gives the constants of the page's script, and what its template needs."""
    source = MODEL.read_text(encoding="utf-8")
    module = exported(source) / "model.js"
    assets.mkdir()
    script = shutil.copyfile(module, assets / f"model-{digest(module)}.js")
    link = "./" + module.with_name("link.txt").read_text(encoding="utf-8")
    return {"MODEL_SCRIPT": script.name}, {"link": link, "lines": source.count("\n")}
