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
from tools.paths import PYTHON_SOURCE, TOOLS

# The rest of the compiler is left out: no change to it may change what an example computes.
_PAINTER = (TOOLS / "pictures.py", PYTHON_SOURCE / "kernelpad/runtime/arguments.py")
_DIALECTS = ("stablehlo", "stencil", "linalg", "affine", "scf", "vector", "gpu")


def gallery(examples: list[Example], assets: Path) -> dict[str, Any]:
    """What the template needs. Adds the heat maps to `assets`."""
    colours = _colour_map()
    groups: dict[str, list[dict[str, Any]]] = {}
    for example in examples:
        card = {
            "example": example,
            "notice": Markup(MarkdownIt("zero").enable("backticks").renderInline(example.notice)),
            "dialects": _dialects(example.source),
            "picture": _add_picture(example, colours, assets),
        }
        groups.setdefault(example.group or "More examples", []).append(card)
    return {"groups": groups, "colours": colours}


def _colour_map() -> list[str]:
    """The playground's own."""
    style = (PYTHON_SOURCE / "kernelpad/display/style.js").read_text(encoding="utf-8")
    return re.findall(r"#\w{6}", style.partition("COLOUR_MAP = [")[2].partition("]")[0])


def _dialects(source: str) -> list[str]:
    code = re.sub(r"//.*", "", source)
    return [name for name in _DIALECTS if re.search(rf"\b{name}\.(?!print\b)", code)]


def _add_picture(example: Example, colours: list[str], assets: Path) -> dict[str, Any]:
    def fill(folder: Path) -> None:
        # The package need not be installed, and a build that finds every picture never loads it.
        if str(PYTHON_SOURCE) not in sys.path:
            sys.path.insert(0, str(PYTHON_SOURCE))
        from tools.pictures import draw

        picture = draw(example, colours, folder / "picture.png")
        (folder / "picture.json").write_text(json.dumps(picture))

    folder = cached(f"pictures/{example.id}", digest(example.source, *colours, *_PAINTER), fill)
    picture = json.loads((folder / "picture.json").read_text())
    if (image := folder / "picture.png").exists():
        picture["url"] = f"assets/{example.id}-{digest(image)}.png"
        shutil.copyfile(image, assets.parent / picture["url"])
    return picture
