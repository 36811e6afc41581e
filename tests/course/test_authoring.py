"""A teacher's exercise: its inputs, what the form refuses, and links without the solution."""

import json
from dataclasses import replace

import numpy as np
import pytest

from kernelpad.course.authoring import expected_results, lone_part, vet
from kernelpad.course.exercise import Exercise
from kernelpad.course.marking import cases_of, mark, trace
from kernelpad.course.results import Value, judge_results
from kernelpad.ir.diagnostics import Fault, KernelpadError
from kernelpad.runtime.cpu import Cpu
from kernelpad.runtime.steps import complete
from tools.lessons import read_lessons

SCALE = """func.func @main(%a: memref<?xf32>, %out: memref<?xf32>, %n: index, %k: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c20 = arith.constant 20 : index
  scf.parallel (%i) = (%c0) to (%n) step (%c1) {
    %x = memref.load %a[%i] : memref<?xf32>
    %secret = arith.mulf %x, %k : f32
    memref.store %secret, %out[%i] : memref<?xf32>
  }
  return
}
"""
STARTER = SCALE.replace("mulf", "subf").replace("secret", "y")
FIXED_COUNT = SCALE.replace("to (%n)", "to (%c20)")


def scale(shape=24, n=None, k=None, **more):
    array = {"preset": "noise", "shape": [shape]}
    return Exercise(SCALE, inputs=[array, array, n or {"value": "20"}, k], **more)


def passes(exercise, text):
    return complete(mark(exercise, text, Cpu(), 1)).passed


def arguments(exercise):
    return [case.arguments for case in complete(cases_of(exercise, Cpu(), 1))]


def sealed(exercise, starter):
    cases = json.loads(json.dumps(complete(expected_results(exercise, Cpu()))))
    return replace(exercise, solution="", inputs=[], starter=starter, cases=cases)


def test_the_teachers_values_and_shapes_are_marked():
    trials = arguments(scale(k={"value": "2.5"}))
    assert [(a.shape, out.any(), n) for a, out, n, _ in trials] == [((24,), False, 20)] * 3
    assert [k == 2.5 for *_, k in trials] == [True, False, False]
    assert {k for *_, k in arguments(scale(k={"range": [0.1234, 0.1234]}))} == {0.1234}
    [(a, *_), *_] = arguments(Exercise(SCALE, inputs=[{"preset": "ramp"}]))
    assert (a[0], a[-1], sorted(a)) == (0, 1, list(a))


def test_a_tensor_of_no_axes_keeps_the_number_that_it_declares():
    text = """func.func @main(%n: tensor<i32> {kernelpad.default = 100}) -> tensor<i32> {
      return %n : tensor<i32>
    }"""
    assert [n for [n] in arguments(Exercise(text))] == [100] * 3


def test_complex_results_agree_up_to_rounding_and_show_both_parts():
    expected = np.array([1 + 2j], np.complex64)
    near, far = (Value("%z", "complex<f32>", None, expected, expected + d) for d in (1e-6j, 1j))
    assert not near.wrong.any()
    assert "should be 1+2j, not 1+3j" in judge_results([far], "", "").advice


def test_an_integer_varies_to_both_ends_and_a_shape_can_follow_it():
    varying = {"value": "20", "range": [3, 24]}
    assert passes(scale(), FIXED_COUNT)
    assert not passes(scale(n=varying), FIXED_COUNT)
    trials = arguments(scale("n", varying))
    assert [n for _, _, n, _ in trials][:1] + [n for _, _, n, _ in trials][-2:] == [20, 3, 24]
    assert all(len(a) == len(out) == n for a, out, n, _ in trials)


