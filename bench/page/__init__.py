"""How fast the page loads, compiles and runs: `python -m bench.page`."""
