import jax.numpy as jnp
import numpy as np
import pytest

import kernelpad
from tests.cases.algorithms import program
from tests.cases.schedules import pinned
from tests.generators.attentions import attend, make_attention, source_of
from tests.support.choices import executable_of, tuned

PIN = "attention threads=4x2 scores=4x2 depth=8"


@pytest.mark.parametrize("seed", range(5))
def test_attention_in_one_kernel_gives_numpys_answer(seed):
    source, arrays, expected = make_attention(seed)
    result = kernelpad.compile(source).run(*arrays)
    assert (result.dispatches, *result.diagnostics) == (1,)
    np.testing.assert_allclose(result.value, expected, 1e-4, 1e-5)


def test_torchs_attention_runs_in_one_kernel_and_gives_zeros_where_it_sees_no_key():
    numbers = np.random.default_rng(0)
    q, k, v = numbers.standard_normal((3, 2, 40, 4)).astype("f2")
    flags = numbers.random((2, 40, 40)) < 0.5
    flags[1, 2] = False
    source = program("tm_tensor.attention", [q, k, v, flags], [q])
    result = kernelpad.compile(pinned(source, "tm_tensor", PIN)).run(q, k, v, flags, q)
    assert (result.dispatches, *result.diagnostics) == (1,)
    with np.errstate(invalid="ignore"):
        expected = attend(np, "flags", False, *(each.astype(float) for each in (q, k, v, flags)))
    np.testing.assert_allclose(result.value, np.nan_to_num(expected), atol=2e-3)


def test_the_scores_get_no_memory():
    arrays = [np.ones((4096, 8), "f")] * 3
    source = source_of(lambda *each: attend(jnp, "causal", False, *each, 0), arrays)
    executable = executable_of(pinned(source, "dot_general", PIN), *arrays)
    assert not executable.slots


def test_scores_that_are_wanted_elsewhere_are_kept():
    def both(np, q, k, v):
        scores = q @ k.T
        weights = np.exp(scores - scores.max(-1, keepdims=True))
        return weights / weights.sum(-1, keepdims=True) @ v, scores

    arrays = [*np.random.default_rng(0).standard_normal((3, 20, 8), "f")]
    source = pinned(source_of(lambda *each: both(jnp, *each), arrays), "dot_general", PIN)
    result = kernelpad.compile(source).run(*arrays)
    for found, wanted in zip(result.results, both(np, *arrays), strict=True):
        np.testing.assert_allclose(found, wanted, 1e-4, 1e-5)


def test_the_tuner_does_not_hold_the_missing_scores_against_a_candidate():
    arrays = [*np.random.default_rng(0).standard_normal((3, 24, 4), "f")]
    source = source_of(lambda *each: attend(jnp, None, False, *each, 0), arrays)
    (tuning,) = tuned(source, arrays, 2)
    assert tuning.trials[1].schedule.startswith("attention")
    assert tuning.trials[1].failure is None
