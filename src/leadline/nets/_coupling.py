"""The invertible network of Ardizzone et al. (2019): affine coupling blocks map x to [y, z] and back.

z holds what y does not tell of x. It has a column for each input, since a class or a noisy y may leave all of them
open, and x is padded to the size of [y, z].
"""

import math
from functools import partial
from typing import Any, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from leadline._tables import Array
from leadline.nets._density import Density, Plan
from leadline.nets._layers import Dense, Tensor
from leadline.nets._training import Recipe
from leadline.nets._variables import Variable

WIDTH, DEPTH, BATCH_SIZE = 48, 6, 256
TOTAL_CLAMP = 6.0  # the most that the blocks' logarithmic scales add up to; rounding errors grow with them
KERNEL_WIDTHS, MAX_COMPARED = (0.25, 0.7, 2.0), 1024
Y_STRETCH = 2.0  # in the backward MMD, so that a sample is compared with the inputs of nearly its own y


class Affine(eqx.Module):
    """From one half of the columns, a scale and a shift for the other."""

    hidden: tuple[Dense, Dense]
    output: Dense

    def __call__(self, half: Tensor, clamp: float) -> tuple[Tensor, Tensor]:
        with jax.default_matmul_precision("highest"):  # a GPU's short products would spoil the way back
            for layer in self.hidden:
                half = jax.nn.silu(layer(half))
            log_scales, shifts = jnp.split(self.output(half), 2, axis=1)
        return jnp.exp(clamp * jnp.tanh(log_scales / clamp)), shifts


