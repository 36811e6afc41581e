"""Seeded random kernels give the bits that mlir-runner gets from their serial twins."""

from kernelpad.executable.target import Limits
from kernelpad.runtime.native import native_device
from tests.generators.random_kernels.compare import check_seeds


def test_on_naga_and_on_the_reference():
    check_seeds(range(16), naga=native_device(Limits()), reference=None)
