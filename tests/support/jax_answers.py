"""Runs what JAX prints, and holds it to what JAX computes."""

import jax
import numpy as np


def text_of(lowered, generic=False):
    if generic:
        return lowered.compiler_ir().operation.get_asm(print_generic_op_form=True)
    return lowered.as_text()


def assert_agrees(results, answers, tolerance=2e-5):
    """Floats agree within `tolerance` of the largest finite answer, or of 1."""
    answers = [np.asarray(each) for each in jax.tree.leaves(answers)]
    assert len(results) == len(answers)
    for place, (got, want) in enumerate(zip(map(np.asarray, results), answers, strict=True)):
        want = want.astype(np.float32) if want.dtype.name == "bfloat16" else want
        assert (got.dtype, got.shape) == (want.dtype, want.shape), f"result {place}"
        if want.dtype.kind in "fc":
            scale = np.abs(want[np.isfinite(want)]).max(initial=1)
            np.testing.assert_allclose(got, want, 0, tolerance * scale, err_msg=f"result {place}")
        else:
            np.testing.assert_array_equal(got, want, f"result {place}")


def lowered_with_answers(function, arguments, tolerance, x64, platform):
    """For a TPU, JAX prints the ops that it leaves to LAPACK on a CPU."""
    with jax.enable_x64(x64):
        traced = jax.jit(function, keep_unused=True).trace(*arguments)
        answers = traced.lower().compile()(*arguments)
        return traced.lower(lowering_platforms=(platform,)), arguments, answers, tolerance
