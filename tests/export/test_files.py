"""The files that an export writes. e2e/export/ runs them."""

import gzip

import pytest

import kernelpad
from kernelpad.cli import main
from tests.programs import EXAMPLES

OPEN = "func.func @main(%a: memref<?x4xf32>, %n: index) { return }"
LONE = "gpu.module @m { gpu.func @k() kernel { gpu.return } }"


@pytest.fixture
def export(tmp_path, monkeypatch, capsys):
    """Runs the command in an empty folder. Gives its status and what it said."""
    monkeypatch.chdir(tmp_path)

    def run(source, *options, name="in.mlir"):
        (tmp_path / name).write_text(source)
        return main(["export", name, *options]), capsys.readouterr().err

    return run


def test_the_heat_example_is_small(tmp_path):
    module, declarations = kernelpad.compile(EXAMPLES[0].read_text()).export(tmp_path / "heat.js")
    assert declarations.name == "heat.d.ts"
    assert len(gzip.compress(module.read_bytes(), 6)) <= 20_000


def test_the_same_program_gives_the_same_text(tmp_path):
    texts = [kernelpad.compile(OPEN).export(tmp_path / "a.mjs")[0].read_text() for _ in range(2)]
    assert texts[0] == texts[1] and (tmp_path / "a.d.mts").exists()


def test_arg_fixes_a_shape_and_a_number(export, tmp_path):
    assert export(OPEN, "--out", "a.js", "--arg", "a=3x4", "--arg", "n=5") == (0, "")
    text = (tmp_path / "a.js").read_text()
    assert "shape: [3, 4]" in text and "fixed: 5" in text


@pytest.mark.parametrize(
    ("source", "options", "status", "said"),
    [
        (OPEN, ["--out", "a.txt"], 2, "End it in .js"),
        (OPEN, ["--out", "none/a.js"], 2, "cannot write none/a.js"),
        (OPEN, ["--out", "a.js", "--arg", "a=3x5"], 1, "its shape is not [3, 5]"),
        (OPEN, ["--out", "a.js", "--grid", "1"], 1, "Only a lone gpu.func"),
        (LONE, ["--out", "a.js"], 1, "give --grid"),
        ("func.func @main() {", ["--out", "a.js"], 1, "in.mlir:1:"),
    ],
)
def test_a_refusal_writes_nothing(export, tmp_path, source, options, status, said):
    found, message = export(source, *options)
    assert found == status and said in message
    assert [path.name for path in tmp_path.iterdir()] == ["in.mlir"]


def test_no_file_beside_the_module_replaces_the_source(export, tmp_path):
    status, message = export(OPEN, "--out", "a.js", name="a.d.ts")
    assert status == 2 and "the program's source" in message
    assert (tmp_path / "a.d.ts").read_text() == OPEN
