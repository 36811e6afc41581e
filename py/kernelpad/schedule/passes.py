"""The scheduling passes, in order."""

from xdsl.dialects import scf

from kernelpad.ir.builder import children, find
from kernelpad.ir.origins import Origin, origin_of
from kernelpad.ir.passes import Pass
from kernelpad.ir.simplify import simplify
from kernelpad.ir.unit import Unit, on_module
from kernelpad.loops.shapes import is_tree
from kernelpad.lower.eligibility import find_obstacle
from kernelpad.lower.inline import inline_host_calls
from kernelpad.schedule import uniform
from kernelpad.schedule.dispatches import expand_dispatches, form_dispatches
from kernelpad.schedule.explain import explain, note_placements
from kernelpad.schedule.map.choose import choose_schedules, lane_types
from kernelpad.schedule.map.mapping import map_to_threads
from kernelpad.schedule.map.unroll import unroll_inner_loops
from kernelpad.schedule.nests import host_loops, merge_nests
from kernelpad.schedule.outline import outline_kernels
from kernelpad.schedule.pins import Wishes
from kernelpad.schedule.reduction.rows import gather_rows
from kernelpad.schedule.riders import find_riders
from kernelpad.schedule.steps.time_loops import expose_periods, note_time_loops
from kernelpad.schedule.temporaries import hoist_globals, reuse_temporaries


def _merge_nests(unit: Unit) -> None:
    merge_nests(unit.module)
    note_placements(unit)  # Before the next passes add loops of their own, or unroll any.


def _split_host_reductions(unit: Unit) -> None:
    if any(loop.results for loop in host_loops(unit.module)):
        from kernelpad.schedule.reduction.rounds import split_host_reductions

        split_host_reductions(unit)


def _split_reductions(unit: Unit) -> None:
    if any(is_tree(op) for loop in host_loops(unit.module) for op in children(loop)):
        from kernelpad.schedule.reduction.rounds import split_reductions

        split_reductions(unit)


def _limit_long_loops(unit: Unit) -> None:
    for loop in host_loops(unit.module):
        is_ours = origin_of(loop) in (Origin.PROVED, Origin.PLANNED)
        if is_ours and find(loop, scf.ForOp) and find_obstacle(loop) is None:
            from kernelpad.schedule.long_loops import limit

            limit(loop, unit.loops)


def _choose_schedules(unit: Unit) -> None:
    choose_schedules(unit.module, lane_types(unit.options))
    note_time_loops(unit)
    explain(unit)


def _inline_host_calls(unit: Unit) -> None:
    inline_host_calls(unit.module)
    simplify(unit.module)


_REUSE: Pass[Unit] = Pass(
    "reuse-temporaries",
    on_module(reuse_temporaries),
    "Makes a temporary array once, and not in each step of a loop, if each step fills it.",
)

# To host code and dispatches, which is all that holds whatever the sizes and the device.
PLANNING: list[Pass[Unit]] = [
    Pass(
        "merge-nests",
        _merge_nests,
        "Joins directly nested parallel loops, and moves out work that only the host can do.",
    ),
    Pass(
        "split-host-reductions",
        _split_host_reductions,
        "Has the device reduce all but the last few terms of a result that the host needs.",
    ),
    Pass(
        "find-riders",
        find_riders,
        "Has work on single numbers ride along in a neighbour's launch.",
    ),
    Pass(
        "form-dispatches",
        form_dispatches,
        "Makes a dispatch of each parallel loop. Equal dispatches share one nest.",
    ),
    _REUSE,
]

EXPANSION: Pass[Unit] = Pass(
    "expand-dispatches",
    expand_dispatches,
    "Puts each nest in the place of its first dispatch, to show its default schedule.",
)

# What the default schedule does to a loop before it lays it over threads.
SHAPING: list[Pass[Unit]] = [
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
        "unroll",
        on_module(unroll_inner_loops),
        "Unrolls the loops inside a parallel loop: short ones wholly, long ones four times.",
    ),
]

CHOICE: Pass[Unit] = Pass(
    "choose-schedules",
    _choose_schedules,
    "Puts x on the contiguous axis, and picks a workgroup's shape and each thread's points.",
)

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

# For one entry, so that what a call fixes reaches all of its dispatches.
FLATTENING: list[Pass[Unit]] = [
    Pass(
        "inline-host-calls",
        _inline_host_calls,
        "Copies called functions into their callers, as far as a limit on size allows.",
    ),
    Pass("hoist-globals", on_module(hoist_globals), "Names a global before the loops that use it."),
    _REUSE,
    Pass(
        "expose-periods",
        on_module(expose_periods),
        "Unrolls a time loop until its arrays are back in their roles, so that steps can be fused.",
    ),
    Pass(
        "gather-rows",
        on_module(gather_rows),
        "Gathers the dispatches that reduce rows and use them again, for one kernel to take.",
    ),
]

PLAIN = [EXPANSION, *SHAPING, CHOICE, *MAPPING]


def algorithms(unit: Unit | None, wishes: Wishes | None) -> list[Pass[Unit]]:
    """What comes first, if there is a scan, a scatter, a sort or an FFT. The CPU has no wishes."""
    if unit and "algorithm" not in unit.uses:
        return []
    from kernelpad.schedule.algorithms.passes import FOR_REFERENCE, for_gpu

    return [for_gpu(wishes) if wishes else FOR_REFERENCE]


def every_pass() -> list[Pass[Unit]]:
    first = [*algorithms(None, None), *algorithms(None, Wishes())]
    return [*dict.fromkeys([*first, *PLANNING, *FLATTENING, *PLAIN])]
