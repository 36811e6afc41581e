"""A name that is no op gets the op that was meant. A real op that is lacking is called that."""

import re
from pathlib import Path

import jaxlib
import pytest

import kernelpad
from kernelpad.ir.dialects.registry import DIALECTS, all_op_names
from kernelpad.read.advice import unknown_op
from kernelpad.read.conventions.spellings import older_op
from kernelpad.read.conventions.upstream import LACKING
from tools.system import MLIR_OPT

MEANT = """
    gpu.terminate => gpu.terminator
    arith.const 1 : i32 => arith.constant
    scf.par (%k) = (%n) to (%n) step (%n) { => scf.parallel
    memref.allocate() : memref<4xf32> => memref.alloc
    memref.free %a : memref<4xf32> => memref.dealloc
    arith.fmul %x, %x : f32 => arith.mulf
    "arith.fmul"(%x, %x) : (f32, f32) -> f32 => arith.mulf
    arith.mul %x, %x => arith.mulf
    arith.mul %i, %i : i32 => arith.muli
    arith.mul => arith.mulf or arith.muli
    arith.mulitply %x, %x : f32 => arith.mulf
    arith.adf %i, %i : i32 => arith.addi
    arith.sdiv %i, %i : i32 => arith.divsi
    arith.udiv %i, %i : i32 => arith.divui
    arith.maximum %i, %i : i32 => arith.maxsi
    arith.fmax %x, %x : f32 => arith.maximumf
    arith.negi %i : i32 => arith.subi
    arith.lt %x, %x : f32 => arith.cmpf
    arith.lshr %i, %i : i32 => arith.shrui
    arith.divi_signed %i, %i : i32 => arith.divsi
    arith.zext %i : i32 to i64 => arith.extui
    arith.cast %n : index to i32 => arith.index_cast
    arith.convert %x : f32 to i32 => arith.fptosi
    arith.ceil %x : f32 => math.ceil
    math.fabs %x : f32 => math.absf
    math.pow %i, %i : i32 => math.ipowi
    math.sqrtf %x : f32 => math.sqrt
    Arith.AddF %x, %x : f32 => arith.addf
    arth.add %x, %x : f32 => arith.addf
    fadd %x, %x : f32 => arith.addf
    if %i { => scf.if
    scf.return => scf.yield
    gpu.threadIdx x => gpu.thread_id
    gpu.syncthreads => gpu.barrier
    tensor.extract_element %a[%n] : memref<4xf32> => memref.load
    memref.sub %a => memref.subview
    linalg.mat => linalg.matmul
    linalg.conv2d => linalg.conv_2d
    llvm.mulf %x, %x : f32 => llvm.fmul
    stablehlo.exp => stablehlo.exponential
    stablehlo.matmul => stablehlo.dot_general
    tosa.multiply => tosa.mul
    index.div %n, %n => index.divs
"""


def refusal(op: str) -> str:
    arguments = "%x: f32, %i: i32, %n: index, %a: memref<4xf32>"
    with pytest.raises(kernelpad.KernelpadError) as caught:
        kernelpad.compile(f"func.func @main({arguments}) {{\n  {op}\n  return\n}}")
    assert caught.value.diagnostic.line == 2
    return caught.value.diagnostic.message


@pytest.mark.parametrize("case", [line.strip() for line in MEANT.strip().split("\n")])
def test_the_suggestion_minds_the_meaning_and_the_types(case):
    written, meant = case.split(" => ")
    assert refusal(written).endswith(f" is not an op. Did you mean {meant}?")


@pytest.mark.parametrize("name", ["stablehlo.relu", "tosa.sqrt", "tosa.reduce_mean", "arith.x"])
def test_a_word_with_a_meaning_of_its_own_is_no_slip(name):
    assert "Did you mean" not in refusal(name)


def test_every_op_is_found_from_a_name_that_is_cut_short_or_has_a_letter_twice():
    names = all_op_names()
    for name in names[::5]:
        for wrong in (name[:-1], name + name[-1]):
            if wrong not in names and wrong not in LACKING and len(wrong.partition(".")[2]) > 2:
                assert "Did you mean" in unknown_op(wrong) or "not supported" in unknown_op(wrong)
        assert unknown_op(name.upper()).endswith(f"Did you mean {name}?")


def test_no_real_op_is_called_misspelt():
    headers = Path(MLIR_OPT.require()).resolve().parents[1] / "include/mlir/Dialect"
    files = [*headers.rglob("*Ops.h.inc"), *Path(jaxlib.__file__).parent.rglob("_*_ops_gen.py")]
    declared = re.compile(r'(?:OperationName\(\) \{\s*return \S+\(|OPERATION_NAME = )"([\w.]+)"')
    real = {name for file in files for name in declared.findall(file.read_text())}
    real = {name for name in real if name.partition(".")[0] in DIALECTS}
    assert {"gpu.cluster_id", "llvm.intr.sinh", "mhlo.fusion"} <= real
    for name in real - {*all_op_names()}:
        assert older_op(name) or f"{name} is not supported" in unknown_op(name)
    assert {*LACKING}.isdisjoint(all_op_names())
