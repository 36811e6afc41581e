"""A shader loses WebGPU's clamps only if none of its subscripts can need one."""

from dataclasses import replace

import numpy as np
import pytest

import kernelpad
from kernelpad.runtime.native import native_device
from tests.support.choices import executable_of

KERNEL = """func.func @main(%a: memref<8xi32>, %b: memref<8xi32>) {
  %c1 = arith.constant 1 : index
  %c7 = arith.constant 7 : index
  %c8 = arith.constant 8 : index
  gpu.launch blocks(%x, %y, %z) in (%X = %c1, %Y = %c1, %Z = %c1)
             threads(%t, %u, %v) in (%T = %c8, %U = %c1, %V = %c1)
             workgroup(%tile: memref<8xi32, #gpu.address_space<workgroup>>) {
    %n = memref.load %a[%t] : memref<8xi32>
    memref.store %n, %tile[%t] : memref<8xi32, #gpu.address_space<workgroup>>
    gpu.barrier
    %any = arith.index_cast %n : i32 to index
    %at = SUBSCRIPT
    %m = memref.load %tile[%at] : memref<8xi32, #gpu.address_space<workgroup>>
    memref.store %m, %b[%t] : memref<8xi32>
    gpu.terminator
  }
  return
}"""


@pytest.fixture(autouse=True)
def _as_on_a_card(monkeypatch):
    device = native_device()
    monkeypatch.setattr(device, "adapter", replace(device.adapter, may_drop_clamps=True))


@pytest.mark.parametrize("subscript", ["subi %c7, %t", "andi %any, %c7"])
def test_a_proved_kernel_runs_without_them(subscript):
    text = KERNEL.replace("SUBSCRIPT", f"arith.{subscript} : index")
    a, b = np.arange(8, dtype=np.int32)[::-1].copy(), np.zeros(8, np.int32)
    assert [each.is_in_bounds for each in executable_of(text, a, b).shaders] == [True]
    kernelpad.compile(text).run(a, b)
    assert b.tolist() == [*range(8)]


def test_a_subscript_that_may_stray_keeps_them():
    text = KERNEL.replace("SUBSCRIPT", "arith.addi %any, %t : index")
    assert [each.is_in_bounds for each in executable_of(text).shaders] == [False]
