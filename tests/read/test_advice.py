"""What a refusal recommends must work."""

import re
import subprocess

import numpy as np
import pytest

import kernelpad
from kernelpad.read.conventions.dialects import FOREIGN
from tests.support.mlir_tools import mlir_opt
from tools.paths import PYTHON_SOURCE
from tools.system import MLIR_OPT

COMMAND = re.compile(r"(?<![\w-])mlir-opt((?: --[\w=-]+)+)")
# For each dialect that mlir-opt is said to lower: programs, each with an argument and its result.
LOWERED = {
    "quant": [
        (
            """!q = tensor<3x!quant.uniform<i8:f32, 0.25:3>>
            func.func @main(%x: tensor<3xf32>) -> tensor<3xf32> {
              %q = quant.qcast %x : tensor<3xf32> to !q
              %y = quant.dcast %q : !q to tensor<3xf32>
              return %y : tensor<3xf32>
            }""",
            np.float32([0.25, -1.0, 2.0]),
            [0.25, -1.0, 2.0],
        ),
        (
            """!q = tensor<3x!quant.uniform<i8:f32, 0.25:3>>
            func.func @main(%q: !q) -> tensor<3xf32> {
              %y = quant.dcast %q : !q to tensor<3xf32>
              return %y : tensor<3xf32>
            }""",
            np.int8([4, -1, 11]),
            [0.25, -1.0, 2.0],
        ),
    ],
    "shape": [
        (
            """func.func @main(%x: tensor<?x?xf32>) -> index {
              %s = shape.shape_of %x : tensor<?x?xf32> -> tensor<2xindex>
              %t = shape.const_shape [5, 1, 1] : tensor<3xindex>
              %fits = shape.cstr_broadcastable %s, %t : tensor<2xindex>, tensor<3xindex>
              %count = shape.assuming %fits -> index {
                %b = shape.broadcast %s, %t : tensor<2xindex>, tensor<3xindex> -> tensor<3xindex>
                %n = shape.num_elements %b : tensor<3xindex> -> index
                shape.assuming_yield %n : index
              }
              return %count : index
            }""",
            np.zeros((2, 3), "f4"),
            30,
        )
    ],
}


def refusal(text):
    with pytest.raises(kernelpad.KernelpadError) as caught:
        kernelpad.compile(text)
    return caught.value.diagnostic


@pytest.mark.parametrize(("text", "argument", "answer"), [c for cs in LOWERED.values() for c in cs])
def test_the_command_in_a_refusal_gives_a_program_that_runs(text, argument, answer):
    lowered = mlir_opt(COMMAND.search(refusal(text).message)[1].split(), text)
    assert np.asarray(kernelpad.compile(lowered).run(argument).results[0]).tolist() == answer


def test_the_command_for_bytecode_gives_its_text(tmp_path):
    file = tmp_path / "program"
    mlir_opt(["--emit-bytecode", "-o", file], "func.func @f(%x: i32) -> i32 { return %x : i32 }")
    message = refusal(file.read_bytes().decode(errors="replace")).message
    flags = re.search(r"mlir-opt (.*)\.$", message)[1].split()
    subprocess.run([MLIR_OPT.require(), *(f.replace("FILE", str(file)) for f in flags)], check=True)
    assert kernelpad.compile(file.with_suffix(".mlir").read_text()).run(3).results == (3,)


def test_no_other_mlir_opt_command_is_recommended():
    assert {name for name, (_, remedy) in FOREIGN.items() if COMMAND.search(remedy)} == {*LOWERED}
    recommending = re.compile(r"(?:with|run|[Uu]se|through)[ \"\n]+mlir-opt\b")
    files = [f for f in PYTHON_SOURCE.rglob("*.py") if recommending.search(f.read_text())]
    assert sorted(file.name for file in files) == ["dialects.py", "languages.py"]


def test_every_dialect_of_mlir_is_read_or_described():
    for dialect in mlir_opt(["--show-dialects"], "").split()[-1].split(","):
        message = refusal(f'"{dialect}.unheard_of"() : () -> ()').message
        assert "not a dialect of MLIR" not in message or dialect.startswith("test_")


@pytest.mark.parametrize(
    ("words", "text"),
    [
        (
            "torch.aten.relu .* torch-mlir-opt",
            """func.func @main(%x: !torch.vtensor<[2],f32> {torch.name = "x"}) {
              %c = arith.constant dense<0> : tensor<2x!torch.int>
              %y = torch.aten.relu %x : !torch.vtensor<[2],f32> -> !torch.vtensor<[2],f32> // here
            }""",
        ),
        ("type !torch.vtensor .* PyTorch", "func.func @f(%x: !torch.vtensor) { // here\nreturn }"),
        (
            "onnx.Relu .* onnx-mlir-opt",
            """func.func @main(%x: tensor<2xf32> {onnx.name = "x"}, %none: none) {
              %y = "onnx.Relu"(%x) : (tensor<2xf32>) -> tensor<2xf32> // here
            }""",
        ),
        (
            "tt.func .* triton-shared-opt",
            """#blocked = #ttg.blocked<{order = [0]}>
            module attributes {"ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {
              tt.func public @add(%p: !tt.ptr<f32> {tt.divisibility = 16 : i32}) { // here
            """,
        ),
        (
            "stablehlo.outfeed .* talks to the host",
            """func.func @f(%x: tensor<f32>, %t: !stablehlo.token) {
              %u = "stablehlo.outfeed"(%x, %t) : (tensor<f32>, !stablehlo.token) -> () // here
            }""",
        ),
        ("stablehlo.token .* host", "func.func @f(%t: !stablehlo.token) { // here\nreturn }"),
        ("across devices", 'func.func @f() {\n"stablehlo.all_reduce"() : () -> () // here\n}'),
        ("toy.func .* toyc-ch5", "// torch.aten.relu\ntoy.func @main() { // here"),
        ("lab is not a dialect of MLIR", "func.func @main() {\nlab.measure // here\n}"),
        ("reads the gpu dialect, but not", "func.func @main() {\ngpu.cluster_id x // here\n}"),
        (
            "quantized. Write its storage type",
            "!q = !quant.uniform<i8:f32, 0.5>\nfunc.func @f(%x: tensor<2x!q>) { // here\nreturn }",
        ),
        ("f8E4M3FN .* Convert", "func.func @f(%x: tensor<2xf8E4M3FN>) { // here\nreturn }"),
        ("f8E5M2 .* Convert", "func.func @f() {\n%x = arith.constant 1.0 : f8E5M2 // here\n}"),
        ("f4E2M1FN .* Convert", "func.func @f(%x: f4E2M1FN) { // here\nreturn }"),
    ],
)
def test_a_foreign_dialect_is_named_before_its_types_are_refused(words, text):
    found = refusal(text)
    assert re.search(words, found.message)
    assert "// here" in text.split("\n")[found.line - 1]
