"""Files as they come: older spellings, parts to skip, work items, timers."""

import numpy as np
import pytest

import kernelpad
from tests.programs import PROGRAMS
from tests.support.mlir_tools import mlir_opt
from tools import ops_table

SCRIPTS = """
module attributes {transform.with_named_sequence} {
  transform.named_sequence @match(!transform.any_op {transform.readonly}) -> !transform.any_op
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly})
      attributes {note = "}"} {
    %a, %b:2 = transform.structured.tile_using_for %root tile_sizes [8, 8]
      : (!transform.any_op) -> (!transform.any_op, !transform.any_op, !transform.any_op)
    transform.yield
  }
}
spirv.module @__spv__kernels Logical GLSL450
    requires #spirv.vce<v1.0, [Shader], []> attributes {a = 1} {
  spirv.func @f() "None" { spirv.Return }
}
func.func @main() {
  vector.print str "ran"
  return
}
%kept = transform.sequence -> !pdl.operation failures(propagate) {
^bb0(%root: !pdl.operation):
  yield %root : !pdl.operation
}
"transform.sequence"() <{failure_propagation_mode = 1 : i32}> ({
^bb0(%root: !transform.any_op):
  "transform.yield"() : () -> ()
}) : () -> ()
"""


def notes_of(program):
    return [(note.line, note.message) for note in program.diagnostics if note.severity == "note"]


def test_transform_scripts_and_spirv_modules_are_skipped_with_a_note_each():
    program = kernelpad.compile(SCRIPTS)
    assert program.run().stdout == "ran"
    (first, transform), (second, spirv) = notes_of(program)
    assert (first, second) == (3, 11)
    assert "transform script is skipped" in transform
    assert "spirv.module is skipped" in spirv


def test_each_kind_of_older_spelling_gets_one_note():
    (path,) = [path for path in PROGRAMS if path.stem == "standard_dialect"]
    notes = [message.split()[0] for _, message in notes_of(kernelpad.compile(path.read_text()))]
    assert notes == ["func", "std.constant", "offset:", "loop.parallel", "arith.maxf"]


WORK_ITEM = """#inside = affine_set<()[s0] : (4 - s0 >= 0)>
func @item(%id: memref<3xi64, 1>, %out: memref<3x6xi32, 1>, %base: i32) {
  %x = affine.load %id[0] : memref<3xi64, 1>
  %y = affine.load %id[1] : memref<3xi64, 1>
  %column = arith.index_cast %x : i64 to index
  %row = arith.index_cast %y : i64 to index
  affine.if #inside()[%column] {
    %a = arith.trunci %x : i64 to i32
    %b = arith.trunci %y : i64 to i32
    %tens = arith.muli %b, %base : i32
    %sum = arith.addi %tens, %a : i32
    affine.store %sum, %out[symbol(%row), symbol(%column)] : memref<3x6xi32, 1>
  }
  return
}"""


@pytest.mark.parametrize("range", [{"grid": (6, 2)}, {"grid": (3, 1), "block": (2, 2)}])
def test_a_function_for_one_work_item_runs_over_the_range(range):
    program = kernelpad.compile(WORK_ITEM)
    result = program.run(out := np.full((3, 6), -1, np.int32), 10, **range)
    assert out.tolist() == [[0, 1, 2, 3, 4, -1], [10, 11, 12, 13, 14, -1], [-1] * 6]
    assert result.dispatches == 1
    assert "i64" not in program.wgsl


@pytest.mark.parametrize(
    ("pointer", "store"),
    [
        (
            "!llvm.ptr",
            '"llvm.store"(%took, %timers) <{ordering = 0 : i64}> : (f64, !llvm.ptr) -> ()',
        ),
        ("!llvm.ptr", "llvm.store %took, %timers : f64, !llvm.ptr"),
        ("!llvm.ptr<f64>", "llvm.store %took, %timers : !llvm.ptr<f64>"),
    ],
)
def test_a_timing_goes_to_its_pointer_and_into_a_note(pointer, store):
    program = kernelpad.compile(
        f"""func.func @Kernel(%timers: {pointer}) {{
          %start = func.call @timer_start() : () -> f64
          %took = func.call @timer_end(%start) : (f64) -> f64
          {store}
          return
        }}
        func.func private @timer_start() -> f64
        func.func private @timer_end(f64) -> f64"""
    )
    assert [note.line for note in program.run().diagnostics] == [3]
    (note,) = program.run(seconds := np.array(np.nan)).diagnostics
    assert note.message == f"this timer measured {seconds:.3g} s."


