"""Rebuilds branches as structured code."""

from kernelpad.ir.passes import Pass
from kernelpad.ir.unit import Unit
from kernelpad.lower.branches.barriers import Barriers
from kernelpad.lower.branches.structure import rebuild


def lower_branches(unit: Unit) -> None:
    barriers = Barriers()
    for op in list(unit.module.walk(region_first=True)):
        for region in op.regions:
            last = region.last_block
            if last is not region.first_block or (
                last and last.last_op and last.last_op.name == "ub.unreachable"
            ):
                unit.uses |= {"scf", "ub"}
                rebuild(region, barriers)


PASSES: list[Pass[Unit]] = [
    Pass(
        "lower-branches",
        lower_branches,
        "Rebuilds blocks and branches as scf.if, scf.index_switch and scf.while, copying no code.",
    )
]
