"""Prints legal kernels as WGSL. Private."""
