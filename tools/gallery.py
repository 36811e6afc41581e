"""The cards of gallery.html: each example with a picture of its output."""

import json
import re
import shutil
import sys
from pathlib import Path
from typing import Any

from markdown_it import MarkdownIt
from markupsafe import Markup

from tools.cache import cached, digest
from tools.examples import Example
from tools.paths import PYTHON_SOURCE, STYLE, TOOLS

# The rest of the compiler is left out: no change to it may change what an example computes.
_PAINTER = (
    *(TOOLS / name for name in ("pictures.py", "canvas.py")),
    *(PYTHON_SOURCE / "kernelpad/runtime" / name for name in ("arguments.py", "pictures.py")),
)
_DIALECTS = ("stablehlo", "stencil", "linalg", "affine", "scf", "vector", "gpu")


def gallery(examples: list[Example], pictures: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """What the template needs. The demos come first."""
    groups: dict[str, list[dict[str, Any]]] = {}
    for example in sorted(examples, key=lambda each: not each.is_demo):
        card = {
            "example": example,
            "notice": Markup(MarkdownIt("zero").enable("backticks").renderInline(example.notice)),
            "dialects": _dialects(example.source),
            "picture": pictures[example.id],
        }
        groups.setdefault(example.group or "More examples", []).append(card)
    return {"groups": groups}


def _dialects(source: str) -> list[str]:
    code = re.sub(r"//.*", "", source)
    return [name for name in _DIALECTS if re.search(rf"\b{name}\.(?!print\b)", code)]


def add_picture(example: Example, assets: Path) -> dict[str, Any]:
    """Describes it for the template. Any pixels go to `assets`."""

    def fill(folder: Path) -> None:
        # The package need not be installed, and a build that finds every picture never loads it.
        if str(PYTHON_SOURCE) not in sys.path:
            sys.path.insert(0, str(PYTHON_SOURCE))
        from tools.pictures import draw

        picture = draw(example, folder / "picture.webp")
        (folder / "picture.json").write_text(json.dumps(picture))

    colours = re.findall(r"#\w{6}", STYLE.read_text(encoding="utf-8"))
    folder = cached(f"pictures/{example.id}", digest(example.source, *colours, *_PAINTER), fill)
    picture = json.loads((folder / "picture.json").read_text())
    if (image := folder / "picture.webp").exists():
        picture["url"] = f"assets/{example.id}-{digest(image)}.webp"
        shutil.copyfile(image, assets.parent / picture["url"])
    return picture
