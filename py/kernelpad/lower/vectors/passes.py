"""From vectors to scalars."""

from kernelpad.ir.passes import Pass
from kernelpad.ir.unit import Unit
from kernelpad.lower.vectors.scalarize import scalarize

PASSES: list[Pass[Unit]] = [
    Pass(
        "scalarize-vectors",
        scalarize,
        "Makes a short vector its lanes, as scalars, and a long one an array with loops over it.",
    ),
]
