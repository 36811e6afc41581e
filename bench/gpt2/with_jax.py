"""GPT-2 under `jax.jit`: a call for each token, which updates a donated KV cache in place."""

from functools import partial
from typing import Any

import jax  # pyright: ignore[reportMissingImports]
import jax.numpy as jnp  # pyright: ignore[reportMissingImports]
import numpy as np

from bench.gpt2.reference import HEADS, LAYERS, Array, Checkpoint


@partial(jax.jit, donate_argnums=1)
def _step(weights: Any, cache: Any, token: Any, position: Any) -> Any:
    def norm(x: Any, name: str) -> Any:
        standard = (x - x.mean()) * jax.lax.rsqrt(x.var() + 1e-5)
        return standard * weights[f"{name}.weight"] + weights[f"{name}.bias"]

    def dense(x: Any, name: str) -> Any:
        return x @ weights[f"{name}.weight"] + weights[f"{name}.bias"]

    x, updated = weights["wte.weight"][token] + weights["wpe.weight"][position], []
    for number, (keys, values) in enumerate(cache):
        layer = f"h.{number}"
        qkv = dense(norm(x, f"{layer}.ln_1"), f"{layer}.attn.c_attn")
        query, key, value = qkv.reshape(3, HEADS, -1)
        keys, values = keys.at[:, position].set(key), values.at[:, position].set(value)
        updated.append((keys, values))
        scores = jnp.einsum("hd,hsd->hs", query, keys) * key.shape[1] ** -0.5
        shares = jax.nn.softmax(jnp.where(jnp.arange(keys.shape[1]) <= position, scores, -jnp.inf))
        x += dense(jnp.einsum("hs,hsd->hd", shares, values).ravel(), f"{layer}.attn.c_proj")
        hidden = jax.nn.gelu(dense(norm(x, f"{layer}.ln_2"), f"{layer}.mlp.c_fc"))
        x += dense(hidden, f"{layer}.mlp.c_proj")
    logits = weights["wte.weight"] @ norm(x, "ln_f")
    return updated, logits, logits.argmax()


class JaxModel:
    def __init__(self, weights: Checkpoint) -> None:
        jax.config.update("jax_default_matmul_precision", "highest")  # No TF32.
        self.device = f"JAX {jax.__version__} on {jax.devices()[0].device_kind}"
        self._weights = jax.device_put(dict(weights))
        context, width = weights["wpe.weight"].shape
        shape = HEADS, context, width // HEADS
        self._cache = [(jnp.zeros(shape), jnp.zeros(shape)) for _ in range(LAYERS)]

    def step(self, token: int, position: int) -> Any:
        """The likeliest token, which it does not wait for."""
        numbers = np.int32(token), np.int32(position)
        self._cache, self._logits, best = _step(self._weights, self._cache, *numbers)
        return best

    def logits(self) -> Array:
        return np.asarray(self._logits)
