"""What the teacher's form asks before it makes a link.

`web/src/course/protocol.ts` describes what the page sends and gets.
"""

import asyncio
import secrets
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from kernelpad.course.cases import Case, Json, write_case
from kernelpad.course.exercise import Exercise
from kernelpad.course.inputs import integers_of, make_arguments
from kernelpad.course.marking import (
    DOES_NOT_COMPILE,
    OTHER_ARGUMENTS,
    Marks,
    cases_of,
    describe_marks,
    error_of,
    mark,
    model_of,
    run_solution,
)
from kernelpad.ir.diagnostics import Fault
from kernelpad.ir.dialects.registry import DIALECTS, all_op_names
from kernelpad.ir.nearest import nearest
from kernelpad.read.parts import code_of, parts_of
from kernelpad.runtime.cpu import Cpu

# A link without the solution gets more rounds of trials for as long as it stays this short.
_ROUNDS, _FEW_NUMBERS = 3, 500
_MOST_NUMBERS = 200_000
_STARTER_PROBLEMS = {
    DOES_NOT_COMPILE: "The starter does not compile. Put a placeholder, such as a constant, "
    "where you took something out.",
    OTHER_ARGUMENTS: "The starter must have the solution's arguments and results.",
}


@dataclass
class Vetted:
    problem: str  # Empty if there is none.
    program: Literal["solution", "starter"]  # Which the marks are of.
    marks: Marks
    varies: bool = False  # Whether any input is new at each check.


async def vet(exercise: Exercise, starter: str, cpu: Cpu) -> Vetted:
    """Raises `Fault` for a problem in the form's own fields."""
    _check_op_names(exercise)
    solved = await mark(exercise, exercise.solution, cpu)
    if not solved.passed:
        return Vetted("The solution does not pass. Result says why.", "solution", solved)
    await _check_ranges(exercise, cpu, solved.seed)
    begun = await mark(exercise, starter, cpu, solved.seed)
    if begun.passed:
        remedy = "Take out what students should write, or set a limit that it breaks."
        return Vetted(f"The starter already passes. {remedy}", "starter", begun)
    if problem := _STARTER_PROBLEMS.get(begun.goals[0].label):
        return Vetted(problem, "starter", begun)
    return Vetted("", "solution", solved, _varies(exercise))


def _check_op_names(exercise: Exercise) -> None:
    """No answer could use an unknown op, and every answer would do without it."""
    known = [*DIALECTS, *all_op_names()]
    for name in (*exercise.limits.get("uses", ()), *exercise.limits.get("without", ())):
        if not any(f"{op}.".startswith(f"{name}.") for op in known):
            qualified = (op for op in known if op.endswith(f".{name}"))
            guess = next(qualified, None) or nearest(name, known)
            remedy = f"Did you mean {guess}?" if guess else "Give names such as gpu.barrier."
            raise Fault(f"The limits name {name}, which is no op or dialect. {remedy}")


async def _check_ranges(exercise: Exercise, cpu: Cpu, seed: int) -> None:
    """Marking would leave such trials out, and the teacher would not know."""
    integers = integers_of(model_of(exercise)[1], exercise.inputs)
    ranged = {at: wish["range"] for at, (_, wish) in integers.items() if "range" in wish}
    ends = [{at: {"value": str(pair[end])} for at, pair in ranged.items()} for end in (0, 1)]
    for fixed in [{}, *ends] if ranged else ():
        inputs = [fixed.get(at, wish) for at, wish in enumerate(exercise.inputs)]
        case = await run_solution(replace(exercise, inputs=inputs), cpu, seed, 0)
        if not case.wanted.ok:
            values = " and ".join(
                f"%{integers[at][0].name} = {case.arguments[at]}" for at in ranged
            )
            raise Fault(
                f"The solution fails with {values}, so narrow the range or change the shapes. "
                f"{error_of(case.wanted)}"
            )


def _varies(exercise: Exercise) -> bool:
    _, model = model_of(exercise)
    first, *others = (make_arguments(model, seed, 1, exercise.inputs) for seed in range(8))
    return not all(all(map(np.array_equal, first, other)) for other in others)


async def expected_results(exercise: Exercise, cpu: Cpu) -> list[Json]:
    """The `cases` of a link without the solution."""
    written: list[Json] = []
    for round in range(_ROUNDS):
        cases = await cases_of(exercise, cpu, secrets.randbits(31))
        if (numbers := sum(map(_numbers_in, cases))) > _MOST_NUMBERS and not round:
            raise Fault(
                f"The inputs and results are {numbers:,} numbers, and a link has room for "
                f"{_MOST_NUMBERS:,}. Use smaller arrays, or let the link hold the solution."
            )
        if round and numbers * (round + 1) > _FEW_NUMBERS:
            break
        for case in cases:
            if case.wanted.ok and (json := write_case(case)) not in written:
                written.append(json)
    return written


def _numbers_in(case: Case) -> int:
    given = [each for at, each in enumerate(case.arguments) if at not in case.zeroed]
    stored = [case.wanted.arrays[id].expected for id in case.wanted.stored_to]
    return sum(map(np.size, (*given, *stored, *case.wanted.values)))


def lone_part(source: str, part: int) -> str:
    """Students get only the program that was chosen, and not those around it."""
    code_of(source, part)  # It refuses a part that is not there.
    parts = parts_of(source)
    return source[slice(*parts[part - 1].extent)].strip("\r\n") + "\n" if parts else source


async def answer_page(job: str, source: str = "", exercise: Any = None, part: int = 1) -> Any:
    if job == "part":
        return lone_part(source, part)
    task, cpu = Exercise(**exercise), Cpu(lambda: asyncio.sleep(0))
    if job == "cases":
        return await expected_results(task, cpu)
    vetted = await vet(task, source, cpu)
    return {**vars(vetted), "marks": describe_marks(vetted.marks)}
