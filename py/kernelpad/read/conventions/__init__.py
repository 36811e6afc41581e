"""Older spellings of MLIR, and the conventions of other projects."""
