"""Measures what an answer did as it ran, in the terms of an exercise's limits."""

import math
from typing import NamedTuple

from xdsl.ir import Operation

from kernelpad.check.run import Report
from kernelpad.course.answer import Answer
from kernelpad.ir.diagnostics import line_of
from kernelpad.ir.launches import launches_in
from kernelpad.read.entries import Entry


class Amount(NamedTuple):
    number: int
    line: int | None = None  # Of something that adds to it.


def measure(answer: Answer, entry: Entry, run: Report) -> dict[str, Amount]:
    tallies = run.tallies
    # The compiler chooses the blocks of a parallel loop, so they are not the student's.
    written = [launch for launch in run.launches if launch["kind"] == "kernel"]
    serial = answer.serial_loops

    def with_line(total: str) -> Amount:
        return Amount(run.counts[total], next(map(line_of, tallies.ops[total]), None))

    def elements(space: str) -> int:
        arguments = {f"%{parameter.name}" for parameter in entry.parameters}
        return sum(
            size
            for (where, name, _), size in tallies.sizes.items()
            if where == space and (space != "global" or name not in arguments)
        )

    counts = {
        "launches": run.counts["launches"],
        "kernels": len(launches_in(answer.compiled.module)),
        "blocks": max((math.prod(launch["grid"]) for launch in written), default=0),
        "threads_per_block": max((math.prod(launch["block"]) for launch in written), default=0),
        "axes": max((_axes(launch["grid"], launch["block"]) for launch in written), default=0),
        "reads_per_thread": run.counts["mostReads"],
        "writes_per_thread": run.counts["mostWrites"],
        "workgroup_reads_per_thread": run.counts["mostSharedReads"],
        "workgroup_reads_per_round": run.counts["mostRoundReads"],
        "reads": run.counts["reads"],
        "writes": run.counts["writes"],
        "write_stride": tallies.write_stride,
        "barriers": run.counts["barriers"],
        "workgroup_memory": elements("workgroup"),
        "scratch_memory": elements("global"),
        "carried_rounds": max(
            (runs for op, runs in tallies.ops["reads"].items() if _is_carried(op, answer)),
            default=0,
        ),
        "reductions": len({op.location for op in tallies.ops["reads"]} & answer.reductions),
    }
    return {name: Amount(count) for name, count in counts.items()} | {
        "serial_loops": Amount(len(serial), serial[0].line if serial else None),
        "atomics": with_line("atomics"),
        "collectives": with_line("collectives"),
    }


def _axes(grid: list[int], block: list[int]) -> int:
    return sum(blocks * threads > 1 for blocks, threads in zip(grid, block, strict=True))


def _is_carried(op: Operation | None, answer: Answer) -> bool:
    """Whether it stands in a loop that carries a value, both as written and as it runs."""
    while op is not None and not (op.regions and op.results and op.location in answer.carriers):
        op = op.parent_op()
    return op is not None
