"""Turns parallel loops into outlined kernels. Private."""
