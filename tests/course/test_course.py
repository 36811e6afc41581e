"""The lessons, and the marker that judges answers to them."""

import json
import re
from itertools import count

import numpy as np
import pytest

import kernelpad
from kernelpad.compiler import lower_text
from kernelpad.course.exercise import Exercise
from kernelpad.course.inputs import make_arguments
from kernelpad.course.marking import trace
from kernelpad.course.results import describe, judge_results
from kernelpad.ir.diagnostics import Fault
from kernelpad.ir.unit import Options
from kernelpad.page.door import Page
from kernelpad.runtime.cpu import Cpu
from kernelpad.runtime.steps import complete
from tests.course.answers import BY_ID, complaints, exercise_of, marks_for
from tests.support.event_loop import run_async
from tests.support.mlir_tools import mlir_opt
from tools.lessons import LESSONS, read_lessons


@pytest.mark.parametrize("id", BY_ID)
def test_only_the_solution_passes(id):
    exercise = exercise_of(id)
    assert complaints(marks_for(exercise, BY_ID[id].solution)) == ""

    starter = marks_for(exercise, BY_ID[id].starter)
    assert not starter.passed
    assert starter.values, f"the starter must compile: {complaints(starter)}"
    assert all(goal.advice for goal in starter.goals if not goal.met)

    [path] = [p for p in LESSONS.glob("*.wrong.mlir") if re.match(rf"\w+-{id}\.", p.name)]
    wrong = path.read_text(encoding="utf-8")
    assert re.match(r"// Fails with: (.+)", wrong)[1] in complaints(marks_for(exercise, wrong))


def test_the_lessons_teach_real_mlir():
    programs = [text for lesson in BY_ID.values() for text in (lesson.starter, lesson.solution)]
    printed = mlir_opt(["--split-input-file"], "// -----\n".join(programs))
    assert printed.count("func.func @main") == len(programs)


def ring(a, rounds):
    for _ in range(rounds):
        a = a + np.roll(a, -1)
    return a


def warmed(rod):
    for _ in range(4):
        rod = np.r_[rod[0], (rod[:-2] + 2 * rod[1:-1] + rod[2:]) / 4, rod[-1]]
    return rod


# What each task asks for in words: the shapes of its inputs, and its result.
TASKS = {
    "one-thread": ([1, 1], np.add),
    "many-threads": ([8], np.square),
    "grids": ([24, ()], np.multiply),
    "guards": ([19, 19], np.subtract),
    "two-dimensions": ([5, 7], np.outer),
    "loops": ([(4, 6), 6], np.matmul),
    "workgroup-memory": ([8], lambda a: np.roll(a, 1) + a + np.roll(a, -1)),
    "barriers": ([8], lambda a: ring(a, 3)),
    "atomics": ([24], lambda votes: np.bincount(votes, minlength=8)),
    "reductions": ([16], lambda a: a.sum(keepdims=True)),
    "scans": ([16], np.cumsum),
    "tiling": ([(8, 8), (8, 8)], np.matmul),
    "stencils": ([16], warmed),
    "parallel-loops": ([18], lambda a: np.convolve(a, np.ones(3), "valid")),
    "linalg": ([(4, 4), (4, 4)], np.matmul),
    "fusion": ([17], lambda speed: np.diff(speed**2)),
    "lowering": ([(5, 3), 5], lambda a, bias: a.T + bias),
}


@pytest.mark.parametrize("id", TASKS)
def test_the_solution_does_on_the_gpu_what_the_task_says(id):
    shapes, formula = TASKS[id]
    random = np.random.default_rng(0)
    kind = np.int32 if id == "atomics" else np.float32
    arguments = [random.uniform(0, 8, shape).astype(kind) for shape in shapes]
    wanted = formula(*arguments)
    if id != "stencils":
        arguments.append(np.zeros(wanted.shape, kind))
    assert kernelpad.compile(BY_ID[id].solution).run(*arguments).dispatches > 0
    np.testing.assert_allclose(arguments[-1], wanted, rtol=1e-5, atol=1e-4)


def test_the_compiler_fuses_where_the_lesson_says_that_it_does():
    starter = BY_ID["fusion"].starter
    pointwise = starter.replace("17", "16").replace("%i + 1", "%i").replace("subf", "addf")
    assert kernelpad.compile(starter).wgsl.count("@compute") == 2
    assert kernelpad.compile(pointwise).wgsl.count("@compute") == 1


def test_a_reduction_that_is_called_parallel_fails():
    exercise = exercise_of("linalg")
    marks = marks_for(exercise, exercise.solution.replace('"reduction"', '"parallel"'))
    assert "Iterator 3 is missing from an output's map" in complaints(marks)


