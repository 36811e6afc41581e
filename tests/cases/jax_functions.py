"""JAX functions at the edges of StableHLO's ops. Each case gives a function and its arguments."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.scipy import linalg, special

CASES = {}
EDGES = np.float32([0, -0.0, 1, -1, 0.5, -2.5, 3e9, -3e9, 5e9, 200.7, np.inf, -np.inf, np.nan])


def case(*arguments, tolerance=2e-5, x64=False, platform="cpu"):
    def register(function):
        CASES[function.__name__] = function, arguments, tolerance, x64, platform
        return function

    return register


def normal(*shape, dtype="float32"):
    numbers = np.random.default_rng(shape).standard_normal((2, *shape))
    return (numbers[0] + 1j * numbers[1] if "complex" in dtype else numbers[0]).astype(dtype)


def pairs(numbers, dtype):
    return [each.ravel() for each in np.meshgrid(*[np.array(numbers).astype(dtype)] * 2)]


def integer_ops(a, b):
    shifts = lax.shift_left, lax.shift_right_logical, lax.shift_right_arithmetic
    return [f(a, b) for f in (lax.div, lax.rem, lax.max, lax.lt, lax.mulhi, *shifts)]


@case(*pairs([0, 1, -1, 7, 8, 31, 32, 33, -128, 2**31 - 1, -(2**31)], "int32"))
def integer_edges(a, b):
    types = "int32", "uint32", "int8", "uint16"
    return [jnp.stack(integer_ops(a.astype(each), b.astype(each))) for each in types]


@case(*pairs([0, 1, -1, 63, 64, 2**40 + 3, -(2**63)], "int64"), x64=True)
def wide_integer_edges(a, b):
    return jnp.stack(integer_ops(a, b)), a.astype("uint64") // 3, a.astype("uint64").astype("f4")


@case(EDGES)
def floats_to_integers(x):
    return [x.astype(each) for each in ("int32", "uint32", "int8", "uint8", "bool")]


@case(*pairs(EDGES, "float32"), tolerance=0)
def float_edges(a, b):
    halves = [lax.reduce_precision(a, *bits) for bits in ((5, 10), (8, 3), (3, 1))]
    after = jnp.where(a == 0, 1, jnp.nextafter(a, b))  # XLA flushes the one after zero.
    return jnp.stack([jnp.sign(a), jnp.maximum(a, b), after, jnp.round(a), *halves]), jnp.isfinite(
        a
    )


@case(EDGES, normal(3, 37), tolerance=0)
def total_order(edges, x):
    return jnp.sort(edges), jnp.argsort(jnp.round(x), 1), lax.top_k(edges, 5), lax.top_k(x, 3)


@case(np.int32(7))
def many_random_bits(seed):
    bits = jax.random.bits(jax.random.split(jax.random.key(seed))[1], (1 << 14, 5))
    return bits.max(1)


@case(normal(3, 4))
def bit_casts(x):
    bytes = lax.bitcast_convert_type(x, "uint8")
    return bytes, lax.bitcast_convert_type(bytes[..., 2:], "bfloat16"), x.view("int32")


def special_functions(x):
    positive = jnp.abs(x) + 0.25
    few = special.zeta(positive + 1, positive), special.polygamma(2, positive)
    return special.gammaln(x), special.digamma(x), special.i1e(x * 3), special.erfinv(x / 12), *few


POINTS = np.array([-11.9, -7.3, -2.5, -0.4, 0.1, 0.6, 1, 1.4, 2, 2.6, 4.5, 7.9, 8.1, 11.99])
case(POINTS.astype("float32"))(special_functions)


@case(POINTS, x64=True, tolerance=1e-13)
def special_functions_in_f64(x):
    return special.gammaln(x), special.erfinv(x / 12)


@case(np.float32([0, -1, -2, 1, np.inf, np.nan]))
def special_functions_at_poles(x):
    return special.gammaln(x), special.digamma(x[1:]), special.erfinv(x), special.zeta(2, x[:4])


@case(normal(9, dtype="complex64") * 2)
def complex_functions(z):
    functions = jnp.arcsin, jnp.arccos, jnp.arctan, jnp.arcsinh, jnp.arccosh, jnp.arctanh, jnp.cosh
    return jnp.stack([f(z) for f in functions]), jnp.sort(z), jnp.cumsum(z), jnp.abs(z), z @ z


@case(normal(5, 6), np.int32([[-9, 0], [4, 5], [2**31 - 1, -(2**31)], [1, 7], [1, 2]]))
def reads_are_clamped_and_writes_dropped(x, at):
    window = jax.vmap(lambda corner: lax.dynamic_slice(x, corner, (2, 3)))(at)
    pasted = lax.dynamic_update_slice(x, window[0], at[3])
    return window, pasted, x.at[at[:, 0], at[:, 1]].add(9.0), x.at[at[:, 0]].set(at[:, 1:] / 1e9)


@case(normal(2, 4, 7, 6), normal(6, 2, 3, 2))
def convolution_and_its_gradients(x, w):
    def convolve(x, w):
        return lax.conv_general_dilated(x, w, (2, 1), ((1, 0), (2, -1)), (1, 2), (1, 2), None, 2)

    y, back = jax.vjp(convolve, x, w)
    return y, back(y)


@case(normal(2, 7, 8))
def pooling_and_its_gradient(x):
    def pool(x):
        return lax.reduce_window(x, -np.inf, lax.max, (1, 3, 2), (1, 2, 2), "SAME")

    y, back = jax.vjp(pool, x)
    return y, back(y)


@case(normal(70, 3))
def running_sums(x):
    return jnp.cumsum(x, 0), lax.cumprod(x, 1, True), lax.cumlogsumexp(x), lax.cummin(x, 0, True)


@case(normal(40, 300), tolerance=1e-2)
def half_floats_are_summed_in_f32(x):
    brain, half = x.astype("bfloat16"), x.astype("float16")
    return brain @ brain.T, half @ half.T, jnp.dot(brain, brain[0], preferred_element_type="f4")


@case(np.ones((700, 2), "float32"), tolerance=1e-2)
def half_floats_add_up_past_256(x):
    brain = x.astype("bfloat16")
    bias = jax.grad(lambda b: (brain + b).astype("f4").sum())(brain[0])
    return bias, jnp.cumsum(brain[:512, 0])[-1], lax.reduce_prod(brain[:3] * 3, (0,))


@case(normal(3), platform="cuda")
def an_empty_array_on_a_gpu(x):
    return lax.empty((2, 3), "f4").at[0].set(x)[0]


@case(normal(2, 6, 7))
def fourier_transforms(x):
    half = jnp.fft.rfft2(x)
    return half, jnp.fft.irfft2(half * 1j, (6, 7)), jnp.fft.irfft(half), jnp.fft.ifft(x, 37)


def factors_and_solves(a):
    positive = a @ a.mT.conj() + jnp.eye(5)
    solves = [
        lax.linalg.triangular_solve(positive, a, left_side=left, lower=not left, **options)
        for left in (True, False)
        for options in ({"unit_diagonal": True}, {"transpose_a": True, "conjugate_a": True})
    ]
    return jnp.linalg.cholesky(positive), jnp.linalg.cholesky(positive - 9), solves


@case(normal(2, 5, 5) / 2)
def lapack(a):
    return factors_and_solves(a), linalg.lu(a[0, :3]), jnp.linalg.inv(a), jnp.linalg.det(a * 0)


@case(normal(5, 5, dtype="complex64") / 2, platform="tpu")
def complex_matrices_as_ops(a):
    return factors_and_solves(a)


@case(np.uint32([1, 2, 2**32 - 1, 4]))
def bit_generators(state):
    wanted = [((3, 5), "uint32"), ((3, 4), "uint8"), ((), "uint32")]
    return [
        lax.rng_bit_generator(state, shape, dtype, algorithm)
        for algorithm in lax.RandomAlgorithm
        for shape, dtype in wanted[: 3 if algorithm else 1]
    ]


@case(np.uint64([7, 2**64 - 2]), x64=True)
def wide_bit_generators(state):
    return [lax.rng_bit_generator(state, (5,), "uint64", each) for each in lax.RandomAlgorithm][1:]


@case(np.uint32(5))
def random_numbers(seed):
    a, b = jax.random.split(jax.random.key(seed))
    return jax.random.normal(a, (7, 9)), jax.random.permutation(b, 20)


@case(normal(6, 4), np.int32(3))
def loops_and_branches(x, n):
    def step(state, row):
        h, total = state
        h = lax.cond(row[0] > 0, jnp.tanh, jnp.sin, h + row)
        return (h, total + h.sum()), h * total

    grown = lax.while_loop(lambda y: y.sum() < 1e3, lambda y: y * 2 + 1, jnp.abs(x))
    nested = lax.fori_loop(0, n, lambda i, y: lax.scan(step, (y[i], 0.0), y)[1] / 9, x)
    return grown, nested, lax.switch(n + 4, [jnp.cos, jnp.negative], x)


@case(normal(0, 3), normal(2, 3))
def empty_arrays(none, x):
    return none.sum(0), jnp.concatenate([none, x]), none.T @ none, jnp.pad(none, 1), none * 2


@case(normal(4, 9))
def annotations_and_composites(x):
    mesh = jax.make_mesh((1,), ("i",), axis_types=(jax.sharding.AxisType.Auto,))
    spread = jax.sharding.NamedSharding(mesh, jax.sharding.PartitionSpec("i"))
    y = lax.with_sharding_constraint(lax.composite(jnp.tanh, "my.tanh")(x), spread)
    return lax.optimization_barrier((y, x + 1)), lax.approx_max_k(x, 2)
