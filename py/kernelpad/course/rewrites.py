"""Marks a student's pass by what it made of several programs. It never runs their Python.

`web/src/course/protocol.ts` describes what the page sends and gets.
"""

import ast
import asyncio
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from kernelpad.course.exercise import Exercise, Trial
from kernelpad.course.goals import Goal, sentence
from kernelpad.course.marking import Marks, answer_to, describe_marks, mark
from kernelpad.runtime.cpu import Cpu

# Where finished passes are, and the ways to reach them that no import statement shows.
_FINISHED = (
    *("kernelpad", "xdsl.transforms", "xdsl.folder", "xdsl.universe"),
    *("importlib", "pkgutil", "runpy", "sys.modules", "__import__", "eval", "exec"),
)


@dataclass(frozen=True)
class Attempt:
    """What the pass made of one program: its IR, or else why there is none."""

    text: str | None
    problem: str = ""
    line: int | None = None  # Of the Python.


async def mark_pass(
    python: str,
    trials: Sequence[Trial],
    attempts: Sequence[Attempt],
    cpu: Cpu,
    seed: int | None = None,
) -> tuple[Marks, int]:
    """Gives the marks of the first program that fails, else of the sample, and which that is."""
    if borrowed := next(_borrowings(python), None):
        return Marks([borrowed]), 0
    passed, sample = list[Goal](), None
    for at, (trial, attempt) in enumerate(zip(trials, attempts, strict=False)):
        marks = await _mark_one(trial, attempt, cpu, seed)
        if unmet := [goal for goal in marks.goals if not goal.met]:
            named = [
                replace(goal, label=f"{trial.title}: {_lowered(goal.label)}") for goal in unmet
            ]
            return replace(marks, goals=[*named, *passed]), at
        passed.append(Goal(trial.title, True))
        sample = sample or marks
    assert sample and len(passed) == len(trials), "only a failure may end the attempts"
    return replace(sample, goals=passed), 0


async def _mark_one(trial: Trial, attempt: Attempt, cpu: Cpu, seed: int | None) -> Marks:
    if attempt.text is None:
        return Marks([Goal("The pass failed", False, sentence(attempt.problem), attempt.line)])
    marks = await mark(Exercise(trial.meaning, trial.limits), attempt.text, cpu, seed)
    goals = [replace(goal, line=None) for goal in marks.goals]  # Those lines are not Python's.
    if marks.passed:
        goals += _judge_shape(trial, answer_to(attempt.text).counts)
    return replace(marks, goals=goals, diagnostics=[], values=[] if marks.passed else marks.values)


def _judge_shape(trial: Trial, counts: Counter[str]) -> Iterator[Goal]:
    wrong = [
        f"{wanted or 'no'} {name}, not {counts[name]}"
        for name, wanted in trial.ops.items()
        if counts[name] != wanted
    ]
    if wrong:
        advice = f"The results are right, but after the pass it should have {'; '.join(wrong)}."
        yield Goal("The rewrite is not the one asked for", False, advice)


def _borrowings(python: str) -> Iterator[Goal]:
    try:
        tree = ast.parse(python)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return  # Running it has failed too, and says where.
    for node in ast.walk(tree):
        for name in _names_in(node):
            if any(f"{name}.".startswith(f"{finished}.") for finished in _FINISHED):
                advice = f"The task is to write the rewrite yourself, so do without {name}."
                yield Goal("It borrows a finished pass", False, advice, getattr(node, "lineno", 1))


def _names_in(node: ast.AST) -> list[str]:
    match node:
        case ast.Import(names):
            return [alias.name for alias in names]
        case ast.ImportFrom(module, names):
            return [f"{module}.{alias.name}" for alias in names]
        case ast.Attribute(ast.Name(owner), member):
            return [f"{owner}.{member}"]
        case ast.Name(name):
            return [name]
    return []


def _lowered(label: str) -> str:
    return label[0].lower() + label[1:]


async def answer_page(python: str, trials: list[Any], attempts: list[Any]) -> Any:
    marks, shown = await mark_pass(
        python,
        [Trial(**trial) for trial in trials],
        [Attempt(**attempt) for attempt in attempts],
        Cpu(lambda: asyncio.sleep(0)),
    )
    return {**describe_marks(marks), "shown": shown}
