"""The lessons whose answers are passes, and their marker."""

import re

import pytest

from kernelpad.course.exercise import Trial
from kernelpad.course.rewrites import Attempt, mark_pass
from kernelpad.lab.run import run_pipeline
from kernelpad.runtime.cpu import Cpu
from kernelpad.runtime.steps import complete
from tests.course.test_course import complaints
from tests.support.mlir_tools import mlir_opt
from tools.lessons import LESSONS, read_lessons

BY_ID = {lesson.id: lesson for lesson in read_lessons() if lesson.pipeline}
each_lesson = pytest.mark.parametrize("lesson", BY_ID.values(), ids=list(BY_ID))


def attempt(lesson, python, source):
    outcome = run_pipeline(source, lesson.pipeline, python)
    if error := outcome["error"]:
        return Attempt(None, error["message"], error["line"])
    return Attempt(outcome["stages"][-1]["listing"]["text"])


def marks_for(lesson, python):
    trials = [Trial(**trial) for trial in lesson.trials]
    attempts = [attempt(lesson, python, trial.source) for trial in trials]
    return complete(mark_pass(python, trials, attempts, Cpu(), seed=1))


def applying(lesson, statements):
    """The solution, with other statements at the start of its `apply`."""
    head = "    def apply(self, ctx, op):\n"
    return lesson.solution.replace(head, head + "".join(f"        {s}\n" for s in statements))


@each_lesson
def test_the_solution_passes_on_programs_besides_the_sample(lesson):
    marks, _ = marks_for(lesson, lesson.solution)
    assert complaints(marks) == ""
    assert len(marks.goals) >= 4


@each_lesson
def test_the_starter_and_a_likely_mistake_fail(lesson):
    starter, _ = marks_for(lesson, lesson.starter)
    assert complaints(starter).startswith("The sample: ")
    assert "raised" not in complaints(starter)
    [path] = LESSONS.glob(f"*-{lesson.id}.wrong.py")
    wrong = path.read_text(encoding="utf-8")
    assert re.match(r"# Fails with: (.+)", wrong)[1] in complaints(marks_for(lesson, wrong)[0])


@each_lesson
def test_doing_nothing_fails(lesson):
    assert complaints(marks_for(lesson, applying(lesson, ["return"]))[0]).startswith("The sample: ")


@each_lesson
def test_matching_only_the_sample_fails(lesson):
    parsed = run_pipeline(lesson.trials[0]["source"], "", lesson.solution)["stages"][0]
    signature = re.search(r"@main\(.*", parsed["listing"]["text"])[0]
    sample = parsed["listing"]["text"].count("\n")
    guard = f"if {signature!r} not in str(op) or abs(str(op).count(chr(10)) - {sample}) > 1: return"
    marks, shown = marks_for(lesson, applying(lesson, [guard]))
    assert (marks.passed, shown) == (False, 1)


@each_lesson
@pytest.mark.parametrize(
    "borrowing",
    [
        "from kernelpad.ir.pass_registry import all_passes",
        "from xdsl.transforms.canonicalize import CanonicalizePass",
        "from xdsl import transforms",
        "__import__('kernel' + 'pad')",
    ],
)
def test_calling_a_finished_pass_fails(lesson, borrowing):
    python = applying(lesson, [borrowing])
    [goal] = marks_for(lesson, python)[0].goals
    assert (goal.met, goal.label) == (False, "It borrows a finished pass")
    assert python.splitlines()[goal.line - 1].strip() == borrowing


def test_tiles_in_another_order_fail_by_running():
    lesson = BY_ID["loop-tiling"]
    rows = "        i, inside = add_loop(inside, i0, i_end, op.step)\n"
    columns = "        j, inside = add_loop(inside, j0, j_end, inner.step)\n"
    marks, _ = marks_for(lesson, lesson.solution.replace(rows + columns, columns + rows))
    assert complaints(marks).startswith("Numbering the rounds as they run: the results differ")


def test_an_exception_is_put_on_its_line_of_python():
    python = applying(lesson := BY_ID["peephole"], ["1 / 0"])
    [goal] = marks_for(lesson, python)[0].goals
    assert "ZeroDivisionError" in goal.advice
    assert python.splitlines()[goal.line - 1].strip() == "1 / 0"


def test_the_programs_are_real_mlir():
    programs = [trial["meaning"] for lesson in BY_ID.values() for trial in lesson.trials]
    printed = mlir_opt(
        ["--split-input-file", "--allow-unregistered-dialect"], "// -----\n".join(programs)
    )
    assert printed.count("func.func @main") == len(programs)
