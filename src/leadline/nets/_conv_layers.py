"""The arithmetic of a convolutional classifier, on batches of (height, width, channels)."""

import math
from collections.abc import Callable
from functools import partial
from itertools import accumulate

import equinox as eqx
import jax
import jax.numpy as jnp
import optax

from leadline.nets._layers import Dense, Network, Tensor

Convolve = Callable[[Tensor, Tensor], Tensor]  # from images and a kernel, without padding


class Convolution(eqx.Module):
    kernel: Tensor  # height x width x in x out
    bias: Tensor
    padded: bool = eqx.field(static=True)

    def __call__(self, images: Tensor, convolve: Convolve) -> Tensor:
        lost = (len(self.kernel) - 1) * self.padded
        margin = (lost // 2, lost - lost // 2)
        return convolve(jnp.pad(images, [(0, 0), margin, margin, (0, 0)]), self.kernel) + self.bias


class ConvNetwork(Network):
    conv: tuple[Convolution, ...]
    dense: tuple[Dense, ...]
    output: Dense
    pool_size: int = eqx.field(static=True)
    dropout: float = eqx.field(static=True)
    jitter: int = eqx.field(static=True)

    def trace(self, inputs: Tensor) -> dict[str, Tensor]:
        parts, logits = self._forward(inputs, _native, None)
        return parts | {"output": jax.nn.softmax(logits)}

    def loss(self, batch: tuple[Tensor, Tensor], key: Tensor) -> Tensor:
        (images, codes), (key, moving) = batch, jax.random.split(key)
        images = _jittered(images, self.jitter, moving) if self.jitter else images
        logits = self._forward(images, _by_patches if jax.default_backend() == "cpu" else _native, key)[1]
        return jnp.mean(optax.softmax_cross_entropy_with_integer_labels(logits, codes))

    def _forward(self, flow: Tensor, convolve: Convolve, key: Tensor | None) -> tuple[dict[str, Tensor], Tensor]:
        parts = {}
        for number, convolution in enumerate(self.conv):
            maps = convolution(flow, convolve)
            parts[f"conv.{number}"] = jax.nn.relu(maps)
            # Pooling before the ReLU gives the same, and leaves it fewer values.
            parts[f"pool.{number}"] = flow = jax.nn.relu(_pooled(maps, self.pool_size))
        flow = flow.reshape(len(flow), -1)
        for number, layer in enumerate(self.dense):
            parts[f"dense.{number}"] = flow = jax.nn.relu(layer(flow))
        if key is not None and self.dropout:
            flow = flow * jax.random.bernoulli(key, 1 - self.dropout, flow.shape) / (1 - self.dropout)
        return parts, self.output(flow)


@partial(jax.jit, static_argnums=0)
def starting_weights(shapes: tuple[tuple[int, ...], ...], key: Tensor) -> list[tuple[Tensor, Tensor]]:
    """Glorot-uniform weights and zero biases. They come from one draw, since each draw is slow to compile."""
    *cuts, size = accumulate(map(math.prod, shapes))
    draws = jnp.split(jax.random.uniform(key, (size,), minval=-1), cuts)
    return [
        (draw.reshape(shape) * math.sqrt(6 / (math.prod(shape[:-2]) * sum(shape[-2:]))), jnp.zeros(shape[-1]))
        for draw, shape in zip(draws, shapes, strict=True)
    ]


def _jittered(images: Tensor, most: int, key: Tensor) -> Tensor:
    """Each image moved by up to so many pixels along each axis, with its edge repeated."""
    padded = jnp.pad(images, [(0, 0), (most, most), (most, most), (0, 0)], mode="edge")
    corners = (jax.random.uniform(key, (len(images), 2)) * (2 * most + 1)).astype(jnp.int32)
    return jax.vmap(lambda one, corner: jax.lax.dynamic_slice(one, (*corner, 0), images.shape[1:]))(padded, corners)


def _native(images: Tensor, kernel: Tensor) -> Tensor:
    return jax.lax.conv_general_dilated(images, kernel, (1, 1), "VALID", dimension_numbers=("NHWC", "HWIO", "NHWC"))


def _by_patches(images: Tensor, kernel: Tensor) -> Tensor:
    """One product of matrices. Inside a compiled loop on a processor, XLA's own convolution is many times slower."""
    side, n_outputs = len(kernel), kernel.shape[-1]
    height, width = (size - side + 1 for size in images.shape[1:3])
    strips = jnp.concatenate([images[:, :, left : left + width] for left in range(side)], axis=-1)
    patches = jnp.concatenate([strips[:, top : top + height] for top in range(side)], axis=-1)
    products = patches.reshape(-1, patches.shape[-1]) @ kernel.reshape(-1, n_outputs)
    return products.reshape(len(images), height, width, n_outputs)


def _pooled(maps: Tensor, side: int) -> Tensor:
    """The largest value of each whole square."""
    height, width = (size // side for size in maps.shape[1:3])
    return maps[:, : height * side, : width * side].reshape(len(maps), height, side, width, side, -1).max(axis=(2, 4))
