"""A profile's counts are exact, and its times add up. Nothing here is about how long they are."""

import numpy as np
import pytest

import kernelpad
from kernelpad.benchmark.mlir import matmul_program
from kernelpad.calls import local
from kernelpad.executable.target import Limits
from kernelpad.runtime.native import native_device

TWO_KERNELS = """\
func.func @main(%x: memref<4096xf32>, %y: memref<4096xf32>, %steps: index) {
  affine.for %step = 0 to %steps {
    affine.for %i = 0 to 4096 {
      %a = affine.load %x[%i] : memref<4096xf32>
      %b = arith.mulf %a, %a : f32
      %c = arith.subf %b, %a : f32
      affine.store %c, %y[%i] : memref<4096xf32>
    }
    affine.for %i = 0 to 1024 {
      %a = affine.load %y[4095 - %i] : memref<4096xf32>
      affine.store %a, %x[%i] : memref<4096xf32>
    }
  }
  return
}
"""


def profiled(steps):
    arrays = np.zeros((2, 4096), np.float32)
    result = kernelpad.compile(TWO_KERNELS).run(*map(np.copy, arrays), steps, profile=True)
    return result, sorted(result.profile.kernels, key=lambda kernel: -kernel.bytes_moved)


def test_each_kernel_has_its_lines_work_time_and_shares():
    result, (square, move) = profiled(5)
    assert {4, 5, 6, 7} <= {*square.lines} and not {10, 11} & {*square.lines}
    assert {10, 11} <= {*move.lines} and not {5, 6} & {*move.lines}
    assert (square.count, square.timed, move.count, result.dispatches) == (5, 5, 5, 10)
    assert (square.bytes_moved, square.operations) == (5 * 4096 * 8, 5 * 4096 * 2)
    assert (move.bytes_moved, move.operations) == (5 * 1024 * 8, 0)
    profile, seconds = result.profile, square.ms / 1e3
    assert profile.clock == "timestamps" and profile.ms == pytest.approx(square.ms + move.ms)
    assert square.memory_share * profile.peaks.bytes_per_second * seconds == pytest.approx(
        square.bytes_moved
    )
    assert square.compute_share * profile.peaks.operations_per_second * seconds == pytest.approx(
        square.operations
    )
    assert profiled(1)[0].profile.peaks is profile.peaks


def test_a_long_loop_is_counted_whole_and_timed_in_part(monkeypatch):
    monkeypatch.setattr(local, "_PROFILE_TIMERS", 50)
    result, (square, move) = profiled(700)
    assert (square.count, move.count, square.timed, move.timed) == (700, 700, 25, 25)
    assert square.bytes_moved == 700 * 4096 * 8
    assert "~ is scaled" in str(result.profile)


def test_a_product_counts_each_multiply_add_and_each_matrix_once():
    matrices = [np.ones((128, 128), np.float32) for _ in range(3)]
    kernels = kernelpad.compile(matmul_program(128)).run(*matrices, 1, profile=True).profile.kernels
    assert sum(kernel.operations for kernel in kernels) == pytest.approx(2 * 128**3, rel=0.1)
    assert max(kernel.bytes_moved for kernel in kernels) >= 3 * 4 * 128**2


def test_without_timestamps_it_says_that_it_took_the_wall_time(monkeypatch):
    monkeypatch.setattr(local, "local_device", lambda _: native_device(Limits()))
    result, kernels = profiled(2)
    assert result.profile.clock == "wall" and "wall clock" in str(result.profile)
    assert all(kernel.ms > 0 and kernel.timed == 2 for kernel in kernels)


def test_a_warm_program_is_profiled_only_when_asked():
    program = kernelpad.compile(TWO_KERNELS)
    arrays = [kernelpad.to_device(np.zeros(4096, np.float32)) for _ in range(2)]
    for profile in (False, False, False, True, False, True):
        found = program.run(*arrays, 3, keep=True, profile=profile).profile
        assert [kernel.timed for kernel in found.kernels] == [3, 3] if profile else found is None


@pytest.mark.parametrize("option", [{"check": True}, {"device": "cpu"}])
def test_only_a_plain_run_on_the_gpu_is_profiled(option):
    with pytest.raises(ValueError, match="plain run on the GPU"):
        kernelpad.compile(TWO_KERNELS).run(profile=True, **option)
