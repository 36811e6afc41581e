"""A call on device arrays that was made before skips its host code, and gives the same."""

import numpy as np
import pytest

import kernelpad
from kernelpad.runtime import host
from kernelpad.runtime.native import native_device
from tests.tensors.test_fusion import floats, layers

ADD = """func.func @main(%a: memref<8xi32>, %n: i32) -> i32 {
  %t = memref.alloc() : memref<8xi32>
  affine.parallel (%i) = (0) to (8) {
    %x = affine.load %a[7 - %i] : memref<8xi32>
    %z = affine.load %t[%i] : memref<8xi32>
    %y = arith.addi %x, %z : i32
    %w = arith.addi %y, %n : i32
    affine.store %w, %t[%i] : memref<8xi32>
  }
  memref.copy %t, %a : memref<8xi32> to memref<8xi32>
  %c0 = arith.constant 0 : index
  %r = RESULT
  return %r : i32
}"""


@pytest.fixture
def hosted(monkeypatch):
    """Has an item for each time that host code runs."""
    calls, call = [], host.call
    monkeypatch.setattr(host, "call", lambda *given: calls.append(1) or call(*given))
    return calls


def test_a_result_goes_back_in_and_those_that_are_kept_stay(hosted):
    program, w, x = kernelpad.compile(layers(2)), floats(8, 8), floats(8, 8, seed=1)
    weights, state, kept = kernelpad.to_device(w), kernelpad.to_device(x), []
    for step in range(40):
        (state,) = program.run(state, weights, keep=True).results
        x = np.tanh(np.tanh(x @ w) @ w)
        if step % 16 == 9:
            kept.append((state, state.numpy()))
        np.testing.assert_allclose(state.numpy(), x, atol=1e-4)
        x = state.numpy()
    assert len(hosted) < 24
    for array, then in kept:
        after = program.run(array, weights, keep=True).results[0].numpy()
        np.testing.assert_allclose(after, np.tanh(np.tanh(then @ w) @ w), atol=1e-4)


@pytest.mark.parametrize("reads", [False, True])
def test_stores_numbers_and_fresh_zeros_are_as_in_any_call(reads, hosted):
    result = "memref.load %a[%c0] : memref<8xi32>" if reads else "arith.muli %n, %n : i32"
    program, a = kernelpad.compile(ADD.replace("RESULT", result)), np.arange(8, dtype=np.int32)
    resident = kernelpad.to_device(a)
    for n in [2, 2, 2, 2, 3, 3, 3, 2, 3, 2]:
        a = a[::-1] + n
        assert program.run(resident, n).results == (a[0] if reads else n * n,)
        assert resident.numpy().tolist() == a.tolist()
    assert len(hosted) == 10 if reads else len(hosted) < 7


def test_other_programs_may_come_between():
    arrays = [kernelpad.to_device(floats(8, 8, seed=n)) for n in range(2)]
    program = kernelpad.compile(layers(1))
    expected = program.run(*arrays).results[0]
    others = [kernelpad.compile(layers(1)) for _ in range(10)]
    for some in (others[:1], others, []):
        for _ in range(4):
            found = program.run(*arrays, keep=True).results[0].numpy()
            np.testing.assert_array_equal(found, expected)
        for other in some:
            other.run(*arrays)


@pytest.mark.parametrize("wrap", [float, np.float32, lambda x: kernelpad.to_device(np.float32(x))])
def test_a_number_that_comes_as_a_tensor_counts_by_its_value(wrap, hosted):
    program = kernelpad.compile("""
    func.func @main(%x: tensor<8xf32>, %s: tensor<f32>) -> tensor<8xf32> {
      %0 = stablehlo.broadcast_in_dim %s, dims = [] : (tensor<f32>) -> tensor<8xf32>
      %1 = stablehlo.multiply %x, %0 : tensor<8xf32>
      return %1 : tensor<8xf32>
    }""")
    x = kernelpad.to_device(np.ones(8, "f4"))
    for scale in (2, 3, 2):
        number = wrap(scale)
        for _ in range(5):
            assert program.run(x, number, keep=True).value.numpy().tolist() == [scale] * 8
    assert len(hosted) < 10


def test_the_spinning_wait_tells_a_busy_device_from_an_idle_one(monkeypatch):
    """As on a real GPU. The software adapter is otherwise waited for by sleeping."""
    device, program = native_device(), kernelpad.compile(layers(2).replace("8x8", "256x256"))
    waiter, polls = device._waiter, []
    monkeypatch.setattr(waiter, "_patience", 60)
    arrays = [kernelpad.to_device(floats(256, 256)) for _ in range(2)]
    for _ in range(4):
        program.run(*arrays, keep=True)
    send = device.send

    def watched(encoded):
        send(encoded)
        polls.append(waiter.is_idle)

    monkeypatch.setattr(device, "send", watched)
    for _ in range(8):
        program.run(*arrays, keep=True)
    waiter.wait()
    assert False in polls and waiter.is_idle


GATHER = """func.func @main(%a: memref<8xi32>, %at: memref<8xi32>, %b: memref<8xi32>) {
  affine.parallel (%i) = (0) to (8) {
    %n = affine.load %at[%i] : memref<8xi32>
    %j = arith.index_cast %n : i32 to index
    %x = memref.load %a[%j] : memref<8xi32>
    affine.store %x, %b[%i] : memref<8xi32>
    %m = arith.addi %n, %x : i32
    affine.store %m, %at[%i] : memref<8xi32>
  }
  return
}"""


def test_a_kernel_that_may_fault_is_sent_again_and_still_reports(hosted):
    program = kernelpad.compile(GATHER)
    arrays = [kernelpad.to_device(np.full(8, n, np.int32)) for n in (1, 0, 0)]
    for _ in range(8):
        program.run(*arrays)
    assert len(hosted) < 5
    with pytest.raises(kernelpad.KernelpadError, match=r"5:.*the index \[8\] is out of bounds"):
        program.run(*arrays)
    arrays[1] = kernelpad.to_device(np.zeros(8, np.int32))
    program.run(*arrays)
    assert arrays[1].numpy().tolist() == [1] * 8
