"""Seeded JAX programs, with JAX's answers.

    python -m tests.generators.jax_programs --count 1000 [--first 0] [--device cpu]

A value is exact if no rounding went into it. Only those are compared, sorted or made integers, so
that a difference in the last bit never becomes a large one.
"""

import argparse
import math
import random
import sys
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

import kernelpad
from tests.support.jax_answers import assert_agrees, text_of

SIZES = (1, 2, 3, 4, 5, 7, 8, 12, 17, 33)
INTEGERS = ("int32", "int32", "uint32", "int8", "uint8", "int16", "uint16")
MOST_ELEMENTS = 6000


class Value(NamedTuple):
    array: jax.Array
    is_exact: bool


class Writer:
    """Picks ops as JAX traces it. With no `arguments`, it notes those that it would take."""

    def __init__(self, seed, arguments=None):
        self.random, self.arguments, self.wanted = random.Random(seed), arguments, []
        self.values = []

    def pick(self, *choices):
        return self.random.choice(choices)

    def number(self, low, high):
        return self.random.randint(low, high)

    def shape(self, rank=None):
        shape = [self.pick(*SIZES) for _ in range(self.number(1, 4) if rank is None else rank)]
        return tuple(shape) if math.prod(shape) <= MOST_ELEMENTS // 4 else self.shape(len(shape))

    def fresh(self, shape, dtype="float32", reach=None):
        """A new argument. Integers lie within `reach`, if that is given."""
        self.wanted.append((tuple(shape), np.dtype(dtype), reach))
        if self.arguments is None:
            return jnp.zeros(shape, dtype)
        return self.arguments[len(self.wanted) - 1]

    def take(self, kinds="fiub", exact=False, rank=0):
        """One of the last values that suits, or a new one."""
        suited = [
            each
            for each in self.values[-4:]
            if each.array.dtype.kind in kinds and each.array.ndim >= rank and each.is_exact >= exact
        ]
        if suited:
            return self.pick(*suited, suited[-1])
        kind = self.pick(*kinds)
        dtype = {"f": "float32", "b": "bool"}.get(kind) or self.pick(*INTEGERS)
        return Value(self.fresh(self.shape(self.number(max(rank, 1), 4)), dtype), True)

    def beside(self, x, exact=False):
        """A value of the same type that broadcasts with `x`."""
        twins = [v for v in self.values if (v.array.shape, v.array.dtype) == (x.shape, x.dtype)]
        if (twins := [v for v in twins if v.is_exact >= exact]) and self.number(0, 1):
            return self.pick(*twins)
        shape = [self.pick(1, n, n) for n in x.shape[self.number(0, x.ndim) :]]
        return Value(self.fresh(shape, x.dtype), True)

    def axis(self, x):
        return self.number(0, x.ndim - 1)

    def axes(self, x):
        return tuple(self.random.sample(range(x.ndim), self.number(1, x.ndim)))

    def write(self):
        for _ in range(self.number(3, 9)):
            array, is_exact = self.pick(*STEPS)(self)
            if array.dtype.kind == "f" and not is_exact:
                array = array / (1 + jnp.abs(array) / 8)  # So that errors do not grow.
            if 0 < array.size <= MOST_ELEMENTS:
                self.values.append(Value(array, is_exact or array.dtype.kind in "iub"))
        return [each.array for each in self.values[-3:]] or [self.fresh((2,)) + 1]


SMOOTH = [
    *(jnp.sin, jnp.cos, jnp.tanh, jnp.exp, jnp.expm1, jnp.arctan, jnp.arcsinh, jnp.square),
    *(jax.nn.sigmoid, jax.nn.softplus, jax.nn.gelu, jax.nn.silu, lax.erf, lax.erfc, lax.bessel_i1e),
    lambda x: jnp.log1p(x * x),
    lambda x: lax.rsqrt(1 + x * x),
    lambda x: jnp.cbrt(1 + x * x),
    lambda x: (1 + x * x) ** 0.3,
    lambda x: x**3,
    lambda x: lax.lgamma(1 + x * x),
    lambda x: lax.digamma(1 + x * x),
    lambda x: lax.erf_inv(0.9 * jnp.tanh(x)),
]


def smooth(w):
    return w.pick(*SMOOTH)(jnp.clip(w.take("f").array, -4, 4)), False


def arithmetic(w):
    x = w.take("f").array
    function = w.pick(
        *(jnp.add, jnp.subtract, jnp.multiply, jnp.maximum, jnp.minimum, jnp.logaddexp),
        lambda a, b: a / (1 + b * b),
        lambda a, b: jnp.arctan2(a, 1 + b * b),
    )
    return function(x, w.beside(x).array), False


