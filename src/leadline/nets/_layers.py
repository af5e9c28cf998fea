"""What every network is made of. All take whole batches, and start as Keras's layers do."""

from abc import abstractmethod
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp

Tensor = jax.Array


class Network(eqx.Module):
    """The weights and the arithmetic of a net. Its fields' names are the names of its parts."""

    @abstractmethod
    def trace(self, inputs: Tensor) -> dict[str, Tensor]:
        """The activations of each part, in order, with the batch first. The last is named "output"."""

    @abstractmethod
    def loss(self, batch: Any, key: Tensor) -> Tensor:
        """The mean over a batch of what `Net._examples` made."""

    def __call__(self, inputs: Tensor) -> Tensor:
        return self.trace(inputs)["output"]


class Dense(eqx.Module):
    weight: Tensor  # inputs x outputs
    bias: Tensor

    @classmethod
    def new(cls, n_inputs: int, n_outputs: int, key: Tensor) -> Dense:
        return cls(jax.nn.initializers.glorot_uniform()(key, (n_inputs, n_outputs)), jnp.zeros(n_outputs))

    def __call__(self, inputs: Tensor) -> Tensor:
        return inputs @ self.weight + self.bias


def named_weights(network: Any) -> dict[str, Tensor]:
    """By dotted path, such as "output.bias", in the order of the leaves. A mapping `parts` gives its keys alone."""
    leaves = jax.tree.leaves_with_path(network)
    return {jax.tree_util.keystr(path, simple=True, separator=".").removeprefix("parts."): w for path, w in leaves}


def is_within(name: str, part: str) -> bool:
    return name == part or name.startswith(f"{part}.")
