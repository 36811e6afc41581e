"""Runs the loops that a pipeline built as they stand, where later passes would reshape them."""

from dataclasses import dataclass

from xdsl.dialects import scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from kernelpad.analysis.trips import Counted
from kernelpad.ir.builder import body_of, find
from kernelpad.ir.origins import KEEP, Origin, keep, origin_of, set_origin
from kernelpad.ir.passes import Pass
from kernelpad.ir.unit import Unit
from kernelpad.lab.loops.choice import LoopPass
from kernelpad.lab.loops.forms import counter_of, loops_in, split_parallel
from kernelpad.lab.loops.mapping import default_plan, host_loops, launch, parallel_band, why_serial
from kernelpad.loops.parallelize import why_unfit
from kernelpad.loops.proof import Prover
from kernelpad.loops.shapes import ancestors, outside_kernels
from kernelpad.loops.sizes import THREAD_BUDGET, iterations


@dataclass(frozen=True, kw_only=True)
class KeepLoops(LoopPass):
    """Has loops run as they are written, without the compiler's own tiling, fusion or vectors."""

    name = "keep-loops"

    def transform(self, prover: Prover, module: ModuleOp) -> None:
        for loop in filter(self.chooses, loops_in(module)):
            keep(loop)


def _is_kept(root: Operation) -> bool:
    return any(
        KEEP in op.attributes for op in (root, *outside_kernels(root)) if isinstance(op, Counted)
    )


def _map_kept_loops(unit: Unit) -> None:
    for root in filter(_is_kept, list(host_loops(unit.module))):
        for loop in find(root, scf.ParallelOp):
            if len(loop.step) > 1 and not loop.results and _is_kept(loop):
                split_parallel(loop)
    prover = Prover(unit)

    def visit(root: Operation) -> None:
        for loop in filter(_is_kept, list(host_loops(root))):
            if origin_of(loop) is Origin.FALLBACK or (why := _map(unit, prover, loop)) is None:
                continue
            if isinstance(loop, scf.ForOp):
                unit.loops.note(counter_of(loop), "serial", why)
                for each in (loop, *(op for op in ancestors(loop) if isinstance(op, scf.WhileOp))):
                    set_origin(each, Origin.KEPT)
                visit(loop)

    visit(unit.module)


def _map(unit: Unit, prover: Prover, loop: Counted) -> str | None:
    """Why it does not now run on the GPU."""
    if why := why_serial(prover, loop):
        return why
    band = parallel_band(prover, loop)
    plan = default_plan(band)
    work = iterations(body_of(band[plan.depth - 1].body))
    why = why_unfit(loop) or (
        work > THREAD_BUDGET and f"each would keep one thread for {work} iterations"
    )
    if why:
        return f"its iterations are independent, but {why}"
    for axis, each in enumerate(band[: plan.depth]):
        unit.loops.note(counter_of(each), "parallel", f"mapped to {plan.place_of(axis)}")
    launch(prover, loop, plan)
    return None


PASSES: list[Pass[Unit]] = [
    Pass(
        "map-kept-loops",
        _map_kept_loops,
        "Gives threads to the outer parallel loops of a nest that must run as it stands.",
    )
]
