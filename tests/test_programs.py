import json
import re

import pytest

import kernelpad
from kernelpad.page.inspection import stages
from tests.programs import EXAMPLES, FOLDER, PROGRAMS, check_output, name_of
from tests.support.mlir_tools import TO_LLVM, mlir_opt, mlir_runner

XDSL_ONLY = r"stencil\.|printf\."
NOT_MLIR_22 = "// Not MLIR 22"  # Starts the comment that says why mlir-opt cannot read a program.


def programs(without=None):
    chosen = [path for path in PROGRAMS if not (without and re.search(without, path.read_text()))]
    return pytest.mark.parametrize("path", chosen, ids=name_of)


@programs()
def test_prints_what_it_checks(path):
    source = path.read_text()
    result = kernelpad.compile(source).run()
    check_output(source, result.stdout)
    assert bool(result.dispatches) == (path.parent.name != "host")


@programs(without=rf"{XDSL_ONLY}|gpu\.|tosa\.|{NOT_MLIR_22}")
def test_prints_exactly_what_mlir_runner_does(path):
    expected = mlir_runner(mlir_opt(TO_LLVM, path.read_text()))
    found = kernelpad.compile(path.read_text()).run().stdout
    assert re.sub(r"0x\w+", "", found) == re.sub(r"0x\w+", "", expected)


@programs(without=rf"stencil\.|module_end|{NOT_MLIR_22}")
@pytest.mark.parametrize("flags", [[], ["--mlir-print-op-generic"]], ids=["custom", "generic"])
@pytest.mark.thorough
def test_reads_what_mlir_22_prints(path, flags):
    source = path.read_text()
    flags = ["--allow-unregistered-dialect", "--mlir-print-debuginfo", *flags]
    printed = mlir_opt(flags, as_mlir(source))
    check_output(source, kernelpad.compile(printed).run().stdout)


BUFFERIZE = "--convert-elementwise-to-linalg --one-shot-bufferize=bufferize-function-boundaries"


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("loops/dma", "--lower-affine"),
        ("host/vector_flow", "--convert-vector-to-scf"),
        ("host/vector_reductions", "--convert-vector-to-scf"),
        ("kernels/many_buffers", "--ownership-based-buffer-deallocation"),
        ("tensors/shapes", f"{BUFFERIZE} --ownership-based-buffer-deallocation"),
        ("tensors/shapes", f"{BUFFERIZE} --buffer-deallocation-pipeline"),
    ],
)
def test_runs_what_mlir_has_partly_lowered(name, flags):
    source = (FOLDER / f"{name}.mlir").read_text()
    check_output(source, kernelpad.compile(mlir_opt(flags.split(), source)).run().stdout)


def as_mlir(source):
    """MLIR has no printf dialect, so it takes those ops in generic form only."""

    def generic(match):
        names, types = zip(*re.findall(r"(%\w+) : (\S+?)(?:,|$)", match[2]), strict=True)
        operands, signature = ", ".join(names), ", ".join(types)
        return (
            f'"printf.print_format"({operands}) {{format_str = {match[1]}}} : ({signature}) -> ()'
        )

    return re.sub(r'printf.print_format (".*"), (.*)', generic, source)


@pytest.mark.parametrize("path", PROGRAMS + EXAMPLES[:8], ids=name_of)
@pytest.mark.thorough
def test_every_op_keeps_a_source_line_through_every_pass(path):
    source = path.read_text()
    found = stages(source)
    assert [found[0]["phase"], found[-1]["phase"]] == ["read", "wgsl"]
    json.dumps(found)
    for stage in found:
        listing = stage["listing"]
        lines = listing["text"].split("\n")
        assert len(lines) == len(listing["origins"])
        for text, origins in zip(lines, listing["origins"], strict=True):
            if stage["phase"] == "wgsl" and re.match(r"//|fn .* -> ", text):
                break  # The helper functions come from no line.
            assert origins or not re.search(r"%|;", text), (stage["name"], text)
            assert all(1 <= line <= source.count("\n") for line in origins)
