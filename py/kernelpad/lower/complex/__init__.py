"""From complex numbers to pairs of floats."""

from kernelpad.ir.passes import Pass
from kernelpad.ir.unit import Unit, on_module
from kernelpad.lower.complex.split import split_complex

PASSES: list[Pass[Unit]] = [
    Pass(
        "split-complex",
        on_module(split_complex),
        "Makes a complex number two floats, and gives an array of them a last axis of 2.",
    )
]
