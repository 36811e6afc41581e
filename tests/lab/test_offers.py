"""Each offered pass changes some program, and the program's output stays the same."""

from functools import cache

import numpy as np
import pytest

import kernelpad
from kernelpad.lab.offers import offers
from kernelpad.lab.run import run_pipeline
from kernelpad.lab.xdsl_passes import REFUSED
from tests.programs import EXAMPLES, FOLDER

SCALARS = """
func.func private @twice(%x: f32) -> f32 {
  %y = arith.addf %x, %x : f32
  return %y : f32
}
func.func @main(%a: memref<16xf32>, %b: memref<16xf32>, %s: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c16 = arith.constant 16 : index
  %dead = arith.addi %c4, %c4 : index
  %row = memref.alloca() : memref<4xf32>
  %cell = memref.alloca() : memref<f32>
  scf.for %tile = %c0 to %c16 step %c4 {
    scf.for %point = %c0 to %c4 step %c1 {
      %i = arith.addi %tile, %point : index
      %p = arith.mulf %s, %s : f32
      %q = arith.mulf %s, %s : f32
      %x = memref.load %a[%i] : memref<16xf32>
      %is_less = arith.cmpf olt, %x, %p : f32
      %y = scf.if %is_less -> f32 {
        %sum = arith.addf %x, %q : f32
        scf.yield %sum : f32
      } else {
        scf.yield %x : f32
      }
      memref.store %y, %cell[] : memref<f32>
      %z = memref.load %cell[] : memref<f32>
      memref.store %z, %a[%i] : memref<16xf32>
    }
  }
  scf.for %i = %c0 to %c16 step %c1 {
    %x = memref.load %a[%i] : memref<16xf32>
    %y = func.call @twice(%x) : (f32) -> f32
    scf.for %k = %c0 to %c4 step %c1 {
      memref.store %y, %row[%k] : memref<4xf32>
    }
    %z = memref.load %row[%c1] : memref<4xf32>
    memref.store %z, %b[%i] : memref<16xf32>
  }
  %end = scf.while (%i = %c0) : (index) -> index {
    %goes_on = arith.cmpi slt, %i, %c4 : index
    scf.condition(%goes_on) %i : index
  } do {
  ^body(%i: index):
    memref.store %s, %a[%i] : memref<16xf32>
    %next = arith.addi %i, %c1 : index
    scf.yield %next : index
  }
  return
}"""
TENSORS = """
func.func @main(%a: tensor<6x6xf32>, %b: tensor<6x6xf32>) -> tensor<6x6xf32> {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<6x6xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<6x6xf32>) -> tensor<6x6xf32>
  %c = linalg.matmul ins(%a, %b : tensor<6x6xf32>, tensor<6x6xf32>)
                     outs(%zeros : tensor<6x6xf32>) -> tensor<6x6xf32>
  %d = arith.subf %c, %a : tensor<6x6xf32>
  return %d : tensor<6x6xf32>
}"""
NESTS = """
func.func @main(%a: memref<6x6xf32>, %b: memref<6x6xf32>, %c: memref<6xf32>) {
  affine.for %i = 0 to 6 {
    affine.for %j = 0 to 6 {
      %x = affine.load %a[%j, %i] : memref<6x6xf32>
      affine.store %x, %b[%i, %j] : memref<6x6xf32>
      %y = affine.load %c[%i] : memref<6xf32>
      %z = affine.load %a[%i, %j] : memref<6x6xf32>
      %sum = arith.addf %y, %z : f32
      affine.store %sum, %c[%i] : memref<6xf32>
    }
  }
  scf.forall (%i) in (6) {
    %k = index.sub %i, %i
    %x = memref.load %c[%i] : memref<6xf32>
    memref.store %x, %b[%i, %k] : memref<6x6xf32>
  }
  return
}"""
BLOCKS = """
func.func @main(%x: f32, %y: f32) -> f32 {
  %is_less = arith.cmpf olt, %x, %y : f32
  %z = scf.execute_region -> f32 { scf.yield %y : f32 }
  cf.cond_br %is_less, ^end(%x : f32), ^end(%z : f32)
^end(%least: f32):
  return %least : f32
}"""
STABLEHLO = """
func.func @main(%a: tensor<6x6xf32>, %s: tensor<f32>) -> tensor<6x6xf32> {
  %all = stablehlo.broadcast_in_dim %s, dims = [] : (tensor<f32>) -> tensor<6x6xf32>
  %b = stablehlo.multiply %a, %all : tensor<6x6xf32>
  return %b : tensor<6x6xf32>
}"""
STENCIL, VECTORS = (
    (FOLDER / f"{name}.mlir").read_text() for name in ("stencils/chained", "host/vector_flow")
)

