"""Gathers the licences of the libraries that the site redistributes."""

import json
import re
import zipfile
from collections.abc import Iterator

from tools.paths import ROOT
from tools.python_bundle import wheels

LICENCE_FILE = re.compile(r"licen[cs]e|copying", re.IGNORECASE)
PYTHON_NOTICE = """\
Pyodide (https://github.com/pyodide/pyodide) is under the Mozilla Public License 2.0. It contains
CPython, which is under the Python Software Foundation License (https://docs.python.org/3/license.html).
"""


def licence_text() -> str:
    sections = [("Pyodide and Python", PYTHON_NOTICE), *_of_npm_packages(), *_of_wheels()]
    return "\n\n".join(f"==== {name} ====\n\n{text.strip()}" for name, text in sections) + "\n"


def _of_npm_packages() -> Iterator[tuple[str, str]]:
    lock = json.loads((ROOT / "package-lock.json").read_text(encoding="utf-8"))
    for folder, package in lock["packages"].items():
        if folder and not package.get("dev"):
            for file in sorted((ROOT / folder).glob("*")):
                if LICENCE_FILE.match(file.name) and file.is_file():
                    yield folder.removeprefix("node_modules/"), file.read_text(encoding="utf-8")


def _of_wheels() -> Iterator[tuple[str, str]]:
    for wheel in wheels():
        with zipfile.ZipFile(wheel) as archive:
            for name in archive.namelist():
                if ".dist-info/" in name and LICENCE_FILE.search(name) and not name.endswith("/"):
                    yield name.replace(".dist-info", ""), archive.read(name).decode()
