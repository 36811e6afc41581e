"""What the page is told of a check: failures, and pictures of an array that differs."""

import json

import numpy as np

from kernelpad.page.door import Page
from kernelpad.page.live_check import difference
from tests.support.event_loop import run_async


def test_a_check_that_cannot_start_says_why():
    source = "gpu.module @m { gpu.func @k() kernel { gpu.return } }"
    request = json.dumps({"source": source, "device": "cpu"})
    outcome = json.loads(run_async(Page(connect=None).do("check", request)))
    assert (outcome["ok"], outcome["findings"]["launches"]) == (False, 0)
    assert "needs a grid and a block" in outcome["diagnostics"][-1]["message"]


def pictured(actual, expected):
    return difference("a", actual, expected, actual != expected)


def test_one_wrong_element_of_a_large_volume_is_not_lost():
    expected = np.ones((3, 1000, 333), np.float32)
    actual = expected.copy()
    actual[2, 999, 332] = 5
    found = pictured(actual, expected)
    assert (found["plane"], found["wrong"]) == ((2,), 1)
    assert len(found["distance"]) <= 96 * 96
    assert len(found["distance"]) % found["columns"] == 0
    assert found["distance"][-1] == sum(found["distance"]) == 4
    assert (found["actual"][-1], found["expected"][-1]) == (5, 1)


def test_a_line_is_wrapped_and_a_nan_is_null():
    actual = np.arange(50.0)
    actual[49] = np.nan
    found = pictured(actual, np.arange(50.0))
    assert found["columns"] == 8
    assert found["distance"] == [0] * 49 + [None]


def test_integers_that_are_one_f64_still_differ():
    assert pictured(np.array(2**60), np.array(2**60 + 1))["distance"][0] > 0
