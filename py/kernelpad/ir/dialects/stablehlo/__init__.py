"""StableHLO, as JAX prints it. `frameworks/stablehlo/` checks and lowers each op."""

from kernelpad.ir.dialects.stablehlo.ops import OPS

__all__ = ["OPS"]