OPEN_EARTH = """func @shift(%in: !stencil.field<?x?xf64>, %out: !stencil.field<?x?xf64>)
    attributes {stencil.program} {
  %u = stencil.cast %in([-1, 0] : [5, 2]) : (!stencil.field<?x?xf64>) -> !stencil.field<6x2xf64>
  %v = stencil.cast %out([0, 0] : [4, 2]) : (!stencil.field<?x?xf64>) -> !stencil.field<4x2xf64>
  %0 = stencil.load %u([-1, 0] : [5, 2]) : (!stencil.field<6x2xf64>) -> !stencil.temp<6x2xf64>
  %1 = stencil.apply (%at = %0 : !stencil.temp<6x2xf64>) -> !stencil.temp<3x2xf64> {
    %i = stencil.index 0 [1, 0] : index
    %j = stencil.index 1 [0, 0] : index
    %a = stencil.dyn_access %at(%i, %j) in [0, 0] : [1, 0] : (!stencil.temp<6x2xf64>) -> f64
    %b = stencil.access %at [-1, 0] : (!stencil.temp<6x2xf64>) -> f64
    %c = mulf %a, %b : f64
    %r = stencil.store_result %c : (f64) -> !stencil.result<f64>
    stencil.return %r : !stencil.result<f64>
  } to ([0, 0] : [3, 2])
  %2 = stencil.apply -> !stencil.temp<?x?xf64> {
    %c = constant 0.1 : f64
    %r = stencil.store_result %c : (f64) -> !stencil.result<f64>
    %none = stencil.store_result : () -> !stencil.result<f64>
    stencil.return unroll [1, 2] %r, %none : !stencil.result<f64>, !stencil.result<f64>
  }
  %3 = stencil.combine 0 at 3 lower = (%1 : !stencil.temp<3x2xf64>)
      upper = (%2 : !stencil.temp<?x?xf64>) ([0, 0] : [4, 2]) : !stencil.temp<4x2xf64>
  stencil.store %3 to %v([0, 0] : [4, 2]) : !stencil.temp<4x2xf64> to !stencil.field<4x2xf64>
  return
}"""


def test_the_open_earth_compilers_stencils_run():
    u, v = np.arange(12.0).reshape(6, 2) + 0.1, np.full((4, 2), 7.0)
    assert kernelpad.compile(OPEN_EARTH).run(u, v).dispatches
    assert v.tolist() == [*(u[2:5] * u[:3]).tolist(), [0.1, 7.0]]


def test_xdsls_stencil_attributes_of_2024_run():
    field, temp = "!stencil.field<[0,3]xf64>", "!stencil.temp<?xf64>"
    program = kernelpad.compile(
        f"""func.func @main(%u: {field}) {{
          %0 = "stencil.load"(%u) : ({field}) -> {temp}
          %1 = "stencil.apply"(%0) ({{
          ^0(%at: {temp}):
            %x = "stencil.access"(%at) {{"offset" = #stencil.index[1]}} : ({temp}) -> f64
            "stencil.return"(%x) : (f64) -> ()
          }}) : ({temp}) -> {temp}
          "stencil.store"(%1, %u) {{"bounds" = #stencil.bounds[0] : [2]}} : ({temp}, {field}) -> ()
          return
        }}"""
    )
    program.run(u := np.array([0.1, 0.2, 0.3]))
    assert u.tolist() == [0.2, 0.3, 0.3]


