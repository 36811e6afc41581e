"""Skews a nest of two loops that both carry dependences, so that each diagonal runs at once.

The point (i, j) is in the wave `slope * i + j`, and needs only points of earlier waves, in its own
row or above. A workgroup takes a band of rows, a thread for each, and goes through a stretch of
waves with a barrier after each. Each band is a stretch behind the one above, so a launch needs only
what earlier launches wrote, and no workgroup waits for another.
"""

from typing import cast

from xdsl.dialects import scf
from xdsl.ir import SSAValue

from kernelpad.analysis.trips import static_count
from kernelpad.ir.builder import Builder, body_of, constant_of, named, walk
from kernelpad.ir.unit import Unit
from kernelpad.loops.boxes import Box, only_loop_in
from kernelpad.loops.dependence import Dependences, Order
from kernelpad.loops.edits import copy_ops
from kernelpad.loops.effects import accesses_in, writes_memory
from kernelpad.loops.proof import Prover
from kernelpad.loops.scheduled import launch, repeat
from kernelpad.loops.shapes import Loop
from kernelpad.loops.sizes import THREAD_BUDGET, is_open, iterations

_SHORTEST = 16  # A side of the nest. Waves that are narrower gain little on the host.
_STEEPEST = 3
_BAND, _STRETCH = 128, 64
_LONGEST_STRETCH = 4096  # Of the only band, which nothing waits for.


def skew(unit: Unit, prover: Prover, outer: scf.ForOp) -> bool:
    if (inner := only_loop_in(outer)) is None or outer.results or inner.results:
        return False
    box, counters = Box([outer, inner]), [loop.body.block.args[0] for loop in (outer, inner)]
    deeper = [op for op in walk(inner)[1:] if isinstance(op, Loop)]
    turns = THREAD_BUDGET // 2 // (1 + iterations(box.ops))
    if (
        not box.is_regular
        or any(constant_of(loop.step) != 1 for loop in box.loops)
        or any((static_count(loop) or _SHORTEST) < _SHORTEST for loop in box.loops)
        or any(writes_memory(op) or not isinstance(op, scf.ForOp) or is_open(op) for op in deeper)
        or not turns
        or not (why := prover.verdict(inner).obstacle)
    ):
        return False
    dependences = Dependences(prover.aliases, outer)
    accesses = dependences.accesses
    early = [access for op in body_of(outer.body)[:-1] for access in accesses_in(op)]
    if dependences.conflict(early, accesses):  # They will be repeated at each point.
        return False
    orders = (
        Order(counters[0], counters[0], wave=(n, counters[1])) for n in range(1, _STEEPEST + 1)
    )
    order = next(
        (each for each in orders if not dependences.conflict(accesses, accesses, each)), None
    )
    if order is None or order.wave is None:
        return False
    slope, (i, j) = order.wave[0], (each.name_hint for each in counters)
    wave = f" of {f'{slope} * ' * (slope > 1)}%{i} + %{j}" if i and j else ""
    for counter, reason in zip(counters, (prover.verdict(outer).obstacle, why), strict=True):
        unit.loops.note(counter, "parallel", f"skewed into wavefronts{wave}, since {reason}")
    host = box.enter(_SHORTEST)
    _write(host, box, slope, turns)
    box.leave(host)
    return True


def _write(host: Builder, box: Box, slope: int, turns: int) -> None:
    rows, columns = box.counts
    bands = host.ceil_div(rows, _BAND)
    stretch = min(turns, _LONGEST_STRETCH if bands == 1 else _STRETCH)
    waves = host.add(host.mul(host.sub(rows, 1), slope), columns)
    outside, turn = repeat(host, 0, host.add(host.ceil_div(waves, stretch), host.sub(bands, 1)))
    kernel = launch(outside, (bands, 1), _BAND)
    band = kernel.id("block_id", 0)
    top, first = kernel.mul(band, _BAND), kernel.mul(kernel.sub(turn, band), stretch)
    row = kernel.add(top, kernel.id("thread_id", 0))
    start = kernel.compute("arith.maxsi", first, kernel.mul(top, slope))
    end = kernel.add(kernel.mul(kernel.add(top, _BAND - 1), slope), columns)
    stop = kernel.compute("arith.minsi", kernel.add(first, stretch), end)
    step, wave = repeat(kernel, start, stop)
    column = step.sub(named(cast(SSAValue, wave), "wave"), step.mul(row, slope))
    tests = step.compare("slt", row, rows), step.compare("ult", column, columns)
    point = step.when(step.compute("arith.andi", *tests))
    copy_ops(point, box.ops, box.counters(point, [row, column]))
    step.op("gpu.barrier")
