"""Valid MLIR in forms that a front end seldom writes by hand."""

import re

import numpy as np
import pytest

import kernelpad
from kernelpad.read.parts import parts_of

MAIN = "func.func @main() {\n  %n = arith.constant 7 : i32\n  vector.print %n : i32\n  return\n}\n"
SQUARE = "func.func @square(%n: i32) -> i32 {\n%m = arith.muli %n, %n : i32\nreturn %m : i32\n}\n"


def run(text, *arguments, **options):
    return kernelpad.compile(text, **options).run(*arguments, device="cpu")


@pytest.mark.parametrize(
    "attribute",
    [
        '#lab.board<"desk", 2> : i32',
        "#lab.unit : tensor<2xf32>",
        "#lab<board 3> : !lab.kind<4>",
        '#lab<"a > b"> : index',
        "#lab<[1, 2]>",
        'distinct[0]<#lab.scope<"a">>',
        "[distinct[1]<>, #lab.n<1> : f32, #lab.n<2> : f32]",
    ],
)
def test_attributes_of_other_dialects_are_ignored(attribute):
    inner = MAIN.replace("7 :", f"{{lab.b = {attribute}, lab.c = #a}} 7 :")
    assert (
        run(f"#a = {attribute}\nmodule attributes {{lab.a = [#a]}} {{\n{inner}}}").stdout == "7\n"
    )


@pytest.mark.parametrize("wrap", ["{}", "module {{\n{}}}", "module {{ module @inner {{\n{}}} }}"])
def test_a_snippet_runs_as_main_and_returns_what_nothing_uses(wrap):
    text = """%a = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
    %twice = arith.addf %a, %a : tensor<2xf32>
    %n = arith.constant 3 : i32
    vector.print %n : i32
    %m = arith.muli %n, %n : i32
    """
    result = run(wrap.format(text))
    assert (result.results[0].tolist(), result.results[1], result.stdout) == ([2, 4], 9, "3\n")


def test_loose_ops_may_call_functions_and_return():
    text = "%a = arith.constant 5 : i32\n%b = func.call @square(%a) : (i32) -> i32\n"
    assert run(SQUARE + text).results == (25,)
    assert run(text + "func.return %a, %b : i32, i32\n" + SQUARE).results == (5, 25)


def test_loose_ops_give_way_to_a_program():
    program = kernelpad.compile("%a = arith.constant 1 : i8\nvector.print %a : i8\n" + MAIN)
    assert program.run(device="cpu").stdout == "7\n"
    assert "never run" in program.diagnostics[0].message
    assert run("%spare = arith.constant 1 : i8\n" + SQUARE, 4).results == (16,)


def test_snippets_are_parts_too():
    text = "%a = arith.constant 1 : i32\n// -----\n%a = arith.constant 2 : i32\n"
    assert run(text, part=2).results == (2,)


def test_a_bundle_is_read_as_parts():
    text = (
        f"// RUN: split-file %s %t\nSome prose.\n//--- first.mlir\n{SQUARE}"
        "#--- check.py\nimport sys\nprint(1)\n"
        f"//--- second\n{SQUARE.replace('muli', 'addi')}"
    )
    assert [part.title for part in parts_of(text)] == ["first.mlir", "second"]
    assert [run(text, 5, part=part).results for part in (None, 1, 2)] == [(25,), (25,), (10,)]
    assert run(f"{text}//--- main.mlir\n{MAIN}").stdout == "7\n"


def test_a_comment_like_a_bundles_marker_does_not_split_a_program():
    assert run(MAIN.replace("  vector", "//--- output\n  vector")).stdout == "7\n"


def test_pointers_into_an_argument():
    text = """func.func @main(%a: memref<?x3xf32>) -> (f32, f32, f32) {
      %p = "polygeist.memref2pointer"(%a) : (memref<?x3xf32>) -> !llvm.ptr
      %void = "polygeist.pointer2memref"(%p) : (!llvm.ptr) -> memref<?xi8>
      %back = "polygeist.memref2pointer"(%void) : (memref<?xi8>) -> !llvm.ptr
      %pairs = "polygeist.pointer2memref"(%back) : (!llvm.ptr) -> memref<?x2xf32>
      %x = affine.load %pairs[5, 1] : memref<?x2xf32>
      %row = llvm.getelementptr %p[2] : (!llvm.ptr) -> !llvm.ptr, !llvm.array<3 x f32>
      %rest = "polygeist.pointer2memref"(%row) : (!llvm.ptr) -> memref<?xf32>
      %y = affine.load %rest[1] : memref<?xf32>
      %typed = "polygeist.memref2pointer"(%a) : (memref<?x3xf32>) -> !llvm.ptr<f32>
      %c4 = arith.constant 4 : i32
      %at = llvm.getelementptr %typed[%c4] : (!llvm.ptr<f32>, i32) -> !llvm.ptr<f32>
      %z = llvm.load %at : !llvm.ptr<f32>
      llvm.store %x, %at : !llvm.ptr<f32>
      return %x, %y, %z : f32, f32, f32
    }"""
    array = np.arange(12, dtype="f4").reshape(4, 3)
    assert (run(text, array).results, array[1, 1]) == ((11, 7, 4), 11)


def test_polybenchs_helpers_need_no_bodies():
    text = """llvm.mlir.global internal constant @word("hi\\00")
    func.func private @polybench_alloc_data(i64, i32) -> memref<?xi8>
    func.func private @polybench_timer_start()
    func.func private @polybench_timer_stop()
    func.func private @polybench_timer_print()
    func.func @main(%count: i64) -> (i8, index) {
      %c1 = arith.constant 1 : i32
      %c8 = arith.constant 8 : i32
      %void = call @polybench_alloc_data(%count, %c8) : (i64, i32) -> memref<?xi8>
      %p = "polygeist.memref2pointer"(%void) : (memref<?xi8>) -> !llvm.ptr
      %a = "polygeist.pointer2memref"(%p) : (!llvm.ptr) -> memref<?x4xf64>
      call @polybench_timer_start() : () -> ()
      %c0 = arith.constant 0 : index
      %rows = memref.dim %a, %c0 : memref<?x4xf64>
      call @polybench_timer_stop() : () -> ()
      call @polybench_timer_print() : () -> ()
      memref.dealloc %a : memref<?x4xf64>
      %address = llvm.mlir.addressof @word : !llvm.ptr<array<3 x i8>>
      %word = "polygeist.pointer2memref"(%address) : (!llvm.ptr<array<3 x i8>>) -> memref<?xi8>
      %letter = affine.load %word[1] : memref<?xi8>
      return %letter, %rows : i8, index
    }"""
    result = run(text, 24)
    assert result.results == (ord("i"), 6)
    assert re.fullmatch(r"\d+\.\d{6}\n", result.stdout)
