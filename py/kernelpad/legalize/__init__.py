"""Brings kernels to the subset of the core that WGSL can say. Private."""
