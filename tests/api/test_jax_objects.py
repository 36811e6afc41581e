"""`compile` takes what JAX has lowered or exported, and `run` takes what JAX would."""

import pickle
import subprocess
import sys

import numpy as np
import pytest

import kernelpad
from tools.paths import PYTHON_SOURCE

TABLE = np.arange(5000, dtype=np.float32) ** 0.5
PARAMS = {"dense": {"kernel": np.float32([[1, 2], [3, 4]]), "bias": np.float32([5, 6])}}
X, UNUSED = np.float32([[1, -1]]), np.zeros(3, np.float32)


def model(params, unused, x, *, scale):
    y = x @ params["dense"]["kernel"] + params["dense"]["bias"]
    return {"y": y * scale, "rest": [y[0, 0] + TABLE, None]}


@pytest.fixture(scope="module")
def jax():
    import jax

    return jax


def expect_model(jax, result):
    wanted = model(PARAMS, UNUSED, X, scale=2.0)
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, rtol=1e-6), result.value, wanted)


@pytest.mark.parametrize("platforms", [None, ["cpu"], ["cuda", "cpu"]])
def test_it_is_called_as_the_function_is(jax, platforms):
    jitted = jax.jit(model)
    stage = jax.export.export(jitted, platforms=platforms) if platforms else jitted.lower
    program = kernelpad.compile(stage(PARAMS, UNUSED, X, scale=2.0))
    expect_model(jax, program.run(jax.device_put(PARAMS), UNUSED, jax.numpy.array(X), scale=2.0))

    again, dense = pickle.loads(pickle.dumps(program)), PARAMS["dense"]
    expect_model(jax, again.run(dense["bias"], dense["kernel"], UNUSED, X, 2, device="cpu"))
    expect_model(jax, again.run(dense["bias"], dense["kernel"], X, 2, device="cpu"))
    named = {f"params['dense']['{key}']": value for key, value in dense.items()}
    expect_model(jax, again.run(**named, x=X, scale=2, device="cpu"))
    with pytest.raises(kernelpad.KernelpadError, match="structure that was lowered"):
        program.run(PARAMS, X, scale=2.0)


def test_an_export_keeps_its_open_sizes(jax):
    shape = jax.ShapeDtypeStruct(jax.export.symbolic_shape("b, 2"), np.float32)
    program = kernelpad.compile(jax.export.export(jax.jit(lambda rows: rows.sum(0)))(shape))
    assert program.run(rows=np.ones((7, 2), np.float32)).value.tolist() == [7, 7]


def test_keys_and_bfloat16_arrays(jax):
    def halve(key, x):
        return jax.random.key_data(key), x / 2

    arguments = jax.random.key(7), jax.numpy.array([1, 3], "bfloat16")
    bits, halves = kernelpad.compile(jax.jit(halve).lower(*arguments)).run(*arguments).value
    assert (bits.tolist(), halves.tolist()) == ([0, 7], [0.5, 1.5])


def test_a_refusal_names_the_line_of_python(jax):
    def decompose(a):
        return jax.numpy.linalg.svd(a)

    with pytest.raises(kernelpad.KernelpadError) as refusal:
        kernelpad.compile(jax.jit(decompose).lower(np.eye(3, dtype=np.float32)))
    line = decompose.__code__.co_firstlineno + 1
    assert f"test_jax_objects.py:{line}, in " in refusal.value.diagnostic.message
    with pytest.raises(TypeError, match=r"jax.jit\(f\).lower"):
        kernelpad.compile(jax.jit(decompose))


def test_a_store_to_an_array_of_jax_is_refused(jax):
    fill = """func.func @main(%a: memref<2xf32>, %x: f32) {
      linalg.fill ins(%x : f32) outs(%a : memref<2xf32>)
      return
    }"""
    with pytest.raises(kernelpad.KernelpadError, match="read-only"):
        kernelpad.compile(fill).run(zeros := jax.numpy.zeros(2), jax.numpy.float32(1))
    assert not zeros.any()


def test_kernelpad_does_not_import_jax():
    code = """import sys, kernelpad
kernelpad.compile("func.func @main(%a: tensor<f32>) { return }").run(1, device="cpu")
assert "jax" not in sys.modules"""
    subprocess.run([sys.executable, "-c", code], cwd=PYTHON_SOURCE, check=True)