class Block(eqx.Module):
    """The left half moves the right, the right then moves the left, and the columns are shuffled."""

    right: Affine
    left: Affine

    def forward(self, rows: Tensor, clamp: float) -> Tensor:
        left, right = jnp.split(rows, [rows.shape[1] // 2], axis=1)
        scales, shifts = self.right(left, clamp)
        right = right * scales + shifts
        scales, shifts = self.left(right, clamp)
        return jnp.hstack([left * scales + shifts, right])[:, _shuffle(rows.shape[1])]

    def inverse(self, rows: Tensor, clamp: float) -> Tensor:
        left, right = jnp.split(rows[:, np.argsort(_shuffle(rows.shape[1]))], [rows.shape[1] // 2], axis=1)
        scales, shifts = self.left(right, clamp)
        left = (left - shifts) / scales
        scales, shifts = self.right(left, clamp)
        return jnp.hstack([left, (right - shifts) / scales])


class Coupling(Density):
    """Every weight has a first axis by block."""

    blocks: Block
    inputs: tuple[Variable, ...] = eqx.field(static=True)
    n_outputs: int = eqx.field(static=True)

    @classmethod
    def new(cls, plan: Plan, key: Tensor) -> Self:
        blocks = _first_blocks(len(plan.inputs) + plan.n_outputs, plan.width or WIDTH, plan.depth or DEPTH, key)
        return cls(blocks, plan.inputs, plan.n_outputs)

    @classmethod
    def recipe(cls, n_examples: int) -> Recipe:
        epochs = max(round(np.clip(n_examples // 2, 1000, 8000) / math.ceil(n_examples / BATCH_SIZE)), 1)
        return Recipe(epochs=epochs, batch_size=BATCH_SIZE, optimizer="clipped-adam", learning_rate=0.01, decay=True)

    def forward(self, padded: Tensor) -> Tensor:
        """From [x, padding] to [y, z]."""
        return self._stages(padded)[-1]

    def inverse(self, rows: Tensor) -> Tensor:
        return jax.lax.scan(lambda at, one: (one.inverse(at, self._clamp), None), rows, self.blocks, reverse=True)[0]

    def padded(self, x: Tensor, key: Tensor | None) -> Tensor:
        """With a key the padding is noise, and each discrete value is spread over its step, as z needs to be normal."""
        if key is None:
            return jnp.pad(x, [(0, 0), (0, self.n_outputs)])
        spreading, padding = jax.random.split(key)
        spread = x + np.array(list(map(_step, self.inputs))) * (jax.random.uniform(spreading, x.shape) - 0.5)
        return jnp.hstack([spread, jax.random.normal(padding, (len(x), self.n_outputs))])

    def trace(self, inputs: Tensor) -> dict[str, Tensor]:
        *earlier, last = self._stages(self.padded(inputs[:, : len(self.inputs)], None))
        return {f"blocks.{number}": rows for number, rows in enumerate(earlier)} | {"output": last}

    def draw(self, outputs: Tensor, key: Tensor) -> Tensor:
        z = jax.random.normal(key, (len(outputs), len(self.inputs)))
        return self.inverse(jnp.hstack([outputs, z]))[:, : len(self.inputs)]

    def loss(self, batch: Any, key: Tensor) -> Tensor:
        """Forward, y is met and z looks like noise beside it. Backward, noise beside y gives what looks like x.

        The paper's backward MMD compares x alone. Comparing pairs (y, x) about halves the errors on kinematics.
        """
        (x, y), (padding, latent) = batch, jax.random.split(key)
        padded, wanted = self.padded(x, padding), jnp.hstack([y, jax.random.normal(latent, x.shape)])
        predicted, z = jnp.split(self.forward(padded), [self.n_outputs], axis=1)
        forward = _discrepancy(jnp.hstack([y, z]), wanted)
        pairs = (jnp.hstack([Y_STRETCH * y, rows[:, : x.shape[1]]]) for rows in (self.inverse(wanted), padded))
        backward = _discrepancy(*pairs)
        return jnp.square(predicted - y).mean() + forward + backward

    @property
    def _clamp(self) -> float:
        return min(TOTAL_CLAMP / len(self.blocks.left.output.bias), 2.0)

    def _stages(self, rows: Tensor) -> Tensor:
        return jax.lax.scan(lambda at, one: (one.forward(at, self._clamp),) * 2, rows, self.blocks)[1]


@partial(jax.jit, static_argnums=(0, 1, 2))
def _first_blocks(size: int, width: int, depth: int, key: Tensor) -> Block:
    """Each starts as its shuffle alone, so that depth does no harm."""

    def affine(n_read: int, key: Tensor) -> Affine:
        weights = jax.random.uniform(key, (depth, n_read + width, width), minval=-1)
        parts = jnp.split(weights, [n_read], axis=1)
        first, second = (Dense(part * math.sqrt(3 / part.shape[1]), jnp.zeros((depth, width))) for part in parts)
        n_moved = 2 * (size - n_read)
        return Affine((first, second), Dense(jnp.zeros((depth, width, n_moved)), jnp.zeros((depth, n_moved))))

    return Block(*map(affine, (size // 2, size - size // 2), jax.random.split(key), strict=True))


def _shuffle(size: int) -> Array:
    """It deals each half out to both. A formula, since saved weights must meet the same order in any later NumPy."""
    return np.roll(np.concatenate([np.arange(0, size, 2), np.arange(1, size, 2)]), 1)


def _step(variable: Variable) -> float:
    """In standard units. A constant takes any."""
    step = variable.step if variable.ranged else min(np.diff(variable.atoms), default=1.0)
    return float(step / variable.scale)


def _discrepancy(made: Tensor, wanted: Tensor) -> Tensor:
    """The unbiased squared MMD, by inverse multiquadric kernels, whose long tails still pull on far rows."""
    made, wanted = made[:MAX_COMPARED], wanted[:MAX_COMPARED]
    n_rows, size = made.shape

    def kernel(a: Tensor, b: Tensor) -> Tensor:
        squares = jnp.maximum(jnp.square(a).sum(axis=1)[:, None] + jnp.square(b).sum(axis=1) - 2 * a @ b.T, 0)
        return sum(1 / (1 + squares * (4 / size / width**2)) for width in KERNEL_WIDTHS)  # type: ignore[return-value]

    pairs = kernel(made, made) + kernel(wanted, wanted) - 2 * kernel(made, wanted)
    return jnp.where(jnp.eye(n_rows, dtype=bool), 0, pairs).sum() / max(n_rows * (n_rows - 1), 1)