# For each pass, a program and a pipeline that ends in it.
CASES = [
    *((NESTS, each) for each in ("tile{sizes=4,4}", "interchange", "unroll", "distribute")),
    *((NESTS, each) for each in ("distribute,fuse", "gpu-map", "promote-accumulators")),
    *(
        (NESTS, each)
        for each in ("keep-loops", "lower-affine", "forall", "forall,lower-arithmetic")
    ),
    *((SCALARS, each) for each in ("canonicalize", "cse", "dce", "licm", "control-flow-hoist")),
    *((SCALARS, each) for each in ("scf-for-loop-flatten", "scf-for-loop-unroll", "simplify")),
    *(
        (SCALARS, each)
        for each in ("simplify,inline-in-loops", "inline-in-loops,promote-variables")
    ),
    *((SCALARS, each) for each in ("promote-variables,count-loops", "count-loops,privatize")),
    *((TENSORS, each) for each in ("lift-arith-to-linalg", "empty-tensor-to-alloc-tensor")),
    *((TENSORS, each) for each in ("generalize", "generalize,fuse-tensors", "bufferize")),
    *((TENSORS, each) for each in ("linalg-to-loops", "linalg-to-loops,tile{sizes=4,4},gpu-map")),
    *((BLOCKS, each) for each in ("lower-branches", "lower-branches,flatten")),
    *((STABLEHLO, each) for each in ("lower-frameworks", "linalg-to-loops")),
    (TENSORS, "linalg-to-loops,gpu-map,share-tiles"),
    (STENCIL, "lower-stencil"),
    ((FOLDER / "stencils/in_place.mlir").read_text(), "lower-stencil,tile{sizes=2}"),
    (SCALARS.replace("@main", "@only_root"), "gpu-map"),
    (VECTORS, "scalarize-vectors"),
    (VECTORS, "unroll{factor=2}"),
    ((FOLDER / "loops/memory_spaces.mlir").read_text(), "gpu-map"),
]


@cache
def outcome(source):
    """What a caller sees of it."""
    program = kernelpad.compile(source)
    entry = program._compiled.entry(None)
    numbers = np.random.default_rng(0)
    shapes = [getattr(each, "shape", None) for each in entry.parameters]
    given = [0.75 if s is None else numbers.integers(-4, 5, s).astype("f") for s in shapes]
    result = program.run(*given, device="cpu")
    lines = [line for line in result.stdout.splitlines() if "0x" not in line]
    types = [(each.name, each.type) for each in entry.parameters], [r.type for r in entry.results]
    return types, lines, [np.asarray(each).tolist() for each in (*given, *result.results)]


@pytest.mark.parametrize(("source", "passes"), CASES, ids=[passes for _, passes in CASES])
def test_its_stage_is_a_program_with_the_same_results(source, passes):
    found = run_pipeline(source, passes)
    assert found["error"] is None
    stage = found["stages"][-1]
    assert stage["changed"]
    assert all(stage["listing"]["origins"][1:-1])
    assert outcome(stage["listing"]["text"]) == outcome(source)


def test_a_stencil_takes_its_fields_as_before():
    source, finals = EXAMPLES[0].read_text(), []
    for passes in ("", "lower-stencil,tile{sizes=8,16}"):
        plates = np.random.default_rng(0).random((2, 258, 258), "f")
        kernelpad.compile(source, passes=passes).run(*plates, 0.2, 3)
        finals.append(plates)
    np.testing.assert_allclose(*finals, atol=1e-6)


def test_every_offer_is_tested_and_has_a_sentence():
    tested = {run.partition("{")[0].split(",")[-1] for _, run in CASES}
    assert {each["name"] for each in offers()} <= tested
    for each in offers():
        assert all(part["summary"].endswith(".") for part in (each, *each["options"]))


@pytest.mark.parametrize(
    ("passes", "column", "why"),
    [
        *((name, 1, why) for name, why in REFUSED.items()),
        ("cse, tiel", 6, "Did you mean tile?"),
        ("cse,lower-mpi", 5, "not known to work"),
        ("outline-kernels", 1, "no longer a program"),
        ("tile{size=4}", 1, "Its options are"),
        ("tile{sizes=x}", 1, "tile{sizes=N,..."),
        ("tile{sizes=-1}", 1, "sizes must be"),
        ("tile{sizes=4", 1, "cannot read"),
        ("interchange{order=0,0}", 1, "each once"),
        ("gpu-map{threads=64,64}", 1, "1024 threads"),
    ],
)
def test_a_wrong_pipeline_is_refused_where_it_is_wrong(passes, column, why):
    failure = run_pipeline(BLOCKS, passes)["error"]
    assert (failure["where"], failure["line"], failure["column"]) == ("pipeline", 1, column)
    assert why in failure["message"]


@pytest.mark.parametrize(
    ("name", "passes", "why"),
    [
        ("host/odd_widths", "canonicalize", "unsigned bounds as signed"),
        ("host/serial_work", "scf-for-loop-unroll", "the limit of 20,000 ops"),
        ("tensors/torch_and_iree", "linalg-to-loops", "which no program can hold"),
    ],
)
def test_an_offered_pass_refuses_a_program_that_it_would_get_wrong(name, passes, why):
    failure = run_pipeline((FOLDER / f"{name}.mlir").read_text(), passes)["error"]
    assert failure["line"] and why in failure["message"]
