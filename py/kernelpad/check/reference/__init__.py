"""Runs kernels and parallel loops of the core IR on NumPy, a lane for each thread.

It shares no code with scheduling, legalizing or the WGSL printer, so it can judge them.
"""