def test_a_pasted_constant_fails_on_the_next_inputs():
    exercise = exercise_of("one-thread")
    seen = marks_for(exercise, BY_ID["one-thread"].starter).values[-1].expected[0]
    pasted = exercise.solution.replace("arith.addf %x, %y", f"arith.constant {seen}")
    marks = marks_for(exercise, pasted)
    assert marks.trial > 0
    assert f"not {seen:g}." in complaints(marks)

    inputs = [marks_for(exercise_of("scans"), BY_ID["scans"].starter, None) for _ in range(2)]
    assert inputs[0].values[0].given.tolist() != inputs[1].values[0].given.tolist()


SQUARE = """
    %x = memref.load %a[%i] : memref<8xf32>
    %y = arith.mulf %x, %x : f32
    memref.store %y, %out[%i] : memref<8xf32>"""


def program(body, arguments="%a: memref<8xf32>, %out: memref<8xf32>"):
    constants = "".join(f"%c{n} = arith.constant {n} : index\n" for n in (0, 1, 8))
    return f"func.func @main({arguments}) {{\n{constants}{body}\nreturn\n}}"


def test_errors_and_faults_are_on_their_lines():
    def line_of(text, part):
        return text[: text.index(part)].count("\n") + 1

    starter = BY_ID["guards"].starter
    misspelt = marks_for(exercise_of("guards"), starter.replace("arith.subf", "arith.minus"))
    assert [goal.line for goal in misspelt.goals] == [line_of(starter, "arith.subf")]
    stray = marks_for(exercise_of("guards"), starter)
    assert stray.goals[0].line == stray.diagnostics[0].line == line_of(starter, "load %a")
    resized = marks_for(exercise_of("guards"), starter.replace("19xf32", "24xf32"))
    assert "must keep its arguments and results: (%a: memref<19xf32>," in complaints(resized)


def test_the_differing_elements_are_marked():
    marks = marks_for(exercise_of("grids"), BY_ID["grids"].starter)
    a, factor, out = map(describe, marks.values)
    products = [f"{float(x) * float(factor['given'][0][0]):g}" for x in a["given"][0]]
    assert (a["expected"], out["given"]) == (None, None)
    assert out["expected"] == [products]
    assert out["actual"] == [products[:8] + ["0"] * 16]
    assert out["wrong"] == [[False] * 8 + [True] * 16]
    assert "16 of 24 elements differ" in complaints(marks)


def test_a_large_array_is_shown_around_its_first_difference():
    type = "memref<3x40x50xf32>"
    solution = program(f"memref.copy %a, %out : {type} to {type}", f"%a: {type}, %out: {type}")
    spoil = f"""%nan = arith.constant 0x7fc00000 : f32
      %c30 = arith.constant 30 : index
      memref.store %nan, %out[%c1, %c30, %c8] : {type}
      return"""
    marks = marks_for(Exercise(solution), solution.replace("return", spoil))
    assert "%out[1, 30, 8] should be" in complaints(marks)
    shown = describe(marks.values[1])
    assert shown["start"] == [1, 24, 2]
    assert (shown["actual"][6][6], np.argwhere(shown["wrong"]).tolist()) == ("nan", [[6, 6]])


def test_results_output_and_negative_inputs_count():
    relu = """func.func @relu(%x: memref<32xf32>, %i: index) -> f32 {
      %zero = arith.constant 0.0 : f32
      affine.for %k = 0 to 32 {
        %v = affine.load %x[%k] : memref<32xf32>
        %w = arith.maximumf %v, %zero : f32
        affine.store %w, %x[%k] : memref<32xf32>
      }
      %one = memref.load %x[%i] : memref<32xf32>
      vector.print %one : f32
      return %one : f32
    }"""
    for old, new, complaint in [
        ("%v, %zero", "%v, %v", "should be 0, not -"),
        ("return %one", "return %zero", "result0 should be"),
        ("print %one", "print %zero", "Line 1 of the output should be"),
    ]:
        assert complaint in complaints(marks_for(Exercise(relu), relu.replace(old, new)))
    assert marks_for(Exercise(relu), relu).passed


def test_adding_in_another_order_passes_even_where_the_sum_cancels():
    def total(order):
        return f"""func.func @main(%a: memref<16xf32>) -> f32 {{
          %zero = arith.constant 0.0 : f32
          %sum = affine.for %i = 0 to 16 iter_args(%so_far = %zero) -> f32 {{
            %x = affine.load %a[{order}] : memref<16xf32>
            %next = arith.addf %so_far, %x : f32
            affine.yield %next : f32
          }}
          return %sum : f32
        }}"""

    entry = lower_text(total("%i"), Options()).entry(None)
    seed = next(n for n in count() if abs(make_arguments(entry, n, 2)[0].sum()) < 1e-3)
    assert marks_for(Exercise(total("%i")), total("15 - %i"), seed).passed


