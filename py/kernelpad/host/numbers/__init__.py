"""What each arith and math op computes, in WebAssembly. `ir/scalars.py` is the definition."""
