"""Everyday array programs, from StableHLO, beside JAX on the same device."""
