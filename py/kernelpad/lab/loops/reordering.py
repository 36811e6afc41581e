"""Tiling and interchange."""

from dataclasses import dataclass
from itertools import combinations

from xdsl.dialects.builtin import ModuleOp

from kernelpad.analysis.trips import Counted
from kernelpad.lab.loops.bands import Band, Level, band_at, why_it_ends
from kernelpad.lab.loops.choice import LoopPass, option, outermost
from kernelpad.lab.loops.forms import counter_of, loops_in
from kernelpad.loops.proof import Prover

_MAX_TILE = 1 << 20


def _nests(step: LoopPass, prover: Prover, module: ModuleOp, depth: int) -> list[Counted]:
    """The outer loop of each nest that it is to take. One that is chosen must be deep enough."""
    suits = step.chooses if step.is_choosing else lambda loop: len(band_at(prover, loop)) >= depth
    found = list(outermost(module, suits))
    for loop in found or [max(loops_in(module), key=lambda each: len(band_at(prover, each)))]:
        if len(band := band_at(prover, loop)) < depth:
            step.refuse(
                loop,
                f"it needs {depth} loops, each all of the one before, but {why_it_ends(band[-1])}",
            )
    return found


@dataclass(frozen=True, kw_only=True)
class Tile(LoopPass):
    """Cuts a nest's outer loops into loops over tiles, around loops over a tile's points."""

    name = "tile"
    sizes: tuple[int, ...] = option(
        (16, 16), "Iterations in a tile, outermost loop first. 0 leaves a loop whole."
    )

    def __post_init__(self) -> None:
        if not any(self.sizes) or not all(0 <= size <= _MAX_TILE for size in self.sizes):
            raise ValueError(f"sizes must be from 0 to {_MAX_TILE}, and not all 0")

    def transform(self, prover: Prover, module: ModuleOp) -> None:
        sizes = list(enumerate(self.sizes))
        levels = [
            Level(axis, "tiles" if size > 1 else "whole", size) for axis, size in sizes if size
        ]
        levels += [
            Level(axis, "points" if size else "whole", size) for axis, size in sizes if size != 1
        ]
        for outer in _nests(self, prover, module, len(sizes)):
            band = Band(prover, outer, len(sizes))
            pairs = combinations(sizes, 2)
            if why := band.obstacle(
                (a, b, ()) for (a, own), (b, inner) in pairs if own != 1 and inner
            ):
                self.refuse(band.loops[0], why)
            band.reorder(levels)


@dataclass(frozen=True, kw_only=True)
class Interchange(LoopPass):
    """Changes the order of a nest's loops."""

    name = "interchange"
    order: tuple[int, ...] | tuple[str, ...] = option(
        (1, 0),
        "The loops as they are to stand, outermost first: their counters, or their depths from 0.",
    )

    def __post_init__(self) -> None:
        is_named = all(isinstance(each, str) for each in self.order)
        is_permutation = set(self.order) == set(range(len(self.order)))
        if (
            len(self.order) < 2
            or not (is_permutation or is_named)
            or len({*self.order}) < len(self.order)
        ):
            raise ValueError("order must have two loops or more, each once, as in j,i or 2,0,1")

    def transform(self, prover: Prover, module: ModuleOp) -> None:
        is_named = isinstance(self.order[0], str)
        nests = (
            self._named(prover, module)
            if is_named
            else _nests(self, prover, module, len(self.order))
        )
        for outer in nests:
            order = self._axes(prover, outer) if is_named else [*map(int, self.order)]
            band = Band(prover, outer, len(order))
            swaps = ((a, b, order[:at]) for at, b in enumerate(order) for a in order[at:] if a < b)
            if why := band.obstacle(swaps):
                self.refuse(band.loops[0], why)
            band.reorder([*map(Level, order)])

    def _named(self, prover: Prover, module: ModuleOp) -> list[Counted]:
        def suits(loop: Counted) -> bool:
            names = {counter_of(each).name_hint for each in loops_in(loop)}
            is_first = counter_of(loop).name_hint in self.order
            return self.chooses(loop) and is_first and names.issuperset(self.order)

        if not (found := list(outermost(module, suits))):
            self.refuse(None, f"no nest has the counters {', '.join(f'%{n}' for n in self.order)}")
        return found

    def _axes(self, prover: Prover, outer: Counted) -> list[int]:
        """A loop that the order does not name keeps its place."""
        band = band_at(prover, outer)
        names = [counter_of(loop).name_hint for loop in band]
        if not set(names).issuperset(self.order):
            self.refuse(
                outer, f"each loop must be all of the one before, but {why_it_ends(band[-1])}"
            )
        moved = [names.index(str(name)) for name in self.order]
        places = dict(zip(sorted(moved), moved, strict=True))
        return [places.get(axis, axis) for axis in range(max(moved) + 1)]
