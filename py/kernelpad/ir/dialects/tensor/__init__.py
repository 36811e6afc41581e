"""The tensor dialect."""

from xdsl.ir import Operation

from kernelpad.ir.dialects.tensor import elements, gathers, reshapes, slices

OPS: list[type[Operation]] = [*elements.OPS, *slices.OPS, *reshapes.OPS, *gathers.OPS]
