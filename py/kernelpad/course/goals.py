"""Holds an answer to its exercise's limits: how it got its results, not what they are."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from xdsl.dialects import func, scf
from xdsl.ir import Operation

from kernelpad.check.run import Report
from kernelpad.course.amounts import measure
from kernelpad.course.answer import Answer
from kernelpad.course.exercise import CEILINGS, FLOORS
from kernelpad.ir.diagnostics import line_of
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
    yield from _false_promises(answer)
    aim = limits.get("aim")
    for goal in _judge_limits(limits, answer, entry, run):
        if aim and not goal.met:
            goal, aim = replace(goal, advice=f"{goal.advice} {aim}"), None
        yield goal


def _false_promises(answer: Answer) -> Iterator[Goal]:
    """Kernelpad finds reductions from the maps, so no run shows this race."""
    for line, number in answer.false_promises:
        advice = (
            f"Iterator {number + 1} is missing from an output's map, so all of its values go "
            'into the same element. In parallel that is a race: call it a "reduction".'
        )
        yield Goal("A reduction is called parallel", False, advice, line)


def _judge_limits(
    limits: dict[str, Any], answer: Answer, entry: Entry, run: Report
) -> Iterator[Goal]:
    lists_bans = "aim" not in limits  # A list of the shortcuts not taken would suggest them.
    if limits.get("work_in") and (stray := _work_elsewhere(limits["work_in"], answer, run)):
        yield stray
    for name in limits.get("uses", ()):
        if answer.line_using(name) is None:
            yield Goal(f"Does not use {name}", False, f"The task is to write it with {name}.")
        elif _is_idle(name, run):
            advice = f"The task is to write it with {name}, and this one has no part in the work."
            yield Goal(f"{name} does nothing", False, advice, answer.line_using(name))
        else:
            yield Goal(f"Uses {name}", True)
    for name in limits.get("without", ()):
        if (line := answer.line_using(name)) is not None:
            yield Goal(f"Uses {name}", False, f"The task is to do without {name}.", line)
        elif lists_bans:
            yield Goal(f"Does without {name}", True)
    amounts = measure(answer, entry, run)
    for name, (label, advice) in CEILINGS.items():
        (count, line), most = amounts[name], limits.get(name)
        if most is not None and count > most:
            if name == "serial_loops":
                advice = f"The compiler says: “{answer.serial_loops[0].text}”. {advice}"
            yield Goal(f"{label}: {count} (at most {most})", False, advice, line)
        elif most is not None and (count or lists_bans):
            yield Goal(f"{label}: {count} (at most {most})", True)
    for name, (label, advice) in FLOORS.items():
        if (count := amounts[name.removeprefix("least_")].number) < limits.get(name, 0):
            yield Goal(f"{label}: {count} (at least {limits[name]})", False, advice)
    if limits.get("on_gpu"):
        yield _on_gpu(entry, run)


def _is_idle(name: str, run: Report) -> bool:
    """A run shows it only for these ops."""
    kernels = (launch for launch in run.launches if launch["kind"] == "kernel")
    deeds = {
        "gpu.launch": sum(launch["reads"] + launch["writes"] for launch in kernels),
        "gpu.barrier": run.counts["barriers"],
        "memref.atomic_rmw": run.counts["atomics"],
    }
    return deeds.get(name) == 0


def _work_elsewhere(wanted: list[str], answer: Answer, run: Report) -> Goal | None:
    """It goes by what reads as it runs, so an op that never does is of no use."""
    strays = [
        (launch, name)
        for launch in run.tallies.reading
        if (name := answer.nests.get(launch.location, [launch.name])[-1]) not in wanted
    ]
    if any(launch["kind"] == "parallel" for launch in run.launches):
        # Fused loops keep the place of only one, but each read keeps its own.
        nests = ((op, answer.nests.get(op.location, [])) for op in run.tallies.ops["reads"])
        strays += [
            (op, nest[0])
            for op, nest in nests
            if (len(nest) > 1 or "".join(nest).startswith("linalg")) and not {*nest} & {*wanted}
        ]
    if not strays:
        return None
    op, name = strays[0]
    advice = f"The threads that do the work come from this {name}."
    return Goal(f"The work is in no {wanted[0]}", False, advice, line_of(op) or None)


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
