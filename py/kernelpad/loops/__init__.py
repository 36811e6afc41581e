"""Finds the loops that are parallel, and fuses them."""

# On a reduction inside a parallel loop that is to run as a tree, not in one thread.
TREE = "kernelpad.tree"
# On an integer op that is known not to wrap where it stands.
EXACT = "kernelpad.exact"
