"""Writes WebAssembly, and knows nothing of MLIR."""
