"""Picks the host loops that are worth analysing, by their look alone."""

from xdsl.dialects import scf
from xdsl.ir import Operation

from kernelpad.analysis.aliases import is_allocation
from kernelpad.analysis.trips import static_count
from kernelpad.ir.builder import children, walk
from kernelpad.ir.dialects import gpu_launch
from kernelpad.ir.origins import KEEP, Origin, origin_of
from kernelpad.ir.source_loops import place_of
from kernelpad.ir.types import is_memref
from kernelpad.ir.unit import Unit
from kernelpad.loops.effects import is_idle, may_assert_anywhere, ordered_effect
from kernelpad.loops.shapes import Loop, carried_by, holds_kernels

HUGE = 1 << 16  # So many points go to the GPU, wherever the author has put them.


class Candidates:
    def __init__(self, unit: Unit) -> None:
        self._unit = unit
        self._is_placed = any(
            isinstance(op, gpu_launch.LaunchOp | gpu_launch.FuncOp)
            and origin_of(op) is Origin.WRITTEN
            and KEEP not in op.attributes
            for op in walk(unit.module)
        )

    def roots(self, root: Operation | None = None) -> list[Loop]:
        """The outermost loops that may run on the GPU, in whole or in part."""
        found: list[Loop] = []
        for op in children(root or self._unit.module):
            if not op.regions or origin_of(op) is Origin.FALLBACK:
                continue
            if isinstance(op, Loop) and self.objection(op) is None:
                found.append(op)
            elif not holds_kernels(op):
                found += self.roots(op)
        return found

    def unfinished(self, root: Operation | None = None) -> list[Loop]:
        """Those of the roots that the loop passes may still improve."""
        return [loop for loop in self.roots(root) if not is_finished(loop)]

    def objection(self, loop: Loop) -> str | None:
        if effect := ordered_effect(loop, but_calls=True, but_asserts=may_assert_anywhere(loop)):
            return effect
        if origin_of(loop) is Origin.KEPT:
            return "it runs as it stands"
        if isinstance(loop, scf.ForOp) and any(
            is_memref(now) and now is not following for now, _, following in carried_by(loop)
        ):
            return "each iteration passes arrays on to the next"
        if isinstance(loop, scf.ParallelOp) or origin_of(loop) is Origin.STRUCTURED:
            return None
        is_left_alone = self._is_placed or place_of(loop) not in self._unit.loops
        if is_left_alone and _points(loop) < HUGE:
            return "it stays on the host, since this module launches its own kernels"
        return None


def is_finished(loop: Operation) -> bool:
    """True for a dispatch of the tensor level that only reads, folds and then stores."""
    if origin_of(loop) is not Origin.PLANNED:
        return False
    inner = [each for op in children(loop) if op.regions for each in walk(op)]
    return all(
        is_idle(op) or isinstance(op, scf.ForOp | scf.IfOp | scf.YieldOp) for op in inner
    ) and not any(map(is_allocation, children(loop)))


def _points(op: Operation) -> int:
    inner = max((_points(each) for each in children(op) if each.regions), default=1)
    return inner * (static_count(op) or 1)
