"""Writes a program as an ES module that needs nothing but WebGPU."""
