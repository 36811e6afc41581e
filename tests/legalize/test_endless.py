"""A loop that would never end is an error on its line."""

from dataclasses import replace

import pytest

import kernelpad
from kernelpad.check.reference import control
from kernelpad.runtime.native import native_device
from tests.cases.endless import AROUND_A_LONG_LOOP, ENDLESS, STUCK, marked_line

both_devices = pytest.mark.parametrize("device", ["gpu", "cpu"])


def failure_of(case, device):
    with pytest.raises(kernelpad.KernelpadError) as raised:
        program = kernelpad.compile(case.source)
        program.run(*case.inputs(), grid=case.grid, block=case.block, device=device)
    assert raised.value.diagnostic.line == marked_line(case)
    return raised.value.diagnostic.message


@both_devices
@pytest.mark.parametrize("name", STUCK)
def test_a_step_that_is_not_positive(name, device):
    assert "Steps must be positive" in failure_of(STUCK[name], device)


@both_devices
@pytest.mark.parametrize("name", ENDLESS)
def test_a_condition_that_always_holds(name, device, monkeypatch):
    monkeypatch.setattr(control, "MAX_REFERENCE_LOOP_OPS", 10_000)  # The real one takes a minute.
    assert "limit" in failure_of(ENDLESS[name], device)


@both_devices
@pytest.mark.parametrize("step", [0, -1])
@pytest.mark.parametrize("is_sum", [False, True])
def test_the_step_of_a_parallel_loop(device, step, is_sum):
    storing = "{ memref.store %x, %a[%i] : memref<64xf32> }"
    summing = """init(%x) -> f32 { %v = memref.load %a[%i] : memref<64xf32>
        scf.reduce(%v : f32) { ^bb0(%p: f32, %q: f32):
          %s = arith.addf %p, %q : f32 scf.reduce.return %s : f32 } }
      vector.print %sum : f32"""
    source = f"""func.func @main(%a: memref<64xf32>, %x: f32, %step: index) {{
      %c0 = arith.constant 0 : index  %c64 = arith.constant 64 : index
      {"%sum = " * is_sum} scf.parallel (%i) = (%c0) to (%c64) step (%step)
      {summing if is_sum else storing}
      return
    }}"""
    with pytest.raises(kernelpad.KernelpadError, match=r"^3:.*Steps must be positive"):
        kernelpad.compile(source).run(None, 1.0, step, device=device)


@pytest.mark.parametrize("is_large", [False, True])
@pytest.mark.parametrize("turns", [3, 2000])
def test_only_a_small_gpu_counts_inner_loops_against_the_limit(turns, is_large, monkeypatch):
    """The limits are scaled down, to stay within the 65,535 turns that lavapipe allows."""
    device, case = native_device(), replace(AROUND_A_LONG_LOOP, grid=(2,), block=(4,))
    adapter = replace(device.adapter, name="a GPU", is_software=False, is_large=is_large)
    monkeypatch.setattr(device, "adapter", adapter)
    monkeypatch.setattr("kernelpad.executable.target.MAX_SMALL_LOOP_OPS", 100_000)
    arrays = case.inputs()
    arrays[0][0] = 2 * turns
    if is_large or turns == 3:
        kernelpad.compile(case.source).run(*arrays, grid=case.grid, block=case.block)
        assert arrays[1][:8].tolist() == [2 * turns] * 8
    else:
        with pytest.raises(kernelpad.KernelpadError, match=f"^{marked_line(case)}:.*may never end"):
            kernelpad.compile(case.source).run(*arrays, grid=case.grid, block=case.block)
