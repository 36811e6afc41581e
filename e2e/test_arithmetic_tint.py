"""Every arith, math and index op gives MLIR's answer in Chromium, whose compiler is Tint."""

import pytest

from tests.cases.arithmetic.cases import Program
from tests.cases.arithmetic.suites import KERNEL_SUITES


def run(tint, program):
    ran = tint(program.text, *program.arrays.values(), **program.options)
    assert ran.outcome["ok"], ran.outcome["diagnostics"]
    assert ran.outcome["dispatches"] > 0
    program.arrays = {name: ran.arrays[f"arg{i}"] for i, name in enumerate(program.arrays)}


@pytest.mark.parametrize(("suite", "place"), KERNEL_SUITES)
def test_kernels(tint, suite, place):
    program = Program.of_suite(suite, place)
    run(tint, program)
    assert program.faults() == []


@pytest.mark.parametrize("type", ["f32", "f64"])
def test_accuracy(tint, type):
    program = Program.of_many_samples(type)
    run(tint, program)
    print(program.report())
    assert program.faults() == []
