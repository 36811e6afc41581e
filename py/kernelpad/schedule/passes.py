"""The scheduling passes, in order."""

from xdsl.dialects import scf

from kernelpad.ir.builder import find
from kernelpad.ir.origins import Origin, origin_of
from kernelpad.ir.passes import Pass
from kernelpad.ir.unit import Unit, on_module
from kernelpad.lower.eligibility import find_obstacle
from kernelpad.schedule import uniform
from kernelpad.schedule.choice import offer_choices
from kernelpad.schedule.explain import explain, note_placements
from kernelpad.schedule.map.choose import choose_schedules
from kernelpad.schedule.map.mapping import map_to_threads
from kernelpad.schedule.map.unroll import unroll_inner_loops
from kernelpad.schedule.nests import host_loops, merge_nests
from kernelpad.schedule.outline import outline_kernels
from kernelpad.schedule.steps.time_loops import mark_time_loops
from kernelpad.schedule.temporaries import hoist_allocations


def _merge_nests(unit: Unit) -> None:
    merge_nests(unit.module)
    note_placements(unit)  # Before the next passes add loops of their own, or unroll any.


def _split_reductions(unit: Unit) -> None:
    if any(loop.results for loop in find(unit.module, scf.ParallelOp)):
        from kernelpad.schedule.reduction.rounds import split_reductions

        split_reductions(unit)


def _limit_long_loops(unit: Unit) -> None:
    for loop in host_loops(unit.module):
        is_ours = origin_of(loop) in (Origin.PROVED, Origin.PLANNED)
        if is_ours and find(loop, scf.ForOp) and find_obstacle(loop) is None:
            from kernelpad.schedule.long_loops import limit

            limit(loop, unit.loops)


def _choose_schedules(unit: Unit) -> None:
    choose_schedules(unit)
    explain(unit)


PLANNING: list[Pass[Unit]] = [
    Pass(
        "merge-nests",
        _merge_nests,
        "Joins directly nested parallel loops, and moves out work that only the host can do.",
    ),
    Pass(
        "offer-choices",
        on_module(offer_choices),
        "Marks the loops that a run may schedule anew, when it knows the sizes and the device.",
    ),
    Pass(
        "split-reductions",
        _split_reductions,
        "Has many threads each reduce a share of the points, then reduces their results.",
    ),
    Pass(
        "limit-long-loops",
        _limit_long_loops,
        "Cuts a loop that is too long for a thread into several launches, or lets the host run it.",
    ),
    Pass(
        "hoist-allocations",
        on_module(hoist_allocations),
        "Makes a temporary array once, and not in each step of a loop, if each step fills it.",
    ),
    Pass(
        "unroll",
        on_module(unroll_inner_loops),
        "Unrolls the loops inside a parallel loop: short ones wholly, long ones four times.",
    ),
    Pass(
        "mark-time-loops", mark_time_loops, "Finds the time loops whose steps may share a dispatch."
    ),
    Pass(
        "choose-schedules",
        _choose_schedules,
        "Puts x on the contiguous axis, and picks a workgroup's shape and each thread's points.",
    ),
]

MAPPING: list[Pass[Unit]] = [
    Pass(
        "map-to-threads",
        on_module(map_to_threads),
        "Turns each scheduled loop into a launch, unrolled over its rows and four points wide.",
    ),
    Pass(
        "outline-kernels",
        on_module(outline_kernels),
        "Moves the body of each launch into a kernel that takes what it uses as arguments.",
    ),
    *uniform.PASSES,
]


def every_pass() -> list[Pass[Unit]]:
    return [*PLANNING, *MAPPING]
