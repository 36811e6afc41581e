"""A benchmark gives no rate for a wrong answer."""

import pytest

from kernelpad.benchmark.measure import WrongAnswer, measure
from kernelpad.benchmark.problems import parse
from kernelpad.runtime.native import native_device
from kernelpad.runtime.steps import complete


@pytest.mark.parametrize(
    ("name", "right", "wrong"),
    [
        ("heat-90x1100-o2", "%now_at[0, 1]", "%now_at[0, 2]"),
        ("matmul-20", "ins(%left, %right", "ins(%right, %left"),
        ("sum-1000100", "arith.addf", "arith.maximumf"),
    ],
)
def test_a_changed_program_is_caught(name, right, wrong):
    problem = parse(name)
    assert complete(measure(problem, native_device(), 0.001)).error < 1e-5

    class Changed(type(problem)):
        text = problem.text.replace(right, wrong)

    with pytest.raises(WrongAnswer):
        complete(measure(Changed(**vars(problem)), native_device(), 0.001))
