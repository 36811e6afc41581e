"""Runs an answer and the solution on the same fresh inputs, on the CPU, and says how they compare.

`web/src/course/protocol.ts` describes what the page sends and gets.
"""

import asyncio
import secrets
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from functools import lru_cache
from typing import Any, Literal

import numpy as np

from kernelpad.check.run import Report, check
from kernelpad.compiler import Lowered, lower_text
from kernelpad.course.answer import Answer
from kernelpad.course.cases import Case, read_cases
from kernelpad.course.exercise import Exercise
from kernelpad.course.goals import Goal, judge, judge_faults, sentence
from kernelpad.course.inputs import make_arguments, trial_count, zeroed
from kernelpad.course.results import Value, describe, judge_results, pair_up
from kernelpad.ir.diagnostics import Diagnostic, Fault, KernelpadError
from kernelpad.ir.unit import Options
from kernelpad.read.entries import Entry
from kernelpad.runtime.cpu import Cpu

DOES_NOT_COMPILE, OTHER_ARGUMENTS = "The program does not compile", "The arguments have changed"


@dataclass
class Marks:
    goals: list[Goal]
    diagnostics: list[Diagnostic] = field(default_factory=list)  # For the editor to underline.
    values: list[Value] = field(default_factory=list)
    launches: list[dict[str, Any]] = field(default_factory=list)
    # With the exercise, these two give the inputs again.
    seed: int = 0
    trial: int = 0

    @property
    def passed(self) -> bool:
        return all(goal.met for goal in self.goals)


@lru_cache(1)
def _lowered(text: str) -> Lowered:
    return lower_text(text, Options())


answer_to = lru_cache(1)(Answer)  # The thread view asks again about the text that was marked.


@lru_cache(1)
def _kept_cases(_exercise: str, _seed: int) -> list[Case]:
    """A class is marked on one seed, so the solution need run only for the first student."""
    return []


def model_of(exercise: Exercise) -> tuple[Lowered, Entry]:
    """The solution, or the starter where there is none."""
    try:
        program = _lowered(exercise.solution if exercise.cases is None else exercise.starter)
        return program, program.entry(exercise.entry)
    except KernelpadError as failure:
        raise _broken(failure.diagnostic) from None


async def run_solution(exercise: Exercise, cpu: Cpu, seed: int, trial: int) -> Case:
    solution, model = model_of(exercise)
    arguments = make_arguments(model, seed, trial, exercise.inputs)
    geometry = exercise.grid, exercise.block
    wanted = await check(solution, model, arguments, cpu, *geometry, as_written=False)
    return Case(trial, arguments, zeroed(model, exercise.inputs), wanted)


async def cases_of(exercise: Exercise, cpu: Cpu, seed: int) -> list[Case]:
    _, model = model_of(exercise)
    if exercise.cases is not None:
        return read_cases(exercise.cases, model)
    if not (kept := _kept_cases(repr(exercise), seed)):
        trials = range(trial_count(model, exercise.inputs))
        cases = [await run_solution(exercise, cpu, seed, trial) for trial in trials]
        # Inputs on which the solution itself breaks down are outside the task.
        sound = [case for case in cases if case.wanted.ok]
        kept[:] = [case for case in sound if _is_finite(case.wanted)] or sound or cases[:1]
    return kept


async def mark(exercise: Exercise, text: str, cpu: Cpu, seed: int | None = None) -> Marks:
    """Gives the marks of the first trial that fails, else of the first."""
    try:
        answer = answer_to(text)
        entry = answer.lowered.entry(exercise.entry)
    except KernelpadError as failure:
        return _refused(DOES_NOT_COMPILE, failure.diagnostic)
    _, model = model_of(exercise)
    if _types(entry) != _types(model):
        advice = f"@{entry.name} must keep its arguments and results: {_signature(model)}."
        return _refused(OTHER_ARGUMENTS, Diagnostic("error", entry.line, None, advice))

    seed = secrets.randbits(31) if seed is None else seed
    passes, geometry = [], (exercise.grid, exercise.block)
    for case in await cases_of(exercise, cpu, seed):
        wanted = case.wanted
        if not wanted.ok and text != exercise.solution:
            raise _broken(error_of(wanted))
        got = await check(answer.lowered, entry, case.arguments, cpu, *geometry, as_written=False)
        values = pair_up(model, case, got) if wanted.ok else []
        goals = list(judge_faults(got, wanted))
        if got.ok:
            goals.insert(0, judge_results(values, wanted.stdout, got.stdout))
            goals += judge(exercise.limits, answer, entry, got)
        shown = [diagnostic for diagnostic in got.diagnostics if diagnostic.severity != "note"]
        marks = Marks(goals, shown, values, got.launches, seed, case.trial)
        if not marks.passed:
            return marks
        passes.append(marks)
    return passes[0]


async def trace(
    exercise: Exercise, text: str, cpu: Cpu, seed: int, trial: int, launch: int | Literal["auto"]
) -> dict[str, Any] | None:
    """What each thread of one launch did, on the inputs that `mark` used."""
    program = answer_to(text).lowered
    [case] = [case for case in await cases_of(exercise, cpu, seed) if case.trial == trial]
    entry = program.entry(exercise.entry)
    return (
        await check(program, entry, case.arguments, cpu, exercise.grid, exercise.block, launch)
    ).trace


async def answer_page(
    exercise: dict[str, Any], source: str, replay: Any = None, seed: int | None = None
) -> Any:
    task, cpu = Exercise(**exercise), Cpu(lambda: asyncio.sleep(0))
    if replay:
        return await trace(task, source, cpu, **replay)
    return describe_marks(await mark(task, source, cpu, seed))


def describe_marks(marks: Marks) -> dict[str, Any]:
    return {
        "passed": marks.passed,
        "goals": [asdict(goal) for goal in marks.goals],
        "diagnostics": [asdict(diagnostic) for diagnostic in marks.diagnostics],
        "values": [describe(value) for value in marks.values],
        "launches": marks.launches,
        "seed": marks.seed,
        "trial": marks.trial,
    }


def _refused(label: str, diagnostic: Diagnostic) -> Marks:
    return Marks([Goal(label, False, sentence(diagnostic.message), diagnostic.line)], [diagnostic])


def error_of(run: Report) -> Diagnostic:
    return next(diagnostic for diagnostic in run.diagnostics if diagnostic.severity == "error")


def _broken(diagnostic: Diagnostic) -> Fault:
    return Fault(f"This exercise's own solution fails, so tell its author: {diagnostic}")


def _is_finite(run: Report) -> bool:
    found: Sequence[Any] = [*(array.expected for array in run.arrays.values()), *run.values]
    return all(np.isfinite(value).all() for value in found if value is not None)


def _types(entry: Entry) -> tuple[list[str], list[str]]:
    results = entry.function.function_type.outputs
    return [parameter.type for parameter in entry.parameters], [str(type) for type in results]


def _signature(entry: Entry) -> str:
    arguments = ", ".join(f"%{parameter.name}: {parameter.type}" for parameter in entry.parameters)
    results = ", ".join(_types(entry)[1])
    return f"({arguments})" + (f" -> ({results})" if results else "")
