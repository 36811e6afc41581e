"""A benchmark gives no rate for a wrong answer."""

import pytest

from kernelpad.benchmark.everyday import KINDS
from kernelpad.benchmark.measure import Trial, WrongAnswer, measure
from kernelpad.benchmark.problems import parse
from kernelpad.runtime.native import native_device
from kernelpad.runtime.steps import complete


@pytest.mark.parametrize(
    ("name", "right", "wrong"),
    [
        ("heat-90x1100-o2", "%now_at[0, 1]", "%now_at[0, 2]"),
        ("matmul-20", "ins(%left, %right", "ins(%right, %left"),
        ("sum-1000100", "arith.addf", "arith.maximumf"),
        ("columns-30", "dimensions = [0]", "dimensions = [1]"),
    ],
)
def test_a_changed_program_is_caught(name, right, wrong):
    problem = parse(name)
    assert complete(measure(problem, native_device(), 0.001)).error < 1e-5

    class Changed(type(problem)):
        text = problem.text.replace(right, wrong)

    with pytest.raises(WrongAnswer):
        complete(measure(Changed(**vars(problem)), native_device(), 0.001))


@pytest.mark.parametrize("kind", KINDS)
def test_each_everyday_program_agrees_with_numpy(kind):
    trial = Trial(parse(f"{kind}-21"), native_device())
    assert complete(trial.check()) < 1e-5
    complete(trial.close())


def test_a_replayed_call_makes_the_dispatches_of_a_real_one(monkeypatch):
    trial = Trial(parse("softmax-21"), native_device())
    queue = trial._session.machine.queue
    complete(trial.check())
    in_a_call = queue.dispatches
    calls, call = [], trial._session.call
    monkeypatch.setattr(trial._session, "call", lambda: calls.append(1) or call())
    complete(trial._run(7))
    assert len(calls) <= 2
    assert queue.dispatches == 8 * in_a_call > 0
    complete(trial.close())
