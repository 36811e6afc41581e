"""Finds the GPU a way through a loop whose iterations depend on one another.

    scans.py         running sums and maxima
    scatters.py      histograms, and other updates at places that data decides
    wavefronts.py    nests whose every loop carries a dependence

They are loaded only for a program with a long serial loop.
"""

from collections.abc import Sequence

from xdsl.dialects import memref, scf
from xdsl.ir import Operation

from kernelpad.ir.builder import walk
from kernelpad.ir.origins import Origin, origin_of
from kernelpad.ir.unit import Unit
from kernelpad.loops.effects import ordered_effect
from kernelpad.loops.proof import Prover
from kernelpad.loops.shapes import ancestors
from kernelpad.loops.sizes import UNKNOWN_COUNT, most


def may_be_rewritten(loop: scf.ForOp) -> bool:
    """By its look alone."""
    ops = walk(loop)
    loops = (op for op in ops if isinstance(op, scf.ForOp))
    return (
        most(*loops, unknown=UNKNOWN_COUNT) >= UNKNOWN_COUNT
        and any(isinstance(op, memref.StoreOp) for op in ops)
        and all(origin_of(op) is not Origin.FALLBACK for op in (*ops, *ancestors(loop)))
        and not ordered_effect(loop)
    )


def rewrite(unit: Unit, prover: Prover, loop: scf.ForOp) -> Sequence[Operation] | None:
    """None if it is left as it was. Otherwise, the new loops that are still to be placed."""
    from kernelpad.loops.scans import raise_scan
    from kernelpad.loops.scatters import raise_scatters
    from kernelpad.loops.wavefronts import skew

    if (left := raise_scan(unit, prover, loop)) is not None:
        return left
    return () if raise_scatters(unit, prover, loop) or skew(unit, prover, loop) else None
