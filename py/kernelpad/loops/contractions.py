"""Spots the parallel loops that sum products of a row's and a column's terms, as a matmul does."""

from xdsl.dialects import memref, scf
from xdsl.ir import SSAValue

from kernelpad.ir.builder import captured_by, walk

_PRODUCTS = ("arith.mulf", "arith.muli", "math.fma")


def has_contraction(loop: scf.ParallelOp) -> bool:
    """True if an inner loop multiplies two loaded factors, each with an axis of its own."""
    axes: dict[SSAValue, set[SSAValue]] = {counter: {counter} for counter in loop.body.block.args}
    loaded: set[SSAValue] = set()
    for op in walk(loop)[1:]:
        used = (*op.operands, *(captured_by(op) if op.regions else ()))
        axes |= dict.fromkeys(op.results, set().union(*(axes.get(each, ()) for each in used)))
        if isinstance(op, memref.LoadOp) or op.regions or not loaded.isdisjoint(used):
            loaded.update(op.results)
        if op.name in _PRODUCTS and loaded.issuperset(factors := op.operands[:2]):
            left, right = (axes[factor] for factor in factors)
            if left - right and right - left and isinstance(op.parent_op(), scf.ForOp):
                return True
    return False
