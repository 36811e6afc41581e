"""Gathers the licences of the libraries that the site redistributes."""

import json
import re
import sys
import zipfile
from collections.abc import Iterator

from tools.paths import ROOT, STATIC
from tools.python_bundle import wheels

LICENCE_FILE = re.compile(r"licen[cs]e|copying", re.IGNORECASE)
# The packages of Pyodide and ordered-set have no licence file, so static/licences/ has their texts.
WITHOUT_A_FILE = {"pyodide"}
NOT_BUNDLED = {"gearhash-jit"}  # @huggingface/hub uploads with it, which the site never does.
PYODIDE_NOTICE = """\
The files in assets/pyodide-*/ are Pyodide's, unchanged. Its source is at
https://github.com/pyodide/pyodide. It is CPython built with Emscripten and musl (MIT), and holds
the libraries that CPython's modules use, among them bzip2, Expat, liblzma, SQLite and zlib.
See also https://docs.python.org/3/license.html for the software that CPython incorporates.
The archives in assets/ hold parts of Python's library, NumPy and xDSL, some compiled to bytecode.
"""


def licence_text() -> str:
    sections = [
        ("Kernelpad", (ROOT / "LICENSE").read_text(encoding="utf-8")),
        ("About Python in this site", PYODIDE_NOTICE),
        *((f.stem, f.read_text(encoding="utf-8")) for f in sorted(STATIC.glob("licences/*.txt"))),
        *_of_npm_packages(),
        *_of_wheels(),
    ]
    return "\n\n".join(f"==== {name} ====\n\n{text.strip()}" for name, text in sections) + "\n"


def _of_npm_packages() -> Iterator[tuple[str, str]]:
    lock = json.loads((ROOT / "package-lock.json").read_text(encoding="utf-8"))
    for folder, package in lock["packages"].items():
        name = folder.removeprefix("node_modules/")
        is_unused = package.get("dev") or package.get("optional") or name in NOT_BUNDLED
        if not folder or is_unused or name in WITHOUT_A_FILE:
            continue
        files = [f for f in (ROOT / folder).glob("*") if LICENCE_FILE.match(f.name) and f.is_file()]
        if not files:
            sys.exit(f"{name} has no licence file. See WITHOUT_A_FILE in tools/licences.py.")
        yield from ((name, file.read_text(encoding="utf-8")) for file in sorted(files))


def _of_wheels() -> Iterator[tuple[str, str]]:
    for wheel in wheels():
        with zipfile.ZipFile(wheel) as archive:
            for name in archive.namelist():
                if ".dist-info/" in name and LICENCE_FILE.search(name) and not name.endswith("/"):
                    yield name.replace(".dist-info", ""), archive.read(name).decode()
