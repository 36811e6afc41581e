"""Programs as a JAX user writes them. Each is registered with its arguments."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax


class Long(int):
    """A size that `--small` shrinks."""


@dataclass(frozen=True)
class Argument:
    shape: tuple[int, ...]
    scale: float = 1
    below: int = 0  # If it is of integers.

    def make(self, numbers: np.random.Generator, is_small: bool) -> np.ndarray:
        def size(n: int) -> int:
            return min(n, 24) if is_small and isinstance(n, Long) else int(n)

        shape = [*map(size, self.shape)]
        if self.below:
            return np.asarray(numbers.integers(size(self.below), size=shape, dtype=np.int32))
        return numbers.standard_normal(shape, np.float32) * np.float32(self.scale)


def floats(*shape: int) -> Argument:
    return Argument(shape)


def layer(*shape: int) -> Argument:
    """Scaled so that a product with it stays near 1."""
    return Argument(shape, math.prod(shape[:-1]) ** -0.5)


def integers(*shape: int, below: int) -> Argument:
    return Argument(shape, below=below)


Function = Callable[..., Any]
PROGRAMS: dict[str, tuple[Function, tuple[Argument, ...]]] = {}


def program(*arguments: Argument) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        PROGRAMS[function.__name__] = function, arguments
        return function

    return register


def _rms_norm(x: Any) -> Any:
    return x * lax.rsqrt(jnp.mean(x**2, axis=-1, keepdims=True) + 1e-6)


def _attention(queries: Any, keys: Any, values: Any) -> Any:
    """Of tokens by heads by features."""
    tokens = jnp.arange(len(queries))
    scores = jnp.einsum("the,she->hts", queries, keys) * keys.shape[-1] ** -0.5
    shares = jax.nn.softmax(jnp.where(tokens[:, None] >= tokens, scores, -jnp.inf))
    return jnp.einsum("hts,she->the", shares, values)


def _convolution(images: Any, kernel: Any, stride: int = 1) -> Any:
    groups, layout = images.shape[-1] // kernel.shape[2], ("NHWC", "HWIO", "NHWC")
    return lax.conv_general_dilated(
        images, kernel, [stride] * 2, "SAME", None, None, layout, feature_group_count=groups
    )


def _neighbours(u: Any) -> Any:
    return u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]


@program(*[floats(Long(24_000_000))] * 4)
def adam_update(weights: Any, gradient: Any, mean: Any, spread: Any) -> Any:
    mean, variance = 0.9 * mean + 0.1 * gradient, 0.99 * spread**2 + 0.01 * gradient**2
    return weights - 1e-3 * mean / (jnp.sqrt(variance) + 1e-3), mean, variance


@program(floats(Long(64), 192, Long(56), Long(56)))
def channels_last(images: Any) -> Any:
    return images.transpose(0, 2, 3, 1)


@program(floats(Long(24000), Long(2000)))
def log_softmax(logits: Any) -> Any:
    return jax.nn.log_softmax(logits)


@program(floats(Long(48), Long(1024), 1024), floats(1024))
def rms_norm(x: Any, gain: Any) -> Any:
    return _rms_norm(x) * gain


@program(floats(Long(100_000), 512))
def batch_norm(x: Any) -> Any:
    return (x - x.mean(0)) / jnp.sqrt(x.var(0) + 1e-5)


@program(floats(Long(1500), Long(32001)))
def greedy_tokens(logits: Any) -> Any:
    return jnp.argmax(logits, axis=1), jnp.max(logits, axis=1)


@program(floats(Long(6000), Long(8000)))
def running_totals(x: Any) -> Any:
    return jnp.cumsum(x, axis=1)


@program(integers(Long(40_000_000), below=1000))
def count_words(words: Any) -> Any:
    return jnp.bincount(words, length=1000)


@program(floats(Long(200_000), 128), integers(Long(16384), 20, below=Long(200_000)))
def embedding_bags(table: Any, bags: Any) -> Any:
    return table[bags].mean(1)


@program(floats(Long(3_000_000)))
def argsort(x: Any) -> Any:
    return jnp.argsort(x)


@program(floats(Long(512), Long(32000)))
def top_k(logits: Any) -> Any:
    return lax.top_k(logits, 8)


@program(floats(Long(4096), 2048), floats(1025))
def fft_filter(signals: Any, response: Any) -> Any:
    return jnp.fft.irfft(jnp.fft.rfft(signals) * response)


@program(floats(Long(8192), Long(4096)), integers(below=1 << 20))
def dropout(x: Any, seed: Any) -> Any:
    return jnp.where(jax.random.bernoulli(jax.random.key(seed), 0.9, x.shape), x / 0.9, 0)


@program(floats(4, Long(4096)), layer(Long(4096), Long(14336)))
def few_rows(tokens: Any, weights: Any) -> Any:
    return tokens @ weights


@program(floats(Long(2500), Long(1531)), layer(Long(1531), Long(1777)), floats(Long(1777)))
def ragged_dense(x: Any, weights: Any, bias: Any) -> Any:
    return jax.nn.relu(x @ weights + bias)


@program(floats(Long(400_000), 48))
def covariance(samples: Any) -> Any:
    return samples.T @ samples / len(samples)


@program(*[floats(Long(1536), 16, 64)] * 3)
def causal_attention(queries: Any, keys: Any, values: Any) -> Any:
    return _attention(queries, keys, values)


@program(floats(Long(48), Long(64), Long(64), 32), layer(3, 3, 32, 96), layer(3, 3, 96, 96))
def strided_convolutions(images: Any, first: Any, second: Any) -> Any:
    return _convolution(jax.nn.relu(_convolution(images, first, 2)), second)


@program(floats(Long(48), Long(56), Long(56), 144), layer(3, 3, 1, 144), layer(144, 24))
def separable_convolution(images: Any, depthwise: Any, pointwise: Any) -> Any:
    return jax.nn.relu6(_convolution(images, depthwise)) @ pointwise


@program(floats(Long(1024), 512), *[layer(512, 512)] * 4, *[layer(512, 1408)] * 2, layer(1408, 512))
def llama_block(x: Any, *weights: Any) -> Any:
    *projections, out, gate, up, down = weights
    heads = ((_rms_norm(x) @ each).reshape(len(x), 8, 64) for each in projections)
    x = x + _attention(*heads).reshape(x.shape) @ out
    return x + (jax.nn.silu(_rms_norm(x) @ gate) * (_rms_norm(x) @ up)) @ down


@program(floats(Long(8192), 640), layer(640, 512), layer(512, 32), layer(32, 640))
def autoencoder_gradient(batch: Any, *layers: Any) -> Any:
    def loss(first: Any, second: Any, third: Any) -> Any:
        code = jnp.tanh(jax.nn.softplus(batch @ first) @ second)
        return jnp.mean((code @ third - batch) ** 2)

    return jax.grad(loss, (0, 1, 2))(*layers)


@program(floats(Long(20000), 2), floats(Long(12000), 2))
def kernel_density(places: Any, samples: Any) -> Any:
    return jnp.exp(-4 * jnp.sum((places[:, None] - samples) ** 2, axis=2)).mean(1)


@program(*[floats(Long(3000), Long(3000))] * 2)
def periodic_wave(old: Any, now: Any) -> Any:
    def step(_: Any, fields: Any) -> Any:
        old, now = fields
        return now, 2 * now - old + 0.1 * (_neighbours(jnp.pad(now, 1, "wrap")) - 4 * now)

    return lax.fori_loop(0, 100, step, (old, now))[1]


@program(floats(Long(1000), Long(1000)))
def power_iteration(x: Any) -> Any:
    def step(_: Any, x: Any) -> Any:
        y = x + _neighbours(jnp.pad(x, 1))
        return y / jnp.linalg.norm(y)

    return lax.fori_loop(0, 60, step, x)


@program(floats(Long(100), 32, 384), layer(384, 1152), layer(384, 1152))
def gru(sequence: Any, of_input: Any, of_state: Any) -> Any:
    def step(state: Any, x: Any) -> Any:
        new, old = jnp.split(x @ of_input, 3, 1), jnp.split(state @ of_state, 3, 1)
        reset, keep = (jax.nn.sigmoid(new[n] + old[n]) for n in (0, 1))
        state = keep * state + (1 - keep) * jnp.tanh(new[2] + reset * old[2])
        return state, state

    return lax.scan(step, jnp.zeros_like(sequence[0]), sequence)[1]
