"""What a network must do to serve an InverseNet."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import equinox as eqx
import jax
import numpy as np

from leadline._tables import Array
from leadline.nets._layers import Network, Tensor
from leadline.nets._training import Recipe
from leadline.nets._variables import Variable

DRAW_ROWS = 2048  # one size, so one compilation; and small enough for the processor's cache


@dataclass(frozen=True)
class Plan:
    """A size of None leaves the choice to the network."""

    inputs: tuple[Variable, ...]
    n_outputs: int
    n_examples: int
    width: int | None
    depth: int | None


class Density(Network):
    """A distribution of x given y. The batch of its `loss` is (x, y), and its `trace` takes x and y side by side.

    x has a column for each variable, in standard units; a category is its position, standardised likewise. y has
    standardised numbers, and a column of 0 and 1 for each category. Both are float32.
    """

    @classmethod
    @abstractmethod
    def new(cls, plan: Plan, key: Tensor) -> Self:
        """It must work under `jax.eval_shape`, which loading uses."""

    @classmethod
    @abstractmethod
    def recipe(cls, n_examples: int) -> Recipe: ...

    @abstractmethod
    def draw(self, outputs: Tensor, key: Tensor) -> Tensor:
        """One x for each row of y. The caller moves it to the nearest values that its variables can take."""

    def primed(self, x: Array, y: Array) -> Self:
        """The new network with whatever start these examples give it."""
        return self

    def best_of(self, earlier: Sequence[Self], held_out: Any) -> Self:
        """The network to keep, given this last one, some from the course of its training, and a batch held out."""
        return self


def drawn(density: Density, outputs: Array, n: int, rng: np.random.Generator) -> Array:
    """`n` rows for the first of the outputs, then for the second, and so on."""
    outputs, n_rows, parts = outputs.astype(np.float32), len(outputs) * n, []
    density = jax.device_put(density)
    for start in range(0, n_rows, DRAW_ROWS):
        rows = np.arange(start, start + DRAW_ROWS).clip(max=n_rows - 1) // n
        parts.append(_draw(density, outputs[rows], rng.integers(2**32, size=2, dtype=np.uint32)))
    return np.concatenate(parts)[:n_rows]


@eqx.filter_jit
def _draw(density: Density, outputs: Tensor, seed: Any) -> Tensor:
    return density.draw(outputs, jax.random.wrap_key_data(seed, impl="threefry2x32"))
