"""Says which float ops may give another result on a GPU, as docs/numerics.md promises.

A product may fuse into its sum, a plain sum may be regrouped, and some functions are inexact. A sum
is not plain where a term cancels, or where two constants would fold. This is worked out here from
the promise, apart from the passes that keep it, so that it can judge them.
"""

from collections.abc import Hashable, Iterator
from typing import Any

from xdsl.dialects import memref
from xdsl.ir import BlockArgument, Operation, SSAValue
from xdsl.traits import IsTerminator

from kernelpad.ir.builder import constant_of, producer, walk
from kernelpad.ir.traits import allows, is_arithmetic

SUMS = ("arith.addf", "arith.subf")
_MOVES = ("arith.negf", "arith.select")
_SCALINGS = (*_MOVES, "arith.mulf", "arith.divf")
_COMBINERS = ("scf.reduce", "gpu.all_reduce", "memref.generic_atomic_rmw")
_DEPTH = 6  # How far apart two ops of one idiom may stand.
_CONSTANT = "a constant"

# A term's identity, its sign, and the sums that lie between it and the root.
_Term = tuple[Hashable, int, tuple[Operation, ...]]


class Latitude:
    def __init__(self, module: Operation, *, is_as_written: bool = False) -> None:
        """Before the loop passes, any sum may turn out to be part of a reduction."""
        self._is_as_written = is_as_written
        self._ordered: set[Operation] = set()  # The sums that are not plain.
        self._cancelled: set[Hashable] = set()
        for op in walk(module):
            if op.name in SUMS:
                self._find_order(op)
            elif op.name == "math.fma":
                self._find_exact_product(op)

    @property
    def is_compensated(self) -> bool:
        """Whether a loop keeps track of its own rounding, as Kahan's sum does."""
        sums = (op for op in self._ordered if op.name in SUMS and not is_loose(op))
        return any(map(_accumulates, sums))

    def _find_order(self, op: Operation) -> None:
        left: dict[Hashable, list[Operation]] = {}
        for key, sign, path in _terms(op.operands[0], 1, (op,)):
            left.setdefault((key, sign), []).extend(path)
        for key, sign, path in _terms(op.operands[1], _sign_of_second(op), (op,)):
            if (other := left.get((key, -sign))) is not None:
                self._ordered.update(other, path)
                self._cancelled.add(key)

    def _find_exact_product(self, fma: Operation) -> None:
        """`fma(a, b, -(a * b))` is after the rounding of that very product."""
        negation = producer(fma.operands[2], "arith.negf")
        product = negation and producer(negation.operands[0], "arith.mulf")
        if product and {*product.operands} == {*fma.operands[:2]}:
            self._cancelled.add(product.results[0])

    def may_fuse(self, product: Operation) -> bool:
        """Unless it cancels, or is never added, a sum may be waiting for it."""
        users = [use.operation for use in product.results[0].uses]
        is_added = any(not is_arithmetic(user) or user.name in (*SUMS, *_MOVES) for user in users)
        return is_added and product.results[0] not in self._cancelled

    def may_regroup(self, op: Operation, *, in_chains: bool) -> bool:
        """A sum that stands alone has only one grouping."""
        if op in self._ordered:
            return False
        return self._is_as_written or _accumulates(op) or (in_chains and _has_neighbour(op))


def is_loose(op: Operation) -> bool:
    """Whether `fastmath` lets it be rewritten as if floats were real numbers."""
    return allows(op, "reassoc")


def combines(op: Operation) -> bool:
    """Whether it is the op of a reduction or of an atomic update, which go in any order."""
    parent = op.parent_op()
    return parent is None or parent.name in _COMBINERS


def _accumulates(op: Operation) -> bool:
    """Whether a loop may be carrying its result round, in a value or in memory."""
    users = [use.operation for use in op.results[0].uses]
    if combines(op) or any(user.has_trait(IsTerminator) for user in users):
        return True
    stored = {user.memref for user in users if isinstance(user, memref.StoreOp)}
    for operand in op.operands:
        source: Any = operand.owner
        if isinstance(operand, BlockArgument):
            if source.parent_op().name.startswith("scf."):
                return True
        elif source.regions or (isinstance(source, memref.LoadOp) and source.memref in stored):
            return True
    return False


def _has_neighbour(op: Operation) -> bool:
    """Whether another sum feeds it or is fed by it, perhaps through a factor."""
    above = below = {op}
    for _ in range(_DEPTH):
        above = {v.owner for o in above for v in o.operands if isinstance(v.owner, Operation)}
        below = {use.operation for each in below for use in each.results[0].uses}
        if any(each.name in (*SUMS, "math.fma") for each in above | below):
            return True
        above, below = ({o for o in side if o.name in _SCALINGS} for side in (above, below))
    return False


def _sign_of_second(op: Operation) -> int:
    return -1 if op.name == "arith.subf" else 1


def _terms(value: SSAValue, sign: int, path: tuple[Operation, ...]) -> Iterator[_Term]:
    """Partial sums count as terms too. Constants have no sign, so any two of them meet."""
    if (number := constant_of(value)) is not None:
        if number:
            yield _CONSTANT, 0, path
        return
    load = producer(value, "memref.load")
    if sign:
        yield (tuple(load.operands) if load else value), sign, path
    op = producer(value, *SUMS, "arith.negf", "arith.mulf")
    if op is None or len(path) == _DEPTH:
        return
    first, last, path = op.operands[0], op.operands[-1], (*path, op)
    if op.name in SUMS:
        yield from _terms(first, sign, path)
        yield from _terms(last, sign * _sign_of_second(op), path)
    elif op.name == "arith.negf":
        yield from _terms(first, -sign, path)
    elif (constant_of(first) is None) != (constant_of(last) is None):
        yield from _terms(first if constant_of(first) is None else last, 0, path)