@pytest.mark.parametrize(
    ("exercise", "message"),
    [
        (scale(limits={"uses": ["gpu.barier"]}), "no op or dialect. Did you mean gpu.barrier"),
        (scale(limits={"without": ["mulf"]}), "Did you mean arith.mulf"),
        (scale(n={"range": [1, 25]}), "The solution fails with %n = 25"),
        (scale(n={"value": "30", "range": [1, 9]}), "The solution fails with %n = 30"),
        (scale(n={"range": [9, 1]}), "Give the lower end first"),
        (scale(n={"value": "many"}), "needs a whole number"),
        (scale("m"), "names %m, which is no integer argument"),
    ],
)
def test_a_mistake_in_the_form_is_refused(exercise, message):
    with pytest.raises(Fault, match=message):
        complete(vet(exercise, STARTER, Cpu()))


@pytest.mark.parametrize(
    ("starter", "problem"),
    [
        (STARTER, ""),
        (SCALE, "The starter already passes"),
        (SCALE.replace("arith.mulf", "???"), "The starter does not compile"),
        (STARTER.replace("%k: f32", "%k: f32, %more: f32"), "The starter must have the solution's"),
    ],
)
def test_the_starter_must_compile_and_fail(starter, problem):
    vetted = complete(vet(scale(limits={"uses": ["scf", "arith.mulf"]}), starter, Cpu()))
    assert vetted.problem.startswith(problem)
    assert bool(vetted.problem) == bool(problem) != vetted.varies


def test_a_part_is_taken_alone():
    assert lone_part(f"{STARTER}// -----\n{SCALE}", 2) == SCALE
    assert lone_part(f"Prose.\n```mlir\n{SCALE}```\n```mlir\n{STARTER}```\n", 1) == SCALE
    with pytest.raises(KernelpadError, match="no part 2"):
        lone_part(SCALE, 2)


def test_expected_results_alone_mark_as_the_solution_does():
    exercise = sealed(scale("n", {"value": "20", "range": [20, 24]}), STARTER)
    assert not any(word in repr(exercise) for word in ("secret", "mulf"))
    assert len(exercise.cases) == 6
    assert [passes(exercise, text) for text in (SCALE, STARTER, FIXED_COUNT)] == [
        True,
        False,
        False,
    ]
    marks = complete(mark(exercise, FIXED_COUNT, Cpu()))
    traced = complete(trace(exercise, FIXED_COUNT, Cpu(), marks.seed, marks.trial, "auto"))
    [a] = [buffer for buffer in traced["buffers"] if buffer["name"] == "%a"]
    assert list(map(float, a["initial"])) == pytest.approx(marks.values[0].given.tolist())

    for damaged in ([], [{}], [{**exercise.cases[0], "arguments": []}]):
        with pytest.raises(Fault, match="damaged"):
            passes(replace(exercise, cases=damaged), SCALE)
    with pytest.raises(Fault, match="Use smaller arrays"):
        sealed(scale(50_000), STARTER)


def test_races_and_limits_count_without_the_solution():
    for lesson in (each for each in read_lessons() if each.id in ("barriers", "tiling")):
        exercise = sealed(Exercise(lesson.solution, lesson.limits), lesson.starter)
        assert passes(exercise, lesson.solution)
        assert not passes(exercise, lesson.starter)


@pytest.mark.parametrize("type", ["i1", "i8", "i64", "f16", "bf16", "f64", "complex<f32>"])
def test_every_kind_of_number_is_kept(type):
    def program(returned):
        return f"""func.func @main(%a: tensor<9x{type}>, %b: tensor<9x{type}>, %c: tensor<i32>)
            -> (tensor<9x{type}>, i32) {{
          %n = tensor.extract %c[] : tensor<i32>
          vector.print %n : i32
          return {returned}, %n : tensor<9x{type}>, i32
        }}"""

    whole = Exercise(program("%a"), inputs=[None, None, {"value": "41"}])
    exercise = sealed(whole, program("%b"))
    assert exercise.cases[0]["output"] == "41\n"
    assert passes(exercise, program("%a"))
    assert not passes(exercise, program("%b"))
