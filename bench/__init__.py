"""Benchmarks. `python -m bench.stencils --help` lists the options."""
