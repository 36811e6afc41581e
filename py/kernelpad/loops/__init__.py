"""Finds the loops that are parallel, and fuses them."""

# On a reduction inside a parallel loop that is to run as a tree, not in one thread.
TREE = "kernelpad.tree"
