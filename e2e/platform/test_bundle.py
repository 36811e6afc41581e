"""What the build leaves out of Python's libraries must be nothing that Kernelpad can come to."""

import gzip
import json
from pathlib import Path

import pytest
from playwright.sync_api import Page

import kernelpad
from e2e.harness.tint import Tint
from tests.read.test_limits import JUST_BELOW
from tools.imports import imported_names
from tools.paths import PYTHON_SOURCE, STATIC
from tools.python_bundle import LAB, NATIVE_ONLY, kernelpad_files, lab_files
from tools.site import KEPT_ON_USE, NOT_OFFLINE

IMPORT_ALL = """
import json, pkgutil, kernelpad, xdsl

def works(name):
    try:
        pkgutil.resolve_name(name)
    except (ImportError, AttributeError):
        return False
    return True

names = json.loads(names)
for package in (kernelpad, xdsl):
    names += [m.name for m in pkgutil.walk_packages(package.__path__, f"{package.__name__}.")]
json.dumps([name for name in names if not works(name)])
"""


def run(page: Page, code: str, **texts: str) -> object:
    script = "([code, texts]) => pyodide.runPython(code, { globals: pyodide.toPy(texts) })"
    return json.loads(page.evaluate(script, [code, texts]))


def is_of_lab(name: str) -> bool:
    """The lab has all of xDSL, so nothing that it imports can be missing."""
    return bool(LAB.match(f"{name.removeprefix('kernelpad').replace('.', '/')}/"))


def test_every_import_works_in_the_browser(python_page: Page):
    sources = {file for file in kernelpad_files() if file.suffix == ".py"} - lab_files()
    names = {name for file in sources for name in imported_names(file, PYTHON_SOURCE)}
    native = tuple(f"kernelpad.{n.removesuffix('.py').replace('/', '.')}" for n in NATIVE_ONLY)
    native += tuple(f"kernelpad.{name}" for name in kernelpad.__all__)  # Those of api/.
    names = sorted(n for n in names if not n.startswith(native) and not is_of_lab(n))
    assert "xdsl.parser" in names
    assert run(python_page, IMPORT_ALL, names=json.dumps(names)) == []


@pytest.mark.thorough
def test_the_browser_compiles_and_refuses_as_native_python_does(client_page: Page):
    from kernelpad.page.door import Page as Compiler

    examples = [path.read_text(encoding="utf-8") for path in sorted(STATIC.glob("examples/*.mlir"))]
    broken = [
        damage(example)
        for example in examples[:4]
        for damage in (
            lambda text: text[: len(text) * 2 // 3],
            lambda text: text.replace("f32", "i32", 3),
            lambda text: text.replace("arith.constant", "arith.konstant"),
            lambda text: text.replace("return", "linalg.yield"),
        )
    ]
    native = Compiler(None)
    for source in [*examples, *broken]:
        wanted = json.loads(native.ask("compile", json.dumps({"source": source})))
        assert client_page.evaluate("source => client.compile({ source })", source) == wanted


def test_the_deepest_programs_fit_the_stack_of_webassembly(client_page: Page, tint: Tint):
    for source, output in (JUST_BELOW["nesting"], JUST_BELOW["operators"]):
        assert tint(source).outcome["stdout"] == output
        stages = client_page.evaluate("source => client.stages({ source })", source)
        assert len(stages) > 2


def test_a_first_visit_keeps_to_its_budget(site: Path):
    files = [file for file in site.rglob("*.*") if file.is_file()]
    files = [f for f in files if not f.relative_to(site).as_posix().startswith(NOT_OFFLINE)]
    sizes = {file.name: len(gzip.compress(file.read_bytes(), 6)) for file in files}
    sizes = {name: size for name, size in sizes.items() if not name.startswith(tuple(KEPT_ON_USE))}
    compiler = ("pyodide.", "libraries-", "kernelpad-", "worker-")
    assert sum(size for name, size in sizes.items() if name.startswith(compiler)) < 7.6e6
    assert sum(sizes.values()) < 11.2e6
