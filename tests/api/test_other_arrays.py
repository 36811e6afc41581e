"""Arguments that are not NumPy's arrays."""

import numpy as np
import pytest

import kernelpad

DOUBLE = kernelpad.compile("""func.func @main(%from: memref<4xf32>, %to: memref<4xf32>) {
  linalg.add ins(%from, %from : memref<4xf32>, memref<4xf32>) outs(%to : memref<4xf32>)
  return
}""")


class Holder:
    def __init__(self):
        self.array = np.arange(4, dtype=np.float32)


class Shares(Holder):
    def __array__(self):
        return self.array


class Copies(Holder):
    def __array__(self, dtype=None, copy=None):
        return self.array.copy()


class Packs(Holder):
    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


class Elsewhere:
    def __dlpack__(self, **options):
        raise BufferError("it is on another device")


@pytest.mark.parametrize("kind", [Shares, Copies, Packs])
def test_any_may_be_read(kind):
    DOUBLE.run(kind(), to := np.zeros(4, np.float32))
    assert to.tolist() == [0, 2, 4, 6]
    assert kernelpad.to_device(kind()).numpy().tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("device", ["gpu", "cpu"])
def test_a_store_arrives_or_is_refused(device):
    for to in Shares(), Packs():
        DOUBLE.run(Shares(), to, device=device)
        assert to.array.tolist() == [0, 2, 4, 6]
    with pytest.raises(kernelpad.KernelpadError, match=r"writes to %to.*read-only"):
        DOUBLE.run(Shares(), Copies(), device=device)


def test_one_that_numpy_cannot_read_is_refused():
    with pytest.raises(kernelpad.KernelpadError, match=r"given for %from.*another device"):
        DOUBLE.run(Elsewhere())
