"""Nests whose i32 subscripts might wrap are one launch, but serial where they do wrap."""

import numpy as np
import pytest

import kernelpad
from kernelpad.compiler import lower_text

NEST = """func.func @fill(%sizes: memref<?xi32>, %out: memref<?xi32>, %h: i32, %given: i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  scf.for %i = %zero to %h step %one : i32 {
    INNER
      %row = arith.muli %i, %w : i32
      %flat = arith.addi %row, %j : i32
      %at = arith.index_cast %flat : i32 to index
      memref.store %i, %out[%at] : memref<?xi32>
    }
  }
  return
}"""
LOADED_WIDTH = """%w = memref.load %sizes[%c0] : memref<?xi32>
    scf.for %j = %zero to %w step %one : i32 {"""
PARALLEL_ROW = """%w = arith.addi %given, %zero : i32
    %width = arith.index_cast %given : i32 to index
    scf.parallel (%column) = (%c0) to (%width) step (%c1) {
      %j = arith.index_cast %column : index to i32"""
STRIDED = """func.func @fill(%numbers: memref<?xi32>, %out: memref<?xi32>, %n: i32) {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  scf.for %i = %zero to %n step %one : i32 {
    %k = memref.load %numbers[%c0] : memref<?xi32>
    %twice = arith.addi %i, %i : i32
    %flat = arith.addi %twice, %k : i32
    %at = arith.index_cast %flat : i32 to index
    memref.store %i, %out[%at] : memref<?xi32>
  }
  return
}"""


@pytest.mark.parametrize("inner", [LOADED_WIDTH, PARALLEL_ROW], ids=["loaded", "parallel"])
def test_a_flattened_nest_is_one_launch(inner):
    program, out = kernelpad.compile(NEST.replace("INNER", inner)), np.full(70 * 9, -1, np.int32)
    assert program.run(np.int32([9]), out, 70, 9).dispatches == 1
    assert out.tolist() == np.arange(70).repeat(9).tolist()


def test_a_loaded_offset_is_tested_only_if_it_is_there():
    program, out = kernelpad.compile(STRIDED), np.full(203, -1, np.int32)
    assert program.run(np.int32([3]), out, 100).dispatches == 1
    assert out[3::2].tolist() == list(range(100))
    program.run(np.zeros(0, np.int32), out, 0)


def test_an_offset_that_the_loop_overwrites_is_not_taken_as_steady():
    source = STRIDED.replace("memref.load %numbers", "memref.load %out")
    out = np.full(8, 0, np.int32)
    out[0] = 3
    expected = out.copy()
    for i in range(3):
        expected[2 * i + expected[0]] = i
    assert kernelpad.compile(source).run(np.int32([0]), out, 3).dispatches == 0
    assert out.tolist() == expected.tolist()


def test_a_loaded_stride_that_wraps_keeps_the_serial_order():
    source = NEST.replace("INNER", LOADED_WIDTH.replace("to %w", "to %given"))
    out = np.full(4, -1, np.int32)
    doubled = "%even = arith.addi %i, %i : i32  %row = arith.muli %even,"
    source = source.replace("%row = arith.muli %i,", doubled)
    kernelpad.compile(source).run(np.int32([-(2**31)]), out, 70, 4)
    assert out.tolist() == [69] * 4


@pytest.mark.parametrize(("flag", "guards"), [("", 1), ("overflow<nsw>", 0)])
def test_a_sum_that_says_that_it_does_not_wrap_needs_no_guard(flag, guards):
    source = STRIDED.replace("%i, %i :", f"%i, %i {flag} :").replace("%k :", f"%k {flag} :")
    lowered = str(lower_text(source).module)
    assert (lowered.count("scf.parallel"), lowered.count("fallback")) == (1, guards)
