"""`share-tiles`. `check=True` finds a missing barrier, as a race, and a read of what is unset."""

import re

import numpy as np
import pytest

import kernelpad
from kernelpad.lab.run import apply_pipeline

REGISTERS = "tile{sizes=2,2},interchange{order=k,i,j},unroll{loop=i,j},promote-accumulators,cse"
ELEMENTS = "promote-accumulators"
BLOCKS = "tile{sizes=4 loop=k},gpu-map{threads=4,4}"


def product(size, right="%b[%k, %j]", depth="0 to %n"):
    type = f"memref<{size}x{size}xi32>"
    return f"""func.func @main(%c: {type}, %a: {type}, %b: {type}) {{
      %c0 = arith.constant 0 : index
      %n = memref.dim %c, %c0 : {type}
      affine.for %i = 0 to %n {{ affine.for %j = 0 to %n {{ affine.for %k = {depth} {{
        %x = affine.load %a[%i, %k] : {type}
        %y = affine.load {right} : {type}
        %sum = affine.load %c[%i, %j] : {type}
        %term = arith.muli %x, %y : i32
        %next = arith.addi %sum, %term : i32
        affine.store %next, %c[%i, %j] : {type}
      }} }} }}
      return
    }}""".replace("%n {", f"{size} {{" if size != "?" else "%n {")


BLUR = """func.func @main(%c: memref<11x11xi32>, %a: memref<11x11xi32>, %b: memref<11x11xi32>) {
  affine.for %i = 1 to 10 { affine.for %j = 2 to 11 {
    %x = affine.load %a[%i - 1, %j] : memref<11x11xi32>
    %y = affine.load %a[%i + 1, %j - 2] : memref<11x11xi32>
    %z = affine.load %a[%i, %j - 1] : memref<11x11xi32>
    %w = affine.load %b[10 - %j, 3] : memref<11x11xi32>
    %xy = arith.subi %x, %y : i32
    %zw = arith.muli %z, %w : i32
    %all = arith.addi %xy, %zw : i32
    affine.store %all, %c[%i, %j] : memref<11x11xi32>
  } }
  return
}"""
BY_HAND = """func.func @main(%c: memref<11x11xi32>, %a: memref<11x11xi32>, %b: memref<11x11xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c3, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c3, %sy = %c1, %sz = %c3) {
    %first = arith.muli %bx, %sx : index
    %i = arith.addi %first, %tx : index
    %j = gpu.global_id x
    scf.for %k = %c0 to %c3 step %c1 {
      %x = memref.load %a[%k, %i] : memref<11x11xi32>
      %y = memref.load %b[%j, %k] : memref<11x11xi32>
      %sum = memref.load %c[%tz, %i] : memref<11x11xi32>
      %term = arith.muli %x, %y : i32
      %next = arith.addi %sum, %term : i32
      memref.store %next, %c[%tz, %i] : memref<11x11xi32>
    }
    gpu.terminator
  }
  return
}"""


def arrays(side):
    return list(np.random.default_rng(0).integers(-9, 9, (3, side, side), np.int32))


@pytest.mark.parametrize(
    ("source", "side", "passes", "tiles"),
    [
        (product(16), 16, f"{REGISTERS},{BLOCKS},share-tiles{{loop=k_tile}},unroll", "8x4 4x8"),
        (product(11), 11, f"{ELEMENTS},{BLOCKS},share-tiles{{loop=k_tile}}", "4x4 4x4"),
        (product("?"), 7, f"{ELEMENTS},{BLOCKS},share-tiles", "4x4 4x4"),
        (product(11, "%a[%j, %k]"), 11, "gpu-map{threads=2,8},share-tiles", "2x11 8x11"),
        (product(11), 11, "tile{sizes=4,4},gpu-map{blocks=2},share-tiles{loop=k}", "4x1 1x4"),
        (BLUR, 11, "gpu-map{threads=4,4},share-tiles", "6x6 4x1"),
        (BY_HAND, 11, "share-tiles", "3x3 3x3"),
    ],
    ids=["registers", "ragged", "dynamic", "one array", "rows", "halo", "by hand"],
)
def test_shares_the_tiles_and_keeps_the_answer(source, side, passes, tiles):
    text = apply_pipeline(source, passes)[-1].rewritten.text
    assert re.findall(r"_shared\w* : memref<(\w+)xi32", text) == tiles.split()
    assert len(re.findall(r"load %[ab]\[", text)) <= 4
    kernelpad.compile(source).run(*(expected := arrays(side)), device="cpu")
    kernelpad.compile(source, passes=passes).run(*(found := arrays(side)), check=True)
    np.testing.assert_array_equal(found, expected)


def test_a_load_outside_its_array_is_still_a_fault():
    passes = f"{BLOCKS},share-tiles{{loop=k_tile}}"
    program = kernelpad.compile(product(11, "%b[%k + 1, %j]"), passes=passes)
    with pytest.raises(kernelpad.KernelpadError, match=r"^6:.*out of bounds"):
        program.run(*arrays(11))


def test_a_shared_array_may_not_overlap_one_that_is_written():
    a, b, _ = arrays(11)
    with pytest.raises(kernelpad.KernelpadError, match="%c and %a share memory"):
        kernelpad.compile(BY_HAND, passes="share-tiles").run(a, a, b)


@pytest.mark.parametrize(
    ("source", "passes", "why"),
    [
        (product(8), "share-tiles", "Run gpu-map first"),
        (product(8), "gpu-map,share-tiles,share-tiles", "already has a gpu.barrier"),
        (
            product(8, depth="0 to affine_map<(i) -> (i)>(%i)"),
            "gpu-map,share-tiles{loop=k}",
            "%k on line 4 may have other bounds in each thread",
        ),
        (
            BY_HAND.replace("load %a", "load %c").replace("load %b", "load %c"),
            "share-tiles",
            "line 16 may write the array that line 11 reads",
        ),
    ],
    ids=["no kernel", "twice", "triangle", "written"],
)
def test_refuses_with_the_reason(source, passes, why):
    with pytest.raises(kernelpad.KernelpadError, match=re.escape(why)):
        kernelpad.compile(source, passes=passes)
