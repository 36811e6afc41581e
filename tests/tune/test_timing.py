"""The timing's arithmetic, on a clock that the test moves."""

import pytest

from kernelpad.runtime.steps import complete
from kernelpad.tune import timing


def timed(monkeypatch, step, stalls):
    now, stalls = [0.0], iter(stalls)
    monkeypatch.setattr(timing, "perf_counter", lambda: now[0])

    async def run(steps):
        now[0] += 0.001 + steps * step + next(stalls, 0)

    return complete(timing.seconds_per_step(run, 1, 0.1))


@pytest.mark.parametrize("stalls", [[], [2], [0.5, 0.5], [0.5, 0.5, 0.5, 0.5]], ids=str)
def test_a_stall_cannot_make_a_step_look_much_quicker(monkeypatch, stalls):
    assert 0.5e-4 < timed(monkeypatch, 1e-4, stalls) < 1.01e-4


def test_steps_that_do_nothing_are_timed_too(monkeypatch):
    assert 0 < timed(monkeypatch, 0, []) < 1e-8
