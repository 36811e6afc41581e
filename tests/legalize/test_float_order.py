"""By default an f32 result is that of the program as written, up to ordinary rounding."""

import re
from pathlib import Path

import numpy as np
import pytest

import kernelpad
from kernelpad.runtime.native import native_device
from tests.cases.schedules import CASES
from tests.generators.float_order import (
    FORMULAS,
    FUSED_STEPS,
    PLACES,
    SUITES,
    Formulas,
    fused_steps,
    repeat,
)

EXAMPLES = Path(__file__).parents[2] / "static" / "examples"
LEAPFROG = {
    "arith.addf %tap0, %tap0": "arith.subf %tap0, %past",
    "arith.subf %doubled, %past": "arith.addf %tap0, %doubled",
}


def is_guarded(wgsl):
    return re.search(r"params\w*\.\w*zero", wgsl) is not None


@pytest.fixture
def shaders(monkeypatch):
    """Every shader that a run sends to the device, those of its own schedules too."""
    device, seen = native_device(), []
    submit = device.submit

    def watch(commands):
        seen.extend(x for each in commands for x in each if isinstance(x, str) and "@compute" in x)
        return submit(commands)

    monkeypatch.setattr(device, "submit", watch)
    return seen


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("suite", SUITES)
def test_formulas_give_numpys_answer(suite, place):
    formulas = Formulas(SUITES[suite], place)
    assert kernelpad.compile(formulas.source).run(*formulas.arguments).dispatches
    assert formulas.wrong(formulas.arguments[0]) == []


@pytest.mark.parametrize("name", FUSED_STEPS)
def test_a_value_cancels_in_fused_steps(name):
    source, arguments, expected = fused_steps(name)
    assert kernelpad.compile(source).run(*arguments).dispatches < 16
    np.testing.assert_array_equal(arguments[0], expected)


@pytest.mark.parametrize("name", ["01-heat", "03-matmul", "04-wave", "11-heat-3d", "32-reduction"])
def test_plain_examples_have_no_guards(name):
    assert not is_guarded(kernelpad.compile((EXAMPLES / f"{name}.mlir").read_text()).wgsl)


@pytest.mark.parametrize("name", ["heat-o8-odd", "heat-3d", "wave-2d", "convolution", "trees"])
def test_fused_steps_tiles_and_trees_have_no_guards(name, shaders):
    case = CASES[name]()
    source = case.source
    for old, new in LEAPFROG.items():  # As u + (u - past), in which fused steps share more.
        source = source.replace(old, new)
    arguments = case.inputs()
    case.check(arguments, kernelpad.compile(source).run(*arguments).dispatches)
    assert shaders and not any(map(is_guarded, shaders))


@pytest.mark.parametrize(
    "formula",
    [
        lambda x, y, large: x + y - large + x * y,
        lambda x: ((x * 0.3 + 0.5) * x + 0.25) * x + 2.0,
        lambda x, y, third: (x - y) * third,
        lambda x: x * x * x,
        lambda x, y: repeat(100, lambda total: (total * x + y,), y)[0] / 100.0,
    ],
)
def test_plain_formulas_have_no_guards(formula):
    assert not is_guarded(kernelpad.compile(Formulas({"": formula}, "parallel").source).wgsl)


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("flags", ["reassoc", "fast", "nnan,contract"])
def test_reassoc_lifts_the_guards(flags, place):
    chosen = {name: FORMULAS[name] for name in ("kahan", "dekker", "rescaled", "threshold")}
    source = Formulas(chosen, place, f"fastmath<{flags}>").source
    assert is_guarded(kernelpad.compile(source).wgsl) == (flags == "nnan,contract")
    assert is_guarded(kernelpad.compile(source, float="strict").wgsl)


@pytest.mark.parametrize("op", ["addf", "subf"])
def test_one_op_with_reassoc_does_not_license_its_neighbour(op):
    formulas = Formulas({name: FORMULAS[name] for name in ("absorbed", "magic constant")}, "launch")
    source = re.sub(f"({op} .*) : f32", r"\1 fastmath<fast> : f32", formulas.source)
    kernelpad.compile(source).run(*formulas.arguments)
    assert formulas.wrong(formulas.arguments[0]) == []
