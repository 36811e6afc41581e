"""A while loop that tests the device's numbers does not wait on every turn."""

import numpy as np
import pytest

import kernelpad
from kernelpad.runtime.launcher import Launcher
from kernelpad.runtime.native import native_device
from kernelpad.runtime.queue import Queue

DECAY = """func.func @main(%x: memref<8xf32>, %seen: memref<?x8xf32>, %least: f32) -> (index, f32) {
  %c0 = arith.constant 0 : index  %c1 = arith.constant 1 : index
  %rate = arith.constant 0.875 : f32  %one = arith.constant 1.0 : f32
  %r:2 = scf.while (%n = %c0, %size = %one) : (index, f32) -> (index, f32) {
    %more = arith.cmpf ogt, %size, %least : f32
    scf.condition(%more) %n, %size : index, f32
  } do {
  ^bb0(%n: index, %old: f32):
    %row = memref.subview %seen[%n, 0] [1, 8] [1, 1]
      : memref<?x8xf32> to memref<8xf32, strided<[1], offset: ?>>
    affine.parallel (%i) = (0) to (8) {
      %v = affine.load %x[%i] : memref<8xf32>
      %w = arith.mulf %v, %rate : f32
      affine.store %w, %x[%i] : memref<8xf32>
    }
    memref.copy %x, %row : memref<8xf32> to memref<8xf32, strided<[1], offset: ?>>
    %size = memref.load %x[%c1] : memref<8xf32>
    %next = arith.addi %n, %c1 : index
    scf.yield %next, %size : index, f32
  }
  return %r#0, %r#1 : index, f32
}"""


@pytest.fixture(scope="module")
def decay():
    return kernelpad.compile(DECAY)


@pytest.mark.parametrize("turns", [2, 3, 4, 12, 13, 200])
@pytest.mark.parametrize("spare_rows", [0, 99])
def test_turns_past_the_end_leave_no_trace(decay, turns, spare_rows, monkeypatch):
    """With no rows to spare, such a turn would be out of bounds."""
    device, waits = native_device(), []
    read = device.read
    monkeypatch.setattr(device, "read", lambda *given: waits.append(1) or read(*given))
    x, seen = np.ones(8, "f4"), np.zeros((turns + spare_rows, 8), "f4")
    powers = np.cumprod(np.full(turns, 0.875, "f4"))
    done = decay.run(x, seen, float(powers[-1]))
    assert (done.results, done.dispatches) == ((turns, powers[-1]), turns)
    assert x[0] == powers[-1] and seen[:, 7].tolist() == [*powers, *[0] * spare_rows]
    assert len(waits) <= 20


def test_a_fault_in_a_turn_that_counts_is_reported(decay):
    with pytest.raises(kernelpad.KernelpadError, match=r"9:\d+: error: the indices 20 to 20"):
        decay.run(np.ones(8, "f4"), np.zeros((20, 8), "f4"), 1e-9)


SWAPS = """func.func @main(%a: memref<8xT>, %b: memref<8xT>, %end: T, %most: index) -> index {
  %c0 = arith.constant 0 : index  %c1 = arith.constant 1 : index  %c3 = arith.constant 3 : index
  %one = arith.constant 1 : T
  %r:3 = scf.while (%n = %c0, %u = %a, %v = %b)
      : (index, memref<8xT>, memref<8xT>) -> (index, memref<8xT>, memref<8xT>) {
    %now = memref.load %u[%c3] : memref<8xT>
    %is_short = arith.cmpi slt, %now, %end : T
    %has_time = arith.cmpi slt, %n, %most : index
    %more = arith.andi %is_short, %has_time : i1
    scf.condition(%more) %n, %u, %v : index, memref<8xT>, memref<8xT>
  } do {
  ^bb0(%n: index, %u: memref<8xT>, %v: memref<8xT>):
    affine.parallel (%i) = (0) to (8) {
      %x = affine.load %u[7 - %i] : memref<8xT>
      %y = arith.addi %x, %one : T
      affine.store %y, %v[%i] : memref<8xT>
    }
    %next = arith.addi %n, %c1 : index
    scf.yield %next, %v, %u : index, memref<8xT>, memref<8xT>
  }
  return %r#0 : index
}"""


@pytest.mark.parametrize("bits", [8, 32, 64])
def test_turns_that_only_swap_arrays_are_replayed(bits, monkeypatch):
    program, launches, launch = (
        kernelpad.compile(SWAPS.replace("T", f"i{bits}")),
        [],
        Launcher.launch,
    )
    monkeypatch.setattr(Launcher, "launch", lambda *given: launches.append(1) or launch(*given))
    for end, most in [(100, 999), (100, 41), (12, 999), (13, 999)]:
        arrays, turns = np.zeros((2, 8), f"i{bits // 8}"), min(end, most)
        a, b = map(np.copy, arrays)
        launches.clear()
        done = program.run(a, b, end, most)
        assert (done.results, done.dispatches) == ((turns,), turns)
        assert [{*a}, {*b}] == [{turns - turns % 2}, {turns - 1 + turns % 2}]
        assert len(launches) < 12


DOUBLING = """func.func @main(%a: memref<4096xi32>, %end: i32) -> index {
  %c0 = arith.constant 0 : index  %c1 = arith.constant 1 : index  %one = arith.constant 1 : i32
  %r = scf.while (%n = %c1) : (index) -> index {
    %now = memref.load %a[%c0] : memref<4096xi32>
    %more = arith.cmpi slt, %now, %end : i32
    scf.condition(%more) %n : index
  } do {
  ^bb0(%n: index):
    scf.for %step = %c0 to %n step %c1 {
      affine.parallel (%i) = (0) to (4096) {
        %x = affine.load %a[%i] : memref<4096xi32>
        %y = arith.addi %x, %one : i32
        affine.store %y, %a[%i] : memref<4096xi32>
      }
    }
    %next = arith.addi %n, %n : index
    scf.yield %next : index
  }
  return %r : index
}"""


def test_turns_that_keep_growing_are_not_taken_far_past_the_end(monkeypatch):
    """As when a solver doubles its steps until it converges."""
    enqueue, launches = Queue._enqueue, []
    monkeypatch.setattr(
        Queue, "_enqueue", lambda queue, more: launches.extend(more) or enqueue(queue, more)
    )
    a = np.zeros(4096, "i4")
    assert kernelpad.compile(DOUBLING).run(a, 15).results == (16,)
    assert {*a} == {15} and len(launches) < 100
