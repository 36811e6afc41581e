"""The timing's arithmetic, on a clock that the test moves."""

import pytest

from kernelpad.executable.target import Adapter, Limits
from kernelpad.runtime.steps import complete
from kernelpad.tune import timing


def timed(monkeypatch, step, stalls, drowsy=0, is_software=True):
    now, stalls = [0.0], iter(stalls)
    monkeypatch.setattr(timing, "perf_counter", lambda: now[0])

    async def run(steps):
        now[0] += 0.001 + steps * step * (6 if now[0] < drowsy else 1) + next(stalls, 0)

    adapter = Adapter("any", Limits(), is_software)
    return complete(timing.seconds_per_step(run, 1, 0.1, adapter))


@pytest.mark.parametrize("stalls", [[], [2], [0.5, 0.5], [0.5, 0.5, 0.5, 0.5]], ids=str)
def test_a_stall_cannot_make_a_step_look_much_quicker(monkeypatch, stalls):
    assert 0.5e-4 < timed(monkeypatch, 1e-4, stalls) < 1.01e-4


def test_steps_that_do_nothing_are_timed_too(monkeypatch):
    assert 0 < timed(monkeypatch, 0, []) < 1e-8


def test_a_gpu_that_starts_at_its_idle_clock_is_timed_at_its_full_one(monkeypatch):
    assert timed(monkeypatch, 1e-4, [], drowsy=0.3, is_software=False) == pytest.approx(1e-4)