def steps(w):
    x = w.take("f", exact=True).array
    function = w.pick(jnp.floor, jnp.ceil, jnp.round, jnp.sign, jnp.abs, jnp.negative, jnp.trunc)
    return w.pick(function, lambda x: x % 0.75, lambda x: lax.reduce_precision(x, 5, 2))(x), True


def integers(w):
    x = w.take("iu").array
    y = jnp.broadcast_to(w.beside(x).array, x.shape)
    function = w.pick(
        *(jnp.add, jnp.subtract, jnp.multiply, jnp.maximum, jnp.minimum, lax.div, lax.rem),
        *(jnp.floor_divide, jnp.remainder, jnp.bitwise_and, jnp.bitwise_or, jnp.bitwise_xor),
        *(lax.shift_left, lax.shift_right_logical, lax.shift_right_arithmetic),
        lambda a, b: lax.population_count(a) + lax.clz(~b),
        lambda a, b: jnp.abs(a) * jnp.sign(b),
    )
    return function(x, y), True


def choice(w):
    x = w.take(exact=True).array
    test = w.pick(jnp.less, jnp.greater_equal, jnp.equal, jnp.not_equal)(x, w.beside(x, True).array)
    other = w.beside(x)
    return (
        (test, True) if w.number(0, 2) == 0 else (jnp.where(test, x, other.array), other.is_exact)
    )


def conversion(w):
    x = w.take(exact=True).array
    if (dtype := w.pick("float32", "bool", "half", *INTEGERS)) == "half":
        small = jnp.clip(x.astype("float32"), -1e4, 1e4)
        return small.astype(w.pick("float16", "bfloat16")).astype("float32"), True
    y = (x * 64 if x.dtype.kind == "f" else x).astype(dtype)
    return (jnp.clip(y, -8, 8) if dtype == "float32" else y), True


def move(w):
    x, is_exact = w.take(rank=1)
    axis, size = (axis := w.axis(x)), x.shape[axis]
    factor = w.pick(*(n for n in range(1, size + 1) if size % n == 0))
    start = w.number(0, size - 1)
    margins = [(w.number(0, 2), w.number(-1, 2), w.pick(0, 0, 1)) for _ in x.shape]
    function = w.pick(
        lambda: jnp.transpose(x, w.random.sample(range(x.ndim), x.ndim)),
        lambda: x.reshape(*x.shape[:axis], factor, -1),
        lambda: x.reshape(-1, factor),
        lambda: jnp.flip(x, w.axes(x)),
        lambda: jnp.roll(x, w.number(-3, 3), axis),
        lambda: lax.slice_in_dim(x, start, w.number(start + 1, size), w.number(1, 3), axis),
        lambda: lax.pad(x, jnp.ones((), x.dtype), margins),
        lambda: jnp.pad(x, 1, w.pick("constant", "edge", "wrap", "reflect")),
        lambda: jnp.concatenate([x, w.fresh(x.shape, x.dtype), x], axis),
        lambda: jnp.stack([x, jnp.flip(x)], axis),
        lambda: jnp.repeat(x, 2, axis),
        lambda: jnp.tile(x, 2),
        lambda: jnp.tril(x) if x.ndim > 1 else jnp.diag(x[:9]),
    )
    return function(), is_exact


def reduction(w):
    function = w.pick(jnp.sum, jnp.max, jnp.min, jnp.mean, jnp.var, jax.nn.logsumexp)
    x, is_exact = w.take("fiu" if function in (jnp.sum, jnp.max, jnp.min) else "f", rank=1)
    y = function(x, axis=w.axes(x), keepdims=w.pick(True, False))
    return y, is_exact and function in (jnp.max, jnp.min)


def search(w):
    x = w.take("fiu", exact=True, rank=1).array
    axis = w.axis(x)
    function = w.pick(
        lambda: w.pick(jnp.argmax, jnp.argmin, jnp.any, jnp.all)(x, axis=axis),
        lambda: w.pick(jnp.sort, jnp.argsort)(x, axis=axis, descending=w.pick(True, False)),
        lambda: lax.top_k(x, w.number(1, x.shape[-1]))[w.number(0, 1)],
        lambda: jnp.searchsorted(jnp.sort(w.fresh((9,), x.dtype)), x),
    )
    return function(), True


def normalization(w):
    x = w.take("f", rank=1).array
    function = w.pick(jax.nn.softmax, jax.nn.log_softmax, jax.nn.standardize)
    extra = {"epsilon": 0.1} if function is jax.nn.standardize else {}
    return function(x, axis=w.axis(x), **extra), False


def running(w):
    x, is_exact = w.take("fiu", rank=1)
    function = w.pick(lax.cumsum, lax.cummax, lax.cummin)
    return function(x, w.axis(x), w.pick(True, False)), is_exact and function is not lax.cumsum


