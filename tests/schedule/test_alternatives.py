import re
from pathlib import Path

import numpy as np
import pytest

import kernelpad
from kernelpad.benchmark.cases import Case as Equation
from kernelpad.benchmark.mlir import program
from kernelpad.cli import main
from kernelpad.runtime import tunings
from kernelpad.runtime.native import native_device
from kernelpad.schedule.profiles import NVIDIA
from kernelpad.schedule.schedules import Default
from kernelpad.schedule.situation import Capacity
from tests.cases.schedules import CASES, equation, fused, pinned
from tests.support.choices import choices_of, executable_of, tuned


@pytest.mark.parametrize("name", CASES)
@pytest.mark.thorough
def test_a_pinned_schedule_gives_numpys_answer(name):
    case = CASES[name]()
    arguments = case.inputs()
    result = kernelpad.compile(case.source).run(*arguments)
    assert not result.diagnostics
    case.check(arguments, result.dispatches)


def test_a_pin_that_does_not_suit_the_device_is_passed_over_with_a_warning(default_limits):
    case = CASES["heat-shuffled"]()
    result = kernelpad.compile(case.source).run(*(arguments := case.inputs()))
    assert "does not suit" in result.diagnostics[0].message
    case.check(arguments, 0)
    assert result.dispatches == arguments[-1]


@pytest.mark.parametrize(
    "text", ["", "quick", "tiled depth=8", "tree threads=-1 groups=1 unroll=1"]
)
def test_a_malformed_pin_is_refused_on_its_line(text):
    with pytest.raises(kernelpad.KernelpadError, match=r"^2:1: .*(Use one of|Write it as)"):
        kernelpad.compile(f"\n// kernelpad.schedule: {text}\nfunc.func @main() {{ return }}")


def test_one_array_in_both_roles_is_not_fused():
    case = equation("heat-9x20-o2", fused(3, "8x1"), 12)
    plain = re.sub("// kernelpad.*", "", case.source)
    found, expected = (case.inputs()[0] for _ in range(2))
    kernelpad.compile(case.source).run(found, found, 12)
    kernelpad.compile(plain).run(expected, expected, 12, device="cpu")
    np.testing.assert_allclose(found, expected, 1e-5)


@pytest.mark.parametrize(
    ("old", "new", "why"),
    [
        ("", "", "several steps share a dispatch"),
        ("    scf.yield", "vector.print %step : index\nscf.yield", "uses the step's number"),
        ("    scf.yield", "vector.print %one : index\nscf.yield", "the host has work"),
        ("f32", "f16", "has an array of f16|computes in f16"),
    ],
)
def test_a_time_loop_says_whether_its_steps_fuse(old, new, why):
    source = program(Equation.parse("heat-9x20-o2")).replace(old, new)
    assert re.search(why, kernelpad.compile(source).explanations[0].text)


@pytest.mark.parametrize(
    ("name", "pays"),
    [("heat-2048x2048-o8", True), ("wave-64x64x64-o8", False), ("heat-64x64-o2", False)],
)
def test_the_model_fuses_only_where_that_pays(name, pays):
    equation = Equation.parse(name)
    *_, loop = choices_of(program(equation), [None] * len(equation.fields) + [600])
    assert loop.modelled() == Default() or not native_device().adapter.is_software
    assert any(loop.problems[0].worthwhile(Capacity(256, 16 << 10, 32, NVIDIA))) == pays


ALTERNATIVES = """
func.func @main(%a: memref<4xi32>) {
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  "polygeist.alternatives"() (REGIONS) : () -> ()
  return
}"""
REGION = """{
  gpu.launch blocks(%b, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%t, %ty, %tz) in (%sx = %c4, %sy = %c1, %sz = %c1) {
    %step = arith.constant STEP : i32
    %old = memref.atomic_rmw addi %step, %a[%t] : (i32, memref<4xi32>) -> i32
    gpu.terminator
  }
  "polygeist.polygeist_yield"() : () -> ()
}"""


def alternatives(*steps):
    return ALTERNATIVES.replace("REGIONS", ", ".join(REGION.replace("STEP", str(n)) for n in steps))


def test_a_region_of_polygeists_alternatives_can_be_pinned():
    counts = np.zeros(4, np.int32)
    kernelpad.compile(pinned(alternatives(1, 2), "polygeist", "region number=1")).run(counts)
    assert counts.tolist() == [2] * 4


def test_the_tuner_rejects_a_candidate_with_another_answer_and_leaves_the_arrays_right():
    (tuning,) = tuned(alternatives(1, 2, 1), [counts := np.zeros(4, np.int32)], 3)
    assert [trial.seconds is None for trial in tuning.trials] == [False, True, False]
    assert "other values in %a" in tuning.trials[1].failure
    assert counts.tolist() == [1] * 4


def test_the_tuner_tries_fused_steps_in_the_middle_of_a_run():
    case = equation("heat-9x20-o2", "default")
    found = tuned(re.sub("// kernelpad.*", "", case.source), arguments := case.inputs(), 2)
    assert [t.trials[1].schedule.split()[0] for t in found] == ["direct", "fused"]
    assert all(trial.seconds for tuning in found for trial in tuning.trials)
    case.check(arguments, 0)


def test_the_command_line_remembers_a_winner(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(native_device(), "tunings", {})
    monkeypatch.setattr(tunings, "path", lambda: tmp_path / "new" / "tunings.json")
    (file := tmp_path / "a.mlir").write_text(alternatives(1, 1))
    assert main(["tune", str(file)]) == 0
    assert re.search(r"line 5, on 4:\n.*#.* us ", capsys.readouterr().out)
    ((key, winner),) = tunings.load(native_device().adapter.name).items()
    assert winner in ("default", "region number=1")
    assert native_device().tunings == {key: winner}


def test_a_tuning_stored_in_version_1_is_still_used(monkeypatch):
    monkeypatch.setattr(tunings, "path", lambda: Path(__file__).with_name("tunings-v1.json"))
    monkeypatch.setattr(native_device(), "tunings", tunings.load("an adapter"))
    case = equation("heat-9x20-o2", "default")
    result = kernelpad.compile(re.sub("// kernelpad.*", "", case.source)).run(*case.inputs())
    assert result.dispatches <= case.most_dispatches


def test_a_pin_inside_a_time_loop_wins_over_the_loops_tuning(monkeypatch):
    case = equation("heat-9x20-o2", "default")
    plain = re.sub("// kernelpad.*", "", case.source)
    *_, loop = choices_of(plain, case.inputs())
    monkeypatch.setattr(native_device(), "tunings", {loop.key: fused(3, "8x1")})
    assert "fused" in "".join(each.code for each in executable_of(plain, *case.inputs()).shaders)
    inner = pinned(plain, "stencil.apply", "direct threads=8x2x1 points=1x1x1")
    (shader,) = executable_of(inner, *case.inputs()).shaders
    assert "@workgroup_size(8, 2)" in shader.code
