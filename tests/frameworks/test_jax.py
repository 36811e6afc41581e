"""What JAX prints gives what JAX computes, on the GPU and on the reference."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import export, lax

import kernelpad
from tests.cases.jax_functions import CASES, normal
from tests.generators import jax_programs
from tests.support.jax_answers import assert_agrees, lowered_with_answers, text_of


@pytest.mark.parametrize("device", ["gpu", pytest.param("cpu", marks=pytest.mark.thorough)])
@pytest.mark.parametrize("name", CASES)
def test_the_edges_of_each_op(name, device):
    lowered, arguments, answers, tolerance = lowered_with_answers(*CASES[name])
    program = kernelpad.compile(text_of(lowered, generic=device == "cpu"))
    assert_agrees(program.run(*arguments, device=device).results, answers, tolerance)


@pytest.mark.parametrize("seed", range(16))
@pytest.mark.thorough
def test_random_programs(seed):
    jax_programs.check(seed, "cpu" if seed % 4 == 3 else "gpu")


def exported(function, *shapes):
    specs = export.symbolic_args_specs([normal(2, 4)] * len(shapes), list(shapes))
    return kernelpad.compile(export.export(jax.jit(function))(*specs).mlir_module())


def moves(x, y):
    rows = x.shape[0]
    sliced = x[1:], x[::2], lax.dynamic_slice(x, (0, 1), (rows, 2)), x[:, jnp.array([3, 0])]
    return *sliced, jnp.pad(x, 1), x.reshape(-1), jnp.flip(x) + y[:, :1], jnp.concatenate([x, y])


def sums(x, y):
    image = lax.conv(x[None, None], jnp.ones((1, 1, 2, 2)), (2, 2), "SAME")
    return jax.nn.softmax(x @ y.T), x.mean(0), jnp.cumsum(x, 0), image, jnp.arange(x.shape[0])


def searches(x, y):
    steps = lax.scan(lambda total, row: (total + row, total), x[0], y)[1]
    return jnp.sort(x, 0), lax.top_k(x.T, x.shape[0]), x.at[1].add(1), steps


@pytest.mark.parametrize("function", [moves, sums, searches])
def test_dynamic_shapes(function):
    program = exported(function, "b, 4", "b, 4")
    for rows, device in ((1, "gpu"), (7, "gpu"), (4, "cpu")):
        x, y = normal(2, rows, 4)
        assert_agrees(program.run(x, y, device=device).results, jax.jit(function)(x, y))


def test_a_shape_assertion_shows_its_numbers():
    program = exported(jnp.add, "b, 4", "b, 4")
    with pytest.raises(kernelpad.KernelpadError, match=r"\.shape\[0\] \(= 5\).*'b' = 3"):
        program.run(normal(3, 4), normal(5, 4))


def test_what_else_jax_can_print_is_named():
    jitted, x = jax.jit(jnp.sin), normal(3)
    stored = export.export(jitted)(x).mlir_module_serialized.decode(errors="replace")
    lowered = jitted.lower(x)
    for text in lowered.as_text("hlo"), lowered.compile().as_text(), jitted.trace(x).jaxpr, stored:
        with pytest.raises(kernelpad.KernelpadError, match=r"as_text\(\)"):
            kernelpad.compile(str(text))


def test_cumsum_is_a_scan():
    program = kernelpad.compile(jax.jit(jnp.cumsum).lower(normal(5000)).as_text())
    assert any("scan" in each.text for each in program.explanations)


def test_a_counted_loop_waits_for_nothing_and_a_slice_is_set_in_place():
    def heat(u):
        def step(_, u):
            return u.at[1:-1].add(0.25 * (u[2:] + u[:-2] - 2 * u[1:-1]))

        return lax.fori_loop(0, 200, step, u)

    program = kernelpad.compile(jax.jit(heat).lower(u := normal(300)).as_text())
    result = program.run(u)
    assert_agrees(result.results, heat(jnp.array(u)))
    assert not any("scatter" in each.text for each in program.explanations)
    assert result.dispatches <= 2 * 200 + 1


def test_equal_layers_share_their_kernels():
    def kernels(layers):
        def network(x, weights):
            for each in weights:
                x = jax.nn.softmax(jax.nn.relu(x @ each))
            return x

        text = jax.jit(network).lower(normal(64, 64), [normal(64, 64)] * layers).as_text()
        return kernelpad.compile(text).wgsl.count("@compute")

    assert kernels(6) == kernels(2)


@pytest.mark.parametrize(
    ("function", "op", "advice"),
    [
        (jnp.linalg.qr, "custom_call @lapack_sgeqrf", "LAPACK routine, which JAX calls for qr"),
        (lambda x: jax.debug.print("{}", x), "custom_call", "Remove that call"),
        (lambda x: lax.rng_uniform(x[0, 0], x[0, 1], (3,)), "stablehlo.rng", "jax.random"),
    ],
)
def test_a_refusal_says_what_a_jax_user_can_do(function, op, advice):
    text = jax.jit(function).lower(np.ones((3, 3), "f4")).as_text()
    with pytest.raises(kernelpad.KernelpadError, match=advice) as refusal:
        kernelpad.compile(text)
    assert op in text.splitlines()[refusal.value.diagnostic.line - 1]
