"""The smallest network with something to see inside: it tells numbers apart by their digits."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from leadline._checks import check_whole
from leadline._errors import InputError
from leadline._tables import Array, listing
from leadline.nets._classifier import Classifier
from leadline.nets._data import classes_of, columns_of, numbers
from leadline.nets._layers import Dense, Network, Tensor
from leadline.nets._training import Recipe


class DigitNetwork(Network):
    embedding: Tensor  # a row for each digit
    output: Dense  # its rows run through the first position's dimensions, then the second's

    def trace(self, inputs: Tensor) -> dict[str, Tensor]:
        embedded = self._embedded(inputs)
        return {"embedding": embedded, "output": jax.nn.sigmoid(self.output(embedded.reshape(len(inputs), -1)))}

    def loss(self, batch: Any, key: Tensor) -> Tensor:
        digits, labels = batch
        logits = self.output(self._embedded(digits).reshape(len(digits), -1))
        return jnp.mean(optax.sigmoid_binary_cross_entropy(logits[:, 0], labels))

    def _embedded(self, digits: Tensor) -> Tensor:
        return jax.nn.one_hot(digits, 10) @ self.embedding  # on a processor, far faster to train than a look-up


@dataclass(kw_only=True, eq=False)
class DigitNet(Classifier):
    """An embedding of each digit, flattened into one sigmoid unit. It has 85 parameters for four digits.

    `x` holds whole numbers, or a column for each of their digits with the highest first. `y` holds two classes.

    >>> numbers = np.random.default_rng(0).integers(10_000, size=500)
    >>> net = DigitNet().fit(numbers, numbers % 2)
    >>> net.n_parameters, net.predict([17, 2024]).tolist()
    (85, [1, 0])
    """

    n_digits: int = 4
    width: int = 6

    default_recipe = Recipe(epochs=200, batch_size=50)

    def _study(self, x: Any, y: Any) -> dict[str, Any]:
        classes = classes_of(y)
        if len(classes) == 1 and classes[0] in (0, 1):
            classes = [type(classes[0])(code) for code in (0, 1)]
        if len(classes) != 2:
            raise InputError(f"A DigitNet tells two classes apart, but y has {listing(classes) or 'none'}.")
        return {"columns": columns_of(x), "classes": classes}

    def _build(self, facts: Mapping[str, Any], key: Tensor) -> Network:
        n_digits, width = (
            check_whole("n_digits", self.n_digits, least=1, most=15),
            check_whole("width", self.width, least=1),
        )
        output = Dense(jnp.full((n_digits * width, 1), 0.5), jnp.zeros(1))
        return DigitNetwork(jax.random.uniform(key, (10, width), minval=-0.05, maxval=0.05), output)

    def _inputs(self, facts: Mapping[str, Any], x: Any) -> Array:
        given = numbers(x, "x", facts["columns"], float)
        as_numbers = given.shape[1:] in ((), (1,))
        if not as_numbers and given.shape[1:] != (self.n_digits,):
            raise InputError(f"x must hold numbers, or {self.n_digits} columns of digits, not the shape {given.shape}.")
        limit = 10**self.n_digits if as_numbers else 10
        if len(bad := given[(given % 1 != 0) | (given < 0) | (given >= limit)]):
            raise InputError(f"x must hold whole numbers from 0 to {limit - 1:,}, not {bad[0]:g}.")
        digits = given.reshape(-1, 1) // 10.0 ** np.arange(self.n_digits)[::-1] % 10 if as_numbers else given
        return digits.astype(np.int32)