def contraction(w):
    x = w.take("fi", rank=1).array
    summed = w.axes(x)[:2]
    batch = [axis for axis in range(x.ndim) if axis not in summed][: w.number(0, 1)]
    sizes = [x.shape[axis] for axis in (*summed, *batch)] + list(w.shape(w.number(0, 1)))
    order = w.random.sample(range(len(sizes)), len(sizes))
    places = [order.index(at) for at in range(len(summed) + len(batch))]
    y = w.fresh([sizes[at] for at in order], x.dtype)
    z = lax.dot_general(x, y, ((summed, places[: len(summed)]), (batch, places[len(summed) :])))
    return z / math.prod(sizes[: len(summed)]) if x.dtype.kind == "f" else z, False


def convolution(w):
    x = w.take("f", rank=3).array
    while x.ndim > 4:
        x = x[0]
    letters, count = "HW"[: x.ndim - 2], x.ndim - 2
    seen, weights, made = (
        "".join(w.random.sample(each + letters, x.ndim)) for each in ("NC", "IO", "NC")
    )
    features = x.shape[seen.index("C")]
    groups = w.pick(*(n for n in (1, 1, 2, 3, features) if features % n == 0))
    sizes = {"I": features // groups, "O": groups * w.number(1, 3)}
    kernel = w.fresh([sizes.get(each) or w.number(1, 3) for each in weights])
    strides, spacings, dilations = ([w.pick(1, 1, 2) for _ in range(count)] for _ in range(3))
    margins = [(w.number(0, 3), w.number(0, 3)) for _ in range(count)]
    layouts = seen, weights, made
    y = lax.conv_general_dilated(x, kernel, strides, margins, spacings, dilations, layouts, groups)
    return y / sizes["I"], False


def pooling(w):
    x, is_exact = w.take("f", exact=(is_max := w.pick(True, False)), rank=1)
    window, strides = ([w.number(1, min(n, most)) for n in x.shape] for most in (3, 2))
    start, combine = (-np.inf, lax.max) if is_max else (0.0, lax.add)
    y = lax.reduce_window(x, start, combine, window, strides, w.pick("SAME", "VALID"))
    return y, is_exact and is_max


def gather(w):
    x, is_exact = w.take(rank=1)
    axis, size = (axis := w.axis(x)), x.shape[axis]
    reach = -size - 2, size + 2
    function = w.pick(
        lambda: jnp.take(x, w.fresh(w.shape(w.number(0, 1)), "int32", reach), axis, mode="clip"),
        lambda: x.at[w.fresh((3, 2), "int32", reach)].get(mode="fill", fill_value=1),
        lambda: jnp.take_along_axis(x, w.fresh(x.shape, "int32", (0, size - 1)), axis),
        lambda: lax.dynamic_slice_in_dim(x, start(w, reach), w.number(1, size), axis),
    )
    return function(), is_exact


def start(w, reach):
    """One that the host knows, or one that only the device does."""
    return w.fresh((), "int32", reach) if w.number(0, 1) else w.fresh((3,), "int32", reach).max()


def scatter(w):
    x, is_exact = w.take("fiu", rank=1)
    size = x.shape[0]
    where = w.pick(
        lambda: w.fresh((w.pick(1, 5, 90),), "int32", (-size - 1, size + 1)),
        lambda: start(w, (-size - 1, size + 1)),
        lambda: slice(w.number(0, size - 1), None, w.number(1, 2)),
        lambda: (w.fresh((6,), "int32", (0, size)),) * min(x.ndim, 2),
    )()
    updates = w.fresh(jax.eval_shape(lambda x: x[where], x).shape, x.dtype)
    if (method := w.pick("set", "add", "max", "min", "slice")) == "slice":
        part = w.fresh([w.number(1, n) for n in x.shape], x.dtype)
        return lax.dynamic_update_slice(x, part, [start(w, (-2, n)) for n in x.shape]), is_exact
    return getattr(x.at[where], method)(updates), is_exact and method != "add"


def stirred(function, x):
    return function(x + 0.5 * jnp.roll(x, 1))


def control(w):
    x = w.take("f", rank=1).array
    f, g = (partial(stirred, w.pick(*SMOOTH[:3])) for _ in range(2))
    count = w.fresh((), "int32", (0, 4))

    def step(carry, row):
        state, total = carry
        return (g(state + row), total + row.mean()), state * total

    function = w.pick(
        lambda: lax.fori_loop(0, w.number(0, 5), lambda i, x: f(x) * (i + 1) / 4, x),
        lambda: lax.scan(step, (jnp.ones(x.shape[1:]), 0.0), x, reverse=w.pick(True, False))[1],
        lambda: lax.cond(count > 1, f, lambda x: x - 1, x),
        lambda: lax.switch(start(w, (-1, 3)), [f, g, jnp.negative], x),
        lambda: lax.while_loop(
            lambda s: s[0].sum() < count * 3,
            lambda s: (s[0] + 1, f(s[1])),
            (jnp.zeros(3, "int32"), lax.stop_gradient(x)),
        )[1],
        lambda: jax.vmap(lambda row: lax.cond(count > 2, jnp.cos, jnp.sin, row))(x),
        lambda: lax.associative_scan(jnp.maximum, x),
    )
    return function(), False


def spectrum(w):
    x = w.take("f", rank=1).array
    axis = w.axis(x)
    function = w.pick(
        lambda: jnp.fft.fft(x, axis=axis).real,
        lambda: jnp.fft.ifft(x + 1j * x**2, axis=axis).imag,
        lambda: jnp.fft.irfft(jnp.fft.rfft(x, axis=axis) * (1 + 0.5j), x.shape[axis], axis),
        lambda: jnp.fft.rfftn(x, axes=w.axes(x)[:2]).imag,
    )
    return function() / math.sqrt(x.size), False


def algebra(w):
    side, batch = w.pick(1, 2, 5, 9), w.pick((), (), (3,))
    a = w.fresh((*batch, side, side)) / 8
    b = jnp.resize(jnp.tanh(w.take("f").array), (*batch, side, w.number(1, 3)))
    positive = a @ a.mT + jnp.eye(side)
    triangle = {"lower": w.pick(True, False), "trans": w.number(0, 1)}
    function = w.pick(
        lambda: jnp.linalg.cholesky(positive) @ b,
        lambda: jnp.linalg.solve(jnp.flip(positive, -1), b),
        lambda: jnp.linalg.slogdet(positive)[1],
        lambda: jax.scipy.linalg.solve_triangular(a / side + jnp.eye(side), b, **triangle),
    )
    return function(), False


def noise(w):
    key = jax.random.key(w.fresh((), "uint32"), impl=w.pick("threefry2x32", "rbg"))
    function = w.pick(jax.random.uniform, jax.random.normal, jax.random.bernoulli, jax.random.bits)
    return function(key, shape=w.shape()), function is not jax.random.normal


STEPS = [
    *(smooth, arithmetic, move, reduction) * 3,
    *(integers, choice, contraction, gather, scatter, control) * 2,
    *(steps, conversion, search, normalization, running, convolution, pooling),
    *(spectrum, algebra, noise),
]


def argument(generator, shape, dtype, reach):
    if dtype.kind == "f":
        return (generator.integers(-16, 17, shape) / 8).astype(dtype)
    if dtype.kind == "b" or reach:
        return generator.integers(*(reach or (0, 1)), shape, endpoint=True).astype(dtype)
    limits = np.iinfo(dtype)
    edges = [limits.min, limits.max, -1 if limits.min else 64, *range(10)]
    wild = generator.integers(limits.min, limits.max, shape, endpoint=True)
    return np.where(generator.random(shape) < 0.3, wild, generator.choice(edges, shape)).astype(
        dtype
    )


def program(seed):
    """A function and its arguments. One in five is a gradient."""
    jax.eval_shape((survey := Writer(seed)).write)
    generator = np.random.default_rng(seed)
    arguments = [argument(generator, *each) for each in survey.wanted]
    floats = [at for at, each in enumerate(arguments) if each.dtype.kind == "f"]

    def function(*arguments):
        return Writer(seed, arguments).write()

    def loss(*arguments):
        return sum(jnp.sin(each).sum() for each in function(*arguments) if each.dtype.kind == "f")

    if seed % 5 == 0 and floats:
        try:
            jax.eval_shape(gradient := jax.grad(lambda *x: loss(*x) + 0.0, floats), *arguments)
            return gradient, arguments
        except (ValueError, NotImplementedError):  # JAX cannot differentiate all that it runs.
            pass
    return function, arguments


def check(seed, device="gpu"):
    function, arguments = program(seed)
    lowered = jax.jit(function, keep_unused=True).lower(*arguments)
    compiled = kernelpad.compile(text_of(lowered, generic=seed % 4 == 1))
    results = compiled.run(*arguments, device=device).results
    assert_agrees(results, lowered.compile()(*arguments), tolerance=2e-4)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--device", choices=["gpu", "cpu"], default="gpu")
    options, failures = parser.parse_args(), 0
    for seed in range(options.first, options.first + options.count):
        try:
            check(seed, options.device)
        except (AssertionError, kernelpad.KernelpadError) as failure:
            failures += 1
            print(f"seed {seed}: {' '.join(str(failure).split())[:300]}", flush=True)
        if seed % 50 == 49:
            jax.clear_caches()
    print(f"{options.count - failures} of {options.count} agree with JAX")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
