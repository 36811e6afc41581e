"""Every line of an op, and an op that went into another, is tied to the WGSL that computes it."""

import json
import re

import pytest

from kernelpad.page.door import Page

# After each `//`, what one of the WGSL lines that it lights holds, or `nothing`.
LINALG = """#id = affine_map<(i, j) -> (i, j)>
func.func @main(%a: tensor<8x16xf32>) -> tensor<64xf32> {                        // nothing
  %e = tensor.empty() : tensor<16x8xf32>                                         // nothing
  %t = linalg.transpose ins(%a : tensor<8x16xf32>)                               // a[
         outs(%e : tensor<16x8xf32>) permutation = [1, 0]                        // a[
  %s = linalg.generic {indexing_maps = [#id, #id],                               // exp
                       iterator_types = ["parallel", "parallel"]}                // exp
                                                                                 // nothing
      ins(%t : tensor<16x8xf32>) outs(%e : tensor<16x8xf32>) {                   // exp
  ^bb0(%x: f32, %o: f32):                                                        // exp
    %y = math.exp %x : f32                                                       // exp
    linalg.yield %y : f32                                                        // exp
  } -> tensor<16x8xf32>                                                          // exp
  %z = arith.constant 0.0 : f32
  %e2 = tensor.empty() : tensor<8x8xf32>
  %f = linalg.fill ins(%z : f32) outs(%e2 : tensor<8x8xf32>) -> tensor<8x8xf32>  // var
  %m = linalg.matmul ins(%a, %s : tensor<8x16xf32>, tensor<16x8xf32>)            // for
         outs(%f : tensor<8x8xf32>) -> tensor<8x8xf32>                           // for
  %r = tensor.collapse_shape %m [[0, 1]] : tensor<8x8xf32> into tensor<64xf32>   // ] =
  return %r : tensor<64xf32>                                                     // nothing
}"""
STABLEHLO = """!t = tensor<8x16xf32>
func.func @main(%a: !t, %b: tensor<16xf32>) -> tensor<16x8xf32> {
  %bb = stablehlo.broadcast_in_dim %b, dims = [1] : (tensor<16xf32>) -> !t       // +
  %s = stablehlo.add %a, %bb : !t
  %unused = stablehlo.sine %s : !t                                               // nothing
  %r = call @squash(%s) : (!t) -> !t                                             // tanh
  %t = stablehlo.transpose %r, dims = [1, 0] : (!t) -> tensor<16x8xf32>          // tanh
  return %t : tensor<16x8xf32>
}
func.func private @squash(%x: !t) -> !t {
  %y = stablehlo.tanh %x : !t
  return %y : !t                                                                 // tanh
}"""
LOOPS = """func.func @main(%a: memref<64xf32>, %b: memref<64xf32>, %n: index) {
  %tmp = memref.alloc() : memref<64xf32>
  affine.for %i = 0 to 64 {                                                      // square
    %x = affine.load %a[%i] : memref<64xf32>
    %square = arith.mulf %x,
                         %x : f32                                                // let square
    %again = arith.mulf %x, %x : f32                                             // let square
    %twice = arith.addf %square, %again : f32
    affine.store %twice, %tmp[%i] : memref<64xf32>                               // let twice
  }
  affine.for %i = 0 to 64 {
    %x = affine.load %tmp[%i] : memref<64xf32>                                   // sqrt
    %y = math.sqrt %x : f32
    affine.store %y, %b[%i] : memref<64xf32>
  }
  %host = arith.muli %n, %n : index                                              // nothing
  vector.print %host : index                                                     // nothing
  return
}"""
HANDED = """func.func @main(%a: memref<64xf32>, %k: f32) -> f32 {
  %square = arith.mulf %k, %k : f32                                              // let scaled
  %gain = arith.addf %square, %k : f32                                           // let scaled
  %kept = arith.subf %square, %k : f32                                           // nothing
  affine.for %i = 0 to 64 {
    %x = affine.load %a[%i] : memref<64xf32>
    %scaled = arith.mulf %x, %gain : f32
    affine.store %scaled, %a[%i] : memref<64xf32>
  }
  return %kept : f32                                                             // nothing
}"""
FILLED = """!m = memref<8x8xf32>
func.func @main(%a: !m, %b: !m, %c: !m) {
  %z = arith.constant 0.0 : f32
  linalg.fill ins(%z : f32) outs(%c : !m)                                        // var
  linalg.matmul ins(%a, %b : !m, !m) outs(%c : !m)
  return
}"""


def lit(listing, line):
    wanted = set(listing["standIns"].get(str(line), [line]))
    rows = zip(listing["text"].split("\n"), listing["origins"], strict=True)
    return "\n".join(text for text, origins in rows if wanted.intersection(origins))


@pytest.mark.parametrize(
    ("source", "asked"),
    [
        *((source, {}) for source in (LINALG, STABLEHLO, LOOPS, HANDED, FILLED)),
        (LOOPS, {"passes": "cse"}),
    ],
    ids=["linalg", "stablehlo", "loops", "handed", "filled", "pipeline"],
)
def test_a_line_lights_what_computes_it(source, asked):
    listing = json.loads(Page(None).ask("compile", json.dumps({"source": source, **asked})))["wgsl"]
    for line, text in enumerate(source.split("\n"), 1):
        if wanted := re.search("// (.*)", text):
            found = lit(listing, line)
            assert not found if wanted[1] == "nothing" else wanted[1] in found, (text, found)


def test_a_second_line_lights_its_op_in_every_pass():
    for stage in json.loads(Page(None).ask("stages", json.dumps({"source": LOOPS}))):
        assert lit(stage["listing"], 6) == lit(stage["listing"], 5) != ""
