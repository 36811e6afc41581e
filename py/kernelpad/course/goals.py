"""Holds an answer to its exercise's limits: how it got its results, not what they are."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, cast

from xdsl.dialects import func, scf
from xdsl.dialects.builtin import ArrayAttr
from xdsl.ir import Attribute, Operation

from kernelpad.check.run import Report
from kernelpad.compiler import Compiled, Lowered, compile_text, lower_text
from kernelpad.course.exercise import CEILINGS
from kernelpad.ir.diagnostics import line_of
from kernelpad.ir.dialects.linalg.structured import GenericOp, word_of
from kernelpad.ir.launches import launches_in
from kernelpad.ir.symbols import callee_of
from kernelpad.read.entries import Entry

_ACCESSES = ("memref.load", "memref.store", "memref.atomic_rmw", "memref.generic_atomic_rmw")
_FAULTS = {
    "race": "Two threads race",
    "bounds": "An index is out of bounds",
    "uninitialised": "Memory is read before it is written",
    "barrier": "Some threads miss a barrier",
}


@dataclass(frozen=True)
class Goal:
    label: str  # How things stand.
    met: bool
    advice: str = ""  # What is wrong and what to do, if it is not met.
    line: int | None = None


class Answer:
    """A student's program at each level that a limit can ask about."""

    def __init__(self, text: str) -> None:
        self.written: dict[str, int] = {}  # Each op of the source, and the line of its first use.
        self.counts = Counter[str]()  # Of each op of the source.
        self.false_promises: list[Goal] = []
        self.compiled: Compiled = compile_text(text, observe=self._note_ops)
        self.lowered: Lowered = lower_text(text, self.compiled.options)

    def _note_ops(self, phase: str, _name: str, _summary: str, module: Operation) -> None:
        if phase == "read":
            for op in module.walk():
                self.written.setdefault(op.name, line_of(op))
                self.counts[op.name] += 1
                if isinstance(op, GenericOp):
                    self.false_promises += _judge_iterators(op)

    def line_using(self, name: str) -> int | None:
        """`name` is an op or a dialect."""
        lines = (line for op, line in self.written.items() if f"{op}.".startswith(f"{name}."))
        return next(lines, None)


def _judge_iterators(op: GenericOp) -> Iterator[Goal]:
    """Kernelpad finds reductions from the maps, so no run shows this race."""
    kinds = cast(ArrayAttr[Attribute], op.attributes["iterator_types"])
    for number, kind in enumerate(kinds):
        outputs = op.maps()[op.input_count() :]
        if word_of(kind) == "parallel" and any(number not in map.used_dims() for map in outputs):
            advice = (
                f"Iterator {number + 1} is missing from an output's map, so all of its values go "
                'into the same element. In parallel that is a race: call it a "reduction".'
            )
            yield Goal("A reduction is called parallel", False, advice, line_of(op))


def sentence(message: str) -> str:
    """A diagnostic starts in lower case, and may start with an op's name."""
    return message[0].upper() + message[1:] if message.partition(" ")[0].isalpha() else message


def judge_faults(run: Report, solution: Report) -> Iterator[Goal]:
    """One mistake is often found on many lines, so this gives the first of each kind."""
    # Threads that all write one value only get a warning, which counts unless the solution has it.
    excused = {fault["kind"] for fault in solution.faults}
    faults = [f for f in run.faults if f["severity"] == "error" or f["kind"] not in excused]
    for kind in dict.fromkeys(fault["kind"] for fault in faults):
        first = next(fault for fault in faults if fault["kind"] == kind)
        label = (
            _FAULTS[kind] if first["severity"] == "error" else "Threads repeat each other's work"
        )
        yield Goal(label, False, sentence(first["message"]), first["line"])
    if not faults and not run.ok:
        failure = next(each for each in run.diagnostics if each.severity == "error")
        yield Goal("The run failed", False, sentence(failure.message), failure.line)
    elif not run.faults:
        yield Goal("No races or stray indices", True)


def judge(limits: dict[str, Any], answer: Answer, entry: Entry, run: Report) -> Iterator[Goal]:
    yield from answer.false_promises
    for name in limits.get("uses", ()):
        if answer.line_using(name) is None:
            yield Goal(f"Does not use {name}", False, f"The task is to write it with {name}.")
        else:
            yield Goal(f"Uses {name}", True)
    for name in limits.get("without", ()):
        if (line := answer.line_using(name)) is None:
            yield Goal(f"Does without {name}", True)
        else:
            yield Goal(f"Uses {name}", False, f"The task is to do without {name}.", line)
    amounts = _amounts(answer, run)
    serial = [loop for loop in answer.compiled.explanations if loop.kind == "serial"]
    for name, ceiling in CEILINGS.items():
        if name not in limits:
            continue
        label = f"{ceiling.label}: {amounts[name]} (at most {limits[name]})"
        if amounts[name] <= limits[name]:
            yield Goal(label, True)
        elif name == "serial_loops":
            advice = f"The compiler says: “{serial[0].text}”. {ceiling.advice}"
            yield Goal(label, False, advice, serial[0].line)
        else:
            yield Goal(label, False, ceiling.advice)
    if limits.get("on_gpu"):
        yield _on_gpu(entry, run)


def _amounts(answer: Answer, run: Report) -> dict[str, int]:
    written = [launch for launch in run.launches if launch["kind"] == "kernel"]
    return {
        "launches": run.counts["launches"],
        "kernels": len(launches_in(answer.compiled.module)),
        "serial_loops": sum(loop.kind == "serial" for loop in answer.compiled.explanations),
        # The compiler chooses the blocks of a parallel loop, so they are not the student's.
        "blocks": max((math.prod(launch["grid"]) for launch in written), default=0),
        "threads_per_block": max((math.prod(launch["block"]) for launch in written), default=0),
        "reads_per_thread": run.counts["mostReads"],
        "writes_per_thread": run.counts["mostWrites"],
        "workgroup_reads_per_thread": run.counts["mostSharedReads"],
        "reads": run.counts["reads"],
        "writes": run.counts["writes"],
    }


def _on_gpu(entry: Entry, run: Report) -> Goal:
    label = "The host does the work"
    if not entry.is_kernel and (access := _host_access(entry.function)):
        advice = "This load or store is in no kernel, so it runs on the host, which is the CPU."
        return Goal(label, False, advice, line_of(access) or None)
    if not run.counts["launches"]:
        return Goal(label, False, "Nothing was launched. Do the work in a kernel.")
    return Goal("The GPU does the work", True)


def _host_access(function: Operation) -> Operation | None:
    """The first load or store that the function, or one that it calls, makes outside a kernel."""
    waiting, called = [function], {function}
    while waiting:
        op = waiting.pop()
        if op.name in _ACCESSES:
            return op
        if isinstance(op, func.CallOp) and (callee := callee_of(op)) not in called:
            called.add(callee)
            waiting.append(callee)
        elif op.name not in (scf.ParallelOp.name, "gpu.launch"):
            inner = [child for r in op.regions for block in r.blocks for child in block.ops]
            waiting += reversed(inner)
    return None
