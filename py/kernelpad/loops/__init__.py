"""Finds the loops that are parallel, and fuses them."""

# On an `scf.for` that was an affine loop or a linalg op, whose author left its place to us.
STRUCTURED = "kernelpad.structured"
# On an `scf.parallel` that was proved to be one.
PROVED = "kernelpad.proved"
# On a reduction inside a parallel loop that is to run as a tree, not in one thread.
TREE = "kernelpad.tree"
# On a parallel loop that computes the partial results of a tree.
PARTIALS = "kernelpad.partials"
# On a serial copy of a loop, which runs only where its parallel form would go wrong.
FALLBACK = "kernelpad.fallback"
# On an `scf.if` that tests the sizes of a run: loops in one arm, and such copies in the other.
GUARD = "kernelpad.guard"
# On an integer op that is known not to wrap where it stands.
EXACT = "kernelpad.exact"
# On the combiner of a reduction that only settles the sign of another's zero.
TIES = "kernelpad.ties"