@pytest.mark.parametrize(
    ("wanted", "got", "agree"),
    [
        ("3.14159\n", "3.1416\n", True),
        ("3.14159\n", "3.15\n", False),
        ("100000\n", "100001\n", False),
        ("base@ = 0x10 data = [nan]", "base@ = 0x2f0 data = [nan]", True),
        ("1\n2\n", "1\n", False),
    ],
)
def test_output_may_differ_only_by_rounding(wanted, got, agree):
    assert judge_results([], wanted, got).met == agree


def test_a_lone_kernel_takes_the_exercises_grid():
    kernel = f"""gpu.module @kernels {{
      gpu.func @square(%a: memref<8xf32>, %out: memref<8xf32>) kernel {{
        %i = gpu.global_id x {SQUARE}
        gpu.return
      }}
    }}"""
    exercise = Exercise(kernel, {"on_gpu": True, "blocks": 2}, grid=[2, 1, 1], block=[4, 1, 1])
    assert marks_for(exercise, kernel).passed
    assert "should be" in complaints(marks_for(exercise, kernel.replace("mulf", "subf")))


def test_a_broken_exercise_is_not_blamed_on_the_student():
    guards = BY_ID["guards"]
    for solution in (guards.starter, "nonsense"):
        with pytest.raises(Fault, match="own solution fails"):
            marks_for(Exercise(solution), guards.solution)
        assert not marks_for(Exercise(solution), solution).passed
    with pytest.raises(ValueError, match="no limit called speed"):
        Exercise(guards.solution, {"speed": 1})


def test_the_thread_view_gets_the_inputs_that_were_marked():
    exercise, starter = exercise_of("barriers"), BY_ID["barriers"].starter
    marks = marks_for(exercise, starter, None)
    traced = complete(trace(exercise, starter, Cpu(), marks.seed, marks.trial, "auto"))
    [a] = [buffer for buffer in traced["buffers"] if buffer["name"] == "%a"]
    assert list(map(float, a["initial"])) == marks.values[0].given.tolist()
    assert traced["faults"][0]["kind"] == "race"


def test_the_thread_view_has_an_array_whose_first_access_strays():
    traced = complete(trace(exercise_of("guards"), BY_ID["guards"].starter, Cpu(), 1, 0, "auto"))
    [a], [fault] = traced["buffers"], traced["faults"]
    assert (a["name"], len(a["initial"]), fault["kind"], fault["interval"]) == (
        "%a",
        19,
        "bounds",
        0,
    )


def test_the_page_gets_marks_without_a_device():
    lesson = BY_ID["tiling"]
    request = {"exercise": {"solution": lesson.solution, "limits": lesson.limits}}
    answer = run_async(Page(None).do("mark", json.dumps({**request, "source": lesson.starter})))
    unmet = [goal["label"] for goal in json.loads(answer)["goals"] if not goal["met"]]
    assert unmet == ["Global reads by one thread: 16 (at most 4)"]


LESSON = """+++
title = "Mine"
part = "Extra"
summary = "A lesson."
[limits]
launches = 1
+++
Some <script>text</script>.
## Task
Do it.
## Hints
1. Try `this`.
2. Or that.
"""


def write_lesson(folder, text, name="20-mine"):
    (folder / f"{name}.md").write_text(text)
    for kind in ("starter", "solution"):
        (folder / f"{name}.{kind}.mlir").write_text(kind)


def test_adding_files_adds_a_lesson(tmp_path):
    write_lesson(tmp_path, LESSON)
    [lesson] = read_lessons(tmp_path)
    assert (lesson.id, lesson.starter, lesson.limits) == ("mine", "starter", {"launches": 1})
    assert lesson.text == "<p>Some &lt;script&gt;text&lt;/script&gt;.</p>\n"
    assert lesson.hints == ["Try <code>this</code>.", "Or that."]
    write_lesson(tmp_path, LESSON, "21-mine")
    with pytest.raises(SystemExit, match="The name mine is taken"):
        read_lessons(tmp_path)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("launches", "lunches", "no limit called lunches"),
        ("= 1", '= "one"', "launches must be a whole number"),
        ("= 1", "= one", "Invalid value"),
        ("title", "name", "must have a title"),
        ("## Task", "## Job", "`## Task` heading"),
        ("1. Try", "Try", "must be a list"),
    ],
)
def test_a_malformed_lesson_stops_the_build(tmp_path, old, new, message):
    write_lesson(tmp_path, LESSON.replace(old, new))
    with pytest.raises(SystemExit, match=f"20-mine.md: .*{message}"):
        read_lessons(tmp_path)
