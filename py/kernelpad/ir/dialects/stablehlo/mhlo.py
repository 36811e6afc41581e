"""MHLO, which StableHLO grew out of, and which older releases of JAX print."""

from kernelpad.ir.dialects.stablehlo import ops
from kernelpad.ir.dialects.syntax import read_as

OPS = [read_as(op.name.replace("stablehlo.", "mhlo."), op) for op in ops.OPS]