def test_realloc_keeps_what_fits_and_reshape_reads_its_sizes():
    program = kernelpad.compile(
        """func.func @main(%a: memref<4xi32>, %n: index, %shape: memref<2xi32>) -> memref<?x?xi32> {
          %copy = memref.alloc() : memref<4xi32>
          memref.copy %a, %copy : memref<4xi32> to memref<4xi32>
          %new = memref.realloc %copy(%n) : memref<4xi32> to memref<?xi32>
          %rows = memref.reshape %new(%shape) : (memref<?xi32>, memref<2xi32>) -> memref<?x?xi32>
          return %rows : memref<?x?xi32>
        }"""
    )
    numbers = np.arange(1, 5, dtype=np.int32)
    assert program.run(numbers, 3, np.array([3, 1])).results[0].tolist() == [[1], [2], [3]]
    assert program.run(numbers, 6, np.array([3, 2])).results[0][:2].tolist() == [[1, 2], [3, 4]]


@pytest.mark.parametrize("count", [3, 8, 101])
@pytest.mark.parametrize("type", ["i1", "i8", "i16", "i64", "index", "f16", "bf16", "f32", "f64"])
def test_constants_keep_their_values_when_mlir_prints_them_in_hex(type, count):
    values = np.arange(count) ** 2 % 5 % (2 if type == "i1" else 5)
    listed, array = values.astype(float if "f" in type else int).tolist(), f"<{count}x{type}>"
    printed = mlir_opt(
        ["--mlir-print-elementsattrs-with-hex-if-larger=0"],
        f"""memref.global @table : memref{array} = dense<{listed}>
        func.func @main() -> (tensor{array}, memref{array}) {{
          %constant = arith.constant dense<{listed}> : tensor{array}
          %global = memref.get_global @table : memref{array}
          return %constant, %global : tensor{array}, memref{array}
        }}""",
    )
    assert printed.count('dense<"0x') == 2
    np.testing.assert_array_equal(kernelpad.compile(printed).run().results, [values, values])


def test_a_mask_may_hold_no_op():
    text = """func.func @main(%mask: vector<4xi1>) {
      vector.mask %mask { } : vector<4xi1>
      vector.print str "after"
      return
    }"""
    assert kernelpad.compile(text).run().stdout == "after"


def test_constants_may_stand_in_the_resources_at_the_end_of_the_file():
    program = kernelpad.compile(
        """ml_program.global private mutable @global_seed(dense<0> : tensor<i64>) : tensor<i64>
        memref.global "private" constant @bias : memref<2xi16> = dense_resource<w.bias>
        func.func @main() -> (tensor<2xf32>, memref<2xi16>) {
          %w = arith.constant dense_resource<w> : tensor<2xf32>
          %bias = memref.get_global @bias : memref<2xi16>
          return %w, %bias : tensor<2xf32>, memref<2xi16>
        }
        {-# dialect_resources: { builtin: {
          w.bias: "0x020000000300FFFF", w: "0x040000000000803F00000040"
        } } #-}"""
    )
    assert [array.tolist() for array in program.run().results] == [[1, 2], [3, -1]]


@pytest.mark.parametrize("type", ["i1", "i8", "i32", "i64"])
def test_a_switch_compares_its_flag_at_its_own_width(type):
    top = {"i1": 1, "i8": 200, "i32": -(2**31), "i64": 2**32}[type]
    program = kernelpad.compile(
        f"""func.func @main(%flags: memref<2x{type}>, %out: memref<2xindex>) {{
          %c0 = arith.constant 0 : index
          %c1 = arith.constant 1 : index
          %c2 = arith.constant 2 : index
          scf.parallel (%i) = (%c0) to (%c2) step (%c1) {{
            %flag = memref.load %flags[%i] : memref<2x{type}>
            scf.execute_region {{
              cf.switch %flag : {type}, [default: ^other, 0: ^zero, {top}: ^top]
            ^other:
              ub.unreachable
            ^zero:
              memref.store %c1, %out[%i] : memref<2xindex>
              scf.yield
            ^top:
              memref.store %c2, %out[%i] : memref<2xindex>
              scf.yield
            }}
          }}
          return
        }}"""
    )
    flags = np.array([top, 0]).astype(bool if type == "i1" else f"int{type[1:]}")
    program.run(flags, out := np.zeros(2, np.int64))
    assert out.tolist() == [2, 1]


def test_the_page_of_ops_is_current():
    assert ops_table.PAGE.read_text() == ops_table.page(), "Run python -m tools.ops_table"
